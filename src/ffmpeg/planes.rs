//! A decoded frame's pixels, lent to the library without a copy.

use ffmpeg_next::frame;

use super::fields;
use super::pixel_format::{self, ReadableFormat};
use crate::Size;
use crate::frame::{PixelFormat, Plane, Planes};

/// A frame in host memory that has been checked to have a layout which the renderers can read.
pub(crate) struct DecodedPlanes {
    frame: frame::Video,
    pixels: PixelFormat,
    size: Size,
}

impl DecodedPlanes {
    /// Gives the frame back if it has another format, or rows that cannot be read where they are.
    pub fn new(frame: frame::Video, format: ReadableFormat) -> Result<Self, frame::Video> {
        if pixel_format::of_frame(&frame) != format.id() {
            return Err(frame);
        }

        // A picture that is stored bottom up has a negative stride.
        let pixels = format.pixels();
        let is_usable =
            |&stride: &i32| stride > 0 && (stride as usize).is_multiple_of(pixels.sample_bytes());
        let strides = &fields::of_frame(&frame).linesize[..pixels.planes()];
        if !strides.iter().all(is_usable) {
            return Err(frame);
        }

        let size = Size::new(frame.width(), frame.height());
        Ok(Self {
            frame,
            pixels,
            size,
        })
    }
}

impl Planes for DecodedPlanes {
    fn plane(&self, index: usize) -> Plane<'_> {
        let frame = fields::of_frame(&self.frame);
        let stride = frame.linesize[index] as usize;
        let (row_bytes, rows) = self.pixels.plane_shape(index, self.size);
        // The last row need not be padded to the stride. A stride that is shorter than a row is
        // passed on, for `VideoFrame::new` to refuse.
        let length = stride * (rows - 1) + row_bytes.min(stride);

        // SAFETY: `new` has checked that the frame has this format and positive strides, so it
        // holds this many rows. Nothing writes to a frame that a decoder has handed out.
        let data = unsafe { std::slice::from_raw_parts(frame.data[index], length) };
        Plane { data, stride }
    }
}
