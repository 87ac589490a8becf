//! From an input's own clock to the timeline.

use super::{Length, Rate, Time};
use crate::{Error, Result};

const MILLION: f64 = 1e6;
const MIN_DRIFT_PPM: f64 = -900_000.0;
const MAX_DRIFT_PPM: f64 = 9_000_000.0;

/// Places an input's own clock on the timeline: `elapsed * (1 + drift / 1e6) + offset`.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct ClockMap {
    offset: Time,
    drift_ppm: f64,
}

impl ClockMap {
    /// Fails unless the drift is from -900,000 ppm (ten times as fast) to 9,000,000 ppm (ten times
    /// as slow).
    pub fn new(offset: Time, drift_ppm: f64) -> Result<Self> {
        if !(MIN_DRIFT_PPM..=MAX_DRIFT_PPM).contains(&drift_ppm) {
            return Err(Error::usage(format!(
                "a drift must be from {MIN_DRIFT_PPM} to {MAX_DRIFT_PPM} ppm, not {drift_ppm}"
            )));
        }
        Ok(Self { offset, drift_ppm })
    }

    /// Where the input's origin falls on the timeline.
    pub fn offset(self) -> Time {
        self.offset
    }

    /// How much the input's clock is stretched, in parts per million.
    pub fn drift_ppm(self) -> f64 {
        self.drift_ppm
    }

    /// The same map, later by `delay`.
    pub fn delayed(self, delay: Time) -> Self {
        Self {
            offset: self.offset + delay,
            ..self
        }
    }

    /// The place on the timeline of a moment `elapsed` after the input's origin.
    pub fn place(self, elapsed: Time) -> Time {
        // Only the correction passes through floating point, so no drift means no rounding.
        let correction = elapsed.0 as f64 * self.drift_ppm / MILLION;
        elapsed + Time(correction.round() as i64) + self.offset
    }

    /// How long `length` of the input lasts on the timeline, if its frames come at `rate`. Frames
    /// are the input's own, and so are stretched by the drift. A time is on the timeline already.
    pub fn length(self, length: Length, rate: Rate) -> Time {
        match length {
            Length::Frames(_) => self.place(length.at(rate)) - self.offset,
            _ => length.at(rate),
        }
    }

    /// The inverse of [`place`](Self::place): the latest moment of the input, from its origin, that
    /// is placed at or before `place`.
    #[cfg(any(test, feature = "ffmpeg"))]
    pub(crate) fn elapsed(self, place: Time) -> Time {
        // At ten times the speed, ten moments share one place. Rounding may add to that.
        const MAX_ERROR_NANOS: i64 = 12;

        let stretched = place - self.offset;
        let correction = stretched.0 as f64 * self.drift_ppm / (MILLION + self.drift_ppm);
        let estimate = stretched - Time(correction.round() as i64);

        let errors = -MAX_ERROR_NANOS..=MAX_ERROR_NANOS;
        let mut latest_first = errors.rev().map(|error| estimate + Time(error));
        latest_first
            .find(|&elapsed| self.place(elapsed) <= place)
            .unwrap_or(estimate)
    }
}
