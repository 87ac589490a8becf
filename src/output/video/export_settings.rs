//! The settings of an export, and opening one.

use std::collections::VecDeque;

use super::choice::Choice;
use super::codecs::Codec;
use super::export::ExportTarget;
use super::sources::Sources;
use super::speed::Speed;
use super::{Audio, Exporter, FileType, Writer, WriterOptions};
use crate::frame::{Picture, PixelFormat, VideoFormat};
use crate::layout::{Layout, View};
use crate::render::{Backend, Renderer};
use crate::{
    Composer, Destination, InputInfo, Result, Session, SessionBuilder, Size, SoundReader,
    SoundTrack, Time,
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
    speed: Option<f64>,
    cuts: Vec<(Time, usize)>,
    /// Set if the file is of this input, as if there were no other.
    only: Option<usize>,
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

    /// Cuts from input to input, by a [switch list](Composer::cuts).
    pub fn cuts(mut self, cuts: impl IntoIterator<Item = (Time, usize)>) -> Self {
        self.cuts = cuts.into_iter().collect();
        self
    }

    /// How fast the file runs, from 0.01 to 100. Every set is still shown, so this multiplies the
    /// frame rate. At any speed but 1, the file has no sound.
    pub fn speed(mut self, speed: f64) -> Self {
        self.speed = Some(speed);
        self
    }

    /// Has the file show this input alone, with its own sound and colours.
    pub(super) fn only(mut self, input: usize) -> Self {
        self.only = Some(input);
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
    /// Without this it has, at each moment, that of the [first input](Audio::inputs_in_turn) that
    /// has sound then. Sound that cannot be opened is left out with a warning, whereas sound that
    /// is chosen here has to be readable.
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
        self.extension_in_place_of(None)
    }

    /// That of an input's `own` type of file, if the encoder can write videos of that type.
    pub(super) fn extension_in_place_of(&self, own: Option<FileType>) -> &'static str {
        let codec = self.options.encoder.as_deref().map(Codec::of);
        let suits = |own: &FileType| match &codec {
            Some(codec) => codec.file_types.contains(own),
            None => *own != FileType::Png,
        };
        let usual = codec.as_ref().unwrap_or(&Codec::OTHER).file_types[0];
        own.filter(suits).unwrap_or(usual).extension()
    }

    /// Fails if the encoder, its settings and the type of file do not go together.
    /// [`open`](Self::open) checks that too, but needs the inputs to have been opened.
    pub fn check(&self, destination: &Destination) -> Result<()> {
        self.speed.map(Speed::new).transpose()?;
        Choice::new(destination, &self.options).map(drop)
    }

    /// Opens the inputs in the way that suits this export.
    ///
    /// With a lossless encoder, a single video has a set at each of its frames, however unevenly
    /// they come, unless `inputs` chooses when sets are made. Live inputs keep their sound, unless
    /// none is wanted.
    pub fn open_session(&self, mut inputs: SessionBuilder) -> Result<Session> {
        let encoder = self.options.encoder.as_deref();
        let is_lossless = encoder.is_some_and(|name| Codec::of(name).is_lossless());
        if is_lossless && !inputs.has_cadence() {
            inputs = inputs.lead_only_video();
        }
        inputs.live_sound(self.audio != Some(Audio::None)).open()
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
        composer.cuts = self.cuts.clone();
        composer.view.solo = self.only.or(composer.view.solo);
        let inputs: Vec<_> = match self.only {
            Some(input) => session.inputs().skip(input).take(1).collect(),
            None => session.inputs().filter(|info| !info.is_sound()).collect(),
        };
        let speed = self.speed.map_or(Ok(Speed::NORMAL), Speed::new)?;
        let is_lossless = match &destination {
            Some(destination) => Choice::new(destination, &self.options)?.is_lossless(),
            None => false,
        };
        // Stretching a video to square pixels would lose its samples, so the file takes its shape.
        let kept = only_video(&inputs).filter(|video| {
            is_lossless && self.size.is_none_or(|size| size == video.upright_size())
        });
        composer.ignores_pixel_aspect = kept.is_some();
        let mut sources = Sources::of(&inputs, is_lossless);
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

        let target = match destination {
            Some(destination) => {
                let file_type = FileType::of(destination.name())?;
                let is_still = file_type == FileType::Png;
                let sound = self.open_sound(session, file_type, speed)?;
                let options = WriterOptions {
                    live: session.is_live(),
                    ..self.options
                };
                // A still has no tags for HDR, and a difference is no light to be shown as HDR.
                let is_difference = composer.view.layout == Layout::Diff;
                sources.is_sdr_wanted = self.sdr || is_still || is_difference;
                let cadence = speed.cadence(session.rules().cadence)?;
                let writer =
                    Writer::for_sources(destination, size, cadence, sound, &options, &sources)?;
                ExportTarget::File(Box::new(writer))
            }
            None => {
                let format = VideoFormat::new(size, PixelFormat::I420);
                ExportTarget::Discard(Picture::new(format)?)
            }
        };
        Ok(Exporter::new(composer, renderer, target, speed))
    }

    /// Opens the sound that was chosen, or else the default one.
    fn open_sound(
        &self,
        session: &Session,
        file_type: FileType,
        speed: Speed,
    ) -> Result<Option<SoundReader>> {
        let inputs = match (self.audio, self.only) {
            (Some(audio), _) => Vec::from_iter(audio.input_of(session)?),
            (None, Some(input)) => vec![input],
            (None, None) => Audio::inputs_in_turn(session),
        };
        if !file_type.has_sound() {
            log::debug!("the output is silent: {file_type:?} holds no sound");
            return Ok(None);
        }
        if speed != Speed::NORMAL && !inputs.is_empty() {
            log::info!("the output has no sound, since it is not at normal speed");
            return Ok(None);
        }
        open_first(
            inputs.iter().filter_map(|&it| session.sound(it)).collect(),
            self.audio.is_some(),
        )
    }
}

/// The format of the input, if there is only one and that is a video.
fn only_video(inputs: &[&InputInfo]) -> Option<VideoFormat> {
    let [input] = inputs else { return None };
    input.video.as_ref().map(|video| video.format)
}

fn upright_pixel_aspect(format: VideoFormat) -> f64 {
    let [width, height] = format.orientation.turn([format.pixel_aspect, 1.0]);
    width / height
}

/// Opens the first track that can be read, with the rest as its fallbacks. One that `is_chosen` has
/// to be readable.
fn open_first(mut tracks: VecDeque<SoundTrack>, is_chosen: bool) -> Result<Option<SoundReader>> {
    while let Some(first) = tracks.pop_front() {
        log::debug!("the output has the sound of {first:?}, or else of {tracks:?}");
        let others = tracks.iter().cloned();
        match others.fold(first, SoundTrack::with_fallback).open() {
            Ok(reader) => return Ok(Some(reader)),
            Err(error) if is_chosen => return Err(error),
            Err(error) if tracks.is_empty() => log::warn!("{error}; the output has no sound"),
            Err(error) => log::warn!("{error}; its sound is left out"),
        }
    }
    log::debug!("the output is silent: no input has sound, or none is wanted");
    Ok(None)
}
