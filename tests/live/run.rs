//! Running the program, and reading what it prints while it runs.

use std::process::Command;

use serde_json::Value;

use crate::support::{Folder, Running, SYNCVIEW, eventually};

/// How many sets in a row show that inputs are running steadily.
pub const STEADY_SET_COUNT: usize = 10;

/// The number of an input's frame in a line of `syncview sets`, unless it has none.
pub fn frame_of(set: &Value, input: usize) -> Option<u64> {
    set["inputs"][input]["frame"].as_u64()
}

/// The timestamp of that frame, in seconds.
pub fn timestamp_of(set: &Value, input: usize) -> Option<f64> {
    Some(set["inputs"][input]["pts_ns"].as_f64()? / 1e9)
}

/// Runs a command to its end, and checks its exit status and that it prints `expected`. Returns all
/// that it printed on stdout and stderr.
#[track_caller]
pub fn assert_outcome(command: &mut Command, status: i32, expected: &str) -> String {
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.code(), Some(status), "{command:?}: {printed}");
    assert!(printed.contains(expected), "{command:?}: {printed}");
    printed
}

/// The program, running until it is stopped, with its output in the files `stdout` and `stderr`.
pub struct LiveRun<'a> {
    pub program: Running,
    folder: &'a Folder,
    /// How many sets earlier waits have used up.
    sets_passed: usize,
}

impl<'a> LiveRun<'a> {
    pub fn start(folder: &'a Folder, arguments: &str) -> Self {
        Self::start_command(folder, &mut folder.command(SYNCVIEW, arguments))
    }

    pub fn start_command(folder: &'a Folder, command: &mut Command) -> Self {
        command
            .stdout(folder.create("stdout"))
            .stderr(folder.create("stderr"));
        Self {
            program: Running::start(command),
            folder,
            sets_passed: 0,
        }
    }

    /// Every set printed so far.
    pub fn sets(&self) -> Vec<Value> {
        let stdout = self.folder.text("stdout");
        // The last line may be only half written.
        let whole_lines = stdout
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n'));
        whole_lines
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// Makes the next wait look only at sets that have yet to be printed.
    pub fn skip_sets_so_far(&mut self) {
        self.sets_passed = self.sets().len();
    }

    /// Waits for `count` further sets in a row of which `is_wanted` holds, and returns them.
    pub fn wait_for_sets(
        &mut self,
        what: &str,
        count: usize,
        is_wanted: impl Fn(&[Value]) -> bool,
    ) -> Vec<Value> {
        eventually(what, || {
            let sets = self.sets().split_off(self.sets_passed);
            let Some(start) = sets.windows(count).position(&is_wanted) else {
                return Err(format!("{:?}\n{}", sets.last(), self.stderr()));
            };
            self.sets_passed += start + count;
            Ok(sets[start..start + count].to_vec())
        })
    }

    /// Waits for further sets in which just these inputs are missing, and the others move on.
    pub fn wait_for_missing(&mut self, missing: &[usize]) -> Vec<Value> {
        let what = format!("sets without {missing:?}");
        self.wait_for_sets(&what, STEADY_SET_COUNT, |sets| {
            let input_count = sets[0]["inputs"].as_array().unwrap().len();
            (0..input_count).all(|input| {
                if missing.contains(&input) {
                    is_missing(sets, input)
                } else {
                    moves_on(sets, input)
                }
            })
        })
    }

    /// Waits for further sets in which every input moves on.
    pub fn wait_for_all_inputs(&mut self) -> Vec<Value> {
        self.wait_for_missing(&[])
    }

    pub fn stderr(&self) -> String {
        self.folder.text("stderr")
    }

    pub fn wait_for_message(&self, words: &str) {
        self.folder.wait_for_text("stderr", words);
    }

    /// Presses Ctrl-C, and returns all of stderr.
    pub fn interrupt(mut self) -> String {
        self.program.signal("INT");
        assert_eq!(self.program.status(), Some(130), "{}", self.stderr());
        self.stderr()
    }
}

fn is_missing(sets: &[Value], input: usize) -> bool {
    sets.iter()
        .all(|set| set["inputs"][input]["state"] == "missing")
}

/// Whether an input gets on by a frame for every two sets, at least.
fn moves_on(sets: &[Value], input: usize) -> bool {
    let first = frame_of(&sets[0], input);
    let last = frame_of(&sets[sets.len() - 1], input);
    match (first, last) {
        (Some(first), Some(last)) => last >= first + sets.len() as u64 / 2,
        _ => false,
    }
}
