//! Memory on a device for a renderer to draw on.

use cudarc::driver::sys::{self, CUmemorytype};

use super::Device;
use super::frames::check_planes;
use crate::Result;
use crate::frame::{DevicePlane, Picture, Planes, VideoFormat};

/// Borrowed memory on a device, for
/// [`Renderer::render_on_device`](crate::render::Renderer::render_on_device) to draw on.
#[derive(Debug)]
pub struct DeviceCanvas {
    device: Device,
    format: VideoFormat,
    planes: Vec<DevicePlane>,
}

/// The rows that one plane is copied from.
struct SourceRows {
    memory_type: CUmemorytype,
    address: u64,
    stride: usize,
}

impl DeviceCanvas {
    /// Fails if the planes do not fit the format.
    ///
    /// # Safety
    ///
    /// Each plane must lie in memory of this device's primary context, from its first sample to
    /// its last. Nothing else may use that memory while the canvas lives.
    pub unsafe fn new(
        device: &Device,
        format: VideoFormat,
        planes: &[DevicePlane],
    ) -> Result<Self> {
        check_planes(&format, planes)?;
        Ok(Self {
            device: device.clone(),
            format,
            planes: planes.to_vec(),
        })
    }

    pub(crate) fn device(&self) -> &Device {
        &self.device
    }

    pub(crate) fn format(&self) -> &VideoFormat {
        &self.format
    }

    /// Copies a picture of its format from the host, and waits for that.
    pub(crate) fn upload(&mut self, picture: &Picture) -> Result<()> {
        assert_eq!(*picture.format(), self.format);
        let sources = (0..self.planes.len()).map(|index| {
            let plane = picture.plane(index);
            SourceRows {
                memory_type: CUmemorytype::CU_MEMORYTYPE_HOST,
                address: plane.data.as_ptr().expose_provenance() as u64,
                stride: plane.stride,
            }
        });
        // SAFETY: the picture has this format, and is borrowed until the copies have run.
        unsafe { self.copy(sources) }
    }

    /// Copies a picture from elsewhere on its device, and waits for that.
    ///
    /// # Safety
    ///
    /// The planes must hold a complete picture of its format, in its device's memory.
    pub(crate) unsafe fn copy_from(&mut self, planes: &[DevicePlane]) -> Result<()> {
        let sources = planes.iter().map(|plane| SourceRows {
            memory_type: CUmemorytype::CU_MEMORYTYPE_DEVICE,
            address: plane.address,
            stride: plane.stride,
        });
        // SAFETY: the caller vouches for the sources.
        unsafe { self.copy(sources) }
    }

    /// Copies row by row, which leaves the padding between the canvas's rows alone.
    ///
    /// # Safety
    ///
    /// The sources must hold a picture of its format.
    unsafe fn copy(&self, sources: impl Iterator<Item = SourceRows>) -> Result<()> {
        self.device.copy_and_wait("copying a picture", |stream| {
            for (index, (from, to)) in sources.zip(&self.planes).enumerate() {
                let (row_bytes, rows) = self.format.pixels.plane_shape(index, self.format.size);
                // The driver reads the address that goes with the type of memory.
                let copy = sys::CUDA_MEMCPY2D {
                    srcXInBytes: 0,
                    srcY: 0,
                    srcMemoryType: from.memory_type,
                    srcHost: std::ptr::with_exposed_provenance(from.address as usize),
                    srcDevice: from.address,
                    srcArray: std::ptr::null_mut(),
                    srcPitch: from.stride,
                    dstXInBytes: 0,
                    dstY: 0,
                    dstMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
                    dstHost: std::ptr::null_mut(),
                    dstDevice: to.address,
                    dstArray: std::ptr::null_mut(),
                    dstPitch: to.stride,
                    WidthInBytes: row_bytes,
                    Height: rows,
                };
                // SAFETY: both sides hold this many rows of this many bytes.
                unsafe { sys::cuMemcpy2DAsync_v2(&copy, stream) }.result()?;
            }
            Ok(())
        })
    }
}
