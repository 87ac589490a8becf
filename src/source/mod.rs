//! Reading media files through FFmpeg.
//!
//! Timestamps here are *stamps*: ticks of the track's own time base. The session places them on the timeline.

mod audio;
mod container;
mod damage;
mod decoder;
mod hardware;
mod index;
mod info;
pub(crate) mod live;
mod locate;
mod network;
mod packets;
mod pixels;
mod reader;
mod recording;
mod timing;
mod truncation;

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use audio::{SoundReader, SoundTrack};
pub(crate) use damage::DamageCount;
pub(crate) use decoder::Decoded;
pub(crate) use hardware::Hardware;
pub use hardware::Hwaccel;
pub(crate) use index::Index;
pub(crate) use info::unseen;
pub use info::{InputInfo, Track, TrackKind, VideoInfo};
pub(crate) use locate::{folder_of, reads};
pub use network::RtspTransport;
pub(crate) use reader::Reader;
pub(crate) use recording::Recording;
pub(crate) use timing::{TimeBase, sorted_gaps, usual_rate};

use crate::error::shown;
use crate::{Error, ErrorKind, Rate};

/// The threads for each of several decoders. Frame threads cost CPU, so they are only used where cores would idle.
pub(crate) fn decoder_threads(among: usize) -> usize {
    std::thread::available_parallelism()
        .map_or(1, usize::from)
        .div_ceil(among)
        .min(16)
}

/// What to read.
#[derive(Clone)]
pub(crate) struct Source {
    pub path: PathBuf,
    pub track: Option<usize>,
    /// The frame rate of an input that has no timestamps of its own.
    pub rate: Option<Rate>,
    pub hwaccel: Hwaccel,
    pub transport: RtspTransport,
    /// Ends every open and read, once set.
    pub stop: Arc<AtomicBool>,
}

impl Source {
    pub fn error(&self, cause: impl Display) -> Error {
        match self.stop.load(Ordering::Relaxed) {
            true => Error::interrupted(),
            false => Error::new(ErrorKind::Input, format!("{}: {cause}", shown(&self.path))),
        }
    }

    /// An error of this source without its name.
    fn cause_of(&self, error: &Error) -> String {
        let text = error.to_string();
        text.strip_prefix(&format!("{}: ", shown(&self.path)))
            .unwrap_or(&text)
            .to_owned()
    }

    /// Fails if hardware was tried and the first frame did not come from it, as FFmpeg lets happen in silence.
    fn check_hardware(&self, tried: Option<&Hardware>, is_from_it: bool) -> crate::Result<()> {
        let cure = if self.hwaccel == Hwaccel::Auto {
            ""
        } else {
            "; choose auto or none"
        };
        tried.filter(|_| !is_from_it).map_or(Ok(()), |it| {
            Err(self.error(format!("{} cannot decode it{cure}", it.name)))
        })
    }
}

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Source").field(&shown(&self.path)).finish()
    }
}
