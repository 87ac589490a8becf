//! Memory that another API has allocated on the same card.

use cudarc::driver::result::{self, external_memory};
use cudarc::driver::sys;

use super::Device;
use crate::Result;
use crate::frame::VideoFrame;

/// Memory that Vulkan has exported, as CUDA sees it.
pub(crate) struct ImportedMemory {
    handle: sys::CUexternalMemory,
    /// It is 0 until the memory is mapped.
    address: sys::CUdeviceptr,
    bytes: u64,
    device: Device,
}

/// A frame on the device, and the byte at which each of its planes is to begin.
pub(crate) struct FrameCopy<'a> {
    pub frame: &'a VideoFrame,
    pub plane_starts: [u64; 4],
}

impl ImportedMemory {
    /// Imports an allocation of exactly this many bytes, from the card of `device`.
    #[cfg(target_os = "linux")]
    pub fn new(device: &Device, file: std::os::fd::OwnedFd, bytes: u64) -> Result<Self> {
        use std::os::fd::{AsRawFd, IntoRawFd};

        device.call("importing Vulkan's memory", || {
            // SAFETY: the descriptor is open, and the driver checks what it stands for.
            let handle = unsafe {
                external_memory::import_external_memory_opaque_fd(file.as_raw_fd(), bytes)
            }?;
            // After a successful import, the descriptor is the driver's to close.
            let _ = file.into_raw_fd();

            // Made at once, so that the import is undone if mapping fails.
            let mut memory = Self {
                handle,
                address: 0,
                bytes,
                device: device.clone(),
            };
            // SAFETY: the range is the whole of what was imported.
            memory.address = unsafe { external_memory::get_mapped_buffer(handle, 0, bytes) }?;
            Ok(memory)
        })
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    /// Copies frames into it, and waits for that. Panics if one is elsewhere, or does not fit.
    pub fn write_frames(&self, copies: &[FrameCopy<'_>]) -> Result<()> {
        self.device.copy_and_wait("sharing frames", |stream| {
            for FrameCopy {
                frame,
                plane_starts,
            } in copies
            {
                assert_eq!(frame.device(), Some(self.device.number()));
                let planes = frame.device_planes().unwrap_or_default();
                for (index, (plane, start)) in planes.iter().zip(plane_starts).enumerate() {
                    let length = frame.plane_length(index);
                    assert!(start + length as u64 <= self.bytes);
                    let to = self.address + start;
                    // SAFETY: both ranges are in this device's memory, and the wait ends the
                    // copies while the frames are still borrowed.
                    unsafe { result::memcpy_dtod_async(to, plane.address, length, stream) }?;
                }
            }
            Ok(())
        })
    }
}

impl Drop for ImportedMemory {
    fn drop(&mut self) {
        // After a fault nothing can be freed, and nothing need be.
        let _ = self.device.call("freeing memory", || {
            if self.address != 0 {
                // SAFETY: this is the mapping's one owner, and no work on it is under way.
                unsafe { result::free_sync(self.address) }?;
            }
            // SAFETY: this is the import's one owner, and its mapping has been freed.
            unsafe { external_memory::destroy_external_memory(self.handle) }
        });
    }
}

// SAFETY: the driver's handles may be used from any thread on which their context is current.
unsafe impl Send for ImportedMemory {}
// SAFETY: as above.
unsafe impl Sync for ImportedMemory {}
