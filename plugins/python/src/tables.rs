//! A tensor stream's rows as an array.

use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use syncview::sync::Slot;
use syncview::{Frame, InputInfo, Recording, Result};

pub struct Table {
    /// That of what one set takes.
    shape: Vec<usize>,
    is_single_precision: bool,
}

enum Numbers {
    F32(Vec<f32>),
    F64(Vec<f64>),
}

/// What each step takes of a stream. It is zero where the stream is missing.
pub struct Rows {
    /// The steps come first.
    shape: Vec<usize>,
    numbers: Numbers,
}

impl Table {
    pub fn new(recording: &Recording, input: usize, info: &InputInfo) -> Self {
        Self {
            shape: recording.tensor_shape(input).unwrap_or_default(),
            is_single_precision: info.table.as_ref().is_some_and(|it| it.single_precision),
        }
    }

    pub fn convert(&self, slots: &[Slot<Frame>]) -> Result<Rows> {
        let count_a_step: usize = self.shape.iter().product();
        let mut values = Vec::new();
        for slot in slots {
            match slot.value().and_then(Frame::tensor) {
                Some(tensor) => values.extend_from_slice(tensor.values()),
                None => values.resize(values.len() + count_a_step, 0.0),
            }
        }
        let numbers = if self.is_single_precision {
            Numbers::F32(values.into_iter().map(|value| value as f32).collect())
        } else {
            Numbers::F64(values)
        };
        Ok(Rows {
            shape: [&[slots.len()], &self.shape[..]].concat(),
            numbers,
        })
    }
}

impl Rows {
    pub fn into_array(self, py: Python<'_>, has_steps: bool) -> PyResult<Bound<'_, PyAny>> {
        let first_axis = if has_steps { 0 } else { 1 };
        let shape = &self.shape[first_axis..];
        Ok(match self.numbers {
            Numbers::F32(values) => PyArray1::from_vec(py, values).reshape(shape)?.into_any(),
            Numbers::F64(values) => PyArray1::from_vec(py, values).reshape(shape)?.into_any(),
        })
    }
}
