//! The times that pictures get in a file.

use crate::{Rate, Time};

/// Matroska rounds to milliseconds, so a time counted from the first may be this far off.
const ROUNDING: Time = Time::from_millis(1);

/// Takes the rounding out of times that come at a steady rate.
///
/// Sets that follow an input's frames have that input's times. Written as they are, the steps of
/// 33 and 34 ms in a 29.97 Matroska file make a variable rate, which editors take for 30.
pub(super) struct FrameTimes {
    rate: Rate,
    /// How many pictures there have been, for as long as each has come at its turn.
    steady_count: Option<i64>,
}

impl FrameTimes {
    pub fn new(rate: Rate) -> Self {
        Self {
            rate,
            steady_count: Some(0),
        }
    }

    /// The time to write for the next picture, which is `elapsed` after the first.
    pub fn next(&mut self, elapsed: Time) -> Time {
        let Some(count) = self.steady_count.take() else {
            return elapsed;
        };
        let exact = self.rate.time_of(count);
        let tolerance = ROUNDING.min(self.rate.interval().half());
        if (elapsed - exact).abs() > tolerance {
            return elapsed;
        }
        self.steady_count = Some(count + 1);
        exact
    }
}
