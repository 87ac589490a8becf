//! The options that place inputs on the timeline and pair their frames.

use clap::Args;
use syncview::sync::{Match, Span};
use syncview::{Align, Input, Length, Rate, Result, SessionBuilder, Time};

use super::Inputs;
use super::inputs::{apply, numbered};
use crate::names::choice;
use crate::usage;

const NANOS_A_SECOND: u64 = 1_000_000_000;

/// A time that is not given in frames, for where there is no rate to count those at.
pub(super) fn parse_seconds(text: &str) -> Option<Time> {
    match text.parse().ok()? {
        Length::Frames(_) => None,
        length => Some(length.at(Rate::default())),
    }
}

/// A length as text that parses back to exactly itself.
pub fn exact(length: &Length) -> String {
    if let Length::Frames(frames) = length {
        return format!("{frames}f");
    }
    // Only a length in frames depends on the rate.
    let time = length.at(Rate::default());
    let sign = if time < Time::ZERO { "-" } else { "" };
    let nanos = time.as_nanos().unsigned_abs();
    let seconds = format!("{}.{:09}", nanos / NANOS_A_SECOND, nanos % NANOS_A_SECOND);
    let shortest = seconds.trim_end_matches('0').trim_end_matches('.');
    format!("{sign}{shortest}")
}

#[derive(Debug, Clone, Args)]
pub struct Timeline {
    #[command(flatten)]
    pub inputs: Inputs,
    /// What is at 0: each input's first frame; or the earliest, by a shared clock or as `offsets`
    /// finds it [default: start]
    #[arg(long, value_parser = choice::<Align>(), help_heading = "Timeline")]
    pub align: Option<Align>,
    /// Delays input N; a negative time cuts off its head
    #[arg(
        long,
        value_name = "N=TIME",
        value_parser = numbered::<Length>,
        help_heading = "Timeline"
    )]
    pub offset: Vec<(usize, Length)>,
    /// Stretches input N's clock by parts per million
    #[arg(long, value_name = "N=PPM", value_parser = numbered::<f64>, help_heading = "Timeline")]
    pub drift: Vec<(usize, f64)>,
    /// Begins with the first set at or after this time
    #[arg(
        long,
        value_name = "TIME",
        allow_hyphen_values = true,
        help_heading = "Timeline"
    )]
    pub start: Option<Length>,
    /// Ends this long after the start
    #[arg(
        long,
        value_name = "TIME",
        allow_hyphen_values = true,
        help_heading = "Timeline"
    )]
    pub duration: Option<Length>,
    /// Until the last input ends, or only while every input runs
    #[arg(long, value_parser = choice::<Span>(), default_value = "all", help_heading = "Timeline")]
    pub span: Span,
    /// Makes R sets a second [default: the highest video rate, or a set at each row of input 0]
    #[arg(
        long,
        value_name = "R",
        allow_hyphen_values = true,
        help_heading = "Pairing"
    )]
    pub fps: Option<Rate>,
    /// Makes a set at each frame of input N
    #[arg(
        long,
        value_name = "N",
        conflicts_with = "fps",
        help_heading = "Pairing"
    )]
    pub lead: Option<usize>,
    /// Makes a set whenever one unused frame of every input groups most tightly; --tolerance bounds
    /// its spread
    #[arg(long, conflicts_with_all = ["fps", "lead", "matching"], help_heading = "Pairing")]
    pub unique: bool,
    /// Which frame goes into a set: the one on display, the nearest, or the latest at or before
    #[arg(
        long = "match",
        value_name = "RULE",
        value_parser = choice::<Match>(),
        default_value = "display",
        help_heading = "Pairing"
    )]
    pub matching: Match,
    /// A frame farther than this from the set's time counts as missing
    #[arg(
        long,
        value_name = "TIME",
        allow_hyphen_values = true,
        help_heading = "Pairing"
    )]
    pub tolerance: Option<Length>,
    /// Leaves out sets in which an input is missing
    #[arg(long, help_heading = "Pairing")]
    pub complete: bool,
    /// How long a set waits for a live input that is late; also makes pipes live [default: 300ms]
    #[arg(
        long,
        value_name = "TIME",
        allow_hyphen_values = true,
        help_heading = "Live"
    )]
    pub latency: Option<Length>,
}

impl Timeline {
    /// A session of these options.
    pub fn builder(&self) -> Result<SessionBuilder> {
        let mut inputs = self.inputs.list()?;
        apply(&mut inputs, "--offset", &self.offset, Input::offset)?;
        apply(&mut inputs, "--drift", &self.drift, Input::drift)?;

        let mut builder = self
            .inputs
            .builder(inputs)
            .span(self.span)
            .matching(self.matching)
            .complete(self.complete);
        if let Some(align) = self.align {
            builder = builder.align(align);
        }
        if let Some(rate) = self.fps {
            builder = builder.fps(rate);
        }
        if let Some(input) = self.lead {
            builder = builder.lead(input);
        }
        if self.unique {
            builder = builder.unique();
        }
        if let Some(tolerance) = self.tolerance {
            builder = builder.tolerance(tolerance);
        }
        if let Some(start) = self.start {
            builder = builder.start(start);
        }
        if let Some(duration) = self.duration {
            builder = builder.duration(duration);
        }
        match self.latency {
            None => Ok(builder),
            Some(Length::Frames(_)) => {
                Err(usage("--latency takes a time, as in 200ms, and not frames"))
            }
            Some(latency) => Ok(builder.latency(latency.at(Rate::default()))),
        }
    }

    /// Keeps only the sets from the first of two times to the second, both included.
    pub fn keep_only(&mut self, [from, to]: [Time; 2]) {
        self.start = Some(from.into());
        self.duration = Some((to - from + Time::NANOSECOND).into());
    }

    /// Whether the user has said when sets are made.
    pub fn has_cadence(&self) -> bool {
        self.fps.is_some() || self.lead.is_some() || self.unique
    }
}
