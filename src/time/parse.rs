//! Times and rates from text, without passing through floating point.

use std::str::FromStr;

use super::{Length, Rate, SECOND, Time, divide, gcd};
use crate::{Error, Result};

/// An unsigned decimal as its digits and the power of ten that divides them.
fn decimal(text: &str) -> Option<(i128, i128)> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let digits = [whole, fraction].concat();
    if digits.len() > 25 || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    Some((digits.parse().ok()?, 10_i128.pow(fraction.len() as u32)))
}

fn nanos(text: &str, unit: i128) -> Option<i64> {
    let (digits, scale) = decimal(text)?;
    Some(divide(digits * unit, scale)).filter(|&nanos| nanos < i64::MAX)
}

fn unsigned_time(text: &str) -> Option<i64> {
    if let Some((head, seconds)) = text.rsplit_once(':') {
        let (hours, minutes) = head.split_once(':').unwrap_or(("0", head));
        let whole = |text: &str, unit| nanos(text, unit).filter(|_| !text.contains('.'));
        let seconds = nanos(seconds, SECOND).filter(|&nanos| i128::from(nanos) < 60 * SECOND)?;
        return whole(hours, 3600 * SECOND)?
            .checked_add(whole(minutes, 60 * SECOND)?)?
            .checked_add(seconds);
    }
    let units = [
        ("ms", 1_000_000),
        ("us", 1000),
        ("ns", 1),
        ("s", SECOND),
        ("", SECOND),
    ];
    units
        .iter()
        .find_map(|&(suffix, unit)| nanos(text.strip_suffix(suffix)?, unit))
}

impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let time = match text.strip_prefix('-') {
            Some(rest) => unsigned_time(rest).map(|nanos| -nanos),
            None => unsigned_time(text.strip_prefix('+').unwrap_or(text)),
        };
        time.map(Self).ok_or_else(|| {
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
        let broadcast = [
            ("23.976", 24),
            ("23.98", 24),
            ("29.97", 30),
            ("47.952", 48),
            ("59.94", 60),
            ("119.88", 120),
        ];
        if let Some((_, base)) = broadcast.iter().find(|(short, _)| *short == text) {
            return Self::new(base * 1000, 1001);
        }
        let ratio = match text.split_once('/') {
            Some((over, under)) => over
                .parse::<u64>()
                .ok()
                .map(i128::from)
                .zip(under.parse::<u64>().ok().map(i128::from)),
            None => decimal(text),
        };
        let (over, under) = ratio.ok_or_else(|| {
            Error::usage(format!(
                "{text:?} is not a rate; write 30, 29.97 or 30000/1001"
            ))
        })?;
        if over == 0 || over > under * i128::from(Self::HIGHEST) {
            return Err(Self::out_of_range());
        }
        let common = gcd(over as u128, under as u128) as i128;
        match (u32::try_from(over / common), u32::try_from(under / common)) {
            (Ok(over), Ok(under)) if over.max(under) <= i32::MAX as u32 => Self::new(over, under),
            _ => Err(Error::usage(format!(
                "the rate {text} has too many digits; write a ratio such as 30000/1001"
            ))),
        }
    }
}
