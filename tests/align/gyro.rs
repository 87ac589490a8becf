//! Aligning by turning, on films and logs of a simulated camera.

use serde_json::Value;

use crate::support::gpmf::add_telemetry;
use crate::support::gpmf::items::{device, shorts, stream};
use crate::support::{Folder, H264, SYNCVIEW, tools};
use crate::{assert_offsets, assert_refused, offsets};

/// At 25 frames a second.
const QUARTER_FRAME_SECS: f64 = 0.01;
const MILLISECOND: f64 = 0.001;

/// Makes a file for each line of arguments to `turning.py`.
fn record(lines: &[&str]) -> Folder {
    let folder = Folder::new();
    for line in lines {
        let mut words: Vec<&str> = line.split(' ').collect();
        let path = folder.path(words[0]).display().to_string();
        words[0] = &path;
        tools::python("turning.py", &words);
    }
    folder
}

#[test]
fn a_picture_is_aligned_with_gyroscopes_between_its_frames() {
    let folder = record(&[
        "a.mp4 2 5 25",
        "early.csv 0.38 9 200",
        "late.csv 3.013 6 50",
    ]);

    let arguments = "a.mp4 early.csv late.csv --by gyro --plot plot.png";
    assert_offsets(&folder, arguments, &[0.0, -1.62, 1.013], QUARTER_FRAME_SECS);
    assert!(folder.read("plot.png").starts_with(b"\x89PNG"));

    // Pictures that have no container are read too, and the method needs no naming.
    std::fs::create_dir(folder.path("stills")).unwrap();
    folder.ffmpeg("-i a.mp4 stills/%03d.png");
    let arguments = "early.csv stills --input-rate 1=25";
    assert_offsets(&folder, arguments, &[0.0, 1.62], QUARTER_FRAME_SECS);
}

#[test]
fn gyroscopes_are_aligned_with_their_drift() {
    let folder = record(&[
        "a.csv 0 40 100",
        "b.csv 4.3217 30 125 --drift 400 --names p,q,r",
    ]);

    let output = folder
        .command(SYNCVIEW, "offsets a.csv b.csv --by gyro")
        .output();
    let message = String::from_utf8(output.unwrap().stderr).unwrap();
    assert!(message.contains("--columns 1="), "{message}");

    let inputs = "a.csv b.csv --columns 1=p,q,r";
    let clock = offsets(&folder, &format!("{inputs} --by gyro")).unwrap()[1];
    assert!(
        (clock.offset_secs - 4.3217).abs() < MILLISECOND,
        "{clock:?}"
    );
    assert!((clock.drift_ppm - 400.0).abs() < 30.0, "{clock:?}");

    // At 10 s the second has run for 5.676 s of its own, and so is at row 709.
    let options = "--align gyro --sample 1=window:3 --fps 1";
    let sets = folder.json(&format!("sets {inputs} {options}"));
    let is_at_ten = |set: &&Value| set["time_ns"] == 10_000_000_000_i64;
    let at_ten = sets.iter().find(is_at_ten).unwrap();
    assert_eq!(at_ten["inputs"][1]["frame"], 709);
}

#[test]
fn columns_that_are_chosen_for_the_sets_are_not_taken_for_the_rates() {
    let folder = record(&["a.csv 0 8 100", "b.csv 1.5 6 125"]);
    let with_forces = |(number, line): (usize, &str)| match number {
        0 => format!("{line},acc.x,acc.y,acc.z\n"),
        _ => format!("{line},0,0,9.8\n"),
    };
    let rows = String::from_iter(folder.text("b.csv").lines().enumerate().map(with_forces));
    folder.write("b.csv", rows);
    for columns in ["acc", "acc.x,acc.y"] {
        let arguments = format!("a.csv b.csv --by gyro --columns 1={columns}");
        assert_offsets(&folder, &arguments, &[0.0, 1.5], MILLISECOND);
    }
}

#[test]
fn gyroscopes_that_prove_nothing_are_refused() {
    let folder = record(&[
        "a.csv 0 8 100",
        "other.csv 0 8 120 --seed 2",
        "still.csv 0 8 120 --size 0",
        "short.csv 0 1 120",
        "cycle.csv 0 8 100 --period 1.5",
        "cycle2.csv 1 6 120 --period 1.5",
    ]);
    for (inputs, reason) in [
        ("a.csv other.csv", "do not turn alike"),
        ("a.csv still.csv", "still.csv shows too little turning"),
        ("a.csv short.csv", "too short"),
        ("cycle.csv cycle2.csv", "they repeat"),
    ] {
        assert_refused(&folder, &format!("{inputs} --by gyro"), reason);
    }
}

#[test]
fn still_and_stabilised_pictures_get_no_confident_offset() {
    let folder = record(&[
        "a.csv 0 8 100 --fastest 1.5",
        "late.mp4 1 6 25 --fastest 1.5 --stabilise 0.2",
        "shaky.csv 0.987 12 200",
        "slight.mp4 2 6 30 --stabilise 0.05",
    ]);
    folder.ffmpeg(&format!(
        "-f lavfi -i smptebars=s=64x48:d=3 {H264} still.mp4"
    ));

    let report = folder.report("offsets slight.mp4 shaky.csv --by gyro");
    assert!(report.contains("turns more smoothly"), "{report}");
    assert_refused(&folder, "late.mp4 a.csv --by gyro", "is stabilised");
    assert_refused(
        &folder,
        "still.mp4 a.csv --by gyro",
        "still.mp4 shows too little",
    );
}

#[test]
fn one_brief_turn_gives_an_answer_that_is_in_doubt() {
    let folder = Folder::new();
    folder.numpy(
        "t = np.arange(1000) / 100
        noise = np.random.default_rng(1).normal(0, 0.004, (2, 1000, 3))
        turn = lambda middle: np.exp(-((t[:, None] - middle) / 0.15) ** 2) * [1, 0, 0]
        np.save('a.npy', turn(5) + noise[0])
        np.save('b.npy', turn(4.25) + 10 * noise[1])",
    );
    let arguments = "a.npy b.npy --input-rate 0=100 --input-rate 1=100 --by gyro";
    assert_offsets(&folder, arguments, &[0.0, 0.75], QUARTER_FRAME_SECS);
    let report = folder.report(&format!("offsets {arguments}"));
    assert!(report.contains("one brief turn"), "{report}");
}

#[test]
fn videos_with_telemetry_are_aligned_by_that() {
    let folder = record(&["a.csv 0 6 100", "b.csv 1.234 6 200"]);
    folder.ffmpeg(&format!("-f lavfi -i color=s=64x48:d=6 {H264} blank.mp4"));
    for (name, rate) in [("a", 100), ("b", 200)] {
        let table = folder.text(&format!("{name}.csv"));
        let cells = table.lines().skip(1).flat_map(|it| it.split(',').skip(2));
        let rates = Vec::from_iter(cells.map(|it| (it.parse::<f64>().unwrap() * 100.0) as i16));
        let payload = |second: &[i16]| device(1, &[stream(&[shorts("GYRO", 3, second)])]);
        let payloads = Vec::from_iter(rates.chunks(3 * rate).map(payload));
        add_telemetry(&folder, "blank.mp4", &payloads, &format!("{name}.mp4"));
    }

    assert_offsets(&folder, "a.mp4 b.mp4 --by gyro", &[0.0, 1.234], MILLISECOND);
    let arguments = "a.mp4 a.mp4#GYRO b.csv --by gyro";
    assert_offsets(&folder, arguments, &[0.0, 0.0, 1.234], MILLISECOND);
}
