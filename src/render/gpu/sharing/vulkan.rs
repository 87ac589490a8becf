//! The calls to Vulkan that wgpu does not make: naming a card, and exporting memory.

use std::os::fd::{FromRawFd, OwnedFd};

use ash::{khr, vk};
use wgpu::hal::api::Vulkan;
use wgpu::hal::vulkan as hal;

use super::cannot_share;
use crate::cuda::{Device, ImportedMemory, Uuid};
use crate::{Error, Result};

const HANDLE_TYPE: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;

/// A shared buffer is only copied from and to. These two say that to Vulkan and to wgpu.
const VULKAN_USAGE: vk::BufferUsageFlags = vk::BufferUsageFlags::from_raw(
    vk::BufferUsageFlags::TRANSFER_SRC.as_raw() | vk::BufferUsageFlags::TRANSFER_DST.as_raw(),
);
const WGPU_USAGE: wgpu::BufferUsages =
    wgpu::BufferUsages::COPY_SRC.union(wgpu::BufferUsages::COPY_DST);

/// `None` unless Vulkan drives the adapter.
pub fn uuid_of_adapter(adapter: &wgpu::Adapter) -> Option<Uuid> {
    // SAFETY: the adapter is only asked about.
    let adapter = unsafe { adapter.as_hal::<Vulkan>() }?;
    uuid(adapter.shared_instance(), adapter.raw_physical_device())
}

/// `None` unless Vulkan drives the device.
pub fn uuid_of_device(device: &wgpu::Device) -> Option<Uuid> {
    // SAFETY: the device is only asked about.
    let device = unsafe { device.as_hal::<Vulkan>() }?;
    uuid(device.shared_instance(), device.raw_physical_device())
}

fn uuid(shared: &hal::InstanceShared, card: vk::PhysicalDevice) -> Option<Uuid> {
    let instance = shared.raw_instance();
    // SAFETY: the card is one of this instance's.
    let card_version = unsafe { instance.get_physical_device_properties(card) }.api_version;
    if card_version.min(shared.instance_api_version()) < vk::API_VERSION_1_1 {
        return None;
    }

    let mut identity = vk::PhysicalDeviceIDProperties::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut identity);
    // SAFETY: as above, and Vulkan 1.1 has this call.
    unsafe { instance.get_physical_device_properties2(card, &mut properties) };
    Some(identity.device_uuid)
}

/// Makes a buffer of `size` bytes, and gives it as wgpu and as CUDA see it.
///
/// The two devices must have the same UUID.
pub fn share_buffer(
    device: &wgpu::Device,
    cuda_device: &Device,
    size: u64,
) -> Result<(wgpu::Buffer, ImportedMemory)> {
    // SAFETY: nothing of wgpu's own is destroyed or changed through this.
    let raw = unsafe { device.as_hal::<Vulkan>() };
    let raw = raw.ok_or_else(|| cannot_share("the GPU is not driven by Vulkan"))?;
    check_exportable(&raw)?;

    let mut parts = ExportedBuffer {
        device: &raw,
        buffer: vk::Buffer::null(),
        memory: vk::DeviceMemory::null(),
    };
    let allocated_bytes = parts.allocate(size)?;
    let imported = ImportedMemory::new(cuda_device, parts.export()?, allocated_bytes)?;
    let buffer = parts.into_hal(allocated_bytes);
    drop(raw);

    let descriptor = wgpu::BufferDescriptor {
        label: Some("shared with CUDA"),
        size,
        usage: WGPU_USAGE,
        mapped_at_creation: false,
    };
    // SAFETY: the buffer was made on this device with this size and usage. No part of it is read
    // before it has been written.
    let buffer = unsafe { device.create_buffer_from_hal::<Vulkan>(buffer, &descriptor) };
    Ok((buffer, imported))
}

fn check_exportable(device: &hal::Device) -> Result<()> {
    let extensions = device.enabled_device_extensions();
    if !extensions.contains(&khr::external_memory_fd::NAME) {
        return Err(cannot_share("Vulkan lacks VK_KHR_external_memory_fd"));
    }

    let request = vk::PhysicalDeviceExternalBufferInfo::default()
        .usage(VULKAN_USAGE)
        .handle_type(HANDLE_TYPE);
    let mut answer = vk::ExternalBufferProperties::default();
    let instance = device.shared_instance().raw_instance();
    let card = device.raw_physical_device();
    // SAFETY: the card is this instance's. It has a UUID, so it has Vulkan 1.1 and this call.
    unsafe { instance.get_physical_device_external_buffer_properties(card, &request, &mut answer) };

    let features = answer.external_memory_properties.external_memory_features;
    if !features.contains(vk::ExternalMemoryFeatureFlags::EXPORTABLE)
        || features.contains(vk::ExternalMemoryFeatureFlags::DEDICATED_ONLY)
    {
        return Err(cannot_share("Vulkan cannot export a plain buffer's memory"));
    }
    Ok(())
}

/// A buffer that is being made. What there is of it is destroyed, unless it is handed to wgpu.
struct ExportedBuffer<'a> {
    device: &'a hal::Device,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
}

impl ExportedBuffer<'_> {
    /// Makes the buffer and its memory, and gives the memory's size.
    fn allocate(&mut self, size: u64) -> Result<u64> {
        let device = self.device.raw_device();
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(HANDLE_TYPE);
        let buffer_info = vk::BufferCreateInfo::default()
            .size(size)
            .usage(VULKAN_USAGE)
            .push_next(&mut external);
        // SAFETY: the card can export such a buffer.
        self.buffer = unsafe { device.create_buffer(&buffer_info, None) }.map_err(refused)?;

        // SAFETY: the buffer is this device's.
        let needs = unsafe { device.get_buffer_memory_requirements(self.buffer) };
        let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(HANDLE_TYPE);
        let memory_info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(self.local_memory_type(needs.memory_type_bits)?)
            .push_next(&mut export);
        // SAFETY: the type and the size are those that the buffer needs.
        self.memory = unsafe { device.allocate_memory(&memory_info, None) }.map_err(refused)?;
        // SAFETY: as above, and neither has been bound before.
        unsafe { device.bind_buffer_memory(self.buffer, self.memory, 0) }.map_err(refused)?;
        Ok(needs.size)
    }

    /// The first type of memory on the card itself, among those that have their bit in `allowed`.
    fn local_memory_type(&self, allowed: u32) -> Result<u32> {
        let instance = self.device.shared_instance().raw_instance();
        let card = self.device.raw_physical_device();
        // SAFETY: the card is this instance's.
        let properties = unsafe { instance.get_physical_device_memory_properties(card) };

        for (index, memory_type) in (0..).zip(properties.memory_types_as_slice()) {
            let flags = memory_type.property_flags;
            if allowed & (1 << index) != 0 && flags.contains(vk::MemoryPropertyFlags::DEVICE_LOCAL)
            {
                return Ok(index);
            }
        }
        Err(cannot_share("Vulkan exports none of the card's own memory"))
    }

    fn export(&self) -> Result<OwnedFd> {
        let instance = self.device.shared_instance().raw_instance();
        let extension = khr::external_memory_fd::Device::new(instance, self.device.raw_device());
        let request = vk::MemoryGetFdInfoKHR::default()
            .memory(self.memory)
            .handle_type(HANDLE_TYPE);
        // SAFETY: the extension is enabled, and the memory was allocated for this type of handle.
        let descriptor = unsafe { extension.get_memory_fd(&request) }.map_err(refused)?;
        // SAFETY: each call gives a new descriptor, which is the caller's.
        Ok(unsafe { OwnedFd::from_raw_fd(descriptor) })
    }

    fn into_hal(mut self, allocated_bytes: u64) -> hal::Buffer {
        let buffer = std::mem::take(&mut self.buffer);
        let memory = std::mem::take(&mut self.memory);
        // SAFETY: wgpu becomes the one owner of both, and the range is the whole of the memory.
        unsafe { hal::Buffer::from_raw_managed(buffer, memory, 0, allocated_bytes) }
    }
}

impl Drop for ExportedBuffer<'_> {
    fn drop(&mut self) {
        let device = self.device.raw_device();
        // SAFETY: each handle is null, which Vulkan ignores, or one that no command has used.
        unsafe {
            device.destroy_buffer(self.buffer, None);
            device.free_memory(self.memory, None);
        }
    }
}

fn refused(error: vk::Result) -> Error {
    cannot_share(format!("Vulkan failed: {error}")).with_source(error)
}
