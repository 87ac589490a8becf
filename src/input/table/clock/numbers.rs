//! The unit of times that are bare numbers, where the numbers themselves show it.

use std::ops::{Range, RangeInclusive};

use super::TimeUnit;
use super::unit::unpack_clock;
use crate::Time;

/// The seconds since 1970 that are taken for a date: from about 2000 to 2052.
pub(in crate::input::table) const DATE_SECONDS: Range<f64> = 0.946e9..2.6e9;
/// The same years, as a spreadsheet numbers their days.
pub(super) const SPREADSHEET_DAYS: Range<f64> = 36_526.0..55_600.0;
/// The seconds from row to row that are believable in a column of dates.
const DATE_STEP_SECONDS: RangeInclusive<f64> = 1e-6..=3600.0;
/// The microseconds between a sensor's rows. From 16 to 43 minutes after it was switched on, its
/// clock looks like a date in seconds, but no logger has such steps in seconds.
const SENSOR_STEPS: [f64; 4] = [1000.0, 1250.0, 2000.0, 2500.0];

/// Times with fractions are seconds if the rows are less than this far apart.
const MAX_STEP_OF_SECONDS: f64 = 0.6;
/// Up to this step they may as well be the milliseconds of a fast sensor.
const MAX_STEP_IN_DOUBT: f64 = 2.0;
/// A whole table that spans less than this is not in milliseconds: it would be over within a frame.
const MIN_SPAN_OF_MILLIS: f64 = 40.0;

/// Days are suspected of any numbers if that puts the rows this many seconds apart. As seconds
/// they would have a rate such as 86,400, which nothing has.
const LOGGER_SECONDS: [f64; 13] = [
    0.02, 0.05, 0.1, 0.2, 0.25, 0.5, 1., 2., 5., 10., 15., 30., 60.,
];
/// Of numbers as large as a spreadsheet's dates, also if it puts them at most this far apart.
const MAX_FAST_LOGGER_SECONDS: f64 = 70.0;
/// Or this many minutes.
const SLOW_LOGGER_MINUTES: [f64; 12] = [2., 3., 4., 5., 10., 15., 20., 30., 60., 120., 240., 360.];

/// `hhmmss` has at least five digits from one o'clock on, and six from ten.
const MIN_PACKED_CLOCK: f64 = 10_000.0;
const MIN_FULL_PACKED_CLOCK: f64 = 100_000.0;
/// Fewer numbers can look like a clock by chance.
const MIN_PACKED_CLOCK_ROWS: usize = 8;
/// The step over the turn of a minute is as any other if neither is this many times the other.
const MAX_STEP_RATIO: f64 = 1.5;

/// Why numbers leave their unit open.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::input::table) enum Doubt {
    AnyUnit,
    SpreadsheetDays,
    PackedClock,
    /// Four digits that go as a clock's do.
    ShortClock,
}

/// The first times of a table or an array.
#[derive(Debug, Default)]
pub(in crate::input::table) struct Numbers {
    pub values: Vec<f64>,
    pub has_fractions: bool,
    /// Whether no more follow.
    pub are_all: bool,
    /// Whether they are filled up to six digits with zeros, as `081557` is.
    pub are_padded: bool,
    /// Whether the column's name has the word UTC.
    pub are_utc: bool,
}

impl Numbers {
    /// The unit that they leave no doubt about. The `later` ones are taken only if they can tell.
    pub fn unit(&self, later: impl Iterator<Item = f64>) -> Result<TimeUnit, Doubt> {
        if let Some(unit) = self.unit_of_dates() {
            log::debug!("the times are in {unit}, since that makes them recent dates");
            return Ok(unit);
        }
        if self.may_be_spreadsheet_days() {
            return Err(Doubt::SpreadsheetDays);
        }
        if self.is_packed_clock(later)? {
            log::debug!("the times are hhmmss, since they skip from 59 to the next hundred");
            return Ok(TimeUnit::PackedClock);
        }

        // A lone row has no step to get wrong.
        let [first, .., last] = self.values[..] else {
            return Ok(TimeUnit::Seconds);
        };
        let step = self.step().unwrap_or_default();
        let is_brief = self.are_all && last - first < MIN_SPAN_OF_MILLIS;
        let has_small_steps = step < MAX_STEP_OF_SECONDS || (is_brief && step <= MAX_STEP_IN_DOUBT);
        if self.has_fractions && has_small_steps {
            log::debug!("the times are in s, since they go up by small fractions");
            return Ok(TimeUnit::Seconds);
        }
        Err(Doubt::AnyUnit)
    }

    /// The median of the steps by which the values go up, if they ever do.
    pub fn step(&self) -> Option<f64> {
        let steps = self.values.windows(2).map(|pair| pair[1] - pair[0]);
        median(steps.filter(|&step| step > 0.0).collect())
    }

    /// The units are a thousand times apart, so at most one makes the values a recent date.
    fn unit_of_dates(&self) -> Option<TimeUnit> {
        let first = self.values.first()?;
        let step = self.step();
        let is_believable = |seconds: f64| {
            let is_a_sensors = SENSOR_STEPS
                .iter()
                .any(|&micros| is_near(seconds, micros, 0.02));
            DATE_STEP_SECONDS.contains(&seconds) && !is_a_sensors
        };
        TimeUnit::METRIC.into_iter().find(|unit| {
            DATE_SECONDS.contains(&(first * unit.seconds()))
                && step.is_none_or(|step| is_believable(step * unit.seconds()))
        })
    }

    /// Whether the first is a recent date as a spreadsheet numbers them.
    pub fn begin_on_a_spreadsheet_day(&self) -> bool {
        let first = self.values.first();
        first.is_some_and(|first| SPREADSHEET_DAYS.contains(first))
    }

    /// Seconds since midnight or since a start are as large, so the step has to tell them apart.
    fn may_be_spreadsheet_days(&self) -> bool {
        let Some(step) = self.step() else {
            return false;
        };
        let seconds = step * TimeUnit::Days.seconds();
        let is_usual = LOGGER_SECONDS
            .iter()
            .any(|&usual| is_near(seconds, usual, 0.01));
        let is_that_often = |&minutes: &f64| is_near(seconds, minutes * 60.0, 0.005);
        let is_possible =
            seconds <= MAX_FAST_LOGGER_SECONDS || SLOW_LOGGER_MINUTES.iter().any(is_that_often);
        is_usual || (is_possible && self.begin_on_a_spreadsheet_day())
    }

    /// Whether they are `hhmmss`. Only the turn of a minute can show that.
    pub fn is_packed_clock(&self, later: impl Iterator<Item = f64>) -> Result<bool, Doubt> {
        let first = self.values.first().copied().unwrap_or_default();
        let is_long_enough = first >= MIN_PACKED_CLOCK || self.are_padded;

        let mut watch = MinuteWatch::default();
        if !self.values.iter().all(|&value| watch.takes(value)) {
            return Ok(false);
        }
        // Every table that begins at 0 would otherwise be read for a minute.
        if is_long_enough && !watch.has_turned_evenly {
            for value in later {
                if !watch.takes(value) {
                    return Ok(false);
                }
                if watch.has_turned_evenly {
                    break;
                }
            }
        }

        if watch.has_turned_evenly && is_long_enough && self.values.len() >= MIN_PACKED_CLOCK_ROWS {
            return Ok(true);
        }
        if watch.has_turned_evenly && !is_long_enough {
            return Err(Doubt::ShortClock);
        }
        let looks_like_it = self.are_padded || (self.are_utc && first >= MIN_FULL_PACKED_CLOCK);
        let has_turned = is_long_enough && watch.turn.is_some();
        if looks_like_it || has_turned {
            return Err(Doubt::PackedClock);
        }
        Ok(false)
    }
}

/// Follows numbers as if they were `hhmmss`.
#[derive(Default)]
struct MinuteWatch {
    /// The last number's hundreds, and its time of day in seconds.
    last: Option<(f64, f64)>,
    /// The last step within a minute, and the last into a new one.
    step: Option<f64>,
    turn: Option<f64>,
    has_turned_evenly: bool,
}

impl MinuteWatch {
    /// Whether the number can be a time of day.
    fn takes(&mut self, value: f64) -> bool {
        let Some(time) = unpack_clock(Time::from_secs_f64(value)) else {
            return false;
        };
        let (minute, seconds) = ((value / 100.0).floor(), time.as_secs_f64());
        if let Some((last_minute, last_seconds)) = self.last.replace((minute, seconds))
            && seconds != last_seconds
        {
            let step = Some((seconds - last_seconds).rem_euclid(TimeUnit::Days.seconds()));
            if minute == last_minute {
                self.step = step;
            } else {
                self.turn = step;
            }
        }
        if let (Some(step), Some(turn)) = (self.step, self.turn) {
            self.has_turned_evenly |= step.max(turn) < MAX_STEP_RATIO * step.min(turn);
        }
        true
    }
}

/// Whether a value differs from a target by at most this share of it.
pub(in crate::input::table) fn is_near(value: f64, target: f64, share: f64) -> bool {
    (value - target).abs() <= share * target
}

pub(in crate::input::table) fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}
