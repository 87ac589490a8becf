//! Reading media files through FFmpeg.
//!
//! Timestamps here are *stamps*: ticks of the track's own time base. The session places them on the timeline.

mod audio;
mod container;
mod damage;
mod decoder;
mod index;
mod info;
mod locate;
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
pub(crate) use index::Index;
pub use info::{InputInfo, Track, VideoInfo};
pub(crate) use locate::{folder_of, reads};
pub(crate) use reader::Reader;
pub(crate) use recording::Recording;
pub(crate) use timing::{TimeBase, sorted_gaps, usual_rate};

use crate::error::shown;
use crate::{Error, ErrorKind, Rate};

/// What to read.
#[derive(Debug, Clone)]
pub(crate) struct Source {
    pub path: PathBuf,
    pub track: Option<usize>,
    /// The frame rate of an input that has no timestamps of its own.
    pub rate: Option<Rate>,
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
}
