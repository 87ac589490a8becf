//! `synccompositor` beside `compositor`, in the same pipelines.

use gst::prelude::*;
use gst_controller::prelude::*;

use crate::rig::{self, Rig};

const UNDER: &str = "videotestsrc num-buffers=4 pattern=gradient foreground-color=0xffe0a030 background-color=0xff2040c0";
const OVER: &str = "videotestsrc num-buffers=2 pattern=gradient foreground-color=0xff30d060 background-color=0xffc03080";

fn pipeline(element: &str, settings: &str, format: &str, over: &str) -> Rig {
    let caps = format!("video/x-raw,format={format}");
    Rig::launch(&format!(
        "{element} name=e {settings} ! {caps} ! appsink name=out_0 sync=false \
         {UNDER} ! {caps},width=96,height=64,framerate=20/1 ! e.sink_0 {OVER} ! {caps},width=48,height=40,framerate=15/1{over} ! e.sink_1"
    ))
}

fn assert_alike(name: &str, make: impl Fn(&str) -> Rig) {
    let output = |element: &str| {
        let rig = make(element);
        rig.play().unwrap();
        rig.samples(0)
    };
    let theirs = output("compositor");
    for backend in ["cpu", "gpu"] {
        let ours = output(&format!("synccompositor backend={backend}"));
        assert_eq!(ours.len(), theirs.len(), "{name}");
        for (ours, theirs) in ours.iter().zip(&theirs) {
            let shape = |sample: &gst::Sample| {
                let info = gst_video::VideoInfo::from_caps(sample.caps().unwrap()).unwrap();
                (
                    info.width(),
                    info.height(),
                    info.fps(),
                    info.par(),
                    info.colorimetry(),
                    sample.buffer().unwrap().pts(),
                )
            };
            assert_eq!(shape(ours), shape(theirs), "{name}");
            let [ours, theirs] = [ours, theirs]
                .map(|sample| sample.buffer().unwrap().map_readable().unwrap().to_vec());
            // The scalers differ a little at the pictures' edges, and the blends in their rounding.
            let counts = |at: &usize| !(name.starts_with("RGBx") && at % 4 == 3);
            let far = (0..ours.len())
                .filter(counts)
                .filter(|&at| ours[at].abs_diff(theirs[at]) > 4)
                .count();
            assert!(
                far * 200 <= ours.len(),
                "{name} on the {backend}: {far} of {} bytes differ",
                ours.len()
            );
        }
    }
}

#[test]
fn pictures_sizes_and_rates_match_over_a_table_of_settings() {
    let stays = "sink_1::repeat-after-eos=true";
    for format in ["I420", "NV12", "BGRA", "RGBx"] {
        for (settings, over) in [
            ("", ""),
            ("sink_1::xpos=96 sink_1::ypos=8", ""),
            (
                "background=black sink_0::xpos=64 sink_0::ypos=20 sink_1::xpos=13 sink_1::ypos=9",
                "",
            ),
            (
                "background=white sink_0::xpos=16 sink_1::xpos=-20 sink_1::ypos=-10",
                "",
            ),
            ("sink_1::width=80 sink_1::height=24 sink_1::xpos=48", ""),
            ("sink_1::width=0 sink_1::height=60", ""),
            ("zero-size-is-unscaled=false sink_1::width=0", ""),
            ("sink_1::alpha=0.4 sink_1::xpos=64", ""),
            ("sink_1::alpha=0", ""),
            ("sink_0::zorder=5 sink_1::xpos=72", ""),
            (
                "sink_1::width=96 sink_1::height=40 sink_1::sizing-policy=keep-aspect-ratio sink_1::ypos=40",
                "",
            ),
            ("sink_1::xpos=32", ",pixel-aspect-ratio=2/1"),
            ("sink_1::xpos=6", ",pixel-aspect-ratio=20/9"),
            (
                "sink_1::width=48 sink_1::height=64 sink_1::sizing-policy=keep-aspect-ratio",
                ",pixel-aspect-ratio=5/3",
            ),
        ] {
            assert_alike(&format!("{format} {settings} {over}"), |element| {
                pipeline(element, &format!("{stays} {settings}"), format, over)
            });
        }
    }
    for operator in ["source", "over", "add"] {
        let settings = format!(
            "background=transparent sink_0::alpha=0.6 sink_1::alpha=0.3 sink_1::xpos=32 sink_1::operator={operator} {stays}"
        );
        assert_alike(operator, |element| pipeline(element, &settings, "BGRA", ""));
    }
}

#[test]
fn controllers_move_a_pad_the_same_way() {
    assert_alike("a moving pad", |element| {
        let rig = pipeline(element, "sink_1::repeat-after-eos=true", "BGRA", "");
        let (pad, path) = (
            rig.element("e").static_pad("sink_1").unwrap(),
            gst_controller::InterpolationControlSource::new(),
        );
        path.set_mode(gst_controller::InterpolationMode::Linear);
        path.set(gst::ClockTime::ZERO, 0.0);
        path.set(gst::ClockTime::from_mseconds(200), 40.0);
        pad.add_control_binding(&gst_controller::DirectControlBinding::new_absolute(
            &pad, "xpos", &path,
        ))
        .unwrap();
        rig
    });
}

#[test]
fn the_defaults_are_the_same() {
    rig::init();
    let defaults = |name: &str| {
        let element = gst::ElementFactory::make(name).build().unwrap();
        let pad = [(); 2].map(|()| element.request_pad_simple("sink_%u").unwrap())[1].clone();
        let of_pad =
            "xpos ypos width height alpha zorder operator sizing-policy repeat-after-eos max-last-buffer-repeat"
                .split(' ');
        let of_element =
            "background latency ignore-inactive-pads force-live zero-size-is-unscaled".split(' ');
        let values = of_pad
            .map(|name| pad.property_value(name))
            .chain(of_element.map(|name| element.property_value(name)));
        values
            .map(|value| value.serialize().unwrap().to_string())
            .collect::<Vec<_>>()
    };
    let (ours, theirs) = (defaults("synccompositor"), defaults("compositor"));
    assert_eq!(ours, theirs);
}
