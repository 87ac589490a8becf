//! What the element keeps from one set to the next.

use std::sync::Arc;

use syncview::{Rate, Time};

use super::inputs::Inputs;
use super::negotiation::PreferredOutput;
use super::settings::Settings;
use crate::seek::SegmentQueue;
use crate::timing;
use crate::video::StreamFormat;

#[derive(Default)]
pub struct State {
    pub inputs: Inputs,
    /// Whether the aligner has been started at the output's position since the last flush.
    pub started: bool,
    /// What the pads called for when the output was last negotiated.
    pub negotiated_for: Option<PreferredOutput>,
    /// What that negotiation gave.
    pub output: Option<Arc<StreamFormat>>,
    /// The running time that the base class was last told to wait for.
    pub deadline: Option<Time>,
    /// While a leading pad has nothing, the next running time at which to look again.
    pub idle_until: Time,
    /// Sets before this running time would reach the sink too late, by its last QoS event.
    pub earliest_time: Time,
    pub next_segments: SegmentQueue,
    pub dropped_sets: u64,
    pub processed_sets: u64,
    /// The back end in use, for `stats`.
    pub backend: String,
}

impl State {
    /// Forgets all but the pads, when the element starts.
    pub fn reset(&mut self, backend: String) {
        *self = Self {
            inputs: std::mem::take(&mut self.inputs),
            backend,
            ..Self::default()
        };
        self.inputs.aligner.reset();
    }

    pub fn flush(&mut self) {
        self.inputs.restart(Time::ZERO);
        self.started = false;
        self.earliest_time = Time::ZERO;
        self.idle_until = Time::ZERO;
        self.next_segments = SegmentQueue::default();
    }

    /// The output's frame rate or, until that has been negotiated, the one that the pads call for.
    pub fn output_rate(&self, settings: &Settings) -> Option<Rate> {
        if let Some(output) = &self.output
            && let Some(rate) = timing::to_rate(output.info.fps())
        {
            return Some(rate);
        }
        let preferred = PreferredOutput::new(&self.inputs.snapshots(), settings);
        timing::to_rate(preferred.framerate?)
    }

    /// The value of the `stats` property.
    pub fn stats(&self) -> gst::Structure {
        let mut stats = self.inputs.aligner.stats();
        stats.set("dropped", self.dropped_sets);
        stats.set("backend", self.backend.as_str());
        stats
    }
}
