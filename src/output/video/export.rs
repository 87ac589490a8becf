//! A session's sets, laid out and drawn into a video file or a still.

use std::collections::VecDeque;
use std::fmt;

use super::choice::Choice;
use super::codecs::Codec;
use super::sources::Sources;
use super::{Audio, FileType, Writer, WriterOptions};
use crate::frame::{Picture, PixelFormat, VideoFormat};
use crate::layout::{Layout, View};
use crate::output::errors::no_sets;
use crate::render::{Backend, Renderer, Scene};
use crate::sync::Cadence;
use crate::{
    Composer, Destination, ErrorKind, FrameSet, Rate, Result, Session, SessionBuilder, Size,
    SoundReader, SoundTrack, Time,
};

/// The settings of an [`Exporter`].
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct ExporterBuilder {
    view: Option<View>,
    labels: bool,
    size: Option<Size>,
    backend: Backend,
    audio: Option<Audio>,
    options: WriterOptions,
    sdr: bool,
}

impl ExporterBuilder {
    /// The layout and its settings, instead of the default layout for the number of inputs.
    pub fn view(mut self, view: View) -> Self {
        self.view = Some(view);
        self
    }

    /// Shows each input's name, time, frame number and state on its tile.
    pub fn labels(mut self, labels: bool) -> Self {
        self.labels = labels;
        self
    }

    /// The size of the pictures, instead of the one at which the largest input keeps its size.
    pub fn size(mut self, size: Size) -> Self {
        self.size = Some(size);
        self
    }

    /// What draws the pictures.
    pub fn backend(mut self, backend: Backend) -> Self {
        self.backend = backend;
        self
    }

    /// Whose sound the file has, if its type holds any.
    ///
    /// Without this it has, at each moment, that of the first input that has sound then. Sound that
    /// cannot be opened is left out with a warning, whereas sound that is chosen here has to be
    /// readable.
    pub fn audio(mut self, audio: Audio) -> Self {
        self.audio = Some(audio);
        self
    }

    /// FFmpeg's name of a video encoder, such as `h264_nvenc`, to use in place of the usual one.
    pub fn encoder(mut self, name: impl Into<String>) -> Self {
        self.options.encoder = Some(name.into());
        self
    }

    /// FFmpeg's name of a pixel format, such as `yuv420p10le`, in place of the encoder's usual one.
    ///
    /// With 10 bits or more, a video file keeps HLG or PQ if every video input has the same.
    pub fn pixel_format(mut self, name: impl Into<String>) -> Self {
        self.options.pixel_format = Some(name.into());
        self
    }

    /// The quality on the encoder's own scale, where lower is better.
    pub fn crf(mut self, crf: f32) -> Self {
        self.options.crf = Some(crf);
        self
    }

    /// The encoder's profile, such as `proxy` for ProRes or `dnxhr_sq` for DNxHR.
    pub fn profile(mut self, name: impl Into<String>) -> Self {
        self.options.profile = Some(name.into());
        self
    }

    /// Tone-maps HDR even where the file could keep it.
    pub fn sdr(mut self, sdr: bool) -> Self {
        self.sdr = sdr;
        self
    }

    /// The extension, without its dot, of the type of video file that suits the encoder best.
    pub fn usual_extension(&self) -> &'static str {
        let codec = self
            .options
            .encoder
            .as_deref()
            .map_or(Codec::OTHER, Codec::of);
        codec.file_types[0].extension()
    }

    /// Fails if the encoder, its settings and the type of file do not go together.
    /// [`open`](Self::open) checks that too, but needs the inputs to have been opened.
    pub fn check(&self, destination: &Destination) -> Result<()> {
        Choice::new(destination, &self.options).map(drop)
    }

    /// Opens the inputs in the way that suits this export.
    ///
    /// With a lossless encoder, a single video has a set at each of its frames, however unevenly
    /// they come, unless `inputs` chooses when sets are made.
    pub fn open_session(&self, mut inputs: SessionBuilder) -> Result<Session> {
        let encoder = self.options.encoder.as_deref();
        let is_lossless = encoder.is_some_and(|name| Codec::of(name).is_lossless());
        if is_lossless && !inputs.has_cadence() {
            inputs = inputs.lead_only_video();
        }
        inputs.open()
    }

    /// Begins a file for a session's sets, of the [type](FileType) that the destination's name
    /// asks for.
    pub fn open(self, session: &Session, destination: Destination) -> Result<Exporter> {
        self.open_with(session, Some(destination))
    }

    /// An exporter that draws every picture and then drops it, for measuring speed.
    pub fn discard(self, session: &Session) -> Result<Exporter> {
        self.open_with(session, None)
    }

    fn open_with(self, session: &Session, destination: Option<Destination>) -> Result<Exporter> {
        let mut composer = Composer::new(session);
        composer.labels = self.labels;
        if let Some(view) = self.view {
            composer.view = view;
        }
        let is_lossless = match &destination {
            Some(destination) => Choice::new(destination, &self.options)?.is_lossless(),
            None => false,
        };
        // Stretching a video to square pixels would lose its samples, so the file takes its shape.
        let kept = only_video(session).filter(|video| {
            is_lossless && self.size.is_none_or(|size| size == video.upright_size())
        });
        composer.ignores_pixel_aspect = kept.is_some();
        let mut sources = Sources::of(session, is_lossless);
        sources.pixel_aspect = kept.map(upright_pixel_aspect);
        composer.centres_chroma = sources.centres_chroma;
        let size = match self.size.or(kept.map(|video| video.upright_size())) {
            Some(size) => size,
            None if is_lossless => composer.exact_size(),
            None => composer.natural_size(),
        };

        let renderer = Renderer::open_for(self.backend, &session.workload())?;
        log::debug!(
            "drawing the {} layout at {size} on the {}; the back end asked for is {}",
            composer.view.layout,
            renderer.describe(),
            self.backend
        );

        let mut is_still = false;
        let target = match destination {
            Some(destination) => {
                let file_type = FileType::of(destination.name())?;
                is_still = file_type == FileType::Png;
                let sound = open_sound(self.audio, session, file_type)?;
                let options = WriterOptions {
                    live: session.is_live(),
                    ..self.options
                };
                // A still has no tags for HDR, and a difference is no light to be shown as HDR.
                let is_difference = composer.view.layout == Layout::Diff;
                sources.is_sdr_wanted = self.sdr || is_still || is_difference;
                let cadence = session.rules().cadence;
                let writer =
                    Writer::for_sources(destination, size, cadence, sound, &options, &sources)?;
                ExportTarget::File(Box::new(writer))
            }
            None => {
                let format = VideoFormat::new(size, PixelFormat::I420);
                ExportTarget::Discard(Picture::new(format)?)
            }
        };
        Ok(Exporter {
            composer,
            renderer,
            target,
            pending_times: VecDeque::new(),
            set_count: 0,
            is_still,
        })
    }
}

/// The format of a session's input, if it has only one and that is a video.
fn only_video(session: &Session) -> Option<VideoFormat> {
    let mut inputs = session.inputs();
    let video = inputs.next()?.video.as_ref()?;
    inputs.next().is_none().then_some(video.format)
}

fn upright_pixel_aspect(format: VideoFormat) -> f64 {
    let [width, height] = format.orientation.turn([format.pixel_aspect, 1.0]);
    width / height
}

/// Opens the sound that was `chosen`, or else the default one.
fn open_sound(
    chosen: Option<Audio>,
    session: &Session,
    file_type: FileType,
) -> Result<Option<SoundReader>> {
    let inputs = match chosen {
        Some(audio) => Vec::from_iter(audio.input_of(session)?),
        None => (0..session.inputs().len()).collect(),
    };
    if !file_type.has_sound() {
        log::debug!("the output is silent: {file_type:?} holds no sound");
        return Ok(None);
    }

    let mut tracks: VecDeque<_> = inputs.iter().filter_map(|&it| session.sound(it)).collect();
    while let Some(first) = tracks.pop_front() {
        log::debug!("the output has the sound of {first:?}, or else of {tracks:?}");
        let others = tracks.iter().cloned();
        match others.fold(first, SoundTrack::with_fallback).open() {
            Ok(reader) => return Ok(Some(reader)),
            Err(error) if chosen.is_some() => return Err(error),
            Err(error) if tracks.is_empty() => log::warn!("{error}; the output has no sound"),
            Err(error) => log::warn!("{error}; its sound is left out"),
        }
    }
    log::debug!("the output is silent: no input has sound, or none is wanted");
    Ok(None)
}

/// Where finished pictures go.
enum ExportTarget {
    File(Box<Writer>),
    /// Each picture is drawn over the one before.
    Discard(Picture),
}

impl ExportTarget {
    fn format(&self) -> &VideoFormat {
        match self {
            Self::File(writer) => writer.format(),
            Self::Discard(picture) => picture.format(),
        }
    }
}

/// Draws a session's sets into a video file, or the first of them into a PNG file.
///
/// [`run`](Self::run) does the whole job. A caller that takes the sets from the session itself
/// passes each to [`draw`](Self::draw), and then calls [`finish`](Self::finish). Tensor streams are
/// drawn only if the session was opened with [`plots`](crate::SessionBuilder::plots).
///
/// ```
/// use syncview::output::Exporter;
/// use syncview::{Destination, Session, Time};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("both.mp4");
/// let inputs = Session::builder().input("media/left.mp4").input("media/right.mp4");
/// let mut session = inputs.duration(Time::from_millis(200)).open()?;
///
/// let input_paths = session.inputs().map(|input| input.path.as_path());
/// let destination = Destination::new(path, false, input_paths)?;
/// let exporter = Exporter::builder().labels(true).open(&session, destination)?;
/// let summary = exporter.run(&mut session, |set| {
///     println!("at {}", set.time);
///     Ok(())
/// })?;
/// println!("wrote {} pictures of {}", summary.sets, summary.size);
/// # Ok::<(), syncview::Error>(())
/// ```
pub struct Exporter {
    composer: Composer,
    renderer: Renderer,
    target: ExportTarget,
    /// The times of the sets that the renderer is working on, oldest first.
    pending_times: VecDeque<Time>,
    /// The sets that have been given to the renderer.
    set_count: u64,
    is_still: bool,
}

/// What an [`Exporter`] did.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExportSummary {
    /// The number of sets that were drawn.
    pub sets: u64,
    /// The size of the pictures.
    pub size: Size,
    /// What drew them, as [`Renderer::describe`] words it.
    pub renderer: String,
    /// Whether the export was interrupted. The file is then complete as far as it goes.
    pub interrupted: bool,
}

impl Exporter {
    /// Begins choosing how to export.
    pub fn builder() -> ExporterBuilder {
        ExporterBuilder::default()
    }

    /// Draws the session's remaining sets, and completes the file. Fails if there are none.
    ///
    /// `on_set` is called with each set before it is drawn, to show progress or to add
    /// [marks](crate::Frame::set_marks).
    ///
    /// To stop early and keep the file, set the session's
    /// [interrupt flag](crate::SessionBuilder::interrupt), or return an error of the kind
    /// [`Interrupted`](ErrorKind::Interrupted) from `on_set`. Any other error leaves no file,
    /// unless the session is live.
    pub fn run(
        mut self,
        session: &mut Session,
        on_set: impl FnMut(&mut FrameSet) -> Result<()>,
    ) -> Result<ExportSummary> {
        let interrupted = match self.draw_all(session, on_set) {
            Ok(()) if self.set_count == 0 => return Err(no_sets()),
            Ok(()) => false,
            Err(error) if error.kind() == ErrorKind::Interrupted && self.set_count > 0 => {
                log::debug!("interrupted; keeping the {} sets so far", self.set_count);
                true
            }
            Err(error) => return Err(error),
        };
        let summary = ExportSummary {
            sets: self.set_count,
            size: self.target.format().size,
            renderer: self.renderer.describe(),
            interrupted,
        };
        self.finish()?;
        Ok(summary)
    }

    /// Whether it ignores further sets, as a PNG file does after the first.
    pub fn is_full(&self) -> bool {
        self.is_still && self.set_count > 0
    }

    /// Adds the picture of a set.
    pub fn draw(&mut self, set: &FrameSet) -> Result<()> {
        if self.is_full() {
            return Ok(());
        }
        let format = self.target.format();
        let scene = self.composer.scene(set, format.size);
        self.renderer.submit(scene, format)?;
        self.pending_times.push_back(set.time);
        self.set_count += 1;

        // A GPU stays busy only if it has several scenes, so none is waited for until then.
        if self.renderer.is_full() {
            self.write_oldest()?;
        }
        Ok(())
    }

    /// Completes the file and gives it its name.
    ///
    /// Dropping an exporter instead leaves no file, unless its session is live.
    pub fn finish(mut self) -> Result<()> {
        while !self.pending_times.is_empty() {
            self.write_oldest()?;
        }
        match self.target {
            ExportTarget::File(writer) => writer.finish(),
            ExportTarget::Discard(_) => Ok(()),
        }
    }

    fn draw_all(
        &mut self,
        session: &mut Session,
        mut on_set: impl FnMut(&mut FrameSet) -> Result<()>,
    ) -> Result<()> {
        while !self.is_full()
            && let Some(mut set) = session.next().transpose()?
        {
            on_set(&mut set)?;
            self.draw(&set)?;
        }
        Ok(())
    }

    /// Waits for the oldest picture that the renderer is working on, and writes it.
    fn write_oldest(&mut self) -> Result<()> {
        let Some(time) = self.pending_times.pop_front() else {
            return Ok(());
        };
        match &mut self.target {
            ExportTarget::File(writer) => {
                writer.write(time, |canvas| self.renderer.receive(canvas))
            }
            ExportTarget::Discard(picture) => self.renderer.receive(&mut picture.canvas()),
        }
    }
}

impl fmt::Debug for Exporter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Exporter")
            .field("format", self.target.format())
            .field("set_count", &self.set_count)
            .finish_non_exhaustive()
    }
}

/// Writes one scene as a file of its own, usually a PNG file.
///
/// ```
/// use syncview::output::write_still;
/// use syncview::render::{Backend, Scene};
/// use syncview::{Destination, Size};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("blank.png");
/// let destination = Destination::new(path, false, [])?;
/// write_still(Scene::default(), Size::new(64, 36), Backend::Cpu, destination)?;
/// # Ok::<(), syncview::Error>(())
/// ```
pub fn write_still(
    scene: Scene,
    size: Size,
    backend: Backend,
    destination: Destination,
) -> Result<()> {
    // A writer needs a rate, though any will do for one picture.
    let cadence = Cadence::Rate(Rate::default());
    let mut writer = Writer::new(destination, size, cadence, None)?;
    let mut renderer = Renderer::new(backend)?;
    writer.write(Time::ZERO, |canvas| renderer.render(scene, canvas))?;
    writer.finish()
}
