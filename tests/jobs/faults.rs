//! Workers that are lost, through faults in the stand-in CUDA driver.
//!
//! Frame n has the grey level n. The driver is told at which levels to fail, so a level names a
//! set.

use crate::support::{Folder, MEANS, SYNCVIEW, tools};
use crate::{DONE, FAILED, Outcome, SOME_SETS_FAILED, assert_same, run};

const SET_COUNT: u8 = 100;

fn inputs() -> Folder {
    let folder = Folder::new();
    folder.levels(0..SET_COUNT, "a.mkv");
    tools::model(&folder.path("m.onnx"), MEANS);
    folder
}

/// `faults` has pairs of a level and what happens there: a CUDA error code, `crash` or `stall`.
fn infer(folder: &Folder, faults: &str, options: &str) -> Outcome {
    let words = format!("infer a.mkv --model m.onnx --backend cuda {options}");
    let mut command = folder.command(SYNCVIEW, &words);
    tools::with_stand_in(&mut command, &folder.path("log"));
    Outcome::of(command.env("STAND_IN_FAULTS", faults))
}

/// What [`Folder::means`] gives for a whole run in which these sets have failed.
fn means_without(failed: &[u64]) -> Vec<Option<u64>> {
    (0..u64::from(SET_COUNT))
        .map(|set| (!failed.contains(&set)).then_some(set))
        .collect()
}

/// Asserts that a set's line in `out` has its own frame, and this reason for failing.
#[track_caller]
fn assert_failed(folder: &Folder, set: usize, reason: &str) {
    let line = &folder.lines("out")[set];
    assert!(line["error"].as_str().unwrap().contains(reason), "{line}");
    assert_eq!(line["inputs"][0]["frame"], set, "{line}");
}

#[test]
fn a_sticky_fault_and_a_crash_cost_exactly_their_own_sets() {
    let folder = inputs();
    let outcome = infer(&folder, "0=700,41=crash", "-o out");

    let last_line = "2 sets failed: 0, 41\n";
    outcome.assert(SOME_SETS_FAILED, last_line);
    assert!(outcome.stderr.ends_with(last_line), "{outcome:?}");
    assert_eq!(folder.means("out"), means_without(&[0, 41]));
    assert_failed(&folder, 0, "illegal memory access");
    assert_failed(&folder, 41, "crashed");
}

#[test]
fn neighbouring_faults_are_told_apart_and_merge_lists_them() {
    let folder = inputs();
    // The second shard begins at set 50.
    let faults = "49=700,50=719,99=700";
    let all_failures = "3 sets failed: 49-50, 99";

    infer(&folder, faults, "-o whole").assert(SOME_SETS_FAILED, all_failures);
    infer(&folder, faults, "--shard 0/2 -o part0").assert(SOME_SETS_FAILED, "1 set failed: 49");
    infer(&folder, faults, "--shard 1/2 -o part1").assert(SOME_SETS_FAILED, "failed: 50, 99");

    run(&folder, "merge part0 part1 -o merged").assert(SOME_SETS_FAILED, all_failures);
    assert_same(&folder, "merged", "whole", faults);
}

#[test]
fn a_stall_ends_a_run_that_draws_since_its_video_cannot_be_continued() {
    let folder = inputs();
    let one_box = "(float[1,3,6,8] x) => (float[1,1,6] y)
        { y = Constant<value=float[1,1,6] {1, 1, 4, 4, 0.9, 0}>() }";
    tools::model(&folder.path("m.onnx"), one_box);

    // If a busy machine makes an earlier set stall, the outcome is the same.
    let outcome = infer(&folder, "41=stall", "--stall-timeout 2 --draw out.y4m");
    outcome.assert(FAILED, "stalled");
    assert!(!outcome.stderr.contains("another worker"), "{outcome:?}");
    assert_eq!(folder.names(), ["a.mkv", "log", "m.onnx"]);
}

#[test]
fn only_the_start_of_the_whole_run_is_given_up_on_for_failing() {
    let folder = Folder::new();
    folder.levels(0..240, "a.mkv");
    // It looks its level up in a table, which ends where the second shard begins.
    let graph = "(uint8[n,3,2,2] x) => (float[n] y) {
        m = ReduceMax<axes=[1,2,3], keepdims=0>(x) i = Cast<to=7>(m)
        length = Constant<value=int64[1] {120}>() table = ConstantOfShape(length)
        y = Gather(table, i) }";
    tools::model(&folder.path("m.onnx"), graph);
    let job = "infer a.mkv --model m.onnx";
    let failures = "120 sets failed: 120-239";

    run(&folder, &format!("{job} -o whole")).assert(SOME_SETS_FAILED, failures);
    folder.syncview(&format!("{job} --shard 0/2 -o part0"));
    run(&folder, &format!("{job} --shard 1/2 -o part1")).assert(SOME_SETS_FAILED, failures);
    run(&folder, "merge part0 part1 -o merged").assert(SOME_SETS_FAILED, failures);
    assert_same(&folder, "merged", "whole", job);

    run(&folder, &format!("{job} --shard 1/2 --discard")).assert(SOME_SETS_FAILED, failures);

    // The same sets as the second shard has, but as a whole run.
    let late = format!("{job} --start 120f -o late");
    run(&folder, &late).assert(FAILED, "every set fails (100 tried)");
}

#[test]
fn faults_that_keep_coming_end_the_run_and_blame_no_set() {
    const FIRST_FAULT: u8 = 30;
    let folder = inputs();
    let faults: Vec<String> = (FIRST_FAULT..SET_COUNT)
        .map(|level| format!("{level}=700"))
        .collect();
    let all_means = means_without(&[]);

    let reason = "faults keep coming, the last being: CUDA device 0 failed";
    infer(&folder, &faults.join(","), "-o out").assert(FAILED, reason);
    assert_eq!(folder.means("out"), all_means[..FIRST_FAULT.into()]);

    infer(&folder, "", "--resume -o out").assert(DONE, "resuming after 30 sets");
    assert_eq!(folder.means("out"), all_means);
}

#[test]
fn a_workers_error_names_the_programs_flags() {
    let folder = inputs();
    folder.write("old.y4m", "precious");
    // It is the worker that opens what is drawn.
    infer(&folder, "", "--draw old.y4m").assert(FAILED, "replace it with -y");
}

#[test]
fn the_debug_lines_of_a_restarted_worker_reach_the_user() {
    let folder = inputs();
    infer(&folder, "41=700", "-v -o out").assert(SOME_SETS_FAILED, "sets one at a time");
}

mod slow {
    use super::*;

    /// The limit is waited out twice: once among other sets, and once with the set alone. It is
    /// long enough that no other set reaches it on a busy machine.
    #[test]
    fn a_stall_costs_exactly_its_own_set() {
        let folder = inputs();
        let outcome = infer(&folder, "0=700,77=stall", "--stall-timeout 15 -o out");

        outcome.assert(SOME_SETS_FAILED, "2 sets failed: 0, 77\n");
        assert_eq!(folder.means("out"), means_without(&[0, 77]));
        assert_failed(&folder, 77, "stalled");
    }
}
