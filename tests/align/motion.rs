//! Aligning by motion, on cuts of real footage and on films of a simulated stage.

use std::ops::Range;

use crate::support::{Folder, H264, tools};
use crate::{assert_offsets, assert_refused};

const BIKES_RATE: f64 = 25.0;
const PHONE_RATE: f64 = 30_000.0 / 1001.0;

/// Only the rounding of an offset to nanoseconds.
pub const EXACT_SECS: f64 = 1e-8;

/// FFmpeg's filters for what editing may do to a picture.
const HALVED: &str = "scale=trunc(iw/4)*2:-2";
const MIRRORED_AND_GREY: &str = "hflip,eq=gamma=1.5:contrast=0.7:saturation=0";
const CROPPED_AND_BRIGHTER: &str = "crop=iw*0.8:ih*0.8:0:0,eq=brightness=0.1";
const CROPPED_MIRRORED_AND_NOISY: &str = "crop=iw*0.65:ih*0.7:iw*0.3:ih*0.2,hflip,\
                                          eq=gamma=0.7:contrast=1.3,noise=alls=8:allf=t";
const UNCHANGED: &str = "null";

/// A folder with `bikes.mp4`, `phone.mp4`, and `blocky.mp4`, which is a very poor encode of that.
pub fn footage() -> Folder {
    let folder = Folder::new();
    for (original, name) in [
        ("bikes.mp4", "bikes.mp4"),
        ("carphone_pristine.mp4", "phone.mp4"),
        ("carphone_distorted.mp4", "blocky.mp4"),
    ] {
        std::fs::copy(tools::footage(original), folder.path(name)).unwrap();
    }
    folder
}

/// Encodes some frames of a file, after passing them through `filters`.
pub fn excerpt(folder: &Folder, source: &str, frames: Range<u32>, filters: &str, name: &str) {
    let Range { start, end } = frames;
    let trim = format!("trim=start_frame={start}:end_frame={end},setpts=PTS-STARTPTS");
    folder.ffmpeg(&format!(
        "-i {source} -vf {trim},{filters} {H264} -crf 28 -g 30 {name}"
    ));
}

/// A camera that films the balls of `stage.py`.
#[derive(Clone, Copy)]
struct StageCamera {
    /// How far round the stage it stands.
    degrees: u32,
    start_secs: f64,
    duration_secs: u32,
    frame_rate: u32,
    /// Cameras with different seeds see different performances.
    seed: u32,
}

impl StageCamera {
    fn in_front(duration_secs: u32, frame_rate: u32) -> Self {
        Self {
            degrees: 0,
            start_secs: 0.0,
            duration_secs,
            frame_rate,
            seed: 0,
        }
    }

    fn starting_at(self, start_secs: f64) -> Self {
        Self { start_secs, ..self }
    }

    fn turned_by(self, degrees: u32) -> Self {
        Self { degrees, ..self }
    }

    fn film(self, folder: &Folder, name: &str) {
        let arguments = [
            folder.path(name).display().to_string(),
            self.degrees.to_string(),
            self.start_secs.to_string(),
            self.duration_secs.to_string(),
            self.frame_rate.to_string(),
            self.seed.to_string(),
        ];
        tools::python("stage.py", &arguments.each_ref().map(String::as_str));
    }
}

/// Checks that two overlapping excerpts are aligned to the frame, whatever is done to the second.
fn assert_edits_are_aligned(source: &str, rate: f64, first: Range<u32>, second: Range<u32>) {
    let folder = footage();
    let offset_secs = (f64::from(second.start) - f64::from(first.start)) / rate;
    excerpt(&folder, source, first, UNCHANGED, "a.mp4");

    for filters in [
        HALVED,
        MIRRORED_AND_GREY,
        CROPPED_AND_BRIGHTER,
        CROPPED_MIRRORED_AND_NOISY,
    ] {
        println!("with {filters}");
        excerpt(&folder, source, second.clone(), filters, "b.mkv");
        assert_offsets(&folder, "a.mp4 b.mkv", &[0.0, offset_secs], EXACT_SECS);
    }
}

#[test]
fn a_later_cut_is_found_to_the_frame_when_cropped_mirrored_and_regraded() {
    assert_edits_are_aligned("bikes.mp4", BIKES_RATE, 20..170, 77..240);
}

#[test]
fn an_earlier_cut_is_found_to_the_frame_when_cropped_mirrored_and_regraded() {
    assert_edits_are_aligned("phone.mp4", PHONE_RATE, 31..120, 0..90);
}

#[test]
fn two_encodes_are_compared_frame_for_frame_however_poor_one_is() {
    let folder = footage();
    excerpt(&folder, "blocky.mp4", 13..120, UNCHANGED, "late.mp4");

    let sets = folder.json("sets phone.mp4 late.mp4 --align motion --span overlap");

    assert_eq!(sets.len(), 120 - 13);
    for (number, set) in sets.iter().enumerate() {
        assert_eq!(set["inputs"][0]["frame"], number + 13);
        assert_eq!(set["inputs"][1]["frame"], number);
    }
}

#[test]
fn a_copy_with_a_part_cut_out_is_refused() {
    let folder = Folder::new();
    StageCamera::in_front(24, 25).film(&folder, "a.mp4");
    let without_4_to_7_s = "select='not(between(t,4,7))',setpts=N/25/TB";
    excerpt(&folder, "a.mp4", 0..600, without_4_to_7_s, "b.mp4");

    assert_refused(&folder, "a.mp4 b.mp4", "were edited");
}

#[test]
fn an_offset_between_frames_is_found_to_a_fraction_of_one() {
    let folder = Folder::new();
    let usual = StageCamera::in_front(8, 25);
    let fast = StageCamera::in_front(8, 60);
    usual.film(&folder, "a.mp4");
    usual.starting_at(1.015).film(&folder, "b.mp4");
    fast.starting_at(2.31).film(&folder, "c.mp4");

    // The tolerance is a fifth of a frame at 25 a second.
    assert_offsets(&folder, "a.mp4 b.mp4 c.mp4", &[0.0, 1.015, 2.31], 0.008);
}

#[test]
fn cameras_on_other_sides_are_aligned_and_one_that_saw_something_else_is_refused() {
    let folder = Folder::new();
    let front = StageCamera::in_front(45, 30);
    let side = front.turned_by(70);
    let back = StageCamera::in_front(45, 25).turned_by(160);
    front.film(&folder, "a.mp4");
    side.starting_at(3.21).film(&folder, "b.mp4");
    back.starting_at(5.5).film(&folder, "c.mp4");
    StageCamera { seed: 5, ..front }.film(&folder, "other.mp4");

    let after_b = [0.0, -3.21, 5.5 - 3.21];
    assert_offsets(&folder, "b.mp4 a.mp4 c.mp4", &after_b, 1.0 / 30.0);
    assert_refused(
        &folder,
        "a.mp4 c.mp4 other.mp4",
        "other.mp4 has too little in common with the other inputs",
    );
}

#[test]
fn unrelated_footage_is_refused() {
    let folder = footage();
    excerpt(&folder, "bikes.mp4", 0..120, UNCHANGED, "early.mp4");
    excerpt(&folder, "bikes.mp4", 125..250, UNCHANGED, "late.mp4");

    assert_refused(&folder, "early.mp4 late.mp4", "too little in common");
    assert_refused(&folder, "bikes.mp4 phone.mp4", "too little in common");
}

#[test]
fn loops_and_stills_are_refused() {
    let folder = footage();
    excerpt(&folder, "phone.mp4", 0..25, "loop=5:25", "loop.mp4");
    excerpt(&folder, "loop.mp4", 7..140, UNCHANGED, "again.mp4");
    folder.ffmpeg(&format!(
        "-f lavfi -i smptebars=s=160x90:d=2 {H264} bars.mp4"
    ));

    assert_refused(&folder, "loop.mp4 again.mp4", "they repeat");
    assert_refused(&folder, "phone.mp4 bars.mp4", "bars.mp4 shows no motion");
}

#[test]
fn a_folder_of_pictures_is_aligned_by_its_motion() {
    let folder = footage();
    std::fs::create_dir(folder.path("late")).unwrap();
    excerpt(&folder, "bikes.mp4", 0..150, "scale=80:34", "a.mp4");
    folder.ffmpeg("-i a.mp4 -vf trim=start_frame=40 -fps_mode passthrough late/%d.jpg");
    let arguments = "a.mp4 late --input-rate 1=25";
    assert_offsets(&folder, arguments, &[0.0, 40.0 / BIKES_RATE], 0.01);
}
