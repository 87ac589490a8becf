//! What FFmpeg is to read, and how.

use std::fmt::{self, Display};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::correction::{self, Corrections};
use super::inspection::Inspection;
use super::kind::{self, OpenOptions, Opened, Request};
use super::sound::LiveSound;
use super::video::container_track::{ContainerTrack, WantedTrack};
use super::video::kind::open_packets;
use super::{Input, RawFormat, RtspTransport};
use crate::error::shown;
use crate::ffmpeg::AvError;
use crate::ffmpeg::hardware::{Hardware, Hwaccel};
use crate::ffmpeg::tls::Trust;
use crate::{Error, ErrorKind, Rate, Result};

/// FFmpeg advises against more threads than this for one decoder.
const MAX_DECODER_THREADS: usize = 16;

/// The threads for each of `decoder_count` decoders that run at once.
///
/// Frame threads cost CPU time, so a decoder gets several only where cores would otherwise idle.
pub(crate) fn decoder_threads(decoder_count: usize) -> usize {
    let cores = crate::cores::count();
    cores.div_ceil(decoder_count).min(MAX_DECODER_THREADS)
}

/// An input's name, with the options for reading it.
#[derive(Clone)]
pub(crate) struct Source {
    pub path: PathBuf,
    /// The video track to read, unless it is the default one.
    pub track: Option<usize>,
    /// The frame rate of an input that has no timestamps of its own.
    pub rate: Option<Rate>,
    /// Set if it is video without headers.
    pub raw: Option<RawFormat>,
    pub corrections: Corrections,
    pub hwaccel: Hwaccel,
    /// The CUDA device that decodes it, unless `hwaccel` names another.
    pub device: usize,
    /// Whether frames that are decoded on a CUDA device stay there.
    pub keeps_device_frames: bool,
    /// Where its sound goes if it is live. With `None`, that is not even asked for.
    pub live_sound: Option<Arc<LiveSound>>,
    pub transport: RtspTransport,
    pub trust: Trust,
    /// Ends every open and read, once set.
    pub stop: Arc<AtomicBool>,
    /// Set for an input that is to be aligned, and that FFmpeg cannot open by itself.
    pub stands_for: Option<Arc<Input>>,
    pub inspection: Inspection,
}

impl Source {
    /// For an input that FFmpeg cannot open by itself, which can then only be
    /// [opened alone](Self::open_alone).
    pub fn standing_for(input: &Input, stop: &Arc<AtomicBool>) -> Self {
        let request = Request {
            input,
            number: 0,
            stop,
        };
        Self {
            stands_for: Some(Arc::new(input.clone())),
            ..request.source(&input.path)
        }
    }

    /// Its name for the log, with any password hidden.
    pub fn name(&self) -> String {
        shown(&self.path)
    }

    /// What to try decoding it with, in order. `None` stands for software.
    pub fn decoder_choices(&self) -> Result<Vec<Option<Hardware>>> {
        self.hwaccel.choices(self.device)
    }

    /// Its pictures or rows, to be read forwards on the caller's thread.
    pub fn open_alone(&self, threads: usize) -> Result<Opened> {
        if let Some(input) = &self.stands_for {
            return kind::open_alone(input, threads, &self.stop);
        }
        let packets = ContainerTrack::opener(self, WantedTrack::Video)?;
        let opened = open_packets(&packets, None, None, OpenOptions::alone(threads))?;
        correction::apply(opened, self, true)
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// An error in opening or reading it.
    ///
    /// Stopping makes reads fail in all sorts of ways, so after that any error is an interruption.
    pub fn error(&self, cause: impl Display) -> Error {
        if self.is_stopped() {
            return Error::interrupted();
        }
        Error::new(ErrorKind::Input, cause.to_string()).with_path(&self.path)
    }

    /// The same, for a step that failed with another error. That ends the message, and is kept.
    pub fn error_from<E>(&self, step: impl Display, error: E) -> Error
    where
        E: std::error::Error + Send + Sync + 'static,
    {
        self.error(format!("{step}: {error}")).with_source(error)
    }

    /// An error in what was asked of it, which trying again cannot cure.
    pub fn usage_error(&self, cause: impl Into<String>) -> Error {
        Error::usage(cause).with_path(&self.path)
    }

    /// Fails if a decoder's error is a failure of its `hardware`. Any other is the data's fault.
    pub fn check_hardware(&self, hardware: Option<&Hardware>, error: AvError) -> Result<()> {
        match hardware.and_then(|hardware| hardware.failure(error)) {
            Some(failure) => Err(failure.with_path(&self.path)),
            None => Ok(()),
        }
    }

    /// The error for hardware that has no decoder for it, or that left the work to software.
    pub fn hardware_error(&self, hardware: &Hardware) -> Error {
        let name = &hardware.name;
        match self.hwaccel {
            Hwaccel::Auto => self.error(format!("{name} cannot decode it")),
            _ => self.error(format!("{name} cannot decode it; choose auto or none")),
        }
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.name()).finish()
    }
}

/// Calls `open` with each of [`Hwaccel::choices`] until one works. The error is the last one's.
pub(crate) fn try_hardware_in_order<T>(
    choices: &[Option<Hardware>],
    open: impl Fn(Option<&Hardware>) -> Result<T>,
) -> Result<T> {
    let Some((last, earlier)) = choices.split_last() else {
        return open(None);
    };
    for hardware in earlier {
        match open(hardware.as_ref()) {
            Ok(opened) => return Ok(opened),
            Err(error) => log::debug!("{error}; trying the next way to decode it"),
        }
    }
    open(last.as_ref())
}
