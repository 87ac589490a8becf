//! `syncview infer`: a model on every set, in a process that can be replaced.
//!
//! The process that the user starts is the [`supervisor`], which owns the output. It runs the same
//! command again as a [`worker`], which does all that can crash or hang.

mod child;
mod detector;
mod protocol;
mod supervisor;
mod worker;

use std::time::Instant;

pub use detector::Detector;
use protocol::{Orders, WorkerSummary};
use supervisor::Supervisor;
use syncview::infer::{Model, ModelOptions};
use syncview::output::JobWriter;
use syncview::{ErrorKind, Result, Session};

use crate::args::{Infer, Modelling};
use crate::job::Assignment;
use crate::{Ending, console, summary, usage};

pub fn run(args: &Infer) -> Result<Ending> {
    // Options that make no sense are refused before anything is opened.
    args.check()?;

    if let Some(orders) = Orders::from_environment() {
        worker::run(args, &orders)?;
        return Ok(Ending::Done);
    }
    if args.window {
        crate::show_window(args.show())?;
        return Ok(Ending::Done);
    }
    // A worker's standard output is taken by its messages.
    if let Some(draw) = &args.draw
        && (draw.as_os_str() == "-" || args.output.as_ref() == Some(draw))
    {
        return Err(usage("--draw needs a file of its own"));
    }
    supervise(args)
}

/// Opens the model, and says what feeds it and where it runs.
fn open_model(args: &Modelling, session: &Session) -> Result<(Model, ModelOptions)> {
    // The names are read first, since loading a model can take long.
    let names = match &args.class_names {
        Some(path) => Some(syncview::infer::read_class_names(path)?),
        None => None,
    };
    let mut options = args.options()?;
    options.device = session.workload().device.unwrap_or(0);
    let mut model = Model::open(&options, session)?;
    if let Some(names) = names {
        model.name_classes(names);
    }
    if let Some(output) = &args.reading.class_output {
        model.take_classes_from(output);
    }
    log::info!("{} on {}: {model}", args.path.display(), model.provider());
    Ok((model, options))
}

fn supervise(args: &Infer) -> Result<Ending> {
    let began = Instant::now();
    let assignment = Assignment::take_up(&args.job)?;
    assignment.announce();
    // This sets the signal handlers, so that Ctrl-C cannot leave working files behind.
    console::interrupt();

    let job = args.job(&assignment);
    let mut writer = if args.stack {
        JobWriter::open_stacked(&job)?
    } else {
        JobWriter::open(&job)?
    };
    if writer.is_complete() {
        return Ok(summary::list_failures(&writer.complete()?));
    }

    let mut supervisor = Supervisor::new(args, assignment.shard, &mut writer);
    let outcome = supervisor.run();
    let restart_count = supervisor.restart_count();

    // A shard that reaches its end is kept even so, since it may be nothing but a bad stretch.
    if let Some(error) = supervisor.every_set_fails()
        && (assignment.shard.is_none() || outcome.is_err())
    {
        writer.abandon();
        return Err(error);
    }

    let details = match &outcome {
        Ok(last_worker) => describe(last_worker, restart_count),
        Err(_) => String::new(),
    };
    let result = outcome.and_then(|last_worker| summary::ended(last_worker.is_complete));
    let report = match &result {
        Ok(()) => writer.complete()?,
        Err(error) => {
            let is_sound = matches!(
                error.kind(),
                ErrorKind::Interrupted | ErrorKind::DeviceFault
            );
            if !is_sound || writer.set_count() == 0 {
                return Err(error.clone());
            }
            writer.stop()?
        }
    };

    let done = what_was_written(args, &assignment);
    let sets = summary::count(report.sets, "set");
    let seconds = began.elapsed().as_secs_f64();
    console::say(format_args!("{done} {sets} in {seconds:.1} s{details}"));
    let ending = summary::list_failures(&report);
    result.map(|()| ending)
}

/// The start of the closing line.
fn what_was_written(args: &Infer, assignment: &Assignment) -> String {
    let files = args.output.iter().chain(&args.draw);
    let names: Vec<String> = files
        .map(|path| assignment.output_name(path).display().to_string())
        .collect();
    if names.is_empty() {
        "discarded".to_owned()
    } else {
        format!("wrote {}:", names.join(" and "))
    }
}

/// The end of the closing line, and the table below it.
fn describe(last_worker: &WorkerSummary, restart_count: u64) -> String {
    let WorkerSummary {
        backends, table, ..
    } = last_worker;
    if restart_count == 0 {
        return format!(", {backends}\n{table}");
    }
    let restarts = summary::count(restart_count, "restart");
    format!(", {backends}; after {restarts}, the last of which saw:\n{table}")
}
