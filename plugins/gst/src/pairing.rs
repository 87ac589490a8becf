//! The properties that all elements have.

use gst::glib;
use gst::prelude::*;
use syncview::Time;
use syncview::sync::Match;

use crate::timing::time;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSyncviewMatch")]
enum Rule {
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
pub struct Pairing {
    rule: Rule,
    tolerance: Option<gst::ClockTime>,
    /// The number of the sink pad that leads.
    pub lead: Option<u32>,
}

impl Pairing {
    /// With `stats`, which the elements answer themselves.
    pub fn properties() -> Vec<glib::ParamSpec> {
        vec![
            glib::ParamSpecEnum::builder::<Rule>("match")
                .blurb("Which buffer of each pad goes into a set")
                .mutable_playing()
                .build(),
            glib::ParamSpecUInt64::builder("tolerance")
                .blurb("A buffer more than this many nanoseconds from the set's time counts as missing (-1 = no limit)")
                .default_value(u64::MAX)
                .mutable_playing()
                .build(),
            glib::ParamSpecInt::builder("lead")
                .blurb("Makes a set at each buffer of sink_N instead of at a rate (-1 = none)")
                .minimum(-1)
                .default_value(-1)
                .mutable_playing()
                .build(),
            glib::ParamSpecBoxed::builder::<gst::Structure>("stats")
                .blurb("What became of each input's buffers")
                .read_only()
                .build(),
        ]
    }

    pub fn set(&mut self, name: &str, value: &glib::Value) {
        match name {
            "match" => self.rule = typed(value),
            "tolerance" => self.tolerance = typed(value),
            _ => self.lead = typed::<i32>(value).try_into().ok(),
        }
    }

    pub fn get(&self, name: &str) -> glib::Value {
        match name {
            "match" => self.rule.to_value(),
            "tolerance" => self.tolerance.to_value(),
            _ => self.lead.map_or(-1, |lead| lead as i32).to_value(),
        }
    }

    pub fn matching(&self) -> Match {
        match self.rule {
            Rule::Display => Match::Display,
            Rule::Nearest => Match::Nearest,
            Rule::Previous => Match::Previous,
        }
    }

    pub fn tolerance(&self) -> Option<Time> {
        self.tolerance.map(time)
    }
}

pub fn ts_offset() -> glib::ParamSpec {
    let blurb = "Delays this input by nanoseconds; a negative offset cuts off its head";
    glib::ParamSpecInt64::builder("ts-offset")
        .blurb(blurb)
        .mutable_playing()
        .build()
}

/// A property's new value.
pub fn typed<T: for<'a> glib::value::FromValue<'a>>(value: &glib::Value) -> T {
    value
        .get()
        .expect("GLib checks the type of a property's value")
}
