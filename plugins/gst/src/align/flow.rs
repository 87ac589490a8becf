//! Downstream: buffers, events and queries from the inputs, and the source pads' threads.

use std::sync::{MutexGuard, PoisonError};

use gst::prelude::*;
use gst::subclass::prelude::*;

use super::SinkPad;
use super::imp::SyncAlign;
use super::lane::{Incoming, Outgoing};
use super::state::State;
use crate::lock;
use crate::timing::{Segment, Timing, clock_time};

/// The buffers of one input that the element may hold: one in the inbox, two in the aligner and two in the outbox.
const HELD_BUFFERS: u32 = 5;
/// How long an output goes without, while another takes nothing, before the other's outbox is let grow.
const STALL: std::time::Duration = std::time::Duration::from_millis(200);

/// Waits until a source pad's thread has left its work.
pub(super) fn pause(src: &gst::Pad) {
    // A pad that is not active has no thread to pause.
    let _ = src.pause_task();
}

impl SyncAlign {
    /// Acts on a change of the state: makes sets, sets the alarm for the next, and wakes whoever waits.
    pub(super) fn changed(&self, mut state: MutexGuard<'_, State>) {
        state.pump();
        let due = state
            .pending()
            .filter(|_| state.playing)
            .zip(state.patience());
        if let Some((alarm, _)) = state
            .alarm
            .take_if(|(_, set)| Some(*set) != due.map(|(set, _)| set))
        {
            alarm.unschedule();
        }
        let element = self.obj();
        if let (None, Some((set, patience)), Some(clock), Some(base)) =
            (&state.alarm, due, element.clock(), element.base_time())
        {
            let (alarm, element) = (
                clock.new_single_shot_id(base.saturating_add(clock_time(set + patience))),
                element.downgrade(),
            );
            let armed = alarm.wait_async(move |_, _, rung| {
                let Some(element) = element.upgrade() else {
                    return;
                };
                let mut state = lock(&element.imp().state);
                if state.alarm.take_if(|(alarm, _)| **alarm == *rung).is_some() {
                    state.aligner.timeout(set);
                    element.imp().changed(state);
                }
            });
            state.alarm = armed.ok().map(|_| (alarm, set));
        }
        drop(state);
        self.wake.notify_all();
    }

    fn wait<'a>(&self, state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        self.wake
            .wait(state)
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn place(
        &self,
        pad: &SinkPad,
        pts: Option<gst::ClockTime>,
        duration: Option<gst::ClockTime>,
    ) -> Result<Timing, gst::FlowError> {
        let segment = lock(&self.state)
            .lane(pad.upcast_ref())
            .ok_or(gst::FlowError::Flushing)?
            .segment
            .clone();
        let placed = lock(&pad.imp().clock).place(&segment, pts, duration);
        placed.map_err(|cause| {
            gst::element_imp_error!(
                self,
                gst::StreamError::Format,
                ("{}: {}", pad.name(), cause)
            );
            gst::FlowError::Error
        })
    }

    pub(super) fn chain(
        &self,
        pad: &SinkPad,
        buffer: gst::Buffer,
    ) -> Result<gst::FlowSuccess, gst::FlowError> {
        let timing = self.place(pad, buffer.pts(), buffer.duration())?;
        self.enqueue(pad, &timing, Incoming::Buffer(buffer, timing))
    }

    fn enqueue(
        &self,
        pad: &SinkPad,
        timing: &Timing,
        item: Incoming,
    ) -> Result<gst::FlowSuccess, gst::FlowError> {
        let mut state = lock(&self.state);
        loop {
            let (flow, backlog) = (state.flow(), state.patience());
            let lane = state
                .lane(pad.upcast_ref())
                .filter(|lane| !lane.flushing)
                .ok_or(gst::FlowError::Flushing)?;
            // An output may have been linked since.
            lane.flow = if lane.flow == Err(gst::FlowError::NotLinked) {
                Ok(gst::FlowSuccess::Ok)
            } else {
                lane.flow
            };
            flow?;
            if !lane.is_full(timing, backlog) {
                lane.inbox.push_back(item);
                self.changed(state);
                return flow;
            }
            state = self.wait(state);
        }
    }

    pub(super) fn sink_event(&self, pad: &SinkPad, event: gst::Event) -> bool {
        match event.view() {
            gst::EventView::FlushStart(_) => return self.flush_start(pad, event),
            gst::EventView::FlushStop(_) => return self.flush_stop(pad, event),
            gst::EventView::Gap(gap) => {
                let (pts, duration) = gap.get();
                return self
                    .place(pad, Some(pts), duration)
                    .and_then(|timing| self.enqueue(pad, &timing, Incoming::Gap(timing.end)))
                    .is_ok();
            }
            // Whether the input is live is known by the time it has a segment.
            gst::EventView::Segment(_) => drop(self.query_latency()),
            _ if !event.is_serialized() => {
                return gst::Pad::event_default(pad, Some(&*self.obj()), event);
            }
            _ => {}
        }
        let mut state = lock(&self.state);
        // The lane stops just before its sink pad does, and upstream would take a refusal then for a failure.
        let Some(lane) = state.lane(pad.upcast_ref()).filter(|lane| !lane.flushing) else {
            return true;
        };
        match event.view() {
            gst::EventView::Segment(segment) => {
                lane.segment = segment.segment().clone();
                lane.segment
                    .downcast_ref()
                    .inspect(|segment| lock(&pad.imp().clock).new_segment(segment));
            }
            gst::EventView::Eos(_) => lane.inbox.push_back(Incoming::End),
            gst::EventView::SegmentDone(_) => {}
            _ => lane.inbox.push_back(Incoming::Event(event)),
        }
        self.changed(state);
        self.announce_latency();
        true
    }

    /// Stops the threads that use a lane. Returns its source pad.
    pub(super) fn interrupt(&self, pad: &gst::Pad) -> Option<gst::Pad> {
        let mut state = lock(&self.state);
        let lane = state.lane(pad)?;
        lane.flushing = true;
        let src = lane.src.clone();
        self.changed(state);
        Some(src)
    }

    fn flush_start(&self, pad: &SinkPad, event: gst::Event) -> bool {
        let Some(src) = self.interrupt(pad.upcast_ref()) else {
            return false;
        };
        src.push_event(event);
        pause(&src);
        true
    }

    fn flush_stop(&self, pad: &SinkPad, event: gst::Event) -> bool {
        // A flush may stop without having started.
        let Some(src) = self.interrupt(pad.upcast_ref()) else {
            return false;
        };
        pause(&src);
        let seqnum = event.seqnum();
        src.push_event(event);
        let mut state = lock(&self.state);
        let Some(lane) = state.lane(pad.upcast_ref()) else {
            return false;
        };
        lane.flush();
        lane.flushing = false;
        lock(&pad.imp().clock).flush(seqnum);
        let number = lane.number;
        let sought = state.seeking || !state.unflushed.is_empty();
        state.unflushed.retain(|&other| other != number);
        state.aligner.clear(number);
        if !sought && state.lanes.iter().all(|lane| lane.flushed) {
            // Something upstream has restarted every input.
            state.restart();
            state.announce(Segment::new(), seqnum);
        }
        self.changed(state);
        self.start_pushing(&src).is_ok()
    }

    pub(super) fn start_pushing(&self, src: &gst::Pad) -> Result<(), gst::glib::BoolError> {
        let (element, pad) = (self.obj().downgrade(), src.downgrade());
        src.start_task(move || {
            let Some(pad) = pad.upgrade() else { return };
            if !element
                .upgrade()
                .is_some_and(|element| element.imp().push_next(&pad))
            {
                pause(&pad);
            }
        })
    }

    /// Pushes the next item of a source pad, once there is one. Returns false if the lane is being flushed.
    fn push_next(&self, src: &gst::Pad) -> bool {
        let (mut state, mut warned) = (lock(&self.state), false);
        let item = loop {
            let Some(lane) = state.lane(src).filter(|lane| !lane.flushing) else {
                return false;
            };
            if let Some(item) = lane.outbox.pop_front() {
                lane.pushing = true;
                break item;
            }
            let is_linked = lane.flow.is_ok();
            let Some(held_up) = state.held_up().filter(|_| is_linked && !warned) else {
                state = self.wait(state);
                continue;
            };
            let waited;
            (state, waited) = self
                .wake
                .wait_timeout(state, STALL)
                .unwrap_or_else(PoisonError::into_inner);
            if waited.timed_out() && state.held_up() == Some(held_up) {
                warned = !state.deepen();
                self.changed(state);
                if warned {
                    let advice = "waits for an output that takes nothing; if that lasts, put a large queue behind the other pads";
                    gst::element_imp_warning!(
                        self,
                        gst::StreamError::Failed,
                        ("{} {}", src.name(), advice)
                    );
                }
                state = lock(&self.state);
            }
        };
        self.changed(state);
        let flow = match item {
            Outgoing::Buffer(buffer) => Some(src.push(buffer)),
            Outgoing::Event(event) => {
                // A refused sticky event fails the next buffer.
                src.push_event(event);
                None
            }
        };
        let mut state = lock(&self.state);
        let sound = state.flow().is_ok();
        if let Some(lane) = state.lane(src) {
            (lane.pushing, lane.flow) = (false, flow.unwrap_or(lane.flow));
        }
        let failure = state
            .flow()
            .err()
            .filter(|&error| sound && error != gst::FlowError::Eos);
        self.changed(state);
        if let Some(error) = failure.filter(|&error| flow == Some(Err(error))) {
            gst::element_imp_error!(
                self,
                gst::StreamError::Failed,
                ("{} cannot push: {}", src.name(), error)
            );
        }
        true
    }

    pub(super) fn sink_query(&self, pad: &SinkPad, query: &mut gst::QueryRef) -> bool {
        if !query.is_serialized() {
            return gst::Pad::query_default(pad, Some(&*self.obj()), query);
        }
        // Downstream has to have seen the caps that are on their way.
        let mut state = lock(&self.state);
        let src = loop {
            let Some(lane) = state.lane(pad.upcast_ref()).filter(|lane| !lane.flushing) else {
                return false;
            };
            if !lane.is_sending_caps() {
                break lane.src.clone();
            }
            state = self.wait(state);
        };
        drop(state);
        let answered = src.peer_query(query);
        if let gst::QueryViewMut::Allocation(query) = query.view_mut() {
            for (index, (pool, size, least, most)) in
                (0..).zip(query.allocation_pools().collect::<Vec<_>>())
            {
                let least = least + HELD_BUFFERS;
                query.set_nth_allocation_pool(
                    index,
                    pool.as_ref(),
                    size,
                    least,
                    if most == 0 { 0 } else { most.max(least) },
                );
            }
        }
        answered
    }
}
