//! The element's properties.

use gst::glib;
use gst::prelude::*;
use syncview::layout::{Layout, View};
use syncview::render::Backend;

use crate::cuda;
use crate::pairing::PairingSettings;
use crate::properties::{choice, choice_value, try_choice, typed};

const MAX_GAIN: f64 = 256.0;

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

/// The library's layouts, after one that only this element has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSyncviewLayout")]
enum LayoutProperty {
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
enum RenderBackendProperty {
    #[default]
    #[enum_value(
        name = "A hardware GPU if that suits the work, else the CPU",
        nick = "auto"
    )]
    Auto,
    Gpu,
    Cpu,
}

#[derive(Debug, Clone, Copy)]
pub struct Settings {
    pub pairing: PairingSettings,
    pub background: Background,
    pub backend: Backend,
    pub labels: bool,
    /// 0 stands for the number of cores.
    pub max_threads: u32,
    pub zero_size_is_unscaled: bool,
    /// `None` for `manual`.
    layout: Option<Layout>,
    wipe: f64,
    gain: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            pairing: PairingSettings::default(),
            background: Background::default(),
            backend: Backend::Auto,
            labels: false,
            max_threads: 0,
            zero_size_is_unscaled: true,
            layout: None,
            wipe: 0.5,
            gain: 1.0,
        }
    }
}

impl Settings {
    /// These include `ignore-inactive-pads` and `force-live`, whose values the base class keeps,
    /// and `device`, whose value the element keeps.
    pub fn properties() -> Vec<glib::ParamSpec> {
        let default = Self::default();
        let mut properties = vec![
            glib::ParamSpecEnum::builder::<Background>("background")
                .blurb("What shows where no input does")
                .mutable_playing()
                .build(),
            glib::ParamSpecEnum::builder::<LayoutProperty>("layout")
                .blurb(
                    "Arranges the pads in the order of their numbers, \
                     whatever their position, size and zorder",
                )
                .mutable_playing()
                .build(),
            glib::ParamSpecDouble::builder("wipe")
                .blurb("The wipe line's place, from 0 at the left to 1 at the right")
                .minimum(0.0)
                .maximum(1.0)
                .default_value(default.wipe)
                .controllable()
                .build(),
            glib::ParamSpecDouble::builder("gain")
                .blurb("Multiplies a diff")
                .minimum(1.0)
                .maximum(MAX_GAIN)
                .default_value(default.gain)
                .controllable()
                .build(),
            glib::ParamSpecEnum::builder::<RenderBackendProperty>("backend")
                .blurb("What draws the picture")
                .mutable_ready()
                .build(),
            cuda::device_property(),
            glib::ParamSpecBoolean::builder("labels")
                .blurb("Shows each input's name, time, frame number and state")
                .mutable_playing()
                .build(),
            glib::ParamSpecUInt::builder("max-threads")
                .blurb(
                    "The most threads that repack the output, if its format needs that \
                     (0 = one for each core); drawing takes one thread",
                )
                .maximum(i32::MAX as u32)
                .mutable_ready()
                .build(),
            glib::ParamSpecBoolean::builder("zero-size-is-unscaled")
                .blurb("A pad's width or height of 0 means its own, as -1 does")
                .default_value(default.zero_size_is_unscaled)
                .build(),
            glib::ParamSpecBoolean::builder("ignore-inactive-pads")
                .blurb("When live, does not wait for pads that have never had a buffer")
                .build(),
            glib::ParamSpecBoolean::builder("force-live")
                .blurb("Keeps pace with the clock even without a live source, and never ends")
                .construct_only()
                .build(),
        ];
        properties.extend(PairingSettings::properties());
        properties
    }

    pub fn set(&mut self, property: &glib::ParamSpec, value: &glib::Value) {
        match property.name() {
            "background" => self.background = typed(value),
            "layout" => self.layout = try_choice(value),
            "wipe" => self.wipe = typed(value),
            "gain" => self.gain = typed(value),
            "backend" => self.backend = choice(value),
            "labels" => self.labels = typed(value),
            "max-threads" => self.max_threads = typed(value),
            "zero-size-is-unscaled" => self.zero_size_is_unscaled = typed(value),
            _ => self.pairing.set(property, value),
        }
    }

    pub fn get(&self, property: &glib::ParamSpec) -> glib::Value {
        match property.name() {
            "background" => self.background.to_value(),
            "layout" => match self.layout {
                Some(layout) => choice_value(property, layout),
                None => LayoutProperty::Manual.to_value(),
            },
            "wipe" => self.wipe.to_value(),
            "gain" => self.gain.to_value(),
            "backend" => choice_value(property, self.backend),
            "labels" => self.labels.to_value(),
            "max-threads" => self.max_threads.to_value(),
            "zero-size-is-unscaled" => self.zero_size_is_unscaled.to_value(),
            _ => self.pairing.get(property),
        }
    }

    /// `None` where pads are placed by their own properties.
    pub fn view(&self) -> Option<View> {
        let mut view = View::new(self.layout?);
        view.wipe = self.wipe;
        view.gain = self.gain as f32;
        Some(view)
    }
}
