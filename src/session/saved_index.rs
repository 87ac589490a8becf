//! What opening has worked out at length, kept for the next time.

use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Align, Session};
use crate::input::Input;
use crate::input::streams::{self, Address};
use crate::input::video::SavedTrack;
use crate::{Choice, ClockMap, Error, ErrorKind, Result, Time};

/// Raise this whenever frames are numbered, stamped or aligned differently than before.
const FORMAT: u32 = 1;

/// The lists of frames that took reading whole videos, and any offsets that were estimated.
///
/// It only saves time. Whatever does not fit is worked out again: the part for a file that has
/// changed or is read with other options, and all that another release has saved in another format.
#[derive(Clone, Default)]
pub struct SavedIndex(Arc<Contents>);

#[derive(Default, Serialize, Deserialize)]
struct Contents {
    /// One for each input.
    inputs: Vec<SavedInput>,
    alignment: Option<SavedAlignment>,
}

#[derive(Serialize, Deserialize)]
struct SavedInput {
    identity: Option<Identity>,
    track: Option<SavedTrack>,
}

#[derive(Serialize, Deserialize)]
struct SavedAlignment {
    method: String,
    clocks: Vec<SavedClock>,
}

#[derive(Serialize, Deserialize)]
struct SavedClock {
    offset_ns: i64,
    /// As text, which reads back to the very same number.
    drift_ppm: String,
}

/// The stored form. `T` is the contents, or nothing while only the format is read.
#[derive(Serialize, Deserialize)]
struct Stored<T> {
    syncview_index: u32,
    contents: T,
}

/// What has to be the same for an input's part to be used.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Identity {
    name: String,
    bytes: u64,
    modified: SystemTime,
    track: Option<usize>,
    rate: Option<String>,
    ffmpeg: String,
    /// Set for a stream of a recording.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    clock: Option<String>,
    /// Set for video without headers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    raw: Option<String>,
    /// Set if its pictures are corrected, which bears on offsets that are found by motion.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    corrections: Option<String>,
}

impl Identity {
    /// `None` unless the input is one ordinary file, or a stream in some.
    pub fn of(input: &Input) -> Option<Self> {
        if !input.appended.is_empty() {
            return None;
        }
        let address = Address::if_readable(&input.path).filter(|it| it.stream.is_some());
        let files = match &address {
            Some(address) => address.files(),
            None => vec![input.path.clone()],
        };
        let mut bytes = 0;
        let mut modified = None;
        for file in files {
            let metadata = file.metadata().ok().filter(|it| it.is_file())?;
            bytes += metadata.len();
            modified = modified.max(Some(metadata.modified().ok()?));
        }
        Some(Self {
            name: streams::without_folders(&input.path),
            bytes,
            modified: modified?,
            track: input.track,
            rate: input.rate.map(|rate| rate.to_string()),
            ffmpeg: crate::ffmpeg_version(),
            clock: address.map(|_| input.clock.to_string()),
            raw: input.raw.as_ref().map(|raw| raw.to_string()),
            corrections: (!input.corrections.is_empty())
                .then(|| format!("{:?}", input.corrections)),
        })
    }
}

/// What a session has to remember of its opening in order to save an index.
pub(super) struct Provenance {
    /// Taken before the inputs were opened.
    pub identities: Vec<Option<Identity>>,
    pub align: Align,
    /// Each input's clock, before its own offset and drift.
    pub aligned: Vec<ClockMap>,
}

impl SavedIndex {
    /// For storing.
    pub fn to_bytes(&self) -> Vec<u8> {
        let stored = Stored {
            syncview_index: FORMAT,
            contents: &*self.0,
        };
        // Only a file that is dated before 1970 makes this fail, which leaves nothing to save.
        serde_json::to_vec(&stored).unwrap_or_else(|_| Self::default().to_bytes())
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gave, in any release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let unreadable = |error| {
            let cause = "is not a saved index, or is damaged; remove it, or choose another name";
            Error::new(ErrorKind::Input, cause).with_source(error)
        };
        let header: Stored<serde::de::IgnoredAny> =
            serde_json::from_slice(bytes).map_err(unreadable)?;
        if header.syncview_index != FORMAT {
            log::debug!("an index of format {} is not used", header.syncview_index);
            return Ok(Self::default());
        }
        let stored: Stored<Contents> = serde_json::from_slice(bytes).map_err(unreadable)?;
        Ok(Self(Arc::new(stored.contents)))
    }

    /// Whether it is from no earlier opening.
    pub(super) fn is_empty(&self) -> bool {
        self.0.inputs.is_empty()
    }

    fn input(&self, number: usize, identity: Option<&Identity>) -> Option<&SavedInput> {
        let saved = self.0.inputs.get(number)?;
        (identity.is_some() && saved.identity.as_ref() == identity).then_some(saved)
    }

    pub(super) fn track(&self, number: usize, identity: Option<&Identity>) -> Option<SavedTrack> {
        self.input(number, identity)?.track.clone()
    }

    /// The estimated clocks, if they are of these very inputs and by this method.
    pub(super) fn clocks(
        &self,
        align: Align,
        identities: &[Option<Identity>],
    ) -> Option<Vec<ClockMap>> {
        let alignment = self.0.alignment.as_ref()?;
        if alignment.method != align.name() || alignment.clocks.len() != identities.len() {
            return None;
        }
        let mut clocks = Vec::new();
        for (number, clock) in alignment.clocks.iter().enumerate() {
            self.input(number, identities[number].as_ref())?;
            let offset = Time::from_nanos(clock.offset_ns);
            clocks.push(ClockMap::new(offset, clock.drift_ppm.parse().ok()?).ok()?);
        }
        log::debug!("the offsets come from a saved index");
        Some(clocks)
    }
}

impl std::fmt::Debug for SavedIndex {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SavedIndex").finish_non_exhaustive()
    }
}

impl Session {
    /// What has been found out about the inputs, for
    /// [a later opening](super::SessionBuilder::saved_index).
    ///
    /// A video's frames are in it only if they have been listed to its end, as by
    /// [`span`](Self::span), and its container has no list of its own.
    pub fn saved_index(&self) -> SavedIndex {
        let provenance = &self.provenance;
        let mut inputs = Vec::new();
        for (input, identity) in self.inputs.iter().zip(&provenance.identities) {
            let index = input.details.track_index.as_ref();
            inputs.push(SavedInput {
                identity: identity.clone(),
                track: index
                    .filter(|_| identity.is_some())
                    .and_then(|it| it.save()),
            });
        }

        let saved_clock = |clock: &ClockMap| SavedClock {
            offset_ns: clock.offset().as_nanos(),
            drift_ppm: clock.drift_ppm().to_string(),
        };
        let alignment = matches!(provenance.align, Align::By(_)).then(|| SavedAlignment {
            method: provenance.align.name().to_owned(),
            clocks: provenance.aligned.iter().map(saved_clock).collect(),
        });
        SavedIndex(Arc::new(Contents { inputs, alignment }))
    }
}
