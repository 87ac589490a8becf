//! Holding one method's answer against what other methods say, as far as that costs little.

use super::motion::{self, Thumbnails};
use super::pair::{DOUBTFUL_CONFIDENCE, Verdict};
use super::parallel::map_in_parallel;
use super::{Estimate, Method, stamps};
use crate::input::Recording;
use crate::{ErrorKind, Result, Time};

/// Two methods agree if they are within this many frames of the slower video...
const TOLERANCE_FRAMES: f64 = 2.0;
/// ...plus this if one is sound, which takes so long to cross twenty metres.
const SOUND_TOLERANCE_SECS: f64 = 0.06;
/// The frames a second that a recording of sound alone counts as having.
const RATE_WITHOUT_VIDEO: f64 = 25.0;

/// Timecodes that are farther off than this come from clocks that were never set alike.
const MAX_CLOCK_ERROR_SECS: f64 = 15.0 * 60.0;
/// Only a match of pictures that is this sure contradicts anything.
const MIN_MOTION_CONFIDENCE: f64 = 0.9;

/// An input and the one that it was matched with.
struct MatchedPair<'a> {
    method: Method,
    first: &'a Recording,
    second: &'a Recording,
    estimates: [Estimate; 2],
}

/// Warns of each estimate that another method contradicts, and lowers its confidence.
///
/// Timecodes are always looked at. Pictures take decoding, and are only if `looks_at_pictures`.
pub(super) fn check(
    method: Method,
    estimates: &mut [Estimate],
    recordings: &[Recording],
    looks_at_pictures: bool,
) -> Result<()> {
    let is_matched = |&input: &usize| estimates[input].against != input;
    let inputs: Vec<usize> = (0..recordings.len()).filter(is_matched).collect();
    let contradicted = map_in_parallel(&inputs, |&input| {
        let against = estimates[input].against;
        let pair = MatchedPair {
            method,
            first: &recordings[against],
            second: &recordings[input],
            estimates: [estimates[against], estimates[input]],
        };
        let by_timecode = pair.is_contradicted_by_timecode();
        let by_motion = looks_at_pictures && pair.is_contradicted_by_motion()?;
        Ok(by_timecode || by_motion)
    })?;

    for (input, is_contradicted) in inputs.into_iter().zip(contradicted) {
        if is_contradicted {
            let confidence = &mut estimates[input].confidence;
            *confidence = confidence.min(DOUBTFUL_CONFIDENCE);
        }
    }
    Ok(())
}

impl MatchedPair<'_> {
    /// The first recording's time minus the second's, at a time of the second.
    fn offset_at(&self, secs: f64) -> f64 {
        let [first, second] = self.estimates.map(|estimate| estimate.clock);
        let place = second.place(Time::from_secs_f64(secs));
        first.elapsed(place).as_secs_f64() - secs
    }

    fn is_contradicted_by_timecode(&self) -> bool {
        if !matches!(self.method, Method::Audio | Method::Motion | Method::Gyro) {
            return false;
        }
        let Some(stated) = stamps::timecode_offset(self.first, self.second) else {
            return false;
        };

        let stated_secs = stated.as_secs_f64();
        if (stated_secs - self.offset_at(0.0)).abs() > MAX_CLOCK_ERROR_SECS {
            log::info!(
                "the timecodes of {} and {} are {stated_secs:.3} s apart, which is not what {} \
                 gives, so they are taken to be from different clocks",
                self.first.source.name(),
                self.second.source.name(),
                self.method
            );
            return false;
        }
        self.is_contradicted(Method::Timecode, stated_secs, 0.0)
    }

    /// Compares the pictures around the middle of the overlap.
    fn is_contradicted_by_motion(&self) -> Result<bool> {
        let have_video = self.first.rate.is_some() && self.second.rate.is_some();
        if self.method == Method::Motion || !have_video {
            return Ok(false);
        }

        let middle = self.middle_secs();
        let middles = [
            (self.first, middle + self.offset_at(middle)),
            (self.second, middle),
        ];
        let read = |&(recording, secs): &(&Recording, f64)| {
            Thumbnails::read_around(&recording.source, secs)
        };
        let excerpts = match map_in_parallel(&middles, read) {
            Ok(excerpts) => excerpts,
            Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
            // The answer did not need the pictures, so it stands without them.
            Err(error) => {
                log::debug!("not checking by motion: {error}");
                return Ok(false);
            }
        };
        let [Some(first), Some(second)] = excerpts.as_slice() else {
            return Ok(false);
        };
        if first.is_still() || second.is_still() {
            return Ok(false);
        }

        Ok(match motion::compare(first, second).verdict {
            Verdict::Found {
                best, confidence, ..
            } if confidence >= MIN_MOTION_CONFIDENCE => {
                let found_secs = best.line.offset + first.start_secs - second.start_secs;
                self.is_contradicted(Method::Motion, found_secs, middle)
            }
            _ => false,
        })
    }

    /// The middle of the overlap, in the second recording's time.
    fn middle_secs(&self) -> f64 {
        let length = |recording: &Recording| recording.duration.unwrap_or_default().as_secs_f64();
        let offset = self.offset_at(0.0);
        let start = (-offset).max(0.0);
        let end = length(self.second).min(length(self.first) - offset);
        start.midpoint(end.max(start))
    }

    /// Whether the offset that another method finds at a time of the second recording is too far
    /// from this one's. If so, it warns.
    fn is_contradicted(&self, other: Method, other_secs: f64, at_secs: f64) -> bool {
        let rates = [self.first, self.second].map(|it| it.rate.unwrap_or(RATE_WITHOUT_VIDEO));
        let mut tolerance_secs = TOLERANCE_FRAMES / rates[0].min(rates[1]);
        if self.method == Method::Audio {
            tolerance_secs += SOUND_TOLERANCE_SECS;
        }

        let own_secs = self.offset_at(at_secs);
        let method = self.method;
        let first = self.first.source.name();
        let second = self.second.source.name();
        if (other_secs - own_secs).abs() <= tolerance_secs {
            log::debug!("{other} bears out where {method} puts {second} against {first}");
            return false;
        }
        log::warn!(
            "{method} and {other} contradict each other: {second} begins {own_secs:.3} s after \
             {first} by {method}, which is used, but {other_secs:.3} s after it by {other}"
        );
        true
    }
}
