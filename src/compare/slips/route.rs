//! From the way that an input has taken through the reference to its slips and its true pairs.

use super::pace::Pace;
use super::reference::Reference;
use super::{Slip, SlipKind};
use crate::{Rate, Time};

/// At least this many slips, with one in every so many frames, are a change of rate.
const MIN_SLIPS_OF_A_RATE: usize = 10;
const MAX_FRAMES_A_SLIP_OF_A_RATE: usize = 8;
/// A lead-in fits the reference this many times worse than what follows it, at least.
const LEAD_IN_MISFIT: f32 = 1.1;
/// A path may take this many frames after a lead-in to find its way.
const LEAD_IN_AFTERMATH: usize = 25;

/// What is remembered of each of an input's frames.
#[derive(Debug, Clone, Copy)]
pub(super) struct Seen {
    pub number: i64,
    /// The frame of the reference that it looks most like.
    pub closest: i64,
    /// The share of it that this frame does not explain.
    pub misfit: f32,
}

/// One of an input's frames, and the frame of the reference that it shows.
#[derive(Debug, Clone, Copy)]
pub(in crate::compare) struct TruePair {
    pub frame: u64,
    pub reference_frame: u64,
}

/// Which of the reference's frames each of an input's is. Its lists have an entry for each of
/// those, and at least one.
pub(super) struct Route<'a> {
    pub reference: &'a Reference,
    pub pace: Pace,
    /// The input's rate.
    pub rate: Rate,
    /// From the input's first frame to its last.
    pub duration: Time,
    /// Whether the input shows anything of the reference.
    pub is_recognised: bool,
    pub seen: &'a [Seen],
    pub expected: &'a [i64],
    /// How far ahead of the expected frame each is.
    pub leads: Vec<i64>,
}

/// A slip that has yet to be worded.
#[derive(Debug, Clone, Copy)]
struct Jump {
    kind: SlipKind,
    frame: i64,
    /// For a shift, it is negative if the input is late.
    count: i64,
}

impl Route<'_> {
    /// The reference's frame at a position in the lists.
    fn frame(&self, position: usize) -> i64 {
        let frame = self.expected[position] + self.leads[position];
        frame + i64::from(self.pace.is_loose() && self.seen[position].closest > frame)
    }

    /// Straightens the way through what the input shows before the reference begins. That has no
    /// partners, so whatever was found for it is chance.
    pub fn straighten_lead_in(&mut self) {
        let start = self.reference.frames().start;
        let ends_lead_in = |&position: &usize| {
            let lead = self.leads[position];
            let length = self.expected.partition_point(|frame| frame + lead < start);
            let is_slip = position > 0 && lead != self.leads[position - 1];
            self.expected[position] + lead <= start
                || (is_slip && position <= length + LEAD_IN_AFTERMATH && self.is_foreign(length))
        };
        if let Some(position) = (0..self.leads.len()).rfind(ends_lead_in) {
            let lead = self.leads[position];
            self.leads[..position].fill(lead);
        }
    }

    /// Whether the input's first frames, of which there must be several, fit worse than the next.
    fn is_foreign(&self, count: usize) -> bool {
        let mean = |frames: &[Seen]| {
            frames.iter().map(|seen| seen.misfit).sum::<f32>() / frames.len() as f32
        };
        let (first, rest) = self.seen.split_at(count);
        count > 2 && mean(first) > LEAD_IN_MISFIT * mean(&rest[..count.min(rest.len())])
    }

    pub fn pairs(&self) -> Vec<TruePair> {
        let pair = |(position, seen): (usize, &Seen)| {
            let frame = self.frame(position);
            self.reference
                .frames()
                .contains(&frame)
                .then_some(TruePair {
                    frame: seen.number as u64,
                    reference_frame: frame as u64,
                })
        };
        self.seen.iter().enumerate().filter_map(pair).collect()
    }

    pub fn slips(&self) -> Vec<Slip> {
        let mut jumps = self.jumps();
        let is_all_along = jumps.len() >= MIN_SLIPS_OF_A_RATE
            && jumps.len() * MAX_FRAMES_A_SLIP_OF_A_RATE >= self.seen.len();
        let rate_phrase = if is_all_along {
            let count = std::mem::take(&mut jumps).len();
            Some(format!(
                "slips all along ({count} times), as after a change of rate"
            ))
        } else {
            self.rate_phrase()
        };

        let mut slips = Vec::new();
        if let Some(phrase) = rate_phrase {
            let first = self.within_reference(self.frame(0));
            let last = self.within_reference(self.frame(self.seen.len() - 1));
            slips.push(self.slip(SlipKind::Rate, first, last - first + 1, phrase));
        }
        if self.leads[0].abs() > self.pace.leeway() {
            slips.push(self.worded(Jump {
                kind: SlipKind::Shifted,
                frame: self.expected[0],
                count: self.leads[0],
            }));
        }
        slips.extend(jumps.into_iter().map(|jump| self.worded(jump)));
        slips
    }

    /// How the input's rate differs, if it does so by enough to change a pair.
    fn rate_phrase(&self) -> Option<String> {
        let last = self.seen.len() - 1;
        let [own, other] = [self.rate, self.reference.rate];
        let (matters, phrase) = match self.pace {
            Pace::Same => return None,
            Pace::Restamped { .. } => {
                let time_of = |position: usize| self.reference.time_of(self.expected[position]);
                let drift = time_of(last) - time_of(0) - self.duration;
                let phrase = format!("has the reference's frames at {own} fps instead of {other}");
                (drift.abs() > other.interval().half(), phrase)
            }
            Pace::Converted { .. } => {
                let is_uneven = |position| self.frame(position + 1) != self.frame(position) + 1;
                let phrase = format!("was converted to {own} fps from the reference's {other}");
                ((0..last).any(is_uneven), phrase)
            }
        };
        (matters && self.is_recognised).then_some(phrase)
    }

    /// The slips after the first frame. One that goes on over several frames is one.
    fn jumps(&self) -> Vec<Jump> {
        let mut jumps: Vec<Jump> = Vec::new();
        for jump in (1..self.seen.len()).filter_map(|position| self.jump_to(position)) {
            match jumps.last_mut() {
                Some(last) if (last.kind, last.frame) == (jump.kind, jump.frame) => {
                    last.count += jump.count;
                }
                _ => jumps.push(jump),
            }
        }
        jumps
    }

    fn jump_to(&self, position: usize) -> Option<Jump> {
        let [before, now] = [position - 1, position].map(|at| self.expected[at] + self.leads[at]);
        let known = self.reference.frames();
        if now <= known.start || before + 1 >= known.end {
            return None;
        }
        let gained = self.leads[position] - self.leads[position - 1];
        // After a conversion, frames are missing or doubled anyway, and only more of that counts.
        let skipped = match self.pace {
            Pace::Converted { .. } => gained,
            _ => now - before - 1,
        };
        let (kind, frame, count) = match skipped {
            1.. => (SlipKind::Dropped, before + 1, skipped),
            ..0 => (SlipKind::Repeated, now, -skipped),
            0 if gained != 0 => (SlipKind::Shifted, now, gained),
            0 => return None,
        };
        Some(Jump { kind, frame, count })
    }

    fn within_reference(&self, frame: i64) -> i64 {
        let known = self.reference.frames();
        frame.clamp(known.start, known.end - 1)
    }

    fn worded(&self, Jump { kind, frame, count }: Jump) -> Slip {
        let frame = self.within_reference(frame);
        let frames = match count.abs() {
            1 => "1 frame".to_owned(),
            count => format!("{count} frames"),
        };
        let phrase = match kind {
            SlipKind::Dropped => format!("drops {frames} at"),
            SlipKind::Repeated => format!("repeats {frames} at"),
            _ if count > 0 => format!("is {frames} early from"),
            _ => format!("is {frames} late from"),
        };
        let phrase = format!("{phrase} the reference's frame {frame}");
        self.slip(kind, frame, count, phrase)
    }

    fn slip(&self, kind: SlipKind, frame: i64, count: i64, phrase: String) -> Slip {
        Slip {
            kind,
            reference_frame: frame as u64,
            frames: count.unsigned_abs(),
            time: self.reference.time_of(frame),
            phrase,
        }
    }
}
