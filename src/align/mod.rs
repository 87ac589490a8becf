//! Finding how recordings that were started apart line up.
//!
//! A session does this by itself when it is [aligned](crate::SessionBuilder::align) by a
//! [`Method`]. To see the estimates instead, ask its builder for a [`Survey`]:
//!
//! ```
//! use syncview::Session;
//! use syncview::align::Method;
//!
//! let inputs = Session::builder().input("media/left.mp4").input("media/right.mp4");
//! for estimate in inputs.survey(Some(Method::Motion))?.estimates? {
//!     let offset = estimate.clock.offset();
//!     println!("offset {offset}, with a confidence of {:.2}", estimate.confidence);
//! }
//! # Ok::<(), syncview::Error>(())
//! ```

// Sound, motion and turning are aligned in the same three steps:
//
// 1. Each recording is read once into a small form that fits in memory (`audio`, `motion`,
//    `gyro`).
// 2. Two recordings at a time are correlated. That gives some matches, of which one must stand
//    out both from chance and from the others (`pair`).
// 3. The pairs' answers are chained to input 0, and checked against each other (`graph`).
//
// Timecodes and creation times are only read and subtracted (`stamps`). Any answer is then held
// against the other methods (`cross_check`).

mod audio;
mod cross_check;
mod graph;
mod gyro;
mod motion;
mod pair;
mod parallel;
mod plot;
mod reading;
mod signal;
mod stamps;
mod takes;
mod timecode;

use std::path::PathBuf;

use audio::{Effort, MonoSound};
pub(crate) use graph::Links;
use graph::{MAX_INPUTS_FOR_ALL_PAIRS, MatchGraph};
use gyro::Turning;
pub(crate) use gyro::rate_columns;
use motion::Thumbnails;
use pair::{ComparedPair, PairOutcome};
use parallel::map_in_parallel;
pub(crate) use stamps::stated_timecode;
pub(crate) use timecode::is_marked_drop_frame;

use crate::choice::named_choices;
use crate::error::shown;
use crate::input::{Recording, Source};
use crate::{ClipPlace, ClockMap, Error, ErrorKind, Result, Setting, Time};

/// The most that is read of one recording, since all of it is kept in a reduced form.
const MAX_DURATION: Time = Time::from_millis(24 * 3_600_000);

/// The methods to try, in order, when none is asked for. Creation times are not among them, since
/// they give an answer for any files at all.
const AUTOMATIC_METHODS: [Method; 3] = [Method::Audio, Method::Timecode, Method::Motion];

/// What offsets are found from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// The sound, to well under a millisecond, with drift.
    Audio,
    /// How the pictures change, to a fraction of a frame.
    Motion,
    /// Each file's starting timecode, to a frame.
    Timecode,
    /// Each file's creation time, usually to a second.
    Created,
    /// How gyroscopes and cameras' pictures turn, to a quarter of a frame, with drift.
    Gyro,
}

named_choices!(Method, "way to align", {
    "audio" => Method::Audio,
    "motion" => Method::Motion,
    "timecode" => Method::Timecode,
    "created" => Method::Created,
    "gyro" => Method::Gyro,
});

/// Where one input goes, if input 0 stays where it is and each input's own time counts from its
/// first frame, or from the earliest of those that are streams of one recording.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The offset, which is positive for an input that began later, and the drift.
    pub clock: ClockMap,
    /// From 0 to 1. A match of sound, motion or turning below 0.5 is refused. One that something
    /// speaks against has no more than that, and the log has a warning that says what.
    pub confidence: f64,
    /// The input that it was matched with.
    pub against: usize,
    /// False for an input that matches nothing, while others do. Its clock then moves nothing.
    pub is_placed: bool,
    /// How long its file says that it is.
    pub(crate) duration: Time,
}

/// Moves the estimates that are placed together, so that the first of them has no offset.
pub(crate) fn keep_first_in_place(estimates: &mut [Estimate]) {
    let first = estimates.iter().find(|it| it.is_placed);
    let shift = first.map_or(Time::ZERO, |it| it.clock.offset());
    for estimate in estimates.iter_mut().filter(|it| it.is_placed) {
        estimate.clock = estimate.clock.delayed(-shift);
    }
}

/// Where one clip of an input goes.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ClipEstimate {
    /// The input's number.
    pub input: usize,
    /// The clip's number among [those of the input](crate::Input::clips).
    pub clip: usize,
    /// Its file.
    pub path: PathBuf,
    /// It is left out if it matches nothing.
    pub place: ClipPlace,
    /// How long after the input's first frame it begins, unless it is left out.
    pub start: Option<Time>,
    /// How long it lasts.
    pub duration: Time,
    /// As for an input.
    pub confidence: f64,
}

/// The result of comparing some inputs.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Survey {
    /// The method that gave the answer, or else the first that compared the inputs and found none.
    pub method: Method,
    /// One for each input, or the reason why there is no single answer.
    pub estimates: Result<Vec<Estimate>>,
    /// The step in which files state their times, for the methods that read those.
    pub resolution: Option<Time>,
    /// The clips of the inputs that have any, and are placed.
    pub clips: Vec<ClipEstimate>,
    /// If there is no answer only because some inputs match nothing, the answer for the others.
    ///
    /// Where any input has clips, that is the answer itself.
    pub rest: Option<Box<Survey>>,
    pairs: Vec<ComparedPair>,
}

impl Survey {
    /// The estimates' clocks with the earliest input at 0, so that none loses its beginning.
    pub fn clocks(&self) -> Result<Vec<ClockMap>> {
        let estimates = self.estimates.as_ref().map_err(Clone::clone)?;
        let placed = estimates.iter().filter(|estimate| estimate.is_placed);
        let earliest = placed.map(|estimate| estimate.clock.offset()).min();
        let clock_of = |estimate: &Estimate| match estimate.is_placed {
            true => estimate.clock.delayed(-earliest.unwrap_or_default()),
            false => ClockMap::default(),
        };
        Ok(estimates.iter().map(clock_of).collect())
    }

    /// The lowest confidence of an input that is placed; 0 if there is no answer.
    pub fn confidence(&self) -> f64 {
        let Ok(estimates) = &self.estimates else {
            return 0.0;
        };
        let placed = estimates.iter().filter(|estimate| estimate.is_placed);
        let confidences = placed.map(|estimate| estimate.confidence);
        confidences.reduce(f64::min).unwrap_or(0.0)
    }
}

/// Aligns recordings by the `requested` method, or else by the first of [`AUTOMATIC_METHODS`] that
/// gives an answer.
///
/// If recordings were compared without an answer, the reason is in the survey's `estimates`, so
/// that the comparison can still be plotted.
///
/// If they are the clips of a shoot, `cameras` has the camera of each. Those that match nothing are
/// then no reason to fail.
pub(crate) fn survey(
    sources: &[Source],
    cameras: Option<&[usize]>,
    requested: Option<Method>,
    links: Links,
) -> Result<Survey> {
    let mut recordings = map_in_parallel(sources, Recording::open)?;
    for (number, recording) in recordings.iter_mut().enumerate() {
        recording.camera = cameras.map_or(number, |cameras| cameras[number]);
        recording.is_of_shoot = cameras.is_some();
    }
    let methods = match &requested {
        Some(method) => std::slice::from_ref(method),
        None => &AUTOMATIC_METHODS,
    };

    let mut first_unanswered = None;
    let mut reasons = Vec::new();
    for &method in methods {
        if requested.is_none() && method == Method::Timecode {
            // Timecode only stands in for sound that is absent. It must not overrule sound that
            // was compared and did not match.
            if first_unanswered.is_some() {
                log::debug!("not aligning by timecode: the inputs' sound does not match");
                continue;
            }
            if !stamps::timecodes_share_a_clock(&recordings) {
                log::debug!("not aligning by timecode: the inputs have none from one clock");
                continue;
            }
        }

        log::debug!("aligning {} recordings by {method}", recordings.len());
        let reason = match survey_by(method, &recordings, links) {
            Ok(mut survey) => {
                let reason = match &mut survey.estimates {
                    Ok(estimates) => {
                        cross_check::check(method, estimates, &recordings, requested.is_none())?;
                        return Ok(survey);
                    }
                    Err(reason) => reason.clone(),
                };
                first_unanswered.get_or_insert(survey);
                reason
            }
            Err(reason) if reason.kind() == ErrorKind::Unaligned => reason,
            Err(error) => return Err(error),
        };
        log::debug!("{method} gives no answer: {reason}");
        reasons.push(format!("by {method}: {reason}"));
    }

    let error = unaligned(format!("cannot align {}", reasons.join("; nor ")))
        .with_cure(cure_for_refusal(requested, &recordings), &[Setting::Offset]);
    match first_unanswered {
        Some(survey) => Ok(Survey {
            estimates: Err(error),
            ..survey
        }),
        None => Err(error),
    }
}

/// What is left to try when no method gave an answer. The placeholder is for the offset.
fn cure_for_refusal(requested: Option<Method>, recordings: &[Recording]) -> &'static str {
    let is_dated = |recording| stamps::creation_time(recording).is_some();
    if requested != Some(Method::Created) && recordings.iter().all(is_dated) {
        "try their creation times (created), or set {} by eye"
    } else if requested.is_some() {
        "try another method, or set {} by eye"
    } else {
        "set {} by eye"
    }
}

/// Applies one method. Fails with [`ErrorKind::Unaligned`] if the inputs do not allow it.
fn survey_by(method: Method, recordings: &[Recording], links: Links) -> Result<Survey> {
    let graph = match method {
        Method::Audio => compare_sound(recordings, links)?,
        Method::Motion => compare_motion(recordings, links)?,
        Method::Gyro => compare_turning(recordings, links)?,
        Method::Timecode | Method::Created => return stamps::survey(method, recordings),
    };
    let survey_of = |estimates: Result<Vec<Estimate>>| Survey {
        method,
        estimates,
        resolution: None,
        clips: Vec::new(),
        rest: None,
        pairs: Vec::new(),
    };
    let estimates = graph.solve(recordings);
    if let Ok(estimates) = &estimates {
        graph.warn_of_doubts(estimates);
    }
    // Only a shoot can do without one of its recordings.
    let is_missed = |(estimate, recording): (&Estimate, &Recording)| {
        !estimate.is_placed && !recording.is_of_shoot
    };
    let must_fail = estimates
        .as_ref()
        .is_ok_and(|all| all.iter().zip(recordings).any(is_missed));
    let mut survey = survey_of(estimates);
    if must_fail {
        survey = Survey {
            rest: Some(Box::new(survey)),
            ..survey_of(Err(graph.why_unlinked()))
        };
    }
    survey.pairs = graph.into_pairs();
    Ok(survey)
}

/// Lets a method go on without a recording that it has a `problem` with, if that is of a shoot.
fn do_without(recording: &Recording, problem: &str) -> Result<()> {
    if !recording.is_of_shoot {
        return Err(unsuitable(recording, problem));
    }
    log::info!("{} {problem}", recording.source.name());
    Ok(())
}

fn compare_sound(recordings: &[Recording], links: Links) -> Result<MatchGraph> {
    // This is known before anything is decoded.
    for mute in recordings.iter().filter(|input| input.sound.is_none()) {
        do_without(mute, "has no sound")?;
    }

    let sounds = map_in_parallel(recordings, |recording| {
        if recording.sound.is_none() {
            return Ok(None);
        }
        match MonoSound::read(recording)? {
            None => do_without(recording, "is silent").map(|()| None),
            sound => Ok(sound),
        }
    })?;
    let compare = |first: usize, second: usize, effort| match (&sounds[first], &sounds[second]) {
        (Some(first), Some(second)) => audio::compare(first, second, effort),
        _ => PairOutcome::unrelated(),
    };
    let thoroughly = |first, second| compare(first, second, Effort::Thorough);
    let graph = if recordings.len() <= MAX_INPUTS_FOR_ALL_PAIRS {
        MatchGraph::build(recordings, links, thoroughly)?
    } else {
        // Among many clips, most pairs have nothing in common.
        let quickly = |first, second| compare(first, second, Effort::Quick);
        let graph = MatchGraph::build(recordings, links, quickly)?;
        graph.retry_unplaced(recordings, links, thoroughly)?
    };
    let placed_count = graph.placed_count(recordings);
    let has_more = |sound: &Option<MonoSound>| sound.as_ref().is_some_and(|it| it.leaves_out_sound);
    if placed_count == sounds.iter().flatten().count() || !sounds.iter().any(has_more) {
        return Ok(graph);
    }

    log::debug!("sound: trying the other tracks and the quieter channels too");
    let inputs: Vec<_> = recordings.iter().zip(&sounds).collect();
    let full_mixes = map_in_parallel(&inputs, |(recording, sound)| {
        let read = || MonoSound::read_all_channels(recording);
        has_more(sound).then(read).transpose()
    })?;
    let retried = graph.retry(recordings, links, |first, second| {
        let mixes = |input: usize| [sounds[input].as_ref(), full_mixes[input].as_ref()];
        audio::compare_other_mixes(mixes(first), mixes(second))
    })?;
    Ok(if retried.placed_count(recordings) > placed_count {
        retried
    } else {
        graph
    })
}

fn compare_motion(recordings: &[Recording], links: Links) -> Result<MatchGraph> {
    for sound_only in recordings.iter().filter(|input| input.rate.is_none()) {
        do_without(sound_only, "has no video")?;
    }

    let videos = map_in_parallel(recordings, |recording| {
        if recording.rate.is_none() {
            return Ok(None);
        }
        let video = Thumbnails::read(&recording.source, recordings.len())?;
        if !video.is_still() {
            return Ok(Some(video));
        }
        let problem = if video.has_counter {
            "shows no motion but that of a counter, or of something else that repeats"
        } else {
            "shows no motion"
        };
        do_without(recording, problem).map(|()| None)
    })?;

    MatchGraph::build(recordings, links, |first, second| {
        match (&videos[first], &videos[second]) {
            (Some(first), Some(second)) => motion::compare(first, second),
            _ => PairOutcome::unrelated(),
        }
    })
}

fn compare_turning(recordings: &[Recording], links: Links) -> Result<MatchGraph> {
    let is_container = |input: &&Recording| input.source.stands_for.is_none();
    let mut containers = recordings.iter().filter(is_container);
    if let Some(sound_only) = containers.find(|input| input.rate.is_none()) {
        return Err(unsuitable(sound_only, "has no video"));
    }

    // With a gyroscope among the inputs, it is a picture's offset from that which is asked for.
    let video_count = recordings.iter().filter(|it| it.rate.is_some()).count();
    let prefers_telemetry = video_count == recordings.len();
    let turnings = map_in_parallel(recordings, |recording| {
        Turning::read(&recording.source, video_count.max(1), prefers_telemetry)
    })?;
    MatchGraph::build(recordings, links, |first, second| {
        gyro::compare(&turnings[first], &turnings[second])
    })
}

fn unaligned(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unaligned, cause)
}

/// The reason why one recording rules a method out.
///
/// The file is named in the message, because [`survey`] joins several such reasons, about
/// different files, into one error.
fn unsuitable(recording: &Recording, problem: &str) -> Error {
    unaligned(format!("{} {problem}", shown(&recording.source.path)))
}

fn too_long(source: &Source) -> Error {
    source.error("is longer than the 24 hours that can be aligned; align a part of it")
}
