//! A sink pad of the bin. Its property is that of the aligner's pad, which it stands for.

use std::sync::LazyLock;

use gst::glib;
use gst::prelude::*;
use gst::subclass::prelude::*;

use crate::offset::ts_offset_property;

#[derive(Default)]
pub struct SinkPad;

#[glib::object_subclass]
impl ObjectSubclass for SinkPad {
    const NAME: &'static str = "GstSyncTensorPad";
    type Type = super::SinkPad;
    type ParentType = gst::GhostPad;
}

impl ObjectImpl for SinkPad {
    fn properties() -> &'static [glib::ParamSpec] {
        static PROPERTIES: LazyLock<Vec<glib::ParamSpec>> =
            LazyLock::new(|| vec![ts_offset_property()]);
        &PROPERTIES
    }

    fn set_property(&self, _id: usize, value: &glib::Value, property: &glib::ParamSpec) {
        if let Some(target) = self.obj().target() {
            target.set_property_from_value(property.name(), value);
        }
    }

    fn property(&self, _id: usize, property: &glib::ParamSpec) -> glib::Value {
        match self.obj().target() {
            Some(target) => target.property_value(property.name()),
            None => property.default_value().clone(),
        }
    }
}

impl GstObjectImpl for SinkPad {}

impl PadImpl for SinkPad {}

impl ProxyPadImpl for SinkPad {}

impl GhostPadImpl for SinkPad {}
