//! FFmpeg's NVDEC decoders, on a device's primary context.
//!
//! Left to itself, FFmpeg makes a context of its own, whose memory no kernel of ours can read. Its
//! option for the primary context fails once another library has started that with other flags.
//!
//! FFmpeg's own copies of such frames are not used either. In version 5.1 they report success
//! after failing, and leave out the last row of chroma where the height is odd.

use std::ffi::c_void;

use ffmpeg_next::frame;

use super::ffi::AVHWDeviceType::AV_HWDEVICE_TYPE_CUDA;
use super::hardware::DeviceReference;
use super::pixel_format::ReadableFormat;
use super::{check, ffi, fields, hardware};
use crate::cuda::{Device, SurfaceCopier};
use crate::frame::{DevicePlane, PixelFormat, VideoFormat, VideoFrame};
use crate::{Error, ErrorKind, Result, Size};

/// The public fields of `AVCUDADeviceContext`. Its header needs NVIDIA's toolkit, so the bindings
/// lack it.
#[repr(C)]
struct CudaDeviceContext {
    context: *mut c_void,
    stream: *mut c_void,
}

/// A device context for one decoder to own. It carries the copier of that decoder's frames.
pub(super) fn device_context(device: &Device) -> Result<DeviceReference> {
    let copier = Box::new(SurfaceCopier::new(device)?);
    // SAFETY: this only allocates.
    let reference = unsafe { ffi::av_hwdevice_ctx_alloc(AV_HWDEVICE_TYPE_CUDA) };
    let reference = DeviceReference::owning(reference)?;

    // SAFETY: the reference is to a device context for CUDA, which has no other user yet. FFmpeg
    // calls `free` once it has finished with the stream and the context, which the copier keeps.
    let code = unsafe {
        let context = &mut *(*reference.as_ptr()).data.cast::<ffi::AVHWDeviceContext>();
        *context.hwctx.cast() = CudaDeviceContext {
            context: device.context_handle(),
            stream: copier.stream(),
        };
        context.user_opaque = Box::into_raw(copier).cast();
        context.free = Some(drop_copier);
        ffi::av_hwdevice_ctx_init(reference.as_ptr())
    };
    check(code).map_err(|error| {
        let message = format!("FFmpeg cannot use {device}; update the driver, or choose none");
        Error::new(ErrorKind::Gpu, message).with_source(error)
    })?;
    Ok(reference)
}

unsafe extern "C" fn drop_copier(context: *mut ffi::AVHWDeviceContext) {
    // SAFETY: `device_context` has put a boxed copier there, and FFmpeg calls this once.
    drop(unsafe { Box::from_raw((*context).user_opaque.cast::<SurfaceCopier>()) });
}

/// A picture that is still on one of NVDEC's surfaces.
pub(crate) struct Surface<'a> {
    copier: &'a SurfaceCopier,
    /// Its size and layout, which `planes` fit.
    pub size: Size,
    pub pixels: PixelFormat,
    planes: Vec<DevicePlane>,
}

impl<'a> Surface<'a> {
    /// `None` unless NVDEC has decoded the frame, into a format that can be read.
    pub fn of(frame: &'a frame::Video) -> Option<Self> {
        let pool = hardware::pool_of(frame)?;
        // SAFETY: a pool keeps its device context alive.
        let device_context = unsafe { &*pool.device_ctx };
        if device_context.type_ != AV_HWDEVICE_TYPE_CUDA {
            return None;
        }
        // SAFETY: every device context for CUDA is made by `device_context`.
        let copier = unsafe { &*device_context.user_opaque.cast::<SurfaceCopier>() };
        let pixels = ReadableFormat::new(pool.sw_format)?.pixels();

        // FFmpeg has cropped a device's frame at the right and the bottom, but no more.
        let fields = fields::of_frame(frame);
        let corner = [fields.crop_left as u32, fields.crop_top as u32];
        let size = Size::new(frame.width() - corner[0], frame.height() - corner[1]);
        let luma = DevicePlane {
            address: fields.data[0] as u64,
            stride: fields.linesize[0] as usize,
        };
        let planes = surface_planes(pixels, luma, fields.data[1] as u64, corner);
        Some(Self {
            copier,
            size,
            pixels,
            planes,
        })
    }

    /// A copy of the picture, which is on the device if `stays_on_device`.
    ///
    /// Its size and layout are the surface's, whatever `format` says.
    pub fn copy(&self, format: VideoFormat, stays_on_device: bool) -> Result<VideoFrame> {
        let format = VideoFormat {
            size: self.size,
            pixels: self.pixels,
            ..format
        };
        // SAFETY: the planes are those of a frame that is still borrowed, and FFmpeg has had them
        // written on the copier's stream.
        unsafe {
            if stays_on_device {
                self.copier.to_device(format, &self.planes)
            } else {
                self.copier.to_host(format, &self.planes)
            }
        }
    }
}

/// The planes of a surface from the pixel `corner` on. FFmpeg says that the second of them begins
/// at `stated_second`.
fn surface_planes(
    pixels: PixelFormat,
    luma: DevicePlane,
    stated_second: u64,
    corner: [u32; 2],
) -> Vec<DevicePlane> {
    // NVDEC rounds the height of a plane up to an even number, which FFmpeg does not allow for.
    let stride = luma.stride as u64;
    let plane_bytes = (stated_second - luma.address).next_multiple_of(2 * stride);

    let mut planes = Vec::new();
    for index in 0..pixels.planes() {
        let cut_off = Size::new(corner[0], corner[1]);
        let (left_bytes, top_rows) = pixels.plane_shape(index, cut_off);
        let start = luma.address + index as u64 * plane_bytes;
        planes.push(DevicePlane {
            address: start + top_rows as u64 * stride + left_bytes as u64,
            stride: luma.stride,
        });
    }
    planes
}

#[cfg(test)]
mod tests {
    use super::*;

    const LUMA: DevicePlane = DevicePlane {
        address: 10_000,
        stride: 100,
    };

    fn addresses(pixels: PixelFormat, stated_second: u64, corner: [u32; 2]) -> Vec<u64> {
        let planes = surface_planes(pixels, LUMA, stated_second, corner);
        planes.iter().map(|plane| plane.address).collect()
    }

    #[test]
    fn chroma_begins_after_an_even_number_of_rows() {
        // Six rows, and then five.
        let nv12 = PixelFormat::NV12;
        assert_eq!(addresses(nv12, 10_600, [0, 0]), [10_000, 10_600]);
        assert_eq!(addresses(nv12, 10_500, [0, 0]), [10_000, 10_600]);
        let planar = addresses(PixelFormat::I444, 10_500, [0, 0]);
        assert_eq!(planar, [10_000, 10_600, 11_200]);
    }

    #[test]
    fn cropping_moves_each_plane_by_its_own_samples() {
        // Chroma loses one row, and two pairs of samples.
        let cropped = addresses(PixelFormat::NV12, 10_600, [4, 2]);
        assert_eq!(cropped, [10_204, 10_704]);
    }
}
