//! The streams of a recording are ordinary inputs, which share its clock.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use syncview::{Input, Session};

use crate::bad_input::refused;
use crate::support::{Folder, H264, SYNCVIEW, tools};

/// The recorder's clock at the start, in milliseconds since 1970.
const LOG_START: u64 = 1_700_000_000_000;
const NANOS_PER_MILLI: u64 = 1_000_000;
const HEADER_DEFINITION: &str = "MSG: std_msgs/Header\nuint32 seq\ntime stamp\nstring frame_id\n";

/// ROS 1 messages, 25 a second.
struct Topic {
    name: &'static str,
    type_name: &'static str,
    /// What follows the header, as it is defined and in each message.
    fields: &'static str,
    bodies: Vec<Vec<u8>>,
    /// Since the recorder's start.
    first_millis: u64,
    /// The sensor's clock at that start.
    sensor_start: u64,
}

fn with_length(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_le_bytes(), bytes].concat()
}

fn camera(name: &'static str, first_millis: u64, pictures: &[Vec<u8>]) -> Topic {
    let body = |picture: &Vec<u8>| [with_length(b"png"), with_length(picture)].concat();
    Topic {
        type_name: "sensor_msgs/CompressedImage",
        fields: "string format\nuint8[] data",
        bodies: pictures.iter().map(body).collect(),
        ..sensor(name, first_millis)
    }
}

fn sensor(name: &'static str, first_millis: u64) -> Topic {
    let body = |value: u8| f64::from(value).to_le_bytes().to_vec();
    Topic {
        name,
        type_name: "test/Level",
        fields: "float64 level",
        bodies: (0..5).map(body).collect(),
        first_millis,
        sensor_start: LOG_START - 5,
    }
}

fn record(folder: &Folder, name: &str, topics: &[Topic]) {
    let mut writer = mcap::Writer::new(folder.create(name)).unwrap();
    for topic in topics {
        let rule = "=".repeat(80);
        let definition = format!(
            "Header header\n{}\n{rule}\n{HEADER_DEFINITION}",
            topic.fields
        );
        let schema = writer.add_schema(topic.type_name, "ros1msg", definition.as_bytes());
        let channel = writer.add_channel(schema.unwrap(), topic.name, "ros1", &BTreeMap::new());
        let channel_id = channel.unwrap();

        for (sequence, body) in (0..).zip(&topic.bodies) {
            let millis = topic.first_millis + 40 * u64::from(sequence);
            let stamp = topic.sensor_start + millis;
            let header = [0, stamp / 1000, stamp % 1000 * NANOS_PER_MILLI, 0];
            let header = header.map(|word| (word as u32).to_le_bytes()).concat();
            let log_time = (LOG_START + millis) * NANOS_PER_MILLI;
            let record = mcap::records::MessageHeader {
                channel_id,
                sequence,
                log_time,
                publish_time: log_time,
            };
            let message = [header.as_slice(), body].concat();
            writer.write_to_known_channel(&record, &message).unwrap();
        }
    }
    writer.finish().unwrap();
}

fn read_pictures(folder: &Folder, count: u32) -> Vec<Vec<u8>> {
    let read = |number| folder.read(&format!("{number}.png"));
    (1..=count).map(read).collect()
}

/// `run.mcap`, in which a sensor begins first, then the left camera, and then the right one.
fn two_cameras() -> Folder {
    let folder = Folder::new();
    folder.clip(0..4, "25", "%d.png");
    let pictures = read_pictures(&folder, 4);
    let topics = [
        camera("/right/image", 120, &pictures),
        camera("/left/image", 40, &pictures),
        sensor("/imu#1", 0),
    ];
    record(&folder, "run.mcap", &topics);
    folder
}

/// The number of the first set that has each input.
fn first_sets(folder: &Folder, words: &str) -> Vec<usize> {
    let sets = folder.json(&format!("sets {words} --fps 25"));
    let first_of = |input| {
        let has_it = |set: &Value| set["inputs"][input]["state"] == "fresh";
        sets.iter().position(has_it).unwrap()
    };
    let count = sets[0]["inputs"].as_array().unwrap().len();
    (0..count).map(first_of).collect()
}

#[test]
fn a_recording_stands_for_its_cameras_which_move_together() {
    let folder = two_cameras();
    assert_eq!(first_sets(&folder, "run.mcap"), [0, 2]);
    assert_eq!(first_sets(&folder, "run.mcap --offset 1=1f"), [0, 3]);
    std::fs::hard_link(folder.path("run.mcap"), folder.path("a#b.mcap")).unwrap();
    assert_eq!(first_sets(&folder, "run.mcap a#b.mcap#/imu#1"), [1, 3, 0]);
    let said = folder.report("sets run.mcap ./run.mcap#/imu#1");
    assert!(said.contains("1: run.mcap#/right/image"), "{said}");
    assert!(!said.contains("warning"), "{said}");

    folder.write("copy.mcap", folder.read("run.mcap"));
    assert_eq!(first_sets(&folder, "run.mcap copy.mcap#/imu#1"), [0, 2, 0]);
    folder.syncview("run.mcap --backend cpu -o out.y4m");
    assert_eq!(folder.numbers("out.y4m", 2)[3], [Some(3), Some(1)]);

    let input = Input::new(folder.path("run.mcap"));
    assert_eq!(input.streams().unwrap()[0].name, "/imu#1");
    let session = Session::builder().input(input).open().unwrap();
    assert_eq!(session.inputs().len(), 2);
}

#[test]
fn clocks_that_are_years_apart_are_cured_by_the_recorders() {
    let folder = Folder::new();
    let uptime = Topic {
        sensor_start: 9000,
        ..sensor("/b", 80)
    };
    record(&folder, "run.mcap", &[sensor("/a", 0), uptime]);
    let inputs = "run.mcap#/a run.mcap#/b";
    refused(&folder, &format!("sets {inputs}"), 1, "--clock log");
    assert_eq!(
        first_sets(&folder, &format!("{inputs} --clock log")),
        [0, 2]
    );

    let probed = &folder.json(&format!("probe {inputs} --json"))[0];
    assert_eq!(probed["inputs"][1]["duration_ns"], 200 * NANOS_PER_MILLI);
    assert_eq!(probed["streams"][0]["log_delay_ns"], 5 * NANOS_PER_MILLI);
}

#[test]
fn probe_lists_streams_where_no_camera_can_be_read() {
    let folder = Folder::new();
    record(&folder, "none.mcap", &[sensor("/imu", 0)]);
    let probed = &folder.json("probe none.mcap --json")[0];
    assert_eq!(probed["inputs"], json!([]));
    let fields = ["name", "kind", "type", "count"].map(|it| &probed["streams"][0][it]);
    assert_eq!(json!(fields), json!(["/imu", "table", "test/Level", 5]));
    refused(&folder, "sets none.mcap", 2, "/imu");
    refused(&folder, "probe none.mcap#/gps", 2, "/imu");

    let spoiled = camera("/cam", 0, &[b"\x89PNG\r\n\x1a\n and no more".to_vec()]);
    record(&folder, "bad.mcap", &[spoiled, sensor("/imu", 0)]);
    assert!(folder.syncview("probe bad.mcap").contains("test/Level"));
    let probed = &folder.json("probe bad.mcap --json")[0];
    assert!(probed["inputs"][0]["problem"].is_string(), "{probed}");
    let named = folder.command(SYNCVIEW, "probe bad.mcap#/cam").output();
    assert_eq!(named.unwrap().status.code(), Some(1));
}

#[test]
fn an_offset_that_is_found_for_one_stream_carries_the_others() {
    let folder = Folder::new();
    std::fs::copy(tools::footage("bikes.mp4"), folder.path("bikes.mp4")).unwrap();
    folder.ffmpeg(&format!("-i bikes.mp4 -frames:v 150 -s 80x34 {H264} a.mp4"));
    folder.ffmpeg("-i a.mp4 -vf trim=start_frame=40 -fps_mode passthrough %d.png");
    let pictures = read_pictures(&folder, 110);
    let topics = [
        camera("/front", 400, &pictures),
        camera("/wrist", 600, &pictures[..2]),
        sensor("/imu", 0),
    ];
    record(&folder, "run.mcap", &topics);

    let inputs = "run.mcap#/imu a.mp4 run.mcap";
    let expected = [30, 0, 40, 45];
    assert_eq!(
        first_sets(&folder, &format!("{inputs} --align motion")),
        expected
    );
    let found = &folder.json(&format!("offsets {inputs} --json"))[0];
    let options = found["options"].as_str().unwrap();
    assert_eq!(
        first_sets(&folder, &format!("{inputs} {options}")),
        expected
    );
}

#[test]
fn jobs_know_a_stream_by_its_files() {
    let folder = two_cameras();
    refused(
        &folder,
        "sets run.mcap -y -o run.mcap",
        1,
        "is also an input",
    );
    std::fs::create_dir(folder.path("bag")).unwrap();
    folder.write("bag/a.mcap", folder.read("run.mcap"));
    let listing = "rosbag2_bagfile_information:\n  relative_file_paths: [a.mcap]\n";
    folder.write("bag/metadata.yaml", listing);
    for file in ["a.mcap", "metadata.yaml"] {
        let words = format!("sets bag -y -o bag/{file}");
        refused(&folder, &words, 1, "is also an input");
    }
    folder.syncview("tensors run.mcap --size 8x8 -o out");
    let described: Value = serde_json::from_slice(&folder.read("out/syncview.json")).unwrap();
    assert_eq!(described["inputs"][0]["name"], "run.mcap#/left/image");

    folder.syncview("sets run.mcap --shard 0/2 -o part0");
    folder.write("moved.mcap", folder.read("run.mcap"));
    folder.syncview("sets moved.mcap --shard 1/2 -o part1");
    folder.syncview("merge part0 part1 -o merged");
    assert_eq!(folder.text("merged"), folder.syncview("sets run.mcap"));

    let resume = "sets run.mcap#/imu#1 --resume -o levels";
    folder.syncview(resume);
    refused(&folder, &format!("{resume} --clock log"), 1, "--clock");
    record(&folder, "run.mcap", &[sensor("/imu#1", 40)]);
    refused(&folder, resume, 1, "input 0 was");
}

#[test]
fn streams_are_compared_by_their_shared_clock() {
    let folder = two_cameras();
    let scores = &folder.json("compare run.mcap --offset 1=-2f --json")[0]["inputs"][0];
    assert_eq!(scores["identical"], true);
    assert_eq!(scores["frames"], 4);
}
