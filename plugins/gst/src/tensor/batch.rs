//! A set as `synctensor` gives it: all pictures as one batch, then the tensors of the other pads.

use std::sync::{Arc, Mutex};

use syncview::Result;
use syncview::batch::{Batch, BatchOptions, Batcher};
use syncview::frame::VideoFrame;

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

/// Makes batches of one shape, and uses their memory again.
pub struct BatchPool {
    options: BatchOptions,
    camera_count: usize,
    batcher: Batcher,
    spares: SpareBatches,
}

impl BatchPool {
    fn new(options: BatchOptions, camera_count: usize) -> Result<Self> {
        gst::debug!(
            CAT,
            "batching {camera_count} pictures on the CPU with {options:?}"
        );
        Ok(Self {
            options,
            camera_count,
            batcher: Batcher::new(options)?,
            spares: SpareBatches::default(),
        })
    }

    /// `frames` has one entry for each camera, which is `None` if that is missing.
    fn make_batch(&mut self, frames: &[Option<VideoFrame>]) -> Result<OutputTensor> {
        let spare = lock(&self.spares).pop();
        let mut batch = match spare {
            Some(batch) => batch,
            None => self.batcher.batch(self.camera_count)?,
        };
        self.batcher
            .fill(&mut batch, frames.iter().map(Option::as_ref))?;

        let shape = self.options.shape(self.camera_count);
        Ok(OutputTensor {
            info: TensorInfo::new(&shape, self.options.data_type.into()),
            memory: gst::Memory::from_slice(PooledBatch {
                batch: Some(batch),
                spares: self.spares.clone(),
            }),
        })
    }
}

/// The tensors of a set. `pool` is kept from set to set, and replaced when it no longer fits.
pub fn pack(
    pool: &mut Option<BatchPool>,
    parts: Vec<SetPart>,
    settings: &BatchSettings,
) -> Result<Vec<OutputTensor>> {
    let mut frames = Vec::new();
    let mut first_camera_size = None;
    let mut tensors = Vec::new();
    for part in parts {
        match part.content {
            PartContent::Video {
                display_size,
                frame,
            } => {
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

    let options = settings.batch_options(first_camera_size)?;
    let fitting_pool = match pool.take() {
        Some(old) if old.options == options && old.camera_count == frames.len() => old,
        _ => BatchPool::new(options, frames.len())?,
    };
    let batch = pool.insert(fitting_pool).make_batch(&frames)?;
    tensors.insert(0, batch);
    Ok(tensors)
}
