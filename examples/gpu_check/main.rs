//! Checks each of syncview's paths through this machine's GPU against the CPU's result, times them,
//! and prints a report in Markdown. `make gpu-check` bundles it with all that it needs but the
//! GPU's driver. See `docs/gpu-check.md`.
//!
//! Each part runs in a process of its own, so that a fault or a hang in one leaves the others, and
//! the report, whole.

mod agreement;
mod decoding;
mod frames;
mod machine;
mod options;
mod process;
mod program;
mod report;
mod timing;

use std::process::{Command, ExitCode};
use std::time::Duration;

use clap::{Parser, ValueEnum};
use options::{Options, Part};
use report::{Report, Row, Verdict};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// How long after its own limit a part is ended. It has that long to end a program that it runs.
const GRACE: Duration = Duration::from_secs(3);

/// Prints a part's rows.
fn run_here(part: Part, options: &Options) {
    report::watch_library();
    let outcome = match part {
        Part::Machine => machine::describe(options),
        Part::Cuda => agreement::kernel(options),
        Part::Shaders => agreement::shaders(options),
        Part::Download => program::download(options),
        Part::Tensors => program::tensors(options),
        Part::Export => program::export(options),
        Part::Infer => program::infer(options),
        Part::KernelSpeed => timing::kernel(options),
        Part::ShaderSpeed => timing::shaders(options),
        Part::DecodingSpeed => decoding::many_inputs(options),
    };
    if let Err(error) = outcome {
        Row::of_error(part.subject(), &*error).print();
    }
}

/// Runs a part in another process, and adds its rows to the report.
fn run_apart(part: Part, seconds: u64, report: &mut Report) -> Result<()> {
    let name = part.to_possible_value().ok_or("the part has no name")?;
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(std::env::args_os().skip(1))
        .args(["--part", name.get_name()])
        .args(["--seconds", &seconds.to_string()])
        .env("ORT_DISABLE_TELEMETRY", "1");

    let ended = process::run(&mut command, Duration::from_secs(seconds) + GRACE)?;
    for row in ended.stdout.lines().filter_map(Row::parse) {
        report.add(row);
    }
    ended.check()
}

fn main() -> ExitCode {
    let options = Options::parse();
    if let Some(part) = options.part {
        run_here(part, &options);
        return ExitCode::SUCCESS;
    }

    let mut report = Report::begin();
    for part in options.parts() {
        // A part that hangs must leave time for those after it.
        let seconds = options.time_left().as_secs().div_ceil(3);
        if seconds == 0 {
            report.add(Row::new(
                part.subject(),
                Verdict::NotChecked,
                "no time was left",
            ));
        } else if let Err(error) = run_apart(part, seconds, &mut report) {
            report.add(Row::of_error(part.subject(), &*error));
        }
    }
    report.conclude()
}
