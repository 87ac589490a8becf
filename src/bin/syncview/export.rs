//! `-o` and `--discard`: every set, drawn.

use std::collections::VecDeque;
use std::io::IsTerminal;
use std::time::Instant;

use syncview::frame::{Picture, PixelFormat, VideoFormat};
use syncview::layout::View;
use syncview::render::Renderer;
use syncview::{Composer, Destination, Error, FileType, Result, Session, Size, Time, Writer};

use crate::args::{Audio, Show};
use crate::console::{self, Progress};
use crate::{summary, usage};

enum Sink {
    File(Box<Writer>),
    Discard(Picture),
}

/// An export with everything opened, so that what can fail early has.
pub struct Export {
    pub session: Session,
    composer: Composer,
    renderer: Renderer,
    sink: Sink,
    size: Size,
    /// The most sets to draw.
    limit: usize,
}

impl Export {
    pub fn open(args: &Show, view: View) -> Result<Self> {
        let builder = args.timeline.builder()?.plots(true).interrupt(console::interrupt());
        let kind = args.output.as_deref().map(FileType::of).transpose()?;
        let inputs = args.timeline.inputs.files();
        let destination =
            args.output.as_ref().map(|path| Destination::new(path, args.overwrite, inputs)).transpose()?;
        let session = builder.open()?;
        let mut composer = Composer::new(&session);
        (composer.view, composer.labels) = (view, args.picture.labels);
        let size = args.picture.size.unwrap_or_else(|| composer.natural_size());
        let renderer = Renderer::new(args.picture.backend)?;
        let sink = match destination {
            None => Sink::Discard(Picture::new(VideoFormat::new(size, PixelFormat::I420))?),
            Some(destination) => {
                let holds_sound = kind.is_some_and(FileType::has_sound);
                let chosen = args.picture.audio.is_some_and(|audio| audio != Audio::None);
                if chosen && !holds_sound {
                    log::warn!("this type of file holds no sound, so --audio is ignored");
                }
                let track =
                    args.picture.sound(&session)?.filter(|_| holds_sound).and_then(|input| session.sound(input));
                let sound = match track.map(|track| track.open()) {
                    Some(Err(error)) if !chosen => {
                        log::warn!("{error}; the output has no sound");
                        None
                    }
                    sound => sound.transpose()?,
                };
                Sink::File(Box::new(Writer::new(destination, size, session.rules().cadence, sound)?))
            }
        };
        let limit = if kind == Some(FileType::Png) { 1 } else { usize::MAX };
        Ok(Self { session, composer, renderer, sink, size, limit })
    }

    /// Draws every set, telling `reach` the time of each, and returns a summary. If interrupted, it completes the file
    /// as far as it has got, and the flag returned is false.
    pub fn run(self, mut reach: impl FnMut(Time)) -> Result<(String, bool)> {
        let Self { mut session, mut composer, mut renderer, mut sink, size, limit } = self;
        let began = Instant::now();
        let format = *match &sink {
            Sink::File(writer) => writer.format(),
            Sink::Discard(picture) => picture.format(),
        };
        let mut receive = |renderer: &mut Renderer, time| match &mut sink {
            Sink::File(writer) => writer.write(time, |canvas| renderer.receive(canvas)),
            Sink::Discard(picture) => renderer.receive(&mut picture.canvas()),
        };
        let mut times = VecDeque::new();
        let submitted = session.by_ref().take(limit).try_for_each(|set| {
            let set = set?;
            renderer.submit(composer.scene(&set, size), &format)?;
            times.push_back(set.time);
            if let Some(time) = times.pop_front_if(|_| renderer.is_full()) {
                receive(&mut renderer, time)?;
            }
            reach(set.time);
            Ok::<_, Error>(())
        });
        let (sets, whole) = (summary::sets(&session), summary::outcome(&session, submitted)?);
        times.into_iter().try_for_each(|time| receive(&mut renderer, time))?;
        if let Sink::File(writer) = sink {
            writer.finish()?;
        }
        let (sets, seconds, backend) =
            (summary::count(sets, "set"), began.elapsed().as_secs_f64(), renderer.describe());
        Ok((format!("{sets} at {size} in {seconds:.1} s, back end {backend}\n{}", summary::table(&session)), whole))
    }
}

pub fn run(args: &Show) -> Result<()> {
    if args.output.as_ref().is_some_and(|path| path.as_os_str() == "-") && std::io::stdout().is_terminal() {
        return Err(usage("-o - writes raw video, which a terminal cannot show; pipe it into a program"));
    }
    let inputs = args.timeline.inputs.paths.len();
    let view = args.picture.view(inputs)?;
    if view.layout.shows_a_pair() && inputs > 2 && args.picture.pair.is_none() {
        log::warn!("this layout shows two inputs, here 0 and 1; choose others with --pair");
    }
    let export = Export::open(args, view)?;
    let progress = Progress::new(&export.session);
    let (summary, whole) = export.run(|time| progress.reach(time))?;
    drop(progress);
    match &args.output {
        Some(path) => console::say(format_args!("wrote {}: {summary}", path.display())),
        None => console::say(format_args!("discarded {summary}")),
    }
    summary::ended(whole)
}
