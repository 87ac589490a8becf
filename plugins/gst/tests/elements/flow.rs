//! Caps that change, QoS, outputs that block, and errors.

use gst::prelude::*;

use crate::support::{
    RATE, Subject, TestPipeline, VIDEO_SUBJECTS, bytes, endless_source, expected_sets, frame_caps,
    frame_time, link_inputs, millis, source, source_with, video_info,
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

#[test]
fn every_frame_gets_a_set_of_its_own_when_the_rate_changes() {
    // The later changes fall between two sets of the new rate.
    let parts = [(30, 30), (60, 60), (25, 11), (60, 9), (10, 3)];
    let mut sources = String::new();
    let mut expected = Vec::new();
    for (index, (rate, count)) in parts.into_iter().enumerate() {
        let source = source_with(index, &format!("{rate}/1"), &format!("num-buffers={count}"));
        sources += &format!(" {source} ! c.");
        expected.extend(0..count);
    }

    for element in ["synccompositor", "syncalign"] {
        let pipeline = TestPipeline::launch(&format!(
            "concat name=c ! {element} ! appsink name=out_0 sync=false {sources}"
        ));
        let samples = pipeline.play_samples();
        let shown: Vec<u8> = samples.iter().map(|sample| bytes(sample)[0]).collect();
        assert_eq!(shown, expected, "{element}");

        for pair in samples.windows(2) {
            let [earlier, later] = [0, 1].map(|index| pair[index].buffer().unwrap());
            let end = earlier.pts().opt_add(earlier.duration());
            assert_eq!(end, later.pts(), "{element}");
        }
    }
}

#[test]
fn a_lost_frame_leaves_the_one_before_on_show() {
    for subject in VIDEO_SUBJECTS {
        let pipeline = TestPipeline::with_two_inputs(subject, "", [source(0, 5), source(1, 5)]);
        let pad = pipeline.element("numbered_1").static_pad("src").unwrap();
        pad.add_probe(gst::PadProbeType::BUFFER, |pad, info| {
            if info.buffer().unwrap().offset() != 2 {
                return gst::PadProbeReturn::Ok;
            }
            let gap = gst::event::Gap::builder(frame_time(2_u8))
                .duration(frame_time(1_u8))
                .gap_flags(gst::GapFlags::DATA);
            assert!(pad.push_event(gap.build()));
            gst::PadProbeReturn::Drop
        });

        let second = [0, 1, 1, 3, 4];
        let expected = expected_sets(0..5, |set| [Some(set), Some(second[usize::from(set)])]);
        assert_eq!(pipeline.play_sets(), expected, "{subject:?}");
    }
}

#[test]
fn a_source_of_bytes_is_not_offered_an_empty_pool() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let frame_bytes = 16 * 16 * 4;
    std::fs::write(&file, vec![9; 10 * frame_bytes]).unwrap();
    for element in ["synccompositor", "synctensor"] {
        // The queue keeps the parser from pulling.
        let pipeline = TestPipeline::launch(&format!(
            "filesrc location={} ! queue ! rawvideoparse width=16 height=16 format=rgbx \
             ! {element} ! appsink name=out_0 sync=false",
            file.path().display()
        ));
        assert_eq!(pipeline.play_samples().len(), 10, "{element}");
    }
}
