//! `-o` and `--discard`: every set, drawn; or the timeline for an editor.

use std::io::IsTerminal;
use std::path::Path;
use std::time::Instant;

use syncview::output::{ExportSummary, Exporter, TimelineFormat};
use syncview::{Destination, FileType, Result, Session, SessionBuilder, Time};

use crate::args::{Audio, GivenOptions, Show};
use crate::console::{self, Progress};
use crate::infer::Detector;
use crate::{summary, usage};

pub fn run(args: &Show) -> Result<()> {
    args.picture.check(args.timeline.inputs.paths.len())?;
    if let Some(path) = &args.output
        && TimelineFormat::of(path).is_some()
    {
        write_timeline(args, path)?;
        console::say(format_args!("wrote {}", path.display()));
        return Ok(());
    }

    let export = Export::open(args)?;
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

/// The inputs of an export, which has only the marked part if there is one.
fn inputs_of(args: &Show) -> Result<SessionBuilder> {
    let mut args = args.clone();
    if let Some(marks) = args.picture.loop_marks {
        args.timeline.keep_only(marks);
    }
    Ok(args.session()?.interrupt(console::interrupt()))
}

pub fn write_timeline(args: &Show, path: &Path) -> Result<()> {
    let inputs = inputs_of(args)?;
    let destination = Destination::new(path, args.overwrite, args.timeline.inputs.files())?;
    let session = inputs.allow_unplaced(true).open()?;
    args.picture.view(&session)?;
    let options = GivenOptions::of_timeline(&args.timeline).0;
    let corrections = ["deinterlace", "crop", "rotate", "flip", "filter"];
    if let Some(option) = options.iter().find(|it| corrections.contains(&it.name)) {
        log::warn!(
            "a timeline points at the files as they are, so --{} has to be done again in the \
             editor; syncview trim writes files that have it",
            option.name
        );
    }
    if args.picture.speed != 1.0 {
        log::warn!("a timeline runs at full speed, so --speed has to be done again in the editor");
    }
    let cuts = args.picture.cuts(session.rules().cadence.rate());
    syncview::output::write_timeline(&session, &cuts, destination)
}

/// An export with everything opened, so that what can fail early has.
pub struct Export {
    session: Session,
    detector: Option<Detector>,
    exporter: Exporter,
}

impl Export {
    pub fn open(args: &Show) -> Result<Self> {
        // Signals are caught from before there is a hidden file to leave behind.
        let inputs = inputs_of(args)?;
        let destination = destination(args)?;
        let session = args.picture.exporter().open_session(inputs)?;
        summary::warn_of_interlacing(&session);
        if destination.is_some() {
            summary::warn_of_float_depth(&session);
        }
        let detector = match &args.detector {
            Some(model) => Some(Detector::open(model, &session)?),
            None => None,
        };
        let exporter = open_exporter(args, &session, destination)?;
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
    session: &Session,
    destination: Option<Destination>,
) -> Result<Exporter> {
    let picture = &args.picture;
    let view = picture.view(session)?;
    let shown_count = session.inputs().filter(|info| !info.is_sound()).count();
    if view.layout.shows_a_pair() && shown_count > 2 && picture.pair.is_none() {
        let (first, second) = view.pair;
        log::warn!(
            "this layout shows two inputs, here {first} and {second}; choose others with --pair"
        );
    }
    let mut builder = picture.exporter().view(view);
    if picture.shows_cuts() {
        builder = builder.cuts(picture.cuts(session.rules().cadence.rate()));
    } else if !picture.switch.is_empty() {
        log::info!(
            "the switch list is not used, since there is a --layout or a --solo; without those, \
             the export cuts between the cameras"
        );
    }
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
