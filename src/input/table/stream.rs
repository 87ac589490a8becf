//! A tensor stream in a session: the rows around the present, and what a set takes of them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use ndarray::ArrayViewD;

use crate::input::deadline::Deadline;
use crate::input::placement::Placement;
use crate::input::table::{MAX_VALUES, Origin, Row, Rows, TableInfo};
use crate::{Error, ErrorKind, Result, Time};

/// How far a plot reaches before and after its set.
pub(crate) const PLOTTED: [Time; 2] = [Time::from_millis(4000), Time::from_millis(1000)];
/// The most numbers that are kept for plots and for short seeks back.
const MAX_KEPT: usize = 1 << 21;
/// The rows that a stream's rate is measured on.
pub(crate) const MEASURED: usize = 120;

/// What a set takes of a tensor stream.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sampling {
    /// The matched row.
    #[default]
    Hold,
    /// The rows on either side of the set's time, interpolated; past either end, the row there.
    Linear,
    /// This many rows, up to the matched one. Before there are that many, the first is repeated.
    Window(usize),
}

impl Sampling {
    /// The shape that a set gets of rows of this shape.
    pub(crate) fn shape(self, row: &[usize]) -> Vec<usize> {
        if let Self::Window(rows) = self {
            [&[rows], row].concat()
        } else {
            row.to_vec()
        }
    }

    fn rows(self) -> usize {
        if let Self::Window(rows) = self {
            rows
        } else {
            1
        }
    }
}

type Point = (f32, Arc<Row>);

/// The numbers and text that a tensor stream gives to a set. Clones share them.
#[derive(Debug, Clone)]
pub struct Tensor {
    row: Arc<Row>,
    /// Made from several rows.
    sampled: Option<Arc<[f64]>>,
    shape: Arc<[usize]>,
    /// The rows around the set, each with its seconds from the set's time.
    pub(crate) trace: Option<Arc<[Point]>>,
}

impl Tensor {
    /// The numbers, in C order. An empty cell is NaN.
    pub fn values(&self) -> &[f64] {
        self.sampled.as_deref().unwrap_or(&self.row.values)
    }

    /// The one row's worth of numbers that stands for the set's time.
    pub(crate) fn current(&self) -> &[f64] {
        &self.values()[self.values().len() - self.row.values.len()..]
    }

    /// The numbers with their shape, not copied, as a view of [`batch::ndarray`](crate::batch::ndarray).
    pub fn view(&self) -> ArrayViewD<'_, f64> {
        ArrayViewD::from_shape(&*self.shape, self.values())
            .expect("rows are checked against their shape")
    }

    /// The text cells of the matched row.
    pub fn labels(&self) -> &[String] {
        &self.row.labels
    }
}

pub(crate) struct Stream {
    pub origin: Origin,
    pub sampling: Sampling,
    rows: Box<dyn Rows>,
    shape: Arc<[usize]>,
    plots: bool,
    /// The latest rows read, the number of the first, and that of the next to hand out.
    recent: VecDeque<Arc<Row>>,
    first: u64,
    cursor: u64,
    ended: bool,
    /// The rows that may be kept beyond those that sampling needs.
    spare: usize,
}

impl Stream {
    /// Returns the times of the first rows too, which is at least one.
    pub fn open(
        origin: Origin,
        sampling: Sampling,
        plots: bool,
        deadline: Deadline<'_>,
    ) -> Result<(Self, TableInfo, Vec<Time>)> {
        let (rows, info) = origin.open()?;
        let shape = sampling.shape(&info.shape);
        let values = shape
            .iter()
            .try_fold(1_usize, |values, &side| values.checked_mul(side.max(1)));
        if sampling.rows() == 0 || values.is_none_or(|values| values > MAX_VALUES) {
            return Err(Error::usage(format!(
                "a sample cannot have the shape {shape:?}; it must have 1 to {MAX_VALUES} numbers"
            )));
        }
        let width = info.shape.iter().product::<usize>();
        let (spare, measured) = (
            if plots { MAX_KEPT / width.max(16) } else { 0 },
            MEASURED.min(MAX_KEPT / width.max(1)).max(2),
        );
        let measured = if matches!(origin, Origin::Pushed(_)) {
            2
        } else {
            measured
        };
        let (shape, recent) = (shape.into(), VecDeque::new());
        let mut this = Self {
            origin,
            sampling,
            rows,
            shape,
            plots,
            recent,
            first: 0,
            cursor: 0,
            ended: false,
            spare,
        };
        while this.recent.len() < measured && this.read(deadline)? {}
        let times = this.recent.iter().map(|row| row.time).collect();
        Ok((this, info, times))
    }

    /// Reads one more row, unless there is none.
    fn read(&mut self, deadline: Deadline<'_>) -> Result<bool> {
        while !self.ended {
            deadline.check()?;
            match self.rows.next() {
                Ok(None) => self.ended = true,
                Ok(Some(row)) => {
                    self.recent.push_back(Arc::new(row));
                    return Ok(true);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => deadline.check_time()?,
                Err(error) => return Err(error),
            }
        }
        Ok(false)
    }

    fn row(&mut self, number: u64, deadline: Deadline<'_>) -> Result<Option<&Arc<Row>>> {
        let place = (number - self.first) as usize;
        while self.recent.len() <= place && self.read(deadline)? {}
        Ok(self.recent.get(place))
    }

    /// Drops the rows that no set can want, given that the synchronizer holds the last `held` handed out.
    fn forget(&mut self, held: usize) {
        let keep = (held + self.sampling.rows() + 1 + self.spare) as u64;
        while self.first + keep < self.cursor {
            self.recent.pop_front();
            self.first += 1;
        }
    }

    /// The next row's number and time, and its tensor before sampling.
    pub fn next(
        &mut self,
        held: usize,
        deadline: Deadline<'_>,
    ) -> Result<Option<(u64, Time, Tensor)>> {
        self.forget(held);
        let Some(row) = self.row(self.cursor, deadline)?.cloned() else {
            return Ok(None);
        };
        self.cursor += 1;
        Ok(Some((
            self.cursor - 1,
            row.time,
            Tensor {
                row,
                sampled: None,
                shape: self.shape.clone(),
                trace: None,
            },
        )))
    }

    /// The time of the last row read.
    pub fn latest(&self) -> Time {
        self.recent.back().map_or(Time::ZERO, |row| row.time)
    }

    /// Makes the last row at or before `time` the next, or the first row if there is none, and returns its time.
    pub fn seek(&mut self, time: Time, deadline: Deadline<'_>) -> Result<Time> {
        let before = self.recent.partition_point(|row| row.time <= time);
        let shown =
            |row: &Arc<Row>| self.plots && row.time > time - PLOTTED[0] && before < self.spare / 2;
        if self.first > 0
            && (before <= self.sampling.rows() || self.recent.front().is_some_and(shown))
        {
            self.rows = self.origin.open()?.0;
            self.recent.clear();
            (self.first, self.ended) = (0, false);
        }
        self.cursor = self.first
            + self
                .recent
                .partition_point(|row| row.time <= time)
                .saturating_sub(1) as u64;
        while self
            .row(self.cursor + 1, deadline)?
            .is_some_and(|next| next.time <= time)
        {
            self.cursor += 1;
            self.forget(0);
        }
        Ok(self
            .row(self.cursor, deadline)?
            .map_or(time, |row| row.time))
    }

    /// Fills in what a set at `time` takes, its matched row being row `number`.
    pub fn sample(
        &mut self,
        tensor: &mut Tensor,
        number: u64,
        time: Time,
        placement: &Placement,
    ) -> Result<()> {
        let (at, place) = ((number - self.first) as usize, |row: &Row| {
            placement.place(row.time.as_nanos())
        });
        tensor.sampled = match self.sampling {
            Sampling::Hold => None,
            Sampling::Window(rows) => {
                let rows = (0..rows)
                    .rev()
                    .map(|back| &self.recent[at.saturating_sub(back)]);
                Some(rows.flat_map(|row| &row.values).copied().collect())
            }
            Sampling::Linear => {
                // A row exactly at the time is taken as it is.
                let after = self
                    .recent
                    .partition_point(|row| place(row) <= time)
                    .min(at + 1);
                let pair = after
                    .checked_sub(1)
                    .and_then(|before| self.recent.get(before))
                    .zip(self.recent.get(after));
                pair.filter(|(before, after)| place(before) < time && time < place(after))
                    .map(|(before, after)| {
                        let share = (time - place(before)).as_secs_f64()
                            / (place(after) - place(before)).as_secs_f64();
                        before
                            .values
                            .iter()
                            .zip(&after.values)
                            .map(|(a, b)| a + (b - a) * share)
                            .collect()
                    })
            }
        };
        if self.plots {
            // A plot's future is not worth waiting for a pushed row.
            let can_read = !matches!(self.origin, Origin::Pushed(_));
            let wants_more = |this: &Self| {
                this.recent.len() < at + this.spare
                    && this
                        .recent
                        .back()
                        .is_some_and(|row| place(row) < time + PLOTTED[1])
            };
            while can_read
                && wants_more(self)
                && self.read(Deadline::never(&AtomicBool::new(false)))?
            {}
            let [from, to] = [time - PLOTTED[0], time + PLOTTED[1]]
                .map(|edge| self.recent.partition_point(|row| place(row) < edge));
            let rows = self
                .recent
                .range(from.saturating_sub(1)..self.recent.len().min(to + 1));
            tensor.trace = Some(
                rows.map(|row| ((place(row) - time).as_secs_f64() as f32, row.clone()))
                    .collect(),
            );
        }
        Ok(())
    }
}
