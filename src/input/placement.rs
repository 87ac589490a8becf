//! Between an input's stamps and the timeline.

use crate::input::table::Origin;
use crate::input::{Index, TimeBase};
use crate::{ClockMap, Result, Time};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Placement {
    base: TimeBase,
    /// The first frame's stamp.
    first: i64,
    /// The timestamp that all inputs count from, if they share a clock.
    pub shared_origin: Option<Time>,
    pub map: ClockMap,
}

impl Placement {
    pub fn new((base, first): (TimeBase, i64)) -> Self {
        Self {
            base,
            first,
            shared_origin: None,
            map: ClockMap::default(),
        }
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
        self.map.place(
            self.shared_origin
                .map_or(self.elapsed(stamp), |origin| self.pts(stamp) - origin),
        )
    }

    /// The highest stamp placed at or before `time`, or one just below the first frame's.
    pub fn stamp_at(&self, time: Time) -> i64 {
        let (mut low, mut high) = (self.first.saturating_sub(1), i64::MAX);
        while low + 1 < high {
            let middle = low.midpoint(high);
            *(if self.place(middle) <= time {
                &mut low
            } else {
                &mut high
            }) = middle;
        }
        low
    }
}

/// Where an input's frames are on the timeline, under the offset that it had when this was made.
///
/// It can be used on any thread, as long as the session lives.
#[derive(Clone)]
pub struct FrameIndex {
    pub(crate) scan: Scan,
    pub(crate) placement: Placement,
    /// How long the last frame lasts, where the input does not say.
    pub(crate) interval: Time,
}

#[derive(Clone)]
pub(crate) enum Scan {
    Packets(Index),
    Listed(std::sync::Arc<[i64]>),
    Rows(Origin),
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
    /// Whether [`places`](Self::places) gives those of the frames that decoding would.
    pub(crate) fn lists_frames(&self) -> bool {
        if let Scan::Packets(index) = &self.scan {
            index.lists_frames()
        } else {
            true
        }
    }

    /// Every frame's place, without decoding.
    pub(crate) fn places(self) -> Result<impl Iterator<Item = Result<Time>>> {
        let stamps: Box<dyn Iterator<Item = Result<i64>>> = match self.scan {
            Scan::Packets(index) => Box::new(index.stamps()),
            Scan::Listed(times) => Box::new((0..times.len()).map(move |n| Ok(times[n]))),
            Scan::Rows(origin) => {
                let mut rows = origin.open()?.0;
                Box::new(
                    std::iter::from_fn(move || rows.next().transpose())
                        .map(|row| Ok(row?.time.as_nanos())),
                )
            }
        };
        Ok(stamps.map(move |stamp| Ok(self.placement.place(stamp?))))
    }

    /// Reads to the end of the file, without decoding.
    pub fn extent(&self) -> Result<Extent> {
        let lasting = |frames: usize, last: i64| {
            (
                frames as u64,
                last,
                last.saturating_add(self.interval.as_nanos()),
            )
        };
        let (frames, last, end) = match &self.scan {
            Scan::Packets(index) => index.extent()?,
            Scan::Listed(times) => lasting(times.len(), times[times.len() - 1]),
            Scan::Rows(origin) => {
                let (mut rows, mut seen) = (origin.open()?.0, (0, self.placement.first));
                while let Some(row) = rows.next()? {
                    seen = (seen.0 + 1, row.time.as_nanos());
                }
                lasting(seen.0, seen.1)
            }
        };
        let [start, last, end] =
            [self.placement.first, last, end].map(|stamp| self.placement.place(stamp));
        Ok(Extent {
            frames,
            start,
            last,
            end,
        })
    }
}

impl std::fmt::Debug for FrameIndex {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FrameIndex").finish_non_exhaustive()
    }
}
