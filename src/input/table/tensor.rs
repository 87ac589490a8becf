//! What a tensor stream gives to a set.

use std::sync::Arc;

use ndarray::ArrayViewD;

use super::Row;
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
    pub(super) sampled: Option<Arc<[f64]>>,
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

    /// The numbers, in C order. An empty cell is NaN.
    pub fn values(&self) -> &[f64] {
        self.sampled.as_deref().unwrap_or(&self.row.values)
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
