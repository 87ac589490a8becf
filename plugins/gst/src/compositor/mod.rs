//! `synccompositor`: aligns video streams and composites them.
//!
//! Locks, in the order that they may be taken: the element's `painter`, its `state`, its `settings`, a pad's own. None
//! but `painter` is held while pushing, negotiating or querying.

mod flow;
mod imp;
mod inputs;
mod output;
mod pad;
mod painter;
mod placement;
mod settings;

use gst::glib;

glib::wrapper! {
    pub struct SyncCompositor(ObjectSubclass<imp::SyncCompositor>)
        @extends gst_base::Aggregator, gst::Element, gst::Object, @implements gst::ChildProxy;
}

glib::wrapper! {
    pub struct SinkPad(ObjectSubclass<pad::SinkPad>) @extends gst_base::AggregatorPad, gst::Pad, gst::Object;
}
