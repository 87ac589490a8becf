//! A model on a session. Decoding, batching, the model and the consumer each have their threads, and so overlap.

use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::prepare::{Prepared, Preparer};
use super::{Feed, Model, ModelOptions, Prediction, Value};
use crate::{Error, ErrorKind, FrameSet, Result, Session};

type Outcome = Result<(FrameSet, Result<Prediction>)>;
/// A set, its inputs, and whether they could be made.
type Batched = Result<(FrameSet, Prepared, Result<()>)>;

fn values(set: &FrameSet) -> Vec<Value<'_>> {
    let frames = set.slots.iter().map(|slot| slot.value());
    let given = frames.map(|frame| {
        frame?
            .video()
            .map(Value::Video)
            .or(frame?.tensor().map(|it| Value::Tensor(it.values())))
    });
    given.map(|value| value.unwrap_or(Value::Missing)).collect()
}

impl Model {
    /// Opens a model for a session's inputs, whose names are those of their files without the extension. Fails if they
    /// do not fit its inputs.
    pub fn open(options: &ModelOptions, session: &Session) -> Result<Self> {
        let feed = |(input, info): (usize, &crate::InputInfo)| {
            let name = info.path.file_stem().unwrap_or_default().to_string_lossy();
            match &info.video {
                Some(video) => Feed::video(name, video.format.display_size()),
                None => Feed::tensor(name, &session.tensor_shape(input).unwrap_or_default()),
            }
        };
        Self::open_for(
            options,
            &session.inputs().enumerate().map(feed).collect::<Vec<_>>(),
        )
    }

    /// Runs it on one set of the session that it was opened for.
    pub fn predict(&mut self, set: &FrameSet) -> Result<Prediction> {
        self.predict_from(&values(set))
    }

    /// Runs it on every set, making each batch while the model works on the one before.
    pub fn run(self, session: Session) -> Result<Inference> {
        let Self {
            plan,
            mut runner,
            mut preparer,
            prepared,
            ..
        } = self;
        let ((give_back, free), (batched, to_run), (finished, outcomes)) =
            (bounded(2), bounded(1), bounded(1));
        [prepared, preparer.allocate()?]
            .into_iter()
            .for_each(|prepared| drop(give_back.send(prepared)));
        let batching = spawn("batch", move || batch(session, preparer, &free, &batched))?;
        let running = spawn("model", move || {
            for batched in to_run {
                let outcome = batched.map(|(set, prepared, filled): (_, _, Result<()>)| {
                    let prediction = filled.and_then(|()| runner.run(&plan, &prepared));
                    // The other thread ends first.
                    let _ = give_back.send(prepared);
                    (set, prediction)
                });
                let lost = matches!(&outcome, Ok((_, Err(error))) if error.kind() == ErrorKind::DeviceFault);
                if finished.send(outcome).is_err() || lost {
                    break;
                }
            }
        })?;
        Ok(Inference {
            outcomes,
            batching,
            running,
        })
    }
}

fn spawn<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<JoinHandle<T>> {
    let thread = std::thread::Builder::new()
        .name(name.to_owned())
        .spawn(work);
    thread.map_err(|error| {
        Error::new(
            ErrorKind::Model,
            format!("the {name} thread cannot be started: {error}"),
        )
    })
}

fn batch(
    mut session: Session,
    mut preparer: Preparer,
    free: &Receiver<Prepared>,
    out: &Sender<Batched>,
) -> Session {
    while let Some((mut prepared, set)) = free
        .recv()
        .ok()
        .and_then(|prepared| Some((prepared, session.next()?)))
    {
        let last = set.is_err();
        let batched = set.map(|set| {
            let filled = preparer.fill(&mut prepared, &values(&set));
            (set, prepared, filled)
        });
        if out.send(batched).is_err() || last {
            break;
        }
    }
    session
}

/// An iterator over a session's sets, each with what a [`Model`] made of it.
///
/// An outer error is the session's, and is the last item. An inner error is that set's alone and the run goes on,
/// except after a [`DeviceFault`](ErrorKind::DeviceFault).
#[derive(Debug)]
pub struct Inference {
    outcomes: Receiver<Outcome>,
    batching: JoinHandle<Session>,
    running: JoinHandle<()>,
}

impl Inference {
    /// Stops, and gives the session back for its tallies. Unless iteration has ended, the session is a few sets ahead.
    pub fn finish(self) -> Session {
        drop(self.outcomes);
        let joined = self.running.join().and(self.batching.join());
        joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Iterator for Inference {
    type Item = Outcome;

    fn next(&mut self) -> Option<Outcome> {
        self.outcomes.recv().ok()
    }
}
