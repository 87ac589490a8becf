//! Formats, strides, colorimetry, orientation and labels.

use crate::support::{self, TestPipeline};

const BACKENDS: [&str; 2] = ["cpu", "gpu"];
/// The input formats that the manual promises, and a few more of each layout.
const COMMON_FORMATS: [&str; 8] = [
    "I420",
    "NV12",
    "P010_10LE",
    "I422_10LE",
    "Y444",
    "YUY2",
    "RGB",
    "RGB10A2_LE",
];

/// The first frame that a description gives, in RGBA.
fn first_frame(description: &str) -> Vec<u8> {
    let pipeline = TestPipeline::launch(&format!(
        "{description} ! videoconvert ! video/x-raw,format=RGBA ! appsink name=out_0 sync=false"
    ));
    support::bytes(&pipeline.play_samples()[0])
}

/// Sends one flat colour through the compositor. `input` and `output` are fields of caps.
fn assert_keeps_colour(input: &str, backend: &str, output: &str) {
    const COLOUR: [u8; 3] = [0xc8, 0x5a, 0x28];
    // Each of the three conversions rounds.
    const MAX_ERROR: u8 = 4;

    // The width is no multiple of four, so that rows are padded.
    let pixels = first_frame(&format!(
        "videotestsrc num-buffers=1 pattern=solid-color foreground-color=0xffc85a28 \
         ! video/x-raw,format=RGBA,width=38,height=22 \
         ! videoconvert dither=none ! video/x-raw,{input} \
         ! synccompositor backend={backend} ! video/x-raw,{output}"
    ));
    let is_wrong = |pixel: &&[u8]| {
        std::iter::zip(*pixel, COLOUR).any(|(got, wanted)| got.abs_diff(wanted) > MAX_ERROR)
    };
    assert_eq!(
        pixels.chunks(4).find(is_wrong),
        None,
        "{input} to {output} on the {backend}"
    );
}

/// Tries each format on both back ends, with the same formats in reverse order as outputs.
fn assert_formats_keep_colour(formats: &[impl std::fmt::Display]) {
    for (input, output) in formats.iter().zip(formats.iter().rev()) {
        for backend in BACKENDS {
            assert_keeps_colour(
                &format!("format={input}"),
                backend,
                &format!("format={output}"),
            );
        }
    }
}

#[test]
fn common_formats_are_offered_and_keep_their_colour() {
    let offered = support::template_formats("synccompositor", "sink_%u");
    for format in COMMON_FORMATS.into_iter().chain(["GRAY8"]) {
        assert!(offered.iter().any(|name| name == format), "{format}");
    }
    assert_formats_keep_colour(&COMMON_FORMATS);
}

#[test]
fn colorimetry_is_converted() {
    // BT.601 limited, BT.709 limited and BT.709 full range.
    let colorimetries = ["bt601", "bt709", "1:3:5:1"];
    let fields = colorimetries.map(|name| format!("format=I420,colorimetry=(string){name}"));
    for input in &fields {
        for output in &fields {
            assert_keeps_colour(input, "cpu", output);
        }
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
            "videotestsrc num-buffers=1 ! video/x-raw,format=RGBA,width=40,height=24 \
             ! taginject tags=image-orientation={tag}"
        );
        let ours = first_frame(&format!("{source} ! synccompositor"));
        let theirs = first_frame(&format!("{source} ! videoflip video-direction=auto"));
        assert!(ours == theirs, "{tag}");
    }
}

/// Two rows of four grey pixels, 10 to 80, with three bytes of padding before, between and after.
fn padded_frame() -> gst::Buffer {
    const OFFSET: usize = 3;
    const STRIDE: i32 = 7;

    let bytes = vec![9, 9, 9, 10, 20, 30, 40, 9, 9, 9, 50, 60, 70, 80, 9, 9, 9];
    let mut buffer = support::buffer_at(gst::ClockTime::ZERO, bytes);
    let flags = gst_video::VideoFrameFlags::empty();
    let format = gst_video::VideoFormat::Gray8;
    gst_video::VideoMeta::add_full(buffer.make_mut(), flags, format, 4, 2, &[OFFSET], &[STRIDE])
        .unwrap();
    buffer
}

#[test]
fn strides_and_offsets_come_from_the_video_meta() {
    // In full range, grey values reach the output unchanged.
    let caps = "video/x-raw,format=GRAY8,width=4,height=2,framerate=25/1,\
                colorimetry=(string)1:4:0:0";
    for backend in BACKENDS {
        let pipeline = TestPipeline::launch(&format!(
            "appsrc name=in format=time caps={caps} ! synccompositor backend={backend} \
             ! video/x-raw,format=RGBA ! appsink name=out_0 sync=false"
        ));
        pipeline.feed("in", [padded_frame()]);

        let pixels = support::bytes(&pipeline.play_samples()[0]);
        let reds: Vec<u8> = pixels.into_iter().step_by(4).collect();
        assert_eq!(reds, [10, 20, 30, 40, 50, 60, 70, 80], "{backend}");
    }
}

#[test]
fn labels_are_drawn_when_asked_for() {
    // On a blue picture, only the white of text has much red in it.
    let has_text = |options: &str| {
        let source = "videotestsrc num-buffers=1 pattern=blue";
        let pixels = first_frame(&format!("{source} ! synccompositor {options}"));
        pixels.chunks(4).any(|pixel| pixel[0] > 180)
    };
    assert!(!has_text("labels=false"));
    assert!(has_text("labels=true"));
}

mod slow {
    use super::*;

    #[test]
    fn every_format_in_the_templates_keeps_its_colour() {
        let mut formats = support::template_formats("synccompositor", "sink_%u");
        // Some formats have too few colours for this.
        formats.retain(|name| {
            let format = gst_video::VideoFormat::from_string(name);
            let info = gst_video::VideoFormatInfo::from_format(format);
            !info.is_gray() && !info.has_palette() && info.depth()[0] >= 8
        });
        assert!(formats.len() >= 100, "{formats:?}");
        assert_formats_keep_colour(&formats);
    }
}
