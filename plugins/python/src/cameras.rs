//! A camera's frames as an array, on the host or on a device.

use numpy::ndarray::ArrayViewMut1;
use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use syncview::batch::{Batch, BatchOptions, Batcher, DataType, Order, depth_values};
use syncview::cuda::{Device, DeviceBatch, DeviceBatcher};
use syncview::frame::PixelFormat;
use syncview::sync::Slot;
use syncview::{Frame, Result};

use crate::device_array::DeviceArray;

enum AnyBatcher {
    Host(Box<Batcher>),
    Device(Box<DeviceBatcher>),
    /// Depth pictures keep their stored values, and are on the host whatever the device.
    Depth(BatchOptions),
}

pub struct Camera {
    batcher: AnyBatcher,
    data_type: DataType,
}

/// One picture for each step. It is black where the camera is missing.
pub enum Pictures {
    Host(Batch, DataType),
    Device(DeviceBatch, DataType),
    Depth { values: Vec<u16>, shape: [usize; 4] },
}

impl Camera {
    /// `pixels` is the format of the camera's first frame.
    pub fn new(
        options: BatchOptions,
        pixels: PixelFormat,
        device: Option<&Device>,
    ) -> Result<Self> {
        let batcher = match device {
            _ if pixels.is_depth() => AnyBatcher::Depth(options),
            Some(device) => AnyBatcher::Device(Box::new(DeviceBatcher::new(device, options)?)),
            None => AnyBatcher::Host(Box::new(Batcher::new(options)?)),
        };
        Ok(Self {
            batcher,
            data_type: options.data_type,
        })
    }

    /// Each call makes a new batch, since the caller keeps the last.
    pub fn convert(&mut self, slots: &[Slot<Frame>]) -> Result<Pictures> {
        let frames = slots.iter().map(|slot| slot.value()?.video());
        match &mut self.batcher {
            AnyBatcher::Host(batcher) => {
                let mut batch = batcher.batch(slots.len())?;
                batcher.fill(&mut batch, frames)?;
                Ok(Pictures::Host(batch, self.data_type))
            }
            AnyBatcher::Device(batcher) => {
                let mut batch = batcher.batch(slots.len())?;
                batcher.fill(&mut batch, frames)?;
                // A finished array can be read on whichever stream its consumer has.
                batch.device().synchronize()?;
                Ok(Pictures::Device(batch, self.data_type))
            }
            AnyBatcher::Depth(options) => {
                let pictures = depth_values(options, frames)?;
                let (steps, height, width) = pictures.dim();
                let shape = match options.order {
                    Order::Nhwc => [steps, height, width, 1],
                    _ => [steps, 1, height, width],
                };
                let (values, _) = pictures.into_raw_vec_and_offset();
                Ok(Pictures::Depth { values, shape })
            }
        }
    }
}

/// Keeps a batch's memory for as long as an array views it.
#[pyclass(frozen)]
struct BatchOwner {
    _batch: Batch,
}

impl Pictures {
    pub fn into_array(self, py: Python<'_>, has_steps: bool) -> PyResult<Bound<'_, PyAny>> {
        let first_axis = if has_steps { 0 } else { 1 };
        match self {
            Self::Host(batch, data_type) => {
                let shape = batch.shape()[first_axis..].to_vec();
                let numbers =
                    bytes_of(py, batch)?.call_method1("view", (numpy_name(data_type),))?;
                numbers.call_method1("reshape", (shape,))
            }
            Self::Device(batch, data_type) => {
                let shape = batch.shape()[first_axis..].to_vec();
                let array = DeviceArray::new(batch, shape, data_type);
                Ok(Bound::new(py, array)?.into_any())
            }
            Self::Depth { values, shape } => {
                let numbers = PyArray1::from_vec(py, values);
                Ok(numbers.reshape(&shape[first_axis..])?.into_any())
            }
        }
    }
}

/// An array that is the batch's own memory.
fn bytes_of(py: Python<'_>, mut batch: Batch) -> PyResult<Bound<'_, PyArray1<u8>>> {
    let bytes = ArrayViewMut1::from(batch.bytes_mut()).raw_view_mut();
    let owner = Bound::new(py, BatchOwner { _batch: batch })?;
    // SAFETY: the bytes are on the heap, where they stay until the owner is dropped, and the array
    // keeps the owner. Nothing else touches them.
    Ok(unsafe { PyArray1::borrow_from_array(&bytes.deref_into_view_mut(), owner.into_any()) })
}

pub fn numpy_name(data_type: DataType) -> &'static str {
    match data_type {
        DataType::U8 => "uint8",
        DataType::F16 => "float16",
        _ => "float32",
    }
}
