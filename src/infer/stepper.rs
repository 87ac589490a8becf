//! A model on a session, one set at a time.

use std::path::Path;
use std::sync::Arc;

use super::plan::FeedingPlan;
use super::prepare::{InputPreparer, SetInputs};
use super::runner::ModelRunner;
use super::{Feed, Model, ModelOptions, Prediction, Value};
use crate::input::location::file_of_track;
use crate::input::streams;
use crate::session::{Lookahead, SetRole};
use crate::{Error, Frame, FrameSet, Result, Session};

/// A stream's name always has a slash here, which a file's never has.
fn feed_name(path: &Path) -> String {
    match streams::split(path) {
        Some((_, stream)) if file_of_track(path).is_none() => {
            format!("/{}", stream.trim_start_matches('/'))
        }
        _ => path.file_stem().unwrap_or_default().display().to_string(),
    }
}

impl Model {
    /// Opens a model for a session's inputs, whose names are those of their files without the
    /// extension, or those of their streams. Fails if they do not fit its inputs.
    pub fn open(options: &ModelOptions, session: &Session) -> Result<Self> {
        let mut feeds = Vec::new();
        for (input, info) in session.inputs().enumerate() {
            info.check_has_numbers()
                .map_err(|it| it.with_input(input))?;
            let name = feed_name(&info.path);
            feeds.push(match &info.video {
                Some(video) => Feed::video(name, video.format.display_size())
                    .pixels(video.format.pixels)
                    .on_device(video.device.is_some()),
                None => Feed::tensor(name, &session.tensor_shape(input).unwrap_or_default()),
            });
        }
        Self::open_for(options, &feeds)
    }

    /// Runs it on one set of the session that it was opened for, as
    /// [`predict_from`](Self::predict_from) does.
    pub fn predict(&mut self, set: &FrameSet) -> Result<Prediction> {
        self.predict_from(&values_of(set))
    }

    /// Readies it to run on each of a session's sets, with none under way but the one at hand.
    ///
    /// If the session is a shard or goes on from an earlier run, its windows reach into the sets
    /// around it. Outputs cannot be fed back then, since those of the earlier sets are not known.
    pub fn step_through(mut self, session: Session) -> Result<Stepper> {
        if !self.plan.feedback.is_empty() && session.is_part_of_a_job() {
            return Err(Error::usage(
                "with outputs fed back, each set needs all before it; run the job whole, from its \
                 start",
            ));
        }
        let sets_per_run = match self.asked_sets_per_run {
            Some(asked) => asked,
            // Waiting for more sets would make a live result older.
            None if session.is_live() => 1,
            None => self.choose_sets_per_run()?,
        };
        if sets_per_run > 1 {
            log::info!("the model takes {sets_per_run} sets at once");
        }

        if sets_per_run != self.asked_sets_per_run.unwrap_or(1) {
            let place = self.batch_place();
            self.preparer = InputPreparer::new(self.plan.clone(), &place, sets_per_run)?;
        }
        self.preparer.restart();
        Ok(Stepper {
            source: SetSource {
                lookahead: Lookahead::new(session, self.plan.reach())?,
                preparer: self.preparer,
                has_current: false,
            },
            plan: self.plan,
            runner: self.runner,
            sets_per_run,
        })
    }
}

/// A [`Model`] and a session, whose caller decides when each set is run, and whether.
pub struct Stepper {
    pub(super) source: SetSource,
    pub(super) plan: Arc<FeedingPlan>,
    pub(super) runner: ModelRunner,
    pub(super) sets_per_run: usize,
}

impl Stepper {
    /// Moves on to the next set. An error is the session's.
    pub fn next_set(&mut self) -> Result<Option<FrameSet>> {
        self.source.next_set()
    }

    /// Runs the model on the set that was last moved to. The result is the same as
    /// [`run`](Self::run) would have given.
    pub fn predict(&mut self) -> Result<Prediction> {
        let sets = [self.source.inputs()];
        let mut predictions = self.runner.run(&self.plan, &sets, self.sets_per_run);
        predictions.remove(0)
    }

    /// How many sets [share a batch](ModelOptions::batch_sets).
    pub fn sets_per_run(&self) -> usize {
        self.sets_per_run
    }
}

impl std::fmt::Debug for Stepper {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Stepper").finish_non_exhaustive()
    }
}

/// A session's sets, and the model's inputs for whichever of them they are wanted.
pub(super) struct SetSource {
    lookahead: Lookahead,
    preparer: InputPreparer,
    has_current: bool,
}

impl SetSource {
    pub fn next_set(&mut self) -> Result<Option<FrameSet>> {
        loop {
            if std::mem::take(&mut self.has_current) {
                self.catch_up(false);
                self.preparer.advance();
            }
            let Some(role) = self.lookahead.advance()? else {
                return Ok(None);
            };
            let set = self.lookahead.current();
            self.preparer.check(&values_of(set))?;
            self.has_current = true;
            if role == SetRole::Own {
                return Ok(Some(set.clone()));
            }
        }
    }

    /// Those of the set that was last moved to.
    pub fn inputs(&mut self) -> Result<SetInputs> {
        if !self.has_current {
            return Err(Error::usage("there is no set to run the model on"));
        }
        self.catch_up(true);
        self.preparer.inputs()
    }

    fn catch_up(&mut self, is_needed: bool) {
        let values_ahead = |count| self.lookahead.ahead(count).map(values_of);
        self.preparer.catch_up(is_needed, values_ahead);
    }

    pub fn into_session(self) -> Session {
        self.lookahead.into_session()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_feeds_the_input_that_has_words_of_its_name() {
        let recording = tempfile::NamedTempFile::with_suffix(".mcap").unwrap();
        let takes = |stream: &str, port: &str| {
            let name = feed_name(&streams::join(recording.path(), stream));
            Feed::tensor(name, &[1]).is_named(port)
        };
        for port in ["left", "cam_left", "/cam/left/image_raw"] {
            assert!(takes("/cam/left/image_raw", port), "{port}");
            assert!(!takes("/cam/right/image_raw", port), "{port}");
        }
        assert!(takes("3/observation.state", "observation.state"));
        assert!(takes("GYRO", "gyro"));
    }
}
