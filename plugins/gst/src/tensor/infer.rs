//! `syncinfer`: a `synctensor` whose packer has a model.

use std::sync::LazyLock;

use gst::glib;
use gst::prelude::*;
use gst::subclass::ElementMetadata;
use gst::subclass::prelude::*;

use super::settings::ModelSettings;
use super::{Packer, SyncTensor};
use crate::lock;

#[derive(Default)]
pub struct SyncInfer;

// SAFETY: `SyncTensor`'s class adds nothing to a bin's, so the default set-up, which is the bin's,
// initialises all of it.
unsafe impl IsSubclassable<SyncInfer> for SyncTensor {}

impl SyncInfer {
    fn packer(&self) -> Packer {
        self.obj().upcast_ref::<SyncTensor>().imp().packer.clone()
    }
}

#[glib::object_subclass]
impl ObjectSubclass for SyncInfer {
    const NAME: &'static str = "GstSyncInfer";
    type Type = super::SyncInfer;
    type ParentType = SyncTensor;
}

impl ObjectImpl for SyncInfer {
    fn constructed(&self) {
        self.parent_constructed();
        lock(&self.packer().imp().settings).runs_model = true;
    }

    fn properties() -> &'static [glib::ParamSpec] {
        static PROPERTIES: LazyLock<Vec<glib::ParamSpec>> =
            LazyLock::new(ModelSettings::properties);
        &PROPERTIES
    }

    fn set_property(&self, _id: usize, value: &glib::Value, property: &glib::ParamSpec) {
        let packer = self.packer();
        lock(&packer.imp().settings).model.set(property, value);
    }

    fn property(&self, _id: usize, property: &glib::ParamSpec) -> glib::Value {
        let packer = self.packer();
        match property.name() {
            "provider" => lock(&packer.imp().provider).to_value(),
            _ => lock(&packer.imp().settings).model.get(property),
        }
    }
}

impl GstObjectImpl for SyncInfer {}

impl ElementImpl for SyncInfer {
    fn metadata() -> Option<&'static ElementMetadata> {
        static METADATA: LazyLock<ElementMetadata> = LazyLock::new(|| {
            ElementMetadata::new(
                "Frame-exact inference",
                "Filter/Analyzer/Video/Tensor",
                "Pairs video and tensor streams exactly, and runs an ONNX model on each set",
                "syncview",
            )
        });
        Some(&METADATA)
    }
}

impl BinImpl for SyncInfer {}
