//! By timecode and by creation time.

use crate::support::{Folder, H264};
use crate::{assert_offsets, assert_refused};

#[test]
fn timecode_is_read_from_any_container_with_dropped_frames_and_over_midnight() {
    let folder = Folder::new();
    folder.clip(
        0..90,
        "30000/1001",
        &format!("{H264} -timecode 23:59:59;20 a.mov"),
    );
    folder.clip(
        15..90,
        "30000/1001",
        &format!("{H264} -timecode 00:00:00;05 b.mp4"),
    );
    folder.clip(
        5..90,
        "30000/1001",
        &format!("{H264} -metadata TIMECODE=23:59:59;25 c.mkv"),
    );
    assert_offsets(
        &folder,
        "b.mp4 a.mov c.mkv --by timecode",
        &[0.0, -0.5005, -0.333_666_667],
        1e-8,
    );
    assert!(
        folder
            .syncview("offsets a.mov b.mp4")
            .starts_with("By timecode")
    );
    folder.syncview("b.mp4 a.mov c.mkv --align timecode --span overlap -o out.y4m");
    assert_eq!(
        folder.numbers("out.y4m", 3),
        (15..90).map(|n| vec![Some(n); 3]).collect::<Vec<_>>()
    );

    folder.clip(
        0..50,
        "25",
        &format!("{H264} -timecode 10:00:00:10 camera.mov"),
    );
    folder.ffmpeg("-f lavfi -i sine=d=2:r=48000 -write_bext 1 -metadata time_reference=1728048000 recorder.wav");
    assert_offsets(&folder, "camera.mov recorder.wav", &[0.0, 0.6], 1e-9);
    folder.clip(0..50, "25", &format!("{H264} plain.mp4"));
    assert_refused(
        &folder,
        "camera.mov plain.mp4 --by timecode",
        "plain.mp4 has no timecode",
    );
}

#[test]
fn creation_times_say_how_coarse_they_are_and_are_not_taken_unasked() {
    let folder = Folder::new();
    let made = |at: &str, name: &str| {
        folder.ffmpeg(&format!(
            "-f lavfi -i color=s=32x32:d=5 {H264} -metadata creation_time={at} {name}"
        ))
    };
    made("2024-03-09T23:59:58Z", "a.mp4");
    made("2024-03-10T01:00:01+01:00", "b.mov");
    made("2024-03-09T23:59:56.250Z", "c.mkv");
    made("2025-03-09T10:00:00Z", "other.mp4");
    made("2024-03-10T03:00:00Z", "later.mp4");
    assert_offsets(
        &folder,
        "a.mp4 b.mov c.mkv --by created",
        &[0.0, 3.0, -1.75],
        0.0,
    );
    let text = folder.syncview("offsets a.mp4 b.mov --by created");
    assert!(
        text.contains("in steps of 1 s") && text.ends_with("\n--offset 1=3\n"),
        "{text}"
    );
    assert_eq!(
        folder.json("sets b.mov a.mp4 --align created --span overlap")[0]["time_ns"],
        3_000_000_000_u64
    );
    assert_refused(&folder, "a.mp4 b.mov", "try their creation times");
    assert_refused(
        &folder,
        "a.mp4 other.mp4 --by created",
        "other.mp4 was made 364 days after",
    );
    // The gap is counted from the end of the first, so its length has to be known.
    let report = folder.report("offsets a.mp4 later.mp4 --by created");
    assert!(report.contains("later.mp4 begins 2:59:57.000"), "{report}");
}
