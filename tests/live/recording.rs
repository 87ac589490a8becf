//! A recording of a camera survives the program's being killed.

use crate::run::LiveRun;
use crate::support::rtsp::Camera;
use crate::support::{Folder, Numbers, eventually};

/// Two seconds' worth.
const MIN_FRAME_COUNT: usize = 50;
/// A file that is cut off can lack a second's frames, and the one that was being written.
const MAX_FRAMES_LOST: usize = 26;

/// How many frames FFmpeg can read of a file. It is 0 while even the header is incomplete.
fn readable_frame_count(folder: &Folder, name: &str) -> usize {
    let arguments =
        format!("-v quiet {name} -count_frames -show_entries stream=nb_read_frames -of csv=p=0");
    let output = folder.command("ffprobe", &arguments).output().unwrap();
    let count = String::from_utf8_lossy(&output.stdout);
    count.trim().parse().unwrap_or(0)
}

/// The frames of a growing file, once there are enough and they show a camera that is running.
fn wait_for_frames(folder: &Folder, name: &str) -> Vec<Numbers> {
    let copy = format!("copy-of-{name}");
    eventually("two seconds of the recording", || {
        let has_grown = std::fs::copy(folder.path(name), folder.path(&copy)).is_ok()
            && readable_frame_count(folder, &copy) >= MIN_FRAME_COUNT;
        if !has_grown {
            return Err(folder.text("stderr"));
        }

        let frames = folder.numbers(&copy, 1);
        let changes = frames.windows(2).filter(|pair| pair[0] != pair[1]);
        if changes.count() < MIN_FRAME_COUNT / 2 {
            return Err(format!("{frames:?}"));
        }
        Ok(frames)
    })
}

fn assert_survives_a_kill(name: &str) {
    let folder = Folder::new();
    let camera = Camera::start(0, "");
    let mut run = LiveRun::start(&folder, &format!("{} -o {name}", camera.url()));
    let before = wait_for_frames(&folder, name);
    run.program.signal("KILL");
    assert_eq!(run.program.status(), None);

    // What could be read before has to be there afterwards. The copy was taken at no particular
    // moment, so its own last frames may be incomplete.
    let after = folder.numbers(name, 1);
    assert!(after.len() >= before.len(), "{before:?} became {after:?}");
    let certain_count = before.len() - MAX_FRAMES_LOST;
    assert_eq!(after[..certain_count], before[..certain_count]);

    // The kill may also come in the middle of a write.
    let bytes = folder.read(name);
    folder.write(name, &bytes[..bytes.len() - 30]);
    let set_count = folder.json(&format!("sets {name} --lead 0")).len();
    assert!(set_count >= certain_count, "{set_count} of {}", after.len());
}

#[test]
fn an_mp4_recording_that_is_killed_plays_up_to_its_last_seconds() {
    assert_survives_a_kill("out.mp4");
}

/// Each format needs some seconds of a camera.
mod slow {
    #[test]
    fn matroska_and_webm_recordings_that_are_killed_play_up_to_their_last_seconds() {
        super::assert_survives_a_kill("out.mkv");
        super::assert_survives_a_kill("out.webm");
    }
}
