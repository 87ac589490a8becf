//! `-o` and `--discard`: every set, drawn.

use std::collections::VecDeque;
use std::io::IsTerminal;
use std::time::Instant;

use syncview::frame::{Picture, PixelFormat, VideoFormat};
use syncview::layout::View;
use syncview::render::{Backend, Renderer, Scene};
use syncview::sync::Cadence;
use syncview::{
    Composer, Destination, FileType, FrameSet, Result, Session, Size, Time, Writer, WriterOptions,
};

use crate::args::{Audio, Show};
use crate::console::{self, Progress};
use crate::infer::Detector;
use crate::{summary, usage};

enum Sink {
    File(Box<Writer>),
    Discard(Picture),
}

/// Draws sets into a file, or into nothing.
pub struct Painter {
    composer: Composer,
    renderer: Renderer,
    sink: Sink,
    format: VideoFormat,
    /// The times of the sets that the renderer has.
    times: VecDeque<Time>,
    /// The most sets still to draw.
    room: usize,
}

impl Painter {
    /// Checks and claims the output's name, which is worth doing before any input is opened.
    pub fn destination(args: &Show) -> Result<Option<(Destination, FileType)>> {
        let Some(path) = &args.output else {
            return Ok(None);
        };
        if path.as_os_str() == "-" && std::io::stdout().is_terminal() {
            return Err(usage(
                "-o - writes raw video, which a terminal cannot show; pipe it into a program",
            ));
        }
        let kind = FileType::of(path)?;
        Ok(Some((
            Destination::new(path, args.overwrite, args.timeline.inputs.files())?,
            kind,
        )))
    }

    pub fn new(
        args: &Show,
        view: View,
        session: &Session,
        file: Option<(Destination, FileType)>,
    ) -> Result<Self> {
        let mut composer = Composer::new(session);
        (composer.view, composer.labels) = (view, args.picture.labels);
        let size = args.picture.size.unwrap_or_else(|| composer.natural_size());
        let renderer = Renderer::new(args.picture.backend)?;
        let room = if matches!(file, Some((_, FileType::Png))) {
            1
        } else {
            usize::MAX
        };
        let sink = match file {
            None => Sink::Discard(Picture::new(VideoFormat::new(size, PixelFormat::I420))?),
            Some((destination, kind)) => {
                let chosen = args.picture.audio.is_some_and(|audio| audio != Audio::None);
                if chosen && !kind.has_sound() {
                    log::warn!("this type of file holds no sound, so --audio is ignored");
                }
                let track = args.picture.sound(session)?.filter(|_| kind.has_sound());
                let sound = match track
                    .and_then(|input| session.sound(input))
                    .map(|track| track.open())
                {
                    Some(Err(error)) if !chosen => {
                        log::warn!("{error}; the output has no sound");
                        None
                    }
                    sound => sound.transpose()?,
                };
                let mut options = WriterOptions::default();
                (options.encoder, options.live) = (args.picture.encoder.clone(), session.is_live());
                Sink::File(Box::new(Writer::with_options(
                    destination,
                    size,
                    session.rules().cadence,
                    sound,
                    &options,
                )?))
            }
        };
        let format = *match &sink {
            Sink::File(writer) => writer.format(),
            Sink::Discard(picture) => picture.format(),
        };
        Ok(Self {
            composer,
            renderer,
            sink,
            format,
            times: VecDeque::new(),
            room,
        })
    }

    /// Whether it ignores further sets.
    pub fn is_full(&self) -> bool {
        self.room == 0
    }

    pub fn draw(&mut self, set: &FrameSet) -> Result<()> {
        let Some(room) = self.room.checked_sub(1) else {
            return Ok(());
        };
        self.room = room;
        self.renderer
            .submit(self.composer.scene(set, self.format.size), &self.format)?;
        self.times.push_back(set.time);
        if self.renderer.is_full() {
            self.receive()
        } else {
            Ok(())
        }
    }

    fn receive(&mut self) -> Result<()> {
        match (self.times.pop_front(), &mut self.sink) {
            (None, _) => Ok(()),
            (Some(time), Sink::File(writer)) => {
                writer.write(time, |canvas| self.renderer.receive(canvas))
            }
            (_, Sink::Discard(picture)) => self.renderer.receive(&mut picture.canvas()),
        }
    }

    pub fn finish(mut self) -> Result<()> {
        (0..self.times.len()).try_for_each(|_| self.receive())?;
        if let Sink::File(writer) = self.sink {
            writer.finish()
        } else {
            Ok(())
        }
    }
}

/// Writes one scene as a file of its own.
pub fn still(scene: Scene, size: Size, backend: Backend, destination: Destination) -> Result<()> {
    let mut writer = Writer::new(destination, size, Cadence::Rate(Default::default()), None)?;
    writer.write(Time::ZERO, |canvas| {
        Renderer::new(backend)?.render(scene, canvas)
    })?;
    writer.finish()
}

/// An export with everything opened, so that what can fail early has.
pub struct Export {
    pub session: Session,
    detector: Option<Detector>,
    painter: Painter,
}

impl Export {
    pub fn open(args: &Show, view: View) -> Result<Self> {
        let destination = Painter::destination(args)?;
        let session = args
            .timeline
            .builder()?
            .plots(true)
            .interrupt(console::interrupt())
            .open()?;
        let detector = args
            .detector
            .as_ref()
            .map(|model| Detector::open(model, &session))
            .transpose()?;
        Ok(Self {
            painter: Painter::new(args, view, &session, destination)?,
            detector,
            session,
        })
    }

    /// Draws every set, telling `reach` the time of each, and returns a summary. If interrupted, it completes the file
    /// as far as it has got, and the flag returned is false.
    pub fn run(self, mut reach: impl FnMut(Time)) -> Result<(String, bool)> {
        let Self {
            mut session,
            mut detector,
            mut painter,
        } = self;
        let (began, size, backend) = (
            Instant::now(),
            painter.format.size,
            painter.renderer.describe(),
        );
        let drawn = session.by_ref().take(painter.room).try_for_each(|set| {
            let mut set = set?;
            detector
                .iter_mut()
                .try_for_each(|detector| detector.mark(&mut set))?;
            painter.draw(&set).map(|()| reach(set.time))
        });
        let whole = summary::outcome(&session, drawn)?;
        painter.finish()?;
        let (sets, seconds) = (
            summary::count(summary::sets(&session), "set"),
            began.elapsed().as_secs_f64(),
        );
        Ok((
            format!(
                "{sets} at {size} in {seconds:.1} s, back end {backend}\n{}",
                summary::table(&session)
            ),
            whole,
        ))
    }
}

pub fn run(args: &Show) -> Result<()> {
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
