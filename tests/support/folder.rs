//! A scratch folder, and the programs that are run in it.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;

use super::tools::succeed;
use super::{Running, SYNCVIEW, eventually};

/// It is removed with all in it when the test ends.
pub struct Folder(tempfile::TempDir);

fn json_lines(text: &str) -> Vec<Value> {
    let parse = |line| serde_json::from_str(line).unwrap();
    text.lines().map(parse).collect()
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8_lossy(&self.read(name)).into_owned()
    }

    /// Waits until a file that another process is writing has these words in it.
    pub fn wait_for_text(&self, name: &str, words: &str) {
        eventually(words, || {
            let text = self.text(name);
            text.contains(words).then_some(()).ok_or(text)
        });
    }

    /// Each line of JSON in a file.
    pub fn lines(&self, name: &str) -> Vec<Value> {
        json_lines(&self.text(name))
    }

    /// The first camera's level in each line that [`MEANS`](super::MEANS) gave; `None` for a set
    /// that failed.
    pub fn means(&self, name: &str) -> Vec<Option<u64>> {
        let level = |line: &Value| line["results"]["level"]["values"][0].as_u64();
        self.lines(name).iter().map(level).collect()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn create(&self, name: &str) -> std::fs::File {
        std::fs::File::create(self.path(name)).unwrap()
    }

    /// What is in it, hidden files included, in order.
    pub fn names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for entry in std::fs::read_dir(self.0.path()).unwrap() {
            names.push(entry.unwrap().file_name().to_string_lossy().into_owned());
        }
        names.sort();
        names
    }

    /// A program to run in this folder, with no display. `words` are split at white space.
    pub fn command(&self, program: &str, words: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(words.split_whitespace())
            .current_dir(self.0.path())
            .stdin(Stdio::null());
        // Tests read stderr, so the developer's own wishes for logging must not add to it.
        for variable in ["RUST_LOG", "SYNCVIEW_DEBUG"] {
            command.env_remove(variable);
        }
        for variable in ["DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR"] {
            command.env_remove(variable);
        }
        command
    }

    /// The same, for a program that may start a Ray of its own.
    pub fn command_with_ray(&self, program: &str, words: &str) -> Command {
        let mut command = self.command(program, words);
        command.env_remove("RAY_ADDRESS");
        command.env("RAY_TMPDIR", self.path(""));
        // Ray gives its workers a low priority, at which the other tests would starve them.
        command.env("RAY_worker_niceness", "0");
        command
    }

    /// Runs a program that has to succeed.
    pub fn run(&self, program: &str, words: &str) -> Output {
        succeed(&mut self.command(program, words))
    }

    /// What syncview prints on stdout.
    pub fn syncview(&self, words: &str) -> String {
        String::from_utf8(self.run(SYNCVIEW, words).stdout).unwrap()
    }

    /// What syncview prints on stderr.
    pub fn report(&self, words: &str) -> String {
        String::from_utf8(self.run(SYNCVIEW, words).stderr).unwrap()
    }

    /// Each line of JSON that syncview prints.
    pub fn json(&self, words: &str) -> Vec<Value> {
        json_lines(&self.syncview(words))
    }

    /// Runs Python statements that may use `np`, `json`, and `out(name)` to load an array of the
    /// folder `out`. Indentation is dropped, so there can be no blocks.
    pub fn numpy(&self, statements: &str) {
        const PRELUDE: &str = "import json, numpy as np\n\
                               out = lambda name: np.load(f'out/{name}.npy')";
        let lines: Vec<&str> = statements.lines().map(str::trim).collect();
        self.write("check.py", format!("{PRELUDE}\n{}", lines.join("\n")));
        self.run("/usr/bin/python3", "check.py");
    }

    /// Runs one of the scripts in `tests/python` here, with the packages for tests.
    pub fn script(&self, name: &str, words: &str) {
        let python = super::tools::venv("python");
        let mut command = self.command(&python.to_string_lossy(), "");
        command.arg(super::tools::source(&format!("tests/python/{name}")));
        succeed(command.args(words.split_whitespace()));
    }

    /// What syncview prints on stderr when it fails with this status.
    pub fn failure(&self, words: &str, status: i32) -> String {
        let output = self.command(super::SYNCVIEW, words).output().unwrap();
        let report = String::from_utf8_lossy(&output.stderr).into_owned();
        assert_eq!(output.status.code(), Some(status), "{words}: {report}");
        report
    }

    /// What a check of these inputs prints, which has to find something.
    pub fn findings(&self, words: &str) -> String {
        let mut check = self.command(SYNCVIEW, &format!("check {words}"));
        let output = check.output().unwrap();
        assert_eq!(output.status.code(), Some(3), "{words}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// What FFmpeg prints on stdout.
    pub fn ffmpeg(&self, words: &str) -> Vec<u8> {
        self.run("ffmpeg", &format!("-v error -y {words}")).stdout
    }

    /// The values of some entries, such as `stream=width,height`, separated by commas.
    pub fn ffprobe(&self, words: &str, entries: &str) -> String {
        let words = format!("-v error {words} -show_entries {entries} -of csv=p=0");
        let printed = self.run("ffprobe", &words).stdout;
        String::from_utf8(printed).unwrap().trim().to_owned()
    }

    /// A private X server, and its name for `DISPLAY`.
    pub fn screen(&self) -> (Running, String) {
        self.screen_with("-screen 0 2200x1200x24")
    }

    /// The same, with these options for Xvfb.
    pub fn screen_with(&self, options: &str) -> (Running, String) {
        // The server takes a free number, and prints it on a line once it is ready.
        let options = format!("-displayfd 1 -nolisten tcp -noreset {options}");
        let mut command = self.command("Xvfb", &options);
        command.stdout(self.create("display"));
        command.stderr(self.create("xvfb.log"));
        let server = Running::start(&mut command);

        let name = eventually("Xvfb", || match self.text("display").strip_suffix('\n') {
            Some(number) => Ok(format!(":{number}")),
            None => Err(self.text("xvfb.log")),
        });
        (server, name)
    }
}
