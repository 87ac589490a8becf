//! Between an input's stamps and the timeline.

use crate::source::{Index, TimeBase};
use crate::{ClockMap, Result, Time};

#[derive(Debug, Clone, Copy)]
pub(super) struct Placement {
    base: TimeBase,
    /// The first frame's stamp.
    first: i64,
    /// The timestamp that all inputs count from, if they share a clock.
    pub shared_origin: Option<Time>,
    pub map: ClockMap,
}

impl Placement {
    pub fn new((base, first): (TimeBase, i64)) -> Self {
        Self { base, first, shared_origin: None, map: ClockMap::default() }
    }

    pub fn pts(&self, stamp: i64) -> Time {
        self.base.time(stamp)
    }

    /// The time since the first frame. Subtracting before rounding puts steady frames exactly on their rate's times.
    pub fn elapsed(&self, stamp: i64) -> Time {
        self.base.time(stamp.saturating_sub(self.first))
    }

    /// The timestamp that the clock map counts from.
    pub fn origin(&self) -> Time {
        self.shared_origin.unwrap_or(self.pts(self.first))
    }

    pub fn place(&self, stamp: i64) -> Time {
        self.map.place(self.shared_origin.map_or(self.elapsed(stamp), |origin| self.pts(stamp) - origin))
    }

    /// The highest stamp placed at or before `time`, or one just below the first frame's.
    pub fn stamp_at(&self, time: Time) -> i64 {
        let (mut low, mut high) = (self.first.saturating_sub(1), i64::MAX);
        while low + 1 < high {
            let middle = low.midpoint(high);
            *(if self.place(middle) <= time { &mut low } else { &mut high }) = middle;
        }
        low
    }
}

/// Where an input's frames are on the timeline, under the offset that it had when this was made.
///
/// Answers come from reading the file's packets as far as needed, without decoding, so the first may take a while. They
/// can be asked for on any thread, as long as the session lives.
#[derive(Clone)]
pub struct FrameIndex {
    pub(super) index: Index,
    pub(super) placement: Placement,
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
    /// The place of the last frame at or before `time`.
    pub fn at_or_before(&self, time: Time) -> Result<Option<Time>> {
        Ok(self.index.at_or_before(self.placement.stamp_at(time))?.map(|stamp| self.placement.place(stamp)))
    }

    /// The place of the first frame after `time`.
    pub fn after(&self, time: Time) -> Result<Option<Time>> {
        Ok(self.index.after(self.placement.stamp_at(time))?.map(|stamp| self.placement.place(stamp)))
    }

    /// Reads to the end of the file.
    pub fn extent(&self) -> Result<Extent> {
        let (frames, last, end) = self.index.extent()?;
        let [start, last, end] = [self.placement.first, last, end].map(|stamp| self.placement.place(stamp));
        Ok(Extent { frames, start, last, end })
    }
}

impl std::fmt::Debug for FrameIndex {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FrameIndex").finish_non_exhaustive()
    }
}
