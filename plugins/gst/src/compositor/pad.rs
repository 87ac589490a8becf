//! A sink pad: `compositor`'s properties, and what its events have said.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use gst::glib;
use gst::prelude::*;
use gst_base::subclass::prelude::*;
use syncview::Time;
use syncview::frame::Orientation;

use crate::lock;
use crate::pairing::{ts_offset, typed};
use crate::timing::PadClock;
use crate::video::{self, Stream};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSyncviewOperator")]
pub enum Operator {
    Source,
    #[default]
    Over,
    Add,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstSyncviewSizingPolicy")]
pub enum SizingPolicy {
    #[default]
    #[enum_value(name = "Stretched over the width and height", nick = "none")]
    None,
    #[enum_value(name = "Fitted into the width and height", nick = "keep-aspect-ratio")]
    KeepAspectRatio,
}

#[derive(Debug, Clone)]
pub struct PadSettings {
    pub xpos: i32,
    pub ypos: i32,
    pub width: i32,
    pub height: i32,
    pub alpha: f64,
    pub zorder: u32,
    pub operator: Operator,
    pub sizing_policy: SizingPolicy,
    pub repeat_after_eos: bool,
    pub max_last_buffer_repeat: Option<gst::ClockTime>,
    pub label: Option<String>,
}

impl Default for PadSettings {
    fn default() -> Self {
        Self {
            xpos: 0,
            ypos: 0,
            width: -1,
            height: -1,
            alpha: 1.0,
            zorder: 0,
            operator: Operator::default(),
            sizing_policy: SizingPolicy::default(),
            repeat_after_eos: false,
            max_last_buffer_repeat: None,
            label: None,
        }
    }
}

#[derive(Default)]
struct Arriving {
    stream: Option<Arc<Stream>>,
    orientation: Orientation,
}

#[derive(Default)]
pub struct SinkPad {
    pub settings: Mutex<PadSettings>,
    pub clock: Mutex<PadClock>,
    arriving: Mutex<Arriving>,
    /// Set by a flush, until the element has forgotten the pad's buffers.
    pub flushed: AtomicBool,
}

impl SinkPad {
    /// What the next buffer will hold.
    pub fn stream(&self) -> Option<Arc<Stream>> {
        lock(&self.arriving).stream.clone()
    }

    /// Takes note of a serialized event. Returns false for caps that cannot be read.
    pub fn note(&self, event: &gst::Event) -> bool {
        let mut arriving = lock(&self.arriving);
        let mut info = arriving.stream.as_ref().map(|stream| stream.info.clone());
        match event.view() {
            gst::EventView::StreamStart(_) => arriving.orientation = Orientation::Upright,
            gst::EventView::Caps(caps) => info = gst_video::VideoInfo::from_caps(caps.caps()).ok(),
            gst::EventView::Tag(tags) => match tags.tag().get::<gst::tags::ImageOrientation>() {
                Some(tag) => arriving.orientation = video::orientation(tag.get()),
                None => return true,
            },
            gst::EventView::Segment(segment) => {
                segment
                    .segment()
                    .downcast_ref()
                    .inspect(|segment| lock(&self.clock).new_segment(segment));
                return true;
            }
            gst::EventView::FlushStop(_) => {
                lock(&self.clock).flush(event.seqnum());
                return true;
            }
            _ => return true,
        }
        arriving.stream = info.and_then(|info| {
            let mut format = video::format(&info)?;
            format.orientation = arriving.orientation;
            Some(Arc::new(Stream { info, format }))
        });
        arriving.stream.is_some() || event.type_() != gst::EventType::Caps
    }

    /// Forgets the caps, when the element stops.
    pub fn reset(&self) {
        *lock(&self.arriving) = Arriving::default();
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
            let pixels = |name, blurb, usual| {
                glib::ParamSpecInt::builder(name)
                    .blurb(blurb)
                    .default_value(usual)
                    .controllable()
                    .build()
            };
            vec![
                pixels("xpos", "The picture's left edge", 0),
                pixels("ypos", "The picture's top edge", 0),
                pixels("width", "The picture's width (-1 = its own)", -1),
                pixels("height", "The picture's height (-1 = its own)", -1),
                glib::ParamSpecDouble::builder("alpha")
                    .blurb("Opacity")
                    .minimum(0.0)
                    .maximum(1.0)
                    .default_value(1.0)
                    .controllable()
                    .build(),
                glib::ParamSpecUInt::builder("zorder").blurb("Higher is nearer the top").controllable().build(),
                glib::ParamSpecEnum::builder::<Operator>("operator")
                    .blurb("How the picture meets those under it")
                    .controllable()
                    .build(),
                glib::ParamSpecEnum::builder::<SizingPolicy>("sizing-policy")
                    .blurb("How the picture takes its size")
                    .controllable()
                    .build(),
                glib::ParamSpecBoolean::builder("repeat-after-eos")
                    .blurb("Shows the last frame until all pads have ended")
                    .controllable()
                    .build(),
                glib::ParamSpecUInt64::builder("max-last-buffer-repeat")
                    .blurb(
                        "Nanoseconds that a frame stays past its end when no other has come (-1 = until the pad ends)",
                    )
                    .default_value(u64::MAX)
                    .mutable_playing()
                    .build(),
                glib::ParamSpecString::builder("label")
                    .blurb("The name in the label (default: the pad's)")
                    .mutable_playing()
                    .build(),
                ts_offset(),
            ]
        });
        &PROPERTIES
    }

    fn set_property(&self, _: usize, value: &glib::Value, property: &glib::ParamSpec) {
        let mut settings = lock(&self.settings);
        match property.name() {
            "xpos" => settings.xpos = typed(value),
            "ypos" => settings.ypos = typed(value),
            "width" => settings.width = typed(value),
            "height" => settings.height = typed(value),
            "alpha" => settings.alpha = typed(value),
            "zorder" => settings.zorder = typed(value),
            "operator" => settings.operator = typed(value),
            "sizing-policy" => settings.sizing_policy = typed(value),
            "repeat-after-eos" => settings.repeat_after_eos = typed(value),
            "max-last-buffer-repeat" => settings.max_last_buffer_repeat = typed(value),
            "label" => settings.label = typed(value),
            _ => lock(&self.clock).offset = Time::from_nanos(typed(value)),
        }
    }

    fn property(&self, _: usize, property: &glib::ParamSpec) -> glib::Value {
        let settings = lock(&self.settings);
        match property.name() {
            "xpos" => settings.xpos.to_value(),
            "ypos" => settings.ypos.to_value(),
            "width" => settings.width.to_value(),
            "height" => settings.height.to_value(),
            "alpha" => settings.alpha.to_value(),
            "zorder" => settings.zorder.to_value(),
            "operator" => settings.operator.to_value(),
            "sizing-policy" => settings.sizing_policy.to_value(),
            "repeat-after-eos" => settings.repeat_after_eos.to_value(),
            "max-last-buffer-repeat" => settings.max_last_buffer_repeat.to_value(),
            "label" => settings.label.to_value(),
            _ => lock(&self.clock).offset.as_nanos().to_value(),
        }
    }
}

impl GstObjectImpl for SinkPad {}

impl PadImpl for SinkPad {}

impl AggregatorPadImpl for SinkPad {
    fn flush(&self, aggregator: &gst_base::Aggregator) -> Result<gst::FlowSuccess, gst::FlowError> {
        self.flushed.store(true, Ordering::SeqCst);
        self.parent_flush(aggregator)
    }
}
