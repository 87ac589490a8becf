//! Finding how recordings that were started apart line up.
//!
//! A session does this by itself when it is [aligned](crate::SessionBuilder::align) by a [`Method`]. To see the
//! estimates instead, ask its builder for a [`Survey`]:
//!
//! ```
//! use syncview::Session;
//! use syncview::align::Method;
//!
//! let inputs = Session::builder().input("media/left.mp4").input("media/right.mp4");
//! for estimate in inputs.survey(Some(Method::Motion))?.estimates? {
//!     println!("offset {}, with a confidence of {:.2}", estimate.clock.offset(), estimate.confidence);
//! }
//! # Ok::<(), syncview::Error>(())
//! ```

mod audio;
mod correlate;
mod graph;
mod motion;
mod pair;
mod plot;
mod stamps;

use std::sync::atomic::{AtomicUsize, Ordering};

use graph::Graph;
use pair::Pair;

use crate::choice::named_choices;
use crate::error::shown;
use crate::input::{Recording, Source};
use crate::{ClockMap, Error, ErrorKind, Result, Time};

/// The most that is read of one recording, since all of it is kept in a reduced form.
const LONGEST: Time = Time::from_millis(24 * 3_600_000);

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
}

named_choices!(Method, "way to align", {
    "audio" => Method::Audio,
    "motion" => Method::Motion,
    "timecode" => Method::Timecode,
    "created" => Method::Created,
});

/// Its name in lower case.
/// Where one input goes, if input 0 stays where it is and each input's own time counts from its first frame.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The offset, which is positive for an input that began later, and the drift.
    pub clock: ClockMap,
    /// From 0 to 1. A match of sound or motion below 0.5 is refused.
    pub confidence: f64,
    /// The input that it was matched with.
    pub against: usize,
}

/// What came of comparing some inputs.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Survey {
    /// The method that gave the answer, or the first that refused.
    pub method: Method,
    /// One for each input, or the reason why there is no single answer.
    pub estimates: Result<Vec<Estimate>>,
    /// The step in which files state their times, for the methods that read those.
    pub resolution: Option<Time>,
    pairs: Vec<Pair>,
}

impl Survey {
    /// The estimates' clocks with the earliest input at 0, so that none loses its head.
    pub fn clocks(&self) -> Result<Vec<ClockMap>> {
        let clocks = self
            .estimates
            .as_ref()
            .map_err(Clone::clone)?
            .iter()
            .map(|estimate| estimate.clock);
        let earliest = clocks
            .clone()
            .map(ClockMap::offset)
            .min()
            .unwrap_or_default();
        Ok(clocks.map(|clock| clock.delayed(-earliest)).collect())
    }

    /// The lowest of the estimates' confidences; 0 if there is no answer.
    pub fn confidence(&self) -> f64 {
        self.estimates
            .iter()
            .flatten()
            .map(|estimate| estimate.confidence)
            .reduce(f64::min)
            .unwrap_or(0.0)
    }
}

/// Does some work on each item, with a thread for each core.
fn in_parallel<T: Sync, U: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    let (next, cores) = (
        AtomicUsize::new(0),
        std::thread::available_parallelism().map_or(1, usize::from),
    );
    let serve = || {
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        turns
            .map_while(|turn| Some((turn, work(items.get(turn)?))))
            .collect::<Vec<_>>()
    };
    let mut done = std::thread::scope(|scope| {
        let helper = |_| {
            std::thread::Builder::new()
                .name("align".into())
                .spawn_scoped(scope, serve)
                .ok()
        };
        let helpers: Vec<_> = (1..cores.min(items.len())).filter_map(helper).collect();
        let mut done = serve();
        for helper in helpers {
            done.extend(
                helper
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            );
        }
        done
    });
    done.sort_by_key(|(turn, _)| *turn);
    done.into_iter().map(|(_, result)| result).collect()
}

fn refusal(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unaligned, cause)
}

fn too_long(source: &Source) -> Error {
    source.error("is longer than the 24 hours that can be aligned; align a part of it")
}

/// A refusal if `lacks` is true of any recording.
fn require(recordings: &[Recording], what: &str, lacks: impl Fn(usize) -> bool) -> Result<()> {
    let lacking = (0..recordings.len()).find(|&input| lacks(input));
    lacking.map_or(Ok(()), |input| {
        Err(refusal(format!(
            "{} {what}",
            shown(&recordings[input].source.path)
        )))
    })
}

/// A refusal here means that the inputs do not allow the method.
fn survey_by(method: Method, recordings: &[Recording]) -> Result<Survey> {
    let graph = match method {
        Method::Timecode | Method::Created => return stamps::survey(method, recordings),
        Method::Audio => {
            require(recordings, "has no sound", |input| {
                recordings[input].sound.is_none()
            })?;
            let tracks = in_parallel(recordings, audio::Track::read)?;
            require(recordings, "is silent, or its channels cancel", |input| {
                tracks[input].is_silent()
            })?;
            Graph::explore(recordings, |first, second| {
                audio::compare(&tracks[first], &tracks[second])
            })?
        }
        Method::Motion => {
            require(recordings, "has no video", |input| {
                recordings[input].rate.is_none()
            })?;
            let clips = in_parallel(recordings, |recording| {
                motion::Clip::read(&recording.source, recordings.len())
            })?;
            require(recordings, "shows no motion", |input| {
                clips[input].is_still()
            })?;
            Graph::explore(recordings, |first, second| {
                motion::compare(&clips[first], &clips[second])
            })?
        }
    };
    Ok(Survey {
        method,
        estimates: graph.solve(),
        resolution: None,
        pairs: graph.pairs,
    })
}

/// With no method it takes sound, then timecode if there is no sound to go by, then motion. Creation times are never
/// taken unasked, since they give an answer for any files at all.
pub(crate) fn survey(sources: &[Source], method: Option<Method>) -> Result<Survey> {
    let recordings = in_parallel(sources, Recording::open)?;
    let (mut refused, mut reasons) = (None, Vec::new());
    for tried in method.map_or(
        vec![Method::Audio, Method::Timecode, Method::Motion],
        |method| vec![method],
    ) {
        if method.is_none()
            && tried == Method::Timecode
            && (refused.is_some() || !stamps::look_synced(&recordings))
        {
            continue;
        }
        match survey_by(tried, &recordings) {
            Ok(survey) if survey.estimates.is_ok() => return Ok(survey),
            Ok(survey) => {
                reasons.extend(
                    survey
                        .estimates
                        .as_ref()
                        .err()
                        .map(|error| format!("by {tried}: {error}")),
                );
                refused = refused.or(Some(survey));
            }
            Err(error) if error.kind() == ErrorKind::Unaligned => {
                reasons.push(format!("by {tried}: {error}"))
            }
            Err(error) => return Err(error),
        }
    }
    let dated = method != Some(Method::Created)
        && recordings.iter().all(|it| stamps::created(it).is_some());
    let other = match (dated, method) {
        (true, _) => "try their creation times (created), or ",
        (false, Some(_)) => "try another method, or ",
        (false, None) => "",
    };
    let error = refusal(format!(
        "cannot align {}; {other}set --offset by eye",
        reasons.join("; nor ")
    ));
    refused.map_or(Err(error.clone()), |survey| {
        Ok(Survey {
            estimates: Err(error),
            ..survey
        })
    })
}
