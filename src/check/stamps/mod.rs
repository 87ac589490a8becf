//! Gaps, repeated and backward stamps, and the rate, from an input's stamps as they were stored.
//!
//! Stamps are judged a stretch at a time, each step against the [`Pattern`] of those around it.

mod pattern;
#[cfg(test)]
mod tests;

use self::pattern::{NEAR_STEPS, Pattern};
use super::FindingKind;
use super::findings::{Findings, length_in_words};
use crate::{Rate, Time};

/// The steps of a stretch, and how many of them are kept to begin the next.
const STRETCH_STEPS: usize = 1024;
const KEPT_STEPS: usize = 256;

/// A table of this many rows that all have one time has a clock that is stuck.
const MIN_STUCK_ROWS: u64 = 20;
/// A table is one of events if it has this many gaps, and they are most of its length.
const MIN_PAUSES: u64 = 3;
/// For messages it takes only this many, if they are this share of the steps.
const MIN_PAUSES_IN_MESSAGES: u64 = 2;
const MIN_SHARE_OF_PAUSES: f64 = 0.02;
/// A video that is cut among reordered frames can lack this many before its last.
const MAX_FRAMES_CUT_AWAY: f64 = 3.5;

/// The share by which a rate may differ from the stated one.
const RATE_TOLERANCE: f64 = 0.02;
/// The seconds by which rounding may change the length that a rate is measured over.
const ROUNDING: f64 = 0.001;
/// A step is even if it is within this share of the usual one, and a rate is steady if this share
/// of the steps are even or are gaps.
const EVEN_TOLERANCE: f64 = 0.1;
const MIN_EVEN_SHARE: f64 = 0.95;

/// What is stamped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sample {
    Frame,
    Row,
    /// A row that was stamped on arrival, and so is likelier to be an event.
    Message,
}

impl Sample {
    fn noun(self) -> &'static str {
        match self {
            Self::Frame => "frame",
            Self::Row | Self::Message => "row",
        }
    }
}

/// From one stamp to the next that differs.
#[derive(Debug, Clone, Copy)]
struct Step {
    from: Time,
    /// The number of the first sample that has that stamp, and how many have it.
    number: u64,
    samples: u64,
    /// In seconds. It is 0 until the next stamp has come.
    length: f64,
}

/// Of the steps that have been judged.
#[derive(Debug, Default)]
struct Totals {
    steps: u64,
    periodic_steps: u64,
    uneven_steps: u64,
    gaps: u64,
    gap_seconds: f64,
    /// Of the steps forwards that are no gaps.
    ordinary_steps: u64,
    ordinary_samples: u64,
    ordinary_seconds: f64,
    /// The most that any stretch has.
    jitter: f64,
}

pub(super) struct Stamps {
    sample: Sample,
    steps: Vec<Step>,
    /// How many of `steps` have been judged.
    judged: usize,
    totals: Totals,
}

impl Stamps {
    pub fn new(sample: Sample) -> Self {
        Self {
            sample,
            steps: Vec::new(),
            judged: 0,
            totals: Totals::default(),
        }
    }

    pub fn push(&mut self, number: u64, pts: Time, findings: &mut Findings) {
        if let Some(latest) = self.steps.last_mut() {
            if latest.from == pts {
                latest.samples += 1;
                return;
            }
            latest.length = (pts - latest.from).as_secs_f64();
        }
        self.steps.push(Step {
            from: pts,
            number,
            samples: 1,
            length: 0.0,
        });

        if self.steps.len() == STRETCH_STEPS {
            // The last steps wait for those that may make up for them.
            self.judge_up_to(STRETCH_STEPS - NEAR_STEPS - 1, findings);
            self.steps.drain(..STRETCH_STEPS - KEPT_STEPS);
            self.judged -= STRETCH_STEPS - KEPT_STEPS;
        }
    }

    /// To be called after the last stamp.
    pub fn finish(&mut self, findings: &mut Findings) {
        self.judge_up_to(self.steps.len(), findings);
        if self.comes_in_bursts() {
            log::debug!("it pauses so much that it is taken for events, which have no gaps");
            findings.remove(FindingKind::Gap);
        }
    }

    fn comes_in_bursts(&self) -> bool {
        let totals = &self.totals;
        let mostly_pauses =
            totals.gaps >= MIN_PAUSES && totals.gap_seconds > totals.ordinary_seconds;
        let often_pauses = totals.gaps >= MIN_PAUSES_IN_MESSAGES
            && totals.gaps as f64 >= MIN_SHARE_OF_PAUSES * totals.steps as f64;
        match self.sample {
            Sample::Frame => false,
            Sample::Row => mostly_pauses,
            Sample::Message => mostly_pauses || often_pauses,
        }
    }

    /// Whether samples are meant to come at some rate, and not whenever something happens.
    pub fn is_periodic(&self) -> bool {
        2 * self.totals.periodic_steps > self.totals.steps && !self.comes_in_bursts()
    }

    /// The usual time between frames, or between rows that are periodic.
    pub fn period(&self) -> Option<Time> {
        let totals = &self.totals;
        let has_period = self.is_periodic() || self.sample == Sample::Frame;
        let seconds = totals.ordinary_seconds / totals.ordinary_steps as f64;
        (has_period && totals.ordinary_steps > 0).then(|| Time::from_secs_f64(seconds))
    }

    pub fn is_steady(&self) -> bool {
        let totals = &self.totals;
        let even_steps = totals.periodic_steps.saturating_sub(totals.uneven_steps);
        even_steps as f64 >= MIN_EVEN_SHARE * totals.steps as f64
    }

    /// What is wrong, if the stamps do not bear out this rate.
    pub fn difference_from(&self, stated: Rate) -> Option<String> {
        let totals = &self.totals;
        let seconds = totals.ordinary_seconds;
        if seconds <= 0.0 {
            return None;
        }
        // A stated rate may or may not count the time in gaps, and each of the rows at one time.
        let lowest = (totals.ordinary_steps + totals.gaps) as f64 / (seconds + totals.gap_seconds);
        let highest = totals.ordinary_samples as f64 / seconds;
        let tolerance = RATE_TOLERANCE + (ROUNDING + totals.jitter) / seconds;
        let stated = stated.as_f64();
        if lowest <= stated * (1.0 + tolerance) && highest >= stated * (1.0 - tolerance) {
            return None;
        }
        let noun = self.sample.noun();
        Some(format!(
            "its stamps show {highest:.2} {noun}s a second, where {stated:.2} are stated"
        ))
    }

    fn judge_up_to(&mut self, end: usize, findings: &mut Findings) {
        let pattern = Pattern::of(&self.steps, self.sample);
        log::trace!("{} stamps have the pattern {pattern:?}", self.steps.len());
        for place in self.judged..end {
            let step = self.steps[place];
            self.judge_repeats(&step, pattern.as_ref(), findings);
            if step.length < 0.0 {
                self.report_backwards(place, findings);
            } else if step.length > 0.0 {
                self.judge_forwards(place, pattern.as_ref(), findings);
            }
        }
        self.judged = end;
    }

    fn judge_repeats(&self, step: &Step, pattern: Option<&Pattern>, findings: &mut Findings) {
        let is_fault = match pattern {
            _ if step.samples == 1 => false,
            Some(pattern) => !pattern.shares_stamps,
            None => match self.sample {
                Sample::Frame => true,
                Sample::Row => self.steps.len() == 1 && step.samples >= MIN_STUCK_ROWS,
                Sample::Message => false,
            },
        };
        if is_fault {
            let noun = self.sample.noun();
            let first = step.number;
            let last = first + step.samples - 1;
            let joint = if step.samples == 2 { "and" } else { "to" };
            let message = format!("{noun}s {first} {joint} {last} have the same stamp");
            findings.add(FindingKind::RepeatedStamp, step.from, message);
        }
    }

    fn report_backwards(&self, place: usize, findings: &mut Findings) {
        let step = &self.steps[place];
        let next = &self.steps[place + 1];
        // Either stamp may be the wild one, so the finding is at that which follows on better.
        let earlier = self.steps[place.saturating_sub(1)].from;
        let pts = std::cmp::min_by_key(step.from, next.from, |&pts| (pts - earlier).abs());
        let message = format!(
            "{} {} is stamped {} before the one ahead of it",
            self.sample.noun(),
            next.number,
            length_in_words(-step.length)
        );
        findings.add(FindingKind::Backwards, pts, message);
    }

    fn judge_forwards(&mut self, place: usize, pattern: Option<&Pattern>, findings: &mut Findings) {
        let step = self.steps[place];
        let gap_in = pattern.filter(|pattern| self.is_gap(place, pattern));
        // Beside a stamp that is out of order, a step says nothing of the rate.
        let beside = &self.steps[place.saturating_sub(1)..=place + 1];
        if gap_in.is_none() && beside.iter().any(|near| near.length < 0.0) {
            return;
        }

        let totals = &mut self.totals;
        totals.steps += 1;
        if let Some(pattern) = pattern.filter(|pattern| pattern.is_periodic) {
            let is_uneven = pattern.excess(&step).abs() > EVEN_TOLERANCE * pattern.usual + ROUNDING;
            totals.periodic_steps += 1;
            totals.uneven_steps += u64::from(is_uneven && gap_in.is_none());
            totals.jitter = totals.jitter.max(pattern.jitter);
        }
        let Some(pattern) = gap_in else {
            totals.ordinary_steps += 1;
            totals.ordinary_samples += step.samples;
            totals.ordinary_seconds += step.length;
            return;
        };

        totals.gaps += 1;
        totals.gap_seconds += step.length;
        let noun = self.sample.noun();
        let missing = match (pattern.excess(&step) / pattern.usual).round() {
            ..=1.0 => format!("1 {noun} is"),
            count => format!("about {count} {noun}s are"),
        };
        let message = format!(
            "{missing} missing after {noun} {}: the next comes {} later instead of {}",
            step.number + step.samples - 1,
            length_in_words(step.length),
            length_in_words(pattern.usual)
        );
        findings.add(FindingKind::Gap, step.from, message);
    }

    fn is_gap(&self, place: usize, pattern: &Pattern) -> bool {
        // The latest step has no length yet.
        let steps = &self.steps[..self.steps.len() - 1];
        let is_last_frame = self.sample == Sample::Frame && place + 1 == steps.len();
        let is_short = pattern.excess(&steps[place]) <= MAX_FRAMES_CUT_AWAY * pattern.usual;
        !(is_last_frame && is_short) && pattern.is_gap(steps, place, self.sample)
    }
}
