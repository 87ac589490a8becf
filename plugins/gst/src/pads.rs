//! What the pads of all elements have in common.

use gst::glib;

/// The name of every element's template for sink pads.
pub const SINK_TEMPLATE: &str = "sink_%u";

/// The `N` of a pad named `sink_N` or `src_N`.
pub fn pad_number(name: &str) -> Option<u32> {
    let (_, number) = name.rsplit_once('_')?;
    number.parse().ok()
}

pub fn sink_name(number: u32) -> String {
    format!("sink_{number}")
}

/// The template of the sink pads, which are requested one for each input.
pub fn sink_template(caps: &gst::Caps, pad_type: glib::Type) -> gst::PadTemplate {
    let direction = gst::PadDirection::Sink;
    let presence = gst::PadPresence::Request;
    gst::PadTemplate::with_gtype(SINK_TEMPLATE, direction, presence, caps, pad_type)
        .expect("the name suits a request pad")
}

/// The template of an element's only source pad.
pub fn src_template(caps: &gst::Caps, pad_type: glib::Type) -> gst::PadTemplate {
    let direction = gst::PadDirection::Src;
    let presence = gst::PadPresence::Always;
    gst::PadTemplate::with_gtype("src", direction, presence, caps, pad_type)
        .expect("the name suits a pad that is always there")
}

/// Makes an element's sink pads its children, so that `sink_0::ts-offset=1` works.
macro_rules! pads_as_children {
    ($element:ty) => {
        impl ChildProxyImpl for $element {
            fn children_count(&self) -> u32 {
                self.obj().sink_pads().len() as u32
            }

            fn child_by_name(&self, name: &str) -> Option<glib::Object> {
                self.obj().static_pad(name).map(Cast::upcast)
            }

            fn child_by_index(&self, index: u32) -> Option<glib::Object> {
                let pad = self.obj().sink_pads().into_iter().nth(index as usize)?;
                Some(pad.upcast())
            }
        }
    };
}
pub(crate) use pads_as_children;
