//! The work of the source pad's thread: deciding a set, drawing it and sending it on.

use gst::format::Buffers;
use gst::prelude::*;
use gst_base::AGGREGATOR_FLOW_NEED_DATA;
use gst_base::prelude::*;
use gst_base::subclass::prelude::*;

use super::CAT;
use super::imp::SyncCompositor;
use super::inputs::FrameSet;
use super::negotiation::PreferredOutput;
use super::painter::Composition;
use crate::aligner::NextSet;
use crate::timing::{self, OutputTiming, TimeSegment, to_clock_time};
use crate::{FlowResult, lock, post_message, record};

impl SyncCompositor {
    /// Feeds the aligner until it gives a set. `timed_out` says that the deadline has passed which
    /// `next_time` gave.
    pub(super) fn next_set(&self, timed_out: bool) -> Result<FrameSet, gst::FlowError> {
        let is_live = self.is_live();
        let ignores_inactive = is_live && self.obj().ignores_inactive_pads();
        let output_time = self.output_running_time();

        let mut state = self.updated_state();
        state.inputs.is_live = is_live;
        state.inputs.ignores_inactive = ignores_inactive;
        if timed_out {
            state.inputs.note_timeout();
        }
        if !state.started {
            state.started = true;
            state.inputs.restart(output_time);
        }

        let mut passed_deadline = state.deadline.filter(|_| timed_out);
        loop {
            let more_may_be_queued = match state.inputs.feed() {
                Ok(more_may_be_queued) => more_may_be_queued,
                Err(cause) => {
                    drop(state);
                    return Err(self.fail(&cause));
                }
            };

            let aligner = &mut state.inputs.aligner;
            let pending_before = aligner.pending();
            match aligner.poll() {
                NextSet::Ready(set) => return Ok(set),
                NextSet::End => {
                    gst::debug!(CAT, imp = self, "every input has ended");
                    return Err(gst::FlowError::Eos);
                }
                // The aligner has moved on to a later set, for which there may be more to feed.
                NextSet::Waiting if aligner.pending() != pending_before => {}
                // An input is not late while the base class may still hold a buffer of it.
                NextSet::Waiting if more_may_be_queued => return Err(AGGREGATOR_FLOW_NEED_DATA),
                NextSet::Waiting => {
                    let deadline = passed_deadline.take().ok_or(AGGREGATOR_FLOW_NEED_DATA)?;
                    state.idle_until = deadline + aligner.interval();
                    state.inputs.stop_waiting(deadline);
                }
            }
        }
    }

    /// Draws a set and pushes it, unless it is past the segment's end or would be late.
    pub(super) fn output_set(&self, mut set: FrameSet) -> FlowResult {
        let segment = self.segment_for(&set);
        let Some(mut output_timing) = OutputTiming::new(&segment, set.start, set.end) else {
            gst::debug!(
                CAT,
                imp = self,
                "set {} is past the segment's end",
                set.number
            );
            return if timing::is_from_segment_seek(&segment) {
                Ok(gst::FlowSuccess::Ok)
            } else {
                Err(gst::FlowError::Eos)
            };
        };
        self.obj()
            .set_position(output_timing.position_after(&segment));
        if let Some(stream_time) = segment.to_stream_time(output_timing.pts) {
            self.sync_controlled_properties(stream_time);
        }

        let settings = self.settings();
        let mut state = lock(&self.state);
        state.inputs.apply_pad_settings(&mut set);
        state.inputs.aligner.count(&set);
        if set.start < state.earliest_time {
            state.dropped_sets += 1;
            drop(state);
            gst::debug!(
                CAT,
                imp = self,
                "dropping set {}, which would be late",
                set.number
            );
            self.post_qos(&set, &segment, output_timing);
            return Ok(gst::FlowSuccess::Ok);
        }
        state.processed_sets += 1;
        let pads = state.inputs.snapshots();
        let needs_new_caps = state.negotiated_for != Some(PreferredOutput::new(&pads, &settings));
        drop(state);

        gst::log!(CAT, imp = self, "{set}");
        if needs_new_caps {
            self.renegotiate()?;
            output_timing = self
                .fit_to_new_rate(&mut set, &segment)
                .unwrap_or(output_timing);
        }
        // Until some pad has caps, time passes with no output.
        let Some(output) = lock(&self.state).output.clone() else {
            return Ok(gst::FlowSuccess::Ok);
        };
        let composition = Composition {
            set: &set,
            pads: &pads,
            settings: &settings,
            output: &output,
            cuda: &self.cuda,
        };
        let buffer = self.draw(&composition, output_timing)?;

        // Pushing may block for long, and the inputs' pools need their buffers back.
        drop(set);
        self.obj().finish_buffer(buffer)
    }

    /// The output's segment, after any that waits for this set has taken over.
    fn segment_for(&self, set: &FrameSet) -> TimeSegment {
        let due = lock(&self.state).next_segments.pop_due(set.start);
        if let Some(due) = due {
            gst::debug!(CAT, imp = self, "output segment {:?}", due.segment);
            self.obj().update_segment(&due.segment);
        }
        self.output_segment()
    }

    fn sync_controlled_properties(&self, stream_time: gst::ClockTime) {
        // These fail where a controller has no value for that time, and the property then stays.
        let _ = self.obj().sync_values(stream_time);
        for pad in self.sink_pads() {
            let _ = pad.sync_values(stream_time);
        }
    }

    /// Tells the application that a set has been dropped.
    fn post_qos(&self, set: &FrameSet, segment: &TimeSegment, output_timing: OutputTiming) {
        let state = lock(&self.state);
        let processed = Buffers::from_u64(state.processed_sets);
        let dropped = Buffers::from_u64(state.dropped_sets);
        drop(state);

        let element = self.obj();
        let message = gst::message::Qos::builder(self.is_live())
            .running_time(to_clock_time(set.start))
            .stream_time(segment.to_stream_time(output_timing.pts))
            .timestamp(output_timing.pts)
            .duration(output_timing.duration)
            .stats(processed, dropped)
            .src(&*element)
            .build();
        post_message(&*element, message);
    }

    fn renegotiate(&self) -> Result<(), gst::FlowError> {
        gst::debug!(CAT, imp = self, "the pads call for other output caps");
        let element = self.obj();
        if element.negotiate() {
            return Ok(());
        }

        // A flush makes negotiation fail too, and is no error.
        let flags = element.src_pad().pad_flags();
        if flags.contains(gst::PadFlags::FLUSHING) {
            Err(gst::FlowError::Flushing)
        } else {
            Err(gst::FlowError::NotNegotiated)
        }
    }

    /// Gives the first set after a negotiation its length at the output's rate, and returns its
    /// timing.
    fn fit_to_new_rate(&self, set: &mut FrameSet, segment: &TimeSegment) -> Option<OutputTiming> {
        let mut state = lock(&self.state);
        let rate = state.output_rate(&self.settings())?;
        let rate = timing::rate_at_speed(rate, segment.rate());
        state.inputs.aligner.fit_to_rate(set, rate);
        drop(state);

        let output_timing = OutputTiming::new(segment, set.start, set.end)?;
        self.obj()
            .set_position(output_timing.position_after(segment));
        Some(output_timing)
    }

    fn draw(
        &self,
        composition: &Composition<'_>,
        output_timing: OutputTiming,
    ) -> Result<gst::Buffer, gst::FlowError> {
        let mut buffer = self.acquire_buffer()?;
        let writable = buffer.make_mut();
        writable.set_pts(output_timing.pts);
        writable.set_duration(output_timing.duration);
        record::attach(writable, &record::from_set(composition.set));

        let mut painter_slot = lock(&self.painter);
        let painter = painter_slot.as_mut().ok_or(gst::FlowError::Flushing)?;
        let painted = painter.paint(composition, writable);
        if painter.renderer.take_reopened() {
            let backend = painter.renderer.describe();
            gst::info!(CAT, imp = self, "drawing on the {backend} from now on");
            lock(&self.state).backend = backend;
        }
        drop(painter_slot);

        self.cuda.post_warning(self.obj().upcast_ref());
        painted.map_err(|cause| self.fail(&cause))?;
        Ok(buffer)
    }

    fn acquire_buffer(&self) -> Result<gst::Buffer, gst::FlowError> {
        let Some(pool) = self.obj().buffer_pool() else {
            return Err(gst::FlowError::NotNegotiated);
        };
        if pool.set_active(true).is_err() {
            let cause = "the output's buffer pool cannot be started; memory may have run out";
            return Err(self.fail(cause));
        }
        pool.acquire_buffer(None)
    }
}
