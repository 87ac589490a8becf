//! The reader of every tensor stream. It keeps the rows around the present, and makes of them what
//! a set takes.

mod rotation;
mod samples;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::Arc;

use super::indexing::IndexedSource;
use super::rate::MEASURED_ROWS;
use super::rows::MIN_ROW_COST;
use super::tensor::TRACE_PAST;
use super::{MAX_VALUES, Row, Rows, Sampling, Tensor};
use crate::input::deadline::Deadline;
use crate::input::kind::Access;
use crate::input::reader::{Chosen, Content, Event, InputReader, SeekTarget, StampedFrame};
use crate::{Error, ErrorKind, Result, Time};

/// The most numbers that are kept for traces, or read ahead to measure the rate.
const MAX_KEPT_VALUES: usize = 1 << 21;

pub(super) struct Stream {
    source: Arc<IndexedSource>,
    rows: Box<dyn Rows>,
    has_ended: bool,
    /// Whether a read has failed, after which `rows` may have lost their place.
    has_failed: bool,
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
        source: Arc<IndexedSource>,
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
            has_failed: false,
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
                Ok(Some(row)) if row.values.len() != self.row_width => {
                    self.has_failed = true;
                    return Err(changed());
                }
                Ok(Some(row)) => {
                    self.recent.push_back(Arc::new(row));
                    return Ok(true);
                }
                Ok(None) => self.has_ended = true,
                Err(error) if error.kind() == ErrorKind::Interrupted => deadline.check_time()?,
                Err(error) => {
                    self.has_failed = true;
                    return Err(error);
                }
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
        while self.first_recent + keep < self.cursor && !self.interpolates_from_oldest(held) {
            self.recent.pop_front();
            self.first_recent += 1;
        }
    }

    /// Whether the oldest row is the last before the time of a held one. That can be any number of
    /// rows back, since rows can share a time.
    fn interpolates_from_oldest(&self, held: usize) -> bool {
        let first_held = (self.cursor - self.first_recent) as usize - held.max(1);
        self.sampling.interpolates() && self.recent[1].time == self.recent[first_held].time
    }

    fn first_unread(&self) -> u64 {
        self.first_recent + self.recent.len() as u64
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
    fn jump_towards(&mut self, time: Time, deadline: Deadline<'_>) -> Result<()> {
        let must_go_back = self.has_failed || self.must_go_back_for(time);
        let is_ahead = self.recent_up_to(time) == self.recent.len();
        let index = match (must_go_back, is_ahead) {
            (true, _) => self.source.index(deadline)?,
            (false, true) => self.source.index_at_hand(deadline)?,
            (false, false) => return Ok(()),
        };

        if let Some(index) = index {
            let target = index.number_at(time)?.unwrap_or(0);
            let first = target.saturating_sub(self.margin() as u64);
            if must_go_back || first > self.first_unread() {
                log::debug!("reading from row {first} to reach {time}");
                self.go_on_with(index.rows_from(first)?, first);
            }
        } else if must_go_back {
            log::debug!("reading from the start to reach {time}");
            let (rows, _) = self.source.open(Access::Forwards, deadline)?;
            self.go_on_with(rows, 0);
        }
        Ok(())
    }

    /// Forgets all rows, and reads these, of which the first has this number.
    fn go_on_with(&mut self, rows: Box<dyn Rows>, number: u64) {
        self.rows = rows;
        self.has_ended = false;
        self.has_failed = false;
        self.recent.clear();
        self.first_recent = number;
        self.cursor = number;
    }

    /// Reads just the rows that one set takes.
    fn pick_one(&mut self, chosen: Chosen<'_>, deadline: Deadline<'_>) -> Result<Tensor> {
        let index = self.source.index(deadline)?.ok_or_else(changed)?;
        let rows_before = self.sampling.rows() - 1 + self.trace_rows;
        let mut first = chosen.number.saturating_sub(rows_before as u64);
        let mut last = chosen.number;
        if self.sampling.interpolates() {
            let just_before = Time::from_nanos(chosen.stamp.saturating_sub(1));
            first = first.min(index.number_at(just_before)?.unwrap_or(0));
            last += 1;
        }

        if self.has_failed || !(self.first_recent..=self.first_unread()).contains(&first) {
            self.go_on_with(index.rows_from(first)?, first);
        }
        self.recent.drain(..(first - self.first_recent) as usize);
        self.first_recent = first;
        self.cursor = first;

        self.row(last, deadline)?;
        let row = self.row(chosen.number, deadline)?.ok_or_else(changed)?;
        let mut tensor = Tensor::new(row.clone(), self.tensor_shape.clone());
        self.complete(&mut tensor, chosen)?;
        Ok(tensor)
    }
}

fn changed() -> Error {
    let message = "changed while being read; run again once nothing else writes to it";
    Error::new(ErrorKind::Input, message)
}

impl InputReader for Stream {
    fn seek(&mut self, target: SeekTarget, deadline: Deadline<'_>) -> Result<Option<i64>> {
        let time = Time::from_nanos(target.stamp);
        self.jump_towards(time, deadline)?;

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
        match content {
            Content::Tensor(tensor) => self.complete(tensor, chosen),
            _ => Ok(()),
        }
    }

    fn pick(&mut self, choices: &[Chosen<'_>], deadline: Deadline<'_>) -> Result<Vec<Content>> {
        let mut contents = Vec::new();
        for &chosen in choices {
            contents.push(Content::Tensor(self.pick_one(chosen, deadline)?));
        }
        Ok(contents)
    }
}
