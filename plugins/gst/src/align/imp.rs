//! The element: its properties, pads and states.

use std::sync::{Condvar, LazyLock, Mutex};

use gst::glib;
use gst::prelude::*;
use gst::subclass::prelude::*;

use super::SinkPad;
use super::flow::pause;
use super::lane::Lane;
use super::state::State;
use crate::pairing::typed;
use crate::{CAT, lock, pad_number};

#[derive(Default)]
pub struct SyncAlign {
    /// Held during a seek: the last one's sequence number, and whether it worked.
    pub(super) seeking: Mutex<Option<(gst::Seqnum, bool)>>,
    pub(super) state: Mutex<State>,
    pub(super) wake: Condvar,
}

/// A pad function that calls a method of the element, and turns a panic into an error on the bus.
macro_rules! calling {
    ($method:ident, $fallback:expr) => {
        |pad, parent, argument| {
            SyncAlign::catch_panic_pad_function(
                parent,
                || $fallback,
                |this| this.$method(pad, argument),
            )
        }
    };
}

impl SyncAlign {
    fn new_pads(&self, number: u32) -> Option<(SinkPad, gst::Pad)> {
        let element = self.obj();
        let sink = gst::PadBuilder::<SinkPad>::from_template(&element.pad_template("sink_%u")?)
            .name(format!("sink_{number}"))
            .flags(gst::PadFlags::PROXY_CAPS)
            .chain_function(calling!(chain, Err(gst::FlowError::Error)))
            .event_function(calling!(sink_event, false))
            .query_function(calling!(sink_query, false))
            .iterate_internal_links_function(|pad, parent| linked(pad.upcast_ref(), parent))
            .build();
        let src = gst::Pad::builder_from_template(&element.pad_template("src_%u")?)
            .name(format!("src_{number}"))
            .flags(gst::PadFlags::PROXY_CAPS)
            .event_function(calling!(src_event, false))
            .query_function(calling!(src_query, false))
            .iterate_internal_links_function(linked)
            .activatemode_function(|pad, parent, _, active| {
                let Some(element) =
                    parent.and_then(|parent| parent.downcast_ref::<super::SyncAlign>())
                else {
                    return Ok(());
                };
                element
                    .imp()
                    .activate(pad, active)
                    .map_err(|error| gst::LoggableError::new(*CAT, error))
            })
            .build();
        Some((sink, src))
    }

    fn activate(&self, src: &gst::Pad, active: bool) -> Result<(), glib::BoolError> {
        if !active {
            self.interrupt(src);
            return src.stop_task();
        }
        let mut state = lock(&self.state);
        state
            .lane(src)
            .into_iter()
            .for_each(|lane| lane.flushing = false);
        self.changed(state);
        self.start_pushing(src)
    }
}

/// The other pad of a pad's lane.
fn linked(pad: &gst::Pad, parent: Option<&gst::Object>) -> gst::Iterator<gst::Pad> {
    let side = if pad.direction() == gst::PadDirection::Sink {
        "src"
    } else {
        "sink"
    };
    let other = || {
        parent?
            .downcast_ref::<gst::Element>()?
            .static_pad(&format!("{side}_{}", pad_number(&pad.name())?))
    };
    gst::Iterator::from_vec(other().into_iter().collect())
}

#[glib::object_subclass]
impl ObjectSubclass for SyncAlign {
    const NAME: &'static str = "GstSyncAlign";
    type Type = super::SyncAlign;
    type ParentType = gst::Element;
    type Interfaces = (gst::ChildProxy,);
}

impl ObjectImpl for SyncAlign {
    fn properties() -> &'static [glib::ParamSpec] {
        static PROPERTIES: LazyLock<Vec<glib::ParamSpec>> = LazyLock::new(super::properties);
        &PROPERTIES
    }

    fn set_property(&self, _: usize, value: &glib::Value, property: &glib::ParamSpec) {
        let mut state = lock(&self.state);
        match property.name() {
            "fps" => state.settings.fps = Some(typed(value)),
            "latency" => {
                state.settings.latency = typed::<Option<_>>(value).unwrap_or(gst::ClockTime::MAX)
            }
            name => state.settings.pairing.set(name, value),
        }
        self.changed(state);
        self.announce_latency();
    }

    fn property(&self, _: usize, property: &glib::ParamSpec) -> glib::Value {
        let state = lock(&self.state);
        match property.name() {
            "fps" => state
                .settings
                .fps
                .unwrap_or(gst::Fraction::new(0, 1))
                .to_value(),
            "latency" => state.settings.latency.to_value(),
            "stats" => state.aligner.stats().to_value(),
            name => state.settings.pairing.get(name),
        }
    }
}

impl GstObjectImpl for SyncAlign {}

impl ElementImpl for SyncAlign {
    fn metadata() -> Option<&'static gst::subclass::ElementMetadata> {
        static METADATA: LazyLock<gst::subclass::ElementMetadata> = LazyLock::new(|| {
            let description =
                "Pairs the buffers of several streams exactly, and gives each set one timestamp";
            gst::subclass::ElementMetadata::new(
                "Frame-exact aligner",
                "Generic",
                description,
                "syncview",
            )
        });
        Some(&METADATA)
    }

    fn pad_templates() -> &'static [gst::PadTemplate] {
        static TEMPLATES: LazyLock<Vec<gst::PadTemplate>> = LazyLock::new(|| {
            use gst::{PadDirection, PadPresence, PadTemplate};
            let any = gst::Caps::new_any();
            let sink = PadTemplate::with_gtype(
                "sink_%u",
                PadDirection::Sink,
                PadPresence::Request,
                &any,
                SinkPad::static_type(),
            );
            [
                sink,
                PadTemplate::new("src_%u", PadDirection::Src, PadPresence::Sometimes, &any),
            ]
            .into_iter()
            .flatten()
            .collect()
        });
        &TEMPLATES
    }

    fn request_new_pad(
        &self,
        _: &gst::PadTemplate,
        name: Option<&str>,
        _: Option<&gst::Caps>,
    ) -> Option<gst::Pad> {
        let mut state = lock(&self.state);
        let next = state
            .lanes
            .last()
            .map_or(Some(0), |lane| lane.number.checked_add(1));
        let number = name.and_then(pad_number).or(next)?;
        // Lanes are in the order of their numbers, as a set's members are.
        let place = state
            .lanes
            .binary_search_by_key(&number, |lane| lane.number)
            .err()?;
        let (sink, src) = self.new_pads(number)?;
        state
            .lanes
            .insert(place, Lane::new(number, sink.clone(), src.clone()));
        state.aligner.add(number);
        drop(state);

        let element = self.obj();
        element
            .add_pad(&sink)
            .and_then(|()| element.add_pad(&src))
            .ok()?;
        element.child_added(&sink, &sink.name());
        Some(sink.upcast())
    }

    fn release_pad(&self, sink: &gst::Pad) {
        let Some(src) = self.interrupt(sink) else {
            return;
        };
        let element = self.obj();
        element.child_removed(sink, &sink.name());
        // The pad's thread may be waiting in a sink.
        src.push_event(gst::event::FlushStart::new());
        pause(&src);
        src.push_event(gst::event::FlushStop::new(false));
        for pad in [&src, sink] {
            if let Err(error) = pad.set_active(false).and_then(|()| element.remove_pad(pad)) {
                gst::warning!(CAT, obj = pad, "cannot be released: {error}");
            }
        }
        let mut state = lock(&self.state);
        if let Some(number) = state.lane(sink).map(|lane| lane.number) {
            state.lanes.retain(|lane| lane.number != number);
            state.unflushed.retain(|&other| other != number);
            state.aligner.remove(number);
        }
        self.changed(state);
    }

    fn change_state(
        &self,
        transition: gst::StateChange,
    ) -> Result<gst::StateChangeSuccess, gst::StateChangeError> {
        let mut state = lock(&self.state);
        state.playing = transition.next() == gst::State::Playing;
        if transition == gst::StateChange::ReadyToPaused {
            state.aligner.reset();
        }
        self.changed(state);
        let outcome = self.parent_change_state(transition)?;
        match transition {
            gst::StateChange::PausedToPlaying => drop(self.query_latency()),
            gst::StateChange::PausedToReady => lock(&self.state).reset(),
            _ => {}
        }
        Ok(outcome)
    }
}

crate::pads_as_children!(SyncAlign);
