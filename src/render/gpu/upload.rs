//! Frames on the device. Each goes up once, as decoded, into a buffer that an earlier frame has
//! left. One that CUDA holds on the same card is copied within the card instead.

use wgpu::util::StagingBelt;
use wgpu::{BufferSize, BufferUsages};

use super::device::Gpu;
#[cfg(feature = "cuda")]
use super::sharing::CudaLink;
use super::uniforms::PlaneStarts;
use crate::Result;
#[cfg(feature = "cuda")]
use crate::frame::HostFallback;
use crate::frame::VideoFrame;

/// Shaders read, and the device copies, whole words of this many bytes.
pub(super) const WORD_BYTES: usize = 4;

/// A buffer is freed after this many scenes without a use.
const MAX_IDLE_SCENES: u64 = 64;

/// Labels change size with their text, so buffers are rounded up to leave them room to grow.
const BUFFER_GRANULARITY: u64 = 1 << 16;

/// The least that is allocated at a time for staging.
const STAGING_CHUNK_BYTES: u64 = 1 << 20;

/// How a frame lies in a buffer: its planes one after another, each with its own stride.
pub(super) struct BufferLayout {
    pub plane_starts: PlaneStarts,
    pub size: u64,
}

impl BufferLayout {
    pub fn of(frame: &VideoFrame) -> Self {
        let mut plane_starts = PlaneStarts::default();
        let mut size = 0;
        let plane_count = frame.format().pixels.planes();
        for (plane, start) in plane_starts.iter_mut().enumerate().take(plane_count) {
            *start = size as u32;
            size += in_whole_words(frame.plane_length(plane));
        }
        Self { plane_starts, size }
    }
}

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
    #[cfg(feature = "cuda")]
    pub cuda: CudaLink,
    #[cfg(feature = "cuda")]
    fallback: HostFallback,
}

impl Uploads {
    pub fn new(gpu: &Gpu, layout: &wgpu::BindGroupLayout) -> Self {
        Self {
            gpu: gpu.clone(),
            layout: layout.clone(),
            slots: Vec::new(),
            scene_number: 0,
            #[cfg(feature = "cuda")]
            cuda: CudaLink::new(gpu),
            #[cfg(feature = "cuda")]
            fallback: HostFallback::default(),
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

        let mut new_frames = frames.to_vec();
        new_frames.retain(|frame| self.find(frame).is_none());
        new_frames.sort_by_key(|frame| frame.id());
        new_frames.dedup_by_key(|frame| frame.id());

        let recorded = self.record_copies(&new_frames, staging, encoder);
        if recorded.is_err() {
            // The commands will not be submitted, so no slot gets the frame that it was to hold.
            self.slots.clear();
        }
        recorded
    }

    pub fn find(&self, frame: &VideoFrame) -> Option<&Upload> {
        self.slots.iter().find(|slot| slot.frame_id == frame.id())
    }

    fn record_copies(
        &mut self,
        frames: &[&VideoFrame],
        staging: &mut Staging,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<()> {
        #[cfg(feature = "cuda")]
        for frame in self.take_from_cuda(frames, encoder)? {
            self.upload(&frame, staging, encoder)?;
        }
        for frame in frames.iter().filter(|frame| frame.device().is_none()) {
            self.upload(frame, staging, encoder)?;
        }
        Ok(())
    }

    /// Records the copies of those frames that CUDA holds on this card. Frames on a CUDA device
    /// that cannot be had like that are returned in host memory.
    #[cfg(feature = "cuda")]
    fn take_from_cuda(
        &mut self,
        frames: &[&VideoFrame],
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<Vec<VideoFrame>> {
        let shared_frames = self.cuda.share(frames, encoder)?;
        let mut fetched = Vec::new();
        for frame in frames.iter().filter(|frame| frame.device().is_some()) {
            let Some(shared) = shared_frames.iter().find(|it| it.frame_id == frame.id()) else {
                fetched.push(self.fallback.fetch(frame, self.cuda.obstacle())?);
                continue;
            };
            let size = BufferLayout::of(frame).size;
            let slot = self.claim_slot(frame)?;
            encoder.copy_buffer_to_buffer(&shared.buffer, shared.offset, &slot.buffer, 0, size);
        }
        Ok(fetched)
    }

    /// Records the copy of a frame that is in host memory.
    fn upload(
        &mut self,
        frame: &VideoFrame,
        staging: &mut Staging,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<()> {
        let slot = self.claim_slot(frame)?;
        for (bytes, start) in frame.plane_bytes().zip(slot.plane_starts) {
            staging.write(encoder, bytes, &slot.buffer, start.into())?;
        }
        Ok(())
    }

    /// A slot that counts as holding the frame, for the caller to fill.
    fn claim_slot(&mut self, frame: &VideoFrame) -> Result<&Upload> {
        let layout = BufferLayout::of(frame);
        let index = match self.smallest_free_slot(layout.size) {
            Some(index) => index,
            None => self.add_slot(layout.size)?,
        };
        let slot = &mut self.slots[index];
        slot.frame_id = frame.id();
        slot.last_used = self.scene_number;
        slot.plane_starts = layout.plane_starts;
        Ok(slot)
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
        let Some(size) = BufferSize::new(in_whole_words(bytes.len())) else {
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

/// A number of bytes, rounded up to whole words.
fn in_whole_words(bytes: usize) -> u64 {
    bytes.next_multiple_of(WORD_BYTES) as u64
}
