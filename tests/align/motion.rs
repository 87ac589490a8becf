//! By motion.

use crate::support::{Folder, H264, tools};
use crate::{assert_offsets, assert_refused};

fn footage() -> Folder {
    let folder = Folder::new();
    for (name, own) in [
        ("bikes", "bikes"),
        ("phone", "carphone_pristine"),
        ("blocky", "carphone_distorted"),
    ] {
        std::fs::copy(
            tools::footage(&format!("{own}.mp4")),
            folder.path(format!("{name}.mp4")),
        )
        .unwrap();
    }
    folder
}

/// Cuts frames out of a file, and passes them through more filters.
fn cut(folder: &Folder, source: &str, frames: std::ops::Range<u32>, filters: &str, name: &str) {
    let trim = format!(
        "trim=start_frame={}:end_frame={},setpts=PTS-STARTPTS",
        frames.start, frames.end
    );
    folder.ffmpeg(&format!(
        "-i {source} -vf {trim},{filters} {H264} -crf 28 -g 30 {name}"
    ));
}

#[test]
fn cuts_of_real_footage_are_found_to_the_frame_when_cropped_mirrored_and_regraded() {
    let folder = footage();
    for (source, rate, first, second) in [
        ("bikes.mp4", 25.0, 20..170, 77..240),
        ("phone.mp4", 30_000.0 / 1001.0, 31..120, 0..90),
    ] {
        cut(&folder, source, first.clone(), "null", "a.mp4");
        for filters in [
            "scale=trunc(iw/4)*2:-2",
            "hflip,eq=gamma=1.5:contrast=0.7:saturation=0",
            "crop=iw*0.8:ih*0.8:0:0,eq=brightness=0.1",
            "crop=iw*0.65:ih*0.7:iw*0.3:ih*0.2,hflip,eq=gamma=0.7:contrast=1.3,noise=alls=8:allf=t",
        ] {
            cut(&folder, source, second.clone(), filters, "b.mkv");
            assert_offsets(
                &folder,
                "a.mp4 b.mkv",
                &[
                    0.0,
                    (f64::from(second.start) - f64::from(first.start)) / rate,
                ],
                1e-8,
            );
        }
    }
}

#[test]
fn two_encodes_are_compared_frame_for_frame_however_poor_one_is() {
    let folder = footage();
    cut(&folder, "blocky.mp4", 13..120, "null", "late.mp4");
    let sets = folder.json("sets phone.mp4 late.mp4 --align motion --span overlap");
    assert_eq!(sets.len(), 107);
    assert!(
        sets.iter()
            .zip(0..)
            .all(|(set, n)| set["inputs"][0]["frame"] == n + 13 && set["inputs"][1]["frame"] == n)
    );
}

#[test]
fn a_copy_with_a_part_cut_out_is_refused() {
    let folder = Folder::new();
    tools::python(
        "stage.py",
        &[folder.path("a.mp4").to_str().unwrap(), "0", "0", "24", "25"],
    );
    cut(
        &folder,
        "a.mp4",
        0..600,
        "select='not(between(t,4,7))',setpts=N/25/TB",
        "b.mp4",
    );
    assert_refused(&folder, "a.mp4 b.mp4", "were edited");
}

#[test]
fn an_offset_between_frames_is_found_to_a_fraction_of_one() {
    let folder = Folder::new();
    for (name, start, fps) in [
        ("a.mp4", "0", "25"),
        ("b.mp4", "1.015", "25"),
        ("c.mp4", "2.31", "60"),
    ] {
        tools::python(
            "stage.py",
            &[folder.path(name).to_str().unwrap(), "0", start, "8", fps],
        );
    }
    assert_offsets(&folder, "a.mp4 b.mp4 c.mp4", &[0.0, 1.015, 2.31], 0.008);
}

#[test]
fn cameras_on_other_sides_are_aligned_and_one_that_saw_something_else_is_refused() {
    let folder = Folder::new();
    for [name, degrees, start, fps, seed] in [
        ["a.mp4", "0", "0", "30", "0"],
        ["b.mp4", "70", "3.21", "30", "0"],
        ["c.mp4", "160", "5.5", "25", "0"],
        ["other.mp4", "0", "0", "30", "5"],
    ] {
        tools::python(
            "stage.py",
            &[
                folder.path(name).to_str().unwrap(),
                degrees,
                start,
                "45",
                fps,
                seed,
            ],
        );
    }
    assert_offsets(
        &folder,
        "b.mp4 a.mp4 c.mp4",
        &[0.0, -3.21, 2.29],
        1.0 / 30.0,
    );
    assert_refused(
        &folder,
        "a.mp4 c.mp4 other.mp4",
        "other.mp4 has too little in common with the other inputs",
    );
}

#[test]
fn stills_loops_and_unrelated_footage_are_refused() {
    let folder = footage();
    cut(&folder, "bikes.mp4", 0..120, "null", "early.mp4");
    cut(&folder, "bikes.mp4", 125..250, "null", "late.mp4");
    cut(&folder, "phone.mp4", 0..25, "loop=5:25", "loop.mp4");
    cut(&folder, "loop.mp4", 7..140, "null", "again.mp4");
    folder.ffmpeg(&format!(
        "-f lavfi -i smptebars=s=160x90:d=2 {H264} bars.mp4"
    ));
    assert_refused(&folder, "early.mp4 late.mp4", "too little in common");
    assert_refused(&folder, "bikes.mp4 phone.mp4", "too little in common");
    assert_refused(&folder, "loop.mp4 again.mp4", "they repeat");
    assert_refused(&folder, "phone.mp4 bars.mp4", "bars.mp4 shows no motion");
}
