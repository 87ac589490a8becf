//! Aligning by how cameras and gyroscopes turn.
//!
//! Each recording becomes a [`turning`]: a gyroscope's by summing its rates, and a video's by
//! [`tracking`] its picture. Of two, one is the *target*. Its rates are to be explained as the
//! other's times a 3×3 matrix, which takes in any unit, mounting and lens. A [`search`] of all
//! offsets suggests a few, each is made exact ([`fit`]), and the best must have enough
//! [`evidence`].

mod columns;
mod evidence;
mod fit;
mod linear;
mod search;
mod tracking;
mod turning;

pub(crate) use self::columns::rate_columns;
use self::evidence::Smoothing;
use self::fit::Stretch;
pub(super) use self::turning::Turning;
use super::pair::{Doubt, MIN_STRENGTH, OffsetMatch, PairOutcome, ScoreCurve, Verdict};
use super::signal::peaks;

/// The least that two recordings must share.
const MIN_OVERLAP_SECS: f64 = 2.0;
const MIN_STEPS: usize = 16;

const MAX_CANDIDATES: usize = 6;
/// Offsets that are within this many steps are one.
const PEAK_STEPS: usize = 2;
/// How far a match may be from what other pairs imply.
const TOLERANCE_STEPS: f64 = 1.5;

/// A match must explain this share of the target, and have this [`evidence::gain`]. Unrelated
/// recordings reach about 50.
const MIN_SHARE: f64 = 0.4;
const MATCH_GAIN: f64 = 70.0;
/// Without that gain, it must leave no more than this of so many seconds of turning.
const CLOSE_REST: f64 = 0.01;
const CLOSE_ACTIVE_SECS: f64 = 3.0;
/// Fits that leave less than this are all as good.
const MIN_REST: f64 = 1e-3;

/// A fit that leaves no more than this is worth a word, even if it proves little.
const ALIKE_REST: f64 = 0.05;
/// A turn is brief if it takes less than this, and than that share of the overlap.
const BRIEF_SECS: f64 = 1.0;
const BRIEF_SHARE: f64 = 0.125;

/// One offset at which two recordings may agree.
struct Candidate {
    found: OffsetMatch,
    rest: f64,
    /// Whether all its turning is one brief turn, in most of the shorter recording.
    is_one_turn: bool,
    smoothing: Smoothing,
}

pub(super) fn compare(first: &Turning, second: &Turning) -> PairOutcome {
    let is_short =
        |it: &Turning| it.length_secs() < MIN_OVERLAP_SECS || it.sample_count() < MIN_STEPS;
    if is_short(first) || is_short(second) {
        return PairOutcome::too_short();
    }

    // A picture has the most noise, and the sparser recording could not be interpolated as well.
    let rank = |it: &Turning| (it.is_picture, it.length_secs() / it.sample_count() as f64);
    let is_swapped = rank(second) > rank(first);
    let pair @ [target, other] = if is_swapped {
        [second, first]
    } else {
        [first, second]
    };
    let times = target.step_times();
    let mut steps: Vec<f64> = times.windows(2).map(|two| two[1] - two[0]).collect();
    let step_secs = linear::median(&mut steps).unwrap_or(MIN_OVERLAP_SECS);
    let curve = search::scores(target, other, step_secs);

    let mut candidates: Vec<Candidate> = Vec::new();
    for peak in peaks(&curve.values, PEAK_STEPS, MAX_CANDIDATES) {
        let offset_secs = curve.start_secs + peak as f64 * step_secs;
        let Some(stretch) = Stretch::overlap(pair, &times, step_secs, offset_secs) else {
            continue;
        };
        let new = Candidate::near(offset_secs, &stretch, pair, is_swapped);
        if !candidates.iter().any(|old| old.is_same(&new)) {
            candidates.push(new);
        }
    }

    let verdict = match judge(&candidates) {
        found @ Verdict::Found { .. } => found,
        _ if first.is_still() => Verdict::TooLittleTurning { of_first: true },
        _ if second.is_still() => Verdict::TooLittleTurning { of_first: false },
        refusal => refusal,
    };
    PairOutcome {
        verdict,
        curve: if is_swapped { mirrored(curve) } else { curve },
    }
}

impl Candidate {
    fn near(
        offset_secs: f64,
        stretch: &Stretch<'_>,
        pair: [&Turning; 2],
        is_swapped: bool,
    ) -> Self {
        let [target, other] = pair;
        let fit = stretch.best_fit(offset_secs);
        let gain = evidence::gain(stretch, &fit);
        let active_secs = evidence::active_secs(stretch);
        let overlap_secs = stretch.length_secs();
        let similarity = -fit.rest.max(MIN_REST).ln();

        let mut strength = gain / MATCH_GAIN;
        if 1.0 - fit.rest < MIN_SHARE {
            strength = 0.0;
        } else if active_secs >= CLOSE_ACTIVE_SECS {
            strength = strength.max(similarity / -CLOSE_REST.ln());
        }
        let mut found = OffsetMatch {
            line: fit.line,
            middle_secs: fit.line.inverse().at(stretch.middle_secs()),
            tolerance_secs: TOLERANCE_STEPS * stretch.step_secs,
            similarity,
            evidence: similarity * overlap_secs.sqrt(),
            strength,
            suggests_cut: false,
        };
        if is_swapped {
            found.line = fit.line.inverse();
            found.middle_secs = stretch.middle_secs();
        }
        log::debug!(
            "gyro: {:?} leaves {:.4} of {active_secs:.1} s of turning, and gains {gain:.0}",
            found.line,
            fit.rest
        );

        let is_brief = active_secs < BRIEF_SECS.min(BRIEF_SHARE * overlap_secs);
        let shorter_secs = target.length_secs().min(other.length_secs());
        Self {
            found,
            rest: fit.rest,
            is_one_turn: is_brief && overlap_secs >= shorter_secs / 2.0,
            smoothing: match target.is_picture && !is_brief {
                true => evidence::smoothing(stretch, &fit),
                false => Smoothing::None,
            },
        }
    }

    fn is_same(&self, other: &Self) -> bool {
        let middle = self.found.middle_secs;
        let apart_secs = self.found.line.at(middle) - other.found.line.at(middle);
        apart_secs.abs() < self.found.tolerance_secs
    }
}

fn judge(candidates: &[Candidate]) -> Verdict {
    let by_evidence =
        |a: &&Candidate, b: &&Candidate| a.found.evidence.total_cmp(&b.found.evidence);
    let Some(best) = candidates.iter().max_by(by_evidence) else {
        return Verdict::TurnsOtherwise;
    };
    let is_proven = best.found.strength >= MIN_STRENGTH;
    if !is_proven && best.rest > ALIKE_REST {
        return Verdict::TurnsOtherwise;
    }

    // Motion that repeats is never surprising, so rivals are looked for whatever the strength.
    let as_if_proven = |candidate: &Candidate| OffsetMatch {
        strength: candidate.found.strength.max(MIN_STRENGTH),
        ..candidate.found
    };
    let verdict = Verdict::of(candidates.iter().map(as_if_proven).collect());
    if !verdict.is_found() {
        verdict
    } else if best.smoothing == Smoothing::Clear {
        Verdict::Stabilised
    } else if is_proven {
        verdict.doubted(|_| (best.smoothing == Smoothing::Slight).then_some(Doubt::Smoothed))
    } else if best.is_one_turn {
        verdict.doubted(|_| Some(Doubt::OneTurn))
    } else {
        Verdict::TooSmooth
    }
}

/// The same curve with the recordings swapped.
fn mirrored(mut curve: ScoreCurve) -> ScoreCurve {
    curve.start_secs = -(curve.start_secs + curve.step_secs * (curve.values.len() - 1) as f64);
    curve.values.reverse();
    curve
}
