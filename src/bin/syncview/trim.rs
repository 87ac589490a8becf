//! `syncview trim`: a file for each input, over the span that all share.

use std::path::Path;

use syncview::sync::Span;
use syncview::{Result, Session, Time, output};

use crate::args::Trim;
use crate::console::{self, Progress};
use crate::summary;

pub fn run(args: &Trim) -> Result<()> {
    let mut session = open(args)?;
    let progress = Progress::new(&session);
    let trimmed = write(args, &mut session, |time| progress.reach(time))?;
    drop(progress);

    for file in &trimmed.files {
        console::say(format_args!("wrote {}", file.display()));
    }
    console::say(format_args!(
        "each has {} at {} a second, from {} on the timeline\n{}",
        summary::count(trimmed.sets, "set"),
        session.rules().cadence.rate(),
        trimmed.start,
        summary::table(&session)
    ));
    Ok(())
}

pub fn open(args: &Trim) -> Result<Session> {
    let builder = args.timeline.builder()?.span(Span::Overlap);
    let session = builder.interrupt(console::interrupt()).open()?;
    summary::warn_of_interlacing(&session);
    Ok(session)
}

pub fn write(
    args: &Trim,
    session: &mut Session,
    on_progress: impl FnMut(Time),
) -> Result<output::Trimmed> {
    let inputs: Vec<&Path> = args.timeline.inputs.files().collect();
    let trim = output::Trim::new(&args.output)
        .overwrite(args.overwrite)
        .video(args.encoding.exporter());
    trim.write(session, &inputs, on_progress)
}
