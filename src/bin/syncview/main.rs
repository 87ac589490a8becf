//! The `syncview` program.

mod args;
mod compare;
mod console;
mod doctor;
mod export;
mod names;
mod npy;
mod probe;
mod sets;
mod summary;
mod tensors;
#[cfg(feature = "viewer")]
mod viewer;

use std::process::ExitCode;

use args::{Cli, Command};
use clap::Parser;
use syncview::{Error, ErrorKind, Result};

fn main() -> ExitCode {
    quieten_mesa();
    console::init();
    let cli = match Cli::try_parse() {
        Ok(cli) => Ok(cli),
        Err(error) => Err(args::explain(&error)),
    };
    let Err(error) = cli.and_then(run) else { return ExitCode::SUCCESS };
    let status = match error.kind() {
        ErrorKind::BrokenPipe => return ExitCode::SUCCESS,
        ErrorKind::Usage => 2,
        // What shells report for a program ended by Ctrl-C.
        ErrorKind::Interrupted => 130,
        _ => 1,
    };
    console::say(format_args!("syncview: {error}"));
    ExitCode::from(status)
}

/// Without `XDG_RUNTIME_DIR`, as on servers, Mesa's layer for choosing a GPU prints errors about Wayland. Unless the
/// user has asked it for a particular GPU, it is not needed.
fn quieten_mesa() {
    if ["XDG_RUNTIME_DIR", "MESA_VK_DEVICE_SELECT", "DRI_PRIME"].iter().all(|name| std::env::var_os(name).is_none()) {
        // SAFETY: no other thread has been started yet.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
}

fn run(cli: Cli) -> Result<()> {
    match cli.command {
        Some(Command::Sets(args)) => sets::run(&args),
        Some(Command::Probe(args)) => probe::run(&args),
        Some(Command::Compare(args)) => compare::run(&args),
        Some(Command::Tensors(args)) => tensors::run(&args),
        Some(Command::Doctor) => doctor::run(),
        None if cli.show.output.is_some() || cli.show.discard => export::run(&cli.show),
        #[cfg(feature = "viewer")]
        None => viewer::run(cli.show),
        #[cfg(not(feature = "viewer"))]
        None => Err(usage("this build has no window; write a file with -o FILE")),
    }
}

fn usage(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Usage, message)
}
