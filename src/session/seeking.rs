//! Beginning in the middle of the timeline with the very sets that a full run has there.

use super::{Lane, Session};
use crate::input::deadline::Deadline;
use crate::sync::{Cadence, Poll, Rules, Sample, Set, Span, Synchronizer};
use crate::{Error, Result, Time};

impl Session {
    /// Goes on from the first set at or after `time`: the very set, states and frame numbers included, that playing
    /// from the start gives there. A pipe or a pushed input can only go forwards, and a live session not at all.
    /// After a seek that failed or was interrupted, there are no sets until one succeeds.
    pub fn seek(&mut self, time: Time) -> Result<()> {
        match self.is_live() {
            true => Err(Error::usage("live inputs cannot seek; record them first")),
            false => self.restart(time),
        }
    }

    /// The part of the timeline that may have sets, from the last seek on; `None` if an input can be read only once.
    /// It reads to the end of every input, without decoding.
    pub fn span(&self) -> Result<Option<(Time, Time)>> {
        let extents = self
            .lanes
            .iter()
            .map(|lane| lane.index().map(|index| index.extent()).transpose());
        let Some(extents) = extents.collect::<Result<Option<Vec<_>>>>()? else {
            return Ok(None);
        };
        let (rules, starts, ends) = (
            self.rules(),
            extents.iter().map(|it| it.start),
            extents.iter().map(|it| it.end),
        );
        let (start, end) = match rules.cadence {
            Cadence::Unique { .. } => (starts.max(), ends.min()),
            _ if rules.span == Span::Overlap => (starts.max(), ends.min()),
            Cadence::Lead { input, .. } => (Some(extents[input].start), Some(extents[input].end)),
            Cadence::Rate(_) => (None, ends.max()),
        };
        let start = start.unwrap_or_default().max(rules.start);
        Ok(Some((
            start,
            end.unwrap_or_default().min(rules.end).max(start),
        )))
    }

    /// Narrows the rules to one of some equal parts of the span. The first and the last stay open at their outer ends.
    pub(super) fn take_shard(&mut self, index: usize, count: usize) -> Result<()> {
        let once = || {
            Error::usage("pipes and live inputs cannot be split into shards; save them to files")
        };
        let ((start, end), mut rules) = (self.span()?.ok_or_else(once)?, *self.rules());
        let share =
            |part: usize| i128::from((end - start).as_nanos()) * part as i128 / count as i128;
        let edge = |part: usize| start + Time::from_nanos(share(part) as i64);
        rules.start = if index > 0 { edge(index) } else { rules.start };
        rules.end = if index + 1 < count {
            edge(index + 1).min(rules.end)
        } else {
            rules.end
        };
        self.sync.set_rules(rules);
        Ok(())
    }

    pub(super) fn restart(&mut self, time: Time) -> Result<()> {
        let (time, deadline) = (time.max(Time::ZERO), Deadline::never(&self.interrupt));
        // The synchronizer works out the set before, too.
        let (resume, lead, before) = match self.rules().cadence {
            Cadence::Unique { .. }
                if !self.failed
                    && self.reached.is_some_and(|it| it < time)
                    && !self.has_times() =>
            {
                self.sync.set_rules(Rules {
                    start: time,
                    ..*self.rules()
                });
                self.reached = self.reached.max(Some(time - Time::NANOSECOND));
                return Ok(());
            }
            Cadence::Unique { .. } => (
                -Time::NANOSECOND,
                None,
                self.unique_set_before(time, deadline)?,
            ),
            Cadence::Rate(rate) => (rate.time_of((rate.first_from(time) - 1).max(0)), None, None),
            Cadence::Lead { input, .. } => {
                self.failed = true;
                let before = self.lanes[input].seek(
                    time - Time::NANOSECOND,
                    None,
                    time > Time::ZERO,
                    deadline,
                )?;
                (
                    before
                        .or(self.reached)
                        .unwrap_or_default()
                        .clamp(Time::ZERO, time),
                    Some(input),
                    None,
                )
            }
        };
        // Until all inputs have moved, they do not belong together.
        self.failed = true;
        let rate = match self.rules().cadence {
            // In a live session, a file's clock can change without a seek.
            Cadence::Rate(rate) if !self.is_live() => Some(rate),
            _ => None,
        };
        for (input, lane) in self
            .lanes
            .iter_mut()
            .enumerate()
            .filter(|(input, _)| Some(*input) != lead)
        {
            let used = before
                .as_ref()
                .and_then(|set| set.slots[input].sample.as_ref());
            lane.seek(
                used.map_or(resume, |used| used.time - Time::NANOSECOND),
                rate,
                false,
                deadline,
            )?;
            lane.first_wanted = used.map_or(0, |used| used.index + 1);
        }
        self.sync.restart(time);
        before
            .into_iter()
            .for_each(|set| self.sync.continue_after(set.number));
        (self.failed, self.reached) = (false, None);
        Ok(())
    }

    /// Whether every frame's time can be had without decoding.
    fn has_times(&self) -> bool {
        self.lanes
            .iter()
            .map(Lane::index)
            .all(|index| index.is_some_and(|index| index.lists_frames()))
    }

    /// Each unique set depends on all before it, but only on their times. So the search is run on those alone.
    fn unique_set_before(&self, time: Time, deadline: Deadline<'_>) -> Result<Option<Set<()>>> {
        if time == Time::ZERO || !self.has_times() {
            return Ok(None);
        }
        let places = self
            .lanes
            .iter()
            .filter_map(Lane::index)
            .map(|index| Ok(index.places()?.zip(0..)));
        let mut places: Vec<_> = places.collect::<Result<_>>()?;
        let rules = Rules {
            start: Time::ZERO,
            end: time,
            ..*self.rules()
        };
        let (mut sync, mut last) = (Synchronizer::new(places.len(), rules), None);
        loop {
            deadline.check()?;
            match sync.poll() {
                Poll::Set(set) => last = Some(set),
                Poll::End => return Ok(last),
                Poll::Waiting { input, .. } => match places[input].next() {
                    Some((place, number)) => sync.push(input, Sample::new(number, place?, ())),
                    None => sync.finish(input, Time::MAX),
                },
            }
        }
    }
}
