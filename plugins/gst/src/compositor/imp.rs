//! The element: `Aggregator`'s calls, answered from the inputs, the output and the painter.

use std::sync::{Arc, LazyLock, Mutex};

use gst::glib;
use gst::prelude::*;
use gst_base::AGGREGATOR_FLOW_NEED_DATA as NEED_DATA;
use gst_base::prelude::*;
use gst_base::subclass::prelude::*;
use syncview::{Rate, Time};

use super::SinkPad;
use super::inputs::{Inputs, Set};
use super::output::{self, Wish};
use super::painter::Painter;
use super::settings::Settings;
use crate::aligner::Step;
use crate::pairing::typed;
use crate::seek::{self, Seek};
use crate::timing::{self, Segment, clock_time, time};
use crate::video::{self, Stream};
use crate::{CAT, lock, record};

type Flow = Result<gst::FlowSuccess, gst::FlowError>;

#[derive(Default)]
struct State {
    inputs: Inputs,
    /// Whether the aligner has been started at the output's position since the last flush.
    running: bool,
    /// What the output was negotiated for, and what came of that.
    wish: Option<Wish>,
    output: Option<Arc<Stream>>,
    /// The running time that the base class was last told to wait for.
    deadline: Option<Time>,
    /// While a leading pad has nothing, the next running time at which to look again.
    idle_until: Time,
    /// Sets before this running time would come too late for the sink.
    too_late: Time,
    dropped: u64,
    processed: u64,
}

#[derive(Default)]
pub struct SyncCompositor {
    painter: Mutex<Option<Painter>>,
    state: Mutex<State>,
    settings: Mutex<Settings>,
    /// The back end in use, for the totals.
    backend: Mutex<String>,
}

impl SyncCompositor {
    fn pads(&self) -> Vec<SinkPad> {
        self.obj().sink_pads().into_iter().filter_map(|pad| pad.downcast().ok()).collect()
    }

    fn offsets(&self) -> Vec<seek::Input> {
        self.pads().into_iter().map(|pad| (pad.clone().upcast(), lock(&pad.imp().clock).offset)).collect()
    }

    fn segment(&self) -> Segment {
        self.obj().src_pad().segment().downcast().unwrap_or_default()
    }

    fn fail(&self, cause: &str) -> gst::FlowError {
        gst::element_imp_error!(self, gst::StreamError::Failed, ("{}", cause));
        gst::FlowError::Error
    }

    /// The state, caught up with the pads, the settings and the output's segment.
    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        let (pads, segment) = (self.pads(), self.segment());
        let mut state = lock(&self.state);
        state.inputs.follow(&pads);
        let settings = *lock(&self.settings);
        let rate = state.output.as_ref().and_then(|output| timing::rate(output.info.fps()));
        let rate = rate.or_else(|| timing::rate(Wish::new(&state.inputs.sources(), &settings).rate?));
        state
            .inputs
            .aligner
            .configure(settings.pairing, Some(timing::sped_up(rate.unwrap_or_default(), segment.rate())));
        state
    }

    /// A set may need the buffers that begin up to one interval after it.
    fn set_latency_for(&self, rate: Rate) {
        let latency = clock_time(rate.interval());
        self.obj().set_latency(latency, latency);
    }

    /// The running time at which the output begins.
    fn origin(&self) -> Time {
        let segment = self.segment();
        segment.to_running_time(segment.position()).map_or(Time::ZERO, time)
    }

    fn decide(&self, timeout: bool) -> Result<Set, gst::FlowError> {
        // The base class has a latency only if it is live.
        let (live, origin) = (self.obj().latency().is_some(), self.origin());
        let mut state = self.state();
        if !std::mem::replace(&mut state.running, true) {
            state.inputs.restart(origin);
        }
        let mut overdue = state.deadline.filter(|_| timeout);
        loop {
            let stirred = match state.inputs.feed(live) {
                Ok(stirred) => stirred,
                Err(cause) => {
                    drop(state);
                    return Err(self.fail(&cause));
                }
            };
            let aligner = &mut state.inputs.aligner;
            let before = aligner.pending();
            match aligner.poll() {
                Step::Set(set) => return Ok(set),
                Step::End => return Err(gst::FlowError::Eos),
                Step::Waiting if aligner.pending() != before => {}
                Step::Waiting if stirred => return Err(NEED_DATA),
                Step::Waiting => {
                    let deadline = overdue.take().ok_or(NEED_DATA)?;
                    aligner.timeout(deadline);
                    state.idle_until = deadline + aligner.interval();
                }
            }
        }
    }

    fn send(&self, mut set: Set) -> Flow {
        let (aggregator, segment) = (self.obj(), self.segment());
        let Some((pts, duration)) = timing::stamp(&segment, set.start, set.end) else {
            return if segment.flags().contains(gst::SegmentFlags::SEGMENT) {
                Ok(gst::FlowSuccess::Ok)
            } else {
                Err(gst::FlowError::Eos)
            };
        };
        aggregator.set_position(if segment.rate() < 0.0 { pts } else { pts + duration });
        if let Some(stream_time) = segment.to_stream_time(pts) {
            // An object without controllers has nothing to set.
            let _ = aggregator.sync_values(stream_time);
            self.pads().iter().for_each(|pad| drop(pad.sync_values(stream_time)));
        }
        let settings = *lock(&self.settings);
        let mut state = lock(&self.state);
        state.inputs.present(&mut set);
        let (sources, record) = (state.inputs.sources(), state.inputs.aligner.account(&set));
        let outdated = state.wish != Some(Wish::new(&sources, &settings));
        let late = set.start < state.too_late;
        *(if late { &mut state.dropped } else { &mut state.processed }) += 1;
        let counts = [state.processed, state.dropped].map(gst::format::Buffers::from_u64);
        drop(state);

        if late {
            let message = gst::message::Qos::builder(aggregator.latency().is_some())
                .running_time(clock_time(set.start))
                .stream_time(segment.to_stream_time(pts))
                .timestamp(pts)
                .duration(duration);
            // Without a bus there is nobody to tell.
            let _ = aggregator.post_message(message.stats(counts[0], counts[1]).src(&*aggregator).build());
            return Ok(gst::FlowSuccess::Ok);
        }
        if outdated && !aggregator.negotiate() {
            let flushing = aggregator.src_pad().pad_flags().contains(gst::PadFlags::FLUSHING);
            return Err(if flushing { gst::FlowError::Flushing } else { gst::FlowError::NotNegotiated });
        }
        // Until some pad has caps, time passes with no output.
        let Some(output) = lock(&self.state).output.clone() else { return Ok(gst::FlowSuccess::Ok) };
        let pool = aggregator.buffer_pool().ok_or(gst::FlowError::NotNegotiated)?;
        pool.set_active(true)
            .map_err(|_| self.fail("the output's buffer pool cannot be started; memory may have run out"))?;
        let mut buffer = pool.acquire_buffer(None)?;
        let writable = buffer.make_mut();
        writable.set_pts(pts);
        writable.set_duration(duration);
        record::attach(writable, &record);
        let painted = lock(&self.painter)
            .as_mut()
            .ok_or(gst::FlowError::Flushing)?
            .paint(writable, &output, &set, &sources, &settings);
        painted.map_err(|cause| self.fail(&cause))?;
        drop(set);
        aggregator.finish_buffer(buffer)
    }

    /// The base class sends one seek straight to every pad's peer, so each is translated there as it arrives.
    fn seek(&self, seek: &Seek, inputs: &[seek::Input]) -> bool {
        let translate = |(pad, offset): &seek::Input| {
            lock(&pad.downcast_ref::<SinkPad>()?.imp().clock).expect(seek.sought(*offset, inputs));
            let (peer, own) = (pad.peer()?, seek.event(*offset));
            let probe = peer.add_probe(gst::PadProbeType::EVENT_UPSTREAM, move |_, info| {
                if info
                    .event()
                    .is_some_and(|event| event.type_() == gst::EventType::Seek && event.seqnum() == own.seqnum())
                {
                    info.data = Some(gst::PadProbeData::Event(own.clone()));
                }
                gst::PadProbeReturn::Ok
            });
            Some((peer, probe?))
        };
        let probes: Vec<_> = inputs.iter().filter_map(translate).collect();
        let done = self.parent_src_event(seek.event(Time::ZERO));
        probes.into_iter().for_each(|(peer, probe)| peer.remove_probe(probe));
        done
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
            let description = "Pairs the frames of several video streams exactly, and composites them";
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
            let (inputs, outputs) = (output::caps(video::input_formats()), output::caps(output::FORMATS));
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

impl ChildProxyImpl for SyncCompositor {
    fn children_count(&self) -> u32 {
        self.pads().len() as u32
    }

    fn child_by_name(&self, name: &str) -> Option<glib::Object> {
        self.pads().into_iter().find(|pad| pad.name() == name).map(Cast::upcast)
    }

    fn child_by_index(&self, index: u32) -> Option<glib::Object> {
        self.pads().into_iter().nth(index as usize).map(Cast::upcast)
    }
}

impl AggregatorImpl for SyncCompositor {
    fn start(&self) -> Result<(), gst::ErrorMessage> {
        let backend = lock(&self.settings).backend();
        let painter =
            Painter::new(backend).map_err(|error| gst::error_msg!(gst::ResourceError::NotFound, ("{}", error)))?;
        gst::info!(CAT, imp = self, "drawing on the {}", painter.describe());
        *lock(&self.backend) = painter.describe();
        *lock(&self.painter) = Some(painter);
        let mut state = lock(&self.state);
        *state = State { inputs: std::mem::take(&mut state.inputs), ..State::default() };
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
        self.obj().set_position(if segment.rate() < 0.0 { segment.stop() } else { segment.start() });
        let mut state = lock(&self.state);
        state.inputs.restart(Time::ZERO);
        (state.running, state.too_late, state.idle_until) = (false, Time::ZERO, Time::ZERO);
        drop(state);
        self.parent_flush()
    }

    fn next_time(&self) -> Option<gst::ClockTime> {
        let origin = self.origin();
        // The base class holds a lock here that adding a pad takes second, so the pads are not looked at.
        let mut state = lock(&self.state);
        state.deadline =
            Some(if state.running { state.inputs.aligner.pending().unwrap_or(state.idle_until) } else { origin });
        state.deadline.map(clock_time)
    }

    fn aggregate(&self, timeout: bool) -> Flow {
        self.send(self.decide(timeout)?)
    }

    fn sink_event(&self, pad: &gst_base::AggregatorPad, event: gst::Event) -> bool {
        if !pad.downcast_ref::<SinkPad>().is_some_and(|pad| pad.imp().note(&event)) {
            let _ = self.fail(&format!("{}: these caps cannot be read: {event:?}", pad.name()));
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
                Seek::new(asked, &self.segment(), &inputs).is_some_and(|seek| self.seek(&seek, &inputs))
            }
            // Inputs that dropped frames of their own choosing would no longer pair, so whole sets are dropped here.
            gst::EventView::Qos(qos) => {
                let (_, _, lateness, timestamp) = qos.get();
                let margin = Time::from_nanos(lateness.max(0).saturating_mul(2));
                lock(&self.state).too_late = timestamp.map_or(Time::ZERO, |timestamp| time(timestamp) + margin);
                true
            }
            _ => self.parent_src_event(event),
        }
    }

    fn src_query(&self, query: &mut gst::QueryRef) -> bool {
        if let gst::QueryViewMut::Caps(_) | gst::QueryViewMut::Latency(_) = query.view_mut() {
            return self.parent_src_query(query);
        }
        seek::answer(query, &self.segment(), &self.offsets()).unwrap_or_else(|| self.parent_src_query(query))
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
            let _ = self.fail(&format!("only SDR can be drawn, not {caps}; ask for another colorimetry"));
            return Err(gst::loggable_error!(CAT, "the output caps cannot be drawn"));
        };
        self.set_latency_for(timing::rate(output.info.fps()).unwrap_or_default());
        lock(&self.state).output = Some(Arc::new(output));
        self.parent_negotiated_src_caps(caps)
    }

    fn decide_allocation(&self, query: &mut gst::query::Allocation) -> Result<(), gst::LoggableError> {
        output::decide_pool(query)
    }
}
