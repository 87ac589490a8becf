//! Copying a frame into another pixel format of the same size, with swscale.

use std::ptr;

use ffmpeg_next::frame;
use ffmpeg_next::software::scaling::Flags;

use super::pixel_format::{self, ReadableFormat};
use super::{AvError, check, ffi, fields};

pub(crate) struct Reformatter {
    /// Null until the first copy. It is kept for as long as the frames' size and format stay.
    scaler: *mut ffi::SwsContext,
}

// SAFETY: the scaler is owned, and tied to no thread.
unsafe impl Send for Reformatter {}

impl Reformatter {
    pub fn new() -> Self {
        Self {
            scaler: ptr::null_mut(),
        }
    }

    /// The frame's pixels in `format`, top row first. Its timestamps and tags are not copied.
    pub fn copy(
        &mut self,
        frame: &frame::Video,
        format: ReadableFormat,
    ) -> Result<frame::Video, AvError> {
        self.prepare(frame, format)?;
        let from = fields::of_frame(frame);

        let mut copy = frame::Video::empty();
        // SAFETY: the wrapper always holds a frame, and nothing else has this one.
        let to = unsafe { &mut *copy.as_mut_ptr() };
        to.width = from.width;
        to.height = from.height;
        to.format = format.id() as i32;
        // SAFETY: the frame has a size and a format, and no buffer yet.
        check(unsafe { ffi::av_frame_get_buffer(to, 0) })?;

        // SAFETY: both frames have the size and the formats that the scaler is prepared for.
        check(unsafe {
            ffi::sws_scale(
                self.scaler,
                from.data.as_ptr().cast(),
                from.linesize.as_ptr(),
                0,
                from.height,
                to.data.as_ptr(),
                to.linesize.as_ptr(),
            )
        })?;
        Ok(copy)
    }

    fn prepare(&mut self, frame: &frame::Video, format: ReadableFormat) -> Result<(), AvError> {
        let from = fields::of_frame(frame);
        // SAFETY: the scaler is null or our own, and FFmpeg frees it if it returns another. The
        // filters and their parameters may be null.
        self.scaler = unsafe {
            ffi::sws_getCachedContext(
                self.scaler,
                from.width,
                from.height,
                pixel_format::of_frame(frame),
                from.width,
                from.height,
                format.id(),
                Flags::BILINEAR.bits(),
                ptr::null_mut(),
                ptr::null_mut(),
                ptr::null(),
            )
        };
        if self.scaler.is_null() {
            return Err(AvError::InvalidData);
        }
        Ok(())
    }
}

impl Drop for Reformatter {
    fn drop(&mut self) {
        // SAFETY: the scaler is null or our own.
        unsafe { ffi::sws_freeContext(self.scaler) };
    }
}
