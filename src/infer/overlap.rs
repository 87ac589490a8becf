//! A model whose inputs are made on one thread while it runs on another.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::plan::FeedingPlan;
use super::prepare::{InputPreparer, PreparedInputs};
use super::runner::ModelRunner;
use super::{Model, Prediction, Value};
use crate::Result;

/// What the sets of one model share. Its two locks are never held at once.
struct Shared {
    plan: Arc<FeedingPlan>,
    runner: Mutex<ModelRunner>,
    /// Those of sets that have been dropped, whose memory is used again.
    spare_inputs: Mutex<Vec<PreparedInputs>>,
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
            shared: Arc::new(Shared {
                plan: self.plan,
                runner: Mutex::new(self.runner),
                spare_inputs: Mutex::new(vec![self.inputs]),
            }),
        }
    }
}

/// Makes a [`Model`]'s inputs. The model stays loaded while this or any of its sets lives.
pub struct SetPreparer {
    preparer: InputPreparer,
    shared: Arc<Shared>,
}

impl SetPreparer {
    /// Makes the inputs from a value for each of the feeds that the model was opened for.
    ///
    /// It never waits for the model. Each set that is alive has a batch of its own, so keep few.
    pub fn prepare(&mut self, values: &[Value<'_>]) -> Result<PreparedSet> {
        let spare = lock(&self.shared.spare_inputs).pop();
        let inputs = match spare {
            Some(inputs) => inputs,
            None => self.preparer.allocate()?,
        };
        // The set is made first, so that it gives the inputs back if they cannot be filled.
        let mut set = PreparedSet {
            inputs: None,
            shared: self.shared.clone(),
        };
        self.preparer.fill(set.inputs.insert(inputs), values)?;
        Ok(set)
    }
}

/// A [`Model`]'s inputs for one set. It can be moved to any thread.
pub struct PreparedSet {
    /// `None` only while the set is being made or dropped.
    inputs: Option<PreparedInputs>,
    shared: Arc<Shared>,
}

impl PreparedSet {
    /// Runs the model, which takes one set at a time. After an error other sets can still be run,
    /// unless that was a [`DeviceFault`](crate::ErrorKind::DeviceFault).
    pub fn predict(self) -> Result<Prediction> {
        let inputs = self.inputs.as_ref().expect("a finished set has inputs");
        lock(&self.shared.runner).run(&self.shared.plan, inputs)
    }
}

impl Drop for PreparedSet {
    fn drop(&mut self) {
        lock(&self.shared.spare_inputs).extend(self.inputs.take());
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
