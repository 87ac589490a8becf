//! Seeks, queries, changing caps, QoS and errors.

use gst::prelude::*;
use gst::{ClockTime, SeekFlags, SeekType};

use crate::rig::{KINDS, Kind, PATIENCE, Rig, caps, expect, source};

fn seek(rig: &Rig, rate: f64, start: u64, stop: u64) {
    let [start, stop] = [start, stop].map(ClockTime::from_mseconds);
    rig.pipeline
        .seek(
            rate,
            SeekFlags::FLUSH | SeekFlags::KEY_UNIT,
            SeekType::Set,
            start,
            SeekType::Set,
            stop,
        )
        .unwrap();
    rig.settle();
}

#[test]
fn seeks_give_the_pairs_that_playing_gives_at_any_rate() {
    for kind in KINDS {
        let rig = Rig::pair(
            kind,
            "sink_0::ts-offset=-80000000 sink_1::ts-offset=400000000",
            [0, 1].map(|input| source(input, "25/1", "")),
        );
        rig.set_state(gst::State::Paused);
        let frames = |n: u8| [Some(n + 2), n.checked_sub(10)];
        for (rate, start, stop) in [
            (1.0, 2000, 2400),
            (1.0, 200, 800),
            (2.0, 1000, 1400),
            (0.5, 240, 600),
            (-1.0, 800, 1200),
            (1.0, 0, 600),
        ] {
            seek(&rig, rate, start, stop);
            let mut expected = expect((start / 40) as u8..(stop / 40) as u8, frames);
            if rate < 0.0 {
                expected.reverse();
            }
            assert_eq!(rig.shown(), expected, "{kind:?} at {rate} from {start}");
            rig.set_state(gst::State::Paused);
        }
    }
}

#[test]
fn two_branches_of_one_source_keep_their_offset_through_a_seek() {
    for kind in KINDS {
        let branches = [
            format!("{} ! tee name=t ! queue", source(0, "25/1", "")),
            "t. ! queue".to_owned(),
        ];
        let rig = Rig::pair(kind, "sink_1::ts-offset=200000000", branches);
        rig.set_state(gst::State::Paused);
        seek(&rig, 1.0, 2000, 3000);
        // The source obeys one seek only, so one branch lacks the first or last five frames.
        assert_eq!(
            rig.shown()[5..20],
            expect(55..70, |n| [Some(n), Some(n - 5)]),
            "{kind:?}"
        );
    }
}

#[test]
fn position_duration_and_seeking_are_answered_for_the_whole() {
    for kind in KINDS {
        let rig = Rig::pair(
            kind,
            "sink_1::ts-offset=1000000000",
            [
                source(0, "25/1", "num-buffers=75"),
                source(1, "25/1", "num-buffers=60"),
            ],
        );
        rig.set_state(gst::State::Paused);
        let src = rig.element("e").src_pads().remove(0);
        assert_eq!(
            src.query_duration(),
            Some(ClockTime::from_mseconds(3400)),
            "{kind:?}"
        );
        let mut seeking = gst::query::Seeking::new(gst::Format::Time);
        assert!(src.query(&mut seeking) && seeking.result().0);
        seek(&rig, 1.0, 2000, 2040);
        assert_eq!(
            src.query_position(),
            Some(ClockTime::from_mseconds(2040)),
            "{kind:?}"
        );
    }
}

#[test]
fn caps_change_with_the_frame_that_they_belong_to() {
    for kind in KINDS {
        let half = |side: usize| {
            format!(
                "videotestsrc num-buffers=3 ! video/x-raw,format=RGBx,width={side},height={side},framerate=25/2 ! c."
            )
        };
        let growing = format!("concat name=c {} {} c.", half(16), half(32));
        let rig = Rig::pair(kind, "", [growing, source(1, "25/1", "num-buffers=12")]);
        rig.play().unwrap();
        let height = |sample: &gst::Sample| {
            let info = gst_video::VideoInfo::from_caps(sample.caps().unwrap()).unwrap();
            assert_eq!(sample.buffer().unwrap().size(), info.size());
            info.height()
        };
        assert_eq!(
            rig.samples(0).iter().map(height).collect::<Vec<_>>(),
            [[16; 6], [32; 6]].concat(),
            "{kind:?}"
        );
    }
}

#[test]
fn sets_that_would_be_late_are_dropped_whole() {
    let rig = Rig::pair(
        Kind::Cpu,
        "",
        [0, 1].map(|input| source(input, "25/1", "num-buffers=20")),
    );
    rig.set_state(gst::State::Paused);
    let late = gst::event::Qos::new(
        gst::QOSType::Underflow,
        2.0,
        100_000_000,
        ClockTime::from_mseconds(200),
    );
    assert!(rig.element("e").static_pad("src").unwrap().send_event(late));
    assert_eq!(
        rig.shown(),
        expect([0].into_iter().chain(10..20), |n| [Some(n); 2])
    );
    assert_eq!(
        rig.element("e")
            .property::<gst::Structure>("stats")
            .get("dropped"),
        Ok(9_u64)
    );
}

#[test]
fn failures_are_bus_errors_with_a_reason() {
    let broken = |options: &str| {
        [
            source(0, "25/1", ""),
            format!("fakesrc sizetype=fixed {options} ! {}", caps("25/1")),
        ]
    };
    for kind in KINDS {
        let bytes = Rig::pair(kind, "", broken("sizemax=1024 format=bytes"))
            .play()
            .unwrap_err();
        assert!(
            bytes.starts_with("sink_1: its segment is not in time"),
            "{kind:?}: {bytes}"
        );
    }
    let short = Rig::pair(
        Kind::Cpu,
        "",
        broken("sizemax=100 format=time datarate=2500"),
    )
    .play()
    .unwrap_err();
    assert!(
        short.starts_with("sink_1: a buffer of 100 bytes does not hold"),
        "{short}"
    );
    let hdr = Rig::launch(
        "videotestsrc ! synccompositor ! video/x-raw,format=I420,colorimetry=bt2100-pq ! fakesink",
    )
    .play()
    .unwrap_err();
    assert!(hdr.starts_with("only SDR can be drawn"), "{hdr}");
    assert!(
        Rig::launch(&format!("{} ! syncalign", source(0, "25/1", "")))
            .play()
            .is_err()
    );
}

#[test]
fn an_output_that_waits_for_another_does_not_stop_syncalign() {
    let inputs = format!(
        "{} ! e.sink_0 {} ! e.sink_1",
        source(0, "25/1", "num-buffers=30"),
        source(1, "25/1", "num-buffers=30")
    );
    // An encoder keeps gaps to itself, so the second sink cannot preroll before its first frame.
    let outputs = "e.src_0 ! jpegenc ! fakesink e.src_1 ! jpegenc ! fakesink";
    Rig::launch(&format!(
        "syncalign name=e sink_1::ts-offset=400000000 {inputs} {outputs}"
    ))
    .play()
    .unwrap();
}

#[test]
fn a_segment_loops_without_a_flush_and_without_a_gap_in_running_time() {
    for kind in KINDS {
        let rig = Rig::pair(kind, "", [0, 1].map(|input| source(input, "25/1", "")));
        rig.set_state(gst::State::Paused);
        let [start, stop] = [1000, 1400].map(ClockTime::from_mseconds);
        let seek = |flags| {
            rig.pipeline
                .seek(1.0, flags, SeekType::Set, start, SeekType::Set, stop)
                .unwrap()
        };
        // The pipeline's message comes early if one source fits the segment in its queue before the other is sought.
        let (tell, done) = std::sync::mpsc::channel();
        for (input, tell) in [(0, tell.clone()), (1, tell)] {
            let pad = rig
                .element(&format!("numbered_{input}"))
                .static_pad("src")
                .unwrap();
            pad.add_probe(gst::PadProbeType::EVENT_DOWNSTREAM, move |_, info| {
                if info.event().unwrap().type_() == gst::EventType::SegmentDone {
                    tell.send(()).unwrap();
                }
                gst::PadProbeReturn::Ok
            });
        }
        seek(SeekFlags::FLUSH | SeekFlags::SEGMENT);
        rig.set_state(gst::State::Playing);
        (0..2).for_each(|_| done.recv_timeout(PATIENCE.into()).unwrap());
        assert!(
            rig.pipeline
                .bus()
                .unwrap()
                .timed_pop_filtered(PATIENCE, &[gst::MessageType::SegmentDone])
                .is_some()
        );
        seek(SeekFlags::empty());
        assert_eq!(
            rig.shown(),
            expect((25..35).chain(25..35), |n| [Some(n); 2]),
            "{kind:?}"
        );
    }
}
