//! Converting each set's frames, and keeping them for as long as a window can hold them.

use std::sync::Arc;

use super::Value;
use super::plan::{FeedingPlan, PictureSupply, PortBinding};
use crate::batch::Mapping;
use crate::steps::{BatchPlace, History, Picture, PictureConverter};
use crate::{Error, Result};

/// What one feed has given to one set.
#[derive(Debug, Clone)]
pub(super) enum FeedSample {
    Picture(Picture),
    /// `None` if the feed is missing.
    Numbers(Option<Arc<[f64]>>),
}

/// One place on a feed's axis of time.
#[derive(Debug, Clone)]
pub(super) struct Step {
    pub sample: FeedSample,
    /// False if the feed is missing, or the step is outside the recording.
    pub is_present: bool,
}

/// All that a model is given for one set. Its pictures are shared with the sets around it.
#[derive(Debug)]
pub(super) struct SetInputs {
    /// Each feed's steps; none for a feed that the model does not take.
    pub steps: Vec<Vec<Step>>,
    /// Whether no set comes before it, so that there are no outputs to feed back.
    pub is_first: bool,
}

impl SetInputs {
    /// Where a camera's picture lies. In a clip, it is the one that is nearest to the set itself.
    pub fn mapping(&self, plan: &FeedingPlan, feed: usize) -> Option<Mapping> {
        let steps = plan.steps[feed].as_slice().iter().zip(&self.steps[feed]);
        let mappings = steps.filter_map(|(offset, step)| match &step.sample {
            FeedSample::Picture(picture) => Some((offset.abs(), picture.mapping?)),
            FeedSample::Numbers(_) => None,
        });
        let (_, mapping) = mappings.min_by_key(|&(distance, _)| distance)?;
        Some(mapping)
    }
}

/// Feeds that have the same steps, and are converted together.
struct Track {
    feeds: Vec<usize>,
    /// `None` unless the model takes their pictures.
    converter: Option<PictureConverter>,
    /// A sample for each of the feeds. A failure is kept, for each set whose window holds it.
    history: History<Result<Vec<FeedSample>>>,
}

impl Track {
    fn push(&mut self, values: &[Value<'_>]) {
        let own_values = self.feeds.iter().map(|&feed| values[feed]);
        let samples = match &mut self.converter {
            Some(converter) => {
                let frames: Vec<_> = own_values.map(Value::frame).collect();
                let pictures = converter.convert(&frames);
                pictures.map(|pictures| pictures.into_iter().map(FeedSample::Picture).collect())
            }
            None => Ok(own_values.map(numbers_of).collect()),
        };
        self.history.push(samples);
    }
}

/// A video has no numbers, but a mask may still ask whether it is there.
fn numbers_of(value: Value<'_>) -> FeedSample {
    FeedSample::Numbers(match value {
        Value::Missing => None,
        Value::Video(_) => Some([].into()),
        Value::Tensor(numbers) => Some(numbers.into()),
    })
}

/// Makes the [`SetInputs`] of one set after another.
pub(super) struct InputPreparer {
    plan: Arc<FeedingPlan>,
    tracks: Vec<Track>,
    is_at_first_set: bool,
}

impl InputPreparer {
    /// Fails if the pictures within reach of the steps would take too much memory.
    pub fn new(plan: Arc<FeedingPlan>, place: &BatchPlace, sets_per_run: usize) -> Result<Self> {
        let mut tracks = Vec::new();
        let mut add_track = |feeds: Vec<usize>, converter| {
            let history = History::new(plan.steps[feeds[0]].clone());
            tracks.push(Track {
                feeds,
                converter,
                history,
            });
        };

        let mut camera_feeds = Vec::new();
        for supply in plan.picture_supplies() {
            let group_length = match sets_per_run == 1 && is_one_batch(&plan, supply) {
                true => supply.cameras.len(),
                false => 1,
            };
            for group in supply.cameras.chunks(group_length) {
                let (first_feed, options) = group[0];
                let reach = plan.steps[first_feed].reach();
                reach.check_room(first_feed, options.bytes(1)?)?;
                let converter = PictureConverter::new(options, group.len(), place)?;
                add_track(
                    group.iter().map(|&(feed, _)| feed).collect(),
                    Some(converter),
                );
            }
            camera_feeds.extend(supply.feeds());
        }

        let used_feeds: Vec<usize> = plan.bindings.iter().flat_map(PortBinding::feeds).collect();
        for (number, feed) in plan.feeds.iter().enumerate() {
            if used_feeds.contains(&number) && !camera_feeds.contains(&number) {
                let count: usize = feed.tensor_shape().unwrap_or_default().iter().product();
                let bytes = count * size_of::<f64>();
                plan.steps[number]
                    .reach()
                    .check_room(number, bytes as u64)?;
                add_track(vec![number], None);
            }
        }
        Ok(Self {
            plan,
            tracks,
            is_at_first_set: true,
        })
    }

    /// Fails unless there is a value for each feed, of the kind that it was said to give.
    pub fn check(&self, values: &[Value<'_>]) -> Result<()> {
        let feeds = &self.plan.feeds;
        let mut pairs = feeds.iter().zip(values);
        if values.len() == feeds.len() && pairs.all(|(feed, value)| feed.can_give(value)) {
            return Ok(());
        }
        Err(Error::usage(
            "this set does not have the inputs that the model was opened for",
        ))
    }

    /// Adds the set after the last that was added, and converts all of it at once.
    pub fn push(&mut self, values: &[Value<'_>]) -> Result<()> {
        self.check(values)?;
        for track in &mut self.tracks {
            track.push(values);
        }
        Ok(())
    }

    /// Adds the next set, and gives its inputs at once. Fails if they need sets still to come.
    pub fn next_inputs(&mut self, values: &[Value<'_>]) -> Result<SetInputs> {
        if self.plan.reach().future > 0 {
            return Err(Error::usage(
                "steps into the future need the sets that follow, so the model cannot be run on \
                 one set alone",
            ));
        }
        self.push(values)?;
        let inputs = self.inputs();
        self.advance();
        inputs
    }

    /// Converts what the current set's windows still lack, from the [checked](Self::check) values
    /// of the set that is so many ahead. If the set is not `needed` itself, that is only what later
    /// windows may hold.
    #[cfg(feature = "ffmpeg")]
    pub fn catch_up<'a>(&mut self, needed: bool, ahead: impl Fn(usize) -> Option<Vec<Value<'a>>>) {
        for track in &mut self.tracks {
            while (needed || track.history.looks_around())
                && let Some(values) = track.history.next_wanted().and_then(&ahead)
            {
                track.push(&values);
            }
        }
    }

    /// Those of the current set. Its steps end at the last set that has been added.
    pub fn inputs(&self) -> Result<SetInputs> {
        let mut steps = vec![Vec::new(); self.plan.feeds.len()];
        for track in &self.tracks {
            for stepped in track.history.window() {
                let samples = stepped.sample.as_ref().map_err(Error::clone)?;
                for (&feed, sample) in track.feeds.iter().zip(samples) {
                    let is_there = match sample {
                        FeedSample::Picture(picture) => picture.mapping.is_some(),
                        FeedSample::Numbers(numbers) => numbers.is_some(),
                    };
                    steps[feed].push(Step {
                        sample: sample.clone(),
                        is_present: is_there && stepped.is_inside,
                    });
                }
            }
        }
        Ok(SetInputs {
            steps,
            is_first: self.is_at_first_set,
        })
    }

    /// Makes the next set the current one.
    pub fn advance(&mut self) {
        self.is_at_first_set = false;
        for track in &mut self.tracks {
            track.history.advance();
        }
    }

    /// Forgets all sets, so that the next is the first of a recording.
    pub fn restart(&mut self) {
        self.is_at_first_set = true;
        for track in &mut self.tracks {
            track.history = History::new(self.plan.steps[track.feeds[0]].clone());
        }
    }
}

/// Whether a port's cameras can be converted into the very batch that the model reads. Any other
/// pictures are copied into place, so they are converted one by one, and a held frame only once.
fn is_one_batch(plan: &FeedingPlan, supply: &PictureSupply) -> bool {
    supply
        .cameras
        .iter()
        .all(|(feed, options)| options == supply.options() && plan.steps[*feed].as_slice() == [0])
}
