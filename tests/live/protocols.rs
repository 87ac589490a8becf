//! Every other way in which video comes.

use std::process::Stdio;

use crate::Watch;
use crate::support::rtsp::free_port;
use crate::support::{Folder, H264, Running, SYNCVIEW, eventually, tools};

fn clip() -> Folder {
    let folder = Folder::new();
    folder.clip(0..2000, "25", &format!("{H264} -g 10 a.ts"));
    folder
}

/// FFmpeg, sending the clip in real time.
fn send(folder: &Folder, to: &str) -> Running {
    Running::start(
        folder
            .command("ffmpeg", &format!("-v quiet -re -i a.ts -c copy {to}"))
            .stdout(Stdio::piped()),
    )
}

/// A web server of the folder, and its address.
fn serve(folder: &Folder) -> (Running, String) {
    let port = free_port();
    let server = Running::start(
        folder
            .command(
                "/usr/bin/python3",
                &format!("-m http.server -b 127.0.0.1 {port}"),
            )
            .stdout(Stdio::null())
            .stderr(Stdio::null()),
    );
    eventually("the server", || {
        std::net::TcpStream::connect(("127.0.0.1", port)).map_err(|error| error.to_string())
    });
    (server, format!("http://127.0.0.1:{port}"))
}

#[test]
fn udp_rtp_http_hls_and_a_pipe_all_run_together() {
    let (folder, [udp, rtp, sdp, http]) = (clip(), [(); 4].map(|()| free_port()));
    let (_server, web) = serve(&folder);
    let mut senders = [
        "-f nut -".to_owned(),
        format!("-f mpegts udp://127.0.0.1:{udp}"),
        format!("-f rtp_mpegts rtp://127.0.0.1:{rtp}"),
        format!("-f rtp -sdp_file a.sdp rtp://127.0.0.1:{sdp}"),
        format!("-f mpegts -listen 1 http://127.0.0.1:{http}"),
        "-f hls -hls_time 1 live.m3u8".to_owned(),
    ]
    .map(|to| send(&folder, &to));
    eventually("the descriptions", || {
        folder
            .path("a.sdp")
            .metadata()
            .and(folder.path("live.m3u8").metadata())
            .map_err(|it| it.to_string())
    });
    let inputs = format!(
        "- udp://127.0.0.1:{udp}?localaddr=127.0.0.1 rtp://127.0.0.1:{rtp}?localaddr=127.0.0.1 a.sdp \
         http://127.0.0.1:{http} {web}/live.m3u8"
    );
    let mut watch = Watch::with_input(
        &folder,
        &format!("sets {inputs} --latency 1"),
        senders[0].0.stdout.take().unwrap().into(),
    );
    (0..5).for_each(|_| drop(watch.sees(&[])));
    senders[1].signal("KILL");
    watch.sees(&[1]);
    let report = watch.stop();
    assert!(report.matches(" arrival").count() >= 5, "{report}");
}

#[test]
fn a_stream_over_srt_runs_and_its_passphrase_is_hidden() {
    let (folder, port) = (clip(), free_port());
    let address = format!("srt://127.0.0.1:{port}?passphrase=hunter2hunter2");
    let _sender = send(&folder, &format!("-f mpegts {address}&mode=listener"));
    let mut watch = Watch::start(&folder, &format!("sets {address} --latency 1"));
    (0..5).for_each(|_| drop(watch.sees(&[])));
    let report = watch.stop();
    assert!(
        report.contains(" arrival") && !report.contains("hunter"),
        "{report}"
    );
}

#[test]
fn jpeg_pictures_from_the_web_are_stamped_as_they_come() {
    let (folder, port) = (clip(), free_port());
    let to = format!("-v quiet -re -i a.ts -vf fps=2 -f mpjpeg -listen 1 http://127.0.0.1:{port}");
    let _sender = Running::start(&mut folder.command("ffmpeg", &to));
    let sets = folder.json(&format!(
        "sets http://127.0.0.1:{port} --lead 0 --latency 2 --duration 3"
    ));
    let stamp = |set: &serde_json::Value| set["inputs"][0]["pts_ns"].as_f64().unwrap() / 1e9;
    // FFmpeg's own stamps would be 0.04 s apart.
    let gap = (stamp(&sets[sets.len() - 1]) - stamp(&sets[0])) / (sets.len() - 1) as f64;
    assert!(gap > 0.2, "{sets:?}");
}

#[test]
fn a_file_or_a_finished_playlist_on_the_web_is_read_frame_for_frame() {
    let folder = clip();
    folder.ffmpeg(
        "-i a.ts -t 4 -c copy a.mkv -t 4 -c copy -hls_time 1 -hls_playlist_type vod done.m3u8",
    );
    let (_server, web) = serve(&folder);
    let report = folder.report(&format!(
        "a.mkv {web}/a.mkv {web}/done.m3u8 --start 2 --duration 1 -o out.y4m"
    ));
    assert!(!report.contains("clock"), "{report}");
    assert_eq!(
        folder.numbers("out.y4m", 3),
        (50..75).map(|n| vec![Some(n); 3]).collect::<Vec<_>>()
    );
}

#[test]
fn a_live_pipe_ends_the_run_when_it_ends() {
    let folder = clip();
    let mut sender = send(&folder, "-t 3 -f mpegts -");
    let output = folder
        .command(SYNCVIEW, "- --latency 1 -o out.y4m")
        .stdin(sender.0.stdout.take().unwrap())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let numbers = folder.numbers("out.y4m", 1);
    assert!(
        numbers.is_sorted() && numbers.len() > 10 && numbers.last().unwrap()[0] > Some(70),
        "{numbers:?}"
    );
}

#[test]
fn a_v4l2_camera_is_read_and_one_that_is_unplugged_is_waited_for() {
    let folder = clip();
    folder.run(
        "gcc",
        &format!(
            "-shared -fPIC -Wall -Werror -o v4l2.so {}",
            tools::source("tests/live/v4l2.c").display()
        ),
    );
    let mut command = folder.command(
        SYNCVIEW,
        "/dev/video98 /dev/video99 --duration 1 -o out.y4m",
    );
    let output = command
        .env("LD_PRELOAD", folder.path("v4l2.so"))
        .output()
        .unwrap();
    assert!(
        output.status.success()
            && String::from_utf8_lossy(&output.stderr).contains("(/dev/video99): no such device"),
        "{output:?}"
    );
    // The stand-in's frames grow brighter.
    let levels =
        folder.ffmpeg("-i out.y4m -vf crop=2:2:10:40,scale=1:1 -pix_fmt gray -f rawvideo -");
    assert!(
        levels.is_sorted() && levels[levels.len() - 1] > levels[0].saturating_add(10),
        "{levels:?}"
    );
}
