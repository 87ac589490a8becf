//! All streams, and making sets from them. Nothing here waits, pushes or posts.

use gst::prelude::*;
use gst::subclass::prelude::*;
use syncview::{Rate, Time};

use super::live::LatencyRound;
use super::settings::Settings;
use super::stream::{OutputSet, Stream};
use super::{CAT, SinkPad};
use crate::aligner::{AlignedSet, Aligner, NextSet};
use crate::seek::{SeekInput, SegmentQueue};
use crate::timing::{self, OutputTiming, TimeSegment};
use crate::{FlowResult, lock, record};

/// How many items may wait in an output queue before sets stop being made.
const INITIAL_QUEUE_LIMIT: usize = 2;
/// How many items an output queue may grow to for the sake of another output.
const MAX_QUEUE_LIMIT: usize = 1024;
/// How many bytes all output queues together may grow to.
const MAX_QUEUED_BYTES: usize = 512 << 20;

/// A wait on the clock for a set's deadline.
pub struct ScheduledTimeout {
    pub clock_id: gst::SingleShotClockId,
    /// The running time of that set.
    pub set_time: Time,
}

/// What the aligner waits for. While that keeps changing, feeding it may get further.
#[derive(PartialEq)]
struct Demand {
    pending_set: Option<Time>,
    /// How many streams it needs that have something queued.
    feedable_streams: usize,
}

pub struct State {
    /// In the order of their numbers, as the members of a set are.
    pub streams: Vec<Stream>,
    pub aligner: Aligner<gst::Buffer>,
    /// The one segment of all outputs.
    pub segment: TimeSegment,
    segment_event: gst::Event,
    pub next_segments: SegmentQueue,
    /// How late the live inputs may be; `None` if none is live.
    pub upstream_latency: Option<Time>,
    /// The answer that the outputs share, while they are asked for their latency in turn.
    pub latency_round: Option<LatencyRound>,
    /// This element's share of the latency that downstream was last given.
    pub reported_latency: Option<Time>,
    /// Whether a seek is being passed to the inputs.
    pub sending_seek: bool,
    /// The numbers of the pads that a seek has yet to flush.
    pub awaiting_flush: Vec<u32>,
    pub timeout: Option<ScheduledTimeout>,
    pub playing: bool,
    /// How many items each output queue may hold.
    queue_limit: usize,
    /// Whether the last set has been made.
    ended: bool,
}

impl Default for State {
    fn default() -> Self {
        Self {
            streams: Vec::new(),
            aligner: Aligner::default(),
            segment: TimeSegment::new(),
            segment_event: gst::event::Segment::new(&TimeSegment::new()),
            next_segments: SegmentQueue::default(),
            upstream_latency: None,
            latency_round: None,
            reported_latency: None,
            sending_seek: false,
            awaiting_flush: Vec::new(),
            timeout: None,
            playing: false,
            queue_limit: INITIAL_QUEUE_LIMIT,
            ended: false,
        }
    }
}

impl State {
    /// The stream that has this sink pad or source pad.
    pub fn stream(&mut self, pad: &impl IsA<gst::Pad>) -> Option<&mut Stream> {
        let pad = pad.upcast_ref::<gst::Pad>();
        self.streams
            .iter_mut()
            .find(|stream| stream.sink_pad == *pad || stream.src_pad == *pad)
    }

    /// The stream that has this pad, unless it is flushing.
    pub fn running_stream(&mut self, pad: &impl IsA<gst::Pad>) -> Option<&mut Stream> {
        self.stream(pad).filter(|stream| !stream.flushing)
    }

    /// The number for a new pad: the one requested if it is free, and by default the one after
    /// the highest.
    pub fn free_pad_number(&self, requested: Option<u32>) -> Option<u32> {
        if let Some(number) = requested {
            let is_taken = self.streams.iter().any(|stream| stream.number == number);
            return (!is_taken).then_some(number);
        }
        match self.streams.last() {
            Some(highest) => highest.number.checked_add(1),
            None => Some(0),
        }
    }

    pub fn add_stream(&mut self, stream: Stream) {
        self.aligner.add_pad(stream.number);
        self.streams.push(stream);
        self.streams.sort_by_key(|stream| stream.number);
    }

    pub fn remove_stream(&mut self, pad: &gst::Pad) {
        let Some(&mut Stream { number, .. }) = self.stream(pad) else {
            return;
        };
        self.streams.retain(|stream| stream.number != number);
        self.awaiting_flush.retain(|&other| other != number);
        self.aligner.remove_pad(number);
        self.latency_round = None;
    }

    pub fn seek_inputs(&self) -> Vec<SeekInput<SinkPad>> {
        let to_input = |stream: &Stream| SeekInput {
            pad: stream.sink_pad.clone(),
            offset: lock(&stream.sink_pad.imp().offset).total,
        };
        self.streams.iter().map(to_input).collect()
    }

    /// A set may need the buffers that begin up to one interval after it.
    pub fn own_latency(&self, settings: &Settings) -> Time {
        timing::to_time(settings.latency) + self.aligner.interval()
    }

    /// How long after its running time a set is made at the latest; `None` if no input is live.
    pub fn max_wait(&self, settings: &Settings) -> Option<Time> {
        Some(self.upstream_latency? + self.own_latency(settings))
    }

    /// The running time of the next set, if only the inputs keep it from being made.
    pub fn pending_set(&self) -> Option<Time> {
        if self.ended || self.is_suspended() || !self.outputs_have_room() {
            return None;
        }
        self.aligner.pending()
    }

    /// Whether a full output queue keeps the next set from being made.
    pub fn is_blocked_by_output(&self) -> bool {
        !self.ended && !self.is_suspended() && !self.outputs_have_room()
    }

    pub fn is_seeking(&self) -> bool {
        self.sending_seek || !self.awaiting_flush.is_empty()
    }

    fn is_suspended(&self) -> bool {
        self.is_seeking()
            || self.streams.is_empty()
            || self.streams.iter().any(|stream| stream.flushing)
    }

    fn outputs_have_room(&self) -> bool {
        self.streams
            .iter()
            .all(|stream| stream.output_queue.len() < self.queue_limit)
    }

    /// Gives the outputs a new segment, which each sends ahead of its next buffer.
    pub fn set_segment(&mut self, segment: TimeSegment, seqnum: gst::Seqnum) {
        gst::debug!(CAT, "output segment {segment:?}");
        self.segment_event = gst::event::Segment::builder(&segment)
            .seqnum(seqnum)
            .build();
        self.segment = segment;
        for stream in &mut self.streams {
            stream.needs_segment = true;
        }
    }

    /// Begins again from running time 0.
    pub fn restart(&mut self) {
        self.aligner.restart(Time::ZERO);
        for stream in &mut self.streams {
            stream.restart_numbering();
        }
        self.ended = false;
        self.queue_limit = INITIAL_QUEUE_LIMIT;
        self.next_segments = SegmentQueue::default();
    }

    /// Forgets all but the pads and the totals, when the element stops.
    pub fn reset(&mut self) {
        let old = std::mem::take(self);
        self.aligner = old.aligner;
        for stream in old.streams {
            lock(&stream.sink_pad.imp().offset).forget_seeks();
            let fresh = Stream::new(stream.number, stream.sink_pad, stream.src_pad);
            self.streams.push(fresh);
        }
        self.restart();
    }

    /// What the inputs' threads are given for a buffer.
    ///
    /// A failure of any output stops them. An output that is unlinked or has ended does not, until
    /// all are so.
    pub fn combined_flow(&self) -> FlowResult {
        use gst::FlowError::{Eos, Flushing, NotLinked};

        let mut any_takes_buffers = false;
        let mut any_ended = false;
        for stream in &self.streams {
            match stream.last_flow {
                Ok(_) | Err(Flushing) => any_takes_buffers = true,
                Err(Eos) => any_ended = true,
                Err(NotLinked) => {}
                Err(failure) => return Err(failure),
            }
        }

        if self.ended && !self.is_suspended() {
            Err(Eos)
        } else if any_takes_buffers {
            Ok(gst::FlowSuccess::Ok)
        } else if any_ended {
            Err(Eos)
        } else {
            Err(NotLinked)
        }
    }

    /// Doubles what the output queues may hold. Returns false if that would be too much.
    ///
    /// An output that takes nothing may be waiting for another output. That happens behind a
    /// muxer, and in preroll while an encoder on the other output has only had gaps.
    pub fn grow_output_queues(&mut self) -> bool {
        let queued_bytes: usize = self.streams.iter().map(Stream::queued_output_bytes).sum();
        if 2 * self.queue_limit > MAX_QUEUE_LIMIT || 2 * queued_bytes > MAX_QUEUED_BYTES {
            return false;
        }
        self.queue_limit *= 2;
        gst::debug!(
            CAT,
            "an output takes nothing; queueing up to {} items",
            self.queue_limit
        );
        true
    }

    /// Makes as many sets as the input and output queues allow.
    pub fn make_sets(&mut self, settings: &Settings) {
        while !self.is_suspended() {
            let demand = self.configure_aligner(settings);
            let is_live = self.upstream_latency.is_some();
            for stream in &mut self.streams {
                stream.feed(&mut self.aligner, is_live);
            }
            // Caps among what was fed may have changed the rate, and so which buffers are needed.
            if self.configure_aligner(settings) != demand {
                continue;
            }

            if self.ended {
                for stream in &mut self.streams {
                    stream.queue_eos(&self.segment_event);
                }
                return;
            }
            if !self.outputs_have_room() {
                self.let_new_outputs_preroll();
                return;
            }

            match self.aligner.poll() {
                NextSet::Ready(mut set) => {
                    self.follow_new_rates(&mut set, settings);
                    self.queue_set(&set);
                }
                // Polling may have moved on to a later set, for which there is more to feed.
                NextSet::Waiting if self.configure_aligner(settings) != demand => {}
                NextSet::Waiting => return,
                NextSet::End => {
                    gst::debug!(CAT, "every input has ended");
                    self.ended = true;
                }
            }
        }
    }

    /// The rate of the sets in running time, if it is known.
    fn rate(&self, settings: &Settings) -> Option<Rate> {
        let highest_input_rate = || self.streams.iter().filter_map(|stream| stream.rate).max();
        let rate = timing::to_rate(settings.fps).or_else(highest_input_rate)?;
        Some(timing::rate_at_speed(rate, self.segment.rate()))
    }

    /// Lets an input's new rate take effect with the first buffer that has it.
    fn follow_new_rates(&mut self, set: &mut AlignedSet<gst::Buffer>, settings: &Settings) {
        for (stream, member) in self.streams.iter_mut().zip(&set.members) {
            if let Some(matched) = &member.matched {
                stream.take_rate_of(matched.index);
            }
        }
        if let Some(rate) = self.rate(settings) {
            self.aligner.fit_to_rate(set, rate);
        }
    }

    /// Brings the aligner up to date with the settings and the caps.
    fn configure_aligner(&mut self, settings: &Settings) -> Demand {
        let rate = self.rate(settings);
        if self.aligner.configure(settings.pairing, rate) {
            gst::debug!(CAT, "making {}", self.aligner.describe_rules());
        }

        let is_feedable =
            |stream: &&Stream| !stream.input_queue.is_empty() && self.aligner.needs(stream.number);
        Demand {
            pending_set: self.aligner.pending(),
            feedable_streams: self.streams.iter().filter(is_feedable).count(),
        }
    }

    /// Puts each member of a set in its stream's output queue.
    fn queue_set(&mut self, set: &AlignedSet<gst::Buffer>) {
        if let Some(next) = self.next_segments.pop_due(set.start) {
            self.set_segment(next.segment, next.seqnum);
        }
        let Some(output_timing) = OutputTiming::new(&self.segment, set.start, set.end) else {
            gst::debug!(CAT, "set {} is past the segment's end", set.number);
            self.ended = !timing::is_from_segment_seek(&self.segment);
            return;
        };
        gst::log!(CAT, "{set}");
        let position = output_timing.position_after(&self.segment);
        self.segment.set_position(position);
        self.aligner.count(set);
        self.latency_round = None;

        let output = OutputSet {
            timing: output_timing,
            record: &record::from_set(set),
            segment_event: &self.segment_event,
        };
        for (stream, member) in self.streams.iter_mut().zip(&set.members) {
            stream.flushed = false;
            stream.queue_member(member, &output);
        }
    }

    /// Sends a gap on each output that has had nothing yet.
    ///
    /// While the other sinks wait in preroll no set is made, so the sink of a pad that is added
    /// then would never preroll.
    fn let_new_outputs_preroll(&mut self) {
        let is_waiting_in_preroll =
            |stream: &Stream| stream.has_sent_data && stream.output_queue.len() >= self.queue_limit;
        if !self.streams.iter().any(is_waiting_in_preroll) {
            return;
        }

        let position = self.segment.position().unwrap_or_default();
        for stream in &mut self.streams {
            if !stream.has_sent_data {
                let gap = gst::event::Gap::builder(position).build();
                stream.queue_gap(gap, &self.segment_event);
            }
        }
    }
}
