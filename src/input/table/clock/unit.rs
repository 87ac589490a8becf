//! The units of times, and reading numbers in them exactly.
//!
//! A time never passes through floating point, which cannot hold today's date in nanoseconds.

use std::fmt;
use std::str::FromStr;

use num_integer::gcd;

use super::names::words;
use crate::{Error, Result, Time};

/// The number of 1 January 1970 as a Julian day, in MATLAB and in a spreadsheet. They are so far
/// apart that a date shows which it is in.
const DAYS_BEFORE_1970: [&str; 3] = ["2440587.5", "719529", "25569"];
const SECONDS_PER_DAY: i64 = 86_400;
/// A spreadsheet saves days with ten decimals, which moves a time by up to this many nanoseconds.
const DAY_ROUNDING_NANOS: i64 = 5000;

/// A count of ticks is read to this many decimals, which gives nanoseconds even of a day.
const TICK_DECIMALS: i32 = 15;

/// What a table's timestamps count. Parses from `s`, `ms`, `us`, `ns`, `min`, `h`, `d` and
/// `hhmmss`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum TimeUnit {
    /// Seconds.
    Seconds,
    /// Milliseconds.
    Millis,
    /// Microseconds.
    Micros,
    /// Nanoseconds.
    Nanos,
    /// Minutes.
    Minutes,
    /// Hours.
    Hours,
    /// Days. From 25569 on they are dates since 1970: a spreadsheet's, MATLAB's or Julian.
    Days,
    /// The time of day without its colons, as GPS receivers write it: `140730.25`.
    PackedClock,
}

impl TimeUnit {
    /// The units that a table's own names and numbers can show. The others are too easily seen
    /// where they are not meant, as in `time_of_day` and `min_time`.
    pub(in crate::input::table) const METRIC: [Self; 4] =
        [Self::Seconds, Self::Millis, Self::Micros, Self::Nanos];
    const OTHERS: [Self; 4] = [Self::Minutes, Self::Hours, Self::Days, Self::PackedClock];

    /// The unit's names, the usual one first.
    fn names(self) -> &'static [&'static str] {
        match self {
            Self::Seconds => &["s", "sec", "secs", "second", "seconds"],
            Self::Millis => &[
                "ms",
                "msec",
                "msecs",
                "millis",
                "millisecond",
                "milliseconds",
            ],
            // The micro sign and the Greek letter mu look alike, and both are in use.
            Self::Micros => &[
                "us",
                "µs",
                "μs",
                "usec",
                "usecs",
                "micros",
                "microsecond",
                "microseconds",
            ],
            Self::Nanos => &[
                "ns",
                "nsec",
                "nsecs",
                "nano",
                "nanos",
                "nanosec",
                "nanosecs",
                "nanosecond",
                "nanoseconds",
            ],
            Self::Minutes => &["min", "mins", "minute", "minutes"],
            Self::Hours => &["h", "hr", "hrs", "hour", "hours"],
            Self::Days => &["d", "day", "days"],
            Self::PackedClock => &["hhmmss"],
        }
    }

    pub(super) fn is_named(self, word: &str) -> bool {
        self.names().contains(&word)
    }

    /// The metric unit that a word stands for.
    pub(super) fn metric(word: &str) -> Option<Self> {
        Self::METRIC.into_iter().find(|unit| unit.is_named(word))
    }

    /// The metric unit that a column's name gives, as `time_ms` does. Of several, the last counts.
    pub(in crate::input::table) fn in_name(name: &str) -> Option<Self> {
        words(name).iter().rev().find_map(|word| Self::metric(word))
    }

    /// How long one of this unit is.
    pub(in crate::input::table) fn seconds(self) -> f64 {
        match self {
            Self::Seconds | Self::PackedClock => 1.0,
            Self::Millis => 1e-3,
            Self::Micros => 1e-6,
            Self::Nanos => 1e-9,
            Self::Minutes => 60.0,
            Self::Hours => 3600.0,
            Self::Days => SECONDS_PER_DAY as f64,
        }
    }

    /// Reads a number in this unit, in plain or scientific notation, to the nearest nanosecond.
    pub(in crate::input::table) fn read(self, number: &str) -> Option<Time> {
        let places = match self {
            Self::Seconds => 9,
            Self::Millis => 6,
            Self::Micros => 3,
            Self::Nanos => 0,
            Self::Minutes => return Tick::whole_seconds(60).read(number),
            Self::Hours => return Tick::whole_seconds(3600).read(number),
            Self::Days => return read_days(number),
            Self::PackedClock => return unpack_clock(Self::Seconds.read(number)?),
        };
        let nanos = shift_point(number, places)?;
        Some(Time::from_nanos(nanos.try_into().ok()?))
    }
}

impl fmt::Display for TimeUnit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.names()[0])
    }
}

impl FromStr for TimeUnit {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut units = Self::METRIC.into_iter().chain(Self::OTHERS);
        units.find(|unit| unit.is_named(text)).ok_or_else(|| {
            Error::usage(format!(
                "{text:?} is not a unit of time; write s, ms, us, ns, min, h, d or hhmmss"
            ))
        })
    }
}

/// Any length of time that numbers may count, as a fraction of a second.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::input::table) struct Tick {
    numerator: i128,
    denominator: i128,
}

impl Tick {
    fn whole_seconds(seconds: i64) -> Self {
        Self {
            numerator: seconds.into(),
            denominator: 1,
        }
    }

    /// A tick of this many seconds, such as `0.00125`, if that is more than none.
    pub fn from_decimal(seconds: &str) -> Option<Self> {
        let numerator = shift_point(seconds, TICK_DECIMALS).filter(|&ticks| ticks > 0)?;
        let denominator = 10_i128.pow(TICK_DECIMALS as u32);
        let common = gcd(numerator, denominator);
        Some(Self {
            numerator: numerator / common,
            denominator: denominator / common,
        })
    }

    pub fn seconds(self) -> f64 {
        self.numerator as f64 / self.denominator as f64
    }

    /// Reads a number of ticks, to the nearest nanosecond.
    pub fn read(self, number: &str) -> Option<Time> {
        self.time_of(shift_point(number, TICK_DECIMALS)?)
    }

    /// The same for a number whose point has been moved by [`TICK_DECIMALS`].
    fn time_of(self, shifted: i128) -> Option<Time> {
        let scaled = shifted.checked_mul(self.numerator)?;
        let divisor = self.denominator * 10_i128.pow(TICK_DECIMALS as u32 - 9);
        let nanos = scaled.checked_add(divisor / 2)?.div_euclid(divisor);
        Some(Time::from_nanos(nanos.try_into().ok()?))
    }
}

/// A decimal number times ten to the power of `places`, rounded to a whole one.
fn shift_point(number: &str, places: i32) -> Option<i128> {
    let (mantissa, exponent) = match number.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, exponent.parse::<i16>().ok()?),
        None => (number, 0),
    };
    let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));

    let digits = whole.bytes().chain(fraction.bytes());
    let has_digits = !whole.is_empty() || !fraction.is_empty();
    if !has_digits || !digits.clone().all(|byte| byte.is_ascii_digit()) {
        return None;
    }

    // Take the digits down to the new point, and one more to round by.
    let digit_count = whole.len() as i32 + i32::from(exponent) + places + 1;
    let padded = digits.chain(std::iter::repeat(b'0'));
    let mut tenths = 0_i128;
    for digit in padded.take(digit_count.max(0) as usize) {
        tenths = tenths.checked_mul(10)?.checked_add((digit - b'0').into())?;
    }
    let magnitude = tenths.checked_add(5)? / 10;

    let sign = if mantissa.starts_with('-') { -1 } else { 1 };
    Some(sign * magnitude)
}

fn read_days(number: &str) -> Option<Time> {
    const NANOS_PER_MILLI: i64 = 1_000_000;

    let days = shift_point(number, TICK_DECIMALS)?;
    let origins = DAYS_BEFORE_1970.map(|origin| shift_point(origin, TICK_DECIMALS));
    let origin = origins.into_iter().flatten().find(|&origin| days >= origin);
    let time = Tick::whole_seconds(SECONDS_PER_DAY).time_of(days - origin.unwrap_or(0))?;

    let nanos = time.as_nanos();
    let millis = nanos
        .saturating_add(NANOS_PER_MILLI / 2)
        .div_euclid(NANOS_PER_MILLI);
    let rounded = Time::from_millis(millis);
    let is_only_rounding = (rounded - time).abs().as_nanos() <= DAY_ROUNDING_NANOS;
    Some(if is_only_rounding { rounded } else { time })
}

/// The time of day that `hhmmss` stands for, given that number as seconds.
pub(super) fn unpack_clock(digits: Time) -> Option<Time> {
    let whole = digits.as_nanos().div_euclid(1_000_000_000);
    let (hours, minutes, seconds) = (whole / 10_000, whole / 100 % 100, whole % 100);
    if whole < 0 || hours >= 24 || minutes >= 60 || seconds >= 60 {
        return None;
    }
    let fraction = digits - Time::from_millis(whole * 1000);
    Some(Time::from_millis(((hours * 60 + minutes) * 60 + seconds) * 1000) + fraction)
}
