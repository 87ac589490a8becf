//! `compare` against FFmpeg's filters, and against what was constructed.

use serde_json::{Value, json};
use syncview::compare::{Comparison, ComparisonBuilder};
use syncview::{Destination, Error, ErrorKind, Input, Session, Setting, Time};

use crate::support::{CLOCKWISE, Folder, H264};

/// A moving pattern whose sides are not multiples of SSIM's blocks.
const SOURCE: &str = "-f lavfi -i testsrc2=s=322x182:r=24000/1001:d=1.5";
const SOURCE_FRAMES: u64 = 36;

/// One figure of the report, and where FFmpeg prints the same.
struct Figure {
    key: &'static str,
    filter: &'static str,
    label: &'static str,
    tolerance: f64,
}

const ALL_PLANES: [Figure; 2] = [
    Figure {
        key: "psnr",
        filter: "psnr",
        label: "average:",
        tolerance: 0.001,
    },
    Figure {
        key: "ssim",
        filter: "ssim",
        label: "All:",
        tolerance: 0.0002,
    },
];

const LUMA: [Figure; 2] = [
    Figure {
        key: "psnr_y",
        label: "y:",
        ..ALL_PLANES[0]
    },
    Figure {
        key: "ssim_y",
        label: "Y:",
        ..ALL_PLANES[1]
    },
];

/// The JSON report on the input after the reference.
fn compare(folder: &Folder, words: &str) -> Value {
    let lines = folder.json(&format!("compare {words} --json"));
    lines[0]["inputs"][0].clone()
}

/// The number after `label` in the summary of the last filter of a graph.
fn ffmpeg_figure(folder: &Folder, inputs: &str, graph: &str, label: &str) -> f64 {
    let output = folder.run("ffmpeg", &format!("{inputs} -lavfi {graph} -f null -"));
    let log = String::from_utf8(output.stderr).unwrap();
    let summary = log.lines().rfind(|line| line.contains("[Parsed_")).unwrap();
    let mut words = summary.split_whitespace();
    let figure = words.find_map(|word| word.strip_prefix(label)).unwrap();
    figure.parse().unwrap()
}

#[test]
fn the_figures_are_ffmpegs() {
    let folder = Folder::new();
    let formats = [
        "yuv420p",
        "yuv422p10le",
        "yuv444p",
        "yuv420p16le",
        "gray",
        "gbrp",
    ];
    for format in formats {
        // Only later frames are blurred, so that how frames are averaged matters.
        let damage = "-vf boxblur=1:enable=gt(n\\,9),noise=alls=9";
        let lossless = format!("-c:v ffv1 -pix_fmt {format}");
        folder.ffmpeg(&format!("{SOURCE} {lossless} a.mkv"));
        folder.ffmpeg(&format!("-i a.mkv {damage} {lossless} b.mkv"));

        let report = compare(&folder, "a.mkv b.mkv");
        assert_eq!(report["frames"], SOURCE_FRAMES, "{format}");
        assert_eq!(report["conversions"], json!([]), "{format}");

        // FFmpeg's filters give no figures for the luma of RGB.
        let luma: &[Figure] = if format == "gbrp" { &[] } else { &LUMA };
        for figure in ALL_PLANES.iter().chain(luma) {
            let measured = report[figure.key].as_f64().unwrap();
            let expected = ffmpeg_figure(&folder, "-i b.mkv -i a.mkv", figure.filter, figure.label);
            assert!(
                (measured - expected).abs() < figure.tolerance,
                "{format} {}: {measured} against {expected}",
                figure.key
            );
        }
    }
}

#[test]
fn a_remux_is_identical_however_its_timestamps_are_rounded() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{SOURCE} {H264} a.mp4"));
    folder.ffmpeg("-i a.mp4 -c copy a.mkv -c copy a.ts");

    for inputs in ["a.mp4 a.mkv", "a.mkv a.mp4", "a.mkv a.ts"] {
        let report = compare(&folder, inputs);
        assert_eq!(report["frames"], SOURCE_FRAMES, "{inputs}");
        assert_eq!(report["identical"], true, "{inputs}");
        assert_eq!(report.get("psnr"), Some(&Value::Null), "{inputs}");
        assert_eq!(report["ssim"], 1.0, "{inputs}");
    }
}

#[test]
fn the_worst_frames_are_named_and_every_pair_is_in_the_csv() {
    // The copy has frame 20 blurred much and frame 9 a little, and then loses its first five.
    let folder = Folder::new();
    folder.ffmpeg(&format!("{SOURCE} -pix_fmt yuv420p a.y4m"));
    folder.ffmpeg(
        "-i a.y4m -vf boxblur=6:enable=eq(n\\,20),boxblur=1:enable=eq(n\\,9),trim=start_frame=5 \
         -fps_mode passthrough b.y4m",
    );
    let pair_count = SOURCE_FRAMES - 5;

    let report = compare(&folder, "a.y4m b.y4m --offset 1=5f --csv pairs.csv");
    let worst = report["worst"].as_array().unwrap();
    let worst_frames: Vec<_> = worst
        .iter()
        .map(|pair| [&pair["reference_frame"], &pair["frame"]])
        .collect();
    assert_eq!(worst_frames, [[20, 15], [9, 4]]);
    assert_eq!(report["frames"], pair_count);
    assert_eq!(report["left_out"], 5);

    let csv = folder.text("pairs.csv");
    let rows: Vec<&str> = csv.lines().skip(1).collect();
    assert_eq!(rows.len() as u64, pair_count);
    assert_eq!(rows[0], "5,208541667,1,5,0,inf,inf,1.00000,1.00000");

    let text = folder.syncview("compare a.y4m b.y4m --offset 1=5f");
    assert!(text.contains("worst: frame 15 at 00:00.834"), "{text}");
}

#[test]
fn another_size_is_scaled_and_the_report_says_so() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{SOURCE} -pix_fmt yuv420p a.y4m"));
    folder.ffmpeg("-i a.y4m -s 160x90 small.y4m");

    let report = compare(&folder, "a.y4m small.y4m");
    let conversion = "scaled from 160x90 to 322x182 (bicubic)";
    assert_eq!(report["conversions"][0], conversion);

    let measured = report["psnr_y"].as_f64().unwrap();
    let graph = "scale=322:182[s];[s][1]psnr";
    let expected = ffmpeg_figure(&folder, "-i small.y4m -i a.y4m", graph, "y:");
    assert!(
        (measured - expected).abs() < 0.1,
        "{measured} against {expected}"
    );
}

/// Checks the conversion that the report names for `name`, and returns its PSNR against `a.y4m`.
fn psnr_after(folder: &Folder, name: &str, conversion: &str) -> f64 {
    let report = compare(folder, &format!("a.y4m {name}"));
    assert_eq!(report["conversions"][0], conversion, "{name}");
    if report["identical"] == true {
        return f64::INFINITY;
    }
    report["psnr"].as_f64().unwrap()
}

#[test]
fn another_format_is_converted_and_the_report_says_so() {
    // A blurred reference loses little when its chroma is resampled.
    let folder = Folder::new();
    folder.ffmpeg(&format!("{SOURCE} -pix_fmt yuv420p -vf boxblur=2 a.y4m"));

    // These two conversions can be undone exactly.
    folder.ffmpeg("-i a.y4m -pix_fmt yuv420p10le -c:v ffv1 deep.mkv");
    let psnr = psnr_after(&folder, "deep.mkv", "converted from 10 to 8 bits");
    assert_eq!(psnr, f64::INFINITY);

    folder.ffmpeg("-i a.y4m -vf transpose=cclock -c:v libx264 -qp 0 sideways.mp4");
    folder.orient("sideways.mp4", CLOCKWISE, "turned.mp4");
    let psnr = psnr_after(&folder, "turned.mp4", "turned upright");
    assert_eq!(psnr, f64::INFINITY);

    // The others lose a little to rounding, filtering and clipping.
    folder.ffmpeg("-i a.y4m -pix_fmt yuvj420p full.y4m");
    let psnr = psnr_after(&folder, "full.y4m", "converted to the reference's range");
    assert!(psnr >= 50.0, "{psnr}");

    folder.ffmpeg("-i a.y4m -pix_fmt yuv444p fine.y4m");
    let psnr = psnr_after(&folder, "fine.y4m", "chroma resampled (bicubic)");
    assert!(psnr >= 45.0, "{psnr}");

    folder
        .ffmpeg("-i a.y4m -sws_flags accurate_rnd+full_chroma_int -pix_fmt rgb24 -c:v png rgb.mkv");
    let psnr = psnr_after(&folder, "rgb.mkv", "converted from rgb to yuv");
    assert!(psnr >= 38.0, "{psnr}");
}

/// The report on one input, and its rows of the CSV file without the input's number.
fn results_of(folder: &Folder, input: usize, words: &str) -> (Value, Vec<String>) {
    let lines = folder.json(&format!("compare {words} --json -y --csv pairs.csv"));
    let mut rows = Vec::new();
    for row in folder.text("pairs.csv").lines() {
        let mut cells: Vec<&str> = row.split(',').collect();
        if cells.remove(2) == input.to_string() {
            rows.push(cells.join(","));
        }
    }
    (lines[0]["inputs"][input - 1].clone(), rows)
}

#[test]
fn an_inputs_results_are_the_same_whichever_others_are_listed() {
    let folder = Folder::new();
    folder.ffmpeg(
        "-f lavfi -i testsrc2=s=32x24:r=30:d=2 -c:v ffv1 -output_ts_offset 5 reference.mkv",
    );
    // One is whole. One is short, fast, small and early by its timestamps. One is slow and long.
    folder.ffmpeg(&format!(
        "-i reference.mkv {H264} -output_ts_offset 5 whole.mkv \
         -t 0.7 -r 50 -s 16x12 {H264} -output_ts_offset 4.51 short.mkv \
         -vf fps=12,tpad=stop=12 {H264} -output_ts_offset 5.1 long.mkv"
    ));
    let names = ["whole.mkv", "short.mkv", "long.mkv"];
    let all = format!("reference.mkv {}", names.join(" "));

    let (report, _) = results_of(&folder, 1, &format!("{all} --offset 2=0.4"));
    assert_eq!(report["frames"], 60);
    assert_eq!(report["left_out"], 0);

    for options in [
        "",
        "--span overlap",
        "--complete --tolerance 9ms",
        "--unique --start 0.2",
        "--fps 4",
        "--lead 0 --offset 0=-0.1",
        "--start 7f --duration 20f",
        "--align timestamps --fps 7 --duration 1",
        "--align timestamps --drift 0=9000 --start 0.1",
    ] {
        for (input, name) in (1..).zip(names) {
            let alone = results_of(&folder, 1, &format!("reference.mkv {name} {options}"));
            let together = results_of(&folder, input, &format!("{all} {options}"));
            assert_eq!(together, alone, "{name} with {options}");
        }
    }

    // An input leads only its own pair.
    let (report, _) = results_of(&folder, 1, &format!("{all} --lead 2"));
    assert_eq!(report["frames"], 60);
}

#[test]
fn another_input_does_not_move_an_aligned_one() {
    let folder = Folder::new();
    for (frames, name) in [("10:05", "a"), ("10:08", "b"), ("10:00", "early")] {
        let output = format!("{H264} -timecode 00:00:{frames} {name}.mov");
        folder.clip(0..20, "25", &output);
    }

    let options = "--align timecode --duration 0.4";
    let alone = results_of(&folder, 1, &format!("a.mov b.mov {options}"));
    let together = results_of(&folder, 1, &format!("a.mov b.mov early.mov {options}"));

    // Of ten sets, the first three are before the second input's start.
    assert_eq!(together.0["frames"], 7);
    assert_eq!(together, alone);
}

/// A clip of four frames at 25 a second against itself with a delay, and a CSV file of that.
fn against_delayed_copy(folder: &Folder, delay_ms: i64) -> ComparisonBuilder {
    folder.levels(0..4, "a.mkv");
    let delayed = Input::new(folder.path("a.mkv")).offset(Time::from_millis(delay_ms));
    let inputs = Session::builder()
        .input(folder.path("a.mkv"))
        .input(delayed);
    let csv = Destination::new(folder.path("pairs.csv"), false, []).unwrap();
    Comparison::builder(inputs).csv(csv)
}

#[test]
fn the_library_hands_each_pair_to_its_caller() {
    let folder = Folder::new();
    let mut comparison = against_delayed_copy(&folder, 40).open().unwrap();
    let mut frames = Vec::new();
    let scores = comparison.run(|_, pairs| {
        frames.extend(pairs.iter().map(|pair| [pair.reference_frame, pair.frame]));
        Ok(())
    });

    // The copy is one frame late.
    assert_eq!(frames, [[1, 0], [2, 1], [3, 2]]);
    let scores = scores.unwrap();
    assert_eq!(scores.len(), 1);
    assert_eq!(scores[0].input, 1);
    assert_eq!(scores[0].total.frames(), 3);
    assert_eq!(folder.text("pairs.csv").lines().count(), 1 + frames.len());
}

#[test]
fn a_comparison_that_is_stopped_leaves_no_csv() {
    let folder = Folder::new();
    let mut comparison = against_delayed_copy(&folder, 0).open().unwrap();
    let stop = Error::new(ErrorKind::Interrupted, "enough");
    assert_eq!(comparison.run(|_, _| Err(stop.clone())), Err(stop));
    assert_eq!(folder.names(), ["a.mkv"]);
}

#[test]
fn inputs_that_never_run_together_are_refused() {
    let folder = Folder::new();
    let mut comparison = against_delayed_copy(&folder, 1000).open().unwrap();
    let error = comparison.run(|_, _| Ok(())).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Input);
    assert_eq!(error.settings(), [Setting::Offset, Setting::Start]);
    assert_eq!(folder.names(), ["a.mkv"]);
}
