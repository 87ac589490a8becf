//! Deciding a set, drawing it and sending it on; and sending seeks the other way.

use std::sync::{Arc, MutexGuard};

use gst::prelude::*;
use gst_base::AGGREGATOR_FLOW_NEED_DATA as NEED_DATA;
use gst_base::prelude::*;
use gst_base::subclass::prelude::*;
use syncview::{Rate, Time};

use super::SinkPad;
use super::imp::SyncCompositor;
use super::inputs::{Inputs, Set};
use super::output::Wish;
use crate::aligner::Step;
use crate::seek::{self, Seek, Upcoming};
use crate::timing::{self, Segment, clock_time, time};
use crate::video::Stream;
use crate::{lock, record};

pub(super) type Flow = Result<gst::FlowSuccess, gst::FlowError>;

#[derive(Default)]
pub(super) struct State {
    pub inputs: Inputs,
    /// Whether the aligner has been started at the output's position since the last flush.
    pub running: bool,
    /// What the output was negotiated for, and what came of that.
    pub wish: Option<Wish>,
    pub output: Option<Arc<Stream>>,
    /// The running time that the base class was last told to wait for.
    pub deadline: Option<Time>,
    /// While a leading pad has nothing, the next running time at which to look again.
    pub idle_until: Time,
    /// Sets before this running time would come too late for the sink.
    pub too_late: Time,
    pub upcoming: Upcoming,
    pub dropped: u64,
    pub processed: u64,
}

impl SyncCompositor {
    pub(super) fn pads(&self) -> Vec<SinkPad> {
        self.obj()
            .sink_pads()
            .into_iter()
            .filter_map(|pad| pad.downcast().ok())
            .collect()
    }

    pub(super) fn offsets(&self) -> Vec<seek::Input> {
        self.pads()
            .into_iter()
            .map(|pad| (pad.clone().upcast(), lock(&pad.imp().clock).offset))
            .collect()
    }

    pub(super) fn segment(&self) -> Segment {
        self.obj()
            .src_pad()
            .segment()
            .downcast()
            .unwrap_or_default()
    }

    pub(super) fn fail(&self, cause: &str) -> gst::FlowError {
        gst::element_imp_error!(self, gst::StreamError::Failed, ("{}", cause));
        gst::FlowError::Error
    }

    /// The state, caught up with the pads, the settings and the output's segment.
    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        let (pads, segment) = (self.pads(), self.segment());
        let mut state = lock(&self.state);
        state.inputs.follow(&pads);
        let settings = *lock(&self.settings);
        let rate = state
            .output
            .as_ref()
            .and_then(|output| timing::rate(output.info.fps()));
        let rate =
            rate.or_else(|| timing::rate(Wish::new(&state.inputs.sources(), &settings).rate?));
        state.inputs.aligner.configure(
            settings.pairing,
            Some(timing::sped_up(rate.unwrap_or_default(), segment.rate())),
        );
        state
    }

    /// A set may need the buffers that begin up to one interval after it.
    pub(super) fn set_latency_for(&self, rate: Rate) {
        let latency = clock_time(rate.interval());
        self.obj().set_latency(latency, latency);
    }

    /// The running time at which the output begins.
    pub(super) fn origin(&self) -> Time {
        let segment = self.segment();
        segment
            .to_running_time(segment.position())
            .map_or(Time::ZERO, time)
    }

    pub(super) fn decide(&self, timeout: bool) -> Result<Set, gst::FlowError> {
        // The base class has a latency only if it is live.
        let (live, origin) = (self.obj().latency().is_some(), self.origin());
        let ignore_inactive = self.obj().ignores_inactive_pads();
        let mut state = self.state();
        if timeout {
            state.inputs.note_timeout();
        }
        if !std::mem::replace(&mut state.running, true) {
            state.inputs.restart(origin);
        }
        let mut overdue = state.deadline.filter(|_| timeout);
        loop {
            let stirred = match state.inputs.feed(live, ignore_inactive) {
                Ok(stirred) => stirred,
                Err(cause) => {
                    drop(state);
                    return Err(self.fail(&cause));
                }
            };
            let aligner = &mut state.inputs.aligner;
            let before = aligner.pending();
            match aligner.poll() {
                Step::Set(set) => return Ok(set),
                Step::End => return Err(gst::FlowError::Eos),
                Step::Waiting if aligner.pending() != before => {}
                Step::Waiting if stirred => return Err(NEED_DATA),
                Step::Waiting => {
                    let deadline = overdue.take().ok_or(NEED_DATA)?;
                    aligner.timeout(deadline);
                    state.idle_until = deadline + aligner.interval();
                }
            }
        }
    }

    pub(super) fn send(&self, mut set: Set) -> Flow {
        let due = lock(&self.state).upcoming.due(set.start);
        due.inspect(|(segment, _)| self.obj().update_segment(segment));
        let (aggregator, segment) = (self.obj(), self.segment());
        let Some((pts, duration)) = timing::stamp(&segment, set.start, set.end) else {
            return if segment.flags().contains(gst::SegmentFlags::SEGMENT) {
                Ok(gst::FlowSuccess::Ok)
            } else {
                Err(gst::FlowError::Eos)
            };
        };
        aggregator.set_position(if segment.rate() < 0.0 {
            pts
        } else {
            pts + duration
        });
        if let Some(stream_time) = segment.to_stream_time(pts) {
            // An object without controllers has nothing to set.
            let _ = aggregator.sync_values(stream_time);
            self.pads()
                .iter()
                .for_each(|pad| drop(pad.sync_values(stream_time)));
        }
        let settings = *lock(&self.settings);
        let mut state = lock(&self.state);
        state.inputs.present(&mut set);
        let (sources, record) = (state.inputs.sources(), state.inputs.aligner.account(&set));
        let outdated = state.wish != Some(Wish::new(&sources, &settings));
        let late = set.start < state.too_late;
        *(if late {
            &mut state.dropped
        } else {
            &mut state.processed
        }) += 1;
        let counts = [state.processed, state.dropped].map(gst::format::Buffers::from_u64);
        drop(state);

        if late {
            let message = gst::message::Qos::builder(aggregator.latency().is_some())
                .running_time(clock_time(set.start))
                .stream_time(segment.to_stream_time(pts))
                .timestamp(pts)
                .duration(duration);
            // Without a bus there is nobody to tell.
            let _ = aggregator.post_message(
                message
                    .stats(counts[0], counts[1])
                    .src(&*aggregator)
                    .build(),
            );
            return Ok(gst::FlowSuccess::Ok);
        }
        if outdated && !aggregator.negotiate() {
            let flushing = aggregator
                .src_pad()
                .pad_flags()
                .contains(gst::PadFlags::FLUSHING);
            return Err(if flushing {
                gst::FlowError::Flushing
            } else {
                gst::FlowError::NotNegotiated
            });
        }
        // Until some pad has caps, time passes with no output.
        let Some(output) = lock(&self.state).output.clone() else {
            return Ok(gst::FlowSuccess::Ok);
        };
        let pool = aggregator
            .buffer_pool()
            .ok_or(gst::FlowError::NotNegotiated)?;
        pool.set_active(true).map_err(|_| {
            self.fail("the output's buffer pool cannot be started; memory may have run out")
        })?;
        let mut buffer = pool.acquire_buffer(None)?;
        let writable = buffer.make_mut();
        writable.set_pts(pts);
        writable.set_duration(duration);
        record::attach(writable, &record);
        let painted = lock(&self.painter)
            .as_mut()
            .ok_or(gst::FlowError::Flushing)?
            .paint(writable, &output, &set, &sources, &settings);
        painted.map_err(|cause| self.fail(&cause))?;
        drop(set);
        aggregator.finish_buffer(buffer)
    }

    /// The base class would change the output's segment at once, under the sets that are still to come from the old one.
    pub(super) fn seek_without_flush(&self, seek: &Seek, inputs: &[seek::Input]) -> bool {
        let segment = self.segment();
        lock(&self.state).upcoming.add(seek, &segment);
        let accepted = inputs
            .iter()
            .filter(|(pad, offset)| pad.push_event(seek.event(*offset)))
            .count();
        if accepted == 0 {
            lock(&self.state).upcoming.cancel();
        }
        accepted > 0 && accepted == inputs.len()
    }

    /// The base class sends one seek straight to every pad's peer, so each is translated there as it arrives.
    pub(super) fn seek(&self, seek: &Seek, inputs: &[seek::Input]) -> bool {
        let translate = |(pad, offset): &seek::Input| {
            lock(&pad.downcast_ref::<SinkPad>()?.imp().clock).expect(seek.sought(*offset, inputs));
            let (peer, own) = (pad.peer()?, seek.event(*offset));
            let probe = peer.add_probe(gst::PadProbeType::EVENT_UPSTREAM, move |_, info| {
                if info.event().is_some_and(|event| {
                    event.type_() == gst::EventType::Seek && event.seqnum() == own.seqnum()
                }) {
                    info.data = Some(gst::PadProbeData::Event(own.clone()));
                }
                gst::PadProbeReturn::Ok
            });
            Some((peer, probe?))
        };
        let probes: Vec<_> = inputs.iter().filter_map(translate).collect();
        let done = self.parent_src_event(seek.event(Time::ZERO));
        probes
            .into_iter()
            .for_each(|(peer, probe)| peer.remove_probe(probe));
        done
    }
}
