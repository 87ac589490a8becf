//! Turning a set into a model's inputs.

use std::sync::Arc;

use super::Value;
use super::plan::{FeedingPlan, PortBinding, PortSupply};
use crate::batch::{Batch, Batcher, Mapping};
use crate::cuda::{Device, DeviceBatch, DeviceBatcher};
use crate::frame::VideoFrame;
use crate::{Error, Result};

/// A batch in the memory from which the model reads it.
pub(super) enum ModelBatch {
    Host(Batch),
    Device(DeviceBatch),
}

/// The model's inputs for one set. They are filled again and again, to keep their memory.
pub(super) struct PreparedInputs {
    pub batch: ModelBatch,
    /// The numbers for each of the plan's bindings; none for those of pictures. They are kept in
    /// 64-bit words, which are aligned for any type.
    pub tensors: Vec<Vec<u64>>,
}

impl PreparedInputs {
    pub fn mapping(&self, camera: usize) -> Option<Mapping> {
        match &self.batch {
            ModelBatch::Host(batch) => batch.mapping(camera),
            ModelBatch::Device(batch) => batch.mapping(camera),
        }
    }
}

/// Fills [`PreparedInputs`].
pub(super) struct InputPreparer {
    plan: Arc<FeedingPlan>,
    host_batcher: Batcher,
    device_batcher: Option<DeviceBatcher>,
    /// Where CUDA makes batches for a model on the CPU, each is made here and then read back.
    staging_batch: Option<DeviceBatch>,
}

impl InputPreparer {
    /// The devices are those that make the batches and run the model; `None` is the CPU.
    pub fn new(
        plan: Arc<FeedingPlan>,
        batch_device: Option<&Device>,
        model_device: Option<&Device>,
    ) -> Result<Self> {
        let mut preparer = Self {
            host_batcher: Batcher::new(plan.batch_options)?,
            device_batcher: None,
            staging_batch: None,
            plan,
        };
        if let Some(device) = batch_device {
            let batcher = DeviceBatcher::new(device, preparer.plan.batch_options)?;
            if model_device.is_none() {
                preparer.staging_batch = Some(batcher.batch(preparer.plan.cameras.len())?);
            }
            preparer.device_batcher = Some(batcher);
        }
        Ok(preparer)
    }

    pub fn allocate(&mut self) -> Result<PreparedInputs> {
        let camera_count = self.plan.cameras.len();
        let batch = match (&self.device_batcher, &self.staging_batch) {
            (Some(batcher), None) => ModelBatch::Device(batcher.batch(camera_count)?),
            _ => ModelBatch::Host(self.host_batcher.batch(camera_count)?),
        };
        Ok(PreparedInputs {
            batch,
            tensors: vec![Vec::new(); self.plan.bindings.len()],
        })
    }

    /// Fills inputs that it allocated, from a value for each feed.
    pub fn fill(&mut self, inputs: &mut PreparedInputs, values: &[Value<'_>]) -> Result<()> {
        self.check(values)?;
        self.fill_batch(&mut inputs.batch, values)?;

        for (binding, words) in self.plan.bindings.iter().zip(&mut inputs.tensors) {
            match binding.supply {
                PortSupply::Tensor(feed) => match values[feed] {
                    Value::Tensor(numbers) => write_repeated(words, binding, numbers),
                    _ => write_repeated(words, binding, &[0.0]),
                },
                // Ones never change, so they are written only the first time.
                PortSupply::Ones if words.is_empty() => write_repeated(words, binding, &[1.0]),
                PortSupply::Ones | PortSupply::Pictures(_) => {}
            }
        }
        Ok(())
    }

    fn check(&self, values: &[Value<'_>]) -> Result<()> {
        let feeds = &self.plan.feeds;
        let mut pairs = feeds.iter().zip(values);
        if values.len() == feeds.len() && pairs.all(|(feed, value)| feed.can_give(value)) {
            return Ok(());
        }
        Err(Error::usage(
            "this set does not have the inputs that the model was opened for",
        ))
    }

    fn fill_batch(&mut self, batch: &mut ModelBatch, values: &[Value<'_>]) -> Result<()> {
        let frame_of = |feed: &Option<usize>| -> Option<&VideoFrame> {
            match values[(*feed)?] {
                Value::Video(frame) => Some(frame),
                _ => None,
            }
        };
        let frames = self.plan.cameras.iter().map(frame_of);

        match (batch, &mut self.device_batcher, &mut self.staging_batch) {
            (ModelBatch::Device(batch), Some(batcher), _) => batcher.fill(batch, frames),
            (ModelBatch::Device(_), None, _) => {
                unreachable!("only a device's batcher allocates a device's batch")
            }
            (ModelBatch::Host(batch), Some(batcher), Some(staging_batch)) => {
                batcher.fill(staging_batch, frames)?;
                staging_batch.download(batch)
            }
            (ModelBatch::Host(batch), ..) => self.host_batcher.fill(batch, frames),
        }
    }
}

/// Fills a binding's shape with these numbers, over and over, in the type that its port takes.
fn write_repeated(words: &mut Vec<u64>, binding: &PortBinding, numbers: &[f64]) {
    let number = binding.port.number;
    let count: usize = binding.shape.iter().product();

    // Even an empty tensor gets a word, so that ONNX Runtime is given a real address.
    let word_count = (count * number.bytes()).div_ceil(size_of::<u64>());
    words.resize(word_count.max(1), 0);

    let bytes: &mut [u8] = bytemuck::cast_slice_mut(words);
    let slots = bytes.chunks_exact_mut(number.bytes()).take(count);
    for (slot, &value) in slots.zip(numbers.iter().cycle()) {
        number.write(value, slot);
    }
}
