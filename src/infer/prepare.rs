//! Turning a set into a model's inputs.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Value;
use super::plan::{FeedingPlan, PortBinding, PortSupply};
use crate::batch::{Batch, BatchOptions, Batcher, Mapping};
use crate::cuda::{Device, DeviceBatch, DeviceBatcher};
use crate::frame::VideoFrame;
use crate::{Error, Result, memory};

/// CUDA's allocations begin at a multiple of this many bytes. ONNX Runtime's kernels count on that
/// for their inputs, and some load whole vectors without checking.
const DEVICE_ALIGNMENT: usize = 256;

/// A batch in the memory from which the model reads it.
pub(super) enum ModelBatch {
    Host(Batch),
    Device(AlignedBatch),
}

/// A batch on a device, in which every part that the model takes begins at an aligned address.
pub(super) struct AlignedBatch {
    whole: DeviceBatch,
    /// Copies of the parts that are not aligned within the whole, by their first picture.
    copies: BTreeMap<usize, DeviceBatch>,
}

impl AlignedBatch {
    fn new(batcher: &DeviceBatcher, plan: &FeedingPlan) -> Result<Self> {
        let whole = batcher.batch(plan.cameras.len())?;
        let mut copies = BTreeMap::new();
        for binding in &plan.bindings {
            let PortSupply::Pictures(pictures) = &binding.supply else {
                continue;
            };
            for run in 0..plan.layout.runs {
                let part = plan.pictures_of_run(pictures, run);
                let offset = picture_offset(&plan.batch_options, part.start);
                if !offset.is_multiple_of(DEVICE_ALIGNMENT) {
                    log::debug!("pictures {part:?} are copied on the device, to align them");
                    copies.insert(part.start, batcher.batch(part.len())?);
                }
            }
        }
        Ok(Self { whole, copies })
    }

    /// Queues the kernel, and then the copies.
    fn fill<'a>(
        &mut self,
        batcher: &mut DeviceBatcher,
        frames: impl Iterator<Item = Option<&'a VideoFrame>>,
    ) -> Result<()> {
        batcher.fill(&mut self.whole, frames)?;
        for (&first, copy) in &mut self.copies {
            copy.copy_from(&self.whole, first)?;
        }
        Ok(())
    }

    /// Waits until it has been filled. The next batch may be under way on the same stream.
    pub fn wait(&self) -> Result<()> {
        // The copies are queued in order, after the kernel.
        let last_written = self.copies.values().next_back();
        last_written.unwrap_or(&self.whole).wait()
    }

    pub fn device(&self) -> &Device {
        self.whole.device()
    }

    /// The address on the device of the part that begins with this picture.
    pub fn address_of(&self, options: &BatchOptions, first: usize) -> u64 {
        match self.copies.get(&first) {
            Some(copy) => copy.pointer(),
            None => self.whole.pointer() + picture_offset(options, first) as u64,
        }
    }
}

/// How many of a batch's bytes come before one of its pictures.
pub(super) fn picture_offset(options: &BatchOptions, picture: usize) -> usize {
    options.shape(picture).iter().product::<usize>() * options.data_type.bytes()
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
            ModelBatch::Device(batch) => batch.whole.mapping(camera),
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
            (Some(batcher), None) => ModelBatch::Device(AlignedBatch::new(batcher, &self.plan)?),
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
                    Value::Tensor(numbers) => write_repeated(words, binding, numbers)?,
                    _ => write_repeated(words, binding, &[0.0])?,
                },
                // Ones never change, so they are written only the first time.
                PortSupply::Ones if words.is_empty() => write_repeated(words, binding, &[1.0])?,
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
            (ModelBatch::Device(batch), Some(batcher), _) => batch.fill(batcher, frames),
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
fn write_repeated(words: &mut Vec<u64>, binding: &PortBinding, numbers: &[f64]) -> Result<()> {
    let number = binding.port.number;
    let count: usize = binding.shape.iter().product();

    // Even an empty tensor gets a word, so that ONNX Runtime is given a real address.
    let word_count = (count * number.bytes()).div_ceil(size_of::<u64>());
    if words.is_empty() {
        let name = format_args!("the model's input {:?}", binding.port.name);
        *words = memory::zeroed(word_count.max(1), name)?;
    }

    let bytes: &mut [u8] = bytemuck::cast_slice_mut(words);
    let slots = bytes.chunks_exact_mut(number.bytes()).take(count);
    for (slot, &value) in slots.zip(numbers.iter().cycle()) {
        number.write(value, slot);
    }
    Ok(())
}
