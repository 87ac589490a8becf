//! `synccompositor`: aligns video streams and composites them.
//!
//! # Threads
//!
//! The base class, `Aggregator`, queues each input's buffers on its pad, and calls `aggregate` on
//! the source pad's thread. That moves buffers into the aligner (`inputs`), takes a set from it
//! and sends that on (`aggregate`) as one picture (`placement`, `painter`). Seeks and QoS events
//! arrive on other threads (`upstream`).
//!
//! # Lock order
//!
//! 1. The element's `painter`, which is held while drawing
//! 2. Its `state`
//! 3. Its `settings`
//! 4. One of a pad's `settings`, `state` and `offset`, or those of the element's `cuda`
//!
//! None of them is held while pushing, negotiating, querying or posting.

mod aggregate;
mod imp;
mod inputs;
mod negotiation;
mod pad;
mod pad_settings;
mod painter;
mod placement;
mod pool;
mod renderer;
mod settings;
mod staging;
mod state;
mod upstream;

use gst::glib;

use crate::logging::COMPOSITOR as CAT;

glib::wrapper! {
    pub struct SyncCompositor(ObjectSubclass<imp::SyncCompositor>)
        @extends gst_base::Aggregator, gst::Element, gst::Object,
        @implements gst::ChildProxy;
}

glib::wrapper! {
    pub struct SinkPad(ObjectSubclass<pad::SinkPad>)
        @extends gst_base::AggregatorPad, gst::Pad, gst::Object;
}
