//! The element: its properties, its pads and its answers to `Aggregator`.

use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use gst::glib;
use gst::prelude::*;
use gst::subclass::ElementMetadata;
use gst_base::prelude::*;
use gst_base::subclass::prelude::*;
use gst_base::{AGGREGATOR_FLOW_NEED_DATA, AggregatorPad};
use syncview::render::Backend;
use syncview::{Rate, Time};

use super::negotiation::{self, PreferredOutput};
use super::painter::Painter;
use super::settings::Settings;
use super::state::State;
use super::{CAT, SinkPad, pool};
use crate::cuda::{self, CudaLink};
use crate::errors::post_stream_error;
use crate::pads::{self, pads_as_children};
use crate::properties::typed;
use crate::segment_hold::SegmentHold;
use crate::timing::{self, TimeSegment, to_clock_time, to_time};
use crate::{FlowResult, lock, seek, video};

#[derive(Default)]
pub struct SyncCompositor {
    /// `None` while the element is stopped.
    pub(super) painter: Mutex<Option<Painter>>,
    pub(super) state: Mutex<State>,
    settings: Mutex<Settings>,
    pub(super) cuda: CudaLink,
    segment_hold: SegmentHold,
}

impl SyncCompositor {
    pub(super) fn settings(&self) -> Settings {
        *lock(&self.settings)
    }

    pub(super) fn sink_pads(&self) -> Vec<SinkPad> {
        let pads = self.obj().sink_pads().into_iter();
        pads.filter_map(|pad| pad.downcast().ok()).collect()
    }

    pub(super) fn output_segment(&self) -> TimeSegment {
        let segment = self.obj().src_pad().segment();
        segment.downcast().unwrap_or_default()
    }

    /// The running time of the output's position.
    pub(super) fn output_running_time(&self) -> Time {
        let segment = self.output_segment();
        let running_time = segment.to_running_time(segment.position());
        running_time.map_or(Time::ZERO, to_time)
    }

    pub(super) fn is_live(&self) -> bool {
        // The base class has a latency only if it is live.
        self.obj().latency().is_some()
    }

    /// Posts an error on the bus, and returns the flow error that has to follow it.
    pub(super) fn fail(&self, cause: &str) -> gst::FlowError {
        post_stream_error(&*self.obj(), cause);
        gst::FlowError::Error
    }

    /// Locks the state, and brings it up to date with the pads, the settings and the output's
    /// segment.
    pub(super) fn updated_state(&self) -> MutexGuard<'_, State> {
        let pads = self.sink_pads();
        let speed = self.output_segment().rate();
        let mut state = lock(&self.state);
        state.inputs.update_pads(&pads);

        let settings = self.settings();
        let rate = state.output_rate(&settings).unwrap_or_default();
        let rate = timing::rate_at_speed(rate, speed);
        let aligner = &mut state.inputs.aligner;
        if aligner.configure(settings.pairing, Some(rate)) {
            gst::debug!(CAT, imp = self, "making {}", aligner.describe_rules());
        }
        state
    }

    /// Whether the output should be CUDA memory where downstream takes host memory too.
    fn prefers_cuda_output(&self) -> bool {
        let mut input_caps = self
            .sink_pads()
            .into_iter()
            .filter_map(|pad| pad.current_caps());
        let has_cuda_input = input_caps.any(|caps| cuda::names_cuda_memory(&caps));
        if !has_cuda_input || self.settings().backend == Backend::Cpu {
            return false;
        }
        // A sink that takes anything, such as a file's, does not expect CUDA memory.
        cuda::names_cuda_memory(&self.obj().src_pad().peer_query_caps(None))
    }

    /// A set may need the buffers that begin up to one interval after it.
    fn set_latency_for(&self, rate: Rate) {
        let latency = to_clock_time(rate.interval());
        self.obj().set_latency(latency, latency);
    }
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

    fn set_property(&self, _id: usize, value: &glib::Value, property: &glib::ParamSpec) {
        match property.name() {
            "ignore-inactive-pads" => self.obj().set_ignore_inactive_pads(typed(value)),
            "device" => self.cuda.set_device(typed(value)),
            "force-live" => {
                self.obj().set_force_live(typed(value));
                lock(&self.state).inputs.aligner.set_endless(typed(value));
            }
            _ => lock(&self.settings).set(property, value),
        }
    }

    fn property(&self, _id: usize, property: &glib::ParamSpec) -> glib::Value {
        match property.name() {
            "ignore-inactive-pads" => self.obj().ignores_inactive_pads().to_value(),
            "force-live" => self.obj().is_force_live().to_value(),
            "device" => (self.cuda.device() as u32).to_value(),
            "stats" => lock(&self.state).stats().to_value(),
            _ => self.settings().get(property),
        }
    }
}

impl GstObjectImpl for SyncCompositor {}

impl ElementImpl for SyncCompositor {
    fn metadata() -> Option<&'static ElementMetadata> {
        static METADATA: LazyLock<ElementMetadata> = LazyLock::new(|| {
            ElementMetadata::new(
                "Frame-exact compositor",
                "Filter/Editor/Video/Compositor",
                "Pairs the frames of several video streams exactly, and composites them",
                "syncview",
            )
        });
        Some(&METADATA)
    }

    fn pad_templates() -> &'static [gst::PadTemplate] {
        static TEMPLATES: LazyLock<Vec<gst::PadTemplate>> = LazyLock::new(|| {
            let sink_caps = cuda::in_either_memory(negotiation::video_caps(video::input_formats()));
            let src_caps = negotiation::output_caps();
            vec![
                pads::sink_template(&sink_caps, SinkPad::static_type()),
                pads::src_template(&src_caps, AggregatorPad::static_type()),
            ]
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
        // As in `compositor`, a new pad goes on top.
        pad.set_property("zorder", self.sink_pads().len() as u32);
        self.obj().child_added(&pad, &pad.name());
        gst::debug!(CAT, obj = pad, "added");
        Some(pad)
    }

    fn release_pad(&self, pad: &gst::Pad) {
        gst::debug!(CAT, obj = pad, "releasing");
        self.obj().child_removed(pad, &pad.name());
        self.parent_release_pad(pad);
        // The state holds the pad and its buffers, and there may be no next set to update it.
        drop(self.updated_state());
    }
}

pads_as_children!(SyncCompositor);

impl AggregatorImpl for SyncCompositor {
    fn start(&self) -> Result<(), gst::ErrorMessage> {
        let requested = self.settings().backend;
        let painter = Painter::new(requested, self.cuda.chosen_device())
            .map_err(|cause| gst::error_msg!(gst::ResourceError::NotFound, ("{}", cause)))?;
        let backend = painter.renderer.describe();
        gst::info!(
            CAT,
            imp = self,
            "drawing on the {backend} (backend={requested})"
        );

        *lock(&self.painter) = Some(painter);
        lock(&self.state).reset(backend);
        self.set_latency_for(Rate::default());
        // The base class fills in a position that is not set, by `start-time-selection`.
        self.obj().set_position(gst::ClockTime::NONE);
        self.parent_start()
    }

    fn stop(&self) -> Result<(), gst::ErrorMessage> {
        *lock(&self.painter) = None;
        lock(&self.state).inputs.release_buffers();
        self.cuda.reset();
        for pad in self.sink_pads() {
            pad.imp().reset();
        }
        self.parent_stop()
    }

    fn flush(&self) -> FlowResult {
        let position = timing::first_position(&self.output_segment());
        gst::debug!(
            CAT,
            imp = self,
            "flushed; restarting at {}",
            position.display()
        );
        self.obj().set_position(position);
        lock(&self.state).flush();
        self.parent_flush()
    }

    fn next_time(&self) -> Option<gst::ClockTime> {
        let output_time = self.output_running_time();
        // `updated_state` could deadlock here. It looks at the pads, and the base class holds a
        // lock that adding a pad takes second.
        let mut state = lock(&self.state);
        let deadline = if state.started {
            state.inputs.aligner.pending().unwrap_or(state.idle_until)
        } else {
            output_time
        };
        state.deadline = Some(deadline);
        Some(to_clock_time(deadline))
    }

    fn aggregate(&self, timed_out: bool) -> FlowResult {
        let set = self.next_set(timed_out)?;
        self.output_set(set)
    }

    fn sink_event(&self, pad: &AggregatorPad, event: gst::Event) -> bool {
        let is_readable = pad
            .downcast_ref::<SinkPad>()
            .is_some_and(|pad| pad.imp().handle_event(&event));
        if !is_readable {
            let name = pad.name();
            let cause = format!("{name}: these caps cannot be read: {event:?}");
            post_stream_error(&*self.obj(), &cause);
            return false;
        }

        match event.type_() {
            // An input's tags, its orientation above all, are not true of the composite.
            gst::EventType::Tag => return true,
            // Once sets are leaving, the output changes only with the frame that calls for it.
            gst::EventType::Caps if lock(&self.state).processed_sets == 0 => {
                self.obj().src_pad().mark_reconfigure();
            }
            _ => {}
        }
        self.parent_sink_event(pad, event)
    }

    fn sink_query(&self, pad: &AggregatorPad, query: &mut gst::QueryRef) -> bool {
        self.cuda.answer_query(self.obj().upcast_ref(), query)
            || video::answer_sink_query(pad.upcast_ref(), query)
            || self.parent_sink_query(pad, query)
    }

    fn src_event(&self, event: gst::Event) -> bool {
        match event.view() {
            gst::EventView::Seek(seek) => {
                let inputs = self.seek_inputs();
                let send = || self.handle_seek(seek, &inputs);
                self.segment_hold
                    .during(self.obj().upcast_ref(), seek, &inputs, send)
            }
            gst::EventView::Qos(qos) => {
                self.handle_qos(qos);
                true
            }
            _ => self.parent_src_event(event),
        }
    }

    fn src_query(&self, query: &mut gst::QueryRef) -> bool {
        if self.cuda.answer_query(self.obj().upcast_ref(), query) {
            return true;
        }
        // These two are left to the base class, without looking at the pads first.
        if let gst::QueryViewMut::Caps(_) | gst::QueryViewMut::Latency(_) = query.view_mut() {
            return self.parent_src_query(query);
        }
        match seek::answer_query(query, &self.output_segment(), &self.seek_inputs()) {
            Some(answered) => answered,
            None => self.parent_src_query(query),
        }
    }

    fn update_src_caps(&self, allowed: &gst::Caps) -> Result<gst::Caps, gst::FlowError> {
        let allowed = negotiation::in_one_memory(allowed, self.prefers_cuda_output());
        let is_force_live = self.obj().is_force_live();
        let mut state = self.updated_state();
        let pads = state.inputs.snapshots();
        let settings = self.settings();
        let preferred = state
            .negotiated_for
            .insert(PreferredOutput::new(&pads, &settings));

        if !is_force_live && pads.iter().all(|pad| pad.format.is_none()) {
            gst::log!(CAT, imp = self, "cannot negotiate until some pad has caps");
            return Err(AGGREGATOR_FLOW_NEED_DATA);
        }
        Ok(preferred.fixate(allowed, &pads, &settings))
    }

    fn negotiated_src_caps(&self, caps: &gst::Caps) -> Result<(), gst::LoggableError> {
        let Some(output) = negotiation::drawable_format(caps) else {
            let cause = format!("only SDR can be drawn, not {caps}; ask for another colorimetry");
            post_stream_error(&*self.obj(), &cause);
            return Err(gst::loggable_error!(CAT, "the output caps cannot be drawn"));
        };
        gst::debug!(CAT, imp = self, "output caps {caps}");

        self.set_latency_for(timing::to_rate(output.info.fps()).unwrap_or_default());
        lock(&self.state).output = Some(Arc::new(output));
        self.parent_negotiated_src_caps(caps)
    }

    fn decide_allocation(
        &self,
        query: &mut gst::query::Allocation,
    ) -> Result<(), gst::LoggableError> {
        pool::decide_allocation(self.obj().upcast_ref(), &self.cuda, query)
    }
}
