//! The bin: its properties and pads, passed on to the two elements in it.

use std::sync::LazyLock;

use gst::glib;
use gst::prelude::*;
use gst::subclass::prelude::*;

use super::settings::Settings;
use super::{Packer, SinkPad, caps};
use crate::align::{self, SyncAlign};
use crate::lock;

pub struct SyncTensor {
    aligner: SyncAlign,
    pub(super) packer: Packer,
}

/// With the types of the sink pads and of the source pad.
pub(super) fn templates([sink, src]: [glib::Type; 2]) -> Vec<gst::PadTemplate> {
    let sink = gst::PadTemplate::with_gtype(
        "sink_%u",
        gst::PadDirection::Sink,
        gst::PadPresence::Request,
        &caps::inputs(),
        sink,
    );
    let src = gst::PadTemplate::with_gtype(
        "src",
        gst::PadDirection::Src,
        gst::PadPresence::Always,
        &caps::any(),
        src,
    );
    [sink, src].into_iter().flatten().collect()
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
        let (bin, output) = (self.obj(), self.packer.static_pad("src"));
        let assembled = bin
            .add(&self.aligner)
            .and_then(|()| bin.add(&self.packer))
            .and_then(|()| {
                let template = bin
                    .pad_template("src")
                    .zip(output)
                    .ok_or_else(|| glib::bool_error!("no source pad"))?;
                bin.add_pad(&gst::GhostPad::from_template_with_target(
                    &template.0,
                    &template.1,
                )?)
            });
        assembled.expect("a new bin takes its two elements and their pad");
    }

    fn properties() -> &'static [glib::ParamSpec] {
        static PROPERTIES: LazyLock<Vec<glib::ParamSpec>> =
            LazyLock::new(|| [Settings::properties(), align::properties()].concat());
        &PROPERTIES
    }

    fn set_property(&self, _: usize, value: &glib::Value, property: &glib::ParamSpec) {
        if !self.aligner.has_property(property.name()) {
            return lock(&self.packer.imp().settings).set(property.name(), value);
        }
        self.aligner.set_property_from_value(property.name(), value);
        let (fps, leads) = (
            self.aligner.property::<gst::Fraction>("fps"),
            self.aligner.property::<i32>("lead") >= 0,
        );
        *lock(&self.packer.imp().rate) = if leads {
            Some(gst::Fraction::new(0, 1))
        } else {
            Some(fps).filter(|fps| fps.numer() > 0)
        };
    }

    fn property(&self, _: usize, property: &glib::ParamSpec) -> glib::Value {
        match self.aligner.has_property(property.name()) {
            true => self.aligner.property_value(property.name()),
            false => lock(&self.packer.imp().settings).get(property.name()),
        }
    }
}

impl GstObjectImpl for SyncTensor {}

impl ElementImpl for SyncTensor {
    fn metadata() -> Option<&'static gst::subclass::ElementMetadata> {
        static METADATA: LazyLock<gst::subclass::ElementMetadata> = LazyLock::new(|| {
            let description =
                "Pairs video and tensor streams exactly, and packs each set as tensors for a model";
            gst::subclass::ElementMetadata::new(
                "Frame-exact batcher",
                "Converter/Video/Tensor",
                description,
                "syncview",
            )
        });
        Some(&METADATA)
    }

    fn pad_templates() -> &'static [gst::PadTemplate] {
        static TEMPLATES: LazyLock<Vec<gst::PadTemplate>> =
            LazyLock::new(|| templates([SinkPad::static_type(), gst::GhostPad::static_type()]));
        &TEMPLATES
    }

    fn request_new_pad(
        &self,
        template: &gst::PadTemplate,
        name: Option<&str>,
        _: Option<&gst::Caps>,
    ) -> Option<gst::Pad> {
        let target = self.aligner.request_pad_simple(name.unwrap_or("sink_%u"))?;
        let name = target.name();
        let aligned = self.aligner.static_pad(&name.replace("sink", "src"))?;
        aligned
            .link_full(
                &self.packer.request_pad_simple(&name)?,
                gst::PadLinkCheck::empty(),
            )
            .ok()?;
        let pad = gst::PadBuilder::<SinkPad>::from_template(template)
            .name(name.as_str())
            .build();
        pad.set_target(Some(&target))
            .and_then(|()| self.obj().add_pad(&pad))
            .ok()?;
        self.obj().child_added(&pad, &name);
        Some(pad.upcast())
    }

    fn release_pad(&self, pad: &gst::Pad) {
        self.obj().child_removed(pad, &pad.name());
        for element in [
            self.aligner.upcast_ref::<gst::Element>(),
            self.packer.upcast_ref(),
        ] {
            element
                .static_pad(&pad.name())
                .inspect(|inner| element.release_request_pad(inner));
        }
        if let Err(error) = pad
            .set_active(false)
            .and_then(|()| self.obj().remove_pad(pad))
        {
            gst::warning!(crate::CAT, obj = pad, "cannot be released: {error}");
        }
    }
}

impl BinImpl for SyncTensor {}

crate::pads_as_children!(SyncTensor);
