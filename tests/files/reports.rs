//! The text that scripts and people read.

use serde_json::json;

use crate::support::{Folder, H264};

fn with_clips() -> Folder {
    let folder = Folder::new();
    folder.clip(0..4, "10", &format!("{H264} a.mp4"));
    folder.clip(0..1, "5", &format!("{H264} -output_ts_offset 10 b.mkv"));
    folder
}

#[test]
fn sets_prints_json_lines_or_csv() {
    let folder = with_clips();
    let expected = r#"{"set":0,"time_ns":0,"inputs":[{"state":"fresh","frame":0,"pts_ns":0,"skew_ns":0},{"state":"missing"}]}
{"set":1,"time_ns":100000000,"inputs":[{"state":"fresh","frame":1,"pts_ns":100000000,"skew_ns":0},{"state":"fresh","frame":0,"pts_ns":10000000000,"skew_ns":10000000}]}
"#;
    assert_eq!(
        folder.syncview("sets a.mp4 b.mkv --offset 1=110ms --duration 0.2"),
        expected
    );
    let expected =
        "set,time_ns,state_0,frame_0,pts_ns_0,skew_ns_0,state_1,frame_1,pts_ns_1,skew_ns_1
0,0,fresh,0,0,0,missing,,,
1,100000000,fresh,1,100000000,0,fresh,0,10000000000,10000000
2,200000000,fresh,2,200000000,0,held,0,10000000000,-90000000
3,300000000,fresh,3,300000000,0,ended,0,10000000000,-190000000
";
    assert_eq!(
        folder.syncview("sets a.mp4 b.mkv --offset 1=110ms --format csv"),
        expected
    );
}

#[test]
fn the_summary_names_the_back_end_and_counts_each_inputs_frames() {
    let report = with_clips().report("a.mp4 b.mkv --offset 1=110ms --discard --backend gpu");
    let lines: Vec<_> = report
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    assert!(
        lines[0].starts_with("discarded 4 sets at 256x72") && lines[0].contains("back end gpu ("),
        "{report}"
    );
    let table = [
        "input fresh held ended skipped missing worst skew",
        "0: a.mp4 4 0 0 0 0 0.000 ms",
        "1: b.mkv 1 1 1 0 1 -90.000 ms",
    ];
    assert_eq!(lines[1..], table);
}

#[test]
fn probe_tells_how_a_file_will_be_read() {
    let folder = Folder::new();
    let tags = "format=yuv420p10le,setparams=colorspace=bt2020nc:color_trc=arib-std-b67:color_primaries=bt2020";
    folder.clip(
        0..45,
        "30000/1001",
        &format!("-f lavfi -i sine=d=1 -vf setsar=2,{tags} -c:v libx264 a.mp4"),
    );
    folder.orient("a.mp4", crate::support::CLOCKWISE, "phone.mp4");
    let input = &folder.json("probe phone.mp4 --json")[0]["inputs"][0];
    let expected = json!({
        "codec": "h264", "width": 128, "height": 72, "display_width": 72, "display_height": 256, "rotation": 90, "bits": 10,
        "matrix": "bt2020", "range": "limited", "transfer": "hlg", "rate": "30000/1001", "variable_rate": false,
        "frames": 45, "duration_ns": 1_501_500_000, "audio_stream": 1,
    });
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(key, value)| assert_eq!(&input[key], value, "{key}"));
    let text = folder.syncview("probe phone.mp4");
    assert!(
        text.contains("turned 90° clockwise, shown as 72x256")
            && text.contains("45 frames in 00:01.502"),
        "{text}"
    );
}

#[test]
fn doctor_lists_what_is_there_and_what_is_not() {
    let text = Folder::new().syncview("doctor");
    assert!(
        ["h264", ".mp4", "vulkan", "draws on the", "no display"]
            .iter()
            .all(|word| text.contains(word)),
        "{text}"
    );
}
