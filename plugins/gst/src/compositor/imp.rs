//! The element: its properties, its pads and its answers to `Aggregator`.

use std::sync::{Arc, LazyLock, Mutex};

use gst::glib;
use gst::prelude::*;
use gst_base::AGGREGATOR_FLOW_NEED_DATA as NEED_DATA;
use gst_base::prelude::*;
use gst_base::subclass::prelude::*;
use syncview::{Rate, Time};

use super::SinkPad;
use super::flow::{Flow, State};
use super::output::{self, Wish};
use super::painter::Painter;
use super::settings::Settings;
use crate::pairing::typed;
use crate::seek::{self, Seek};
use crate::timing::{self, clock_time, time};
use crate::video;
use crate::{CAT, lock};

#[derive(Default)]
pub struct SyncCompositor {
    pub(super) painter: Mutex<Option<Painter>>,
    pub(super) state: Mutex<State>,
    pub(super) settings: Mutex<Settings>,
    /// The back end in use, for the totals.
    backend: Mutex<String>,
}

#[glib::object_subclass]
impl ObjectSubclass for SyncCompositor {
    const NAME: &'static str = "GstSyncCompositor";
    type Type = super::SyncCompositor;
    type ParentType = gst_base::Aggregator;
    type Interfaces = (gst::ChildProxy,);
}

impl ObjectImpl for SyncCompositor {
    fn properties() -> &'static [glib::ParamSpec] {
        static PROPERTIES: LazyLock<Vec<glib::ParamSpec>> = LazyLock::new(Settings::properties);
        &PROPERTIES
    }

    fn set_property(&self, _: usize, value: &glib::Value, property: &glib::ParamSpec) {
        match property.name() {
            "ignore-inactive-pads" => self.obj().set_ignore_inactive_pads(typed(value)),
            "force-live" => {
                self.obj().set_force_live(typed(value));
                lock(&self.state).inputs.aligner.set_endless(typed(value));
            }
            name => lock(&self.settings).set(name, value),
        }
    }

    fn property(&self, _: usize, property: &glib::ParamSpec) -> glib::Value {
        match property.name() {
            "ignore-inactive-pads" => self.obj().ignores_inactive_pads().to_value(),
            "force-live" => self.obj().is_force_live().to_value(),
            "stats" => {
                let state = lock(&self.state);
                let mut stats = state.inputs.aligner.stats();
                stats.set("dropped", state.dropped);
                stats.set("backend", lock(&self.backend).as_str());
                stats.to_value()
            }
            name => lock(&self.settings).get(name),
        }
    }
}

impl GstObjectImpl for SyncCompositor {}

impl ElementImpl for SyncCompositor {
    fn metadata() -> Option<&'static gst::subclass::ElementMetadata> {
        static METADATA: LazyLock<gst::subclass::ElementMetadata> = LazyLock::new(|| {
            let description =
                "Pairs the frames of several video streams exactly, and composites them";
            gst::subclass::ElementMetadata::new(
                "Frame-exact compositor",
                "Filter/Editor/Video/Compositor",
                description,
                "syncview",
            )
        });
        Some(&METADATA)
    }

    fn pad_templates() -> &'static [gst::PadTemplate] {
        static TEMPLATES: LazyLock<Vec<gst::PadTemplate>> = LazyLock::new(|| {
            use gst::{PadDirection, PadPresence, PadTemplate};
            let (inputs, outputs) = (
                output::caps(video::input_formats()),
                output::caps(output::FORMATS),
            );
            let sink = PadTemplate::with_gtype(
                "sink_%u",
                PadDirection::Sink,
                PadPresence::Request,
                &inputs,
                SinkPad::static_type(),
            );
            let src = PadTemplate::with_gtype(
                "src",
                PadDirection::Src,
                PadPresence::Always,
                &outputs,
                gst_base::AggregatorPad::static_type(),
            );
            [sink, src].into_iter().flatten().collect()
        });
        &TEMPLATES
    }

    fn request_new_pad(
        &self,
        template: &gst::PadTemplate,
        name: Option<&str>,
        caps: Option<&gst::Caps>,
    ) -> Option<gst::Pad> {
        let pad = self.parent_request_new_pad(template, name, caps)?;
        pad.set_property("zorder", self.pads().len() as u32);
        self.obj().child_added(&pad, &pad.name());
        Some(pad)
    }

    fn release_pad(&self, pad: &gst::Pad) {
        self.obj().child_removed(pad, &pad.name());
        self.parent_release_pad(pad);
        drop(self.state());
    }
}

crate::pads_as_children!(SyncCompositor);

impl AggregatorImpl for SyncCompositor {
    fn start(&self) -> Result<(), gst::ErrorMessage> {
        let backend = lock(&self.settings).backend();
        let painter = Painter::new(backend)
            .map_err(|error| gst::error_msg!(gst::ResourceError::NotFound, ("{}", error)))?;
        gst::info!(CAT, imp = self, "drawing on the {}", painter.describe());
        *lock(&self.backend) = painter.describe();
        *lock(&self.painter) = Some(painter);
        let mut state = lock(&self.state);
        *state = State {
            inputs: std::mem::take(&mut state.inputs),
            ..State::default()
        };
        state.inputs.aligner.reset();
        drop(state);
        self.set_latency_for(Rate::default());
        // The base class fills in a position that is not set, by `start-time-selection`.
        self.obj().set_position(gst::ClockTime::NONE);
        self.parent_start()
    }

    fn stop(&self) -> Result<(), gst::ErrorMessage> {
        *lock(&self.painter) = None;
        lock(&self.state).inputs.release();
        self.pads().iter().for_each(|pad| pad.imp().reset());
        self.parent_stop()
    }

    fn flush(&self) -> Flow {
        let segment = self.segment();
        self.obj().set_position(if segment.rate() < 0.0 {
            segment.stop()
        } else {
            segment.start()
        });
        let mut state = lock(&self.state);
        state.inputs.restart(Time::ZERO);
        (
            state.running,
            state.too_late,
            state.idle_until,
            state.upcoming,
        ) = Default::default();
        drop(state);
        self.parent_flush()
    }

    fn next_time(&self) -> Option<gst::ClockTime> {
        let origin = self.origin();
        // The base class holds a lock here that adding a pad takes second, so the pads are not looked at.
        let mut state = lock(&self.state);
        state.deadline = Some(if state.running {
            state.inputs.aligner.pending().unwrap_or(state.idle_until)
        } else {
            origin
        });
        state.deadline.map(clock_time)
    }

    fn aggregate(&self, timeout: bool) -> Flow {
        self.send(self.decide(timeout)?)
    }

    fn sink_event(&self, pad: &gst_base::AggregatorPad, event: gst::Event) -> bool {
        if !pad
            .downcast_ref::<SinkPad>()
            .is_some_and(|pad| pad.imp().note(&event))
        {
            let _ = self.fail(&format!(
                "{}: these caps cannot be read: {event:?}",
                pad.name()
            ));
            return false;
        }
        if event.type_() == gst::EventType::Caps && lock(&self.state).processed == 0 {
            self.obj().src_pad().mark_reconfigure();
        }
        // An input's tags, its orientation above all, are not true of the composite.
        event.type_() == gst::EventType::Tag || self.parent_sink_event(pad, event)
    }

    fn sink_query(&self, pad: &gst_base::AggregatorPad, query: &mut gst::QueryRef) -> bool {
        video::answer(pad.upcast_ref(), query) || self.parent_sink_query(pad, query)
    }

    fn src_event(&self, event: gst::Event) -> bool {
        match event.view() {
            gst::EventView::Seek(asked) => {
                let inputs = self.offsets();
                Seek::new(asked, &self.segment(), &inputs).is_some_and(|seek| {
                    if seek.flushes() {
                        self.seek(&seek, &inputs)
                    } else {
                        self.seek_without_flush(&seek, &inputs)
                    }
                })
            }
            // Inputs that dropped frames of their own choosing would no longer pair, so whole sets are dropped here.
            gst::EventView::Qos(qos) => {
                let (_, _, lateness, timestamp) = qos.get();
                let margin = Time::from_nanos(lateness.max(0).saturating_mul(2));
                lock(&self.state).too_late =
                    timestamp.map_or(Time::ZERO, |timestamp| time(timestamp) + margin);
                true
            }
            _ => self.parent_src_event(event),
        }
    }

    fn src_query(&self, query: &mut gst::QueryRef) -> bool {
        if let gst::QueryViewMut::Caps(_) | gst::QueryViewMut::Latency(_) = query.view_mut() {
            return self.parent_src_query(query);
        }
        seek::answer(query, &self.segment(), &self.offsets())
            .unwrap_or_else(|| self.parent_src_query(query))
    }

    fn update_src_caps(&self, allowed: &gst::Caps) -> Result<gst::Caps, gst::FlowError> {
        let endless = self.obj().is_force_live();
        let mut state = self.state();
        let (sources, settings) = (state.inputs.sources(), *lock(&self.settings));
        let wish = state.wish.insert(Wish::new(&sources, &settings));
        if !endless && sources.iter().all(|source| source.stream.is_none()) {
            return Err(NEED_DATA);
        }
        Ok(wish.fixate(allowed.clone(), &sources, &settings))
    }

    fn negotiated_src_caps(&self, caps: &gst::Caps) -> Result<(), gst::LoggableError> {
        let Some(output) = output::canvas(caps) else {
            let _ = self.fail(&format!(
                "only SDR can be drawn, not {caps}; ask for another colorimetry"
            ));
            return Err(gst::loggable_error!(CAT, "the output caps cannot be drawn"));
        };
        self.set_latency_for(timing::rate(output.info.fps()).unwrap_or_default());
        lock(&self.state).output = Some(Arc::new(output));
        self.parent_negotiated_src_caps(caps)
    }

    fn decide_allocation(
        &self,
        query: &mut gst::query::Allocation,
    ) -> Result<(), gst::LoggableError> {
        output::decide_pool(query)
    }
}
