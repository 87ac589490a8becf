//! The synchronizer in GStreamer's terms: pads that come and go, running time, and settings that change while playing.

use syncview::sync::{Cadence, Poll, Rules, Sample, State, Synchronizer};
use syncview::{Rate, Time};

use crate::pairing::Pairing;
use crate::record::{self, Counts};
use crate::timing::Timing;

/// The synchronizer's first input has no pad and no samples. While it runs, sets go on with no other input.
const PACEMAKER: usize = 0;

/// A buffer in a set.
pub struct Taken<T> {
    pub value: T,
    /// The buffers that its pad had before it, since the last flush.
    pub index: u64,
    pub timing: Timing,
    pub skew: Time,
}

pub struct Member<T> {
    pub pad: u32,
    pub state: State,
    /// `None` exactly when it is missing.
    pub taken: Option<Taken<T>>,
}

impl<T> Member<T> {
    pub fn hide(&mut self) {
        (self.state, self.taken) = (State::Missing, None);
    }
}

/// A set, with its members in the order of their pads' numbers.
pub struct Aligned<T> {
    pub number: u64,
    pub start: Time,
    pub end: Time,
    pub members: Vec<Member<T>>,
}

pub enum Step<T> {
    Set(Aligned<T>),
    Waiting,
    End,
}

struct Lane {
    pad: u32,
    pushed: u64,
    /// The last buffer's start and end.
    last: Option<(Time, Time)>,
    /// The shortest time from one buffer to the next, which stands in for a duration that is not known.
    gap: Option<Time>,
    counts: Counts,
}

/// Pads are named by their numbers. Those that are not there are ignored.
pub struct Aligner<T> {
    /// A sample without a value is a stretch in which the pad shows nothing.
    sync: Synchronizer<(Option<T>, Timing)>,
    lanes: Vec<Lane>,
    /// The running time of set 0.
    origin: Time,
    /// From the origin: the last set's start and end.
    last: Option<(Time, Time)>,
    endless: bool,
    sets: u64,
}

impl<T: Clone> Default for Aligner<T> {
    fn default() -> Self {
        let sync = Synchronizer::new(1, Rules::new(Cadence::Rate(Rate::default())));
        let mut this = Self {
            sync,
            lanes: Vec::new(),
            origin: Time::ZERO,
            last: None,
            endless: false,
            sets: 0,
        };
        this.restart(Time::ZERO);
        this
    }
}

impl<T: Clone> Aligner<T> {
    /// Forgets all buffers, and begins again with set 0 at this running time.
    pub fn restart(&mut self, origin: Time) {
        self.sync.restart(Time::ZERO);
        self.lanes
            .iter_mut()
            .for_each(|lane| (lane.pushed, lane.last, lane.gap) = (0, None, None));
        (self.origin, self.last) = (origin, None);
        self.set_endless(self.endless);
    }

    /// Whether sets go on after every input has ended.
    pub fn set_endless(&mut self, endless: bool) {
        self.endless = endless;
        self.sync.clear_input(PACEMAKER);
        if endless {
            self.sync.advance(PACEMAKER, Time::MAX)
        } else {
            self.sync.finish(PACEMAKER, Time::ZERO)
        }
    }

    fn input(&self, pad: u32) -> Option<usize> {
        self.lanes
            .iter()
            .position(|lane| lane.pad == pad)
            .map(|place| place + 1)
    }

    pub fn add(&mut self, pad: u32) {
        self.sync.add_input();
        self.lanes.push(Lane {
            pad,
            pushed: 0,
            last: None,
            gap: None,
            counts: Counts::default(),
        });
    }

    /// [`configure`](Self::configure) before polling again.
    pub fn remove(&mut self, pad: u32) {
        if let Some(input) = self.input(pad) {
            self.sync.remove_input(input);
            self.lanes.remove(input - 1);
        }
    }

    /// Forgets one pad's buffers, and that it had ended.
    pub fn clear(&mut self, pad: u32) {
        if let Some(input) = self.input(pad) {
            self.sync.clear_input(input);
            let lane = &mut self.lanes[input - 1];
            (lane.pushed, lane.last, lane.gap) = (0, None, None);
        }
    }

    /// `rate` is that of the sets in running time, if it is known. Without one, and without a leading pad, the lowest
    /// pad leads.
    pub fn configure(&mut self, pairing: Pairing, rate: Option<Rate>) {
        let lowest = || {
            self.lanes
                .iter()
                .map(|lane| lane.pad)
                .min()
                .filter(|_| rate.is_none())
        };
        let lead = pairing
            .lead
            .and_then(|pad| self.input(pad))
            .or_else(|| self.input(lowest()?));
        let cadence = match lead {
            None => Cadence::Rate(rate.unwrap_or_default()),
            Some(input) => {
                let lane = &self.lanes[input - 1];
                let lasts = lane
                    .last
                    .map(|(start, end)| end - start)
                    .filter(|&length| length > Time::ZERO)
                    .or(lane.gap);
                let own = lasts.and_then(|length| {
                    Rate::new(1_000_000, (length.as_nanos() / 1000).try_into().ok()?).ok()
                });
                Cadence::Lead {
                    input,
                    rate: own.or(rate).unwrap_or_default(),
                }
            }
        };
        let mut rules = *self.sync.rules();
        (rules.cadence, rules.matching, rules.tolerance) =
            (cadence, pairing.matching(), pairing.tolerance());
        rules.latency = Some(Time::ZERO);
        if rules != *self.sync.rules() {
            rules.start = self.last.map_or(
                Time::ZERO,
                |(start, end)| if lead.is_some() { start } else { end },
            );
            self.sync.set_rules(rules);
        }
    }

    pub fn interval(&self) -> Time {
        self.sync.rules().cadence.rate().interval()
    }

    pub fn needs(&self, pad: u32) -> bool {
        self.input(pad).is_some_and(|input| self.sync.needs(input))
    }

    /// Adds a buffer, or with `None` a stretch in which the pad shows nothing. Returns its index.
    ///
    /// In a live pipeline, sets do not wait for the buffer after one that still has half its time to run.
    pub fn push(&mut self, pad: u32, timing: Timing, value: Option<T>, live: bool) -> u64 {
        let Some(input) = self.input(pad) else {
            return 0;
        };
        let (lane, start, end) = (
            &mut self.lanes[input - 1],
            timing.start - self.origin,
            timing.end - self.origin,
        );
        let (index, is_gap) = (lane.pushed, value.is_none());
        let gap = lane
            .last
            .map(|(before, _)| start - before)
            .filter(|&gap| gap > Time::ZERO);
        lane.gap = gap.into_iter().chain(lane.gap).min();
        (lane.pushed, lane.last) = (index + u64::from(!is_gap), Some((start, end)));
        self.sync
            .push(input, Sample::new(index, start, (value, timing)));
        if is_gap {
            self.sync.advance(input, end);
        } else if live {
            self.sync.advance(
                input,
                start + Time::from_nanos((end - start).as_nanos() / 2 + 1),
            );
        }
        index
    }

    /// Promises that the pad has no buffer before this running time.
    pub fn advance(&mut self, pad: u32, until: Time) {
        if let Some(input) = self.input(pad) {
            self.sync.advance(input, until - self.origin);
        }
    }

    pub fn finish(&mut self, pad: u32) {
        let Some(input) = self.input(pad) else { return };
        let lane = &self.lanes[input - 1];
        let (start, end) = lane.last.unwrap_or_default();
        self.sync.finish(
            input,
            if end > start {
                end
            } else {
                start + lane.gap.unwrap_or(self.interval())
            },
        );
    }

    /// The running time of the set that is being decided, unless that waits for a leading pad.
    pub fn pending(&self) -> Option<Time> {
        self.sync.pending().map(|time| time + self.origin)
    }

    /// Sets up to this running time are made from what has arrived.
    pub fn timeout(&mut self, running_time: Time) {
        self.sync.timeout(running_time - self.origin);
    }

    pub fn poll(&mut self) -> Step<T> {
        let set = match self.sync.poll() {
            Poll::Set(set) => set,
            Poll::Waiting { .. } => return Step::Waiting,
            Poll::End => return Step::End,
        };
        let end = match self.sync.rules().cadence {
            Cadence::Rate(rate) => rate.time_of(set.number as i64 + 1),
            Cadence::Lead { input, .. } => {
                let own = set.slots[input]
                    .value()
                    .map(|(_, timing)| timing.end - timing.start);
                set.time
                    + own
                        .filter(|&length| length > Time::ZERO)
                        .unwrap_or(self.interval())
            }
            _ => set.time + self.interval(),
        };
        self.last = Some((set.time, end));
        let member = |(lane, slot): (&Lane, syncview::sync::Slot<(Option<T>, Timing)>)| {
            let skew = slot.skew;
            let taken = slot.sample.and_then(|sample| {
                Some(Taken {
                    value: sample.value.0?,
                    index: sample.index,
                    timing: sample.value.1,
                    skew,
                })
            });
            Member {
                pad: lane.pad,
                state: if taken.is_some() {
                    slot.state
                } else {
                    State::Missing
                },
                taken,
            }
        };
        let mut members: Vec<_> = self
            .lanes
            .iter()
            .zip(set.slots.into_iter().skip(1))
            .map(member)
            .collect();
        members.sort_by_key(|member| member.pad);
        Step::Set(Aligned {
            number: set.number,
            start: set.time + self.origin,
            end: end + self.origin,
            members,
        })
    }

    /// Adds a set that leaves the element to the totals, and returns its record.
    pub fn account(&mut self, set: &Aligned<T>) -> gst::Structure {
        self.sets += 1;
        for member in &set.members {
            self.lanes
                .iter_mut()
                .filter(|lane| lane.pad == member.pad)
                .for_each(|lane| lane.counts.add(member.state));
        }
        record::describe(set)
    }

    pub fn stats(&self) -> gst::Structure {
        let mut inputs: Vec<_> = (1..)
            .zip(&self.lanes)
            .map(|(input, lane)| (lane.pad, &lane.counts, self.sync.tally(input)))
            .collect();
        inputs.sort_by_key(|(pad, ..)| *pad);
        record::stats(self.sets, inputs.into_iter())
    }

    /// Forgets the totals as well as the buffers.
    pub fn reset(&mut self) {
        let old = std::mem::take(self);
        old.lanes.iter().for_each(|lane| self.add(lane.pad));
        self.set_endless(old.endless);
    }
}
