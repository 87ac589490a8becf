//! One input's samples in the sets that its steps can reach.

use std::collections::VecDeque;

use super::{Reach, Steps};

/// A sample for each set from the earliest that a step can reach.
///
/// Add samples for as long as [`next_wanted`](Self::next_wanted) names a set that exists. The
/// [`window`](Self::window) is then whole, and the history can [`advance`](Self::advance).
#[derive(Debug)]
pub(crate) struct History<T> {
    steps: Steps,
    reach: Reach,
    samples: VecDeque<T>,
    /// The place of the current set's sample.
    current: usize,
}

/// What one step gives.
pub(crate) struct Stepped<'a, T> {
    pub sample: &'a T,
    /// False if the step is outside the recording, so that the sample is that of the nearest set.
    pub is_inside: bool,
}

impl<T> History<T> {
    pub fn new(steps: Steps) -> Self {
        Self {
            reach: steps.reach(),
            steps,
            samples: VecDeque::new(),
            current: 0,
        }
    }

    /// How many sets after the current one the next sample is from, unless no step reaches it yet.
    #[cfg(feature = "ffmpeg")]
    pub fn next_wanted(&self) -> Option<usize> {
        let ahead = self.samples.len() - self.current;
        (ahead <= self.reach.future).then_some(ahead)
    }

    /// Whether any set but the current one is of use.
    #[cfg(feature = "ffmpeg")]
    pub fn looks_around(&self) -> bool {
        self.reach != Reach::default()
    }

    pub fn push(&mut self, sample: T) {
        self.samples.push_back(sample);
    }

    /// What each step gives. The current set's sample must have been added.
    pub fn window(&self) -> impl Iterator<Item = Stepped<'_, T>> {
        let last = self.samples.len() as i64 - 1;
        self.steps.as_slice().iter().map(move |step| {
            let place = self.current as i64 + step;
            Stepped {
                sample: &self.samples[place.clamp(0, last) as usize],
                is_inside: (0..=last).contains(&place),
            }
        })
    }

    /// Makes the next set the current one. A history that does not
    /// [look around](Self::looks_around) needs no sample for a set that it moves past.
    pub fn advance(&mut self) {
        if self.current < self.reach.past {
            self.current += 1;
        } else {
            self.samples.pop_front();
        }
    }
}

#[cfg(all(test, feature = "ffmpeg"))]
mod tests {
    use super::*;

    #[test]
    fn windows_are_those_of_indexing_the_whole_recording() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let length = random.i64(1..12);
            let steps: Vec<i64> = (0..random.usize(1..5)).map(|_| random.i64(-6..7)).collect();
            let mut history = History::new(Steps::new(steps.clone()).unwrap());

            for set in 0..length {
                while let Some(ahead) = history.next_wanted()
                    && set + (ahead as i64) < length
                {
                    history.push(set + ahead as i64);
                }
                let found = history.window().map(|it| (*it.sample, it.is_inside));
                let places = steps.iter().map(|step| set + step);
                let expected = places.map(|at| (at.clamp(0, length - 1), 0 <= at && at < length));
                assert!(found.eq(expected), "{steps:?} at {set} of {length}");
                history.advance();
            }
        }
    }
}
