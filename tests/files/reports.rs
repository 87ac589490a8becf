//! The text that scripts and people read.

use serde_json::json;

use crate::support::{CLOCKWISE, Folder, H264};

/// The inputs of [`two_clips`], with the second's only frame at 110 ms. It is missing from the
/// first set, fresh in the second, held in the third and ended in the last.
const INPUTS: &str = "a.mp4 b.mkv --offset 1=110ms";

/// Four frames of 100 ms each, and one frame of 200 ms whose own timestamp is 10 s.
fn two_clips() -> Folder {
    let folder = Folder::new();
    folder.clip(0..4, "10", &format!("{H264} a.mp4"));
    folder.clip(0..1, "5", &format!("{H264} -output_ts_offset 10 b.mkv"));
    folder
}

#[test]
fn sets_prints_json_lines() {
    let expected = concat!(
        r#"{"set":0,"time_ns":0,"inputs":["#,
        r#"{"state":"fresh","frame":0,"pts_ns":0,"skew_ns":0},"#,
        r#"{"state":"missing"}]}"#,
        "\n",
        r#"{"set":1,"time_ns":100000000,"inputs":["#,
        r#"{"state":"fresh","frame":1,"pts_ns":100000000,"skew_ns":0},"#,
        r#"{"state":"fresh","frame":0,"pts_ns":10000000000,"skew_ns":10000000}]}"#,
        "\n",
    );
    let printed = two_clips().syncview(&format!("sets {INPUTS} --duration 0.2"));
    assert_eq!(printed, expected);
}

#[test]
fn sets_prints_csv() {
    let expected = "\
        set,time_ns,state_0,frame_0,pts_ns_0,skew_ns_0,state_1,frame_1,pts_ns_1,skew_ns_1\n\
        0,0,fresh,0,0,0,missing,,,\n\
        1,100000000,fresh,1,100000000,0,fresh,0,10000000000,10000000\n\
        2,200000000,fresh,2,200000000,0,held,0,10000000000,-90000000\n\
        3,300000000,fresh,3,300000000,0,ended,0,10000000000,-190000000\n";
    let printed = two_clips().syncview(&format!("sets {INPUTS} --format csv"));
    assert_eq!(printed, expected);
}

/// A line of a table, without the spaces that align its columns.
fn unaligned(line: &str) -> String {
    let words: Vec<&str> = line.split_whitespace().collect();
    words.join(" ")
}

#[test]
fn the_summary_names_the_back_end_and_counts_each_inputs_frames() {
    let report = two_clips().report(&format!("{INPUTS} --discard --backend gpu"));
    let (heading, table) = report.split_once('\n').unwrap();
    assert!(
        heading.starts_with("discarded 4 sets at 256x72"),
        "{report}"
    );
    assert!(heading.contains("back end gpu ("), "{report}");

    let rows: Vec<String> = table.lines().map(unaligned).collect();
    let expected = [
        "input fresh held ended skipped missing worst skew",
        "0: a.mp4 4 0 0 0 0 0.000 ms",
        "1: b.mkv 1 1 1 0 1 -90.000 ms",
    ];
    assert_eq!(rows, expected);
}

#[test]
fn probe_tells_how_a_file_will_be_read() {
    // A clip as a phone records it, turned and in 10-bit HLG, and with pixels twice as wide as
    // they are high.
    let folder = Folder::new();
    let filters = "setsar=2,format=yuv420p10le,\
                   setparams=colorspace=bt2020nc:color_trc=arib-std-b67:color_primaries=bt2020";
    let output = format!("-f lavfi -i sine=d=1 -vf {filters} -c:v libx264 a.mp4");
    folder.clip(0..45, "30000/1001", &output);
    folder.orient("a.mp4", CLOCKWISE, "phone.mp4");

    let input = &folder.json("probe phone.mp4 --json")[0]["inputs"][0];
    let expected = json!({
        "codec": "h264",
        "width": 128,
        "height": 72,
        "display_width": 72,
        "display_height": 256,
        "rotation": 90,
        "bits": 10,
        "matrix": "bt2020",
        "range": "limited",
        "transfer": "hlg",
        "rate": "30000/1001",
        "variable_rate": false,
        "frames": 45,
        "duration_ns": 1_501_500_000,
        "audio_stream": 1,
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&input[key], value, "{key}");
    }

    let text = folder.syncview("probe phone.mp4");
    for phrase in [
        "turned 90° clockwise, shown as 72x256",
        "45 frames in 00:01.502",
        "bt2020 matrix, limited range, bt2020 primaries, hlg (tone-mapped)",
    ] {
        assert!(text.contains(phrase), "{phrase:?} is not in: {text}");
    }
}

#[test]
fn doctor_lists_what_is_there_and_what_is_not() {
    // Tests have a software Vulkan driver, and run without a display.
    let text = Folder::new().syncview("doctor");
    for phrase in ["h264", ".mp4", "vulkan", "draws on the", "no display"] {
        assert!(text.contains(phrase), "{phrase:?} is not in: {text}");
    }
}
