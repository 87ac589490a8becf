//! The record of a set, which says what each input gave to it. Output buffers carry it as a meta.

use gst::meta::CustomMeta;
use gst::prelude::*;

use crate::aligner::{AlignedSet, SetMember};
use crate::pads::sink_name;
use crate::timing::to_clock_time;

const META_NAME: &str = "GstSyncviewSetMeta";

/// The field that has the record in a GAP event, which cannot carry a meta.
pub const GAP_FIELD: &str = "record";

pub fn register_meta() {
    if !CustomMeta::is_registered(META_NAME) {
        CustomMeta::register(META_NAME, &[]);
    }
}

pub fn from_set<T>(set: &AlignedSet<T>) -> gst::Structure {
    let inputs: gst::Array = set.members.iter().map(describe_member).collect();
    gst::Structure::builder(META_NAME)
        .field("set", set.number)
        .field("running-time", to_clock_time(set.start))
        .field("inputs", inputs)
        .build()
}

fn describe_member<T>(member: &SetMember<T>) -> gst::glib::SendValue {
    let mut fields = gst::Structure::builder("input")
        .field("pad", sink_name(member.pad_number))
        .field("state", member.state.name());
    if let Some(matched) = &member.matched {
        fields = fields
            .field("frame", matched.index)
            .field("pts", matched.timing.pts)
            .field("skew", matched.skew.as_nanos());
    }
    fields.build().to_send_value()
}

pub fn from_buffer(buffer: &gst::BufferRef) -> Option<gst::Structure> {
    let meta = CustomMeta::from_buffer(buffer, META_NAME).ok()?;
    Some(meta.structure().to_owned())
}

pub fn from_gap(gap: &gst::event::Gap) -> Option<gst::Structure> {
    gap.structure()?.get(GAP_FIELD).ok()
}

/// Gives a buffer a record, in place of any that it has from an element further upstream.
pub fn attach(buffer: &mut gst::BufferRef, record: &gst::Structure) {
    let has_meta = CustomMeta::from_buffer(buffer, META_NAME).is_ok();
    let meta = if has_meta {
        CustomMeta::from_mut_buffer(buffer, META_NAME)
    } else {
        CustomMeta::add(buffer, META_NAME)
    };
    let Ok(mut meta) = meta else {
        return;
    };
    for (name, value) in record.iter() {
        meta.mut_structure().set_value(name, value.clone());
    }
}
