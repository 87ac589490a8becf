//! `--resume`.
//!
//! A run that has to be caught in the middle writes to a slow disk (`disk.c`). That keeps it going
//! for far longer than the test needs, however fast the machine is.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::support::{Folder, H264, Running, SYNCVIEW, eventually, tools};
use crate::{COPIES, DONE, FAILED, INTERRUPTED, Outcome, USAGE, assert_same, build_disk, run};

/// Enough frames for any of the jobs here to need over a hundred writes.
const FRAME_COUNT: u32 = 300;
/// A job that lists 20,000 sets, which takes it over a minute at [`LIST_DELAY_MS`] a write.
const LIST: &str = "sets a.mp4 t.csv --fps 2000 --format csv";
const LIST_DELAY_MS: u32 = 400;

/// A video, a table with two rows at each time, and the slow disk.
fn inputs(frame_count: u32) -> Folder {
    let folder = Folder::new();
    folder.clip(0..frame_count, "30", &format!("{H264} -g 30 a.mp4"));
    let rows: String = (0..2 * frame_count)
        .map(|row| format!("{},{row}\n", 33 * (row / 2)))
        .collect();
    folder.write("t.csv", format!("time_ms,x\n{rows}"));
    build_disk(&folder);
    folder
}

fn inputs_with_model(frame_count: u32) -> Folder {
    let folder = inputs(frame_count);
    tools::model(&folder.path("m.onnx"), COPIES);
    folder
}

fn on_slow_disk(folder: &Folder, words: &str, delay_ms: u32) -> Command {
    let mut command = folder.command(SYNCVIEW, words);
    command.env("LD_PRELOAD", folder.path("disk.so"));
    command.env("DISK_DELAY_MS", delay_ms.to_string());
    command
}

fn start(mut command: Command) -> Running {
    Running::start(command.stderr(Stdio::null()))
}

/// How many sets the record of `output` says are safe.
fn safe_sets(folder: &Folder, output: &str) -> u64 {
    let record = if folder.path(output).is_dir() {
        format!("{output}/.job.json")
    } else {
        format!("{output}.job.json")
    };
    let Ok(bytes) = std::fs::read(folder.path(record)) else {
        return 0;
    };
    let record: serde_json::Value = serde_json::from_slice(&bytes).unwrap();
    record["sets"].as_u64().unwrap()
}

/// Starts a run, and returns once it has made more sets of `output` safe or has ended.
fn start_until_checkpoint(folder: &Folder, command: Command, output: &str) -> Running {
    let before = safe_sets(folder, output);
    let mut running = start(command);
    eventually("a checkpoint", || {
        let has_ended = running.0.try_wait().unwrap().is_some();
        if has_ended || safe_sets(folder, output) > before {
            Ok(())
        } else {
            Err(format!("{output} still has {before} sets"))
        }
    });
    running
}

/// Starts [`LIST`] with more options, and returns once it has made some of `out` safe.
fn start_list(folder: &Folder, options: &str) -> Running {
    let words = format!("{LIST} {options} -o out");
    let command = on_slow_disk(folder, &words, LIST_DELAY_MS);
    start_until_checkpoint(folder, command, "out")
}

/// How a job is killed again and again.
struct Kills {
    frame_count: u32,
    count: u32,
    /// One in this many kills comes just after a checkpoint. The others come at any moment.
    checkpoint_period: u32,
    disk_delay_ms: u32,
}

const TENSORS: &str = "tensors a.mp4 t.csv a.mp4 --lead 1 --size 16x9 --backend cpu";
const INFER: &str = "infer a.mp4 t.csv --unique --model m.onnx --duration 50";

fn kill_and_resume(job: &str, kills: &Kills) {
    let folder = inputs_with_model(kills.frame_count);
    folder.syncview(&format!("{job} -o whole"));

    let resume = format!("{job} --resume -o out");
    let mut random = fastrand::Rng::with_seed(50);
    let mut progress_seen = BTreeSet::new();
    for kill in 1..=kills.count {
        let command = on_slow_disk(&folder, &resume, kills.disk_delay_ms);
        let running;
        let max_wait_us;
        if kill % kills.checkpoint_period == 0 {
            running = start_until_checkpoint(&folder, command, "out");
            max_wait_us = 20_000;
        } else {
            running = start(command);
            max_wait_us = 160_000;
        }
        // The wait only spreads the kills out. No moment may do any harm.
        std::thread::sleep(Duration::from_micros(random.u64(..max_wait_us)));
        drop(running);
        progress_seen.insert(safe_sets(&folder, "out"));
    }
    assert!(
        progress_seen.len() > 2,
        "it was never killed in the middle: {progress_seen:?}"
    );

    folder.syncview(&resume);
    assert_same(&folder, "out", "whole", job);
    run(&folder, &resume).assert(DONE, "complete already");
    assert_same(&folder, "out", "whole", job);
}

const FEW_KILLS: Kills = Kills {
    frame_count: FRAME_COUNT,
    count: 6,
    checkpoint_period: 2,
    disk_delay_ms: 100,
};

#[test]
fn tensors_that_are_killed_end_in_the_bytes_of_an_undisturbed_run() {
    kill_and_resume(TENSORS, &FEW_KILLS);
}

#[test]
fn a_model_that_is_killed_ends_in_the_bytes_of_an_undisturbed_run() {
    kill_and_resume(INFER, &FEW_KILLS);
}

/// `room` is about a third of the bytes that the job writes.
fn fill_disk_and_resume(job: &str, room: u64) {
    // At this pace there is a checkpoint before `room` is used up.
    const DELAY_MS: u32 = 5;
    const LESS_THAN_A_RECORD: u64 = 300;
    let folder = inputs_with_model(FRAME_COUNT);
    folder.syncview(&format!("{job} -o whole"));

    let resume = format!("{job} --resume -o out");
    for bytes in [0, room, LESS_THAN_A_RECORD, room / 3] {
        let mut command = on_slow_disk(&folder, &resume, DELAY_MS);
        let outcome = Outcome::of(command.env("DISK_ROOM", bytes.to_string()));
        outcome.assert(FAILED, "no space left on the disk");
        if bytes == room {
            outcome.assert(FAILED, "out is unfinished; --resume goes on with it");
        }
    }

    run(&folder, &resume).assert(DONE, "resuming after");
    assert_same(&folder, "out", "whole", job);
}

#[test]
fn a_full_disk_stops_tensors_and_resuming_completes_them() {
    fill_disk_and_resume("tensors a.mp4 --size 64x36 --backend cpu", 3_000_000);
}

#[test]
fn a_full_disk_stops_a_model_and_resuming_completes_it() {
    fill_disk_and_resume("infer a.mp4 --model m.onnx", 500_000);
}

#[test]
fn a_second_run_is_kept_out_while_the_first_is_writing() {
    let folder = inputs(FRAME_COUNT);
    let first = start_list(&folder, "");
    first.signal("STOP");
    run(&folder, &format!("{LIST} --resume -o out")).assert(FAILED, "another run is writing it");
}

/// A folder in which [`LIST`] has been stopped by a signal while writing `out`.
fn stopped_list() -> Folder {
    let folder = inputs(FRAME_COUNT);
    let mut running = start_list(&folder, "");
    running.signal("TERM");
    assert_eq!(running.status(), Some(INTERRUPTED));
    folder
}

#[test]
fn a_stopped_job_is_valid_and_goes_on_with_its_inputs_moved() {
    let folder = stopped_list();
    folder.syncview(&format!("{LIST} -o whole"));
    let whole = folder.text("whole");
    let part = folder.text("out");
    assert!(part.ends_with('\n'));
    assert!(whole.starts_with(&part) && part.len() < whole.len());

    std::fs::rename(folder.path("t.csv"), folder.path("moved.csv")).unwrap();
    let moved = LIST.replace("t.csv", "moved.csv");
    run(&folder, &format!("{moved} --resume -o out")).assert(DONE, "resuming after");
    assert_same(&folder, "out", "whole", LIST);
}

#[test]
fn a_stopped_job_is_not_mistaken_for_another() {
    let folder = stopped_list();
    let refuses = |options: &str, expected: &str| {
        run(&folder, &format!("{LIST} {options} -o out")).assert(FAILED, expected);
    };

    refuses("", "go on with --resume, or begin again with -y");
    refuses("--offset 1=5 --resume", "--offset was not given and is 1=5");
    refuses("--shard 0/2 --resume", "the shard was not given and is 0/2");

    // One digit differs, and the length does not.
    let table = folder.text("t.csv");
    folder.write("t.csv", table.replace("\n33,2\n", "\n33,7\n"));
    refuses("--resume", "input 1 was ");
    folder.write("t.csv", table);

    let record = folder.text("out.job.json");
    let later_format = record.replace("\"format\": 1", "\"format\": 3");
    folder.write("out.job.json", later_format);
    refuses("--resume", "has format 3");
    folder.write("out.job.json", record);

    // None of that has harmed it, and debug lines do not make it another job.
    folder.syncview(&format!("{LIST} -v --resume -o out"));
    assert!(folder.text("out") == folder.syncview(LIST));
}

#[test]
fn a_pipe_cannot_be_resumed() {
    let folder = Folder::new();
    folder.write("t.csv", "time_s,x\n0,1\n");
    run(&folder, "sets t.csv --resume -o -").assert(USAGE, "needs a file");
}

#[test]
fn half_a_line_after_the_last_checkpoint_is_cut_off() {
    const RECORD: &str = r#"{
        "format": 1,
        "identity": {
            "--format": "csv",
            "input 0": "21 bytes with checksum 107f6430",
            "the command": "sets"
        },
        "shard": null,
        "stage": "running",
        "streams": [{"name": "", "array": null, "bytes": BYTES}],
        "replaces": false, "replaced": false,
        "sets": 1, "arrays": 0, "last": [0, 0], "failed": []
    }"#;
    let folder = Folder::new();
    folder.write("t.csv", "time_s,x\n0,1\n1,2\n2,3\n");
    let job = "sets t.csv --format csv";
    let whole = folder.syncview(job);

    // The header and the first set are safe.
    let safe: String = whole.split_inclusive('\n').take(2).collect();
    std::fs::create_dir(folder.path("out.partial")).unwrap();
    folder.write("out.partial/lines", format!("{safe}half a li"));
    folder.write(
        "out.job.json",
        RECORD.replace("BYTES", &safe.len().to_string()),
    );
    // A kill can also leave half of the next record.
    folder.write("out.partial/record", &RECORD[..40]);

    run(&folder, &format!("{job} --resume -o out")).assert(DONE, "resuming after 1 set");
    assert_eq!(folder.text("out"), whole);
    assert_eq!(folder.names(), ["out", "out.job.json", "t.csv"]);
}

#[test]
fn resuming_trusts_only_what_is_still_there() {
    let folder = inputs_with_model(30);
    let job = "infer a.mp4 --duration 1 --model m.onnx --resume -o out";
    folder.syncview(job);

    std::fs::remove_file(folder.path("out.arrays/7-1-copy.npy")).unwrap();
    run(&folder, job).assert(FAILED, "only 29 of its 30 arrays");

    folder.write("out", folder.text("out") + "more\n");
    run(&folder, job).assert(FAILED, "not as long as it was written");
}

#[test]
fn a_killed_job_whose_lines_were_lost_in_a_power_cut_is_not_resumed() {
    let folder = inputs(FRAME_COUNT);
    drop(start_list(&folder, ""));
    // Some file systems keep a file's length then, and give zeros for what is lost.
    let mut lines = folder.read("out.partial/lines");
    lines[..100].fill(0);
    folder.write("out.partial/lines", lines);

    run(&folder, &format!("{LIST} --resume -o out")).assert(FAILED, "changed since it was written");
}

#[test]
fn resuming_spares_a_file_that_has_taken_the_outputs_name() {
    let folder = inputs(FRAME_COUNT);
    drop(start_list(&folder, "--resume"));
    folder.write("out", "mine");

    run(&folder, &format!("{LIST} --resume -o out")).assert(FAILED, "already exists");
    assert_eq!(folder.text("out"), "mine");
}

mod slow {
    use super::{INFER, Kills, TENSORS, kill_and_resume};

    const FIFTY_KILLS: Kills = Kills {
        frame_count: 4000,
        count: 50,
        checkpoint_period: 8,
        disk_delay_ms: 2,
    };

    #[test]
    fn tensors_survive_fifty_kills() {
        kill_and_resume(TENSORS, &FIFTY_KILLS);
    }

    #[test]
    fn a_model_survives_fifty_kills() {
        kill_and_resume(INFER, &FIFTY_KILLS);
    }
}
