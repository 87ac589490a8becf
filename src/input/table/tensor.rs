//! What a tensor stream gives to a set.

use std::sync::Arc;

use ndarray::ArrayViewD;

use super::Row;
use super::rows::MAX_FLOAT_INTEGER;
use crate::Time;

/// How far a tensor's trace reaches before its set.
pub(crate) const TRACE_PAST: Time = Time::from_millis(4000);
/// How far it reaches after its set.
pub(crate) const TRACE_FUTURE: Time = Time::from_millis(1000);

/// One of the rows around a set.
#[derive(Debug)]
pub(crate) struct TracePoint {
    /// From the set's time; negative before it.
    pub seconds: f32,
    pub row: Arc<Row>,
}

/// The numbers and text that a tensor stream gives to a set. Clones share them.
#[derive(Debug, Clone)]
pub struct Tensor {
    /// The matched row.
    row: Arc<Row>,
    /// The numbers, if they are made from several rows.
    pub(super) sampled: Option<Arc<Row>>,
    shape: Arc<[usize]>,
    /// The rows around the set, if they were asked for.
    pub(crate) trace: Option<Arc<[TracePoint]>>,
}

impl Tensor {
    /// A tensor of one row. If `shape` is that of a window, it must be sampled before it is viewed.
    pub(super) fn new(row: Arc<Row>, shape: Arc<[usize]>) -> Self {
        Self {
            row,
            sampled: None,
            shape,
            trace: None,
        }
    }

    /// A window of sound, with its channels interleaved.
    pub(crate) fn of_sound(samples: &[f32], channels: usize) -> Self {
        let row_of = |samples: &[f32]| Row {
            values: samples.iter().copied().map(f64::from).collect(),
            ..Row::default()
        };
        let last = row_of(&samples[samples.len() - channels..]);
        Self {
            sampled: Some(Arc::new(row_of(samples))),
            ..Self::new(Arc::new(last), [samples.len() / channels, channels].into())
        }
    }

    fn numbers(&self) -> &Row {
        self.sampled.as_ref().unwrap_or(&self.row)
    }

    /// The numbers, in C order. An empty cell is NaN, and an [integer](Self::integer) beyond 2^53
    /// is rounded.
    pub fn values(&self) -> &[f64] {
        &self.numbers().values
    }

    /// The numbers as 32-bit floats. Those of an array of such floats are as they were saved.
    pub fn values_f32(&self) -> impl ExactSizeIterator<Item = f32> {
        self.values().iter().map(|&value| value as f32)
    }

    /// The exact number at this index of the [values](Self::values), which may be a signed or an
    /// unsigned integer of 64 bits. `None` if it is not whole, or is a float beyond 2^53.
    pub fn integer(&self, index: usize) -> Option<i128> {
        self.large_integer(index).or_else(|| {
            let value = *self.values().get(index)?;
            let is_exact = value.fract() == 0.0 && value.abs() <= MAX_FLOAT_INTEGER as f64;
            is_exact.then_some(value as i128)
        })
    }

    /// The same, but only if it is beyond 2^53.
    pub(crate) fn large_integer(&self, index: usize) -> Option<i128> {
        self.numbers().large_integer(index)
    }

    /// Whether any of the values is not the integer that it stands for.
    pub(crate) fn has_rounded_values(&self) -> bool {
        let mut remainders = self.numbers().remainders.iter().flatten();
        remainders.any(|&remainder| remainder != 0)
    }

    /// The one row's worth of numbers that stands for the set's time: the last, in a window.
    pub(crate) fn current(&self) -> &[f64] {
        let values = self.values();
        &values[values.len() - self.row.values.len()..]
    }

    /// The numbers with their shape, not copied, as a view of
    /// [`batch::ndarray`](crate::batch::ndarray).
    pub fn view(&self) -> ArrayViewD<'_, f64> {
        ArrayViewD::from_shape(&*self.shape, self.values())
            .expect("rows are checked against their shape")
    }

    /// The text cells of the matched row.
    pub fn labels(&self) -> &[String] {
        &self.row.labels
    }
}
