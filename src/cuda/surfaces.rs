//! Taking pictures off a hardware decoder's surfaces.
//!
//! A decoder has only a few surfaces, and fails when all are held. So each picture is copied at
//! once: within the device if it is wanted there, and otherwise to the host.

use std::ffi::c_void;
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};

use cudarc::driver::result;

use super::Device;
use super::frames::check_planes;
use super::layout::FrameLayout;
use super::memory::Memory;
use crate::frame::{DevicePlane, VideoFormat, VideoFrame};
use crate::{ErrorKind, Result};

/// Memory that frames have left. Allocating stalls the whole device, so it is used again.
#[derive(Clone, Default)]
struct FramePool(Arc<Mutex<Vec<Memory>>>);

impl FramePool {
    fn idle(&self) -> MutexGuard<'_, Vec<Memory>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self, device: &Device, bytes: usize) -> Result<PooledMemory> {
        let mut memory = self.idle().pop();
        Memory::reuse(&mut memory, device, bytes, "a decoded frame")?;
        Ok(PooledMemory {
            memory,
            pool: self.clone(),
        })
    }
}

/// A frame's memory, which goes back to its pool when it is dropped.
struct PooledMemory {
    /// It is there until then.
    memory: Option<Memory>,
    pool: FramePool,
}

impl PooledMemory {
    fn address(&self) -> u64 {
        self.memory.as_ref().map_or(0, |memory| memory.address)
    }
}

impl Drop for PooledMemory {
    fn drop(&mut self) {
        self.pool.idle().extend(self.memory.take());
    }
}

/// Copies the pictures of one decoder.
pub(crate) struct SurfaceCopier {
    /// It has a stream of its own, so that no decoder waits for another.
    device: Device,
    pool: FramePool,
    lacks_memory: Once,
}

impl SurfaceCopier {
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            device: device.with_own_stream()?,
            pool: FramePool::default(),
            lacks_memory: Once::new(),
        })
    }

    /// The `CUstream` on which the decoder has to write its surfaces.
    pub fn stream(&self) -> *mut c_void {
        self.device.raw_stream()
    }

    /// Copies a surface to host memory. The surface may be given back afterwards.
    ///
    /// # Safety
    ///
    /// The planes must lie in this device's memory, and be written on [`stream`](Self::stream).
    pub unsafe fn to_host(
        &self,
        format: VideoFormat,
        surface: &[DevicePlane],
    ) -> Result<VideoFrame> {
        check_planes(&format, surface)?;
        // SAFETY: the planes have been checked, and the caller vouches for their memory.
        let planes = unsafe { self.device.download(&format, surface) }?;
        VideoFrame::new(format, planes)
    }

    /// The same, into other memory of the device. If that is full, it goes to the host after all.
    ///
    /// # Safety
    ///
    /// As for [`to_host`](Self::to_host).
    pub unsafe fn to_device(
        &self,
        format: VideoFormat,
        surface: &[DevicePlane],
    ) -> Result<VideoFrame> {
        check_planes(&format, surface)?;
        let layout = FrameLayout::new(&format, surface.iter().map(|plane| plane.stride));
        let memory = match self.pool.take(&self.device, layout.bytes()) {
            Ok(memory) => memory,
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                self.lacks_memory.call_once(|| {
                    let device = &self.device;
                    log::warn!("frames go through host memory while {device} has no room for them");
                });
                // SAFETY: the caller's promise is the same.
                return unsafe { self.to_host(format, surface) };
            }
            Err(error) => return Err(error),
        };

        let start = memory.address();
        self.device.copy_and_wait("copying a frame", |stream| {
            for (from, to) in surface.iter().zip(&layout.planes) {
                let address = start + to.start as u64;
                // SAFETY: the caller vouches for the source, and the memory has this layout.
                unsafe { result::memcpy_dtod_async(address, from.address, to.length, stream) }?;
            }
            Ok(())
        })?;
        // SAFETY: the planes are in `memory`, which has been written, and is not used again before
        // it is dropped.
        unsafe { self.device.wrap_frame(format, &layout.at(start), memory) }
    }
}
