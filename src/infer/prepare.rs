//! A set as a model's inputs.

use std::sync::Arc;

use super::Value;
use super::options::Content;
use super::plan::{Plan, Supply};
use crate::batch::{Batch, Batcher, Mapping};
use crate::cuda::{Device, DeviceBatch, DeviceBatcher};
use crate::{Error, Result};

/// A batch where the model reads it.
pub(super) enum Pictures {
    Host(Batch),
    Device(DeviceBatch),
}

/// The inputs of one set. It is filled again and again, to keep its memory.
pub(super) struct Prepared {
    pub pictures: Pictures,
    /// The numbers of each binding that is not pictures, in words that are aligned for any type.
    pub tensors: Vec<Vec<u64>>,
}

impl Prepared {
    pub fn mapping(&self, camera: usize) -> Option<Mapping> {
        match &self.pictures {
            Pictures::Host(batch) => batch.mapping(camera),
            Pictures::Device(batch) => batch.mapping(camera),
        }
    }
}

pub(super) struct Preparer {
    plan: Arc<Plan>,
    host: Batcher,
    device: Option<DeviceBatcher>,
    /// The batch that is read back, where CUDA makes batches for a model on the CPU.
    transit: Option<DeviceBatch>,
}

impl Preparer {
    pub fn new(plan: Arc<Plan>, device: Option<&Device>, model_on_device: bool) -> Result<Self> {
        let device = device
            .map(|device| DeviceBatcher::new(device, plan.options))
            .transpose()?;
        let transit = device
            .as_ref()
            .filter(|_| !model_on_device)
            .map(|batcher| batcher.batch(plan.cameras.len()));
        Ok(Self {
            host: Batcher::new(plan.options)?,
            transit: transit.transpose()?,
            device,
            plan,
        })
    }

    pub fn allocate(&mut self) -> Result<Prepared> {
        let cameras = self.plan.cameras.len();
        let pictures = match (&self.device, &self.transit) {
            (Some(batcher), None) => Pictures::Device(batcher.batch(cameras)?),
            _ => Pictures::Host(self.host.batch(cameras)?),
        };
        Ok(Prepared {
            pictures,
            tensors: vec![Vec::new(); self.plan.bindings.len()],
        })
    }

    fn check(&self, values: &[Value<'_>]) -> Result<()> {
        let suits = |(value, feed): (&Value<'_>, &super::Feed)| match (value, &feed.content) {
            (Value::Missing, _) | (Value::Video(_), Content::Video(_)) => true,
            (Value::Tensor(values), Content::Tensor(shape)) => {
                values.len() == shape.iter().product::<usize>()
            }
            _ => false,
        };
        match values.len() == self.plan.feeds.len()
            && values.iter().zip(&self.plan.feeds).all(suits)
        {
            true => Ok(()),
            false => Err(Error::usage(
                "this set does not have the inputs that the model was opened for",
            )),
        }
    }

    pub fn fill(&mut self, prepared: &mut Prepared, values: &[Value<'_>]) -> Result<()> {
        self.check(values)?;
        let frame = |feed: &Option<usize>| {
            if let Value::Video(frame) = values[(*feed)?] {
                Some(frame)
            } else {
                None
            }
        };
        let frames = self.plan.cameras.iter().map(frame);
        match (
            &mut prepared.pictures,
            self.device.as_mut(),
            &mut self.transit,
        ) {
            (Pictures::Device(batch), Some(batcher), _) => batcher.fill(batch, frames)?,
            (Pictures::Host(batch), Some(batcher), Some(transit)) => {
                batcher
                    .fill(transit, frames)
                    .and_then(|()| transit.download(batch))?;
            }
            (Pictures::Host(batch), ..) => self.host.fill(batch, frames)?,
            (Pictures::Device(_), None, _) => {
                unreachable!("only a device's batcher makes a device's batch")
            }
        }
        for (binding, words) in self.plan.bindings.iter().zip(&mut prepared.tensors) {
            let numbers = match binding.supply {
                Supply::Cameras(_) => continue,
                Supply::Ones if !words.is_empty() => continue,
                Supply::Ones => &[1.0],
                Supply::Tensor(feed) => {
                    if let Value::Tensor(numbers) = values[feed] {
                        numbers
                    } else {
                        &[0.0][..]
                    }
                }
            };
            let (number, count) = (binding.port.number, binding.shape.iter().product::<usize>());
            words.resize((count * number.bytes()).div_ceil(8).max(1), 0);
            let places = bytemuck::cast_slice_mut::<_, u8>(words)
                .chunks_exact_mut(number.bytes())
                .take(count);
            places
                .zip(numbers.iter().cycle())
                .for_each(|(place, &value)| number.write(value, place));
        }
        Ok(())
    }
}
