//! Which frames go together, and what is told about them.

use gst::ClockTime;
use gst::prelude::*;

use crate::rig::{self, KINDS, Kind, Rig, caps, expect, source};

/// Frames at these milliseconds from `appsrc`s, numbered by their place in the list.
fn pushed(kind: Kind, options: &str, times: [&[u64]; 2]) -> Rig {
    let rig = Rig::pair(
        kind,
        options,
        [0, 1].map(|input| format!("appsrc name=in_{input} format=time caps={}", caps("25/1"))),
    );
    for (input, times) in times.into_iter().enumerate() {
        let appsrc = rig
            .element(&format!("in_{input}"))
            .downcast::<gst_app::AppSrc>()
            .unwrap();
        rig.pipeline.set_state(gst::State::Paused).unwrap();
        for (number, &millis) in (0..).zip(times) {
            let mut pixels = vec![0; 4 * rig::SIDE * rig::SIDE];
            rig::paint(&mut pixels, number);
            let mut buffer = gst::Buffer::from_mut_slice(pixels);
            buffer.make_mut().set_pts(ClockTime::from_mseconds(millis));
            appsrc.push_buffer(buffer).unwrap();
        }
        appsrc.end_of_stream().unwrap();
    }
    rig
}

#[test]
fn jitter_shifts_no_frame_and_the_match_rules_differ_as_documented() {
    let times: [&[u64]; 2] = [&[0, 40, 80, 120, 160, 200, 240], &[1, 39, 82, 240]];
    for kind in KINDS {
        for (options, second) in [
            ("", [0, 1, 2, 2, 2, 2, 3].map(Some)),
            ("match=nearest", [0, 1, 2, 2, 2, 3, 3].map(Some)),
            (
                "match=previous",
                [None, Some(1), Some(1), Some(2), Some(2), Some(2), Some(3)],
            ),
            (
                "tolerance=50000000",
                [Some(0), Some(1), Some(2), Some(2), None, None, Some(3)],
            ),
        ] {
            assert_eq!(
                pushed(kind, options, times).shown(),
                expect(0..7, |n| [Some(n), second[usize::from(n)]]),
                "{kind:?} {options}"
            );
        }
        let led = [
            (1, [Some(0), Some(0)]),
            (39, [Some(1), Some(1)]),
            (82, [Some(2), Some(2)]),
            (240, [Some(6), Some(3)]),
        ];
        assert_eq!(pushed(kind, "lead=1", times).shown(), led, "{kind:?}");
    }
}

#[test]
fn the_highest_rate_sets_the_pace_and_an_input_may_end_early() {
    for kind in KINDS {
        let sources = || {
            [
                source(0, "25/1", "num-buffers=12"),
                source(1, "25/2", "num-buffers=4"),
            ]
        };
        // As in `compositor`, a pad that has ended is not drawn unless it asks to be.
        let ended = (kind == Kind::Align).then_some(3);
        assert_eq!(
            Rig::pair(kind, "", sources()).shown(),
            expect(0..12, |n| [
                Some(n),
                if n < 8 { Some(n / 2) } else { ended }
            ]),
            "{kind:?}"
        );
        if kind != Kind::Align {
            let repeated = Rig::pair(kind, "sink_1::repeat-after-eos=true", sources()).shown();
            assert_eq!(repeated, expect(0..12, |n| [Some(n), Some((n / 2).min(3))]));
        }
    }
}

#[test]
fn offsets_delay_or_cut_and_are_in_the_records_and_totals() {
    for kind in KINDS {
        let sources = || [0, 1].map(|input| source(input, "25/1", "num-buffers=10"));
        let options = "sink_0::ts-offset=-80000000 sink_1::ts-offset=123000000";
        let last = (kind == Kind::Align).then_some(9);
        let expected = expect(0..13, |n| {
            [if n < 8 { Some(n + 2) } else { last }, n.checked_sub(3)]
        });
        assert_eq!(
            Rig::pair(kind, options, sources()).shown(),
            expected,
            "{kind:?}"
        );

        let rig = Rig::pair(kind, options, sources());
        rig.play().unwrap();
        let samples = rig.samples(0);
        assert_eq!(
            rig::states(samples[0].buffer().unwrap()),
            ["fresh", "missing"]
        );
        let meta =
            gst::meta::CustomMeta::from_buffer(samples[4].buffer().unwrap(), "GstSyncviewSetMeta")
                .unwrap();
        let expected = "input, pad=(string)sink_1, state=(string)fresh, frame=(guint64)1, pts=(guint64)40000000, skew=(gint64)3000000;";
        assert_eq!(
            (
                meta.structure().get("set"),
                rig::inputs(meta.structure())[1].to_string()
            ),
            (Ok(4_u64), expected.to_owned())
        );
        let stats: gst::Structure = rig.element("e").property("stats");
        let totals = ["fresh", "held", "missing"]
            .map(|state| rig::inputs(&stats)[1].get::<u64>(state).unwrap());
        assert_eq!(
            (stats.get("sets"), totals),
            (Ok(13_u64), [10, 0, 3]),
            "{stats}"
        );
    }
}

#[test]
fn a_frame_stays_only_as_long_as_max_last_buffer_repeat_allows() {
    let shown = pushed(
        Kind::Cpu,
        "sink_1::max-last-buffer-repeat=50000000",
        [&[0, 40, 80, 120, 160], &[0, 160]],
    )
    .shown();
    assert_eq!(
        shown[..5],
        expect(0..5, |n| [
            Some(n),
            [Some(0), Some(0), None, None, Some(1)][usize::from(n)]
        ])
    );
}

#[test]
fn syncalign_hands_on_the_inputs_own_memory_of_any_kind_and_a_gap_for_what_is_missing() {
    rig::init();
    let element = gst::ElementFactory::make("syncalign").build().unwrap();
    let [mut camera, mut sensor] = [0, 1].map(|n| {
        element.request_pad_simple(&format!("sink_{n}")).unwrap();
        let mut harness = gst_check::Harness::with_element(
            &element,
            Some(&format!("sink_{n}")),
            Some(&format!("src_{n}")),
        );
        harness.set_live(false);
        harness
    });
    camera.set_src_caps_str("application/x-camera(memory:Elsewhere)");
    sensor.set_src_caps_str("application/x-sensor");
    let push = |harness: &mut gst_check::Harness, millis: u64| {
        let mut buffer = gst::Buffer::with_size(8).unwrap();
        buffer.make_mut().set_pts(ClockTime::from_mseconds(millis));
        harness.push(buffer.clone()).unwrap();
        buffer
    };
    let (first, reading) = (push(&mut camera, 0), push(&mut sensor, 95));
    let second = push(&mut camera, 100);
    assert!(camera.push_event(gst::event::Eos::new()) && sensor.push_event(gst::event::Eos::new()));

    // With no rate in any caps, the lowest pad leads.
    for (got, sent, millis) in [
        (camera.pull(), first, 0),
        (camera.pull(), second, 100),
        (sensor.pull(), reading, 100),
    ] {
        let got = got.unwrap();
        assert_eq!(
            (got.peek_memory(0).as_ptr(), got.pts()),
            (
                sent.peek_memory(0).as_ptr(),
                Some(ClockTime::from_mseconds(millis))
            )
        );
    }
    use gst::EventType::{Caps, Eos, Gap, Segment, StreamStart};
    assert_eq!(
        [(); 5].map(|()| sensor.pull_event().unwrap().type_()),
        [StreamStart, Caps, Segment, Gap, Eos]
    );
}
