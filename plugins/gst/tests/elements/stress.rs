//! Seeks, pad changes and state changes in any order.
//!
//! The environment variable `SEED` chooses other rounds.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};

use fastrand::Rng;
use gst::prelude::*;
use gst::{ClockTime, SeekFlags, SeekType, State};

use crate::infer::{MEANS, ModelFile};
use crate::support::{self, Subject, TIMEOUT, TestPipeline, VIDEO_SUBJECTS, frame_caps, millis};

const MAX_BRANCHES: usize = 4;
/// How often the stream is checked, and how many buffers must then come out.
const ROUNDS_PER_CHECK: usize = 5;
const BUFFERS_PER_CHECK: u64 = 12;

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// One input of the element.
struct Branch {
    source: gst::Element,
    pad: gst::Pad,
    /// Only `syncalign` has one for each input.
    sink: Option<gst::Element>,
}

struct ChangingPipeline {
    inner: TestPipeline,
    branches: Vec<Branch>,
    /// The buffers that have reached any sink.
    buffer_count: Arc<AtomicU64>,
    /// `syncinfer` loads it again whenever its pads change.
    model: Option<ModelFile>,
}

impl ChangingPipeline {
    fn new(subject: Subject) -> Self {
        let element = subject.description();
        let description = match subject {
            Subject::Align => format!("pipeline.( {element} )"),
            _ => format!("pipeline.( {element} ! fakesink name=sink )"),
        };
        let this = Self {
            inner: TestPipeline::launch(&description),
            branches: Vec::new(),
            buffer_count: Arc::default(),
            model: (subject == Subject::Infer).then(|| ModelFile::new(MEANS)),
        };
        if let Some(model) = &this.model {
            let path = model.path();
            this.inner.element("e").set_property("model", path.to_str());
        }
        if subject != Subject::Align {
            this.count_buffers(&this.inner.element("sink"));
        }
        this
    }

    fn pipeline(&self) -> &gst::Pipeline {
        &self.inner.pipeline
    }

    fn count_buffers(&self, sink: &gst::Element) {
        let buffer_count = self.buffer_count.clone();
        let pad = sink.static_pad("sink").unwrap();
        pad.add_probe(gst::PadProbeType::BUFFER, move |_, _| {
            buffer_count.fetch_add(1, Ordering::SeqCst);
            gst::PadProbeReturn::Ok
        });
    }

    fn add_branch(&mut self, rng: &mut Rng) {
        let caps = frame_caps(pick(rng, &["25/1", "30/1", "7/1"]));
        let description = format!("videotestsrc ! {caps} ! queue max-size-buffers=2");
        let source = gst::parse::bin_from_description(&description, true).unwrap();
        let source: gst::Element = source.upcast();

        let element = self.inner.element("e");
        let pad = element.request_pad_simple("sink_%u").unwrap();
        let offset_step = millis(50).nseconds() as i64;
        pad.set_property("ts-offset", rng.i64(-3..3) * offset_step);
        let own_output = element.static_pad(&pad.name().replace("sink", "src"));
        let sink = own_output.map(|src_pad| self.add_sink(&src_pad));

        self.pipeline().add(&source).unwrap();
        source.static_pad("src").unwrap().link(&pad).unwrap();
        source.sync_state_with_parent().unwrap();
        self.branches.push(Branch { source, pad, sink });
    }

    fn add_sink(&self, src_pad: &gst::Pad) -> gst::Element {
        let sink = gst::ElementFactory::make("fakesink").build().unwrap();
        self.count_buffers(&sink);
        self.pipeline().add(&sink).unwrap();
        src_pad.link(&sink.static_pad("sink").unwrap()).unwrap();
        sink.sync_state_with_parent().unwrap();
        sink
    }

    fn remove_branch(&mut self, index: usize) {
        let Branch { source, pad, sink } = self.branches.remove(index);
        // An unlinked source would fail the pipeline, so its buffers are dropped from here on.
        let source_pad = source.static_pad("src").unwrap();
        source_pad.add_probe(gst::PadProbeType::BUFFER, |_, _| gst::PadProbeReturn::Drop);
        // Its thread may be waiting in the element, and could not be stopped there.
        pad.send_event(gst::event::FlushStart::new());
        stop(&source);

        self.inner.element("e").release_request_pad(&pad);
        if let Some(sink) = sink {
            stop(&sink);
            self.pipeline().remove(&sink).unwrap();
        }
        self.pipeline().remove(&source).unwrap();
    }

    /// Makes one random change, and says which.
    fn change(&mut self, rng: &mut Rng) -> String {
        match rng.u8(..7) {
            0 if self.branches.len() < MAX_BRANCHES => {
                self.add_branch(rng);
                "add".to_owned()
            }
            1 if self.branches.len() > 1 => {
                self.remove_branch(rng.usize(..self.branches.len()));
                "remove".to_owned()
            }
            2 | 3 => {
                let state = pick(
                    rng,
                    &[State::Ready, State::Paused, State::Playing, State::Playing],
                );
                self.pipeline().set_state(state).unwrap();
                format!("{state:?}")
            }
            _ => {
                let rate = pick(rng, &[1.0, 1.0, 2.0, 0.5]);
                let start = millis(rng.u64(..5000));
                let set = SeekType::Set;
                // A pipeline that is not running refuses, which is no fault.
                let result =
                    self.pipeline()
                        .seek(rate, SeekFlags::FLUSH, set, start, set, ClockTime::NONE);
                format!("seek {result:?}")
            }
        }
    }

    fn assert_flows(&self) {
        self.pipeline().set_state(State::Playing).unwrap();
        let goal = self.buffer_count.load(Ordering::SeqCst) + BUFFERS_PER_CHECK;
        let has_flowed = support::wait_until(|| {
            if self.buffer_count.load(Ordering::SeqCst) >= goal {
                return true;
            }
            self.assert_no_error();
            false
        });
        assert!(has_flowed, "the stream has stopped");
    }

    fn assert_no_error(&self) {
        let Some(error) = self.inner.bus().pop_filtered(&[gst::MessageType::Error]) else {
            return;
        };
        // A source may complain of the way in which it was taken out.
        let is_from_pipeline = error
            .src()
            .is_some_and(|src| src.has_as_ancestor(self.pipeline()));
        assert!(!is_from_pipeline, "{error:?}");
    }
}

/// Stops an element, whatever its pipeline does.
fn stop(element: &gst::Element) {
    element.set_locked_state(true);
    element.set_state(State::Null).unwrap();
}

/// Makes random changes on another thread, so that this one can report a deadlock.
fn assert_survives(subject: Subject, seed: u64, round_count: usize) {
    let (sender, receiver) = mpsc::channel();
    let worker = std::thread::spawn(move || {
        let mut rng = Rng::with_seed(seed);
        let mut pipeline = ChangingPipeline::new(subject);
        pipeline.add_branch(&mut rng);
        pipeline.add_branch(&mut rng);
        for round in 0..round_count {
            if round % ROUNDS_PER_CHECK == 0 {
                pipeline.assert_flows();
            }
            sender.send(pipeline.change(&mut rng)).unwrap();
        }
        pipeline.assert_flows();
    });

    // The worker's own timeout comes first, since its message says more.
    let mut changes = Vec::new();
    let is_deadlocked = loop {
        match receiver.recv_timeout((2 * TIMEOUT).into()) {
            Ok(change) => changes.push(change),
            Err(error) => break error == RecvTimeoutError::Timeout,
        }
    };

    let round = changes.len();
    let last_changes = &changes[round.saturating_sub(ROUNDS_PER_CHECK + 1)..];
    assert!(
        !is_deadlocked && worker.join().is_ok(),
        "{subject:?}, seed {seed}, round {round}, after {last_changes:?}"
    );
}

fn assert_video_subjects_survive(round_count: usize) {
    let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap());
    for subject in VIDEO_SUBJECTS {
        assert_survives(subject, seed, round_count);
    }
}

/// The leaks tracer has to be there from the start, and sees every thread. So the test of this name
/// runs itself again, in a process of its own.
fn assert_nothing_leaks(test_name: &str, round_count: usize) {
    const SEED: u64 = 2;

    if std::env::var("GST_TRACERS").as_deref() != Ok("leaks") {
        let output = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", test_name])
            .env("GST_TRACERS", "leaks")
            .output()
            .unwrap();
        let stdout = String::from_utf8_lossy(&output.stdout);
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success() && stdout.contains("1 passed"),
            "{stdout}{stderr}"
        );
        return;
    }

    for subject in VIDEO_SUBJECTS
        .into_iter()
        .chain([Subject::Tensor, Subject::Infer])
    {
        assert_survives(subject, SEED, round_count);
    }
    assert_eq!(
        gst::active_tracers().len(),
        1,
        "the leaks tracer is not installed"
    );

    // The tracer reports leaks at this point by a warning, which is fatal.
    // SAFETY: nothing uses GStreamer afterwards, because this is the process's only test.
    unsafe { gst::deinit() };
}

#[test]
fn thirty_seeded_rounds_never_hang() {
    assert_video_subjects_survive(30);
}

#[test]
fn nothing_leaks_in_fifteen_rounds() {
    assert_nothing_leaks("stress::nothing_leaks_in_fifteen_rounds", 15);
}

mod slow {
    use super::*;

    #[test]
    fn two_hundred_seeded_rounds_never_hang() {
        assert_video_subjects_survive(200);
    }

    #[test]
    fn nothing_leaks_in_sixty_rounds() {
        assert_nothing_leaks("stress::slow::nothing_leaks_in_sixty_rounds", 60);
    }
}
