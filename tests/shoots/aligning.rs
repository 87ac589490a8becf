//! Finding the places of clips.

use serde_json::Value;

use crate::support::{Folder, H264, SYNCVIEW};
use crate::{film, frames_in_sets, noise, runs, with_scene};

/// Films something that has nothing to do with the scene.
fn film_elsewhere(folder: &Folder, name: &str) {
    noise(folder, 7, 4, "other.wav");
    let output = format!("-i other.wav -c:a pcm_s16le {H264} {name}");
    folder.clip(3000..3100, "25", &output);
}

/// Each clip's start on its camera's clock, in frames.
fn starts(input: &Value) -> Vec<Option<i64>> {
    let frames = |clip: &Value| Some((clip["start_ns"].as_f64()? / 4e7).round() as i64);
    input["clips"]
        .as_array()
        .unwrap()
        .iter()
        .map(frames)
        .collect()
}

#[test]
fn each_clip_gets_its_place_and_one_that_matches_nothing_is_named() {
    let folder = with_scene(18);
    // One camera splits its files, and the other restarts. A stray clip is the very first file.
    for (number, frames) in [25..130, 130..230, 230..340, 340..440]
        .into_iter()
        .enumerate()
    {
        film(&folder, frames, &format!("a/{}.mov", number + 1));
    }
    film_elsewhere(&folder, "a/0.mov");
    for (number, frames) in [50..150, 200..300, 310..410].into_iter().enumerate() {
        film(&folder, frames, &format!("b/{number}.mov"));
    }
    folder.clip(0..10, "25", &format!("{H264} b/mute.mov"));

    let output = folder.run(SYNCVIEW, "offsets a b scene.wav --by audio --json");
    let warnings = String::from_utf8(output.stderr).unwrap();
    for name in ["a/0.mov", "b/mute.mov"] {
        assert!(
            warnings.contains(&format!("{name} matches no other")),
            "{warnings}"
        );
    }
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let inputs = &report["inputs"];
    assert_eq!(
        starts(&inputs[0]),
        [None, Some(0), Some(105), Some(205), Some(315)]
    );
    assert_eq!(starts(&inputs[1]), [Some(0), Some(150), Some(260), None]);

    let of_a = runs(&[(0..0, 25), (0..415, 10)]);
    let of_b = runs(&[(0..0, 50), (0..100, 50), (100..200, 10), (200..300, 40)]);
    for options in ["--align audio", report["options"].as_str().unwrap()] {
        let arguments = format!("a b scene.wav {options}");
        assert_eq!(frames_in_sets(&folder, &arguments, 0), of_a, "{options}");
        assert_eq!(frames_in_sets(&folder, &arguments, 1), of_b, "{options}");
    }
}

#[test]
fn takes_that_share_no_sound_follow_each_other() {
    let folder = with_scene(20);
    film(&folder, 0..100, "a/1.mov");
    film(&folder, 10..120, "b/1.mov");
    film(&folder, 400..500, "a/2.mov");
    film(&folder, 380..490, "b/2.mov");

    // The second take begins a second after the end of the first, with b 20 frames before a.
    let report = &folder.json("offsets a b --by audio --json")[0];
    assert_eq!(starts(&report["inputs"][0]), [Some(0), Some(165)]);
    assert_eq!(starts(&report["inputs"][1]), [Some(0), Some(135)]);
}

#[test]
fn cameras_that_split_at_the_same_moment_go_on_without_a_pause() {
    let folder = with_scene(10);
    film(&folder, 0..100, "a/1.mov");
    film(&folder, 100..200, "a/2.mov");
    film(&folder, 10..110, "b/1.mov");
    film(&folder, 110..210, "b/2.mov");
    let of_b = frames_in_sets(&folder, "a b --align audio", 1);
    assert_eq!(of_b, runs(&[(0..0, 10), (0..200, 0)]));
}

#[test]
fn among_single_files_the_rest_are_reported_and_the_status_says_that_one_is_not() {
    let folder = with_scene(6);
    film(&folder, 25..125, "a.mov");
    film_elsewhere(&folder, "stray.mov");

    let words = "offsets stray.mov scene.wav a.mov --by audio --json";
    let output = folder.command(SYNCVIEW, words).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(
        message.contains("stray.mov has too little in common"),
        "{message}"
    );
    let inputs = &serde_json::from_slice::<Value>(&output.stdout).unwrap()["inputs"];
    assert_eq!(inputs[0]["placed"], false);
    assert!((inputs[2]["offset_ns"].as_f64().unwrap() - 1e9).abs() < 1e6);
}

#[test]
fn timecodes_place_clips_and_join_chapters_that_all_state_the_first() {
    let folder = Folder::new();
    for (name, timecode) in [
        ("a1.mov", "10:00:00:00"),
        ("a2.mov", "10:00:00:00"),
        ("a3.mov", "10:00:00:00"),
        ("a4.mov", "10:00:02:00"),
        ("b.mov", "10:00:00:05"),
    ] {
        folder.clip(0..10, "25", &format!("{H264} -timecode {timecode} {name}"));
    }
    let arguments =
        "a1.mov b.mov --append 0=a2.mov --append 0=a3.mov --append 0=a4.mov --align timecode";
    assert_eq!(
        frames_in_sets(&folder, arguments, 0),
        runs(&[(0..30, 20), (30..40, 0)])
    );
    assert_eq!(
        frames_in_sets(&folder, arguments, 1),
        runs(&[(0..0, 5), (0..10, 45)])
    );
}

#[test]
fn a_clip_that_matches_nothing_keeps_a_place_that_it_was_given() {
    let folder = with_scene(6);
    film(&folder, 25..125, "a/1.mov");
    folder.clip(0..10, "25", &format!("{H264} a/2.mov"));
    let frames = frames_in_sets(&folder, "a scene.wav --align audio --place 0=1:4.4", 0);
    assert_eq!(frames, runs(&[(0..0, 25), (0..100, 10), (100..110, 5)]));
}

#[test]
fn a_project_and_a_timeline_do_without_a_single_file_that_matches_nothing() {
    let folder = with_scene(6);
    film(&folder, 25..125, "a.mov");
    film_elsewhere(&folder, "stray.mov");
    for output in ["--save p.syncview", "-o t.otio"] {
        let words = format!("stray.mov a.mov scene.wav --align audio {output}");
        let said = String::from_utf8(folder.run(SYNCVIEW, &words).stderr).unwrap();
        assert!(said.contains("stray.mov matches no other"), "{said}");
    }
    let frames = frames_in_sets(&folder, "p.syncview", 1);
    assert_eq!(frames, runs(&[(0..0, 25), (0..100, 25)]));
}

#[test]
fn clips_that_ran_together_are_named_as_not_of_one_camera() {
    let folder = with_scene(12);
    film(&folder, 0..100, "cards/1.mov");
    film(&folder, 100..200, "cards/2.mov");
    film(&folder, 150..275, "cards/3.mov");
    let warnings = folder.report("offsets cards scene.wav --by audio");
    let warning = "cards/3.mov begins 2.000 s before cards/2.mov ends";
    assert!(warnings.contains(warning), "{warnings}");
    assert_eq!(warnings.matches("not of one camera").count(), 1);
}
