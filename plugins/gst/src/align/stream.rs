//! One stream through the element: what has come in, and what is ready to go out.

use std::collections::VecDeque;

use gst::EventType;
use gst::prelude::*;
use syncview::{Rate, Time};

use super::sharing_pool::SharingPool;
use super::sleep::{InputWait, OutputWait, Sleeper};
use super::{CAT, SinkPad};
use crate::aligner::{Aligner, SetMember};
use crate::timing::{self, BufferTiming, OutputTiming, TimeSegment};
use crate::{FlowResult, record};

/// Bounds a live input's queue even if its timestamps stand still.
const MAX_INPUT_ITEMS: usize = 1000;

pub enum InputItem {
    Buffer {
        buffer: gst::Buffer,
        timing: BufferTiming,
    },
    /// There is no buffer before this running time.
    Gap {
        until: Time,
    },
    Event(gst::Event),
    Eos,
}

pub enum OutputItem {
    Buffer(gst::Buffer),
    Event(gst::Event),
}

/// What all members of a set leave with.
pub struct OutputSet<'a> {
    pub timing: OutputTiming,
    pub record: &'a gst::Structure,
    pub segment_event: &'a gst::Event,
}

/// An event that is held back, so that it does not overtake the buffers in the aligner.
struct HeldEvent {
    event: gst::Event,
    /// The index of the buffer that came after it.
    next_buffer: u64,
}

pub struct Stream {
    /// The `N` of `sink_N` and `src_N`.
    pub number: u32,
    pub sink_pad: SinkPad,
    pub src_pad: gst::Pad,
    /// Whether the stream's threads have to give up their work.
    pub flushing: bool,
    /// Whether the stream has been flushed since the last set.
    pub flushed: bool,

    pub input_sleeper: Sleeper<InputWait>,
    pub input_segment: gst::Segment,
    /// What the aligner has not needed yet.
    pub input_queue: VecDeque<InputItem>,
    /// The rate in the caps of the latest buffer in a set or, before there is one, of the first.
    pub rate: Option<Rate>,
    /// How many buffers the aligner has been given since it last forgot them.
    fed_count: u64,
    held_events: VecDeque<HeldEvent>,

    pub output_sleeper: Sleeper<OutputWait>,
    pub output_queue: VecDeque<OutputItem>,
    /// Whether the source pad's task is pushing something that it took from the output queue.
    pub pushing: bool,
    /// The result of the last buffer's push.
    pub last_flow: FlowResult,
    sharing_pool: SharingPool,

    // For the rest, an item counts as sent once it is in the output queue.
    has_sent_stream_start: bool,
    has_sent_caps: bool,
    /// Whether downstream has had a buffer or a gap since the last flush, as a sink needs to
    /// preroll.
    pub has_sent_data: bool,
    has_sent_eos: bool,
    /// Whether downstream has yet to get the output's segment.
    pub needs_segment: bool,
    /// Whether the next buffer is the first since the start or a flush.
    needs_discont: bool,
}

impl Stream {
    /// The stream counts as flushing until its source pad is activated.
    pub fn new(number: u32, sink_pad: SinkPad, src_pad: gst::Pad) -> Self {
        Self {
            number,
            sink_pad,
            src_pad,
            flushing: true,
            flushed: false,
            input_sleeper: Sleeper::new(),
            input_segment: TimeSegment::new().upcast(),
            input_queue: VecDeque::new(),
            rate: None,
            fed_count: 0,
            held_events: VecDeque::new(),
            output_sleeper: Sleeper::new(),
            output_queue: VecDeque::new(),
            pushing: false,
            last_flow: Ok(gst::FlowSuccess::Ok),
            sharing_pool: SharingPool::new(),
            has_sent_stream_start: false,
            has_sent_caps: false,
            has_sent_data: false,
            has_sent_eos: false,
            needs_segment: true,
            needs_discont: true,
        }
    }

    /// Drops all that is queued, except the sticky events that upstream will not send again.
    pub fn flush(&mut self) {
        for event in self.drain_events() {
            let ends_with_flush = matches!(event.type_(), EventType::Segment | EventType::Eos);
            if event.is_sticky() && !ends_with_flush {
                self.held_events.push_back(HeldEvent {
                    event,
                    next_buffer: 0,
                });
            }
        }
        self.restart_numbering();

        self.flushed = true;
        self.last_flow = Ok(gst::FlowSuccess::Ok);
        self.has_sent_data = false;
        self.has_sent_eos = false;
        self.needs_segment = true;
        self.needs_discont = true;
    }

    /// Empties every queue, and returns the events in the order in which they arrived.
    fn drain_events(&mut self) -> Vec<gst::Event> {
        let mut events = Vec::new();
        for item in self.output_queue.drain(..) {
            if let OutputItem::Event(event) = item {
                events.push(event);
            }
        }
        events.extend(self.held_events.drain(..).map(|held| held.event));
        for item in self.input_queue.drain(..) {
            if let InputItem::Event(event) = item {
                events.push(event);
            }
        }
        events
    }

    /// Call this whenever the aligner forgets the stream's buffers, and so numbers them from 0.
    pub fn restart_numbering(&mut self) {
        self.fed_count = 0;
        for held in &mut self.held_events {
            held.next_buffer = 0;
        }
    }

    /// Whether the input queue can take another buffer.
    ///
    /// It holds one. A live input must not be blocked while a set waits for another input, so in a
    /// live pipeline it holds as much running time as a set may wait, which is `max_wait`.
    pub fn has_room_for(&self, next: &BufferTiming, max_wait: Option<Time>) -> bool {
        let oldest_start = self.input_queue.iter().find_map(|item| match item {
            InputItem::Buffer { timing, .. } => Some(timing.start),
            _ => None,
        });
        match (oldest_start, max_wait) {
            (None, _) => true,
            (Some(_), None) => false,
            (Some(oldest_start), Some(max_wait)) => {
                next.start - oldest_start <= max_wait && self.input_queue.len() <= MAX_INPUT_ITEMS
            }
        }
    }

    /// Whether an output that has nothing is stalled: it wants more, and it is another output's
    /// full queue that keeps the next set from being made.
    pub fn is_stalled(&self, is_blocked_by_output: bool) -> bool {
        self.last_flow.is_ok() && is_blocked_by_output
    }

    pub fn queued_output_bytes(&self) -> usize {
        let size = |item: &OutputItem| match item {
            OutputItem::Buffer(buffer) => buffer.size(),
            OutputItem::Event(_) => 0,
        };
        self.output_queue.iter().map(size).sum()
    }

    /// Whether downstream is about to get caps that the input has sent ahead of its first buffer.
    pub fn is_sending_caps(&self) -> bool {
        let event_is_next = matches!(self.input_queue.front(), Some(InputItem::Event(_)));
        self.fed_count == 0 && (event_is_next || self.pushing || !self.output_queue.is_empty())
    }

    /// Gives the aligner what it needs from the input queue. An event at the front is always taken.
    pub fn feed(&mut self, aligner: &mut Aligner<gst::Buffer>, is_live: bool) {
        while let Some(item) = self
            .input_queue
            .pop_front_if(|item| matches!(item, InputItem::Event(_)) || aligner.needs(self.number))
        {
            match item {
                InputItem::Buffer { buffer, timing } => {
                    let index = aligner.push_buffer(self.number, timing, buffer, is_live);
                    self.fed_count = index + 1;
                }
                InputItem::Gap { until } => aligner.advance(self.number, until),
                InputItem::Eos => aligner.finish(self.number),
                InputItem::Event(event) => self.hold_event(event),
            }
        }

        self.take_rate_of(0);

        // The first caps do not wait for a set, because upstream asks about allocation before it
        // sends any buffer.
        while let Some(held) = self
            .held_events
            .pop_front_if(|held| held.next_buffer == 0 && precedes_segment(&held.event))
        {
            self.queue_event(held.event);
        }
    }

    /// Takes the rate from any new caps that came before the buffer with this index.
    pub fn take_rate_of(&mut self, buffer_index: u64) {
        for held in &self.held_events {
            if held.next_buffer <= buffer_index
                && let gst::EventView::Caps(caps) = held.event.view()
            {
                self.rate = timing::framerate(caps.caps()).and_then(timing::to_rate);
            }
        }
    }

    fn hold_event(&mut self, event: gst::Event) {
        if let gst::EventView::Caps(caps) = event.view() {
            gst::debug!(CAT, obj = self.sink_pad, "caps {}", caps.caps());
        }
        self.held_events.push_back(HeldEvent {
            event,
            next_buffer: self.fed_count,
        });
    }

    fn queue_event(&mut self, event: gst::Event) {
        // Every stream has to begin with this event, even one whose input has sent nothing.
        if !self.has_sent_stream_start && event.type_() != EventType::StreamStart {
            let stream_start = gst::event::StreamStart::new(&self.src_pad.path_string());
            self.output_queue.push_back(OutputItem::Event(stream_start));
        }
        self.has_sent_stream_start = true;

        match event.type_() {
            EventType::StreamStart => self.needs_segment = true,
            EventType::Caps => self.has_sent_caps = true,
            _ => {}
        }
        self.output_queue.push_back(OutputItem::Event(event));
    }

    /// Queues the events that came before the buffer with this index, and the segment if it is
    /// needed, in the order that GStreamer demands.
    fn queue_events_before(&mut self, buffer_index: u64, segment_event: &gst::Event) {
        let mut after_segment = Vec::new();
        while let Some(held) = self
            .held_events
            .pop_front_if(|held| held.next_buffer <= buffer_index)
        {
            if precedes_segment(&held.event) {
                self.queue_event(held.event);
            } else {
                after_segment.push(held.event);
            }
        }

        if self.needs_segment {
            self.needs_segment = false;
            self.queue_event(segment_event.clone());
        }
        for event in after_segment {
            self.queue_event(event);
        }
    }

    pub fn queue_gap(&mut self, gap: gst::Event, segment_event: &gst::Event) {
        // Nothing may come before a stream's caps, not even a gap.
        if !self.has_sent_caps {
            return;
        }
        self.has_sent_data = true;
        self.queue_events_before(0, segment_event);
        self.queue_event(gap);
    }

    /// Queues this stream's part of a set: a buffer, or a gap if the input is missing.
    pub fn queue_member(&mut self, member: &SetMember<gst::Buffer>, set: &OutputSet<'_>) {
        let Some(matched) = &member.matched else {
            let gap = gst::event::Gap::builder(set.timing.pts)
                .duration(set.timing.duration)
                .other_field(record::GAP_FIELD, set.record.clone())
                .build();
            self.queue_gap(gap, set.segment_event);
            return;
        };
        self.has_sent_data = true;
        self.queue_events_before(matched.index, set.segment_event);

        // The input's buffer may be in several sets, each with a timestamp of its own.
        let mut buffer = self.sharing_pool.share(&matched.value);
        let writable = buffer.make_mut();
        writable.set_pts(set.timing.pts);
        writable.set_dts(None);
        writable.set_duration(set.timing.duration);
        if self.needs_discont {
            self.needs_discont = false;
            writable.set_flags(gst::BufferFlags::DISCONT);
        } else {
            writable.unset_flags(gst::BufferFlags::DISCONT);
        }
        record::attach(writable, set.record);
        self.output_queue.push_back(OutputItem::Buffer(buffer));
    }

    /// Queues the end of the stream, unless that has been done.
    pub fn queue_eos(&mut self, segment_event: &gst::Event) {
        if self.has_sent_eos {
            return;
        }
        self.has_sent_eos = true;
        self.queue_events_before(u64::MAX, segment_event);

        let seqnum = segment_event.seqnum();
        self.queue_event(gst::event::Eos::builder().seqnum(seqnum).build());
    }
}

fn precedes_segment(event: &gst::Event) -> bool {
    matches!(event.type_(), EventType::StreamStart | EventType::Caps)
}
