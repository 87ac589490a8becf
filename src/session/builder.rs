//! Choosing inputs and rules, and opening them.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::feed::Worker;
use super::hub::Hub;
use super::lane::Lane;
use super::{Align, Input, Sampling, Session, StopOnDrop, aligning};
use crate::align::{Method, Survey};
use crate::input::deadline::Deadline;
use crate::input::live::{self, Liveness};
use crate::input::{InputInfo, decoder_threads};
use crate::sync::{Cadence, Match, Rules, Span, Synchronizer};
use crate::{ClockMap, Error, Length, Rate, Result, Time};

/// The most inputs that a session takes.
pub(crate) const MAX_INPUTS: usize = 64;

/// Enough for a frame's transfer and decoding, and for the usual differences between cameras' ways.
const USUAL_LATENCY: Time = Time::from_millis(300);
const MAX_LATENCY: Time = Time::from_millis(30_000);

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
    shard: Option<(usize, usize)>,
    after: Option<(u64, Time)>,
    latency: Option<Time>,
    cache: usize,
    plots: bool,
    interrupt: Arc<AtomicBool>,
}

impl SessionBuilder {
    /// Adds a path or an [`Input`]. Inputs are numbered from 0 in the order they are added, and there may be 64.
    pub fn input(mut self, input: impl Into<Input>) -> Self {
        self.inputs.push(input.into());
        self
    }

    pub(crate) fn input_count(&self) -> usize {
        self.inputs.len()
    }

    /// Whether the caller has chosen when sets are made.
    pub(crate) fn has_cadence(&self) -> bool {
        self.pace.is_some()
    }

    /// What is at 0 on the timeline.
    pub fn align(self, align: Align) -> Self {
        Self { align, ..self }
    }

    /// Makes sets at this rate, instead of at the highest rate among the videos, or at each row of input 0 if there
    /// is no video.
    pub fn fps(self, rate: Rate) -> Self {
        Self {
            pace: Some(Pace::Rate(rate)),
            ..self
        }
    }

    /// Makes a set at each frame of this input, instead of at a rate.
    pub fn lead(self, input: usize) -> Self {
        Self {
            pace: Some(Pace::Lead(input)),
            ..self
        }
    }

    /// Makes a set at each frame of the first video that has the highest rate.
    pub fn lead_fastest(self) -> Self {
        Self {
            pace: Some(Pace::LeadFastest),
            ..self
        }
    }

    /// Makes a set whenever one unused frame of every input groups most tightly. See [`Cadence::Unique`]. Each set
    /// depends on all before it, so seeking reads the inputs' timestamps from their start.
    pub fn unique(self) -> Self {
        Self {
            pace: Some(Pace::Unique),
            ..self
        }
    }

    /// Keeps the seconds around each set of every tensor stream, which a [`Composer`](crate::Composer) needs to plot them.
    pub fn plots(self, plots: bool) -> Self {
        Self { plots, ..self }
    }

    /// Which frame of each input goes into a set.
    pub fn matching(self, matching: Match) -> Self {
        Self { matching, ..self }
    }

    /// A frame farther than this from the set's time counts as missing.
    pub fn tolerance(self, tolerance: impl Into<Length>) -> Self {
        Self {
            tolerance: Some(tolerance.into()),
            ..self
        }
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
        Self {
            start: Some(start.into()),
            ..self
        }
    }

    /// Ends this long after the start.
    pub fn duration(self, duration: impl Into<Length>) -> Self {
        Self {
            duration: Some(duration.into()),
            ..self
        }
    }

    /// Takes only part `index`, from 0, of `count` equally long parts. The parts' sets, one after another, are exactly
    /// those of the whole. Little is decoded outside the part.
    pub fn shard(self, index: usize, count: usize) -> Self {
        Self {
            shard: Some((index, count)),
            ..self
        }
    }

    /// Begins just after the set that had this number and time in an earlier session with the same settings.
    pub fn after(self, number: u64, time: Time) -> Self {
        Self {
            after: Some((number, time)),
            ..self
        }
    }

    /// How long a set waits for a live input that is late, up to 30 seconds; 300 ms by default. Setting it makes pipes
    /// live, as they are beside any other live input.
    pub fn latency(self, latency: Time) -> Self {
        Self {
            latency: Some(latency),
            ..self
        }
    }

    /// Keeps this many bytes of recent frames, over all inputs, so that short seeks back need no decoding.
    pub fn cache(self, bytes: usize) -> Self {
        Self {
            cache: bytes,
            ..self
        }
    }

    /// While this flag is set, opening and iterating give [`ErrorKind::Interrupted`](crate::ErrorKind::Interrupted)
    /// instead of waiting. Iteration can go on once it is cleared.
    pub fn interrupt(self, flag: Arc<AtomicBool>) -> Self {
        Self {
            interrupt: flag,
            ..self
        }
    }

    fn check(&self) -> Result<()> {
        let count = self.inputs.len();
        if !(1..=MAX_INPUTS).contains(&count) {
            return Err(Error::usage(format!(
                "there must be from 1 to {MAX_INPUTS} inputs, not {count}"
            )));
        }
        if let Some(Pace::Lead(lead)) = self
            .pace
            .filter(|pace| matches!(pace, Pace::Lead(lead) if *lead >= count))
        {
            return Err(Error::usage(format!(
                "input {lead} cannot lead: the inputs are numbered 0 to {}",
                count - 1
            )));
        }
        for (name, length) in [
            ("tolerance", self.tolerance),
            ("start", self.start),
            ("duration", self.duration),
        ] {
            if length.is_some_and(|length| length.at(Rate::default()) < Time::ZERO) {
                return Err(Error::usage(format!("the {name} cannot be negative")));
            }
        }
        if matches!(self.pace, Some(Pace::Unique))
            && self
                .inputs
                .iter()
                .any(|input| input.sampling == Sampling::Linear)
        {
            return Err(Error::usage(
                "unique sets are made of real rows, so they cannot be interpolated; choose a rate or a lead",
            ));
        }
        if let Some((index, count)) = self.shard.filter(|(index, count)| index >= count) {
            return Err(Error::usage(format!(
                "there is no shard {index} of {count}; they are numbered from 0"
            )));
        }
        if self
            .latency
            .is_some_and(|latency| !(Time::ZERO..=MAX_LATENCY).contains(&latency))
        {
            return Err(Error::usage(
                "the latency must be from 0 to 30 seconds; write it as in 200ms",
            ));
        }
        self.inputs
            .iter()
            .try_for_each(|input| ClockMap::new(Time::ZERO, input.drift_ppm).map(drop))
    }

    /// Estimates how the inputs line up, without opening a session. Files of sound alone will do. With no method, it
    /// takes the best that the inputs allow. Their own offsets and drifts play no part.
    ///
    /// A refusal is an error of kind [`Unaligned`](crate::ErrorKind::Unaligned). It is in the survey's estimates if
    /// the inputs could be compared, so that the comparison can still be plotted.
    pub fn survey(&self, method: Option<Method>) -> Result<Survey> {
        self.check()
            .and_then(|()| aligning::survey(&self.inputs, method, &self.interrupt))
    }

    /// Starts the videos that may be live, and waits for them. Returns what is known of those that are.
    fn open_live(
        &self,
        is_video: &[bool],
        threads: usize,
        stop: &Arc<AtomicBool>,
    ) -> Result<(Arc<Hub>, Vec<Option<InputInfo>>)> {
        let kind = |(input, &is_video): (&Input, _)| {
            if is_video {
                live::liveness(&input.source(stop))
            } else {
                Liveness::Never
            }
        };
        let kinds: Vec<_> = self.inputs.iter().zip(is_video).map(kind).collect();
        let pipes_are = self.latency.is_some() || kinds.contains(&Liveness::Always);
        let may_be = |kind| kind != Liveness::Never && (pipes_are || kind != Liveness::IfOthersAre);
        let paths: Vec<_> = self
            .inputs
            .iter()
            .zip(kinds)
            .map(|(input, kind)| may_be(kind).then(|| input.path.clone()))
            .collect();
        let hub = Hub::new(&paths, self.latency.unwrap_or(USUAL_LATENCY));
        for (number, input) in self
            .inputs
            .iter()
            .enumerate()
            .filter(|(number, _)| paths[*number].is_some())
        {
            let hub = hub.clone();
            live::spawn(number, input.source(stop), threads, move |news| {
                hub.tell(number, news)
            })?;
        }
        let infos = hub.open(paths.contains(&None), &self.interrupt)?;
        for (number, input) in self
            .inputs
            .iter()
            .enumerate()
            .filter(|(number, _)| infos[*number].is_some())
        {
            if self.align != Align::Start
                || input.drift_ppm != 0.0
                || input.timestamp_file(number).is_some()
            {
                let cause = "is live, so its clock is tracked, and it takes no other alignment, drift or timestamps";
                return Err(Error::usage(format!(
                    "input {number} {cause}; an offset can be given"
                )));
            }
        }
        Ok((hub, infos))
    }

    /// Opens every input, each video on a thread of its own, and reads its first frame. A live input that does not
    /// answer is left to join later, unless no input runs.
    pub fn open(self) -> Result<Session> {
        self.check()?;
        let stop = StopOnDrop(Arc::default());
        let origins: Vec<_> = self
            .inputs
            .iter()
            .enumerate()
            .map(|(number, input)| input.origin(number))
            .collect::<Result<_>>()?;
        let videos = origins
            .iter()
            .filter(|origin| origin.is_none())
            .count()
            .max(1);
        let threads = decoder_threads(videos);
        let (hub, live) = self.open_live(
            &origins.iter().map(Option::is_none).collect::<Vec<_>>(),
            threads,
            &stop.0,
        )?;
        let (hub, mut workers) = (live.iter().any(Option::is_some).then_some(hub), Vec::new());
        let is_file = |number: usize| origins[number].is_none() && live[number].is_none();
        for (number, input) in self
            .inputs
            .iter()
            .enumerate()
            .filter(|(number, _)| is_file(*number))
        {
            workers.push(Worker::spawn(
                number,
                input.source(&stop.0),
                threads,
                self.cache / videos,
            )?);
        }
        let (mut workers, mut lanes) = (workers.into_iter(), Vec::new());
        for (number, ((input, origin), live)) in
            self.inputs.iter().zip(origins).zip(live).enumerate()
        {
            if let Some(info) = live {
                lanes.push(Lane::live(info));
            } else if let Some(origin) = origin {
                lanes.push(Lane::table(
                    input.path.clone(),
                    origin,
                    input.sampling,
                    self.plots,
                    Deadline::never(&self.interrupt),
                )?);
            } else if let Some(worker) = workers.next() {
                let (feed, info, placement) = worker.opened(&self.interrupt)?;
                lanes.push(Lane::video(
                    feed,
                    info,
                    placement,
                    input.timestamp_file(number),
                )?);
            }
        }

        let earliest = lanes.iter().map(|lane| lane.info.first_pts).min();
        let clocks = aligning::clocks(self.align, &self.inputs, &self.interrupt)?;
        for ((lane, input), clock) in lanes.iter_mut().zip(&self.inputs).zip(clocks) {
            lane.placement.shared_origin = earliest.filter(|_| self.align == Align::Timestamps);
            lane.placement.map = ClockMap::new(
                clock.offset() + input.offset.at(lane.info.rate),
                clock.drift_ppm() + input.drift_ppm,
            )?;
        }
        let rules = self.rules(&lanes);
        let sync = Synchronizer::new(lanes.len(), rules);
        let mut session = Session {
            _stop: stop,
            lanes,
            hub,
            sync,
            interrupt: self.interrupt,
            failed: false,
            reached: None,
        };
        session.check_clocks()?;
        (0..self.inputs.len()).for_each(|input| session.set_clock(input, session.clock(input)));
        self.shard
            .into_iter()
            .try_for_each(|(index, count)| session.take_shard(index, count))?;
        session.restart(
            self.after
                .map_or(Time::ZERO, |(_, time)| time)
                .max(session.rules().start),
        )?;
        self.after
            .into_iter()
            .for_each(|(number, _)| session.sync.skip_through(number));
        Ok(session)
    }

    fn rules(&self, lanes: &[Lane]) -> Rules {
        let videos = lanes
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, lane)| lane.info.video.is_some());
        let has_tables = lanes.iter().any(|lane| lane.info.table.is_some());
        let is_live = lanes.iter().any(|lane| lane.info.live);
        let moving = videos.filter(|(_, lane)| !(lane.info.still && has_tables) || is_live);
        let fastest = moving
            .max_by_key(|(_, lane)| (!lane.info.still, lane.info.rate))
            .map(|(input, _)| input);
        let lead = |input: usize| Cadence::Lead {
            input,
            rate: lanes[input].info.rate,
        };
        let cadence = match (self.pace, fastest) {
            (Some(Pace::Rate(rate)), _) => Cadence::Rate(rate),
            (Some(Pace::Unique), _) => Cadence::Unique {
                rate: lanes
                    .iter()
                    .map(|lane| lane.info.rate)
                    .min()
                    .unwrap_or_default(),
            },
            // A camera that led would stop all sets when it died.
            (Some(Pace::LeadFastest), Some(input)) if is_live => {
                Cadence::Rate(lanes[input].info.rate)
            }
            (Some(Pace::Lead(input)), _) | (Some(Pace::LeadFastest), Some(input)) => lead(input),
            (None, Some(input)) => Cadence::Rate(lanes[input].info.rate),
            (_, None) => lead(
                lanes
                    .iter()
                    .position(|lane| lane.info.table.is_some())
                    .unwrap_or(0),
            ),
        };
        let rate = cadence.rate();
        let mut rules = Rules::new(cadence);
        (rules.matching, rules.complete, rules.span) = (self.matching, self.complete, self.span);
        rules.latency = is_live.then(|| self.latency.unwrap_or(USUAL_LATENCY));
        rules.tolerance = self.tolerance.map(|tolerance| tolerance.at(rate));
        // A leading input's frames may be rounded to either side of their rate's times.
        let slack = if matches!(cadence, Cadence::Rate(_)) {
            Time::ZERO
        } else {
            rate.interval().half()
        };
        let start = self.start.map_or(Time::ZERO, |start| start.at(rate));
        rules.start = if matches!(self.start, Some(Length::Frames(1..))) {
            start - slack
        } else {
            start
        };
        rules.end = match self.duration {
            None => Time::MAX,
            Some(Length::Frames(sets)) => {
                rate.time_of(rate.first_from(start).saturating_add(sets)) - slack
            }
            Some(Length::Time(duration)) => start + duration,
        };
        rules
    }
}
