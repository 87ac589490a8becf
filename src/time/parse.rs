//! Times and rates from text, without passing through floating point.

use std::str::FromStr;

use num_integer::gcd;

use super::{Length, NANOS_PER_SECOND, Rate, Time, divide_rounded};
use crate::{Error, Result};

const NANOS_PER_MINUTE: i128 = 60 * NANOS_PER_SECOND;
const NANOS_PER_HOUR: i128 = 60 * NANOS_PER_MINUTE;

/// Each unit's suffix and nanoseconds. A number without a suffix is in seconds.
const UNITS: [(&str, i128); 5] = [
    ("ms", 1_000_000),
    ("us", 1000),
    ("ns", 1),
    ("s", NANOS_PER_SECOND),
    ("", NANOS_PER_SECOND),
];

/// This many digits still fit in 128 bits when they count hours and are turned into nanoseconds.
const MAX_DIGITS: usize = 25;

/// The usual shorthands for broadcast rates, each with its numerator over 1001.
const BROADCAST_RATES: [(&str, u32); 6] = [
    ("23.976", 24_000),
    ("23.98", 24_000),
    ("29.97", 30_000),
    ("47.952", 48_000),
    ("59.94", 60_000),
    ("119.88", 120_000),
];
const BROADCAST_DENOMINATOR: u32 = 1001;

/// A number that is not negative, held exactly.
struct Fraction {
    numerator: i128,
    denominator: i128,
}

impl Fraction {
    /// Reads `12`, `12.5` or `.5`.
    fn from_decimal(text: &str) -> Option<Self> {
        let (whole, decimals) = text.split_once('.').unwrap_or((text, ""));
        let digits = [whole, decimals].concat();
        if digits.len() > MAX_DIGITS || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        Some(Self {
            numerator: digits.parse().ok()?,
            denominator: 10_i128.pow(decimals.len() as u32),
        })
    }

    /// Reads a decimal, or a ratio such as `30000/1001`.
    fn from_decimal_or_ratio(text: &str) -> Option<Self> {
        let Some((numerator, denominator)) = text.split_once('/') else {
            return Self::from_decimal(text);
        };
        Some(Self {
            numerator: numerator.parse::<u64>().ok()?.into(),
            denominator: denominator.parse::<u64>().ok()?.into(),
        })
    }
}

/// The nanoseconds in a decimal number of some unit, unless they are too many.
fn decimal_nanos(text: &str, unit_nanos: i128) -> Option<i64> {
    let number = Fraction::from_decimal(text)?;
    let nanos = divide_rounded(number.numerator * unit_nanos, number.denominator);
    // The division saturates, so the greatest value means that it overflowed.
    (nanos < i64::MAX).then_some(nanos)
}

/// The nanoseconds in `MM:SS` or `HH:MM:SS`. Only the seconds may have a fraction.
fn clock_nanos(text: &str) -> Option<i64> {
    let (before_seconds, seconds) = text.rsplit_once(':')?;
    if before_seconds.contains('.') {
        return None;
    }
    let (hours, minutes) = before_seconds
        .split_once(':')
        .unwrap_or(("0", before_seconds));

    let hours = decimal_nanos(hours, NANOS_PER_HOUR)?;
    let minutes = decimal_nanos(minutes, NANOS_PER_MINUTE)?;
    let seconds = decimal_nanos(seconds, NANOS_PER_SECOND)?;
    if i128::from(seconds) >= NANOS_PER_MINUTE {
        return None;
    }
    hours.checked_add(minutes)?.checked_add(seconds)
}

fn unsigned_nanos(text: &str) -> Option<i64> {
    if text.contains(':') {
        return clock_nanos(text);
    }
    UNITS
        .iter()
        .find_map(|&(suffix, unit_nanos)| decimal_nanos(text.strip_suffix(suffix)?, unit_nanos))
}

impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let nanos = match text.strip_prefix('-') {
            Some(magnitude) => unsigned_nanos(magnitude).map(|nanos| -nanos),
            None => unsigned_nanos(text.strip_prefix('+').unwrap_or(text)),
        };
        nanos.map(Self).ok_or_else(|| {
            Error::usage(format!(
                "{text:?} is not a time; write 1.5, -200ms or 00:01:02.5"
            ))
        })
    }
}

impl FromStr for Length {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let length = match text.strip_suffix('f') {
            Some(count) => count.parse().ok().map(Self::Frames),
            None => text.parse().ok().map(Self::Time),
        };
        length.ok_or_else(|| {
            Error::usage(format!(
                "{text:?} is not a time; write 1.5, -200ms, 00:01:02.5 or 12f"
            ))
        })
    }
}

impl FromStr for Rate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        for (shorthand, numerator) in BROADCAST_RATES {
            if text == shorthand {
                return Self::new(numerator, BROADCAST_DENOMINATOR);
            }
        }

        let Some(rate) = Fraction::from_decimal_or_ratio(text) else {
            return Err(Error::usage(format!(
                "{text:?} is not a rate; write 30, 29.97 or 30000/1001"
            )));
        };
        let max_numerator = rate.denominator * i128::from(Self::MAX_PER_SECOND);
        if rate.numerator == 0 || rate.numerator > max_numerator {
            return Err(Self::out_of_range());
        }

        // FFmpeg and GStreamer hold each term of a rate in a signed 32-bit integer.
        let common = gcd(rate.numerator, rate.denominator);
        let numerator = rate.numerator / common;
        let denominator = rate.denominator / common;
        if numerator.max(denominator) > i32::MAX.into() {
            return Err(Error::usage(format!(
                "the rate {text} has too many digits; write a ratio such as 30000/1001"
            )));
        }
        Self::new(numerator as u32, denominator as u32)
    }
}
