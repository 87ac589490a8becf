//! An input's sound, placed on the timeline with its pictures, or taken as a tensor stream.

mod decoder;
mod kind;
mod reader;
mod recording;
mod samples;
mod survey;
mod windows;

use std::ops::Range;

pub(crate) use kind::{recognise, with_window_cure};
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
    /// When its input has pictures, as far as the file says, counted from the origin.
    pub(crate) pictures: Range<Time>,
    pub(crate) fallbacks: Vec<SoundTrack>,
}

impl SoundTrack {
    /// One of a file's tracks by itself, with 0 at the timestamp `origin`.
    fn alone(source: &Source, track: usize, origin: Time) -> Self {
        Self {
            source: source.clone(),
            track,
            origin,
            map: ClockMap::default(),
            pictures: Time::ZERO..Time::ZERO,
            fallbacks: Vec::new(),
        }
    }

    /// The same sound under another offset and drift.
    pub fn with_clock(self, map: ClockMap) -> Self {
        Self { map, ..self }
    }

    /// The same sound, with `other` wherever it and its earlier fallbacks have none, as before its
    /// start and after its end.
    ///
    /// A fallback keeps its own clock, and is opened only when it is needed. If it cannot be read,
    /// it is left out with a warning.
    pub fn with_fallback(mut self, mut other: SoundTrack) -> Self {
        let further = std::mem::take(&mut other.fallbacks);
        self.fallbacks.push(other);
        self.fallbacks.extend(further);
        self
    }

    /// Opens it at the start of the timeline.
    pub fn open(&self) -> Result<SoundReader> {
        SoundReader::open(self)
    }

    /// Where its input has pictures on the timeline.
    fn picture_times(&self) -> Range<Time> {
        self.map.place(self.pictures.start)..self.map.place(self.pictures.end)
    }
}
