//! What a model gives for one set.

use std::borrow::Cow;
use std::sync::Arc;

use super::description::Description;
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
}

/// The part of an output that is about one subject.
#[derive(Debug, Clone, Copy)]
pub(super) struct OutputPart<'a> {
    /// The model's name for the output.
    pub name: &'a str,
    /// The lengths of its axes, without the batch's.
    pub shape: &'a [usize],
    pub number: Number,
    bytes: &'a [u8],
}

impl<'a> OutputPart<'a> {
    /// How many numbers it has.
    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn is_float(&self) -> bool {
        matches!(self.number, Number::F16 | Number::F32 | Number::F64)
    }

    /// The numbers in C order. They are copied only if they have to be converted.
    pub fn floats(&self) -> Cow<'a, [f32]> {
        if self.number == Number::F32
            && let Ok(floats) = bytemuck::try_cast_slice(self.bytes)
        {
            return Cow::Borrowed(floats);
        }
        let values = self.number.read(self.bytes);
        values.map(|value| value as f32).collect()
    }
}

/// Where among a set's outputs one of the model's has a part for each subject.
#[derive(Debug, Clone)]
pub(super) struct OutputParts {
    /// The model's name for the output.
    pub name: String,
    /// The index of the output with the first subject. Any others follow it.
    pub first: usize,
    /// How many subjects each has along its first axis. `None` for one, with no such axis.
    pub rows: Option<usize>,
}

/// A model's outputs for one set.
#[derive(Debug, Clone)]
pub struct Prediction {
    pub(super) outputs: Vec<Output>,
    /// The outputs that have a part for each subject.
    pub(super) parts: Vec<OutputParts>,
    /// What each of those parts is about.
    pub(super) subjects: Vec<RowSubject>,
    /// The size of the batch's pictures.
    pub(super) picture_size: Size,
    /// The width and height that the model was told to scale its boxes to: none if it takes no
    /// such input, and otherwise one for all subjects, or one for each.
    pub(super) target_sizes: Vec<[f32; 2]>,
    pub(super) description: Arc<Description>,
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
    /// times for a set, an output without that axis, or whose shape depends on what the model
    /// sees, is there once for each run, as `name.0`, `name.1` and so on.
    pub fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    /// Takes the [outputs](Self::outputs) without copying them.
    pub fn into_outputs(self) -> Vec<Output> {
        self.outputs
    }

    /// What the outputs have on one subject, in the model's order.
    pub(super) fn parts_of(&self, subject: usize) -> Vec<OutputPart<'_>> {
        let mut found = Vec::new();
        for parts in &self.parts {
            let rows = parts.rows.unwrap_or(1);
            let output = &self.outputs[parts.first + subject / rows];
            let length = output.bytes.len() / rows;
            found.push(OutputPart {
                name: &parts.name,
                shape: &output.shape[usize::from(parts.rows.is_some())..],
                number: output.number,
                bytes: &output.bytes[subject % rows * length..][..length],
            });
        }
        found
    }

    /// The outputs' names and shapes, for errors.
    pub(super) fn describe_outputs(&self) -> String {
        let describe = |output: &Output| format!("{} {:?}", output.name, output.shape);
        comma_separated(self.outputs.iter().map(describe))
    }
}
