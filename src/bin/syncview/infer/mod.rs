//! `syncview infer`: a model on every set.

mod detector;
mod failures;
mod labels;
mod lines;
mod results;

use std::time::Instant;

pub use detector::Detector;
use failures::Failures;
use lines::Lines;
use results::Found;
use syncview::infer::{Model, Prediction};
use syncview::{Error, ErrorKind, Result, Session};

use crate::args::{Infer, Modelling, Results};
use crate::console::{self, Progress};
use crate::export::Painter;
use crate::{Ending, summary, usage};

/// Opens the model, and says what feeds it and where it runs.
fn open_model(args: &Modelling, session: &Session) -> Result<Model> {
    let names = args.labels.as_deref().map(labels::read).transpose()?;
    let mut model = Model::open(&args.options(), session)?;
    names.into_iter().for_each(|names| model.name_classes(names));
    console::say(format_args!("{} on {}: {model}", args.path.display(), model.provider()));
    Ok(model)
}

fn interpret(prediction: Prediction, kind: Results, args: &Modelling) -> Result<Found> {
    match kind {
        Results::Raw => Ok(Found::Raw(prediction.outputs)),
        Results::Classes => prediction.classes(args.top.unwrap_or(5) as usize).map(Found::Classes),
        Results::Detections => prediction.detections(&args.detecting()).map(Found::Detections),
    }
}

pub fn run(args: &Infer) -> Result<Ending> {
    let (kind, show) = (args.results()?, args.show());
    if args.window {
        return crate::show_window(show).map(|()| Ending::Done);
    }
    if args.output.is_some() && args.output == args.draw {
        return Err(usage("-o and --draw name the same file; choose two"));
    }
    let mut lines = args.output.as_deref().map(|path| Lines::create(path, args)).transpose()?;
    let (view, destination) = (show.picture.view(args.timeline.inputs.paths.len())?, Painter::destination(&show)?);
    let session = args.timeline.builder()?.plots(args.draw.is_some()).interrupt(console::interrupt()).open()?;
    let model = open_model(&args.model, &session)?;
    let mut painter = destination.map(|file| Painter::new(&show, view, &session, Some(file))).transpose()?;
    let (backend, provider) = (summary::backend(model.device()), model.provider());

    let (progress, began, mut failures, mut sets) = (Progress::new(&session), Instant::now(), Failures::default(), 0);
    let is_live = session.is_live();
    let (mut inference, mut fault) = (model.run(session)?, None);
    let written = inference.by_ref().try_for_each(|outcome| {
        let (mut set, prediction) = outcome?;
        let found = prediction.and_then(|prediction| interpret(prediction, kind, &args.model));
        if let Some(error) = found.as_ref().err().filter(|error| error.kind() == ErrorKind::DeviceFault) {
            fault = Some(Error::new(error.kind(), format!("set {}: {error}", set.number)));
            return Ok(());
        }
        failures.note(set.number, found.as_ref().err())?;
        lines.iter_mut().try_for_each(|lines| lines.write(&set, &found))?;
        lines.iter_mut().filter(|_| is_live).try_for_each(Lines::publish)?;
        if let Ok(Found::Detections(detections)) = &found {
            detector::mark(&mut set, detections);
        }
        painter.iter_mut().try_for_each(|painter| painter.draw(&set))?;
        progress.reach(set.time);
        sets += 1;
        match painter.as_ref().is_some_and(Painter::is_full) && lines.is_none() {
            true => Err(Error::new(ErrorKind::BrokenPipe, "the picture is complete")),
            false => Ok(()),
        }
    });
    drop(progress);
    let session = inference.finish();
    let complete = painter.as_ref().is_some_and(Painter::is_full) && lines.is_none();
    let whole = complete || summary::outcome(&session, written)?;
    fault.clone().filter(|_| sets == 0).map_or_else(|| failures.check(), Err)?;
    lines.map(Lines::finish).transpose()?;
    painter.map(Painter::finish).transpose()?;

    let files: Vec<_> = args.output.iter().chain(&args.draw).map(|path| path.display().to_string()).collect();
    let place = if files.is_empty() { "discarded".to_owned() } else { format!("wrote {}:", files.join(" and ")) };
    let (sets, seconds, table) = (summary::count(sets, "set"), began.elapsed().as_secs_f64(), summary::table(&session));
    console::say(format_args!("{place} {sets} in {seconds:.1} s, back end {backend}, provider {provider}\n{table}"));
    let ending = failures.report();
    fault.map_or(summary::ended(whole), Err).map(|()| ending)
}
