//! The latest frames of each input, so that following can begin again with them.

use std::collections::VecDeque;

use crate::Frame;
use crate::sync::Sample;

/// This covers what is read ahead of the pair that is being measured.
const MAX_FRAMES_OF_AN_INPUT: usize = 8;

/// An input's number, and one of its frames or its end.
type Reading = (usize, Option<Sample<Frame>>);

#[derive(Default)]
pub(super) struct RecentFrames {
    /// In the order in which they were read.
    readings: VecDeque<Reading>,
}

impl RecentFrames {
    pub fn push(&mut self, input: usize, sample: Option<&Sample<Frame>>) {
        let is_own = |reading: &Reading| reading.0 == input;
        let own_count = self.readings.iter().filter(|it| is_own(it)).count();
        if own_count == MAX_FRAMES_OF_AN_INPUT
            && let Some(oldest) = self.readings.iter().position(is_own)
        {
            self.readings.remove(oldest);
        }
        self.readings.push_back((input, sample.cloned()));
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, Option<&Sample<Frame>>)> {
        let readings = self.readings.iter();
        readings.map(|(input, sample)| (*input, sample.as_ref()))
    }
}
