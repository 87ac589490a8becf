//! Which column is the time, in what unit, and reading it without floating point.

use std::str::FromStr;

use super::cells::Mark;
use crate::{Error, Result, Time};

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

/// Each unit, the power of ten of its nanoseconds, and its names, the usual one first.
const UNITS: [(TimeUnit, i32, &[&str]); 4] = [
    (
        TimeUnit::Seconds,
        9,
        &["s", "sec", "secs", "second", "seconds"],
    ),
    (
        TimeUnit::Millis,
        6,
        &[
            "ms",
            "msec",
            "msecs",
            "millis",
            "millisecond",
            "milliseconds",
        ],
    ),
    (
        TimeUnit::Micros,
        3,
        &[
            "us",
            "µs",
            "μs",
            "usec",
            "usecs",
            "micros",
            "microsecond",
            "microseconds",
        ],
    ),
    (
        TimeUnit::Nanos,
        0,
        &[
            "ns",
            "nsec",
            "nsecs",
            "nanos",
            "nanosec",
            "nanosecond",
            "nanoseconds",
        ],
    ),
];

impl TimeUnit {
    fn named(word: &str) -> Option<Self> {
        UNITS
            .iter()
            .find(|(.., names)| names.contains(&word))
            .map(|(unit, ..)| *unit)
    }

    /// The unit that a column's name gives.
    pub(super) fn in_name(name: &str) -> Option<Self> {
        words(name).iter().rev().find_map(|word| Self::named(word))
    }

    /// A number in this unit, in plain or scientific notation.
    pub(super) fn read(self, number: &str) -> Option<Time> {
        let (mantissa, exponent) = number
            .split_once(['e', 'E'])
            .map_or(Some((number, 0)), |(m, e)| {
                Some((m, e.parse::<i16>().ok()?))
            })?;
        let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        if whole.len() + fraction.len() == 0
            || !whole
                .bytes()
                .chain(fraction.bytes())
                .all(|byte| byte.is_ascii_digit())
        {
            return None;
        }
        // One digit more than whole nanoseconds, to round by.
        let kept = whole.len() as i32 + i32::from(exponent) + UNITS[self as usize].1 + 1;
        let digits = whole
            .bytes()
            .chain(fraction.bytes())
            .chain(std::iter::repeat(b'0'))
            .take(kept.max(0) as usize);
        let tenths = digits.into_iter().try_fold(0_i128, |value, digit| {
            value.checked_mul(10)?.checked_add((digit - b'0').into())
        })?;
        let nanos = i64::try_from(tenths.checked_add(5)? / 10).ok()?;
        Some(Time::from_nanos(if mantissa.starts_with('-') {
            -nanos
        } else {
            nanos
        }))
    }

    /// The unit that the first values leave no doubt about: they are a date of this century in it, or they are small
    /// fractions, as only seconds are.
    pub(super) fn of_values(values: &[f64], fractional: bool) -> Option<Self> {
        let mut steps: Vec<_> = values
            .windows(2)
            .map(|pair| pair[1] - pair[0])
            .filter(|&step| step > 0.0)
            .collect();
        steps.sort_by(f64::total_cmp);
        let step = steps.get(steps.len() / 2).copied();
        let is_date = |(_, power, _): &&(Self, i32, _)| {
            let seconds = |value: f64| value * 10_f64.powi(power - 9);
            values
                .first()
                .is_some_and(|&first| (0.946e9..2.6e9).contains(&seconds(first)))
                && step.is_none_or(|step| (1e-6..=3600.0).contains(&seconds(step)))
        };
        let seconds = values.len() < 2 || (fractional && step.is_none_or(|step| step <= 2.0));
        UNITS
            .iter()
            .find(is_date)
            .map(|(unit, ..)| *unit)
            .or(seconds.then_some(Self::Seconds))
    }
}

impl std::fmt::Display for TimeUnit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(UNITS[*self as usize].2[0])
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

/// The lower-case words of a name, split at anything but letters and at camel humps.
pub(super) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, letter) in [' '].into_iter().chain(name.chars()).zip(name.chars()) {
        spaced.extend((before.is_lowercase() && letter.is_uppercase()).then_some(' '));
        spaced.extend(letter.to_lowercase());
    }
    spaced
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}

/// How surely a column of this name is the time; lower is surer.
pub(super) fn rank(name: &str) -> Option<u8> {
    let all = words(name);
    let words: Vec<_> = all
        .iter()
        .map(String::as_str)
        .filter(|word| TimeUnit::named(word).is_none())
        .collect();
    let among = |names: &[&str]| words.iter().any(|word| names.contains(word));
    let only = |names: &[&str]| names.contains(&words.concat().as_str());
    Some(match () {
        () if only(&["timestamp", "timestamps", "stamp", "datetime"]) => 0,
        () if only(&["time", "times", "zeit", "temps", "tiempo"]) => 1,
        () if only(&["t", "ts", "pts", "epoch"]) => 2,
        () if among(&[
            "timestamp",
            "stamp",
            "time",
            "datetime",
            "epoch",
            "unixtime",
            "utc",
            "zeitstempel",
        ]) =>
        {
            3
        }
        () if among(&["elapsed", "date"])
            || (words.is_empty() && all.first().is_some_and(|word| word.len() > 1)) =>
        {
            4
        }
        () => return None,
    })
}

/// A unit of time in a column's name that cannot be read, and would otherwise pass for seconds.
pub(super) fn foreign_unit(name: &str) -> Option<String> {
    let foreign = [
        "min", "mins", "minute", "minutes", "h", "hr", "hour", "hours", "day", "days", "ticks",
        "frames", "samples",
    ];
    words(name)
        .into_iter()
        .find(|word| foreign.contains(&word.as_str()))
}

/// An ISO 8601 date and time, in UTC unless it says otherwise, or a clock such as `01:02:03.5`.
pub(super) fn written(cell: &str) -> Option<Time> {
    if !cell.contains(':') {
        return None;
    }
    let in_utc = || {
        format!("{}Z", cell.trim_end_matches("UTC").trim())
            .parse()
            .ok()
    };
    match cell.parse::<jiff::Timestamp>().ok().or_else(in_utc) {
        Some(instant) => i64::try_from(instant.as_nanosecond())
            .ok()
            .map(Time::from_nanos),
        None => cell.replace(',', ".").parse().ok(),
    }
}

/// How a table's time cells are read.
#[derive(Debug, Clone, Copy)]
pub(super) struct Clock {
    pub column: usize,
    /// `None` for dates and clocks.
    pub unit: Option<TimeUnit>,
    /// A column of nanoseconds to add, as ROS writes beside whole seconds.
    pub nanos: Option<usize>,
}

impl Clock {
    pub fn read(&self, cells: &[impl AsRef<str>], mark: Mark) -> Option<Time> {
        let number = |column: usize, unit: TimeUnit| unit.read(&mark.plain(cells[column].as_ref()));
        let time = self.unit.map_or_else(
            || written(cells[self.column].as_ref()),
            |unit| number(self.column, unit),
        )?;
        Some(
            time + self
                .nanos
                .map_or(Some(Time::ZERO), |column| number(column, TimeUnit::Nanos))?,
        )
    }
}
