//! The quality curve, its worst frames, the pixel readout and the scopes.

use crate::desktop::{Viewer, WindowPoint};
use crate::support::{Folder, eventually, tools};

/// Red, green and blue of a waveform's trace at its brightest.
const TRACE: [u8; 3] = [180, 251, 204];
const SLIP_MARK: [u8; 3] = [255, 84, 84];

/// `a.mkv`, and a copy `b.mkv` with less contrast in three dips: the deepest around frame 30, the
/// next at 10 and the last at 45. Its container rounds the times of its 50 frames.
fn clip_and_damaged_copy() -> Folder {
    let folder = Folder::new();
    folder.clip(0..50, "30", "-c:v ffv1 a.mkv");
    let dips = [
        ("eq(n,30)", 20),
        ("between(n,29,32)", 20),
        ("eq(n,10)", 12),
        ("eq(n,45)", 5),
    ];
    let dim = |(frames, by)| format!("lut=c0='clip(val-{by},0,255)':enable='{frames}'");
    let filters = dips.map(dim).join(",");
    folder.ffmpeg(&format!("-i a.mkv -vf {filters} -c:v ffv1 b.mkv"));
    folder
}

/// A paused viewer that logs what it decides.
fn open<'a>(folder: &'a Folder, inputs: &str, options: &str) -> Viewer<'a> {
    let environment = [("RUST_LOG", "syncview::viewer=debug")];
    let viewer = Viewer::open_with_environment(folder, inputs, options, &environment);
    viewer.rewind();
    viewer
}

/// Waits until a snapshot has these frames. The curve moves the tiles in the window, but not there.
#[track_caller]
fn wait_for_set(viewer: &Viewer, expected: &[u32]) {
    let expected: Vec<_> = expected.iter().copied().map(Some).collect();
    eventually(&format!("{expected:?}"), || {
        let written = viewer.stderr().matches("wrote syncview-").count();
        viewer.press("s");
        let shown = viewer.snapshot_numbers(written + 1);
        (shown == expected)
            .then_some(())
            .ok_or(format!("{shown:?}"))
    });
}

/// The places of the window's pixels that have a colour.
fn places_of(viewer: &Viewer, color: [u8; 3]) -> Vec<(usize, usize)> {
    let screenshot = viewer.screenshot();
    let has_color = |&[blue, green, red, _]: &[u8; 4]| [red, green, blue] == color;
    let pixels = screenshot.pixels.as_chunks::<4>().0.iter().enumerate();
    let found = pixels.filter(|(_, pixel)| has_color(pixel));
    let place = |(index, _)| (index % screenshot.width, index / screenshot.width);
    found.map(place).collect()
}

#[test]
fn the_jump_key_starts_the_curve_and_visits_each_dip_once() {
    let folder = clip_and_damaged_copy();
    let viewer = open(&folder, "a.mkv b.mkv", "");
    viewer.wait_for_frames(&[0, 0]);
    assert!(!viewer.stderr().contains("measuring the curve"));

    for (key, frame) in [("n", 30), ("n", 10), ("n", 45), ("N", 10), ("N", 30)] {
        viewer.press(key);
        wait_for_set(&viewer, &[frame, frame]);
    }
    viewer.press("n n n");
    viewer.wait_for_message("there is no other dip");
    viewer.quit();
}

#[test]
fn the_curve_follows_the_pair_and_its_offsets() {
    let folder = clip_and_damaged_copy();
    let options = "--layout row --pair 2,1 --offset 1=4f --offset 2=3f --start 5f";
    let viewer = open(&folder, "a.mkv b.mkv a.mkv", options);
    viewer.press("c");
    viewer.wait_for_message("the curve has ended");

    // The nudge brings the pair into step, three frames behind the first input.
    viewer.press("minus n");
    wait_for_set(&viewer, &[33, 30, 30]);

    // The pair becomes the two copies of `a.mkv`.
    viewer.press("p Tab Tab plus plus plus n");
    viewer.wait_for_message("the pair is identical");
}

#[test]
fn one_video_has_no_curve_and_the_viewer_goes_on() {
    let folder = clip_and_damaged_copy();
    let viewer = open(&folder, "a.mkv", "");
    viewer.press("n period");
    viewer.wait_for_message("a quality curve needs two videos");
    viewer.wait_for_frames(&[1]);
}

#[test]
fn the_menu_has_the_tools() {
    let folder = clip_and_damaged_copy();
    let viewer = open(&folder, "a.mkv b.mkv", "");
    let window = viewer.geometry();
    let from_corner = |left: f64, up: f64| WindowPoint {
        x: f64::from(window.width) - left,
        y: f64::from(window.height) - up,
    };

    // The last entry of "Measure" goes to the worst frame.
    viewer.drag(&[from_corner(100.0, 41.0)]);
    viewer.wait_for_panel_at(from_corner(100.0, 165.0));
    viewer.drag(&[from_corner(100.0, 72.0)]);
    wait_for_set(&viewer, &[30, 30]);
}

#[test]
fn a_low_window_grows_for_the_scopes() {
    let folder = clip_and_damaged_copy();
    let viewer = open(&folder, "a.mkv b.mkv", "");
    viewer.resize(960, 240);
    viewer.press("h");
    eventually("a higher window", || match viewer.geometry().height {
        400.. => Ok(()),
        height => Err(height.to_string()),
    });
}

#[test]
fn a_dropped_frame_is_marked_at_its_time() {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i testsrc2=s=128x72:r=25:d=3 -c:v ffv1 a.mkv");
    folder.ffmpeg("-i a.mkv -vf select='not(eq(n,30))',setpts=N/25/TB -c:v ffv1 b.mkv");
    let viewer = Viewer::open(&folder, "a.mkv b.mkv", "");
    viewer.press("c");

    eventually("a mark at frame 30 of 75", || {
        let expected = viewer.on_timeline(30.0 / 75.0).x;
        let mark = places_of(&viewer, SLIP_MARK);
        let is_there = |&(x, _): &(usize, usize)| (x as f64 - expected).abs() < 5.0;
        if mark.is_empty() || !mark.iter().all(is_there) {
            return Err(format!("{mark:?}\n{}", viewer.stderr()));
        }
        Ok(())
    });
}

#[test]
fn waveforms_follow_frames_that_are_on_a_device() {
    // The left half is dark and the right one light, and the second frame is the other way round.
    let folder = Folder::new();
    let halves = "geq=lum='if(eq(lt(X,W/2),eq(N,0)),300,800)':cb=512:cr=512";
    let source = format!("color=s=64x48:r=5:d=0.4,format=yuv420p10le,{halves}");
    folder.ffmpeg(&format!("-f lavfi -i {source} -strict -1 a.y4m"));
    folder.nvdec_clip("a.y4m", "a.mp4");
    let environment = [
        ("LD_LIBRARY_PATH", tools::stand_in().to_str().unwrap()),
        ("STAND_IN_LOG", "driver.log"),
    ];
    let viewer = Viewer::open_with_environment(&folder, "a.mp4", "--hwaccel cuda", &environment);

    for (keys, is_lowest_on_the_left) in [("W period Home", true), ("period", false)] {
        viewer.press(keys);
        eventually("the waveform", || {
            let trace = places_of(&viewer, TRACE);
            match trace.first().zip(trace.last()) {
                Some((highest, lowest)) if (lowest.0 < highest.0) == is_lowest_on_the_left => {
                    Ok(())
                }
                ends => Err(format!("{ends:?}\n{}", viewer.stderr())),
            }
        });
    }
    assert!(folder.text("driver.log").contains("decode"));

    viewer.press("W");
    eventually("no waveform", || match places_of(&viewer, TRACE).len() {
        0 => Ok(()),
        count => Err(format!("{count} pixels")),
    });
}
