//! Aligning by how pictures change.
//!
//! Videos are reduced to [`thumbnails`], and compared in one of two ways:
//!
//! - Two cuts of one view, such as a source and a cropped encode, can be laid over each other
//!   ([`registration`]). How each part of the picture changes then tells the very frame
//!   ([`cells`]).
//! - Cameras in different places have only their overall [`activity`] in common, which takes much
//!   more footage to be sure of.
//!
//! The first is tried first, since it is both surer and more exact. Neither goes by burnt-in
//! [`counters`]. A match of cells is checked for [`doubts`].

mod activity;
mod cells;
mod counters;
mod doubts;
mod registration;
mod shifts;
mod thumbnails;

use self::activity::Activity;
use self::cells::CellComparison;
use self::registration::{Registration, ScoredRegistration};
use self::shifts::{MIN_SHARED_FRAMES, VideoPair};
pub(super) use self::thumbnails::Thumbnails;
use super::pair::{MIN_STRENGTH, OffsetMatch, PairOutcome, Verdict};
use super::signal::peak_fraction;

/// A match of the whole pictures that is stronger than this ends the search at once.
const DECISIVE_STRENGTH: f64 = 2.5;

/// The standard deviations above chance that make a match of activity.
const ACTIVITY_MATCH_SIGMAS: f64 = 7.5;
const MAX_ACTIVITY_PEAKS: usize = 5;

/// The pairs of pictures on which a registration is searched for, and on which it is refined.
const SEARCH_PICTURES: usize = 4;
const REFINING_PICTURES: usize = 16;
/// Pictures that correlate no better than this under any registration show different views.
const MIN_VIEW_SIMILARITY: f32 = 0.4;
/// Refining a registration moves the shift by fewer frames than this.
const MAX_REFINING_FRAMES: usize = 30;

/// The frames on either side over which changes are blurred: usually none, and one as a last try.
const NO_BLUR: usize = 0;
const SLIGHT_BLUR: usize = 1;

/// The least that [`compress`] takes as typical, so that it does not blow noise up.
const MIN_TYPICAL_CHANGE: f32 = 0.01;

pub(super) fn compare(first: &Thumbnails, second: &Thumbnails) -> PairOutcome {
    let pair = VideoPair::new(first, second);
    if pair.first.frame_count.min(pair.second.frame_count) < MIN_SHARED_FRAMES {
        return PairOutcome::too_short();
    }

    // Two encodes of the same picture are the commonest case, and need no search.
    let mut by_cells = cells::compare(&pair, Registration::IDENTITY, NO_BLUR);
    if by_cells.strength() > DECISIVE_STRENGTH {
        log::debug!("motion: the whole pictures match");
        return by_cells.into_outcome(&pair);
    }

    // Pictures can only be laid over each other at about the right shift. Activity suggests some
    // shifts, and needs no registration to do so.
    let activity_sigmas = activity_agreement(&pair);
    let activity_peaks = pair.peaks(&activity_sigmas, MAX_ACTIVITY_PEAKS);
    let mut likely_shifts = activity_peaks.clone();
    likely_shifts.extend(pair.highest_peak(&by_cells.evidence));
    if let Some(registration) = find_registration(&pair, &likely_shifts) {
        by_cells = improve(&pair, by_cells, registration);
    }

    if by_cells.strength() < MIN_STRENGTH {
        log::debug!("motion: trying slower changes, which are all that a very poor encode keeps");
        by_cells = cells::compare(&pair, Registration::IDENTITY, SLIGHT_BLUR);
    }
    let outcome = by_cells.into_outcome(&pair);
    if !matches!(outcome.verdict, Verdict::Unrelated) {
        return outcome;
    }

    log::debug!("motion: the pictures do not match as one view, so their activity decides");
    let matches = activity_matches(&pair, &activity_sigmas, &activity_peaks);
    PairOutcome {
        verdict: Verdict::of(matches),
        curve: pair.curve(activity_sigmas),
    }
}

/// How far the videos' activity agrees at each shift, in standard deviations above chance.
fn activity_agreement(pair: &VideoPair<'_>) -> Vec<f32> {
    let mut sigmas = Activity::of(&pair.first).agreement(&Activity::of(&pair.second));
    for (shift, sigmas) in sigmas.iter_mut().enumerate() {
        if !pair.overlaps_enough(shift) {
            *sigmas = 0.0;
        }
    }
    sigmas
}

fn activity_matches(pair: &VideoPair<'_>, sigmas: &[f32], peaks: &[usize]) -> Vec<OffsetMatch> {
    let mut matches = Vec::new();
    for &shift in peaks {
        let score = f64::from(sigmas[shift]);
        let found = OffsetMatch {
            line: pair.line(shift, peak_fraction(sigmas, shift)),
            middle_secs: pair.middle_secs(shift),
            tolerance_secs: pair.tolerance_secs(),
            similarity: score,
            evidence: score,
            strength: score / ACTIVITY_MATCH_SIGMAS,
            suggests_cut: false,
        };
        log::debug!("motion: by activity, {found:?}");
        matches.push(found);
    }
    matches
}

/// The registration under which the pictures are most alike at one of these shifts, or near it.
/// Gives `None` if they do not show the same view.
fn find_registration(pair: &VideoPair<'_>, shifts: &[usize]) -> Option<Registration> {
    let search_at = |&shift: &usize| {
        let pictures = pair.picture_pairs(shift, shift, SEARCH_PICTURES);
        (shift, pictures.search(pair.relative_aspect()))
    };
    let searches = shifts.iter().map(search_at);
    let (shift, best) = searches.max_by(|(_, a), (_, b)| a.score.total_cmp(&b.score))?;

    let is_same_view = best.score > MIN_VIEW_SIMILARITY;
    log::debug!(
        "motion: {:?} has a similarity of {:.2}, which is {}",
        best.registration,
        best.score,
        if is_same_view { "enough" } else { "too low" }
    );
    is_same_view.then(|| refine_with_shift(pair, best.registration, shift))
}

/// Refines a registration that was found at the shift `start`.
///
/// Something that moves steadily looks the same a little later and a little farther on. A wrong
/// shift thus gives a wrong registration, so the shifts nearby are tried too.
fn refine_with_shift(pair: &VideoPair<'_>, rough: Registration, start: usize) -> Registration {
    let refine_at = |shift: usize, registration: Registration| -> ScoredRegistration {
        let pictures = pair.picture_pairs(start, shift, REFINING_PICTURES);
        pictures.refine(registration)
    };

    let mut best = refine_at(start, rough);
    let mut best_shift = start;
    for direction in [1, -1] {
        while let Some(shift) = best_shift.checked_add_signed(direction) {
            let refined = refine_at(shift, best.registration);
            let is_better = refined.score > best.score;
            if !is_better || shift.abs_diff(start) >= MAX_REFINING_FRAMES {
                break;
            }
            best = refined;
            best_shift = shift;
        }
    }
    best.registration
}

/// Compares the cells under a registration, and keeps whichever comparison has the most evidence.
fn improve(
    pair: &VideoPair<'_>,
    so_far: CellComparison,
    registration: Registration,
) -> CellComparison {
    let rough = cells::compare(pair, registration, NO_BLUR);

    // The shift that this gives may be a better one at which to lay the pictures over each other.
    let Some(shift) = pair.highest_peak(&rough.evidence) else {
        return so_far.or_better(rough);
    };
    let refined = refine_with_shift(pair, registration, shift);
    let fine = cells::compare(pair, refined, NO_BLUR);
    so_far.or_better(rough).or_better(fine)
}

/// Brings cuts and flashes down to a few times the `typical` change, so that they do not outweigh
/// all else. The inverse hyperbolic sine is linear for small values and logarithmic for large ones.
fn compress(changes: &mut [f32], typical: f32) {
    for change in changes {
        *change = (*change / typical.max(MIN_TYPICAL_CHANGE)).asinh();
    }
}

/// What is left of a change once as much as `noise` is taken from its size.
fn beyond_noise(change: f32, noise: f32) -> f32 {
    change - change.clamp(-noise, noise)
}
