//! What is at 0 on the timeline, and the estimates that some answers to that take.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::Input;
use crate::align::{self, Method, Survey};
use crate::choice::named_choices;
use crate::error::shown;
use crate::{ClockMap, Error, Result};

/// What is at 0 on the timeline.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Align {
    /// Each input's first frame.
    #[default]
    Start,
    /// The earliest of the first frames; the inputs share a clock.
    Timestamps,
    /// The earliest of the first frames, once the videos' offsets and drifts have been estimated. That reads them to
    /// their ends if the method is sound or motion. Tensor streams begin with the first video.
    By(Method),
}

named_choices!(Align, "way to align", {
    "start" => Align::Start,
    "timestamps" => Align::Timestamps,
    "audio" => Align::By(Method::Audio),
    "motion" => Align::By(Method::Motion),
    "timecode" => Align::By(Method::Timecode),
    "created" => Align::By(Method::Created),
});

/// Compares the inputs that are not tensor streams. Those get the estimate of the first that is compared.
pub(super) fn survey(
    inputs: &[Input],
    method: Option<Method>,
    interrupt: &Arc<AtomicBool>,
) -> Result<Survey> {
    let (mut numbers, mut sources) = (Vec::new(), Vec::new());
    for (number, input) in inputs.iter().enumerate() {
        if input.origin(number)?.is_some() {
            log::info!(
                "input {number} ({}) is a tensor stream, so it begins with the first recording",
                shown(&input.path)
            );
        } else if input.timestamp_file(number).is_some() {
            return Err(Error::usage(format!(
                "input {number} takes its times from a file; align by timestamps instead"
            )));
        } else {
            numbers.push(number);
            sources.push(input.source(interrupt));
        }
    }
    if sources.len() < 2 {
        return Err(Error::usage(
            "finding offsets takes at least two recordings of video or sound",
        ));
    }
    let mut survey = align::survey(&sources, method)?;
    if let Ok(estimates) = &mut survey.estimates {
        let of = |number| estimates[numbers.iter().position(|&own| own == number).unwrap_or(0)];
        let renumbered = |estimate: align::Estimate| align::Estimate {
            against: numbers[estimate.against],
            ..estimate
        };
        *estimates = (0..inputs.len()).map(of).map(renumbered).collect();
    }
    Ok(survey)
}

/// Each input's clock before its own offset and drift.
pub(super) fn clocks(
    align: Align,
    inputs: &[Input],
    interrupt: &Arc<AtomicBool>,
) -> Result<Vec<ClockMap>> {
    let Align::By(method) = align else {
        return Ok(vec![ClockMap::default(); inputs.len()]);
    };
    let survey = survey(inputs, Some(method), interrupt)?;
    let (clocks, confidence) = (survey.clocks()?, survey.confidence());
    let describe = |(input, clock): (usize, &ClockMap)| {
        let drift = if clock.drift_ppm() == 0.0 {
            String::new()
        } else {
            format!(" and {:+.1} ppm", clock.drift_ppm())
        };
        format!("{input} at {:.4} s{drift}", clock.offset().as_secs_f64())
    };
    let places = clocks
        .iter()
        .enumerate()
        .map(describe)
        .collect::<Vec<_>>()
        .join(", ");
    let step = survey.resolution.map_or(String::new(), |step| {
        format!(", in steps of {:.3} s", step.as_secs_f64())
    });
    log::info!("aligned by {method}{step}: input {places}; confidence {confidence:.2}");
    Ok(clocks)
}
