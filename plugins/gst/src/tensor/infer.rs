//! `syncinfer`: `synctensor` with a model in its packer.

use std::sync::LazyLock;

use gst::glib;
use gst::prelude::*;
use gst::subclass::prelude::*;

use super::settings::Settings;
use super::{Packer, SyncTensor};
use crate::lock;

#[derive(Default)]
pub struct SyncInfer;

// SAFETY: its class adds nothing to a bin's.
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
        lock(&self.packer().imp().settings).infers = true;
    }

    fn properties() -> &'static [glib::ParamSpec] {
        static PROPERTIES: LazyLock<Vec<glib::ParamSpec>> =
            LazyLock::new(Settings::model_properties);
        &PROPERTIES
    }

    fn set_property(&self, _: usize, value: &glib::Value, property: &glib::ParamSpec) {
        lock(&self.packer().imp().settings).set(property.name(), value);
    }

    fn property(&self, _: usize, property: &glib::ParamSpec) -> glib::Value {
        lock(&self.packer().imp().settings).get(property.name())
    }
}

impl GstObjectImpl for SyncInfer {}

impl ElementImpl for SyncInfer {
    fn metadata() -> Option<&'static gst::subclass::ElementMetadata> {
        static METADATA: LazyLock<gst::subclass::ElementMetadata> = LazyLock::new(|| {
            let (name, class) = ("Frame-exact inference", "Filter/Analyzer/Video/Tensor");
            let description =
                "Pairs video and tensor streams exactly, and runs an ONNX model on each set";
            gst::subclass::ElementMetadata::new(name, class, description, "syncview")
        });
        Some(&METADATA)
    }
}

impl BinImpl for SyncInfer {}
