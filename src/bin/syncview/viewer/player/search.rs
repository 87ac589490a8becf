//! Finding the set at or before a time, with nothing but seeking and playing forwards. So a paused viewer can only
//! ever show sets that playing shows.

use syncview::sync::{Cadence, Set, State};
use syncview::{Result, Time};

/// Each input's frame number.
type Picture = Vec<Option<u64>>;

pub fn picture_of<T>(set: &Set<T>) -> Picture {
    set.slots
        .iter()
        .map(|slot| slot.sample.as_ref().map(|sample| sample.index))
        .collect()
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Target {
    /// The last set at or before this time.
    At(Time),
    /// The set at which the picture before this one came on show.
    Before(Time, Picture),
}

/// A timeline of sets that can be played from any time.
pub trait Sets<T> {
    fn cadence(&self) -> Cadence;
    /// No set is before this time.
    fn start(&self) -> Time;
    /// Goes on from the first set at or after `time`.
    fn seek(&mut self, time: Time) -> Result<()>;
    fn next(&mut self) -> Result<Option<Set<T>>>;
}

impl Target {
    /// The set meant, or else the first of all. `sets` then goes on from the one after.
    pub fn find<T>(&self, sets: &mut impl Sets<T>) -> Result<Option<Set<T>>> {
        let found = match self {
            Self::At(time) => last(sets, *time, |_| true)?,
            Self::Before(time, picture) => {
                match last(sets, *time - Time::NANOSECOND, |set| {
                    picture_of(set) != *picture
                })? {
                    Some(set) if set.slots.iter().all(|slot| slot.state != State::Fresh) => {
                        let (time, picture) = (set.time, picture_of(&set));
                        let before = last(sets, time, |set| picture_of(set) != picture)?;
                        sets.seek(
                            before.map_or(sets.start(), |before| before.time + Time::NANOSECOND),
                        )?;
                        return sets.next();
                    }
                    found => found,
                }
            }
        };
        sets.seek(
            found
                .as_ref()
                .map_or(sets.start(), |set| set.time + Time::NANOSECOND),
        )?;
        if found.is_some() {
            Ok(found)
        } else {
            sets.next()
        }
    }
}

/// The last set at or before `time` that is `wanted`, looked for in ever longer stretches backwards.
fn last<T>(
    sets: &mut impl Sets<T>,
    time: Time,
    wanted: impl Fn(&Set<T>) -> bool,
) -> Result<Option<Set<T>>> {
    let cadence = sets.cadence();
    let (mut until, mut length) = (time, cadence.rate().interval());
    while until >= sets.start() {
        let from = (until - length).max(sets.start());
        sets.seek(from)?;
        let mut found = None;
        while let Some(set) = sets.next()?.filter(|set| set.time <= until) {
            let is_last = matches!(cadence, Cadence::Rate(rate) if rate.time_of(set.number as i64 + 1) > until);
            found = if wanted(&set) { Some(set) } else { found };
            if is_last {
                break;
            }
        }
        if found.is_some() {
            return Ok(found);
        }
        (until, length) = (from - Time::NANOSECOND, length + length);
    }
    Ok(None)
}
