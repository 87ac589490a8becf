//! The `syncview` program.

mod args;
mod compare;
mod console;
mod doctor;
mod export;
mod help_files;
mod infer;
mod job;
mod names;
mod npy;
mod offsets;
mod probe;
mod sets;
mod summary;
mod tensors;
#[cfg(feature = "viewer")]
mod viewer;

use std::process::ExitCode;

use args::{Cli, Command};
use syncview::{Error, ErrorKind, Result};
#[cfg(feature = "viewer")]
use viewer::run as show_window;

/// How a command that went to its end did.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Ending {
    Done = 0,
    SomeSetsFailed = 3,
}

fn main() -> ExitCode {
    set_environment();
    console::init();
    let cli = Cli::read().map_err(|error| args::explain(&error));
    let error = match cli.and_then(run) {
        Ok(ending) => return ExitCode::from(ending as u8),
        Err(error) => error,
    };
    let status = match error.kind() {
        ErrorKind::BrokenPipe => return ExitCode::SUCCESS,
        ErrorKind::Usage => 2,
        // What shells report for a program ended by Ctrl-C.
        ErrorKind::Interrupted => 130,
        _ => 1,
    };
    console::say(format_args!("syncview: {}", names::worded(&error)));
    ExitCode::from(status)
}

/// Switches off what libraries do unasked, unless the user has set one of the variables that bear on it.
fn set_environment() {
    let switches: [(&str, &[&str]); 2] = [
        // On servers, Mesa's layer for choosing a GPU prints errors about Wayland.
        (
            "NODEVICE_SELECT",
            &["XDG_RUNTIME_DIR", "MESA_VK_DEVICE_SELECT", "DRI_PRIME"],
        ),
        // ONNX Runtime reports usage to Microsoft.
        ("ORT_DISABLE_TELEMETRY", &["ORT_DISABLE_TELEMETRY"]),
    ];
    for (switch, _) in switches
        .iter()
        .filter(|(_, unless)| unless.iter().all(|name| std::env::var_os(name).is_none()))
    {
        // SAFETY: no other thread has been started yet.
        unsafe { std::env::set_var(switch, "1") };
    }
}

fn run(cli: Cli) -> Result<Ending> {
    let done = match cli.command {
        Some(Command::Infer(args)) => return infer::run(&args),
        Some(Command::Merge(args)) => return job::merge::run(&args),
        Some(Command::Sets(args)) => sets::run(&args),
        Some(Command::Probe(args)) => probe::run(&args),
        Some(Command::Offsets(args)) => offsets::run(&args),
        Some(Command::Compare(args)) => compare::run(&args),
        Some(Command::Tensors(args)) => tensors::run(&args),
        Some(Command::Doctor) => doctor::run(),
        Some(Command::HelpFiles { folder }) => help_files::run(&folder),
        None if cli.show.output.is_some() || cli.show.discard => export::run(&cli.show),
        None => show_window(cli.show),
    };
    done.map(|()| Ending::Done)
}

#[cfg(not(feature = "viewer"))]
fn show_window(_: args::Show) -> Result<()> {
    Err(usage("this build has no window; write a file with -o FILE"))
}

fn usage(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Usage, message)
}

/// The error of a file that is read.
fn bad_file(path: &std::path::Path, cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Input, format!("{}: {cause}", path.display()))
}
