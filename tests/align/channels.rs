//! Aligning by sound, on whichever track or channel it is, and whichever way up.

use crate::sound::{CLEAN_SECS, noise};
use crate::support::Folder;
use crate::{assert_offsets, assert_refused};

/// FFmpeg's sources of what else a track may hold: nothing, a faint hiss, and something loud.
const SILENCE: &str = "-f lavfi -i anullsrc=r=16000:cl=mono:d=8";
const HISS: &str = "-f lavfi -i anoisesrc=r=16000:d=8:seed=2:a=0.001";
const LOUD_NOISE: &str = "-f lavfi -i anoisesrc=r=16000:d=8:seed=3";

/// A folder with `a.wav`, and `later.wav`, which begins 1.5 s into that.
fn two_recordings() -> Folder {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{} a.wav", noise(0.0, 8.0)));
    folder.ffmpeg(&format!("{} later.wav", noise(1.5, 8.0)));
    folder
}

#[track_caller]
fn assert_aligned(folder: &Folder, inputs: &str) {
    let arguments = format!("{inputs} --by audio");
    assert_offsets(folder, &arguments, &[0.0, 1.5], CLEAN_SECS);
}

#[test]
fn channels_that_cancel_or_are_upside_down_are_aligned() {
    let folder = two_recordings();
    for (pan, name) in [
        ("stereo|c0=c0|c1=-1*c0", "right.wav"),
        ("stereo|c0=-1*c0|c1=c0", "left.flac"),
        ("quad|c0=c0|c1=c0|c2=-1*c0|c3=-1*c0", "back.wav"),
        ("mono|c0=-1*c0", "all.wav"),
    ] {
        folder.ffmpeg(&format!("-i later.wav -af pan={pan} {name}"));
        assert_aligned(&folder, &format!("a.wav {name}"));
    }
}

#[test]
fn sound_is_found_on_any_one_of_many_channels() {
    let folder = two_recordings();
    folder.ffmpeg("-i later.wav -af pan=5.1|c3=c0 subwoofer.wav");
    assert_aligned(&folder, "a.wav subwoofer.wav");

    // Of ten channels that have no layout, only the seventh has sound.
    let mut bytes = Vec::new();
    for sample in folder.ffmpeg("-i later.wav -f s16le -").chunks(2) {
        bytes.extend([[0; 12].as_slice(), sample, &[0; 6]].concat());
    }
    folder.write("ten.raw", bytes);
    folder.ffmpeg("-f s16le -ar 16000 -ac 10 -i ten.raw -c copy ten.wav");
    assert_aligned(&folder, "a.wav ten.wav");
}

#[test]
fn quiet_sound_is_found_beside_a_loud_channel() {
    let folder = two_recordings();
    folder.ffmpeg(&format!(
        "{LOUD_NOISE} -i later.wav -lavfi [1]volume=0.01[quiet];[0][quiet]join stereo.wav"
    ));
    assert_aligned(&folder, "a.wav stereo.wav");
}

#[test]
fn sound_is_found_on_a_later_track_whatever_the_first_holds() {
    let folder = two_recordings();
    let with_first_track = |first_track: &str, sound: &str, name: &str| {
        folder.ffmpeg(&format!(
            "{first_track} {SILENCE} -i {sound} -map 0 -map 1 -map 2 -c:a pcm_s16le {name}"
        ));
    };

    for first_track in [SILENCE, HISS, LOUD_NOISE] {
        with_first_track(first_track, "later.wav", "later.mov");
        assert_aligned(&folder, "a.wav later.mov");
    }
    with_first_track(HISS, "a.wav", "a.mka");
    assert_aligned(&folder, "a.mka later.mov");

    folder.ffmpeg(&format!("{} other.wav", noise(20.0, 8.0)));
    assert_refused(&folder, "other.wav later.mov", "too little in common");
}
