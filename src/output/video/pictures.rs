//! Pictures to packets.

use ffmpeg_next::{Dictionary, Rational, codec, color, encoder, format, frame};

use crate::ffmpeg::{self, AvError, ffi};
use crate::frame::{Canvas, ColorModel, Matrix, PixelFormat, PlaneMut, VideoFormat};
use crate::input::Hardware;
use crate::{Error, Rate};

/// An encoder's name and its options.
pub(super) type Choice = (&'static str, &'static [(&'static str, &'static str)]);

// Each list is tried in order. The settings aim at pictures that are hard to tell from the source, made quickly.
pub(super) const H264: &[Choice] = &[
    ("libx264", &[("preset", "veryfast"), ("crf", "18")]),
    ("libopenh264", &[("b", "20M")]),
];
pub(super) const VP9: &[Choice] = &[(
    "libvpx-vp9",
    &[
        ("deadline", "realtime"),
        ("cpu-used", "6"),
        ("row-mt", "1"),
        ("crf", "24"),
        ("b", "0"),
    ],
)];
pub(super) const PNG: &[Choice] = &[("png", &[])];

/// The first of these encoders that FFmpeg has.
pub(super) fn find(choices: &[Choice]) -> Option<(ffmpeg_next::Codec, Dictionary<'static>)> {
    choices
        .iter()
        .find_map(|(name, options)| Some((encoder::find_by_name(name)?, options.iter().collect())))
}

fn takes(codec: ffmpeg_next::Codec, pixels: format::Pixel) -> bool {
    codec
        .video()
        .ok()
        .and_then(|video| video.formats())
        .is_some_and(|mut formats| formats.any(|it| it == pixels))
}

/// The video encoder of a name, and the format to draw for it.
pub(super) fn named(name: &str) -> crate::Result<(ffmpeg_next::Codec, PixelFormat)> {
    let refuse =
        |cause: &str| Error::usage(format!("{name:?} {cause}; `ffmpeg -encoders` lists them"));
    let codec = (!name.contains('\0'))
        .then(|| encoder::find_by_name(name))
        .flatten()
        .filter(|codec| codec.is_video());
    match codec.ok_or_else(|| refuse("is no video encoder of this FFmpeg"))? {
        codec if takes(codec, format::Pixel::YUV420P) => Ok((codec, PixelFormat::I420)),
        codec if takes(codec, format::Pixel::NV12) || takes(codec, format::Pixel::VAAPI) => {
            Ok((codec, PixelFormat::NV12))
        }
        _ => Err(refuse("is an encoder that does not take 8-bit 4:2:0")),
    }
}

/// Encoders without settings here get a generous bit rate, since their own defaults are far too low.
pub(super) fn options_of(name: &str, format: VideoFormat, rate: Rate) -> Dictionary<'static> {
    let known = H264
        .iter()
        .chain(VP9)
        .find(|choice| choice.0 == name)
        .map(|choice| choice.1.iter().collect());
    let bits = (0.2 * format.size.area() as f64 * rate.as_f64()).clamp(5e5, 2e8) as u64;
    known.unwrap_or_else(|| [("b", bits.to_string().as_str())].iter().collect())
}

/// A pool of NV12 surfaces on the VA-API device, which is all that its encoders take.
fn surfaces(format: VideoFormat) -> Result<*mut ffi::AVBufferRef, AvError> {
    let mut device = Hardware::open("vaapi")
        .or(Err(AvError::Other {
            errno: ffmpeg_next::error::ENODEV,
        }))?
        .share();
    // SAFETY: the pool takes its own reference to the device, and is freed unless it is returned.
    unsafe {
        let mut pool = ffi::av_hwframe_ctx_alloc(device);
        ffi::av_buffer_unref(&mut device);
        let frames = &mut *pool
            .as_ref()
            .ok_or(AvError::Bug)?
            .data
            .cast::<ffi::AVHWFramesContext>();
        (frames.format, frames.sw_format) =
            (format::Pixel::VAAPI.into(), format::Pixel::NV12.into());
        (frames.width, frames.height) = (format.size.width as i32, format.size.height as i32);
        ffmpeg::check(ffi::av_hwframe_ctx_init(pool))
            .map(|()| pool)
            .inspect_err(|_| ffi::av_buffer_unref(&mut pool))
    }
}

pub(super) struct VideoEncoder {
    pub encoder: encoder::Video,
    frame: frame::Video,
    format: VideoFormat,
}

impl VideoEncoder {
    /// `format` is I420 or NV12, or RGBA for PNG.
    pub fn open(
        (codec, options): (ffmpeg_next::Codec, Dictionary<'_>),
        format: VideoFormat,
        rate: Rate,
        time_base: Rational,
        global_header: bool,
    ) -> Result<Self, AvError> {
        let rgb = format.pixels.model() == ColorModel::Rgb;
        let pixels = [
            format::Pixel::RGBA,
            format::Pixel::NV12,
            format::Pixel::YUV420P,
        ][format.pixels.planes() - 1];
        let mut settings = codec::Context::new_with_codec(codec).encoder().video()?;
        settings.set_width(format.size.width);
        settings.set_height(format.size.height);
        settings.set_format(pixels);
        settings.set_aspect_ratio((1, 1));
        settings.set_time_base(time_base);
        settings.set_frame_rate(Some((rate.numerator() as i32, rate.denominator() as i32)));
        if global_header {
            settings.set_flags(codec::Flags::GLOBAL_HEADER);
        }
        if !rgb {
            settings.set_colorspace(if format.color.matrix == Matrix::Bt601 {
                color::Space::SMPTE170M
            } else {
                color::Space::BT709
            });
            settings.set_color_range(color::Range::MPEG);
            // SAFETY: the context is valid and not open yet.
            let context = unsafe { &mut *settings.as_mut_ptr() };
            context.color_primaries = ffi::AVColorPrimaries::AVCOL_PRI_BT709;
            context.color_trc = ffi::AVColorTransferCharacteristic::AVCOL_TRC_BT709;
            context.chroma_sample_location = ffi::AVChromaLocation::AVCHROMA_LOC_LEFT;
            context.thread_count = 0;
        }
        if takes(codec, format::Pixel::VAAPI) {
            settings.set_format(format::Pixel::VAAPI);
            // SAFETY: the context is not open yet, and owns the pool from here on.
            unsafe { (*settings.as_mut_ptr()).hw_frames_ctx = surfaces(format)? };
        }
        let frame = frame::Video::new(pixels, format.size.width, format.size.height);
        Ok(Self {
            encoder: settings.open_with(options)?,
            frame,
            format,
        })
    }

    /// The next picture, to draw on.
    pub fn canvas(&mut self) -> Result<Canvas<'_>, AvError> {
        // SAFETY: once the frame is writable nothing else refers to its planes, which do not overlap, and each has a
        // stride's bytes for every row.
        let planes = unsafe {
            ffmpeg::check(ffi::av_frame_make_writable(self.frame.as_mut_ptr()))?;
            let (frame, format) = (&*self.frame.as_ptr(), self.format);
            (0..format.pixels.planes()).map(move |plane| {
                let (stride, rows) = (
                    frame.linesize[plane] as usize,
                    format.pixels.plane_shape(plane, format.size).1,
                );
                PlaneMut {
                    data: std::slice::from_raw_parts_mut(frame.data[plane], stride * rows),
                    stride,
                }
            })
        };
        Canvas::new(self.format, planes).map_err(|_| AvError::Bug)
    }

    pub fn send(&mut self, pts: i64) -> Result<(), AvError> {
        let mut surface = frame::Video::empty();
        // SAFETY: the encoder is open, its pool is null or valid, and the surfaces have the frame's format and size.
        let frame = unsafe {
            match (*self.encoder.as_ptr()).hw_frames_ctx {
                pool if pool.is_null() => &mut self.frame,
                pool => {
                    ffmpeg::check(ffi::av_hwframe_get_buffer(pool, surface.as_mut_ptr(), 0))?;
                    ffmpeg::check(ffi::av_hwframe_transfer_data(
                        surface.as_mut_ptr(),
                        self.frame.as_ptr(),
                        0,
                    ))?;
                    &mut surface
                }
            }
        };
        frame.set_pts(Some(pts));
        self.encoder.send_frame(frame)
    }
}
