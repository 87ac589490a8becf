//! Frame rates as exact ratios.

use std::cmp::Ordering;
use std::fmt;

use num_integer::gcd;

use super::{NANOS_PER_SECOND, Time, divide_rounded};
use crate::{Error, Result};

/// Events per second, as a ratio in lowest terms.
///
/// Parses from `30`, `12.5` and `30000/1001`. The shorthands `23.976`, `29.97`, `47.952`, `59.94`
/// and `119.88` mean the broadcast rates over 1001.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Rate {
    numerator: u32,
    denominator: u32,
}

impl Rate {
    pub(super) const MAX_PER_SECOND: u64 = 100_000;

    /// `numerator / denominator` a second. Fails unless that is above 0 and at most 100,000.
    pub fn new(numerator: u32, denominator: u32) -> Result<Self> {
        if numerator == 0 || u64::from(numerator) > Self::MAX_PER_SECOND * u64::from(denominator) {
            return Err(Self::out_of_range());
        }

        let common = gcd(numerator, denominator);
        Ok(Self {
            numerator: numerator / common,
            denominator: denominator / common,
        })
    }

    pub(super) fn out_of_range() -> Error {
        Error::usage(format!(
            "a rate must be above 0 and at most {} a second",
            Self::MAX_PER_SECOND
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

    /// The number of the first event at or after `time`.
    pub(crate) fn first_from(self, time: Time) -> i64 {
        // Events' times are rounded, so rounding up here could miss one that is exactly at `time`.
        let nearest = divide_rounded(
            i128::from(time.0) * i128::from(self.numerator),
            NANOS_PER_SECOND * i128::from(self.denominator),
        );
        if self.time_of(nearest) < time {
            nearest + 1
        } else {
            nearest
        }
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
    fn cmp(&self, other: &Self) -> Ordering {
        // Over a common denominator, the numerators compare exactly.
        let own = u64::from(self.numerator) * u64::from(other.denominator);
        let others = u64::from(other.numerator) * u64::from(self.denominator);
        own.cmp(&others)
    }
}

impl PartialOrd for Rate {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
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
