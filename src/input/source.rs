//! What FFmpeg is to read, and how.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Hardware, Hwaccel, RtspTransport};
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
            false => Error::new(ErrorKind::Input, cause.to_string()).with_path(&self.path),
        }
    }

    /// An error of this source without its name.
    pub fn cause_of(&self, error: &Error) -> String {
        error.without_subject()
    }

    /// Fails if hardware was tried and the first frame did not come from it, as FFmpeg lets happen in silence.
    pub fn check_hardware(&self, tried: Option<&Hardware>, is_from_it: bool) -> crate::Result<()> {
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
