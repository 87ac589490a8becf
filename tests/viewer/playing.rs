//! Playing, stepping and seeking.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::desktop::WindowPoint;
use crate::support::eventually;
use crate::{paused_viewer, two_clips};

fn assert_steps_and_seeks_are_frame_exact(backend: &str) {
    let folder = two_clips();
    let viewer = paused_viewer(&folder, &format!("--backend {backend}"));

    // Up is ten seconds forward and Left is one back. Frame 300 is a keyframe.
    for (keys, frame) in [
        ("period period period", 3),
        ("comma", 2),
        ("Home Up", 300),
        ("comma", 299),
        ("comma comma period period period", 300),
        ("Left", 270),
        ("End", 599),
        // A step past either end does nothing.
        ("period comma", 598),
        ("Home comma period", 1),
    ] {
        viewer.press(keys);
        viewer.wait_for_frames(&[frame, 1000 + frame]);
    }

    viewer.quit();
    let stderr = folder.text("stderr");
    assert!(stderr.contains(&format!("back end {backend}")), "{stderr}");
}

#[test]
fn steps_and_seeks_are_frame_exact_on_the_cpu() {
    assert_steps_and_seeks_are_frame_exact("cpu");
}

#[test]
fn steps_and_seeks_are_frame_exact_on_the_gpu() {
    assert_steps_and_seeks_are_frame_exact("gpu");
}

#[test]
fn playing_never_lets_the_inputs_slip_even_when_too_fast_for_the_machine() {
    let folder = two_clips();
    let viewer = paused_viewer(&folder, "");

    // It plays at eight times the speed, and loops for as long as the snapshots take.
    viewer.press("bracketright bracketright bracketright L space");
    let mut snapshot_count = 0;
    let mut frames_seen = BTreeSet::new();
    eventually("snapshots of four different sets", || {
        viewer.press("s");
        snapshot_count += 1;
        let numbers = viewer.snapshot_numbers(snapshot_count);
        let frame = numbers[0].expect("the first input has a frame in every set");
        assert_eq!(numbers[1], Some(1000 + frame));

        frames_seen.insert(frame);
        if frames_seen.len() < 4 {
            return Err(format!("{frames_seen:?}"));
        }
        Ok(())
    });

    viewer.press("L");
    viewer.wait_for_frames(&[599, 1599]);
}

#[test]
fn scrubbing_ends_on_the_set_under_the_pointer() {
    let folder = two_clips();
    let viewer = paused_viewer(&folder, "");

    // Each drag ends a little past a frame's start, so that rounding to pixels cannot miss it.
    let path = [0.1, 0.9, 0.2, 0.7, 0.3, 0.501].map(|fraction| viewer.on_timeline(fraction));
    viewer.drag(&path);
    viewer.wait_for_frames(&[300, 1300]);

    // While the program is stopped, a whole drag arrives and the pointer leaves the timeline.
    let path = [0.9, 0.251].map(|fraction| viewer.on_timeline(fraction));
    viewer.program.signal("STOP");
    viewer.drag(&path);
    viewer.move_pointer(WindowPoint { x: 5.0, y: 5.0 });
    viewer.program.signal("CONT");
    viewer.wait_for_frames(&[150, 1150]);
}

/// The counts of context switches of all a process's threads. They go up whenever a thread runs.
fn context_switches(process: u32) -> Vec<String> {
    let mut counts = Vec::new();
    for thread in std::fs::read_dir(format!("/proc/{process}/task")).unwrap() {
        // A thread can end between being listed and being read.
        let path = thread.unwrap().path().join("status");
        let status = std::fs::read_to_string(path).unwrap_or_default();
        let lines = status.lines().filter(|line| line.contains("ctxt_switches"));
        counts.extend(lines.map(String::from));
    }
    assert!(!counts.is_empty(), "/proc counts no context switches");
    counts
}

#[test]
fn a_paused_viewer_never_wakes() {
    let folder = two_clips();
    let viewer = paused_viewer(&folder, "");
    let process = viewer.program.0.id();

    eventually("a second in which no thread runs", || {
        let before = context_switches(process);
        std::thread::sleep(Duration::from_secs(1));
        if context_switches(process) != before {
            return Err("threads ran".to_owned());
        }
        Ok(())
    });

    // It was asleep, and not dead or stuck.
    viewer.press("period");
    viewer.wait_for_frames(&[1, 1001]);
}
