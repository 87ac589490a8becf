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
mod phase;
mod waveform;

use half::f16;
use half::slice::HalfFloatSliceExt;

use self::envelope::{Envelopes, OffsetHint};
use self::waveform::WaveformMatcher;
use super::pair::{MIN_STRENGTH, OffsetMatch, PairOutcome, Verdict};
use super::{MAX_DURATION, too_long};
use crate::Result;
use crate::error::shown;
use crate::input::Recording;

/// Samples a second. Every microphone and codec keeps the frequencies below half of this.
const SAMPLE_RATE: usize = 8000;

/// Samples are limited to this many times full scale, so that none overflows a 16-bit float.
const MAX_SAMPLE: f32 = 100.0;
/// Keeps quiet sound out of the range where 16-bit floats lose digits.
const GAIN: f32 = 256.0;
/// The share of the sample before that is taken from each. That raises the treble, so that rumble
/// does not swamp it.
const PRE_EMPHASIS: f32 = 0.95;
/// The last bit of 16-bit sound, after the gain.
const SILENCE_LEVEL: f32 = GAIN / 32768.0;

/// The least overlap that is considered.
const MIN_OVERLAP_SECS: f64 = 2.5;
/// Offsets closer than this are one suggestion, and are told apart by the waveforms alone.
const SAME_OFFSET_SECS: f64 = 0.1;
/// A weaker match that is closer than this to the best is likely to be an echo.
const MAX_ECHO_SECS: f64 = 0.6;
/// A likely echo's similarity is multiplied by this, so that only a very strong one is a rival.
const ECHO_WEIGHT: f64 = 0.8;
/// The most suggestions that are tried on the waveforms.
const MAX_TRIES: usize = 32;

/// A recording's sound in mono, from its first frame on.
pub(super) struct MonoSound {
    /// At [`SAMPLE_RATE`], after [`GAIN`] and [`PRE_EMPHASIS`].
    samples: Vec<f16>,
    envelopes: Envelopes,
}

impl MonoSound {
    pub fn read(recording: &Recording) -> Result<Self> {
        let max_start = MAX_DURATION.as_secs_f64() as i64 * SAMPLE_RATE as i64;
        let mut reader = recording.open_sound(SAMPLE_RATE as u32)?;
        let mut samples = Vec::new();
        let mut previous_sample = 0.0;

        while let Some(decoded) = reader.next_block()? {
            let start = decoded.start;
            let mut block = decoded.samples;
            if start > max_start {
                return Err(too_long(&recording.source));
            }
            emphasise(&mut block, &mut previous_sample);

            // Sound from before the first frame is left out.
            let early_count = start.min(0).unsigned_abs() as usize;
            let block = &block[early_count.min(block.len())..];

            // Each block goes where its timestamp says, so a gap in the sound stays silent.
            let start = start.max(0) as usize;
            let end = start + block.len();
            samples.resize(samples.len().max(end), f16::ZERO);
            samples[start..end].convert_from_f32_slice(block);
        }

        let sound = Self {
            envelopes: Envelopes::of(&samples),
            samples,
        };
        log::debug!(
            "{} has {:.1} s of sound to align by",
            shown(&recording.source.path),
            sound.duration_secs()
        );
        Ok(sound)
    }

    pub fn is_silent(&self) -> bool {
        let is_silent = |sample: &f16| sample.to_f32().abs() <= SILENCE_LEVEL;
        self.samples.iter().all(is_silent)
    }

    fn duration_secs(&self) -> f64 {
        self.samples.len() as f64 / SAMPLE_RATE as f64
    }
}

/// Applies the gain and the pre-emphasis. `previous` carries the last sample from block to block.
fn emphasise(block: &mut [f32], previous: &mut f32) {
    for sample in block {
        let amplified = if sample.is_finite() {
            sample.clamp(-MAX_SAMPLE, MAX_SAMPLE) * GAIN
        } else {
            0.0
        };
        *sample = amplified - PRE_EMPHASIS * *previous;
        *previous = amplified;
    }
}

pub(super) fn compare(first: &MonoSound, second: &MonoSound) -> PairOutcome {
    if first.duration_secs().min(second.duration_secs()) < MIN_OVERLAP_SECS {
        return PairOutcome::too_short();
    }

    let suggestions = envelope::suggest_offsets(&first.envelopes, &second.envelopes);
    let mut matcher = WaveformMatcher::new(first, second);
    let mut matches = confirm_hints(&mut matcher, &suggestions.hints);
    mark_echoes_and_cuts(&mut matcher, &mut matches);
    PairOutcome {
        verdict: Verdict::of(matches),
        curve: suggestions.curve,
    }
}

/// Tries the best hints on the waveforms, and gives each different match once.
fn confirm_hints(matcher: &mut WaveformMatcher<'_>, hints: &[OffsetHint]) -> Vec<OffsetMatch> {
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
        if try_count == MAX_TRIES {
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
        } else if other.strength >= MIN_STRENGTH && matcher.suggests_cut(other.line, best.line) {
            log::debug!("sound: the match {apart_secs:.3} s from the best suggests a cut");
            other.suggests_cut = true;
        }
    }
}
