//! A model on a session, with several sets under way at once.
//!
//! Decoding, batching, the model and the consumer each have their own threads, and so overlap:
//!
//! ```text
//! session ─▶ batch thread ─▶ model thread ─▶ consumer
//! ```
//!
//! Each thread ends when one of its channels is closed, so dropping the consumer's end stops all.

use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::plan::FeedingPlan;
use super::prepare::SetInputs;
use super::runner::ModelRunner;
use super::stepper::SetSource;
use super::{Model, Prediction, Stepper, model_error};
use crate::{Error, ErrorKind, FrameSet, Result, Session};

type SetOutcome = Result<(FrameSet, Result<Prediction>)>;

/// The sets of one run, on their way to the model.
#[derive(Default)]
struct SetGroup {
    sets: Vec<FrameSet>,
    /// For each set, unless its frames could not be converted.
    inputs: Vec<Result<SetInputs>>,
    /// What ended the session after these sets, if it has failed.
    session_error: Option<Error>,
}

impl Model {
    /// Runs it on every set, making each batch while the model works on the one before.
    pub fn run(self, session: Session) -> Result<Inference> {
        self.step_through(session)?.run()
    }
}

impl Stepper {
    /// Runs the model on all further sets, making each batch while it works on the one before.
    pub fn run(self) -> Result<Inference> {
        let Self {
            source,
            plan,
            runner,
            sets_per_run,
        } = self;

        // No group waits in between, so that a live set does not grow old there.
        let (group_sender, groups) = bounded(0);
        let (outcome_sender, outcomes) = bounded(sets_per_run);
        let batch_thread = spawn("batch", move || {
            make_batches(source, sets_per_run, &group_sender)
        })?;
        let model_thread = spawn("model", move || {
            run_model(runner, &plan, sets_per_run, &groups, &outcome_sender);
        })?;
        Ok(Inference {
            outcomes,
            batch_thread,
            model_thread,
        })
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
fn make_batches(mut source: SetSource, sets_per_run: usize, groups: &Sender<SetGroup>) -> Session {
    loop {
        let group = next_group(&mut source, sets_per_run);
        let is_last = group.sets.len() < sets_per_run;
        if groups.send(group).is_err() || is_last {
            return source.into_session();
        }
    }
}

/// It has fewer than `sets_per_run` sets only if there are no more.
fn next_group(source: &mut SetSource, sets_per_run: usize) -> SetGroup {
    let mut group = SetGroup::default();
    while group.sets.len() < sets_per_run {
        match source.next_set() {
            Ok(Some(set)) => group.sets.push(set),
            Ok(None) => break,
            Err(error) => {
                group.session_error = Some(error);
                break;
            }
        }
        group.inputs.push(source.inputs());
    }
    group
}

/// The model thread.
fn run_model(
    mut runner: ModelRunner,
    plan: &FeedingPlan,
    sets_per_run: usize,
    groups: &Receiver<SetGroup>,
    outcomes: &Sender<SetOutcome>,
) {
    for group in groups {
        let predictions = runner.run(plan, &group.inputs, sets_per_run);
        // The batch thread may use the pictures' memory again while the consumer is waited for.
        drop(group.inputs);

        let of_sets = group.sets.into_iter().zip(predictions).map(Ok);
        for outcome in of_sets.chain(group.session_error.map(Err)) {
            let device_is_lost =
                matches!(&outcome, Ok((_, Err(error))) if error.kind() == ErrorKind::DeviceFault);
            if outcomes.send(outcome).is_err() || device_is_lost {
                return;
            }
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
