//! Frames have the times, and inputs the rates, that they were made with.

use crate::seeking::assert_every_frame;
use crate::support::{Folder, H264};

/// Checks the time of each of an input's frames, to a millisecond. It is given by frame number.
#[track_caller]
fn assert_times(folder: &Folder, input: &str, frames: u32, seconds: impl Fn(f64) -> f64) {
    let sets = folder.json(&format!("sets {input} --lead 0"));
    assert_eq!(sets.len(), frames as usize, "{input}");
    for (number, set) in (0..frames).zip(sets) {
        let time = set["time_ns"].as_f64().unwrap() / 1e9;
        let error = time - seconds(number.into());
        assert!(error.abs() < 0.001, "{input}: frame {number} is at {time}");
    }
}

fn rate_of(folder: &Folder, input: &str) -> String {
    let probed = folder.syncview(&format!("probe {input} --json"));
    let probed: serde_json::Value = serde_json::from_str(&probed).unwrap();
    probed["inputs"][0]["rate"].as_str().unwrap().to_owned()
}

/// FFmpeg's options for giving frame `N` the time that this formula says, in seconds.
fn timed(formula: &str) -> String {
    format!("-vf settb=1/90000,setpts=({formula})/TB -fps_mode passthrough -enc_time_base 1:90000")
}

#[test]
fn a_steady_rate_that_is_not_declared_shows_every_frame_once() {
    let folder = Folder::new();
    for (rate, name) in [("25/2", "a.mkv"), ("15/2", "a.ts"), ("51/2", "a.flv")] {
        let timing = timed(&format!("N/({rate})"));
        folder.clip(0..60, "25", &format!("{timing} {H264} {name}"));
        assert_eq!(rate_of(&folder, name), rate);
        assert_every_frame(&folder, name, 60);
    }
}

#[test]
fn frames_in_bursts_keep_their_times_and_have_their_average_rate() {
    let folder = Folder::new();
    let timing = timed("floor(N/3)/10+mod(N\\,3)/1000");
    folder.clip(0..60, "30", &format!("{timing} {H264} a.mkv"));
    assert_eq!(rate_of(&folder, "a.mkv"), "30");
    let seconds = |number: f64| (number / 3.0).floor() / 10.0 + number % 3.0 / 1000.0;
    assert_times(&folder, "a.mkv", 60, seconds);
}

#[test]
fn a_raw_stream_runs_at_the_rate_that_is_given() {
    let folder = Folder::new();
    for (name, options) in [
        ("a.h264", H264),
        ("a.m2v", "-q:v 3 -bf 2"),
        ("a.m4v", "-q:v 3 -f m4v"),
        ("a.mjpeg", "-q:v 3"),
    ] {
        folder.clip(0..30, "25", &format!("{options} -g 10 {name}"));
        for (rate, interval) in [("7", 1.0 / 7.0), ("60000/1001", 1.001 / 60.0)] {
            let input = format!("{name} --input-rate 0={rate}");
            assert_eq!(rate_of(&folder, &input), rate, "{name}");
            assert_times(&folder, &input, 30, |number| number * interval);
        }
        let sought = folder.json(&format!("sets {name} --input-rate 0=10 --start 2.5"));
        assert_eq!(sought[0]["inputs"][0]["frame"], 25, "{name}");
    }
}

#[test]
fn listed_pictures_last_as_long_as_the_list_says() {
    let folder = Folder::new();
    for extension in ["png", "jpg"] {
        folder.clip(0..12, "25", &format!("%d.{extension}"));
        for (line, interval) in [("", 0.04), ("duration 0.01", 0.01), ("duration 0.7", 0.7)] {
            let entries = (1..=12).map(|number| format!("file {number}.{extension}\n{line}\n"));
            let entries: String = entries.collect();
            folder.write("list", format!("ffconcat version 1.0\n{entries}"));
            assert_times(&folder, "list", 12, |number| number * interval);
            assert_every_frame(&folder, "list", 12);
        }
    }
}

#[test]
fn a_leap_of_the_clock_is_closed_wherever_it_falls_among_reordered_frames() {
    let folder = Folder::new();
    let h264 = format!("{H264} -x264-params b-adapt=0:open-gop=1");
    for codec in [h264.as_str(), "-c:v mpeg2video -q:v 3 -bf 2"] {
        for leaps in [
            "gte(N\\,10)",
            "gte(N\\,11)",
            "gte(N\\,12)",
            "gte(N\\,13)+gte(N\\,14)",
        ] {
            let timing = format!("-vf setpts=N+({leaps})*1750 -fps_mode passthrough");
            folder.clip(0..30, "25", &format!("{timing} {codec} -g 12 a.ts"));
            assert_times(&folder, "a.ts", 30, |number| number / 25.0);
            assert_every_frame(&folder, "a.ts", 30);
        }
    }

    // A multiplexer's clock leaps between two packets, whichever frames those hold.
    folder.clip(0..30, "25", &format!("{h264} -g 12 whole.ts"));
    for packet in 8..14 {
        let leap = format!("gte(N\\,{packet})*70/TB");
        let filter = format!("setts=pts=PTS+{leap}:dts=DTS+{leap}");
        folder.ffmpeg(&format!("-i whole.ts -c copy -bsf:v {filter} a.ts"));
        assert_times(&folder, "a.ts", 30, |number| number / 25.0);
    }
}

#[test]
fn an_ogg_frame_is_held_for_as_long_as_it_lasts() {
    let folder = Folder::new();
    let timing = "-vf setpts=N+gte(N\\,10)*1750 -fps_mode passthrough";
    folder.clip(0..20, "25", &format!("{timing} -c:v libtheora -g 5 a.ogv"));

    let listed = folder.ffprobe("a.ogv", "packet=pts_time");
    let times: Vec<f64> = listed.lines().map(|time| time.parse().unwrap()).collect();
    assert!(times[19] > 70.0, "{listed}");
    assert_times(&folder, "a.ogv", 20, |number| times[number as usize]);
}
