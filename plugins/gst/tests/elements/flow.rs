//! Caps that change, QoS, outputs that block, and errors.

use gst::prelude::*;

use crate::support::{
    RATE, Subject, TestPipeline, VIDEO_SUBJECTS, endless_source, expected_sets, frame_caps,
    link_inputs, millis, source, video_info,
};

#[test]
fn caps_change_with_the_frame_that_they_belong_to() {
    // Three frames at half the rate last for six sets.
    let part = |side: u32| {
        format!(
            "videotestsrc num-buffers=3 \
             ! video/x-raw,format=RGBx,width={side},height={side},framerate=25/2 ! c."
        )
    };
    for subject in VIDEO_SUBJECTS {
        let growing = format!("concat name=c {} {} c.", part(16), part(32));
        let pipeline = TestPipeline::with_two_inputs(subject, "", [growing, source(1, 12)]);

        let mut heights = Vec::new();
        for sample in pipeline.play_samples() {
            let info = video_info(&sample);
            assert_eq!(sample.buffer().unwrap().size(), info.size(), "{subject:?}");
            heights.push(info.height());
        }
        assert_eq!(heights, [[16; 6], [32; 6]].concat(), "{subject:?}");
    }
}

/// Tells the compositor that the buffer at 200 ms was 100 ms late.
pub fn report_lateness(pipeline: &TestPipeline) {
    let lateness_nanos = millis(100).nseconds() as i64;
    let qos = gst::event::Qos::new(gst::QOSType::Underflow, 2.0, lateness_nanos, millis(200));
    let src_pad = pipeline.element("e").static_pad("src").unwrap();
    assert!(src_pad.send_event(qos));
}

#[test]
fn sets_that_would_be_late_are_dropped_whole() {
    let sources = [source(0, 20), source(1, 20)];
    let pipeline = TestPipeline::with_two_inputs(Subject::CpuCompositor, "", sources);
    pipeline.set_state(gst::State::Paused);
    report_lateness(&pipeline);

    // Set 0 has left for the preroll. Skipping twice the lateness leads to 400 ms, or set 10.
    let kept = [0].into_iter().chain(10..20);
    assert_eq!(
        pipeline.play_sets(),
        expected_sets(kept, |set| [Some(set); 2])
    );
    assert_eq!(pipeline.stats().get("dropped"), Ok(9_u64));
}

#[test]
fn an_output_that_waits_for_another_does_not_stop_syncalign() {
    let inputs = link_inputs([source(0, 30), source(1, 30)]);
    // An encoder keeps gaps to itself, so the second sink cannot preroll before its first frame,
    // which is ten sets after the first sink's.
    let outputs = "e.src_0 ! jpegenc ! fakesink e.src_1 ! jpegenc ! fakesink";
    let pipeline = TestPipeline::launch(&format!(
        "syncalign name=e sink_1::ts-offset=400000000 {inputs} {outputs}"
    ));
    pipeline.play().unwrap();
    assert_eq!(pipeline.stats().get("sets"), Ok(40_u64));
}

/// The error of a pipeline whose second input is a `fakesrc` that claims to be video.
fn error_with_fake_input(subject: Subject, options: &str) -> String {
    let fake = format!("fakesrc sizetype=fixed {options} ! {}", frame_caps(RATE));
    let pipeline = TestPipeline::with_two_inputs(subject, "", [endless_source(0), fake]);
    pipeline.play().unwrap_err()
}

#[test]
fn an_input_that_is_not_in_time_is_an_error() {
    for subject in VIDEO_SUBJECTS {
        let error = error_with_fake_input(subject, "sizemax=1024 format=bytes");
        assert!(
            error.starts_with("sink_1: its segment is not in time"),
            "{subject:?}: {error}"
        );
    }
}

#[test]
fn a_buffer_that_is_too_small_is_an_error() {
    let options = "sizemax=100 format=time datarate=2500";
    let error = error_with_fake_input(Subject::CpuCompositor, options);
    assert!(
        error.starts_with("sink_1: a buffer of 100 bytes does not hold"),
        "{error}"
    );
}

#[test]
fn an_hdr_output_is_an_error() {
    let pipeline = TestPipeline::launch(
        "videotestsrc ! synccompositor ! video/x-raw,format=I420,colorimetry=bt2100-pq ! fakesink",
    );
    let error = pipeline.play().unwrap_err();
    assert!(error.starts_with("only SDR can be drawn"), "{error}");
}

#[test]
fn syncalign_with_no_output_linked_is_an_error() {
    let pipeline = TestPipeline::launch(&format!("{} ! syncalign", endless_source(0)));
    // The element and the source both post one, in either order.
    assert!(pipeline.play().is_err());
}
