//! Pictures rescaled by swscale.

use ffmpeg_next::format::Pixel;
use ffmpeg_next::frame;
use ffmpeg_next::software::scaling::{Context, Flags};

use crate::Size;
use crate::ffmpeg::{self, AvError};

/// Scales one plane with the bicubic filter.
///
/// The rows of `samples` and of the result have no padding. The samples have `bits` bits, and those
/// of the result have 16, so that the filter's fractions are not rounded away.
pub(crate) fn scale_plane(
    samples: &[u16],
    bits: u8,
    from: Size,
    to: Size,
) -> Result<Vec<u16>, AvError> {
    ffmpeg::init();
    let source = gray16_frame(samples, bits, from);

    let mut scaler = Context::get(
        Pixel::GRAY16LE,
        from.width,
        from.height,
        Pixel::GRAY16LE,
        to.width,
        to.height,
        Flags::BICUBIC,
    )?;
    let mut scaled = frame::Video::empty();
    scaler.run(&source, &mut scaled)?;

    let mut result = Vec::with_capacity(to.area() as usize);
    for padded_row in scaled.data(0).chunks(scaled.stride(0)) {
        let row = &padded_row.as_chunks().0[..to.width as usize];
        result.extend(row.iter().map(|&bytes| u16::from_le_bytes(bytes)));
    }
    Ok(result)
}

/// A grey frame that holds `samples`, widened from `bits` bits to 16.
fn gray16_frame(samples: &[u16], bits: u8, size: Size) -> frame::Video {
    let mut frame = frame::Video::new(Pixel::GRAY16LE, size.width, size.height);
    let stride = frame.stride(0);
    let shift = 16 - bits;

    let frame_rows = frame.data_mut(0).chunks_mut(stride);
    let sample_rows = samples.chunks(size.width as usize);
    for (frame_row, sample_row) in frame_rows.zip(sample_rows) {
        for (bytes, sample) in frame_row.as_chunks_mut().0.iter_mut().zip(sample_row) {
            *bytes = (sample << shift).to_le_bytes();
        }
    }
    frame
}
