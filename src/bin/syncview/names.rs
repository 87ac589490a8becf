//! The command line's words for the library's choices.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use syncview::align::Method;
use syncview::batch::{Channels, DataType, Fit, Order, Resize};
use syncview::infer::Head;
use syncview::layout::Layout;
use syncview::render::Backend;
use syncview::sync::{Match, Span};
use syncview::{Align, RtspTransport};

pub trait Named: Copy + PartialEq + Send + Sync + 'static {
    const NAMES: &[(&str, Self)];

    fn parser() -> impl TypedValueParser<Value = Self> {
        let find = |word: String| {
            Self::NAMES
                .iter()
                .find(|(name, _)| *name == word)
                .map(|&(_, value)| value)
        };
        PossibleValuesParser::new(Self::NAMES.iter().map(|(name, _)| name))
            .try_map(move |word| find(word).ok_or("unknown"))
    }

    fn name(self) -> &'static str {
        Self::NAMES
            .iter()
            .find(|(_, value)| *value == self)
            .map_or("unknown", |(name, _)| name)
    }
}

impl Named for Align {
    const NAMES: &[(&str, Self)] = &[
        ("start", Self::Start),
        ("timestamps", Self::Timestamps),
        ("audio", Self::By(Method::Audio)),
        ("motion", Self::By(Method::Motion)),
        ("timecode", Self::By(Method::Timecode)),
        ("created", Self::By(Method::Created)),
    ];
}

impl Named for Method {
    const NAMES: &[(&str, Self)] = &[
        ("audio", Self::Audio),
        ("motion", Self::Motion),
        ("timecode", Self::Timecode),
        ("created", Self::Created),
    ];
}

impl Named for syncview::infer::Scores {
    const NAMES: &[(&str, Self)] = &[
        ("auto", Self::Auto),
        ("logits", Self::Logits),
        ("as-is", Self::AsIs),
    ];
}

impl Named for RtspTransport {
    const NAMES: &[(&str, Self)] = &[("auto", Self::Auto), ("tcp", Self::Tcp), ("udp", Self::Udp)];
}

impl Named for Span {
    const NAMES: &[(&str, Self)] = &[("all", Self::All), ("overlap", Self::Overlap)];
}

impl Named for Match {
    const NAMES: &[(&str, Self)] = &[
        ("display", Self::Display),
        ("nearest", Self::Nearest),
        ("previous", Self::Previous),
    ];
}

impl Named for Backend {
    const NAMES: &[(&str, Self)] = &[("auto", Self::Auto), ("gpu", Self::Gpu), ("cpu", Self::Cpu)];
}

impl Named for syncview::cuda::Backend {
    const NAMES: &[(&str, Self)] = &[
        ("auto", Self::Auto),
        ("cuda", Self::Cuda),
        ("cpu", Self::Cpu),
    ];
}

impl Named for Head {
    const NAMES: &[(&str, Self)] = &[
        ("auto", Self::Auto),
        ("yolo", Self::Yolo),
        ("yolov5", Self::YoloV5),
        ("yolo-end2end", Self::YoloEndToEnd),
        ("detr", Self::Detr),
        ("detr-sigmoid", Self::DetrSigmoid),
    ];
}

impl Named for Layout {
    const NAMES: &[(&str, Self)] = &[
        ("row", Self::Row),
        ("column", Self::Column),
        ("grid", Self::Grid),
        ("pip", Self::Pip),
        ("wipe", Self::Wipe),
        ("blend", Self::Blend),
        ("diff", Self::Diff),
    ];
}

impl Named for Fit {
    const NAMES: &[(&str, Self)] = &[
        ("letterbox", Self::Letterbox),
        ("stretch", Self::Stretch),
        ("crop", Self::Crop),
    ];
}

impl Named for DataType {
    const NAMES: &[(&str, Self)] = &[("f32", Self::F32), ("f16", Self::F16), ("u8", Self::U8)];
}

impl Named for Order {
    const NAMES: &[(&str, Self)] = &[("nchw", Self::Nchw), ("nhwc", Self::Nhwc)];
}

impl Named for Channels {
    const NAMES: &[(&str, Self)] = &[("rgb", Self::Rgb), ("bgr", Self::Bgr)];
}

impl Named for Resize {
    const NAMES: &[(&str, Self)] = &[("antialias", Self::Antialias), ("bilinear", Self::Bilinear)];
}
