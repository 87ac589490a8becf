//! The element: its properties, its pads and its changes of state.

use std::sync::{LazyLock, Mutex, MutexGuard};

use gst::glib;
use gst::prelude::*;
use gst::subclass::ElementMetadata;
use gst::subclass::prelude::*;

use super::settings::Settings;
use super::state::State;
use super::stream::Stream;
use super::task::pause_task;
use super::upstream::HandledSeek;
use super::{CAT, SinkPad, sleep};
use crate::lock;
use crate::pads::{self, SINK_TEMPLATE, pad_number, pads_as_children};
use crate::segment_hold::SegmentHold;

const SRC_TEMPLATE: &str = "src_%u";

#[derive(Default)]
pub struct SyncAlign {
    pub(super) last_seek: Mutex<Option<HandledSeek>>,
    pub(super) state: Mutex<State>,
    settings: Mutex<Settings>,
    pub(super) segment_hold: SegmentHold,
}

/// A pad function that calls a method of the element, and turns a panic into an error on the bus.
macro_rules! pad_function {
    ($method:ident, $result_of_panic:expr) => {
        |pad, parent, argument| {
            SyncAlign::catch_panic_pad_function(
                parent,
                || $result_of_panic,
                |imp| imp.$method(pad, argument),
            )
        }
    };
}

impl SyncAlign {
    pub(super) fn settings(&self) -> Settings {
        *lock(&self.settings)
    }

    /// Unlocks the state after a change. First it makes the sets that have become possible and
    /// schedules the next one's timeout; then it wakes the threads whose waits are over.
    pub(super) fn commit(&self, mut state: MutexGuard<'_, State>) {
        let settings = self.settings();
        state.make_sets(&settings);
        self.schedule_timeout(&mut state, &settings);
        let max_wait = state.max_wait(&settings);
        let alarms = sleep::take_due_alarms(&mut state, max_wait);
        drop(state);
        for alarm in alarms {
            alarm.notify_all();
        }
    }

    /// Stops the threads that use the stream which has this pad. Returns its source pad.
    pub(super) fn start_flushing(&self, pad: &impl IsA<gst::Pad>) -> Option<gst::Pad> {
        let mut state = lock(&self.state);
        let stream = state.stream(pad)?;
        stream.flushing = true;
        let src_pad = stream.src_pad.clone();
        self.commit(state);
        Some(src_pad)
    }

    fn new_sink_pad(&self, number: u32) -> Option<SinkPad> {
        let template = self.obj().pad_template(SINK_TEMPLATE)?;
        let pad = gst::PadBuilder::<SinkPad>::from_template(&template)
            .name(pads::sink_name(number))
            .flags(gst::PadFlags::PROXY_CAPS)
            .chain_function(pad_function!(sink_chain, Err(gst::FlowError::Error)))
            .event_function(pad_function!(sink_event, false))
            .query_function(pad_function!(sink_query, false))
            .iterate_internal_links_function(|pad, parent| internal_links(pad.upcast_ref(), parent))
            .build();
        Some(pad)
    }

    fn new_src_pad(&self, number: u32) -> Option<gst::Pad> {
        let template = self.obj().pad_template(SRC_TEMPLATE)?;
        let pad = gst::Pad::builder_from_template(&template)
            .name(format!("src_{number}"))
            .flags(gst::PadFlags::PROXY_CAPS)
            .event_function(pad_function!(src_event, false))
            .query_function(pad_function!(src_query, false))
            .iterate_internal_links_function(internal_links)
            .activatemode_function(|pad, parent, _mode, active| {
                let element = parent.and_then(|parent| parent.downcast_ref::<super::SyncAlign>());
                let Some(element) = element else {
                    return Ok(());
                };
                let result = element.imp().src_activate(pad, active);
                result.map_err(|error| gst::LoggableError::new(*CAT, error))
            })
            .build();
        Some(pad)
    }

    fn deactivate_and_remove(&self, pad: &gst::Pad) {
        let result = pad
            .set_active(false)
            .and_then(|()| self.obj().remove_pad(pad));
        if let Err(error) = result {
            gst::warning!(CAT, obj = pad, "cannot be released: {error}");
        }
    }
}

/// Events and queries that the element does not handle pass between `sink_N` and `src_N` alone.
fn internal_links(pad: &gst::Pad, parent: Option<&gst::Object>) -> gst::Iterator<gst::Pad> {
    gst::Iterator::from_vec(opposite_pad(pad, parent).into_iter().collect())
}

fn opposite_pad(pad: &gst::Pad, parent: Option<&gst::Object>) -> Option<gst::Pad> {
    let element = parent?.downcast_ref::<gst::Element>()?;
    let number = pad_number(&pad.name())?;
    let side = match pad.direction() {
        gst::PadDirection::Sink => "src",
        _ => "sink",
    };
    element.static_pad(&format!("{side}_{number}"))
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
        static PROPERTIES: LazyLock<Vec<glib::ParamSpec>> = LazyLock::new(Settings::properties);
        &PROPERTIES
    }

    fn set_property(&self, _id: usize, value: &glib::Value, property: &glib::ParamSpec) {
        // With the state locked, no thread sees the new settings before the aligner has them.
        let state = lock(&self.state);
        lock(&self.settings).set(property, value);
        self.commit(state);
        self.post_latency_if_changed();
    }

    fn property(&self, _id: usize, property: &glib::ParamSpec) -> glib::Value {
        match property.name() {
            "stats" => lock(&self.state).aligner.stats().to_value(),
            _ => self.settings().get(property),
        }
    }
}

impl GstObjectImpl for SyncAlign {}

impl ElementImpl for SyncAlign {
    fn metadata() -> Option<&'static ElementMetadata> {
        static METADATA: LazyLock<ElementMetadata> = LazyLock::new(|| {
            ElementMetadata::new(
                "Frame-exact aligner",
                "Generic",
                "Pairs the buffers of several streams exactly, and gives each set one timestamp",
                "syncview",
            )
        });
        Some(&METADATA)
    }

    fn pad_templates() -> &'static [gst::PadTemplate] {
        static TEMPLATES: LazyLock<Vec<gst::PadTemplate>> = LazyLock::new(|| {
            let caps = gst::Caps::new_any();
            let sink = pads::sink_template(&caps, SinkPad::static_type());
            let presence = gst::PadPresence::Sometimes;
            let src = gst::PadTemplate::new(SRC_TEMPLATE, gst::PadDirection::Src, presence, &caps)
                .expect("the name suits a pad that comes and goes");
            vec![sink, src]
        });
        &TEMPLATES
    }

    fn request_new_pad(
        &self,
        _template: &gst::PadTemplate,
        name: Option<&str>,
        _caps: Option<&gst::Caps>,
    ) -> Option<gst::Pad> {
        let mut state = lock(&self.state);
        let number = state.free_pad_number(name.and_then(pad_number))?;
        let sink_pad = self.new_sink_pad(number)?;
        let src_pad = self.new_src_pad(number)?;
        state.add_stream(Stream::new(number, sink_pad.clone(), src_pad.clone()));
        drop(state);

        let element = self.obj();
        element.add_pad(&sink_pad).ok()?;
        element.add_pad(&src_pad).ok()?;
        element.child_added(&sink_pad, &sink_pad.name());
        gst::debug!(CAT, obj = sink_pad, "added");
        Some(sink_pad.upcast())
    }

    fn release_pad(&self, sink_pad: &gst::Pad) {
        let Some(src_pad) = self.start_flushing(sink_pad) else {
            return;
        };
        gst::debug!(CAT, obj = sink_pad, "releasing");
        self.obj().child_removed(sink_pad, &sink_pad.name());

        // The source pad's task may be waiting in a sink, which only a flush gets it out of.
        src_pad.push_event(gst::event::FlushStart::new());
        pause_task(&src_pad);
        let reset_time = false;
        src_pad.push_event(gst::event::FlushStop::new(reset_time));

        self.deactivate_and_remove(&src_pad);
        self.deactivate_and_remove(sink_pad);

        let mut state = lock(&self.state);
        state.remove_stream(sink_pad);
        self.commit(state);
    }

    fn change_state(
        &self,
        transition: gst::StateChange,
    ) -> Result<gst::StateChangeSuccess, gst::StateChangeError> {
        let mut state = lock(&self.state);
        state.playing = transition.next() == gst::State::Playing;
        // The totals are cleared at the start, so that they can be read after a stop.
        if transition == gst::StateChange::ReadyToPaused {
            state.aligner.reset();
        }
        self.commit(state);

        let success = self.parent_change_state(transition)?;
        match transition {
            gst::StateChange::PausedToPlaying => {
                self.query_upstream_latency();
            }
            gst::StateChange::PausedToReady => lock(&self.state).reset(),
            _ => {}
        }
        Ok(success)
    }
}

pads_as_children!(SyncAlign);
