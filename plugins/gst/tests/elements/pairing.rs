//! Which frames go together, and what the records and totals say about them.

use gst::prelude::*;
use gst_check::Harness;

use crate::support::{
    self, RATE, ShownSet, Subject, TestPipeline, VIDEO_SUBJECTS, expected_sets, frame_caps, millis,
    source, source_with,
};

/// Plays two inputs with frames at these milliseconds, numbered by their place in the list.
fn play_frames_at(subject: Subject, options: &str, times: [&[u64]; 2]) -> Vec<ShownSet> {
    let appsrc = |input| {
        format!(
            "appsrc name=in_{input} format=time caps={}",
            frame_caps(RATE)
        )
    };
    let pipeline = TestPipeline::with_two_inputs(subject, options, [0, 1].map(appsrc));
    for (input, times) in times.into_iter().enumerate() {
        let frames = (0..).zip(times);
        let frames = frames.map(|(number, &time)| support::numbered_frame(number, millis(time)));
        pipeline.feed(&format!("in_{input}"), frames);
    }
    pipeline.play_sets()
}

const STEADY: &[u64] = &[0, 40, 80, 120, 160, 200, 240];
/// Three frames that are a millisecond or two off, and one after a dropout.
const JITTERY: &[u64] = &[1, 39, 82, 240];

#[test]
fn jitter_shifts_no_frame_and_the_match_rules_differ_as_documented() {
    // The jittery input's frame in each set.
    let cases = [
        ("", [0, 1, 2, 2, 2, 2, 3].map(Some)),
        // At 200 ms, the frame after the dropout is the closer one.
        ("match=nearest", [0, 1, 2, 2, 2, 3, 3].map(Some)),
        // The frames at 1 and 82 ms are just too late for their sets.
        (
            "match=previous",
            [None, Some(1), Some(1), Some(2), Some(2), Some(2), Some(3)],
        ),
        // The frame at 82 ms is too old from 160 ms on.
        (
            "tolerance=50000000",
            [Some(0), Some(1), Some(2), Some(2), None, None, Some(3)],
        ),
    ];
    for subject in VIDEO_SUBJECTS {
        for (options, second) in cases {
            let shown = play_frames_at(subject, options, [STEADY, JITTERY]);
            let expected = expected_sets(0..7, |set| [Some(set), second[usize::from(set)]]);
            assert_eq!(shown, expected, "{subject:?} {options}");
        }
    }
}

#[test]
fn a_leading_pad_has_a_set_at_each_of_its_frames() {
    let set = |pts_millis, frames: [u8; 2]| ShownSet {
        pts_millis,
        frames: frames.map(Some),
    };
    let expected = [
        set(1, [0, 0]),
        set(39, [1, 1]),
        set(82, [2, 2]),
        set(240, [6, 3]),
    ];
    for subject in VIDEO_SUBJECTS {
        let shown = play_frames_at(subject, "lead=1", [STEADY, JITTERY]);
        assert_eq!(shown, expected, "{subject:?}");
    }
}

/// What shows of an input that has ended. As in `compositor`, a compositor's pad is then not drawn
/// unless it asks to be.
fn after_end(subject: Subject, last_frame: u8) -> Option<u8> {
    (subject == Subject::Align).then_some(last_frame)
}

#[test]
fn the_highest_rate_sets_the_pace_and_an_input_may_end_early() {
    // Four frames at half the rate last for eight of the twelve sets.
    let sources = || [source(0, 12), source_with(1, "25/2", "num-buffers=4")];

    for subject in VIDEO_SUBJECTS {
        let shown = TestPipeline::with_two_inputs(subject, "", sources()).play_sets();
        let expected = expected_sets(0..12, |set| match set {
            0..8 => [Some(set), Some(set / 2)],
            _ => [Some(set), after_end(subject, 3)],
        });
        assert_eq!(shown, expected, "{subject:?}");
    }

    for subject in [Subject::CpuCompositor, Subject::GpuCompositor] {
        let options = "sink_1::repeat-after-eos=true";
        let shown = TestPipeline::with_two_inputs(subject, options, sources()).play_sets();
        let expected = expected_sets(0..12, |set| [Some(set), Some((set / 2).min(3))]);
        assert_eq!(shown, expected, "{subject:?}");
    }
}

/// Ten frames each. The first input loses two, and the second is three frames and 3 ms late.
fn with_offsets(subject: Subject) -> TestPipeline {
    let offsets = "sink_0::ts-offset=-80000000 sink_1::ts-offset=123000000";
    TestPipeline::with_two_inputs(subject, offsets, [source(0, 10), source(1, 10)])
}

#[test]
fn offsets_delay_an_input_or_cut_off_its_head() {
    for subject in VIDEO_SUBJECTS {
        let expected = expected_sets(0..13, |set| match set {
            0..8 => [Some(set + 2), set.checked_sub(3)],
            _ => [after_end(subject, 9), Some(set - 3)],
        });
        assert_eq!(with_offsets(subject).play_sets(), expected, "{subject:?}");
    }
}

#[test]
fn offsets_are_in_the_records_and_totals() {
    for subject in VIDEO_SUBJECTS {
        let pipeline = with_offsets(subject);
        let samples = pipeline.play_samples();
        assert_eq!(
            support::states(samples[0].buffer().unwrap()),
            ["fresh", "missing"]
        );

        let record = support::record(samples[4].buffer().unwrap());
        assert_eq!(record.get("set"), Ok(4_u64));
        assert_eq!(
            support::inputs(&record)[1].to_string(),
            "input, pad=(string)sink_1, state=(string)fresh, frame=(guint64)1, \
             pts=(guint64)40000000, skew=(gint64)3000000;"
        );

        let stats = pipeline.stats();
        assert_eq!(stats.get("sets"), Ok(13_u64), "{stats}");
        let second = &support::inputs(&stats)[1];
        let counts = ["fresh", "held", "missing"].map(|state| second.get::<u64>(state).unwrap());
        assert_eq!(counts, [10, 0, 3], "{stats}");
    }
}

#[test]
fn a_frame_stays_only_as_long_as_max_last_buffer_repeat_allows() {
    let options = "sink_1::max-last-buffer-repeat=50000000";
    let times: [&[u64]; 2] = [&[0, 40, 80, 120, 160], &[0, 160]];
    let shown = play_frames_at(Subject::CpuCompositor, options, times);

    // The frames have no duration, so the first may stay until 50 ms.
    let second = [Some(0), Some(0), None, None, Some(1)];
    let expected = expected_sets(0..5, |set| [Some(set), second[usize::from(set)]]);
    assert_eq!(shown[..5], expected);
}

/// A harness around one stream of a `syncalign`.
fn stream_harness(element: &gst::Element, number: u32) -> Harness {
    let sink_name = format!("sink_{number}");
    let src_name = format!("src_{number}");
    element.request_pad_simple(&sink_name).unwrap();
    let mut harness = Harness::with_element(element, Some(&sink_name), Some(&src_name));
    harness.set_live(false);
    harness
}

/// Pushes a small buffer, and returns it.
fn push_at(harness: &mut Harness, time_millis: u64) -> gst::Buffer {
    let buffer = support::buffer_at(millis(time_millis), vec![0; 8]);
    harness.push(buffer.clone()).unwrap();
    buffer
}

#[track_caller]
fn assert_next_shares_memory(harness: &mut Harness, sent: &gst::Buffer, pts_millis: u64) {
    let received = harness.pull().unwrap();
    assert_eq!(
        received.peek_memory(0).as_ptr(),
        sent.peek_memory(0).as_ptr()
    );
    assert_eq!(received.pts(), Some(millis(pts_millis)));
}

#[test]
fn syncalign_hands_on_the_inputs_own_memory_of_any_kind_and_a_gap_for_what_is_missing() {
    use gst::EventType::{Caps, Eos, Gap, Segment, StreamStart};

    support::init();
    let element = gst::ElementFactory::make("syncalign").build().unwrap();
    let mut camera = stream_harness(&element, 0);
    let mut sensor = stream_harness(&element, 1);
    camera.set_src_caps_str("application/x-camera(memory:Elsewhere)");
    sensor.set_src_caps_str("application/x-sensor");

    let first_frame = push_at(&mut camera, 0);
    let reading = push_at(&mut sensor, 95);
    let second_frame = push_at(&mut camera, 100);
    assert!(camera.push_event(gst::event::Eos::new()));
    assert!(sensor.push_event(gst::event::Eos::new()));

    // With no rate in any caps, the lowest pad leads. The sensor is missing from the first set.
    assert_next_shares_memory(&mut camera, &first_frame, 0);
    assert_next_shares_memory(&mut camera, &second_frame, 100);
    assert_next_shares_memory(&mut sensor, &reading, 100);
    for expected in [StreamStart, Caps, Segment, Gap, Eos] {
        assert_eq!(sensor.pull_event().unwrap().type_(), expected);
    }
}
