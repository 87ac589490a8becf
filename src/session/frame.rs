//! What one input gives to a set.

use std::sync::Arc;

use crate::Time;
use crate::frame::VideoFrame;
use crate::input::placement::Placement;
use crate::input::reader::Content;
use crate::input::table::Tensor;
use crate::render::Mark;
use crate::sync::Set;

/// The frames that belong together at one time.
pub type FrameSet = Set<Frame>;

/// What one input gives to a set. Clones share the pixels.
#[derive(Debug, Clone)]
pub struct Frame {
    pts: Time,
    /// The same in its input's own ticks.
    pub(super) stamp: i64,
    pub(super) elapsed: Time,
    pub(super) content: Content,
    pub(crate) marks: Option<Arc<[Mark]>>,
}

impl Frame {
    pub(super) fn new(content: Content, pts: Time, elapsed: Time) -> Self {
        Self {
            pts,
            stamp: pts.as_nanos(),
            elapsed,
            content,
            marks: None,
        }
    }

    pub(super) fn stamped(content: Content, stamp: i64, placement: &Placement) -> Self {
        Self {
            stamp,
            ..Self::new(content, placement.pts(stamp), placement.elapsed(stamp))
        }
    }

    /// The frame's own timestamp. If a live input says when the frame was captured, it is that
    /// time, counted from 1970.
    pub fn pts(&self) -> Time {
        self.pts
    }

    /// The time since its input's first frame, by that input's clock. For a live input, it is the
    /// frame's place on the timeline, and for a label the time since its recording began.
    pub fn elapsed(&self) -> Time {
        self.elapsed
    }

    /// The picture, if the input is a video.
    pub fn video(&self) -> Option<&VideoFrame> {
        match &self.content {
            Content::Video(video) => Some(video),
            _ => None,
        }
    }

    /// The numbers, if the input is a tensor stream.
    pub fn tensor(&self) -> Option<&Tensor> {
        match &self.content {
            Content::Tensor(tensor) => Some(tensor),
            _ => None,
        }
    }

    /// Sets the boxes that a [`Composer`](crate::Composer) draws on the picture.
    pub fn set_marks(&mut self, marks: impl IntoIterator<Item = Mark>) {
        self.marks = Some(marks.into_iter().collect());
    }
}
