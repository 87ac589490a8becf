//! A model on a session.
//!
//! Decoding, batching, the model and the consumer each have their own threads, and so overlap:
//!
//! ```text
//! session ─▶ batch thread ─▶ model thread ─▶ consumer
//!                 ▲               │
//!                 └─ used inputs ─┘
//! ```
//!
//! Each thread ends when one of its channels is closed, so dropping the consumer's end stops all.

use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::plan::FeedingPlan;
use super::prepare::{InputPreparer, PreparedInputs};
use super::runner::ModelRunner;
use super::{Feed, Model, ModelOptions, Prediction, Value, model_error};
use crate::{ErrorKind, Frame, FrameSet, Result, Session};

/// The sets that may wait between one thread and the next.
const QUEUE_LENGTH: usize = 1;

type SetOutcome = Result<(FrameSet, Result<Prediction>)>;

/// A set on its way to the model.
struct BatchedSet {
    set: FrameSet,
    inputs: PreparedInputs,
    /// Whether the inputs could be filled. They are passed on in any case, to be used again.
    filled: Result<()>,
}

impl Model {
    /// Opens a model for a session's inputs, whose names are those of their files without the
    /// extension. Fails if they do not fit its inputs.
    pub fn open(options: &ModelOptions, session: &Session) -> Result<Self> {
        let mut feeds = Vec::new();
        for (input, info) in session.inputs().enumerate() {
            let name = info.path.file_stem().unwrap_or_default().to_string_lossy();
            feeds.push(match &info.video {
                Some(video) => {
                    Feed::video(name, video.format.display_size()).on_device(video.device.is_some())
                }
                None => Feed::tensor(name, &session.tensor_shape(input).unwrap_or_default()),
            });
        }
        Self::open_for(options, &feeds)
    }

    /// Runs it on one set of the session that it was opened for.
    pub fn predict(&mut self, set: &FrameSet) -> Result<Prediction> {
        self.predict_from(&values_of(set))
    }

    /// Runs it on every set, making each batch while the model works on the one before.
    pub fn run(self, session: Session) -> Result<Inference> {
        let Self {
            plan,
            runner,
            mut preparer,
            inputs,
            ..
        } = self;

        // One lot of inputs is filled while the model reads the other.
        let all_inputs = [inputs, preparer.allocate()?];
        let (free_sender, free_receiver) = bounded(all_inputs.len());
        for inputs in all_inputs {
            free_sender.send(inputs).expect("the receiver is at hand");
        }
        let (batched_sender, batched_receiver) = bounded(QUEUE_LENGTH);
        let (outcome_sender, outcomes) = bounded(QUEUE_LENGTH);

        let batch_thread = spawn("batch", move || {
            make_batches(session, preparer, &free_receiver, &batched_sender)
        })?;
        let model_thread = spawn("model", move || {
            run_model(
                runner,
                &plan,
                &batched_receiver,
                &free_sender,
                &outcome_sender,
            );
        })?;
        Ok(Inference {
            outcomes,
            batch_thread,
            model_thread,
        })
    }
}

fn values_of(set: &FrameSet) -> Vec<Value<'_>> {
    let frames = set.slots.iter().map(|slot| slot.value());
    frames.map(value_of).collect()
}

fn value_of(frame: Option<&Frame>) -> Value<'_> {
    if let Some(video) = frame.and_then(Frame::video) {
        Value::Video(video)
    } else if let Some(tensor) = frame.and_then(Frame::tensor) {
        Value::Tensor(tensor.values())
    } else {
        Value::Missing
    }
}

fn spawn<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<JoinHandle<T>> {
    let builder = std::thread::Builder::new().name(name.to_owned());
    builder.spawn(work).map_err(|error| {
        model_error(format!("the {name} thread cannot be started: {error}")).with_source(error)
    })
}

/// The batch thread. It gives the session back when it ends.
fn make_batches(
    mut session: Session,
    mut preparer: InputPreparer,
    free_inputs: &Receiver<PreparedInputs>,
    batched_sets: &Sender<Result<BatchedSet>>,
) -> Session {
    // The inputs are waited for first, so that a live set does not grow old in the meantime.
    while let Ok(mut inputs) = free_inputs.recv()
        && let Some(set) = session.next()
    {
        let session_has_failed = set.is_err();
        let batched = set.map(|set| BatchedSet {
            filled: preparer.fill(&mut inputs, &values_of(&set)),
            set,
            inputs,
        });
        if batched_sets.send(batched).is_err() || session_has_failed {
            break;
        }
    }
    session
}

/// The model thread.
fn run_model(
    mut runner: ModelRunner,
    plan: &FeedingPlan,
    batched_sets: &Receiver<Result<BatchedSet>>,
    free_inputs: &Sender<PreparedInputs>,
    outcomes: &Sender<SetOutcome>,
) {
    for batched in batched_sets {
        let outcome = batched.map(|batched| {
            let run = |()| runner.run(plan, &batched.inputs);
            let prediction = batched.filled.and_then(run);
            // This fails for the last sets, since the batch thread ends before this one.
            let _ = free_inputs.send(batched.inputs);
            (batched.set, prediction)
        });

        let device_is_lost =
            matches!(&outcome, Ok((_, Err(error))) if error.kind() == ErrorKind::DeviceFault);
        if outcomes.send(outcome).is_err() || device_is_lost {
            break;
        }
    }
}

/// An iterator over a session's sets, each with what a [`Model`] made of it.
///
/// An outer error is the session's, and is the last item. An inner error is that set's alone and
/// the run goes on, except after a [`DeviceFault`](ErrorKind::DeviceFault).
#[derive(Debug)]
pub struct Inference {
    outcomes: Receiver<SetOutcome>,
    batch_thread: JoinHandle<Session>,
    model_thread: JoinHandle<()>,
}

impl Inference {
    /// Stops, and gives the session back for its tallies. Unless iteration has ended, the session
    /// is a few sets ahead.
    pub fn finish(self) -> Session {
        drop(self.outcomes);
        let model_ending = self.model_thread.join();
        let batch_ending = self.batch_thread.join();
        match model_ending.and(batch_ending) {
            Ok(session) => session,
            Err(panic) => std::panic::resume_unwind(panic),
        }
    }
}

impl Iterator for Inference {
    type Item = SetOutcome;

    fn next(&mut self) -> Option<SetOutcome> {
        self.outcomes.recv().ok()
    }
}
