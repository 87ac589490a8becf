//! `-o` and `--discard`: every set, drawn.

use std::io::IsTerminal;
use std::time::Instant;

use syncview::layout::View;
use syncview::output::{ExportSummary, Exporter};
use syncview::{Destination, FileType, Result, Session, Time};

use crate::args::{Audio, Show};
use crate::console::{self, Progress};
use crate::infer::Detector;
use crate::{summary, usage};

pub fn run(args: &Show) -> Result<()> {
    let input_count = args.timeline.inputs.paths.len();
    let view = args.picture.view(input_count)?;
    if view.layout.shows_a_pair() && input_count > 2 && args.picture.pair.is_none() {
        log::warn!("this layout shows two inputs, here 0 and 1; choose others with --pair");
    }

    let export = Export::open(args, view)?;
    let progress = Progress::new(&export.session);
    let start = Instant::now();
    let (exported, session) = export.run(|time| progress.reach(time))?;
    let seconds = start.elapsed().as_secs_f64();
    drop(progress);

    let action = match &args.output {
        Some(path) => format!("wrote {}:", path.display()),
        None => "discarded".to_owned(),
    };
    console::say(format_args!(
        "{action} {} at {} in {seconds:.1} s, back end {}\n{}",
        summary::count(exported.sets, "set"),
        exported.size,
        exported.renderer,
        summary::table(&session)
    ));
    summary::ended(!exported.interrupted)
}

/// An export with everything opened, so that what can fail early has.
pub struct Export {
    session: Session,
    detector: Option<Detector>,
    exporter: Exporter,
}

impl Export {
    pub fn open(args: &Show, view: View) -> Result<Self> {
        // Signals are caught from before there is a hidden file to leave behind.
        let interrupt = console::interrupt();
        let destination = destination(args)?;
        let inputs = args.session()?.interrupt(interrupt);
        let session = args.picture.exporter().open_session(inputs)?;
        summary::warn_of_interlacing(&session);
        if destination.is_some() {
            summary::warn_of_float_depth(&session);
        }
        let detector = match &args.detector {
            Some(model) => Some(Detector::open(model, &session)?),
            None => None,
        };
        let exporter = open_exporter(args, view, &session, destination)?;
        Ok(Self {
            session,
            detector,
            exporter,
        })
    }

    /// Draws every set, and gives `on_progress` the time of each. The session is handed back, since
    /// it knows what became of each input.
    pub fn run(mut self, mut on_progress: impl FnMut(Time)) -> Result<(ExportSummary, Session)> {
        let exported = self.exporter.run(&mut self.session, |set| {
            if let Some(detector) = &mut self.detector {
                detector.mark(set)?;
            }
            on_progress(set.time);
            Ok(())
        })?;
        Ok((exported, self.session))
    }
}

/// Checks and claims the output, which is worth doing before any input is opened.
pub fn destination(args: &Show) -> Result<Option<Destination>> {
    let Some(path) = &args.output else {
        return Ok(None);
    };
    if path.as_os_str() == "-" && std::io::stdout().is_terminal() {
        return Err(usage(
            "-o - writes raw video, which a terminal cannot show; pipe it into a program",
        ));
    }
    FileType::of(path)?;
    let destination = Destination::new(path, args.overwrite, args.timeline.inputs.files())?;
    args.picture.exporter().check(&destination)?;
    Ok(Some(destination))
}

/// The exporter that the options describe. With no destination, it discards its pictures.
pub fn open_exporter(
    args: &Show,
    view: View,
    session: &Session,
    destination: Option<Destination>,
) -> Result<Exporter> {
    let builder = args.picture.exporter().view(view);
    let Some(destination) = destination else {
        return builder.discard(session);
    };
    if let Some(Audio::Input(_)) = args.picture.audio
        && let Some(path) = &args.output
        && !FileType::of(path)?.has_sound()
    {
        log::warn!("this type of file holds no sound, so --audio is ignored");
    }
    builder.open(session, destination)
}
