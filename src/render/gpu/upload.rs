//! Frames on the device. Each goes up once, as decoded, into a buffer that an earlier frame has
//! left.

use wgpu::util::StagingBelt;
use wgpu::{BufferSize, BufferUsages};

use super::device::Gpu;
use super::uniforms::PlaneStarts;
use crate::Result;
use crate::frame::VideoFrame;

/// Shaders read, and the device copies, whole words of this many bytes.
pub(super) const WORD_BYTES: usize = 4;

/// A buffer is freed after this many scenes without a use.
const MAX_IDLE_SCENES: u64 = 64;

/// Labels change size with their text, so buffers are rounded up to leave them room to grow.
const BUFFER_GRANULARITY: u64 = 1 << 16;

/// The least that is allocated at a time for staging.
const STAGING_CHUNK_BYTES: u64 = 1 << 20;

/// A buffer on the device, and the frame that it holds.
pub(super) struct Upload {
    frame_id: u64,
    /// The number of the scene that last used it.
    last_used: u64,
    buffer: wgpu::Buffer,
    pub bind_group: wgpu::BindGroup,
    pub plane_starts: PlaneStarts,
}

pub(super) struct Uploads {
    gpu: Gpu,
    layout: wgpu::BindGroupLayout,
    slots: Vec<Upload>,
    scene_number: u64,
}

impl Uploads {
    pub fn new(gpu: &Gpu, layout: &wgpu::BindGroupLayout) -> Self {
        Self {
            gpu: gpu.clone(),
            layout: layout.clone(),
            slots: Vec::new(),
            scene_number: 0,
        }
    }

    /// Puts the frames of the next scene on the device, unless they are there.
    pub fn prepare(
        &mut self,
        frames: &[&VideoFrame],
        staging: &mut Staging,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<()> {
        // The frames that stay are claimed first, so that no new frame takes their buffers.
        self.scene_number += 1;
        for slot in &mut self.slots {
            if frames.iter().any(|frame| frame.id() == slot.frame_id) {
                slot.last_used = self.scene_number;
            }
        }
        self.slots
            .retain(|slot| self.scene_number - slot.last_used < MAX_IDLE_SCENES);

        for frame in frames {
            if self.find(frame).is_none() {
                self.upload(frame, staging, encoder)?;
            }
        }
        Ok(())
    }

    pub fn find(&self, frame: &VideoFrame) -> Option<&Upload> {
        self.slots.iter().find(|slot| slot.frame_id == frame.id())
    }

    fn upload(
        &mut self,
        frame: &VideoFrame,
        staging: &mut Staging,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<()> {
        let size = frame.plane_bytes().map(padded_length).sum();
        let index = match self.smallest_free_slot(size) {
            Some(index) => index,
            None => self.add_slot(size)?,
        };
        let slot = &mut self.slots[index];
        slot.frame_id = frame.id();
        slot.last_used = self.scene_number;

        let mut start = 0;
        for (plane, bytes) in frame.plane_bytes().enumerate() {
            slot.plane_starts[plane] = start as u32;
            staging.write(encoder, bytes, &slot.buffer, start)?;
            start += padded_length(bytes);
        }
        Ok(())
    }

    /// The index of the smallest slot that holds `size` bytes and that this scene does not use.
    fn smallest_free_slot(&self, size: u64) -> Option<usize> {
        let is_free = |slot: &Upload| slot.last_used < self.scene_number;
        let slots = self.slots.iter().enumerate();
        let candidates = slots.filter(|(_, slot)| is_free(slot) && slot.buffer.size() >= size);
        let (index, _) = candidates.min_by_key(|(_, slot)| slot.buffer.size())?;
        Some(index)
    }

    /// Adds a slot for the caller to fill, and returns its index.
    fn add_slot(&mut self, size: u64) -> Result<usize> {
        let size = size.next_multiple_of(BUFFER_GRANULARITY);
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_DST;
        let buffer = self.gpu.create_buffer("frame", size, usage)?;
        let resources = [buffer.as_entire_binding()];
        let bind_group = self.gpu.create_bind_group(&self.layout, &resources);

        self.slots.push(Upload {
            frame_id: 0,
            last_used: 0,
            buffer,
            bind_group,
            plane_starts: [0; 4],
        });
        Ok(self.slots.len() - 1)
    }
}

/// Memory that the host writes and the device copies from. It is used again from scene to scene.
pub(super) struct Staging {
    gpu: Gpu,
    belt: StagingBelt,
}

impl Staging {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            gpu: gpu.clone(),
            belt: StagingBelt::new(gpu.device.clone(), STAGING_CHUNK_BYTES),
        }
    }

    /// Records a copy of `bytes` to `offset` in a buffer. Their length is padded to whole words.
    pub fn write(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        bytes: &[u8],
        buffer: &wgpu::Buffer,
        offset: u64,
    ) -> Result<()> {
        const ALIGNMENT: BufferSize = BufferSize::new(WORD_BYTES as u64).unwrap();
        let Some(size) = BufferSize::new(padded_length(bytes)) else {
            return Ok(());
        };

        // The belt's own `write_buffer` does the same, but panics if the device has been lost.
        let staged = self.belt.allocate(size, ALIGNMENT);
        let mapped = staged.get_mapped_range_mut();
        let mut mapped = mapped.map_err(|error| self.gpu.failed(error))?;
        mapped.slice(..bytes.len()).copy_from_slice(bytes);
        drop(mapped);

        encoder.copy_buffer_to_buffer(staged.buffer(), staged.offset(), buffer, offset, size.get());
        Ok(())
    }

    /// Hands what has been written to the device.
    pub fn before_submission(&mut self) {
        self.belt.finish();
    }

    /// Asks for that memory back, once the device has copied from it.
    pub fn after_submission(&mut self) {
        self.belt.recall();
    }
}

/// The length of some bytes, rounded up to whole words.
fn padded_length(bytes: &[u8]) -> u64 {
    bytes.len().next_multiple_of(WORD_BYTES) as u64
}
