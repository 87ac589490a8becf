//! Workers that are lost, through faults in the stand-in driver. Frame n has level n, which names its set.

use crate::support::{Folder, MEANS, SYNCVIEW, tools};
use crate::{assert_same, outcome};

fn inputs() -> Folder {
    let folder = Folder::new();
    folder.levels(0..100, "a.mkv");
    tools::model(&folder.path("m.onnx"), MEANS);
    folder
}

fn infer(folder: &Folder, faults: &str, options: &str) -> (i32, String) {
    let mut command = folder.command(
        SYNCVIEW,
        &format!("infer a.mkv --model m.onnx --backend cuda {options}"),
    );
    outcome(tools::with_stand_in(&mut command, &folder.path("log")).env("STAND_IN_FAULTS", faults))
}

#[test]
fn a_sticky_fault_a_crash_and_a_stall_cost_exactly_their_own_sets() {
    let (folder, faults) = (inputs(), "0=700,41=crash,77=stall");
    let (status, report) = infer(&folder, faults, "--stall-timeout 4 -o out");
    assert!(
        status == 3 && report.ends_with("3 sets failed: 0, 41, 77\n"),
        "{report}"
    );
    assert_eq!(
        folder.means("out"),
        (0..100)
            .map(|n| (![0, 41, 77].contains(&n)).then_some(n))
            .collect::<Vec<_>>()
    );
    let lines = folder.lines("out");
    for (set, reason) in [
        (0, "illegal memory access"),
        (41, "crashed"),
        (77, "stalled"),
    ] {
        assert!(
            lines[set]["error"].as_str().unwrap().contains(reason)
                && lines[set]["inputs"][0]["frame"] == set,
            "{}",
            lines[set]
        );
    }
}

#[test]
fn neighbouring_faults_are_told_apart_and_merge_lists_them() {
    let (folder, faults) = (inputs(), "49=700,50=719,99=700");
    assert_eq!(infer(&folder, faults, "-o whole").0, 3);
    (0..2).for_each(|shard| {
        assert_eq!(
            infer(
                &folder,
                faults,
                &format!("--shard {shard}/2 -o part{shard}")
            )
            .0,
            3
        )
    });
    crate::assert_fails(
        &folder,
        "merge part0 part1 -o merged",
        3,
        "3 sets failed: 49-50, 99",
    );
    assert_same(&folder, "merged", "whole", faults);
}

#[test]
fn a_stall_ends_a_run_that_draws_since_its_video_cannot_be_continued() {
    let folder = inputs();
    let detector = "(float[1,3,6,8] x) => (float[1,1,6] y) { y = Constant<value=float[1,1,6] {1, 1, 4, 4, 0.9, 0}>() }";
    tools::model(&folder.path("m.onnx"), detector);
    let (status, report) = infer(&folder, "41=stall", "--stall-timeout 4 --draw out.y4m");
    assert!(
        status == 1 && report.contains("stalled") && !report.contains("another worker"),
        "{report}"
    );
}

#[test]
fn only_the_start_of_the_whole_run_is_given_up_on_for_failing() {
    let folder = Folder::new();
    folder.levels(0..240, "a.mkv");
    // It looks its level up in a table, which ends before the second shard begins.
    let graph = "(uint8[n,3,2,2] x) => (float[n] y) { m = ReduceMax<axes=[1,2,3], keepdims=0>(x) i = Cast<to=7>(m)
        length = Constant<value=int64[1] {120}>() table = ConstantOfShape(length) y = Gather(table, i) }";
    tools::model(&folder.path("m.onnx"), graph);
    let job = "infer a.mkv --model m.onnx";
    folder.syncview(&format!("{job} --shard 0/2 -o part0"));
    for words in [
        format!("{job} -o whole"),
        format!("{job} --shard 1/2 -o part1"),
        "merge part0 part1 -o merged".into(),
    ] {
        crate::assert_fails(&folder, &words, 3, "120 sets failed: 120-239");
    }
    assert_same(&folder, "merged", "whole", job);
    crate::assert_fails(
        &folder,
        &format!("{job} --start 120f -o late"),
        1,
        "every set fails (100 tried)",
    );
}

#[test]
fn faults_that_keep_coming_end_the_run_and_blame_no_set() {
    let folder = inputs();
    let faults = (30..100)
        .map(|level| format!("{level}=700"))
        .collect::<Vec<_>>()
        .join(",");
    let (status, report) = infer(&folder, &faults, "-o out");
    assert!(
        status == 1 && report.contains("faults keep coming, the last being: CUDA device 0 failed"),
        "{report}"
    );
    assert_eq!(folder.means("out"), (0..30).map(Some).collect::<Vec<_>>());
    assert_eq!(infer(&folder, "", "--resume -o out").0, 0);
    assert_eq!(folder.means("out"), (0..100).map(Some).collect::<Vec<_>>());
}
