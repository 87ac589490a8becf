//! `synctensor` aligns video and tensor streams into one `other/tensors` buffer for each set.
//! `syncinfer` runs a model on each set, and gives the model's outputs in that form.
//!
//! Each is a bin. A `syncalign` does everything about time. Behind it, the `packer` takes one
//! buffer from each of its pads, and splits those into pictures and tensors (`input`). In
//! `synctensor` it makes a `batch` of them, which is the `output`.
//!
//! In `syncinfer` it makes the inputs of a `model`, and sends those on as a `job`. The `runner`
//! runs the model on each. A `queue` between the two gives the runner a thread of its own, so the
//! next batch is made while the model runs. The queue keeps events in order with the jobs, and
//! holds no job back to wait for another.
//!
//! ```text
//! syncalign ─▶ packer ─▶ queue ─▶ runner
//! ```
//!
//! # Lock order
//!
//! The bins have no locks. Those of the packer are never held two at once, except that the list of
//! spare batches is taken within `batch_pool`, and those of `cuda` within `state`. None is held
//! while pushing.

mod batch;
mod caps;
mod findings;
mod imp;
mod infer;
mod input;
mod job;
mod model;
mod model_settings;
mod output;
mod packer;
mod pad;
mod runner;
mod settings;

use gst::glib;

pub use job::register_meta;

glib::wrapper! {
    pub struct SyncTensor(ObjectSubclass<imp::SyncTensor>)
        @extends gst::Bin, gst::Element, gst::Object,
        @implements gst::ChildProxy;
}

glib::wrapper! {
    pub struct SyncInfer(ObjectSubclass<infer::SyncInfer>)
        @extends SyncTensor, gst::Bin, gst::Element, gst::Object,
        @implements gst::ChildProxy;
}

glib::wrapper! {
    pub struct SinkPad(ObjectSubclass<pad::SinkPad>)
        @extends gst::GhostPad, gst::ProxyPad, gst::Pad, gst::Object;
}

glib::wrapper! {
    pub struct Packer(ObjectSubclass<packer::Packer>)
        @extends gst_base::Aggregator, gst::Element, gst::Object;
}

glib::wrapper! {
    pub struct Runner(ObjectSubclass<runner::Runner>) @extends gst::Element, gst::Object;
}
