//! Trying a model on made-up sets, to learn what it does not declare.
//!
//! A model that compares its cameras, or whose first axis is a sequence, declares the same shapes as
//! one whose rows have nothing to do with each other. Only the latter may be given several sets at
//! once.

use std::sync::Arc;

use super::across_time::most_sets;
use super::plan::PortBinding;
use super::port::Port;
use super::prepare::{InputPreparer, SetInputs};
use super::{Model, Number, Output, Value};
use crate::frame::{PixelFormat, Plane, Planes, VideoFormat, VideoFrame};
use crate::{ErrorKind, Result, Size};

/// The most that one run is given by default.
struct Budget {
    rows: usize,
    bytes: usize,
}

/// On a CPU, only small inputs gain. Larger ones would push each layer's numbers out of the cache.
const CPU_BUDGET: Budget = Budget {
    rows: 8,
    bytes: 4 << 20,
};
const GPU_BUDGET: Budget = Budget {
    rows: 32,
    bytes: 128 << 20,
};

impl Model {
    /// The sets that a run takes unless the caller says so.
    pub(super) fn choose_sets_per_run(&mut self) -> Result<usize> {
        let most = match most_sets(&self.plan, &self.runner.output_ports) {
            Ok(most) => most,
            Err(reason) => {
                log::debug!("the model takes one set at a time, since {reason}");
                return Ok(1);
            }
        };
        let description = &self.runner.description;
        let varies = |port: &Port| !description.output(&port.name).varying_axes.is_empty();
        if self.runner.output_ports.iter().any(varies) {
            log::debug!("the model takes one set at a time, since its outputs' shapes vary");
            return Ok(1);
        }

        // A batch of fixed size costs the same however full it is.
        let wanted = match self.plan.layout.is_open {
            true => self.sets_within_budget(),
            false => most,
        };
        if wanted <= 1 {
            return Ok(1);
        }

        match self.treats_sets_apart(wanted) {
            Ok(true) => return Ok(wanted),
            Ok(false) => log::info!(
                "the rows of the model's batch affect each other, so it takes \
                                     one set at a time"
            ),
            Err(error) if error.kind() == ErrorKind::DeviceFault => return Err(error),
            Err(error) => log::debug!("the model takes one set at a time, since {error}"),
        }
        Ok(1)
    }

    fn sets_within_budget(&self) -> usize {
        let budget = match self.runner.device {
            Some(_) => GPU_BUDGET,
            None => CPU_BUDGET,
        };
        let bytes_of =
            |it: &PortBinding| it.shape.iter().product::<usize>() * it.port.number.bytes();
        let set_bytes: usize = self.plan.bindings.iter().map(bytes_of).sum();
        let by_rows = budget.rows / self.plan.layout.rows_per_set;
        by_rows.min(budget.bytes / set_bytes.max(1))
    }

    /// Whether two sets each have the same outputs alone as beside the other in one batch.
    fn treats_sets_apart(&mut self, sets_per_run: usize) -> Result<bool> {
        let sets = self.made_up_sets()?;
        let sets = sets.each_ref();
        let together = self.runner.run_together(&self.plan, &sets, sets_per_run)?;

        for (set, beside_other) in sets.into_iter().zip(together) {
            let alone = self.runner.run_together(&self.plan, &[set], 1)?;
            let mut pairs = alone[0].outputs().iter().zip(beside_other.outputs());
            if !pairs.all(|(first, second)| are_alike(first, second)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The outputs for a made-up set, which show their names, types and usual shapes.
    pub(crate) fn sample_outputs(&mut self) -> Result<Vec<Output>> {
        let [first, second] = self.made_up_sets()?;
        let mut run = |set| self.runner.run_together(&self.plan, &[set], 1);
        let mut predictions = run(&first).or_else(|_| run(&second))?;
        Ok(predictions.remove(0).into_outputs())
    }

    /// Two sets that differ in every feed, and each begin a recording.
    fn made_up_sets(&self) -> Result<[SetInputs; 2]> {
        let mut preparer = InputPreparer::new(Arc::clone(&self.plan), &self.batch_place(), 1)?;
        let feeds = &self.plan.feeds;
        let length_of = |shape: &[usize]| shape.iter().product::<usize>();
        let lengths = feeds.iter().map(|feed| feed.tensor_shape().map(length_of));
        let longest = lengths.clone().flatten().max().unwrap_or(0);

        let mut make = |levels: [u8; 4], number: f64| {
            let format = VideoFormat::new(Size::new(2, 2), PixelFormat::GRAY);
            let frame = VideoFrame::new(format, FourPixels(levels))?;
            let numbers = vec![number; longest];
            let value_of = |length: Option<usize>| match length {
                Some(length) => Value::Tensor(&numbers[..length]),
                None => Value::Video(&frame),
            };
            preparer.restart();
            preparer.push(&Vec::from_iter(lengths.clone().map(value_of)))?;
            preparer.inputs()
        };
        Ok([
            make([255, 200, 160, 240], 1.0)?,
            make([250, 20, 90, 0], 0.0)?,
        ])
    }
}

struct FourPixels([u8; 4]);

impl Planes for FourPixels {
    fn plane(&self, _index: usize) -> Plane<'_> {
        Plane {
            data: &self.0,
            stride: 2,
        }
    }
}

/// Whether two outputs differ by no more than the order of their sums explains.
fn are_alike(first: &Output, second: &Output) -> bool {
    let share = match first.number {
        Number::F16 => 1e-2,
        Number::F32 | Number::F64 => 1e-4,
        _ => 0.0,
    };
    let finite_sizes = first.values().map(f64::abs).filter(|it| it.is_finite());
    let tolerance = share * finite_sizes.fold(0.0, f64::max);
    let is_near = |(a, b): (f64, f64)| a.to_bits() == b.to_bits() || (a - b).abs() <= tolerance;
    first.shape == second.shape && first.values().zip(second.values()).all(is_near)
}
