//! The synchronizer: decides which samples belong together, from their times alone.
//!
//! It has no clock, thread or lock, and knows nothing of what the samples carry. A driver pushes what arrives and
//! polls. As long as it reports no timeout, the sets are the same for every order of arrival.
//!
//! ```
//! use syncview::sync::{Cadence, Poll, Rules, Sample, Synchronizer};
//! use syncview::{Rate, Time};
//!
//! let mut sync = Synchronizer::new(2, Rules::new(Cadence::Rate(Rate::new(10, 1)?)));
//! for (input, millis, name) in [(0, 0, "a0"), (0, 100, "a1"), (1, 2, "b0"), (1, 99, "b1")] {
//!     sync.push(input, Sample::new(0, Time::from_millis(millis), name));
//! }
//! let Poll::Set(set) = sync.poll() else { unreachable!() };
//! assert_eq!([set.slots[0].value(), set.slots[1].value()], [Some(&"a0"), Some(&"b0")]);
//! # Ok::<(), syncview::Error>(())
//! ```

mod lane;
mod rules;
mod set;
#[cfg(test)]
mod tests;
mod unique;

use lane::Lane;
pub use rules::{Cadence, Match, Rules, Span};
pub use set::{Sample, Set, Slot, State, Tally};

use crate::Time;

/// The answer of [`Synchronizer::poll`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Poll<T> {
    /// The next set.
    Set(Set<T>),
    /// The next set needs news from the inputs for which [`Synchronizer::needs`] is true.
    #[non_exhaustive]
    Waiting {
        /// The first of those inputs.
        input: usize,
        /// When to stop waiting and call [`Synchronizer::timeout`], if the rules have a latency.
        deadline: Option<Time>,
    },
    /// There are no more sets.
    End,
}

/// Groups the samples of several inputs into sets.
///
/// Inputs are numbered from 0. Methods that take an input's number panic if there is no such input, as indexing does.
#[derive(Debug)]
pub struct Synchronizer<T> {
    rules: Rules,
    half_interval: Time,
    lanes: Vec<Lane<T>>,
    /// The number and time of the set being decided; unknown while a leading input has no new sample.
    pending: Option<(u64, Time)>,
    /// How many of the first inputs are known not to be needed for it; `None` until the lanes have been pruned for it.
    settled: Option<usize>,
    /// The latest time reported by [`Synchronizer::timeout`].
    now: Option<Time>,
    /// For [`Cadence::Unique`]: the search for the next set, and that set's number.
    unique: (unique::Search, u64),
    /// Sets before this one are not handed out.
    first: u64,
}

impl<T: Clone> Synchronizer<T> {
    /// A synchronizer of `inputs` inputs.
    pub fn new(inputs: usize, rules: Rules) -> Self {
        let lanes = (0..inputs).map(|_| Lane::new()).collect();
        let mut this = Self {
            rules,
            half_interval: Time::ZERO,
            lanes,
            pending: None,
            settled: None,
            now: None,
            unique: Default::default(),
            first: 0,
        };
        this.restart(rules.start);
        this
    }

    /// The rules in force.
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// Goes on under other rules with the samples already pushed. The next set is the first at or after `rules.start`.
    pub fn set_rules(&mut self, rules: Rules) {
        self.rules = rules;
        self.half_interval = rules.cadence.rate().interval().half();
        self.schedule(rules.start, 0);
    }

    /// Forgets all samples and goes on from the first set at or after `start`. Tallies are kept.
    ///
    /// To tell fresh from held there as a full run does, the set before is worked out too and dropped. So each input
    /// should resume at or before that set's time. With [`Cadence::Unique`] they must resume at their start.
    pub fn restart(&mut self, start: Time) {
        self.lanes.iter_mut().for_each(Lane::clear);
        (self.now, self.unique, self.first) = Default::default();
        self.set_rules(Rules {
            start,
            ..self.rules
        });
        self.schedule(start, 1);
    }

    /// After a restart with [`Cadence::Unique`]: each input resumes just after its sample in the set of this number.
    #[cfg(feature = "ffmpeg")]
    pub(crate) fn continue_after(&mut self, number: u64) {
        self.unique.1 = number + 1;
    }

    /// Hands out no set up to this one until the next restart. Several may have one time.
    #[cfg(feature = "ffmpeg")]
    pub(crate) fn skip_through(&mut self, number: u64) {
        self.first = number.saturating_add(1);
    }

    /// Counts samples that were left out before the next to be pushed, which is at or before the pending set.
    #[cfg(feature = "ffmpeg")]
    pub(crate) fn pass_over(&mut self, input: usize, count: u64) {
        self.lanes[input].retired += count;
    }

    fn schedule(&mut self, start: Time, earlier: i64) {
        self.settled = None;
        self.pending = match self.rules.cadence {
            Cadence::Rate(rate) => {
                let number = (rate.first_from(start) - earlier).max(0);
                Some((number as u64, rate.time_of(number)))
            }
            _ => None,
        };
    }

    /// Adds an input and returns its number.
    pub fn add_input(&mut self) -> usize {
        self.lanes.push(Lane::new());
        self.lanes.len() - 1
    }

    /// Removes an input. Those after it move down by one, so a leading input has to be named again.
    pub fn remove_input(&mut self, input: usize) {
        self.lanes.remove(input);
        (self.unique.0, self.settled) = Default::default();
        if matches!(self.rules.cadence, Cadence::Lead { .. }) {
            self.pending = None;
        }
    }

    /// Forgets one input's samples, watermark and end, so that it can begin again at any time.
    pub fn clear_input(&mut self, input: usize) {
        self.lanes[input].clear();
        (self.unique.0, self.settled) = Default::default();
        if self.leads(input) {
            self.pending = None;
        }
    }

    /// Adds a sample. One that is earlier than the input's previous sample is moved up to it. An input that had ended
    /// runs again.
    pub fn push(&mut self, input: usize, sample: Sample<T>) {
        self.lanes[input].push(sample);
        self.settled = self.settled.min(Some(input));
        if let Some((_, time)) = self.pending.filter(|_| !self.leads(input)) {
            self.lanes[input].prune(time);
        }
    }

    /// Promises that the input runs until `watermark` and has no further sample before it, so sets need not wait for
    /// one. A sample that breaks the promise is still used by the sets that have not been made yet.
    pub fn advance(&mut self, input: usize, watermark: Time) {
        self.lanes[input].advance(watermark);
    }

    /// Says that the input has no more samples, and that its last one lasts until `end`.
    pub fn finish(&mut self, input: usize, end: Time) {
        self.lanes[input].finish(end);
    }

    /// Says that the timeline has reached `now`: sets whose deadline has come are made from what has arrived.
    pub fn timeout(&mut self, now: Time) {
        self.now = self.now.max(Some(now));
    }

    /// The time of the set being decided, once it is known.
    pub fn pending(&self) -> Option<Time> {
        self.pending.map(|(_, time)| time)
    }

    /// Whether the next set waits for this input. Feeding only such inputs keeps memory bounded: two
    /// samples of each, unless the cadence is [`Cadence::Unique`].
    pub fn needs(&self, input: usize) -> bool {
        let lane = &self.lanes[input];
        match self.pending {
            _ if matches!(self.rules.cadence, Cadence::Unique { .. }) => {
                self.unique.0.needs(input, lane)
            }
            Some((_, time)) => {
                !self.leads(input) && !lane.is_settled(time, &self.rules, self.half_interval)
            }
            None => self.leads(input) && !lane.has_ended(),
        }
    }

    /// How many of an input's latest samples are being kept.
    #[cfg(any(test, feature = "ffmpeg"))]
    pub(crate) fn held(&self, input: usize) -> usize {
        self.lanes[input].held()
    }

    /// What became of an input over the sets handed out so far.
    pub fn tally(&self, input: usize) -> Tally {
        self.lanes[input].tally
    }

    fn leads(&self, lane: usize) -> bool {
        matches!(self.rules.cadence, Cadence::Lead { input, .. } if input == lane)
    }

    /// The next set, or what it is waiting for.
    pub fn poll(&mut self) -> Poll<T> {
        if matches!(self.rules.cadence, Cadence::Unique { .. }) {
            return self.poll_unique();
        }
        loop {
            if let (None, Cadence::Lead { input, .. }) = (self.pending, self.rules.cadence) {
                let Some(lead) = self.lanes.get_mut(input) else {
                    return Poll::End;
                };
                match lead
                    .next_to_lead()
                    .map(|sample| (sample.index, sample.time))
                {
                    Some(next) => self.pending = Some(next),
                    None if self.needs(input) => {
                        return Poll::Waiting {
                            input,
                            deadline: None,
                        };
                    }
                    None => return Poll::End,
                }
            }
            let Some((number, time)) = self.pending.filter(|&(_, time)| time < self.rules.end)
            else {
                return Poll::End;
            };
            if self.settled.is_none() {
                for input in 0..self.lanes.len() {
                    if !self.leads(input) {
                        self.lanes[input].prune(time);
                    }
                }
            }
            let deadline = self.rules.latency.map(|latency| time + latency);
            if deadline.is_none_or(|deadline| self.now < Some(deadline))
                && let Some(input) =
                    (self.settled.unwrap_or(0)..self.lanes.len()).find(|&input| self.needs(input))
            {
                self.settled = Some(input);
                return Poll::Waiting { input, deadline };
            }
            if self.is_past_the_span(time) {
                return Poll::End;
            }
            let slots = self.decide(time);
            self.settled = None;
            self.pending = match self.rules.cadence {
                Cadence::Rate(rate) => Some((number + 1, rate.time_of(number as i64 + 1))),
                _ => None,
            };
            let whole = |slots: &Vec<Slot<T>>| {
                !self.rules.complete || slots.iter().all(|slot| slot.sample.is_some())
            };
            if let Some(slots) = slots
                .filter(|slots| time >= self.rules.start && number >= self.first && whole(slots))
            {
                self.lanes
                    .iter_mut()
                    .zip(&slots)
                    .for_each(|(lane, slot)| lane.count(slot));
                return Poll::Set(Set {
                    number,
                    time,
                    slots,
                });
            }
        }
    }

    fn poll_unique(&mut self) -> Poll<T> {
        loop {
            let time = match self.unique.0.run(&mut self.lanes, self.rules.tolerance) {
                unique::Outcome::Found(time) if time < self.rules.end => time,
                unique::Outcome::Needs(input) => {
                    return Poll::Waiting {
                        input,
                        deadline: None,
                    };
                }
                _ => return Poll::End,
            };
            let take = |lane: &mut Lane<T>| {
                let slot = lane.take(Some(0), time, false, None);
                lane.retire();
                slot
            };
            let slots: Vec<_> = self.lanes.iter_mut().map(take).collect();
            self.unique.1 += 1;
            if time >= self.rules.start && self.unique.1 > self.first {
                self.lanes
                    .iter_mut()
                    .zip(&slots)
                    .for_each(|(lane, slot)| lane.count(slot));
                return Poll::Set(Set {
                    number: self.unique.1 - 1,
                    time,
                    slots,
                });
            }
        }
    }

    fn is_past_the_span(&self, time: Time) -> bool {
        let mut over = self
            .lanes
            .iter()
            .map(|lane| lane.is_over(time, self.half_interval));
        match self.rules.span {
            Span::All => over.all(|over| over),
            Span::Overlap => over.any(|over| over),
        }
    }

    /// The slots of the set at `time`, unless it is before the span.
    fn decide(&mut self, time: Time) -> Option<Vec<Slot<T>>> {
        let choice = |this: &Self, input: usize| match this.leads(input) {
            true => Some(0),
            false => this.lanes[input].choose(time, &this.rules, this.half_interval),
        };
        let inputs = 0..self.lanes.len();
        let not_begun = self.rules.span == Span::Overlap
            && inputs.clone().any(|input| choice(self, input).is_none());
        if time < Time::ZERO || not_begun {
            if let Cadence::Lead { input, .. } = self.rules.cadence {
                self.lanes[input].pass_lead();
            }
            return None;
        }
        let slots = inputs.map(|input| {
            let (at, over) = (
                choice(self, input),
                self.lanes[input].is_over(time, self.half_interval),
            );
            self.lanes[input].take(at, time, over, self.rules.tolerance)
        });
        Some(slots.collect())
    }
}
