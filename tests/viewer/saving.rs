//! Snapshots, exports, and the command that shows the same again.

use crate::desktop::Viewer;
use crate::support::{Folder, H264};
use crate::{paused_viewer, two_clips};

#[test]
fn snapshots_and_exports_take_the_offsets_and_the_loop() {
    let folder = two_clips();
    let viewer = paused_viewer(&folder, "");
    viewer.press("Right plus");
    viewer.wait_for_frames(&[30, 1029]);

    // This takes a snapshot, marks a loop of five sets, and exports it.
    viewer.press("s l period period period period");
    viewer.wait_for_frames(&[34, 1033]);
    viewer.press("l e");
    viewer.quit();

    // The snapshot has the size of the two clips side by side, and not that of the window.
    let snapshot = "syncview-0001.png";
    assert_eq!(folder.ffprobe(snapshot, "stream=width,height"), "256,72");
    assert_eq!(folder.numbers(snapshot, 2), [[Some(30), Some(1029)]]);

    let looped = [30, 31, 32, 33, 34].map(|frame| [Some(frame), Some(frame + 999)]);
    assert_eq!(folder.numbers("syncview-0002.mp4", 2), looped);
}

#[test]
fn the_loop_of_a_single_input_is_exported_whole_however_its_times_are_rounded() {
    // Matroska rounds times to milliseconds: frame 302 is stamped late, and frame 304 early.
    let folder = Folder::new();
    folder.clip(0..600, "30", &format!("{H264} a.mkv"));
    let viewer = Viewer::open(&folder, "a.mkv", "");
    viewer.rewind();

    viewer.press("Up period period");
    viewer.wait_for_frames(&[302]);
    viewer.press("l period period");
    viewer.wait_for_frames(&[304]);
    viewer.press("l e");
    viewer.quit();

    assert_eq!(
        folder.numbers("syncview-0001.mp4", 1),
        [[Some(302)], [Some(303)], [Some(304)]]
    );
}

#[test]
fn a_hangup_keeps_the_command_even_if_it_cannot_be_printed() {
    let folder = Folder::new();
    folder.clip(0..30, "30", &format!("{H264} a.mp4"));
    // Every write to this device fails, as to a terminal that has closed.
    std::os::unix::fs::symlink("/dev/full", folder.path("stdout")).unwrap();
    let mut viewer = Viewer::open(&folder, "a.mp4 a.mp4", "--offset 1=0.5");

    viewer.program.signal("HUP");
    assert_eq!(viewer.program.status(), Some(0), "{}", viewer.stderr());
    let command = folder.text("syncview-0001.sh");
    assert!(command.contains("a.mp4 a.mp4 --offset 1="), "{command}");
}
