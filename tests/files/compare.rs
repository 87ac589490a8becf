//! `compare` against FFmpeg's filters, and against what was constructed.

use serde_json::Value;

use crate::support::{Folder, H264};

const SOURCE: &str = "-f lavfi -i testsrc2=s=322x182:r=24000/1001:d=1.5";

fn compare(folder: &Folder, words: &str) -> Value {
    folder.json(&format!("compare {words} --json"))[0]["inputs"][0].clone()
}

/// The number after `label` in the summary of one of FFmpeg's filters.
fn summary(folder: &Folder, inputs: &str, graph: &str, label: &str) -> f64 {
    let log = String::from_utf8(
        folder
            .run("ffmpeg", &format!("{inputs} -lavfi {graph} -f null -"))
            .stderr,
    )
    .unwrap();
    let line = log.lines().rfind(|line| line.contains("[Parsed_")).unwrap();
    line.split_whitespace()
        .find_map(|word| word.strip_prefix(label))
        .unwrap()
        .parse()
        .unwrap()
}

#[test]
fn the_figures_are_ffmpegs() {
    let folder = Folder::new();
    for format in [
        "yuv420p",
        "yuv422p10le",
        "yuv444p",
        "yuv420p16le",
        "gray",
        "gbrp",
    ] {
        folder.ffmpeg(&format!("{SOURCE} -c:v ffv1 -pix_fmt {format} a.mkv"));
        folder.ffmpeg(&format!(
            "-i a.mkv -vf boxblur=1:enable=gt(n\\,9),noise=alls=9 -c:v ffv1 -pix_fmt {format} b.mkv"
        ));
        let ours = compare(&folder, "a.mkv b.mkv");
        assert_eq!(
            (&ours["frames"], &ours["conversions"]),
            (&36.into(), &Value::Array(Vec::new()))
        );
        let figures = [
            ("psnr", "psnr", "average:", 0.001),
            ("ssim", "ssim", "All:", 0.0002),
            ("psnr_y", "psnr", "y:", 0.001),
            ("ssim_y", "ssim", "Y:", 0.0002),
        ];
        for (key, filter, label, within) in &figures[..if format == "gbrp" { 2 } else { 4 }] {
            let theirs = summary(&folder, "-i b.mkv -i a.mkv", filter, label);
            assert!(
                (ours[key].as_f64().unwrap() - theirs).abs() < *within,
                "{format} {key}: {} against {theirs}",
                ours[key]
            );
        }
    }
}

#[test]
fn a_remux_is_identical_however_its_timestamps_are_rounded() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{SOURCE} {H264} a.mp4"));
    folder.ffmpeg("-i a.mp4 -c copy a.mkv -c copy a.ts");
    for words in ["a.mp4 a.mkv", "a.mkv a.mp4", "a.mkv a.ts"] {
        let ours = compare(&folder, words);
        let figures = ["frames", "identical", "psnr", "ssim"].map(|key| ours[key].clone());
        assert_eq!(
            figures,
            [36.into(), true.into(), Value::Null, 1.0.into()],
            "{words}"
        );
    }
}

#[test]
fn the_worst_frames_are_named_and_every_pair_is_in_the_csv() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{SOURCE} -pix_fmt yuv420p a.y4m"));
    folder.ffmpeg("-i a.y4m -vf boxblur=6:enable=eq(n\\,20),boxblur=1:enable=eq(n\\,9),trim=start_frame=5 -fps_mode passthrough b.y4m");
    let ours = compare(&folder, "a.y4m b.y4m --offset 1=5f --csv pairs.csv");
    let worst: Vec<_> = ours["worst"]
        .as_array()
        .unwrap()
        .iter()
        .map(|pair| [&pair["reference_frame"], &pair["frame"]])
        .collect();
    assert_eq!(worst, [[20, 15], [9, 4]]);
    assert_eq!([&ours["frames"], &ours["left_out"]], [31, 5]);
    let csv = folder.text("pairs.csv");
    assert_eq!(
        (csv.lines().count(), csv.lines().nth(1)),
        (32, Some("5,208541667,1,5,0,inf,inf,1.00000,1.00000"))
    );
    assert!(
        folder
            .syncview("compare a.y4m b.y4m --offset 1=5f")
            .contains("worst: frame 15 at 00:00.834")
    );
}

#[test]
fn another_size_or_format_is_converted_and_the_report_says_so() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{SOURCE} -pix_fmt yuv420p sharp.y4m"));
    folder.ffmpeg("-i sharp.y4m -s 160x90 small.y4m -vf boxblur=2 a.y4m");
    let (small, theirs) = (
        compare(&folder, "sharp.y4m small.y4m"),
        summary(
            &folder,
            "-i small.y4m -i sharp.y4m",
            "scale=322:182[s];[s][1]psnr",
            "y:",
        ),
    );
    assert!(
        (small["psnr_y"].as_f64().unwrap() - theirs).abs() < 0.1,
        "{small} against {theirs}"
    );
    assert_eq!(
        small["conversions"][0],
        "scaled from 160x90 to 322x182 (bicubic)"
    );

    folder.ffmpeg("-i a.y4m -vf transpose=cclock -c:v libx264 -qp 0 sideways.mp4");
    folder.orient("sideways.mp4", crate::support::CLOCKWISE, "oriented.mp4");
    for (options, name, conversion, least) in [
        (
            "-i a.y4m -pix_fmt yuv420p10le -c:v ffv1",
            "deep.mkv",
            "converted from 10 to 8 bits",
            f64::INFINITY,
        ),
        (
            "-i oriented.mp4 -c copy",
            "turned.mp4",
            "turned upright",
            f64::INFINITY,
        ),
        (
            "-i a.y4m -pix_fmt yuvj420p",
            "full.y4m",
            "converted to the reference's range",
            50.0,
        ),
        (
            "-i a.y4m -pix_fmt yuv444p",
            "fine.y4m",
            "chroma resampled (bicubic)",
            45.0,
        ),
        (
            "-i a.y4m -sws_flags accurate_rnd+full_chroma_int -pix_fmt rgb24 -c:v png",
            "rgb.mkv",
            "converted from rgb to yuv",
            38.0,
        ),
    ] {
        folder.ffmpeg(&format!("{options} {name}"));
        let ours = compare(&folder, &format!("a.y4m {name}"));
        assert!(
            ours["conversions"][0] == conversion
                && ours["psnr"].as_f64().unwrap_or(f64::INFINITY) >= least,
            "{ours}"
        );
    }
}
