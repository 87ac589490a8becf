//! Integer nanoseconds, rational rates and clock maps. Nothing here accumulates rounding.

mod parse;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::{Add, Neg, Sub};

use crate::{Error, Result};

const SECOND: i128 = 1_000_000_000;

/// `value / divisor` rounded to the nearest integer, halves upwards, and saturated. `divisor` is positive.
fn divide(value: i128, divisor: i128) -> i64 {
    (value + divisor / 2)
        .div_euclid(divisor)
        .clamp(i64::MIN.into(), i64::MAX.into()) as i64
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
        Self(divide(
            i128::from(ticks) * i128::from(numerator) * SECOND,
            denominator.max(1).into(),
        ))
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
        let (hours, minutes, seconds) =
            (millis / 3_600_000, millis / 60_000 % 60, millis / 1000 % 60);
        if self.0 < 0 && millis > 0 {
            f.write_str("-")?;
        }
        if hours > 0 {
            write!(f, "{hours}:")?;
        }
        write!(f, "{minutes:02}:{seconds:02}.{:03}", millis % 1000)
    }
}

/// Events per second, as a ratio in lowest terms.
///
/// Parses from `30`, `12.5` and `30000/1001`. The shorthands `23.976`, `29.97`, `47.952`, `59.94` and `119.88` mean
/// the broadcast rates over 1001.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Rate {
    numerator: u32,
    denominator: u32,
}

impl Rate {
    const HIGHEST: u64 = 100_000;

    /// `numerator / denominator` a second. Fails unless that is above 0 and at most 100,000.
    pub fn new(numerator: u32, denominator: u32) -> Result<Self> {
        if numerator == 0 || u64::from(numerator) > Self::HIGHEST * u64::from(denominator) {
            return Err(Self::out_of_range());
        }
        let common = gcd(numerator.into(), denominator.into()) as u32;
        Ok(Self {
            numerator: numerator / common,
            denominator: denominator / common,
        })
    }

    fn out_of_range() -> Error {
        Error::usage(format!(
            "a rate must be above 0 and at most {} a second",
            Self::HIGHEST
        ))
    }

    /// The number of events in [`denominator`](Self::denominator) seconds.
    pub const fn numerator(self) -> u32 {
        self.numerator
    }

    /// The seconds that [`numerator`](Self::numerator) events take.
    pub const fn denominator(self) -> u32 {
        self.denominator
    }

    /// Events per second, for display and estimates.
    pub fn as_f64(self) -> f64 {
        f64::from(self.numerator) / f64::from(self.denominator)
    }

    /// The time of event `n`, with event 0 at time 0.
    pub fn time_of(self, n: i64) -> Time {
        Time::from_ticks(n, self.denominator, self.numerator)
    }

    /// The time from one event to the next.
    pub fn interval(self) -> Time {
        self.time_of(1)
    }

    /// The first event at or after `time`.
    pub(crate) fn first_from(self, time: Time) -> i64 {
        let nearest = divide(
            i128::from(time.0) * i128::from(self.numerator),
            SECOND * i128::from(self.denominator),
        );
        nearest + i64::from(self.time_of(nearest) < time)
    }
}

/// 25 a second, for streams that give no hint of their rate.
impl Default for Rate {
    fn default() -> Self {
        Self {
            numerator: 25,
            denominator: 1,
        }
    }
}

impl Ord for Rate {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        let cross = |a: &Self, b: &Self| u64::from(a.numerator) * u64::from(b.denominator);
        cross(self, other).cmp(&cross(other, self))
    }
}

impl PartialOrd for Rate {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.denominator {
            1 => write!(f, "{}", self.numerator),
            _ => write!(f, "{}/{}", self.numerator, self.denominator),
        }
    }
}

fn gcd(a: u128, b: u128) -> u128 {
    if b == 0 { a } else { gcd(b, a % b) }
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

/// Places an input's own clock on the timeline: `elapsed * (1 + drift / 1e6) + offset`.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct ClockMap {
    offset: Time,
    drift_ppm: f64,
}

impl ClockMap {
    /// Fails unless the drift is from -900,000 ppm (ten times as fast) to 9,000,000 ppm (ten times as slow).
    pub fn new(offset: Time, drift_ppm: f64) -> Result<Self> {
        if !(-900_000.0..=9_000_000.0).contains(&drift_ppm) {
            return Err(Error::usage(format!(
                "a drift must be from -900000 to 9000000 ppm, not {drift_ppm}"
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
        elapsed + Time((elapsed.0 as f64 * self.drift_ppm / 1e6).round() as i64) + self.offset
    }

    /// The latest moment of the input, from its origin, that is placed at or before `place`.
    #[cfg(any(test, feature = "ffmpeg"))]
    pub(crate) fn elapsed(self, place: Time) -> Time {
        let stretched = place - self.offset;
        let correction = stretched.0 as f64 * self.drift_ppm / (1e6 + self.drift_ppm);
        let guess = stretched - Time(correction.round() as i64);
        // At ten times the speed, ten moments share one place.
        let near = (-12..=12).rev().map(|step| guess + Time(step));
        near.into_iter()
            .find(|&elapsed| self.place(elapsed) <= place)
            .unwrap_or(guess)
    }
}
