//! Formats, strides, colorimetry and orientation.

use gst::prelude::*;

use crate::rig::{self, Rig};

const COLOUR: [u8; 3] = [200, 90, 40];

/// The first frame that a description gives, in RGBA.
fn first_frame(description: &str) -> Vec<u8> {
    let rig = Rig::launch(&format!(
        "{description} ! videoconvert ! video/x-raw,format=RGBA ! appsink name=out_0"
    ));
    rig.play()
        .unwrap_or_else(|error| panic!("{description}: {error}"));
    rig.samples(0)[0]
        .buffer()
        .unwrap()
        .map_readable()
        .unwrap()
        .to_vec()
}

fn assert_flat(input: &str, backend: &str, output: &str) {
    let flat = "videotestsrc num-buffers=1 pattern=solid-color foreground-color=0xffc85a28 ! video/x-raw,format=RGBA,width=38,height=22";
    let pixels = first_frame(&format!(
        "{flat} ! videoconvert dither=none ! video/x-raw,{input} ! synccompositor backend={backend} ! video/x-raw,{output}"
    ));
    let wrong = pixels.chunks(4).find(|pixel| {
        pixel
            .iter()
            .zip(COLOUR)
            .any(|(got, wanted)| got.abs_diff(wanted) > 4)
    });
    assert_eq!(wrong, None, "{input} to {output} on the {backend}");
}

#[test]
fn every_format_in_the_templates_keeps_its_colour() {
    rig::init();
    let formats = |pad: &str| -> Vec<String> {
        let template = gst::ElementFactory::make("synccompositor")
            .build()
            .unwrap()
            .pad_template(pad)
            .unwrap();
        template
            .caps()
            .structure(0)
            .unwrap()
            .get::<gst::List>("format")
            .unwrap()
            .iter()
            .map(|name| name.get().unwrap())
            .collect()
    };
    let (inputs, outputs) = (formats("sink_%u"), formats("src"));
    assert!(
        [
            "I420",
            "NV12",
            "P010_10LE",
            "I422_10LE",
            "Y444",
            "YUY2",
            "RGB",
            "GRAY8"
        ]
        .iter()
        .all(|name| inputs.contains(&(*name).into()))
    );
    for (n, input) in inputs
        .iter()
        .enumerate()
        .filter(|(_, name)| !name.starts_with("GRAY"))
    {
        for backend in ["cpu", "gpu"] {
            assert_flat(
                &format!("format={input}"),
                backend,
                &format!("format={}", outputs[n % outputs.len()]),
            );
        }
    }
}

#[test]
fn colorimetry_is_converted() {
    // BT.601 limited, BT.709 limited and BT.709 full range.
    let all =
        ["bt601", "bt709", "1:3:5:1"].map(|name| format!("format=I420,colorimetry=(string){name}"));
    for (input, output) in all
        .iter()
        .flat_map(|input| all.iter().map(move |output| (input, output)))
    {
        assert_flat(input, "cpu", output);
    }
}

#[test]
fn orientation_tags_turn_the_picture_as_videoflip_does() {
    for tag in [
        "rotate-90",
        "rotate-180",
        "rotate-270",
        "flip-rotate-0",
        "flip-rotate-90",
        "flip-rotate-180",
        "flip-rotate-270",
    ] {
        let source = format!(
            "videotestsrc num-buffers=1 ! video/x-raw,format=RGBA,width=40,height=24 ! taginject tags=image-orientation={tag}"
        );
        assert!(
            first_frame(&format!("{source} ! synccompositor"))
                == first_frame(&format!("{source} ! videoflip video-direction=auto")),
            "{tag}"
        );
    }
}

#[test]
fn strides_and_offsets_come_from_the_video_meta() {
    for backend in ["cpu", "gpu"] {
        let caps =
            "video/x-raw,format=GRAY8,width=4,height=2,framerate=25/1,colorimetry=(string)1:4:0:0";
        let rig = Rig::launch(&format!(
            "appsrc name=in format=time caps={caps} ! synccompositor backend={backend} ! video/x-raw,format=RGBA ! appsink name=out_0"
        ));
        let mut buffer = gst::Buffer::from_mut_slice([
            9, 9, 9, 10, 20, 30, 40, 9, 9, 9, 50, 60, 70, 80, 9, 9, 9,
        ]);
        let writable = buffer.make_mut();
        writable.set_pts(gst::ClockTime::ZERO);
        gst_video::VideoMeta::add_full(
            writable,
            gst_video::VideoFrameFlags::empty(),
            gst_video::VideoFormat::Gray8,
            4,
            2,
            &[3],
            &[7],
        )
        .unwrap();
        let appsrc = rig.element("in").downcast::<gst_app::AppSrc>().unwrap();
        rig.pipeline.set_state(gst::State::Paused).unwrap();
        appsrc
            .push_buffer(buffer)
            .and_then(|_| appsrc.end_of_stream())
            .unwrap();
        rig.play().unwrap();
        let reds: Vec<_> = rig.samples(0)[0]
            .buffer()
            .unwrap()
            .map_readable()
            .unwrap()
            .iter()
            .copied()
            .step_by(4)
            .collect();
        assert_eq!(reds, [10, 20, 30, 40, 50, 60, 70, 80], "{backend}");
    }
}

#[test]
fn labels_are_drawn_when_asked_for() {
    let frame = |labels: bool| {
        first_frame(&format!(
            "videotestsrc num-buffers=1 pattern=blue ! synccompositor labels={labels}"
        ))
    };
    let has_text = |pixels: Vec<u8>| pixels.chunks(4).any(|pixel| pixel[0] > 180);
    assert_eq!(
        [false, true].map(|labels| has_text(frame(labels))),
        [false, true]
    );
}
