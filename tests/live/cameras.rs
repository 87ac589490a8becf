//! RTSP cameras that are delayed, slow, absent or silent.

use std::net::TcpListener;
use std::time::Duration;

use serde_json::Value;
use syncview::{FrameSet, Input, LiveClock, Session, Time};

use crate::run::{LiveRun, STEADY_SET_COUNT, frame_of, timestamp_of};
use crate::support::rtsp::{Camera, free_port, url};
use crate::support::{Folder, eventually, read_number};

/// The number that an input's picture shows. All cameras show the same one at the same moment.
fn shown_number(set: &FrameSet, input: usize) -> Option<u32> {
    let frame = set.slots[input].value()?.video()?;
    read_number(|x, y| frame.pixel_at([x, y]).rgb[1])
}

fn is_on_capture_clock(session: &Session, input: usize) -> bool {
    let link = session.link(input).unwrap();
    link.problem.is_none() && link.clock == LiveClock::Capture
}

/// A server that takes calls and never says anything, and its address.
fn silent_server() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = url(listener.local_addr().unwrap().port());
    (listener, address)
}

#[test]
fn cameras_with_one_capture_clock_pair_exactly_though_one_is_delayed_150_ms() {
    const SET_COUNT: usize = 25;

    let near = Camera::start(0, "");
    let far = Camera::start(0, "--delay 0.15");
    let mut session = Session::builder()
        .input(near.url())
        .input(far.url())
        .latency(Time::from_millis(2000))
        .open()
        .unwrap();

    // Until the first sender reports come, the cameras are paired by arrival. That leaves them
    // three or four frames apart, so only capture times can give a run of equal numbers.
    eventually("a run of new frames that pair exactly", || {
        let mut previous = None;
        for _ in 0..SET_COUNT {
            let set = session.next().unwrap().unwrap();
            let near_number = shown_number(&set, 0);
            let far_number = shown_number(&set, 1);
            if near_number.is_none() || near_number == previous || near_number != far_number {
                return Err(format!("{near_number:?} beside {far_number:?}"));
            }
            previous = near_number;
        }

        let both_on_capture = is_on_capture_clock(&session, 0) && is_on_capture_clock(&session, 1);
        let links = || format!("{:?}", [session.link(0), session.link(1)]);
        both_on_capture.then_some(()).ok_or_else(links)
    });
}

#[test]
fn probing_a_camera_over_udp_finds_its_size_and_its_capture_clock() {
    let folder = Folder::new();
    let camera = Camera::start(0, "");
    let arguments = format!("probe {} --rtsp-transport udp --json", camera.url());

    // A probe waits only so long for a sender report, and is right to say "arrival" without one.
    eventually("a probe that gets a sender report", || {
        let probed = &folder.json(&arguments)[0]["inputs"][0];
        assert_eq!(probed["live"], true);
        assert_eq!(probed["width"], 128);
        let is_capture = probed["clock"] == "capture";
        is_capture.then_some(()).ok_or_else(|| probed.to_string())
    });
}

#[test]
fn a_camera_that_is_late_or_dies_stalls_nothing_and_rejoins_at_another_size() {
    const STEADY: usize = 0;
    const UNRELIABLE: usize = 1;
    const FILE: usize = 2;

    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i color=s=16x16:r=25:d=400 -c:v rawvideo file.nut");
    let steady = Camera::start(0, "");
    let port = free_port();
    let arguments = format!("sets {} {} file.nut --fps 25", steady.url(), url(port));
    let mut run = LiveRun::start(&folder, &arguments);

    // The second camera is absent at the start, comes, goes, and comes back.
    run.wait_for_missing(&[UNRELIABLE]);
    run.wait_for_message("the connection was refused");
    let unreliable = Camera::start(port, "");
    let before = run.wait_for_all_inputs();
    drop(unreliable);
    run.wait_for_missing(&[UNRELIABLE]);
    let _larger = Camera::start(port, "--size 256 144");
    let after = run.wait_for_all_inputs();
    run.wait_for_message("connected, at 256x144");

    // Its frames go on counting.
    let last_before = frame_of(before.last().unwrap(), UNRELIABLE).unwrap();
    let first_after = frame_of(&after[0], UNRELIABLE).unwrap();
    assert!(first_after > last_before, "{first_after} {last_before}");

    // The file has the sets' own rate, so frame n belongs in set n whatever the cameras have done.
    let has_file_in_place = |set: &Value| frame_of(set, FILE) == Some(set["set"].as_u64().unwrap());
    run.wait_for_sets("the file in its place", STEADY_SET_COUNT, |sets| {
        sets.iter().all(has_file_in_place)
    });

    drop(steady);
    run.wait_for_missing(&[STEADY]);

    // The summary counts a dropout before each connection but the first.
    let stderr = run.interrupt();
    let address = format!("127.0.0.1:{port}/cam");
    let connections = stderr.matches(&format!("{address}): connected")).count();
    let row_start = format!("{UNRELIABLE}: {address}");
    let row = stderr.lines().find(|line| line.starts_with(&row_start));
    let dropouts = row.unwrap().split_whitespace().last().unwrap();
    assert_eq!(dropouts.parse(), Ok(connections - 1), "{stderr}");
}

#[test]
fn a_camera_of_under_a_frame_a_second_loses_none_and_asks_for_more_latency() {
    const INTERVAL_SECONDS: f64 = 1.2;

    let folder = Folder::new();
    let camera = Camera::start(0, "--interval 1200");
    let mut run = LiveRun::start(&folder, &format!("sets {}", camera.url()));

    // A frame is only known to be whole when the next begins, and by then it is over a second old.
    // That must not be taken for a decoder that cannot keep up, which would drop every frame.
    let are_consecutive = |pair: &[Value]| {
        let times = timestamp_of(&pair[0], 0).zip(timestamp_of(&pair[1], 0));
        times.is_some_and(|(first, second)| (second - first - INTERVAL_SECONDS).abs() < 0.1)
    };
    run.wait_for_sets("three of its frames in a row", 3, |sets| {
        sets.windows(2).all(are_consecutive)
    });

    run.wait_for_message("too late for their sets; raise the latency");
    run.interrupt();
}

#[test]
fn a_server_that_says_nothing_is_given_up_while_the_others_go_on() {
    let folder = Folder::new();
    let camera = Camera::start(0, "");
    let (_listener, silent) = silent_server();
    let mut run = LiveRun::start(&folder, &format!("sets {} {silent}", camera.url()));

    run.wait_for_missing(&[1]);
    run.wait_for_message(&format!("{silent}): nothing came for 5 seconds"));
    run.skip_sets_so_far();
    run.wait_for_missing(&[1]);
    run.interrupt();
}

#[test]
fn the_tile_of_a_server_that_says_nothing_has_only_a_label() {
    const TILE_WIDTH: usize = 320;
    const LABEL_ROWS: usize = 40;

    let folder = Folder::new();
    let camera = Camera::start(0, "");
    let (_listener, silent) = silent_server();
    let inputs = format!("{} {silent}", camera.url());
    folder.syncview(&format!("{inputs} --size 640x180 -o wall.png"));

    let tile = folder.ffmpeg("-i wall.png -vf crop=320:180:320:0 -pix_fmt gray -f rawvideo -");
    let (label, rest) = tile.split_at(TILE_WIDTH * LABEL_ROWS);
    let lit_count = |pixels: &[u8]| pixels.iter().filter(|&&level| level > 128).count();
    assert!(lit_count(label) > 100, "the tile has no label");
    assert_eq!(lit_count(rest), 0);
}

#[test]
fn ctrl_c_ends_an_open_that_is_still_waiting() {
    let folder = Folder::new();
    let (listener, silent) = silent_server();
    listener.set_nonblocking(true).unwrap();

    let run = LiveRun::start(&folder, &format!("sets {silent}"));
    let _connection = eventually("a call", || {
        listener.accept().map_err(|error| error.to_string())
    });
    assert_eq!(run.interrupt(), "syncview: interrupted\n");
}

#[test]
fn the_library_counts_the_sets_that_a_slow_consumer_loses_and_waits_for_no_dead_sensor() {
    let camera = Camera::start(0, "");
    // The sensor gives two rows and then nothing more, but does not end.
    let (sensor, mut rows) = Input::pushed("sensor", &[1]);
    rows.push(Time::ZERO, &[1.0]).unwrap();
    rows.push(Time::from_millis(1), &[1.0]).unwrap();
    let mut session = Session::builder()
        .input(camera.url())
        .input(sensor)
        .latency(Time::from_millis(100))
        .open()
        .unwrap();

    let mut taken_count = 0;
    eventually("a whole set after many have been lost", || {
        let set = session.next().unwrap().unwrap();
        taken_count += 1;
        assert_eq!(taken_count + session.lost(), set.number + 1);

        let is_whole = set.slots.iter().all(|slot| slot.sample.is_some());
        if session.lost() > 20 && is_whole && is_on_capture_clock(&session, 0) {
            return Ok(());
        }
        // This is the slow consumer's work. The camera takes a frame every 40 ms.
        std::thread::sleep(Duration::from_millis(300));
        Err(format!("{} lost, {:?}", session.lost(), session.link(0)))
    });

    assert_eq!(session.link(1), None);
    assert!(session.seek(Time::ZERO).is_err());
}
