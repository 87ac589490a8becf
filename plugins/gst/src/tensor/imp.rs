//! `synctensor`: a bin that passes its properties and pads on to the two elements in it.

use std::sync::LazyLock;

use gst::glib;
use gst::prelude::*;
use gst::subclass::ElementMetadata;
use gst::subclass::prelude::*;

use super::settings::BatchSettings;
use super::{Packer, SinkPad, caps};
use crate::align::{self, SyncAlign};
use crate::pads::{self, SINK_TEMPLATE, pads_as_children};
use crate::pairing::NO_LEAD;
use crate::properties::typed;
use crate::timing::variable_framerate;
use crate::{cuda, lock};

pub struct SyncTensor {
    aligner: SyncAlign,
    pub(super) packer: Packer,
}

impl SyncTensor {
    fn assemble(&self) -> Result<(), glib::BoolError> {
        let bin = self.obj();
        bin.add(&self.aligner)?;
        bin.add(&self.packer)?;

        let missing = || glib::bool_error!("no source pad");
        let template = bin.pad_template("src").ok_or_else(missing)?;
        let target = self.packer.static_pad("src").ok_or_else(missing)?;
        bin.add_pad(&gst::GhostPad::from_template_with_target(
            &template, &target,
        )?)
    }

    /// The rate of the sets, where the aligner's properties decide it.
    ///
    /// The aligner passes caps on unchanged, so the packer cannot learn this from them.
    fn framerate_from_properties(&self) -> Option<gst::Fraction> {
        if self.aligner.property::<i32>("lead") != NO_LEAD {
            return Some(variable_framerate());
        }
        let fps = self.aligner.property::<gst::Fraction>("fps");
        (fps.numer() > 0).then_some(fps)
    }
}

#[glib::object_subclass]
impl ObjectSubclass for SyncTensor {
    const NAME: &'static str = "GstSyncTensor";
    type Type = super::SyncTensor;
    type ParentType = gst::Bin;
    type Interfaces = (gst::ChildProxy,);

    fn new() -> Self {
        Self {
            aligner: glib::Object::new(),
            packer: glib::Object::new(),
        }
    }
}

impl ObjectImpl for SyncTensor {
    fn constructed(&self) {
        self.parent_constructed();
        self.assemble()
            .expect("a new bin takes its two elements and their pad");
    }

    fn properties() -> &'static [glib::ParamSpec] {
        static PROPERTIES: LazyLock<Vec<glib::ParamSpec>> = LazyLock::new(|| {
            let device = vec![cuda::device_property()];
            [BatchSettings::properties(), device, align::properties()].concat()
        });
        &PROPERTIES
    }

    fn set_property(&self, _id: usize, value: &glib::Value, property: &glib::ParamSpec) {
        let settings = &self.packer.imp().settings;
        if self.aligner.has_property(property.name()) {
            self.aligner.set_property_from_value(property.name(), value);
            let framerate = self.framerate_from_properties();
            lock(settings).framerate = framerate;
        } else if property.name() == "device" {
            self.packer.imp().cuda.set_device(typed(value));
        } else {
            lock(settings).batch.set(property, value);
        }
    }

    fn property(&self, _id: usize, property: &glib::ParamSpec) -> glib::Value {
        if self.aligner.has_property(property.name()) {
            self.aligner.property_value(property.name())
        } else if property.name() == "device" {
            (self.packer.imp().cuda.device() as u32).to_value()
        } else {
            lock(&self.packer.imp().settings).batch.get(property)
        }
    }
}

impl GstObjectImpl for SyncTensor {}

impl ElementImpl for SyncTensor {
    fn metadata() -> Option<&'static ElementMetadata> {
        static METADATA: LazyLock<ElementMetadata> = LazyLock::new(|| {
            ElementMetadata::new(
                "Frame-exact batcher",
                "Converter/Video/Tensor",
                "Pairs video and tensor streams exactly, and packs each set as tensors for a model",
                "syncview",
            )
        });
        Some(&METADATA)
    }

    fn pad_templates() -> &'static [gst::PadTemplate] {
        static TEMPLATES: LazyLock<Vec<gst::PadTemplate>> = LazyLock::new(|| {
            vec![
                pads::sink_template(&caps::video_or_tensors(), SinkPad::static_type()),
                pads::src_template(&caps::any_tensors(), gst::GhostPad::static_type()),
            ]
        });
        &TEMPLATES
    }

    fn request_new_pad(
        &self,
        template: &gst::PadTemplate,
        name: Option<&str>,
        _caps: Option<&gst::Caps>,
    ) -> Option<gst::Pad> {
        // The aligner picks the number, and all pads of the input share it.
        let aligner_sink = self
            .aligner
            .request_pad_simple(name.unwrap_or(SINK_TEMPLATE))?;
        let name = aligner_sink.name();
        let aligner_src = self.aligner.static_pad(&name.replace("sink", "src"))?;
        let packer_sink = self.packer.request_pad_simple(&name)?;
        aligner_src
            .link_full(&packer_sink, gst::PadLinkCheck::empty())
            .ok()?;

        let pad = gst::PadBuilder::<SinkPad>::from_template(template)
            .name(name.as_str())
            .build();
        pad.set_target(Some(&aligner_sink)).ok()?;
        self.obj().add_pad(&pad).ok()?;
        self.obj().child_added(&pad, &name);
        Some(pad.upcast())
    }

    fn release_pad(&self, pad: &gst::Pad) {
        let name = pad.name();
        self.obj().child_removed(pad, &name);

        let elements: [&gst::Element; 2] = [self.aligner.upcast_ref(), self.packer.upcast_ref()];
        for element in elements {
            if let Some(inner_pad) = element.static_pad(&name) {
                element.release_request_pad(&inner_pad);
            }
        }

        let removed = pad
            .set_active(false)
            .and_then(|()| self.obj().remove_pad(pad));
        if let Err(error) = removed {
            let category = self.packer.imp().category();
            gst::warning!(category, obj = pad, "cannot be released: {error}");
        }
    }
}

impl BinImpl for SyncTensor {}

pads_as_children!(SyncTensor);
