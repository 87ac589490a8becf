//! From the rules that a caller asks for to those that the synchronizer is given. Defaults, and
//! lengths in frames, can be settled only once the inputs' rates are known.

use crate::input::InputInfo;
use crate::sync::{Cadence, Match, Rules, Span};
use crate::{Error, Length, Rate, Result, Setting, Time};

/// Enough for a frame's transfer and decoding, and for the usual differences between cameras.
const DEFAULT_LATENCY: Time = Time::from_millis(300);
const MAX_LATENCY: Time = Time::from_millis(30_000);

/// When sets are made, as the caller puts it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Pace {
    /// At the rate of the fastest video.
    #[default]
    FastestRate,
    /// The same, rounded to a whole number.
    WholeRate,
    Rate(Rate),
    Lead(usize),
    LeadFastest,
    /// As [`Self::FastestRate`], if there are several videos.
    LeadOnlyVideo,
    Unique,
}

#[derive(Debug, Clone, Default)]
pub(super) struct RuleOptions {
    pub pace: Pace,
    pub matching: Match,
    pub tolerance: Option<Length>,
    pub complete: bool,
    pub span: Span,
    pub start: Option<Length>,
    pub duration: Option<Length>,
    pub latency: Option<Time>,
}

impl RuleOptions {
    pub fn check(&self, input_count: usize) -> Result<()> {
        if let Pace::Lead(lead) = self.pace
            && lead >= input_count
        {
            return Err(Error::usage(format!(
                "input {lead} cannot lead: the inputs are numbered 0 to {}",
                input_count - 1
            )));
        }
        check_not_negative("tolerance", self.tolerance)?;
        check_not_negative("start", self.start)?;
        check_not_negative("duration", self.duration)?;
        if !(Time::ZERO..=MAX_LATENCY).contains(&self.latency_or_default()) {
            return Err(Error::usage(
                "the latency must be from 0 to 30 seconds; write it as in 200ms",
            ));
        }
        Ok(())
    }

    /// Refuses labels over time among unique sets, in which each would be used only once.
    pub fn check_labels(&self, inputs: &[&InputInfo]) -> Result<()> {
        let labels = inputs.iter().position(|input| input.is_labels());
        let Some(number) = labels.filter(|_| self.pace == Pace::Unique) else {
            return Ok(());
        };
        let error = Error::usage("has labels over time, which cannot be in unique sets");
        let cure = "choose a rate or a lead, or take a table's rows as instants with {}";
        let error = error.with_path(&inputs[number].path).with_input(number);
        Err(error.with_cure(cure, &[Setting::TimeColumn]))
    }

    pub fn latency_or_default(&self) -> Time {
        self.latency.unwrap_or(DEFAULT_LATENCY)
    }

    /// The rules for these inputs.
    pub fn resolve(&self, inputs: &[&InputInfo]) -> Rules {
        let is_live = inputs.iter().any(|input| input.live);
        let mut cadence = self.cadence(inputs, is_live);
        if self.pace == Pace::WholeRate {
            cadence = at_whole_rate(cadence);
        }
        let rate = cadence.rate();

        let mut rules = Rules::new(cadence);
        rules.matching = self.matching;
        rules.complete = self.complete;
        rules.span = self.span;
        rules.latency = is_live.then(|| self.latency_or_default());
        rules.tolerance = self.tolerance.map(|tolerance| tolerance.at(rate));

        // A leading input's frames may be rounded to either side of their rate's times. So an edge
        // that is given in frames is put halfway between two of them.
        let rounding_room = match cadence {
            Cadence::Rate(_) => Time::ZERO,
            _ => rate.interval().half(),
        };
        let start = self.start.map_or(Time::ZERO, |start| start.at(rate));
        rules.start = match self.start {
            Some(Length::Frames(1..)) => start - rounding_room,
            _ => start,
        };
        rules.end = match self.duration {
            None => Time::MAX,
            Some(Length::Time(duration)) => start + duration,
            Some(Length::Frames(sets)) => {
                let first_left_out = rate.first_from(start).saturating_add(sets);
                rate.time_of(first_left_out) - rounding_room
            }
        };
        rules
    }

    fn cadence(&self, inputs: &[&InputInfo], is_live: bool) -> Cadence {
        let led_by = |input: usize| Cadence::Lead {
            input,
            rate: inputs[input].rate,
        };
        match self.pace {
            Pace::Rate(rate) => Cadence::Rate(rate),
            Pace::Lead(input) => led_by(input),
            Pace::Unique => {
                let slowest = inputs.iter().map(|input| input.rate).min();
                Cadence::Unique {
                    rate: slowest.unwrap_or_default(),
                }
            }
            Pace::FastestRate | Pace::WholeRate | Pace::LeadFastest | Pace::LeadOnlyVideo => {
                let video_count = inputs.iter().filter(|it| it.video.is_some()).count();
                let video_leads = self.pace == Pace::LeadFastest
                    || (self.pace == Pace::LeadOnlyVideo && video_count == 1);
                match fastest_video(inputs, is_live) {
                    // A live camera does not lead, since all sets would stop when it died.
                    Some(input) if video_leads && !is_live => led_by(input),
                    Some(input) => Cadence::Rate(inputs[input].rate),
                    None if inputs.iter().all(|it| it.is_sound()) => Cadence::Rate(Rate::default()),
                    None => {
                        let first_table = inputs.iter().position(|input| has_readings(input));
                        led_by(first_table.unwrap_or(0))
                    }
                }
            }
        }
    }
}

fn at_whole_rate(cadence: Cadence) -> Cadence {
    let own = cadence.rate();
    let nearest = own.as_f64().round().max(1.0) as u32;
    match Rate::new(nearest, 1) {
        Ok(whole) if whole != own => {
            log::info!(
                "the inputs come at {:.3} a second, and are resampled to the whole rate {whole}",
                own.as_f64()
            );
            Cadence::Rate(whole)
        }
        _ => cadence,
    }
}

fn check_not_negative(name: &str, length: Option<Length>) -> Result<()> {
    // Any rate gives a length its sign.
    if length.is_some_and(|length| length.at(Rate::default()) < Time::ZERO) {
        return Err(Error::usage(format!("the {name} cannot be negative")));
    }
    Ok(())
}

/// Whether an input is a tensor stream other than labels over time.
fn has_readings(input: &InputInfo) -> bool {
    input.table.is_some() && !input.is_labels()
}

/// The first of the videos that have the highest rate.
///
/// A still picture's rate means nothing, so any moving video comes before it, and so does a table.
/// In a live session it counts all the same, since a camera that has not answered looks like one.
fn fastest_video(inputs: &[&InputInfo], is_live: bool) -> Option<usize> {
    let has_tables = inputs.iter().any(|input| has_readings(input));
    let stills_count = is_live || !has_tables;
    let videos = inputs
        .iter()
        .enumerate()
        .filter(|(_, input)| input.video.is_some() && (stills_count || !input.still));
    // Of equal elements `max_by_key` gives the last, so the order is reversed.
    let (number, _) = videos
        .rev()
        .max_by_key(|(_, input)| (!input.still, input.rate))?;
    Some(number)
}
