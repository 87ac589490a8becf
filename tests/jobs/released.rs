//! Jobs that the first release has left, which every later one has to resume and merge.
//!
//! `format_1/README.md` says what the files are.

use serde_json::Value;

use crate::support::{Folder, tools};
use crate::{DONE, FAILED, assert_same, run};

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

    // The release has to be able to read our records too, so they have only gained fields.
    folder.syncview(&format!("{job} --shard 0/2 -o again"));
    let ours = record(&folder, &format!("again{record_suffix}"));
    let released = record(&released_jobs(), &format!("{command}-0{record_suffix}"));
    assert_eq!(without_checksums(ours), released);

    folder.syncview(&format!("merge again {command}-1 -o mixed"));
    assert_same(&folder, "mixed", "whole", &job);
}

fn record(folder: &Folder, name: &str) -> Value {
    serde_json::from_str(&folder.text(name)).unwrap()
}

fn without_checksums(mut record: Value) -> Value {
    record.as_object_mut().unwrap().remove("arrays_checksum");
    for stream in record["streams"].as_array_mut().unwrap() {
        stream.as_object_mut().unwrap().remove("checksum");
    }
    record
}

/// Resumes the stored `tensors-1` with a window of 2000 rows of its table, as if it had been begun
/// so. Its record is made to say that the table's array has rows of this shape.
fn resume_with_large_window(stored_shape: &[usize]) -> (Folder, crate::Outcome) {
    let folder = released_jobs();
    let name = "tensors-1/.job.json";
    let mut stored = record(&folder, name);
    stored["identity"]["--sample"] = "1=window:2000".into();
    stored["streams"][1]["array"][2] = stored_shape.into();
    folder.write(name, stored.to_string());

    let options = "--dtype u8 --backend cpu --sample 1=window:2000 --shard 1/2 --resume";
    let outcome = run(
        &folder,
        &format!("tensors {TIMELINE} {options} -o tensors-1"),
    );
    (folder, outcome)
}

#[test]
fn tensors_that_were_begun_with_all_values_in_their_lines_go_on_so() {
    let (folder, outcome) = resume_with_large_window(&[2000, 1]);
    outcome.assert(DONE, "resuming after 1 set");
    let last_slot = &folder.lines("tensors-1/sets.jsonl")[2]["inputs"][1];
    assert_eq!(last_slot["values"].as_array().unwrap().len(), 2000);
}

#[test]
fn arrays_are_not_continued_with_rows_of_another_shape() {
    let (_, outcome) = resume_with_large_window(&[2000, 2]);
    outcome.assert(FAILED, "was begun with other arrays");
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
