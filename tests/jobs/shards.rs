//! `--shard` and `merge`.

use crate::support::{Folder, H264, SYNCVIEW, tools};
use crate::{COPIES, assert_fails, assert_same, outcome};

/// Open GOPs, a variable rate, a file without timestamps of its own, and a table with equal times.
const INPUTS: &str = "open.mp4 uneven.mkv old.avi t.csv --offset 1=0.73 --offset 2=-7f --drift 1=900 --sample 3=window:3";

fn inputs() -> Folder {
    let folder = Folder::new();
    folder.clip(
        0..200,
        "30000/1001",
        &format!("{H264} -x264-params open-gop=1:keyint=24:scenecut=0:b-adapt=0 open.mp4"),
    );
    folder.clip(
        0..300,
        "50",
        &format!("-vf select=lt(mod(n*n\\,7)\\,2)*not(between(n\\,100\\,160)) -fps_mode vfr {H264} -g 15 uneven.mkv"),
    );
    folder.clip(0..140, "25", "-c:v mpeg4 -bf 2 -g 20 old.avi");
    let rows: String = (0..500)
        .map(|n| format!("{},{n}\n", 13 * (n - n % 5 / 4)))
        .collect();
    folder.write("t.csv", format!("time_ms,x\n{rows}"));
    folder
}

fn shard_and_merge(folder: &Folder, words: &str, count: usize) {
    (0..count).for_each(|index| {
        drop(folder.syncview(&format!(
            "{words} --shard {index}/{count} -y -o part{count}-{{shard}}"
        )))
    });
    let parts = folder
        .names()
        .into_iter()
        .rev()
        .filter(|name| name.starts_with(&format!("part{count}-")));
    folder.syncview(&format!(
        "merge -y -o merged {}",
        parts.collect::<Vec<_>>().join(" ")
    ));
    assert_same(folder, "merged", "whole", &format!("{words} in {count}"));
}

#[test]
fn shards_of_sets_add_up_to_a_single_run_for_every_cadence_and_count() {
    let (folder, mut random) = (inputs(), fastrand::Rng::with_seed(9));
    for cadence in [
        "",
        "--fps 7 --match nearest --format csv",
        "--lead 1 --tolerance 30ms",
        "--lead 3 --span overlap --match previous",
        "--fps 60 --complete --start 1.1 --duration 3",
        "--unique",
        "--unique --tolerance 20ms --start 2",
    ] {
        let words = format!("sets {INPUTS} {cadence}");
        folder.syncview(&format!("{words} -y -o whole"));
        assert!(folder.text("whole").lines().count() > 10, "{cadence}");
        [1, random.usize(3..14)]
            .into_iter()
            .for_each(|count| shard_and_merge(&folder, &words, count));
        let printed: String = (0..2)
            .map(|index| folder.syncview(&format!("{words} --shard {index}/2")))
            .collect();
        assert!(printed == folder.text("whole"), "{cadence}");
    }
}

#[test]
fn shards_of_tensors_and_of_a_model_have_the_same_pixels_and_may_be_empty() {
    for (words, counts) in [
        (format!("tensors {INPUTS} --size 32x18"), vec![5]),
        (
            format!("tensors {INPUTS} --size 32x18 --unique --dtype u8"),
            vec![3],
        ),
        (
            format!("tensors {INPUTS} --size 32x18 --duration 3f"),
            vec![7],
        ),
        (format!("infer {INPUTS} --model m.onnx --fps 9"), vec![4]),
    ] {
        let folder = inputs();
        tools::model(&folder.path("m.onnx"), COPIES);
        folder.syncview(&format!("{words} -o whole"));
        counts
            .into_iter()
            .for_each(|count| shard_and_merge(&folder, &words, count));
    }
}

#[test]
fn a_shard_decodes_only_its_own_part() {
    // Damage is met only by decoding it.
    let folder = Folder::new();
    folder.clip(0..400, "25", &format!("{H264} -g 20 a.mp4"));
    let mut bytes = folder.read("a.mp4");
    let at = bytes.len() / 6;
    bytes[at..at + 200].fill(0x55);
    folder.write("a.mp4", bytes);
    for cadence in ["", "--unique"] {
        let meets_it = |shard| {
            folder
                .report(&format!("sets a.mp4 a.mp4 {cadence} --shard {shard}/2"))
                .contains("damaged")
        };
        assert_eq!([0, 1].map(meets_it), [true, false], "{cadence}");
    }
}

#[test]
fn merge_refuses_gaps_overlaps_and_mixed_settings() {
    let folder = inputs();
    for (options, name) in [
        ("0/3", "a"),
        ("1/3", "b"),
        ("2/3", "c"),
        ("1/2", "half"),
        ("1/3 --fps 10", "slow"),
        ("1/3 --match display", "same"),
    ] {
        folder.syncview(&format!("sets open.mp4 --shard {options} -o {name}"));
    }
    folder.syncview("sets old.avi --shard 1/3 -o other");
    folder.syncview("sets open.mp4 -o whole");
    for (shards, expected) in [
        ("a c", "shards are missing: 1/3"),
        ("a b same c", "same: is shard 1, as b is"),
        ("a half c", "the shards were 3 and are 2"),
        ("a slow c", "--fps was not given and is 10"),
        ("a other c", "input 0 was "),
        ("a whole c", "whole: not a finished shard"),
    ] {
        assert_fails(&folder, &format!("merge {shards} -o merged"), 1, expected);
    }
    assert_fails(&folder, "merge a b c -y -o b", 1, "is also an input");
    folder.write("b", "cut\n");
    assert_fails(
        &folder,
        "merge a b c -o merged",
        1,
        "b: is not as long as it was written",
    );
    assert!(
        folder
            .names()
            .iter()
            .all(|name| !name.starts_with("merged"))
    );
}

#[test]
fn auto_takes_the_shard_and_the_device_from_the_launcher() {
    let folder = inputs();
    let mut command = folder.command(
        SYNCVIEW,
        "tensors open.mp4 --size 8x8 --shard auto -o out-{shard}",
    );
    command.envs([("RANK", "7"), ("WORLD_SIZE", "12"), ("LOCAL_RANK", "3")]);
    let (status, report) = outcome(tools::with_stand_in(&mut command, &folder.path("log")));
    assert!(
        status == 0 && report.contains("shard 7/12: 7 of 12 from torchrun, with local rank 3"),
        "{report}"
    );
    assert_eq!(
        folder.text("out-07/sets.jsonl"),
        folder.syncview("sets open.mp4 --shard 7/12")
    );
    assert_eq!(
        folder
            .text("log")
            .lines()
            .filter(|line| line.starts_with("open"))
            .collect::<Vec<_>>(),
        ["open 1"]
    );
    assert_eq!(
        outcome(
            folder
                .command(SYNCVIEW, "sets open.mp4 --shard auto")
                .env_clear()
        )
        .0,
        2
    );
    assert_fails(&folder, "sets open.mp4 --shard 3/3", 2, "numbered from 0");
}
