//! Labels over time: tables with starts and ends, and subtitles.

use serde_json::{Value, json};
use syncview::{FrameSet, Rate, Session, Time};

use crate::support::{Folder, H264, SYNCVIEW, tools};

/// What each set of the clip has of [`TABLE`], by the label's first letter.
const EXPECTED: &str = ".....www..rrrrr.....";
const TABLE: &str = "start,end,label\n0.5,0.8,walk\n1.0,1.5,run\n";
const SRT: &str = "1\n00:00:00,500 --> 00:00:00,800\n<i>walk</i>\n\n\
                   2\n00:00:01,000 --> 00:00:01,500\nrun,\nà 2 < 3\n";

/// A folder with a clip of 20 frames in two seconds, and a file of labels.
fn folder_with(name: &str, labels: impl AsRef<[u8]>) -> Folder {
    let folder = Folder::new();
    folder.clip(0..20, "10", &format!("{H264} a.mp4"));
    folder.write(name, labels);
    folder
}

/// The first letter of each set's label, or a point, for the last input.
fn initials(folder: &Folder, arguments: &str) -> String {
    let initial = |set: &Value| {
        let slot = set["inputs"].as_array().unwrap().last().unwrap();
        let text = slot["labels"][0].as_str();
        assert_eq!(text.is_none(), slot["state"] == "missing", "{set}");
        text.map_or('.', |text| text.chars().next().unwrap())
    };
    let sets = folder.json(&format!("sets {arguments}"));
    sets.iter().map(initial).collect()
}

fn refusal(folder: &Folder, arguments: &str) -> String {
    let output = folder.command(SYNCVIEW, arguments).output().unwrap();
    assert!(!output.status.success(), "{arguments}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn labels_are_read_however_their_times_are_written() {
    let vtt = "WEBVTT\n\nNOTE a\n\n00:00.500 --> 00:00.800 line:0\n<v A>walk\n\n\
               second\n00:01.000 --> 00:01.500\nrun\n";
    let json_lines = r#"{"label":"walk","start":0.5,"end":0.8}
                        {"label":"run","start":1,"end":1.5}"#;
    let files = [
        ("t.csv", TABLE),
        (
            "t.csv",
            "label;Start Time (s);End Time (s)\nrun;1;1,5\nwalk;0,5;0,8",
        ),
        (
            "t.csv",
            "begin_ms,stop_ms,label\n500,800,walk\n1000,1500,run",
        ),
        (
            "t.tsv",
            "onset\tduration\ttrial_type\n0.5\t0.3\twalk\n1\t0.5\trun\n1.7\tn/a\tx",
        ),
        (
            "t.csv",
            "onset,offset,label\n0:00:00.5,0:00:00.8,walk\n0:00:01,0:00:01.5,run",
        ),
        ("t.csv", "0.5,0.8,walk\n1.0,1.5,run"),
        (
            "t.txt",
            "0.500000\t0.800000\twalk \"a\n\\\t20.0\t90.0\n1.000000\t1.500000\trun 2 3",
        ),
        ("t.jsonl", json_lines),
        ("t.srt", SRT),
        ("t.vtt", vtt),
    ];
    let folder = folder_with("f.csv", "start_frame,end_frame,label\n5,8,walk\n10,15,run");
    for (name, text) in files {
        folder.write(name, text);
        assert_eq!(
            initials(&folder, &format!("a.mp4 {name}")),
            EXPECTED,
            "{text}"
        );
    }
    assert!(refusal(&folder, "sets a.mp4 f.csv").contains("--input-rate 1=R"));
    assert_eq!(initials(&folder, "a.mp4 f.csv --input-rate 1=10"), EXPECTED);
}

#[test]
fn labels_have_no_say_in_where_sets_are() {
    let folder = folder_with("t.csv", TABLE);
    for options in [
        "--span overlap",
        "--tolerance 1ms",
        "--match nearest",
        "--lead 0",
        "--align timestamps",
    ] {
        let found = initials(&folder, &format!("a.mp4 t.csv {options}"));
        assert_eq!(found, EXPECTED, "{options}");
    }
    assert_eq!(initials(&folder, "a.mp4 t.csv --complete"), "wwwrrrrr");
    let moved = initials(&folder, "a.mp4 t.csv --offset 1=7f");
    assert_eq!(moved, "............www..rrr");

    assert_eq!(initials(&folder, "t.csv --fps 10"), EXPECTED[..15]);
    assert_eq!(initials(&folder, "t.csv"), "wr");
    assert_eq!(initials(&folder, "a.mp4 t.csv --lead 1"), "wr");
    folder.write("s.csv", "time_s,x\n0,1\n0.5,2\n1,3\n");
    assert_eq!(folder.json("sets t.csv s.csv").len(), 3);
}

#[test]
fn a_label_inside_another_interrupts_it() {
    let folder = folder_with("t.csv", "start,end,label\n0.5,0.8,inner\n0.2,60,outer\n");
    assert_eq!(initials(&folder, "a.mp4 t.csv"), "..oooiiioooooooooooo");
    assert!(folder.report("sets a.mp4 t.csv").contains("inside another"));
}

#[test]
fn labels_with_dates_are_placed_by_a_recording_that_has_dates() {
    let table = "start,end,label\n\
                 2025-06-19T08:00:00.5Z,2025-06-19T08:00:00.8Z,walk\n\
                 2025-06-19T08:00:01Z,2025-06-19T08:00:01.5Z,run\n";
    let folder = folder_with("t.csv", table);
    folder.write("t.srt", SRT);
    let times = (0..20).map(|frame| format!("2025-06-19T08:00:0{}.{}Z\n", frame / 10, frame % 10));
    folder.write("times.csv", times.collect::<String>());

    for labels in ["t.csv", "t.srt"] {
        for align in ["start", "timestamps"] {
            let arguments = format!("a.mp4 {labels} --timestamps 0=times.csv --align {align}");
            assert_eq!(initials(&folder, &arguments), EXPECTED, "{arguments}");
        }
    }
    let report = folder.report("sets a.mp4 t.csv");
    assert!(report.contains("first label is put at 0"), "{report}");
}

#[test]
fn shards_seeks_and_random_access_give_the_sets_of_a_whole_run() {
    let folder = folder_with("t.csv", TABLE);
    for options in ["", "--complete"] {
        let command = format!("sets a.mp4 t.csv {options}");
        let shards = (0..7).map(|shard| folder.syncview(&format!("{command} --shard {shard}/7")));
        assert_eq!(shards.collect::<String>(), folder.syncview(&command));
    }

    let describe = |set: FrameSet| {
        let slot = &set.slots[1];
        let tensor = slot.value().and_then(|frame| frame.tensor());
        (
            set.number,
            slot.state,
            tensor.map(|it| it.labels().to_vec()),
        )
    };
    let builder = Session::builder().fps(Rate::new(10, 1).unwrap());
    let builder = builder
        .input(folder.path("a.mp4"))
        .input(folder.path("t.csv"));
    let mut session = builder.clone().open().unwrap();
    let whole: Vec<_> = session.by_ref().map(|set| describe(set.unwrap())).collect();
    let mut recording = builder.open_recording().unwrap();
    assert_eq!(recording.len(), whole.len());
    let walk = recording.get(5).unwrap().slots[1]
        .value()
        .unwrap()
        .elapsed();
    assert_eq!(walk, Time::from_millis(500));
    for (position, expected) in whole.iter().enumerate().rev() {
        session
            .seek(Time::from_millis(100 * position as i64))
            .unwrap();
        assert_eq!(&describe(session.next().unwrap().unwrap()), expected);
        assert_eq!(&describe(recording.get(position).unwrap()), expected);
    }
}

#[test]
fn subtitle_tracks_keep_their_place_against_the_pictures() {
    let folder = folder_with("t.srt", SRT);
    for (codec, name) in [("srt", "s.mkv"), ("ass", "ass.mkv"), ("webvtt", "v.mkv")] {
        folder.ffmpeg(&format!(
            "-i a.mp4 -i t.srt -c:v copy -c:s {codec} -output_ts_offset 7 {name}"
        ));
    }
    folder.ffmpeg("-i a.mp4 -i t.srt -c:v copy -c:s mov_text s.mp4");
    for name in ["s.mkv", "ass.mkv", "v.mkv", "s.mp4"] {
        let inputs = format!("{name} {name}#subtitles");
        assert_eq!(initials(&folder, &inputs), EXPECTED, "{name}");
        let sets = folder.json(&format!("sets {inputs}"));
        assert_eq!(sets[10]["inputs"][1]["labels"], json!(["run,\nà 2 < 3"]));
    }
    assert!(refusal(&folder, "sets a.mp4#subtitles").contains("has no subtitles"));
}

#[test]
fn a_time_column_makes_instants_of_the_rows() {
    let folder = folder_with(
        "t.csv",
        "start_time,duration,label\n0.5,0.1,walk\n1.0,0.1,run",
    );
    assert_eq!(initials(&folder, "a.mp4 t.csv"), ".....w....r.........");
    let held = initials(&folder, "a.mp4 t.csv --time-column 1=start_time");
    assert_eq!(held, "wwwwwrrrrrrrrrrrrrrr");

    for table in [
        "time,start,end\n0.0,1,2\n0.1,1,2",
        "host_time,start,stop\n0.0,0,1\n0.1,0,1",
        "0.0,5,a\n0.1,7,b\n0.2,6,c",
        "0.000000\t1.000000\t0.500000\n0.100000\t1.000000\t0.500000",
    ] {
        folder.write("s.csv", table);
        let probed = folder.json("probe --json s.csv");
        assert_eq!(probed[0]["inputs"][0]["has_ends"], false, "{table}");
    }
}

#[test]
fn mistakes_are_refused_with_their_lines() {
    let folder = folder_with("t.csv", TABLE);
    assert!(refusal(&folder, "sets a.mp4 t.csv --unique").contains("unique sets"));
    for (name, text, words) in [
        (
            "b.csv",
            "start,end,label\n0.5,1,a\n3,2,b",
            ["3", "ends 1 s before"],
        ),
        (
            "b.csv",
            "start,end,label\n0.5,1,a\n3,,b",
            ["3", "not a time"],
        ),
        (
            "b.csv",
            "start,end,label\n500,1500,a",
            ["unit", "--time-unit 0="],
        ),
        (
            "b.srt",
            "1\n00:00:01,000 -> 00:00:02,000\na",
            ["2", "not a start"],
        ),
        (
            "b.txt",
            "\t1.000000\ta\n2.000000\t3.000000\tb",
            ["b.txt:1", "lacks its start"],
        ),
        ("b.srt", "words", ["b.srt", "no subtitle"]),
    ] {
        folder.write(name, text);
        let message = refusal(&folder, &format!("sets {name}"));
        assert!(words.iter().all(|it| message.contains(it)), "{message}");
    }
}

#[test]
fn tensors_have_the_texts_as_an_array() {
    let table = "start,end,label,score,who\n0.5,0.8,walk,3,é\n1.0,1.5,run,4,b\n";
    let folder = folder_with("t.csv", table);
    folder.syncview("tensors a.mp4 t.csv --size 8x8 --fps 2 -o out");
    folder.write(
        "read.py",
        "import json, numpy\n\
         names = ['out/input1_labels.npy', 'out/input1.npy']\n\
         print(json.dumps([numpy.load(name).tolist() for name in names]))",
    );
    let printed = folder.run(tools::venv("python").to_str().unwrap(), "read.py");
    let arrays: Value = serde_json::from_slice(&printed.stdout).unwrap();
    let texts = json!([["", ""], ["walk", "é"], ["run", "b"], ["", ""]]);
    assert_eq!(arrays, json!([texts, [[0.0], [3.0], [4.0], [0.0]]]));
}

#[test]
fn the_tile_shows_the_text_while_there_is_one() {
    let folder = folder_with("t.csv", TABLE);
    folder.syncview("a.mp4 t.csv --layout row --size 256x64 --backend cpu -o out.y4m");
    let tiles = folder.ffmpeg("-i out.y4m -vf crop=120:64:136:0 -pix_fmt gray -f rawvideo -");
    let tiles: Vec<&[u8]> = tiles.chunks(120 * 64).collect();
    let has_ink = tiles.iter().map(|tile| tile.iter().any(|&it| it > 128));
    assert!(has_ink.eq(EXPECTED.chars().map(|initial| initial != '.')));
    assert_ne!(tiles[5], tiles[10]);
}
