//! What is at 0 on the timeline, and the estimates that some answers to that take.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::SessionBuilder;
use super::clip_places::Files;
use super::gyroscopes::{self, Turners};
use super::shared_clocks::SharedClocks;
use crate::align::{self, Links, Method, Survey};
use crate::choice::named_choices;
use crate::error::shown;
use crate::input::kind::{self, Kind};
use crate::input::location::file_of_subtitles;
use crate::input::{Input, Source};
use crate::{ClockMap, Error, Result};

/// What is at 0 on the timeline.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Align {
    /// Each input's first frame, or the earliest of those that are streams of one recording.
    /// Labels over time keep their distance from their own 0.
    #[default]
    Start,
    /// The earliest of the first frames; the inputs share a clock.
    Timestamps,
    /// The earliest of the first frames, once the videos' offsets and drifts have been estimated.
    ///
    /// That reads them to their ends if the method is sound, motion or gyro. Tensor streams begin
    /// with the first video, except for the gyroscopes that are aligned.
    By(Method),
}

named_choices!(Align, "way to align", {
    "start" => Align::Start,
    "timestamps" => Align::Timestamps,
    "audio" => Align::By(Method::Audio),
    "motion" => Align::By(Method::Motion),
    "timecode" => Align::By(Method::Timecode),
    "created" => Align::By(Method::Created),
    "gyro" => Align::By(Method::Gyro),
});

/// Estimates each input's clock, and the places of the clips of those that have any.
pub(super) fn survey(
    settings: &SessionBuilder,
    method: Option<Method>,
    links: Links,
) -> Result<Survey> {
    let inputs = &settings.inputs_for_host();
    let interrupt = &settings.interrupt;
    if !settings.allows_unplaced && !has_clips(inputs) {
        return survey_files(inputs, None, method, links, interrupt);
    }
    // This refuses a place for a clip that is not there.
    kind::recognise_all(inputs, interrupt)?;
    let files = Files::of(inputs);
    let of_its_camera = |error: Error| match error.input() {
        Some(file) => error.with_input(files.camera_of(file)),
        None => error,
    };
    let surveyed = survey_files(&files.inputs, Some(&files), method, links, interrupt);
    let mut survey = surveyed.map_err(of_its_camera)?;
    files.gather(&mut survey, inputs);
    Ok(survey)
}

fn has_clips(inputs: &[Input]) -> bool {
    inputs.iter().any(|input| !input.clips().is_empty())
}

/// Compares the inputs that the method can. Each other input gets the estimate of one that shares
/// its clock, or else of the first. `shoot` is set if they are the files of some cameras.
fn survey_files(
    inputs: &[Input],
    shoot: Option<&Files>,
    mut method: Option<Method>,
    links: Links,
    interrupt: &Arc<AtomicBool>,
) -> Result<Survey> {
    let shared_clocks = SharedClocks::of(inputs);
    let kinds = kind::recognise_all(inputs, interrupt)?;
    let recording_count = kinds.iter().filter(|it| is_recording(it.as_ref())).count();
    let mut turners = None;
    if method == Some(Method::Gyro) || method.is_none() && recording_count < 2 {
        let found = Turners::among(inputs, &kinds, interrupt)?;
        turners = Some(found).filter(|found| method.is_some() || found.suffice());
    }

    // The survey numbers the recordings among themselves. This gives their numbers as inputs.
    let input_numbers = match turners {
        Some(turners) => {
            method = Some(Method::Gyro);
            turners.to_compare(inputs, &shared_clocks)?
        }
        None => recordings_to_compare(inputs, &kinds, &shared_clocks)?,
    };
    let source_of = |&number: &usize| match kinds[number].source() {
        Some(source) if inputs[number].timestamps.is_none() => source.clone(),
        _ => gyroscopes::source_of(&inputs[number], interrupt),
    };
    let recordings: Vec<Source> = input_numbers.iter().map(source_of).collect();

    // Each is read as if it were the only input, so an error has yet to get its number.
    let numbered = |error: Error| {
        let has_its_path = |input: &Input| error.path() == Some(&input.path);
        match inputs.iter().position(has_its_path) {
            Some(number) if error.input().is_some() => error.with_input(number),
            _ => error,
        }
    };
    let cameras_in =
        |files: &Files| Vec::from_iter(input_numbers.iter().map(|&it| files.camera_of(it)));
    let cameras = shoot.map(cameras_in);
    let surveyed = align::survey(&recordings, cameras.as_deref(), method, links);
    let mut survey = surveyed.map_err(numbered)?;

    let answered = match &mut survey.rest {
        Some(rest) => &mut rest.estimates,
        None => &mut survey.estimates,
    };
    if let Ok(estimates) = answered {
        let first_placed = estimates.iter().position(|it| it.is_placed);
        let mut by_input = Vec::new();
        for number in 0..inputs.len() {
            let surveyed = video_of_track(inputs, &kinds, number).unwrap_or(number);
            let recording = input_numbers.iter().position(|&own| own == surveyed);
            let mut estimate = estimates[recording.or(first_placed).unwrap_or(0)];
            estimate.against = input_numbers[estimate.against];
            by_input.push(estimate);
        }
        shared_clocks.carry(&mut by_input, &input_numbers, inputs, interrupt)?;
        *estimates = by_input;
    }
    Ok(survey)
}

/// Whether it is video or sound.
fn is_recording(kind: &dyn Kind) -> bool {
    kind.source().is_some() || kind.decodes()
}

/// The inputs that are aligned by their sound, their motion or the times that they state.
fn recordings_to_compare(
    inputs: &[Input],
    kinds: &[Box<dyn Kind>],
    shared_clocks: &SharedClocks,
) -> Result<Vec<usize>> {
    let mut numbers = Vec::new();
    for (number, kind) in kinds.iter().enumerate() {
        if let Some(video) = video_of_track(inputs, kinds, number) {
            log::debug!("input {number} is a track of input {video}, and moves with it");
            continue;
        }
        if !is_recording(kind.as_ref()) {
            if !shared_clocks.has(number) {
                log::info!(
                    "input {number} ({}) is a tensor stream, so it begins with the first recording",
                    shown(&inputs[number].path)
                );
            }
            continue;
        }
        if inputs[number].timestamps.is_some() {
            let cause = "takes its times from a file; align by timestamps instead";
            return Err(Error::usage(cause).with_input(number));
        }
        numbers.push(number);
    }
    if numbers.len() < 2 {
        return Err(Error::usage(
            "finding offsets takes at least two recordings of video or sound",
        ));
    }
    Ok(shared_clocks.one_of_each(numbers))
}

/// The input that has the pictures, if input `number` is the sound or the subtitles of its file.
fn video_of_track(inputs: &[Input], kinds: &[Box<dyn Kind>], number: usize) -> Option<usize> {
    let sound = kinds[number].source().filter(|_| !kinds[number].decodes());
    let file = match sound {
        Some(sound) => sound.path.clone(),
        None => file_of_subtitles(&inputs[number].path)?,
    };
    let is_same_file = |source: &Source| source.path == file;
    kinds
        .iter()
        .position(|kind| kind.decodes() && kind.source().is_some_and(is_same_file))
}

/// Aligns the inputs at once if any has clips, since it cannot be opened until they have places.
pub(super) fn with_clips_placed(mut settings: SessionBuilder) -> Result<SessionBuilder> {
    if let Align::By(method) = settings.align
        && has_clips(&settings.inputs)
    {
        let survey = survey_for_session(&settings, method)?;
        settings.found_clocks = Some(survey.clocks()?);
        for clip in &survey.clips {
            let places = &mut settings.inputs[clip.input].places;
            places.insert(clip.clip, clip.place);
        }
    }
    Ok(settings)
}

/// Each input's clock, before its own offset and drift.
pub(super) fn clocks(settings: &SessionBuilder) -> Result<Vec<ClockMap>> {
    match (&settings.found_clocks, settings.align) {
        (Some(clocks), _) => Ok(clocks.clone()),
        (None, Align::By(method)) => survey_for_session(settings, method)?.clocks(),
        (None, _) => Ok(vec![ClockMap::default(); settings.inputs.len()]),
    }
}

/// Fails if there is no answer, and otherwise logs it.
fn survey_for_session(settings: &SessionBuilder, method: Method) -> Result<Survey> {
    let links = if settings.in_pairs {
        Links::ToFirst
    } else {
        Links::Any
    };
    let survey = survey(settings, Some(method), links)?;
    let clocks = survey.clocks()?;

    let precision = match survey.resolution {
        Some(step) => format!(", in steps of {:.3} s", step.as_secs_f64()),
        None => String::new(),
    };
    log::info!(
        "aligned by {method}{precision}: input {}; confidence {:.2}",
        describe_clocks(&clocks),
        survey.confidence()
    );
    Ok(survey)
}

/// As in `0 at 0.0000 s, 1 at 1.2500 s and +12.0 ppm`.
fn describe_clocks(clocks: &[ClockMap]) -> String {
    let mut parts = Vec::new();
    for (input, clock) in clocks.iter().enumerate() {
        let mut part = format!("{input} at {:.4} s", clock.offset().as_secs_f64());
        if clock.drift_ppm() != 0.0 {
            part += &format!(" and {:+.1} ppm", clock.drift_ppm());
        }
        parts.push(part);
    }
    parts.join(", ")
}
