//! Aligning by sound, from coarse to fine.
//!
//! Comparing waveforms is exact, but too slow to do at every offset of two long recordings. So
//! [`envelope`] first compares how their loudness changes, at 50 values a second, and suggests some
//! offsets. [`waveform`] then tries each suggestion on the waveforms, which either refutes it or
//! refines it to an offset and a drift.
//!
//! All times are in seconds from a recording's first frame. Where nothing else is said, they are
//! the second recording's.

mod envelope;
mod fit;
mod mixing;
mod phase;
mod slips;
mod waveform;

use half::f16;

use self::envelope::{Envelopes, OffsetHint};
use self::mixing::Mix;
use self::waveform::WaveformMatcher;
use super::pair::{ClockLine, Doubt, MIN_STRENGTH, OffsetMatch, PairOutcome, Verdict};
use crate::Result;
use crate::input::Recording;

/// Samples a second. Every microphone and codec keeps the frequencies below half of this.
const SAMPLE_RATE: usize = 8000;

/// The least overlap that is considered.
const MIN_OVERLAP_SECS: f64 = 2.5;
/// Offsets closer than this are one suggestion, and are told apart by the waveforms alone.
const SAME_OFFSET_SECS: f64 = 0.1;
/// A weaker match that is closer than this to the best is likely to be an echo.
const MAX_ECHO_SECS: f64 = 0.6;
/// A likely echo's similarity is multiplied by this, so that only a very strong one is a rival.
const ECHO_WEIGHT: f64 = 0.8;

/// How hard two recordings are compared. Most of the time goes into refuting chance suggestions.
#[derive(Clone, Copy)]
pub(super) enum Effort {
    /// Enough for sound that is clearly shared.
    Quick,
    Thorough,
}

impl Effort {
    /// The most suggestions that are tried on the waveforms.
    fn max_tries(self) -> usize {
        match self {
            Self::Quick => 5,
            Self::Thorough => 32,
        }
    }
}

/// A recording's sound in mono, from its first frame on.
pub(super) struct MonoSound {
    /// Those of a [`Mix`].
    samples: Vec<f16>,
    envelopes: Envelopes,
    /// Whether [`read_all_channels`](Self::read_all_channels) would give sound that this lacks.
    pub leaves_out_sound: bool,
}

impl MonoSound {
    /// The first track that is not silent, if there is one.
    pub fn read(recording: &Recording) -> Result<Option<Self>> {
        let mix = mixing::first_track(recording)?;
        Ok(mix.map(|mix| Self::of(mix, recording)))
    }

    /// All channels of all tracks, each as loud as the others.
    pub fn read_all_channels(recording: &Recording) -> Result<Self> {
        Ok(Self::of(mixing::all_channels(recording)?, recording))
    }

    fn of(mix: Mix, recording: &Recording) -> Self {
        let sound = Self {
            envelopes: Envelopes::of(&mix.samples),
            samples: mix.samples,
            leaves_out_sound: mix.leaves_out_sound,
        };
        log::debug!(
            "{} has {:.1} s of sound to align by",
            recording.source.name(),
            sound.duration_secs()
        );
        sound
    }

    fn duration_secs(&self) -> f64 {
        self.samples.len() as f64 / SAMPLE_RATE as f64
    }
}

pub(super) fn compare(first: &MonoSound, second: &MonoSound, effort: Effort) -> PairOutcome {
    if first.duration_secs().min(second.duration_secs()) < MIN_OVERLAP_SECS {
        return PairOutcome::too_short();
    }

    let suggestions = envelope::suggest_offsets(&first.envelopes, &second.envelopes);
    let mut matcher = WaveformMatcher::new(first, second);
    let mut matches = confirm_hints(&mut matcher, &suggestions.hints, effort);
    if matcher.invert_if_better() {
        matches = confirm_hints(&mut matcher, &suggestions.hints, effort);
    }
    mark_echoes_and_cuts(&mut matcher, &mut matches);

    let verdict = Verdict::of(matches.clone());
    PairOutcome {
        verdict: verdict.doubted(|best| find_slip(&mut matcher, best.line, &matches)),
        curve: suggestions.curve,
    }
}

/// Compares two recordings whose usual mixes do not match. Each is given as that mix, and that of
/// all its channels if it has one. Takes the first combination that matches.
pub(super) fn compare_other_mixes(
    first: [Option<&MonoSound>; 2],
    second: [Option<&MonoSound>; 2],
) -> PairOutcome {
    let combinations = [(0, 1), (1, 0), (1, 1)].into_iter();
    let mut outcomes =
        combinations.filter_map(|(a, b)| Some(compare(first[a]?, second[b]?, Effort::Thorough)));
    let found = outcomes.find(|outcome| outcome.verdict.is_found());
    found.unwrap_or_else(PairOutcome::unrelated)
}

/// Looks for a stretch in which the offset differs from the `best` by too little to count as a cut.
fn find_slip(
    matcher: &mut WaveformMatcher<'_>,
    best: ClockLine,
    matches: &[OffsetMatch],
) -> Option<Doubt> {
    // The windows along the best line show only the smallest slips. A larger one is a match of its
    // own, which has passed for an echo.
    let is_strong_echo = |other: &&OffsetMatch| {
        let apart_secs = other.line.at(other.middle_secs) - best.at(other.middle_secs);
        other.line != best && other.strength >= MIN_STRENGTH && apart_secs.abs() < MAX_ECHO_SECS
    };
    for other in matches.iter().filter(is_strong_echo) {
        if let Some(times) = matcher.find_cut(other.line, best) {
            return Some(Doubt::Slip {
                from_secs: times.start,
                to_secs: times.end,
                by_secs: other.line.at(times.start) - best.at(times.start),
            });
        }
    }
    slips::find(&matcher.windows_along(best)?, best)
}

/// Tries the best hints on the waveforms, and gives each different match once.
fn confirm_hints(
    matcher: &mut WaveformMatcher<'_>,
    hints: &[OffsetHint],
    effort: Effort,
) -> Vec<OffsetMatch> {
    let mut matches = Vec::new();
    let mut try_count = 0;
    for hint in hints {
        // Every chunk of a long overlap suggests the same offset, which need be tried only once.
        if any_pairs(&matches, hint.time + hint.offset, hint.time) {
            continue;
        }

        // Refining can also lead a new hint to a known match.
        if let Some(found) = matcher.confirm(hint) {
            let middle = found.middle_secs;
            if !any_pairs(&matches, found.line.at(middle), middle) {
                matches.push(found);
            }
        }

        try_count += 1;
        if try_count == effort.max_tries() {
            break;
        }
    }
    log::debug!(
        "sound: tried {try_count} of {} suggested offsets, and confirmed {}",
        hints.len(),
        matches.len()
    );
    matches
}

/// Whether any of the matches pairs these two times, one of each recording.
fn any_pairs(matches: &[OffsetMatch], first_time: f64, second_time: f64) -> bool {
    let distance = |known: &OffsetMatch| (known.line.at(second_time) - first_time).abs();
    matches
        .iter()
        .any(|known| distance(known) < SAME_OFFSET_SECS)
}

/// Looks for the reason behind each match other than the best. An echo is no cause for doubt,
/// whereas a cut means that no single offset is right.
fn mark_echoes_and_cuts(matcher: &mut WaveformMatcher<'_>, matches: &mut [OffsetMatch]) {
    let by_evidence = |a: &&OffsetMatch, b: &&OffsetMatch| a.evidence.total_cmp(&b.evidence);
    let Some(&best) = matches.iter().max_by(by_evidence) else {
        return;
    };

    for other in matches.iter_mut().filter(|other| other.line != best.line) {
        let middle = other.middle_secs;
        let apart_secs = (other.line.at(middle) - best.line.at(middle)).abs();
        if apart_secs < MAX_ECHO_SECS {
            log::debug!("sound: the match {apart_secs:.3} s from the best may be an echo");
            other.similarity *= ECHO_WEIGHT;
        } else if other.strength >= MIN_STRENGTH
            && matcher.find_cut(other.line, best.line).is_some()
        {
            log::debug!("sound: the match {apart_secs:.3} s from the best suggests a cut");
            other.suggests_cut = true;
        }
    }
}
