//! What a job tells its caller.

use std::ops::RangeInclusive;

use crate::Session;

/// Something that the user of a [`Job`](super::Job) may want to be told.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum JobEvent {
    /// An earlier run has completed the job, so there is nothing to do.
    AlreadyComplete,
    /// The job goes on from an earlier run.
    Resuming {
        /// How many sets the output has so far.
        sets: u64,
    },
    /// The run has failed after some of the output was made safe. Resuming goes on from there.
    LeftUnfinished,
}

/// How a run over a session's sets has ended.
#[derive(Debug)]
#[non_exhaustive]
pub struct RunReport {
    /// How many sets the output has, those of earlier runs included.
    pub sets: u64,
    /// False if the run was interrupted. The output is then valid as far as it goes.
    pub is_complete: bool,
    /// The session, which knows what became of each input in this run.
    pub session: Session,
}

/// What an output holds in which sets can have failed.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct JobReport {
    /// How many sets it has, those of earlier runs and those that failed included.
    pub sets: u64,
    /// The numbers of the sets that failed, in order.
    pub failed: Vec<RangeInclusive<u64>>,
}

impl JobReport {
    /// How many sets failed.
    pub fn failure_count(&self) -> u64 {
        count_sets(self.failed.iter().cloned())
    }
}

/// How many sets there are in these stretches of set numbers.
pub(super) fn count_sets(stretches: impl Iterator<Item = RangeInclusive<u64>>) -> u64 {
    stretches
        .map(|stretch| stretch.end().saturating_sub(*stretch.start()) + 1)
        .sum()
}
