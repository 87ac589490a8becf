//! `syncalign`: aligns any streams and touches no pixel.
//!
//! Each input's thread puts its buffers and events in an inbox. Whichever thread changes anything runs the aligner, which
//! fills the outboxes. Each source pad has a thread of its own that empties its outbox, so that one sink waiting in
//! preroll does not keep the others from theirs.
//!
//! Locks, in the order that they may be taken: `seeking`, `state`, a pad's clock. `state` is never held while pushing
//! or querying.

mod flow;
mod imp;
mod lane;
mod pad;
mod share;
mod state;
mod upstream;

use gst::glib;
use gst::prelude::*;

use crate::pairing::Pairing;

glib::wrapper! {
    pub struct SyncAlign(ObjectSubclass<imp::SyncAlign>) @extends gst::Element, gst::Object, @implements gst::ChildProxy;
}

glib::wrapper! {
    pub struct SinkPad(ObjectSubclass<pad::SinkPad>) @extends gst::Pad, gst::Object;
}

/// The element's properties, which `synctensor` has too.
pub fn properties() -> Vec<glib::ParamSpec> {
    let fps = gst::ParamSpecFraction::builder("fps")
        .blurb("Sets a second (0 = the highest rate in the inputs' caps; where there is none, the lowest pad leads)")
        .minimum(gst::Fraction::new(0, 1))
        .maximum(gst::Fraction::new(100_000, 1))
        .default_value(gst::Fraction::new(0, 1));
    let latency = glib::ParamSpecUInt64::builder("latency")
        .blurb("When live, the nanoseconds that a set waits for a late input");
    [
        fps.mutable_playing().build(),
        latency.mutable_playing().build(),
    ]
    .into_iter()
    .chain(Pairing::properties())
    .collect()
}
