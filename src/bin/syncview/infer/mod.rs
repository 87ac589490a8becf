//! `syncview infer`: a model on every set, in a process that can be replaced.

mod child;
mod class_names;
mod detector;
mod protocol;
mod results;
mod supervisor;
mod worker;

use std::time::Instant;

pub use detector::Detector;
use supervisor::Supervisor;
use syncview::infer::Model;
use syncview::{ErrorKind, Result, Session};

use crate::args::{Infer, Modelling};
use crate::job::{self, Stage, Stream};
use crate::{Ending, console, summary, usage};

/// Opens the model, and says what feeds it and where it runs.
fn open_model(args: &Modelling, session: &Session) -> Result<Model> {
    let names = args
        .class_names
        .as_deref()
        .map(class_names::read)
        .transpose()?;
    let mut model = Model::open(&args.options(), session)?;
    names
        .into_iter()
        .for_each(|names| model.name_classes(names));
    log::info!("{} on {}: {model}", args.path.display(), model.provider());
    Ok(model)
}

pub fn run(args: &Infer) -> Result<Ending> {
    args.results().and(args.stall_limit())?;
    if let Some(orders) = std::env::var(protocol::ORDERS)
        .ok()
        .and_then(|text| serde_json::from_str(&text).ok())
    {
        return worker::run(args, &orders).map(|()| Ending::Done);
    } else if args.window {
        return crate::show_window(args.show()).map(|()| Ending::Done);
    } else if args
        .draw
        .as_ref()
        .is_some_and(|draw| draw.as_os_str() == "-" || Some(draw) == args.output.as_ref())
    {
        return Err(usage("--draw needs a file of its own"));
    }
    let (job, began, _) = (args.job(true)?, Instant::now(), console::interrupt());
    let mut store = args
        .output
        .as_deref()
        .map(|path| job.store(path, false, args.overwrite))
        .transpose()?;
    store
        .iter_mut()
        .try_for_each(|store| store.begin(vec![Stream::new("", None)], &job.inputs()))?;
    if let Some(store) = store.take_if(|store| store.record.stage == Stage::Complete) {
        return store
            .finish(Stage::Complete)
            .map(|record| summary::failures(&record));
    }

    let mut supervisor = Supervisor::new(args, store);
    let outcome = supervisor.run();
    let (sets, restarts) = (supervisor.record().sets, supervisor.restarts);
    // A shard may be nothing but a bad stretch.
    if let Some(error) = supervisor
        .hopeless()
        .filter(|_| job.shard.is_none() || outcome.is_err())
    {
        supervisor.store.into_iter().for_each(job::Store::abandon);
        return Err(error);
    }
    let stage = match &outcome {
        Ok((.., whole)) => job.stage(summary::ended(*whole), sets)?,
        Err(error) if error.kind() == ErrorKind::DeviceFault && sets > 0 => Stage::Stopped,
        Err(error) => job.stage(Err(error.clone()), sets)?,
    };
    let record = supervisor.record().clone();
    supervisor
        .store
        .map(|store| store.finish(stage))
        .transpose()?;

    let files: Vec<_> = args
        .output
        .iter()
        .chain(&args.draw)
        .map(|path| job.name(path).display().to_string())
        .collect();
    let place = if files.is_empty() {
        "discarded".to_owned()
    } else {
        format!("wrote {}:", files.join(" and "))
    };
    let since = if restarts > 0 {
        format!(
            "; after {}, the last of which saw:",
            summary::count(restarts, "restart")
        )
    } else {
        String::new()
    };
    let details = outcome.as_ref().map_or(String::new(), |(means, table, _)| {
        format!(", {means}{since}\n{table}")
    });
    console::say(format_args!(
        "{place} {} in {:.1} s{details}",
        summary::count(sets, "set"),
        began.elapsed().as_secs_f64()
    ));
    let ending = summary::failures(&record);
    outcome.and(job::ended(stage)).map(|()| ending)
}
