//! RTSP cameras that are late, die, say nothing or refuse.

use std::net::TcpListener;

use syncview::{Input, LiveClock, Session, Time};

use crate::Watch;
use crate::support::rtsp::{Camera, free_port, url};
use crate::support::{Folder, H264, MEANS, SYNCVIEW, eventually, tools};

#[test]
fn cameras_with_one_capture_clock_pair_exactly_though_one_is_delayed_150_ms() {
    let (folder, near, far) = (
        Folder::new(),
        Camera::start(0, ""),
        Camera::start(0, "--delay 0.15"),
    );
    let report = folder.report(&format!(
        "{} {} --latency 2 --duration 8 -o out.y4m",
        near.url(),
        far.url()
    ));
    assert_eq!(report.matches(" capture ").count(), 2, "{report}");
    // The first sender reports may come after the start.
    let numbers = folder.numbers("out.y4m", 2);
    let (settled, distinct) = (
        &numbers[numbers.len() / 2..],
        numbers.windows(2).filter(|it| it[0] != it[1]).count(),
    );
    assert!(
        distinct > 100
            && settled
                .iter()
                .all(|pair| pair[0].is_some() && pair[0] == pair[1]),
        "{numbers:?}"
    );

    let probed =
        &folder.json(&format!("probe {} --rtsp-transport udp --json", near.url()))[0]["inputs"][0];
    assert_eq!(
        [
            &probed["live"].to_string(),
            &probed["clock"].to_string(),
            &probed["width"].to_string()
        ],
        ["true", "\"capture\"", "128"]
    );
}

#[test]
fn a_camera_that_is_late_or_dies_stalls_nothing_and_rejoins_at_another_size() {
    let (folder, steady, port) = (Folder::new(), Camera::start(0, ""), free_port());
    folder.clip(0..4000, "25", &format!("{H264} file.mp4"));
    let mut watch = Watch::start(
        &folder,
        &format!("sets {} {} file.mp4", steady.url(), url(port)),
    );
    watch.sees(&[1]);
    watch.says("the connection was refused");
    let late = Camera::start(port, "");
    let before = watch.sees(&[]);
    drop(late);
    watch.sees(&[1]);
    let _again = Camera::start(port, "--size 256 144");
    let after = watch.sees(&[]);
    watch.says("connected, at 256x144");
    assert!(after[0]["inputs"][1]["frame"].as_u64() > before[9]["inputs"][1]["frame"].as_u64());
    assert!(
        after
            .iter()
            .all(|set| set["inputs"][2]["frame"].as_u64() <= set["set"].as_u64())
    );
    drop(steady);
    watch.sees(&[0]);
    let report = watch.stop();
    let row = report
        .lines()
        .find(|line| line.starts_with(&format!("1: 127.0.0.1:{port}/cam")))
        .unwrap();
    assert!(row.ends_with(" 1"), "{report}");
}

#[test]
fn a_camera_of_under_a_frame_a_second_loses_none_and_asks_for_more_latency() {
    let (folder, camera) = (Folder::new(), Camera::start(0, "--interval 1200"));
    let watch = Watch::start(&folder, &format!("sets {}", camera.url()));
    watch.says("too late for their sets; raise the latency");
    let report = watch.stop();
    assert!(
        !report.contains("cannot keep up") && folder.text("stdout").contains("\"frame\":3,"),
        "{report}"
    );
}

#[test]
fn a_server_that_says_nothing_is_given_up_and_its_tile_says_so() {
    let (folder, camera, mute) = (
        Folder::new(),
        Camera::start(0, ""),
        TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    let mute_url = url(mute.local_addr().unwrap().port());
    let mut watch = Watch::start(&folder, &format!("sets {} {mute_url}", camera.url()));
    watch.sees(&[1]);
    watch.says("nothing came for 5 seconds");
    watch.sees(&[1]);
    watch.stop();

    folder.syncview(&format!(
        "{} {mute_url} --size 640x180 -o wall.png",
        camera.url()
    ));
    let tile = folder.ffmpeg("-i wall.png -vf crop=320:180:320:0 -pix_fmt gray -f rawvideo -");
    let lit = |rows: &[u8]| rows.iter().filter(|&&level| level > 128).count();
    assert!(
        lit(&tile[..320 * 40]) > 100 && lit(&tile[320 * 40..]) == 0,
        "the tile does not have just a label"
    );

    // Ctrl-C ends an open that is still waiting.
    mute.set_nonblocking(true).unwrap();
    while mute.accept().is_ok() {}
    let watch = Watch::start(&folder, &format!("sets {mute_url}"));
    let _connection = eventually("a call", || {
        mute.accept().map_err(|error| error.to_string())
    });
    assert_eq!(watch.stop(), "syncview: interrupted\n");
}

#[test]
fn a_password_is_used_and_never_shown() {
    let (folder, camera) = (Folder::new(), Camera::start(0, "--password hunter2"));
    let [right, wrong] = ["hunter2", "hunter3"]
        .map(|password| camera.url().replace("//", &format!("//admin:{password}@")));
    tools::model(&folder.path("m.onnx"), MEANS);
    for (words, status, expected) in [
        (format!("sets {wrong}"), 1, "admin:***@127.0.0.1"),
        (
            format!("sets {}", right.replace("hunter2", "x@127.0.0.1:1/hunter2")),
            2,
            "write / as %2F",
        ),
        (
            format!(
                "sets {} --duration 1f",
                right.replace("hunter2", "hunter%32")
            ),
            0,
            "\"set\":0",
        ),
        (
            format!("probe {wrong}"),
            1,
            "the user name or password was refused",
        ),
        (
            format!("probe {right} {wrong} --json"),
            0,
            "\"problem\":\"the user name or password was refused\"",
        ),
        (
            format!("{right} {wrong} --labels --duration 0.5 -o out.mkv"),
            0,
            "going on without it",
        ),
        (
            format!("infer {right} --model m.onnx --duration 0.5 -o out.jsonl"),
            0,
            "wrote out.jsonl",
        ),
        (
            format!("compare {right} {right} --duration 0.5 --json"),
            0,
            "admin:***@",
        ),
        (format!("offsets {right} {right}"), 1, "cannot be aligned"),
        (format!("sets {right} --drift 0=5"), 2, "is live"),
        (format!("sets a.mp4 --fps={right}"), 2, "admin:***@"),
        (format!("doctor {right}"), 2, "admin:***@"),
    ] {
        let output = folder
            .command(SYNCVIEW, &words)
            .env("SYNCVIEW_FFMPEG_LOG", "1")
            .output()
            .unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(
            output.status.code() == Some(status)
                && text.contains(expected)
                && !text.contains("hunter"),
            "{words}: {text}"
        );
    }
    assert!(
        ["out.mkv", "out.jsonl"]
            .iter()
            .all(|name| folder.read(name).len() > 500 && !folder.text(name).contains("hunter"))
    );
    assert!(!format!("{:?}", Session::builder().input(&right)).contains("hunter"));
}

#[test]
fn a_recording_that_is_killed_plays_up_to_its_last_seconds() {
    let camera = Camera::start(0, "");
    for name in ["out.mp4", "out.mkv", "out.webm"] {
        let folder = Folder::new();
        let mut watch = Watch::start(&folder, &format!("{} -o {name}", camera.url()));
        // The file can be read while it grows, so what was seen then has to be there afterwards.
        let count = |name: &str| {
            let output = folder.command(
                "ffprobe",
                &format!(
                    "-v quiet {name} -count_frames -show_entries stream=nb_read_frames -of csv=p=0"
                ),
            );
            String::from_utf8_lossy(&{ output }.output().unwrap().stdout)
                .trim()
                .parse()
                .unwrap_or(0)
        };
        let seen: usize = eventually("two seconds of it", || {
            Some(count(name))
                .filter(|&it| it >= 50)
                .ok_or(folder.text("stderr"))
        });
        watch.program.signal("KILL");
        assert_eq!(watch.program.status(), None);
        let numbers = folder.numbers(name, 1);
        assert!(
            numbers.len() >= seen
                && numbers[5..].iter().all(|it| it[0].is_some())
                && numbers[5] != numbers[45],
            "{numbers:?}"
        );

        // The kill may also come in the middle of a write.
        let whole = folder.read(name);
        folder.write(name, &whole[..whole.len() - 30]);
        assert!(
            folder.json(&format!("sets {name} --lead 0")).len() >= seen - 26,
            "{name}"
        );
    }
}

#[test]
fn the_library_counts_the_sets_that_a_slow_consumer_loses_and_waits_for_no_dead_sensor() {
    let camera = Camera::start(0, "");
    let (sensor, mut rows) = Input::pushed("sensor", &[1]);
    (0..2).for_each(|n| rows.push(Time::from_millis(n), &[1.0]).unwrap());
    let mut session = Session::builder()
        .input(camera.url())
        .input(sensor)
        .latency(Time::from_millis(100))
        .open()
        .unwrap();
    let mut taken = session.by_ref().take(10).count() as u64;
    let last = eventually("a loss", || {
        std::thread::sleep(std::time::Duration::from_millis(300));
        let set = session.next().unwrap().unwrap();
        taken += 1;
        if session.lost() > 20 {
            Ok(set)
        } else {
            Err(format!("{}", session.lost()))
        }
    });
    assert_eq!(
        (taken + session.lost(), session.link(1)),
        (last.number + 1, None)
    );
    assert!(
        session
            .link(0)
            .is_some_and(|link| link.problem.is_none() && link.clock == LiveClock::Capture)
    );
    assert!(
        session.seek(Time::ZERO).is_err() && last.slots.iter().all(|slot| slot.sample.is_some())
    );
}
