//! One stream through the element: what has come in, and what is ready to go out.

use std::collections::VecDeque;

use gst::prelude::*;
use syncview::{Rate, Time};

use super::SinkPad;
use super::share::Sharer;
use crate::aligner::{Aligner, Member};
use crate::record;
use crate::timing::{self, Timing};

pub enum Incoming {
    Buffer(gst::Buffer, Timing),
    /// There is no buffer before this running time.
    Gap(Time),
    Event(gst::Event),
    End,
}

pub enum Outgoing {
    Buffer(gst::Buffer),
    Event(gst::Event),
}

/// How a set leaves.
pub struct Departure<'a> {
    pub pts: gst::ClockTime,
    pub duration: gst::ClockTime,
    pub record: &'a gst::Structure,
    pub segment: &'a gst::Event,
}

pub struct Lane {
    pub number: u32,
    pub sink: SinkPad,
    pub src: gst::Pad,
    /// The input's own segment.
    pub segment: gst::Segment,
    pub inbox: VecDeque<Incoming>,
    pub outbox: VecDeque<Outgoing>,
    /// Whether the source pad's thread is pushing something that has left the outbox.
    pub pushing: bool,
    pub flushing: bool,
    /// What the last push gave.
    pub flow: Result<gst::FlowSuccess, gst::FlowError>,
    /// The rate in the input's caps.
    pub rate: Option<Rate>,
    /// Whether it has been flushed since the last set.
    pub flushed: bool,
    /// Whether the end of the stream is in the outbox or has left it.
    pub ended: bool,
    /// Whether downstream has yet to get the output's segment.
    pub needs_segment: bool,
    /// Whether downstream has had a buffer or a gap since the last flush, so that a sink there can preroll.
    pub primed: bool,
    /// Events that must not overtake buffers in the aligner, each with the index of the buffer that follows it.
    events: VecDeque<(u64, gst::Event)>,
    /// The buffers given to the aligner.
    fed: u64,
    sharer: Sharer,
    started: bool,
    has_caps: bool,
    discontinuous: bool,
}

impl Lane {
    /// It counts as flushing until its source pad is activated.
    pub fn new(number: u32, sink: SinkPad, src: gst::Pad) -> Self {
        Self {
            number,
            sink,
            src,
            segment: timing::Segment::new().upcast(),
            inbox: VecDeque::new(),
            outbox: VecDeque::new(),
            pushing: false,
            flushing: true,
            flow: Ok(gst::FlowSuccess::Ok),
            rate: None,
            flushed: false,
            ended: false,
            needs_segment: true,
            primed: false,
            events: VecDeque::new(),
            fed: 0,
            sharer: Sharer::new(),
            started: false,
            has_caps: false,
            discontinuous: true,
        }
    }

    /// Drops the buffers. Sticky events that were still on their way are kept, since upstream will not repeat them.
    pub fn flush(&mut self) {
        let out = self.outbox.drain(..).filter_map(|item| {
            if let Outgoing::Event(event) = item {
                Some(event)
            } else {
                None
            }
        });
        let held = self.events.drain(..).map(|(_, event)| event);
        let coming = self.inbox.drain(..).filter_map(|item| {
            if let Incoming::Event(event) = item {
                Some(event)
            } else {
                None
            }
        });
        let lasting = |event: &gst::Event| {
            event.is_sticky()
                && !matches!(event.type_(), gst::EventType::Segment | gst::EventType::Eos)
        };
        self.events = out
            .chain(held)
            .chain(coming)
            .filter(lasting)
            .map(|event| (0, event))
            .collect();
        (
            self.flow,
            self.flushed,
            self.ended,
            self.needs_segment,
            self.discontinuous,
        ) = (Ok(gst::FlowSuccess::Ok), true, false, true, true);
        self.primed = false;
        self.forget();
    }

    /// Goes with the aligner forgetting this lane's buffers.
    pub fn forget(&mut self) {
        self.fed = 0;
        self.events.iter_mut().for_each(|(index, _)| *index = 0);
    }

    /// Whether the input has to wait before adding a buffer. A live one may queue `backlog` of them, by running time.
    pub fn is_full(&self, next: &Timing, backlog: Option<Time>) -> bool {
        let oldest = self.inbox.iter().find_map(|item| {
            if let Incoming::Buffer(_, timing) = item {
                Some(timing.start)
            } else {
                None
            }
        });
        oldest.is_some_and(|oldest| {
            backlog.is_none_or(|backlog| next.start - oldest > backlog || self.inbox.len() > 1000)
        })
    }

    /// Whether downstream is about to get caps that the input has sent ahead of its first buffer.
    pub fn is_sending_caps(&self) -> bool {
        let waits = matches!(self.inbox.front(), Some(Incoming::Event(_)));
        self.fed == 0 && (waits || self.pushing || !self.outbox.is_empty())
    }

    /// Gives the aligner what it needs. Events that no buffer is in front of are always taken.
    pub fn feed(&mut self, aligner: &mut Aligner<gst::Buffer>, live: bool) {
        while let Some(item) = self
            .inbox
            .pop_front_if(|item| matches!(item, Incoming::Event(_)) || aligner.needs(self.number))
        {
            match item {
                Incoming::Buffer(buffer, timing) => {
                    self.fed = 1 + aligner.push(self.number, timing, Some(buffer), live)
                }
                Incoming::Gap(until) => aligner.advance(self.number, until),
                Incoming::End => aligner.finish(self.number),
                Incoming::Event(event) => {
                    if let gst::EventView::Caps(caps) = event.view() {
                        self.rate = caps
                            .caps()
                            .structure(0)
                            .and_then(|fields| timing::rate(fields.get("framerate").ok()?));
                    }
                    self.events.push_back((self.fed, event));
                }
            }
        }
        // Caps go ahead of the first buffer, so that upstream can ask about allocation.
        while let Some((_, event)) = self
            .events
            .pop_front_if(|(index, event)| *index == 0 && precedes_segment(event))
        {
            self.send_event(event);
        }
    }

    fn send_event(&mut self, event: gst::Event) {
        let starts = event.type_() == gst::EventType::StreamStart;
        if !std::mem::replace(&mut self.started, true) && !starts {
            self.outbox
                .push_back(Outgoing::Event(gst::event::StreamStart::new(
                    &self.src.path_string(),
                )));
        }
        self.has_caps |= event.type_() == gst::EventType::Caps;
        self.needs_segment |= starts;
        self.outbox.push_back(Outgoing::Event(event));
    }

    /// Sends the events that came before the buffer with this index, and the segment in its place among them.
    fn catch_up(&mut self, index: u64, segment: &gst::Event) {
        let due: Vec<_> =
            std::iter::from_fn(|| self.events.pop_front_if(|(before, _)| *before <= index))
                .collect();
        let (first, rest): (Vec<_>, Vec<_>) = due
            .into_iter()
            .map(|(_, event)| event)
            .partition(precedes_segment);
        first.into_iter().for_each(|event| self.send_event(event));
        if std::mem::take(&mut self.needs_segment) {
            self.send_event(segment.clone());
        }
        rest.into_iter().for_each(|event| self.send_event(event));
    }

    /// Nothing may come before a stream's caps, not even a gap.
    pub fn send_gap(&mut self, gap: gst::Event, segment: &gst::Event) {
        if self.has_caps {
            self.primed = true;
            self.catch_up(0, segment);
            self.send_event(gap);
        }
    }

    /// Sends this lane's part of a set.
    pub fn send(&mut self, member: &Member<gst::Buffer>, set: &Departure<'_>) {
        let Some(taken) = &member.taken else {
            let gap = gst::event::Gap::builder(set.pts)
                .duration(set.duration)
                .other_field("record", set.record.clone());
            return self.send_gap(gap.build(), set.segment);
        };
        self.primed = true;
        self.catch_up(taken.index, set.segment);
        let mut buffer = self.sharer.share(&taken.value);
        let copy = buffer.make_mut();
        copy.set_pts(set.pts);
        copy.set_dts(None);
        copy.set_duration(set.duration);
        copy.unset_flags(gst::BufferFlags::DISCONT);
        if std::mem::take(&mut self.discontinuous) {
            copy.set_flags(gst::BufferFlags::DISCONT);
        }
        record::attach(copy, set.record);
        self.outbox.push_back(Outgoing::Buffer(buffer));
    }

    /// Sends the end of the stream, once.
    pub fn end(&mut self, segment: &gst::Event) {
        if !std::mem::replace(&mut self.ended, true) {
            self.catch_up(u64::MAX, segment);
            self.send_event(gst::event::Eos::builder().seqnum(segment.seqnum()).build());
        }
    }
}

fn precedes_segment(event: &gst::Event) -> bool {
    matches!(
        event.type_(),
        gst::EventType::StreamStart | gst::EventType::Caps
    )
}
