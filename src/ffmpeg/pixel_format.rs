//! FFmpeg's pixel formats in the library's terms.

use std::ffi::CString;

use ffmpeg_next::frame;

use super::ffi::{self, AVPixelFormat};
use super::{fields, hardware, text};
use crate::Size;
use crate::frame::{ColorModel, Component, PixelFormat, Range, VideoFormat};

/// The renderers cannot read a format that has any of these flags.
const UNREADABLE_FLAGS: i32 = ffi::AV_PIX_FMT_FLAG_BE
    | ffi::AV_PIX_FMT_FLAG_PAL
    | ffi::AV_PIX_FMT_FLAG_BITSTREAM
    | ffi::AV_PIX_FMT_FLAG_HWACCEL
    | ffi::AV_PIX_FMT_FLAG_BAYER
    | ffi::AV_PIX_FMT_FLAG_FLOAT;

/// One of FFmpeg's pixel formats that the renderers can read as it is.
///
/// Its fields are private, because unsafe code relies on their describing the same layout.
#[derive(Clone, Copy)]
pub(crate) struct ReadableFormat {
    id: AVPixelFormat,
    pixels: PixelFormat,
}

impl ReadableFormat {
    /// The frame's own format if that is readable, and otherwise one that loses nothing of it.
    pub fn for_frame(frame: &frame::Video) -> Option<Self> {
        let stored = of_frame(frame);
        if let Some(readable) = Self::new(stored) {
            return Some(readable);
        }

        // SAFETY: this only looks the format up in a static table.
        let byte_swapped = unsafe { ffi::av_pix_fmt_swap_endianness(stored) };
        if let Some(readable) = Self::new(byte_swapped) {
            return Some(readable);
        }

        Self::new(lossless_substitute(stored)?)
    }

    pub(super) fn new(id: AVPixelFormat) -> Option<Self> {
        let pixels = describe(id)?;
        Some(Self { id, pixels })
    }

    pub(super) fn id(self) -> AVPixelFormat {
        self.id
    }

    pub fn pixels(self) -> PixelFormat {
        self.pixels
    }
}

pub(super) fn of_frame(frame: &frame::Video) -> AVPixelFormat {
    let format = fields::of_frame(frame).format;
    // SAFETY: FFmpeg sets a picture's format from this enumeration.
    unsafe { std::mem::transmute::<i32, AVPixelFormat>(format) }
}

/// FFmpeg's name for the pixel format that a frame has, or will have, in host memory.
pub(crate) fn name_on_host(frame: &frame::Video) -> String {
    let format = match hardware::pool_of(frame) {
        Some(pool) => pool.sw_format,
        None => of_frame(frame),
    };
    name(format)
}

fn name(format: AVPixelFormat) -> String {
    // SAFETY: a format's name is null or a static C string.
    unsafe { text(ffi::av_get_pix_fmt_name(format)) }
}

/// FFmpeg's name for the layout of one of the library's pictures.
pub(crate) fn name_of(format: &VideoFormat) -> String {
    name(id_of(format).unwrap_or(AVPixelFormat::AV_PIX_FMT_NONE))
}

/// FFmpeg's format for one of the library's pictures, or for the floats that it shows.
pub(super) fn id_of(format: &VideoFormat) -> Option<AVPixelFormat> {
    if format.pixels.is_float_depth() {
        return Some(AVPixelFormat::AV_PIX_FMT_GRAYF32LE);
    }
    let mut entry = std::ptr::null();
    let all = std::iter::from_fn(|| {
        // SAFETY: the entry is null or one of a static table's.
        unsafe {
            entry = ffi::av_pix_fmt_desc_next(entry);
            (!entry.is_null()).then(|| ffi::av_pix_fmt_desc_get_id(entry))
        }
    });
    // Many filters know that a picture has the full range only by these formats.
    let is_full_range = format.color.range == Range::Full;
    all.filter(|&id| describe(id) == Some(format.pixels))
        .min_by_key(|&id| name(id).starts_with("yuvj") != is_full_range)
}

/// The bytes of a picture without padding, if FFmpeg has a format of this name in host memory.
pub(crate) fn frame_bytes(name: &str, size: Size) -> Option<u64> {
    let name = CString::new(name).ok()?;
    super::init();
    // SAFETY: the name is a C string. An unknown format or an impossible size gives an error code.
    let bytes = unsafe {
        let format = ffi::av_get_pix_fmt(name.as_ptr());
        ffi::av_image_get_buffer_size(format, size.width as i32, size.height as i32, 1)
    };
    u64::try_from(bytes).ok().filter(|&bytes| bytes > 0)
}

pub(crate) fn is_floating_point(frame: &frame::Video) -> bool {
    let descriptor = descriptor(of_frame(frame));
    descriptor.is_some_and(|descriptor| has_any_flag(descriptor, ffi::AV_PIX_FMT_FLAG_FLOAT))
}

/// The values of a picture of grey floats, row after row. Any other picture gives `None`.
pub(crate) fn grey_floats(frame: &frame::Video) -> Option<Vec<f32>> {
    let read = match of_frame(frame) {
        AVPixelFormat::AV_PIX_FMT_GRAYF32LE => f32::from_le_bytes,
        AVPixelFormat::AV_PIX_FMT_GRAYF32BE => f32::from_be_bytes,
        _ => return None,
    };
    let stored = fields::of_frame(frame);
    let width = frame.width() as usize;
    let mut values = Vec::with_capacity(width * frame.height() as usize);
    for y in 0..frame.height() as isize {
        // SAFETY: a frame of this format has a row of `width` floats at each multiple of its
        // stride, which may be negative.
        let row = unsafe {
            let start = stored.data[0].offset(y * stored.linesize[0] as isize);
            std::slice::from_raw_parts(start.cast::<[u8; 4]>(), width)
        };
        values.extend(row.iter().copied().map(read));
    }
    Some(values)
}

fn descriptor(format: AVPixelFormat) -> Option<&'static ffi::AVPixFmtDescriptor> {
    // SAFETY: the result is null or an entry of a static table.
    unsafe { ffi::av_pix_fmt_desc_get(format).as_ref() }
}

fn has_any_flag(descriptor: &ffi::AVPixFmtDescriptor, flags: i32) -> bool {
    descriptor.flags & flags as u64 != 0
}

/// Whether it is digital cinema's XYZ, whose descriptor looks like that of YUV.
fn is_xyz(format: AVPixelFormat) -> bool {
    matches!(
        format,
        AVPixelFormat::AV_PIX_FMT_XYZ12LE | AVPixelFormat::AV_PIX_FMT_XYZ12BE
    )
}

/// The same format in the library's terms, if the renderers can read it as it is.
fn describe(format: AVPixelFormat) -> Option<PixelFormat> {
    let descriptor = descriptor(format)?;
    if has_any_flag(descriptor, UNREADABLE_FLAGS) || is_xyz(format) {
        return None;
    }

    // The library's formats have one depth for all components, which RGB565, for one, has not.
    let parts = descriptor.comp.get(..descriptor.nb_components.into())?;
    let first = parts.first()?;
    let is_uniform = parts
        .iter()
        .all(|part| part.depth == first.depth && part.shift == first.shift);
    if !is_uniform {
        return None;
    }

    // Grey has a second component if it has alpha.
    let model = if parts.len() <= 2 {
        ColorModel::Gray
    } else if has_any_flag(descriptor, ffi::AV_PIX_FMT_FLAG_RGB) {
        ColorModel::Rgb
    } else {
        ColorModel::Yuv
    };
    let components: Vec<Component> = parts
        .iter()
        .map(|part| Component {
            plane: part.plane as u8,
            offset: part.offset as u8,
            step: part.step as u8,
        })
        .collect();
    let chroma_shift = (descriptor.log2_chroma_w, descriptor.log2_chroma_h);
    let bits = first.depth as u8;
    let shift = first.shift as u8;
    PixelFormat::new(model, &components, chroma_shift, bits, shift).ok()
}

/// A common format that can hold everything that this one can.
fn lossless_substitute(format: AVPixelFormat) -> Option<AVPixelFormat> {
    let descriptor = descriptor(format)?;
    let is_rgb = has_any_flag(descriptor, ffi::AV_PIX_FMT_FLAG_RGB);
    let is_yuv = descriptor.nb_components >= 3 && !is_rgb && !is_xyz(format);
    let has_alpha = has_any_flag(descriptor, ffi::AV_PIX_FMT_FLAG_ALPHA);
    // A Bayer pattern's components share the bits of a sample between them.
    let is_bayer = has_any_flag(descriptor, ffi::AV_PIX_FMT_FLAG_BAYER);
    let is_deep = descriptor.comp[0].depth > 8 || (is_bayer && descriptor.comp[0].step > 1);

    let substitute = if is_deep && descriptor.nb_components == 1 {
        AVPixelFormat::AV_PIX_FMT_GRAY16LE
    } else if is_yuv && has_alpha {
        AVPixelFormat::AV_PIX_FMT_YUVA444P16LE
    } else if is_yuv {
        AVPixelFormat::AV_PIX_FMT_YUV444P16LE
    } else if is_deep && has_alpha {
        AVPixelFormat::AV_PIX_FMT_RGBA64LE
    } else if is_deep {
        AVPixelFormat::AV_PIX_FMT_RGB48LE
    } else if has_alpha {
        AVPixelFormat::AV_PIX_FMT_RGBA
    } else {
        AVPixelFormat::AV_PIX_FMT_RGB24
    };
    Some(substitute)
}
