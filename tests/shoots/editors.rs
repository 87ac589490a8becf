//! Timelines for editors, as OpenTimelineIO and its adapters read them.

use serde_json::{Value, json};

use crate::support::{Folder, H264, SYNCVIEW};
use crate::{film, with_scene};

const FORMATS: [&str; 3] = ["otio", "xml", "fcpxml"];

/// The tracks of one kind, with the paths counted from the folder.
fn tracks(folder: &Folder, name: &str, kind: &str) -> Vec<Value> {
    folder.script("read_timeline.py", &format!("{name} read.json"));
    let root = folder.path("").canonicalize().unwrap();
    let text = folder
        .text("read.json")
        .replace(&format!("{}/", root.display()), "");
    let mut tracks: Vec<Value> = serde_json::from_str(&text).unwrap();
    tracks.retain(|track| track["kind"] == kind);
    tracks
}

fn clips(folder: &Folder, name: &str, kind: &str) -> Value {
    let tracks = tracks(folder, name, kind).into_iter();
    tracks.map(|track| track["clips"].clone()).collect()
}

#[test]
fn each_input_has_a_track_with_its_clips_in_their_places() {
    let folder = with_scene(4);
    film(&folder, 0..25, "a/1.mov");
    film(&folder, 50..75, "a/2.mov");
    folder.clip(0..50, "25", &format!("{H264} -timecode 10:00:00:00 b.mov"));
    // The FCPXML adapter would read 36000.2 s a frame early, as it cuts a float off.
    let inputs = "a b.mov scene.wav --place 0=1:2 --offset 0=0.4 --offset 1=-1 --offset 2=0.8";
    let pictures = json!([
        [["a/1.mov", 400, 0, 1000], ["a/2.mov", 2400, 0, 1000]],
        [["b.mov", 0, 1000, 1000]],
    ]);
    for format in FORMATS {
        let name = format!("shoot.{format}");
        folder.syncview(&format!("{inputs} -o {name}"));
        assert_eq!(clips(&folder, &name, "Video"), pictures, "{format}");
        let sound = clips(&folder, &name, "Audio");
        let recorder = sound.as_array().unwrap().last().unwrap();
        assert_eq!(*recorder, json!([["scene.wav", 800, 0, 4000]]), "{format}");
    }
}

#[test]
fn frames_are_where_the_sets_have_them_at_a_broadcast_rate() {
    let folder = Folder::new();
    folder.clip(0..60, "30000/1001", &format!("{H264} a.mp4"));
    folder.clip(0..50, "25", &format!("{H264} b.mp4"));
    // The first set with a frame of a.mp4 is number 30, which is 20 sets after the start.
    let expected = json!([[["a.mp4", 667, 0, 2002]], [["b.mp4", 0, 320, 1668]]]);
    folder.syncview("a.mp4 b.mp4 --offset 0=1.01 --start 10f -o t.otio");
    assert_eq!(clips(&folder, "t.otio", "Video"), expected);
    folder.syncview("a.mp4 b.mp4 --offset 0=1.01 --start 10f -o t.xml");
    assert_eq!(clips(&folder, "t.xml", "Video")[0], expected[0]);
}

#[test]
fn a_switch_list_is_a_track_on_top() {
    let folder = with_scene(2);
    film(&folder, 0..50, "a.mov");
    film(&folder, 10..50, "b.mov");
    let expected = json!([
        ["a.mov", 0, 0, 800],
        ["b.mov", 800, 400, 800],
        ["a.mov", 1600, 1600, 400]
    ]);
    for format in FORMATS {
        let name = format!("cut.{format}");
        folder.syncview(&format!(
            "a.mov b.mov --offset 1=10f --switch 1=0.8 --switch 0=1.6 -o {name}"
        ));
        assert_eq!(clips(&folder, &name, "Video")[2], expected, "{format}");
    }
}

#[test]
fn names_stay_text() {
    let folder = with_scene(1);
    let file = "a <b> & c#1 100%.mov";
    let label = "<Tom> & \"Jerry\" ]]> é";
    film(&folder, 0..5, "a.mov");
    std::fs::rename(folder.path("a.mov"), folder.path(file)).unwrap();
    for format in FORMATS {
        let name = format!("t.{format}");
        let mut command = folder.command(SYNCVIEW, &format!("-o {name} --label"));
        assert!(
            command
                .arg(format!("0={label}"))
                .arg(file)
                .status()
                .unwrap()
                .success()
        );
        let track = &tracks(&folder, &name, "Video")[0];
        assert_eq!(track["clips"][0][0], file);
        // FCPXML has no tracks to name.
        if format != "fcpxml" {
            assert_eq!(track["name"], label);
        }
    }
}

#[test]
fn what_an_editor_cannot_open_is_refused() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("frames")).unwrap();
    folder.ffmpeg("-f lavfi -i color=s=16x16:d=0.1 frames/%d.png");
    let message = folder.failure("frames -o t.otio", 2);
    assert!(
        message.contains("frames: is not a file that an editor can open"),
        "{message}"
    );
    assert_eq!(folder.names(), ["frames"]);
}

#[test]
fn another_camera_stands_in_where_the_one_that_is_cut_to_does_not_run() {
    let folder = with_scene(2);
    film(&folder, 0..50, "a.mov");
    film(&folder, 25..35, "b.mov");
    folder.syncview("a.mov b.mov --offset 1=1 --switch 1=0.4 -o cut.otio");
    let expected = json!([
        ["a.mov", 0, 0, 1000],
        ["b.mov", 1000, 0, 400],
        ["a.mov", 1400, 1400, 600]
    ]);
    assert_eq!(clips(&folder, "cut.otio", "Video")[2], expected);
}

#[test]
fn final_cut_7_has_a_track_for_each_channel() {
    let folder = with_scene(1);
    film(&folder, 0..25, "a.mov");
    folder.ffmpeg("-i scene.wav -ac 4 four.wav");
    folder.syncview("a.mov four.wav -o t.xml");
    let [camera, recorder] = ["a.mov", "four.wav"].map(|name| json!([[name, 0, 0, 1000]]));
    let expected = json!([camera, recorder, recorder, recorder, recorder]);
    assert_eq!(clips(&folder, "t.xml", "Audio"), expected);
    assert!(folder.text("t.xml").contains("<trackindex>4</trackindex>"));
}

#[test]
fn a_rate_that_final_cut_cannot_state_moves_no_clip() {
    let folder = Folder::new();
    folder.clip(0..25, "25/2", &format!("{H264} a.mp4"));
    folder.syncview("a.mp4 --offset 0=40 -o t.xml");
    let start = clips(&folder, "t.xml", "Video")[0][0][1].as_i64().unwrap();
    assert!((start - 40_000).abs() < 40, "{start}");
}

#[test]
fn a_clip_of_another_rate_is_not_retimed_and_ends_within_its_file() {
    let folder = Folder::new();
    folder.clip(0..61, "60", &format!("{H264} a.mp4"));
    folder.syncview("a.mp4 --fps 30 -o t.fcpxml");
    let expected = json!([[["a.mp4", 0, 0, 1000]]]);
    assert_eq!(clips(&folder, "t.fcpxml", "Video"), expected);
    let text = folder.text("t.fcpxml");
    assert!(
        text.contains(r#"<conform-rate scaleEnabled="0"/>"#),
        "{text}"
    );
}

#[test]
fn a_drop_frame_timecode_is_kept() {
    let folder = Folder::new();
    for timecode in ["01:00:00;00", "00:01:00;02", "13:29:59;29"] {
        folder.clip(
            0..3,
            "30000/1001",
            &format!("-y {H264} -timecode {timecode} a.mov"),
        );
        folder.syncview("a.mov -y -o t.xml");
        let text = folder.text("t.xml");
        assert!(
            text.contains(&format!("<string>{timecode}</string>")),
            "{text}"
        );
    }
}

#[test]
fn a_drop_frame_timecode_may_be_marked_with_a_full_stop_or_a_comma() {
    let folder = Folder::new();
    for timecode in ["01:00:00.00", "01:00:00,00"] {
        let output = format!("-y {H264} -metadata timecode={timecode} a.mkv");
        folder.clip(0..3, "30000/1001", &output);
        folder.syncview("a.mkv -y -o t.xml");
        let text = folder.text("t.xml");
        assert!(text.contains("<string>01:00:00;00</string>"), "{text}");
    }
}

#[test]
fn a_file_has_its_own_size_and_speed_and_a_warning_says_so() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("-f lavfi -i color=s=96x64:d=0.2 {H264} a.mp4"));
    let warnings = folder.report("a.mp4 --crop 0=48:32:0:0 --speed 0.5 -o t.xml");
    for option in ["--crop", "--speed"] {
        let warning = format!("{option} has to be done again in the editor");
        assert!(warnings.contains(&warning), "{warnings}");
    }

    let text = folder.text("t.xml");
    let (sequence, file) = text.split_once("<file ").unwrap();
    assert!(sequence.contains("<width>48</width>"), "{text}");
    assert!(file.contains("<width>96</width>"), "{text}");
}

#[test]
fn chapters_of_a_slower_camera_are_in_their_places_and_leave_no_gap() {
    let folder = with_scene(2);
    film(&folder, 0..13, "a/1.mov");
    film(&folder, 13..25, "a/2.mov");
    for format in FORMATS {
        let name = format!("t.{format}");
        folder.syncview(&format!("a --fps 30 --offset 0=2 -o {name}"));
        // The second begins after 15.6 frames of the timeline.
        let expected = json!([[["a/1.mov", 2000, 0, 533], ["a/2.mov", 2533, 0, 467]]]);
        assert_eq!(clips(&folder, &name, "Video"), expected, "{format}");
    }
}
