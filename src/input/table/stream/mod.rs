//! The reader of every tensor stream. It keeps the rows around the present, and makes of them what
//! a set takes.

#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::rate::MEASURED_ROWS;
use super::rows::{MIN_ROW_COST, RowsFrom};
use super::tensor::{TRACE_FUTURE, TRACE_PAST, TracePoint};
use super::{MAX_VALUES, Row, RowSource, Rows, Sampling, Tensor};
use crate::input::deadline::Deadline;
use crate::input::reader::{Chosen, Content, Event, InputReader, SeekTarget, StampedFrame};
use crate::{Error, ErrorKind, Result, Time};

/// The most numbers that are kept for traces, or read ahead to measure the rate.
const MAX_KEPT_VALUES: usize = 1 << 21;

pub(super) struct Stream {
    source: Arc<dyn RowSource>,
    rows: Box<dyn Rows>,
    has_ended: bool,
    /// How long the last row goes on for, which no source says.
    pub last_row_lasts: Time,

    sampling: Sampling,
    /// The numbers in a row.
    row_width: usize,
    tensor_shape: Arc<[usize]>,
    makes_traces: bool,
    /// The rows that are kept for traces, beyond those that sampling needs.
    trace_rows: usize,

    /// The latest rows read, without a gap.
    recent: VecDeque<Arc<Row>>,
    /// The number of the first row in `recent`.
    first_recent: u64,
    /// The number of the next row to hand out.
    cursor: u64,
}

impl Stream {
    /// `rows` are those of `source`, from the first on.
    pub fn new(
        source: Arc<dyn RowSource>,
        rows: Box<dyn Rows>,
        row_shape: &[usize],
        sampling: Sampling,
        makes_traces: bool,
    ) -> Result<Self> {
        let tensor_shape = sampling.shape(row_shape);
        let values = tensor_shape
            .iter()
            .fold(1_usize, |values, &side| values.saturating_mul(side.max(1)));
        if sampling.rows() == 0 || values > MAX_VALUES {
            return Err(Error::usage(format!(
                "a sample cannot have the shape {tensor_shape:?}; \
                 it must have 1 to {MAX_VALUES} numbers"
            )));
        }

        let row_width: usize = row_shape.iter().product();
        let trace_rows = if makes_traces {
            MAX_KEPT_VALUES / row_width.max(MIN_ROW_COST)
        } else {
            0
        };
        Ok(Self {
            source,
            rows,
            has_ended: false,
            last_row_lasts: Time::ZERO,
            sampling,
            row_width,
            tensor_shape: tensor_shape.into(),
            makes_traces,
            trace_rows,
            recent: VecDeque::new(),
            first_recent: 0,
            cursor: 0,
        })
    }

    /// Reads enough rows to measure the rate on, and gives their times. The rows stay to be read.
    pub fn read_first_times(&mut self, deadline: Deadline<'_>) -> Result<Vec<Time>> {
        // Two rows are the fewest that show a rate.
        let wanted = if self.source.can_reopen() {
            (MAX_KEPT_VALUES / self.row_width.max(1)).clamp(2, MEASURED_ROWS)
        } else {
            2
        };
        while self.recent.len() < wanted && self.read_row(deadline)? {}
        Ok(self.recent.iter().map(|row| row.time).collect())
    }

    /// Adds a row to the recent ones. Returns false at the end.
    fn read_row(&mut self, deadline: Deadline<'_>) -> Result<bool> {
        while !self.has_ended {
            deadline.check()?;
            match self.rows.next() {
                Ok(Some(row)) => {
                    self.recent.push_back(Arc::new(row));
                    return Ok(true);
                }
                Ok(None) => self.has_ended = true,
                Err(error) if error.kind() == ErrorKind::Interrupted => deadline.check_time()?,
                Err(error) => return Err(error),
            }
        }
        Ok(false)
    }

    /// Reads on to the row of this number, which must not have been forgotten.
    fn row(&mut self, number: u64, deadline: Deadline<'_>) -> Result<Option<&Arc<Row>>> {
        let place = (number - self.first_recent) as usize;
        while self.recent.len() <= place && self.read_row(deadline)? {}
        Ok(self.recent.get(place))
    }

    /// How many rows before a matched one a set may want. One more than the sample's own allows for
    /// interpolating from the row before.
    fn margin(&self) -> usize {
        self.sampling.rows() + 1 + self.trace_rows
    }

    /// Drops the rows that no set can want, given that the caller holds the last `held`.
    fn forget_old_rows(&mut self, held: usize) {
        let keep = (held + self.margin()) as u64;
        while self.first_recent + keep < self.cursor {
            self.recent.pop_front();
            self.first_recent += 1;
        }
    }

    fn recent_up_to(&self, time: Time) -> usize {
        self.recent.partition_point(|row| row.time <= time)
    }

    /// Whether a set at `time` needs rows that have been forgotten.
    fn must_go_back_for(&self, time: Time) -> bool {
        if self.first_recent == 0 {
            return false;
        }
        let rows_before = self.recent_up_to(time);
        if rows_before <= self.sampling.rows() {
            return true;
        }
        // A trace that the memory limit would cut short anyway is not worth reading again for.
        let oldest = self.recent.front();
        let trace_is_cut = oldest.is_some_and(|row| row.time > time - TRACE_PAST);
        self.makes_traces && trace_is_cut && rows_before < self.trace_rows / 2
    }

    /// Moves the source to shortly before `time`, if that is needed or saves reading.
    fn jump_towards(&mut self, time: Time) -> Result<()> {
        let must_go_back = self.must_go_back_for(time);
        let is_ahead = self.recent_up_to(time) == self.recent.len();
        if !must_go_back && !is_ahead {
            return Ok(());
        }

        let first_unread = self.first_recent + self.recent.len() as u64;
        let from = match self.source.seek(time, self.margin())? {
            Some(from) if must_go_back || from.number > first_unread => from,
            None if must_go_back => RowsFrom {
                number: 0,
                rows: self.source.open()?.0,
            },
            _ => return Ok(()),
        };
        log::debug!("reading from row {} to reach {time}", from.number);
        self.rows = from.rows;
        self.has_ended = false;
        self.recent.clear();
        self.first_recent = from.number;
        Ok(())
    }

    /// The last `length` rows up to the one at `matched` among the recent ones, end to end.
    fn window(&self, matched: usize, length: usize) -> Arc<[f64]> {
        // Before there are enough rows, the first is repeated.
        let places = (0..length).rev().map(|back| matched.saturating_sub(back));
        let values = places.flat_map(|place| &self.recent[place].values);
        values.copied().collect()
    }

    /// The numbers at the set's time, unless the matched row is to be taken as it is: when it is
    /// exactly at that time, or past either end of the stream.
    fn interpolated(&self, matched: usize, chosen: Chosen<'_>) -> Option<Arc<[f64]>> {
        let time = chosen.set_time;
        let rows_up_to_set = self
            .recent
            .partition_point(|row| place(row, chosen) <= time);
        let later_place = rows_up_to_set.min(matched + 1);
        let earlier = self.recent.get(later_place.checked_sub(1)?)?;
        let later = self.recent.get(later_place)?;

        let from = place(earlier, chosen);
        let to = place(later, chosen);
        if time <= from || time >= to {
            return None;
        }
        let share = (time - from).as_secs_f64() / (to - from).as_secs_f64();
        let pairs = earlier.values.iter().zip(&later.values);
        Some(pairs.map(|(a, b)| a + (b - a) * share).collect())
    }

    /// The rows around the set, with one more at either end so that a plot reaches its edges.
    fn trace(&mut self, matched: usize, chosen: Chosen<'_>) -> Result<Arc<[TracePoint]>> {
        let start = chosen.set_time - TRACE_PAST;
        let end = chosen.set_time + TRACE_FUTURE;

        // A trace's future is not worth waiting for a pushed row.
        let never_cancelled = AtomicBool::new(false);
        while self.source.can_reopen() && self.recent.len() < matched + self.trace_rows {
            let newest = self.recent.back();
            let wants_more = newest.is_some_and(|row| place(row, chosen) < end);
            if !wants_more || !self.read_row(Deadline::never(&never_cancelled))? {
                break;
            }
        }

        let rows_before = |edge| self.recent.partition_point(|row| place(row, chosen) < edge);
        let first = rows_before(start).saturating_sub(1);
        let past_last = self.recent.len().min(rows_before(end) + 1);
        let points = self.recent.range(first..past_last).map(|row| TracePoint {
            seconds: (place(row, chosen) - chosen.set_time).as_secs_f64() as f32,
            row: row.clone(),
        });
        Ok(points.collect())
    }
}

/// A row's place on the timeline.
fn place(row: &Row, chosen: Chosen<'_>) -> Time {
    chosen.placement.place(row.time.as_nanos())
}

impl InputReader for Stream {
    fn seek(&mut self, target: SeekTarget, deadline: Deadline<'_>) -> Result<Option<i64>> {
        let time = Time::from_nanos(target.stamp);
        self.jump_towards(time)?;

        self.cursor = self.first_recent + self.recent_up_to(time).saturating_sub(1) as u64;
        while let Some(next) = self.row(self.cursor + 1, deadline)?
            && next.time <= time
        {
            self.cursor += 1;
            self.forget_old_rows(0);
        }
        let found = self.row(self.cursor, deadline)?;
        Ok(Some(found.map_or(time, |row| row.time).as_nanos()))
    }

    fn read(&mut self, held: usize, deadline: Deadline<'_>) -> Result<Event> {
        self.forget_old_rows(held);
        let number = self.cursor;
        let Some(row) = self.row(number, deadline)?.cloned() else {
            let last = self.recent.back().map_or(0, |row| row.time.as_nanos());
            let stamp = last.saturating_add(self.last_row_lasts.as_nanos());
            return Ok(Event::End { stamp });
        };
        self.cursor += 1;
        Ok(Event::Frame(StampedFrame {
            number,
            stamp: row.time.as_nanos(),
            content: Content::Tensor(Tensor::new(row, self.tensor_shape.clone())),
            passed_over: 0,
        }))
    }

    fn sample(&mut self, content: &mut Content, chosen: Chosen<'_>) -> Result<()> {
        let Content::Tensor(tensor) = content else {
            return Ok(());
        };
        let matched = (chosen.number - self.first_recent) as usize;
        tensor.sampled = match self.sampling {
            Sampling::Hold => None,
            Sampling::Window(length) => Some(self.window(matched, length)),
            Sampling::Linear => self.interpolated(matched, chosen),
        };
        if self.makes_traces {
            tensor.trace = Some(self.trace(matched, chosen)?);
        }
        Ok(())
    }
}
