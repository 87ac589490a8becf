//! Long jobs: shards, resuming, supervision and Ray.
//!
//! The expected bytes are always those of an undisturbed single run.

#![cfg(all(target_os = "linux", feature = "cli"))]

mod changes;
mod faults;
mod library;
mod neighbours;
mod ray;
mod released;
mod resources;
mod resuming;
mod shards;
mod signals;
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use support::{Folder, SYNCVIEW, tools};

/// A model with a small output, and one that is large enough for a file.
const COPIES: &str = "(uint8[n,3,32,48] x) => (uint8[n] brightest, uint8[n,3,32,48] copy)
    { brightest = ReduceMax<axes=[1,2,3], keepdims=0>(x) copy = Identity(x) }";

// The program's exit statuses.
const DONE: i32 = 0;
const FAILED: i32 = 1;
const USAGE: i32 = 2;
const SOME_SETS_FAILED: i32 = 3;
const INTERRUPTED: i32 = 130;

/// How a program has ended.
#[derive(Debug)]
struct Outcome {
    /// `None` if a signal ended it.
    status: Option<i32>,
    stderr: String,
}

impl Outcome {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            status: output.status.code(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    /// Asserts the exit status, and that the program has said `expected`.
    #[track_caller]
    fn assert(&self, status: i32, expected: &str) {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        assert!(self.stderr.contains(expected), "{}", self.stderr);
    }
}

fn run(folder: &Folder, words: &str) -> Outcome {
    Outcome::of(&mut folder.command(SYNCVIEW, words))
}

/// Builds `disk.c` in the folder, and gives the library to preload.
fn build_disk(folder: &Folder) -> PathBuf {
    let source = tools::source("tests/jobs/disk.c");
    let flags = "-shared -fPIC -Wall -Werror -o disk.so";
    folder.run("gcc", &format!("{flags} {}", source.display()));
    folder.path("disk.so")
}

/// Every file of an output but its record, by its name within the output. An output that is a
/// file has the empty name.
fn contents(folder: &Folder, output: &str) -> BTreeMap<String, Vec<u8>> {
    let path = folder.path(output);
    let mut files = BTreeMap::new();
    if path.is_file() {
        files.insert(String::new(), folder.read(output));
    }

    let arrays = path.with_added_extension("arrays");
    for inner in [path, arrays].iter().filter(|inner| inner.is_dir()) {
        for entry in std::fs::read_dir(inner).unwrap() {
            let entry = entry.unwrap();
            let name = entry.file_name().into_string().unwrap();
            if name != ".job.json" {
                files.insert(name, std::fs::read(entry.path()).unwrap());
            }
        }
    }

    let has_bytes = files.values().any(|bytes| !bytes.is_empty());
    assert!(has_bytes, "{output} is empty");
    files
}

/// Asserts that two outputs have the same files with the same bytes.
#[track_caller]
fn assert_same(folder: &Folder, actual: &str, expected: &str, context: &str) {
    let actual = contents(folder, actual);
    let expected = contents(folder, expected);
    for name in actual.keys().chain(expected.keys()) {
        let is_same = actual.get(name) == expected.get(name);
        assert!(is_same, "{context}: {name:?} differs");
    }
}
