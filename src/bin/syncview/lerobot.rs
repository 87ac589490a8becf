//! `syncview lerobot`: aligned inputs as an episode of a LeRobot dataset.

use syncview::Result;

use crate::args::Lerobot;
use crate::console::{self, Progress};
use crate::summary;

pub fn run(args: &Lerobot) -> Result<()> {
    let episode = args.episode()?;
    let mut builder = args.timeline.builder()?;
    if !args.timeline.has_cadence() {
        // LeRobot declares a dataset's rate as an integer.
        builder = builder.whole_rate();
    }
    let mut session = builder.interrupt(console::interrupt()).open()?;
    summary::warn_of_interlacing(&session);

    let progress = Progress::new(&session);
    let written = episode.write(&mut session, |time| progress.reach(time))?;
    drop(progress);

    console::say(format_args!(
        "wrote episode {} of {}: {} at {} a second\n{}",
        written.number,
        args.output.display(),
        summary::count(written.rows, "row"),
        session.rules().cadence.rate(),
        summary::table(&session)
    ));
    Ok(())
}
