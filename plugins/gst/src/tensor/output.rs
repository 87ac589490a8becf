//! A set's tensors as an output buffer and its caps.

use gst::ClockTime;

use super::caps::{self, OutputTensor};
use crate::record;

/// What an output buffer says about its set.
pub struct SetStamp {
    pub pts: Option<ClockTime>,
    pub duration: Option<ClockTime>,
    pub framerate: gst::Fraction,
    pub record: Option<gst::Structure>,
}

impl SetStamp {
    pub fn number(&self) -> u64 {
        let number = self.record.as_ref().map(|record| record.get("set"));
        number.and_then(Result::ok).unwrap_or(0)
    }

    pub fn caps(&self, tensors: &[OutputTensor]) -> Result<gst::Caps, String> {
        caps::for_output(tensors, self.framerate)
    }

    pub fn buffer(&self, tensors: Vec<OutputTensor>) -> gst::Buffer {
        let mut buffer = gst::Buffer::new();
        let writable = buffer.make_mut();
        for tensor in tensors {
            writable.append_memory(tensor.memory);
        }
        writable.set_pts(self.pts);
        writable.set_duration(self.duration);
        if let Some(record) = &self.record {
            record::attach(writable, record);
        }
        buffer
    }
}
