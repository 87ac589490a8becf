//! A sink pad's `ts-offset`, and where that puts its buffers in running time.

use gst::prelude::*;
use gst::{ClockTime, glib};
use syncview::Time;

use crate::timing::{self, BufferTiming, TimeSegment, signed_to_time, to_time};

pub fn ts_offset_property() -> glib::ParamSpec {
    glib::ParamSpecInt64::builder("ts-offset")
        .blurb("Delays this input by nanoseconds; a negative offset cuts off its head")
        .mutable_playing()
        .build()
}

/// The stream times at which a flushing seek asked the output and the inputs to begin.
#[derive(Debug, Clone)]
pub struct SeekTargets {
    pub seqnum: gst::Seqnum,
    pub output: Time,
    pub this_input: Time,
    /// Branches of one source all begin at whichever of these reached that source first.
    pub all_inputs: Vec<Time>,
}

/// One sink pad's offset.
///
/// A seek sends an input to a position that is earlier by its offset, unless that would be before
/// its start. After the flush, running time starts again from there. So the seek has applied some
/// or all of the offset, and only the rest is left to add to each buffer.
#[derive(Debug, Default)]
pub struct PadOffset {
    /// The value of `ts-offset`.
    pub total: Time,
    applied_by_seek: Time,
    /// A seek whose flush has not come yet.
    awaiting_flush: Option<SeekTargets>,
    /// A seek whose flush has come, but not its segment.
    awaiting_segment: Option<SeekTargets>,
}

impl PadOffset {
    /// Call this before sending a seek upstream. `None` stands for a seek that does not flush.
    pub fn expect_seek(&mut self, targets: Option<SeekTargets>) {
        self.awaiting_flush = targets;
    }

    /// Call this when the element stops. Running time then starts again without any flush.
    pub fn forget_seeks(&mut self) {
        *self = Self {
            total: self.total,
            ..Self::default()
        };
    }

    pub fn handle_flush(&mut self, seqnum: gst::Seqnum) {
        // Not every source gives its flush the seek's sequence number, so the first flush is taken
        // for the seek's whatever its number.
        self.awaiting_segment = self.awaiting_flush.take();
        let Some(seek) = &self.awaiting_segment else {
            self.applied_by_seek = Time::ZERO;
            return;
        };
        self.applied_by_seek = seek.output - seek.this_input;

        // One seek can bring several flushes, which can only be recognised by that number.
        if seek.seqnum == seqnum {
            self.awaiting_flush = Some(seek.clone());
        }
    }

    pub fn handle_segment(&mut self, segment: &gst::Segment) {
        let Some(segment) = segment.downcast_ref::<ClockTime>() else {
            return;
        };
        let Some(seek) = self.awaiting_segment.take() else {
            return;
        };
        let Some(begins) = segment.to_stream_time(timing::first_position(segment)) else {
            return;
        };

        // A source that feeds several pads may have obeyed another pad's seek instead.
        let begins = to_time(begins);
        if seek.all_inputs.contains(&begins) {
            self.applied_by_seek = seek.output - begins;
        }
    }

    /// When a buffer or a gap shows, in running time. An error gives the cause and the cure.
    pub fn place(
        &self,
        segment: &gst::Segment,
        pts: Option<ClockTime>,
        duration: Option<ClockTime>,
    ) -> Result<BufferTiming, &'static str> {
        let Some(segment) = segment.downcast_ref::<ClockTime>() else {
            return Err("its segment is not in time; put a parser in front");
        };
        let Some(pts) = pts else {
            return Err("a buffer has no timestamp; put a parser in front, \
                        or set do-timestamp on the source");
        };

        let from = self.running_time(segment, pts)?;
        let to = self.running_time(segment, pts.saturating_add(duration.unwrap_or_default()))?;
        // Backwards, the end of a buffer shows first.
        Ok(BufferTiming {
            start: from.min(to),
            end: from.max(to),
            pts,
        })
    }

    fn running_time(
        &self,
        segment: &TimeSegment,
        position: ClockTime,
    ) -> Result<Time, &'static str> {
        let running_time = segment
            .to_running_time_full(position)
            .ok_or("it plays backwards from an unknown position; seek with a stop time")?;
        Ok(signed_to_time(running_time) + self.remainder(segment))
    }

    /// The part of the offset that no seek has applied, in running time.
    fn remainder(&self, segment: &TimeSegment) -> Time {
        let remainder = self.total - self.applied_by_seek;
        // At normal speed, floating point need not cost any precision.
        if segment.rate() == 1.0 {
            remainder
        } else {
            Time::from_secs_f64(remainder.as_secs_f64() / segment.rate())
        }
    }
}
