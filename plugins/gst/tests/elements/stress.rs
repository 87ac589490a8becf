//! Seeks, pad changes and state changes in any order.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use gst::prelude::*;
use gst::{ClockTime, SeekFlags, SeekType, State};

use crate::rig::{self, KINDS, Kind, Rig, caps};

struct Branch {
    source: gst::Element,
    pad: gst::Pad,
    sink: Option<gst::Element>,
}

struct Stressed {
    rig: Rig,
    branches: Vec<Branch>,
    buffers: Arc<AtomicU64>,
}

impl Stressed {
    fn new(kind: Kind) -> Self {
        let output = if kind == Kind::Align {
            ""
        } else {
            "! fakesink name=sink"
        };
        let rig = Rig::launch(&format!("pipeline.( {} {output} )", kind.element()));
        let this = Self {
            rig,
            branches: Vec::new(),
            buffers: Arc::default(),
        };
        this.rig
            .pipeline
            .by_name("sink")
            .inspect(|sink| this.count(sink));
        this
    }

    fn count(&self, sink: &gst::Element) {
        let buffers = self.buffers.clone();
        sink.static_pad("sink")
            .unwrap()
            .add_probe(gst::PadProbeType::BUFFER, move |_, _| {
                buffers.fetch_add(1, Ordering::SeqCst);
                gst::PadProbeReturn::Ok
            });
    }

    fn add(&mut self, rng: &mut fastrand::Rng) {
        let description = format!(
            "videotestsrc ! {} ! queue max-size-buffers=2",
            caps(["25/1", "30/1", "7/1"][rng.usize(..3)])
        );
        let source: gst::Element = gst::parse::bin_from_description(&description, true)
            .unwrap()
            .upcast();
        let element = self.rig.element("e");
        let pad = element.request_pad_simple("sink_%u").unwrap();
        pad.set_property("ts-offset", rng.i64(-3..3) * 50_000_000);
        let sink = element
            .static_pad(&pad.name().replace("sink", "src"))
            .map(|src| {
                let sink = gst::ElementFactory::make("fakesink").build().unwrap();
                self.count(&sink);
                self.rig.pipeline.add(&sink).unwrap();
                src.link(&sink.static_pad("sink").unwrap()).unwrap();
                sink.sync_state_with_parent().unwrap();
                sink
            });
        self.rig.pipeline.add(&source).unwrap();
        source.static_pad("src").unwrap().link(&pad).unwrap();
        source.sync_state_with_parent().unwrap();
        self.branches.push(Branch { source, pad, sink });
    }

    fn remove(&mut self, index: usize) {
        let Branch { source, pad, sink } = self.branches.remove(index);
        // An unlinked source would fail the pipeline.
        source
            .static_pad("src")
            .unwrap()
            .add_probe(gst::PadProbeType::BUFFER, |_, _| gst::PadProbeReturn::Drop);
        pad.send_event(gst::event::FlushStart::new());
        source.set_locked_state(true);
        source.set_state(State::Null).unwrap();
        self.rig.element("e").release_request_pad(&pad);
        for element in sink.iter().chain([&source]) {
            element.set_locked_state(true);
            element.set_state(State::Null).unwrap();
            self.rig.pipeline.remove(element).unwrap();
        }
    }

    fn round(&mut self, rng: &mut fastrand::Rng) -> String {
        let pipeline = self.rig.pipeline.clone();
        match rng.u8(..7) {
            0 if self.branches.len() < 4 => {
                self.add(rng);
                "add".into()
            }
            1 if self.branches.len() > 1 => {
                self.remove(rng.usize(..self.branches.len()));
                "remove".into()
            }
            2 | 3 => {
                let state =
                    [State::Ready, State::Paused, State::Playing, State::Playing][rng.usize(..4)];
                pipeline.set_state(state).unwrap();
                format!("{state:?}")
            }
            _ => {
                let (rate, start) = (
                    [1.0, 1.0, 2.0, 0.5][rng.usize(..4)],
                    ClockTime::from_mseconds(rng.u64(..5000)),
                );
                // A pipeline that is not running refuses, which is no fault.
                let done = pipeline.seek(
                    rate,
                    SeekFlags::FLUSH,
                    SeekType::Set,
                    start,
                    SeekType::Set,
                    ClockTime::NONE,
                );
                format!("seek {done:?}")
            }
        }
    }

    fn assert_flows(&self) {
        self.rig.pipeline.set_state(State::Playing).unwrap();
        let (goal, began) = (self.buffers.load(Ordering::SeqCst) + 12, Instant::now());
        while self.buffers.load(Ordering::SeqCst) < goal {
            let error = self
                .rig
                .pipeline
                .bus()
                .unwrap()
                .pop_filtered(&[gst::MessageType::Error]);
            // A source may complain of the way that it was taken out.
            let error = error.filter(|error| {
                error
                    .src()
                    .is_some_and(|source| source.has_as_ancestor(&self.rig.pipeline))
            });
            assert!(
                error.is_none() && began.elapsed() < Duration::from_secs(30),
                "the stream has stopped: {error:?}"
            );
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

fn survive(kind: Kind, seed: u64, rounds: usize) {
    let (report, reports) = mpsc::channel();
    let worker = std::thread::spawn(move || {
        let (mut rng, mut stressed) = (fastrand::Rng::with_seed(seed), Stressed::new(kind));
        (0..2).for_each(|_| stressed.add(&mut rng));
        for round in 0..rounds {
            if round % 5 == 0 {
                stressed.assert_flows();
            }
            report.send(stressed.round(&mut rng)).unwrap();
        }
        stressed.assert_flows();
    });
    let done: Vec<_> =
        std::iter::from_fn(|| reports.recv_timeout(rig::PATIENCE.into()).ok()).collect();
    let stopped = reports.try_recv() == Err(mpsc::TryRecvError::Disconnected);
    assert!(
        stopped && worker.join().is_ok(),
        "{kind:?}, seed {seed}, round {}, after {:?}",
        done.len(),
        &done[done.len().saturating_sub(6)..]
    );
}

/// `SEED` chooses other rounds.
#[test]
fn two_hundred_seeded_rounds_never_hang() {
    KINDS.into_iter().for_each(|kind| {
        survive(
            kind,
            std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap()),
            200,
        )
    });
}

/// The tracer has to be there from the start and sees every thread, so this runs again in a process of its own.
#[test]
fn nothing_leaks() {
    if std::env::var("GST_TRACERS").as_deref() != Ok("leaks") {
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        let output = again
            .args(["--exact", "stress::nothing_leaks"])
            .env("GST_TRACERS", "leaks")
            .output()
            .unwrap();
        let log = String::from_utf8_lossy(&output.stdout);
        return assert!(
            output.status.success() && log.contains("1 passed"),
            "{log}{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
    KINDS
        .into_iter()
        .chain([Kind::Tensor])
        .for_each(|kind| survive(kind, 2, 60));
    assert_eq!(
        gst::active_tracers().len(),
        1,
        "the leaks tracer is not installed"
    );
    // SAFETY: this is the process's only test, and it has finished. Leaks are reported by a warning, which is fatal.
    unsafe { gst::deinit() };
}
