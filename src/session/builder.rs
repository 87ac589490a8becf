//! Choosing inputs and rules, and opening them.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::feed::Worker;
use super::lane::Lane;
use super::{Align, Input, Sampling, Session, StopOnDrop, aligning};
use crate::align::{Method, Survey};
use crate::sync::{Cadence, Match, Rules, Span, Synchronizer};
use crate::{ClockMap, Error, Length, Rate, Result, Time};

/// The most inputs that a session takes.
pub const MOST_INPUTS: usize = 64;

#[derive(Debug, Clone, Copy)]
enum Pace {
    Rate(Rate),
    Lead(usize),
    LeadFastest,
    Unique,
}

/// The settings of a [`Session`]. Lengths in frames count sets, except an input's offset.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct SessionBuilder {
    inputs: Vec<Input>,
    align: Align,
    pace: Option<Pace>,
    matching: Match,
    tolerance: Option<Length>,
    complete: bool,
    span: Span,
    start: Option<Length>,
    duration: Option<Length>,
    cache: usize,
    plots: bool,
    interrupt: Arc<AtomicBool>,
}

impl SessionBuilder {
    /// Adds a path or an [`Input`]. Inputs are numbered from 0 in the order they are added.
    pub fn input(mut self, input: impl Into<Input>) -> Self {
        self.inputs.push(input.into());
        self
    }

    /// What is at 0 on the timeline.
    pub fn align(self, align: Align) -> Self {
        Self { align, ..self }
    }

    /// Makes sets at this rate, instead of at the highest rate among the videos, or at each row of input 0 if there
    /// is no video.
    pub fn fps(self, rate: Rate) -> Self {
        Self { pace: Some(Pace::Rate(rate)), ..self }
    }

    /// Makes a set at each frame of this input, instead of at a rate.
    pub fn lead(self, input: usize) -> Self {
        Self { pace: Some(Pace::Lead(input)), ..self }
    }

    /// Makes a set at each frame of the first video that has the highest rate.
    pub fn lead_fastest(self) -> Self {
        Self { pace: Some(Pace::LeadFastest), ..self }
    }

    /// Makes a set whenever one unused frame of every input groups most tightly. See [`Cadence::Unique`]. Each set
    /// depends on all before it, so seeking back reads the inputs again from their start.
    pub fn unique(self) -> Self {
        Self { pace: Some(Pace::Unique), ..self }
    }

    /// Keeps the seconds around each set of every tensor stream, which a [`Composer`](super::Composer) needs to plot them.
    pub fn plots(self, plots: bool) -> Self {
        Self { plots, ..self }
    }

    /// Which frame of each input goes into a set.
    pub fn matching(self, matching: Match) -> Self {
        Self { matching, ..self }
    }

    /// A frame farther than this from the set's time counts as missing.
    pub fn tolerance(self, tolerance: impl Into<Length>) -> Self {
        Self { tolerance: Some(tolerance.into()), ..self }
    }

    /// Leaves out sets in which an input is missing.
    pub fn complete(self, complete: bool) -> Self {
        Self { complete, ..self }
    }

    /// Which part of the timeline has sets.
    pub fn span(self, span: Span) -> Self {
        Self { span, ..self }
    }

    /// Begins with the first set at or after this time.
    pub fn start(self, start: impl Into<Length>) -> Self {
        Self { start: Some(start.into()), ..self }
    }

    /// Ends this long after the start.
    pub fn duration(self, duration: impl Into<Length>) -> Self {
        Self { duration: Some(duration.into()), ..self }
    }

    /// Keeps this many bytes of recent frames, over all inputs, so that short seeks back need no decoding.
    pub fn cache(self, bytes: usize) -> Self {
        Self { cache: bytes, ..self }
    }

    /// While this flag is set, opening and iterating give [`ErrorKind::Interrupted`](crate::ErrorKind::Interrupted)
    /// instead of waiting. Iteration can go on once it is cleared.
    pub fn interrupt(self, flag: Arc<AtomicBool>) -> Self {
        Self { interrupt: flag, ..self }
    }

    fn check(&self) -> Result<()> {
        let count = self.inputs.len();
        if !(1..=MOST_INPUTS).contains(&count) {
            return Err(Error::usage(format!("there must be from 1 to {MOST_INPUTS} inputs, not {count}")));
        }
        if let Some(Pace::Lead(lead)) = self.pace.filter(|pace| matches!(pace, Pace::Lead(lead) if *lead >= count)) {
            return Err(Error::usage(format!("input {lead} cannot lead: the inputs are numbered 0 to {}", count - 1)));
        }
        for (name, length) in [("tolerance", self.tolerance), ("start", self.start), ("duration", self.duration)] {
            if length.is_some_and(|length| length.at(Rate::default()) < Time::ZERO) {
                return Err(Error::usage(format!("the {name} cannot be negative")));
            }
        }
        if matches!(self.pace, Some(Pace::Unique)) && self.inputs.iter().any(|input| input.sampling == Sampling::Linear)
        {
            return Err(Error::usage(
                "unique sets are made of real rows, so they cannot be interpolated; choose a rate or a lead",
            ));
        }
        self.inputs.iter().try_for_each(|input| ClockMap::new(Time::ZERO, input.drift_ppm).map(drop))
    }

    /// Estimates how the inputs line up, without opening a session. Files of sound alone will do. With no method, it
    /// takes the best that the inputs allow. Their own offsets and drifts play no part.
    ///
    /// A refusal is an error of kind [`Unaligned`](crate::ErrorKind::Unaligned). It is in the survey's estimates if
    /// the inputs could be compared, so that the comparison can still be plotted.
    pub fn survey(&self, method: Option<Method>) -> Result<Survey> {
        self.check().and_then(|()| aligning::survey(&self.inputs, method, &self.interrupt))
    }

    /// Opens every input, each video on a thread of its own, and reads its first frame.
    pub fn open(self) -> Result<Session> {
        self.check()?;
        let stop = StopOnDrop(Arc::default());
        let origins: Vec<_> =
            self.inputs.iter().enumerate().map(|(number, input)| input.origin(number)).collect::<Result<_>>()?;
        let videos = origins.iter().filter(|origin| origin.is_none()).count().max(1);
        // Frame threads cost CPU, so they are only used where cores would otherwise idle.
        let threads = std::thread::available_parallelism().map_or(1, usize::from).div_ceil(videos).min(16);
        let mut workers = Vec::new();
        for (number, input) in self.inputs.iter().enumerate().filter(|(number, _)| origins[*number].is_none()) {
            workers.push(Worker::spawn(number, input.source(&stop.0), threads, self.cache / videos)?);
        }
        let (mut workers, mut lanes) = (workers.into_iter(), Vec::new());
        for (number, (input, origin)) in self.inputs.iter().zip(origins).enumerate() {
            if let Some(origin) = origin {
                lanes.push(Lane::table(input.path.clone(), origin, input.sampling, self.plots, &self.interrupt)?);
            } else if let Some(worker) = workers.next() {
                let (feed, info, placement) = worker.opened(&self.interrupt)?;
                lanes.push(Lane::video(feed, info, placement, input.timestamp_file(number))?);
            }
        }

        let earliest = lanes.iter().map(|lane| lane.info.first_pts).min();
        let clocks = aligning::clocks(self.align, &self.inputs, &self.interrupt)?;
        for ((lane, input), clock) in lanes.iter_mut().zip(&self.inputs).zip(clocks) {
            lane.placement.shared_origin = earliest.filter(|_| self.align == Align::Timestamps);
            lane.placement.map =
                ClockMap::new(clock.offset() + input.offset.at(lane.info.rate), clock.drift_ppm() + input.drift_ppm)?;
        }
        let rules = self.rules(&lanes);
        let sync = Synchronizer::new(lanes.len(), rules);
        let mut session = Session { _stop: stop, lanes, sync, interrupt: self.interrupt, failed: false, reached: None };
        session.check_clocks()?;
        session.seek(rules.start)?;
        Ok(session)
    }

    fn rules(&self, lanes: &[Lane]) -> Rules {
        let videos = lanes.iter().enumerate().rev().filter(|(_, lane)| lane.info.video.is_some());
        let has_tables = lanes.iter().any(|lane| lane.info.table.is_some());
        let moving = videos.filter(|(_, lane)| !(lane.info.still && has_tables));
        let fastest = moving.max_by_key(|(_, lane)| (!lane.info.still, lane.info.rate)).map(|(input, _)| input);
        let lead = |input: usize| Cadence::Lead { input, rate: lanes[input].info.rate };
        let cadence = match (self.pace, fastest) {
            (Some(Pace::Rate(rate)), _) => Cadence::Rate(rate),
            (Some(Pace::Unique), _) => {
                Cadence::Unique { rate: lanes.iter().map(|lane| lane.info.rate).min().unwrap_or_default() }
            }
            (Some(Pace::Lead(input)), _) | (Some(Pace::LeadFastest), Some(input)) => lead(input),
            (None, Some(input)) => Cadence::Rate(lanes[input].info.rate),
            (_, None) => lead(lanes.iter().position(|lane| lane.info.table.is_some()).unwrap_or(0)),
        };
        let rate = cadence.rate();
        let mut rules = Rules::new(cadence);
        (rules.matching, rules.complete, rules.span) = (self.matching, self.complete, self.span);
        rules.tolerance = self.tolerance.map(|tolerance| tolerance.at(rate));
        // A leading input's frames may be rounded to either side of their rate's times.
        let slack = if matches!(cadence, Cadence::Rate(_)) { Time::ZERO } else { rate.interval().half() };
        let start = self.start.map_or(Time::ZERO, |start| start.at(rate));
        rules.start = if matches!(self.start, Some(Length::Frames(1..))) { start - slack } else { start };
        rules.end = match self.duration {
            None => Time::MAX,
            Some(Length::Frames(sets)) => rate.time_of(rate.first_from(start).saturating_add(sets)) - slack,
            Some(Length::Time(duration)) => start + duration,
        };
        rules
    }
}
