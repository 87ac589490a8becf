//! Frames on the device. Each goes up once, as decoded, into a buffer that an earlier frame has left.

use wgpu::util::StagingBelt;
use wgpu::{BufferSize, BufferUsages};

use super::device::Gpu;
use crate::Result;
use crate::frame::VideoFrame;

/// A buffer is given back after this many scenes without a use.
const PATIENCE: u64 = 64;

pub(super) struct Upload {
    frame: u64,
    /// The scene that last used it.
    used: u64,
    buffer: wgpu::Buffer,
    pub group: wgpu::BindGroup,
    /// Where each plane begins.
    pub starts: [u32; 4],
}

pub(super) struct Uploads {
    pub layout: wgpu::BindGroupLayout,
    pub belt: StagingBelt,
    slots: Vec<Upload>,
    scene: u64,
}

impl Uploads {
    pub fn new(gpu: &Gpu, layout: wgpu::BindGroupLayout) -> Self {
        Self {
            layout,
            belt: StagingBelt::new(gpu.device.clone(), 1 << 20),
            slots: Vec::new(),
            scene: 0,
        }
    }

    /// Puts the frames of the next scene on the device, unless they are there.
    pub fn prepare(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        frames: &[&VideoFrame],
    ) -> Result<()> {
        self.scene += 1;
        for slot in self
            .slots
            .iter_mut()
            .filter(|slot| frames.iter().any(|frame| frame.id() == slot.frame))
        {
            slot.used = self.scene;
        }
        self.slots.retain(|slot| slot.used + PATIENCE > self.scene);
        for frame in frames {
            if self.find(frame).is_none() {
                self.upload(gpu, encoder, frame)?;
            }
        }
        Ok(())
    }

    pub fn find(&self, frame: &VideoFrame) -> Option<&Upload> {
        self.slots.iter().find(|slot| slot.frame == frame.id())
    }

    fn upload(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        frame: &VideoFrame,
    ) -> Result<()> {
        let size = frame
            .plane_bytes()
            .map(|plane| plane.len().next_multiple_of(4) as u64)
            .sum();
        let free = |slot: &&Upload| slot.used < self.scene && slot.buffer.size() >= size;
        let tightest = self
            .slots
            .iter()
            .enumerate()
            .filter(|(_, slot)| free(slot))
            .min_by_key(|(_, s)| s.buffer.size());
        let slot = match tightest {
            Some((index, _)) => &mut self.slots[index],
            None => {
                // Labels change size with their text, so they get room to grow.
                let room = size.next_multiple_of(1 << 16);
                let buffer = gpu.buffer(
                    "frame",
                    room,
                    BufferUsages::STORAGE | BufferUsages::COPY_DST,
                )?;
                let group = gpu.bind(&self.layout, &[buffer.as_entire_binding()]);
                self.slots.push_mut(Upload {
                    frame: 0,
                    used: 0,
                    buffer,
                    group,
                    starts: [0; 4],
                })
            }
        };
        (slot.frame, slot.used) = (frame.id(), self.scene);
        let mut start = 0;
        for (index, plane) in frame.plane_bytes().enumerate() {
            slot.starts[index] = start as u32;
            start += write(gpu, &mut self.belt, encoder, (&slot.buffer, start), plane)?;
        }
        Ok(())
    }
}

/// Copies bytes into a buffer, and returns the whole words' length that they take.
pub(super) fn write(
    gpu: &Gpu,
    belt: &mut StagingBelt,
    encoder: &mut wgpu::CommandEncoder,
    (buffer, start): (&wgpu::Buffer, u64),
    bytes: &[u8],
) -> Result<u64> {
    const WORD: BufferSize = BufferSize::new(4).unwrap();
    let Some(size) = BufferSize::new(bytes.len().next_multiple_of(4) as u64) else {
        return Ok(0);
    };
    // The belt's own `write_buffer` panics if the device has been lost.
    let staged = belt.allocate(size, WORD);
    staged
        .get_mapped_range_mut()
        .map_err(|error| gpu.failed(error))?
        .slice(..bytes.len())
        .copy_from_slice(bytes);
    encoder.copy_buffer_to_buffer(staged.buffer(), staged.offset(), buffer, start, size.get());
    Ok(size.get())
}
