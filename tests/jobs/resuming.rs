//! `--resume`.

use std::process::Stdio;
use std::time::Duration;

use crate::support::{Folder, H264, Running, SYNCVIEW, eventually, tools};
use crate::{COPIES, assert_fails, assert_same, outcome};

fn inputs(frames: u32) -> Folder {
    let folder = Folder::new();
    folder.clip(0..frames, "30", &format!("{H264} -g 30 a.mp4"));
    folder.write(
        "t.csv",
        (0..2 * frames).fold("time_ms,x\n".to_owned(), |rows, n| {
            rows + &format!("{},{n}\n", 33 * (n / 2))
        }),
    );
    tools::model(&folder.path("m.onnx"), COPIES);
    folder
}

/// The sets that a record says are safe.
fn durable(folder: &Folder, record: &str) -> u64 {
    let record = std::fs::read(folder.path(record))
        .ok()
        .map(|bytes| serde_json::from_slice::<serde_json::Value>(&bytes).unwrap());
    record.map_or(0, |record| record["sets"].as_u64().unwrap())
}

/// Starts a run, and returns once it has made more sets safe or has ended.
fn advance(folder: &Folder, words: &str, record: &str) -> Running {
    let (before, mut run) = (
        durable(folder, record),
        Running::start(folder.command(SYNCVIEW, words).stderr(Stdio::null())),
    );
    eventually("progress", || {
        (durable(folder, record) > before || run.0.try_wait().unwrap().is_some())
            .then_some(())
            .ok_or(words.into())
    });
    run
}

#[test]
fn fifty_kills_end_in_the_bytes_of_an_undisturbed_run() {
    let (folder, mut random) = (inputs(4000), fastrand::Rng::with_seed(50));
    for (words, record) in [
        (
            "tensors a.mp4 t.csv a.mp4 --lead 1 --size 16x9 --backend cpu",
            "tensors/.job.json",
        ),
        (
            "infer a.mp4 t.csv --unique --model m.onnx --duration 50",
            "infer.job.json",
        ),
    ] {
        let (output, mut safe) = (
            words.split(' ').next().unwrap(),
            std::collections::BTreeSet::new(),
        );
        folder.syncview(&format!("{words} -o whole-{output}"));
        let resuming = format!("{words} --resume -o {output}");
        for kill in 0..50 {
            // Most kills come at any moment, and some just after a checkpoint.
            let run = match kill % 8 {
                7 => advance(&folder, &resuming, record),
                _ => Running::start(folder.command(SYNCVIEW, &resuming).stderr(Stdio::null())),
            };
            std::thread::sleep(Duration::from_micros(
                random.u64(..if kill % 8 == 7 { 20_000 } else { 160_000 }),
            ));
            drop(run);
            safe.insert(durable(&folder, record));
        }
        assert!(
            safe.len() > 2,
            "{words} was never killed in the middle: {safe:?}"
        );
        folder.syncview(&resuming);
        assert_same(&folder, output, &format!("whole-{output}"), words);
        assert!(folder.report(&resuming).contains("complete already"));
        assert_same(&folder, output, &format!("whole-{output}"), words);
    }
}

#[test]
fn a_full_disk_stops_the_job_and_resuming_completes_it() {
    let folder = inputs(1500);
    folder.run(
        "gcc",
        &format!(
            "-shared -fPIC -Wall -Werror -o full.so {}",
            tools::source("tests/jobs/full.c").display()
        ),
    );
    for (words, room) in [
        ("tensors a.mp4 --size 64x36 --backend cpu", 15_000_000),
        ("infer a.mp4 --model m.onnx", 2_500_000),
    ] {
        let output = words.split(' ').next().unwrap();
        folder.syncview(&format!("{words} -o whole-{output}"));
        for room in [0, room, 300, room / 3] {
            let mut command = folder.command(SYNCVIEW, &format!("{words} --resume -o {output}"));
            let (status, report) = outcome(
                command
                    .env("LD_PRELOAD", folder.path("full.so"))
                    .env("ROOM", room.to_string()),
            );
            assert!(
                status == 1 && report.contains("no space left on the disk"),
                "{report}"
            );
        }
        folder.syncview(&format!("{words} --resume -o {output}"));
        assert_same(&folder, output, &format!("whole-{output}"), words);
    }
}

#[test]
fn a_stopped_job_is_valid_goes_on_and_is_not_mistaken_for_another() {
    let folder = inputs(4000);
    let words = "sets a.mp4 t.csv --fps 2000 --format csv";
    folder.syncview(&format!("{words} -o whole"));
    let mut run = advance(&folder, &format!("{words} -o out"), "out.job.json");
    run.signal("STOP");
    assert_fails(
        &folder,
        &format!("{words} --resume -o out"),
        1,
        "another run is writing it",
    );
    run.signal("TERM");
    run.signal("CONT");
    assert_eq!(run.status(), Some(130));
    let part = folder.text("out");
    assert!(
        part.ends_with('\n')
            && folder.text("whole").starts_with(&part)
            && part.len() < folder.read("whole").len()
    );

    assert_fails(
        &folder,
        &format!("{words} -o out"),
        1,
        "go on with --resume",
    );
    assert_fails(
        &folder,
        &format!("{words} --offset 1=5 --resume -o out"),
        1,
        "--offset was not given and is 1=5",
    );
    assert_fails(
        &folder,
        &format!("{words} --shard 0/2 --resume -o out"),
        1,
        "--shard was not given and is 0/2",
    );
    let (table, record) = (folder.text("t.csv"), folder.text("out.job.json"));
    folder.write("t.csv", table.replace("\n33,2\n", "\n33,7\n"));
    assert_fails(
        &folder,
        &format!("{words} --resume -o out"),
        1,
        "input 1 was ",
    );
    folder.write("moved.csv", table);
    let moved = format!("{} --resume -o out", words.replace("t.csv", "moved.csv"));
    folder.write(
        "out.job.json",
        record.replace("\"format\": 1", "\"format\": 2"),
    );
    assert_fails(&folder, &moved, 1, "has format 2");
    folder.write("out.job.json", record);
    folder.syncview(&moved);
    assert_same(&folder, "out", "whole", words);
    assert_fails(&folder, "sets a.mp4 --resume -o -", 2, "needs a file");
}

#[test]
fn a_record_of_format_1_is_resumed() {
    let folder = Folder::new();
    folder.write("t.csv", "time_s,x\n0,1\n1,2\n2,3\n");
    let whole = folder.syncview("sets t.csv --format csv");
    std::fs::create_dir(folder.path("out.partial")).unwrap();
    let kept: String = whole.split_inclusive('\n').take(2).collect();
    folder.write("out.partial/lines", format!("{kept}half a li"));
    let record = r#"{"format": 1, "identity": {"--format": "csv", "input 0": "21 bytes with checksum 107f6430", "the command": "sets"},
        "shard": null, "stage": "running", "streams": [{"name": "", "array": null, "bytes": BYTES}],
        "replaces": false, "replaced": false, "sets": 1, "arrays": 0, "last": [0, 0], "failed": []}"#;
    folder.write(
        "out.job.json",
        record.replace("BYTES", &kept.len().to_string()),
    );
    assert!(
        folder
            .report("sets t.csv --format csv --resume -o out")
            .contains("resuming after 1 set")
    );
    assert_eq!(folder.text("out"), whole);
}

#[test]
fn resuming_trusts_only_what_is_still_there_and_replaces_nothing_else() {
    let folder = inputs(4000);
    let infer = "infer a.mp4 --duration 1 --model m.onnx --resume -o run";
    folder.syncview(infer);
    std::fs::remove_file(folder.path("run.arrays/7-1-copy.npy")).unwrap();
    assert_fails(&folder, infer, 1, "only 29 of its 30 arrays");
    folder.write("run", folder.text("run") + "more\n");
    assert_fails(&folder, infer, 1, "not as long as it was written");

    let sets = "sets a.mp4 t.csv --fps 2000 --resume -o out";
    drop(advance(&folder, sets, "out.job.json"));
    folder.write("out", "mine");
    assert_fails(&folder, sets, 1, "already exists");
    assert_eq!(folder.text("out"), "mine");
}
