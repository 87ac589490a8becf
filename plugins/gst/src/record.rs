//! What is told about sets: a meta on each, and totals.

use gst::prelude::*;
use syncview::sync::{State, Tally};

use crate::aligner::{Aligned, Member};
use crate::timing::clock_time;

/// The name of the custom meta that every output buffer carries.
const META: &str = "GstSyncviewSetMeta";

pub fn register() {
    if !gst::meta::CustomMeta::is_registered(META) {
        gst::meta::CustomMeta::register(META, &[]);
    }
}

fn input(pad: u32) -> gst::structure::Builder {
    gst::Structure::builder("input").field("pad", format!("sink_{pad}"))
}

pub fn describe<T>(set: &Aligned<T>) -> gst::Structure {
    let member = |member: &Member<T>| {
        let fields = input(member.pad).field("state", member.state.name());
        let fields = match &member.taken {
            Some(taken) => fields
                .field("frame", taken.index)
                .field("pts", taken.timing.pts)
                .field("skew", taken.skew.as_nanos()),
            None => fields,
        };
        fields.build().to_send_value()
    };
    let inputs: gst::Array = set.members.iter().map(member).collect();
    gst::Structure::builder(META)
        .field("set", set.number)
        .field("running-time", clock_time(set.start))
        .field("inputs", inputs)
        .build()
}

pub fn of(buffer: &gst::BufferRef) -> Option<gst::Structure> {
    gst::meta::CustomMeta::from_buffer(buffer, META)
        .ok()
        .map(|meta| meta.structure().to_owned())
}

/// Replaces the record that a buffer may have from an element further up.
pub fn attach(buffer: &mut gst::BufferRef, record: &gst::Structure) {
    if gst::meta::CustomMeta::from_buffer(buffer, META).is_err()
        && gst::meta::CustomMeta::add(buffer, META).is_err()
    {
        return;
    }
    if let Ok(mut meta) = gst::meta::CustomMeta::from_mut_buffer(buffer, META) {
        record
            .iter()
            .for_each(|(name, value)| meta.mut_structure().set_value(name, value.clone()));
    }
}

/// The sets in which one input had each state.
#[derive(Debug, Default)]
pub struct Counts([u64; 4]);

const STATES: [State; 4] = [State::Fresh, State::Held, State::Ended, State::Missing];

impl Counts {
    pub fn add(&mut self, state: State) {
        STATES
            .iter()
            .zip(&mut self.0)
            .for_each(|(kind, count)| *count += u64::from(*kind == state));
    }
}

pub fn stats<'a>(
    sets: u64,
    inputs: impl Iterator<Item = (u32, &'a Counts, Tally)>,
) -> gst::Structure {
    let totals = |(pad, counts, tally): (u32, &Counts, Tally)| {
        let fields = STATES
            .iter()
            .zip(counts.0)
            .fold(input(pad), |fields, (state, count)| {
                fields.field(state.name(), count)
            });
        fields
            .field("skipped", tally.skipped)
            .field("worst-skew", tally.worst_skew.as_nanos())
            .build()
            .to_send_value()
    };
    gst::Structure::builder("syncview-stats")
        .field("sets", sets)
        .field("inputs", inputs.map(totals).collect::<gst::Array>())
        .build()
}
