//! A sink pad and its offset.

use std::sync::{LazyLock, Mutex};

use gst::glib;
use gst::prelude::*;
use gst::subclass::prelude::*;
use syncview::Time;

use crate::lock;
use crate::pairing::{ts_offset, typed};
use crate::timing::PadClock;

#[derive(Default)]
pub struct SinkPad {
    pub clock: Mutex<PadClock>,
}

#[glib::object_subclass]
impl ObjectSubclass for SinkPad {
    const NAME: &'static str = "GstSyncAlignPad";
    type Type = super::SinkPad;
    type ParentType = gst::Pad;
}

impl ObjectImpl for SinkPad {
    fn properties() -> &'static [glib::ParamSpec] {
        static PROPERTIES: LazyLock<[glib::ParamSpec; 1]> = LazyLock::new(|| [ts_offset()]);
        &*PROPERTIES
    }

    fn set_property(&self, _: usize, value: &glib::Value, _: &glib::ParamSpec) {
        lock(&self.clock).offset = Time::from_nanos(typed(value));
    }

    fn property(&self, _: usize, _: &glib::ParamSpec) -> glib::Value {
        lock(&self.clock).offset.as_nanos().to_value()
    }
}

impl GstObjectImpl for SinkPad {}

impl PadImpl for SinkPad {}
