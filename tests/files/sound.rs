//! Exported sound stays with its pictures.

use crate::support::{Folder, H264};

/// Four seconds at 30 frames a second, with a beep at each of these times.
fn beeping(folder: &Folder, beeps: [f64; 2], output: &str) {
    let gate = beeps
        .map(|at| format!("between(t\\,{at}\\,{at}+0.1)"))
        .join("+");
    folder.clip(
        0..120,
        "30",
        &format!("-f lavfi -i aevalsrc=0.8*cos(2*PI*1000*t)*({gate}):s=44100:d=4 {H264} {output}"),
    );
}

/// Checks when the beeps begin, in seconds after the file's first picture.
fn assert_beeps(folder: &Folder, words: &str, name: &str, expected: &[f64]) {
    folder.syncview(&format!("{words} -y -o {name}"));
    let first = |kind: &str| {
        let times = folder.ffprobe(&format!("-select_streams {kind} {name}"), "frame=pts_time");
        times
            .lines()
            .next()
            .unwrap()
            .trim_end_matches(',')
            .parse::<f64>()
            .unwrap()
    };
    let lead = first("a") - first("v");
    let bytes = folder.ffmpeg(&format!("-i {name} -ac 1 -ar 48000 -f f32le -"));
    let loud = bytes
        .as_chunks()
        .0
        .iter()
        .enumerate()
        .filter(|(_, sample)| f32::from_le_bytes(**sample).abs() > 0.3);
    let mut beeps: Vec<_> = loud.map(|(at, _)| at as f64 / 48_000.0 + lead).collect();
    beeps.dedup_by(|later, earlier| *later - *earlier < 0.3);
    let close = beeps.len() == expected.len()
        && beeps
            .iter()
            .zip(expected)
            .all(|(got, expected)| (got - expected).abs() < 0.003);
    assert!(
        close,
        "{words} to {name}: beeps at {beeps:?}, not {expected:?}"
    );
}

#[test]
fn through_offsets_seeks_and_drift() {
    let folder = Folder::new();
    beeping(&folder, [1.0, 3.0], "a.mp4");
    for name in ["out.mp4", "out.mov", "out.mkv", "out.webm"] {
        assert_beeps(&folder, "a.mp4", name, &[1.0, 3.0]);
    }
    assert_beeps(&folder, "a.mp4 --offset 0=0.5", "out.mp4", &[1.5, 3.5]);
    assert_beeps(&folder, "a.mp4 --offset 0=-1.5", "out.mp4", &[1.5]);
    assert_beeps(&folder, "a.mp4 --start 2.5", "out.mp4", &[0.5]);
    assert_beeps(&folder, "a.mp4 --drift 0=5000", "out.mp4", &[1.005, 3.015]);
    assert_beeps(
        &folder,
        "a.mp4 a.mp4 --offset 1=0.6 --span overlap",
        "out.mp4",
        &[0.4, 2.4],
    );
}

#[test]
fn whatever_the_gap_between_a_files_own_sound_and_picture() {
    let folder = Folder::new();
    beeping(&folder, [1.0, 3.0], "a.mp4");
    folder.ffmpeg("-i a.mp4 -c copy -output_ts_offset 500 late.ts");
    assert_beeps(&folder, "late.ts --start 2", "out.mp4", &[1.0]);
    folder.ffmpeg("-itsoffset 0.4 -i a.mp4 -i a.mp4 -map 0:v -map 1:a -c copy picture-late.mkv");
    assert_beeps(&folder, "picture-late.mkv", "out.mp4", &[0.6, 2.6]);
    folder.ffmpeg("-i a.mp4 -itsoffset 0.4 -i a.mp4 -map 0:v -map 1:a -c:v copy -c:a pcm_s16le sound-late.mkv");
    assert_beeps(&folder, "sound-late.mkv", "out.mp4", &[1.4, 3.4]);
}

#[test]
fn from_the_first_input_that_has_any_or_the_one_chosen() {
    let folder = Folder::new();
    folder.clip(0..120, "30", &format!("{H264} mute.mp4"));
    beeping(&folder, [1.0, 3.0], "a.mp4");
    beeping(&folder, [0.5, 2.0], "b.mp4");
    assert_beeps(&folder, "mute.mp4 a.mp4 b.mp4", "out.mp4", &[1.0, 3.0]);
    assert_beeps(
        &folder,
        "mute.mp4 a.mp4 b.mp4 --audio 2",
        "out.mp4",
        &[0.5, 2.0],
    );
    folder.syncview("a.mp4 --audio none -y -o out.mp4");
    assert_eq!(folder.ffprobe("out.mp4", "stream=codec_type"), "video");
}
