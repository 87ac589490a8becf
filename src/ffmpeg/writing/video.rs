//! An encoder of pictures.

use ffmpeg_next::format::Pixel;
use ffmpeg_next::{Packet, Rational, codec, color, encoder, frame};

use super::{EncoderConfig, EncoderPixels};
use crate::ffmpeg::color_tags::ColorTags;
use crate::ffmpeg::hardware::Hardware;
use crate::ffmpeg::{self, AvError, ffi};
use crate::frame::{
    Canvas, ColorModel, Matrix, Picture, PlaneMut, Primaries, Range, Siting, Transfer, VideoFormat,
};
use crate::{Rate, Size, Time};

/// Video whose frames may come at uneven times has at least this many ticks a second.
const FINE_TICKS_A_SECOND: u32 = 90_000;

/// The thread count that lets FFmpeg choose.
const AUTOMATIC_THREADS: i32 = 0;

const NO_DEVICE: AvError = AvError::Other {
    errno: ffmpeg_next::error::ENODEV,
};

const NO_MEMORY: AvError = AvError::Other {
    errno: ffmpeg_next::error::ENOMEM,
};

/// What opening an encoder gives if it cannot do as it is asked.
pub(crate) const OPTIONS_REFUSED: AvError = AvError::Other {
    errno: ffmpeg_next::error::EINVAL,
};

/// The video that a [`VideoEncoder`] is opened for.
#[derive(Debug, Clone, Copy)]
pub(crate) struct VideoEncoding<'a> {
    pub pixels: &'a EncoderPixels,
    /// Its pixels are those in which `pixels` are drawn.
    pub format: VideoFormat,
    /// Tags that say more exactly what the format's colours are.
    pub color_tags: Option<ColorTags>,
    pub rate: Rate,
    /// Whether every frame comes exactly at that rate, so that timestamps can count frames.
    pub is_steady: bool,
    /// See [`EmptyContainer::needs_global_header`](super::EmptyContainer::needs_global_header).
    pub global_header: bool,
}

/// Encodes pictures that are drawn straight into its own frame.
pub(crate) struct VideoEncoder {
    pub(super) context: encoder::Video,
    pub(super) frame_rate: Rational,
    pub(super) time_base: Rational,
    /// How long each frame lasts, in units of the time base.
    pub(super) frame_duration: i64,
    /// FFmpeg's name of the encoder.
    pub(super) name: String,
    has_picture: bool,
    /// Has the size that `format` states, and its pixels too unless there is a `stand_in`.
    frame: frame::Video,
    pixels: EncoderPixels,
    /// What is drawn on, if the frame cannot be.
    stand_in: Option<Picture>,
    format: VideoFormat,
}

impl VideoEncoder {
    pub fn open(config: EncoderConfig, encoding: VideoEncoding<'_>) -> Result<Self, AvError> {
        let VideoEncoding { format, rate, .. } = encoding;
        let pixels = encoding.pixels.id;
        if encoding.pixels.drawn() != format.pixels {
            return Err(AvError::Bug);
        }
        let frame_rate = Rational(rate.numerator() as i32, rate.denominator() as i32);
        let time_base = if encoding.is_steady {
            frame_rate.invert()
        } else {
            // A whole number of ticks a frame keeps the rate exact for as long as it is steady.
            let ticks_a_second = FINE_TICKS_A_SECOND.next_multiple_of(rate.numerator());
            Rational(1, ticks_a_second as i32)
        };

        let unopened = codec::Context::new_with_codec(config.codec);
        let mut unopened = unopened.encoder().video()?;
        unopened.set_width(format.size.width);
        unopened.set_height(format.size.height);
        unopened.set_format(pixels);
        unopened.set_aspect_ratio(Rational::from(format.pixel_aspect));
        unopened.set_time_base(time_base);
        unopened.set_frame_rate(Some(frame_rate));
        if encoding.global_header {
            unopened.set_flags(codec::Flags::GLOBAL_HEADER);
        }
        let mut frame = frame::Video::new(pixels, format.size.width, format.size.height);
        // A PNG file without tags is shown as sRGB, like the rest of a screen.
        if config.name() != "png" {
            tag_colors(&mut frame, &format);
            if let Some(tags) = encoding.color_tags {
                tags.apply_to(&mut frame);
            }
            configure(&mut unopened, &frame);
        }
        if config.needs_vaapi_surfaces() {
            log::debug!("{} takes its pictures from a VA-API device", config.name());
            let pool = vaapi_surface_pool(format.size, pixels)?;
            unopened.set_format(Pixel::VAAPI);
            // SAFETY: the context is not open yet, has no pool, and owns this one from here on.
            unsafe { (*unopened.as_mut_ptr()).hw_frames_ctx = pool };
        }

        let stand_in = encoding.pixels.is_repacked().then(|| Picture::new(format));
        Ok(Self {
            name: config.name().to_owned(),
            has_picture: false,
            stand_in: stand_in.transpose().map_err(|_| NO_MEMORY)?,
            context: unopened.open_with(config.options)?,
            frame_rate,
            time_base,
            frame_duration: to_ticks(rate.interval(), time_base),
            frame,
            pixels: encoding.pixels.clone(),
            format,
        })
    }

    /// The timestamp that is nearest to a time since the start of the file.
    pub(super) fn pts_of(&self, time: Time) -> i64 {
        to_ticks(time, self.time_base)
    }

    /// The next picture, to draw on.
    pub(super) fn canvas(&mut self) -> Result<Canvas<'_>, AvError> {
        // The encoder may still hold the last picture, in which case this gives the frame new
        // planes.
        // SAFETY: the frame is valid, and borrowed exclusively.
        ffmpeg::check(unsafe { ffi::av_frame_make_writable(self.frame.as_mut_ptr()) })?;
        if let Some(picture) = &mut self.stand_in {
            return Ok(picture.canvas());
        }

        // SAFETY: the frame is valid, and stays borrowed for as long as the canvas.
        let frame = unsafe { &*self.frame.as_ptr() };
        let format = self.format;
        let planes = (0..format.pixels.planes()).map(|plane| {
            let stride = frame.linesize[plane] as usize;
            let (_, rows) = format.pixels.plane_shape(plane, format.size);
            // SAFETY: nothing else refers to the planes of a writable frame. They do not overlap,
            // and each has a stride's bytes for every row.
            let data = unsafe { std::slice::from_raw_parts_mut(frame.data[plane], stride * rows) };
            PlaneMut { data, stride }
        });
        Canvas::new(format, planes).map_err(|_| AvError::Bug)
    }

    /// Sends the picture that was drawn on the canvas.
    pub(super) fn send(&mut self, pts: i64) -> Result<(), AvError> {
        if let Some(picture) = &self.stand_in {
            self.pixels.repack(picture.data(), &mut self.frame);
        }
        let mut surface = self.upload()?;
        let frame = surface.as_mut().unwrap_or(&mut self.frame);
        frame.set_pts(Some(pts));
        self.has_picture = true;
        self.context.send_frame(frame)
    }

    /// Ends the video, with a blank picture if it has none, and drops what the encoder still holds.
    fn abandon(&mut self) -> Result<(), AvError> {
        if !self.has_picture {
            for plane in self.canvas()?.planes {
                plane.data.fill(0);
            }
            self.send(0)?;
        }
        self.context.send_eof()?;
        while self.context.receive_packet(&mut Packet::empty()).is_ok() {}
        Ok(())
    }

    /// A copy of the picture on the encoder's device, if it takes its pictures from there.
    fn upload(&self) -> Result<Option<frame::Video>, AvError> {
        // SAFETY: `context` owns the structure that the pointer leads to.
        let pool = unsafe { (*self.context.as_ptr()).hw_frames_ctx };
        if pool.is_null() {
            return Ok(None);
        }

        let mut surface = frame::Video::empty();
        // SAFETY: the pool lives as long as the context, and its surfaces have the frame's format
        // and size.
        unsafe {
            let target = surface.as_mut_ptr();
            let source = self.frame.as_ptr();
            ffmpeg::check(ffi::av_hwframe_get_buffer(pool, target, 0))?;
            ffmpeg::check(ffi::av_hwframe_transfer_data(target, source, 0))?;
        }
        Ok(Some(surface))
    }
}

impl Drop for VideoEncoder {
    fn drop(&mut self) {
        // SVT-AV1 hangs if it is closed before it has encoded a video to its end.
        if self.name == "libsvtav1" {
            // This fails if the video has been ended already.
            let _ = self.abandon();
        }
    }
}

fn to_ticks(time: Time, time_base: Rational) -> i64 {
    (time.as_secs_f64() / f64::from(time_base)).round() as i64
}

/// Some encoders, such as those of ProRes, take their tags from each frame.
fn tag_colors(frame: &mut frame::Video, format: &VideoFormat) {
    use color::TransferCharacteristic as Curve;

    frame.set_color_space(match format.color.matrix {
        _ if format.pixels.model() == ColorModel::Rgb => color::Space::RGB,
        Matrix::Bt601 => color::Space::SMPTE170M,
        Matrix::Bt709 => color::Space::BT709,
        Matrix::Bt2020 => color::Space::BT2020NCL,
        Matrix::Smpte240 => color::Space::SMPTE240M,
        Matrix::YCgCo => color::Space::YCGCO,
    });
    frame.set_color_range(match format.color.range {
        Range::Limited => color::Range::MPEG,
        Range::Full => color::Range::JPEG,
    });
    frame.set_color_primaries(match format.color.primaries {
        Primaries::Bt709 => color::Primaries::BT709,
        Primaries::Bt2020 => color::Primaries::BT2020,
        Primaries::P3 => color::Primaries::SMPTE432,
    });
    frame.set_color_transfer_characteristic(match format.color.transfer {
        Transfer::Sdr => Curve::BT709,
        Transfer::Pq => Curve::SMPTE2084,
        Transfer::Hlg => Curve::ARIB_STD_B67,
    });
    let location = match format.color.siting {
        Siting::Left => ffi::AVChromaLocation::AVCHROMA_LOC_LEFT,
        Siting::Center => ffi::AVChromaLocation::AVCHROMA_LOC_CENTER,
        Siting::TopLeft => ffi::AVChromaLocation::AVCHROMA_LOC_TOPLEFT,
    };
    // SAFETY: the frame is valid, and borrowed exclusively.
    unsafe { (*frame.as_mut_ptr()).chroma_location = location };
}

/// Gives the video a frame's tags, and lets the encoder use several threads.
fn configure(unopened: &mut encoder::video::Video, frame: &frame::Video) {
    let tags = ffmpeg::fields::of_frame(frame);
    // SAFETY: the context is valid, borrowed exclusively, and not open yet.
    let context = unsafe { &mut *unopened.as_mut_ptr() };
    context.colorspace = tags.colorspace;
    context.color_range = tags.color_range;
    context.color_primaries = tags.color_primaries;
    context.color_trc = tags.color_trc;
    context.chroma_sample_location = tags.chroma_location;
    context.thread_count = crate::cores::limit().map_or(AUTOMATIC_THREADS, |cores| cores as i32);
}

/// A pool of surfaces on the VA-API device. The caller owns the reference.
fn vaapi_surface_pool(size: Size, pixels: Pixel) -> Result<*mut ffi::AVBufferRef, AvError> {
    let hardware = Hardware::open("vaapi").map_err(|_| NO_DEVICE)?;
    let device = hardware.context().map_err(|_| NO_DEVICE)?;
    // SAFETY: the device is valid, and the pool takes a reference of its own.
    let mut pool = unsafe { ffi::av_hwframe_ctx_alloc(device.as_ptr()) };
    if pool.is_null() {
        return Err(AvError::Bug);
    }

    // SAFETY: a pool's data is a frames context, and nothing else refers to this one yet.
    let frames = unsafe { &mut *(*pool).data.cast::<ffi::AVHWFramesContext>() };
    frames.format = Pixel::VAAPI.into();
    frames.sw_format = pixels.into();
    frames.width = size.width as i32;
    frames.height = size.height as i32;

    // SAFETY: the pool is valid, and its formats and size are set.
    if let Err(error) = ffmpeg::check(unsafe { ffi::av_hwframe_ctx_init(pool) }) {
        // SAFETY: this is the only reference to the pool, and it is not used again.
        unsafe { ffi::av_buffer_unref(&mut pool) };
        return Err(error);
    }
    Ok(pool)
}
