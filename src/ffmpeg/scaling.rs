//! Planes rescaled by swscale.

use ffmpeg_next::format::Pixel;
use ffmpeg_next::frame;
use ffmpeg_next::software::scaling::{Context, Flags};

use crate::Size;
use crate::ffmpeg::{self, AvError};
use crate::frame::Plane;

/// A plane's size and depth. Samples of more than 8 bits take two bytes, the low one first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct PlaneShape {
    pub size: Size,
    pub bits: u8,
}

/// Scales planes with the bicubic filter, to the very samples that FFmpeg's `scale` filter gives.
///
/// It keeps its tables and its memory for as long as the shapes stay the same.
#[derive(Default)]
pub(crate) struct PlaneScaler(Option<Prepared>);

struct Prepared {
    shapes: [PlaneShape; 2],
    context: Context,
    source: frame::Video,
    scaled: frame::Video,
}

// SAFETY: the context is owned, and tied to no thread.
unsafe impl Send for Prepared {}

impl PlaneScaler {
    /// Whether planes can have this depth.
    pub fn takes(bits: u8) -> bool {
        gray_format(bits).is_ok()
    }

    /// `rows` are those of a plane of the shape `from`, without padding.
    pub fn scale<'a>(
        &mut self,
        rows: impl Iterator<Item = &'a [u8]>,
        from: PlaneShape,
        to: PlaneShape,
    ) -> Result<Plane<'_>, AvError> {
        let prepared = match self.0.take() {
            Some(prepared) if prepared.shapes == [from, to] => prepared,
            _ => Prepared::new(from, to)?,
        };
        let prepared = self.0.insert(prepared);

        // swscale may read past the end of a row, which only FFmpeg's own frames have room for.
        let stride = prepared.source.stride(0);
        for (padded_row, row) in prepared.source.data_mut(0).chunks_mut(stride).zip(rows) {
            padded_row[..row.len()].copy_from_slice(row);
        }
        let context = &mut prepared.context;
        context.run(&prepared.source, &mut prepared.scaled)?;
        Ok(Plane {
            data: prepared.scaled.data(0),
            stride: prepared.scaled.stride(0),
        })
    }
}

impl Prepared {
    fn new(from: PlaneShape, to: PlaneShape) -> Result<Self, AvError> {
        ffmpeg::init();
        let from_format = gray_format(from.bits)?;
        let context = Context::get(
            from_format,
            from.size.width,
            from.size.height,
            gray_format(to.bits)?,
            to.size.width,
            to.size.height,
            Flags::BICUBIC,
        )?;
        Ok(Self {
            shapes: [from, to],
            context,
            source: frame::Video::new(from_format, from.size.width, from.size.height),
            scaled: frame::Video::empty(),
        })
    }
}

fn gray_format(bits: u8) -> Result<Pixel, AvError> {
    match bits {
        8 => Ok(Pixel::GRAY8),
        10 => Ok(Pixel::GRAY10LE),
        12 => Ok(Pixel::GRAY12LE),
        16 => Ok(Pixel::GRAY16LE),
        _ => Err(AvError::InvalidData),
    }
}
