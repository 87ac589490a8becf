//! What a set takes, made of the rows around its matched one.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::{Stream, rotation};
use crate::input::deadline::Deadline;
use crate::input::reader::Chosen;
use crate::input::table::tensor::{TRACE_FUTURE, TRACE_PAST, TracePoint};
use crate::input::table::{Row, Sampling, Tensor};
use crate::{Result, Time};

impl Stream {
    /// Gives the tensor of a chosen row what it takes from the other recent ones.
    pub(super) fn complete(&mut self, tensor: &mut Tensor, chosen: Chosen<'_>) -> Result<()> {
        let matched = (chosen.number - self.first_recent) as usize;
        let with_values = |values| Row {
            values,
            ..Row::default()
        };
        let sampled = match self.sampling {
            Sampling::Hold => None,
            Sampling::Window(length) => Some(self.window(matched, length)),
            Sampling::Linear => self.interpolated(matched, chosen, linear).map(with_values),
            Sampling::Slerp => self
                .interpolated(matched, chosen, rotation::slerp)
                .or_else(|| rotation::rescaled(&self.recent[matched].values))
                .map(with_values),
        };
        tensor.sampled = sampled.map(Arc::new);
        if self.makes_traces {
            tensor.trace = Some(self.trace(matched, chosen)?);
        }
        Ok(())
    }

    /// The last `length` rows up to the one at `matched` among the recent ones, end to end.
    fn window(&self, matched: usize, length: usize) -> Row {
        let mut window = Row::default();
        window.values.reserve_exact(length * self.row_width);
        for back in (0..length).rev() {
            // Before there are enough rows, the first is repeated.
            window.append_numbers(&self.recent[matched.saturating_sub(back)]);
        }
        window
    }

    /// The numbers at the set's time, unless the matched row is to be taken as it is: when it is
    /// exactly at that time, or past either end of the stream.
    fn interpolated(
        &self,
        matched: usize,
        chosen: Chosen<'_>,
        between: fn(&[f64], &[f64], f64) -> Vec<f64>,
    ) -> Option<Vec<f64>> {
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
        Some(between(&earlier.values, &later.values, share))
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

fn linear(from: &[f64], to: &[f64], share: f64) -> Vec<f64> {
    let pairs = from.iter().zip(to);
    pairs.map(|(a, b)| a + (b - a) * share).collect()
}
