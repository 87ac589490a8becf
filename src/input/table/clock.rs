//! A table's times: what a column's name says of them, their unit, and reading them exactly.
//!
//! A time never passes through floating point, which cannot hold today's date in nanoseconds.

use std::fmt;
use std::ops::{Range, RangeInclusive};
use std::str::FromStr;

use super::cells::DecimalMark;
use crate::{Error, Result, Time};

/// The seconds since 1970 that are taken for a date: from about 2000 to 2052.
const DATE_SECONDS: Range<f64> = 0.946e9..2.6e9;
/// The seconds from row to row that are believable in a column of dates.
const DATE_STEP_SECONDS: RangeInclusive<f64> = 1e-6..=3600.0;
/// Times with fractions are taken for seconds only if the rows are at most this far apart.
const MAX_STEP_OF_SECONDS: f64 = 2.0;

/// Names that mean the time when they are a column's whole name, the surest first.
const WHOLE_TIME_NAMES: [&[&str]; 3] = [
    &["timestamp", "timestamps", "stamp", "datetime"],
    &["time", "times", "zeit", "temps", "tiempo"],
    &["t", "ts", "pts", "epoch"],
];
/// Words that suggest the time as a part of a column's name, the surest first.
const TIME_WORDS: [&[&str]; 2] = [
    &[
        "timestamp",
        "stamp",
        "time",
        "datetime",
        "epoch",
        "unixtime",
        "utc",
        "zeitstempel",
    ],
    &["elapsed", "date"],
];

/// Units that are not read. A column in one of them could otherwise pass for seconds.
const UNSUPPORTED_UNITS: [&str; 13] = [
    "min", "mins", "minute", "minutes", "h", "hr", "hour", "hours", "day", "days", "ticks",
    "frames", "samples",
];

/// What a table's timestamps count. Parses from `s`, `ms`, `us` and `ns`.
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
}

impl TimeUnit {
    const ALL: [Self; 4] = [Self::Seconds, Self::Millis, Self::Micros, Self::Nanos];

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
                "nanos",
                "nanosec",
                "nanosecond",
                "nanoseconds",
            ],
        }
    }

    /// The unit is ten to this power nanoseconds.
    fn nanos_exponent(self) -> i32 {
        match self {
            Self::Seconds => 9,
            Self::Millis => 6,
            Self::Micros => 3,
            Self::Nanos => 0,
        }
    }

    fn named(word: &str) -> Option<Self> {
        let is_named = |unit: &Self| unit.names().contains(&word);
        Self::ALL.into_iter().find(is_named)
    }

    /// The unit that a column's name gives, as `time_ms` does. Of several, the last counts.
    pub(super) fn in_name(name: &str) -> Option<Self> {
        words(name).iter().rev().find_map(|word| Self::named(word))
    }

    /// The unit that a column's first values leave no doubt about, if there is one.
    pub(super) fn from_values(values: &[f64], has_fractions: bool) -> Option<Self> {
        let step = median_step(values);

        // The units are a thousand times apart, so at most one makes the values a recent date.
        if let Some(&first) = values.first() {
            let gives_dates = |unit: &Self| unit.gives_dates(first, step);
            if let Some(unit) = Self::ALL.into_iter().find(gives_dates) {
                log::debug!("the times are in {unit}, since that makes {first} a recent date");
                return Some(unit);
            }
        }

        // Only seconds are counted in small fractions. A lone row has no step to get wrong.
        let has_small_steps = step.is_none_or(|step| step <= MAX_STEP_OF_SECONDS);
        if values.len() < 2 || (has_fractions && has_small_steps) {
            log::debug!("the times are in s, since they are small fractions or there is only one");
            return Some(Self::Seconds);
        }
        None
    }

    /// Whether times that begin at `first` and go up by `step` are recent dates in this unit.
    fn gives_dates(self, first: f64, step: Option<f64>) -> bool {
        let unit_seconds = 10_f64.powi(self.nanos_exponent() - Self::Seconds.nanos_exponent());
        DATE_SECONDS.contains(&(first * unit_seconds))
            && step.is_none_or(|step| DATE_STEP_SECONDS.contains(&(step * unit_seconds)))
    }

    /// Reads a number in this unit, in plain or scientific notation, to the nearest nanosecond.
    pub(super) fn read(self, number: &str) -> Option<Time> {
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

        // The exponent and the unit only move the point. Take the digits down to whole
        // nanoseconds, and one more to round by.
        let digit_count = whole.len() as i32 + i32::from(exponent) + self.nanos_exponent() + 1;
        let padded = digits.chain(std::iter::repeat(b'0'));
        let mut tenths = 0_i128;
        for digit in padded.take(digit_count.max(0) as usize) {
            tenths = tenths.checked_mul(10)?.checked_add((digit - b'0').into())?;
        }
        let nanos = i64::try_from(tenths.checked_add(5)? / 10).ok()?;

        let sign = if mantissa.starts_with('-') { -1 } else { 1 };
        Some(Time::from_nanos(sign * nanos))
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
        Self::named(text).ok_or_else(|| {
            Error::usage(format!(
                "{text:?} is not a unit of time; write s, ms, us or ns"
            ))
        })
    }
}

/// The median of the steps by which the values go up, if they ever do.
fn median_step(values: &[f64]) -> Option<f64> {
    let steps = values.windows(2).map(|pair| pair[1] - pair[0]);
    let mut rises: Vec<f64> = steps.filter(|&step| step > 0.0).collect();
    rises.sort_by(f64::total_cmp);
    rises.get(rises.len() / 2).copied()
}

/// The words of a name in lower case: `hostTime [ms]` gives `host`, `time` and `ms`.
pub(super) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower_case = false;
    for character in name.chars() {
        if after_lower_case && character.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(character.to_lowercase());
        after_lower_case = character.is_lowercase();
    }

    spaced
        .split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}

/// How surely a column of this name is the time. Lower is surer, and `None` is not at all.
pub(super) fn time_rank(name: &str) -> Option<usize> {
    // A unit makes no difference: `time [s]` ranks as `time` does.
    let all_words = words(name);
    let without_units: Vec<&str> = all_words
        .iter()
        .map(String::as_str)
        .filter(|word| TimeUnit::named(word).is_none())
        .collect();

    let whole_name = without_units.concat();
    let is_whole_name = |names: &&[&str]| names.contains(&whole_name.as_str());
    if let Some(rank) = WHOLE_TIME_NAMES.iter().position(is_whole_name) {
        return Some(rank);
    }

    let has_word = |names: &&[&str]| without_units.iter().any(|word| names.contains(word));
    if let Some(rank) = TIME_WORDS.iter().position(has_word) {
        return Some(WHOLE_TIME_NAMES.len() + rank);
    }

    // A unit alone, such as `sec`, is as weak a sign as the weakest word. A lone `s` could be
    // anything.
    let is_unit = without_units.is_empty() && all_words.first().is_some_and(|word| word.len() > 1);
    is_unit.then_some(WHOLE_TIME_NAMES.len() + TIME_WORDS.len() - 1)
}

/// The unit in a column's name, if it is one of those that are not read.
pub(super) fn unsupported_unit(name: &str) -> Option<String> {
    let is_unsupported = |word: &String| UNSUPPORTED_UNITS.contains(&word.as_str());
    words(name).into_iter().find(is_unsupported)
}

/// Reads an ISO 8601 date and time, in UTC unless it says otherwise, or a clock such as
/// `01:02:03.5`.
pub(super) fn parse_date_or_clock(cell: &str) -> Option<Time> {
    if !cell.contains(':') {
        return None;
    }

    let date = cell.parse::<jiff::Timestamp>().or_else(|_| {
        let without_zone = cell.trim_end_matches("UTC").trim();
        format!("{without_zone}Z").parse()
    });
    match date {
        Ok(date) => {
            let nanos = i64::try_from(date.as_nanosecond()).ok()?;
            Some(Time::from_nanos(nanos))
        }
        Err(_) => cell.replace(',', ".").parse().ok(),
    }
}

/// Where a row has its time, and how that is read.
#[derive(Debug, Clone, Copy)]
pub(super) struct TimeColumn {
    pub column: usize,
    /// `None` if the cells are dates or clocks.
    pub unit: Option<TimeUnit>,
    /// A column of nanoseconds to add, as ROS writes beside whole seconds.
    pub nanos_column: Option<usize>,
}

impl TimeColumn {
    /// The time of the row with these cells, or `None` if they do not hold one.
    pub fn read(&self, cells: &[impl AsRef<str>], mark: DecimalMark) -> Option<Time> {
        let cell = cells[self.column].as_ref();
        let time = match self.unit {
            Some(unit) => unit.read(&mark.normalise(cell))?,
            None => parse_date_or_clock(cell)?,
        };

        let Some(nanos_column) = self.nanos_column else {
            return Some(time);
        };
        let nanos = mark.normalise(cells[nanos_column].as_ref());
        Some(time + TimeUnit::Nanos.read(&nanos)?)
    }
}
