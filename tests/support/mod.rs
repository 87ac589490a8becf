//! Scratch folders, clips whose frames show their own numbers, and running programs.

// Each test program uses its own part of this.
#![allow(dead_code)]

pub mod rtsp;
pub mod tools;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

pub const SYNCVIEW: &str = env!("CARGO_BIN_EXE_syncview");
pub const WIDTH: usize = 128;
pub const HEIGHT: usize = 72;
pub const H264: &str = "-c:v libx264 -preset veryfast -pix_fmt yuv420p";

/// For [`Folder::orient`].
pub const CLOCKWISE: [i16; 4] = [0, 1, -1, 0];

/// A model that gives each camera's mean level, rounded.
pub const MEANS: &str = "(float[n,3,6,8] x) => (int64[n] level) { mean = ReduceMean<axes=[1,2,3], keepdims=0>(x)
    white = Constant<value=float {255.0}>() scaled = Mul(mean, white) near = Round(scaled) level = Cast<to=7>(near) }";

/// The number of each tile's frame; `None` for background.
pub type Numbers = Vec<Option<u32>>;

/// Twelve cells, four across, that spell `number + 1` in binary. So black is no number.
fn numbered_frame(number: u32) -> impl Iterator<Item = u8> {
    (0..WIDTH * HEIGHT).map(move |at| {
        255 * ((number + 1) >> (at / WIDTH * 3 / HEIGHT * 4 + at % WIDTH * 4 / WIDTH) & 1) as u8
    })
}

/// Reads such a frame from its brightness at points from 0 to 1 across and down.
pub fn read_number(brightness: impl Fn(f64, f64) -> u8) -> Option<u32> {
    let lit = |cell: u32| {
        brightness(
            (f64::from(cell % 4) + 0.5) / 4.0,
            (f64::from(cell / 4) + 0.5) / 3.0,
        ) > 128
    };
    (0..12)
        .map(|cell| u32::from(lit(cell)) << cell)
        .sum::<u32>()
        .checked_sub(1)
}

/// Waits for something that another process does. The limit only keeps a fault from hanging the tests.
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Result<T, String>) -> T {
    let began = Instant::now();
    loop {
        match check() {
            Ok(value) => return value,
            Err(seen) => assert!(
                began.elapsed() < Duration::from_secs(60),
                "gave up waiting for {what}: {seen}"
            ),
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A process that is ended when the test is.
pub struct Running(pub Child);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(
            command.spawn().unwrap_or_else(|error| {
                panic!("{command:?} cannot be run; try `make setup`: {error}")
            }),
        )
    }

    pub fn signal(&self, name: &str) {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -{name} {}", self.0.id())])
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn status(&mut self) -> Option<i32> {
        eventually("the program to end", || {
            self.0.try_wait().unwrap().ok_or("still running".into())
        })
        .code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8_lossy(&self.read(name)).into_owned()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn create(&self, name: &str) -> std::fs::File {
        std::fs::File::create(self.path(name)).unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().to_string_lossy().into_owned())
            .collect();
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
        command
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY")
            .env_remove("XDG_RUNTIME_DIR");
        command
    }

    /// Runs a program that has to succeed.
    pub fn run(&self, program: &str, words: &str) -> Output {
        let output = self.command(program, words).output();
        let output = output
            .unwrap_or_else(|error| panic!("{program} cannot be run; try `make setup`: {error}"));
        assert!(
            output.status.success(),
            "{program} {words}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        output
    }

    /// A private X server, and its name for `DISPLAY`.
    pub fn screen(&self) -> (Running, String) {
        let mut server = self.command(
            "Xvfb",
            "-displayfd 1 -nolisten tcp -noreset -screen 0 2200x1200x24",
        );
        let server = Running::start(
            server
                .stdout(self.create("display"))
                .stderr(self.create("xvfb.log")),
        );
        let name = || {
            self.text("display")
                .strip_suffix('\n')
                .map(|n| format!(":{n}"))
                .ok_or(self.text("xvfb.log"))
        };
        (server, eventually("Xvfb", name))
    }

    pub fn ffmpeg(&self, words: &str) -> Vec<u8> {
        self.run("ffmpeg", &format!("-v error -y {words}")).stdout
    }

    /// The values of some entries, such as `stream=width,height`, separated by commas.
    pub fn ffprobe(&self, words: &str, entries: &str) -> String {
        let output = self.run(
            "ffprobe",
            &format!("-v error {words} -show_entries {entries} -of csv=p=0"),
        );
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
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
    pub fn json(&self, words: &str) -> Vec<serde_json::Value> {
        self.syncview(words)
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// Encodes numbered frames. `output` is FFmpeg's options for them and the file's name.
    pub fn clip(&self, numbers: std::ops::Range<u32>, rate: &str, output: &str) {
        let words = format!(
            "-v error -y -f rawvideo -pix_fmt gray -s {WIDTH}x{HEIGHT} -r {rate} -i - {output}"
        );
        let mut ffmpeg = Running::start(self.command("ffmpeg", &words).stdin(Stdio::piped()));
        ffmpeg
            .0
            .stdin
            .take()
            .unwrap()
            .write_all(&numbers.flat_map(numbered_frame).collect::<Vec<_>>())
            .unwrap();
        assert_eq!(ffmpeg.status(), Some(0), "ffmpeg {words}");
    }

    /// Encodes flat grey frames of 16x12 at 25 a second, without loss.
    pub fn levels(&self, levels: std::ops::Range<u8>, name: &str) {
        let words = format!("-v error -y -f rawvideo -pix_fmt gray -s 16x12 -i - -c:v ffv1 {name}");
        let mut ffmpeg = Running::start(self.command("ffmpeg", &words).stdin(Stdio::piped()));
        ffmpeg
            .0
            .stdin
            .take()
            .unwrap()
            .write_all(&levels.flat_map(|level| [level; 192]).collect::<Vec<_>>())
            .unwrap();
        assert_eq!(ffmpeg.status(), Some(0), "ffmpeg {words}");
    }

    /// Copies an MP4 file with the four numbers of its first track's display matrix that turn and mirror it. FFmpeg's
    /// options for this differ between versions.
    pub fn orient(&self, from: &str, matrix: [i16; 4], to: &str) {
        let mut bytes = self.read(from);
        let start = bytes.windows(4).position(|word| word == b"tkhd").unwrap() + 44;
        for (place, number) in [0, 4, 12, 16].into_iter().zip(matrix) {
            bytes[start + place..][..2].copy_from_slice(&number.to_be_bytes());
        }
        self.write(to, bytes);
    }

    /// Each line of JSON in a file.
    pub fn lines(&self, name: &str) -> Vec<serde_json::Value> {
        self.text(name)
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// The first camera's level in each line that [`MEANS`] gave; `None` for a set that failed.
    pub fn means(&self, name: &str) -> Vec<Option<u64>> {
        self.lines(name)
            .iter()
            .map(|line| line["results"]["level"]["values"][0].as_u64())
            .collect()
    }

    /// The numbers in each frame of a file that shows a row of tiles.
    pub fn numbers(&self, name: &str, tiles: usize) -> Vec<Numbers> {
        let width = tiles * WIDTH;
        let frames = self.ffmpeg(&format!(
            "-i {name} -fps_mode passthrough -s {width}x{HEIGHT} -pix_fmt gray -f rawvideo -"
        ));
        let at = |tile: usize, x: f64, y: f64| {
            (y * HEIGHT as f64) as usize * width + tile * WIDTH + (x * WIDTH as f64) as usize
        };
        let read = |frame: &[u8]| {
            (0..tiles)
                .map(|tile| read_number(|x, y| frame[at(tile, x, y)]))
                .collect()
        };
        frames.chunks(width * HEIGHT).map(read).collect()
    }
}
