//! A set as `synctensor` gives it: all pictures as one batch, then the tensors of the other pads.

use std::sync::{Arc, Mutex};

use syncview::batch::{Batch, BatchOptions, Batcher};
use syncview::cuda::{Backend, DeviceBatch, DeviceBatcher};
use syncview::frame::VideoFrame;
use syncview::{Result, Workload};

use super::caps::{OutputTensor, TensorInfo};
use super::input::{PartContent, SetPart};
use super::settings::BatchSettings;
use crate::lock;
use crate::logging::TENSOR as CAT;

type SpareBatches = Arc<Mutex<Vec<Batch>>>;

/// A batch as the owner of a `gst::Memory`. It becomes a spare one when downstream is done with it.
struct PooledBatch {
    /// `None` only while it is being dropped.
    batch: Option<Batch>,
    spares: SpareBatches,
}

impl AsRef<[u8]> for PooledBatch {
    fn as_ref(&self) -> &[u8] {
        self.batch.as_ref().map_or(&[], Batch::bytes)
    }
}

impl Drop for PooledBatch {
    fn drop(&mut self) {
        if let Some(batch) = self.batch.take() {
            lock(&self.spares).push(batch);
        }
    }
}

/// All that decides how batches are made.
#[derive(Clone, Copy, PartialEq)]
struct Recipe {
    options: BatchOptions,
    camera_count: usize,
    backend: Backend,
    workload: Workload,
}

/// The kernel, and the batch that it fills before that is read back.
struct DeviceStage {
    batcher: DeviceBatcher,
    batch: DeviceBatch,
}

/// Makes batches of one shape, and uses their memory again.
pub struct BatchPool {
    recipe: Recipe,
    batcher: Batcher,
    /// `None` where the CPU fills the batches.
    device_stage: Option<DeviceStage>,
    spares: SpareBatches,
}

impl BatchPool {
    fn new(recipe: Recipe) -> Result<Self> {
        let Recipe {
            options,
            camera_count,
            ..
        } = recipe;
        let device = recipe.backend.open_for(&recipe.workload)?;
        let place = device
            .as_ref()
            .map_or("the CPU".to_owned(), ToString::to_string);
        gst::debug!(
            CAT,
            "batching {camera_count} pictures on {place} with {options:?}"
        );

        let mut device_stage = None;
        if let Some(device) = device {
            let batcher = DeviceBatcher::new(&device, options)?;
            let batch = batcher.batch(camera_count)?;
            device_stage = Some(DeviceStage { batcher, batch });
        }
        Ok(Self {
            recipe,
            batcher: Batcher::new(options)?,
            device_stage,
            spares: SpareBatches::default(),
        })
    }

    /// `frames` has one entry for each camera, which is `None` if that is missing.
    fn make_batch(&mut self, frames: &[Option<VideoFrame>]) -> Result<OutputTensor> {
        let Recipe {
            options,
            camera_count,
            ..
        } = self.recipe;
        let spare = lock(&self.spares).pop();
        let mut batch = match spare {
            Some(batch) => batch,
            None => self.batcher.batch(camera_count)?,
        };
        let frames = frames.iter().map(Option::as_ref);
        match &mut self.device_stage {
            Some(stage) => {
                stage.batcher.fill(&mut stage.batch, frames)?;
                stage.batch.download(&mut batch)?;
            }
            None => self.batcher.fill(&mut batch, frames)?,
        }

        let shape = options.shape(camera_count);
        Ok(OutputTensor {
            info: TensorInfo::new(&shape, options.data_type.into()),
            memory: gst::Memory::from_slice(PooledBatch {
                batch: Some(batch),
                spares: self.spares.clone(),
            }),
        })
    }
}

/// The tensors of a set. `pool` is kept from set to set, and replaced when it no longer fits.
///
/// `device` is the one that was asked for, if any was.
pub fn pack(
    pool: &mut Option<BatchPool>,
    parts: Vec<SetPart>,
    settings: &BatchSettings,
    device: Option<usize>,
) -> Result<Vec<OutputTensor>> {
    // The formats are left out, so that video in host memory never loads the driver unasked.
    let mut workload = Workload::default();
    workload.device = device;

    let mut frames = Vec::new();
    let mut first_camera_size = None;
    let mut tensors = Vec::new();
    for part in parts {
        match part.content {
            PartContent::Video {
                display_size,
                frame,
                is_on_device,
                ..
            } => {
                workload.frames_on_device |= is_on_device;
                first_camera_size.get_or_insert(display_size);
                frames.push(frame);
            }
            PartContent::Tensor { info, memory } => {
                let zeros = || gst::Memory::from_mut_slice(vec![0; info.byte_count]);
                let memory = memory.unwrap_or_else(zeros);
                tensors.push(OutputTensor { info, memory });
            }
        }
    }
    let Some(first_camera_size) = first_camera_size else {
        return Ok(tensors);
    };

    let recipe = Recipe {
        options: settings.batch_options(first_camera_size)?,
        camera_count: frames.len(),
        backend: settings.backend,
        workload,
    };
    // One that no longer fits is dropped first, since two may not fit in memory.
    let fitting_pool = match pool.take().filter(|old| old.recipe == recipe) {
        Some(old) => old,
        None => BatchPool::new(recipe)?,
    };
    let batch = pool.insert(fitting_pool).make_batch(&frames)?;
    tensors.insert(0, batch);
    Ok(tensors)
}
