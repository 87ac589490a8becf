//! The element within the bin that makes one buffer of each set: its tensors, or a model's job.
//!
//! Its inputs are aligned already: for each set, every pad gets one buffer or gap, and all of
//! those have the same timestamp.

mod jobs;

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use gst::prelude::*;
use gst::{ClockTime, glib};
use gst_base::prelude::*;
use gst_base::subclass::prelude::*;
use gst_base::{AGGREGATOR_FLOW_NEED_DATA, AggregatorPad};

use super::batch::{self, BatchPool};
use super::caps;
use super::input::{PackerInput, SetPart};
use super::model::LoadedModel;
use super::output::SetStamp;
use super::settings::{Settings, worded};
use crate::cuda::CudaLink;
use crate::errors::post_stream_error;
use crate::pads::{self, pad_number, sink_name};
use crate::timing::variable_framerate;
use crate::{FlowResult, lock, logging, record, video};

/// What one pad has for a set.
struct PadBuffer {
    pad_number: u32,
    /// `None` if the input is missing from the set.
    buffer: Option<gst::Buffer>,
}

/// A set as it is taken from the pads.
struct PadBuffers {
    pts: Option<ClockTime>,
    duration: Option<ClockTime>,
    /// In the order of the pads' numbers.
    members: Vec<PadBuffer>,
}

#[derive(Default)]
struct State {
    /// By pad number.
    inputs: HashMap<u32, PackerInput>,
    /// The record that the last gap brought, for a set from which every input is missing.
    gap_record: Option<gst::Structure>,
    output_caps: Option<gst::Caps>,
}

impl State {
    fn split(&mut self, set: &PadBuffers, cuda: &CudaLink) -> Result<Vec<SetPart>, String> {
        let mut parts = Vec::new();
        for &PadBuffer {
            pad_number,
            ref buffer,
        } in &set.members
        {
            let input = self.inputs.entry(pad_number).or_default();
            let contents = input
                .split(buffer.as_ref(), cuda)
                .map_err(|cause| format!("{}: {cause}", sink_name(pad_number)))?;
            for content in contents {
                parts.push(SetPart {
                    pad_number,
                    content,
                });
            }
        }
        Ok(parts)
    }

    fn highest_framerate(&self, set: &PadBuffers) -> Option<gst::Fraction> {
        let framerate = |member: &PadBuffer| self.inputs.get(&member.pad_number)?.framerate();
        set.members.iter().filter_map(framerate).max()
    }

    /// The record that the aligner gave to every buffer and gap of the set.
    fn take_record(&mut self, set: &PadBuffers) -> Option<gst::Structure> {
        let gap_record = self.gap_record.take();
        let own_record = |member: &PadBuffer| record::from_buffer(member.buffer.as_ref()?);
        set.members.iter().find_map(own_record).or(gap_record)
    }
}

#[derive(Default)]
pub struct Packer {
    pub settings: Mutex<Settings>,
    pub cuda: CudaLink,
    state: Mutex<State>,
    batch_pool: Mutex<Option<BatchPool>>,
    model: Mutex<Option<LoadedModel>>,
    /// That of the model last loaded. It can be read while the model runs, and after a stop.
    pub provider: Mutex<Option<&'static str>>,
}

/// The running time of the buffer that is next on a pad.
fn next_running_time(pad: &AggregatorPad) -> Option<ClockTime> {
    let segment = pad.segment();
    let pts = pad.peek_buffer()?.pts();
    segment.downcast_ref::<ClockTime>()?.to_running_time(pts)
}

impl Packer {
    /// The debug category of the element that the packer is in.
    pub fn category(&self) -> gst::DebugCategory {
        if lock(&self.settings).runs_model {
            *logging::INFER
        } else {
            *logging::TENSOR
        }
    }

    /// Posts an error on the bus, and returns the flow error that has to follow it.
    fn fail(&self, cause: &str) -> gst::FlowError {
        post_stream_error(&*self.obj(), cause);
        gst::FlowError::Error
    }

    /// The sink pads with their numbers, in that order.
    fn numbered_pads(&self) -> Vec<(u32, AggregatorPad)> {
        let mut pads = Vec::new();
        for pad in self.obj().sink_pads() {
            if let Some(number) = pad_number(&pad.name())
                && let Ok(pad) = pad.downcast()
            {
                pads.push((number, pad));
            }
        }
        pads.sort_by_key(|(number, _)| *number);
        pads
    }

    /// Succeeds if the next buffers of all pads that have not ended belong to one set.
    fn check_pads_agree(&self, pads: &[(u32, AggregatorPad)]) -> Result<(), gst::FlowError> {
        let pads = pads.iter().map(|(_, pad)| pad);
        if pads.clone().any(|pad| !pad.has_buffer() && !pad.is_eos()) {
            return Err(AGGREGATOR_FLOW_NEED_DATA);
        }
        let Some(latest) = pads.clone().filter_map(next_running_time).max() else {
            return Err(gst::FlowError::Eos);
        };

        // A pad that joins late has nothing for the sets that the others have queued.
        let mut result = Ok(());
        for pad in pads {
            let is_behind = next_running_time(pad).is_some_and(|time| time < latest);
            if is_behind && pad.drop_buffer() {
                gst::debug!(
                    self.category(),
                    obj = pad,
                    "dropped a buffer before {latest}"
                );
                result = Err(AGGREGATOR_FLOW_NEED_DATA);
            }
        }
        result
    }

    fn take_set(&self) -> Result<PadBuffers, gst::FlowError> {
        let pads = self.numbered_pads();
        self.check_pads_agree(&pads)?;

        let mut members = Vec::with_capacity(pads.len());
        for (pad_number, pad) in pads {
            let buffer = pad.pop_buffer();
            members.push(PadBuffer { pad_number, buffer });
        }
        // Only a flush can have emptied every pad since the check.
        let Some(first) = members.iter().find_map(|member| member.buffer.as_ref()) else {
            return Err(gst::FlowError::Flushing);
        };
        let pts = first.pts();
        let duration = first.duration();

        // The base class turns a GAP event into an empty buffer.
        for member in &mut members {
            member.buffer.take_if(|buffer| buffer.size() == 0);
        }
        Ok(PadBuffers {
            pts,
            duration,
            members,
        })
    }

    /// Sends on a set's batch and its other tensors.
    fn send_tensors(
        &self,
        parts: Vec<SetPart>,
        settings: &Settings,
        stamp: &SetStamp,
    ) -> FlowResult {
        let device = self.cuda.chosen_device();
        let tensors = batch::pack(&mut lock(&self.batch_pool), parts, &settings.batch, device);
        let tensors = tensors.map_err(|error| self.fail(&worded(&error)))?;

        let caps = stamp.caps(&tensors).map_err(|cause| self.fail(&cause))?;
        let previous = lock(&self.state).output_caps.replace(caps.clone());
        if previous.as_ref() != Some(&caps) {
            gst::debug!(self.category(), imp = self, "output caps {caps}");
            self.obj().set_src_caps(&caps);
        }
        self.obj().finish_buffer(stamp.buffer(tensors))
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
        static TEMPLATES: LazyLock<Vec<gst::PadTemplate>> = LazyLock::new(|| {
            vec![
                pads::sink_template(&caps::video_or_tensors(), AggregatorPad::static_type()),
                pads::src_template(&caps::any_tensors(), AggregatorPad::static_type()),
            ]
        });
        &TEMPLATES
    }
}

impl AggregatorImpl for Packer {
    fn aggregate(&self, _timed_out: bool) -> FlowResult {
        let set = match self.take_set() {
            Err(gst::FlowError::Eos) => {
                self.send(self.last_jobs())?;
                return Err(gst::FlowError::Eos);
            }
            taken => taken?,
        };
        let settings = lock(&self.settings).clone();

        let mut state = lock(&self.state);
        let framerate = settings.framerate.or_else(|| state.highest_framerate(&set));
        let stamp = SetStamp {
            pts: set.pts,
            duration: set.duration,
            framerate: framerate.unwrap_or(variable_framerate()),
            record: state.take_record(&set),
        };
        let parts = state.split(&set, &self.cuda);
        drop(state);
        drop(set);
        self.cuda.post_warning(self.obj().upcast_ref());
        let parts = parts.map_err(|cause| self.fail(&cause))?;

        if settings.runs_model {
            self.send_jobs(parts, &settings, stamp)
        } else {
            self.send_tensors(parts, &settings, &stamp)
        }
    }

    fn sink_event(&self, pad: &AggregatorPad, event: gst::Event) -> bool {
        let number = pad_number(&pad.name()).unwrap_or(0);
        let mut state = lock(&self.state);
        state.inputs.entry(number).or_default().handle_event(&event);
        drop(state);

        match event.view() {
            // Every pad has the aligner's one segment, so that is the output's too.
            gst::EventView::Segment(segment) => {
                if let Some(segment) = segment.segment().downcast_ref::<ClockTime>() {
                    self.obj().update_segment(segment);
                }
            }
            // An input's tags are not true of the tensors.
            gst::EventView::Tag(_) => return true,
            gst::EventView::Gap(gap) => {
                // A gap without a record only lets a sink preroll, and stands for no set.
                let Some(record) = record::from_gap(gap) else {
                    return true;
                };
                lock(&self.state).gap_record = Some(record);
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

    fn src_query(&self, query: &mut gst::QueryRef) -> bool {
        // The base class would say no. The aligner answers for all inputs, on any of its pads.
        if query.type_() == gst::QueryType::Seeking
            && let Some(pad) = self.obj().sink_pads().first()
        {
            return pad.peer_query(query);
        }
        self.parent_src_query(query)
    }

    /// The caps follow from the inputs' and are set with the first buffer.
    fn negotiate(&self) -> bool {
        true
    }

    /// The sets before a seek are neither the past of those after it, nor still wanted.
    fn flush(&self) -> FlowResult {
        drop(self.last_jobs());
        self.parent_flush()
    }

    fn stop(&self) -> Result<(), gst::ErrorMessage> {
        *lock(&self.state) = State::default();
        *lock(&self.batch_pool) = None;
        *lock(&self.model) = None;
        self.cuda.reset();
        self.parent_stop()
    }
}
