//! What `-o` writes, as FFmpeg reads it.

use std::io::Write;
use std::process::Stdio;

use crate::support::{Folder, H264, Running, SYNCVIEW, eventually};

#[test]
fn every_type_of_file_holds_every_set_at_the_right_rate() {
    let folder = Folder::new();
    folder.clip(0..24, "24000/1001", &format!("{H264} a.mp4"));
    let expected: Vec<_> = (0..24).map(|n| vec![Some(n); 2]).collect();
    for name in ["out.mp4", "out.MKV", "out.mov", "out.webm", "out.y4m"] {
        folder.syncview(&format!("a.mp4 a.mp4 -o {name}"));
        assert_eq!(folder.numbers(name, 2), expected, "{name}");
        assert_eq!(
            folder.ffprobe(name, "stream=width,height,r_frame_rate"),
            "256,72,24000/1001",
            "{name}"
        );
    }
    folder.syncview("a.mp4 a.mp4 --start 7f -o out.png");
    assert_eq!(folder.numbers("out.png", 2), expected[7..8]);
}

#[test]
fn a_leading_input_keeps_its_uneven_times() {
    let folder = Folder::new();
    folder.clip(
        0..30,
        "30",
        &format!("-vf select=not(between(n\\,6\\,19)) -fps_mode vfr {H264} -bf 0 held.mp4"),
    );
    folder.syncview("held.mp4 --lead 0 -o out.mp4");
    let times = |name| {
        folder
            .ffprobe(name, "frame=pts_time")
            .replace(',', "")
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(times("out.mp4"), times("held.mp4"));
}

#[test]
fn a_picture_drawn_at_its_own_size_is_unchanged_on_both_back_ends() {
    let folder = Folder::new();
    folder.ffmpeg(
        "-f lavfi -i testsrc2=s=322x182:d=0.2,noise=alls=60 -pix_fmt yuv420p -chroma_sample_location left a.y4m",
    );
    let expected = folder.ffmpeg("-i a.y4m -i a.y4m -lavfi hstack -f rawvideo -");
    for backend in ["cpu", "gpu"] {
        folder.syncview(&format!("a.y4m a.y4m --backend {backend} -y -o out.y4m"));
        assert!(
            folder.ffmpeg("-i out.y4m -f rawvideo -") == expected,
            "{backend}"
        );
    }
}

#[test]
fn colours_are_tagged_as_they_are_encoded() {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i color=0xc83c28:s=64x36,format=rgb24 -frames:v 1 flat.png");
    let source = folder.ffmpeg("-i flat.png -f rawvideo -");
    for (size, matrix) in [("640x360", "smpte170m"), ("1280x720", "bt709")] {
        for name in ["out.mp4", "out.mkv", "out.webm"] {
            folder.syncview(&format!("flat.png --size {size} -y -o {name}"));
            let tags = folder.ffprobe(
                name,
                "stream=color_range,color_space,color_transfer,color_primaries",
            );
            assert_eq!(tags, format!("tv,{matrix},bt709,bt709"), "{name}");
            let shown = folder.ffmpeg(&format!(
                "-i {name} -sws_flags accurate_rnd+full_chroma_int -pix_fmt rgb24 -f rawvideo -"
            ));
            assert!(
                (0..3).all(|n| shown[n].abs_diff(source[n]) <= 3),
                "{name} at {size}: {:?}",
                &shown[..3]
            );
        }
    }
}

#[test]
fn labels_are_off_in_files_unless_asked_for_and_follow_the_frame() {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i color=gray:s=320x180:d=0.08 -pix_fmt yuv420p a.y4m");
    let frames = |options: &str| {
        folder.syncview(&format!("a.y4m {options} -y -o out.y4m"));
        folder.ffmpeg("-i out.y4m -pix_fmt gray -f rawvideo -")
    };
    let (plain, labelled) = (frames(""), frames("--labels"));
    assert!(plain.iter().all(|&value| value == plain[0]));
    let (first, second) = labelled.split_at(320 * 180);
    assert!(
        first != second
            && first.iter().any(|&value| value > 220)
            && first[320 * 60..] == plain[320 * 60..320 * 180]
    );
}

#[test]
fn ctrl_c_leaves_a_playable_file() {
    let folder = Folder::new();
    folder.clip(0..1500, "30", "-pix_fmt yuv420p a.y4m");
    let mut command = folder.command(SYNCVIEW, "- -o out.mp4");
    let mut syncview = Running::start(command.stdin(Stdio::piped()).stderr(Stdio::null()));
    // The pipe stays open, so the export cannot end by itself.
    let mut pipe = syncview.0.stdin.take().unwrap();
    pipe.write_all(&folder.read("a.y4m")).unwrap();
    eventually("the hidden file", || {
        if folder.names().len() == 2 {
            Ok(())
        } else {
            Err(format!("{:?}", folder.names()))
        }
    });
    assert!(!folder.path("out.mp4").exists());
    syncview.signal("INT");
    assert_eq!(syncview.status(), Some(130));
    let shown = folder.numbers("out.mp4", 1);
    assert!(shown.len() > 1400 && (0..).zip(&shown).all(|(n, frame)| frame[0] == Some(n)));
    assert_eq!(folder.names(), ["a.y4m", "out.mp4"]);
}
