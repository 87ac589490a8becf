//! Whether recordings are fit to use.
//!
//! A [`Check`] reads each input once, from its start to its end, and lists what is wrong with it.
//!
//! ```
//! use syncview::check::Check;
//!
//! let report = Check::new().input("media/left.mp4").run()?;
//! for finding in &report.findings {
//!     println!("{} at {}: {}", finding.kind, finding.time, finding.message);
//! }
//! # Ok::<(), syncview::Error>(())
//! ```

mod findings;
mod pictures;
mod spans;
mod stamps;
mod stream;
mod subjects;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use self::findings::length_in_words;
use self::stream::{Outcome, StreamCheck};
use self::subjects::{Clock, Subject};
use crate::error::{shown, without_password};
use crate::input::deadline::Deadline;
pub use crate::input::inspection::FindingKind;
use crate::{Align, Error, Input, Result, Time};

/// A report lists at most this many findings.
const MAX_FINDINGS: usize = 1000;
/// At most this many streams of a recording are open at once.
const MAX_OPEN_STREAMS: usize = 128;
/// Streams of one recording that begin farther apart than this are on different clocks.
const MAX_DISTANCE_ON_ONE_CLOCK: Time = Time::from_millis(86_400_000);
/// Later stamps than this, which is in 2001, are taken for dates.
const FIRST_DATE: Time = Time::from_millis(1_000_000_000_000);

/// What a [`Check`] has read and found.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Report {
    /// The inputs in the order in which they were named, with a recording's streams in its place.
    pub inputs: Vec<CheckedInput>,
    /// By input, and then by time. There are none if all is well, and never more than 1,000.
    pub findings: Vec<Finding>,
    /// How many more there were.
    pub left_out: u64,
}

/// A file, or one stream of a recording.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CheckedInput {
    /// The name by which it is an input, with any password [hidden](crate::redact).
    pub path: PathBuf,
    /// The number of the [input](Check::input) that it is, or is part of.
    pub given: usize,
    /// The frames or rows that were read.
    pub frames: u64,
}

/// A fault, or a run of like ones.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Finding {
    /// Its input's place among [`Report::inputs`].
    pub input: usize,
    /// What is wrong.
    pub kind: FindingKind,
    /// Where it begins, from the start of its input or of the recording that that is part of.
    pub time: Time,
    /// The same on the input's own clock.
    pub pts: Time,
    /// The faults in the run.
    pub count: u64,
    /// What is wrong, in words.
    pub message: String,
}

/// The inputs to check.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Check {
    inputs: Vec<Input>,
    align: Align,
    interrupt: Arc<AtomicBool>,
}

impl Check {
    /// One that has no inputs yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a path or an [`Input`]. A recording stands for all its streams that can be read,
    /// and a camera for all its [clips](Input::clips).
    ///
    /// If an input has times of its own, its [rate](Input::rate) is the one that they should show.
    /// Offsets and drifts play no part.
    pub fn input(mut self, input: impl Into<Input>) -> Self {
        self.inputs.push(input.into());
        self
    }

    /// With [`Align::Timestamps`] all inputs are on one clock, so they should begin and end
    /// together. Otherwise only a recording's streams are, and inputs whose stamps are dates.
    pub fn align(mut self, align: Align) -> Self {
        self.align = align;
        self
    }

    /// Once this flag is set, [`run`](Self::run) fails as
    /// [`Interrupted`](crate::ErrorKind::Interrupted).
    pub fn interrupt(mut self, flag: Arc<AtomicBool>) -> Self {
        self.interrupt = flag;
        self
    }

    /// Reads every input to its end.
    ///
    /// One that cannot be read is a finding. It is an error only if it does not exist, is live, or
    /// needs other options.
    pub fn run(&self) -> Result<Report> {
        let subjects = self.subjects()?;
        let mut by_clock: BTreeMap<&Clock, Vec<usize>> = BTreeMap::new();
        for (number, subject) in subjects.iter().enumerate() {
            by_clock.entry(&subject.clock).or_default().push(number);
        }

        let mut outcomes: Vec<Outcome> = subjects.iter().map(|_| Outcome::default()).collect();
        let groups = by_clock.values();
        for numbers in groups.flat_map(|group| group.chunks(MAX_OPEN_STREAMS)) {
            let together = numbers.iter().map(|&number| &subjects[number]);
            for (&number, outcome) in numbers.iter().zip(self.read_together(together)?) {
                outcomes[number] = outcome;
            }
        }

        for numbers in by_clock.values() {
            compare_clocks(&subjects, numbers, &mut outcomes);
        }
        let clocks: Vec<Vec<usize>> = match self.align {
            Align::Timestamps => vec![(0..subjects.len()).collect()],
            _ => by_clock.into_values().collect(),
        };
        compare_spans(&subjects, &clocks, &mut outcomes);
        Ok(report(&subjects, &clocks, outcomes))
    }

    fn subjects(&self) -> Result<Vec<Subject>> {
        if self.inputs.is_empty() {
            return Err(Error::usage("there must be at least one input to check"));
        }
        if let Align::By(method) = self.align {
            return Err(Error::usage(format!(
                "a check does not align by {method}; choose start or timestamps"
            )));
        }
        let mut subjects = Vec::new();
        for (given, input) in self.inputs.iter().enumerate() {
            let mut input = input.clone();
            input.shares_clock = self.align == Align::Timestamps;
            let clips = input.clips();
            if clips.is_empty() {
                subjects.extend(subjects::of(&input, given)?);
            }
            for path in clips {
                subjects.extend(subjects::of(&input.clip(path), given)?);
            }
        }
        Ok(subjects)
    }

    /// Reads on in whichever stream is furthest behind, so that their file is gone through once.
    fn read_together<'a>(
        &self,
        subjects: impl Iterator<Item = &'a Subject>,
    ) -> Result<Vec<Outcome>> {
        let open = |subject| StreamCheck::open(subject, &self.interrupt);
        let mut checks: Vec<StreamCheck> = subjects.map(open).collect::<Result<_>>()?;
        let origins = origins(checks.iter().map(StreamCheck::first_pts).collect());

        let deadline = Deadline::never(&*self.interrupt);
        let all_at_start = (0..checks.len()).map(|number| Reverse((Time::ZERO, number)));
        let mut waiting: BinaryHeap<_> = all_at_start.collect();
        while let Some(Reverse((_, number))) = waiting.pop() {
            deadline.check()?;
            checks[number].advance(deadline)?;
            if let Some(pts) = checks[number].position() {
                waiting.push(Reverse((pts - origins[number], number)));
            }
        }
        Ok(checks.into_iter().map(StreamCheck::into_outcome).collect())
    }
}

/// For each of the streams of a clock, given their first stamps, the stamp that is at 0.
fn origins(firsts: Vec<Option<Time>>) -> Vec<Time> {
    let origin_for = |own: Time| {
        let firsts = firsts.iter().flatten().copied();
        let near = firsts.filter(|&first| own - first <= MAX_DISTANCE_ON_ONE_CLOCK);
        near.min()
    };
    let origins = firsts.iter().map(|first| first.and_then(origin_for));
    origins.map(Option::unwrap_or_default).collect()
}

/// Finds a recording's streams that ran with an earlier one, though not by their stamps.
fn compare_clocks(subjects: &[Subject], numbers: &[usize], outcomes: &mut [Outcome]) {
    let with_span = |&number: &usize| Some((&subjects[number], number, outcomes[number].span?));
    let streams = Vec::from_iter(numbers.iter().filter_map(with_span));
    for &(subject, number, span) in &streams {
        let logged = span.delayed(subject.log_delay);
        let earlier = streams.iter().find(|(other, _, other_span)| {
            other_span.start < span.start
                && !span.runs_with(other_span)
                && logged.runs_with(&other_span.delayed(other.log_delay))
        });
        if let Some((other, ..)) = earlier {
            let message = format!(
                "was recorded together with {}, but its clock is {} ahead",
                shown(&other.input.path),
                length_in_words((other.log_delay - subject.log_delay).as_secs_f64())
            );
            let findings = &mut outcomes[number].findings;
            findings.add_alone(FindingKind::LateStart, span.start, message);
        }
    }
}

/// Each of `clocks` has the numbers of the subjects that are on it.
fn compare_spans(subjects: &[Subject], clocks: &[Vec<usize>], outcomes: &mut [Outcome]) {
    // Dates are one clock, whatever files they are in.
    let mut by_clock: BTreeMap<Option<usize>, Vec<_>> = BTreeMap::new();
    for (clock, numbers) in clocks.iter().enumerate() {
        for &number in numbers {
            if let Some(span) = outcomes[number].span
                && subjects[number].has_span()
            {
                let clock = Some(clock).filter(|_| span.start < FIRST_DATE);
                by_clock.entry(clock).or_default().push((number, span));
            }
        }
    }

    for numbered in by_clock.into_values() {
        let name = |number: usize| subjects[number].input.path.as_path();
        let named: Vec<_> = numbered
            .iter()
            .map(|&(at, span)| (name(at), span))
            .collect();
        for (number, span) in numbered {
            span.compare(&named, &mut outcomes[number].findings);
        }
    }
}

fn report(subjects: &[Subject], clocks: &[Vec<usize>], outcomes: Vec<Outcome>) -> Report {
    let mut origin_of = vec![Time::ZERO; subjects.len()];
    for numbers in clocks {
        let firsts = numbers.iter().map(|&number| outcomes[number].first_pts);
        for (&number, origin) in numbers.iter().zip(origins(firsts.collect())) {
            origin_of[number] = origin;
        }
    }

    let mut report = Report::default();
    for (number, (subject, outcome)) in subjects.iter().zip(outcomes).enumerate() {
        report.inputs.push(CheckedInput {
            path: without_password(&subject.input.path),
            given: subject.given,
            frames: outcome.frames,
        });
        let mut findings = outcome.findings.into_list(number, origin_of[number]);
        let room = MAX_FINDINGS - report.findings.len();
        report.left_out += findings.len().saturating_sub(room) as u64;
        findings.truncate(room);
        report.findings.extend(findings);
    }
    report
}
