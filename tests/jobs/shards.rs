//! `--shard` and `merge`.

use crate::support::{Folder, H264, SYNCVIEW, tools};
use crate::{COPIES, DONE, FAILED, Outcome, USAGE, assert_same, run};

/// The files of [`awkward_inputs`], on clocks that do not line up.
const INPUTS: &str = "open.mp4 uneven.mkv old.avi t.csv \
    --offset 1=0.73 --offset 2=-7f --drift 1=900 --sample 3=window:3";

/// Inputs in which it is hard to begin in the middle.
fn awkward_inputs() -> Folder {
    let folder = Folder::new();

    // Frames after a keyframe refer to frames before it.
    let open_gops = "-x264-params open-gop=1:keyint=24:scenecut=0:b-adapt=0";
    folder.clip(
        0..200,
        "30000/1001",
        &format!("{H264} {open_gops} open.mp4"),
    );

    // A variable rate, with a long gap.
    let uneven = "-vf select=lt(mod(n*n\\,7)\\,2)*not(between(n\\,100\\,160)) -fps_mode vfr";
    folder.clip(0..300, "50", &format!("{uneven} {H264} -g 15 uneven.mkv"));

    // A container without timestamps of its own.
    folder.clip(0..140, "25", "-c:v mpeg4 -bf 2 -g 20 old.avi");

    // Every fifth row has the time of the one before it.
    let rows: String = (0..500)
        .map(|row| format!("{},{row}\n", 13 * (row - row % 5 / 4)))
        .collect();
    folder.write("t.csv", format!("time_ms,x\n{rows}"));
    folder
}

/// Runs a job in `count` shards, and asserts that they merge into the output `whole`.
fn assert_shards_add_up(folder: &Folder, job: &str, count: usize) {
    let prefix = format!("part{count}-");
    for index in 0..count {
        folder.syncview(&format!(
            "{job} --shard {index}/{count} -y -o {prefix}{{shard}}"
        ));
    }

    // As from a shell's pattern, these include the records. The order must not matter.
    let mut parts = folder.names();
    parts.retain(|name| name.starts_with(&prefix));
    parts.reverse();
    folder.syncview(&format!("merge -y -o merged {}", parts.join(" ")));
    assert_same(folder, "merged", "whole", &format!("{job} in {count}"));
}

/// Asserts that the shards of `sets` add up, both in files and on standard output.
fn assert_lists_add_up(cadences: &[&str]) {
    let folder = awkward_inputs();
    let mut random = fastrand::Rng::with_seed(9);
    for cadence in cadences {
        let job = format!("sets {INPUTS} {cadence}");
        folder.syncview(&format!("{job} -y -o whole"));
        let whole = folder.text("whole");
        assert!(whole.lines().count() > 10, "{cadence}");

        assert_shards_add_up(&folder, &job, 1);
        assert_shards_add_up(&folder, &job, random.usize(3..14));

        let first_half = folder.syncview(&format!("{job} --shard 0/2"));
        let second_half = folder.syncview(&format!("{job} --shard 1/2"));
        assert!(first_half + &second_half == whole, "{cadence}");
    }
}

#[test]
fn shards_of_sets_at_a_rate_add_up_to_a_single_run() {
    assert_lists_add_up(&[
        "",
        "--fps 7 --match nearest --format csv",
        "--fps 60 --complete --start 1.1 --duration 3",
    ]);
}

#[test]
fn shards_of_sets_led_by_an_input_add_up_to_a_single_run() {
    assert_lists_add_up(&[
        "--lead 1 --tolerance 30ms",
        "--lead 3 --span overlap --match previous",
    ]);
}

#[test]
fn shards_of_unique_sets_add_up_to_a_single_run() {
    assert_lists_add_up(&["--unique", "--unique --tolerance 20ms --start 2"]);
}

#[test]
fn shards_of_tensors_have_the_same_pixels_and_may_be_empty() {
    let folder = awkward_inputs();
    // The last case has more shards than sets.
    for (options, count) in [("", 5), ("--unique --dtype u8", 3), ("--duration 3f", 7)] {
        let job = format!("tensors {INPUTS} --size 32x18 {options}");
        folder.syncview(&format!("{job} -y -o whole"));
        assert_shards_add_up(&folder, &job, count);
    }
}

#[test]
fn shards_of_a_model_have_the_same_lines_and_arrays() {
    let folder = awkward_inputs();
    tools::model(&folder.path("m.onnx"), COPIES);
    let job = format!("infer {INPUTS} --model m.onnx --fps 9");
    folder.syncview(&format!("{job} -o whole"));
    assert_shards_add_up(&folder, &job, 4);
}

#[test]
fn a_shard_decodes_only_its_own_part() {
    // Damage is met only by decoding it, and this is well inside the first half.
    let folder = Folder::new();
    folder.clip(0..400, "25", &format!("{H264} -g 20 a.mp4"));
    let mut bytes = folder.read("a.mp4");
    let damage_start = bytes.len() / 6;
    bytes[damage_start..][..200].fill(0x55);
    folder.write("a.mp4", bytes);

    for cadence in ["", "--unique"] {
        let meets_damage = |shard| {
            let job = format!("sets a.mp4 a.mp4 {cadence} --shard {shard}/2");
            folder.report(&job).contains("damaged")
        };
        assert_eq!([0, 1].map(meets_damage), [true, false], "{cadence}");
    }
}

#[test]
fn merge_refuses_gaps_overlaps_and_mixed_settings() {
    let folder = awkward_inputs();
    for words in [
        "open.mp4 --shard 0/3 -o a",
        "open.mp4 --shard 1/3 -o b",
        "open.mp4 --shard 2/3 -o c",
        // A default that is spelled out is the same setting.
        "open.mp4 --shard 1/3 --match display -o same",
        "open.mp4 --shard 1/2 -o half",
        "open.mp4 --shard 1/3 --fps 10 -o slow",
        "old.avi --shard 1/3 -o other",
        "open.mp4 -o whole",
    ] {
        folder.syncview(&format!("sets {words}"));
    }
    let refuses = |shards: &str, expected: &str| {
        run(&folder, &format!("merge {shards} -o merged")).assert(FAILED, expected);
    };

    refuses("a c", "shards are missing: 1/3");
    refuses("a b same c", "same: is shard 1, as b is");
    refuses("a half c", "the shards were 3 and are 2");
    refuses("a slow c", "--fps was not given and is 10");
    refuses("a other c", "input 0 was ");
    refuses("a whole c", "whole: not a finished shard");
    run(&folder, "merge a b c -y -o b").assert(FAILED, "is also an input");
    folder.write("b", "cut\n");
    refuses("a b c", "b: is not as long as it was written");

    let names = folder.names();
    let has_leftovers = names.iter().any(|name| name.starts_with("merged"));
    assert!(!has_leftovers, "{names:?}");
}

#[test]
fn auto_takes_the_shard_and_the_device_from_the_launcher() {
    let folder = Folder::new();
    folder.clip(0..60, "30", &format!("{H264} a.mp4"));
    let mut command = folder.command(
        SYNCVIEW,
        "tensors a.mp4 --size 8x8 --backend cuda --shard auto -o out-{shard}",
    );
    command.envs([("RANK", "7"), ("WORLD_SIZE", "12"), ("LOCAL_RANK", "3")]);
    tools::with_stand_in(&mut command, &folder.path("log"));

    let found = "shard 7/12: 7 of 12 from torchrun, with local rank 3";
    Outcome::of(&mut command).assert(DONE, found);
    let expected = folder.syncview("sets a.mp4 --shard 7/12");
    assert_eq!(folder.text("out-07/sets.jsonl"), expected);

    // The stand-in driver has two devices, so local rank 3 takes the second.
    let log = folder.text("log");
    let opened = Vec::from_iter(log.lines().filter(|line| line.starts_with("open")));
    assert_eq!(opened, ["open 1"]);
}

#[test]
fn a_shard_that_does_not_exist_is_refused() {
    let folder = Folder::new();
    let mut no_launcher = folder.command(SYNCVIEW, "sets a.mp4 --shard auto");
    Outcome::of(no_launcher.env_clear()).assert(USAGE, "found no rank");

    run(&folder, "sets a.mp4 --shard 3/3").assert(USAGE, "numbered from 0");
    run(&folder, "sets a.mp4 --shard auto/0").assert(USAGE, "N must be from 1");
    run(&folder, "sets a.mp4 --shard 3").assert(USAGE, "write I/N, as in 0/8, or auto");
}
