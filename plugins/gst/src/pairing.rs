//! The properties that all elements have, which decide what goes into a set.

use gst::glib;
use gst::prelude::*;
use syncview::sync::Match;

use crate::properties::{choice, choice_value, typed};

/// The value of `lead` where no pad leads.
pub const NO_LEAD: i32 = -1;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSyncviewMatch")]
enum MatchProperty {
    #[default]
    #[enum_value(
        name = "The buffer on display at the set's time, allowing for rounding",
        nick = "display"
    )]
    Display,
    #[enum_value(name = "The closest buffer on either side", nick = "nearest")]
    Nearest,
    #[enum_value(
        name = "The latest buffer at or before the set's time",
        nick = "previous"
    )]
    Previous,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct PairingSettings {
    pub matching: Match,
    pub tolerance: Option<gst::ClockTime>,
    /// The number of the sink pad that leads.
    pub lead: Option<u32>,
}

impl PairingSettings {
    /// These include `stats`, which each element answers itself.
    pub fn properties() -> Vec<glib::ParamSpec> {
        vec![
            glib::ParamSpecEnum::builder::<MatchProperty>("match")
                .blurb("Which buffer of each pad goes into a set")
                .mutable_playing()
                .build(),
            glib::ParamSpecUInt64::builder("tolerance")
                .blurb(
                    "A buffer more than this many nanoseconds from the set's time counts as \
                     missing (-1 = no limit)",
                )
                .default_value(u64::MAX)
                .mutable_playing()
                .build(),
            glib::ParamSpecInt::builder("lead")
                .blurb("Makes a set at each buffer of sink_N instead of at a rate (-1 = none)")
                .minimum(NO_LEAD)
                .default_value(NO_LEAD)
                .mutable_playing()
                .build(),
            glib::ParamSpecBoxed::builder::<gst::Structure>("stats")
                .blurb("What became of each input's buffers")
                .read_only()
                .build(),
        ]
    }

    pub fn set(&mut self, property: &glib::ParamSpec, value: &glib::Value) {
        match property.name() {
            "match" => self.matching = choice(value),
            "tolerance" => self.tolerance = typed(value),
            "lead" => self.lead = u32::try_from(typed::<i32>(value)).ok(),
            name => unreachable!("there is no property {name} to set"),
        }
    }

    pub fn get(&self, property: &glib::ParamSpec) -> glib::Value {
        match property.name() {
            "match" => choice_value(property, self.matching),
            "tolerance" => self.tolerance.to_value(),
            "lead" => self.lead.map_or(NO_LEAD, |lead| lead as i32).to_value(),
            name => unreachable!("there is no property {name} to get"),
        }
    }
}
