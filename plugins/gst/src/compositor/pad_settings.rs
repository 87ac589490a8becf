//! A sink pad's properties. All but `label` are as in `compositor`.

use gst::glib;
use gst::prelude::*;

use crate::properties::typed;

/// The `width` or `height` that stands for the picture's own.
const OWN_LENGTH: i32 = -1;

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
            width: OWN_LENGTH,
            height: OWN_LENGTH,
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

fn pixels_property(name: &str, blurb: &str, default: i32) -> glib::ParamSpec {
    glib::ParamSpecInt::builder(name)
        .blurb(blurb)
        .default_value(default)
        .controllable()
        .build()
}

impl PadSettings {
    pub fn properties() -> Vec<glib::ParamSpec> {
        let default = Self::default();
        vec![
            pixels_property("xpos", "The picture's left edge", default.xpos),
            pixels_property("ypos", "The picture's top edge", default.ypos),
            pixels_property("width", "The picture's width (-1 = its own)", default.width),
            pixels_property(
                "height",
                "The picture's height (-1 = its own)",
                default.height,
            ),
            glib::ParamSpecDouble::builder("alpha")
                .blurb("Opacity")
                .minimum(0.0)
                .maximum(1.0)
                .default_value(default.alpha)
                .controllable()
                .build(),
            glib::ParamSpecUInt::builder("zorder")
                .blurb("Higher is nearer the top")
                .controllable()
                .build(),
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
                    "Nanoseconds that a frame stays past its end when no other has come \
                     (-1 = until the pad ends)",
                )
                .default_value(u64::MAX)
                .mutable_playing()
                .build(),
            glib::ParamSpecString::builder("label")
                .blurb("The name in the label (default: the pad's)")
                .mutable_playing()
                .build(),
        ]
    }

    pub fn set(&mut self, property: &glib::ParamSpec, value: &glib::Value) {
        match property.name() {
            "xpos" => self.xpos = typed(value),
            "ypos" => self.ypos = typed(value),
            "width" => self.width = typed(value),
            "height" => self.height = typed(value),
            "alpha" => self.alpha = typed(value),
            "zorder" => self.zorder = typed(value),
            "operator" => self.operator = typed(value),
            "sizing-policy" => self.sizing_policy = typed(value),
            "repeat-after-eos" => self.repeat_after_eos = typed(value),
            "max-last-buffer-repeat" => self.max_last_buffer_repeat = typed(value),
            "label" => self.label = typed(value),
            name => unreachable!("there is no property {name} to set"),
        }
    }

    pub fn get(&self, property: &glib::ParamSpec) -> glib::Value {
        match property.name() {
            "xpos" => self.xpos.to_value(),
            "ypos" => self.ypos.to_value(),
            "width" => self.width.to_value(),
            "height" => self.height.to_value(),
            "alpha" => self.alpha.to_value(),
            "zorder" => self.zorder.to_value(),
            "operator" => self.operator.to_value(),
            "sizing-policy" => self.sizing_policy.to_value(),
            "repeat-after-eos" => self.repeat_after_eos.to_value(),
            "max-last-buffer-repeat" => self.max_last_buffer_repeat.to_value(),
            "label" => self.label.to_value(),
            name => unreachable!("there is no property {name} to get"),
        }
    }
}
