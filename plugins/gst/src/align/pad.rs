//! A sink pad and its offset.

use std::sync::{LazyLock, Mutex};

use gst::glib;
use gst::prelude::*;
use gst::subclass::prelude::*;
use syncview::Time;

use crate::lock;
use crate::offset::{PadOffset, ts_offset_property};
use crate::properties::typed;

#[derive(Default)]
pub struct SinkPad {
    pub offset: Mutex<PadOffset>,
}

#[glib::object_subclass]
impl ObjectSubclass for SinkPad {
    const NAME: &'static str = "GstSyncAlignPad";
    type Type = super::SinkPad;
    type ParentType = gst::Pad;
}

impl ObjectImpl for SinkPad {
    fn properties() -> &'static [glib::ParamSpec] {
        static PROPERTIES: LazyLock<Vec<glib::ParamSpec>> =
            LazyLock::new(|| vec![ts_offset_property()]);
        &PROPERTIES
    }

    fn set_property(&self, _id: usize, value: &glib::Value, _property: &glib::ParamSpec) {
        lock(&self.offset).total = Time::from_nanos(typed(value));
    }

    fn property(&self, _id: usize, _property: &glib::ParamSpec) -> glib::Value {
        lock(&self.offset).total.as_nanos().to_value()
    }
}

impl GstObjectImpl for SinkPad {}

impl PadImpl for SinkPad {}
