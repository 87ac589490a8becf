//! `check` finds faults that are put in on purpose, and no others.

use serde_json::{Value, json};

use crate::support::{Folder, H264, SYNCVIEW, tools};

/// Frames that all differ, and stamps that stay as they are given.
const MOVING: &str = "-f lavfi -i testsrc2=size=64x48:rate=25:duration=3";
const AS_STAMPED: &str = "-fps_mode passthrough";

/// The report, which must agree with the exit status.
fn check(folder: &Folder, words: &str) -> Value {
    let mut command = folder.command(SYNCVIEW, &format!("check {words} --json"));
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stderr);
    let report: Value = serde_json::from_slice(&output.stdout).expect(&printed);
    let is_clean = report["findings"].as_array().unwrap().is_empty();
    assert_eq!(output.status.code(), Some(if is_clean { 0 } else { 3 }));
    report
}

/// Each finding's input, kind and time in milliseconds, as in `0 gap 1160`.
fn in_brief(report: &Value) -> Vec<String> {
    let brief = |finding: &Value| {
        let millis = (finding["time_ns"].as_f64().unwrap() / 1e6).round();
        let kind = finding["kind"].as_str().unwrap();
        format!("{} {kind} {millis}", finding["input"])
    };
    let findings = report["findings"].as_array().unwrap();
    findings.iter().map(brief).collect()
}

fn found(folder: &Folder, words: &str) -> Vec<String> {
    in_brief(&check(folder, words))
}

fn assert_clean(folder: &Folder, words: &str) {
    assert_eq!(found(folder, words), [""; 0], "{words}");
}

/// A table with a row at each of these hundredths of a second.
fn table(hundredths: impl IntoIterator<Item = i64>) -> String {
    let row = |time: i64| format!("{}.{:02},1.5,2\n", time / 100, time % 100);
    let rows: String = hundredths.into_iter().map(row).collect();
    format!("time_s,x,y\n{rows}")
}

#[test]
fn a_dropped_frame_and_stamps_out_of_order_are_found() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{MOVING} {H264} clean.mp4"));
    folder.ffmpeg(&format!("{MOVING} -c:v mjpeg clean.mkv"));
    let drop = r"-vf select=not(eq(n\,30))";
    folder.ffmpeg(&format!("{MOVING} {drop} {AS_STAMPED} {H264} dropped.mp4"));
    let repeat = r"-bsf:v setts=ts=if(eq(N\,30)\,PREV_INPTS\,PTS)";
    folder.ffmpeg(&format!("-i clean.mkv -c copy {repeat} repeated.mkv"));
    let early = r"-bsf:v setts=pts=if(eq(N\,30)\,PTS-100\,PTS):dts=DTS-200";
    folder.ffmpeg(&format!("-i clean.mkv -c copy {early} early.mkv"));
    folder.ffmpeg("-i clean.mp4 -c copy once.ts");
    folder.write("twice.ts", folder.read("once.ts").repeat(2));

    assert_clean(&folder, "clean.mp4 clean.mkv once.ts");
    assert_eq!(
        found(&folder, "dropped.mp4 repeated.mkv early.mkv"),
        ["0 gap 1160", "1 repeated_stamp 1160", "2 backwards 1100"]
    );
    let restarted = found(&folder, "twice.ts");
    let is_restart = |finding: &String| finding.starts_with("0 backwards 29");
    assert!(restarted.iter().any(is_restart), "{restarted:?}");
}

#[test]
fn a_table_is_read_past_its_faults() {
    let folder = Folder::new();
    let mut times: Vec<i64> = (0..1000).collect();
    times[300] = 299;
    times.swap(500, 501);
    times.remove(100);
    let rows = table(times).replace("7.00,1.5", "7.00,oops");
    folder.write("imu.csv", rows + "10.00,1");

    let expected = [
        "0 gap 990",
        "0 repeated_stamp 2990",
        "0 backwards 5000",
        "0 damage 6990",
        "0 gap 6990",
        "0 damage 9990",
    ];
    assert_eq!(found(&folder, "imu.csv"), expected);
}

#[test]
fn times_from_another_file_are_checked_and_counted() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{MOVING} {H264} a.mp4"));
    folder.write("short.csv", table(0..74));
    folder.numpy(
        "times = np.arange(75) / 25
         times[50] = times[48]
         np.save('times.npy', times)
         np.save('a.npy', np.zeros((75, 3)))",
    );
    for input in ["a.mp4", "a.npy"] {
        let with = |options| found(&folder, &format!("{input} --timestamps {options}"));
        assert_eq!(with("0=times.npy --time-unit 0=s"), ["0 backwards 1920"]);
        assert_eq!(with("0=short.csv"), ["0 count 0"]);
    }
    assert_clean(&folder, "a.npy --input-rate 0=50");
}

#[test]
fn stamps_are_held_against_the_stated_rate() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{MOVING} {H264} a.mkv"));
    folder.ffmpeg("-itsscale 1.25 -i a.mkv -c copy slow.mkv");
    folder.write("a.csv", table(0..200));
    for rate in [100, 120] {
        let text = format!("# Sample rate: {rate} Hz\n{}", table(0..200));
        folder.write(&format!("{rate}.csv"), text);
    }

    assert_clean(
        &folder,
        "a.mkv a.csv 100.csv --input-rate 0=25 --input-rate 1=100",
    );
    let words = "a.mkv a.csv 120.csv slow.mkv --input-rate 0=30 --input-rate 1=200";
    let expected = ["0 rate 0", "1 rate 0", "2 rate 0", "3 rate 0"];
    assert_eq!(found(&folder, words), expected);
}

#[test]
fn a_freeze_in_real_footage_is_found_after_lossy_encoding() {
    let folder = Folder::new();
    for (name, last, millis) in [("bikes.mp4", 52, 1600), ("carphone_pristine.mp4", 55, 1335)] {
        std::fs::copy(tools::footage(name), folder.path(name)).unwrap();
        let small = "-vf scale=128:-2 -frames:v 75";
        folder.ffmpeg(&format!("-i {name} {small} {H264} -crf 15 clean.mp4"));
        let freeze = format!("-filter_complex freezeframes=first=40:last={last}:replace=40");
        let lossy = format!("{H264} -crf 26 -g 45 frozen.mp4");
        folder.ffmpeg(&format!("-i clean.mp4 -i clean.mp4 {freeze} {lossy}"));

        // The encoder can take a frame to settle.
        let findings = found(&folder, "clean.mp4 frozen.mp4");
        let is_at = |millis| findings == [format!("1 frozen {millis}")];
        assert!((millis..=millis + 40).any(is_at), "{name}: {findings:?}");
    }
}

#[test]
fn a_still_scene_is_frozen_only_where_its_noise_stops() {
    let folder = Folder::new();
    let still = "-f lavfi -i smptebars=size=64x48:rate=25:duration=3";
    folder.ffmpeg(&format!(
        "{still} -vf noise=alls=3:allf=t -c:v ffv1 noisy.mkv"
    ));
    folder.ffmpeg(&format!("-i noisy.mkv {H264} -crf 30 -g 30 smoothed.mp4"));
    let freeze = "-filter_complex freezeframes=first=25:last=37:replace=25";
    folder.ffmpeg(&format!(
        "-i noisy.mkv -i noisy.mkv {freeze} -c:v ffv1 frozen.mkv"
    ));
    folder.ffmpeg(&format!("{still} -c:v mjpeg dead.mkv"));

    let words = "noisy.mkv smoothed.mp4 frozen.mkv dead.mkv";
    assert_eq!(found(&folder, words), ["2 frozen 1000", "3 frozen 0"]);
}

#[test]
fn damage_is_a_finding_that_hides_no_other() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{MOVING} {H264} -movflags faststart a.mp4"));
    let mut bytes = folder.read("a.mp4");
    let middle = bytes.len() * 2 / 3;
    folder.write("cut.mp4", &bytes[..middle]);
    bytes[middle..middle + 600].fill(0xff);
    folder.write("spoilt.mp4", bytes);
    folder.write("gap.csv", table((0..50).chain(60..100)));

    let findings = found(&folder, "cut.mp4 spoilt.mp4 gap.csv");
    assert_eq!(findings[0], "0 damage 0");
    assert!(findings.iter().any(|it| it.starts_with("1 damage")));
    assert_eq!(findings.last().unwrap(), "2 gap 490");
}

#[test]
fn sound_is_checked_for_holes_and_cuts() {
    let folder = Folder::new();
    let tone = "-f lavfi -i sine=sample_rate=8000:duration=3:samples_per_frame=800";
    for name in ["a.wav", "a.m4a", "a.mp3", "a.flac", "a.opus"] {
        folder.ffmpeg(&format!("{tone} {name}"));
    }
    let hole = r"-af aselect=not(between(n\,10\,14))";
    folder.ffmpeg(&format!("{tone} {hole} -c:a pcm_s16le hole.mka"));
    folder.write("cut.wav", &folder.read("a.wav")[..30_000]);
    folder.ffmpeg(&format!("{MOVING} {tone} {H264} both.mkv"));

    assert_clean(&folder, "a.wav a.m4a a.mp3 a.flac a.opus both.mkv#sound");
    assert_eq!(found(&folder, "hole.mka"), ["0 gap 1000"]);
    assert!(found(&folder, "cut.wav")[0].starts_with("0 damage"));
}

#[test]
fn streams_on_one_clock_should_begin_and_end_together() {
    const DATE: i64 = 170_000_000_000;
    let folder = Folder::new();
    folder.write("whole.csv", table(DATE..DATE + 1000));
    folder.write("near.csv", table(DATE + 40..DATE + 970));
    folder.write("part.csv", table(DATE + 300..DATE + 800));
    folder.write("events.csv", table([DATE + 400, DATE + 410, DATE + 700]));
    folder.write("labels.csv", "start,end,label\n0,1.5,a\n0,2,b\n9,9.5,c\n");
    folder.write("long.csv", table(0..1000));
    folder.write("short.csv", table(0..500));

    assert_clean(
        &folder,
        "whole.csv near.csv events.csv labels.csv long.csv short.csv",
    );
    let expected = ["1 late_start 0", "1 early_end 4990"];
    assert_eq!(found(&folder, "whole.csv part.csv"), expected);
    let aligned = found(&folder, "long.csv short.csv --align timestamps");
    assert_eq!(aligned, ["1 early_end 4990"]);
}

#[test]
fn the_text_says_what_is_wrong_and_where() {
    let folder = Folder::new();
    folder.write("a.csv", table(0..100));
    folder.write("b.csv", table((0..50).chain(55..70).chain(71..100)));
    assert_eq!(folder.syncview("check a.csv"), "no faults in 1 input\n");

    let output = folder.command(SYNCVIEW, "check a.csv b.csv").output();
    let expected = "1: b.csv\n  00:00.490  gap  about 5 rows are missing after row 49: the next \
                    comes 60.0 ms later instead of 10.0 ms (and 1 more, up to 00:00.690)\n\n\
                    1 finding in 2 inputs\n";
    assert_eq!(String::from_utf8(output.unwrap().stdout).unwrap(), expected);
}

#[test]
fn a_mistake_in_asking_is_an_error() {
    let folder = Folder::new();
    folder.numpy("np.save('a.npy', np.zeros((5, 3)))");
    for (words, status, message) in [
        ("check absent.mp4", 1, "no such file"),
        ("check a.npy", 2, "--input-rate 0=R"),
        ("check a.npy --align audio", 2, "start or timestamps"),
    ] {
        assert!(folder.failure(words, status).contains(message), "{words}");
    }
}

#[test]
fn a_folder_of_pictures_is_read_past_one_that_is_damaged() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("cam")).unwrap();
    folder.ffmpeg(&format!("{MOVING} cam/%d.png"));
    let name = |number: u64| format!("cam/{}.png", 1_700_000_000_000 + 40 * number);
    for number in 0..75 {
        let counted = folder.path(format!("cam/{}.png", number + 1));
        std::fs::rename(counted, folder.path(name(number))).unwrap();
    }
    assert_clean(&folder, "cam --input-rate 0=25");

    folder.write(&name(20), "no picture");
    std::fs::remove_file(folder.path(name(60))).unwrap();
    let expected = ["0 rate 0", "0 gap 760", "0 damage 800", "0 gap 2360"];
    assert_eq!(found(&folder, "cam --input-rate 0=30"), expected);
}

/// A folder with what `faulty_recordings.py` writes.
fn recordings() -> Folder {
    let folder = Folder::new();
    folder.clip(0..60, "10", &format!("{H264} whole.mp4"));
    let drop = r"-vf select=not(eq(n\,30))";
    folder.ffmpeg(&format!(
        "-i whole.mp4 {drop} {AS_STAMPED} {H264} dropped.mp4"
    ));
    folder.script("faulty_recordings.py", "");
    folder
}

/// The same as [`found`], with each input's name in place of its number.
fn found_by_name(folder: &Folder, words: &str) -> Vec<String> {
    let report = check(folder, words);
    let named = |finding: String| {
        let (input, rest) = finding.split_once(' ').unwrap();
        let path = &report["inputs"][input.parse::<usize>().unwrap()]["path"];
        format!("{} {rest}", path.as_str().unwrap())
    };
    in_brief(&report).into_iter().map(named).collect()
}

#[test]
fn a_bag_stands_for_all_its_topics() {
    let folder = recordings();
    let clean = check(&folder, "whole.mp4 clean.bag");
    assert_eq!(in_brief(&clean), [""; 0]);
    let latched = json!({"path": "clean.bag#/latched", "given": 1, "frames": 1});
    assert_eq!(clean["inputs"][3], latched);

    let expected = [
        "faulty.bag#/cam gap 900",
        "faulty.bag#/cam frozen 3000",
        "faulty.bag#/fast repeated_stamp 1990",
        "faulty.bag#/fast backwards 3975",
        "faulty.bag#/slow early_end 3000",
    ];
    assert_eq!(found_by_name(&folder, "faulty.bag"), expected);
    assert_clean(&folder, "faulty.bag#/fast --clock log --input-rate 0=100");
    assert_eq!(
        found(&folder, "clean.bag#/cam --input-rate 0=15"),
        ["0 rate 0"]
    );
    assert!(folder.failure("check clean.bag#/imu", 2).contains("/fast"));

    let whole = folder.read("clean.bag");
    folder.write("cut.bag", &whole[..whole.len() / 2]);
    assert_eq!(found_by_name(&folder, "cut.bag")[0], "cut.bag damage 0");
}

#[test]
fn a_dataset_stands_for_all_its_episodes_and_has_to_agree_with_itself() {
    let folder = recordings();
    assert_clean(&folder, "clean");
    let expected = [
        "faulty count 0",
        "faulty#0/cam gap 2900",
        "faulty#1/timestamp gap 2000",
        "faulty#2/timestamp rate 0",
    ];
    assert_eq!(found_by_name(&folder, "faulty"), expected);
    assert_eq!(found_by_name(&folder, "faulty#1"), expected[2..3]);

    std::fs::remove_file(folder.path("clean/cam1.mp4")).unwrap();
    assert_eq!(found_by_name(&folder, "clean"), ["clean damage 0"]);
}
