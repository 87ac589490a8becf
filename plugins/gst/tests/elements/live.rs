//! Live inputs under a test clock.

use gst::ClockTime;
use gst::prelude::*;
use gst_check::Harness;

use crate::rig::{self, KINDS, Kind, caps};

/// A harness for each of two inputs. The first one's test clock drives the element.
fn harnesses(kind: Kind, options: &str) -> [Harness; 2] {
    rig::init();
    let element = gst::parse::launch(&format!("{} {options}", kind.element())).unwrap();
    let pads = [0, 1].map(|n| {
        element
            .request_pad_simple(&format!("sink_{n}"))
            .unwrap()
            .name()
    });
    let outputs = if kind == Kind::Align {
        [Some("src_0"), Some("src_1")]
    } else {
        [Some("src"), None]
    };
    let mut harnesses = [0, 1].map(|n| Harness::with_element(&element, Some(&pads[n]), outputs[n]));
    harnesses[0].use_testclock();
    harnesses
        .iter_mut()
        .for_each(|harness| harness.set_src_caps_str(&caps("25/1")));
    harnesses
}

fn push(harness: &mut Harness, number: u64) {
    let mut pixels = vec![0; 4 * rig::SIDE * rig::SIDE];
    rig::paint(&mut pixels, number);
    let mut buffer = gst::Buffer::from_mut_slice(pixels);
    buffer
        .make_mut()
        .set_pts(ClockTime::from_mseconds(40 * number));
    buffer.make_mut().set_duration(ClockTime::from_mseconds(40));
    harness.push(buffer).unwrap();
}

/// Lets the clock reach the element's next deadline, which has to be this many milliseconds.
fn reach(harness: &Harness, millis: u64) {
    let (clock, deadline) = (
        harness.testclock().unwrap(),
        ClockTime::from_mseconds(millis),
    );
    let began = std::time::Instant::now();
    while clock.peek_id_count() == 0 || clock.next_entry_time() != Some(deadline) {
        assert!(
            began.elapsed() < rig::PATIENCE.into(),
            "it waits for {:?}, not {deadline}",
            clock.next_entry_time()
        );
        std::thread::yield_now();
    }
    clock.set_time(deadline);
    clock.process_next_clock_id();
}

#[test]
fn output_keeps_its_pace_while_an_input_is_absent_late_or_dead_and_takes_it_back() {
    // Whether the second input delivers each frame in time, and what that makes of it.
    let story = [
        (false, "missing"),
        (false, "missing"),
        (true, "fresh"),
        (true, "fresh"),
        (false, "held"),
        (false, "missing"),
        (true, "fresh"),
    ];
    for kind in KINDS {
        let [mut steady, mut flaky] = harnesses(kind, "latency=60000000 tolerance=50000000");
        for (number, (delivers, state)) in (0..).zip(story) {
            push(&mut steady, number);
            // A whole set leaves at once. Another waits for one frame and the latency.
            if delivers {
                push(&mut flaky, number)
            } else {
                reach(&steady, 40 * number + 100)
            }
            let buffer = steady.pull().unwrap();
            assert_eq!(
                buffer.pts(),
                Some(ClockTime::from_mseconds(40 * number)),
                "{kind:?}"
            );
            assert_eq!(
                rig::states(&buffer),
                ["fresh", state],
                "{kind:?}, set {number}"
            );
        }
        assert_eq!(
            steady.query_latency(),
            Some(ClockTime::from_mseconds(100)),
            "{kind:?}"
        );
    }
}

#[test]
fn a_pad_that_never_had_a_buffer_can_be_ignored() {
    let [mut steady, _silent] = harnesses(Kind::Cpu, "ignore-inactive-pads=true");
    push(&mut steady, 0);
    reach(&steady, 40);
    for number in 0..4 {
        assert_eq!(rig::states(&steady.pull().unwrap()), ["fresh", "missing"]);
        push(&mut steady, number + 1);
    }
    steady.push_event(gst::event::Eos::new());
    assert_eq!(
        std::iter::from_fn(|| steady.pull_until_eos().unwrap()).count(),
        1
    );
}

#[test]
fn force_live_runs_with_no_input_at_all() {
    rig::init();
    let element = gst::ElementFactory::make("synccompositor")
        .property("force-live", true)
        .build()
        .unwrap();
    let mut harness = Harness::with_element(&element, None, Some("src"));
    harness.set_sink_caps_str(&caps("25/1"));
    harness.play();
    for number in 0..3 {
        reach(&harness, 40 * number + 40);
        assert_eq!(
            harness.pull().unwrap().pts(),
            Some(ClockTime::from_mseconds(40 * number))
        );
    }
}
