//! A file of sound as an input.

use crate::support::Folder;
use crate::{assert_has_scene, film, noise, runs, shown, with_scene};

#[test]
fn it_takes_no_tile_and_is_what_an_export_has_for_sound() {
    let folder = with_scene(3);
    noise(&folder, 2, 3, "camera.wav");
    folder.clip(
        0..50,
        "25",
        "-i camera.wav -shortest -pix_fmt yuv420p a.mp4",
    );
    for inputs in [
        "scene.wav a.mp4 --offset 0=0.25",
        "a.mp4 scene.wav --offset 1=0.25",
    ] {
        folder.syncview(&format!("{inputs} --duration 2 -y -o out.mp4"));
        assert_eq!(
            folder.ffprobe("out.mp4 -select_streams v", "stream=width"),
            "128"
        );
        assert_eq!(shown(&folder, "out.mp4"), runs(&[(0..50, 0)]));
        assert_has_scene(&folder, "out.mp4", 0.5..1.9, 0.25);
    }
}

#[test]
fn the_usual_pair_passes_over_it() {
    let folder = with_scene(1);
    film(&folder, 0..1, "a.mov");
    film(&folder, 5..6, "b.mov");
    folder.syncview("scene.wav a.mov b.mov --layout wipe --wipe 0 -o out.png");
    assert_eq!(shown(&folder, "out.png"), [Some(5)]);
    let message = folder.failure("scene.wav a.mov b.mov --pair 0,1 -o bad.png", 2);
    assert!(message.contains("only sound"), "{message}");
}

#[test]
fn it_is_probed_listed_and_exported_in_any_container() {
    let folder = Folder::new();
    for name in ["s.wav", "s.flac", "s.mp3", "s.m4a", "s.mka"] {
        noise(&folder, 1, 2, name);
        let probed = &folder.json(&format!("probe --json {name}"))[0]["inputs"][0];
        assert_eq!(probed["kind"], "sound");
        let seconds = probed["duration_ns"].as_f64().unwrap() / 1e9;
        assert!((seconds - 2.0).abs() < 0.1, "{name}: {seconds}");
    }
    assert_eq!(folder.json("sets s.wav").len(), 50);
    folder.syncview("s.wav -o out.mp4");
    assert_eq!(
        folder.ffprobe("out.mp4", "stream=codec_type"),
        "video\naudio"
    );

    let message = folder.failure("tensors s.wav -o arrays", 2);
    assert!(message.contains("--sample 0=window:K"), "{message}");
}

#[test]
fn cover_art_is_no_video() {
    let folder = with_scene(1);
    folder.ffmpeg(
        "-i scene.wav -f lavfi -i color=s=32x32:d=0.04 -map 0 -map 1 -c:v png \
         -disposition:v attached_pic song.flac",
    );
    let report = &folder.json("probe --json song.flac")[0];
    assert_eq!(report["inputs"][0]["kind"], "sound");
}
