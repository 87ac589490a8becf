//! The totals in the `stats` property.

use gst::prelude::*;
use syncview::sync::{State, Tally};

use crate::pads::sink_name;

/// The number of sets in which one input had each state.
///
/// The synchronizer's own [`Tally`] cannot give these, because an element may turn a member into a
/// missing one, or leave a set out, after the synchronizer has counted it.
#[derive(Debug, Clone, Copy, Default)]
pub struct StateCounts {
    fresh: u64,
    held: u64,
    ended: u64,
    missing: u64,
}

impl StateCounts {
    pub fn add(&mut self, state: State) {
        match state {
            State::Fresh => self.fresh += 1,
            State::Held => self.held += 1,
            State::Ended => self.ended += 1,
            State::Missing => self.missing += 1,
        }
    }
}

pub struct PadTotals {
    pub pad_number: u32,
    pub states: StateCounts,
    pub tally: Tally,
}

pub fn to_structure(set_count: u64, pads: &[PadTotals]) -> gst::Structure {
    let inputs: gst::Array = pads.iter().map(describe_pad).collect();
    gst::Structure::builder("syncview-stats")
        .field("sets", set_count)
        .field("inputs", inputs)
        .build()
}

fn describe_pad(totals: &PadTotals) -> gst::glib::SendValue {
    gst::Structure::builder("input")
        .field("pad", sink_name(totals.pad_number))
        .field("fresh", totals.states.fresh)
        .field("held", totals.states.held)
        .field("ended", totals.states.ended)
        .field("missing", totals.states.missing)
        .field("skipped", totals.tally.skipped)
        .field("worst-skew", totals.tally.worst_skew.as_nanos())
        .build()
        .to_send_value()
}
