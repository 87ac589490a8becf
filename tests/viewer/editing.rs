//! Lining inputs up with the mouse, the menus, and the dialogs.

use crate::desktop::{BLANK, Viewer, WindowPoint};
use crate::support::{H264, eventually};
use crate::{paused_viewer, two_clips};

#[test]
fn a_lane_is_dragged_by_whole_frames_and_that_can_be_undone() {
    let folder = two_clips();
    let viewer = paused_viewer(&folder, "");
    viewer.press("Up");
    viewer.wait_for_frames(&[300, 1300]);

    // A quarter of the timeline is 150 frames, and a point of the window is about one.
    viewer.drag_slowly(&[0.25, 0.4, 0.5].map(|fraction| viewer.on_lane(1, fraction)));
    eventually("the second input to be 150 frames later", || {
        match viewer.frame_numbers(2)[..] {
            [Some(300), Some(1149..=1151)] => Ok(()),
            ref other => Err(format!("{other:?}")),
        }
    });
    viewer.press("ctrl+z");
    viewer.wait_for_frames(&[300, 1300]);
}

#[test]
fn two_swings_are_lined_up_on_their_impact_and_exported_in_slow_motion() {
    let folder = two_clips();
    let viewer = paused_viewer(&folder, "");
    // The event is frame 30 of the first input, and frame 1062 of the second.
    // The keys come faster than the frames, so each mark has to wait for its own.
    viewer.press("Right Tab k Right period period Tab k");
    viewer.wait_for_frames(&[30, 1062]);

    viewer.press("l period period");
    viewer.wait_for_frames(&[32, 1064]);
    viewer.press("l bracketleft bracketleft ctrl+e");
    viewer.answer("swings");
    viewer.wait_for_message("swings.mp4");
    // Neither has lost its beginning.
    viewer.press("l Home");
    viewer.wait_for_frames(&[BLANK, 1000]);
    let command = viewer.quit();
    // Matroska rounds the time of frame 32 to the millisecond.
    assert!(
        command.contains("--offset 0=1.067 --speed 0.25"),
        "{command}"
    );

    let expected = [30, 31, 32].map(|frame| [Some(frame), Some(frame + 1032)]);
    assert_eq!(folder.numbers("swings.mp4", 2), expected);
    assert_eq!(
        folder.ffprobe("swings.mp4", "stream=avg_frame_rate"),
        "15/2"
    );
}

#[test]
fn a_double_click_shows_one_input_alone() {
    let folder = two_clips();
    let viewer = paused_viewer(&folder, "");
    let second = viewer.picture(1, 2);
    viewer.double_click(WindowPoint {
        x: second.left + second.width / 2.0,
        y: second.top + second.height / 2.0,
    });
    viewer.wait_for_frames(&[1000]);
}

#[test]
fn a_right_click_offers_what_applies_to_that_input() {
    let folder = two_clips();
    let viewer = paused_viewer(&folder, "");
    let corner = WindowPoint { x: 20.0, y: 20.0 };
    // The first entry, under the input's name, shows it alone.
    let entry = WindowPoint { x: 160.0, y: 58.0 };
    viewer.right_click(corner);
    viewer.wait_for_panel_at(entry);
    viewer.drag(&[entry]);
    viewer.wait_for_frames(&[0]);
    assert!(viewer.quit().contains("--solo 0"));
}

#[test]
fn a_project_is_saved_added_to_and_opened_again() {
    let folder = two_clips();
    folder.clip(2000..2030, "30", &format!("{H264} c.mp4"));
    let viewer = paused_viewer(&folder, "");
    viewer.press("minus minus");
    viewer.wait_for_frames(&[0, 1002]);
    viewer.press("ctrl+s");
    viewer.answer("day");
    viewer.wait_for_message("day.syncview");
    // The next dialog must not be mistaken for this one.
    viewer.wait_for_frames(&[0, 1002]);
    // With a project open, this does not quit.
    viewer.press("Escape");
    assert_eq!(
        folder.json("sets day.syncview --duration 1f")[0]["inputs"][1]["frame"],
        2
    );

    viewer.press("ctrl+o");
    viewer.answer("c.mp4");
    viewer.wait_for_message("closed: syncview a.mp4 b.mkv --offset 1=-2f");
    viewer.press("t");
    viewer.wait_for_frames(&[2000]);
    viewer.press("ctrl+o");
    viewer.answer("day.syncview");
    viewer.wait_for_message("c.mp4 --no-labels");
    viewer.wait_for_frames(&[0, 1002]);
}

#[test]
fn cuts_that_are_made_in_the_window_are_exported() {
    let folder = two_clips();
    let viewer = Viewer::open(&folder, "a.mp4 b.mkv", "--duration 5f");
    viewer.rewind();
    viewer.press("period period");
    viewer.wait_for_frames(&[2, 1002]);
    viewer.press("u U");
    viewer.wait_for_frames(&[1002]);
    viewer.press("e");
    viewer.quit();
    let expected = [0, 1, 1002, 1003, 1004].map(|frame| [Some(frame)]);
    assert_eq!(folder.numbers("syncview-0001.mp4", 1), expected);
}

#[test]
fn cuts_stay_on_their_frames_when_an_event_moves_all_inputs() {
    let folder = two_clips();
    let viewer = paused_viewer(&folder, "--layout row --switch 1=2");
    // The event is frame 0 of one input and frame 30 of the other, so the first moves by 1 s.
    viewer.press("Tab k Right Tab k");
    viewer.wait_for_frames(&[0, 1030]);
    let command = viewer.quit();
    assert!(command.contains("--switch 1=3"), "{command}");
}

#[test]
fn a_zoomed_export_has_the_shape_of_the_windows_picture() {
    let folder = two_clips();
    let viewer = Viewer::open(&folder, "a.mp4 b.mkv", "--duration 2f");
    viewer.resize(400, 900);
    viewer.rewind();
    viewer.wait_for_frames(&[0, 1000]);
    viewer.press("z e");
    viewer.quit();
    let size = folder.ffprobe("syncview-0001.mp4", "stream=width,height");
    let size = Vec::from_iter(size.split(',').map(|side| side.parse::<u32>().unwrap()));
    // Side by side and unzoomed, the two would be far wider than high.
    assert!(size[1] > size[0], "{size:?}");
}
