//! Beginning in the middle of the timeline, with the very sets that a full run has there.
//!
//! A slot's state, such as whether its frame is new or held, depends on the set before. So inputs
//! are moved to that earlier set, and the synchronizer works it out without handing it out.

use super::Session;
use super::builder::TimelinePart;
use super::open_input::{OpenInput, from_input};
use crate::input::deadline::Deadline;
use crate::sync::{Cadence, Poll, Rules, Sample, Set, Span, Synchronizer};
use crate::{Error, Rate, Result, Time};

impl Session {
    /// Goes on from the first set at or after `time`. That is the very set, with the same states
    /// and frame numbers, that playing from the start gives there.
    ///
    /// A pipe or a pushed input can only go forwards, and a live session cannot seek at all. After
    /// a seek that failed or was interrupted, there are no sets until one succeeds.
    pub fn seek(&mut self, time: Time) -> Result<()> {
        if self.is_live() {
            return Err(Error::usage("live inputs cannot seek; record them first"));
        }
        self.narrowing = None;
        self.restart(time)
    }

    /// The start and the end of the part of the timeline that may have sets, from the last seek on.
    /// `None` if an input can be read only once.
    ///
    /// It reads every input as far as that goes, without decoding.
    pub fn span(&self) -> Result<Option<(Time, Time)>> {
        let mut extents = Vec::new();
        for (number, input) in self.inputs.iter().enumerate() {
            let Some(index) = input.index() else {
                return Ok(None);
            };
            let extent = index.span_up_to(self.rules().end);
            extents.push(extent.map_err(|error| from_input(error, number))?);
        }
        let bounding = (0..extents.len()).filter(|&input| self.bounds_span(input));
        let starts = bounding
            .clone()
            .map(|input| match self.inputs[input].details.labels {
                Some(_) => Time::ZERO,
                None => extents[input].start,
            });
        let ends = bounding.map(|input| extents[input].end);

        let rules = self.rules();
        let with_sets = match (rules.cadence, rules.span) {
            (Cadence::Unique { .. }, _) | (_, Span::Overlap) => {
                starts.max().unwrap_or_default()..ends.min().unwrap_or_default()
            }
            (Cadence::Lead { input, .. }, _) => extents[input].clone(),
            (Cadence::Rate(_), _) => Time::ZERO..ends.max().unwrap_or_default(),
        };
        let start = with_sets.start.max(rules.start);
        let end = with_sets.end.min(rules.end).max(start);
        Ok(Some((start, end)))
    }

    /// Narrows the rules to one of some equal parts of the span.
    pub(super) fn narrow_to(&mut self, part: TimelinePart) -> Result<()> {
        let Some((start, end)) = self.span()? else {
            return Err(Error::usage(
                "pipes and live inputs cannot be split into shards; save them to files",
            ));
        };
        let length = i128::from((end - start).as_nanos());
        let start_of_part = |index: usize| {
            let nanos = length * index as i128 / part.count as i128;
            start + Time::from_nanos(nanos as i64)
        };

        // The first and the last part stay open at their outer ends, so that no set is lost even
        // if the span is a little off.
        let mut rules = *self.rules();
        if part.index > 0 {
            rules.start = start_of_part(part.index);
        }
        if part.index + 1 < part.count {
            rules.end = start_of_part(part.index + 1).min(rules.end);
        }
        log::debug!(
            "shard {} of {} begins at {}, in a span from {start} to {end}",
            part.index,
            part.count,
            rules.start
        );
        self.sync.set_rules(rules);
        Ok(())
    }

    /// Moves every input, and the synchronizer, to where sets go on from `time`.
    pub(super) fn restart(&mut self, time: Time) -> Result<()> {
        let time = time.max(Time::ZERO);
        log::debug!("seeking to {time}");
        if self.can_only_play_on_to(time) {
            log::debug!("playing on instead, since not all frames' times can be listed");
            let mut rules = *self.rules();
            rules.start = time;
            self.sync.set_rules(rules);
            self.reached = self.reached.max(Some(time - Time::NANOSECOND));
            return Ok(());
        }

        // Until all inputs have moved, they do not belong together.
        self.needs_seek = true;
        let interrupt = self.interrupt.clone();
        let deadline = Deadline::never(&*interrupt);
        match self.rules().cadence {
            Cadence::Rate(rate) => self.restart_at_rate(time, rate, deadline)?,
            Cadence::Lead { input, .. } => self.restart_with_lead(time, input, deadline)?,
            Cadence::Unique { .. } => self.restart_unique(time, deadline)?,
        }
        self.needs_seek = false;
        self.reached = None;
        Ok(())
    }

    /// Whether `time` is ahead among unique sets that cannot be found without decoding. Playing on
    /// is then less work than starting again, and is all that a pipe can do.
    fn can_only_play_on_to(&self, time: Time) -> bool {
        matches!(self.rules().cadence, Cadence::Unique { .. })
            && !self.needs_seek
            && self.reached.is_some_and(|reached| reached < time)
            && !self.can_list_all_frames()
    }

    fn restart_at_rate(&mut self, time: Time, rate: Rate, deadline: Deadline<'_>) -> Result<()> {
        let set_before = rate.time_of((rate.first_from(time) - 1).max(0));
        // In a live session a file's clock can change without a seek, so its reader cannot know
        // ahead which frames the sets will take.
        let fixed_rate = (!self.is_live()).then_some(rate);
        for input in &mut self.inputs {
            input.seek(set_before, fixed_rate, deadline)?;
        }
        self.sync.restart(time);
        Ok(())
    }

    fn restart_with_lead(&mut self, time: Time, lead: usize, deadline: Deadline<'_>) -> Result<()> {
        // The set before is at the lead's last frame before `time`.
        let just_before = time - Time::NANOSECOND;
        let leader = &mut self.inputs[lead];
        let mut frame_before = leader.seek(just_before, None, deadline)?;
        // At the very start there is no set before, and no reason to read the index.
        if frame_before.is_none() && time > Time::ZERO {
            frame_before = leader.frame_at(just_before)?;
        }
        // A pipe has no index, but only goes forwards, so the last set given is early enough.
        let set_before = frame_before.or(self.reached).unwrap_or_default();
        let set_before = set_before.clamp(Time::ZERO, time);

        for (number, input) in self.inputs.iter_mut().enumerate() {
            if number != lead {
                input.seek(set_before, None, deadline)?;
            }
        }
        self.sync.restart(time);
        Ok(())
    }

    fn restart_unique(&mut self, time: Time, deadline: Deadline<'_>) -> Result<()> {
        let set_before = self.unique_set_before(time, deadline)?;
        for (number, input) in self.inputs.iter_mut().enumerate() {
            let last_used = set_before
                .as_ref()
                .and_then(|set| set.slots[number].sample.as_ref());
            // Several frames can have one time, so the seek goes to just before it, and the frames
            // that have been used are told by their numbers.
            let from = last_used.map_or(Time::ZERO, |sample| sample.time);
            input.seek(from - Time::NANOSECOND, None, deadline)?;
            input.first_wanted = last_used.map_or(0, |sample| sample.index + 1);
        }
        self.sync.restart(time);
        if let Some(set) = set_before {
            self.sync.continue_after(set.number);
        }
        Ok(())
    }

    /// Whether every frame's time can be had without decoding.
    fn can_list_all_frames(&self) -> bool {
        self.inputs
            .iter()
            .all(|input| input.details.index.is_some())
    }

    /// The last unique set before `time`; `None` if there is none, or it takes decoding to find.
    ///
    /// Each unique set depends on all before it, but only on their times. So a second synchronizer
    /// is run on the indexes alone.
    fn unique_set_before(&self, time: Time, deadline: Deadline<'_>) -> Result<Option<Set<()>>> {
        if time == Time::ZERO || !self.can_list_all_frames() {
            return Ok(None);
        }
        let mut numbered_places = Vec::new();
        for index in self.inputs.iter().filter_map(OpenInput::index) {
            numbered_places.push((0..).zip(index.places()?));
        }

        let rules = Rules {
            start: Time::ZERO,
            end: time,
            ..*self.rules()
        };
        let mut sync = Synchronizer::new(numbered_places.len(), rules);
        let mut last_set = None;
        loop {
            deadline.check()?;
            match sync.poll() {
                Poll::Set(set) => last_set = Some(set),
                Poll::End => return Ok(last_set),
                Poll::Waiting { input, .. } => match numbered_places[input].next() {
                    Some((number, place)) => sync.push(input, Sample::new(number, place?, ())),
                    None => sync.finish(input, Time::MAX),
                },
            }
        }
    }
}
