//! Converted pictures that several windows can share.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use crate::Result;
use crate::batch::{Batch, BatchOptions, Batcher, Mapping};
use crate::cuda::{Device, DeviceBatch, DeviceBatcher};
use crate::frame::VideoFrame;

/// What makes batches, and where they end up.
#[derive(Debug, Clone)]
pub(crate) enum BatchPlace {
    Host,
    /// They are made on this device, and then read back.
    ByWayOf(Device),
    #[cfg_attr(not(feature = "infer"), expect(dead_code))]
    Device(Device),
}

#[derive(Debug)]
pub(crate) enum PictureBatch {
    Host(Batch),
    Device(DeviceBatch),
}

/// One picture of a batch, which stays as it is while the picture lives.
#[derive(Debug, Clone)]
pub(crate) struct Picture {
    pub batch: Arc<PictureBatch>,
    /// Its part of the batch.
    pub bytes: Range<usize>,
    /// `None` if it is black, for a camera that was missing.
    pub mapping: Option<Mapping>,
}

#[derive(Debug)]
enum AnyBatcher {
    Host(Box<Batcher>),
    ByWayOfDevice(Box<StagedBatcher>),
    Device(Box<DeviceBatcher>),
}

#[derive(Debug)]
struct StagedBatcher {
    staging: DeviceBatch,
    on_device: DeviceBatcher,
    on_host: Batcher,
}

/// Turns the frames of some cameras into pictures, and uses their memory again once they are gone.
#[derive(Debug)]
pub(crate) struct PictureConverter {
    options: BatchOptions,
    camera_count: usize,
    batcher: AnyBatcher,
    /// From the one that was filled longest ago to the one that was filled last.
    batches: VecDeque<Arc<PictureBatch>>,
    /// The frames that are in the last batch, unless filling it has failed.
    last_frame_ids: Option<Vec<Option<u64>>>,
}

impl PictureConverter {
    /// Fails if there is no room even for one batch.
    pub fn new(options: BatchOptions, camera_count: usize, place: &BatchPlace) -> Result<Self> {
        let batcher = match place {
            BatchPlace::Host => AnyBatcher::Host(Box::new(Batcher::new(options)?)),
            BatchPlace::Device(device) => {
                AnyBatcher::Device(Box::new(DeviceBatcher::new(device, options)?))
            }
            BatchPlace::ByWayOf(device) => {
                let on_device = DeviceBatcher::new(device, options)?;
                AnyBatcher::ByWayOfDevice(Box::new(StagedBatcher {
                    staging: on_device.batch(camera_count)?,
                    on_device,
                    on_host: Batcher::new(options)?,
                }))
            }
        };
        let mut converter = Self {
            options,
            camera_count,
            batcher,
            batches: VecDeque::new(),
            last_frame_ids: None,
        };
        let first_batch = converter.allocate()?;
        converter.batches.push_back(first_batch);
        Ok(converter)
    }

    /// A picture for each camera. Frames that are all those of the last call are not read again.
    pub fn convert(&mut self, frames: &[Option<&VideoFrame>]) -> Result<Vec<Picture>> {
        let frame_ids = frames.iter().map(|frame| frame.map(VideoFrame::id));
        let frame_ids = Some(frame_ids.collect());
        if self.last_frame_ids != frame_ids {
            self.last_frame_ids = None;
            self.fill_free_batch(frames)?;
            self.last_frame_ids = frame_ids;
        }

        let batch = self.batches.back().expect("there is always a batch");
        let length = self.options.picture_bytes();
        let picture_of = |camera: usize| Picture {
            batch: batch.clone(),
            bytes: camera * length..(camera + 1) * length,
            mapping: match &**batch {
                PictureBatch::Host(batch) => batch.mapping(camera),
                PictureBatch::Device(batch) => batch.mapping(camera),
            },
        };
        Ok((0..self.camera_count).map(picture_of).collect())
    }

    fn fill_free_batch(&mut self, frames: &[Option<&VideoFrame>]) -> Result<()> {
        let is_free = |batch: &Arc<PictureBatch>| Arc::strong_count(batch) == 1;
        let free_place = self.batches.iter().position(is_free);
        let batch = match free_place.and_then(|place| self.batches.remove(place)) {
            Some(batch) => batch,
            None => self.allocate()?,
        };
        self.batches.push_back(batch);

        let batch = self.batches.back_mut().and_then(Arc::get_mut);
        let batch = batch.expect("no picture holds this batch");
        let frames = frames.iter().copied();
        match (&mut self.batcher, batch) {
            (AnyBatcher::Host(batcher), PictureBatch::Host(batch)) => batcher.fill(batch, frames),
            (AnyBatcher::Device(batcher), PictureBatch::Device(batch)) => {
                batcher.fill(batch, frames)
            }
            (AnyBatcher::ByWayOfDevice(staged), PictureBatch::Host(batch)) => {
                staged.on_device.fill(&mut staged.staging, frames)?;
                staged.staging.download(batch)
            }
            _ => unreachable!("a batcher is given only the batches that it has allocated"),
        }
    }

    fn allocate(&mut self) -> Result<Arc<PictureBatch>> {
        let count = self.camera_count;
        Ok(Arc::new(match &mut self.batcher {
            AnyBatcher::Host(batcher) => PictureBatch::Host(batcher.batch(count)?),
            AnyBatcher::ByWayOfDevice(staged) => PictureBatch::Host(staged.on_host.batch(count)?),
            AnyBatcher::Device(batcher) => PictureBatch::Device(batcher.batch(count)?),
        }))
    }
}

impl PictureBatch {
    /// Panics if it was made for a device.
    pub fn on_host(&self) -> &Batch {
        match self {
            Self::Host(batch) => batch,
            Self::Device(_) => unreachable!("the host reads only its own pictures"),
        }
    }

    /// Panics if it was made for the host, whose addresses a device cannot read.
    #[cfg(feature = "infer")]
    pub fn on_device(&self) -> &DeviceBatch {
        match self {
            Self::Device(batch) => batch,
            Self::Host(_) => unreachable!("a device reads only its own pictures"),
        }
    }
}
