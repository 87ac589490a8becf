//! The timing of live inputs. Nothing here reads a clock or waits: it is told the time, so it is tested in simulated time.

mod clocks;
#[cfg(test)]
mod tests;
mod tracker;

use std::collections::VecDeque;

pub(crate) use clocks::{Clocks, Timing};

use crate::Time;
use crate::sync::{Cadence, Poll, Rules, Sample, Synchronizer};

/// How far past its deadline a set may be before it is given up for a slow consumer.
const BACKLOG: Time = Time::from_millis(500);
/// The least time for which a silent input's last frame is held.
const HOLD: Time = Time::from_millis(1000);
/// The most frames that wait, for each input.
const MAX_WAITING: usize = 1024;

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
impl std::fmt::Display for LiveClock {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(if *self == Self::Capture {
            "capture"
        } else {
            "arrival"
        })
    }
}

/// One live input's frames on their way to the synchronizer. Their times are this machine's.
#[derive(Debug)]
pub(crate) struct Queue<T> {
    pub waiting: VecDeque<Sample<T>>,
    count: u64,
    /// The usual time between frames, and the last one that the synchronizer has.
    pub interval: Time,
    given: Option<Time>,
    /// What is added to reach the timeline.
    pub shift: Time,
    /// Whether frames can be expected, and whether there will never be more.
    pub connected: bool,
    pub ended: bool,
}

/// The live inputs of a synchronizer, by its numbers.
#[derive(Debug)]
pub(crate) struct Live<T> {
    pub clocks: Clocks,
    pub queues: Vec<Option<Queue<T>>>,
    latency: Time,
    /// This machine's time at 0 on the timeline.
    pub zero: Time,
    /// The sets that were given up.
    pub lost: u64,
    /// The number of the next set, where the cadence has a leading input.
    expected: Option<u64>,
}

impl<T: Clone> Live<T> {
    pub fn new(is_live: &[bool], latency: Time) -> Self {
        let queue = || {
            let (waiting, count, given, shift, connected, ended) = Default::default();
            Queue {
                waiting,
                count,
                interval: Time::from_millis(40),
                given,
                shift,
                connected,
                ended,
            }
        };
        let queues = is_live.iter().map(|is_live| is_live.then(queue)).collect();
        Self {
            clocks: Clocks::new(is_live.len(), latency),
            queues,
            latency,
            zero: Time::ZERO,
            lost: 0,
            expected: None,
        }
    }

    /// Takes a frame in, and lets go of those that no set can want any more.
    pub fn arrive(&mut self, input: usize, timing: Timing, value: T) {
        let time = self.clocks.place(input, timing);
        let Some(queue) = &mut self.queues[input] else {
            return;
        };
        queue
            .waiting
            .push_back(Sample::new(queue.count, time, value));
        (queue.count, queue.connected) = (queue.count + 1, true);
        let oldest = timing.arrival - self.latency - BACKLOG - queue.shift.max(Time::ZERO);
        while queue.waiting.get(1).is_some_and(|next| next.time < oldest)
            || queue.waiting.len() > MAX_WAITING
        {
            queue.waiting.pop_front();
        }
    }

    /// How long before `now` the deadline for an input's newest frame passed, if it has.
    pub fn overdue(&self, input: usize, now: Time) -> Option<Time> {
        let queue = self.queues[input].as_ref()?;
        Some(now - queue.waiting.back()?.time - queue.shift - self.latency)
            .filter(|&by| by > Time::ZERO)
    }

    /// Gives the synchronizer what it needs of what has arrived. Returns whether that was any frame.
    fn feed(&mut self, sync: &mut Synchronizer<T>, now: Time) -> bool {
        let mut fed = false;
        for (input, queue) in self.queues.iter_mut().enumerate() {
            let Some(queue) = queue else { continue };
            // A frame that was not waited for is still newer than the one that is held.
            let is_due = |sync: &Synchronizer<T>, it: &Sample<T>| {
                sync.pending() >= Some(it.time - self.zero + queue.shift)
            };
            while let Some(mut sample) = queue
                .waiting
                .pop_front_if(|it| sync.needs(input) || is_due(sync, it))
            {
                sample.time = sample.time - self.zero + queue.shift;
                // The next frame is not expected much before its time, so a set need not wait to see it.
                sync.advance(
                    input,
                    sample.time + queue.interval - queue.interval.half().half(),
                );
                (queue.given, fed) = (Some(sample.time), true);
                sync.push(input, sample);
            }
            if !queue.waiting.is_empty() {
                continue;
            }
            let hold = HOLD
                .max(queue.interval + queue.interval + queue.interval)
                .max(sync.rules().tolerance.unwrap_or_default());
            if queue.ended {
                sync.finish(input, queue.given.unwrap_or_default() + queue.interval);
            } else if queue
                .given
                .take_if(|given| sync.pending().is_some_and(|time| time - *given > hold))
                .is_some()
            {
                sync.clear_input(input);
            }
            if !queue.ended
                && (!queue.connected || queue.given.is_none())
                && now > self.latency + queue.shift.max(Time::ZERO)
            {
                sync.advance(input, now);
            }
        }
        fed
    }

    /// As [`Synchronizer::poll`], at this machine's time `now`. The deadline that it gives is in that time too. Inputs
    /// that are not live are the caller's to feed, and `others_late` says that they have nothing for the set in time.
    pub fn poll(&mut self, sync: &mut Synchronizer<T>, now: Time, others_late: bool) -> Poll<T> {
        let (now, rules) = (now - self.zero, *sync.rules());
        let oldest = (now - self.latency - BACKLOG).min(rules.end);
        if let (Cadence::Rate(rate), Some(next)) =
            (rules.cadence, sync.pending().filter(|&next| next < oldest))
            && self.queues.iter().flatten().any(|queue| !queue.ended)
        {
            self.lost +=
                (rate.first_from(oldest) - rate.first_from(next.max(rules.start))).max(0) as u64;
            sync.set_rules(Rules {
                start: oldest.max(rules.start),
                ..rules
            });
        }
        loop {
            self.feed(sync, now);
            match sync.poll() {
                Poll::Waiting { .. } if self.feed(sync, now) => {}
                Poll::Waiting { input, deadline } => {
                    let other = (0..self.queues.len())
                        .find(|&input| self.queues[input].is_none() && sync.needs(input));
                    match deadline
                        .filter(|&deadline| deadline <= now && (other.is_none() || others_late))
                    {
                        Some(deadline) => sync.timeout(deadline),
                        None if deadline.is_none() && now - self.latency > rules.end => {
                            return Poll::End;
                        }
                        None => {
                            return Poll::Waiting {
                                input: other.unwrap_or(input),
                                deadline: deadline.map(|it| it + self.zero),
                            };
                        }
                    }
                }
                Poll::Set(set) => {
                    if matches!(rules.cadence, Cadence::Lead { .. }) && !rules.complete {
                        self.lost += self
                            .expected
                            .replace(set.number + 1)
                            .map_or(0, |it| set.number.saturating_sub(it));
                    }
                    return Poll::Set(set);
                }
                Poll::End => return Poll::End,
            }
        }
    }
}
