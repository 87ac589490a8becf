//! Layouts, zoom, and what can happen to the window and its device.

use crate::desktop::{BLANK, Viewer, WindowPoint};
use crate::support::tools;
use crate::{paused_viewer, two_clips};

/// The number that a tile reads as when these of its twelve cells are lit.
///
/// Each hexadecimal digit is a row of cells: the last digit is the top row, and its lowest bit is
/// the cell on the left. Frame 0 is 0x001, and frame 1000 is 0x3e9.
fn lit(cells: i32) -> i32 {
    cells - 1
}

#[test]
fn the_wipe_line_drags_and_inputs_solo_and_flip() {
    let folder = two_clips();
    let viewer = paused_viewer(&folder, "");

    // The two columns on the left are frame 0's, and the two on the right are frame 1000's.
    viewer.press("w");
    viewer.wait_for_frames(&[lit(0x0c9)]);

    // With the line at a quarter of the picture, only the first column is frame 0's.
    let picture = viewer.picture(0, 1);
    let path = [0.5, 0.4, 0.25].map(|fraction| WindowPoint {
        x: picture.left + fraction * picture.width,
        y: picture.top + 9.0,
    });
    viewer.drag(&path);
    viewer.wait_for_frames(&[lit(0x2e9)]);

    // A diff lights the cells in which the frames differ.
    for (key, number) in [("1", 1000), ("x", 0), ("x", 1000), ("d", lit(0x3e8))] {
        viewer.press(key);
        viewer.wait_for_frames(&[number]);
    }

    // The picture is narrower than the window, of which the line's place is a fraction.
    let command = viewer.quit();
    assert!(command.contains("--layout diff --wipe 0.3"), "{command}");
}

#[test]
fn zoom_and_pan_move_all_tiles_together() {
    let folder = two_clips();
    let viewer = Viewer::open(&folder, "a.mp4 a.mp4", "");
    viewer.rewind();
    viewer.wait_for_frames(&[0, 0]);

    // Only the top left cell of frame 0 is lit, so at four times the size the middle is all dark.
    viewer.press("z z");
    viewer.wait_for_frames(&[BLANK, BLANK]);

    // That cell is a tile and a half away, so two drags across the first tile fill it with light.
    let tile = viewer.picture(0, 2);
    let diagonal = [0.02, 0.2, 0.98].map(|fraction| WindowPoint {
        x: tile.left + fraction * tile.width,
        y: tile.top + fraction * tile.height,
    });
    viewer.drag(&diagonal);
    viewer.drag(&diagonal);
    viewer.wait_for_frames(&[lit(0xfff), lit(0xfff)]);

    viewer.press("r");
    viewer.wait_for_frames(&[0, 0]);
}

#[test]
fn a_dense_screen_a_resize_and_a_lost_device_keep_the_picture() {
    let folder = two_clips();
    let environment = [
        ("WINIT_X11_SCALE_FACTOR", "2"),
        ("SYNCVIEW_TEST_DEVICE_LOSS", "1"),
    ];
    let mut viewer =
        Viewer::open_with_environment(&folder, "a.mp4 b.mkv", "--backend gpu", &environment);
    viewer.pixels_per_point = 2.0;
    viewer.rewind();
    viewer.wait_for_frames(&[0, 1000]);
    // The controls need 960 points.
    assert_eq!(viewer.geometry().width, 2 * 960);

    viewer.resize(700, 800);
    viewer.wait_for_frames(&[0, 1000]);

    viewer.press("F12");
    viewer.wait_for_message("the display is being rebuilt");
    viewer.press("period");
    viewer.wait_for_frames(&[1, 1001]);

    // Ctrl-C is an ordinary way to close the window.
    viewer.program.signal("INT");
    assert_eq!(viewer.program.status(), Some(0));
}

#[test]
fn drawing_on_the_gpu_is_clean_under_vulkans_validation() {
    let folder = two_clips();
    let viewer =
        Viewer::open_with_environment(&folder, "a.mp4 b.mkv", "--backend gpu", &tools::VALIDATION);
    viewer.rewind();

    // Labels, a diff and another size each make and free textures.
    viewer.press("t d d t period");
    viewer.resize(900, 500);
    viewer.wait_for_frames(&[1, 1001]);

    let stdout = viewer.quit();
    tools::assert_valid(&(stdout + &folder.text("stderr")));
}
