//! Deciding one set after another, and knowing when each can be decided.

use std::collections::BTreeSet;

use super::queue::SampleQueue;
use super::unique::{GroupSearch, SearchResult};
use super::{Cadence, Rules, Sample, Set, Slot, Span, Tally};
use crate::{Rate, Time};

/// The answer of [`Synchronizer::poll`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Poll<T> {
    /// The next set.
    Set(Set<T>),
    /// The next set needs more from the inputs for which [`Synchronizer::needs`] is true.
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

/// The set that is being decided.
#[derive(Debug, Clone, Copy)]
struct PendingSet {
    number: u64,
    time: Time,
}

impl PendingSet {
    #[inline]
    fn at_rate(rate: Rate, number: u64) -> Self {
        Self {
            number,
            time: rate.time_of(number as i64),
        }
    }
}

/// Groups the samples of several inputs into sets, as the [module](super) describes.
///
/// Inputs are numbered from 0. Methods that take an input's number panic if there is no such input,
/// as indexing does.
#[derive(Debug)]
pub struct Synchronizer<T> {
    rules: Rules,
    /// Half the usual time between sets. It takes a division, so it is worked out once.
    half_interval: Time,
    /// One for each input.
    queues: Vec<SampleQueue<T>>,
    /// `None` while a leading input has no new sample, and always with [`Cadence::Unique`].
    pending: Option<PendingSet>,
    /// The inputs before this one have all that the pending set needs, so a poll does not ask them
    /// again. `None` until the queues have been pruned for that set.
    first_unsettled: Option<usize>,
    /// The latest time reported by [`Synchronizer::timeout`].
    now: Option<Time>,
    /// Sets with a lower number are decided, but not handed out.
    first_wanted: u64,
    /// With [`Cadence::Unique`], the search for the next set and the number that it will have.
    search: GroupSearch,
    next_unique_number: u64,
    /// The inputs and numbers of the samples that only stand in for lost ones.
    lost: BTreeSet<(usize, u64)>,
}

impl<T: Clone> Synchronizer<T> {
    /// A synchronizer of `inputs` inputs.
    pub fn new(inputs: usize, rules: Rules) -> Self {
        let mut synchronizer = Self {
            rules,
            half_interval: Time::ZERO,
            queues: (0..inputs).map(|_| SampleQueue::new()).collect(),
            pending: None,
            first_unsettled: None,
            now: None,
            first_wanted: 0,
            search: GroupSearch::default(),
            next_unique_number: 0,
            lost: BTreeSet::new(),
        };
        synchronizer.restart(rules.start);
        synchronizer
    }

    /// The rules in force.
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// Goes on under other rules with the samples already pushed. The next set is the first at or
    /// after `rules.start`.
    pub fn set_rules(&mut self, rules: Rules) {
        self.rules = rules;
        self.half_interval = rules.cadence.rate().interval().half();
        self.begin_at_start(0);
    }

    /// Forgets all samples and goes on from the first set at or after `start`. Tallies are kept.
    ///
    /// Whether a sample is fresh or held depends on the set before. To give the same states as a
    /// full run, that set is decided too, and dropped. So each input should resume at or before its
    /// time. With [`Cadence::Unique`] every set depends on all before it, and the inputs must
    /// resume at their start.
    pub fn restart(&mut self, start: Time) {
        for queue in &mut self.queues {
            queue.clear();
        }
        self.now = None;
        self.first_wanted = 0;
        self.search = GroupSearch::default();
        self.next_unique_number = 0;
        self.lost.clear();

        self.set_rules(Rules {
            start,
            ..self.rules
        });
        self.begin_at_start(1);
    }

    /// Makes the pending set the one that is `sets_before` before the first at the rules' start.
    /// Only a fixed rate says ahead of time where its sets are.
    fn begin_at_start(&mut self, sets_before: i64) {
        self.first_unsettled = None;
        self.pending = None;
        if let Cadence::Rate(rate) = self.rules.cadence {
            let number = (rate.first_from(self.rules.start) - sets_before).max(0);
            self.pending = Some(PendingSet::at_rate(rate, number as u64));
        }
    }

    /// Says, after a restart with [`Cadence::Unique`], that each input resumes just after its
    /// sample in set `number`, and not at its start.
    #[cfg(feature = "ffmpeg")]
    pub(crate) fn continue_after(&mut self, number: u64) {
        self.next_unique_number = number + 1;
    }

    /// Adds a stand-in for a lost sample. With [`Cadence::Unique`] it is grouped like any other,
    /// but its set is not handed out.
    #[cfg(feature = "ffmpeg")]
    pub(crate) fn push_lost(&mut self, input: usize, sample: Sample<T>) {
        self.lost.insert((input, sample.index));
        self.push(input, sample);
    }

    /// Hands out no set up to and including `number`, until the next restart. A start time cannot
    /// say this, since several sets may have one time.
    #[cfg(feature = "ffmpeg")]
    pub(crate) fn skip_through(&mut self, number: u64) {
        self.first_wanted = number.saturating_add(1);
    }

    /// Says that `count` samples were left out before the next to be pushed, so that the tally has
    /// them as skipped. That next sample must be at or before the pending set.
    #[cfg(feature = "ffmpeg")]
    pub(crate) fn pass_over(&mut self, input: usize, count: u64) {
        self.queues[input].pass_over(count);
    }

    /// Says that an input's samples are labels, which have ends of their own. The span is that of
    /// the other inputs, if there are any and this one does not lead.
    #[cfg(feature = "ffmpeg")]
    pub(crate) fn take_as_labels(&mut self, input: usize) {
        self.queues[input].holds_labels = true;
    }

    /// Adds an input and returns its number.
    pub fn add_input(&mut self) -> usize {
        self.queues.push(SampleQueue::new());
        self.queues.len() - 1
    }

    /// Removes an input. Those after it move down by one, so a leading input has to be named again.
    pub fn remove_input(&mut self, input: usize) {
        self.queues.remove(input);
        self.forget_progress();
        if matches!(self.rules.cadence, Cadence::Lead { .. }) {
            self.pending = None;
        }
    }

    /// Forgets one input's samples, watermark and end, so that it can begin again at any time.
    pub fn clear_input(&mut self, input: usize) {
        self.queues[input].clear();
        self.forget_progress();
        if self.leads(input) {
            self.pending = None;
        }
    }

    /// Forgets what has been worked out towards the next set, since samples have gone.
    fn forget_progress(&mut self) {
        self.search = GroupSearch::default();
        self.first_unsettled = None;
    }

    /// Adds a sample. One that is earlier than the input's previous sample is moved up to it. An
    /// input that had ended runs again.
    pub fn push(&mut self, input: usize, sample: Sample<T>) {
        self.queues[input].push(sample);

        // An input that had ended was settled, and may not be any more.
        self.first_unsettled = self.first_unsettled.map(|first| first.min(input));

        // Pruning at once keeps a fast input from piling up while the set waits for a slow one.
        if let Some(pending) = self.pending
            && !self.leads(input)
        {
            self.queues[input].prune(pending.time);
        }
    }

    /// Promises that the input runs until `watermark` and has no further sample before it, so sets
    /// need not wait for one. A sample that breaks the promise is still used by the sets that have
    /// not been made yet.
    pub fn advance(&mut self, input: usize, watermark: Time) {
        self.queues[input].advance(watermark);
    }

    /// Says that the input has no more samples, and that its last one lasts until `end`.
    pub fn finish(&mut self, input: usize, end: Time) {
        self.queues[input].finish(end);
    }

    /// Says that the timeline has reached `now`. Sets whose deadline has come are then made from
    /// what has arrived.
    pub fn timeout(&mut self, now: Time) {
        self.now = self.now.max(Some(now));
    }

    /// The time of the set being decided, once it is known.
    pub fn pending(&self) -> Option<Time> {
        self.pending.map(|pending| pending.time)
    }

    /// Whether the next set waits for this input. Feeding only such inputs keeps memory bounded:
    /// two samples of each, unless the cadence is [`Cadence::Unique`].
    pub fn needs(&self, input: usize) -> bool {
        let queue = &self.queues[input];
        if matches!(self.rules.cadence, Cadence::Unique { .. }) {
            return self.search.needs(input, queue);
        }
        match self.pending {
            // A leading input has given its sample already, or the set would have no time.
            Some(set) => {
                !self.leads(input) && !queue.is_settled(set.time, &self.rules, self.half_interval)
            }
            None => self.leads(input) && !queue.has_ended(),
        }
    }

    /// How many of an input's latest samples are being kept.
    #[cfg(feature = "ffmpeg")]
    pub(crate) fn held(&self, input: usize) -> usize {
        self.queues[input].len()
    }

    /// What became of an input over the sets handed out so far.
    pub fn tally(&self, input: usize) -> Tally {
        self.queues[input].tally()
    }

    fn leads(&self, input: usize) -> bool {
        matches!(self.rules.cadence, Cadence::Lead { input: leader, .. } if leader == input)
    }

    /// The next set, or what it is waiting for.
    pub fn poll(&mut self) -> Poll<T> {
        if matches!(self.rules.cadence, Cadence::Unique { .. }) {
            return self.poll_unique();
        }

        // Each turn decides one set. A set that is not wanted is decided all the same, since it
        // makes its samples held in the next.
        loop {
            // With a leading input, the set has no time until that input has a new sample.
            if self.pending.is_none()
                && let Cadence::Lead { input, .. } = self.rules.cadence
                && let Some(leader) = self.queues.get_mut(input)
            {
                self.pending = leader.next_to_lead().map(|sample| PendingSet {
                    number: sample.index,
                    time: sample.time,
                });
                if self.pending.is_none() && !leader.has_ended() {
                    let deadline = None;
                    return Poll::Waiting { input, deadline };
                }
            }
            let PendingSet { number, time } = match self.pending {
                Some(pending) if pending.time < self.rules.end => pending,
                _ => return Poll::End,
            };

            if self.first_unsettled.is_none() {
                self.prune_followers(time);
            }

            // Wait until no input can change the set, but not past its deadline.
            let deadline = self.rules.latency.map(|latency| time + latency);
            let is_overdue = deadline.is_some_and(|deadline| self.now >= Some(deadline));
            if !is_overdue && let Some(input) = self.first_needed() {
                self.first_unsettled = Some(input);
                return Poll::Waiting { input, deadline };
            }

            if self.is_after_span(time) {
                return Poll::End;
            }
            let slots = self.fill_slots(time);

            self.first_unsettled = None;
            self.pending = match self.rules.cadence {
                Cadence::Rate(rate) => Some(PendingSet::at_rate(rate, number + 1)),
                _ => None,
            };

            match slots {
                Some(slots)
                    if !self.rules.complete || slots.iter().all(|slot| slot.sample.is_some()) =>
                {
                    if self.is_wanted(number, time) {
                        return self.hand_out(number, time, slots);
                    }
                }
                left_out => self.leap_over_gap(number, time, left_out.as_deref()),
            }
        }
    }

    /// Moves on from a set that is left out for want of an input, to where that input may be there.
    /// A gap can be years long, as between a file's own clock and one that counts from 1970.
    ///
    /// The set has no `slots` if it is before the span.
    #[cold]
    fn leap_over_gap(&mut self, number: u64, time: Time, slots: Option<&[Slot<T>]>) {
        // A leading input has no sets in its own gaps. Live inputs may yet be moved or begin again.
        let (Cadence::Rate(rate), None) = (self.rules.cadence, self.rules.latency) else {
            return;
        };
        let mut gap_end = time;
        for (input, queue) in self.queues.iter().enumerate() {
            let (is_missing, tolerance) = match slots {
                Some(slots) => (slots[input].sample.is_none(), self.rules.tolerance),
                None => (self.has_not_begun(input, time), None),
            };
            if is_missing {
                let until = queue.missing_until(time, &self.rules, self.half_interval, tolerance);
                gap_end = gap_end.max(until);
            }
        }

        // The gap's last set is decided too, since it makes the other inputs' samples held. A gap
        // that lasts to the end has no set after it to do that for.
        let first_after = rate.first_from(gap_end.min(self.rules.end));
        let next = first_after - i64::from(gap_end < self.rules.end);
        if next > number as i64 {
            self.pending = Some(PendingSet::at_rate(rate, next as u64));
        }
    }

    fn poll_unique(&mut self) -> Poll<T> {
        loop {
            let time = match self.search.run(&mut self.queues, self.rules.tolerance) {
                SearchResult::Found(time) if time < self.rules.end => time,
                SearchResult::Found(_) | SearchResult::End => return Poll::End,
                SearchResult::Needs(input) => {
                    let deadline = None;
                    return Poll::Waiting { input, deadline };
                }
            };

            let take = |queue: &mut SampleQueue<T>| queue.take_first_once(time);
            let slots: Vec<_> = self.queues.iter_mut().map(take).collect();
            let number = self.next_unique_number;
            self.next_unique_number += 1;

            if self.is_wanted(number, time) && !self.has_stand_in(&slots) {
                return self.hand_out(number, time, slots);
            }
        }
    }

    fn has_stand_in(&self, slots: &[Slot<T>]) -> bool {
        let mut samples = slots.iter().flat_map(|slot| &slot.sample).enumerate();
        !self.lost.is_empty()
            && samples.any(|(input, sample)| self.lost.contains(&(input, sample.index)))
    }

    /// Drops the samples that are too old for a set at `time`. A leading input keeps all of its
    /// own, since each makes a set even where several have one time.
    fn prune_followers(&mut self, time: Time) {
        for input in 0..self.queues.len() {
            if !self.leads(input) {
                self.queues[input].prune(time);
            }
        }
    }

    /// The first input that the pending set waits for.
    fn first_needed(&self) -> Option<usize> {
        let first = self.first_unsettled.unwrap_or(0);
        (first..self.queues.len()).find(|&input| self.needs(input))
    }

    /// Whether an input has a say in which part of the timeline has sets.
    pub(crate) fn bounds_span(&self, input: usize) -> bool {
        !self.queues[input].holds_labels
            || self.leads(input)
            || self.queues.iter().all(|queue| queue.holds_labels)
    }

    /// Labels count as having begun with their recording.
    fn has_not_begun(&self, input: usize, time: Time) -> bool {
        let queue = &self.queues[input];
        !queue.holds_labels
            && self.choose(input, time).is_none()
            && !queue.is_pausing(time, self.half_interval)
    }

    fn is_before_span(&self, time: Time) -> bool {
        let has_not_begun = |input| self.has_not_begun(input, time);
        time < Time::ZERO
            || (self.rules.span == Span::Overlap && (0..self.queues.len()).any(has_not_begun))
    }

    fn is_after_span(&self, time: Time) -> bool {
        let mut inputs = (0..self.queues.len()).filter(|&input| self.bounds_span(input));
        let is_over = |input: usize| self.queues[input].is_over(time, self.half_interval);
        match self.rules.span {
            Span::All => inputs.all(is_over),
            Span::Overlap => inputs.any(is_over),
        }
    }

    /// Where in an input's queue its sample for the set at `time` is, unless it has not begun.
    fn choose(&self, input: usize, time: Time) -> Option<usize> {
        if self.leads(input) {
            return Some(0);
        }
        self.queues[input].choose(time, &self.rules, self.half_interval)
    }

    /// The slots of the set at `time`, or `None` if that is before the span.
    fn fill_slots(&mut self, time: Time) -> Option<Vec<Slot<T>>> {
        if self.is_before_span(time) {
            if let Cadence::Lead { input, .. } = self.rules.cadence {
                self.queues[input].skip_lead();
            }
            return None;
        }

        let slots = (0..self.queues.len()).map(|input| match self.choose(input, time) {
            Some(index) => self.queues[input].take(index, time, &self.rules, self.half_interval),
            None => Slot::MISSING,
        });
        Some(slots.collect())
    }

    fn is_wanted(&self, number: u64, time: Time) -> bool {
        time >= self.rules.start && number >= self.first_wanted
    }

    /// Counts a set in the tallies, and makes it the answer to a poll.
    #[inline]
    fn hand_out(&mut self, number: u64, time: Time, slots: Vec<Slot<T>>) -> Poll<T> {
        for (queue, slot) in self.queues.iter_mut().zip(&slots) {
            queue.add_to_tally(slot);
        }
        Poll::Set(Set {
            number,
            time,
            slots,
        })
    }
}
