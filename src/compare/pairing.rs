//! Choosing which frames are measured against each other.

use super::scorer::Scorer;
use super::slips::{SlipFinder, TruePair, frame_shift};
use super::{REFERENCE, Slip, naming_input};
use crate::choice::named_choices;
use crate::metrics::{Framer, SharedParts};
use crate::session::PairSet;
use crate::sync::{Sample, Slot, State};
use crate::{Error, ErrorKind, Frame, FrameSet, Rect, Result, Session, SessionBuilder};

/// Before pairing by content, the shared picture is looked for in at most this many first frames.
const MAX_FRAMES_TO_FRAME: usize = 250;

/// Which frame of the reference each frame of an input is measured against.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PairBy {
    /// The one at the same place on the timeline.
    #[default]
    Time,
    /// The one with the same number. An offset counts as the nearest whole number of frames.
    Frame,
    /// The one that it shows, which is found by following its [slips](Slip). The inputs are read
    /// twice, so they cannot be pipes.
    Content,
}

named_choices!(PairBy, "way to pair frames", {
    "time" => PairBy::Time,
    "frame" => PairBy::Frame,
    "content" => PairBy::Content,
});

impl PairBy {
    /// Opens a session that can be paired in this way.
    pub(super) fn open(self, mut inputs: SessionBuilder) -> Result<Session> {
        if self == Self::Time {
            if !inputs.has_cadence() {
                // On steady inputs this gives the same sets as a session's default. On others it
                // also reaches the frames that fall between those sets.
                log::debug!("no cadence was chosen, so the faster input of each pair leads");
                inputs = inputs.lead_fastest();
            }
            return inputs.in_pairs().open();
        }

        if inputs.has_cadence() {
            return Err(Error::usage(format!(
                "pairing by {self} takes every frame, so it has no use for a rate, a lead or \
                 unique sets; leave that out, or pair by time"
            )));
        }
        let session = inputs.lead(REFERENCE).open()?;
        for (input, info) in session.inputs().enumerate() {
            let problem = if info.live {
                "is live, and can be paired only by time; record it first"
            } else if self == Self::Content && session.index(input).is_none() {
                "can be read only once, and pairing by content reads it twice; \
                 save it to a file first"
            } else {
                continue;
            };
            let error = Error::usage(problem).with_path(&info.path);
            return Err(error.with_input(input));
        }
        Ok(session)
    }
}

/// Makes the sets of the reference with each other input, and looks for slips on the way.
pub(super) struct Pairer {
    by: PairBy,
    finder: SlipFinder,
    /// One for each other input, once pairing by frame or by content has begun.
    partners: Vec<Partner>,
    /// The reference's frame that is being paired then.
    current: Option<Sample<Frame>>,
    has_ended: bool,
}

impl Pairer {
    pub fn new(by: PairBy, session: &Session) -> Self {
        Self {
            by,
            finder: SlipFinder::new(session, by),
            partners: Vec::new(),
            current: None,
            has_ended: false,
        }
    }

    /// The next sets, which have one time, and at most one for each input. There are none at the
    /// end.
    pub fn next_sets(&mut self, session: &mut Session) -> Result<Vec<PairSet>> {
        if self.by == PairBy::Time {
            return self.next_sets_by_time(session);
        }
        if self.partners.is_empty() {
            self.begin(session)?;
        }

        // An input that repeats a frame has several pairs with it.
        let mut sets = self.pair_current(session)?;
        sets.retain(|pair| pair.set.slots[1].sample.is_some());
        if !sets.is_empty() {
            return Ok(sets);
        }
        self.current = self.next_reference_frame(session)?;
        self.pair_current(session)
    }

    fn next_sets_by_time(&mut self, session: &mut Session) -> Result<Vec<PairSet>> {
        let sets = session.next_pair_sets(&mut |input, sample| self.finder.watch(input, sample))?;
        if sets.is_empty() {
            // The sets end with one of the two, but what an input shows last may lie beyond that.
            self.finder.read_on(session)?;
        }
        Ok(sets)
    }

    /// Has slips looked for in the picture that each input has been found to share.
    pub fn follow_framings(&mut self, session: &Session, scorers: &[Scorer]) -> Result<()> {
        for scorer in scorers {
            if let Some(parts) = scorer.measured_parts() {
                self.finder.look_at(session, scorer.score.input, parts)?;
            }
        }
        if scorers.iter().all(Scorer::is_framed) {
            self.finder.keep_views();
        }
        Ok(())
    }

    /// An input's slips, after the last set. `measured_parts` are those that were measured last,
    /// unless both pictures were measured whole.
    pub fn slips(
        &mut self,
        session: &Session,
        input: usize,
        measured_parts: Option<SharedParts>,
    ) -> Result<Vec<Slip>> {
        let mut slips = self.finder.slips(input);
        if let Some(parts) = measured_parts
            && self.finder.looks_elsewhere(input, parts)
        {
            let error = not_followed(session, input, parts);
            if self.by == PairBy::Content {
                return Err(error);
            }
            log::warn!("{error}");
            return Ok(Vec::new());
        }

        // Pairing by content has looked beyond the end.
        slips.retain(|slip| slip.time < session.timeline_of_pair(input).range.end);
        for slip in &slips {
            log::debug!("input {input} {slip}");
        }
        Ok(slips)
    }

    fn begin(&mut self, session: &mut Session) -> Result<()> {
        let rules = *session.rules();
        let input_count = session.inputs().len();
        if self.by == PairBy::Content {
            for input in REFERENCE + 1..input_count {
                if let Some(parts) = first_shared_parts(session, input)? {
                    self.finder.also_look_at(session, input, parts);
                }
            }
            self.finder.keep_views();
            for input in 0..input_count {
                session.rewind_input(input)?;
            }
            self.finder.read_on(session)?;
            session.seek_input(REFERENCE, rules.start)?;
        }
        for input in REFERENCE + 1..input_count {
            let pairs = match self.by {
                PairBy::Content => self.finder.pairs(input),
                _ => None,
            };
            let by_number = Numbering::Shifted(frame_shift(session, input));
            self.partners.push(Partner {
                input,
                numbering: pairs.map_or(by_number, Numbering::Listed),
                next: Next::Unplaced,
            });
        }
        Ok(())
    }

    fn next_reference_frame(&mut self, session: &mut Session) -> Result<Option<Sample<Frame>>> {
        let rules = *session.rules();
        while !self.has_ended {
            let sample = session.read_input(REFERENCE)?;
            self.finder.watch(REFERENCE, sample.as_ref())?;
            match sample {
                Some(sample) if sample.time < rules.start => {}
                Some(sample) if sample.time < rules.end => return Ok(Some(sample)),
                _ => self.has_ended = true,
            }
        }
        Ok(None)
    }

    /// A set for each input, with its next frame if that belongs to the reference's current one.
    fn pair_current(&mut self, session: &mut Session) -> Result<Vec<PairSet>> {
        let Some(reference) = &self.current else {
            return Ok(Vec::new());
        };
        let mut sets = Vec::new();
        for partner in &mut self.partners {
            let frame = partner.take(reference.index, session, &mut self.finder)?;
            let slot = |sample: Sample<Frame>| Slot {
                state: State::Fresh,
                skew: sample.time - reference.time,
                sample: Some(sample),
            };
            let set = FrameSet {
                number: reference.index,
                time: reference.time,
                slots: vec![slot(reference.clone()), frame.map_or(Slot::MISSING, slot)],
            };
            let input = partner.input;
            sets.push(PairSet { input, set });
        }
        Ok(sets)
    }
}

/// The parts of the reference's picture and of an input's that their first frames share, unless
/// those are the whole of both or are not found.
fn first_shared_parts(session: &mut Session, input: usize) -> Result<Option<SharedParts>> {
    session.rewind_input(REFERENCE)?;
    session.rewind_input(input)?;
    let mut framer = Framer::default();
    for _ in 0..MAX_FRAMES_TO_FRAME {
        let reference = session.read_input(REFERENCE)?;
        let other = session.read_input(input)?;
        let pictures = [&reference, &other].map(|sample| sample.as_ref()?.value.video());
        let [Some(reference), Some(other)] = pictures else {
            break;
        };
        // These frames may be out of step. If the true pairs share nothing either, scoring says so.
        let has_failed = framer
            .frame(&reference.to_host()?, &other.to_host()?)
            .is_err();
        if has_failed || framer.is_settled() {
            break;
        }
    }
    Ok(framer.found_parts())
}

/// Says that an input's slips are unknown, and which crop would show them.
fn not_followed(session: &Session, input: usize, parts: SharedParts) -> Error {
    let [(reference_part, reference_size), (own_part, _)] = parts;
    let (cropped, part) = if reference_part == reference_size.into() {
        (input, own_part)
    } else {
        (REFERENCE, reference_part)
    };
    let Rect { x, y, .. } = part;
    let message = format!(
        "shares only a part of its picture with the reference, in which dropped and repeated \
         frames could not be looked for; give input {cropped} the crop {}:{}:{x}:{y}",
        part.width, part.height
    );
    naming_input(Error::new(ErrorKind::Input, message), session, input)
}

/// Which of the reference's frames each of an input's belongs to.
enum Numbering {
    /// The one whose number is higher by this much.
    Shifted(i64),
    /// These, in the order of the input's frames.
    Listed(Vec<TruePair>),
}

impl Numbering {
    fn reference_frame(&self, frame: u64) -> Option<u64> {
        match self {
            Self::Shifted(shift) => frame.checked_add_signed(*shift),
            Self::Listed(pairs) => {
                let found = pairs.binary_search_by_key(&frame, |pair| pair.frame);
                found.ok().map(|index| pairs[index].reference_frame)
            }
        }
    }

    /// The input's first frame that belongs to this one or to a later one.
    fn first_frame_from(&self, reference_frame: u64) -> u64 {
        match self {
            Self::Shifted(shift) => reference_frame.saturating_add_signed(-shift),
            Self::Listed(pairs) => {
                let is_late_enough = |pair: &&TruePair| pair.reference_frame >= reference_frame;
                let first = pairs.iter().find(is_late_enough);
                first.map_or(0, |pair| pair.frame)
            }
        }
    }
}

/// How far an input has been read.
enum Next {
    Unplaced,
    Unread,
    Frame(Sample<Frame>),
    Ended,
}

/// An input that is read apart from the timeline.
struct Partner {
    input: usize,
    numbering: Numbering,
    next: Next,
}

impl Partner {
    /// Reads past the frames that belong to earlier ones of the reference or to none, and takes the
    /// next if it belongs to this one.
    fn take(
        &mut self,
        reference_frame: u64,
        session: &mut Session,
        finder: &mut SlipFinder,
    ) -> Result<Option<Sample<Frame>>> {
        loop {
            let sample = match std::mem::replace(&mut self.next, Next::Ended) {
                Next::Ended => return Ok(None),
                Next::Unplaced => {
                    let first = self.numbering.first_frame_from(reference_frame);
                    session.read_input_from(self.input, first)?
                }
                Next::Unread => session.read_input(self.input)?,
                Next::Frame(sample) => {
                    let belongs_to = self.numbering.reference_frame(sample.index);
                    if belongs_to > Some(reference_frame) {
                        self.next = Next::Frame(sample);
                        return Ok(None);
                    }
                    self.next = Next::Unread;
                    if belongs_to == Some(reference_frame) {
                        return Ok(Some(sample));
                    }
                    continue;
                }
            };
            finder.watch(self.input, sample.as_ref())?;
            self.next = sample.map_or(Next::Ended, Next::Frame);
        }
    }
}
