//! `syncalign`: aligns any streams and touches no pixel.
//!
//! # Threads
//!
//! Each input's thread puts its buffers and events in its stream's input queue (`sink`). Whichever
//! thread changes the state then runs the aligner, which fills the output queues (`state`). Each
//! source pad has a task that empties its output queue (`task`), so that one sink that waits in
//! preroll does not keep the others from theirs. In a live pipeline, the clock's thread ends the
//! wait for a late input (`live`). A change wakes only the threads that can go on (`sleep`).
//!
//! # Lock order
//!
//! 1. `last_seek`, which is held for the whole of a seek
//! 2. `state`, which is never held while pushing, querying or posting
//! 3. `settings` or a pad's `offset`, within which nothing else is locked

mod imp;
mod live;
mod pad;
mod settings;
mod sharing_pool;
mod sink;
mod sleep;
mod state;
mod stream;
mod task;
mod upstream;

use gst::glib;

use crate::logging::ALIGN as CAT;

glib::wrapper! {
    pub struct SyncAlign(ObjectSubclass<imp::SyncAlign>)
        @extends gst::Element, gst::Object,
        @implements gst::ChildProxy;
}

glib::wrapper! {
    pub struct SinkPad(ObjectSubclass<pad::SinkPad>) @extends gst::Pad, gst::Object;
}

/// The element's properties, which `synctensor` has too.
pub fn properties() -> Vec<glib::ParamSpec> {
    settings::Settings::properties()
}
