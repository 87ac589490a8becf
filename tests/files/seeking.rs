//! Seeking to a time gives the set that playing to it gives.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use syncview::sync::{Match, State};
use syncview::{FrameSet, Input, Rate, Result, Session, SessionBuilder, Time};

use crate::recording::check_recording;
use crate::support::{Folder, H264, read_number, tools};
use crate::zoo;

/// All that can be seen of a set.
#[derive(Debug, PartialEq)]
pub struct SeenSet {
    number: u64,
    pub time: Time,
    states: Vec<State>,
    skews: Vec<Time>,
    pub frames: Vec<Option<SeenFrame>>,
}

#[derive(Debug, PartialEq)]
pub struct SeenFrame {
    number: u64,
    pts: Time,
    pub number_in_pixels: Option<u32>,
}

pub fn see(set: Result<FrameSet>) -> SeenSet {
    let set = set.unwrap();
    let frames = set.slots.iter().map(|slot| {
        let sample = slot.sample.as_ref()?;
        let picture = sample.value.video().unwrap();
        Some(SeenFrame {
            number: sample.index,
            pts: sample.value.pts(),
            number_in_pixels: read_number(|x, y| picture.pixel_at([x, y]).rgb[1]),
        })
    });
    SeenSet {
        number: set.number,
        time: set.time,
        states: set.slots.iter().map(|slot| slot.state).collect(),
        skews: set.slots.iter().map(|slot| slot.skew).collect(),
        frames: frames.collect(),
    }
}

/// The number of input 0's frame in each set, once it has been checked against the pixels.
fn true_numbers(name: &str, sets: &[SeenSet]) -> Vec<Option<u32>> {
    let number_of = |set: &SeenSet| {
        let frame = set.frames[0].as_ref()?;
        let number = frame.number as u32;
        assert_eq!(frame.number_in_pixels, Some(number), "{name}: {set:?}");
        Some(number)
    };
    sets.iter().map(number_of).collect()
}

/// Plays everything. Then seeks about at random in a session that has played nothing, and checks
/// the sets there, and those of a recording. Returns what played.
fn check_seeks(name: &str, builder: SessionBuilder, seeks: usize) -> Vec<SeenSet> {
    const SETS_AFTER_A_SEEK: usize = 3;
    let mut whole = builder.clone().open().unwrap();
    let played: Vec<_> = whole.by_ref().map(see).collect();
    if whole.damaged_stretches(0) == 0 {
        check_recording(name, builder.clone(), &played, seeks);
    }

    let mut rng = fastrand::Rng::with_seed(7);
    let mut places: Vec<_> = (0..seeks).map(|_| rng.usize(..played.len())).collect();
    places.extend([played.len() - 1, 0]);

    let mut session = builder.open().unwrap();
    for place in places {
        session.seek(played[place].time).unwrap();
        let sought: Vec<_> = session.by_ref().take(SETS_AFTER_A_SEEK).map(see).collect();
        let end = played.len().min(place + SETS_AFTER_A_SEEK);
        assert_eq!(sought, played[place..end], "{name}, set {place}");
    }

    let past_the_end = Time::from_millis(3_600_000);
    session.seek(past_the_end).unwrap();
    assert!(session.next().is_none(), "{name}");
    played
}

/// Checks that a file has a set for each of its numbered frames, whether played or sought.
pub fn assert_every_frame(folder: &Folder, name: &str, frames: u32) {
    let played = check_seeks(name, Session::builder().input(folder.path(name)), 10);
    let every_frame: Vec<_> = (0..frames).map(Some).collect();
    assert_eq!(true_numbers(name, &played), every_frame, "{name}");
}

#[test]
fn in_every_kind_of_file() {
    let folder = Folder::new();
    let every_frame: Vec<_> = (0..zoo::FRAMES).map(Some).collect();
    for name in zoo::files(&folder) {
        let builder = Session::builder().input(folder.path(name));
        let played = check_seeks(name, builder.clone(), 40);
        assert_eq!(true_numbers(name, &played), every_frame, "{name}");
        check_seeks(name, builder.clone().lead(0).cache(1 << 20), 20);

        let session = builder.open().unwrap();
        let extent = session.index(0).unwrap().extent().unwrap();
        assert_eq!(extent.frames, u64::from(zoo::FRAMES), "{name}");
    }
}

#[test]
fn sparse_sets_take_the_same_frames_in_every_kind_of_file() {
    let folder = Folder::new();
    for name in zoo::files(&folder) {
        // Frames are 33 ms apart. An input that is 10 ms late still has the same frame nearest,
        // but the one before as its previous. One that is 20 ms early shows the next.
        for (frames_a_set, offset_millis, rule, frame_shift) in [
            (6, 0, Match::Display, 0),
            (15, 10, Match::Previous, -1),
            (29, 10, Match::Nearest, 0),
            (40, -20, Match::Display, 1),
        ] {
            let input = Input::new(folder.path(name)).offset(Time::from_millis(offset_millis));
            let builder = Session::builder()
                .input(input)
                .fps(Rate::new(30, frames_a_set).unwrap())
                .matching(rule);
            let played = check_seeks(name, builder.clone(), 3);
            let expected: Vec<_> = (0..zoo::FRAMES)
                .step_by(frames_a_set as usize)
                .map(|number| number.checked_add_signed(frame_shift))
                .collect();
            let case = format!("{name}, every {frames_a_set}");
            assert_eq!(true_numbers(name, &played), expected, "{case}");

            // Frames that are passed over count as skipped, and not as damage.
            let mut session = builder.open().unwrap();
            assert_eq!(session.by_ref().map(see).count(), played.len());
            let gaps = expected.iter().flatten().count() as u64 - 1;
            let skipped = gaps * u64::from(frames_a_set - 1);
            assert_eq!(session.tally(0).skipped, skipped, "{case}");
            assert_eq!(session.damaged_stretches(0), 0, "{case}");
        }
    }
}

/// Checks that an undamaged file has these frames, however they are reached. Returns its session.
fn check_undamaged(folder: &Folder, name: &str, shown: &[Option<u32>]) -> Session {
    let builder = Session::builder().input(folder.path(name));
    let played = check_seeks(name, builder.clone(), 20);
    let frames = played.iter().map(|set| set.frames[0].as_ref().unwrap());
    let frames: Vec<_> = frames.map(|it| (it.number, it.number_in_pixels)).collect();
    assert_eq!(frames, Vec::from_iter((0..).zip(shown.to_vec())), "{name}");

    let mut session = builder.open().unwrap();
    for place in (0..played.len()).rev().take(8) {
        session.seek(played[place].time).unwrap();
        let sought: Vec<_> = session.by_ref().map(see).collect();
        assert_eq!(sought, played[place..], "{name}, set {place}");
    }
    assert_eq!(session.damaged_stretches(0), 0, "{name}");
    let extent = session.index(0).unwrap().extent().unwrap();
    assert_eq!(extent.frames, shown.len() as u64, "{name}");
    session
}

#[test]
fn in_a_file_that_was_cut_from_an_open_group() {
    let folder = Folder::new();
    let hevc = "-c:v libx265 -preset ultrafast -pix_fmt yuv420p \
                -x265-params keyint=12:bframes=4:log-level=none";
    let open_groups = "open-gop=1:b-adapt=0:repeat-headers=1";
    let h264 = format!("{H264} -g 12 -sc_threshold 0 -bf 4 -x264-params {open_groups}");
    let mpeg2 = "-c:v mpeg2video -q:v 3 -g 12 -bf 2";
    for (codec, options) in [("hevc", hevc), ("h264", &h264), ("mpeg2", mpeg2)] {
        folder.clip(0..70, "25", &format!("{options} whole.mkv"));
        folder.ffmpeg("-i whole.mkv -c copy whole.mp4 -c copy whole.ts");
        for container in ["mkv", "mp4", "ts"] {
            let name = format!("{codec}.{container}");
            folder.ffmpeg(&format!("-ss 1.1 -i whole.{container} -c copy {name}"));
            check_undamaged(&folder, &name, &folder.numbers(&name, 1).concat());
        }
    }
}

#[test]
fn with_intra_refresh_every_pixel_is_as_played() {
    // FFmpeg goes wrong where a refresh begins just as H.264's own count of frames comes round.
    let folder = Folder::new();
    let refresh = "-x264-params keyint=16:intra-refresh=1:bframes=0";
    folder.ffmpeg(&format!("-f lavfi -i testsrc2=s=64x48:d=3 {refresh} a.mp4"));
    let expected = folder.ffmpeg("-i a.mp4 -vf extractplanes=y -f rawvideo -");
    let luma = |set: FrameSet| -> Vec<u8> {
        let picture = set.slots[0].value().unwrap().video().unwrap();
        let plane = picture.planes().next().unwrap();
        let rows = plane.data.chunks(plane.stride).take(48);
        rows.flat_map(|row| &row[..64]).copied().collect()
    };

    let builder = Session::builder().input(folder.path("a.mp4"));
    let mut session = builder.clone().open().unwrap();
    let mut recording = builder.open_recording().unwrap();
    for (number, expected) in expected.chunks(64 * 48).enumerate().rev() {
        let set = recording.get(number).unwrap();
        session.seek(set.time).unwrap();
        assert!(luma(set) == expected, "frame {number}, picked");
        let sought = session.next().unwrap().unwrap();
        assert!(luma(sought) == expected, "frame {number}, sought");
    }
}

#[test]
fn an_edit_list_hides_frames_whatever_the_decoder() {
    let folder = Folder::new();
    let av1 = "-c:v libaom-av1 -cpu-used 8 -g 30 -pix_fmt yuv420p";
    for (name, options) in [
        ("av1.mp4", av1),
        ("mjpeg.mov", "-c:v mjpeg -pix_fmt yuvj420p"),
    ] {
        folder.clip(0..30, "25", &format!("{options} whole-{name}"));
        folder.ffmpeg(&format!("-ss 0.52 -i whole-{name} -c copy {name}"));
        check_undamaged(&folder, name, &Vec::from_iter((13..30).map(Some)));
    }
}

#[test]
fn near_the_end_of_a_file_with_intra_refresh() {
    let folder = Folder::new();
    let options = format!("{H264} -x264-params intra-refresh=1:keyint=20:scenecut=0:b-adapt=0");
    for (name, frames) in [("a.mp4", 43), ("a.mkv", 45), ("a.ts", 48)] {
        folder.clip(0..frames, "25", &format!("{options} {name}"));
        let session = check_undamaged(&folder, name, &Vec::from_iter((0..frames).map(Some)));
        assert_eq!(session.lost_frames(0), 0, "{name}");
    }
}

#[test]
fn two_fields_in_packets_of_their_own_are_one_frame() {
    let folder = Folder::new();
    folder.clip(0..40, "25", "-s 64x48 -pix_fmt yuv420p a.y4m");
    let paths = ["a.y4m", "a.h264"].map(|name| folder.path(name).display().to_string());
    tools::python("pcm_fields.py", &[&paths[0], &paths[1]]);
    folder.ffmpeg("-i a.h264 -c copy -bsf:v setts=ts=N*1800 a.mts");
    folder.ffmpeg("-i a.mts -c copy a.mp4 -c copy a.mkv");
    assert_eq!(folder.ffprobe("a.mp4", "packet=size").lines().count(), 80);

    for name in ["a.mts", "a.mp4", "a.mkv", "a.h264"] {
        let session = check_undamaged(&folder, name, &Vec::from_iter((0..40).map(Some)));
        let rate = session.inputs().next().unwrap().rate;
        assert_eq!(rate, Rate::new(25, 1).unwrap(), "{name}");
    }
}

/// Makes `bad.mp4`, in which the frames with these numbers are overwritten but for their headers.
/// Even frames are referred to by others, and odd ones are not.
fn spoil(folder: &Folder, seconds: u32, numbers: &[u32]) {
    const HEADER_BYTES: usize = 16;
    let groups = "-g 30 -sc_threshold 0 -bf 1 -x264-params b-adapt=0";
    folder.ffmpeg(&format!(
        "-f lavfi -i testsrc2=s=128x72:r=30:d={seconds} {H264} {groups} good.mp4"
    ));

    let mut bytes = folder.read("good.mp4");
    for packet in folder
        .ffprobe("good.mp4", "packet=pts_time,size,pos")
        .lines()
    {
        let fields: Vec<&str> = packet.split(',').collect();
        let time: f64 = fields[0].parse().unwrap();
        let size: usize = fields[1].parse().unwrap();
        let place: usize = fields[2].parse().unwrap();
        if numbers.contains(&((time * 30.0).round() as u32)) {
            bytes[place..][HEADER_BYTES..size].fill(255);
        }
    }
    folder.write("bad.mp4", bytes);
}

#[test]
fn damage_that_the_decoder_hides_is_counted_on_any_number_of_threads() {
    let folder = Folder::new();
    spoil(&folder, 40, &Vec::from_iter((14..1200).step_by(60)));
    // On one thread, FFmpeg's own program says which frames it has had to patch.
    let ffmpeg = folder.run(
        "ffmpeg",
        "-v repeat+warning -threads 1 -i bad.mp4 -f null -",
    );
    let warnings = String::from_utf8(ffmpeg.stderr).unwrap();
    let expected = warnings.matches("corrupt decoded frame").count() as u64;
    assert!(expected > 10, "{expected}");

    let builder = Session::builder().input(folder.path("bad.mp4"));
    let mut session = builder.open().unwrap();
    assert_eq!(session.by_ref().map(Result::unwrap).count(), 1200);
    assert_eq!(session.damaged_stretches(0), expected);
}

#[test]
fn sparse_sets_leave_frames_undecoded_that_nothing_needs() {
    let folder = Folder::new();
    // Sets at frames 0 and 80 need neither: the first is in a group that has no set, and no other
    // frame refers to the second.
    spoil(&folder, 5, &[44, 71]);
    let check = |builder: SessionBuilder, damaged_stretches: u64, last_frame: u64| {
        let mut session = builder.input(folder.path("bad.mp4")).open().unwrap();
        let last_set = session.by_ref().map(see).last().unwrap();
        assert_eq!(last_set.frames[0].as_ref().unwrap().number, last_frame);
        assert_eq!(session.damaged_stretches(0), damaged_stretches);
    };
    // Each is noticed when it is decoded.
    check(Session::builder().duration(Time::from_millis(1800)), 1, 53);
    check(Session::builder().start(Time::from_millis(2100)), 1, 149);
    check(Session::builder().fps(Rate::new(30, 80).unwrap()), 0, 80);
}

#[test]
fn with_offsets_drift_and_variable_rates_at_every_cadence() {
    let folder = Folder::new();
    folder.clip(0..120, "60000/1001", &format!("{H264} -g 20 fast.mkv"));
    let nine_of_25 = "-vf select=lt(mod(n\\,25)\\,9) -fps_mode vfr";
    folder.clip(0..90, "30", &format!("{nine_of_25} {H264} -g 7 holds.mp4"));
    folder.ffmpeg("-ss 0.4 -i holds.mp4 -c copy cut.mp4");

    let fast = Input::new(folder.path("fast.mkv"))
        .offset(Time::from_millis(-310))
        .drift(-4000.0);
    let holds = Input::new(folder.path("holds.mp4")).offset(Time::from_millis(205));
    let builder = Session::builder()
        .input(fast)
        .input(holds)
        .input(folder.path("cut.mp4"));

    check_seeks("default", builder.clone(), 60);
    check_seeks("sparse", builder.clone().fps("7/3".parse().unwrap()), 20);
    let nearest = builder.clone().matching(Match::Nearest);
    check_seeks("nearest", nearest.tolerance(Time::from_millis(90)), 60);
    for lead in 0..3 {
        check_seeks("led", builder.clone().lead(lead), 60);
    }
}

#[test]
fn after_a_damaged_stretch_which_is_counted_and_keeps_later_numbers_true() {
    let folder = Folder::new();
    folder.clip(0..120, "30", "-c:v mjpeg -pix_fmt yuvj420p good.mov");
    let packets = folder.ffprobe("good.mov", "packet=pos");
    let places: Vec<usize> = packets.lines().map(|it| it.parse().unwrap()).collect();
    let mut bytes = folder.read("good.mov");
    bytes[places[20]..places[25]].fill(0);
    bytes[places[90]..places[91]].fill(0);
    folder.write("bad.mov", bytes);

    let builder = Session::builder().input(folder.path("bad.mov"));
    let played = check_seeks("bad.mov", builder, 80);
    // The frame before each stretch is held through it.
    let expected = (0..120).map(|number| match number {
        20..25 => Some(19),
        90 => Some(89),
        _ => Some(number),
    });
    assert_eq!(true_numbers("bad.mov", &played), Vec::from_iter(expected));

    let report = folder.report("sets bad.mov");
    let warning = "bad.mov: damaged near 00:00.633 (stretch 1)";
    assert!(report.contains(warning), "{report}");
    // The summary's last column counts the stretches.
    assert!(report.trim_end().ends_with(" 2"), "{report}");
}

#[test]
fn an_interrupted_seek_gives_no_sets_until_it_is_repeated() {
    let folder = Folder::new();
    folder.clip(0..90, "30", &format!("{H264} a.mp4"));
    let rows: String = (0..3000).map(|n| format!("{n},{n}\n")).collect();
    folder.write("t.csv", format!("time_ms,x\n{rows}"));
    let interrupt = Arc::new(AtomicBool::new(false));
    let builder = Session::builder()
        .input(folder.path("a.mp4"))
        .input(folder.path("t.csv"));
    let mut session = builder.interrupt(interrupt.clone()).open().unwrap();

    interrupt.store(true, Ordering::Relaxed);
    assert!(session.seek(Time::from_millis(2000)).is_err());
    interrupt.store(false, Ordering::Relaxed);
    assert!(session.next().is_none());

    session.seek(Time::from_millis(2000)).unwrap();
    let slots = session.next().unwrap().unwrap().slots.into_iter();
    let numbers: Vec<_> = slots.map(|slot| slot.sample.unwrap().index).collect();
    assert_eq!(numbers, [60, 2000]);
}

#[test]
fn start_and_duration_give_exactly_those_lines_of_a_full_run() {
    let folder = Folder::new();
    folder.clip(0..60, "30", &format!("{H264} -g 10 a.mp4"));
    folder.clip(0..30, "12", &format!("{H264} -g 10 b.mkv"));
    let sets =
        |options: &str| folder.syncview(&format!("sets a.mp4 b.mkv --offset 1=0.25 {options}"));
    let full = sets("");
    let lines = |range: std::ops::Range<usize>| {
        full.split_inclusive('\n').collect::<Vec<_>>()[range].concat()
    };
    assert_eq!(sets("--start 1.3 --duration 0.5"), lines(39..54));
    assert_eq!(sets("--start 1.31 --duration 490ms"), lines(40..54));
    assert_eq!(sets("--start 2f --duration 2f"), lines(2..4));
    assert_eq!(sets("--duration 0"), "");
}
