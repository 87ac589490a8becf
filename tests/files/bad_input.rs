//! What is wrong is said in one line, with the right exit status, and nothing is left behind.

use std::error::Error as _;
use std::process::Stdio;

use syncview::{ErrorKind, Session};

use crate::support::{Folder, H264, Running, SYNCVIEW, eventually};

/// Runs syncview, which has to fail with this status, say `expected` in its one line, and leave the
/// folder as it was.
pub fn refused(folder: &Folder, words: &str, status: i32, expected: &str) {
    let names_before = folder.names();
    let output = folder.command(SYNCVIEW, words).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(message.contains(expected), "{words}: {message}");
    assert_eq!(message.lines().count(), 1, "{words}: {message}");
    assert_eq!(output.status.code(), Some(status), "{words}: {message}");
    assert_eq!(folder.names(), names_before, "{words}: {message}");
}

#[test]
fn files_that_cannot_be_read_are_named_with_the_cause() {
    let folder = Folder::new();
    folder.clip(0..60, "30", &format!("{H264} a.mp4"));
    folder.ffmpeg("-i a.mp4 -c copy -movflags faststart fast.mp4 -c copy a.mkv -c:v mpeg4 a.avi");
    for name in ["a.mp4", "fast.mp4", "a.mkv", "a.avi"] {
        let bytes = folder.read(name);
        folder.write(&format!("cut-{name}"), &bytes[..bytes.len() * 6 / 10]);
    }
    folder.write("empty.mp4", "");
    folder.write("notes.nfo", "not a video\n".repeat(500));
    folder.write("notes.txt", "not a video\n".repeat(500));
    let mut rng = fastrand::Rng::with_seed(1);
    folder.write(
        "noise.mp4",
        (0..20_000).map(|_| rng.u8(..)).collect::<Vec<_>>(),
    );
    folder.write("huge.y4m", "YUV4MPEG2 W60000 H60000 F30:1 Ip C420\nFRAME\n");
    folder.clip(0..3, "30", "gap%d.png");
    std::fs::remove_file(folder.path("gap2.png")).unwrap();
    std::fs::create_dir(folder.path("papers")).unwrap();
    folder.write("papers/a.pdf", "");
    for (name, cause) in [
        ("absent.mp4", "no such file"),
        ("empty.mp4", "the file is empty"),
        ("cut-a.mp4", "the file is truncated"),
        ("cut-fast.mp4", "the file is truncated"),
        ("cut-a.mkv", "the file is truncated"),
        ("cut-a.avi", "the file is truncated"),
        ("notes.txt", "not a table"),
        ("notes.nfo", "not a video file"),
        ("noise.mp4", "not a video file"),
        ("huge.y4m", ""),
        ("gap%d.png", "image 2 is missing"),
        ("papers", "is a folder with no"),
    ] {
        for command in ["sets", "probe", "-o out.mp4", ""] {
            let words = format!("{command} a.mp4 {name}");
            refused(&folder, &words, 1, &format!("{name}: {cause}"));
        }
    }
}

#[test]
fn options_that_make_no_sense_are_wrong_usage() {
    let folder = Folder::new();
    folder.clip(0..5, "30", &format!("{H264} a.mp4"));
    for (options, expected) in [
        (
            "--offset 2=1s",
            "--offset names input 2, but the inputs are numbered 0 to 1",
        ),
        ("--offset 1=1s --offset 1=2s", "twice"),
        ("--offset 1s", "input's number first"),
        ("--offset 1=soon", "is not a time"),
        ("--drift 1=-1000000", "a drift must be"),
        ("--drift 1=nan", "a drift must be"),
        ("--lead 2", "input 2 cannot lead"),
        ("--lead 0 --fps 30", "cannot be used with"),
        ("--stream 1=4", "its video tracks are: 0"),
        ("--input-rate 0=30", "has its own timestamps"),
        ("--audio 7", "--audio names input 7"),
        ("--audio 1", "has no sound"),
        ("--pair 0,2", "--pair names input 2"),
        ("--size 100000x100000", "from 1 to 16384"),
        ("--size 0x10", "from 1 to 16384"),
        ("--size 255x72", "try 256x72"),
        ("--fps 0", "above 0"),
        ("--fps 1000000000", "at most 100000"),
        ("--start -1", "cannot be negative"),
        ("--layout spiral", "possible values: row"),
        ("-o out.gif", "must end in .mp4"),
        (&"a.mp4 ".repeat(63), "from 1 to 64 inputs"),
    ] {
        refused(
            &folder,
            &format!("a.mp4 a.mp4 -o out.mp4 {options}"),
            2,
            expected,
        );
    }
    refused(&folder, "compare a.mp4", 2, "at least one more input");
}

#[test]
fn outputs_that_would_lose_something_are_refused() {
    let folder = Folder::new();
    folder.clip(0..5, "30", &format!("{H264} a.mp4"));
    folder.clip(0..3, "30", "shot%d.png");
    folder.write("old.mp4", "precious");
    std::os::unix::fs::symlink("a.mp4", folder.path("link.mp4")).unwrap();
    std::fs::hard_link(folder.path("a.mp4"), folder.path("hard.mp4")).unwrap();
    refused(&folder, "a.mp4 -o old.mp4", 1, "replace it with -y");
    for words in [
        "a.mp4 -o ./a.mp4",
        "a.mp4 -o link.mp4",
        "a.mp4 -o hard.mp4",
        "shot%d.png -o shot2.png",
    ] {
        refused(&folder, &format!("{words} -y"), 1, "is also an input");
    }
    refused(
        &folder,
        "a.mp4 -o nowhere/out.mp4",
        1,
        "its folder does not exist",
    );
    refused(
        &folder,
        "a.mp4 --start 100 -y -o old.mp4",
        1,
        "no frames in that stretch",
    );
    assert_eq!(folder.text("old.mp4"), "precious");
}

#[test]
fn a_full_disk_fails_the_export_and_spares_the_old_file() {
    let folder = Folder::new();
    folder.ffmpeg(&format!(
        "-f lavfi -i testsrc2=s=320x180:d=2 -f lavfi -i sine=d=2 {H264} a.mp4"
    ));
    for extension in ["mp4", "mkv", "webm", "y4m", "png"] {
        std::os::unix::fs::symlink("/dev/full", folder.path(format!("full.{extension}"))).unwrap();
        refused(
            &folder,
            &format!("a.mp4 -y -o full.{extension}"),
            1,
            "no space left on the disk",
        );

        // A limit on the size of files stands in for a disk that fills up partway.
        let old = format!("old.{extension}");
        folder.write(&old, "precious");
        folder.write(
            "limited.sh",
            format!("ulimit -f 4; exec {SYNCVIEW} a.mp4 -y -o {old}"),
        );
        let names_before = folder.names();
        let output = folder.command("sh", "limited.sh").output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{output:?}");
        assert_eq!(folder.names(), names_before);
        assert_eq!(folder.text(&old), "precious");
    }
}

#[test]
fn a_read_error_never_passes_for_the_end() {
    let folder = Folder::new();
    folder.clip(0..200, "30", "shot%d.png");
    std::fs::remove_file(folder.path("shot180.png")).unwrap();
    std::os::unix::fs::symlink("gone.png", folder.path("shot180.png")).unwrap();
    refused(
        &folder,
        "shot%d.png -o out.mp4",
        1,
        "shot%d.png: reading failed",
    );
}

#[test]
fn damage_anywhere_is_never_a_crash() {
    let folder = Folder::new();
    let mut rng = fastrand::Rng::with_seed(5);
    for name in ["a.mp4", "a.mkv", "a.ts", "a.avi"] {
        folder.clip(
            0..40,
            "30",
            &format!("-f lavfi -i sine=d=1 {H264} -g 10 {name}"),
        );
        for round in 0..12 {
            let mut bytes = folder.read(name);
            let start = rng.usize(..bytes.len());
            let length = rng.usize(1..600);
            for byte in bytes[start..].iter_mut().take(length) {
                *byte = rng.u8(..);
            }
            folder.write("bad", bytes);

            let words = "bad --start 0.5 --duration 2 --size 64x36 -y -o out.mp4";
            let output = folder.command(SYNCVIEW, words).output().unwrap();
            let case = format!("{name}, round {round}: {output:?}");
            assert!(matches!(output.status.code(), Some(0 | 1)), "{case}");
            // A decoder's thread could panic without ending the program.
            assert!(!case.contains("panicked"), "{case}");
        }
    }
}

#[test]
fn a_silent_input_is_named_and_ctrl_c_ends_the_wait() {
    let folder = Folder::new();
    folder.run("mkfifo", "stuck.ts");
    let mut syncview = Running::start(
        folder
            .command(SYNCVIEW, "sets stuck.ts")
            .stderr(folder.create("log")),
    );
    folder.wait_for_text(
        "log",
        "input 0 (stuck.ts) has delivered nothing for 5 seconds",
    );
    syncview.signal("INT");
    assert_eq!(syncview.status(), Some(130));
}

#[test]
fn ctrl_c_ends_the_wait_for_an_output_pipes_reader() {
    let folder = Folder::new();
    folder.clip(0..5, "30", &format!("{H264} a.mp4"));
    folder.run("mkfifo", "unread");
    let mut syncview = Running::start(&mut folder.command(SYNCVIEW, "sets a.mp4 -o unread"));

    // Linux names the place in the kernel where a process waits for the other end of a pipe.
    let waiting_in = format!("/proc/{}/wchan", syncview.0.id());
    eventually("the pipe to be opened", || {
        match std::fs::read_to_string(&waiting_in).unwrap() {
            place if ["wait_for_partner", "fifo_open"].contains(&place.as_str()) => Ok(()),
            place => Err(place),
        }
    });
    syncview.signal("INT");
    assert_eq!(syncview.status(), None, "the signal itself should end it");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = Folder::new();
    folder.clip(0..30, "30", &format!("{H264} a.mp4"));
    for words in ["sets a.mp4", "a.mp4 -o -", "probe a.mp4", "doctor"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder
            .command(SYNCVIEW, words)
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(0), "{words}");
        assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{words}");
    }
}

#[test]
fn without_a_display_or_a_gpu_the_way_out_is_named() {
    let folder = Folder::new();
    folder.clip(0..5, "30", &format!("{H264} a.mp4"));
    refused(
        &folder,
        "a.mp4 a.mp4",
        1,
        "no display to play on; write a file instead with -o",
    );
    for (backend, status, expected) in [("gpu", 1, "no GPU was found"), ("auto", 0, "back end cpu")]
    {
        let mut command = folder.command(SYNCVIEW, &format!("a.mp4 --discard --backend {backend}"));
        command.env("VK_ICD_FILENAMES", "absent.json");
        command.env("VK_DRIVER_FILES", "absent.json");
        let output = command.output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "{message}");
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn the_librarys_error_knows_its_input_its_path_and_its_cause() {
    let folder = Folder::new();
    folder.clip(0..5, "30", &format!("{H264} a.mp4"));
    folder.write("noise.mp4", "not a video\n".repeat(500));
    for name in ["noise.mp4", "absent.csv"] {
        let builder = Session::builder().input(folder.path("a.mp4"));
        let error = builder.input(folder.path(name)).open().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Input);
        assert_eq!(error.input(), Some(1), "{error}");
        assert_eq!(error.path(), Some(folder.path(name).as_path()));
        assert!(error.source().is_some(), "{error}");
    }
}
