//! Live inputs: the latency, and the timeout of a set that waits for a late input.

use gst::prelude::*;
use gst::subclass::prelude::*;
use syncview::Time;

use super::CAT;
use super::imp::SyncAlign;
use super::settings::Settings;
use super::state::{ScheduledTimeout, State};
use crate::timing::{to_clock_time, to_time};
use crate::{lock, post_message};

/// A smaller change of the element's latency is not worth the pipeline's working it out again.
const MIN_LATENCY_CHANGE: Time = Time::from_millis(5);

#[derive(Debug, Clone, Copy)]
pub struct LatencyRange {
    min: Time,
    /// `None` if there is no limit.
    max: Option<Time>,
}

/// An answer to a latency query, kept for the other outputs.
///
/// A pipeline asks all outputs in turn, and does so once for each sink that prerolls. Asking every
/// input for each would take time that grows with the cube of the streams. An answer serves each
/// output once, so the next round asks afresh. A round also ends with the next set, event or
/// change of a property.
pub struct LatencyRound {
    latency: Option<LatencyRange>,
    answered_pads: Vec<gst::Pad>,
}

/// The latency upstream of a pad; `None` unless that input is live.
fn peer_latency(pad: &impl IsA<gst::Pad>) -> Option<LatencyRange> {
    let mut query = gst::query::Latency::new();
    if !pad.peer_query(&mut query) {
        return None;
    }
    let (is_live, min, max) = query.result();
    is_live.then(|| LatencyRange {
        min: to_time(min),
        max: max.map(to_time),
    })
}

impl SyncAlign {
    /// Asks the inputs how late they may be, and keeps the answer for the timeouts.
    ///
    /// If any input is live, returns the latency up to and including this element.
    pub(super) fn query_upstream_latency(&self) -> Option<LatencyRange> {
        let inputs = lock(&self.state).seek_inputs();
        let live_inputs: Vec<LatencyRange> = inputs
            .iter()
            .filter_map(|input| peer_latency(&input.pad))
            .collect();
        let upstream_min = live_inputs.iter().map(|latency| latency.min).max();
        let upstream_max = live_inputs.iter().filter_map(|latency| latency.max).min();

        let mut state = lock(&self.state);
        let has_changed = state.upstream_latency != upstream_min;
        state.upstream_latency = upstream_min;
        state.latency_round = None;
        let max_wait = state.max_wait(&self.settings());
        self.commit(state);

        let max_wait = max_wait?;
        if has_changed {
            gst::debug!(CAT, imp = self, "live: a set waits up to {max_wait}");
        }
        Some(LatencyRange {
            min: max_wait,
            // An input can queue its buffers here for as long as sets wait.
            max: upstream_max.map(|max| max + max_wait),
        })
    }

    /// The latency for one output: that of the round which is under way, or else of a new one.
    fn latency_for(&self, src_pad: &gst::Pad) -> Option<LatencyRange> {
        if let Some(round) = &mut lock(&self.state).latency_round
            && !round.answered_pads.contains(src_pad)
        {
            round.answered_pads.push(src_pad.clone());
            return round.latency;
        }

        let latency = self.query_upstream_latency();
        lock(&self.state).latency_round = Some(LatencyRound {
            latency,
            answered_pads: vec![src_pad.clone()],
        });
        latency
    }

    pub(super) fn answer_latency_query(&self, src_pad: &gst::Pad, query: &mut gst::query::Latency) {
        let latency = self.latency_for(src_pad);

        let mut state = lock(&self.state);
        match latency {
            Some(LatencyRange { min, max }) => {
                state.reported_latency = Some(state.own_latency(&self.settings()));
                query.set(true, to_clock_time(min), max.map(to_clock_time));
            }
            None => {
                state.reported_latency = None;
                query.set(false, gst::ClockTime::ZERO, gst::ClockTime::NONE);
            }
        }
    }

    /// Has the pipeline ask for the latency again, if this element's share has changed since it
    /// last did.
    pub(super) fn post_latency_if_changed(&self) {
        let mut state = lock(&self.state);
        state.latency_round = None;
        let Some(reported) = state.reported_latency else {
            return;
        };
        let own = state.own_latency(&self.settings());
        if (reported - own).abs() <= MIN_LATENCY_CHANGE {
            return;
        }
        state.reported_latency = None;
        drop(state);

        gst::debug!(
            CAT,
            imp = self,
            "own latency changed from {reported} to {own}"
        );
        let element = self.obj();
        let message = gst::message::Latency::builder().src(&*element).build();
        post_message(&*element, message);
    }

    /// Makes sure that the clock is waited on for the pending set's deadline, and for no other.
    pub(super) fn schedule_timeout(&self, state: &mut State, settings: &Settings) {
        // Only a live pipeline that is playing has deadlines.
        let max_wait = state.max_wait(settings).filter(|_| state.playing);
        let set_time = max_wait.and_then(|_| state.pending_set());

        let outdated = state
            .timeout
            .take_if(|timeout| Some(timeout.set_time) != set_time);
        if let Some(outdated) = outdated {
            outdated.clock_id.unschedule();
        }

        if state.timeout.is_none()
            && let (Some(set_time), Some(max_wait)) = (set_time, max_wait)
        {
            state.timeout = self.wait_on_clock(set_time, set_time + max_wait);
        }
    }

    /// Has the clock call [`handle_timeout`](Self::handle_timeout) at the running time `deadline`.
    fn wait_on_clock(&self, set_time: Time, deadline: Time) -> Option<ScheduledTimeout> {
        let element = self.obj();
        let clock = element.clock()?;
        let clock_time = element.base_time()?.saturating_add(to_clock_time(deadline));
        let clock_id = clock.new_single_shot_id(clock_time);

        let weak_element = element.downgrade();
        let scheduled = clock_id.wait_async(move |_clock, _time, clock_id| {
            if let Some(element) = weak_element.upgrade() {
                element.imp().handle_timeout(clock_id);
            }
        });
        scheduled.ok()?;
        Some(ScheduledTimeout { clock_id, set_time })
    }

    fn handle_timeout(&self, clock_id: &gst::ClockId) {
        let mut state = lock(&self.state);
        // The set may have been made while this thread waited for the lock.
        let current = state
            .timeout
            .take_if(|timeout| *timeout.clock_id == *clock_id);
        let Some(ScheduledTimeout { set_time, .. }) = current else {
            return;
        };

        for stream in &state.streams {
            if state.aligner.needs(stream.number) {
                let pad = &stream.sink_pad;
                gst::debug!(
                    CAT,
                    obj = pad,
                    "timeout: too late for the set at {set_time}"
                );
            }
        }
        state.aligner.timeout(set_time);
        self.commit(state);
    }
}
