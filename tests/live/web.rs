//! Web servers that refuse, are slow or fall silent, and playlists that end.

use syncview::{ErrorKind, Session};

use crate::run::{LiveRun, assert_outcome, frame_of};
use crate::servers::Server;
use crate::support::rtsp::Camera;
use crate::support::{Folder, H264, SYNCVIEW, eventually};

/// A folder with 100 numbered frames in `a.ts`, and in four segments of the finished `done.m3u8`.
pub fn folder_with_playlist() -> Folder {
    let folder = Folder::new();
    folder.clip(0..100, "25", &format!("{H264} -g 25 a.ts"));
    folder.ffmpeg("-i a.ts -c copy -hls_time 1 -hls_playlist_type vod done.m3u8");
    folder
}

/// Input 0's frame in each set.
pub fn frames(folder: &Folder, arguments: &str) -> Vec<u64> {
    let sets = folder.json(&format!("sets {arguments}"));
    sets.iter().map(|set| frame_of(set, 0).unwrap()).collect()
}

#[track_caller]
fn assert_fails_at_once(folder: &Folder, inputs: &str, cause: &str) {
    let mut command = folder.command(SYNCVIEW, &format!("sets {inputs}"));
    let log = assert_outcome(command.env("SYNCVIEW_DEBUG", "1"), 1, cause);
    let tries = log.lines().filter(|line| line.ends_with(": connecting"));
    // A busy machine may let one more begin. Waiting would make five.
    assert!((1..=2).contains(&tries.count()), "{log}");
}

#[test]
fn an_answer_that_will_not_change_is_asked_for_only_once() {
    let folder = folder_with_playlist();
    folder.write("gone.mp4.status", "410");
    folder.write("bad.mp4.status", "400");
    folder.write("page.mp4", "<html>Please log in</html>");
    let server = Server::web(&folder);

    for (name, cause) in [
        ("absent.mp4", "no such stream; check the path"),
        ("gone.mp4", "with a 4XX reply"),
        ("bad.mp4", "with a 4XX reply"),
        ("page.mp4", "is not video"),
    ] {
        let url = server.url("http", name);
        assert_fails_at_once(&folder, &url, cause);
        // Beside a file, it must not be waited for like a camera that may yet come.
        assert_fails_at_once(&folder, &format!("a.ts {url}"), cause);
    }
}

#[test]
fn a_stream_that_is_not_found_is_waited_for_only_beside_a_camera_that_runs() {
    let folder = Folder::new();
    let camera = Camera::start(0, "");
    let mistyped = format!("{}era", camera.url());
    assert_fails_at_once(&folder, &mistyped, "no such stream");

    let server = Server::web(&folder);
    let unpublished = server.url("http", "live.m3u8");
    let inputs = format!("{} {mistyped} {unpublished}", camera.url());
    let mut run = LiveRun::start(&folder, &format!("sets {inputs} --latency 1"));
    run.wait_for_missing(&[1, 2]);
    run.interrupt();
}

#[test]
fn a_failing_server_is_put_into_words_by_the_program_and_the_library() {
    let folder = Folder::new();
    folder.write("busy.mp4.status", "503");
    let server = Server::web(&folder);

    let busy = server.url("http", "busy.mp4");
    let mut offsets = folder.command(SYNCVIEW, &format!("offsets {busy} {busy}"));
    assert_outcome(&mut offsets, 1, "the server failed with a 5XX reply");

    let absent = server.url("http", "absent.mp4");
    let error = Session::builder().input(absent).open().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Input);
    assert!(error.to_string().contains("no such stream"), "{error}");

    // An error's source is FFmpeg's own, whose words come from another place.
    folder.write("page.mp4", "<html>Please log in</html>");
    let builder = Session::builder().input(folder.path("page.mp4"));
    let error = builder.open().unwrap_err();
    let source = std::error::Error::source(&error).unwrap();
    assert!(source.to_string().contains("Invalid data"), "{source:?}");
}

#[test]
fn a_seek_may_take_longer_than_the_timeout_while_bytes_come() {
    // FFmpeg reads up to the place, since a Matroska file that was streamed has no index.
    let folder = Folder::new();
    folder.clip(0..500, "25", &format!("{H264} -g 25 a.ts"));
    let sound = "-f lavfi -i anoisesrc=r=16000:d=20";
    folder.ffmpeg(&format!(
        "-i a.ts {sound} -c:v copy -c:a pcm_s16le -live 1 a.mkv"
    ));
    folder.write("a.mkv.slow", "9");
    let server = Server::web(&folder);

    let url = server.url("http", "a.mkv");
    let found = frames(&folder, &format!("{url} --start 19 --duration 3f"));
    assert_eq!(found, [475, 476, 477]);
}

#[test]
fn a_file_that_is_slow_to_open_is_waited_for_and_not_taken_for_live() {
    let folder = folder_with_playlist();
    // Its header alone takes longer than the timeout.
    let comment = format!(";FFMETADATA1\ncomment={}\n", "a".repeat(400_000));
    folder.write("comment.txt", comment);
    folder.ffmpeg("-i a.ts -i comment.txt -map_metadata 1 -c copy -movflags faststart a.mp4");
    folder.write("a.mp4.slow", "6");
    let server = Server::web(&folder);

    let found = frames(&folder, &format!("{} a.ts", server.url("http", "a.mp4")));
    assert_eq!(found, Vec::from_iter(0..100));
}

#[test]
fn a_file_whose_server_falls_silent_fails_and_says_so() {
    let folder = folder_with_playlist();
    folder.write("a.ts.stall", "");
    let server = Server::web(&folder);

    let url = server.url("http", "a.ts");
    let mut offsets = folder.command(SYNCVIEW, &format!("offsets {url} {url}"));
    assert_outcome(&mut offsets, 1, "nothing came for 5 seconds");
}

#[test]
fn a_segment_that_a_finished_playlist_lacks_is_warned_of() {
    let folder = folder_with_playlist();
    std::fs::remove_file(folder.path("done3.ts")).unwrap();
    let server = Server::web(&folder);

    let report = folder.report(&format!("sets {}", server.url("http", "done.m3u8")));
    assert!(report.contains("done3.ts: this part"), "{report}");
}

#[test]
fn a_live_playlist_that_is_closed_ends_the_run_with_no_dropout() {
    let folder = folder_with_playlist();
    let finished = folder.text("done.m3u8");
    let finished = finished.replace("#EXT-X-PLAYLIST-TYPE:VOD\n", "");
    let (unfinished, _) = finished.rsplit_once("#EXTINF").unwrap();
    folder.write("live.m3u8", unfinished);
    let server = Server::web(&folder);

    let url = server.url("http", "live.m3u8");
    let mut run = LiveRun::start(&folder, &format!("sets {url} --lead 0 --latency 30"));
    eventually("a set", || run.sets().pop().ok_or_else(|| run.stderr()));
    folder.write("next.m3u8", &finished);
    std::fs::rename(folder.path("next.m3u8"), folder.path("live.m3u8")).unwrap();

    assert_eq!(run.program.status(), Some(0), "{}", run.stderr());
    assert_eq!(frame_of(run.sets().last().unwrap(), 0), Some(99));
    let stderr = run.stderr();
    assert!(!stderr.contains("trying again"), "{stderr}");
    // The summary's row ends with the dropouts.
    let row = stderr.lines().find(|line| line.starts_with("0: "));
    assert!(row.is_some_and(|row| row.ends_with(" 0")), "{stderr}");
}

mod slow {
    use super::*;

    #[test]
    fn a_finished_playlist_whose_server_falls_silent_does_not_seem_to_end() {
        let folder = Folder::new();
        folder.clip(
            0..500,
            "25",
            &format!("{H264} -g 25 -hls_time 1 -hls_list_size 0 long.m3u8"),
        );
        folder.write("long19.ts.stall", "");
        let server = Server::web(&folder);

        let arguments = format!("sets {}", server.url("http", "long.m3u8"));
        let mut sets = folder.command(SYNCVIEW, &arguments);
        assert_outcome(&mut sets, 1, "nothing came for 30 seconds");
    }
}
