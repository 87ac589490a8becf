//! Finding the set at or before a time.
//!
//! The search uses nothing but seeking and playing forwards. So a paused viewer can only ever show
//! sets that playing shows too.

use syncview::sync::{Cadence, Set, State};
use syncview::{Result, Time};

/// Each input's frame number in a set, or `None` where it has no frame.
type FrameNumbers = Vec<Option<u64>>;

pub fn frame_numbers<T>(set: &Set<T>) -> FrameNumbers {
    set.slots
        .iter()
        .map(|slot| slot.sample.as_ref().map(|sample| sample.index))
        .collect()
}

/// A timeline of sets that can be played from any time.
pub trait SeekableSets<T> {
    fn cadence(&self) -> Cadence;
    /// No set is before this time.
    fn start(&self) -> Time;
    /// Goes on from the first set at or after `time`.
    fn seek(&mut self, time: Time) -> Result<()>;
    fn next_set(&mut self) -> Result<Option<Set<T>>>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SetQuery {
    /// The last set at or before this time.
    At(Time),
    /// A step back from the set at `time`, which shows `frames`: the set in which the frames before
    /// those came on show.
    Previous { time: Time, frames: FrameNumbers },
}

impl SetQuery {
    /// The set that is meant, or the first of all if there is none so early. Afterwards `sets` goes
    /// on from the set that follows it.
    pub fn find<T>(&self, sets: &mut impl SeekableSets<T>) -> Result<Option<Set<T>>> {
        match self {
            Self::At(time) => {
                let found = find_last(sets, *time, |_| true)?;
                resume_at(sets, found)
            }
            Self::Previous { time, frames } => find_previous(sets, *time, frames),
        }
    }
}

fn find_previous<T>(
    sets: &mut impl SeekableSets<T>,
    time: Time,
    frames: &FrameNumbers,
) -> Result<Option<Set<T>>> {
    let shows_other_frames = |set: &Set<T>| frame_numbers(set) != *frames;
    let Some(previous) = find_last(sets, time - Time::NANOSECOND, shows_other_frames)? else {
        return resume_at(sets, None);
    };
    if previous.slots.iter().any(|slot| slot.state == State::Fresh) {
        return resume_at(sets, Some(previous));
    }

    // Every frame of that set is held from an earlier one. Stepping forwards stops where they first
    // appear, so stepping back does too: just after the last set that shows yet other frames.
    let held_frames = frame_numbers(&previous);
    let before_hold = find_last(sets, previous.time, |set| frame_numbers(set) != held_frames)?;
    seek_after(sets, before_hold.as_ref())?;
    sets.next_set()
}

/// Returns `found`, or else the first set of all, and leaves `sets` at the set after it.
fn resume_at<T>(sets: &mut impl SeekableSets<T>, found: Option<Set<T>>) -> Result<Option<Set<T>>> {
    seek_after(sets, found.as_ref())?;
    match found {
        Some(set) => Ok(Some(set)),
        None => sets.next_set(),
    }
}

/// Seeks to just after a set, or to the start if there is none.
fn seek_after<T>(sets: &mut impl SeekableSets<T>, set: Option<&Set<T>>) -> Result<()> {
    let time = match set {
        Some(set) => set.time + Time::NANOSECOND,
        None => sets.start(),
    };
    sets.seek(time)
}

/// The last set at or before `time` that `is_wanted`.
///
/// It is usually the very last one, but may be far back. So the search begins with the length of
/// one set, and goes back through stretches that are each twice as long as the one before.
fn find_last<T>(
    sets: &mut impl SeekableSets<T>,
    time: Time,
    is_wanted: impl Fn(&Set<T>) -> bool,
) -> Result<Option<Set<T>>> {
    let mut until = time;
    let mut length = sets.cadence().rate().interval();
    while until >= sets.start() {
        let from = (until - length).max(sets.start());
        sets.seek(from)?;
        if let Some(found) = play_until(sets, until, &is_wanted)? {
            return Ok(Some(found));
        }

        log::trace!("no wanted set from {from} to {until}, so the search goes further back");
        until = from - Time::NANOSECOND;
        length = length + length;
    }
    Ok(None)
}

/// Plays up to and including `until`, and returns the last set on the way that `is_wanted`.
fn play_until<T>(
    sets: &mut impl SeekableSets<T>,
    until: Time,
    is_wanted: impl Fn(&Set<T>) -> bool,
) -> Result<Option<Set<T>>> {
    let cadence = sets.cadence();
    let mut found = None;
    while let Some(set) = sets.next_set()?
        && set.time <= until
    {
        // At a fixed rate the next set's time is known, which saves decoding it to find that out.
        let is_last = match cadence {
            Cadence::Rate(rate) => rate.time_of(set.number as i64 + 1) > until,
            _ => false,
        };
        if is_wanted(&set) {
            found = Some(set);
        }
        if is_last {
            break;
        }
    }
    Ok(found)
}
