//! Aligning by sound, coarse to fine: loudness in bands suggests offsets, and the waveforms confirm and refine them.

mod envelope;
mod waveform;

use half::f16;
use half::slice::HalfFloatSliceExt;

use super::pair::{Curve, Match, Verdict};
use super::{LONGEST, too_long};
use crate::Result;
use crate::input::Recording;

/// Samples a second. Every microphone and codec keeps what is below half of this.
const RATE: usize = 8000;
/// The least overlap that is considered, in seconds.
const SHORTEST: f64 = 2.5;
/// Offsets closer than this many seconds are told apart by the waveforms alone.
const NEAR: f64 = 0.1;
/// A weaker match within this many seconds is likely to be an echo.
const ECHO: f64 = 0.6;
/// The most suggestions that are tried on the waveforms.
const MAX_TRIES: usize = 32;

/// A recording's sound in mono, from its first frame on.
pub(super) struct Track {
    /// With the treble raised, so that rumble does not swamp it.
    samples: Vec<f16>,
    bands: envelope::Bands,
}

impl Track {
    pub fn read(recording: &Recording) -> Result<Self> {
        let (mut sound, mut samples, mut last) =
            (recording.open_sound(RATE as u32)?, Vec::new(), 0.0);
        while let Some((start, mut block)) = sound.next_block()? {
            if start > LONGEST.as_secs_f64() as i64 * RATE as i64 {
                return Err(too_long(&recording.source));
            }
            for sample in &mut block {
                // The gain keeps quiet sound out of the range where 16-bit floats lose digits.
                let now = if sample.is_finite() {
                    sample.clamp(-100.0, 100.0) * 256.0
                } else {
                    0.0
                };
                *sample = now - 0.95 * std::mem::replace(&mut last, now);
            }
            let (at, block) = (
                start.max(0) as usize,
                &block[block.len().min(start.min(0).unsigned_abs() as usize)..],
            );
            samples.resize(samples.len().max(at + block.len()), f16::ZERO);
            samples[at..][..block.len()].convert_from_f32_slice(block);
        }
        Ok(Self {
            bands: envelope::Bands::of(&samples),
            samples,
        })
    }

    /// Whether it stays within the last bit of 16-bit sound.
    pub fn is_silent(&self) -> bool {
        self.samples
            .iter()
            .all(|sample| sample.to_f32().abs() <= 256.0 / 32768.0)
    }

    fn seconds(&self) -> f64 {
        self.samples.len() as f64 / RATE as f64
    }
}

pub(super) fn compare(first: &Track, second: &Track) -> (Verdict, Curve) {
    if first.seconds().min(second.seconds()) < SHORTEST {
        return (Verdict::TooShort, Curve::default());
    }
    let (hints, curve) = envelope::suggest(&first.bands, &second.bands);
    let (mut matches, mut matcher, mut tries) = (
        Vec::<Match>::new(),
        waveform::Matcher::new(first, second),
        0,
    );
    for hint in hints {
        let is_known = |time: f64, place: f64| {
            matches
                .iter()
                .any(|known| (known.line.at(time) - place).abs() < NEAR)
        };
        if is_known(hint.time, hint.time + hint.offset) {
            continue;
        }
        let found = matcher
            .confirm(hint)
            .filter(|found| !is_known(found.middle, found.line.at(found.middle)));
        matches.extend(found);
        tries += 1;
        if tries == MAX_TRIES {
            break;
        }
    }
    if let Some(best) = matches
        .iter()
        .copied()
        .max_by(|a, b| a.evidence.total_cmp(&b.evidence))
    {
        for other in matches.iter_mut().filter(|it| it.line != best.line) {
            if (other.line.at(other.middle) - best.line.at(other.middle)).abs() < ECHO {
                other.likeness *= 0.8;
            } else if other.strength >= 1.0 {
                other.takes_over = matcher.takes_over(other.line, best.line);
            }
        }
    }
    (Verdict::of(matches), curve)
}
