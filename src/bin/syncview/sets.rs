//! `syncview sets`: which frames belong together.

use std::path::Path;

use syncview::Result;
use syncview::cuda::Backend;
use syncview::output::SetList;

use crate::args::Sets;
use crate::console::{self, Progress};
use crate::job::Assignment;
use crate::summary;

pub fn run(args: &Sets) -> Result<()> {
    let assignment = Assignment::take_up(&args.job)?;
    assignment.announce();
    let output = args.output.as_deref().unwrap_or(Path::new("-"));
    let job = assignment
        .job(Some(output), &args.job, &args.timeline)
        .overwrite(args.overwrite);

    // No pixel is read, so frames that a device has decoded need not be fetched.
    let session = assignment
        .session(&args.timeline, Backend::Cpu)?
        .device_frames(true)
        .interrupt(console::interrupt_for(output));
    let Some(list) = SetList::open(&job, session, args.format)? else {
        return Ok(());
    };
    // The output is open, so from here on Ctrl-C ends it cleanly, whatever it is.
    console::interrupt();

    // On a terminal the lines themselves show the progress.
    let progress = (!list.is_on_terminal()).then(|| Progress::new(list.session()));
    let report = list.run(|time| {
        if let Some(progress) = &progress {
            progress.reach(time);
        }
    })?;
    drop(progress);

    let sets = summary::count(report.sets, "set");
    console::say(format_args!("{sets}\n{}", summary::table(&report.session)));
    summary::ended(report.is_complete)
}
