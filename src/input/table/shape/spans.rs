//! Finding the columns that give each row a start and an end.

use super::{FirstRows, form};
use crate::input::table::cells::{self, DecimalMark};
use crate::input::table::clock::names::{self, Edge};
use crate::input::table::clock::numbers::DATE_SECONDS;
use crate::input::table::clock::{BadCell, Clock, Counter, Parts, TimeUnit};
use crate::{Result, Setting, Time};

/// Whole numbers below this are taken for seconds. As milliseconds, all would be over in a second.
const MAX_WHOLE_SECONDS: f64 = 1000.0;

/// The columns of a row's start and of its end.
#[derive(Debug, Clone, Copy)]
pub(in crate::input::table) struct SpanColumns {
    start: usize,
    end: usize,
    /// Whether `end` has the time since the start.
    is_duration: bool,
    /// Whether they count frames or samples.
    are_counts: bool,
}

/// Gives a table's rows their ends.
pub(in crate::input::table) struct EndClock {
    pub clock: Clock,
    columns: SpanColumns,
}

impl EndClock {
    pub fn read(
        &mut self,
        start: Time,
        cells: &[impl AsRef<str>],
        mark: DecimalMark,
    ) -> Result<Time, BadCell> {
        if !self.columns.is_duration {
            return self.clock.read(cells, mark);
        }
        // Lists of events have no duration for those that are instants.
        if cells::is_empty(cells[self.columns.end].as_ref()) {
            return Ok(start);
        }
        Ok(start + self.clock.read(cells, mark)?)
    }
}

impl SpanColumns {
    /// `None` if the table has no such columns, or has another that is more plainly its clock.
    pub fn find(table: &FirstRows<'_>) -> Option<Self> {
        let found = match table.header.is_empty() {
            true => Self::without_header(table)?,
            false => Self::by_names(table)?,
        };
        let is_start_a_time = names::time_rank(table.own_name(found.start)).is_some();
        let is_rival = |name: &String| {
            let is_time = names::time_rank(name).is_some() && !names::is_duration(name);
            let is_other_time = is_time && names::edge(name).is_none() && !names::is_date(name);
            names::is_plainly_time(name) || (is_other_time && !is_start_a_time)
        };
        if let Some(rival) = table.header.iter().find(|name| is_rival(name)) {
            log::debug!("{}: its rows are instants, at {rival}", table.file.name());
            return None;
        }
        // A rate is for a table that has no times of its own.
        (found.are_counts || table.file.rate.is_none()).then_some(found)
    }

    /// Times come before counts, unless the caller gives a rate. Ends come before durations.
    fn by_names(table: &FirstRows<'_>) -> Option<Self> {
        let named = |edge: Edge, counts: bool| {
            (0..table.width()).find(|&column| {
                names::edge(table.own_name(column)) == Some((edge, counts))
                    && table.can_be_time(column)
            })
        };
        let pair = |are_counts: bool| {
            let end = named(Edge::End, are_counts);
            Some(Self {
                start: named(Edge::Start, are_counts)?,
                end: end.or_else(|| named(Edge::Duration, are_counts))?,
                is_duration: end.is_none(),
                are_counts,
            })
        };
        let has_rate = table.file.rate.is_some();
        pair(has_rate).or_else(|| pair(!has_rate))
    }

    /// Two times and a text, where most rows end before the next starts. A clock beside a reading
    /// does not go like that.
    fn without_header(table: &FirstRows<'_>) -> Option<Self> {
        if table.width() != 3 || table.can_be_time(2) || !table.has_cells(2) {
            return None;
        }
        let starts = table.course(0);
        let ends = table.course(1);
        if starts.len() != table.rows.len() || ends.len() != table.rows.len() {
            return None;
        }
        let mut spans: Vec<(f64, f64)> = starts.into_iter().zip(ends).collect();
        spans.sort_by(|one, other| one.0.total_cmp(&other.0));
        let lasting = spans.iter().filter(|(start, end)| start < end).count();
        let apart = spans.windows(2).filter(|two| two[0].1 <= two[1].0).count();

        let are_spans = spans.iter().all(|(start, end)| start <= end)
            && 2 * lasting > spans.len()
            && 2 * apart + 1 >= spans.len();
        are_spans.then_some(Self {
            start: 0,
            end: 1,
            is_duration: false,
            are_counts: false,
        })
    }

    /// How the starts are read, and how the ends.
    pub(super) fn clocks(self, table: &mut FirstRows<'_>) -> Result<(Clock, EndClock)> {
        if !self.are_counts && table.notes.unit.is_none() {
            table.notes.unit = self.unit(table)?;
        }
        let start = self.clock(table, self.start)?;
        let clock = self.clock(table, self.end)?;
        let columns = self;
        Ok((start, EndClock { clock, columns }))
    }

    fn clock(self, table: &FirstRows<'_>, column: usize) -> Result<Clock> {
        if self.are_counts {
            let Some(rate) = table.file.rate.or(table.notes.rate) else {
                let cause = format!("{} counts frames or samples", table.name(column));
                let cure = "give their rate with {}";
                return Err(table
                    .file
                    .error(cause)
                    .with_cure(cure, &[Setting::InputRate]));
            };
            return Ok(Clock::Counter(Counter::in_any_order(column, rate)));
        }
        let mut time = form::of(table, column)?;
        // The other columns of numbers are no fractions of this one.
        time.parts = Parts::default();
        if self.is_duration && column == self.end {
            time.date = None;
            time.period = None;
        }
        Ok(Clock::Column(time))
    }

    /// The unit of those of the two columns that hold numbers and name none. The steps from row to
    /// row, which show a sensor's unit, say nothing here.
    fn unit(self, table: &FirstRows<'_>) -> Result<Option<TimeUnit>> {
        let both = [self.start, self.end];
        let numeric = Vec::from_iter(both.into_iter().filter(|&it| table.is_numeric(it)));
        let in_name = |&column: &usize| TimeUnit::in_name(table.own_name(column));
        let is_left_to_the_column = |&column: &usize| {
            let name = table.own_name(column);
            names::is_date(name)
                || names::other_unit(name).is_some()
                || form::holds_packed_dates(table, column)
        };
        if table.file.time_unit.is_some()
            || table.notes.tick.is_some()
            || numeric.iter().all(is_left_to_the_column)
        {
            return Ok(None);
        }
        if let Some(unit) = numeric.iter().find_map(in_name) {
            return Ok(Some(unit));
        }

        let numbers = Vec::from_iter(numeric.iter().flat_map(|&column| table.numbers(column)));
        let largest = numbers.iter().copied().fold(0.0, f64::max);
        let makes_dates = |unit: &TimeUnit| DATE_SECONDS.contains(&(largest * unit.seconds()));
        if let Some(unit) = TimeUnit::METRIC.into_iter().find(makes_dates) {
            return Ok(Some(unit));
        }
        let mut cells = numeric.iter().flat_map(|&column| table.cells(column));
        if cells.any(|cell| table.mark.normalise(cell).contains('.')) {
            return Ok(Some(TimeUnit::Seconds));
        }

        let shown = table.shown(numeric[0]);
        if largest >= MAX_WHOLE_SECONDS {
            let cause = format!("the unit of {shown} is not clear");
            let cure = "give s, ms, us, ns, min or h with {}; for frames, call the columns \
                        start_frame and end_frame";
            return Err(table
                .file
                .error(cause)
                .with_cure(cure, &[Setting::TimeUnit]));
        }
        log::warn!(
            "{}: the whole numbers in {shown} are taken for seconds; give their time unit to be \
             sure, or for frames, call the columns start_frame and end_frame",
            table.file.name()
        );
        Ok(Some(TimeUnit::Seconds))
    }
}
