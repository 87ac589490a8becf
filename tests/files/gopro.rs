//! GoPro's telemetry, in tracks whose values and times are known by construction.

use serde_json::{Value, json};

use crate::support::gpmf::add_telemetry;
use crate::support::gpmf::items::{device, item, shorts, stream, text};
use crate::support::{Folder, H264, SYNCVIEW};

/// A folder with `plain.mp4`, and `a.mp4`, which is that with these payloads.
fn recording(payloads: &[Vec<u8>]) -> Folder {
    let folder = Folder::new();
    let sources = "-f lavfi -i testsrc2=s=64x48:r=10:d=3 -f lavfi -i sine=d=3";
    folder.ffmpeg(&format!("{sources} {H264} plain.mp4"));
    add_telemetry(&folder, "plain.mp4", payloads, "a.mp4");
    folder
}

fn longs(key: &str, width: usize, values: &[i32]) -> Vec<u8> {
    let body = Vec::from_iter(values.iter().flat_map(|value| value.to_be_bytes()));
    item(key, b'l', 4 * width, &body)
}

fn stamp(micros: u64) -> Vec<u8> {
    item("STMP", b'J', 8, &micros.to_be_bytes())
}

/// One field of each of an input's rows.
fn rows(folder: &Folder, input: &str, field: &str) -> Vec<Value> {
    let sets = folder.json(&format!("sets {input} --lead 0"));
    Vec::from_iter(sets.iter().map(|set| set["inputs"][0][field].clone()))
}

fn millis(folder: &Folder, input: &str) -> Vec<f64> {
    let times = rows(folder, input, "pts_ns");
    Vec::from_iter(times.iter().map(|time| time.as_f64().unwrap() / 1e6))
}

fn first_values(folder: &Folder, input: &str) -> Vec<f64> {
    serde_json::from_value(rows(folder, input, "values").remove(0)).unwrap()
}

fn refusal(folder: &Folder, words: &str) -> String {
    let output = folder.command(SYNCVIEW, words).output().unwrap();
    assert!(!output.status.success(), "{words}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn values_are_scaled_and_along_the_cameras_axes() {
    let sensor = |key: &str, properties: &[Vec<u8>]| {
        let scale = shorts("SCAL", 1, &[4]);
        stream(&[properties.concat(), scale, shorts(key, 3, &[4, 8, 12])])
    };
    let reordered = [text("ORIN", "YxZ"), text("ORIO", "ZXY")];
    let matrix = shorts("MTRX", 9, &[0, 2, 0, 1, 0, 0, 0, 0, -1]);
    let gps = stream(&[
        longs("GPSF", 1, &[3]),
        longs("SCAL", 1, &[100, 100, 10, 2, 1]),
        longs("GPS5", 5, &[5150, -25, 305, 3, 2]),
    ]);
    let camera = [
        sensor("GYRO", &[]),
        sensor("ACCL", &reordered),
        sensor("MAGN", &[text("ORIN", "zXY")]),
        sensor("GRAV", &[reordered.concat(), matrix]),
        gps,
    ];
    let accessory = [stream(&[shorts("GYRO", 3, &[7, 8, 9])])];
    let folder = recording(&[[device(1, &camera), device(9, &accessory)].concat()]);

    for (input, expected) in [
        ("a.mp4#GYRO", [1.0, 2.0, 3.0].as_slice()),
        ("a.mp4#GYRO --columns 0=gyro.x,gyro.z", &[2.0, 1.0]),
        ("a.mp4#GYRO:2", &[7.0, 8.0, 9.0]),
        ("a.mp4#ACCL", &[3.0, -2.0, 1.0]),
        ("a.mp4#MAGN --columns 0=magn.z", &[-1.0]),
        ("a.mp4#GRAV", &[4.0, 1.0, -3.0]),
        ("a.mp4#GPS5", &[51.5, -0.25, 30.5, 1.5, 2.0]),
        ("a.mp4#GPS5 --columns 0=altitude", &[30.5]),
        ("a.mp4#GPSF", &[3.0]),
    ] {
        assert_eq!(first_values(&folder, input), expected, "{input}");
    }
    let message = refusal(&folder, "sets a.mp4#GIRO");
    assert!(message.contains("ACCL, GPS5, GPSF, GRAV"), "{message}");
    let message = refusal(&folder, "sets a.mp4#GYRO --input-rate 0=10");
    assert!(message.contains("video's clock"), "{message}");
}

#[test]
fn samples_are_timed_by_payloads_stamps_and_counts() {
    let payload = |second: usize| {
        let micros = 7_000_000 + 1_000_000 * second as u64;
        let samples = |key, counts: [usize; 3]| shorts(key, 1, &vec![0; counts[second]]);
        let face = |count: usize| shorts("FACE", 1, &vec![0; count]);
        let total = longs("TSMP", 1, &[[2, 8, 10][second]]);
        let streams = [
            stream(&[samples("ISOG", [2, 4, 2])]),
            stream(&[stamp(micros - 30_000), samples("GYRO", [2, 2, 1])]),
            stream(&[stamp(micros), samples("SHUT", [1, 1, 1])]),
            stream(&[total, samples("ACCL", [2, 4, 2])]),
            stream(&[stamp(micros * 9), samples("WBAL", [1, 1, 1])]),
            stream(&[face(0), face(if second == 0 { 2 } else { 0 })]),
        ];
        device(1, &streams)
    };
    let folder = recording(&[0, 1, 2].map(payload));

    let short_at_the_end = [0, 500, 1000, 1250, 1500, 1750, 2000, 2250];
    let with_two_lost = [0, 250, 1000, 1250, 1500, 1750, 2000, 2250];
    for (key, expected) in [
        ("ISOG", short_at_the_end.as_slice()),
        ("GYRO", &[-30, 470, 970, 1470, 1970]),
        ("ACCL", &with_two_lost),
        ("WBAL", &[0, 1000, 2000]),
        ("FACE", &[500, 500]),
    ] {
        let expected = Vec::from_iter(expected.iter().copied().map(f64::from));
        assert_eq!(millis(&folder, &format!("a.mp4#{key}")), expected, "{key}");
    }
}

#[test]
fn damage_costs_only_its_own_payload() {
    let scene = item("SCEN", b'?', 6, b"SNOW\0\x05");
    let streams = [
        stream(&[text("TYPE", "Fs"), scene]),
        stream(&[item("DISP", b'#', 4, &[1; 8])]),
    ];
    let whole = device(1, &streams);
    let cut = whole[..whole.len() - 8].to_vec();
    let folder = recording(&[whole.clone(), cut, whole]);

    assert_eq!(millis(&folder, "a.mp4#SCEN"), [0.0, 2000.0]);
    assert_eq!(rows(&folder, "a.mp4#SCEN", "labels")[0], json!(["SNOW"]));
    assert!(folder.report("sets a.mp4#SCEN").contains("damaged in 1 of"));
    assert!(refusal(&folder, "sets a.mp4#DISP").contains("compressed"));

    for suffix in ["", "#sound --sample 0=window:2 --fps 2"] {
        let sets = |file: &str| folder.syncview(&format!("sets {file}{suffix}"));
        assert_eq!(sets("a.mp4"), sets("plain.mp4"));
    }
}
