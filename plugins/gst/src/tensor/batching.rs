//! A set as `synctensor` gives it: all videos as one batch, then the tensors of the other pads.

use std::sync::{Arc, Mutex};

use syncview::batch::{Batch, BatchOptions, Batcher};

use super::caps::Tensor;
use super::settings::Settings;
use super::stream::Part;
use crate::lock;

/// A batch that downstream has. It goes back among the spare ones when that is done with it.
struct Loan(Option<Batch>, Arc<Mutex<Vec<Batch>>>);

impl AsRef<[u8]> for Loan {
    fn as_ref(&self) -> &[u8] {
        self.0.as_ref().map_or(&[], Batch::bytes)
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        lock(&self.1).extend(self.0.take());
    }
}

pub struct Batching {
    made_for: (BatchOptions, usize),
    batcher: Batcher,
    spare: Arc<Mutex<Vec<Batch>>>,
}

/// `kept` is for the next set to use again.
pub fn pack(
    kept: &mut Option<Batching>,
    parts: Vec<(u32, Part)>,
    settings: &Settings,
) -> syncview::Result<Vec<(Tensor, gst::Memory)>> {
    let (mut cameras, mut packed) = (Vec::new(), Vec::new());
    for (_, part) in parts {
        match part {
            Part::Camera(size, frame) => cameras.push((size, frame)),
            Part::Tensor(tensor, memory) => {
                let memory =
                    memory.unwrap_or_else(|| gst::Memory::from_mut_slice(vec![0; tensor.bytes]));
                packed.push((tensor, memory));
            }
        }
    }
    let Some(&(own_size, _)) = cameras.first() else {
        return Ok(packed);
    };
    let made_for @ (options, count) = (settings.options(own_size)?, cameras.len());
    let batching = match kept.take().filter(|old| old.made_for == made_for) {
        Some(batching) => batching,
        None => Batching {
            made_for,
            batcher: Batcher::new(options)?,
            spare: Arc::default(),
        },
    };
    let Batching { batcher, spare, .. } = kept.insert(batching);
    let mut batch = lock(spare).pop().map_or_else(|| batcher.batch(count), Ok)?;
    batcher.fill(&mut batch, cameras.iter().map(|(_, frame)| frame.as_ref()))?;
    let memory = gst::Memory::from_slice(Loan(Some(batch), spare.clone()));
    packed.insert(0, (Tensor::of_batch(&options, count), memory));
    Ok(packed)
}
