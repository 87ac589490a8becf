//! Which frame of each input is in each set, worked out from their stamps alone.

use crate::input::deadline::Deadline;
use crate::input::index::{FrameIndex, Stamps};
use crate::input::placement::Placement;
use crate::session::Session;
use crate::session::open_input::{Choice, OpenInput, from_input, synchronizer_for};
use crate::sync::{Poll, Sample, Set, Slot, State, Synchronizer};
use crate::{Error, Result, Setting, Time};

/// The most sets times inputs. That takes 2.4 GB, and is over a week of four cameras.
const MAX_SLOTS: usize = 100_000_000;

struct PlannedSet {
    number: u64,
    time: Time,
}

struct PlannedSlot {
    state: State,
    /// These two mean nothing if the input is missing.
    number: u64,
    stamp: i64,
}

pub(super) struct Plan {
    sets: Vec<PlannedSet>,
    /// Set by set, and within each set input by input.
    slots: Vec<PlannedSlot>,
    input_count: usize,
}

/// One input's frames on their way into the synchronizer, which holds the stamp of each.
struct Feed<'a> {
    input: &'a OpenInput,
    index: FrameIndex,
    stamps: Stamps,
    next_number: u64,
}

impl<'a> Feed<'a> {
    fn new(input: &'a OpenInput) -> Result<Self> {
        let Some(index) = input.index() else {
            return Err(Error::usage(
                "can be read only once, and so only forwards; save it to a file",
            ));
        };
        Ok(Self {
            input,
            stamps: index.index.stamps()?,
            index,
            next_number: 0,
        })
    }

    fn deliver(&mut self, input: usize, sync: &mut Synchronizer<i64>) -> Result<()> {
        let Some(stamp) = self.stamps.next().transpose()? else {
            sync.finish(input, self.index.extent()?.end);
            return Ok(());
        };
        sync.push(input, self.input.sample(self.next_number, stamp, stamp));
        self.next_number += 1;
        Ok(())
    }
}

impl Plan {
    /// The sets of a session that has just been opened, from the one with this number on.
    pub fn new(session: &Session, first_wanted: u64) -> Result<Self> {
        let mut feeds = Vec::new();
        for (number, input) in session.inputs.iter().enumerate() {
            let feed = Feed::new(input);
            feeds.push(feed.map_err(|error| from_input(error, number))?);
        }

        let mut plan = Self {
            sets: Vec::new(),
            slots: Vec::new(),
            input_count: feeds.len(),
        };
        let mut sync = synchronizer_for(&session.inputs, *session.rules());
        let deadline = Deadline::never(&*session.interrupt);
        loop {
            deadline.check()?;
            match sync.poll() {
                Poll::Set(set) if set.number < first_wanted => {}
                Poll::Set(set) => plan.add(set)?,
                Poll::Waiting { input, .. } => feeds[input]
                    .deliver(input, &mut sync)
                    .map_err(|error| from_input(error, input))?,
                Poll::End => return Ok(plan),
            }
        }
    }

    fn add(&mut self, set: Set<i64>) -> Result<()> {
        if self.slots.len() >= MAX_SLOTS {
            let cause = format!("the recording has more than {} sets", self.len());
            let cure = "choose a lower {} or a shorter {}";
            return Err(Error::usage(cause).with_cure(cure, &[Setting::Rate, Setting::Duration]));
        }
        self.sets.push(PlannedSet {
            number: set.number,
            time: set.time,
        });
        for Slot { state, sample, .. } in set.slots {
            self.slots.push(PlannedSlot {
                state,
                number: sample.as_ref().map_or(0, |sample| sample.index),
                stamp: sample.as_ref().map_or(0, |sample| sample.value),
            });
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.sets.len()
    }

    pub fn position_of(&self, number: u64) -> Option<usize> {
        self.sets
            .binary_search_by_key(&number, |set| set.number)
            .ok()
    }

    pub fn position_at(&self, time: Time) -> Option<usize> {
        let sets_up_to_then = self.sets.partition_point(|set| set.time <= time);
        sets_up_to_then.checked_sub(1)
    }

    fn planned(&self, position: usize, input: usize) -> &PlannedSlot {
        &self.slots[position * self.input_count..][..self.input_count][input]
    }

    /// The frame that an input has in a set, unless it is missing there.
    pub fn choice(&self, position: usize, input: usize) -> Option<Choice> {
        let planned = self.planned(position, input);
        (planned.state != State::Missing).then(|| Choice {
            number: planned.number,
            stamp: planned.stamp,
            set_time: self.sets[position].time,
        })
    }

    /// An input's slot in a set, which holds `value` unless the input is missing there.
    pub fn slot<T>(
        &self,
        position: usize,
        input: usize,
        placement: &Placement,
        value: Option<T>,
    ) -> Slot<T> {
        let (Some(choice), Some(value)) = (self.choice(position, input), value) else {
            return Slot::MISSING;
        };
        let place = placement.place(choice.stamp);
        Slot {
            state: self.planned(position, input).state,
            sample: Some(Sample::new(choice.number, place, value)),
            skew: place - choice.set_time,
        }
    }

    pub fn set<T>(&self, position: usize, slots: Vec<Slot<T>>) -> Set<T> {
        let PlannedSet { number, time } = self.sets[position];
        Set {
            number,
            time,
            slots,
        }
    }
}
