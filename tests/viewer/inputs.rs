//! Aligning inputs, adding them, and inputs that are not plain files.

use std::time::Duration;

use crate::desktop::{BLANK, Viewer};
use crate::support::rtsp::Camera;
use crate::support::{Folder, H264, Running, eventually};
use crate::{paused_viewer, two_clips};

/// Two cuts of one recording with noise for its sound. `b.mkv` begins 45 frames after `a.mkv`.
fn overlapping_clips() -> Folder {
    const SAMPLES_PER_FRAME: u32 = 48_000 / 30;

    let folder = Folder::new();
    for (first_frame, name) in [(0, "a.mkv"), (45, "b.mkv")] {
        let first_sample = first_frame * SAMPLES_PER_FRAME;
        let sound = format!(
            "anoisesrc=r=48000:seed=1,\
             atrim=start_sample={first_sample}:duration=8,asetpts=PTS-STARTPTS"
        );
        let output = format!("-f lavfi -i {sound} {H264} -c:a pcm_s16le {name}");
        folder.clip(first_frame..first_frame + 240, "30", &output);
    }
    folder
}

/// Takes a viewer of the [`overlapping_clips`] that is paused two seconds in.
fn assert_is_aligned_and_can_be_nudged(viewer: Viewer<'_>) {
    viewer.wait_for_frames(&[60, 60]);
    viewer.press("plus");
    viewer.wait_for_frames(&[60, 59]);

    let command = viewer.quit();
    assert!(command.contains("--offset 1=46f"), "{command}");
    assert!(!command.contains("--align"), "{command}");
}

#[test]
fn one_key_aligns_by_sound_and_what_was_found_can_be_nudged() {
    let folder = overlapping_clips();
    let viewer = Viewer::open(&folder, "a.mkv b.mkv", "--audio none");
    viewer.press("period Home Right Right g");
    assert_is_aligned_and_can_be_nudged(viewer);
}

#[test]
fn undoing_a_search_brings_back_the_offsets_the_drifts_and_the_places() {
    let folder = overlapping_clips();
    folder.clip(1000..1010, "30", &format!("{H264} silent.mkv"));
    let given = "--offset 1=3f --drift 1=50 --append 1=silent.mkv --place 1=0:1 --place 1=1:20";
    let viewer = Viewer::open(&folder, "a.mkv b.mkv", &format!("--audio none {given}"));
    viewer.press("period Home Right Right");
    viewer.wait_for_frames(&[60, 102]);
    viewer.press("g");
    viewer.wait_for_frames(&[60, 60]);
    viewer.press("ctrl+z");
    viewer.wait_for_frames(&[60, 102]);

    let command = viewer.quit();
    assert!(command.contains(given), "{command}");
}

#[test]
fn offsets_that_an_option_found_can_be_nudged() {
    let folder = overlapping_clips();
    let viewer = Viewer::open(&folder, "a.mkv b.mkv", "--audio none --align audio");
    viewer.press("period Home Right Right");
    assert_is_aligned_and_can_be_nudged(viewer);
}

#[test]
fn nudges_show_at_once_and_the_printed_command_reproduces_them() {
    let folder = two_clips();
    let viewer = paused_viewer(&folder, "");

    for (keys, frames) in [
        // The second input is selected at first. Once delayed, it has no frame at the start.
        ("plus", [0, BLANK]),
        ("Right", [30, 1029]),
        ("ctrl+minus", [30, 1039]),
        ("Tab plus plus", [28, 1039]),
    ] {
        viewer.press(keys);
        viewer.wait_for_frames(&frames);
    }

    // Nine frames and a millisecond early is not a whole number of frames, so it is in seconds.
    viewer.press("Tab alt+minus");
    let command = viewer.quit();
    assert_eq!(
        command,
        "syncview a.mp4 b.mkv --offset 0=2f --offset 1=-0.301 --no-labels\n"
    );

    let arguments = command.trim_start_matches("syncview");
    folder.syncview(&format!("{arguments} --start 1 -o again.png"));
    assert_eq!(folder.numbers("again.png", 2), [[Some(28), Some(1039)]]);
}

#[test]
fn a_dropped_file_joins_at_the_same_time_and_a_bad_one_is_refused() {
    let folder = two_clips();
    let mut viewer = paused_viewer(&folder, "");
    viewer.press("Right");
    viewer.wait_for_frames(&[30, 1030]);

    folder.write("empty.mp4", "");
    viewer.drop_file("empty.mp4");
    viewer.wait_for_message("empty.mp4: the file is empty");

    viewer.drop_file("a.mp4");
    viewer.input_count = 3;
    viewer.wait_for_frames(&[30, 1030, 30]);
}

#[test]
fn a_folder_of_pictures_is_shown_and_another_can_be_dropped() {
    let folder = Folder::new();
    for (number, name) in [(500, "left"), (600, "right")] {
        std::fs::create_dir(folder.path(name)).unwrap();
        folder.clip(number..number + 1, "25", &format!("{name}/1.png"));
    }
    let mut viewer = Viewer::open(&folder, "left", "");
    viewer.wait_for_frames(&[500]);

    viewer.drop_file("right");
    viewer.input_count = 2;
    viewer.wait_for_frames(&[500, 600]);
}

#[test]
fn a_refusal_names_the_flag_that_cures_it() {
    let folder = two_clips();
    let viewer = paused_viewer(&folder, "");

    // A valid array of one number, which has no times.
    let header = "{'descr': '<f8', 'fortran_order': False, 'shape': (1,), }\n";
    let mut array = b"\x93NUMPY\x01\x00".to_vec();
    array.extend((header.len() as u16).to_le_bytes());
    array.extend(header.as_bytes());
    array.extend(1.0_f64.to_le_bytes());
    folder.write("poses.npy", array);

    viewer.drop_file("poses.npy");
    viewer.wait_for_message("give them with --timestamps");
}

#[test]
fn a_pipe_is_never_opened_a_second_time() {
    let folder = two_clips();
    folder.run("mkfifo", "pipe");
    let mut sender = folder.command("ffmpeg", "-v quiet -y -i b.mkv -c copy -f nut pipe");
    let _sender = Running::start(&mut sender);
    let viewer = Viewer::open(&folder, "a.mp4 pipe", "");

    // Exporting, aligning and adding an input would each open it again.
    viewer.press("e g");
    viewer.drop_file("a.mp4");
    eventually("three refusals", || {
        let stderr = viewer.stderr();
        let refusals = stderr.matches("cannot be opened again; save it to a file");
        (refusals.count() == 3).then_some(()).ok_or(stderr)
    });

    viewer.quit();
    assert!(!folder.path("syncview-0001.mp4").exists());
}

#[test]
fn cameras_play_in_step_can_be_paused_and_keep_their_passwords_to_themselves() {
    let folder = Folder::new();
    let camera = Camera::start(0, "--password hunter2");
    let url = camera.url().replace("//", "//admin:hunter2@");
    let viewer = Viewer::open(&folder, &format!("{url} {url}"), "--latency 2");

    eventually("the same frame in both tiles", || {
        match viewer.frame_numbers(2)[..] {
            [Some(left), Some(right)] if left == right => Ok(()),
            ref shown => Err(format!("{shown:?}")),
        }
    });

    // The jump is refused, and Space pauses. The sleep only lets the camera take further frames.
    viewer.press("Left space s");
    let paused = viewer.snapshot_numbers(1);
    std::thread::sleep(Duration::from_millis(200));
    viewer.press("s");
    assert_eq!(viewer.snapshot_numbers(2), paused);

    viewer.press("space");
    viewer.wait_for_frame_other_than(paused[0]);

    let command = viewer.quit();
    assert!(command.contains("admin:***@"), "{command}");
    let printed = command + &folder.text("stderr");
    assert!(!printed.contains("hunter2"), "{printed}");
}
