//! Pairing input 0 with each other input as if there were only those two.
//!
//! In a set of all inputs, each has a say: the fastest gives the cadence, the earliest the 0 of the
//! timeline, and the shortest may end it. So each pair has a timeline and a synchronizer of its
//! own. Input 0 is still decoded only once, and each of its frames goes to all of them.

use std::ops::Range;

use super::one_by_one::Watcher;
use super::open_input::OpenInput;
use super::rules::{Pace, RuleOptions};
use super::{Frame, FrameSet, Session, SessionBuilder};
use crate::input::deadline::Deadline;
use crate::input::placement::Placement;
use crate::input::reader::Event;
use crate::sync::{Cadence, Poll, Rules, Synchronizer, Tally};
use crate::{Result, Time};

/// The number of the input that is in every pair, both in the session and in the pair.
const COMMON: usize = 0;
/// The other input's number in its pair.
const PARTNER: usize = 1;

/// A set of two slots: that of input 0, and then that of `input`.
pub(crate) struct PairSet {
    pub input: usize,
    pub set: FrameSet,
}

/// The timeline of input 0 and one other.
pub(crate) struct PairTimeline {
    placements: [Placement; 2],
    /// The part of it that the rules allow sets in.
    pub range: Range<Time>,
}

impl PairTimeline {
    /// Where a frame of one of the two inputs is on it.
    pub fn place(&self, input: usize, frame: &Frame) -> Time {
        self.placements[input.min(PARTNER)].place(frame.stamp)
    }
}

/// Input 0 and one other.
pub(super) struct InputPair {
    /// The other's number in the session.
    input: usize,
    /// The two on the pair's own timeline. They read nothing themselves.
    members: [OpenInput; 2],
    sync: Synchronizer<Frame>,
    /// A set that has been decided and not yet handed out.
    ready: Option<FrameSet>,
    has_ended: bool,
}

impl InputPair {
    /// `aligned` is where the alignment has put the origin of each input's clock.
    fn new(session: &Session, input: usize, settings: &SessionBuilder, aligned: &[Time]) -> Self {
        let mut members = [
            session.inputs[COMMON].without_reader(COMMON),
            session.inputs[input].without_reader(PARTNER),
        ];

        // 0 is where the earlier of the two begins, even if a third input begins before both.
        let infos = members.each_ref().map(|member| &member.details.info);
        let first_pts = infos[COMMON].first_pts.min(infos[PARTNER].first_pts);
        let rules = rule_options_for(input, &settings.rules).resolve(&infos);
        let head_start = aligned[COMMON].min(aligned[input]);
        for member in &mut members {
            let placement = &mut member.details.placement;
            if settings.align == super::Align::Timestamps {
                placement.shared_origin = Some(first_pts);
            }
            placement.map = placement.map.delayed(-head_start);
        }

        let rules = within_part(rules, session.rules(), settings);
        log::debug!("pairing input {input} with input {COMMON} by {rules:?}");
        Self {
            input,
            members,
            sync: Synchronizer::new(2, rules),
            ready: None,
            has_ended: false,
        }
    }

    /// Reads the other input until the pair has a set, has ended, or needs a frame of input 0.
    fn advance(
        &mut self,
        partner: &mut OpenInput,
        deadline: Deadline<'_>,
        watcher: &mut Watcher<'_>,
    ) -> Result<()> {
        while self.ready.is_none() && !self.has_ended {
            match self.sync.poll() {
                Poll::Set(set) => self.ready = Some(set),
                Poll::End => self.has_ended = true,
                Poll::Waiting { input: COMMON, .. } => break,
                Poll::Waiting { .. } => {
                    let held = self.sync.held(PARTNER);
                    if let Some(event) = partner.read(held, deadline, Some(watcher))? {
                        self.take(PARTNER, event)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn take(&mut self, member: usize, event: Event) -> Result<()> {
        self.members[member].pass_on(event, &mut self.sync)
    }

    /// A time at which both inputs can resume, so that the first set is that of a full run.
    fn resume_time(&self) -> Time {
        let rules = self.sync.rules();
        match rules.cadence {
            Cadence::Rate(rate) => rate.time_of((rate.first_from(rules.start) - 1).max(0)),
            Cadence::Lead { .. } => rules.start - Time::NANOSECOND,
            Cadence::Unique { .. } => -Time::NANOSECOND,
        }
    }

    /// Whether its timeline is the session's.
    fn has_timeline_of(&self, inputs: &[OpenInput]) -> bool {
        self.members[COMMON].start() == inputs[COMMON].start()
    }
}

/// The options as they apply to the pair of `input`. An input leads only the pairs that it is in.
fn rule_options_for(input: usize, options: &RuleOptions) -> RuleOptions {
    let pace = match options.pace {
        Pace::Lead(COMMON) => Pace::Lead(COMMON),
        Pace::Lead(lead) if lead == input => Pace::Lead(PARTNER),
        Pace::Lead(_) => Pace::LeadFastest,
        other => other,
    };
    RuleOptions {
        pace,
        ..options.clone()
    }
}

/// Keeps a pair's rules to the session's shard, and to what comes after an earlier session.
fn within_part(mut rules: Rules, session_rules: &Rules, settings: &SessionBuilder) -> Rules {
    if let Some(shard) = settings.shard {
        if shard.index > 0 {
            rules.start = rules.start.max(session_rules.start);
        }
        if shard.index + 1 < shard.count {
            rules.end = rules.end.min(session_rules.end);
        }
    }
    if let Some(earlier) = settings.after {
        rules.start = rules.start.max(earlier.time + Time::NANOSECOND);
    }
    rules
}

impl Session {
    /// Makes the pairs, and moves the inputs to their start. It takes the place of the first seek.
    pub(super) fn begin_in_pairs(
        &mut self,
        settings: &SessionBuilder,
        aligned: &[Time],
    ) -> Result<()> {
        let others = COMMON + 1..self.inputs.len();
        let pairs = others.map(|input| InputPair::new(self, input, settings, aligned));
        self.pairs = pairs.collect();

        // Frames can be passed over only if the sets of all pairs are at the same places.
        let mut pairs = self.pairs.iter();
        let is_one_timeline = pairs.all(|pair| pair.has_timeline_of(&self.inputs));
        let set_rate = match self.rules().cadence {
            Cadence::Rate(rate) if is_one_timeline => Some(rate),
            _ => None,
        };

        // A moment is no earlier on the session's timeline than on a pair's, so this is not late.
        let resume_times = self.pairs.iter().map(InputPair::resume_time);
        let time = resume_times.min().unwrap_or_default();
        for input in &mut self.inputs {
            input.seek(time, set_rate, Deadline::never(&*self.interrupt))?;
        }
        Ok(())
    }

    /// The next sets of input 0 with another input, which all have one time. There are none at the
    /// end.
    pub(crate) fn next_pair_sets(&mut self, watcher: &mut Watcher<'_>) -> Result<Vec<PairSet>> {
        if self.pairs.is_empty() {
            let whole = self.next_watched(Some(watcher))?;
            return Ok(whole.as_ref().map(split).unwrap_or_default());
        }

        // Input 0 is read only when all pairs wait for it, so none collects its frames.
        let deadline = Deadline::never(&*self.interrupt);
        loop {
            deadline.check()?;
            for pair in &mut self.pairs {
                pair.advance(&mut self.inputs[pair.input], deadline, watcher)?;
            }
            let sets = take_earliest(&mut self.pairs);
            if !sets.is_empty() || self.pairs.iter().all(|pair| pair.has_ended) {
                return Ok(sets);
            }

            let held = self.pairs.iter().map(|pair| pair.sync.held(COMMON)).max();
            if let Some(event) =
                self.inputs[COMMON].read(held.unwrap_or(0), deadline, Some(watcher))?
            {
                for pair in self.pairs.iter_mut().filter(|pair| !pair.has_ended) {
                    pair.take(COMMON, event.clone())?;
                }
            }
        }
    }

    /// The timeline of an input's pair, which is the session's if there are no pairs.
    pub(crate) fn timeline_of_pair(&self, input: usize) -> PairTimeline {
        let (members, rules) = match self.pairs.get(input - 1) {
            Some(pair) => (pair.members.each_ref(), pair.sync.rules()),
            None => ([&self.inputs[COMMON], &self.inputs[input]], self.rules()),
        };
        PairTimeline {
            placements: members.map(|member| member.details.placement),
            range: rules.start..rules.end,
        }
    }

    /// What became of an input in its pair, if there are pairs. For input 0 that is the first.
    pub(super) fn tally_in_pair(&self, input: usize) -> Option<Tally> {
        match input {
            COMMON => Some(self.pairs.first()?.sync.tally(COMMON)),
            _ => Some(self.pairs.get(input - 1)?.sync.tally(PARTNER)),
        }
    }
}

/// Takes those of the pairs' ready sets that have the earliest time.
fn take_earliest(pairs: &mut [InputPair]) -> Vec<PairSet> {
    let ready = pairs.iter().filter_map(|pair| pair.ready.as_ref());
    let earliest = ready.map(|set| set.time).min();
    let take = |pair: &mut InputPair| {
        let set = pair.ready.take_if(|set| Some(set.time) == earliest)?;
        let input = pair.input;
        Some(PairSet { input, set })
    };
    pairs.iter_mut().filter_map(take).collect()
}

/// A set of all inputs, as one for each pair.
fn split(whole: &FrameSet) -> Vec<PairSet> {
    let pair_set = |input: usize| PairSet {
        input,
        set: FrameSet {
            number: whole.number,
            time: whole.time,
            slots: vec![whole.slots[COMMON].clone(), whole.slots[input].clone()],
        },
    };
    (COMMON + 1..whole.slots.len()).map(pair_set).collect()
}
