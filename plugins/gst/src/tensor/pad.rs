//! A sink pad, which stands for one of the aligner's.

use std::sync::LazyLock;

use gst::glib;
use gst::prelude::*;
use gst::subclass::prelude::*;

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
        static PROPERTIES: LazyLock<[glib::ParamSpec; 1]> =
            LazyLock::new(|| [crate::pairing::ts_offset()]);
        &*PROPERTIES
    }

    fn set_property(&self, _: usize, value: &glib::Value, property: &glib::ParamSpec) {
        self.obj()
            .target()
            .inspect(|target| target.set_property_from_value(property.name(), value));
    }

    fn property(&self, _: usize, property: &glib::ParamSpec) -> glib::Value {
        self.obj().target().map_or_else(
            || property.default_value().clone(),
            |target| target.property_value(property.name()),
        )
    }
}

impl GstObjectImpl for SinkPad {}

impl PadImpl for SinkPad {}

impl ProxyPadImpl for SinkPad {}

impl GhostPadImpl for SinkPad {}
