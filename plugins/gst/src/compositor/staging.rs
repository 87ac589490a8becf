//! Drawing for an output whose format the renderers cannot draw on.

use gst_video::VideoInfo;

use super::CAT;
use crate::video::stand_in::{self, Repacker};

/// A picture in the output's stand-in format, and the way from there to the output.
pub struct Staging {
    picture: gst::Buffer,
    repacker: Repacker,
    /// The output that this was made for.
    pub output: VideoInfo,
}

impl Staging {
    pub fn new(stand_in: &VideoInfo, output: &VideoInfo, max_threads: u32) -> Result<Self, String> {
        let [drawn, given] = [stand_in, output].map(VideoInfo::format);
        gst::debug!(CAT, "drawing in {drawn}, and repacking that as {given}");
        Ok(Self {
            picture: stand_in::new_buffer(stand_in)?,
            repacker: Repacker::new(stand_in, output, max_threads)?,
            output: output.clone(),
        })
    }

    /// The buffer to draw on.
    pub fn picture(&mut self) -> &mut gst::BufferRef {
        self.picture.make_mut()
    }

    /// Writes what has been drawn to a buffer of the output.
    pub fn repack_into(&mut self, buffer: &mut gst::BufferRef) -> Result<(), String> {
        self.repacker.repack(&self.picture, buffer)
    }
}
