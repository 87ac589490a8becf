//! A model whose inputs are made on one thread while it runs on another.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::plan::FeedingPlan;
use super::prepare::{InputPreparer, SetInputs};
use super::runner::ModelRunner;
use super::{Model, Prediction, Value};
use crate::Result;

/// What the sets of one model share.
struct Shared {
    plan: Arc<FeedingPlan>,
    sets_per_run: usize,
    runner: Mutex<ModelRunner>,
}

/// A panic leaves nothing here half changed, so a poisoned lock is as good as any.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Model {
    /// Divides [`predict_from`](Self::predict_from) into two steps, for callers with threads of
    /// their own. One set can then be prepared while the model runs on the one before.
    pub fn into_preparer(self) -> SetPreparer {
        SetPreparer {
            preparer: self.preparer,
            waiting_count: 0,
            gathered: Vec::new(),
            ready: VecDeque::new(),
            shared: Arc::new(Shared {
                plan: self.plan,
                sets_per_run: self.asked_sets_per_run.unwrap_or(1),
                runner: Mutex::new(self.runner),
            }),
        }
    }
}

/// Makes a [`Model`]'s inputs. The model stays loaded while this or any of its sets lives.
///
/// Either [`prepare`](Self::prepare) each set, or [`push`](Self::push) them and take those that are
/// [ready](Self::next_ready). Only the latter serves steps into the future, and lets sets
/// [share a batch](super::ModelOptions::batch_sets).
pub struct SetPreparer {
    preparer: InputPreparer,
    /// How many sets have been pushed whose future is not yet known.
    waiting_count: usize,
    /// The sets of the next run, so far.
    gathered: Vec<Result<SetInputs>>,
    ready: VecDeque<PreparedSet>,
    shared: Arc<Shared>,
}

impl SetPreparer {
    /// Makes the inputs of the next set, from a value for each of the feeds that the model was
    /// opened for.
    ///
    /// It never waits for the model. Each set that is alive has a batch of its own, so keep few.
    pub fn prepare(&mut self, values: &[Value<'_>]) -> Result<PreparedSet> {
        let inputs = self.preparer.next_inputs(values)?;
        Ok(PreparedSet {
            group: Arc::new(Mutex::new(SetGroup::Waiting(vec![Ok(inputs)]))),
            index: 0,
            shared: self.shared.clone(),
        })
    }

    /// Adds the next set, and keeps none of its frames. If this fails, the set is not added.
    pub fn push(&mut self, values: &[Value<'_>]) -> Result<()> {
        self.preparer.push(values)?;
        self.waiting_count += 1;
        if self.waiting_count > self.shared.plan.reach().future {
            self.gather_oldest();
        }
        Ok(())
    }

    /// Says that the recording has ended, which makes all its sets ready. A set that is added
    /// afterwards begins another, without a past.
    pub fn finish(&mut self) {
        while self.waiting_count > 0 {
            self.gather_oldest();
        }
        self.release_gathered();
        self.preparer.restart();
    }

    /// The next of the sets that were pushed, once those that it waits for have been.
    pub fn next_ready(&mut self) -> Option<PreparedSet> {
        self.ready.pop_front()
    }

    fn gather_oldest(&mut self) {
        self.gathered.push(self.preparer.inputs());
        self.preparer.advance();
        self.waiting_count -= 1;
        if self.gathered.len() == self.shared.sets_per_run {
            self.release_gathered();
        }
    }

    fn release_gathered(&mut self) {
        let sets = std::mem::take(&mut self.gathered);
        let indices = 0..sets.len();
        let group = Arc::new(Mutex::new(SetGroup::Waiting(sets)));
        self.ready.extend(indices.map(|index| PreparedSet {
            group: group.clone(),
            index,
            shared: self.shared.clone(),
        }));
    }
}

/// Sets that are run together. Its lock is taken before the runner's.
enum SetGroup {
    Waiting(Vec<Result<SetInputs>>),
    /// Each is `None` once its set has taken it.
    Done(Vec<Option<Result<Prediction>>>),
}

/// A [`Model`]'s inputs for one set. It can be moved to any thread.
pub struct PreparedSet {
    group: Arc<Mutex<SetGroup>>,
    /// Its place in the group.
    index: usize,
    shared: Arc<Shared>,
}

impl PreparedSet {
    /// Runs the model, which takes one batch at a time. After an error other sets can still be run,
    /// unless that was a [`DeviceFault`](crate::ErrorKind::DeviceFault).
    ///
    /// If outputs are fed back, the sets must be run in their order.
    pub fn predict(self) -> Result<Prediction> {
        let Shared {
            plan,
            sets_per_run,
            runner,
        } = &*self.shared;
        let mut group = lock(&self.group);
        if let SetGroup::Waiting(sets) = &*group {
            let predictions = lock(runner).run(plan, sets, *sets_per_run);
            *group = SetGroup::Done(predictions.into_iter().map(Some).collect());
        }
        let SetGroup::Done(predictions) = &mut *group else {
            unreachable!("the group has just been run");
        };
        let own = predictions[self.index].take();
        own.expect("only this set takes its prediction")
    }
}

impl fmt::Debug for SetPreparer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SetPreparer").finish_non_exhaustive()
    }
}

impl fmt::Debug for PreparedSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PreparedSet").finish_non_exhaustive()
    }
}
