//! `--save`: the inputs and the options as a project, before the command does its own work.

use syncview::{Align, Destination, Result};

use crate::args::{Cli, Command, Picture, Saving, Timeline};
use crate::console;
use crate::project::ProjectFile;

/// Saves the project if one is asked for. `offsets` does so itself, once it has found them.
pub fn run(cli: &mut Cli) -> Result<()> {
    let show = &mut cli.show;
    if let Some(output) = show.output.as_ref().filter(|_| show.saving.save.is_some()) {
        // If the export were refused after the saving, a second try would find the project there.
        console::interrupt();
        Destination::new(output, show.overwrite, show.timeline.inputs.files())?;
    }
    match &mut cli.command {
        None => save(
            &show.saving,
            show.overwrite,
            &mut show.timeline,
            Some(&show.picture),
        ),
        Some(Command::Sets(it)) => save(&it.saving, it.overwrite, &mut it.timeline, None),
        Some(Command::Compare(it)) => save(&it.saving, it.overwrite, &mut it.timeline, None),
        Some(Command::Tensors(it)) => save(&it.saving, it.overwrite, &mut it.timeline, None),
        Some(Command::Trim(it)) => save(&it.saving, it.overwrite, &mut it.timeline, None),
        Some(_) => Ok(()),
    }
}

/// Offsets that have to be estimated are written into `timeline`, so that it is done only once.
fn save(
    saving: &Saving,
    overwrite: bool,
    timeline: &mut Timeline,
    picture: Option<&Picture>,
) -> Result<()> {
    let Some(path) = &saving.save else {
        return Ok(());
    };
    if let Some(picture) = picture {
        picture.check(timeline.inputs.paths.len())?;
    }
    // Signals are caught from before there is a hidden file to leave behind.
    let interrupt = console::interrupt();
    let file = ProjectFile::claim(path, overwrite, timeline)?;
    if matches!(timeline.align, Some(Align::By(_))) {
        // An input that matches nothing can be lined up by eye later, if that is for looking at.
        let builder = timeline.builder()?.allow_unplaced(picture.is_some());
        let session = builder.interrupt(interrupt).open()?;
        timeline.keep_alignment_of(&session);
    }
    file.write(timeline, picture)?;
    console::say(format_args!("saved {}", path.display()));
    Ok(())
}
