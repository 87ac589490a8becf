//! The source pads' tasks, which push what is in the output queues.

use std::sync::PoisonError;
use std::time::Duration;

use gst::glib;
use gst::prelude::*;
use gst::subclass::prelude::*;

use super::CAT;
use super::imp::SyncAlign;
use super::sleep::{self, OutputWait};
use super::stream::OutputItem;
use crate::errors::post_stream_error;
use crate::{FlowResult, lock};

/// How long an output goes without data, because another takes nothing, before the output queues
/// are allowed to grow.
const STALL_TIMEOUT: Duration = Duration::from_millis(200);

/// Pauses a source pad's task, and waits until it has left its work.
pub(super) fn pause_task(src_pad: &gst::Pad) {
    // A pad that is not active has no task to pause.
    let _ = src_pad.pause_task();
}

impl SyncAlign {
    pub(super) fn src_activate(&self, pad: &gst::Pad, active: bool) -> Result<(), glib::BoolError> {
        if !active {
            self.start_flushing(pad);
            return pad.stop_task();
        }

        let mut state = lock(&self.state);
        if let Some(stream) = state.stream(pad) {
            stream.flushing = false;
        }
        self.commit(state);
        self.start_task(pad)
    }

    pub(super) fn start_task(&self, pad: &gst::Pad) -> Result<(), glib::BoolError> {
        // The pad owns its task, so strong references would keep both alive for ever.
        let weak_element = self.obj().downgrade();
        let weak_pad = pad.downgrade();
        pad.start_task(move || {
            let Some(pad) = weak_pad.upgrade() else {
                return;
            };
            match weak_element.upgrade() {
                Some(element) => element.imp().push_next(&pad),
                None => pause_task(&pad),
            }
        })
    }

    /// One turn of a source pad's task.
    fn push_next(&self, pad: &gst::Pad) {
        let Some(item) = self.wait_for_item(pad) else {
            pause_task(pad);
            return;
        };
        let flow = match item {
            OutputItem::Buffer(buffer) => Some(pad.push(buffer)),
            OutputItem::Event(event) => {
                // The rate of the sets changes with the caps, and the latency with it.
                if event.type_() == gst::EventType::Caps {
                    self.post_latency_if_changed();
                }
                // If a sticky event is refused, the next buffer fails.
                pad.push_event(event);
                None
            }
        };
        self.finish_push(pad, flow);
    }

    /// Takes the next item from the pad's output queue. Returns `None` if the stream is flushing.
    fn wait_for_item(&self, pad: &gst::Pad) -> Option<OutputItem> {
        let mut state = lock(&self.state);
        let mut queues_can_grow = true;
        loop {
            let is_blocked_by_output = state.is_blocked_by_output();
            let stream = state.running_stream(pad)?;
            if let Some(item) = stream.output_queue.pop_front() {
                stream.pushing = true;
                self.commit(state);
                return Some(item);
            }

            if !(queues_can_grow && stream.is_stalled(is_blocked_by_output)) {
                let wait = if queues_can_grow {
                    OutputWait::ItemOrStall
                } else {
                    OutputWait::Item
                };
                let alarm = stream.output_sleeper.expect(wait);
                state = sleep::wait(&alarm, state);
                continue;
            }

            let alarm = stream.output_sleeper.expect(OutputWait::Item);
            let position = state.segment.position();
            let (relocked, wait) = alarm
                .wait_timeout(state, STALL_TIMEOUT)
                .unwrap_or_else(PoisonError::into_inner);
            state = relocked;

            let has_moved = state.segment.position() != position;
            if wait.timed_out() && !has_moved && state.is_blocked_by_output() {
                queues_can_grow = state.grow_output_queues();
                self.commit(state);
                if !queues_can_grow {
                    self.warn_of_stall(pad);
                }
                state = lock(&self.state);
            }
        }
    }

    fn warn_of_stall(&self, pad: &gst::Pad) {
        let warning = format!(
            "{} waits for an output that takes nothing; \
             if that lasts, put a large queue behind the other pads",
            pad.name()
        );
        gst::element_imp_warning!(self, gst::StreamError::Failed, ("{}", warning));
    }

    /// Notes the result of a push. `flow` is `None` after an event, which has none.
    fn finish_push(&self, pad: &gst::Pad, flow: Option<FlowResult>) {
        let mut state = lock(&self.state);
        let flow_before = state.combined_flow();
        if let Some(stream) = state.stream(pad) {
            stream.pushing = false;
            stream.last_flow = flow.unwrap_or(stream.last_flow);
        }
        let flow_after = state.combined_flow();
        self.commit(state);

        let Some(Err(error)) = flow else {
            return;
        };
        // Only the push that stops the element as a whole is an error, so that is posted once.
        let stops_element = flow_before.is_ok() && flow_after == Err(error);
        if stops_element && error != gst::FlowError::Eos {
            let cause = format!("{} cannot push: {error}", pad.name());
            post_stream_error(&*self.obj(), &cause);
        } else {
            gst::log!(CAT, obj = pad, "buffer not taken: {error}");
        }
    }
}
