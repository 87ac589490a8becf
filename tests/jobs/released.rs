//! Jobs that the first release has left, which every later one has to resume and merge.
//!
//! `format_1/README.md` says what the files are.

use crate::support::{Folder, tools};
use crate::{DONE, assert_same, run};

const TIMELINE: &str = "a.y4m t.csv --timestamps 0=times.txt --offset 1=0.1 --offset 0=0 --fps 4";

/// A copy of the stored jobs and their inputs.
fn released_jobs() -> Folder {
    let folder = Folder::new();
    let stored = tools::source("tests/jobs/format_1");
    folder.run("cp", &format!("-R {}/. .", stored.display()));
    folder
}

/// Resumes shard 1 of a stored job, merges it with shard 0, and compares that with a single run.
/// `record_suffix` is what leads from an output's name to its record.
fn check(command: &str, options: &str, record_suffix: &str) {
    let folder = released_jobs();
    let job = format!("{command} {TIMELINE} {options}");
    folder.syncview(&format!("{job} -o whole"));

    let resume = |shard| format!("{job} --shard {shard}/2 --resume -o {command}-{shard}");
    run(&folder, &resume(0)).assert(DONE, "complete already");
    run(&folder, &resume(1)).assert(DONE, "resuming after 1 set");
    folder.syncview(&format!("merge {command}-0 {command}-1 -o merged"));
    assert_same(&folder, "merged", "whole", &job);

    // The release has to be able to read our records too, so they have the very same bytes.
    folder.syncview(&format!("{job} --shard 0/2 -o again"));
    let ours = folder.text(&format!("again{record_suffix}"));
    let released = released_jobs().text(&format!("{command}-0{record_suffix}"));
    assert_eq!(ours, released);
}

#[test]
fn a_stopped_list_of_sets_is_resumed_and_merged() {
    check("sets", "--format csv", ".job.json");
}

#[test]
fn killed_tensors_are_resumed_and_merged() {
    check("tensors", "--dtype u8 --backend cpu", "/.job.json");
}

#[test]
fn a_killed_model_with_large_outputs_is_resumed_and_merged() {
    let options = "--model m.onnx --class-names names.txt --results raw --backend cpu";
    check("infer", options, ".job.json");
}
