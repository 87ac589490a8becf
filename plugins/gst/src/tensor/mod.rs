//! `synctensor` aligns video and tensor streams into one `other/tensors` buffer for each set.
//! `syncinfer` runs a model on each set, and gives the model's outputs in that form.
//!
//! Each is a bin of two elements. A `syncalign` does everything about time. Behind it, the `packer`
//! takes one buffer from each of its pads, splits those into pictures and tensors (`input`), and
//! makes of them a `batch` or the outputs of a `model`.
//!
//! # Lock order
//!
//! The bins have no locks. Those of the packer are never held two at once, except that `provider`
//! is taken within `model`, and the list of spare batches within `batch_pool`. None is held while
//! pushing.

mod batch;
mod caps;
mod imp;
mod infer;
mod input;
mod model;
mod packer;
mod pad;
mod settings;

use gst::glib;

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
