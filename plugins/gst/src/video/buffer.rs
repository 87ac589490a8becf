//! A video buffer as one of the library's frames. Only a format that needs a stand-in is copied.

use std::sync::{Arc, OnceLock};

use gst_video::prelude::*;
use syncview::frame::{Plane, Planes, VideoFrame};

use super::StreamFormat;
use super::stand_in::{self, Repacker};
use crate::cuda::CudaLink;

/// A buffer with the format that it arrived in. Its pad may have other caps by the time it is used.
pub struct VideoBuffer {
    buffer: gst::Buffer,
    pub format: Arc<StreamFormat>,
    /// For the label.
    pub stream_time: Option<gst::ClockTime>,
    frame: OnceLock<Result<VideoFrame, String>>,
}

impl VideoBuffer {
    pub fn new(
        buffer: gst::Buffer,
        format: Arc<StreamFormat>,
        stream_time: Option<gst::ClockTime>,
    ) -> Self {
        Self {
            buffer,
            format,
            stream_time,
            frame: OnceLock::new(),
        }
    }

    /// The buffer is mapped at the first call, so one that is never drawn is never mapped.
    pub fn frame(&self, cuda: &CudaLink) -> Result<VideoFrame, String> {
        self.frame.get_or_init(|| self.map(cuda)).clone()
    }

    fn map(&self, cuda: &CudaLink) -> Result<VideoFrame, String> {
        // GStreamer takes a meta that contradicts the caps for a fault of the program and not of
        // the data, so that has to be found before mapping.
        if !self.holds_picture() {
            return Err(self.describe_mismatch());
        }
        if let Some(frame) = cuda.frame(&self.buffer, &self.format)? {
            return Ok(frame);
        }
        let mapped = match &self.format.stand_in {
            Some(stand_in) => MappedFrame::from_buffer_readable(self.repack(stand_in)?, stand_in),
            None => MappedFrame::from_buffer_readable(self.buffer.clone(), &self.format.info),
        };
        let mapped = mapped.map_err(|_| self.describe_mismatch())?;
        VideoFrame::new(self.format.format, MappedPlanes(mapped)).map_err(|error| error.to_string())
    }

    /// A copy of the picture in a format that the library reads.
    fn repack(&self, stand_in: &gst_video::VideoInfo) -> Result<gst::Buffer, String> {
        let mut copy = stand_in::new_buffer(stand_in)?;
        // With one thread and no scaling, making a repacker costs little beside using it.
        let max_threads = 1;
        let mut repacker = Repacker::new(&self.format.info, stand_in, max_threads)?;
        repacker.repack(&self.buffer, copy.make_mut())?;
        Ok(copy)
    }

    /// Whether the buffer holds a picture of the format and size that its caps promised.
    fn holds_picture(&self) -> bool {
        let info = &self.format.info;
        match self.buffer.meta::<gst_video::VideoMeta>() {
            Some(meta) => {
                meta.format() == info.format()
                    && meta.width() >= info.width()
                    && meta.height() >= info.height()
            }
            None => self.buffer.size() >= info.size(),
        }
    }

    fn describe_mismatch(&self) -> String {
        let StreamFormat { info, format, .. } = &*self.format;
        format!(
            "a buffer of {} bytes does not hold the {} {} of its caps",
            self.buffer.size(),
            format.size,
            info.format()
        )
    }
}

type MappedFrame = gst_video::VideoFrame<gst_video::video_frame::Readable>;

struct MappedPlanes(MappedFrame);

impl Planes for MappedPlanes {
    fn plane(&self, index: usize) -> Plane<'_> {
        Plane {
            data: self.0.plane_data(index as u32).unwrap_or_default(),
            stride: self.0.plane_stride()[index].max(0) as usize,
        }
    }
}
