//! `synccompositor` beside `compositor`, in the same pipelines.

use gst::prelude::*;
use gst_controller::prelude::*;

use crate::support::{self, TestPipeline, millis, video_info};

/// The scalers differ a little at the pictures' edges, and the blends in their rounding. So one
/// byte in `BYTES_PER_OUTLIER` may differ by more than `MAX_DIFFERENCE`.
const MAX_DIFFERENCE: u8 = 4;
const BYTES_PER_OUTLIER: usize = 200;

/// Two gradients of different sizes and rates, of which the second is on top and ends first.
#[derive(Debug, Clone, Copy)]
struct Case<'a> {
    format: &'a str,
    properties: &'a str,
    /// That of the second input.
    pixel_aspect: &'a str,
}

impl Case<'_> {
    fn pipeline(&self, element: &str) -> TestPipeline {
        let Self {
            format,
            properties,
            pixel_aspect,
        } = self;
        let caps = format!("video/x-raw,format={format}");
        TestPipeline::launch(&format!(
            "{element} name=e sink_1::repeat-after-eos=true {properties} \
                 ! {caps} ! appsink name=out_0 sync=false \
             videotestsrc num-buffers=4 pattern=gradient \
                 foreground-color=0xffe0a030 background-color=0xff2040c0 \
                 ! {caps},width=96,height=64,framerate=20/1 ! e.sink_0 \
             videotestsrc num-buffers=2 pattern=gradient \
                 foreground-color=0xff30d060 background-color=0xffc03080 \
                 ! {caps},width=48,height=40,framerate=15/1,pixel-aspect-ratio={pixel_aspect} \
                 ! e.sink_1"
        ))
    }

    fn assert_alike(&self) {
        self.assert_alike_after(|_| {});
    }

    /// `prepare` is given each pipeline before that plays.
    fn assert_alike_after(&self, prepare: impl Fn(&TestPipeline)) {
        let play = |element: &str| {
            let pipeline = self.pipeline(element);
            prepare(&pipeline);
            pipeline.play_samples()
        };
        let theirs = play("compositor");
        assert!(!theirs.is_empty(), "{self:?}");

        for backend in ["cpu", "gpu"] {
            let ours = play(&format!("synccompositor backend={backend}"));
            let context = format!("{self:?} on the {backend}");
            assert_eq!(ours.len(), theirs.len(), "{context}");
            for (ours, theirs) in ours.iter().zip(&theirs) {
                assert_same_shape_and_time(ours, theirs, &context);
                assert_similar_pixels(ours, theirs, &context);
            }
        }
    }
}

fn assert_same_shape_and_time(ours: &gst::Sample, theirs: &gst::Sample, context: &str) {
    let our_info = video_info(ours);
    let their_info = video_info(theirs);
    assert_eq!(our_info.width(), their_info.width(), "{context}");
    assert_eq!(our_info.height(), their_info.height(), "{context}");
    assert_eq!(our_info.fps(), their_info.fps(), "{context}");
    assert_eq!(our_info.par(), their_info.par(), "{context}");
    assert_eq!(
        our_info.colorimetry(),
        their_info.colorimetry(),
        "{context}"
    );
    assert_eq!(
        ours.buffer().unwrap().pts(),
        theirs.buffer().unwrap().pts(),
        "{context}"
    );
}

fn assert_similar_pixels(ours: &gst::Sample, theirs: &gst::Sample, context: &str) {
    let has_padding = video_info(ours).format() == gst_video::VideoFormat::Rgbx;
    let ours = support::bytes(ours);
    let theirs = support::bytes(theirs);

    let mut outliers = 0;
    for (index, our_byte) in ours.iter().enumerate() {
        let is_padding = has_padding && index % 4 == 3;
        if !is_padding && our_byte.abs_diff(theirs[index]) > MAX_DIFFERENCE {
            outliers += 1;
        }
    }
    let total = ours.len();
    assert!(
        outliers * BYTES_PER_OUTLIER <= total,
        "{context}: {outliers} of {total} bytes differ"
    );
}

fn assert_placement_matches(format: &str) {
    let with_square_pixels = [
        "",
        "sink_1::xpos=96 sink_1::ypos=8",
        "background=black sink_0::xpos=64 sink_0::ypos=20 sink_1::xpos=13 sink_1::ypos=9",
        "background=white sink_0::xpos=16 sink_1::xpos=-20 sink_1::ypos=-10",
        "sink_1::width=80 sink_1::height=24 sink_1::xpos=48",
        "sink_1::width=0 sink_1::height=60",
        "zero-size-is-unscaled=false sink_1::width=0",
        "sink_1::alpha=0.4 sink_1::xpos=64",
        "sink_1::alpha=0",
        "sink_0::zorder=5 sink_1::xpos=72",
        "sink_1::width=96 sink_1::height=40 sink_1::ypos=40 \
         sink_1::sizing-policy=keep-aspect-ratio",
    ];
    let with_other_pixels = [
        ("sink_1::xpos=32", "2/1"),
        ("sink_1::xpos=6", "20/9"),
        (
            "sink_1::width=48 sink_1::height=64 sink_1::sizing-policy=keep-aspect-ratio",
            "5/3",
        ),
    ];

    let with_square_pixels = with_square_pixels.map(|properties| (properties, "1/1"));
    for (properties, pixel_aspect) in with_square_pixels.into_iter().chain(with_other_pixels) {
        let case = Case {
            format,
            properties,
            pixel_aspect,
        };
        case.assert_alike();
    }
}

#[test]
fn pictures_sizes_and_rates_match_over_a_table_of_settings() {
    assert_placement_matches("I420");
}

#[test]
fn operators_blend_the_same_way() {
    for operator in ["source", "over", "add"] {
        let properties = format!(
            "background=transparent sink_0::alpha=0.6 \
             sink_1::alpha=0.3 sink_1::xpos=32 sink_1::operator={operator}"
        );
        let case = Case {
            format: "BGRA",
            properties: &properties,
            pixel_aspect: "1/1",
        };
        case.assert_alike();
    }
}

#[test]
fn controllers_move_a_pad_the_same_way() {
    let case = Case {
        format: "BGRA",
        properties: "",
        pixel_aspect: "1/1",
    };
    case.assert_alike_after(|pipeline| {
        let path = gst_controller::InterpolationControlSource::new();
        path.set_mode(gst_controller::InterpolationMode::Linear);
        path.set(millis(0), 0.0);
        path.set(millis(200), 40.0);

        let pad = pipeline.element("e").static_pad("sink_1").unwrap();
        let binding = gst_controller::DirectControlBinding::new_absolute(&pad, "xpos", &path);
        pad.add_control_binding(&binding).unwrap();
    });
}

/// The values of the properties that the two compositors share, each after its name.
fn shared_defaults(factory: &str) -> Vec<String> {
    const OF_ELEMENT: &str =
        "background latency ignore-inactive-pads force-live zero-size-is-unscaled max-threads";
    const OF_PAD: &str = "xpos ypos width height alpha zorder operator sizing-policy \
                          repeat-after-eos max-last-buffer-repeat";

    let element = gst::ElementFactory::make(factory).build().unwrap();
    // The second pad shows how `zorder` counts.
    element.request_pad_simple("sink_%u").unwrap();
    let pad = element.request_pad_simple("sink_%u").unwrap();

    let describe =
        |name: &str, value: gst::glib::Value| format!("{name}={}", value.serialize().unwrap());
    let mut defaults = Vec::new();
    for name in OF_ELEMENT.split(' ') {
        defaults.push(describe(name, element.property_value(name)));
    }
    for name in OF_PAD.split(' ') {
        defaults.push(describe(name, pad.property_value(name)));
    }
    defaults
}

#[test]
fn the_defaults_are_the_same() {
    support::init();
    assert_eq!(
        shared_defaults("synccompositor"),
        shared_defaults("compositor")
    );
}

mod slow {
    #[test]
    fn the_table_of_settings_matches_in_the_other_formats() {
        for format in ["NV12", "BGRA", "RGBx"] {
            super::assert_placement_matches(format);
        }
    }
}
