//! Frames on a device: wrapping them, copying them there, and fetching them.
//!
//! A frame is made only once its pixels are complete. So no reader needs to know which stream
//! wrote it.

use std::any::Any;
use std::sync::Arc;

use cudarc::driver::result;

use super::Device;
use super::layout::FrameLayout;
use super::memory::Memory;
use crate::frame::{DevicePixels, DevicePlane, Plane, Planes, VideoFormat, VideoFrame};
use crate::{Error, Result};

/// A picture in a device's memory.
struct OwnedPlanes {
    device: Device,
    format: VideoFormat,
    planes: Vec<DevicePlane>,
    /// What keeps the memory alive.
    _owner: Box<dyn Any + Send + Sync>,
}

impl DevicePixels for OwnedPlanes {
    fn device(&self) -> usize {
        self.device.number()
    }

    fn planes(&self) -> &[DevicePlane] {
        &self.planes
    }

    fn read(&self, plane: usize, start: usize, bytes: &mut [u8]) -> Result<()> {
        let DevicePlane { address, stride } = self.planes[plane];
        assert!(start + bytes.len() <= self.format.plane_length(plane, stride));
        self.device.copy_and_wait("reading a pixel", |stream| {
            // SAFETY: the bytes lie within the plane, and the wait ends the copy while `bytes` is
            // still borrowed.
            unsafe { result::memcpy_dtoh_async(bytes, address + start as u64, stream) }
        })
    }

    fn download(&self) -> Result<Arc<dyn Planes>> {
        // SAFETY: the planes fit the format, and the owner keeps them.
        let copy = unsafe { self.device.download(&self.format, &self.planes) }?;
        Ok(Arc::new(copy))
    }
}

/// A device's picture in host memory.
pub(super) struct DownloadedPlanes {
    layout: FrameLayout,
    bytes: Vec<u8>,
}

impl Planes for DownloadedPlanes {
    fn plane(&self, index: usize) -> Plane<'_> {
        let plane = &self.layout.planes[index];
        Plane {
            data: &self.bytes[plane.range()],
            stride: plane.stride,
        }
    }
}

/// Fails unless there is a plane for each of the format's, whose rows fit their stride and whose
/// samples are aligned.
pub(super) fn check_planes(format: &VideoFormat, planes: &[DevicePlane]) -> Result<()> {
    let wanted = format.pixels.planes();
    if planes.len() != wanted {
        return Err(Error::usage(format!(
            "this pixel format has {wanted} planes, but {} were given",
            planes.len()
        )));
    }
    for (index, plane) in planes.iter().enumerate() {
        format.check_plane(index, usize::MAX, plane.stride)?;
        // A kernel that reads a misaligned sample leaves the device unusable.
        let sample_bytes = format.pixels.sample_bytes() as u64;
        if plane.address == 0 || !plane.address.is_multiple_of(sample_bytes) {
            return Err(Error::usage(format!(
                "plane {index} cannot be at {:#x}, since its samples have {sample_bytes} bytes",
                plane.address
            )));
        }
    }
    Ok(())
}

impl Device {
    /// Wraps memory on this device as a frame, without copying it. `owner` is dropped with the
    /// last clone of the frame.
    ///
    /// Fails if the planes do not fit the format.
    ///
    /// # Safety
    ///
    /// Each plane must lie in memory of this device's primary context, from its first sample to
    /// its last. That memory must be completely written, and stay as it is while `owner` lives.
    pub unsafe fn wrap_frame(
        &self,
        format: VideoFormat,
        planes: &[DevicePlane],
        owner: impl Send + Sync + 'static,
    ) -> Result<VideoFrame> {
        check_planes(&format, planes)?;
        let pixels = OwnedPlanes {
            device: self.clone(),
            format,
            planes: planes.to_vec(),
            _owner: Box::new(owner),
        };
        Ok(VideoFrame::on_device(format, Arc::new(pixels)))
    }

    /// Copies a frame to this device, and waits for that. One that is there already is not copied.
    pub fn upload(&self, frame: &VideoFrame) -> Result<VideoFrame> {
        if frame.device() == Some(self.number()) {
            return Ok(frame.clone());
        }
        let frame = frame.to_host()?;
        let layout = FrameLayout::of(&frame);
        let memory = Memory::new(self, layout.bytes(), "a frame")?;
        let planes = layout.at(memory.address);

        self.copy_and_wait("uploading a frame", |stream| {
            for (plane, bytes) in planes.iter().zip(frame.plane_bytes()) {
                // SAFETY: the memory was laid out for these planes, and the wait ends the copies
                // while both sides are still there.
                unsafe { result::memcpy_htod_async(plane.address, bytes, stream) }?;
            }
            Ok(())
        })?;
        // SAFETY: the planes are in `memory`, which has been written and has no other owner.
        unsafe { self.wrap_frame(*frame.format(), &planes, memory) }
    }

    /// Copies a picture to host memory, after the work that is on this device's stream.
    ///
    /// # Safety
    ///
    /// The planes must have passed [`check_planes`], and lie in this device's memory.
    pub(super) unsafe fn download(
        &self,
        format: &VideoFormat,
        planes: &[DevicePlane],
    ) -> Result<DownloadedPlanes> {
        let layout = FrameLayout::new(format, planes.iter().map(|plane| plane.stride));
        let mut bytes = vec![0; layout.bytes()];
        self.copy_and_wait("reading a frame back", |stream| {
            for (from, to) in planes.iter().zip(&layout.planes) {
                // SAFETY: the caller vouches for the source, which is as long as this range. The
                // wait ends the copies before `bytes` is moved.
                unsafe { result::memcpy_dtoh_async(&mut bytes[to.range()], from.address, stream) }?;
            }
            Ok(())
        })?;
        Ok(DownloadedPlanes { layout, bytes })
    }
}
