//! The timing of live inputs.
//!
//! A file's frames are all there, and can be waited for. A camera's come late, unevenly or never,
//! and are stamped by a clock that is not this machine's. Three steps deal with that:
//!
//! 1. [`Clocks`] gives each frame that arrives a time on this machine's clock.
//! 2. The frame waits in its input's [`LiveQueue`] until the synchronizer wants it.
//! 3. [`LiveInputs::poll`] drives the synchronizer. It ends a set's wait at its deadline, and gives
//!    up the sets that a slow consumer has fallen too far behind to take.
//!
//! Nothing here reads a clock or waits. It is told the time, so it is tested in simulated time.

mod clocks;
mod queue;
#[cfg(test)]
mod tests;
mod tracker;

use std::fmt;

pub(crate) use clocks::{Clocks, FrameTimes};
pub(crate) use queue::LiveQueue;

use crate::Time;
use crate::sync::{Cadence, Poll, Rules, Synchronizer};

/// How far past its deadline a set may be before it is given up for a slow consumer.
const MAX_BACKLOG: Time = Time::from_millis(500);

/// What places a live input's frames on the timeline.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum LiveClock {
    /// When they arrive, with jitter filtered out.
    #[default]
    Arrival,
    /// When they were captured, by the source's RTCP sender reports.
    Capture,
}

/// Its name in lower case.
impl fmt::Display for LiveClock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Arrival => "arrival",
            Self::Capture => "capture",
        })
    }
}

/// The live inputs of a synchronizer.
#[derive(Debug)]
pub(crate) struct LiveInputs<T> {
    pub clocks: Clocks,
    /// One for each of the synchronizer's inputs, and `None` for those that are not live.
    pub queues: Vec<Option<LiveQueue<T>>>,
    /// This machine's time at 0 on the timeline.
    pub zero: Time,
    /// How many sets were given up.
    pub lost: u64,
    /// How long after its time a set may wait for late frames.
    latency: Time,
    /// Where an input leads, the number that the next set has if none is lost before it.
    expected_number: Option<u64>,
}

impl<T: Clone> LiveInputs<T> {
    pub fn new(is_live: &[bool], latency: Time) -> Self {
        Self {
            clocks: Clocks::new(is_live.len(), latency),
            queues: is_live
                .iter()
                .map(|live| live.then(LiveQueue::new))
                .collect(),
            zero: Time::ZERO,
            lost: 0,
            latency,
            expected_number: None,
        }
    }

    /// Takes a frame in, and lets go of those that no set can want any more. Returns its time on
    /// this machine's clock.
    pub fn arrive(&mut self, input: usize, times: FrameTimes, value: T) -> Time {
        let time = self.clocks.place(input, times);
        if let Some(queue) = &mut self.queues[input] {
            queue.push(time, value);
            queue.drop_older_than(times.arrival - self.latency - MAX_BACKLOG - queue.delay());
        }
        time
    }

    /// How long before `now` the deadline for an input's newest frame passed, if it has.
    pub fn overdue(&self, input: usize, now: Time) -> Option<Time> {
        let queue = self.queues[input].as_ref()?;
        let newest = queue.waiting.back()?;
        let overdue = now - newest.time - queue.shift - self.latency;
        (overdue > Time::ZERO).then_some(overdue)
    }

    /// As [`Synchronizer::poll`], at this machine's time `now`. The deadline that it gives is in
    /// that time too.
    ///
    /// Inputs that are not live are the caller's to feed, and a set waits for them past its
    /// deadline. `others_late` says that they have nothing for it in time, so that it should not.
    pub fn poll(&mut self, sync: &mut Synchronizer<T>, now: Time, others_late: bool) -> Poll<T> {
        let now = now - self.zero;
        self.give_up_stale_sets(sync, now);

        loop {
            self.feed(sync, now);
            let (input, deadline) = match sync.poll() {
                Poll::Waiting { input, deadline } => (input, deadline),
                Poll::Set(set) => {
                    self.count_lost_before(set.number, sync.rules());
                    return Poll::Set(set);
                }
                Poll::End => return Poll::End,
            };

            // The poll may have moved on to another set, which can use frames that are waiting.
            if self.feed(sync, now) {
                continue;
            }

            let is_other = |input: &usize| self.queues[*input].is_none() && sync.needs(*input);
            let needed_other = (0..self.queues.len()).find(is_other);
            match deadline {
                Some(deadline) if deadline <= now && (needed_other.is_none() || others_late) => {
                    log::trace!("the deadline at {deadline} has come without input {input}");
                    sync.timeout(deadline);
                }
                // A leading input that is silent gives no deadline, and must not put off the end.
                None if now - self.latency > sync.rules().end => return Poll::End,
                _ => {
                    return Poll::Waiting {
                        input: needed_other.unwrap_or(input),
                        deadline: deadline.map(|deadline| deadline + self.zero),
                    };
                }
            }
        }
    }

    /// At a fixed rate, moves the synchronizer past the sets that the consumer is too late for.
    /// `now` is on the timeline.
    fn give_up_stale_sets(&mut self, sync: &mut Synchronizer<T>, now: Time) {
        let rules = *sync.rules();
        let Cadence::Rate(rate) = rules.cadence else {
            return;
        };
        let oldest_kept = (now - self.latency - MAX_BACKLOG).min(rules.end);
        let Some(pending) = sync.pending().filter(|&pending| pending < oldest_kept) else {
            return;
        };
        // Once every live input has ended, nothing piles up and there is no hurry.
        if self.queues.iter().flatten().all(|queue| queue.ended) {
            return;
        }

        // A set before the start would not have been handed out, so it is not lost.
        let first_lost = rate.first_from(pending.max(rules.start));
        let lost = (rate.first_from(oldest_kept) - first_lost).max(0) as u64;
        log::trace!("{lost} sets before {oldest_kept} are given up, since the consumer is behind");
        self.lost += lost;
        sync.set_rules(Rules {
            start: oldest_kept.max(rules.start),
            ..rules
        });
    }

    /// Where an input leads, sets have its frames' numbers, so a gap in them shows that frames were
    /// dropped from its queue. With `complete`, a gap may be a set that was left out on purpose.
    fn count_lost_before(&mut self, number: u64, rules: &Rules) {
        if !matches!(rules.cadence, Cadence::Lead { .. }) || rules.complete {
            return;
        }
        if let Some(expected) = self.expected_number {
            self.lost += number.saturating_sub(expected);
        }
        self.expected_number = Some(number + 1);
    }

    /// Gives the synchronizer what it needs of what has arrived, and returns whether that was any
    /// frame. `now` is on the timeline.
    fn feed(&mut self, sync: &mut Synchronizer<T>, now: Time) -> bool {
        let mut has_fed = false;
        for (input, queue) in self.queues.iter_mut().enumerate() {
            let Some(queue) = queue else { continue };
            has_fed |= queue.feed(sync, input, self.zero);
            if !queue.waiting.is_empty() {
                continue;
            }

            if queue.ended {
                queue.finish(sync, input);
                continue;
            }
            queue.forget_if_silent(sync, input);

            // Sets do not wait for an input that is away. At the start it gets the latency to show
            // up in.
            if queue.is_away() && now > self.latency + queue.delay() {
                sync.advance(input, now);
            }
        }
        has_fed
    }
}
