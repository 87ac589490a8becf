//! Ctrl-C, and the other signals that ask the program to end.
//!
//! The first sets a flag, at which the work stops and its output is put in order. One that insists
//! ends the program at once, and only removes the files that have no name yet.

use std::ffi::c_int;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock, Once};

use signal_hook::consts::{SIGINT, SIGTERM};
use syncview::Destination;

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// A flag that the first Ctrl-C sets from now on. The second ends the program at once.
pub fn interrupt() -> Arc<AtomicBool> {
    static HANDLERS: Once = Once::new();
    HANDLERS.call_once(|| {
        // Where a handler cannot be set, the signal keeps its usual effect.
        if let Err(error) = end_on_insistence() {
            log::debug!("a second Ctrl-C will not end the program: {error}");
        }
        for signal in stopping_signals() {
            let _ = signal_hook::flag::register(signal, INTERRUPTED.clone());
        }
        // With a handler, passing the file size limit fails the write. Without one it would kill
        // the program, and leave its partial file behind.
        #[cfg(unix)]
        let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default());
    });
    INTERRUPTED.clone()
}

/// The same flag, for work that begins by opening `output`.
///
/// Opening a named pipe waits for its reader, and looks at no flag. So for such an output Ctrl-C
/// goes on ending the program at once, until [`interrupt`] is called.
pub fn interrupt_for(output: &Path) -> Arc<AtomicBool> {
    let may_block = output.exists() && !output.is_file() && !output.is_dir();
    if may_block {
        INTERRUPTED.clone()
    } else {
        interrupt()
    }
}

/// The signals that act as a first Ctrl-C.
pub fn stopping_signals() -> Vec<c_int> {
    #[cfg(unix)]
    let others = {
        use signal_hook::consts::{SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU};
        // The first comes when the terminal closes. With the others, schedulers warn of a limit.
        let signals = [SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU].into_iter();
        signals.filter(|&signal| !is_ignored(signal))
    };
    #[cfg(not(unix))]
    let others = [];

    [SIGINT, SIGTERM].into_iter().chain(others).collect()
}

/// For a program that ends without dropping its outputs.
pub fn remove_unfinished_files() {
    for path in Destination::unfinished_files() {
        // It may have got its name just now.
        let _ = std::fs::remove_file(path);
    }
}

/// Whether the program was started so as to outlast a signal, as by `nohup`. A handler would undo
/// that.
#[cfg(unix)]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// A hangup never insists, since a terminal that closes sends it twice.
#[cfg(unix)]
fn end_on_insistence() -> std::io::Result<()> {
    use std::time::{Duration, Instant};

    use signal_hook::consts::SIGQUIT;

    /// `timeout` sends its SIGTERM to the program, and at once to the program's group as well.
    const SAME_REQUEST: Duration = Duration::from_secs(1);

    let quit = (!is_ignored(SIGQUIT)).then_some(SIGQUIT);
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM].iter().chain(&quit))?;

    // Little may be done in a handler, so this has a thread.
    let watch = move || {
        let mut first_at: Option<Instant> = None;
        for signal in signals.forever() {
            let insists = match signal {
                SIGINT => first_at.is_some(),
                SIGTERM => first_at.is_some_and(|first| first.elapsed() > SAME_REQUEST),
                _ => true,
            };
            if insists {
                remove_unfinished_files();
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
            first_at.get_or_insert_with(Instant::now);
        }
    };
    let builder = std::thread::Builder::new().name("insistence".into());
    builder.spawn(watch).map(drop)
}

#[cfg(not(unix))]
fn end_on_insistence() -> std::io::Result<()> {
    signal_hook::flag::register_conditional_default(SIGINT, INTERRUPTED.clone()).map(drop)
}
