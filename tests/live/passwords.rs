//! A camera's password is used, and is never shown: not in messages, results or files.

use syncview::Session;

use crate::run::{LiveRun, assert_outcome};
use crate::support::rtsp::Camera;
use crate::support::{Folder, MEANS, SYNCVIEW, eventually, tools};

const RIGHT_PASSWORD: &str = "hunter2";
const WRONG_PASSWORD: &str = "hunter3";
/// What all the passwords have in common, however they are spelt.
const SECRET: &str = "hunter";

const REFUSED: &str = "the user name or password was refused";
const HIDDEN: &str = "admin:***@";

struct GuardedCamera {
    folder: Folder,
    camera: Camera,
}

impl GuardedCamera {
    fn start() -> Self {
        Self {
            folder: Folder::new(),
            camera: Camera::start(0, &format!("--password {RIGHT_PASSWORD}")),
        }
    }

    fn url(&self, password: &str) -> String {
        let login = format!("//admin:{password}@");
        self.camera.url().replace("//", &login)
    }

    /// Runs the program with FFmpeg's log on, since that would print whole addresses.
    #[track_caller]
    fn assert_hides_password(&self, arguments: &str, status: i32, expected: &str) {
        let mut command = self.folder.command(SYNCVIEW, arguments);
        command.env("SYNCVIEW_FFMPEG_LOG", "1");
        let printed = assert_outcome(&mut command, status, expected);
        assert!(!printed.contains(SECRET), "{arguments}: {printed}");
    }

    #[track_caller]
    fn assert_file_hides_password(&self, name: &str) {
        let text = self.folder.text(name);
        assert!(!text.is_empty(), "{name} is empty");
        assert!(!text.contains(SECRET), "{name}: {text}");
    }
}

#[test]
fn a_refused_password_is_not_shown() {
    let camera = GuardedCamera::start();
    let wrong = camera.url(WRONG_PASSWORD);
    camera.assert_hides_password(&format!("sets {wrong}"), 1, "admin:***@127.0.0.1");
    camera.assert_hides_password(&format!("probe {wrong}"), 1, REFUSED);
}

#[test]
fn a_password_is_not_shown_in_a_mistaken_command() {
    let camera = GuardedCamera::start();
    let right = camera.url(RIGHT_PASSWORD);
    camera.assert_hides_password(&format!("sets {right} --drift 0=5"), 2, "is live");
    camera.assert_hides_password(&format!("sets a.mp4 --fps={right}"), 2, HIDDEN);
    camera.assert_hides_password(&format!("doctor {right}"), 2, HIDDEN);

    // With a bare slash in it, the start of a password would be taken for the host.
    let port = camera.camera.port;
    let ambiguous = camera.url(&format!("x@127.0.0.1:{port}/{RIGHT_PASSWORD}"));
    camera.assert_hides_password(&format!("sets {ambiguous}"), 2, "write / as %2F");

    let builder = Session::builder().input(&right);
    assert!(!format!("{builder:?}").contains(SECRET));
}

#[test]
fn a_password_with_escapes_is_used() {
    let camera = GuardedCamera::start();
    // "%32" is "2".
    let escaped = camera.url("hunter%32");
    camera.assert_hides_password(&format!("sets {escaped} --duration 1f"), 0, "\"set\":0");
}

#[test]
fn a_recording_goes_on_without_a_camera_that_refuses_and_shows_no_password() {
    let camera = GuardedCamera::start();
    let right = camera.url(RIGHT_PASSWORD);
    let wrong = camera.url(WRONG_PASSWORD);
    let arguments = format!("{right} {wrong} --labels --duration 0.5 -o out.mkv");
    camera.assert_hides_password(&arguments, 0, "going on without it");

    camera.assert_file_hides_password("out.mkv");
    assert!(!camera.folder.numbers("out.mkv", 2).is_empty());
}

#[test]
fn the_debug_log_shows_no_password() {
    let camera = GuardedCamera::start();
    let arguments = format!("sets {}", camera.url(RIGHT_PASSWORD));
    let mut command = camera.folder.command(SYNCVIEW, &arguments);
    let run = LiveRun::start_command(&camera.folder, command.env("SYNCVIEW_DEBUG", "1"));
    eventually("a set", || run.sets().pop().ok_or_else(|| run.stderr()));

    let stderr = run.interrupt();
    assert!(!stderr.contains(SECRET), "{stderr}");
}

/// Each of these commands waits some seconds for the camera's first sender report.
mod slow {
    use super::*;

    #[test]
    fn no_other_command_shows_a_password() {
        let camera = GuardedCamera::start();
        let right = camera.url(RIGHT_PASSWORD);
        let wrong = camera.url(WRONG_PASSWORD);

        let probe = format!("probe {right} {wrong} --json");
        camera.assert_hides_password(&probe, 0, &format!("\"problem\":\"{REFUSED}\""));

        let compare = format!("compare {right} {right} --duration 0.5 --json");
        camera.assert_hides_password(&compare, 0, HIDDEN);

        let offsets = format!("offsets {right} {right}");
        camera.assert_hides_password(&offsets, 1, "cannot be aligned");

        tools::model(&camera.folder.path("m.onnx"), MEANS);
        let infer = format!("infer {right} --model m.onnx --duration 0.5 -o out.jsonl");
        camera.assert_hides_password(&infer, 0, "wrote out.jsonl");
        camera.assert_file_hides_password("out.jsonl");
    }
}
