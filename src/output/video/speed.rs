//! Slow and fast motion: the same sets, at other times.

use num_integer::Integer;

use crate::sync::Cadence;
use crate::{Error, Rate, Result, Setting, Time};

const MIN_SPEED: f64 = 0.01;
const MAX_SPEED: f64 = 100.0;
/// A speed is a whole number of these parts, as halves, thirds and thousandths all are.
const PARTS: i64 = 12_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Speed {
    parts: i64,
}

impl Speed {
    pub const NORMAL: Self = Self { parts: PARTS };

    pub fn new(speed: f64) -> Result<Self> {
        if !(MIN_SPEED..=MAX_SPEED).contains(&speed) {
            let cause = format!("a speed must be from {MIN_SPEED} to {MAX_SPEED}, not {speed}");
            return Err(Error::usage(cause).with_cure("change {}", &[Setting::Speed]));
        }
        let parts = (speed * PARTS as f64).round() as i64;
        Ok(Self { parts })
    }

    /// How long a stretch of the timeline lasts in the file.
    pub fn time(self, time: Time) -> Time {
        let nanos = i128::from(time.as_nanos()) * i128::from(PARTS) / i128::from(self.parts);
        Time::from_nanos(nanos.try_into().unwrap_or(i64::MAX))
    }

    /// The cadence of the file.
    pub fn cadence(self, mut cadence: Cadence) -> Result<Cadence> {
        let (Cadence::Rate(rate) | Cadence::Lead { rate, .. } | Cadence::Unique { rate }) =
            &mut cadence;
        let numerator = i64::from(rate.numerator()) * self.parts;
        let denominator = i64::from(rate.denominator()) * PARTS;
        let common = numerator.gcd(&denominator);
        // FFmpeg's fractions are signed.
        let terms = [numerator, denominator].map(|term| i32::try_from(term / common));
        let scaled = match terms {
            [Ok(above), Ok(below)] => Rate::new(above as u32, below as u32).ok(),
            _ => None,
        };
        *rate = scaled.ok_or_else(|| {
            let cause = format!("no file can have {rate} frames a second at this speed");
            Error::usage(cause).with_cure("change {} or {}", &[Setting::Speed, Setting::Rate])
        })?;
        Ok(cadence)
    }
}
