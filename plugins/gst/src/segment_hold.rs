//! Keeping a pipeline from announcing the end of a segment that some inputs have yet to begin.
//!
//! A bin posts `segment-done` once every element that has posted `segment-start` is done. Inputs
//! get a seek one after another, and the first may finish a short segment before the next has had
//! it. So the element takes part itself, for as long as the seek is on its way.

use std::sync::Mutex;

use gst::prelude::*;
use gst::{SeekFlags, message};

use crate::seek::{SeekInput, is_seekable};
use crate::{lock, post_message};

#[derive(Default)]
pub struct SegmentHold {
    /// Every sink sends the same seek, and its segment must be announced only once.
    last_seek: Mutex<Option<gst::Seqnum>>,
}

impl SegmentHold {
    /// Calls `send`, which passes the seek to these inputs, and returns its result.
    ///
    /// No lock may be held, since an application may answer the message with another seek.
    pub fn during(
        &self,
        element: &gst::Element,
        seek: &gst::event::Seek,
        inputs: &[SeekInput<impl IsA<gst::Pad>>],
        send: impl FnOnce() -> bool,
    ) -> bool {
        let seqnum = seek.seqnum();
        let (rate, flags, _start_type, start, _stop_type, stop) = seek.get();
        let is_repeat = lock(&self.last_seek).replace(seqnum) == Some(seqnum);

        // If no input began the segment, this element's message would end one that never played.
        let needs_hold = flags.contains(SeekFlags::SEGMENT)
            && !is_repeat
            && inputs.len() > 1
            && start.format() == gst::Format::Time
            && inputs.iter().all(|input| is_seekable(&input.pad));
        if !needs_hold {
            return send();
        }

        let begun = message::SegmentStart::builder(start);
        post_message(element, begun.seqnum(seqnum).src(element).build());
        let succeeded = send();
        let end = if rate < 0.0 { start } else { stop };
        let done = message::SegmentDone::builder(end);
        post_message(element, done.seqnum(seqnum).src(element).build());
        succeeded
    }
}
