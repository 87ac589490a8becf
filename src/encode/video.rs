//! Pictures to packets.

use ffmpeg_next::{Dictionary, Rational, codec, color, encoder, format, frame};

use crate::Rate;
use crate::av::{self, AvError, ffi};
use crate::frame::{Canvas, Matrix, Model, PlaneMut, VideoFormat};

/// An encoder's name and its options.
pub(super) type Choice = (&'static str, &'static [(&'static str, &'static str)]);

// Each list is tried in order. The settings aim at pictures that are hard to tell from the source, made quickly.
pub(super) const H264: &[Choice] =
    &[("libx264", &[("preset", "veryfast"), ("crf", "18")]), ("libopenh264", &[("b", "20M")])];
pub(super) const VP9: &[Choice] =
    &[("libvpx-vp9", &[("deadline", "realtime"), ("cpu-used", "6"), ("row-mt", "1"), ("crf", "24"), ("b", "0")])];
pub(super) const PNG: &[Choice] = &[("png", &[])];

/// The first of these encoders that FFmpeg has.
pub(super) fn find(choices: &[Choice]) -> Option<(ffmpeg_next::Codec, Dictionary<'static>)> {
    choices.iter().find_map(|(name, options)| Some((encoder::find_by_name(name)?, options.iter().collect())))
}

pub(super) struct VideoEncoder {
    pub encoder: encoder::Video,
    frame: frame::Video,
    format: VideoFormat,
}

impl VideoEncoder {
    /// `format` is I420, or RGBA for PNG.
    pub fn open(
        (codec, options): (ffmpeg_next::Codec, Dictionary<'_>),
        format: VideoFormat,
        rate: Rate,
        time_base: Rational,
        global_header: bool,
    ) -> Result<Self, AvError> {
        let rgb = format.pixels.model() == Model::Rgb;
        let pixels = if rgb { format::Pixel::RGBA } else { format::Pixel::YUV420P };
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
        let frame = frame::Video::new(pixels, format.size.width, format.size.height);
        Ok(Self { encoder: settings.open_with(options)?, frame, format })
    }

    /// The next picture, to draw on.
    pub fn canvas(&mut self) -> Result<Canvas<'_>, AvError> {
        // SAFETY: once the frame is writable nothing else refers to its planes, which do not overlap, and each has a
        // stride's bytes for every row.
        let planes = unsafe {
            av::check(ffi::av_frame_make_writable(self.frame.as_mut_ptr()))?;
            let (frame, format) = (&*self.frame.as_ptr(), self.format);
            (0..format.pixels.planes()).map(move |plane| {
                let (stride, rows) = (frame.linesize[plane] as usize, format.pixels.plane_shape(plane, format.size).1);
                PlaneMut { data: std::slice::from_raw_parts_mut(frame.data[plane], stride * rows), stride }
            })
        };
        Canvas::new(self.format, planes).map_err(|_| AvError::Bug)
    }

    pub fn send(&mut self, pts: i64) -> Result<(), AvError> {
        self.frame.set_pts(Some(pts));
        self.encoder.send_frame(&self.frame)
    }
}
