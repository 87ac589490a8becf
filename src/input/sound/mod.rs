//! An input's sound, placed on the timeline with its pictures.

mod reader;
mod recording;

pub use reader::SoundReader;
pub(crate) use recording::Recording;

use crate::input::Source;
use crate::{ClockMap, Result, Time};

/// An input's sound and its place on the timeline.
///
/// It does not depend on the session that it came from.
#[derive(Debug, Clone)]
pub struct SoundTrack {
    pub(crate) source: Source,
    pub(crate) track: usize,
    /// The timestamp that the clock map counts from.
    pub(crate) origin: Time,
    pub(crate) map: ClockMap,
}

impl SoundTrack {
    /// The same sound under another offset and drift.
    pub fn with_clock(self, map: ClockMap) -> Self {
        Self { map, ..self }
    }

    /// Opens it at the start of the timeline.
    pub fn open(&self) -> Result<SoundReader> {
        SoundReader::open(self)
    }
}
