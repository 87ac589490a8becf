//! A session's sets, each with those around it that steps reach.
//!
//! A shard, or a job that is resumed, has to give the windows of a single run. So it also reads the
//! sets just before its own part and just after it.

use std::collections::VecDeque;
use std::ops::Range;

use super::{FrameSet, Session};
use crate::steps::Reach;
use crate::{Error, Result, Time};

/// How a session's sets were narrowed from those of its whole job.
#[derive(Debug, Clone)]
pub(super) struct Narrowing {
    /// The times that the whole job's sets lie within.
    pub whole: Range<Time>,
    /// The number of the last set that an earlier run has given.
    pub after: Option<u64>,
}

/// The sets that a session was opened for.
#[derive(Debug)]
struct OwnPart {
    times: Range<Time>,
    after: Option<u64>,
}

impl OwnPart {
    fn comes_after(&self, set: &FrameSet) -> bool {
        set.time < self.times.start || self.after.is_some_and(|last| set.number <= last)
    }
}

/// What a set is read for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SetRole {
    /// It comes before the session's own sets, and is only in their windows.
    LeadIn,
    Own,
}

#[derive(Debug)]
pub(crate) struct Lookahead {
    session: Session,
    future: usize,
    /// `None` if every set is the session's own.
    own_part: Option<OwnPart>,
    /// The current set, and those after it.
    sets: VecDeque<FrameSet>,
    has_current: bool,
    /// What ended a live session. It is given once the sets before it have been.
    last_error: Option<Error>,
}

impl Lookahead {
    /// Fails if the sets within reach would take too much memory.
    pub fn new(mut session: Session, reach: Reach) -> Result<Self> {
        let ahead = Reach { past: 0, ..reach };
        for input in 0..session.inputs.len() {
            ahead.check_room(input, session.new_bytes_per_set(input))?;
        }

        let mut own_part = None;
        if reach != Reach::default()
            && let Some(narrowing) = session.narrowing.take()
        {
            own_part = Some(session.widen(&narrowing, reach.past)?);
        }
        Ok(Self {
            session,
            future: reach.future,
            own_part,
            sets: VecDeque::new(),
            has_current: false,
            last_error: None,
        })
    }

    pub fn into_session(self) -> Session {
        self.session
    }

    /// Moves on to the next set, and reads as far ahead as the steps reach.
    pub fn advance(&mut self) -> Result<Option<SetRole>> {
        if std::mem::take(&mut self.has_current) {
            self.sets.pop_front();
        }
        self.read_ahead()?;

        let Some(current) = self.sets.front() else {
            return self.last_error.take().map_or(Ok(None), Err);
        };
        let role = match &self.own_part {
            Some(part) if current.time >= part.times.end => return Ok(None),
            Some(part) if part.comes_after(current) => SetRole::LeadIn,
            _ => SetRole::Own,
        };
        self.has_current = true;
        Ok(Some(role))
    }

    fn read_ahead(&mut self) -> Result<()> {
        while self.sets.len() <= self.future && self.last_error.is_none() {
            match self.session.next() {
                Some(Ok(set)) => self.sets.push_back(set),
                // A live recording ends where it is stopped. Any other can be resumed, and the
                // sets whose future is unknown are left to that run.
                Some(Err(error)) if self.session.is_live() => self.last_error = Some(error),
                Some(Err(error)) => return Err(error),
                None => break,
            }
        }
        Ok(())
    }

    /// The set that [`advance`](Self::advance) has moved to.
    pub fn current(&self) -> &FrameSet {
        &self.sets[0]
    }

    /// The set that is so many after the current one, unless the sets end before it.
    pub fn ahead(&self, count: usize) -> Option<&FrameSet> {
        self.sets.get(count)
    }
}

impl Session {
    /// Whether it is a shard of a job, or goes on from an earlier run.
    #[cfg(feature = "infer")]
    pub(crate) fn is_part_of_a_job(&self) -> bool {
        self.narrowing.is_some()
    }

    /// About how much memory each further set holds of an input. Sets share a frame that is held.
    fn new_bytes_per_set(&self, input: usize) -> u64 {
        let info = &self.inputs[input].details.info;
        let Some(video) = &info.video else {
            let numbers: usize = self.tensor_shape(input).iter().flatten().product();
            return (numbers * size_of::<f64>()) as u64;
        };
        let pixels = video.format.pixels;
        let planes = (0..pixels.planes()).map(|plane| pixels.plane_shape(plane, video.format.size));
        let frame_bytes: usize = planes.map(|(row_bytes, rows)| row_bytes * rows).sum();
        let new_frames = info.rate.as_f64() / self.rules().cadence.rate().as_f64();
        (frame_bytes as f64 * new_frames.min(1.0)) as u64
    }

    /// Begins `past` sets earlier, or with the whole job's first, and goes on to that job's end.
    fn widen(&mut self, narrowing: &Narrowing, past: usize) -> Result<OwnPart> {
        let mut rules = *self.rules();
        let own_part = OwnPart {
            times: rules.start..rules.end,
            after: narrowing.after,
        };
        rules.end = narrowing.whole.end;
        self.sync.set_rules(rules);

        // Sets may be uneven or left out, so the way back is doubled until it holds enough.
        let mut way_back = rules.cadence.rate().time_of(past as i64 + 1);
        loop {
            let from = (own_part.times.start - way_back).max(narrowing.whole.start);
            let times = self.times_before(&own_part, from)?;
            let earliest_needed = match times.len().checked_sub(past) {
                Some(spare) => times.get(spare).copied().unwrap_or(own_part.times.start),
                None if from == narrowing.whole.start => from,
                None => {
                    way_back = way_back + way_back;
                    continue;
                }
            };
            log::debug!("reading from {earliest_needed}, for the {past} sets before the first");
            self.restart(earliest_needed)?;
            return Ok(own_part);
        }
    }

    /// The times of the sets from `from` on that come before a part.
    fn times_before(&mut self, part: &OwnPart, from: Time) -> Result<Vec<Time>> {
        self.restart(from)?;
        let mut times = Vec::new();
        while let Some(set) = self.next().transpose()?
            && part.comes_after(&set)
        {
            times.push(set.time);
        }
        Ok(times)
    }
}
