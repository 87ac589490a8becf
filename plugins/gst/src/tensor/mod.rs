//! `synctensor`: aligns video and tensor streams into one `other/tensors` buffer a set.
//! `syncinfer` runs a model on each set, and gives its outputs in that form.
//!
//! Each is a bin: `syncalign` does everything about time, and the packer behind it takes one buffer from each of its pads.

mod batching;
mod caps;
mod imp;
mod infer;
mod modelling;
mod packer;
mod pad;
mod settings;
mod stream;

use gst::glib;

glib::wrapper! {
    pub struct SyncTensor(ObjectSubclass<imp::SyncTensor>) @extends gst::Bin, gst::Element, gst::Object, @implements gst::ChildProxy;
}

glib::wrapper! {
    pub struct SyncInfer(ObjectSubclass<infer::SyncInfer>) @extends SyncTensor, gst::Bin, gst::Element, gst::Object, @implements gst::ChildProxy;
}

glib::wrapper! {
    pub struct SinkPad(ObjectSubclass<pad::SinkPad>) @extends gst::GhostPad, gst::ProxyPad, gst::Pad, gst::Object;
}

glib::wrapper! {
    pub struct Packer(ObjectSubclass<packer::Packer>) @extends gst_base::Aggregator, gst::Element, gst::Object;
}
