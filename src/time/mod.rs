//! Integer nanoseconds, rational rates and clock maps. Nothing here accumulates rounding.

mod clock_map;
mod parse;
mod rate;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::{Add, Neg, Sub};

pub use clock_map::ClockMap;
pub use rate::Rate;

const NANOS_PER_SECOND: i128 = 1_000_000_000;

/// `value / divisor` rounded to the nearest integer, with halves going up, and saturated. `divisor`
/// must be positive.
fn divide_rounded(value: i128, divisor: i128) -> i64 {
    let quotient = (value + divisor / 2).div_euclid(divisor);
    quotient.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

/// An instant or a length of time in signed nanoseconds. Arithmetic saturates.
///
/// Parses from `1.5`, `1.5s`, `-200ms`, `40us`, `7ns` and `00:01:02.5`, exactly.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    /// The start of the timeline.
    pub const ZERO: Self = Self(0);
    /// The smallest step.
    pub const NANOSECOND: Self = Self(1);
    /// Later than any other time.
    pub const MAX: Self = Self(i64::MAX);

    /// A time in nanoseconds.
    pub const fn from_nanos(nanos: i64) -> Self {
        Self(nanos)
    }

    /// A time in milliseconds.
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis.saturating_mul(1_000_000))
    }

    /// The nanosecond nearest to a time in seconds.
    pub fn from_secs_f64(seconds: f64) -> Self {
        Self((seconds * 1e9).round() as i64)
    }

    /// The time that `ticks` steps of `numerator / denominator` seconds take.
    pub(crate) fn from_ticks(ticks: i64, numerator: u32, denominator: u32) -> Self {
        // The division comes last, so that there is only one rounding however many ticks there are.
        let scaled = i128::from(ticks) * i128::from(numerator) * NANOS_PER_SECOND;
        Self(divide_rounded(scaled, denominator.max(1).into()))
    }

    /// The time in nanoseconds.
    pub const fn as_nanos(self) -> i64 {
        self.0
    }

    /// The time in seconds, for display and estimates.
    pub fn as_secs_f64(self) -> f64 {
        self.0 as f64 / 1e9
    }

    /// The distance from zero.
    pub const fn abs(self) -> Self {
        Self(self.0.saturating_abs())
    }

    pub(crate) const fn half(self) -> Self {
        Self(self.0 / 2)
    }
}

impl Add for Time {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Time {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Neg for Time {
    type Output = Self;

    fn neg(self) -> Self {
        Self(self.0.saturating_neg())
    }
}

/// Shows `MM:SS.mmm`, with hours in front when there are any.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let millis = (self.0.unsigned_abs() + 500_000) / 1_000_000;
        let hours = millis / 3_600_000;
        let minutes = millis / 60_000 % 60;
        let seconds = millis / 1000 % 60;

        // A time that rounds to zero has no sign.
        if self.0 < 0 && millis > 0 {
            f.write_str("-")?;
        }
        if hours > 0 {
            write!(f, "{hours}:")?;
        }
        write!(f, "{minutes:02}:{seconds:02}.{:03}", millis % 1000)
    }
}

/// A length of time given either outright or in frames of some input.
///
/// Parses from everything that [`Time`] does, and from `12f`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Length {
    /// This long.
    Time(Time),
    /// This many frames.
    Frames(i64),
}

impl Length {
    /// The time this takes where frames come at `rate`.
    pub fn at(self, rate: Rate) -> Time {
        match self {
            Self::Time(time) => time,
            Self::Frames(count) => rate.time_of(count),
        }
    }
}

impl From<Time> for Length {
    fn from(time: Time) -> Self {
        Self::Time(time)
    }
}
