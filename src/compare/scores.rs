//! Pairing an input's frames with the reference's, and adding up their scores.

use std::collections::BTreeSet;

use super::Slip;
use crate::frame::VideoFrame;
use crate::metrics::{self, Score};
use crate::sync::{Slot, State};
use crate::{Frame, FrameSet, Result, Time};

/// How many of an input's worst pairs are kept.
const MAX_WORST_PAIRS: usize = 3;

/// One frame of an input, measured against the reference's frame in the same set.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct PairScore {
    /// The set's number.
    pub set: u64,
    /// The set's time.
    pub time: Time,
    /// The input's number.
    pub input: usize,
    /// The number of the reference's frame.
    pub reference_frame: u64,
    /// The number of the input's frame.
    pub frame: u64,
    /// How close the two frames are.
    pub score: Score,
}

/// One input, measured against the reference.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct InputScore {
    /// The input's number.
    pub input: usize,
    /// The score over all pairs. Each distinct pair counts once.
    pub total: Score,
    /// Up to three pairs, lowest PSNR first. Pairs of identical frames are not among them.
    pub worst: Vec<PairScore>,
    /// What was done to its frames before measuring. See [`metrics::conversions`].
    pub conversions: BTreeSet<String>,
    /// The sets in which it or the reference had not begun, had ended or was out of tolerance.
    pub left_out: u64,
    /// Where it is out of step with the reference, in the order in which it shows that.
    pub slips: Vec<Slip>,
    latest: Option<PairScore>,
}

impl InputScore {
    pub(super) fn new(input: usize) -> Self {
        Self {
            input,
            total: Score::default(),
            worst: Vec::new(),
            conversions: BTreeSet::new(),
            left_out: 0,
            slips: Vec::new(),
            latest: None,
        }
    }

    /// Measures the pair in a set of the reference and this input, unless there is none or it has
    /// been measured already.
    pub(super) fn add(&mut self, set: &FrameSet) -> Result<Option<PairScore>> {
        let reference = NumberedFrame::of(&set.slots[0]);
        let other = NumberedFrame::of(&set.slots[1]);
        let Some((reference, other)) = reference.zip(other) else {
            log::trace!("set {}: input {} has no pair", set.number, self.input);
            self.left_out += 1;
            return Ok(None);
        };

        // Where sets come faster than the frames of both inputs, a pair is in several in a row.
        if let Some(latest) = &self.latest
            && latest.reference_frame == reference.number
            && latest.frame == other.number
        {
            return Ok(None);
        }

        let pair = PairScore {
            set: set.number,
            time: set.time,
            input: self.input,
            reference_frame: reference.number,
            frame: other.number,
            score: metrics::score(reference.picture, other.picture)?,
        };
        self.latest = Some(pair);
        self.total += pair.score;
        self.note_conversions(reference.picture, other.picture);
        self.keep_if_among_worst(pair);
        Ok(Some(pair))
    }

    /// Formats may change as a video goes, so every pair is looked at.
    fn note_conversions(&mut self, reference: &VideoFrame, other: &VideoFrame) {
        for conversion in metrics::conversions(reference.format(), other.format()) {
            if !self.conversions.contains(&conversion) {
                log::debug!("input {}: {conversion}", self.input);
                self.conversions.insert(conversion);
            }
        }
    }

    fn keep_if_among_worst(&mut self, pair: PairScore) {
        let psnr = pair.score.psnr();
        if !psnr.is_finite() {
            return;
        }
        // Of pairs that are equally bad, the earlier comes first.
        let rank = self.worst.partition_point(|kept| kept.score.psnr() <= psnr);
        self.worst.insert(rank, pair);
        self.worst.truncate(MAX_WORST_PAIRS);
    }
}

struct NumberedFrame<'a> {
    number: u64,
    picture: &'a VideoFrame,
}

impl<'a> NumberedFrame<'a> {
    /// An input's frame in a set. A last frame that is held past the input's end does not count.
    fn of(slot: &'a Slot<Frame>) -> Option<Self> {
        if slot.state == State::Ended {
            return None;
        }
        let sample = slot.sample.as_ref()?;
        Some(Self {
            number: sample.index,
            picture: sample.value.video()?,
        })
    }
}
