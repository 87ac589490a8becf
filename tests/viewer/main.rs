//! The viewer, as a user drives it.

#![cfg(all(target_os = "linux", feature = "viewer"))]

mod desktop;
mod sound;
#[path = "../support/mod.rs"]
mod support;

use desktop::Viewer;
use support::rtsp::Camera;
use support::{Folder, H264, Running, eventually, tools};

/// Two clips of twenty seconds with a keyframe every second. The second one's frames are numbered from 1000.
fn clips() -> Folder {
    let folder = Folder::new();
    folder.clip(0..600, "30", &format!("{H264} -g 30 -sc_threshold 0 a.mp4"));
    folder.clip(
        1000..1600,
        "30",
        &format!("{H264} -g 30 -sc_threshold 0 b.mkv"),
    );
    folder
}

fn paused<'a>(folder: &'a Folder, options: &str) -> Viewer<'a> {
    let viewer = Viewer::open(
        folder,
        "a.mp4 b.mkv",
        &format!("--no-labels {options}"),
        &[],
    );
    viewer.rewind(2);
    viewer.shows(&[0, 1000]);
    viewer
}

#[test]
fn steps_and_seeks_are_frame_exact_on_both_back_ends() {
    let folder = clips();
    for backend in ["cpu", "gpu"] {
        let viewer = paused(&folder, &format!("--backend {backend}"));
        for (keys, frame) in [
            ("period period period", 3),
            ("comma", 2),
            ("Home Up", 300),
            ("comma", 299),
            ("comma comma period period period", 300),
            ("Left", 270),
            ("End", 599),
            ("period comma", 598),
            ("Home comma period", 1),
        ] {
            viewer.keys(keys);
            viewer.shows(&[frame, 1000 + frame]);
        }
        viewer.quit();
        assert!(
            folder
                .text("stderr")
                .contains(&format!("back end {backend}"))
        );
    }
}

#[test]
fn the_window_is_clean_under_vulkans_validation() {
    let folder = clips();
    for backend in ["cpu", "gpu"] {
        let options = format!("--no-labels --backend {backend}");
        let viewer = Viewer::open(&folder, "a.mp4 b.mkv", &options, &tools::VALIDATION);
        viewer.rewind(2);
        viewer.keys("t d d t period");
        viewer.xdotool("windowsize WINDOW 900 500");
        viewer.shows(&[1, 1001]);
        viewer.quit();
        tools::assert_valid(&(folder.text("stdout") + &folder.text("stderr")));
    }
}

#[test]
fn playing_never_lets_the_inputs_slip_even_when_too_fast_for_the_machine() {
    let folder = clips();
    let viewer = paused(&folder, "");
    viewer.keys("bracketright bracketright bracketright space");
    let mut seen = std::collections::BTreeSet::new();
    eventually("the end", || {
        // A screenshot can catch a picture half presented, so only one that stands for two counts.
        let (numbers, again) = (viewer.numbers(2), viewer.numbers(2));
        if numbers == again {
            assert_eq!(numbers[0].map(|frame| frame + 1000), numbers[1]);
            seen.insert(numbers[0]);
        }
        if seen.contains(&Some(599)) {
            Ok(())
        } else {
            Err(format!("{numbers:?}"))
        }
    });
    assert!(seen.len() > 2, "{seen:?}");
}

#[test]
fn one_key_aligns_by_sound_and_what_was_found_can_be_nudged() {
    let folder = Folder::new();
    for (first, name) in [(0, "a.mkv"), (45, "b.mkv")] {
        let sound = format!(
            "anoisesrc=r=48000:seed=1,atrim=start_sample={}:duration=8,asetpts=PTS-STARTPTS",
            first * 1600
        );
        folder.clip(
            first..first + 240,
            "30",
            &format!("-f lavfi -i {sound} {H264} -c:a pcm_s16le {name}"),
        );
    }
    for (options, keys) in [("", "g"), ("--align audio", "t t")] {
        let viewer = Viewer::open(
            &folder,
            "a.mkv b.mkv",
            &format!("--no-labels --audio none {options}"),
            &[],
        );
        viewer.keys("period Home Right Right");
        viewer.keys(keys);
        viewer.shows(&[60, 60]);
        viewer.keys("plus");
        viewer.shows(&[60, 59]);
        let command = viewer.quit();
        assert!(
            command.contains("--offset 1=46f") && !command.contains("--align"),
            "{command}"
        );
    }
}

#[test]
fn cameras_play_in_step_can_be_paused_and_keep_their_passwords_to_themselves() {
    let (folder, camera) = (Folder::new(), Camera::start(0, "--password hunter2"));
    let url = camera.url().replace("//", "//admin:hunter2@");
    let viewer = Viewer::open(&folder, &format!("{url} {url}"), "--no-labels", &[]);
    let other_than = |before: Option<u32>| {
        eventually("another pair", || {
            match (viewer.numbers(2), viewer.numbers(2)) {
                (one, again)
                    if one == again && one[0] == one[1] && one[0].is_some() && one[0] != before =>
                {
                    Ok(one[0])
                }
                seen => Err(format!("{seen:?}")),
            }
        })
    };
    viewer.keys("Left space");
    let paused = other_than(None);
    viewer.keys("space sleep 1 key space");
    other_than(paused);
    let command = viewer.quit();
    assert!(
        command.contains("admin:***@") && !(command + &folder.text("stderr")).contains("hunter2")
    );
}

#[test]
fn scrubbing_ends_on_the_set_under_the_pointer() {
    let folder = clips();
    let viewer = paused(&folder, "");
    let path: Vec<_> = [0.1, 0.9, 0.2, 0.7, 0.3, 0.501]
        .map(|fraction| viewer.on_timeline(fraction))
        .into();
    viewer.xdotool(&format!(
        "{} mousedown 1 sleep 0.1 {} mouseup 1",
        path[0],
        path[1..].join(" sleep 0.03 ")
    ));
    viewer.shows(&[300, 1300]);

    // A whole drag arrives between two frames, and the pointer then leaves the timeline.
    let (from, to) = (viewer.on_timeline(0.9), viewer.on_timeline(0.251));
    viewer.program.signal("STOP");
    viewer.xdotool(&format!(
        "{from} mousedown 1 {to} mouseup 1 mousemove --window WINDOW 5 5"
    ));
    viewer.program.signal("CONT");
    viewer.shows(&[150, 1150]);
}

#[test]
fn nudges_show_at_once_and_the_printed_command_reproduces_them() {
    let folder = clips();
    let viewer = paused(&folder, "");
    for (keys, frames) in [
        ("plus", [0, -1]),
        ("Right", [30, 1029]),
        ("ctrl+minus", [30, 1039]),
        ("Tab plus plus", [28, 1039]),
    ] {
        viewer.keys(keys);
        viewer.shows(&frames);
    }
    viewer.keys("Tab alt+minus");
    let line = viewer.quit();
    assert_eq!(
        line,
        "syncview a.mp4 b.mkv --offset 0=2f --offset 1=-0.301 --no-labels\n"
    );
    folder.syncview(&format!(
        "{} --start 1 -o again.png",
        line.trim_start_matches("syncview")
    ));
    assert_eq!(folder.numbers("again.png", 2), [[Some(28), Some(1039)]]);
}

#[test]
fn the_wipe_line_drags_and_inputs_solo_and_flip() {
    let folder = clips();
    let viewer = paused(&folder, "");
    viewer.keys("w");
    // Frames 0 and 1000 are the cell patterns 0x001 and 0x3e9, and each hex digit is a row with its low bit on the left.
    viewer.shows(&[0x0c9 - 1]);
    let [left, top, width, _] = viewer.picture(&viewer.screenshot(), 0, 1);
    let to = |fraction: f64| {
        format!(
            "mousemove --window WINDOW {:.0} {:.0} sleep 0.1",
            left + fraction * width,
            top + 9.0
        )
    };
    viewer.xdotool(&format!(
        "{} mousedown 1 sleep 0.1 {} {} mouseup 1",
        to(0.5),
        to(0.4),
        to(0.25)
    ));
    viewer.shows(&[0x2e9 - 1]);
    for (keys, frame) in [("1", 1000), ("x", 0), ("x", 1000), ("d", 0x3e8 - 1)] {
        viewer.keys(keys);
        viewer.shows(&[frame]);
    }
    assert!(viewer.quit().contains("--layout diff --wipe 0.3"));
}

#[test]
fn zoom_and_pan_move_all_tiles_together() {
    let folder = clips();
    let viewer = Viewer::open(&folder, "a.mp4 a.mp4", "--no-labels", &[]);
    viewer.rewind(2);
    viewer.shows(&[0, 0]);
    // Only the top left cell of frame 0 is lit: the middle is all dark, and that corner is all bright.
    viewer.keys("z z");
    viewer.shows(&[-1, -1]);
    let drag = "mousemove --window WINDOW 5 5 sleep 0.1 mousedown 1 sleep 0.1 mousemove --window WINDOW 60 60 sleep 0.1";
    viewer.xdotool(&format!(
        "{drag} mousemove --window WINDOW 1500 900 sleep 0.1 mouseup 1"
    ));
    viewer.shows(&[0xfff - 1, 0xfff - 1]);
    viewer.keys("r");
    viewer.shows(&[0, 0]);
}

#[test]
fn snapshots_and_exports_take_the_offsets_and_the_loop() {
    let folder = clips();
    let viewer = paused(&folder, "");
    viewer.keys("Right plus");
    viewer.shows(&[30, 1029]);
    viewer.keys("s l period period period period");
    viewer.shows(&[34, 1033]);
    viewer.keys("l e");
    viewer.quit();
    assert_eq!(
        folder.ffprobe("syncview-0001.png", "stream=width,height"),
        "256,72"
    );
    assert_eq!(
        folder.numbers("syncview-0001.png", 2),
        [[Some(30), Some(1029)]]
    );
    assert_eq!(
        folder.numbers("syncview-0002.mp4", 2),
        (30..35)
            .map(|n| [Some(n), Some(n + 999)])
            .collect::<Vec<_>>()
    );
}

#[test]
fn the_loop_of_a_single_input_is_exported_whole_however_its_times_are_rounded() {
    let folder = Folder::new();
    folder.clip(0..600, "30", &format!("{H264} a.mkv"));
    let viewer = Viewer::open(&folder, "a.mkv", "--no-labels", &[]);
    viewer.rewind(1);
    viewer.keys("Up period period");
    viewer.shows(&[302]);
    viewer.keys("l period period");
    viewer.shows(&[304]);
    viewer.keys("l e");
    viewer.quit();
    assert_eq!(
        folder.numbers("syncview-0001.mp4", 1),
        [[Some(302)], [Some(303)], [Some(304)]]
    );
}

#[test]
fn a_dropped_file_joins_at_the_same_time_and_a_bad_one_is_refused() {
    let folder = clips();
    let mut viewer = paused(&folder, "");
    viewer.keys("Right");
    viewer.shows(&[30, 1030]);
    folder.write("empty.mp4", "");
    viewer.drop_file("empty.mp4");
    viewer.says("empty.mp4: the file is empty");
    viewer.drop_file("a.mp4");
    viewer.inputs = 3;
    viewer.shows(&[30, 1030, 30]);
}

#[test]
fn a_pipe_is_never_opened_a_second_time() {
    let folder = clips();
    folder.run("mkfifo", "pipe");
    let _sender =
        Running::start(&mut folder.command("ffmpeg", "-v quiet -y -i b.mkv -c copy -f nut pipe"));
    let viewer = Viewer::open(&folder, "a.mp4 pipe", "--no-labels", &[]);
    viewer.keys("e g");
    viewer.drop_file("a.mp4");
    eventually("three refusals", || match folder.text("stderr") {
        log if log
            .matches("cannot be opened again; save it to a file")
            .count()
            == 3 =>
        {
            Ok(())
        }
        log => Err(log),
    });
    viewer.quit();
    assert!(!folder.path("syncview-0001.mp4").exists());
}

#[test]
fn a_dense_screen_a_resize_and_a_lost_device_keep_the_picture() {
    let folder = clips();
    let mut viewer = Viewer::open(
        &folder,
        "a.mp4 b.mkv",
        "--no-labels --backend gpu",
        &[("WINIT_X11_SCALE_FACTOR", "2")],
    );
    viewer.density = 2.0;
    viewer.rewind(2);
    viewer.shows(&[0, 1000]);
    assert_eq!(viewer.screenshot().width, 1920);
    viewer.xdotool("windowsize --sync WINDOW 700 800");
    viewer.shows(&[0, 1000]);
    if cfg!(debug_assertions) {
        viewer.keys("F12");
        viewer.says("the display is being rebuilt");
    }
    viewer.keys("period");
    viewer.shows(&[1, 1001]);
    viewer.program.signal("INT");
    assert_eq!(viewer.program.status(), Some(0));
}

#[test]
fn a_paused_viewer_never_wakes() {
    let folder = clips();
    let viewer = paused(&folder, "");
    let switches = || -> Vec<String> {
        let threads = std::fs::read_dir(format!("/proc/{}/task", viewer.program.0.id())).unwrap();
        let status = threads
            .filter_map(|thread| std::fs::read_to_string(thread.ok()?.path().join("status")).ok());
        status
            .flat_map(|status| {
                status
                    .lines()
                    .filter(|line| line.contains("ctxt"))
                    .map(String::from)
                    .collect::<Vec<_>>()
            })
            .collect()
    };
    eventually("a second with no thread run", || {
        let before = switches();
        std::thread::sleep(std::time::Duration::from_secs(1));
        if !before.is_empty() && switches() == before {
            Ok(())
        } else {
            Err("threads ran".into())
        }
    });
}
