//! Live inputs under a test clock.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gst::prelude::*;
use gst_check::Harness;

use crate::support::{
    self, FRAME_MILLIS, RATE, Subject, VIDEO_SUBJECTS, frame_caps, frame_time, millis, states,
};

/// A harness for each of an element's two inputs.
pub struct LiveInputs {
    /// This one also has the first output, and the test clock that drives the element.
    pub first: Harness,
    pub second: Harness,
}

impl LiveInputs {
    pub fn new(subject: Subject, options: &str) -> Self {
        support::init();
        let element = gst::parse::launch(&format!("{} {options}", subject.description())).unwrap();
        element.request_pad_simple("sink_0").unwrap();
        element.request_pad_simple("sink_1").unwrap();

        let [first_output, second_output] = match subject {
            Subject::Align => [Some("src_0"), Some("src_1")],
            _ => [Some("src"), None],
        };
        let mut first = Harness::with_element(&element, Some("sink_0"), first_output);
        let mut second = Harness::with_element(&element, Some("sink_1"), second_output);
        first.use_testclock();
        first.set_src_caps_str(&frame_caps(RATE));
        second.set_src_caps_str(&frame_caps(RATE));
        Self { first, second }
    }
}

pub fn push_frame(harness: &mut Harness, number: u64) {
    let mut buffer = support::numbered_frame(number, frame_time(number));
    buffer.make_mut().set_duration(millis(FRAME_MILLIS));
    harness.push(buffer).unwrap();
}

/// Waits until the element waits for this deadline, and then lets the clock reach it.
pub fn reach_deadline(harness: &Harness, deadline_millis: u64) {
    let clock = harness.testclock().unwrap();
    let deadline = millis(deadline_millis);
    let is_waiting = || clock.peek_id_count() > 0 && clock.next_entry_time() == Some(deadline);
    assert!(
        support::wait_until(is_waiting),
        "it waits for {:?}, not {deadline}",
        clock.next_entry_time()
    );
    clock.set_time(deadline);
    clock.process_next_clock_id();
}

#[test]
fn output_keeps_its_pace_while_an_input_is_absent_late_or_dead_and_takes_it_back() {
    // A set waits for one frame and the latency. The tolerance lets a frame be held only once.
    const MAX_WAIT_MILLIS: u64 = FRAME_MILLIS + 60;
    let options = "latency=60000000 tolerance=50000000";
    // The second input's state in each set. It delivers only the frames that are to be fresh.
    let second_states = [
        "missing", "missing", "fresh", "fresh", "held", "missing", "fresh",
    ];

    for subject in VIDEO_SUBJECTS {
        let mut inputs = LiveInputs::new(subject, options);
        for (number, state) in (0_u64..).zip(second_states) {
            push_frame(&mut inputs.first, number);
            if state == "fresh" {
                // A whole set leaves at once, while the clock stands still.
                push_frame(&mut inputs.second, number);
            } else {
                reach_deadline(&inputs.first, FRAME_MILLIS * number + MAX_WAIT_MILLIS);
            }

            let buffer = inputs.first.pull().unwrap();
            assert_eq!(buffer.pts(), Some(frame_time(number)), "{subject:?}");
            assert_eq!(
                states(&buffer),
                ["fresh", state],
                "{subject:?}, set {number}"
            );
        }
        assert_eq!(
            inputs.first.query_latency(),
            Some(millis(MAX_WAIT_MILLIS)),
            "{subject:?}"
        );
    }
}

#[test]
fn each_round_of_latency_queries_asks_an_input_once_and_gets_its_latest_answer() {
    let mut inputs = LiveInputs::new(Subject::Align, "");
    let query_count = Arc::new(AtomicUsize::new(0));
    let counter = query_count.clone();
    let input = inputs.second.srcpad().unwrap();
    let before_answer = gst::PadProbeType::QUERY_UPSTREAM | gst::PadProbeType::PUSH;
    input.add_probe(before_answer, move |_, info| {
        if let Some(gst::QueryView::Latency(_)) = info.query().map(|query| query.view()) {
            counter.fetch_add(1, Ordering::SeqCst);
        }
        gst::PadProbeReturn::Ok
    });

    for (round, upstream_millis) in (1..).zip([100, 300, 20]) {
        inputs.second.set_upstream_latency(millis(upstream_millis));
        for output in [&inputs.first, &inputs.second] {
            let expected = millis(upstream_millis + FRAME_MILLIS);
            assert_eq!(output.query_latency(), Some(expected));
        }
        assert_eq!(query_count.load(Ordering::SeqCst), round);
    }
}

#[test]
fn a_pad_that_never_had_a_buffer_can_be_ignored() {
    let mut inputs = LiveInputs::new(Subject::CpuCompositor, "ignore-inactive-pads=true");
    let active = &mut inputs.first;

    // Only the first set waits for the silent pad. After that, the clock stands still.
    push_frame(active, 0);
    reach_deadline(active, FRAME_MILLIS);
    for number in 1..=4 {
        assert_eq!(states(&active.pull().unwrap()), ["fresh", "missing"]);
        push_frame(active, number);
    }

    // Nor does the silent pad keep the output from ending, after the set of the last frame.
    active.push_event(gst::event::Eos::new());
    let remaining = std::iter::from_fn(|| active.pull_until_eos().unwrap());
    assert_eq!(remaining.count(), 1);
}

#[test]
fn force_live_runs_with_no_input_at_all() {
    support::init();
    let element = gst::ElementFactory::make("synccompositor")
        .property("force-live", true)
        .build()
        .unwrap();
    let mut harness = Harness::with_element(&element, None, Some("src"));
    harness.set_sink_caps_str(&frame_caps(RATE));
    harness.play();

    for number in 0..3_u64 {
        reach_deadline(&harness, FRAME_MILLIS * (number + 1));
        assert_eq!(harness.pull().unwrap().pts(), Some(frame_time(number)));
    }
}
