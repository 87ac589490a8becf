//! What a model gives for one set.

use std::sync::Arc;

use super::{Number, comma_separated};
use crate::Size;
use crate::batch::Mapping;

/// One of a model's outputs, in host memory.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// The model's name for it.
    pub name: String,
    /// The lengths of its axes.
    pub shape: Vec<usize>,
    /// The type of its numbers.
    pub number: Number,
    /// The numbers in C order, in this machine's byte order.
    pub bytes: Vec<u8>,
}

impl Output {
    /// The numbers as floats, in C order.
    pub fn values(&self) -> impl ExactSizeIterator<Item = f64> {
        self.number.read(&self.bytes)
    }

    /// The numbers at one index of the first axis.
    pub(super) fn row(&self, row: usize) -> Vec<f32> {
        let row_bytes = self.bytes.len() / self.shape[0];
        let values = self
            .number
            .read(&self.bytes[row * row_bytes..][..row_bytes]);
        values.map(|value| value as f32).collect()
    }
}

/// A model's outputs for one set.
#[derive(Debug, Clone)]
pub struct Prediction {
    pub(super) outputs: Vec<Output>,
    /// The indices of the outputs that have a row for each subject.
    pub(super) batched: Vec<usize>,
    /// What each row of those outputs is about.
    pub(super) subjects: Vec<RowSubject>,
    /// The size of the batch's pictures.
    pub(super) picture_size: Size,
    pub(super) class_names: Arc<[String]>,
    /// The level at which to log how the outputs are read. That is worth a debug line for a model's
    /// first prediction, but not for every set.
    pub(super) log_level: log::Level,
}

/// What one row of an output is about.
#[derive(Debug, Clone, Copy)]
pub(super) enum RowSubject {
    /// One input's picture, which lay at this place in the batch.
    Camera { input: usize, mapping: Mapping },
    /// An input that had no picture in this set.
    MissingCamera,
    /// All inputs together.
    WholeSet,
}

impl Prediction {
    /// The outputs, in the model's order.
    ///
    /// Where cameras are the batch, the first axis counts them. If a model has to be run several
    /// times for a set, an output without that axis is there once for each run, as `name.0`,
    /// `name.1` and so on.
    pub fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    /// Takes the [outputs](Self::outputs) without copying them.
    pub fn into_outputs(self) -> Vec<Output> {
        self.outputs
    }

    /// A class's name, if it has one.
    pub(super) fn label(&self, class: usize) -> Option<String> {
        let name = self.class_names.get(class)?;
        (!name.is_empty()).then(|| name.clone())
    }

    /// The outputs that have a row for each subject.
    pub(super) fn batched_outputs(&self) -> impl Iterator<Item = &Output> + Clone {
        self.batched.iter().map(|&index| &self.outputs[index])
    }

    /// The outputs' names and shapes, for errors.
    pub(super) fn describe_outputs(&self) -> String {
        let describe = |output: &Output| format!("{} {:?}", output.name, output.shape);
        comma_separated(self.outputs.iter().map(describe))
    }
}
