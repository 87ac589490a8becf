//! Packs streams that are aligned already, or the outputs of a model on them, into one buffer a set.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use gst::glib;
use gst::prelude::*;
use gst_base::prelude::*;
use gst_base::subclass::prelude::*;
use syncview::ErrorKind;

use super::batching::{self, Batching};
use super::caps::{self, Tensor};
use super::modelling::Modelling;
use super::settings::Settings;
use super::stream::{Carried, Part};
use crate::{lock, pad_number, record, video};

#[derive(Default)]
struct State {
    /// By pad number.
    pads: HashMap<u32, Carried>,
    /// The record that the last gap brought.
    record: Option<gst::Structure>,
    output: Option<gst::Caps>,
}

/// No two of the locks are held at once, except `settings` within `modelling`.
#[derive(Default)]
pub struct Packer {
    pub settings: Mutex<Settings>,
    /// The rate of the sets, if it is not the highest input's. It is 0 where a pad leads.
    pub rate: Mutex<Option<gst::Fraction>>,
    state: Mutex<State>,
    batching: Mutex<Option<Batching>>,
    modelling: Mutex<Option<Modelling>>,
}

impl State {
    /// Each camera and tensor of a set, with its pad's number. A buffer is `None` where its input is missing.
    fn parts(&mut self, set: &[(u32, Option<gst::Buffer>)]) -> Result<Vec<(u32, Part)>, String> {
        let mut parts = Vec::new();
        for (pad, buffer) in set {
            let own = self.pads.entry(*pad).or_default().parts(buffer.as_ref());
            parts.extend(
                own.map_err(|cause| format!("sink_{pad}: {cause}"))?
                    .into_iter()
                    .map(|part| (*pad, part)),
            );
        }
        Ok(parts)
    }
}

impl Packer {
    /// One buffer from every pad, in the order of their numbers, all with one timestamp.
    fn take_set(&self) -> Result<Vec<(u32, Option<gst::Buffer>)>, gst::FlowError> {
        let pads = self
            .obj()
            .sink_pads()
            .into_iter()
            .filter_map(|pad| Some((pad_number(&pad.name())?, pad.downcast().ok()?)));
        let mut pads: Vec<(u32, gst_base::AggregatorPad)> = pads.collect();
        pads.sort_by_key(|(number, _)| *number);
        let head = |pad: &gst_base::AggregatorPad| {
            pad.segment()
                .downcast_ref::<gst::ClockTime>()?
                .to_running_time(pad.peek_buffer()?.pts())
        };
        if pads
            .iter()
            .any(|(_, pad)| !pad.has_buffer() && !pad.is_eos())
        {
            return Err(gst_base::AGGREGATOR_FLOW_NEED_DATA);
        }
        let latest = pads
            .iter()
            .filter_map(|(_, pad)| head(pad))
            .max()
            .ok_or(gst::FlowError::Eos)?;
        // A pad that joins late has nothing for the sets that the others have queued.
        let behind = pads
            .iter()
            .filter(|(_, pad)| head(pad).is_some_and(|time| time < latest));
        if behind.filter(|(_, pad)| pad.drop_buffer()).count() > 0 {
            return Err(gst_base::AGGREGATOR_FLOW_NEED_DATA);
        }
        Ok(pads
            .into_iter()
            .map(|(number, pad)| (number, pad.pop_buffer()))
            .collect())
    }

    /// A set's tensors; `None` if the model failed on this one alone, which is posted as a warning.
    fn pack(
        &self,
        parts: Vec<(u32, Part)>,
        set: u64,
    ) -> syncview::Result<Option<Vec<(Tensor, gst::Memory)>>> {
        let settings = lock(&self.settings).clone();
        if !settings.infers {
            return batching::pack(&mut lock(&self.batching), parts, &settings).map(Some);
        }
        let mut kept = lock(&self.modelling);
        let (modelling, is_new) = Modelling::open(&mut kept, &parts, &settings)?;
        if is_new {
            let (provider, inputs) = (modelling.model.provider(), modelling.model.to_string());
            lock(&self.settings).provider = Some(provider);
            let news = gst::Structure::builder("syncview-model")
                .field("provider", provider)
                .field("inputs", inputs);
            // Without a bus, nobody is there to tell.
            let _ = self.obj().post_message(
                gst::message::Element::builder(news.build())
                    .src(&*self.obj())
                    .build(),
            );
        }
        match modelling.run(&parts) {
            Err(error) if error.kind() != ErrorKind::DeviceFault => {
                gst::element_imp_warning!(
                    self,
                    gst::StreamError::Failed,
                    ("set {} failed: {}", set, error)
                );
                Ok(None)
            }
            outputs => outputs.map(Some),
        }
    }

    fn fail(&self, cause: &str) -> gst::FlowError {
        gst::element_imp_error!(self, gst::StreamError::Failed, ("{}", cause));
        gst::FlowError::Error
    }
}

#[glib::object_subclass]
impl ObjectSubclass for Packer {
    const NAME: &'static str = "GstSyncTensorPacker";
    type Type = super::Packer;
    type ParentType = gst_base::Aggregator;
}

impl ObjectImpl for Packer {}

impl GstObjectImpl for Packer {}

impl ElementImpl for Packer {
    fn pad_templates() -> &'static [gst::PadTemplate] {
        static TEMPLATES: LazyLock<Vec<gst::PadTemplate>> =
            LazyLock::new(|| super::imp::templates([gst_base::AggregatorPad::static_type(); 2]));
        &TEMPLATES
    }
}

impl AggregatorImpl for Packer {
    fn aggregate(&self, _: bool) -> Result<gst::FlowSuccess, gst::FlowError> {
        let mut set = self.take_set()?;
        let any = set
            .iter()
            .find_map(|(_, buffer)| buffer.as_ref())
            .ok_or(gst::FlowError::Flushing)?;
        let (pts, duration) = (any.pts(), any.duration());
        set.iter_mut()
            .for_each(|(_, buffer)| drop(buffer.take_if(|buffer| buffer.size() == 0)));

        let (rate, mut state) = (*lock(&self.rate), lock(&self.state));
        let own_rate = |pad| {
            state
                .pads
                .get(pad)?
                .caps
                .as_ref()?
                .structure(0)?
                .get::<gst::Fraction>("framerate")
                .ok()
        };
        let rate = rate
            .or(set.iter().filter_map(|(pad, _)| own_rate(pad)).max())
            .unwrap_or(gst::Fraction::new(0, 1));
        let record = set
            .iter()
            .find_map(|(_, buffer)| record::of(buffer.as_ref()?))
            .or(state.record.take());
        let parts = state.parts(&set);
        drop(state);

        let number = record
            .as_ref()
            .and_then(|record| record.get("set").ok())
            .unwrap_or_default();
        let packed = self.pack(parts.map_err(|cause| self.fail(&cause))?, number);
        let Some(packed) = packed.map_err(|error| self.fail(&error.to_string()))? else {
            return Ok(gst::FlowSuccess::Ok);
        };
        let (tensors, memories): (Vec<_>, Vec<_>) = packed.into_iter().unzip();
        let caps = caps::describe(&tensors, rate).map_err(|cause| self.fail(&cause))?;
        if lock(&self.state).output.replace(caps.clone()).as_ref() != Some(&caps) {
            self.obj().set_src_caps(&caps);
        }
        let mut buffer = gst::Buffer::new();
        let writable = buffer.make_mut();
        memories
            .into_iter()
            .for_each(|memory| writable.append_memory(memory));
        writable.set_pts(pts);
        writable.set_duration(duration);
        record.inspect(|record| record::attach(writable, record));
        self.obj().finish_buffer(buffer)
    }

    fn sink_event(&self, pad: &gst_base::AggregatorPad, event: gst::Event) -> bool {
        lock(&self.state)
            .pads
            .entry(pad_number(&pad.name()).unwrap_or(0))
            .or_default()
            .note(&event);
        match event.view() {
            gst::EventView::Segment(segment) => {
                segment
                    .segment()
                    .downcast_ref::<gst::ClockTime>()
                    .inspect(|segment| self.obj().update_segment(segment));
            }
            gst::EventView::Tag(_) => return true,
            gst::EventView::Gap(_) => match event
                .structure()
                .and_then(|fields| fields.get("record").ok())
            {
                Some(record) => lock(&self.state).record = Some(record),
                // It stands for no set.
                None => return true,
            },
            _ => {}
        }
        self.parent_sink_event(pad, event)
    }

    fn sink_query(&self, pad: &gst_base::AggregatorPad, query: &mut gst::QueryRef) -> bool {
        video::answer(pad.upcast_ref(), query) || self.parent_sink_query(pad, query)
    }

    fn src_query(&self, query: &mut gst::QueryRef) -> bool {
        match self.obj().sink_pads().first() {
            Some(pad) if query.type_() == gst::QueryType::Seeking => pad.peer_query(query),
            _ => self.parent_src_query(query),
        }
    }

    /// The caps follow from the inputs' and are set with the first buffer.
    fn negotiate(&self) -> bool {
        true
    }

    fn stop(&self) -> Result<(), gst::ErrorMessage> {
        *lock(&self.state) = State::default();
        *lock(&self.batching) = None;
        *lock(&self.modelling) = None;
        self.parent_stop()
    }
}
