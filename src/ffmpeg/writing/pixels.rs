//! The pixel formats that an encoder is given.

use ffmpeg_next::format::Pixel;
use ffmpeg_next::frame;

use crate::ffmpeg::pixel_format::ReadableFormat;
use crate::ffmpeg::{self, ffi};
use crate::frame::PixelFormat;

/// Formats of one plane that cannot be drawn on. Each has the format that is drawn in its place,
/// and the bytes of a drawn pixel that make one of its own.
const REPACKED: &[(Pixel, Pixel, &[usize])] = &[
    (Pixel::RGB24, Pixel::RGBA, &[0, 1, 2]),
    (Pixel::BGR24, Pixel::RGBA, &[2, 1, 0]),
    (Pixel::RGB48LE, Pixel::RGBA64LE, &[0, 1, 2, 3, 4, 5]),
    (Pixel::RGB48BE, Pixel::RGBA64LE, &[1, 0, 3, 2, 5, 4]),
    (Pixel::RGBA64BE, Pixel::RGBA64LE, &[1, 0, 3, 2, 5, 4, 7, 6]),
    (Pixel::GRAY16BE, Pixel::GRAY16LE, &[1, 0]),
];

/// One of FFmpeg's pixel formats, and the layout in which its pictures are drawn.
#[derive(Debug, Clone)]
pub(crate) struct EncoderPixels {
    /// FFmpeg's name.
    pub name: String,
    pub(super) id: Pixel,
    drawn: PixelFormat,
    /// See [`REPACKED`]. `None` if pictures are drawn in this very format.
    byte_order: Option<&'static [usize]>,
}

impl EncoderPixels {
    /// `None` if FFmpeg has no such format, or the library cannot describe it.
    pub fn named(name: &str) -> Option<Self> {
        let name = std::ffi::CString::new(name).ok()?;
        // SAFETY: the name is a C string, which is looked up in a static table.
        Self::new(unsafe { ffi::av_get_pix_fmt(name.as_ptr()) })
    }

    pub(super) fn new(format: ffi::AVPixelFormat) -> Option<Self> {
        let is_this = |pixel: Pixel| ffi::AVPixelFormat::from(pixel) == format;
        let repacked = REPACKED.iter().find(|entry| is_this(entry.0));
        let drawn = repacked.map_or(format, |entry| entry.1.into());
        let drawn = ReadableFormat::new(drawn)?.pixels();
        Some(Self {
            // SAFETY: a format's name is null or a static C string.
            name: unsafe { ffmpeg::text(ffi::av_get_pix_fmt_name(format)) },
            id: format.into(),
            drawn,
            byte_order: repacked.map(|entry| entry.2),
        })
    }

    /// The layout of the canvas.
    pub fn drawn(&self) -> PixelFormat {
        self.drawn
    }

    /// Whether it is one of FFmpeg's older formats that also say "full range".
    pub fn is_full_range(&self) -> bool {
        self.name.starts_with("yuvj")
    }

    /// Whether both hold the same samples, however they lay them out.
    pub fn is_like(&self, other: &Self) -> bool {
        let samples = |it: PixelFormat| (it.model(), it.bits(), it.subsampling(1));
        samples(self.drawn) == samples(other.drawn)
    }

    pub(super) fn is_repacked(&self) -> bool {
        self.byte_order.is_some()
    }

    /// Fills a frame of this format from a picture that was drawn in its place.
    pub(super) fn repack(&self, drawn: &[u8], frame: &mut frame::Video) {
        let Some(byte_order) = self.byte_order else {
            return;
        };
        let row_bytes = drawn.len() / frame.height() as usize;
        let pixel_bytes = row_bytes / frame.width() as usize;
        let stride = frame.stride(0);
        let rows = frame.data_mut(0).chunks_mut(stride);
        for (row, drawn_row) in rows.zip(drawn.chunks(row_bytes)) {
            let pixels = row.chunks_exact_mut(byte_order.len());
            for (pixel, drawn_pixel) in pixels.zip(drawn_row.chunks(pixel_bytes)) {
                for (byte, &index) in pixel.iter_mut().zip(byte_order) {
                    *byte = drawn_pixel[index];
                }
            }
        }
    }
}
