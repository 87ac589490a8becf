//! Every way other than RTSP in which video comes.

use std::process::Stdio;

use crate::run::{LiveRun, frame_of, timestamp_of};
use crate::servers::Server;
use crate::support::rtsp::free_port;
use crate::support::{Folder, H264, Running, SYNCVIEW, eventually, tools};

/// FFmpeg, sending a test picture in real time for as long as the test needs it.
fn send(folder: &Folder, rate: u32, output: &str) -> Running {
    let arguments = format!("-v quiet -re -f lavfi -i testsrc=s=128x72:r={rate} {output}");
    Running::start(folder.command("ffmpeg", &arguments).stdout(Stdio::piped()))
}

/// Keyframes are frequent, so that a receiver can join at any time.
pub fn send_h264(folder: &Folder, output: &str) -> Running {
    send(folder, 25, &format!("{H264} -g 10 -threads 1 {output}"))
}

/// Starts the program with a sender's stdout as its stdin.
fn run_on_pipe<'a>(folder: &'a Folder, sender: &mut Running, arguments: &str) -> LiveRun<'a> {
    let pipe = sender.0.stdout.take().unwrap();
    LiveRun::start_command(folder, folder.command(SYNCVIEW, arguments).stdin(pipe))
}

/// Waits until every input has run for 50 sets, which is several keyframes.
fn wait_for_steady_running(run: &mut LiveRun<'_>) {
    for _ in 0..5 {
        run.wait_for_all_inputs();
    }
}

#[test]
fn udp_rtp_http_hls_and_a_pipe_all_run_together() {
    let folder = Folder::new();
    let server = Server::web(&folder);
    let web = server.url("http", "");
    let udp = format!("udp://127.0.0.1:{}", free_port());
    let rtp = format!("rtp://127.0.0.1:{}", free_port());
    let described_rtp = format!("rtp://127.0.0.1:{}", free_port());
    let http = format!("http://127.0.0.1:{}", free_port());

    let mut pipe_sender = send_h264(&folder, "-f nut -");
    let udp_sender = send_h264(&folder, &format!("-f mpegts {udp}"));
    let _other_senders = [
        send_h264(&folder, &format!("-f rtp_mpegts {rtp}")),
        send_h264(&folder, &format!("-f rtp -sdp_file a.sdp {described_rtp}")),
        send_h264(&folder, &format!("-f mpegts -listen 1 {http}")),
        send_h264(&folder, "-f hls -hls_time 1 live.m3u8"),
    ];
    for name in ["a.sdp", "live.m3u8"] {
        eventually(name, || match folder.path(name).metadata() {
            Ok(metadata) if metadata.len() > 0 => Ok(()),
            other => Err(format!("{other:?}")),
        });
    }

    let loopback = "?localaddr=127.0.0.1";
    let inputs = format!("- {udp}{loopback} {rtp}{loopback} a.sdp {http} {web}live.m3u8");
    let arguments = format!("sets {inputs} --latency 1");
    let mut run = run_on_pipe(&folder, &mut pipe_sender, &arguments);
    wait_for_steady_running(&mut run);

    drop(udp_sender);
    run.skip_sets_so_far();
    run.wait_for_missing(&[1]);

    // Only the stream of the SDP file may have capture times.
    let stderr = run.interrupt();
    assert!(stderr.matches(" arrival").count() >= 5, "{stderr}");
}

#[test]
fn a_stream_over_srt_runs_and_its_passphrase_is_hidden() {
    let folder = Folder::new();
    let address = format!("srt://127.0.0.1:{}?passphrase=hunter2hunter2", free_port());
    let _sender = send_h264(&folder, &format!("-f mpegts {address}&mode=listener"));
    let mut run = LiveRun::start(&folder, &format!("sets {address} --latency 1"));
    wait_for_steady_running(&mut run);

    let stderr = run.interrupt();
    assert!(stderr.contains(" arrival"), "{stderr}");
    assert!(!stderr.contains("hunter"), "{stderr}");
}

#[test]
fn jpeg_pictures_from_the_web_are_stamped_as_they_come() {
    let folder = Folder::new();
    let address = format!("http://127.0.0.1:{}", free_port());
    let output = format!("-pix_fmt yuvj420p -f mpjpeg -listen 1 {address}");
    let _sender = send(&folder, 2, &output);
    let mut run = LiveRun::start(&folder, &format!("sets {address} --lead 0 --latency 2"));

    // They are sent 0.5 s apart, but the stamps that FFmpeg makes up are always 0.04 s apart.
    run.wait_for_sets("frames stamped over 0.2 s apart", 3, |sets| {
        sets.windows(2).all(|pair| {
            let frames = frame_of(&pair[0], 0).zip(frame_of(&pair[1], 0));
            let times = timestamp_of(&pair[0], 0).zip(timestamp_of(&pair[1], 0));
            frames.is_some_and(|(first, second)| second == first + 1)
                && times.is_some_and(|(first, second)| second - first > 0.2)
        })
    });
}

#[test]
fn a_file_or_a_finished_playlist_on_the_web_is_read_frame_for_frame() {
    let folder = Folder::new();
    folder.clip(0..100, "25", &format!("{H264} -g 10 a.ts"));
    folder.ffmpeg("-i a.ts -c copy a.mkv");
    folder.ffmpeg("-i a.ts -c copy -hls_time 1 -hls_playlist_type vod done.m3u8");
    let server = Server::web(&folder);
    let web = server.url("http", "");

    let inputs = format!("a.mkv {web}a.mkv {web}done.m3u8");
    let summary = folder.report(&format!("{inputs} --start 2 --duration 1 -o out.y4m"));

    // The summary has a column of clocks only if some input is live.
    assert!(!summary.contains("clock"), "{summary}");
    let expected: Vec<_> = (50..75).map(|frame| [Some(frame); 3]).collect();
    assert_eq!(folder.numbers("out.y4m", 3), expected);
}

#[test]
fn a_live_pipe_plays_to_its_last_frame_and_then_ends_the_run() {
    let folder = Folder::new();
    folder.clip(0..50, "25", &format!("{H264} -g 10 a.ts"));
    let mut command = folder.command("ffmpeg", "-v quiet -re -i a.ts -c copy -f mpegts -");
    let mut sender = Running::start(command.stdout(Stdio::piped()));

    // Each frame makes a set, and the latency is so long that none is given up for being late.
    let mut run = run_on_pipe(&folder, &mut sender, "sets - --lead 0 --latency 30");
    assert_eq!(run.program.status(), Some(0), "{}", run.stderr());

    // The timeline begins with whichever frame is the newest once the input is open.
    let sets = run.sets();
    let frames: Vec<_> = sets.iter().map(|set| frame_of(set, 0).unwrap()).collect();
    assert!(frames.is_sorted_by(|a, b| a < b), "{frames:?}");
    assert_eq!(frames.last(), Some(&49), "{frames:?}");
}

#[test]
fn a_v4l2_camera_is_read_and_one_that_is_unplugged_is_waited_for() {
    let folder = Folder::new();
    let source = tools::source("tests/live/v4l2.c");
    let flags = "-shared -fPIC -Wall -Werror -o v4l2.so";
    folder.run("gcc", &format!("{flags} {}", source.display()));

    let mut command = folder.command(SYNCVIEW, "/dev/video98 /dev/video99 -o out.y4m");
    let run = LiveRun::start_command(&folder, command.env("LD_PRELOAD", folder.path("v4l2.so")));
    run.wait_for_message("(/dev/video99): no such device");

    // Each of the stand-in's frames is brighter than the one before. This reads one pixel of its
    // tile from each frame recorded so far, and fails harmlessly until there is one.
    let read_levels = "-v quiet -i out.y4m -vf crop=2:2:10:40,scale=1:1 -pix_fmt gray \
                       -f rawvideo -";
    eventually("ten frames that grow brighter", || {
        let output = folder.command("ffmpeg", read_levels).output().unwrap();
        let mut levels = output.stdout;
        levels.dedup();
        if levels.windows(10).any(|levels| levels.is_sorted()) {
            return Ok(());
        }
        Err(format!("{levels:?}\n{}", run.stderr()))
    });
    run.interrupt();
}
