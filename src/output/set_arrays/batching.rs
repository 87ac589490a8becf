//! A set's pictures as one batch in host memory, made on the CPU or on a CUDA device.

use super::ArrayOptions;
use crate::batch::{Batch, BatchOptions, Batcher, DataType};
use crate::cuda::{Device, DeviceBatch, DeviceBatcher};
use crate::{FrameSet, Result, Session};

/// How the videos that share an array are batched.
#[derive(Debug)]
pub(super) struct CameraBatches {
    /// Their inputs' numbers.
    cameras: Vec<usize>,
    options: BatchOptions,
    on_device: Option<BatchOnDevice>,
}

#[derive(Debug)]
struct BatchOnDevice {
    batch: DeviceBatch,
    batcher: DeviceBatcher,
}

/// The batch that each set's pictures end up in, and what fills it when no device does.
pub(super) struct BatchOnHost {
    batch: Batch,
    batcher: Batcher,
}

impl CameraBatches {
    /// Checks the options, but allocates no batch yet: the disk may turn out to be too small.
    pub fn new(session: &Session, all: &ArrayOptions) -> Result<Self> {
        let options = all.batch;
        let mut cameras = Vec::new();
        for (input, info) in session.inputs().enumerate() {
            if info.video.is_some() && !all.has_own_array(input) {
                cameras.push(input);
            }
        }
        let bytes = options.bytes(cameras.len())?;
        log::debug!("batching inputs {cameras:?} into {bytes} bytes a set");

        Ok(Self {
            cameras,
            options,
            on_device: None,
        })
    }

    /// The shape of a batch, unless no input is a video.
    pub fn shape(&self) -> Option<[usize; 4]> {
        let has_cameras = !self.cameras.is_empty();
        has_cameras.then(|| self.options.shape(self.cameras.len()))
    }

    pub fn cameras(&self) -> &[usize] {
        &self.cameras
    }

    pub fn data_type(&self) -> DataType {
        self.options.data_type
    }

    pub fn use_device(&mut self, device: &Device) -> Result<()> {
        if self.cameras.is_empty() {
            return Ok(());
        }
        let batcher = DeviceBatcher::new(device, self.options)?;
        let batch = batcher.batch(self.cameras.len())?;
        self.on_device = Some(BatchOnDevice { batch, batcher });
        Ok(())
    }

    pub fn host_batch(&self) -> Result<BatchOnHost> {
        let mut batcher = Batcher::new(self.options)?;
        let batch = batcher.batch(self.cameras.len())?;
        Ok(BatchOnHost { batch, batcher })
    }

    pub fn fill<'a>(&mut self, host: &'a mut BatchOnHost, set: &FrameSet) -> Result<&'a Batch> {
        let frames = self
            .cameras
            .iter()
            .map(|&input| set.slots[input].value()?.video());

        if let Some(device) = &mut self.on_device {
            device.batcher.fill(&mut device.batch, frames)?;
            device.batch.download(&mut host.batch)?;
            return Ok(&host.batch);
        }
        host.batcher.fill(&mut host.batch, frames)?;
        Ok(&host.batch)
    }
}
