//! Events and queries that come from the outputs, on their way upstream.

use gst::prelude::*;
use gst::subclass::prelude::*;

use super::imp::SyncAlign;
use super::{CAT, SinkPad};
use crate::lock;
use crate::pads::pad_number;
use crate::seek::{self, ResolvedSeek, SeekInput};
use crate::timing::TimeSegment;

#[derive(Debug, Clone, Copy)]
pub struct HandledSeek {
    seqnum: gst::Seqnum,
    succeeded: bool,
}

impl SyncAlign {
    /// A copy of what seeks and queries need, so that the state is not locked while they travel.
    fn segment_and_inputs(&self) -> (TimeSegment, Vec<SeekInput<SinkPad>>) {
        let state = lock(&self.state);
        (state.segment.clone(), state.seek_inputs())
    }

    pub(super) fn src_query(&self, pad: &gst::Pad, query: &mut gst::QueryRef) -> bool {
        if let gst::QueryViewMut::Latency(query) = query.view_mut() {
            self.answer_latency_query(pad, query);
            return true;
        }
        let (segment, inputs) = self.segment_and_inputs();
        match seek::answer_query(query, &segment, &inputs) {
            Some(answered) => answered,
            None => gst::Pad::query_default(pad, Some(&*self.obj()), query),
        }
    }

    pub(super) fn src_event(&self, pad: &gst::Pad, event: gst::Event) -> bool {
        match event.view() {
            gst::EventView::Seek(seek) => {
                let inputs = lock(&self.state).seek_inputs();
                let send = || self.handle_seek_once(seek);
                self.segment_hold
                    .during(self.obj().upcast_ref(), seek, &inputs, send)
            }
            // Inputs that dropped buffers of their own choosing would no longer pair. A sink still
            // drops what is late.
            gst::EventView::Qos(_) => true,
            _ => gst::Pad::event_default(pad, Some(&*self.obj()), event),
        }
    }

    /// Every sink sends the same seek. The first is carried out, and the others get its result.
    fn handle_seek_once(&self, event: &gst::event::Seek) -> bool {
        let seqnum = event.seqnum();
        let mut last_seek = lock(&self.last_seek);
        if let Some(last) = *last_seek
            && last.seqnum == seqnum
        {
            return last.succeeded;
        }

        let succeeded = self.handle_seek(event);
        *last_seek = Some(HandledSeek { seqnum, succeeded });
        succeeded
    }

    fn handle_seek(&self, event: &gst::event::Seek) -> bool {
        let (mut segment, inputs) = self.segment_and_inputs();
        let seek = match ResolvedSeek::new(event, &segment, &inputs) {
            Ok(seek) => seek,
            Err(reason) => {
                gst::debug!(CAT, imp = self, "refusing a seek: {reason}");
                return false;
            }
        };
        gst::debug!(CAT, imp = self, "seeking {seek}");

        // Until every input has been flushed, a set would mix old buffers with new ones.
        let mut state = lock(&self.state);
        state.sending_seek = true;
        state.awaiting_flush = if seek.flushes() {
            state.streams.iter().map(|stream| stream.number).collect()
        } else {
            Vec::new()
        };
        drop(state);

        let refusing_pads = send_seek(&seek, &inputs);

        let mut state = lock(&self.state);
        state.sending_seek = false;
        state
            .awaiting_flush
            .retain(|number| !refusing_pads.contains(number));

        // Once any input has moved, the output has to follow, even though the seek has failed.
        let any_accepted = refusing_pads.len() < inputs.len();
        if any_accepted && seek.flushes() {
            seek.apply_to(&mut segment);
            state.set_segment(segment, event.seqnum());
            state.restart();
        } else if any_accepted {
            let current = state.segment.clone();
            state.next_segments.push(&seek, &current);
        }
        self.commit(state);
        any_accepted && refusing_pads.is_empty()
    }
}

/// Sends each input the seek less its offset. Returns the numbers of the pads that refuse it.
fn send_seek(seek: &ResolvedSeek, inputs: &[SeekInput<SinkPad>]) -> Vec<u32> {
    let mut refusing_pads = Vec::new();
    for SeekInput { pad, offset } in inputs {
        let targets = seek.targets(*offset, inputs);
        lock(&pad.imp().offset).expect_seek(targets);

        if !pad.push_event(seek.event(*offset)) {
            gst::debug!(CAT, obj = pad, "upstream refused the seek");
            refusing_pads.extend(pad_number(&pad.name()));
        }
    }
    refusing_pads
}
