//! Packs streams that are aligned already: all videos as one batch, then the tensors of the other pads.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use gst::glib;
use gst::prelude::*;
use gst_base::prelude::*;
use gst_base::subclass::prelude::*;
use syncview::batch::{Batch, BatchOptions, Batcher};
use syncview::frame::Orientation;

use super::caps::{self, Tensor};
use super::settings::Settings;
use crate::video::{self, Input, Stream};
use crate::{lock, pad_number, record};

/// A batch that downstream has. It goes back among the spare ones when that is done with it.
struct Loan(Option<Batch>, Arc<Mutex<Vec<Batch>>>);

impl AsRef<[u8]> for Loan {
    fn as_ref(&self) -> &[u8] {
        self.0.as_ref().map_or(&[], Batch::bytes)
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        lock(&self.1).extend(self.0.take());
    }
}

struct Batching {
    options: BatchOptions,
    cameras: usize,
    batcher: Batcher,
    spare: Arc<Mutex<Vec<Batch>>>,
}

#[derive(Default)]
struct State {
    /// By pad number. A pad's own `current_caps` would run ahead of its buffers.
    caps: HashMap<u32, gst::Caps>,
    orientations: HashMap<u32, Orientation>,
    /// The record that the last gap brought.
    record: Option<gst::Structure>,
    batching: Option<Batching>,
    output: Option<gst::Caps>,
}

#[derive(Default)]
pub struct Packer {
    pub settings: Mutex<Settings>,
    /// The rate of the sets, if it is not the highest input's. It is 0 where a pad leads.
    pub rate: Mutex<Option<gst::Fraction>>,
    state: Mutex<State>,
}

impl State {
    /// A set's memories and what they hold. A buffer is `None` where its input is missing.
    fn pack(
        &mut self,
        set: &[(u32, Option<gst::Buffer>)],
        settings: &Settings,
    ) -> Result<Vec<(Tensor, gst::Memory)>, String> {
        let (mut cameras, mut packed) = (Vec::new(), Vec::new());
        for (pad, buffer) in set {
            let fault = |cause: &str| format!("sink_{pad}: {cause}");
            let caps = self.caps.get(pad).ok_or_else(|| fault("it ended without ever having caps"))?;
            if let Some(fields) = caps.structure(0).filter(|fields| fields.has_name("other/tensors")) {
                let tensors = caps::parse(fields).ok_or_else(|| fault("its caps lack usable dimensions and types"))?;
                let (needed, mut start) = (tensors.iter().map(|tensor| tensor.bytes).sum::<usize>(), 0);
                if let Some(size) = buffer.as_ref().map(|buffer| buffer.size()).filter(|&size| size != needed) {
                    return Err(fault(&format!("a buffer has {size} bytes where its caps call for {needed}")));
                }
                for tensor in tensors {
                    let own = |buffer: &gst::Buffer| {
                        buffer.copy_region(gst::BufferCopyFlags::MEMORY, start..start + tensor.bytes).ok()?.all_memory()
                    };
                    let memory = buffer
                        .as_ref()
                        .and_then(own)
                        .unwrap_or_else(|| gst::Memory::from_mut_slice(vec![0; tensor.bytes]));
                    start += tensor.bytes;
                    packed.push((tensor, memory));
                }
                continue;
            }
            let info = gst_video::VideoInfo::from_caps(caps).map_err(|_| fault("its caps cannot be read"))?;
            let mut format = video::format(&info).ok_or_else(|| fault("its format cannot be read"))?;
            format.orientation = self.orientations.get(pad).copied().unwrap_or_default();
            let frame =
                buffer.clone().map(|buffer| Input::new(buffer, Arc::new(Stream { info, format }), None).frame());
            cameras.push((format.display_size(), frame.transpose().map_err(|cause| fault(&cause))?));
        }
        let Some(&(own_size, _)) = cameras.first() else { return Ok(packed) };
        let mut batched = || {
            let options = settings.options(own_size)?;
            let batching = match self
                .batching
                .take()
                .filter(|old| (old.options, old.cameras) == (options, cameras.len()))
            {
                Some(batching) => batching,
                None => {
                    Batching { options, cameras: cameras.len(), batcher: Batcher::new(options)?, spare: Arc::default() }
                }
            };
            let Batching { batcher, spare, .. } = self.batching.insert(batching);
            let mut batch = lock(spare).pop().map_or_else(|| batcher.batch(cameras.len()), Ok)?;
            batcher.fill(&mut batch, cameras.iter().map(|(_, frame)| frame.as_ref()))?;
            Ok(Tensor::of_batch(&options, cameras.len())
                .zip(Some(gst::Memory::from_slice(Loan(Some(batch), spare.clone())))))
        };
        Ok(batched().map_err(|error: syncview::Error| error.to_string())?.into_iter().chain(packed).collect())
    }
}

impl Packer {
    /// One buffer from every pad, in the order of their numbers, all with one timestamp.
    fn take_set(&self) -> Result<Vec<(u32, Option<gst::Buffer>)>, gst::FlowError> {
        let pads =
            self.obj().sink_pads().into_iter().filter_map(|pad| Some((pad_number(&pad.name())?, pad.downcast().ok()?)));
        let mut pads: Vec<(u32, gst_base::AggregatorPad)> = pads.collect();
        pads.sort_by_key(|(number, _)| *number);
        let head = |pad: &gst_base::AggregatorPad| {
            pad.segment().downcast_ref::<gst::ClockTime>()?.to_running_time(pad.peek_buffer()?.pts())
        };
        if pads.iter().any(|(_, pad)| !pad.has_buffer() && !pad.is_eos()) {
            return Err(gst_base::AGGREGATOR_FLOW_NEED_DATA);
        }
        let latest = pads.iter().filter_map(|(_, pad)| head(pad)).max().ok_or(gst::FlowError::Eos)?;
        // A pad that joins late has nothing for the sets that the others have queued.
        let behind = pads.iter().filter(|(_, pad)| head(pad).is_some_and(|time| time < latest));
        if behind.filter(|(_, pad)| pad.drop_buffer()).count() > 0 {
            return Err(gst_base::AGGREGATOR_FLOW_NEED_DATA);
        }
        Ok(pads.into_iter().map(|(number, pad)| (number, pad.pop_buffer())).collect())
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
        let any = set.iter().find_map(|(_, buffer)| buffer.as_ref()).ok_or(gst::FlowError::Flushing)?;
        let (pts, duration) = (any.pts(), any.duration());
        set.iter_mut().for_each(|(_, buffer)| drop(buffer.take_if(|buffer| buffer.size() == 0)));

        let (settings, mut state) = (lock(&self.settings).clone(), lock(&self.state));
        let rates =
            set.iter().filter_map(|(pad, _)| state.caps.get(pad)?.structure(0)?.get::<gst::Fraction>("framerate").ok());
        let rate = lock(&self.rate).or(rates.max()).unwrap_or(gst::Fraction::new(0, 1));
        let packed = state.pack(&set, &settings).and_then(|packed| {
            let (tensors, memories): (Vec<_>, Vec<_>) = packed.into_iter().unzip();
            Ok((caps::describe(&tensors, rate)?, memories))
        });
        let record = set.iter().find_map(|(_, buffer)| record::of(buffer.as_ref()?)).or(state.record.take());
        let changed = packed.as_ref().is_ok_and(|(caps, _)| state.output.replace(caps.clone()).as_ref() != Some(caps));
        drop(state);

        let (caps, memories) = packed.map_err(|cause| self.fail(&cause))?;
        if changed {
            self.obj().set_src_caps(&caps);
        }
        let mut buffer = gst::Buffer::new();
        let writable = buffer.make_mut();
        memories.into_iter().for_each(|memory| writable.append_memory(memory));
        writable.set_pts(pts);
        writable.set_duration(duration);
        record.inspect(|record| record::attach(writable, record));
        self.obj().finish_buffer(buffer)
    }

    fn sink_event(&self, pad: &gst_base::AggregatorPad, event: gst::Event) -> bool {
        let number = pad_number(&pad.name()).unwrap_or(0);
        match event.view() {
            gst::EventView::Caps(caps) => drop(lock(&self.state).caps.insert(number, caps.caps_owned())),
            gst::EventView::Segment(segment) => {
                segment
                    .segment()
                    .downcast_ref::<gst::ClockTime>()
                    .inspect(|segment| self.obj().update_segment(segment));
            }
            gst::EventView::Tag(tags) => {
                let tag = tags.tag().get::<gst::tags::ImageOrientation>();
                lock(&self.state).orientations.extend(tag.map(|tag| (number, video::orientation(tag.get()))));
                return true;
            }
            gst::EventView::Gap(_) => match event.structure().and_then(|fields| fields.get("record").ok()) {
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
        self.parent_stop()
    }
}
