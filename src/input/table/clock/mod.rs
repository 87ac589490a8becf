//! How each row gets its time.
//!
//! A [`Clock`] only reads. `shape` finds out which one a table has.

pub(super) mod dates;
pub(super) mod names;
pub(super) mod numbers;
mod unit;
pub(super) mod written;

pub use dates::DateOrder;
pub(super) use unit::Tick;
pub use unit::TimeUnit;

use super::cells::{self, DecimalMark};
use crate::{Rate, Time};
use written::{Face, Written};

pub(super) const HOUR: Time = Time::from_millis(3_600_000);
pub(super) const DAY: Time = Time::from_millis(86_400_000);

/// A clock or a counter has come round, and not gone back, if that makes the step at most one part
/// in this many of its range.
const CLOCK_WRAP_SHARE: i64 = 24;
const COUNTER_WRAP_SHARE: i64 = 64;
/// The numbers at which counters of 8, 16 and 32 bits begin again.
const COUNTER_RANGES: [i64; 3] = [1 << 8, 1 << 16, 1 << 32];

/// Whether a time, counted from 1970, is a date at which something may have been recorded.
pub(crate) fn is_date(time: Time) -> bool {
    numbers::DATE_SECONDS.contains(&time.as_secs_f64())
}

/// The column of a cell that should hold a part of a row's time, and does not.
pub(super) struct BadCell(pub usize);

/// Gives a table's rows their times. It has to see them all, in order.
pub(super) enum Clock {
    Column(TimeColumn),
    Counter(Counter),
}

impl Clock {
    pub fn read(&mut self, cells: &[impl AsRef<str>], mark: DecimalMark) -> Result<Time, BadCell> {
        match self {
            Self::Column(time) => time.read(cells, mark),
            Self::Counter(counter) => counter.read(cells, mark),
        }
    }

    /// Whether a column holds a part of the time, and so is none of a row's values.
    pub fn takes(&self, column: usize) -> bool {
        match self {
            Self::Column(time) => time.column == column || time.parts.has(column),
            Self::Counter(counter) => counter.is_named && counter.column == Some(column),
        }
    }

    /// The column that gives the day of each row's time.
    pub fn date_column(&self) -> Option<usize> {
        match self {
            Self::Column(time) => time.date.map(|date| date.column),
            Self::Counter(_) => None,
        }
    }

    /// The names of the columns that the rows are in the order of.
    pub fn subject(&self, names: &[String]) -> String {
        match self {
            Self::Column(time) => {
                let mut columns = Vec::from_iter(self.date_column());
                columns.extend(time.parts.calendar.into_iter().flatten());
                columns.extend(time.parts.before.iter().map(|part| part.column));
                columns.push(time.column);
                columns.extend(time.parts.fraction.map(|part| part.column));
                let names: Vec<&str> = columns.iter().map(|&column| &*names[column]).collect();
                names.join(" and ")
            }
            Self::Counter(counter) => match counter.column {
                Some(column) => names[column].clone(),
                None => "the row's number".to_owned(),
            },
        }
    }

    /// Where the time comes from, in words.
    pub fn describe(&self, names: &[String]) -> String {
        let how = match self {
            Self::Column(time) => match time.form {
                Form::Number(unit) => format!("in {unit}"),
                Form::Ticks(tick) => format!("in ticks of {} s", tick.seconds()),
                Form::WithUnit | Form::Written { .. } => "written out".to_owned(),
            },
            Self::Counter(counter) => format!("at {} a second", counter.rate),
        };
        format!("{}, {how}", self.subject(names))
    }
}

/// What the cells of a time column look like.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Form {
    Number(TimeUnit),
    Ticks(Tick),
    /// Numbers that each have their unit, as `20 ms` does.
    WithUnit,
    Written {
        order: Option<DateOrder>,
        /// What the last part of `08:15` counts, if that is known.
        last_part: Option<TimeUnit>,
    },
}

/// A column that holds some of the time, in a unit of its own.
#[derive(Debug, Clone, Copy)]
pub(super) struct Part {
    pub column: usize,
    pub unit: TimeUnit,
}

/// The columns of numbers that make up a time together with its seconds.
#[derive(Debug, Default)]
pub(super) struct Parts {
    /// The year, the month and the day.
    pub calendar: Option<[usize; 3]>,
    /// The hour and the minute.
    pub before: Vec<Part>,
    /// What is less than a second, as ROS's `nanosec`.
    pub fraction: Option<Part>,
}

impl Parts {
    pub fn is_empty(&self) -> bool {
        self.before.is_empty() && self.fraction.is_none()
    }

    pub fn has(&self, column: usize) -> bool {
        let mut parts = self.before.iter().chain(&self.fraction);
        parts.any(|part| part.column == column)
            || self.calendar.is_some_and(|date| date.contains(&column))
    }
}

/// A column that gives the day of a time of day.
#[derive(Debug, Clone, Copy)]
pub(super) struct DateColumn {
    pub column: usize,
    pub order: Option<DateOrder>,
}

/// Where a row has its time, and how that is read.
#[derive(Debug)]
pub(super) struct TimeColumn {
    pub column: usize,
    pub form: Form,
    pub parts: Parts,
    pub date: Option<DateColumn>,
    /// After how long the times begin again, if they have no date.
    pub period: Option<Time>,
    /// The periods that have gone by.
    carried: Time,
    last: Option<Time>,
}

impl TimeColumn {
    pub fn new(column: usize, form: Form) -> Self {
        Self {
            column,
            form,
            parts: Parts::default(),
            date: None,
            period: None,
            carried: Time::ZERO,
            last: None,
        }
    }

    fn read(&mut self, cells: &[impl AsRef<str>], mark: DecimalMark) -> Result<Time, BadCell> {
        let cell = |column: usize| cells[column].as_ref();
        let own_part = self.form.read(cell(self.column), mark);
        let mut time = own_part.ok_or(BadCell(self.column))?;

        for part in self.parts.before.iter().chain(&self.parts.fraction) {
            let length = part.unit.read(&mark.normalise(cell(part.column)));
            time = time + length.ok_or(BadCell(part.column))?;
        }
        if let Some(columns) = self.parts.calendar {
            let [year, month, day] = columns.map(|column| mark.whole_number(cell(column)));
            let midnight = || dates::midnight(year?, month?, day?);
            time = time + midnight().ok_or(BadCell(columns[2]))?;
        }
        if let Some(DateColumn { column, order }) = self.date {
            let midnight = || Written::parse(cell(column))?.date?.midnight(order);
            time = time + midnight().ok_or(BadCell(column))?;
        }
        Ok(self.run_on(time))
    }

    /// Makes a time that comes round, as at midnight, go on instead.
    fn run_on(&mut self, time: Time) -> Time {
        let Some(period) = self.period else {
            return time;
        };
        let last = self.last.replace(time).unwrap_or(time);
        let near_period = period - Time::from_nanos(period.as_nanos() / CLOCK_WRAP_SHARE);
        if last < period && last - time >= near_period {
            log::debug!("the clock comes round from {last} to {time}, and runs on");
            self.carried = self.carried + period;
        } else if self.carried > Time::ZERO && time - last >= near_period {
            // A row from before the turn that came late has gone back, and not leapt ahead.
            self.carried = self.carried - period;
        }
        time + self.carried
    }
}

impl Form {
    pub fn read(self, cell: &str, mark: DecimalMark) -> Option<Time> {
        match self {
            Self::Number(unit) => unit.read(&mark.normalise(cell)),
            Self::Ticks(tick) => tick.read(&mark.normalise(cell)),
            Self::WithUnit => {
                let (number, unit) = cells::quantity(cell)?;
                unit.parse::<TimeUnit>().ok()?.read(&mark.normalise(number))
            }
            Self::Written { order, last_part } => {
                let written = Written::parse(cell)?;
                let midnight = match written.date {
                    Some(date) => date.midnight(order)?,
                    None => Time::ZERO,
                };
                let time = match written.face {
                    Face::TwoParts if last_part? == TimeUnit::Minutes => written.as_hours(),
                    _ => written.clock,
                };
                Some(midnight + time)
            }
        }
    }
}

/// Times from a count of samples and their rate.
#[derive(Debug)]
pub(super) struct Counter {
    /// `None` if the rows themselves are counted.
    pub column: Option<usize>,
    pub rate: Rate,
    /// Whether the column is known to be a counter by more than its numbers.
    pub is_named: bool,
    /// Whether a count that falls far has come round.
    may_come_round: bool,
    /// The counts before the counter last came round.
    carried: i64,
    last: Option<i64>,
}

impl Counter {
    pub fn new(column: Option<usize>, rate: Rate, is_named: bool) -> Self {
        Self {
            column,
            rate,
            is_named,
            may_come_round: true,
            carried: 0,
            last: None,
        }
    }

    /// For a column whose rows need not be sorted.
    pub fn in_any_order(column: usize, rate: Rate) -> Self {
        Self {
            may_come_round: false,
            ..Self::new(Some(column), rate, true)
        }
    }

    fn read(&mut self, cells: &[impl AsRef<str>], mark: DecimalMark) -> Result<Time, BadCell> {
        let count = match self.column {
            Some(column) => mark
                .whole_number(cells[column].as_ref())
                .ok_or(BadCell(column))?,
            None => self.last.map_or(0, |last| last + 1),
        };
        let last = self.last.replace(count).unwrap_or(count);

        let came_round = |&range: &i64| {
            let is_in_range = self.may_come_round && count >= 0 && last < range;
            is_in_range && last.saturating_sub(count) >= range - range / COUNTER_WRAP_SHARE
        };
        if let Some(range) = COUNTER_RANGES.into_iter().find(came_round) {
            log::debug!("the counter comes round from {last} to {count}, and runs on");
            self.carried += range;
        }
        Ok(self.rate.time_of(count.saturating_add(self.carried)))
    }
}
