//! What the signals that end a run leave behind.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::process::{ChildStdin, Stdio};

use crate::support::{Folder, Running, SYNCVIEW, eventually};
use crate::{DONE, INTERRUPTED};

/// More than are read ahead when an input is opened.
const FRAME_COUNT: u32 = 200;

/// Starts an export from a pipe that stays open, and waits until it has drawn some frames.
/// `env_options` say which signals it begins by ignoring.
fn start_export(folder: &Folder, env_options: &str) -> (Running, ChildStdin) {
    folder.clip(0..FRAME_COUNT, "30", "-pix_fmt yuv420p a.y4m");
    let words = format!("{env_options} {SYNCVIEW} - --backend cpu -o out.y4m");
    let mut command = folder.command("env", &words);
    let mut program = Running::start(command.stdin(Stdio::piped()).stderr(Stdio::null()));

    let mut pipe = program.0.stdin.take().unwrap();
    pipe.write_all(&folder.read("a.y4m")).unwrap();
    eventually("frames in the hidden file", || {
        let names = folder.names();
        let length = folder.path(&names[0]).metadata().unwrap().len();
        let has_frames = names[0].starts_with('.') && length > 50_000;
        has_frames.then_some(()).ok_or(format!("{names:?}"))
    });
    (program, pipe)
}

#[test]
fn a_hangup_or_a_schedulers_warning_ends_an_export_as_ctrl_c_does() {
    for signal in ["HUP", "USR1", "USR2", "XCPU"] {
        let folder = Folder::new();
        let (mut program, _pipe) = start_export(&folder, "--default-signal");
        // A terminal that closes sends its signal twice.
        program.signal(signal);
        program.signal(signal);

        assert_eq!(program.status(), Some(INTERRUPTED), "{signal}");
        assert_eq!(folder.names(), ["a.y4m", "out.y4m"], "{signal}");
        assert_eq!(folder.numbers("out.y4m", 1)[0], [Some(0)], "{signal}");
    }
}

/// The two ends of a new terminal: that of its window, and that of a program in it.
fn terminal() -> (File, File) {
    let mut options = File::options();
    let window = options.read(true).write(true).open("/dev/ptmx").unwrap();
    let flags = libc::O_RDWR | libc::O_NOCTTY | libc::O_CLOEXEC;
    // SAFETY: `window` is open, and the descriptor that the call gives has no other owner.
    unsafe {
        assert_eq!(libc::unlockpt(window.as_raw_fd()), 0);
        let inside = libc::open(libc::ptsname(window.as_raw_fd()), flags);
        assert!(inside >= 0);
        (window, File::from_raw_fd(inside))
    }
}

#[test]
fn messages_to_a_terminal_that_has_closed_do_no_harm() {
    let folder = Folder::new();
    folder.levels(0..4, "a.mkv");
    let (mut window, inside) = terminal();
    let endless = "sets a.mkv a.mkv --offset 1=1700000000 -o out";
    let mut command = folder.command("env", &format!("--default-signal {SYNCVIEW} {endless}"));
    let mut program = Running::start(command.env("TERM", "xterm").stderr(inside));
    drop(command);

    // The progress bar is the first thing that it shows.
    window.read_exact(&mut [0]).unwrap();
    drop(window);
    program.signal("HUP");

    assert_eq!(program.status(), Some(INTERRUPTED));
    assert_eq!(folder.lines("out")[0]["set"], 0);
}

#[test]
fn a_run_under_nohup_outlasts_a_hangup() {
    let folder = Folder::new();
    let (mut program, pipe) = start_export(&folder, "--ignore-signal=HUP");
    program.signal("HUP");
    drop(pipe);

    assert_eq!(program.status(), Some(DONE));
    assert_eq!(folder.numbers("out.y4m", 1).len(), FRAME_COUNT as usize);
}

#[test]
fn a_signal_that_ends_the_program_at_once_leaves_no_hidden_file() {
    let folder = Folder::new();
    let (mut program, _pipe) = start_export(&folder, "--default-signal prlimit --core=0");
    program.signal("QUIT");

    assert_eq!(program.status(), None);
    assert_eq!(folder.names(), ["a.y4m"]);
}
