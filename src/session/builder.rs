//! Choosing inputs and rules, and opening them.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::feed::{Feed, Worker};
use super::{Session, StopOnDrop};
use crate::source::Source;
use crate::sync::{Cadence, Match, Rules, Span, Synchronizer};
use crate::{ClockMap, Error, Length, Rate, Result, Time};

/// The most inputs that a session takes.
pub const MOST_INPUTS: usize = 64;

/// What is at 0 on the timeline.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Align {
    /// Each input's first frame.
    #[default]
    Start,
    /// The earliest of the first frames; the inputs share a clock.
    Timestamps,
}

/// A file to read, and where it goes on the timeline.
#[derive(Debug, Clone)]
pub struct Input {
    path: PathBuf,
    offset: Length,
    drift_ppm: f64,
    track: Option<usize>,
    rate: Option<Rate>,
}

impl Input {
    /// A video file, a pattern of numbered images such as `frame%04d.png`, a named pipe, or `-` for standard input.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), offset: Time::ZERO.into(), drift_ppm: 0.0, track: None, rate: None }
    }

    /// Delays the input. A negative offset cuts off its head. Frames are the input's own.
    pub fn offset(self, offset: impl Into<Length>) -> Self {
        Self { offset: offset.into(), ..self }
    }

    /// Stretches the input's clock by this many parts per million.
    pub fn drift(self, drift_ppm: f64) -> Self {
        Self { drift_ppm, ..self }
    }

    /// Reads this track, counting all kinds of track from 0, instead of the default video track.
    pub fn track(self, track: usize) -> Self {
        Self { track: Some(track), ..self }
    }

    /// The frame rate of numbered images or of a raw stream, which is otherwise 25.
    pub fn rate(self, rate: Rate) -> Self {
        Self { rate: Some(rate), ..self }
    }
}

impl<P: Into<PathBuf>> From<P> for Input {
    fn from(path: P) -> Self {
        Self::new(path)
    }
}

#[derive(Debug, Clone, Copy)]
enum Pace {
    Rate(Rate),
    Lead(usize),
    LeadFastest,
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

    /// Makes sets at this rate, instead of at the highest rate among the inputs.
    pub fn fps(self, rate: Rate) -> Self {
        Self { pace: Some(Pace::Rate(rate)), ..self }
    }

    /// Makes a set at each frame of this input, instead of at a rate.
    pub fn lead(self, input: usize) -> Self {
        Self { pace: Some(Pace::Lead(input)), ..self }
    }

    /// Makes a set at each frame of the first input that has the highest rate.
    pub fn lead_fastest(self) -> Self {
        Self { pace: Some(Pace::LeadFastest), ..self }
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
        self.inputs.iter().try_for_each(|input| ClockMap::new(Time::ZERO, input.drift_ppm).map(drop))
    }

    /// Opens every input, each on a thread of its own, and decodes its first frame.
    pub fn open(self) -> Result<Session> {
        self.check()?;
        let stop = StopOnDrop(Arc::default());
        let count = self.inputs.len();
        // Frame threads cost CPU, so they are only used where cores would otherwise idle.
        let threads = std::thread::available_parallelism().map_or(1, usize::from).div_ceil(count).min(16);
        let spawn = |(number, input): (usize, &Input)| {
            let source =
                Source { path: input.path.clone(), track: input.track, rate: input.rate, stop: stop.0.clone() };
            Worker::spawn(number, source, threads, self.cache / count)
        };
        let workers: Vec<_> = self.inputs.iter().enumerate().map(spawn).collect::<Result<_>>()?;
        let mut feeds: Vec<Feed> =
            workers.into_iter().map(|worker| worker.opened(&self.interrupt)).collect::<Result<_>>()?;

        let earliest = feeds.iter().map(|feed| feed.info.first_pts).min();
        for (feed, input) in feeds.iter_mut().zip(&self.inputs) {
            feed.placement.shared_origin = earliest.filter(|_| self.align == Align::Timestamps);
            feed.placement.map = ClockMap::new(input.offset.at(feed.info.rate), input.drift_ppm)?;
        }
        let rules = self.rules(&feeds);
        let sync = Synchronizer::new(count, rules);
        let mut session = Session { _stop: stop, feeds, sync, interrupt: self.interrupt, failed: false };
        session.seek(rules.start)?;
        Ok(session)
    }

    fn rules(&self, feeds: &[Feed]) -> Rules {
        let ranked = feeds.iter().enumerate().rev().max_by_key(|(_, feed)| (!feed.info.still, feed.info.rate));
        let fastest = ranked.map_or(0, |(input, _)| input);
        let lead = |input: usize| Cadence::Lead { input, rate: feeds[input].info.rate };
        let cadence = match self.pace {
            Some(Pace::Rate(rate)) => Cadence::Rate(rate),
            Some(Pace::Lead(input)) => lead(input),
            Some(Pace::LeadFastest) => lead(fastest),
            None => Cadence::Rate(feeds[fastest].info.rate),
        };
        let rate = cadence.rate();
        let mut rules = Rules::new(cadence);
        (rules.matching, rules.complete, rules.span) = (self.matching, self.complete, self.span);
        rules.tolerance = self.tolerance.map(|tolerance| tolerance.at(rate));
        // A leading input's frames may be rounded to either side of their rate's times.
        let slack = if matches!(cadence, Cadence::Lead { .. }) { rate.interval().half() } else { Time::ZERO };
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
