//! Time as an axis: an input's samples in the sets around the current one.
//!
//! Each frame is converted once, by a [`PictureConverter`], and kept in a [`History`] for as long
//! as a window can hold it.

mod history;
mod pictures;

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;

pub(crate) use history::History;
#[cfg(feature = "infer")]
pub(crate) use pictures::PictureBatch;
pub(crate) use pictures::{BatchPlace, Picture, PictureConverter};

use crate::{Error, Result, Setting};

/// The most steps, and the farthest one: far above any model's horizon.
const MAX_STEPS: i64 = 100_000;
/// The most that is held of one input for the sake of steps.
const MAX_HELD_BYTES: u64 = 8 << 30;

/// Sets, counted from the current one, in which an input is sampled.
///
/// A step outside the recording repeats the nearest set. They are parsed from a list of numbers and
/// ranges, such as `-4,-2,0` or `0..16`. A range leaves out its end.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Steps(Arc<[i64]>);

impl Steps {
    /// Fails unless there are from 1 to 100,000, and none is farther away than that.
    pub fn new(steps: impl IntoIterator<Item = i64>) -> Result<Self> {
        // Taking one more than the limit shows whether there are too many, without listing them all.
        let steps: Arc<[i64]> = steps.into_iter().take(MAX_STEPS as usize + 1).collect();
        let count_fits = (1..=MAX_STEPS as usize).contains(&steps.len());
        let is_near = |step: &i64| (-MAX_STEPS..=MAX_STEPS).contains(step);
        if !count_fits || !steps.iter().all(is_near) {
            return Err(Error::usage(format!(
                "there must be from 1 to {MAX_STEPS} steps, each within {MAX_STEPS} sets"
            )));
        }
        Ok(Self(steps))
    }

    /// The steps, in the order of the axis.
    pub fn as_slice(&self) -> &[i64] {
        &self.0
    }

    /// The current set alone.
    pub(crate) fn current() -> Self {
        Self([0].into())
    }

    pub(crate) fn count(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn reach(&self) -> Reach {
        let reach_of = |&step: &i64| Reach {
            past: (-step).max(0) as usize,
            future: step.max(0) as usize,
        };
        Reach::of_all(self.0.iter().map(reach_of))
    }
}

impl FromStr for Steps {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = |part: &str| {
            part.trim().parse::<i64>().map_err(|_| {
                Error::usage(format!(
                    "{text:?} is not a list of steps; write them as in -4,-2,0 or 0..16"
                ))
            })
        };
        let mut ranges = Vec::new();
        for part in text.split(',') {
            let (first, last) = match part.split_once("..") {
                Some((first, end)) => (number(first)?, number(end)?.saturating_sub(1)),
                None => (number(part)?, number(part)?),
            };
            if first > last {
                return Err(Error::usage(format!(
                    "the range {part} has no steps; it runs upwards, and leaves out its end"
                )));
            }
            ranges.push(first..=last);
        }
        Self::new(ranges.into_iter().flatten())
    }
}

/// Fails unless the inputs that have options of their own are videos, and those with steps exist.
pub(crate) fn check_numbers<T>(
    cameras: &BTreeMap<usize, T>,
    steps: &BTreeMap<usize, Steps>,
    input_count: usize,
    is_video: impl Fn(&usize) -> bool,
) -> Result<()> {
    let mut named = cameras.keys().chain(steps.keys());
    if let Some(input) = named.find(|&&input| input >= input_count) {
        return Err(Error::usage(format!(
            "there is no input {input}; the {input_count} inputs are numbered from 0"
        )));
    }
    match cameras.keys().find(|input| !is_video(input)) {
        Some(&input) => {
            let cause = "is no video, so it takes no size, type or other option of pictures";
            Err(Error::usage(cause).with_input(input))
        }
        None => Ok(()),
    }
}

/// How many sets before the current one, and how many after it, some steps go.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Reach {
    pub past: usize,
    pub future: usize,
}

impl Reach {
    pub fn of_all(reaches: impl IntoIterator<Item = Self>) -> Self {
        let farthest = |so_far: Self, next: Self| Self {
            past: so_far.past.max(next.past),
            future: so_far.future.max(next.future),
        };
        reaches.into_iter().fold(Self::default(), farthest)
    }

    /// Fails if holding so much of an input for each set within reach would be past the limit.
    pub fn check_room(self, input: usize, bytes_per_set: u64) -> Result<()> {
        let other_sets = (self.past + self.future) as u64;
        let bytes = bytes_per_set.saturating_mul(other_sets);
        if bytes <= MAX_HELD_BYTES {
            return Ok(());
        }
        let message = format!(
            "holding it for {other_sets} sets takes {} GiB, past the limit of {}",
            bytes.div_ceil(1 << 30),
            MAX_HELD_BYTES >> 30
        );
        let error = Error::usage(message).with_input(input);
        let cure = "choose nearer steps, or fewer sets a second with {}";
        Err(error.with_cure(cure, &[Setting::Rate]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_and_ranges_are_read_in_their_own_order() {
        for (text, steps) in [
            ("-4,-2,0", vec![-4, -2, 0]),
            ("0..3", vec![0, 1, 2]),
            ("5, -2..0,5", vec![5, -2, -1, 5]),
        ] {
            assert_eq!(text.parse::<Steps>().unwrap().as_slice(), steps);
        }
    }

    #[test]
    fn steps_that_are_absent_or_endless_are_refused() {
        let lowest = i64::MIN.to_string();
        for text in ["", "a", "1.5", "3..3", "0..-4", "0..99999999999", &lowest] {
            assert!(text.parse::<Steps>().is_err(), "{text}");
        }
    }
}
