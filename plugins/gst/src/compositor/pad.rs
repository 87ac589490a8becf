//! A sink pad, and what its events have said about the buffers to come.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use gst::glib;
use gst::prelude::*;
use gst_base::subclass::prelude::*;
use gst_video::VideoInfo;
use syncview::Time;
use syncview::frame::Orientation;

use super::CAT;
use super::pad_settings::PadSettings;
use crate::offset::{PadOffset, ts_offset_property};
use crate::properties::typed;
use crate::video::{self, StreamFormat};
use crate::{FlowResult, lock};

#[derive(Default)]
struct PadState {
    format: Option<Arc<StreamFormat>>,
    /// Kept apart from the format too, since its tag may come before any caps.
    orientation: Orientation,
}

impl PadState {
    fn set_info(&mut self, info: Option<VideoInfo>) {
        let format = info.and_then(|info| StreamFormat::new(info, self.orientation));
        self.format = format.map(Arc::new);
    }

    fn set_orientation(&mut self, orientation: Orientation) {
        self.orientation = orientation;
        let info = self.format.as_ref().map(|format| format.info.clone());
        self.set_info(info);
    }
}

#[derive(Default)]
pub struct SinkPad {
    pub settings: Mutex<PadSettings>,
    state: Mutex<PadState>,
    pub offset: Mutex<PadOffset>,
    /// Set by a flush, until the element has forgotten the pad's buffers.
    flushed: AtomicBool,
}

impl SinkPad {
    /// What the next buffer will hold.
    pub fn format(&self) -> Option<Arc<StreamFormat>> {
        lock(&self.state).format.clone()
    }

    /// Call this when the element stops.
    pub fn reset(&self) {
        lock(&self.offset).forget_seeks();
        *lock(&self.state) = PadState::default();
    }

    /// Whether the pad has been flushed since the last call.
    pub fn take_flushed(&self) -> bool {
        self.flushed.swap(false, Ordering::SeqCst)
    }

    /// Takes note of an event. Returns false for caps that cannot be read.
    pub fn handle_event(&self, event: &gst::Event) -> bool {
        match event.view() {
            gst::EventView::Caps(caps) => {
                gst::debug!(CAT, imp = self, "caps {}", caps.caps());
                let mut state = lock(&self.state);
                state.set_info(VideoInfo::from_caps(caps.caps()).ok());
                return state.format.is_some();
            }
            // One stream's orientation does not pass to the next.
            gst::EventView::StreamStart(_) => {
                lock(&self.state).set_orientation(Orientation::Upright);
            }
            gst::EventView::Tag(tags) => {
                if let Some(orientation) = video::orientation_from_tags(tags.tag()) {
                    gst::debug!(CAT, imp = self, "orientation {orientation:?}");
                    lock(&self.state).set_orientation(orientation);
                }
            }
            gst::EventView::Segment(segment) => {
                gst::debug!(CAT, imp = self, "segment {:?}", segment.segment());
                lock(&self.offset).handle_segment(segment.segment());
            }
            gst::EventView::FlushStop(_) => {
                gst::debug!(CAT, imp = self, "flush stops");
                lock(&self.offset).handle_flush(event.seqnum());
            }
            gst::EventView::Eos(_) => gst::debug!(CAT, imp = self, "end of stream"),
            _ => {}
        }
        true
    }
}

#[glib::object_subclass]
impl ObjectSubclass for SinkPad {
    const NAME: &'static str = "GstSyncCompositorPad";
    type Type = super::SinkPad;
    type ParentType = gst_base::AggregatorPad;
}

impl ObjectImpl for SinkPad {
    fn properties() -> &'static [glib::ParamSpec] {
        static PROPERTIES: LazyLock<Vec<glib::ParamSpec>> = LazyLock::new(|| {
            let mut properties = PadSettings::properties();
            properties.push(ts_offset_property());
            properties
        });
        &PROPERTIES
    }

    fn set_property(&self, _id: usize, value: &glib::Value, property: &glib::ParamSpec) {
        match property.name() {
            "ts-offset" => lock(&self.offset).total = Time::from_nanos(typed(value)),
            _ => lock(&self.settings).set(property, value),
        }
    }

    fn property(&self, _id: usize, property: &glib::ParamSpec) -> glib::Value {
        match property.name() {
            "ts-offset" => lock(&self.offset).total.as_nanos().to_value(),
            _ => lock(&self.settings).get(property),
        }
    }
}

impl GstObjectImpl for SinkPad {}

impl PadImpl for SinkPad {}

impl AggregatorPadImpl for SinkPad {
    fn flush(&self, aggregator: &gst_base::Aggregator) -> FlowResult {
        self.flushed.store(true, Ordering::SeqCst);
        self.parent_flush(aggregator)
    }
}
