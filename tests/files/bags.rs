//! MCAP files and ROS bags, which `tests/python/bags.py` writes with the formats' own libraries.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::{Value, json};
use syncview::{Input, Session, StreamKind, Time};

use crate::support::{Folder, SYNCVIEW, tools};

const FRAMES: u32 = 30;
const ROWS: usize = 150;
const FIRST_STAMP: i64 = 1_700_000_000_123_456_789;
const FRAME_NS: i64 = 100_000_000;
const ROW_NS: i64 = 20_000_000;
const LOG_DELAY: i64 = 7_000_000_001;

/// Writes recordings of a clip, and gives what the script prints.
fn write(folder: &Folder, clip: &str, names: &[&str]) -> String {
    let path_of = |name: &&str| folder.path(name).to_str().unwrap().to_owned();
    let paths = Vec::from_iter([clip].iter().chain(names).map(path_of));
    tools::python("bags.py", &Vec::from_iter(paths.iter().map(String::as_str)))
}

fn folder_with_frames() -> Folder {
    let folder = Folder::new();
    folder.clip(0..FRAMES, "10", "-f rawvideo frames");
    folder
}

fn recorded(names: &[&str]) -> Folder {
    let folder = folder_with_frames();
    write(&folder, "frames", names);
    folder
}

/// What each frame or row of one input gives to its set.
fn samples(folder: &Folder, words: &str) -> Vec<Value> {
    let sets = folder.json(&format!("sets {words} --lead 0"));
    sets.iter().map(|set| set["inputs"][0].clone()).collect()
}

fn stamps(folder: &Folder, words: &str) -> Vec<i64> {
    let stamp = |sample: &Value| sample["pts_ns"].as_i64().unwrap();
    samples(folder, words).iter().map(stamp).collect()
}

fn frame_stamps(numbers: Range<u32>) -> Vec<i64> {
    Vec::from_iter(numbers.map(|number| FIRST_STAMP + i64::from(number) * FRAME_NS))
}

fn row_stamps() -> Vec<i64> {
    Vec::from_iter((0..ROWS as i64).map(|number| FIRST_STAMP + number * ROW_NS))
}

/// The numbers that one input's pictures show in an export.
fn shown(folder: &Folder, words: &str) -> Vec<u32> {
    folder.syncview(&format!("{words} --backend cpu --overwrite -o out.y4m"));
    let numbers = folder.numbers("out.y4m", 1);
    numbers.iter().map(|tiles| tiles[0].unwrap()).collect()
}

fn refusal(folder: &Folder, words: &str) -> String {
    let output = folder.command(SYNCVIEW, words).output().unwrap();
    assert!(!output.status.success(), "{words}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn every_way_of_storing_gives_the_values_and_stamps_that_rosbags_reads() {
    let names = [
        "reference.mcap",
        "zstd.mcap",
        "lz4-shuffled.mcap",
        "zstd-unindexed.mcap",
        "unchunked.mcap",
        "plain.bag",
        "bz2.bag",
        "lz4-shuffled.bag",
        "ros2.bag",
        "file",
        "message",
        "mcap-file",
        "mcap-message",
        "split",
        "journal",
    ];
    let folder = folder_with_frames();
    let expected: Vec<Value> = serde_json::from_str(&write(&folder, "frames", &names)).unwrap();
    assert_eq!(expected.len(), ROWS);

    for name in names.into_iter().chain(["ros2.bag/ros2.bag.db3"]) {
        let inputs = format!("{name}#/imu {name} --columns 0=angular_velocity --lead 0");
        let sets = folder.json(&format!("sets {inputs} --match previous"));
        assert_eq!(sets.len(), ROWS, "{name}");
        for (number, set) in sets.iter().enumerate() {
            let [imu, cameras @ ..] = &set["inputs"].as_array().unwrap()[..] else {
                panic!("{set}");
            };
            let values = &imu["values"];
            let row = json!([imu["pts_ns"], values[0], values[1], values[2]]);
            assert_eq!(row, expected[number], "{name}");
            let stamp = FIRST_STAMP + number as i64 / 5 * FRAME_NS;
            let stamps = Vec::from_iter(cameras.iter().map(|it| &it["pts_ns"]));
            assert_eq!(stamps, [stamp, stamp], "{name}");
        }
    }
    let files_in = |name| folder.path(name).read_dir().unwrap().count();
    assert_eq!([files_in("ros2.bag"), files_in("journal")], [2, 3]);
}

#[test]
fn topics_are_listed_with_the_difference_of_their_clocks() {
    let folder = recorded(&["foreign.mcap"]);
    let streams = Input::new(folder.path("foreign.mcap")).streams().unwrap();
    let listed = streams.iter().map(|it| (&*it.name, it.kind, it.count));
    let expected = [
        ("/imu", StreamKind::Table, ROWS as u64),
        ("/left", StreamKind::Video, FRAMES.into()),
        ("/other", StreamKind::Other, 1),
        ("/right", StreamKind::Video, FRAMES.into()),
    ];
    assert_eq!(Vec::from_iter(listed), expected);
    assert_eq!(streams[1].log_delay, Some(Time::from_nanos(LOG_DELAY)));

    let unknown = refusal(&folder, "sets foreign.mcap#/gps");
    assert!(unknown.contains("/imu, /left, /other, /right"), "{unknown}");
    let unsupported = refusal(&folder, "sets foreign.mcap#/other");
    assert!(unsupported.contains("flatbuffer"), "{unsupported}");
}

#[test]
fn pictures_and_rows_are_the_same_after_a_seek() {
    let names = ["zstd-shuffled.mcap", "lz4.bag", "split"];
    let folder = recorded(&names);
    for name in names {
        for topic in ["/imu", "/left"] {
            let all = samples(&folder, &format!("{name}#{topic}"));
            let last = samples(&folder, &format!("{name}#{topic} --start 2.7"));
            let place = |sample: &Value| (sample["frame"].clone(), sample["pts_ns"].clone());
            let expected = all[all.len() * 9 / 10..].iter().map(place);
            assert!(last.iter().map(place).eq(expected), "{name}#{topic}");
        }
        let seen = shown(&folder, &format!("{name}#/right --start 2.7"));
        assert_eq!(seen, [27, 28, 29], "{name}");
    }
    assert_eq!(shown(&folder, "lz4.bag#/left --fps 1"), [0, 10, 20]);
}

#[test]
fn any_set_can_be_asked_for() {
    let folder = recorded(&["zstd-shuffled.mcap"]);
    let topic = |name| folder.path(format!("zstd-shuffled.mcap#{name}"));
    let builder = Session::builder()
        .input(topic("/left"))
        .input(topic("/imu"));
    let mut recording = builder.open_recording().unwrap();
    let frames = folder.read("frames");
    let frames = Vec::from_iter(frames.chunks(frames.len() / FRAMES as usize));
    for number in [17, 3, 29, 4, 0] {
        let set = recording.get(number).unwrap();
        let [picture, row] = [0, 1].map(|input| set.slots[input].value().unwrap());
        let plane = picture.video().unwrap().planes().next().unwrap();
        assert_eq!(&plane.data[..frames[number].len()], frames[number]);
        assert_eq!(row.tensor().unwrap().values()[13], 5.0 * number as f64);
    }
}

#[test]
fn chunks_are_read_once_for_all_topics_and_a_seek_reads_few() {
    let folder = Folder::new();
    folder.clip(0..300, "10", "-f rawvideo frames");
    write(&folder, "frames", &["zstd.mcap"]);
    let blocks_read = |words: &str| {
        let mut command = folder.command(SYNCVIEW, &format!("sets {words}"));
        let output = command.env("RUST_LOG", "syncview=trace").output().unwrap();
        assert!(output.status.success());
        let log = String::from_utf8(output.stderr).unwrap();
        let reads = log.split("reading block ").skip(1);
        Vec::from_iter(reads.map(|rest| rest.split(' ').next().unwrap().parse::<u32>().unwrap()))
    };

    // The first few are also looked at to describe the topics.
    let mut reads = blocks_read("zstd.mcap zstd.mcap#/imu");
    reads.retain(|&block| block > 4);
    assert!(reads.len() > 80, "{reads:?}");
    assert_eq!(reads.len(), HashSet::<&u32>::from_iter(&reads).len());

    let late = HashSet::<u32>::from_iter(blocks_read("zstd.mcap#/imu --start 29.5"));
    assert!(late.len() < reads.len() / 3, "{late:?}");
}

#[test]
fn odd_stamps_are_put_in_order_or_refused_with_a_cure() {
    let names = ["swapped", "zero", "repeated", "unstamped", "reset"];
    let names = names.map(|name| format!("{name}.mcap"));
    let folder = recorded(&names.each_ref().map(String::as_str));
    for (topic, regular) in [("/imu", row_stamps()), ("/left", frame_stamps(0..FRAMES))] {
        let stamps_of = |name: &str| stamps(&folder, &format!("{name}.mcap#{topic}"));
        assert_eq!(stamps_of("swapped"), regular);
        assert_eq!(stamps_of("zero"), regular);
        let logged = Vec::from_iter(regular.iter().map(|stamp| stamp + LOG_DELAY));
        assert_eq!(stamps_of("unstamped"), logged);
        let mut repeated = regular.clone();
        repeated[5] = regular[4];
        assert_eq!(stamps_of("repeated"), repeated);

        let error = refusal(&folder, &format!("sets reset.mcap#{topic}"));
        assert!(error.contains("--clock log"), "{error}");
        let cured = stamps(&folder, &format!("reset.mcap#{topic} --clock log"));
        assert_eq!(cured, logged);
    }
}

#[test]
fn a_check_is_told_of_odd_stamps_and_of_damage() {
    let names = ["clean.mcap", "swapped.mcap", "repeated.mcap", "reset.mcap"];
    let folder = recorded(&names);
    let mut bytes = folder.read("clean.mcap");
    let middle = bytes.len() / 2;
    folder.write("cut.mcap", &bytes[..middle]);
    bytes[middle] ^= 1;
    folder.write("flipped.mcap", bytes);

    folder.syncview("check clean.mcap");
    for (name, kind) in [
        ("swapped", "backwards"),
        ("repeated", "repeated_stamp"),
        ("reset", "backwards"),
        ("cut", "damage"),
        ("flipped", "damage"),
    ] {
        for topic in ["/imu", "/left"] {
            let words = format!("check {name}.mcap#{topic} --json");
            let output = folder.command(SYNCVIEW, &words).output().unwrap();
            let report: Value = serde_json::from_slice(&output.stdout).unwrap();
            let findings = report["findings"].as_array().unwrap();
            let is_found = findings.iter().any(|finding| finding["kind"] == kind);
            assert!(is_found, "{words}: {report}");
        }
    }
}

#[test]
fn a_picture_that_is_too_short_is_skipped_with_a_warning() {
    let folder = recorded(&["short.mcap"]);
    let mut expected = frame_stamps(0..FRAMES);
    expected.remove(3);
    assert_eq!(stamps(&folder, "short.mcap#/left"), expected);
    let report = folder.report("short.mcap#/left --backend cpu --discard");
    assert!(report.contains("frame 3 is skipped"), "{report}");
}

#[test]
fn a_file_that_is_cut_off_gives_what_it_holds_with_a_warning() {
    let names = ["a.mcap", "lz4.mcap", "unchunked.mcap", "a.bag", "bz2.bag"];
    let folder = recorded(&[&names[..], &["a"]].concat());
    for name in names.into_iter().chain(["a/a.db3"]) {
        let whole = folder.read(name);
        folder.write(name, &whole[..whole.len() * 2 / 3]);
        let kept = stamps(&folder, &format!("{name}#/left"));
        assert!((10..FRAMES as usize).contains(&kept.len()), "{name}");
        assert_eq!(kept, frame_stamps(0..kept.len() as u32), "{name}");
        let report = folder.report(&format!("sets {name} {name}#/imu"));
        assert_eq!(report.matches("is cut off").count(), 1, "{name}: {report}");
    }
}

#[test]
fn a_chunk_that_a_ros_1_recorder_never_closed_is_read() {
    let folder = recorded(&["a.bag"]);
    let mut bytes = folder.read("a.bag");
    let mut zero_after_last = |field: &[u8], count: usize| {
        let mut places = bytes.windows(field.len());
        let value = places.rposition(|it| it == field).unwrap() + field.len();
        bytes[value..value + count].fill(0);
    };
    zero_after_last(b"index_pos=", 8);
    // The length of the chunk's data follows its size.
    zero_after_last(b"size=", 8);
    folder.write("a.bag", bytes);
    assert_eq!(stamps(&folder, "a.bag#/imu"), row_stamps());
}

#[test]
fn a_folder_that_lacks_a_listed_file_gives_the_others_with_a_warning() {
    let folder = recorded(&["split"]);
    let metadata = "bag:\n  relative_file_paths: [split/part_0.db3, gone.db3]\n";
    folder.write("split/metadata.yaml", metadata);
    assert_eq!(stamps(&folder, "split#/left"), frame_stamps(0..3));
    let report = folder.report("sets split");
    assert!(report.contains("gone.db3 cannot be read"), "{report}");
}

#[test]
fn compressed_video_plays_and_seeks() {
    // Without a global header, every keyframe has its parameter sets.
    let annex_b = "-f mpegts";
    let encoders = [
        format!("libx264 -bf 2 -x264-params b-adapt=0:scenecut=0 {annex_b}"),
        format!("libx265 -x265-params log-level=0:scenecut=0:open-gop=0 {annex_b}"),
        "libvpx-vp9 -deadline realtime -cpu-used 8 -f ivf".to_owned(),
        "libaom-av1 -usage realtime -cpu-used 8 -f ivf".to_owned(),
    ];
    for encoder in encoders {
        let folder = Folder::new();
        let output = format!("-pix_fmt yuv420p -g 10 -keyint_min 10 -c:v {encoder} clip");
        folder.clip(0..60, "10", &output);
        let names = ["coded.mcap", "coded-late.mcap", "coded-rising.mcap"];
        write(&folder, "clip", &names);

        assert_eq!(stamps(&folder, "coded.mcap"), frame_stamps(0..60));
        assert_eq!(stamps(&folder, "coded-late.mcap"), frame_stamps(10..60));
        let report = folder.report("sets coded-late.mcap --duration 0.1");
        assert!(!report.contains(" @ 0x"), "FFmpeg's log shows: {report}");
        for name in ["coded.mcap", "coded-rising.mcap"] {
            let seen = shown(&folder, &format!("{name} --start 5.7"));
            assert_eq!(seen, [57, 58, 59], "{name} of {encoder}");
        }
    }
}

/// Damages recordings at random, and reads them. That may fail, but must not panic or hang.
fn read_damaged(seeds: Range<u64>) {
    let folder = Folder::new();
    folder.clip(0..6, "10", "-f rawvideo frames");
    let names = ["a.mcap", "zstd.mcap", "unchunked.mcap", "a.bag", "lz4.bag"];
    write(&folder, "frames", &[&names[..], &["a"]].concat());
    let names = [&names[..], &["a/a.db3"]].concat();
    let originals = Vec::from_iter(names.iter().map(|name| folder.read(name)));

    let mut opened = 0;
    for seed in seeds.clone() {
        let mut random = fastrand::Rng::with_seed(seed);
        let choice = random.usize(..names.len());
        folder.write(names[choice], damaged(&originals[choice], &mut random));
        println!("seed {seed}");

        let topic = |name| folder.path(format!("{}#{name}", names[choice]));
        let builder = Session::builder()
            .input(topic("/left"))
            .input(topic("/imu"));
        let start = Time::from_millis(random.i64(0..2) * 400);
        if let Ok(session) = builder.start(start).open() {
            // A damaged stamp can be years from the others.
            session.take(20).take_while(Result::is_ok).for_each(drop);
            opened += 1;
        }
    }
    assert!(opened > seeds.count() / 4, "only {opened} could be opened");
}

fn damaged(original: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..random.usize(1..6) {
        // Headers and indexes are at the ends.
        let reach = bytes.len().min(random.usize(8..8000));
        let at = match random.u8(..3) {
            0 => random.usize(..reach),
            1 => bytes.len() - 1 - random.usize(..reach),
            _ => random.usize(..bytes.len()),
        };
        let run = at..bytes.len().min(at + random.usize(1..9));
        match random.u8(..8) {
            0 => bytes.truncate(at + 1),
            1 => bytes[run].fill(0),
            2 | 3 => bytes[run].fill(0xff),
            4 => bytes.insert(at, random.u8(..)),
            _ => bytes[at] ^= 1 << random.u8(..8),
        }
    }
    bytes
}

#[test]
fn damage_anywhere_causes_no_panic() {
    read_damaged(0..150);
}

mod slow {
    #[test]
    fn much_damage_anywhere_causes_no_panic() {
        super::read_damaged(1000..6000);
    }
}

#[test]
fn a_camera_is_corrected() {
    let folder = recorded(&["zstd.mcap"]);
    let corrections = "--deinterlace 0 --crop 0=64:72:0:0 --filter 0=pad=128:72";
    let words = format!("zstd.mcap#/left {corrections} --start 0.8 --duration 0.3");
    // Only the two lowest bits of the number plus one are left.
    assert_eq!(shown(&folder, &words), [0, 1, 2]);
    folder.syncview("check zstd.mcap --flip 0=h");
}
