//! Exports of a view: speed, zoom, the marked range, names and cuts.

use crate::support::{Folder, H264};
use crate::{film, runs, shown, with_scene};

#[test]
fn slow_motion_has_every_set_at_a_lower_rate_and_no_sound() {
    let folder = with_scene(1);
    film(&folder, 0..20, "a.mov");
    for (options, rate) in [("--speed 0.25", "25/4"), ("--speed 3 --lead 0", "75/1")] {
        folder.syncview(&format!("a.mov {options} --loop 0.2,0.56 -y -o out.mp4"));
        assert_eq!(shown(&folder, "out.mp4"), runs(&[(5..15, 0)]));
        let streams = folder.ffprobe("out.mp4", "stream=codec_type,avg_frame_rate");
        assert_eq!(streams, format!("video,{rate}"));
    }
}

#[test]
fn a_zoom_shows_the_part_around_its_point() {
    let folder = Folder::new();
    let quarters = "geq=lum=40+60*gte(X\\,W/2)+120*gte(Y\\,H/2):cb=128:cr=128";
    folder.ffmpeg(&format!(
        "-f lavfi -i color=s=64x36:d=0.04,{quarters} a.y4m"
    ));
    // A point at the edge gives the part that reaches that edge.
    for (point, level) in [("0.25,0.25", 40), ("1,0", 100), ("0.2,0.8", 160)] {
        folder.syncview(&format!("a.y4m --zoom 4 --pan {point} -y -o out.y4m"));
        let luma = &folder.ffmpeg("-i out.y4m -f rawvideo -")[..64 * 36];
        assert!(luma.iter().all(|&it| it == level), "{point}: {luma:?}");
    }
}

#[test]
fn a_switch_list_cuts_at_its_frames_and_passes_over_a_camera_that_has_stopped() {
    let folder = Folder::new();
    folder.clip(0..20, "25", &format!("{H264} a.mp4"));
    folder.clip(100..115, "25", &format!("{H264} b.mp4"));
    folder.syncview("a.mp4 b.mp4 --switch 1=12f --switch 1=0.2 --switch 0=8f -o out.mp4");
    assert_eq!(folder.ffprobe("out.mp4", "stream=width"), "128");
    let expected = runs(&[
        (0..5, 0),
        (105..108, 0),
        (8..12, 0),
        (112..115, 0),
        (15..20, 0),
    ]);
    assert_eq!(shown(&folder, "out.mp4"), expected);
}

#[test]
fn a_cut_after_the_end_gets_a_warning_unless_only_a_part_is_asked_for() {
    let folder = Folder::new();
    folder.clip(0..25, "25", &format!("{H264} a.mp4"));
    for output in ["cut.y4m", "cut.otio"] {
        let export = format!("a.mp4 a.mp4 --switch 0=24f --switch 1=25f -y -o {output}");
        let warnings = folder.report(&export);
        assert_eq!(warnings.matches("is not made").count(), 1, "{warnings}");
        assert!(warnings.contains("the cut to input 1 at"), "{warnings}");

        let of_part = folder.report(&format!("{export} --duration 0.5"));
        assert!(!of_part.contains("is not made"), "{of_part}");
    }
}

#[test]
fn a_label_takes_the_place_of_the_name_of_the_file() {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i color=gray:s=320x180:d=0.04 a.y4m");
    std::fs::copy(folder.path("a.y4m"), folder.path("other.y4m")).unwrap();
    let picture = |words: &str| {
        folder
            .run(crate::support::SYNCVIEW, &format!("{words} --labels -o -"))
            .stdout
    };
    assert!(picture("a.y4m --label 0=Before") == picture("other.y4m --label 0=Before"));
    assert!(picture("a.y4m --label 0=Before") != picture("a.y4m --label 0=After"));
}

#[test]
fn an_interrupted_export_does_not_replace_an_older_file() {
    use syncview::output::Exporter;
    use syncview::{Destination, Error, ErrorKind, Session};

    let folder = with_scene(1);
    film(&folder, 0..10, "a.mov");
    folder.write("out.mp4", "older");
    let mut session = Session::builder()
        .input(folder.path("a.mov"))
        .open()
        .unwrap();
    let destination = Destination::new(folder.path("out.mp4"), true, []).unwrap();
    let exporter = Exporter::builder().open(&session, destination).unwrap();
    let outcome = exporter.run(&mut session, |set| match set.number {
        0..5 => Ok(()),
        _ => Err(Error::new(ErrorKind::Interrupted, "stopped")),
    });
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Interrupted);
    assert_eq!(folder.text("out.mp4"), "older");
}
