//! What the aligner remembers of the buffers that a pad has had.

use syncview::{Rate, Time};

const MICROS_PER_SECOND: u32 = 1_000_000;
const NANOS_PER_MICRO: i64 = 1000;

/// A stretch of time, counted from the aligner's origin.
#[derive(Debug, Clone, Copy, Default)]
pub struct Extent {
    pub start: Time,
    /// The same as the start if the duration is not known.
    pub end: Time,
}

impl Extent {
    pub fn duration(self) -> Option<Time> {
        (self.end > self.start).then(|| self.end - self.start)
    }
}

/// One pad's buffers since the last flush.
#[derive(Debug, Default)]
pub struct PadHistory {
    /// Gaps are not counted.
    pub buffer_count: u64,
    last: Option<Extent>,
    /// The shortest time from one buffer to the next. It stands in for an unknown duration.
    shortest_step: Option<Time>,
}

impl PadHistory {
    /// Takes note of when the next buffer or gap shows.
    pub fn note(&mut self, extent: Extent) {
        if let Some(last) = self.last {
            let step = extent.start - last.start;
            if step > Time::ZERO && self.shortest_step.is_none_or(|shortest| step < shortest) {
                self.shortest_step = Some(step);
            }
        }
        self.last = Some(extent);
    }

    fn last_duration(&self) -> Option<Time> {
        self.last?.duration().or(self.shortest_step)
    }

    /// The rate that the last buffer's duration suggests.
    pub fn rate(&self) -> Option<Rate> {
        let micros = self.last_duration()?.as_nanos() / NANOS_PER_MICRO;
        Rate::new(MICROS_PER_SECOND, micros.try_into().ok()?).ok()
    }

    /// Where the last buffer ends. It lasts for `fallback` if nothing else says how long.
    pub fn end(&self, fallback: Time) -> Time {
        self.last.unwrap_or_default().start + self.last_duration().unwrap_or(fallback)
    }
}
