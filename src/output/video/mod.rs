//! Writing composites to files.

mod audio;
mod muxer;
mod pictures;

use std::io::Write;
use std::path::Path;

use super::Destination;
use muxer::{Muxer, Recipe};

use crate::error::shown;
use crate::frame::{Canvas, Picture, PixelFormat, VideoFormat};
use crate::sync::Cadence;
use crate::{Error, Result, Size, SoundReader, Time};

type Draw<'a> = Box<dyn FnOnce(&mut Canvas<'_>) -> Result<()> + 'a>;

/// A type of output file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileType {
    /// H.264 and AAC in MP4.
    Mp4,
    /// H.264 and AAC in QuickTime.
    Mov,
    /// H.264 and AAC in Matroska.
    Mkv,
    /// VP9 and Opus in WebM.
    Webm,
    /// Uncompressed 4:2:0, one frame a set, without sound or timestamps.
    Y4m,
    /// The first set as a picture.
    Png,
}

impl FileType {
    /// Every type, with its extension.
    pub const ALL: &[(Self, &str)] = &[
        (Self::Mp4, "mp4"),
        (Self::Mkv, "mkv"),
        (Self::Mov, "mov"),
        (Self::Webm, "webm"),
        (Self::Y4m, "y4m"),
        (Self::Png, "png"),
    ];

    /// The type that a name asks for; `-` is Y4M.
    pub fn of(path: &Path) -> Result<Self> {
        let extension = if path == Path::new("-") {
            "y4m".as_ref()
        } else {
            path.extension().unwrap_or_default()
        };
        let known = Self::ALL
            .iter()
            .find(|(_, name)| extension.eq_ignore_ascii_case(name));
        let unknown = || {
            format!(
                "{}: the name must end in .mp4, .mkv, .mov, .webm, .y4m or .png, or be -",
                shown(path)
            )
        };
        known
            .map(|&(kind, _)| kind)
            .ok_or_else(|| Error::usage(unknown()))
    }

    /// Whether it can hold sound.
    pub fn has_sound(self) -> bool {
        self.recipe().is_some_and(|recipe| !recipe.audio.is_empty())
    }

    /// The encoder that this FFmpeg lacks for it, if any.
    pub fn missing_encoder(self) -> Option<&'static str> {
        let recipe = self.recipe()?;
        let lacking = |choices: &&[pictures::Choice]| pictures::find(choices).is_none();
        [recipe.video, recipe.audio]
            .into_iter()
            .filter(lacking)
            .find_map(|choices| Some(choices.first()?.0))
    }

    fn recipe(self) -> Option<Recipe> {
        let (muxer, video, audio) = match self {
            Self::Mp4 => (c"mp4", pictures::H264, audio::AAC),
            Self::Mov => (c"mov", pictures::H264, audio::AAC),
            Self::Mkv => (c"matroska", pictures::H264, audio::AAC),
            Self::Webm => (c"webm", pictures::VP9, audio::OPUS),
            Self::Png => (c"image2pipe", pictures::PNG, &[][..]),
            Self::Y4m => return None,
        };
        Some(Recipe {
            muxer,
            video,
            audio,
        })
    }
}

/// How a [`Writer`] writes.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WriterOptions {
    /// FFmpeg's name of the video encoder, such as `h264_nvenc`, in place of the type of file's usual one.
    pub encoder: Option<String>,
    /// Whether the file has its name from the first picture on, and is playable up to its last seconds at any moment.
    pub live: bool,
}

enum Sink {
    Encoded(Box<Muxer>),
    Y4m(Box<dyn Write + Send>, Picture),
}

/// Writes pictures, and the sound that goes with them, to a file.
///
/// Video is limited-range 4:2:0 with BT.709 primaries. Its matrix is the one that players assume for its size when
/// they ignore tags, and it is tagged where the type of file allows.
pub struct Writer {
    sink: Sink,
    destination: Destination,
    format: VideoFormat,
    kind: FileType,
    written: u64,
    live: bool,
}

impl Writer {
    /// Begins a file of the type that the destination's name asks for. Sound is ignored where the type holds none.
    pub fn new(
        destination: Destination,
        size: Size,
        cadence: Cadence,
        sound: Option<SoundReader>,
    ) -> Result<Self> {
        Self::with_options(destination, size, cadence, sound, &WriterOptions::default())
    }

    /// The same, with a choice of encoder or for a live recording.
    pub fn with_options(
        destination: Destination,
        size: Size,
        cadence: Cadence,
        sound: Option<SoundReader>,
        options: &WriterOptions,
    ) -> Result<Self> {
        let kind = FileType::of(destination.name())?;
        if options.encoder.is_some() && !kind.has_sound() {
            return Err(Error::usage(
                "an encoder can be chosen only for .mp4, .mkv, .mov and .webm",
            ));
        }
        let pixels = match &options.encoder {
            Some(name) => pictures::named(name)?.1,
            None if kind == FileType::Png => PixelFormat::RGBA,
            None => PixelFormat::I420,
        };
        let format = VideoFormat::new(size.checked()?, pixels);
        let even = Size::new(
            size.width.next_multiple_of(2),
            size.height.next_multiple_of(2),
        );
        if size != even && matches!(kind, FileType::Mp4 | FileType::Mov | FileType::Mkv) {
            return Err(Error::usage(format!(
                "H.264 cannot be {size}, since both sides must be even; try {even}"
            )));
        }
        let sink = match kind.recipe() {
            Some(recipe) => Sink::Encoded(Box::new(Muxer::open(
                &destination,
                recipe,
                format,
                cadence,
                sound,
                options,
            )?)),
            None => {
                let (Size { width, height }, rate) = (size, cadence.rate());
                let (over, under, mut writer) =
                    (rate.numerator(), rate.denominator(), destination.writer()?);
                let header = format!(
                    "YUV4MPEG2 W{width} H{height} F{over}:{under} Ip A1:1 C420mpeg2 XCOLORRANGE=LIMITED\n"
                );
                writer
                    .write_all(header.as_bytes())
                    .map_err(|error| destination.failed(&error))?;
                Sink::Y4m(writer, Picture::new(format)?)
            }
        };
        Ok(Self {
            sink,
            destination,
            format,
            kind,
            written: 0,
            live: options.live && kind != FileType::Png,
        })
    }

    /// The format of the canvases to draw on.
    pub fn format(&self) -> &VideoFormat {
        &self.format
    }

    /// Adds the picture of the set at `time`, which `draw` must cover wholly. The file begins at the first one's time.
    pub fn write(
        &mut self,
        time: Time,
        draw: impl FnOnce(&mut Canvas<'_>) -> Result<()>,
    ) -> Result<()> {
        if self.kind == FileType::Png && self.written > 0 {
            return Err(Error::usage("a PNG file holds one picture"));
        }
        self.written += 1;
        if self.live {
            self.destination.publish()?;
        }
        match &mut self.sink {
            Sink::Encoded(muxer) => muxer.write(&self.destination, time, Box::new(draw)),
            Sink::Y4m(writer, picture) => {
                draw(&mut picture.canvas())?;
                let written = writer
                    .write_all(b"FRAME\n")
                    .and_then(|()| writer.write_all(picture.data()));
                written.map_err(|error| self.destination.failed(&error))
            }
        }
    }

    /// Completes the file and gives it its name. Dropping a writer instead leaves no file, unless it is live.
    pub fn finish(self) -> Result<()> {
        if self.written == 0 {
            return Err(self
                .destination
                .error("not written, since there is no set to put in it"));
        }
        match self.sink {
            Sink::Encoded(muxer) => muxer.finish(&self.destination)?,
            Sink::Y4m(mut writer, _) => writer
                .flush()
                .map_err(|error| self.destination.failed(&error))?,
        }
        self.destination.finish()
    }
}

impl std::fmt::Debug for Writer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Writer")
            .field("destination", &self.destination)
            .finish_non_exhaustive()
    }
}
