//! What the synchronizer hands out.

use std::fmt;

use crate::Time;

/// One sample of one input.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sample<T> {
    /// Its number in its input, from 0.
    pub index: u64,
    /// Its place on the timeline.
    pub time: Time,
    /// What it carries.
    pub value: T,
    /// Where it stops, if it is a label. Of any other sample, where its input next pauses.
    pub(crate) end: Option<Time>,
}

impl<T> Sample<T> {
    /// Sample number `index` of an input, placed at `time`.
    pub fn new(index: u64, time: Time, value: T) -> Self {
        Self {
            index,
            time,
            value,
            end: None,
        }
    }
}

/// Whether a slot has a sample, and whether an earlier set had the same one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum State {
    /// The sample's first use.
    Fresh,
    /// The sample was used before.
    Held,
    /// The input's last sample, held past its end.
    Ended,
    /// The input has not begun or is between clips, its sample is out of tolerance, or it has no
    /// label for this time.
    Missing,
}

impl State {
    /// The state's name in lower case, as all outputs spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fresh => "fresh",
            Self::Held => "held",
            Self::Ended => "ended",
            Self::Missing => "missing",
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One input's part of a [`Set`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slot<T> {
    /// Whether the sample is new, repeated or absent.
    pub state: State,
    /// The sample; `None` exactly when the state is [`State::Missing`].
    pub sample: Option<Sample<T>>,
    /// The sample's time minus the set's, or zero if the input is missing.
    pub skew: Time,
}

impl<T> Slot<T> {
    pub(crate) const MISSING: Self = Self {
        state: State::Missing,
        sample: None,
        skew: Time::ZERO,
    };

    /// What the sample carries, unless the input is missing.
    pub fn value(&self) -> Option<&T> {
        self.sample.as_ref().map(|sample| &sample.value)
    }
}

/// The samples that belong together at one time.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Set<T> {
    /// The set's number in its cadence. Leaving other sets out does not change it.
    pub number: u64,
    /// The set's place on the timeline.
    pub time: Time,
    /// One slot for each input, in input order.
    pub slots: Vec<Slot<T>>,
}

/// What became of one input over the sets handed out so far.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// Sets in which the input was [`State::Fresh`].
    pub fresh: u64,
    /// Sets in which the input was [`State::Held`].
    pub held: u64,
    /// Sets in which the input was [`State::Ended`].
    pub ended: u64,
    /// Sets in which the input was [`State::Missing`].
    pub missing: u64,
    /// Samples passed over between two that were used.
    pub skipped: u64,
    /// The skew farthest from zero among fresh and held samples.
    pub worst_skew: Time,
}
