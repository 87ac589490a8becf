//! Where an input's frames are, found without decoding them.

use std::ops::Range;
use std::sync::Arc;

use super::placement::Placement;
use crate::{Result, Time};

/// Stamps in order, read only as far as they are taken.
pub(crate) type Stamps = Box<dyn Iterator<Item = Result<i64>>>;

/// The stamps of an input's frames. It is shared between threads, and outlives its reader.
pub(crate) trait StampIndex: Send + Sync {
    /// Every frame's stamp.
    fn stamps(&self) -> Result<Stamps>;

    /// The stamp of the last frame at or before `stamp`.
    fn at_or_before(&self, stamp: i64) -> Result<Option<i64>> {
        last_up_to(self.stamps()?, stamp)
    }

    /// The size of the frames as they are coded, if they are a video track. It may read them all.
    fn bytes(&self) -> Result<Option<u64>> {
        Ok(None)
    }

    /// Reads to the end of the input.
    fn totals(&self) -> Result<Totals>;
}

/// The last of these stamps that is at or before `limit`. They are read no further than that.
pub(crate) fn last_up_to(stamps: Stamps, limit: i64) -> Result<Option<i64>> {
    let mut found = None;
    for stamp in stamps {
        let stamp = stamp?;
        if stamp > limit {
            break;
        }
        found = Some(stamp);
    }
    Ok(found)
}

/// How an input ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Totals {
    pub frames: u64,
    pub last_stamp: i64,
    /// Where the last frame stops showing.
    pub end_stamp: i64,
}

/// Where an input's frames are on the timeline, under the offset that it had when this was made.
///
/// It can be used on any thread, as long as the session lives.
#[derive(Clone)]
pub struct FrameIndex {
    pub(crate) index: Arc<dyn StampIndex>,
    pub(crate) placement: Placement,
}

/// An input's frames, from first to last.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Extent {
    /// How many there are.
    pub frames: u64,
    /// The first one's place.
    pub start: Time,
    /// The last one's place.
    pub last: Time,
    /// Where the last one stops showing.
    pub end: Time,
}

impl FrameIndex {
    /// Every frame's place on the timeline.
    pub(crate) fn places(&self) -> Result<impl Iterator<Item = Result<Time>> + use<>> {
        let placement = self.placement;
        let stamps = self.index.stamps()?;
        Ok(stamps.map(move |stamp| Ok(placement.place(stamp?))))
    }

    /// How many frames are placed before `time`, unless all are. It reads no further than that.
    pub(crate) fn frames_before(&self, time: Time) -> Result<Option<u64>> {
        for (count, place) in (0..).zip(self.places()?) {
            if place? >= time {
                return Ok(Some(count));
            }
        }
        Ok(None)
    }

    /// Where the input runs, up to `limit`. It reads no further than that.
    pub(crate) fn span_up_to(&self, limit: Time) -> Result<Range<Time>> {
        let goes_on = limit < Time::MAX && self.frames_before(limit)?.is_some();
        let end = if goes_on { limit } else { self.extent()?.end };
        Ok(self.placement.start()..end)
    }

    /// See [`StampIndex::bytes`].
    pub(crate) fn bytes(&self) -> Result<Option<u64>> {
        self.index.bytes()
    }

    /// Reads to the end of the file, without decoding, unless its container lists the frames.
    pub fn extent(&self) -> Result<Extent> {
        let totals = self.index.totals()?;
        Ok(Extent {
            frames: totals.frames,
            start: self.placement.start(),
            last: self.placement.place(totals.last_stamp),
            end: self.placement.place(totals.end_stamp),
        })
    }
}

impl std::fmt::Debug for FrameIndex {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FrameIndex").finish_non_exhaustive()
    }
}

// The index's type is erased, which loses these two. An index only ever grows, behind its own lock.
impl std::panic::UnwindSafe for FrameIndex {}
impl std::panic::RefUnwindSafe for FrameIndex {}
