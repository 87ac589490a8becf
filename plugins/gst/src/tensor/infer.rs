//! `syncinfer`: a `synctensor` whose packer makes a model's inputs, and a runner behind that.

use std::sync::LazyLock;

use gst::glib;
use gst::prelude::*;
use gst::subclass::ElementMetadata;
use gst::subclass::prelude::*;

use super::findings::FindingSettings;
use super::model_settings::ModelSettings;
use super::{Packer, Runner, SyncTensor};
use crate::{lock, logging};

#[derive(Default)]
pub struct SyncInfer;

// SAFETY: `SyncTensor`'s class adds nothing to a bin's, so the default set-up, which is the bin's,
// initialises all of it.
unsafe impl IsSubclassable<SyncInfer> for SyncTensor {}

impl SyncInfer {
    fn packer(&self) -> Packer {
        self.obj().upcast_ref::<SyncTensor>().imp().packer.clone()
    }

    /// Puts a queue and the runner between the packer and the bin's source pad.
    fn add_runner(&self) -> Result<(), glib::BoolError> {
        let mut added = Vec::new();
        match queue_of_one() {
            Ok(queue) => added.push(queue),
            Err(error) => {
                let consequence = "batches are not made while the model runs";
                gst::warning!(logging::INFER, imp = self, "{consequence}: {error}");
            }
        }
        let runner: Runner = glib::Object::new();
        added.push(runner.clone().upcast());

        let bin = self.obj();
        bin.add_many(&added)?;
        let src_pad = bin.static_pad("src").and_downcast::<gst::GhostPad>();
        let src_pad = src_pad.ok_or_else(|| glib::bool_error!("no source pad"))?;
        src_pad.set_target(runner.static_pad("src").as_ref())?;

        added.insert(0, self.packer().upcast());
        gst::Element::link_many(&added)
    }
}

/// Each job has a batch of its own, and a longer queue would only make a live result older.
fn queue_of_one() -> Result<gst::Element, glib::BoolError> {
    gst::ElementFactory::make("queue")
        .property("max-size-buffers", 1_u32)
        .property("max-size-bytes", 0_u32)
        .property("max-size-time", 0_u64)
        .property("silent", true)
        .build()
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
        self.add_runner()
            .expect("a new bin takes more elements and their pad");
    }

    fn properties() -> &'static [glib::ParamSpec] {
        static PROPERTIES: LazyLock<Vec<glib::ParamSpec>> =
            LazyLock::new(|| [ModelSettings::properties(), FindingSettings::properties()].concat());
        &PROPERTIES
    }

    fn set_property(&self, _id: usize, value: &glib::Value, property: &glib::ParamSpec) {
        let packer = self.packer();
        let mut settings = lock(&packer.imp().settings);
        if !settings.findings.set(property, value) {
            settings.model.set(property, value);
        }
    }

    fn property(&self, _id: usize, property: &glib::ParamSpec) -> glib::Value {
        let packer = self.packer();
        if property.name() == "provider" {
            return lock(&packer.imp().provider).to_value();
        }
        let settings = lock(&packer.imp().settings);
        let of_findings = settings.findings.get(property);
        of_findings.unwrap_or_else(|| settings.model.get(property))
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
