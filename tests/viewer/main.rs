//! The viewer, as a user drives it.
//!
//! These tests wait for what has to happen and time nothing, so they hold on a machine of any
//! speed. When each set and each sample is due is tested in simulated time, beside the code.

#![cfg(all(target_os = "linux", feature = "viewer"))]

mod desktop;
mod devices;
mod drag_and_drop;
// Only a part of it is used here.
#[allow(dead_code)]
#[path = "../cuda/driver.rs"]
mod driver;
mod editing;
mod inputs;
mod measuring;
mod playing;
mod saving;
mod sound;
#[path = "../support/mod.rs"]
mod support;
mod surfaces;
mod window;

use desktop::Viewer;
use support::{Folder, H264, tools};

/// Two clips of twenty seconds at 30 frames a second, with a keyframe every second. The frames of
/// `a.mp4` are numbered from 0, and those of `b.mkv` from 1000.
fn two_clips() -> Folder {
    let folder = Folder::new();
    let encoding = format!("{H264} -g 30 -sc_threshold 0");
    folder.clip(0..600, "30", &format!("{encoding} a.mp4"));
    folder.clip(1000..1600, "30", &format!("{encoding} b.mkv"));
    folder
}

/// A viewer of the [`two_clips`], paused on their first frames.
fn paused_viewer<'a>(folder: &'a Folder, options: &str) -> Viewer<'a> {
    let viewer = Viewer::open(folder, "a.mp4 b.mkv", options);
    viewer.rewind();
    viewer.wait_for_frames(&[0, 1000]);
    viewer
}
