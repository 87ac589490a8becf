//! Seeks, and the queries about them, over several inputs with offsets.

use std::collections::VecDeque;
use std::fmt;

use gst::prelude::*;
use gst::{ClockTime, SeekFlags, SeekType};
use syncview::Time;

use crate::offset::SeekTargets;
use crate::timing::{self, ROUNDING_MARGIN, TimeSegment, to_clock_time, to_time};

/// A sink pad and the value of its `ts-offset`.
pub struct SeekInput<Pad> {
    pub pad: Pad,
    pub offset: Time,
}

/// A seek in time, with nothing left for each input to decide in its own way.
pub struct ResolvedSeek {
    rate: f64,
    flags: SeekFlags,
    start: ClockTime,
    stop: Option<ClockTime>,
    seqnum: gst::Seqnum,
}

impl ResolvedSeek {
    /// `segment` is the output's. An error says why the seek has to be refused.
    pub fn new(
        event: &gst::event::Seek,
        segment: &TimeSegment,
        inputs: &[SeekInput<impl IsA<gst::Pad>>],
    ) -> Result<Self, &'static str> {
        let (rate, mut flags, start_type, start, stop_type, stop) = event.get();
        if flags.contains(SeekFlags::INSTANT_RATE_CHANGE) {
            return Err("it is an instant rate change");
        }

        // A bound that the seek does not give is that of the part which is still to play.
        let (current_start, current_stop) = if rate < 0.0 {
            (segment.start(), segment.position())
        } else {
            (segment.position(), segment.stop())
        };
        let start = resolve_bound(start_type, start, current_start, inputs)?.unwrap_or_default();
        let mut stop = resolve_bound(stop_type, stop, current_stop, inputs)?;
        if stop.is_none() && rate < 0.0 {
            stop = total_duration(inputs);
        }
        match stop {
            Some(stop) if stop < start => return Err("it stops before it starts"),
            None if rate <= 0.0 => return Err("it plays backwards from an unknown position"),
            _ => {}
        }

        // Each input would otherwise go to a keyframe of its own.
        flags.remove(SeekFlags::KEY_UNIT | SeekFlags::SNAP_NEAREST);
        flags.insert(SeekFlags::ACCURATE);
        Ok(Self {
            rate,
            flags,
            start,
            stop,
            seqnum: event.seqnum(),
        })
    }

    pub fn flushes(&self) -> bool {
        self.flags.contains(SeekFlags::FLUSH)
    }

    /// The event for an input with this offset.
    pub fn event(&self, offset: Time) -> gst::Event {
        let start = input_position(self.start, offset);
        let stop = self.stop.map(|stop| input_position(stop, offset));
        let set = SeekType::Set;
        gst::event::Seek::builder(self.rate, self.flags, set, start, set, stop)
            .seqnum(self.seqnum)
            .build()
    }

    /// What a pad with this offset has to expect; `None` if the seek does not flush.
    pub fn targets<Pad>(&self, offset: Time, inputs: &[SeekInput<Pad>]) -> Option<SeekTargets> {
        if !self.flushes() {
            return None;
        }
        let all_inputs = inputs.iter().map(|input| self.target(input.offset));
        Some(SeekTargets {
            seqnum: self.seqnum,
            output: self.target(Time::ZERO),
            this_input: self.target(offset),
            all_inputs: all_inputs.collect(),
        })
    }

    /// The stream time at which an input with this offset begins to play.
    fn target(&self, offset: Time) -> Time {
        let first = match self.stop {
            Some(stop) if self.rate < 0.0 => stop,
            _ => self.start,
        };
        to_time(input_position(first, offset))
    }

    pub fn apply_to(&self, segment: &mut TimeSegment) {
        let set = SeekType::Set;
        segment.do_seek(self.rate, self.flags, set, Some(self.start), set, self.stop);
    }
}

impl fmt::Display for ResolvedSeek {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "from {}", self.start)?;
        if let Some(stop) = self.stop {
            write!(f, " to {stop}")?;
        }
        write!(f, " at rate {} with {:?}", self.rate, self.flags)
    }
}

/// The start or the stop of a seek as a position of the output; `None` if it is open.
fn resolve_bound(
    seek_type: SeekType,
    value: gst::GenericFormattedValue,
    current: Option<ClockTime>,
    inputs: &[SeekInput<impl IsA<gst::Pad>>],
) -> Result<Option<ClockTime>, &'static str> {
    match seek_type {
        SeekType::Set => Option::<ClockTime>::try_from(value).or(Err("it is not in time")),
        SeekType::End => {
            let from_end = Time::from_nanos(value.value().min(0));
            let end = total_duration(inputs);
            Ok(end.map(|end| to_clock_time(to_time(end) + from_end)))
        }
        _ => Ok(current),
    }
}

/// The position in an input that shows at a position of the output, or else the input's start.
fn input_position(output_position: ClockTime, offset: Time) -> ClockTime {
    to_clock_time(to_time(output_position) - offset)
}

/// An output segment, with the sequence number of the seek that asked for it.
#[derive(Debug)]
pub struct QueuedSegment {
    pub segment: TimeSegment,
    pub seqnum: gst::Seqnum,
}

/// The segments of seeks that do not flush.
///
/// When such a seek comes, the inputs have passed the end of the current segment, but the output
/// has not. So each segment waits until the output reaches the end of the one before.
#[derive(Debug, Default)]
pub struct SegmentQueue(VecDeque<QueuedSegment>);

impl SegmentQueue {
    /// `current` is the output's segment.
    pub fn push(&mut self, seek: &ResolvedSeek, current: &TimeSegment) {
        let previous = self.0.back().map_or(current, |queued| &queued.segment);

        // The new segment's running time goes on from the position in the previous one. That of a
        // segment seek is played to its end first.
        let end = timing::last_position(previous);
        let end = end.filter(|_| timing::is_from_segment_seek(previous));
        let mut segment = previous.clone();
        segment.set_position(end.or(previous.position()).or(previous.start()));
        seek.apply_to(&mut segment);

        self.0.push_back(QueuedSegment {
            segment,
            seqnum: seek.seqnum,
        });
    }

    /// Forgets the segment that was pushed last, because its seek has failed.
    pub fn cancel_last(&mut self) {
        self.0.pop_back();
    }

    /// The segment that takes over for a set at this running time, if one does.
    pub fn pop_due(&mut self, running_time: Time) -> Option<QueuedSegment> {
        let reached = Some(to_clock_time(running_time) + ROUNDING_MARGIN);
        let mut latest = None;
        while let Some(due) = self.0.pop_front_if(|next| next.segment.base() <= reached) {
            latest = Some(due);
        }
        latest
    }
}

/// Where the last input ends on the output's timeline; unknown if any input's end is.
fn total_duration(inputs: &[SeekInput<impl IsA<gst::Pad>>]) -> Option<ClockTime> {
    let mut latest = None;
    for input in inputs {
        let duration = input.pad.peer_query_duration::<ClockTime>()?;
        let end = to_clock_time(to_time(duration) + input.offset);
        latest = latest.max(Some(end));
    }
    latest
}

pub fn is_seekable(pad: &impl IsA<gst::Pad>) -> bool {
    let mut query = gst::query::Seeking::new(gst::Format::Time);
    if !pad.peer_query(&mut query) {
        return false;
    }
    let (seekable, _start, _end) = query.result();
    seekable
}

/// Answers a query about position, duration or seeking, and says whether that succeeded.
///
/// Returns `None` for any other query. `segment` is the output's.
pub fn answer_query(
    query: &mut gst::QueryRef,
    segment: &TimeSegment,
    inputs: &[SeekInput<impl IsA<gst::Pad>>],
) -> Option<bool> {
    use gst::Format;
    use gst::QueryViewMut::{Duration, Position, Seeking};

    match query.view_mut() {
        Position(query) if query.format() == Format::Time => {
            let position = segment.position().or(segment.start());
            let Some(stream_time) = segment.to_stream_time(position) else {
                return Some(false);
            };
            query.set(stream_time);
        }
        Duration(query) if query.format() == Format::Time => query.set(total_duration(inputs)),
        Seeking(query) if query.format() == Format::Time => {
            let seekable = !inputs.is_empty() && inputs.iter().all(|input| is_seekable(&input.pad));
            query.set(seekable, ClockTime::ZERO, total_duration(inputs));
        }
        Position(_) | Duration(_) | Seeking(_) => return Some(false),
        _ => return None,
    }
    Some(true)
}
