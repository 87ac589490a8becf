//! Pairing an input's frames with the reference's, and adding up their scores.

use std::collections::VecDeque;

use super::{InputScore, PairScore};
use crate::frame::VideoFrame;
use crate::metrics::{self, Framer, Framing, Meter, SharedParts, VmafModel};
use crate::sync::{Slot, State};
use crate::{Frame, FrameSet, Result};

/// Measures one input.
pub(super) struct Scorer {
    pub score: InputScore,
    framer: Framer,
    meter: Meter,
    /// The numbers of the two frames that were measured last.
    latest: Option<[u64; 2]>,
    /// Pairs that have been measured and not handed out, as they may still lack their VMAF.
    waiting: VecDeque<PairScore>,
    /// What was done to the last pair, if its framing was only a guess.
    guessed_conversions: Vec<String>,
}

impl Scorer {
    pub fn new(input: usize, vmaf: Option<&VmafModel>) -> Result<Self> {
        Ok(Self {
            score: InputScore::new(input),
            framer: Framer::default(),
            meter: Meter::new(vmaf)?,
            latest: None,
            waiting: VecDeque::new(),
            guessed_conversions: Vec::new(),
        })
    }

    /// Measures the pair in a set of the reference and this input, unless there is none or it has
    /// been measured already.
    pub fn add(&mut self, set: &FrameSet) -> Result<()> {
        let input = self.score.input;
        let reference = NumberedFrame::of(&set.slots[0]);
        let other = NumberedFrame::of(&set.slots[1]);
        let Some((reference, other)) = reference.zip(other) else {
            log::trace!("set {}: input {input} has no pair", set.number);
            self.score.left_out += 1;
            return Ok(());
        };

        // Where sets come faster than the frames of both inputs, a pair is in several in a row.
        let numbers = [reference.number, other.number];
        if self.latest.replace(numbers) == Some(numbers) {
            return Ok(());
        }

        let reference_picture = &reference.picture.to_host()?;
        let picture = &other.picture.to_host()?;
        let framing = self.framer.frame(reference_picture, picture)?;
        self.note_conversions(reference_picture, picture, framing);
        self.waiting.push_back(PairScore {
            set: set.number,
            time: set.time,
            input,
            reference_frame: reference.number,
            frame: other.number,
            score: self.meter.measure(reference_picture, picture, framing)?,
        });
        Ok(())
    }

    /// Says that no more sets will come, which completes all pairs.
    pub fn finish(&mut self) -> Result<()> {
        self.framer.finish()?;
        let guessed = self.guessed_conversions.drain(..);
        self.score.conversions.extend(guessed);
        self.meter.finish()
    }

    /// See [`Framer::found_parts`].
    pub fn measured_parts(&self) -> Option<SharedParts> {
        self.framer.found_parts()
    }

    /// Whether the parts to measure are settled.
    pub fn is_framed(&self) -> bool {
        self.framer.is_settled()
    }

    /// The next pair whose scores are complete. Only now does it count in the input's.
    pub fn take_complete(&mut self) -> Option<PairScore> {
        let pair = self.waiting.front_mut()?;
        if self.meter.has_vmaf() {
            pair.score.set_vmaf(self.meter.take_vmaf()?);
        }
        self.score.add(*pair);
        self.waiting.pop_front()
    }

    /// Formats may change as a video goes, so every pair is looked at.
    fn note_conversions(
        &mut self,
        reference: &VideoFrame,
        other: &VideoFrame,
        framing: Option<Framing>,
    ) {
        let conversions = match framing {
            Some(framing) => framing.conversions(reference.format(), other.format()),
            None => metrics::conversions(reference.format(), other.format()),
        };
        // A guess on the black frames that a film begins with is not worth reporting.
        if !self.framer.is_settled() {
            self.guessed_conversions = conversions;
            return;
        }
        self.guessed_conversions.clear();

        for conversion in conversions {
            if !self.score.conversions.contains(&conversion) {
                log::debug!("input {}: {conversion}", self.score.input);
                self.score.conversions.insert(conversion);
            }
        }
    }
}

impl std::fmt::Debug for Scorer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Scorer")
            .field("input", &self.score.input)
            .finish_non_exhaustive()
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
