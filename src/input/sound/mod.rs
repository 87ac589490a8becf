//! An input's sound, placed on the timeline with its pictures, or taken as a tensor stream.

mod decoder;
mod kind;
mod live;
mod reader;
mod recording;
mod samples;
mod survey;
mod ticks;
mod windows;

use std::ops::Range;
use std::sync::Arc;

pub(crate) use kind::{Sound, recognise, with_window_cure};
pub(crate) use live::LiveSound;
pub use reader::SoundReader;
pub(crate) use recording::Recording;

use crate::input::Source;
use crate::{ClockMap, Result, Time};

/// One track of a file, and its place on the timeline.
#[derive(Debug, Clone)]
pub(crate) struct FileSound {
    pub source: Source,
    pub track: usize,
    /// The timestamp that the clock map counts from.
    origin: Time,
    map: ClockMap,
}

impl FileSound {
    /// With 0 at the timestamp `origin`.
    fn new(source: &Source, track: usize, origin: Time) -> Self {
        Self {
            source: source.clone(),
            track,
            origin,
            map: ClockMap::default(),
        }
    }
}

/// The sound of one of an input's files, or all that of a live input.
#[derive(Debug, Clone)]
pub(crate) enum SoundPart {
    File {
        sound: FileSound,
        /// When the file has pictures, as far as it says, counted from the sound's origin.
        pictures: Range<Time>,
    },
    /// Its source has the [`LiveSound`].
    Live(Source),
}

impl SoundPart {
    /// For a file whose first frame has the timestamp `first_pts`.
    pub fn of_file(source: &Source, track: usize, first_pts: Time, length: Time) -> Self {
        let mut sound = FileSound::new(source, track, first_pts);
        // The track may be read after its session has gone.
        sound.source.stop = Arc::default();
        let pictures = Time::ZERO..length;
        Self::File { sound, pictures }
    }

    /// For a chapter that another leads into, or that another follows. Their sound meets a little
    /// before or after their pictures do, so the later one takes its turn early.
    pub fn joined(mut self, to_previous: bool, to_next: bool) -> Self {
        if let Self::File { pictures, .. } = &mut self {
            if to_previous {
                pictures.start = pictures.start - reader::MIN_FILLED_GAP;
            }
            if to_next {
                pictures.end = pictures.end - reader::MIN_FILLED_GAP;
            }
        }
        self
    }

    /// The same, later on its input's clock.
    pub fn delayed(&self, delay: Time) -> Self {
        let mut part = self.clone();
        if let Self::File { sound, pictures } = &mut part {
            sound.origin = sound.origin - delay;
            *pictures = pictures.start + delay..pictures.end + delay;
        }
        part
    }
}

/// An input's sound and its place on the timeline.
///
/// It does not depend on the session that it came from, unless the input is live.
#[derive(Debug, Clone)]
pub struct SoundTrack {
    /// In the order of time. There is at least one.
    parts: Vec<SoundPart>,
    map: ClockMap,
    fallbacks: Vec<SoundTrack>,
}

impl SoundTrack {
    /// `None` if there are no parts.
    pub(crate) fn new(parts: Vec<SoundPart>, map: ClockMap) -> Option<Self> {
        (!parts.is_empty()).then_some(Self {
            parts,
            map,
            fallbacks: Vec::new(),
        })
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

    /// Its own parts and then those of its fallbacks, each with its clock.
    fn placed_parts(&self) -> impl Iterator<Item = SoundPart> {
        let tracks = std::iter::once(self).chain(&self.fallbacks);
        tracks.flat_map(|track| {
            track.parts.iter().cloned().map(|mut part| {
                if let SoundPart::File { sound, .. } = &mut part {
                    sound.map = track.map;
                }
                part
            })
        })
    }

    /// The file and the track that it begins in, unless it is live.
    pub(crate) fn first_file(&self) -> Option<&FileSound> {
        match &self.parts[0] {
            SoundPart::File { sound, .. } => Some(sound),
            SoundPart::Live(_) => None,
        }
    }
}
