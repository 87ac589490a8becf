//! The `syncview` program.

mod args;
mod check;
mod compare;
mod console;
mod doctor;
mod export;
mod help_files;
mod infer;
mod job;
mod lerobot;
mod logging;
mod names;
mod offsets;
mod probe;
mod project;
mod saving;
mod sets;
mod slips;
mod summary;
mod tensors;
mod trim;
#[cfg(feature = "viewer")]
mod viewer;

use std::process::ExitCode;

use args::{Cli, Command};
use syncview::{Error, ErrorKind, Result};
#[cfg(feature = "viewer")]
use viewer::run as show_window;

/// How a command did that ran to its end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Ending {
    Done,
    SomeSetsFailed,
    FoundFaults,
}

const FAILURE_STATUS: u8 = 1;
const USAGE_STATUS: u8 = 2;
const FAULTS_STATUS: u8 = 3;
/// What shells report for a program that was ended by Ctrl-C.
const INTERRUPTED_STATUS: u8 = 130;

fn main() -> ExitCode {
    quieten_libraries();
    let error = match Cli::read().and_then(run) {
        Ok(Ending::Done) => return ExitCode::SUCCESS,
        Ok(_) => return ExitCode::from(FAULTS_STATUS),
        Err(error) => error,
    };
    let status = match error.kind() {
        // A reader such as `head` has had all that it wants.
        ErrorKind::BrokenPipe => return ExitCode::SUCCESS,
        ErrorKind::Usage => USAGE_STATUS,
        ErrorKind::Interrupted => INTERRUPTED_STATUS,
        _ => FAILURE_STATUS,
    };
    console::say(format_args!("syncview: {}", names::worded(&error)));
    ExitCode::from(status)
}

/// Switches off what libraries do unasked, unless the user has set a variable that bears on it.
fn quieten_libraries() {
    let is_set = |name: &str| std::env::var_os(name).is_some();

    // On servers, Mesa's layer for choosing a GPU prints errors about Wayland.
    let needs_mesa_layer = ["XDG_RUNTIME_DIR", "MESA_VK_DEVICE_SELECT", "DRI_PRIME"];
    if !needs_mesa_layer.into_iter().any(is_set) {
        // SAFETY: no other thread has been started yet.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    // ONNX Runtime reports usage to Microsoft.
    if !is_set("ORT_DISABLE_TELEMETRY") {
        // SAFETY: no other thread has been started yet.
        unsafe { std::env::set_var("ORT_DISABLE_TELEMETRY", "1") };
    }
}

fn run(mut cli: Cli) -> Result<Ending> {
    logging::init(cli.verbose);
    cli.expand_inputs();
    saving::run(&mut cli)?;
    match cli.command {
        Some(Command::Infer(args)) => return infer::run(&args),
        Some(Command::Merge(args)) => return job::merge::run(&args),
        Some(Command::Check(args)) => return check::run(&args),
        Some(Command::Compare(args)) => return compare::run(&args),
        Some(Command::Sets(args)) => sets::run(&args)?,
        Some(Command::Probe(args)) => probe::run(&args)?,
        Some(Command::Offsets(args)) => offsets::run(&args)?,
        Some(Command::Tensors(args)) => tensors::run(&args)?,
        Some(Command::Trim(args)) => trim::run(&args)?,
        Some(Command::Lerobot(args)) => lerobot::run(&args)?,
        Some(Command::Doctor) => doctor::run()?,
        Some(Command::HelpFiles { folder }) => help_files::run(&folder)?,
        None if cli.show.output.is_some() || cli.show.discard => export::run(&cli.show)?,
        None if cli.show.saving.save.is_some() => {}
        None => show_window(cli.show)?,
    }
    Ok(Ending::Done)
}

#[cfg(not(feature = "viewer"))]
fn show_window(_: args::Show) -> Result<()> {
    Err(usage("this build has no window; write a file with -o FILE"))
}

fn usage(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Usage, message)
}
