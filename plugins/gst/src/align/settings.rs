//! The element's properties.

use gst::prelude::*;
use gst::{ClockTime, glib};

use crate::pairing::PairingSettings;
use crate::properties::typed;
use crate::timing::variable_framerate;

const MAX_FPS: i32 = 100_000;

#[derive(Debug, Clone, Copy)]
pub struct Settings {
    pub pairing: PairingSettings,
    /// Zero leaves the rate to the inputs.
    pub fps: gst::Fraction,
    pub latency: ClockTime,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            pairing: PairingSettings::default(),
            fps: variable_framerate(),
            latency: ClockTime::ZERO,
        }
    }
}

impl Settings {
    pub fn properties() -> Vec<glib::ParamSpec> {
        let mut properties = vec![
            gst::ParamSpecFraction::builder("fps")
                .blurb(
                    "Sets a second (0 = the highest rate in the inputs' caps; \
                     where there is none, the lowest pad leads)",
                )
                .minimum(variable_framerate())
                .maximum(gst::Fraction::new(MAX_FPS, 1))
                .default_value(variable_framerate())
                .mutable_playing()
                .build(),
            glib::ParamSpecUInt64::builder("latency")
                .blurb("When live, the nanoseconds that a set waits for a late input")
                .mutable_playing()
                .build(),
        ];
        properties.extend(PairingSettings::properties());
        properties
    }

    pub fn set(&mut self, property: &glib::ParamSpec, value: &glib::Value) {
        match property.name() {
            "fps" => self.fps = typed(value),
            // The highest number is GStreamer's "no time", which is taken for no limit.
            "latency" => self.latency = typed::<Option<_>>(value).unwrap_or(ClockTime::MAX),
            _ => self.pairing.set(property, value),
        }
    }

    pub fn get(&self, property: &glib::ParamSpec) -> glib::Value {
        match property.name() {
            "fps" => self.fps.to_value(),
            "latency" => self.latency.to_value(),
            _ => self.pairing.get(property),
        }
    }
}
