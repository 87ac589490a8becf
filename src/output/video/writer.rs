//! Pictures, and the sound that goes with them, into a file of any type.

use std::fmt;

use super::FileType;
use super::choice::Choice;
use super::encoded::{EncodedFile, EncodedFileSettings};
use super::sources::Sources;
use super::y4m::Y4mFile;
use crate::error::shown;
use crate::frame::{Canvas, VideoFormat};
use crate::sync::Cadence;
use crate::{Destination, Error, Result, Size, SoundReader, Time};

/// How a [`Writer`] writes.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct WriterOptions {
    /// FFmpeg's name of a video encoder, such as `h264_nvenc`, to use in place of the usual one for
    /// the type of file.
    pub encoder: Option<String>,
    /// FFmpeg's name of a pixel format, such as `yuv420p10le`, in place of the encoder's usual one.
    pub pixel_format: Option<String>,
    /// The quality on the encoder's own scale, where lower is better.
    pub crf: Option<f32>,
    /// The encoder's profile, such as `proxy` for ProRes or `dnxhr_sq` for DNxHR.
    pub profile: Option<String>,
    /// Whether this is a live recording, which cannot be made again. The file then has its name
    /// from the first picture on, and at any moment all but its last seconds can be played.
    pub live: bool,
    /// In place of the encoder's own choice.
    pub(crate) frames_per_keyframe: Option<u32>,
}

// Only a CRF that is not a number differs from itself, and no writer takes one.
impl Eq for WriterOptions {}

enum VideoFile {
    Encoded(Box<EncodedFile>),
    Y4m(Y4mFile),
}

/// Writes pictures, and the sound that goes with them, to a file.
///
/// Video is SDR with BT.709 primaries, and by default limited-range 4:2:0. Its matrix is the one
/// that players assume for its size when they ignore tags, and it is tagged where the type of file
/// allows.
///
/// To write a session's sets, or to keep HDR, use an [`Exporter`](crate::output::Exporter).
pub struct Writer {
    // This comes first, so that a dropped writer closes the file before it is removed.
    file: VideoFile,
    destination: Destination,
    format: VideoFormat,
    file_type: FileType,
    has_picture: bool,
    is_live: bool,
}

impl Writer {
    /// Begins a file of the type that the destination's name asks for. Sound is ignored where the
    /// type holds none.
    pub fn new(
        destination: Destination,
        size: Size,
        cadence: Cadence,
        sound: Option<SoundReader>,
    ) -> Result<Self> {
        Self::with_options(destination, size, cadence, sound, &WriterOptions::default())
    }

    /// Like [`new`](Self::new), with a choice of encoder or for a live recording.
    pub fn with_options(
        destination: Destination,
        size: Size,
        cadence: Cadence,
        sound: Option<SoundReader>,
        options: &WriterOptions,
    ) -> Result<Self> {
        let sources = Sources::default();
        Self::for_sources(destination, size, cadence, sound, options, &sources)
    }

    /// Like [`with_options`](Self::with_options), and keeps what it can of these videos.
    pub(super) fn for_sources(
        destination: Destination,
        size: Size,
        cadence: Cadence,
        sound: Option<SoundReader>,
        options: &WriterOptions,
        sources: &Sources,
    ) -> Result<Self> {
        let choice = Choice::new(&destination, options)?;
        let file_type = choice.file_type;
        let (pixels, format) = choice.format(size, sources)?;
        let encoder = choice.encoder(&pixels, size, cadence.rate());

        log::debug!(
            "{}: writing {file_type:?}, {size} at {} frames a second",
            shown(destination.name()),
            cadence.rate()
        );
        let file = match file_type.container_format().zip(encoder) {
            Some((container, encoder)) => {
                let settings = EncodedFileSettings {
                    container,
                    format,
                    color_tags: sources.color_tags_for(&format),
                    cadence,
                    pixels,
                    encoder,
                    is_encoder_named: options.encoder.is_some(),
                    sound,
                    is_live: options.live,
                    frames_per_keyframe: options.frames_per_keyframe,
                };
                VideoFile::Encoded(Box::new(EncodedFile::open(&destination, settings)?))
            }
            None => VideoFile::Y4m(Y4mFile::open(&destination, format, cadence.rate())?),
        };
        Ok(Self {
            file,
            destination,
            format,
            file_type,
            has_picture: false,
            // Part of a PNG file is of no use, so it gets its name only when it is whole.
            is_live: options.live && file_type != FileType::Png,
        })
    }

    /// The format of the canvases to draw on.
    pub fn format(&self) -> &VideoFormat {
        &self.format
    }

    /// Whether the file holds only one picture.
    pub(super) fn is_still(&self) -> bool {
        self.file_type == FileType::Png
    }

    /// Whether finishing takes the place of an older file. A live recording has done so already.
    pub(super) fn would_replace(&self) -> bool {
        !self.is_live && self.destination.is_regular_file() && self.destination.name().exists()
    }

    /// Adds the picture of the set at `time`. `draw` must cover the whole canvas.
    ///
    /// The file begins at the time of its first picture.
    pub fn write(
        &mut self,
        time: Time,
        draw: impl FnOnce(&mut Canvas<'_>) -> Result<()>,
    ) -> Result<()> {
        if self.is_still() && self.has_picture {
            return Err(Error::usage("a PNG file holds one picture"));
        }
        self.has_picture = true;
        if self.is_live {
            self.destination.publish()?;
        }
        match &mut self.file {
            VideoFile::Encoded(file) => file.write(&self.destination, time, draw),
            VideoFile::Y4m(file) => file.write(&self.destination, draw),
        }
    }

    /// Completes the file and gives it its name.
    ///
    /// Dropping a writer instead leaves no file, unless it is [live](WriterOptions::live).
    pub fn finish(self) -> Result<()> {
        self.close()?.finish()
    }

    /// Completes the file, which has yet to get its name.
    pub(super) fn close(self) -> Result<Destination> {
        if !self.has_picture {
            let cause = "not written, since there is no set to put in it";
            return Err(self.destination.error(cause));
        }
        match self.file {
            VideoFile::Encoded(file) => file.finish(&self.destination)?,
            VideoFile::Y4m(file) => file.finish(&self.destination)?,
        }
        Ok(self.destination)
    }
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer")
            .field("destination", &self.destination)
            .finish_non_exhaustive()
    }
}
