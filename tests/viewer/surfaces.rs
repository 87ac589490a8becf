//! The two ways of drawing the window: that they look the same, and which one is used.

use x11rb::protocol::xproto::ConnectionExt;

use crate::desktop::{Screenshot, Viewer, WindowPoint};
use crate::support::{Folder, H264, eventually, tools};
use crate::{paused_viewer, two_clips};

/// The two renderers agree to within two levels, and painting the controls can round once more.
const TOLERANCE: u8 = 3;
/// The height of the status line with the margin under it, in points.
const STATUS_HEIGHT: f64 = 22.0;

/// A folder with two colourful clips that differ in size and hue.
fn colourful_clips() -> Folder {
    let folder = Folder::new();
    let source = "-f lavfi -i testsrc2=s=640x360:r=10:d=4";
    folder.ffmpeg(&format!("{source} {H264} a.mp4"));
    folder.ffmpeg(&format!("{source} -vf hue=h=40,scale=320:180 {H264} b.mp4"));
    folder
}

/// Two viewers of the same clips that are driven alike, one on each back end.
struct Twins<'a> {
    viewers: [Viewer<'a>; 2],
    /// What the first one showed after the last step.
    before: Vec<u8>,
}

impl<'a> Twins<'a> {
    /// They are paused on the first set.
    fn open(folders: &'a [Folder; 2], pixels_per_point: f64) -> Self {
        let scale_factor = pixels_per_point.to_string();
        let environment = [
            ("WINIT_X11_SCALE_FACTOR", scale_factor.as_str()),
            ("SYNCVIEW_TRACE", "1"),
        ];
        let viewers = [(&folders[0], "cpu"), (&folders[1], "gpu")].map(|(folder, backend)| {
            let options = format!("--backend {backend} --gain 1");
            let mut viewer =
                Viewer::open_with_environment(folder, "a.mp4 b.mp4", &options, &environment);
            viewer.pixels_per_point = pixels_per_point;
            viewer.wait_for_message("drew set");
            viewer
        });

        let mut twins = Self {
            viewers,
            before: Vec::new(),
        };
        twins.assert_alike_after("pausing", |viewer| viewer.press("period Home"));
        twins
    }

    /// Does the same to both, and waits until they have changed and look alike.
    #[track_caller]
    fn assert_alike_after(&mut self, step: &str, act: impl Fn(&Viewer)) {
        self.viewers.iter().for_each(act);
        self.before = eventually(&format!("the same look after {step}"), || {
            let [cpu, gpu] = self.viewers.each_ref().map(steady_pixels);
            if cpu == self.before {
                return Err("nothing has changed".to_owned());
            }
            if cpu.len() != gpu.len() {
                return Err("their sizes differ".to_owned());
            }
            let differs = |(a, b): (&u8, &u8)| a.abs_diff(*b) > TOLERANCE;
            match cpu.iter().zip(&gpu).position(differs) {
                None => Ok(cpu),
                Some(at) => Err(format!("byte {at} is {} and {}", cpu[at], gpu[at])),
            }
        });
    }
}

/// The window's colours, without the right of the status line. That counts the dropped sets.
fn steady_pixels(viewer: &Viewer) -> Vec<u8> {
    let Screenshot { width, pixels } = viewer.screenshot();
    let rows = pixels.as_chunks::<4>().0.chunks(width);
    let status_top = rows.len() - (STATUS_HEIGHT * viewer.pixels_per_point) as usize;

    let mut colours = Vec::new();
    for (y, row) in rows.enumerate() {
        let steady_width = if y < status_top { width } else { width / 3 };
        for pixel in &row[..steady_width] {
            colours.extend_from_slice(&pixel[..3]);
        }
    }
    colours
}

#[test]
fn layouts_and_zoom_look_the_same_on_the_cpu_and_the_gpu() {
    let folders = [colourful_clips(), colourful_clips()];
    let mut twins = Twins::open(&folders, 1.0);
    for (step, key) in [
        ("labels", "t"),
        ("the next layout", "v"),
        ("a wipe", "w"),
        ("a blend", "b"),
        ("a diff", "d"),
        ("one input alone", "1"),
        ("zooming", "z"),
    ] {
        twins.assert_alike_after(step, |viewer| viewer.press(key));
    }
}

#[test]
fn the_controls_look_the_same_on_the_cpu_and_the_gpu() {
    // At this scale, edges fall between pixels.
    let folders = [colourful_clips(), colourful_clips()];
    let mut twins = Twins::open(&folders, 1.25);
    twins.assert_alike_after("resizing", |viewer| viewer.resize(1111, 707));
    twins.assert_alike_after("marking a loop", |viewer| viewer.press("l Right"));
    twins.assert_alike_after("closing the loop", |viewer| viewer.press("l"));
    twins.assert_alike_after("pointing at a pixel", |viewer| {
        viewer.move_pointer(WindowPoint { x: 200.0, y: 300.0 });
    });
    twins.assert_alike_after("opening the help", |viewer| {
        viewer.press("question");
        viewer.wait_for_panel_at(WindowPoint { x: 820.0, y: 350.0 });
    });
    twins.assert_alike_after("closing the help", |viewer| viewer.press("Escape"));
}

#[test]
fn the_measuring_tools_look_the_same_on_the_cpu_and_the_gpu() {
    let folders = [colourful_clips(), colourful_clips()];
    let mut twins = Twins::open(&folders, 1.25);
    for (step, key) in [
        ("histograms", "h"),
        ("waveforms", "W"),
        ("the readout", "i"),
    ] {
        twins.assert_alike_after(step, |viewer| viewer.press(key));
    }
}

/// Checks that a viewer that is on frames 0 and 1000 still draws, and that it names this back end.
#[track_caller]
fn assert_steps_on(viewer: Viewer, backend: &str) {
    viewer.press("period");
    viewer.wait_for_frames(&[1, 1001]);

    let folder = viewer.folder;
    viewer.quit();
    let stderr = folder.text("stderr");
    assert!(stderr.contains(&format!("back end {backend}")), "{stderr}");
}

#[test]
fn the_window_needs_no_vulkan_driver() {
    let folder = two_clips();
    let environment = [("VK_ICD_FILENAMES", "absent.json")];
    let viewer = Viewer::open_with_environment(&folder, "a.mp4 b.mkv", "", &environment);
    viewer.rewind();
    viewer.wait_for_frames(&[0, 1000]);
    assert_steps_on(viewer, "cpu");
}

#[test]
fn a_paused_window_is_drawn_again_when_it_is_uncovered() {
    let folder = two_clips();
    let viewer = paused_viewer(&folder, "--backend cpu");

    // The server forgets the pixels of a window that is not on the screen.
    let Viewer { x11, window, .. } = &viewer;
    x11.unmap_window(*window).unwrap().check().unwrap();
    x11.map_window(*window).unwrap().check().unwrap();
    viewer.wait_for_frames(&[0, 1000]);
}

#[test]
fn a_display_without_shared_memory_gets_shaders_once_the_window_is_too_large_to_send() {
    let folder = two_clips();
    let server = folder.screen_with("-extension MIT-SHM -screen 0 2200x2000x24");
    let viewer = Viewer::open_on(server, &folder, "a.mp4 b.mkv", "--backend cpu", &[]);
    viewer.rewind();
    viewer.wait_for_frames(&[0, 1000]);
    assert!(!viewer.stderr().contains("rebuilt"), "{}", viewer.stderr());

    // A request to the server holds at most 16 MiB.
    viewer.resize(2200, 2000);
    viewer.wait_for_message("the display is being rebuilt");
    assert_steps_on(viewer, "gpu");
}

#[test]
fn frames_that_are_decoded_on_a_device_are_shown_by_either_back_end() {
    let folder = Folder::new();
    for (numbers, name) in [(0..10, "a"), (1000..1010, "b")] {
        folder.clip(numbers, "30", &format!("-pix_fmt yuv420p {name}.y4m"));
        folder.nvdec_clip(&format!("{name}.y4m"), &format!("{name}.mp4"));
    }
    let environment = [
        ("LD_LIBRARY_PATH", tools::stand_in().to_str().unwrap()),
        ("STAND_IN_LOG", "driver.log"),
    ];

    for backend in ["cpu", "gpu"] {
        folder.write("driver.log", "");
        let options = format!("--hwaccel cuda --backend {backend}");
        let viewer = Viewer::open_with_environment(&folder, "a.mp4 b.mp4", &options, &environment);
        viewer.rewind();
        viewer.wait_for_frames(&[0, 1000]);
        assert_steps_on(viewer, backend);
        assert!(folder.text("driver.log").contains("decode"));
    }
}
