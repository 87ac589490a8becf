//! Live inputs, from real servers on loopback. Tests wait for what has to happen, and time nothing; the timing itself is
//! tested in simulated time, in `src/live`.

#![cfg(all(target_os = "linux", feature = "cli"))]

mod cameras;
mod hardware;
mod protocols;
#[path = "../support/mod.rs"]
mod support;

use std::process::Stdio;

use serde_json::Value;
use support::{Folder, Running, SYNCVIEW, eventually};

/// The program, running until it is stopped, with its output in the files `stdout` and `stderr`.
struct Watch<'a> {
    folder: &'a Folder,
    program: Running,
    /// The lines that have been looked past.
    seen: usize,
}

impl<'a> Watch<'a> {
    fn start(folder: &'a Folder, words: &str) -> Self {
        Self::with_input(folder, words, Stdio::null())
    }

    fn with_input(folder: &'a Folder, words: &str, input: Stdio) -> Self {
        let mut command = folder.command(SYNCVIEW, words);
        command
            .stdin(input)
            .stdout(folder.create("stdout"))
            .stderr(folder.create("stderr"));
        Self {
            folder,
            program: Running::start(&mut command),
            seen: 0,
        }
    }

    /// Waits for ten further sets in a row in which just these inputs are missing, and the others move on.
    fn sees(&mut self, missing: &[usize]) -> Vec<Value> {
        eventually(&format!("sets without {missing:?}"), || {
            let text = self.folder.text("stdout");
            let sets: Vec<Value> = text
                .lines()
                .skip(self.seen)
                .filter_map(|line| serde_json::from_str(line).ok())
                .collect();
            let is_right = |sets: &[Value]| {
                (0..sets[0]["inputs"].as_array().unwrap().len()).all(|input| {
                    match missing.contains(&input) {
                        true => sets
                            .iter()
                            .all(|set| set["inputs"][input]["state"] == "missing"),
                        false => sets[0]["inputs"][input]["frame"]
                            .as_u64()
                            .is_some_and(|first| {
                                sets[9]["inputs"][input]["frame"].as_u64() > Some(first + 4)
                            }),
                    }
                })
            };
            let at = sets
                .windows(10)
                .position(is_right)
                .ok_or_else(|| format!("{:?}\n{}", sets.last(), self.folder.text("stderr")))?;
            self.seen += at + 10;
            Ok(sets[at..at + 10].to_vec())
        })
    }

    fn says(&self, words: &str) {
        eventually(words, || {
            Some(self.folder.text("stderr"))
                .filter(|text| !text.contains(words))
                .map_or(Ok(()), Err)
        });
    }

    /// Presses Ctrl-C, and returns all of stderr.
    fn stop(mut self) -> String {
        self.program.signal("INT");
        assert_eq!(
            self.program.status(),
            Some(130),
            "{}",
            self.folder.text("stderr")
        );
        self.folder.text("stderr")
    }
}
