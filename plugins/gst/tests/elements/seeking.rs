//! Seeks, and queries about position and duration.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, mpsc};

use gst::SeekFlags;
use gst::prelude::*;

use crate::support::{
    FRAME_MILLIS, TIMEOUT, TestPipeline, VIDEO_SUBJECTS, endless_source, expected_sets, millis,
    source, wait_until,
};

#[test]
fn seeks_give_the_pairs_that_playing_gives_at_any_rate() {
    // The first input loses two frames, and the second is ten frames late.
    let offsets = "sink_0::ts-offset=-80000000 sink_1::ts-offset=400000000";
    let frames = |set: u8| [Some(set + 2), set.checked_sub(10)];
    // Some of these begin before the second input does.
    let seeks = [
        (1.0, 2000..2400),
        (1.0, 200..800),
        (2.0, 1000..1400),
        (0.5, 240..600),
        (-1.0, 800..1200),
        (1.0, 0..600),
    ];

    for subject in VIDEO_SUBJECTS {
        let pipeline = TestPipeline::with_two_inputs(subject, offsets, [0, 1].map(endless_source));
        for (rate, range) in seeks.clone() {
            pipeline.set_state(gst::State::Paused);
            pipeline.seek(rate, range.clone());

            let sets = (range.start / FRAME_MILLIS) as u8..(range.end / FRAME_MILLIS) as u8;
            let mut expected = expected_sets(sets, frames);
            if rate < 0.0 {
                expected.reverse();
            }
            assert_eq!(
                pipeline.play_sets(),
                expected,
                "{subject:?} at {rate} over {range:?}"
            );
        }
    }
}

#[test]
fn two_branches_of_one_source_keep_their_offset_through_a_seek() {
    for subject in VIDEO_SUBJECTS {
        let branches = [
            format!("{} ! tee name=t ! queue", endless_source(0)),
            "t. ! queue".to_owned(),
        ];
        let five_frames_late = "sink_1::ts-offset=200000000";
        let pipeline = TestPipeline::with_two_inputs(subject, five_frames_late, branches);
        pipeline.set_state(gst::State::Paused);
        pipeline.seek(1.0, 2000..3000);

        // The source obeys one seek only, so one branch lacks the first or last five frames of
        // sets 50 to 74.
        let expected = expected_sets(55..70, |set| [Some(set), Some(set - 5)]);
        assert_eq!(pipeline.play_sets()[5..20], expected, "{subject:?}");
    }
}

#[test]
fn position_duration_and_seeking_are_answered_for_the_whole() {
    for subject in VIDEO_SUBJECTS {
        // The first input lasts 3 s. The second lasts 2.4 s, but begins a second late.
        let sources = [source(0, 75), source(1, 60)];
        let pipeline =
            TestPipeline::with_two_inputs(subject, "sink_1::ts-offset=1000000000", sources);
        pipeline.set_state(gst::State::Paused);
        let src_pad = pipeline.element("e").src_pads().remove(0);
        assert_eq!(src_pad.query_duration(), Some(millis(3400)), "{subject:?}");

        let mut seeking = gst::query::Seeking::new(gst::Format::Time);
        assert!(src_pad.query(&mut seeking), "{subject:?}");
        let (is_seekable, _start, _end) = seeking.result();
        assert!(is_seekable, "{subject:?}");

        // The range has one set, so the position cannot run further ahead than its end.
        pipeline.seek(1.0, 2000..2040);
        assert_eq!(src_pad.query_position(), Some(millis(2040)), "{subject:?}");
    }
}

#[test]
fn offsets_apply_afresh_after_a_stop() {
    for subject in VIDEO_SUBJECTS {
        let sources = [source(0, 20), source(1, 10)];
        let pipeline =
            TestPipeline::with_two_inputs(subject, "sink_1::ts-offset=400000000", sources);
        pipeline.set_state(gst::State::Paused);
        pipeline.seek(1.0, 600..800);
        pipeline.set_state(gst::State::Ready);

        let expected = expected_sets(0..20, |set| [Some(set), set.checked_sub(10)]);
        assert_eq!(pipeline.play_sets(), expected, "{subject:?}");
    }
}

/// Keeps the first seek from the second source until the other has finished its segment. Gives
/// whether the pipeline had announced the end by then.
fn delay_second_seek(pipeline: &TestPipeline) -> mpsc::Receiver<bool> {
    let (sender, receiver) = mpsc::channel();
    let seek_count = Arc::new(AtomicU32::new(0));
    let has_finished = Arc::new(AtomicBool::new(false));
    for name in ["numbered_0", "numbered_1"] {
        let sender = sender.clone();
        let seek_count = seek_count.clone();
        let has_finished = has_finished.clone();
        let bus = pipeline.bus();
        let pad = pipeline.element(name).static_pad("src").unwrap();
        pad.add_probe(gst::PadProbeType::EVENT_BOTH, move |_, info| {
            match info.event().unwrap().type_() {
                gst::EventType::SegmentDone => has_finished.store(true, SeqCst),
                gst::EventType::Seek if seek_count.fetch_add(1, SeqCst) == 1 => {
                    assert!(wait_until(|| has_finished.load(SeqCst)));
                    let message = bus.pop_filtered(&[gst::MessageType::SegmentDone]);
                    sender.send(message.is_some()).unwrap();
                }
                _ => {}
            }
            gst::PadProbeReturn::Ok
        });
    }
    receiver
}

#[test]
fn a_segment_loops_without_a_flush_and_without_a_gap_in_running_time() {
    for subject in VIDEO_SUBJECTS {
        let pipeline = TestPipeline::with_two_inputs(subject, "", [0, 1].map(endless_source));
        pipeline.set_state(gst::State::Paused);
        let was_announced_early = delay_second_seek(&pipeline);
        pipeline.send_seek(1.0, SeekFlags::FLUSH | SeekFlags::SEGMENT, 1000..1400);
        pipeline.set_state(gst::State::Playing);

        assert_eq!(was_announced_early.try_recv(), Ok(false), "{subject:?}");
        let message = pipeline
            .bus()
            .timed_pop_filtered(TIMEOUT, &[gst::MessageType::SegmentDone]);
        assert!(message.is_some(), "{subject:?}");

        pipeline.send_seek(1.0, SeekFlags::empty(), 1000..1400);
        let twice = expected_sets((25..35).chain(25..35), |set| [Some(set); 2]);
        assert_eq!(pipeline.play_sets(), twice, "{subject:?}");
    }
}
