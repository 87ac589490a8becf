//! Seeking to a time gives the set that playing to it gives.

use std::sync::atomic::{AtomicBool, Ordering};

use syncview::frame::VideoFrame;
use syncview::sync::{Match, State};
use syncview::{FrameSet, Input, Rate, Session, SessionBuilder, Time};

use crate::support::{Folder, H264, read_number};
use crate::zoo;

fn number_in(frame: &VideoFrame) -> Option<u32> {
    read_number(|x, y| frame.pixel_at([x, y]).rgb[1])
}

/// A slot's state, frame number, timestamp, and the number in its pixels.
type Seen = (State, Option<(u64, Time, Option<u32>)>);

fn seen(set: FrameSet) -> (u64, Time, Vec<Seen>) {
    let sample = |sample: syncview::sync::Sample<syncview::Frame>| {
        (
            sample.index,
            sample.value.pts(),
            sample.value.video().and_then(number_in),
        )
    };
    (
        set.number,
        set.time,
        set.slots
            .into_iter()
            .map(|slot| (slot.state, slot.sample.map(sample)))
            .collect(),
    )
}

/// Plays everything, then seeks about at random, in a session that has played nothing, and returns what played.
fn check_seeks(name: &str, builder: SessionBuilder, rounds: usize) -> Vec<(u64, Time, Vec<Seen>)> {
    let played: Vec<_> = builder
        .clone()
        .open()
        .unwrap()
        .map(|set| seen(set.unwrap()))
        .collect();
    let mut session = builder.open().unwrap();
    let mut rng = fastrand::Rng::with_seed(7);
    let places: Vec<_> = (0..rounds).map(|_| rng.usize(..played.len())).collect();
    for place in places.into_iter().chain([played.len() - 1, 0]) {
        session.seek(played[place].1).unwrap();
        let sought: Vec<_> = session
            .by_ref()
            .take(3)
            .map(|set| seen(set.unwrap()))
            .collect();
        assert_eq!(
            sought,
            played[place..played.len().min(place + 3)],
            "{name}, set {place}"
        );
    }
    session.seek(Time::from_millis(3_600_000)).unwrap();
    assert!(session.next().is_none(), "{name}");
    played
}

#[test]
fn in_every_kind_of_file() {
    let folder = Folder::new();
    for name in zoo::files(&folder) {
        let builder = Session::builder().input(folder.path(name));
        let played = check_seeks(name, builder.clone(), 40);
        let numbers: Vec<_> = played
            .iter()
            .map(|set| set.2[0].1.map(|(index, _, shown)| (index, shown)))
            .collect();
        assert_eq!(
            numbers,
            (0..zoo::FRAMES)
                .map(|n| Some((n.into(), Some(n))))
                .collect::<Vec<_>>(),
            "{name}"
        );
        check_seeks(name, builder.clone().lead(0).cache(1 << 20), 20);
        assert_eq!(
            builder
                .open()
                .unwrap()
                .index(0)
                .unwrap()
                .extent()
                .unwrap()
                .frames,
            u64::from(zoo::FRAMES),
            "{name}"
        );
    }
}

#[test]
fn sparse_sets_take_the_same_frames_in_every_kind_of_file() {
    let folder = Folder::new();
    for name in zoo::files(&folder) {
        for (every, offset, rule) in [
            (6, 0, Match::Display),
            (15, 10, Match::Previous),
            (29, 10, Match::Nearest),
            (40, -20, Match::Display),
        ] {
            let input = Input::new(folder.path(name)).offset(Time::from_millis(offset));
            let builder = Session::builder()
                .input(input)
                .fps(Rate::new(30, every).unwrap())
                .matching(rule);
            let played = check_seeks(name, builder.clone(), 3);
            // At 30 frames a second, 10 ms late is still the nearest, and 20 ms early makes the next one so.
            let shift = i32::from(offset < 0) - i32::from(rule == Match::Previous);
            let frames = (0..zoo::FRAMES)
                .step_by(every as usize)
                .map(|n| n.checked_add_signed(shift));
            let expected: Vec<_> = frames.map(|n| n.map(|n| (u64::from(n), Some(n)))).collect();
            let numbers: Vec<_> = played
                .iter()
                .map(|set| set.2[0].1.map(|(index, _, shown)| (index, shown)))
                .collect();
            assert_eq!(numbers, expected, "{name}, every {every}");

            let mut session = builder.open().unwrap();
            let used = session
                .by_ref()
                .filter(|set| set.as_ref().unwrap().slots[0].sample.is_some())
                .count() as u64;
            assert_eq!(
                (session.tally(0).skipped, session.damaged_stretches(0)),
                ((used - 1) * u64::from(every - 1), 0),
                "{name}"
            );
        }
    }
}

/// Makes `bad.mp4`, in which even frames are referred to and odd ones are not. The headers of the frames with these
/// numbers stay whole.
fn spoil(folder: &Folder, seconds: u32, numbers: &[u32]) {
    let groups = "-g 30 -sc_threshold 0 -bf 1 -x264-params b-adapt=0";
    folder.ffmpeg(&format!(
        "-f lavfi -i testsrc2=s=128x72:r=30:d={seconds} {H264} {groups} good.mp4"
    ));
    let packets = folder.ffprobe("good.mp4", "packet=pts_time,size,pos");
    let mut bytes = folder.read("good.mp4");
    for packet in packets.lines() {
        let [time, size, place] =
            [0, 1, 2].map(|n| packet.split(',').nth(n).unwrap().parse::<f64>().unwrap());
        if numbers.contains(&((time * 30.0).round() as u32)) {
            bytes[place as usize..][16..size as usize].fill(255);
        }
    }
    folder.write("bad.mp4", bytes);
}

#[test]
fn damage_that_the_decoder_hides_is_counted_on_any_number_of_threads() {
    let folder = Folder::new();
    spoil(&folder, 40, &Vec::from_iter((14..1200).step_by(60)));
    let said = folder
        .run(
            "ffmpeg",
            "-v repeat+warning -threads 1 -i bad.mp4 -f null -",
        )
        .stderr;
    let expected = String::from_utf8(said)
        .unwrap()
        .matches("corrupt decoded frame")
        .count() as u64;
    assert!(expected > 10, "{expected}");
    let mut session = Session::builder()
        .input(folder.path("bad.mp4"))
        .open()
        .unwrap();
    assert_eq!(session.by_ref().map(Result::unwrap).count(), 1200);
    assert_eq!(session.damaged_stretches(0), expected);
}

#[test]
fn sparse_sets_leave_frames_undecoded_that_nothing_needs() {
    let folder = Folder::new();
    // A frame of a group that no set is in, and one that no other frame refers to.
    spoil(&folder, 5, &[44, 71]);
    let damage = |builder: SessionBuilder| {
        let mut session = builder.input(folder.path("bad.mp4")).open().unwrap();
        let last = session
            .by_ref()
            .map(|set| seen(set.unwrap()).2[0].1.unwrap().0)
            .last()
            .unwrap();
        (session.damaged_stretches(0), last)
    };
    assert_eq!(
        damage(Session::builder().duration(Time::from_millis(1800))),
        (1, 53)
    );
    assert_eq!(
        damage(Session::builder().start(Time::from_millis(2100))),
        (1, 149)
    );
    assert_eq!(
        damage(Session::builder().fps(Rate::new(30, 80).unwrap())),
        (0, 80)
    );
}

#[test]
fn with_offsets_drift_and_variable_rates_at_every_cadence() {
    let folder = Folder::new();
    folder.clip(0..120, "60000/1001", &format!("{H264} -g 20 fast.mkv"));
    folder.clip(
        0..90,
        "30",
        &format!("-vf select=lt(mod(n\\,25)\\,9) -fps_mode vfr {H264} -g 7 holds.mp4"),
    );
    folder.ffmpeg("-ss 0.4 -i holds.mp4 -c copy cut.mp4");
    let builder = Session::builder()
        .input(
            Input::new(folder.path("fast.mkv"))
                .offset(Time::from_millis(-310))
                .drift(-4000.0),
        )
        .input(Input::new(folder.path("holds.mp4")).offset(Time::from_millis(205)))
        .input(folder.path("cut.mp4"));
    check_seeks("default", builder.clone(), 60);
    check_seeks("sparse", builder.clone().fps("7/3".parse().unwrap()), 20);
    check_seeks(
        "nearest",
        builder
            .clone()
            .matching(Match::Nearest)
            .tolerance(Time::from_millis(90)),
        60,
    );
    (0..3).for_each(|lead| drop(check_seeks("led", builder.clone().lead(lead), 60)));
}

#[test]
fn after_a_damaged_stretch_which_is_counted_and_keeps_later_numbers_true() {
    let folder = Folder::new();
    folder.clip(0..120, "30", "-c:v mjpeg -pix_fmt yuvj420p good.mov");
    let packets = folder.ffprobe("good.mov", "packet=pos");
    let place = |frame: usize| {
        packets
            .lines()
            .nth(frame)
            .unwrap()
            .parse::<usize>()
            .unwrap()
    };
    let mut bytes = folder.read("good.mov");
    bytes[place(20)..place(25)].fill(0);
    bytes[place(90)..place(91)].fill(0);
    folder.write("bad.mov", bytes);

    let played = check_seeks(
        "bad.mov",
        Session::builder().input(folder.path("bad.mov")),
        80,
    );
    let expected = |n: u32| match n {
        20..25 => 19,
        90 => 89,
        n => n,
    };
    let numbers: Vec<_> = played
        .iter()
        .map(|set| set.2[0].1.map(|(index, _, shown)| (index, shown)))
        .collect();
    assert_eq!(
        numbers,
        (0..120)
            .map(|n| Some((expected(n).into(), Some(expected(n)))))
            .collect::<Vec<_>>()
    );
    let report = folder.report("sets bad.mov");
    assert!(
        report.contains("bad.mov: damaged near 00:00.633 (stretch 1)")
            && report.trim_end().ends_with(" 2"),
        "{report}"
    );
}

#[test]
fn an_interrupted_seek_gives_no_sets_until_it_is_repeated() {
    let folder = Folder::new();
    folder.clip(0..90, "30", &format!("{H264} a.mp4"));
    folder.write(
        "t.csv",
        (0..3000).fold("time_ms,x\n".to_owned(), |text, n| {
            format!("{text}{n},{n}\n")
        }),
    );
    let flag = std::sync::Arc::new(AtomicBool::new(false));
    let builder = Session::builder()
        .input(folder.path("a.mp4"))
        .input(folder.path("t.csv"));
    let mut session = builder.interrupt(flag.clone()).open().unwrap();
    flag.store(true, Ordering::Relaxed);
    assert!(session.seek(Time::from_millis(2000)).is_err());
    flag.store(false, Ordering::Relaxed);
    assert!(session.next().is_none());
    session.seek(Time::from_millis(2000)).unwrap();
    let slots = session.next().unwrap().unwrap().slots;
    assert_eq!(
        slots
            .into_iter()
            .map(|slot| slot.sample.unwrap().index)
            .collect::<Vec<_>>(),
        [60, 2000]
    );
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
