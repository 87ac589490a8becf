//! Aligning by timecode and by creation time.

use std::ops::Range;

use crate::support::{Folder, H264};
use crate::{assert_offsets, assert_refused};

const NTSC_FRAME_SECS: f64 = 1001.0 / 30_000.0;

#[test]
fn timecode_is_read_from_any_container_with_dropped_frames_and_over_midnight() {
    let folder = Folder::new();
    // The scene's frame 0 is ten frames before midnight.
    let film = |frames: Range<u32>, output: &str| {
        folder.clip(frames, "30000/1001", &format!("{H264} {output}"));
    };
    film(0..90, "-timecode 23:59:59;20 a.mov");
    film(15..90, "-timecode 00:00:00;05 b.mp4");
    film(5..90, "-metadata TIMECODE=23:59:59;25 c.mkv");

    let after_b = [0.0, -15.0 * NTSC_FRAME_SECS, -10.0 * NTSC_FRAME_SECS];
    assert_offsets(&folder, "b.mp4 a.mov c.mkv --by timecode", &after_b, 1e-8);

    // They have no sound, so timecode is taken unasked.
    let text = folder.syncview("offsets a.mov b.mp4");
    assert!(text.starts_with("By timecode"), "{text}");

    folder.syncview("b.mp4 a.mov c.mkv --align timecode --span overlap -o out.y4m");
    let expected: Vec<_> = (15..90).map(|frame| vec![Some(frame); 3]).collect();
    assert_eq!(folder.numbers("out.y4m", 3), expected);
}

#[test]
fn a_sound_recorders_time_reference_is_a_timecode_and_a_file_with_none_is_refused() {
    let folder = Folder::new();
    // The camera starts 0.4 s after 10:00:00, and the recorder 1 s after.
    let output = format!("{H264} -timecode 10:00:00:10 camera.mov");
    folder.clip(0..50, "25", &output);
    let samples_since_midnight = (10 * 3600 + 1) * 48_000;
    folder.ffmpeg(&format!(
        "-f lavfi -i sine=d=2:r=48000 -write_bext 1 \
         -metadata time_reference={samples_since_midnight} recorder.wav"
    ));
    folder.clip(0..50, "25", &format!("{H264} plain.mp4"));

    assert_offsets(&folder, "camera.mov recorder.wav", &[0.0, 0.6], 1e-9);
    assert_refused(
        &folder,
        "camera.mov plain.mp4 --by timecode",
        "plain.mp4 has no timecode",
    );
}

/// Writes five seconds of a still picture that says it was made at `time`.
fn made_at(folder: &Folder, time: &str, name: &str) {
    folder.ffmpeg(&format!(
        "-f lavfi -i color=s=32x32:d=5 {H264} -metadata creation_time={time} {name}"
    ));
}

#[test]
fn creation_times_say_how_coarse_they_are_and_are_not_taken_unasked() {
    let folder = Folder::new();
    made_at(&folder, "2024-03-09T23:59:58Z", "a.mp4");
    made_at(&folder, "2024-03-10T01:00:01+01:00", "b.mov");
    made_at(&folder, "2024-03-09T23:59:56.250Z", "c.mkv");

    let after_a = [0.0, 3.0, -1.75];
    assert_offsets(&folder, "a.mp4 b.mov c.mkv --by created", &after_a, 0.0);

    let text = folder.syncview("offsets a.mp4 b.mov --by created");
    assert!(text.contains("in steps of 1 s"), "{text}");
    assert!(text.ends_with("\n--offset 1=3\n"), "{text}");

    let sets = folder.json("sets b.mov a.mp4 --align created --span overlap");
    assert_eq!(sets[0]["time_ns"], 3_000_000_000_u64);

    assert_refused(&folder, "a.mp4 b.mov", "try their creation times");
}

#[test]
fn creation_times_hours_apart_give_a_warning_and_days_apart_a_refusal() {
    let folder = Folder::new();
    made_at(&folder, "2024-03-09T23:59:58Z", "a.mp4");
    made_at(&folder, "2024-03-10T03:00:00Z", "later.mp4");
    made_at(&folder, "2025-03-09T10:00:00Z", "other.mp4");

    // The gap is counted from the end of the first, so its length has to be known.
    let report = folder.report("offsets a.mp4 later.mp4 --by created");
    assert!(report.contains("later.mp4 begins 2:59:57.000"), "{report}");

    assert_refused(
        &folder,
        "a.mp4 other.mp4 --by created",
        "other.mp4 was made 364 days after",
    );
}
