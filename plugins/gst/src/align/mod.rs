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
mod state;
mod upstream;

use gst::glib;

glib::wrapper! {
    pub struct SyncAlign(ObjectSubclass<imp::SyncAlign>) @extends gst::Element, gst::Object, @implements gst::ChildProxy;
}

glib::wrapper! {
    pub struct SinkPad(ObjectSubclass<pad::SinkPad>) @extends gst::Pad, gst::Object;
}
