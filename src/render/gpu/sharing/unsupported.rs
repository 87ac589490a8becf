//! What stands for `vulkan.rs` on systems where memory is not shared, so that pictures are copied.

use super::cannot_share;
use crate::Result;
use crate::cuda::{Device, ImportedMemory, Uuid};

pub fn uuid_of_adapter(_: &wgpu::Adapter) -> Option<Uuid> {
    None
}

pub fn uuid_of_device(_: &wgpu::Device) -> Option<Uuid> {
    None
}

pub fn share_buffer(
    _: &wgpu::Device,
    _: &Device,
    _: u64,
) -> Result<(wgpu::Buffer, ImportedMemory)> {
    Err(cannot_share("that takes Linux"))
}
