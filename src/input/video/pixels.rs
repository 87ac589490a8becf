//! FFmpeg's frames as the library's, without copying unless the format is a rare one.

use std::ptr;

use ffi::{
    AVChromaLocation, AVColorPrimaries, AVColorRange, AVColorSpace, AVColorTransferCharacteristic,
    AVPixelFormat,
};
use ffmpeg_next::{Rational, frame};

use crate::ffmpeg::hardware;
use crate::ffmpeg::{self, ffi};
use crate::frame::{
    Color, ColorModel, Component, Matrix, Orientation, PixelFormat, Plane, Planes, Primaries, Range,
};
use crate::frame::{Siting, Transfer, VideoFormat, VideoFrame};
use crate::input::Source;
use crate::{Error, Result, Size};

pub(crate) fn raw(frame: &frame::Video) -> &ffi::AVFrame {
    // SAFETY: the wrapper always holds a frame.
    unsafe { &*frame.as_ptr() }
}

fn format_of(frame: &frame::Video) -> AVPixelFormat {
    // SAFETY: FFmpeg set the field from this enumeration.
    unsafe { std::mem::transmute::<i32, AVPixelFormat>(raw(frame).format) }
}

/// FFmpeg's name for the pixel format that a frame has in host memory.
pub(crate) fn format_name(frame: &frame::Video) -> String {
    // SAFETY: a frame's context is null or holds a frames context, and a name is null or a static C string.
    unsafe {
        let on_device = raw(frame)
            .hw_frames_ctx
            .as_ref()
            .map(|it| (*it.data.cast::<ffi::AVHWFramesContext>()).sw_format);
        ffmpeg::text(ffi::av_get_pix_fmt_name(
            on_device.unwrap_or(format_of(frame)),
        ))
    }
}

/// The same frame, fetched from its device if it is on one.
pub(crate) fn on_host(frame: frame::Video, source: &Source) -> Result<frame::Video> {
    match hardware::is_on_device(&frame) {
        true => hardware::download(&frame)
            .map_err(|error| source.error(format!("the hardware decoder failed: {error}"))),
        false => Ok(frame),
    }
}

fn descriptor(format: AVPixelFormat) -> Option<&'static ffi::AVPixFmtDescriptor> {
    // SAFETY: null or an entry of a static table.
    unsafe { ffi::av_pix_fmt_desc_get(format).as_ref() }
}

fn has(descriptor: &ffi::AVPixFmtDescriptor, flags: i32) -> bool {
    descriptor.flags & flags as u64 != 0
}

/// The same format in the library's terms, if the renderers can read it as it is.
fn describe(format: AVPixelFormat) -> Option<PixelFormat> {
    let descriptor = descriptor(format)?;
    let unreadable = ffi::AV_PIX_FMT_FLAG_BE
        | ffi::AV_PIX_FMT_FLAG_PAL
        | ffi::AV_PIX_FMT_FLAG_BITSTREAM
        | ffi::AV_PIX_FMT_FLAG_HWACCEL
        | ffi::AV_PIX_FMT_FLAG_BAYER
        | ffi::AV_PIX_FMT_FLAG_FLOAT;
    let parts = descriptor.comp.get(..descriptor.nb_components.into())?;
    let first = parts.first()?;
    let mixed = parts
        .iter()
        .any(|part| (part.depth, part.shift) != (first.depth, first.shift));
    if mixed || has(descriptor, unreadable) || format == AVPixelFormat::AV_PIX_FMT_XYZ12LE {
        return None;
    }
    let model = match parts.len() {
        ..=2 => ColorModel::Gray,
        _ if has(descriptor, ffi::AV_PIX_FMT_FLAG_RGB) => ColorModel::Rgb,
        _ => ColorModel::Yuv,
    };
    let component = |part: &ffi::AVComponentDescriptor| Component {
        plane: part.plane as u8,
        offset: part.offset as u8,
        step: part.step as u8,
    };
    let components: Vec<_> = parts.iter().map(component).collect();
    let chroma_shift = (descriptor.log2_chroma_w, descriptor.log2_chroma_h);
    PixelFormat::new(
        model,
        &components,
        chroma_shift,
        first.depth as u8,
        first.shift as u8,
    )
    .ok()
}

/// A readable format that loses nothing of this one.
fn substitute(format: AVPixelFormat) -> Option<AVPixelFormat> {
    // SAFETY: a lookup in a static table.
    let swapped = unsafe { ffi::av_pix_fmt_swap_endianness(format) };
    if describe(swapped).is_some() {
        return Some(swapped);
    }
    let descriptor = descriptor(format)?;
    let xyz = matches!(
        format,
        AVPixelFormat::AV_PIX_FMT_XYZ12LE | AVPixelFormat::AV_PIX_FMT_XYZ12BE
    );
    let yuv = descriptor.nb_components >= 3 && !has(descriptor, ffi::AV_PIX_FMT_FLAG_RGB) && !xyz;
    Some(
        match (
            yuv,
            has(descriptor, ffi::AV_PIX_FMT_FLAG_ALPHA),
            descriptor.comp[0].depth > 8,
        ) {
            (true, true, _) => AVPixelFormat::AV_PIX_FMT_YUVA444P16LE,
            (true, false, _) => AVPixelFormat::AV_PIX_FMT_YUV444P16LE,
            (false, true, true) => AVPixelFormat::AV_PIX_FMT_RGBA64LE,
            (false, false, true) => AVPixelFormat::AV_PIX_FMT_RGB48LE,
            (false, true, false) => AVPixelFormat::AV_PIX_FMT_RGBA,
            (false, false, false) => AVPixelFormat::AV_PIX_FMT_RGB24,
        },
    )
}

fn color(frame: &frame::Video, model: ColorModel, size: Size) -> Color {
    let (tags, mut color) = (raw(frame), Color::untagged(model, size));
    color.primaries = match tags.color_primaries {
        AVColorPrimaries::AVCOL_PRI_BT2020 => Primaries::Bt2020,
        AVColorPrimaries::AVCOL_PRI_SMPTE432 => Primaries::P3,
        _ => Primaries::Bt709,
    };
    color.transfer = match tags.color_trc {
        AVColorTransferCharacteristic::AVCOL_TRC_SMPTE2084 => Transfer::Pq,
        AVColorTransferCharacteristic::AVCOL_TRC_ARIB_STD_B67 => Transfer::Hlg,
        _ => Transfer::Sdr,
    };
    if color.transfer != Transfer::Sdr
        && tags.color_primaries == AVColorPrimaries::AVCOL_PRI_UNSPECIFIED
    {
        color.primaries = Primaries::Bt2020;
    }
    color.matrix = match tags.colorspace {
        AVColorSpace::AVCOL_SPC_BT709 => Matrix::Bt709,
        AVColorSpace::AVCOL_SPC_BT470BG
        | AVColorSpace::AVCOL_SPC_SMPTE170M
        | AVColorSpace::AVCOL_SPC_FCC => Matrix::Bt601,
        AVColorSpace::AVCOL_SPC_BT2020_NCL | AVColorSpace::AVCOL_SPC_BT2020_CL => Matrix::Bt2020,
        AVColorSpace::AVCOL_SPC_SMPTE240M => Matrix::Smpte240,
        _ if color.primaries == Primaries::Bt2020 => Matrix::Bt2020,
        _ => color.matrix,
    };
    color.range = match tags.color_range {
        _ if model == ColorModel::Rgb => Range::Full,
        AVColorRange::AVCOL_RANGE_JPEG => Range::Full,
        AVColorRange::AVCOL_RANGE_MPEG => Range::Limited,
        _ if format_name(frame).starts_with("yuvj") => Range::Full,
        _ => color.range,
    };
    color.siting = match tags.chroma_location {
        AVChromaLocation::AVCHROMA_LOC_CENTER => Siting::Center,
        AVChromaLocation::AVCHROMA_LOC_TOPLEFT => Siting::TopLeft,
        _ => Siting::Left,
    };
    color
}

/// Reads a display matrix, to the nearest quarter turn.
pub(crate) fn orientation(matrix: &[u8]) -> Option<Orientation> {
    let entry = |n: usize| {
        matrix
            .as_chunks()
            .0
            .get(n)
            .map(|&bytes| i64::from(i32::from_ne_bytes(bytes)))
    };
    let (a, b, c, d) = (entry(0)?, entry(1)?, entry(3)?, entry(4)?);
    let transposes = b.abs() + c.abs() > a.abs() + d.abs();
    Some(
        match (
            transposes,
            if transposes {
                [c < 0, b < 0]
            } else {
                [a < 0, d < 0]
            },
        ) {
            (false, [false, false]) => Orientation::Upright,
            (false, [true, false]) => Orientation::FlipHorizontal,
            (false, [false, true]) => Orientation::FlipVertical,
            (false, [true, true]) => Orientation::Rotate180,
            (true, [false, false]) => Orientation::Transpose,
            (true, [true, false]) => Orientation::Rotate90,
            (true, [false, true]) => Orientation::Rotate270,
            (true, [true, true]) => Orientation::Transverse,
        },
    )
}

struct DecodedPlanes(frame::Video, VideoFormat);

impl Planes for DecodedPlanes {
    fn plane(&self, index: usize) -> Plane<'_> {
        let (frame, stride) = (raw(&self.0), raw(&self.0).linesize[index] as usize);
        let (bytes, rows) = self.1.pixels.plane_shape(index, self.1.size);
        // SAFETY: the frame holds this many rows of its format, its strides are positive, and nothing writes to a frame
        // that has been handed out. A stride shorter than a row is passed on, for `VideoFrame::new` to refuse.
        let data = unsafe {
            std::slice::from_raw_parts(frame.data[index], stride * (rows - 1) + bytes.min(stride))
        };
        Plane { data, stride }
    }
}

pub(crate) struct Converter {
    scaler: *mut ffi::SwsContext,
    /// The container's, for frames that have none of their own.
    pub orientation: Orientation,
    /// The container's, which overrides the frames'.
    pixel_aspect: Rational,
}

impl Converter {
    pub fn new(stream: &ffmpeg_next::Stream<'_>) -> Self {
        let matrix = stream
            .side_data()
            .find(|data| data.kind() == ffmpeg_next::packet::side_data::Type::DisplayMatrix);
        let orientation = matrix
            .and_then(|matrix| orientation(matrix.data()))
            .unwrap_or_default();
        // SAFETY: the stream is valid.
        let pixel_aspect = unsafe { (*stream.as_ptr()).sample_aspect_ratio }.into();
        Self {
            scaler: ptr::null_mut(),
            orientation,
            pixel_aspect,
        }
    }

    pub fn convert(&mut self, frame: frame::Video) -> Result<VideoFrame> {
        let size = Size::new(frame.width(), frame.height()).checked()?;
        let unreadable = || {
            Error::usage(format!(
                "its pixel format {} cannot be read",
                format_name(&frame)
            ))
        };
        let stored = format_of(&frame);
        let readable = describe(stored)
            .map(|_| stored)
            .or_else(|| substitute(stored))
            .ok_or_else(unreadable)?;
        let pixels = describe(readable).ok_or_else(unreadable)?;

        let aspects = [self.pixel_aspect, frame.aspect_ratio()].map(f64::from);
        let matrix = frame.side_data(frame::side_data::Type::DisplayMatrix);
        let format = VideoFormat {
            size,
            pixels,
            color: color(&frame, pixels.model(), size),
            orientation: matrix
                .and_then(|matrix| orientation(matrix.data()))
                .unwrap_or(self.orientation),
            pixel_aspect: aspects
                .into_iter()
                .find(|aspect| (0.05..=20.0).contains(aspect))
                .unwrap_or(1.0),
        };
        let aligned =
            |&stride: &i32| stride > 0 && (stride as usize).is_multiple_of(pixels.sample_bytes());
        if readable == stored && raw(&frame).linesize[..pixels.planes()].iter().all(aligned) {
            return VideoFrame::new(format, DecodedPlanes(frame, format));
        }
        VideoFrame::new(
            format,
            DecodedPlanes(self.copy(&frame, readable).ok_or_else(unreadable)?, format),
        )
    }

    fn copy(&mut self, frame: &frame::Video, format: AVPixelFormat) -> Option<frame::Video> {
        let (from, mut copy) = (raw(frame), frame::Video::empty());
        let (width, height) = (from.width, from.height);
        // SAFETY: both frames are valid and of the sizes and formats that the scaler is set up for.
        unsafe {
            let to = &mut *copy.as_mut_ptr();
            (to.width, to.height, to.format) = (width, height, format as i32);
            ffmpeg::check(ffi::av_frame_get_buffer(to, 0)).ok()?;
            let flags = ffmpeg_next::software::scaling::Flags::BILINEAR.bits();
            let (no_filter, no_parameters) = (ptr::null_mut(), ptr::null());
            self.scaler = ffi::sws_getCachedContext(
                self.scaler,
                width,
                height,
                format_of(frame),
                width,
                height,
                format,
                flags,
                no_filter,
                no_filter,
                no_parameters,
            );
            self.scaler.as_ref()?;
            let (planes, strides) = (from.data.as_ptr().cast(), from.linesize.as_ptr());
            ffmpeg::check(ffi::sws_scale(
                self.scaler,
                planes,
                strides,
                0,
                height,
                to.data.as_ptr(),
                to.linesize.as_ptr(),
            ))
            .ok()?;
        }
        Some(copy)
    }
}

// SAFETY: the scaler is owned, and tied to no thread.
unsafe impl Send for Converter {}

impl Drop for Converter {
    fn drop(&mut self) {
        // SAFETY: null or this converter's own scaler.
        unsafe { ffi::sws_freeContext(self.scaler) };
    }
}
