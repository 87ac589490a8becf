//! Between an input's stamps and the timeline.

use super::TimeBase;
use crate::{ClockMap, Time};

/// Turns an input's stamps into times on the timeline, and back.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Placement {
    base: TimeBase,
    first_stamp: i64,
    /// The timestamp that all inputs count from, if they share a clock.
    pub shared_origin: Option<Time>,
    /// The input's offset and drift.
    pub map: ClockMap,
}

impl Placement {
    /// Puts the frame at `first_stamp` at 0.
    pub fn new(base: TimeBase, first_stamp: i64) -> Self {
        Self {
            base,
            first_stamp,
            shared_origin: None,
            map: ClockMap::default(),
        }
    }

    /// For an input whose stamps are nanoseconds.
    pub fn in_nanoseconds(first: Time) -> Self {
        Self::new(TimeBase::NANOSECOND, first.as_nanos())
    }

    /// A stamp as a time on the input's own clock.
    pub fn pts(&self, stamp: i64) -> Time {
        self.base.time(stamp)
    }

    /// The time since the first frame.
    pub fn elapsed(&self, stamp: i64) -> Time {
        // Subtracting before rounding puts steady frames exactly on their rate's times.
        self.base.time(stamp.saturating_sub(self.first_stamp))
    }

    /// The timestamp that the clock map counts from.
    pub fn origin(&self) -> Time {
        self.shared_origin.unwrap_or(self.pts(self.first_stamp))
    }

    /// A stamp's place on the timeline.
    pub fn place(&self, stamp: i64) -> Time {
        let since_origin = match self.shared_origin {
            Some(origin) => self.pts(stamp) - origin,
            None => self.elapsed(stamp),
        };
        self.map.place(since_origin)
    }

    /// The first frame's place on the timeline.
    pub fn start(&self) -> Time {
        self.place(self.first_stamp)
    }

    /// The highest stamp placed at or before `time`, or one just below the first frame's.
    pub fn stamp_at(&self, time: Time) -> i64 {
        // Placing rounds twice, so an inverse formula could be a tick off, and choose the wrong
        // frame. A binary search over `place` itself cannot.
        let mut at_or_before = self.first_stamp.saturating_sub(1);
        let mut after = i64::MAX;
        while at_or_before + 1 < after {
            let middle = at_or_before.midpoint(after);
            if self.place(middle) <= time {
                at_or_before = middle;
            } else {
                after = middle;
            }
        }
        at_or_before
    }
}
