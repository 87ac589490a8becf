//! The sink pads: buffers, events and queries from the inputs.

use gst::prelude::*;
use gst::subclass::prelude::*;

use super::imp::SyncAlign;
use super::sleep::{self, InputWait};
use super::stream::InputItem;
use super::task::pause_task;
use super::{CAT, SinkPad};
use crate::timing::{BufferTiming, TimeSegment};
use crate::{FlowResult, huge_pages, lock};

/// How many buffers of one input the element may hold: one in the input queue, two in the aligner
/// and two in the output queue.
const HELD_BUFFERS: u32 = 5;

impl SyncAlign {
    pub(super) fn sink_chain(&self, pad: &SinkPad, buffer: gst::Buffer) -> FlowResult {
        let timing = self.place(pad, buffer.pts(), buffer.duration())?;
        gst::log!(
            CAT,
            obj = pad,
            "buffer {} shows at {}",
            timing.pts,
            timing.start
        );
        self.enqueue(pad, &timing, InputItem::Buffer { buffer, timing })
    }

    /// When a buffer or a gap shows. If that cannot be known, an error is posted.
    fn place(
        &self,
        pad: &SinkPad,
        pts: Option<gst::ClockTime>,
        duration: Option<gst::ClockTime>,
    ) -> Result<BufferTiming, gst::FlowError> {
        let segment = match lock(&self.state).stream(pad) {
            Some(stream) => stream.input_segment.clone(),
            None => return Err(gst::FlowError::Flushing),
        };
        let placed = lock(&pad.imp().offset).place(&segment, pts, duration);
        placed.map_err(|cause| {
            let name = pad.name();
            gst::element_imp_error!(self, gst::StreamError::Format, ("{}: {}", name, cause));
            gst::FlowError::Error
        })
    }

    /// Adds a buffer or a gap to the pad's input queue, once that has room.
    fn enqueue(&self, pad: &SinkPad, timing: &BufferTiming, item: InputItem) -> FlowResult {
        let mut state = lock(&self.state);
        loop {
            let flow = state.combined_flow();
            let max_wait = state.max_wait(&self.settings());
            let stream = state.running_stream(pad).ok_or(gst::FlowError::Flushing)?;

            // The output may be linked by the next buffer, so it gets another try.
            if stream.last_flow == Err(gst::FlowError::NotLinked) {
                stream.last_flow = Ok(gst::FlowSuccess::Ok);
            }
            flow?;

            if stream.has_room_for(timing, max_wait) {
                stream.input_queue.push_back(item);
                self.commit(state);
                return flow;
            }
            let alarm = stream.input_sleeper.expect(InputWait::Room(*timing));
            state = sleep::wait(&alarm, state);
        }
    }

    pub(super) fn sink_event(&self, pad: &SinkPad, event: gst::Event) -> bool {
        match event.view() {
            gst::EventView::FlushStart(_) => self.handle_flush_start(pad, event),
            gst::EventView::FlushStop(_) => self.handle_flush_stop(pad, event),
            gst::EventView::Gap(gap) => self.handle_gap(pad, gap).is_ok(),
            gst::EventView::Segment(_) => {
                // By the time that an input has a segment, it knows whether it is live.
                self.query_upstream_latency();
                self.handle_serialized_event(pad, event)
            }
            _ if event.is_serialized() => self.handle_serialized_event(pad, event),
            _ => gst::Pad::event_default(pad, Some(&*self.obj()), event),
        }
    }

    fn handle_gap(&self, pad: &SinkPad, gap: &gst::event::Gap) -> FlowResult {
        let (pts, duration) = gap.get();
        let timing = self.place(pad, Some(pts), duration)?;
        self.enqueue(pad, &timing, InputItem::Gap { until: timing.end })
    }

    fn handle_serialized_event(&self, pad: &SinkPad, event: gst::Event) -> bool {
        let mut state = lock(&self.state);
        // When the element stops, a stream does so just before its sink pad. Upstream would take a
        // refusal in between for a failure.
        let Some(stream) = state.running_stream(pad) else {
            return true;
        };

        match event.view() {
            // The outputs share a segment of their own, so the input's is not passed on.
            gst::EventView::Segment(segment) => {
                gst::debug!(CAT, obj = pad, "segment {:?}", segment.segment());
                stream.input_segment = segment.segment().clone();
                lock(&pad.imp().offset).handle_segment(&stream.input_segment);
            }
            gst::EventView::SegmentDone(_) => {}
            gst::EventView::Eos(_) => {
                gst::debug!(CAT, obj = pad, "end of stream");
                stream.input_queue.push_back(InputItem::Eos);
            }
            _ => stream.input_queue.push_back(InputItem::Event(event)),
        }
        self.commit(state);

        // The first caps may have changed the rate of the sets, and the latency with it.
        self.post_latency_if_changed();
        true
    }

    fn handle_flush_start(&self, pad: &SinkPad, event: gst::Event) -> bool {
        gst::debug!(CAT, obj = pad, "flush starts");
        let Some(src_pad) = self.start_flushing(pad) else {
            return false;
        };
        src_pad.push_event(event);
        pause_task(&src_pad);
        true
    }

    fn handle_flush_stop(&self, pad: &SinkPad, event: gst::Event) -> bool {
        gst::debug!(CAT, obj = pad, "flush stops");
        // A flush may stop without having started.
        let Some(src_pad) = self.start_flushing(pad) else {
            return false;
        };
        pause_task(&src_pad);
        let seqnum = event.seqnum();
        src_pad.push_event(event);

        let mut state = lock(&self.state);
        let Some(stream) = state.stream(pad) else {
            return false;
        };
        let number = stream.number;
        stream.flush();
        stream.flushing = false;
        lock(&pad.imp().offset).handle_flush(seqnum);

        let is_from_own_seek = state.is_seeking();
        state.awaiting_flush.retain(|&other| other != number);
        state.aligner.clear_pad(number);

        // Something upstream has restarted every input, and their running time with them.
        if !is_from_own_seek && state.streams.iter().all(|stream| stream.flushed) {
            gst::debug!(CAT, imp = self, "every input was flushed; restarting");
            state.restart();
            state.set_segment(TimeSegment::new(), seqnum);
        }
        self.commit(state);
        self.start_task(&src_pad).is_ok()
    }

    pub(super) fn sink_query(&self, pad: &SinkPad, query: &mut gst::QueryRef) -> bool {
        if !query.is_serialized() {
            return gst::Pad::query_default(pad, Some(&*self.obj()), query);
        }

        // Downstream can only answer once it has seen the caps that are on their way.
        let Some(src_pad) = self.wait_until_caps_are_sent(pad) else {
            return false;
        };
        let answered = src_pad.peer_query(query);
        if let gst::QueryViewMut::Allocation(query) = query.view_mut() {
            reserve_held_buffers(query);
            huge_pages::propose(query);
        }
        answered
    }

    /// Returns the stream's source pad, or `None` if the stream is flushing.
    fn wait_until_caps_are_sent(&self, pad: &SinkPad) -> Option<gst::Pad> {
        let mut state = lock(&self.state);
        loop {
            let stream = state.running_stream(pad)?;
            if !stream.is_sending_caps() {
                return Some(stream.src_pad.clone());
            }
            let alarm = stream.input_sleeper.expect(InputWait::CapsSent);
            state = sleep::wait(&alarm, state);
        }
    }
}

/// Adds the buffers that this element holds to what downstream asks of each pool.
fn reserve_held_buffers(query: &mut gst::query::Allocation) {
    const NO_MAXIMUM: u32 = 0;

    let pools: Vec<_> = query.allocation_pools().collect();
    for (index, (pool, size, min_buffers, max_buffers)) in (0..).zip(pools) {
        let min_buffers = min_buffers + HELD_BUFFERS;
        let max_buffers = match max_buffers {
            NO_MAXIMUM => NO_MAXIMUM,
            limit => limit.max(min_buffers),
        };
        query.set_nth_allocation_pool(index, pool.as_ref(), size, min_buffers, max_buffers);
    }
}
