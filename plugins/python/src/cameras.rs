//! A camera's frames as an array, on the host or on a device.

use std::collections::HashMap;

use numpy::PyArray1;
use numpy::ndarray::ArrayViewMut1;
use pyo3::prelude::*;
use syncview::batch::{Batch, BatchOptions, Batcher, DataType};
use syncview::cuda::{Device, DeviceBatch, DeviceBatcher};
use syncview::frame::VideoFrame;
use syncview::sync::Slot;
use syncview::{Frame, Result};

use crate::device_array::DeviceArray;

/// What the batchers of the host and of a device have in common.
trait AnyBatcher {
    type Batch;

    fn convert(&mut self, frame: Option<&VideoFrame>) -> Result<Self::Batch>;

    fn join(parts: &[&Self::Batch]) -> Result<Self::Batch>;
}

impl AnyBatcher for Batcher {
    type Batch = Batch;

    fn convert(&mut self, frame: Option<&VideoFrame>) -> Result<Batch> {
        let mut batch = self.batch(1)?;
        self.fill(&mut batch, [frame])?;
        Ok(batch)
    }

    fn join(parts: &[&Batch]) -> Result<Batch> {
        Batch::joined(parts)
    }
}

impl AnyBatcher for DeviceBatcher {
    type Batch = DeviceBatch;

    fn convert(&mut self, frame: Option<&VideoFrame>) -> Result<DeviceBatch> {
        let mut batch = self.batch(1)?;
        self.fill(&mut batch, [frame])?;
        Ok(batch)
    }

    fn join(parts: &[&DeviceBatch]) -> Result<DeviceBatch> {
        DeviceBatch::joined(parts)
    }
}

/// Converts each frame once for as long as one window after another holds it.
struct WindowMaker<B: AnyBatcher> {
    batcher: B,
    /// The last window's pictures, by the numbers of their frames. `None` is a missing one.
    pictures: HashMap<Option<u64>, B::Batch>,
}

impl<B: AnyBatcher> WindowMaker<B> {
    fn new(batcher: B) -> Box<Self> {
        let pictures = HashMap::new();
        Box::new(Self { batcher, pictures })
    }

    /// Each call makes a new batch, since the caller keeps the last and may change it.
    fn make(&mut self, slots: &[Slot<Frame>]) -> Result<B::Batch> {
        let picture_of = |slot| Slot::value(slot).and_then(Frame::video);
        if let [only] = slots {
            return self.batcher.convert(picture_of(only));
        }

        let numbers: Vec<Option<u64>> = slots.iter().map(frame_number).collect();
        let mut earlier = std::mem::take(&mut self.pictures);
        for (number, slot) in numbers.iter().zip(slots) {
            if self.pictures.contains_key(number) {
                continue;
            }
            let picture = match earlier.remove(number) {
                Some(picture) => picture,
                None => self.batcher.convert(picture_of(slot))?,
            };
            self.pictures.insert(*number, picture);
        }
        B::join(&Vec::from_iter(numbers.iter().map(|it| &self.pictures[it])))
    }
}

pub fn frame_number(slot: &Slot<Frame>) -> Option<u64> {
    slot.sample.as_ref().map(|sample| sample.index)
}

enum Maker {
    Host(Box<WindowMaker<Batcher>>),
    Device(Box<WindowMaker<DeviceBatcher>>),
}

pub struct Camera {
    maker: Maker,
    options: BatchOptions,
}

/// One picture for each step. It is black where the camera is missing.
pub enum Pictures {
    Host(Batch, DataType),
    Device(DeviceBatch, DataType),
}

impl Camera {
    pub fn new(options: BatchOptions, device: Option<&Device>) -> Result<Self> {
        let maker = match device {
            Some(device) => Maker::Device(WindowMaker::new(DeviceBatcher::new(device, options)?)),
            None => Maker::Host(WindowMaker::new(Batcher::new(options)?)),
        };
        Ok(Self { maker, options })
    }

    pub fn convert(&mut self, slots: &[Slot<Frame>]) -> Result<Pictures> {
        // A window that is past the limit is refused before its pictures are made.
        self.options.bytes(slots.len())?;
        let data_type = self.options.data_type;
        match &mut self.maker {
            Maker::Host(maker) => Ok(Pictures::Host(maker.make(slots)?, data_type)),
            Maker::Device(maker) => {
                let batch = maker.make(slots)?;
                // A finished array can be read on whichever stream its consumer has.
                batch.device().synchronize()?;
                Ok(Pictures::Device(batch, data_type))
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
        DataType::I8 => "int8",
        DataType::U16 => "uint16",
        DataType::F16 => "float16",
        _ => "float32",
    }
}
