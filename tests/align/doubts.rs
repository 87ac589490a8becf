//! An answer has a high confidence only if nothing speaks against it, and else a warning.

use crate::motion::{EXACT_SECS, excerpt, footage};
use crate::sound::noise;
use crate::support::{Folder, H264, SYNCVIEW};
use crate::{assert_offsets, assert_refused};

/// What `syncview offsets` says of input 1.
#[derive(Debug)]
struct Answer {
    offset_secs: f64,
    confidence: f64,
    warnings: String,
}

fn answer(folder: &Folder, arguments: &str) -> Answer {
    let output = folder.run(SYNCVIEW, &format!("offsets --json {arguments}"));
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let input = &report["inputs"][1];
    Answer {
        offset_secs: input["offset_ns"].as_f64().unwrap() / 1e9,
        confidence: input["confidence"].as_f64().unwrap(),
        warnings: String::from_utf8(output.stderr).unwrap(),
    }
}

#[track_caller]
fn assert_sure(folder: &Folder, arguments: &str, offset_secs: f64) {
    let answer = answer(folder, arguments);
    let is_right = (answer.offset_secs - offset_secs).abs() < 0.001;
    let is_sure = answer.confidence > 0.9 && answer.warnings.is_empty();
    assert!(is_right && is_sure, "{arguments}: {answer:?}");
}

#[track_caller]
fn assert_doubted(folder: &Folder, arguments: &str, offset_secs: f64, warning: &str) {
    let answer = answer(folder, arguments);
    let is_right = (answer.offset_secs - offset_secs).abs() < 0.001;
    let is_doubted = answer.confidence <= 0.5 && answer.warnings.contains(warning);
    assert!(is_right && is_doubted, "{arguments}: {answer:?}");
}

/// FFmpeg's filter that burns in some text, in a picture that is 160 pixels wide.
fn burnt_in(text: &str) -> String {
    format!("scale=160:90,drawtext={text}:fontsize=20:fontcolor=white:box=1:boxcolor=black:x=8:y=8")
}

const FRAME_COUNTER: &str = r"text='%{eif\:n\:d\:4}'";
const TIMECODE: &str = r"timecode='10\:00\:00\:00':r=25";
const CLOCK: &str = r"text='%{pts\:gmtime\:0\:%T}'";
/// Takes most of the contrast out of the scene, so that an overlay outweighs it.
const FAINT: &str = "eq=contrast=0.1";

#[test]
fn takes_that_share_only_a_counter_are_refused() {
    let folder = footage();
    for text in [FRAME_COUNTER, TIMECODE, CLOCK] {
        let filters = format!("{FAINT},{}", burnt_in(text));
        excerpt(&folder, "bikes.mp4", 0..125, &filters, "a.mp4");
        excerpt(&folder, "bikes.mp4", 125..250, &filters, "b.mp4");
        assert_refused(&folder, "a.mp4 b.mp4", "too little in common");
    }

    let filters = burnt_in(FRAME_COUNTER);
    folder.ffmpeg(&format!(
        "-f lavfi -i smptebars=d=5 -vf {filters} {H264} bars.mp4"
    ));
    assert_refused(&folder, "bars.mp4 bars.mp4", "but that of a counter");
}

#[test]
fn cuts_that_each_count_from_zero_are_aligned_by_their_scene() {
    let folder = footage();
    let filters = format!("{FAINT},{}", burnt_in(FRAME_COUNTER));
    excerpt(&folder, "bikes.mp4", 0..125, &filters, "a.mp4");
    excerpt(&folder, "bikes.mp4", 37..160, &filters, "b.mp4");
    excerpt(&folder, "bikes.mp4", 20..140, "scale=160:90", "plain.mp4");

    assert_offsets(&folder, "a.mp4 b.mp4", &[0.0, 1.48], EXACT_SECS);
    assert_offsets(&folder, "a.mp4 plain.mp4", &[0.0, 0.8], EXACT_SECS);
}

#[test]
fn takes_that_share_only_an_inset_are_doubted() {
    let folder = footage();
    // These are blocks that flash without a rhythm.
    let inset = "life=s=8x6:r=25:seed=1:ratio=0.4:rule=B34/S12,scale=48:36:flags=neighbor";
    for (start, name) in [(0, "a.mp4"), (125, "b.mp4")] {
        folder.ffmpeg(&format!(
            "-i bikes.mp4 -f lavfi -i {inset} -lavfi \
             [0]trim=start_frame={start},setpts=PTS-STARTPTS,scale=50:60,eq=contrast=0.25,\
             pad=160:90[scene];[scene][1]overlay=x=100 -t 4 {H264} {name}"
        ));
    }
    assert_doubted(&folder, "a.mp4 b.mp4", 0.0, "only in a small part");
}

#[test]
fn a_copy_that_drops_or_repeats_frames_is_doubted() {
    let folder = footage();
    excerpt(&folder, "bikes.mp4", 0..150, "scale=160:90", "a.mp4");
    excerpt(&folder, "a.mp4", 10..150, "null", "b.mp4");
    assert_sure(&folder, "a.mp4 b.mp4", 0.4);

    // The offset is that of the longer part, and the warning has what the shorter one differs by.
    for (edit, offset_secs, slip) in [
        ("select='not(eq(n,20))'", 0.04, "off by -0.040 s"),
        ("select='not(between(n,125,127))'", 0.0, "off by +0.120 s"),
        ("loop=1:1:120", 0.0, "off by -0.040 s"),
    ] {
        let filters = format!("{edit},setpts=N/25/TB");
        excerpt(&folder, "a.mp4", 0..150, &filters, "b.mp4");
        assert_doubted(&folder, "a.mp4 b.mp4", offset_secs, slip);
    }
}

#[test]
fn sound_that_has_lost_some_samples_is_doubted() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{} a.wav", noise(0.0, 20.0)));

    for lost_secs in [0.02, 0.1, 0.4] {
        let parts = format!("{} {}", noise(1.0, 14.0), noise(15.0 + lost_secs, 4.0));
        folder.ffmpeg(&format!("{parts} -lavfi concat=v=0:a=1 b.wav"));
        let slip = format!("off by {lost_secs:+.3} s");
        assert_doubted(&folder, "a.wav b.wav", 1.0, &slip);
    }
}

#[test]
fn methods_that_contradict_each_other_are_named() {
    let folder = footage();
    excerpt(&folder, "bikes.mp4", 0..150, "scale=160:90", "a.mp4");
    excerpt(&folder, "bikes.mp4", 25..175, "scale=160:90", "b.mp4");
    let film = |video: &str, sound_secs: f64, timecode: &str, name: &str| {
        let sound = noise(sound_secs, 6.0);
        folder.ffmpeg(&format!(
            "-i {video} {sound} -c:v copy -c:a pcm_s16le -timecode {timecode} {name}.mov \
             -an -c:v copy -timecode {timecode} mute-{name}.mov"
        ));
    };
    // The pictures of all but the first begin 1 s later than the first's.
    film("a.mp4", 0.0, "10:00:00:00", "a");
    film("b.mp4", 1.0, "10:00:01:00", "right");
    film("b.mp4", 1.0, "10:00:03:00", "misset");
    film("b.mp4", 2.0, "10:00:00:00", "dubbed");

    assert_sure(&folder, "a.mov right.mov", 1.0);
    assert_sure(&folder, "mute-a.mov mute-right.mov", 1.0);

    let warning = "by audio, which is used, but 3.000 s after it by timecode";
    assert_doubted(&folder, "a.mov misset.mov", 1.0, warning);
    let report = folder.report("sets a.mov misset.mov --align audio");
    assert!(report.contains(warning), "{report}");

    let warning = "by motion, which is used, but 3.000 s after it by timecode";
    assert_doubted(&folder, "a.mov misset.mov --by motion", 1.0, warning);
    let warning = "by timecode, which is used, but 1.000 s after it by motion";
    assert_doubted(&folder, "mute-a.mov mute-misset.mov", 3.0, warning);
    let warning = "by audio, which is used, but 1.000 s after it by motion";
    assert_doubted(&folder, "a.mov dubbed.mov", 2.0, warning);
}
