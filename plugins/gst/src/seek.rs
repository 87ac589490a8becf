//! Seeks, and the queries about them, over several inputs with offsets.

use std::collections::VecDeque;

use gst::prelude::*;
use gst::{ClockTime, SeekFlags, SeekType};
use syncview::Time;

use crate::timing::{Segment, Sought, clock_time, time};

/// A sink pad and its offset.
pub type Input = (gst::Pad, Time);

/// A seek in time, with nothing left for each input to decide in its own way.
pub struct Seek {
    rate: f64,
    flags: SeekFlags,
    start: ClockTime,
    stop: Option<ClockTime>,
    seqnum: gst::Seqnum,
}

impl Seek {
    /// `segment` is the output's. `None` for a seek that is not in time, or that only changes the rate at once.
    pub fn new(event: &gst::event::Seek, segment: &Segment, inputs: &[Input]) -> Option<Self> {
        let (rate, mut flags, start_type, start, stop_type, stop) = event.get();
        if flags.contains(SeekFlags::INSTANT_RATE_CHANGE) {
            return None;
        }
        let resolve =
            |kind, value: gst::GenericFormattedValue, current: Option<ClockTime>| match kind {
                SeekType::Set => Option::<ClockTime>::try_from(value).ok(),
                SeekType::End => Some(
                    duration(inputs)
                        .map(|end| clock_time(time(end) + Time::from_nanos(value.value().min(0)))),
                ),
                _ => Some(current),
            };
        let (from, to) = if rate < 0.0 {
            (segment.start(), segment.position())
        } else {
            (segment.position(), segment.stop())
        };
        let start = resolve(start_type, start, from)?.unwrap_or_default();
        let stop =
            resolve(stop_type, stop, to)?.or_else(|| duration(inputs).filter(|_| rate < 0.0));
        // Each input would stop at a keyframe of its own.
        flags.remove(SeekFlags::KEY_UNIT | SeekFlags::SNAP_NEAREST);
        let seek = Self {
            rate,
            flags: flags | SeekFlags::ACCURATE,
            start,
            stop,
            seqnum: event.seqnum(),
        };
        stop.map_or(rate > 0.0, |stop| start <= stop)
            .then_some(seek)
    }

    pub fn flushes(&self) -> bool {
        self.flags.contains(SeekFlags::FLUSH)
    }

    fn range(&self, offset: Time) -> (ClockTime, Option<ClockTime>) {
        let earlier = |position| clock_time(time(position) - offset);
        (earlier(self.start), self.stop.map(earlier))
    }

    /// The seek for an input with this offset.
    pub fn event(&self, offset: Time) -> gst::Event {
        let (start, stop) = self.range(offset);
        gst::event::Seek::builder(
            self.rate,
            self.flags,
            SeekType::Set,
            start,
            SeekType::Set,
            stop,
        )
        .seqnum(self.seqnum)
        .build()
    }

    /// What such an input's clock has to know.
    pub fn sought(&self, offset: Time, inputs: &[Input]) -> Option<Sought> {
        let first = |offset| match self.range(offset) {
            (_, Some(stop)) if self.rate < 0.0 => time(stop),
            (start, _) => time(start),
        };
        let all = inputs.iter().map(|&(_, offset)| first(offset)).collect();
        self.flushes().then(|| Sought {
            seqnum: self.seqnum,
            output: first(Time::ZERO),
            own: first(offset),
            all,
        })
    }

    pub fn apply(&self, segment: &mut Segment) {
        segment.do_seek(
            self.rate,
            self.flags,
            SeekType::Set,
            Some(self.start),
            SeekType::Set,
            self.stop,
        );
    }
}

/// The segments of seeks without a flush. Each takes over when the output reaches the end of the one before, which the
/// inputs have passed already.
#[derive(Debug, Default)]
pub struct Upcoming(VecDeque<(Segment, gst::Seqnum)>);

impl Upcoming {
    pub fn add(&mut self, seek: &Seek, current: &Segment) {
        let mut segment = self
            .0
            .back()
            .map_or(current, |(segment, _)| segment)
            .clone();
        let end = if segment.rate() < 0.0 {
            segment.start()
        } else {
            segment.stop()
        };
        let end = end.filter(|_| segment.flags().contains(gst::SegmentFlags::SEGMENT));
        segment.set_position(end.or(segment.position()).or(segment.start()));
        seek.apply(&mut segment);
        self.0.push_back((segment, seek.seqnum));
    }

    /// Forgets the seek last added, which failed.
    pub fn cancel(&mut self) {
        self.0.pop_back();
    }

    /// The segment that takes over for a set at this running time, if one does.
    pub fn due(&mut self, running_time: Time) -> Option<(Segment, gst::Seqnum)> {
        let reached = clock_time(running_time) + ClockTime::USECOND;
        std::iter::from_fn(|| {
            self.0
                .pop_front_if(|(segment, _)| segment.base() <= Some(reached))
        })
        .last()
    }
}

/// Where the last input ends; unknown if any input's end is.
fn duration(inputs: &[Input]) -> Option<ClockTime> {
    let ends = inputs
        .iter()
        .map(|(pad, offset)| Some(clock_time(time(pad.peer_query_duration()?) + *offset)));
    ends.collect::<Option<Vec<_>>>()?.into_iter().max()
}

/// Answers a query about position, duration or seeking. `None` for any other query.
pub fn answer(query: &mut gst::QueryRef, segment: &Segment, inputs: &[Input]) -> Option<bool> {
    let in_time = |format| format == gst::Format::Time;
    Some(match query.view_mut() {
        gst::QueryViewMut::Position(query) => {
            let position = segment.to_stream_time(segment.position().or(segment.start()));
            position
                .filter(|_| in_time(query.format()))
                .map(|position| query.set(position))
                .is_some()
        }
        gst::QueryViewMut::Duration(query) => in_time(query.format())
            .then(|| query.set(duration(inputs)))
            .is_some(),
        gst::QueryViewMut::Seeking(query) if in_time(query.format()) => {
            let seekable = |(pad, _): &Input| {
                let mut query = gst::query::Seeking::new(gst::Format::Time);
                pad.peer_query(&mut query) && query.result().0
            };
            query.set(
                !inputs.is_empty() && inputs.iter().all(seekable),
                ClockTime::ZERO,
                duration(inputs),
            );
            true
        }
        gst::QueryViewMut::Seeking(_) => false,
        _ => return None,
    })
}
