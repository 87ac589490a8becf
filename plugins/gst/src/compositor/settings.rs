//! The element's properties.

use gst::glib;
use gst::prelude::*;
use syncview::layout::{Layout, View};
use syncview::render;

use crate::pairing::{Pairing, typed};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSyncviewBackground")]
pub enum Background {
    #[default]
    #[enum_value(name = "Checker pattern", nick = "checker")]
    Checker,
    Black,
    White,
    Transparent,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSyncviewLayout")]
enum Arrangement {
    #[default]
    #[enum_value(name = "By each pad's position and size", nick = "manual")]
    Manual,
    Row,
    Column,
    Grid,
    Pip,
    Wipe,
    Blend,
    Diff,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSyncviewBackend")]
enum Backend {
    #[default]
    #[enum_value(name = "A hardware GPU if there is one, else the CPU", nick = "auto")]
    Auto,
    Gpu,
    Cpu,
}

#[derive(Debug, Clone, Copy)]
pub struct Settings {
    pub pairing: Pairing,
    pub background: Background,
    pub labels: bool,
    pub zero_size_is_unscaled: bool,
    arrangement: Arrangement,
    wipe: f64,
    gain: f64,
    backend: Backend,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            pairing: Pairing::default(),
            background: Background::default(),
            labels: false,
            zero_size_is_unscaled: true,
            arrangement: Arrangement::default(),
            wipe: 0.5,
            gain: 1.0,
            backend: Backend::default(),
        }
    }
}

impl Settings {
    /// With `force-live` and `ignore-inactive-pads`, which the base class keeps.
    pub fn properties() -> Vec<glib::ParamSpec> {
        let switch = |name, blurb| glib::ParamSpecBoolean::builder(name).blurb(blurb);
        let number = |name, blurb, [low, usual, high]: [f64; 3]| {
            glib::ParamSpecDouble::builder(name)
                .blurb(blurb)
                .minimum(low)
                .default_value(usual)
                .maximum(high)
                .controllable()
                .build()
        };
        let own = [
            glib::ParamSpecEnum::builder::<Background>("background")
                .blurb("What shows where no input does")
                .mutable_playing()
                .build(),
            glib::ParamSpecEnum::builder::<Arrangement>("layout")
                .blurb("Arranges the pads in the order of their numbers, whatever their position, size and zorder")
                .mutable_playing()
                .build(),
            number("wipe", "The wipe line's place, from 0 at the left to 1 at the right", [0.0, 0.5, 1.0]),
            number("gain", "Multiplies a diff", [1.0, 1.0, 256.0]),
            glib::ParamSpecEnum::builder::<Backend>("backend").blurb("What draws the picture").mutable_ready().build(),
            switch("labels", "Shows each input's name, time, frame number and state").mutable_playing().build(),
            switch("zero-size-is-unscaled", "A pad's width or height of 0 means its own, as -1 does")
                .default_value(true)
                .build(),
            switch("ignore-inactive-pads", "When live, does not wait for pads that have never had a buffer").build(),
            switch("force-live", "Keeps pace with the clock even without a live source, and never ends")
                .construct_only()
                .build(),
        ];
        own.into_iter().chain(Pairing::properties()).collect()
    }

    pub fn set(&mut self, name: &str, value: &glib::Value) {
        match name {
            "background" => self.background = typed(value),
            "layout" => self.arrangement = typed(value),
            "wipe" => self.wipe = typed(value),
            "gain" => self.gain = typed(value),
            "backend" => self.backend = typed(value),
            "labels" => self.labels = typed(value),
            "zero-size-is-unscaled" => self.zero_size_is_unscaled = typed(value),
            _ => self.pairing.set(name, value),
        }
    }

    pub fn get(&self, name: &str) -> glib::Value {
        match name {
            "background" => self.background.to_value(),
            "layout" => self.arrangement.to_value(),
            "wipe" => self.wipe.to_value(),
            "gain" => self.gain.to_value(),
            "backend" => self.backend.to_value(),
            "labels" => self.labels.to_value(),
            "zero-size-is-unscaled" => self.zero_size_is_unscaled.to_value(),
            _ => self.pairing.get(name),
        }
    }

    /// `None` where pads are placed by their own properties.
    pub fn view(&self) -> Option<View> {
        let mut view = View::new(match self.arrangement {
            Arrangement::Manual => return None,
            Arrangement::Row => Layout::Row,
            Arrangement::Column => Layout::Column,
            Arrangement::Grid => Layout::Grid,
            Arrangement::Pip => Layout::Pip,
            Arrangement::Wipe => Layout::Wipe,
            Arrangement::Blend => Layout::Blend,
            Arrangement::Diff => Layout::Diff,
        });
        (view.wipe, view.gain) = (self.wipe, self.gain as f32);
        Some(view)
    }

    pub fn backend(&self) -> render::Backend {
        match self.backend {
            Backend::Auto => render::Backend::Auto,
            Backend::Gpu => render::Backend::Gpu,
            Backend::Cpu => render::Backend::Cpu,
        }
    }
}
