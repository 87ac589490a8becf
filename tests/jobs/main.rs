//! Long jobs: shards, resuming, supervision and Ray. The expected bytes are always those of an undisturbed single run.

#![cfg(all(target_os = "linux", feature = "cli"))]

mod faults;
mod neighbours;
mod ray;
mod resuming;
mod shards;
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeMap;
use std::process::Command;

use support::{Folder, SYNCVIEW};

/// A model with a small output, and one that is large enough for a file.
const COPIES: &str = "(uint8[n,3,32,48] x) => (uint8[n] brightest, uint8[n,3,32,48] copy)
    { brightest = ReduceMax<axes=[1,2,3], keepdims=0>(x) copy = Identity(x) }";

/// Every file of an output, but for its record, by its name within that.
fn contents(folder: &Folder, output: &str) -> BTreeMap<String, Vec<u8>> {
    let (path, mut files) = (folder.path(output), BTreeMap::new());
    let entries = [path.clone(), path.with_added_extension("arrays")]
        .into_iter()
        .flat_map(std::fs::read_dir)
        .flatten();
    for entry in entries
        .map(Result::unwrap)
        .filter(|entry| entry.file_name() != ".job.json")
    {
        files.insert(
            entry.file_name().into_string().unwrap(),
            std::fs::read(entry.path()).unwrap(),
        );
    }
    files.extend(std::fs::read(path).map(|bytes| (String::new(), bytes)));
    assert!(
        files.values().any(|bytes| !bytes.is_empty()),
        "{output} is empty"
    );
    files
}

fn assert_same(folder: &Folder, got: &str, expected: &str, context: &str) {
    let [got, expected] = [got, expected].map(|output| contents(folder, output));
    let differs = got
        .keys()
        .chain(expected.keys())
        .find(|&name| got.get(name) != expected.get(name));
    assert_eq!(differs, None, "{context}");
}

fn outcome(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    (
        output.status.code().unwrap_or(-1),
        String::from_utf8_lossy(&output.stderr).into_owned(),
    )
}

fn assert_fails(folder: &Folder, words: &str, status: i32, expected: &str) {
    let (got, report) = outcome(&mut folder.command(SYNCVIEW, words));
    assert!(
        got == status && report.contains(expected),
        "{words}: {got}: {report}"
    );
}
