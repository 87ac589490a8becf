//! What a job takes of its machine: memory, cores and the disk.

use crate::support::{Folder, MEANS, SYNCVIEW, tools};
use crate::{DONE, FAILED, Outcome, assert_same, run};

fn inputs() -> Folder {
    let folder = Folder::new();
    folder.levels(0..4, "a.mkv");
    folder
}

#[test]
fn what_memory_cannot_hold_is_an_error_and_leaves_nothing() {
    let folder = inputs();
    let any_size = "(float[n,3,h,w] x) => (float[n] y)
        { y = ReduceMean<axes=[1,2,3], keepdims=0>(x) }";
    tools::model(&folder.path("m.onnx"), any_size);

    // The batch takes 3 GB, and the process may have 2.
    let options = "a.mkv --size 16000x16000 --backend cpu --cores 1";
    for job in ["tensors --discard", "infer --model m.onnx -o out"] {
        let words = format!("--as=2000000000 {SYNCVIEW} {job} {options}");
        let outcome = Outcome::of(&mut folder.command("prlimit", &words));
        outcome.assert(
            FAILED,
            "not enough memory for a batch of [1, 3, 16000, 16000]",
        );
        assert_eq!(folder.names(), ["a.mkv", "m.onnx"]);
    }
}

#[test]
fn shards_on_one_machine_divide_its_cores() {
    let folder = inputs();
    tools::model(&folder.path("m.onnx"), MEANS);
    let cores = std::thread::available_parallelism().unwrap();

    for (options, expected) in [
        ("", cores.get()),
        ("--shard 0/2", 1),
        ("--cores 1", 1),
        ("--shard 0/2 --cores 100000", cores.get()),
    ] {
        let words = format!("infer a.mkv --model m.onnx --discard -v {options}");
        let mut command = folder.command(SYNCVIEW, &words);
        command.env("LOCAL_WORLD_SIZE", cores.to_string());
        Outcome::of(&mut command).assert(DONE, &format!("Runtime gets {expected} threads"));
    }

    // They are no part of the job's settings.
    folder.syncview("sets a.mkv --cores 1 --resume -o out");
    run(&folder, "sets a.mkv --resume -o out").assert(DONE, "complete already");
}

/// Writes `t.csv` with four times, and `rows.npy` with so many floats for each.
fn write_array(folder: &Folder, row_length: usize) {
    folder.write("t.csv", "time_s\n0\n1\n2\n3\n");
    let script = format!(
        "import numpy; numpy.save('rows.npy', numpy.random.default_rng(0).random((4, {row_length}), 'f4'))"
    );
    folder.write("make.py", script);
    folder.run(tools::venv("python").to_str().unwrap(), "make.py");
}

const ARRAY_JOB: &str = "tensors rows.npy --timestamps 0=t.csv";

#[test]
fn tensors_write_about_what_they_announce_and_repeat_no_large_array() {
    let folder = Folder::new();
    for (row_length, has_values) in [(1024, true), (1025, false)] {
        write_array(&folder, row_length);
        let report = folder.report(&format!("{ARRAY_JOB} -y -o out"));

        let slot = &folder.lines("out/sets.jsonl")[3]["inputs"][0];
        let values = slot["values"].as_array().map(Vec::len);
        assert_eq!(values, has_values.then_some(row_length));
        assert_eq!(slot["file"].as_str(), (!has_values).then_some("input0.npy"));

        let (_, amount) = report.split_once("writing about ").unwrap();
        let announced: f64 = amount.split_once(" KiB").unwrap().0.parse().unwrap();
        let files = std::fs::read_dir(folder.path("out")).unwrap();
        let written: u64 = files.map(|it| it.unwrap().metadata().unwrap().len()).sum();
        let ratio = written as f64 / 1024.0 / announced;
        assert!((0.9..1.1).contains(&ratio), "{written} bytes: {report}");
    }
}

#[test]
fn shards_that_leave_out_large_values_add_up_and_say_so_in_their_format() {
    let folder = Folder::new();
    write_array(&folder, 2000);
    folder.syncview(&format!("{ARRAY_JOB} -o whole"));
    for shard in 0..2 {
        folder.syncview(&format!("{ARRAY_JOB} --shard {shard}/2 -o part{shard}"));
    }
    folder.syncview("merge part0 part1 -o merged");
    assert_same(&folder, "merged", "whole", ARRAY_JOB);
    assert!(folder.text("part0/.job.json").contains("\"format\": 2"));
}

#[test]
fn complete_sets_need_neither_time_nor_room_for_a_gap_of_years() {
    let folder = inputs();
    folder.write("t.csv", "time_s,x\n0,1\n1700000000,2\n");
    for (inputs, expected) in [
        ("a.mkv a.mkv --offset 1=1700000000", 4),
        ("t.csv --time-unit 0=s --fps 25 --tolerance 10ms", 2),
    ] {
        folder.syncview(&format!("tensors {inputs} --complete -y -o out"));
        assert_eq!(folder.lines("out/sets.jsonl").len(), expected, "{inputs}");
    }
}
