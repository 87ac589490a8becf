//! One buffer, as Vulkan and CUDA each see it.

use std::sync::Arc;

use super::{Gpu, vulkan};
use crate::Result;
use crate::cuda::{Device, ImportedMemory};

/// Sizes are rounded up to this, so that a buffer does for scenes with a few more bytes.
const GRANULARITY: u64 = 1 << 20;

/// A clone stands for a user of the buffer.
#[derive(Clone)]
pub(super) struct SharedBuffer {
    pub memory: Arc<ImportedMemory>,
    pub buffer: wgpu::Buffer,
    /// Each user holds one of these.
    users: Arc<()>,
}

impl SharedBuffer {
    /// `device` has to be the same card as `gpu`.
    pub fn new(gpu: &Gpu, device: &Device, size: u64) -> Result<Self> {
        let size = size.next_multiple_of(GRANULARITY);
        log::debug!("sharing a buffer of {size} bytes between Vulkan and CUDA");
        let (buffer, memory) = vulkan::share_buffer(&gpu.device, device, size)?;
        gpu.check()?;
        Ok(Self {
            memory: Arc::new(memory),
            buffer,
            users: Arc::new(()),
        })
    }

    pub fn is_idle(&self) -> bool {
        Arc::strong_count(&self.users) == 1
    }

    /// Counts as used until the commands of `encoder` have run, or have been dropped.
    pub fn lend_to(&self, encoder: &wgpu::CommandEncoder) {
        let user = self.users.clone();
        encoder.on_submitted_work_done(move || drop(user));
    }
}
