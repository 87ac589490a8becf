//! Checking that a match of two cuts of one view holds all the time, and all over the picture.
//!
//! A match is judged by sums over all frames and cells. Those stay high if some frames fit another
//! shift, as after a dropped frame, or if only a corner fits, as with a logo that both takes have.

use super::shifts::VideoPair;
use crate::align::pair::Doubt;
use crate::align::signal::dot;

/// Besides those of the other matches, the shifts within this many frames of the best are tried.
const NEARBY_FRAMES: usize = 15;
/// A frame whose cells' squared changes add up to less than this has only rounding errors.
const MIN_FRAME_ENERGY: f32 = 0.5;
/// A frame speaks for one shift against another if it correlates this well at the one...
const FITTING_CORRELATION: f32 = 0.55;
/// ...and that is this much better on the scale of Fisher's transform.
const FITTING_MARGIN: f32 = 0.55;
const MAX_CORRELATION: f32 = 0.98;

/// In a stretch, each frame that speaks for the other shift counts 1. One that speaks for the best
/// match takes this away...
const COST_OF_FITTING_FRAME: f32 = 2.0;
/// ...and any other takes this. Two encodes of a still scene flicker alike at their keyframes,
/// whatever their offset, and those are too rare to add up against it.
const COST_OF_IDLE_FRAME: f32 = 0.15;
/// The count that makes a stretch a slip.
const MIN_SLIP_COUNT: f32 = 5.0;

/// A cell agrees if its changes correlate above the first of these, and disagrees below the second.
const AGREEING_CORRELATION: f32 = 0.8;
const DISAGREEING_CORRELATION: f32 = 0.2;
/// A cell shows action if, this many times, it changes by this many levels in two frames running.
/// A subtitle comes and goes in one.
const ACTION_LEVELS: f32 = 2.0;
const MIN_ACTION_FRAMES: usize = 3;
/// An overlay covers no more than this share of the cells.
const MAX_OVERLAY_SHARE: f32 = 0.25;

/// How all cells' brightness changes from each frame to the next, however faintly.
pub(super) struct FrameChanges {
    frames: Vec<Vec<f32>>,
    energies: Vec<f32>,
}

impl FrameChanges {
    /// Takes each cell's brightness in each frame.
    pub fn of(cells: &[Vec<f32>]) -> Self {
        let changes_after = |frame: usize| -> Vec<f32> {
            let change = |cell: &Vec<f32>| cell[frame + 1] - cell[frame];
            cells.iter().map(change).collect()
        };
        let frames: Vec<_> = (0..cells[0].len() - 1).map(changes_after).collect();
        let energies = frames.iter().map(|frame| dot(frame, frame)).collect();
        Self { frames, energies }
    }
}

/// Some of the second video's frames that speak for another shift than the best.
#[derive(Clone, Copy, Default)]
struct SlippedStretch {
    count: f32,
    first_frame: usize,
    last_frame: usize,
}

/// The clearest stretch that fits a nearby shift, or one of the `others`, better than `best`.
pub(super) fn find_slip(
    pair: &VideoPair<'_>,
    [first, second]: [&FrameChanges; 2],
    best: usize,
    others: &[usize],
) -> Option<Doubt> {
    let fit = |frame: usize, shift: usize| {
        let in_first = pair.frame_in_first(frame, shift)?;
        let energies = [*first.energies.get(in_first)?, second.energies[frame]];
        if energies[0].min(energies[1]) < MIN_FRAME_ENERGY {
            return Some(0.0);
        }
        let product = dot(&first.frames[in_first], &second.frames[frame]);
        let correlation = product / (energies[0] * energies[1]).sqrt();
        Some(correlation.clamp(0.0, MAX_CORRELATION).atanh())
    };
    let frames = 0..second.frames.len();
    let best_fits: Vec<Option<f32>> = frames.map(|frame| fit(frame, best)).collect();

    let nearby = best.saturating_sub(NEARBY_FRAMES)..=best + NEARBY_FRAMES;
    let stretches = nearby.chain(others.iter().copied()).map(|shift| {
        let fits = best_fits.iter().enumerate();
        let counts = fits.map(|(frame, &at_best)| count_for(fit(frame, shift), at_best));
        (shift, highest_stretch(counts))
    });
    let (shift, stretch) = stretches.max_by(|(_, a), (_, b)| a.count.total_cmp(&b.count))?;

    let by_frames = shift as f64 - best as f64;
    log::debug!(
        "motion: a slip of {by_frames} frames has a count of {:.1}, and needs {MIN_SLIP_COUNT}",
        stretch.count
    );
    (stretch.count >= MIN_SLIP_COUNT).then(|| Doubt::Slip {
        from_secs: stretch.first_frame as f64 / pair.rate,
        to_secs: (stretch.last_frame + 1) as f64 / pair.rate,
        by_secs: by_frames / pair.rate,
    })
}

/// What one frame counts for another shift, given how well it fits there and at the best shift.
fn count_for(at_other: Option<f32>, at_best: Option<f32>) -> f32 {
    let beats =
        |fit: f32, rival: f32| fit >= FITTING_CORRELATION.atanh().max(rival + FITTING_MARGIN);
    match at_other.zip(at_best) {
        Some((other, best)) if beats(other, best) => 1.0,
        Some((other, best)) if beats(best, other) => -COST_OF_FITTING_FRAME,
        _ => -COST_OF_IDLE_FRAME,
    }
}

/// The frames in a row whose counts add up highest (Kadane's algorithm).
fn highest_stretch(counts: impl Iterator<Item = f32>) -> SlippedStretch {
    let mut highest = SlippedStretch::default();
    let mut current = SlippedStretch::default();
    for (frame, count) in counts.enumerate() {
        if current.count <= 0.0 {
            current.count = 0.0;
            current.first_frame = frame;
        }
        current.count += count;
        current.last_frame = frame;
        if current.count > highest.count {
            highest = current;
        }
    }
    highest
}

/// Whether a few cells agree closely at a shift, while a third of those with action do not at all.
pub(super) fn rests_on_overlay(
    pair: &VideoPair<'_>,
    [first, second]: [&FrameChanges; 2],
    shift: usize,
) -> bool {
    let second_start = pair.shared_frames(shift).start;
    let first_start = pair.frame_in_first(second_start, shift).unwrap_or(0);
    let first_frames = first.frames.iter().skip(first_start);
    let frame_pairs = first_frames.zip(second.frames.iter().skip(second_start));

    let cell_count = first.frames[0].len();
    let mut cells = vec![CellSums::default(); cell_count];
    for (first, second) in frame_pairs {
        for (cell, sums) in cells.iter_mut().enumerate() {
            sums.add(first[cell], second[cell]);
        }
    }
    cells.retain(|cell| cell.action_frames >= MIN_ACTION_FRAMES);
    if pair.has_counter() {
        // Where a counter has been stopped in one video, the other's action has nothing to match.
        cells.retain(|cell| cell.first_energy.min(cell.second_energy) >= MIN_FRAME_ENERGY);
    }

    let count_above = |correlation: f32| {
        let correlates = |cell: &&CellSums| cell.correlates_above(correlation);
        cells.iter().filter(correlates).count()
    };
    let agreeing = count_above(AGREEING_CORRELATION);
    let disagreeing = cells.len() - count_above(DISAGREEING_CORRELATION);
    log::debug!(
        "motion: of {} cells with action, {agreeing} agree closely, and {disagreeing} not at all",
        cells.len()
    );
    let is_small = agreeing as f32 <= MAX_OVERLAY_SHARE * cell_count as f32;
    agreeing > 0 && is_small && 3 * disagreeing >= cells.len()
}

/// One cell's changes in both videos, summed over the frames that they share.
#[derive(Clone, Default)]
struct CellSums {
    product: f32,
    first_energy: f32,
    second_energy: f32,
    action_frames: usize,
    has_just_changed: bool,
}

impl CellSums {
    fn add(&mut self, first: f32, second: f32) {
        self.product += first * second;
        self.first_energy += first * first;
        self.second_energy += second * second;

        let changes = first.abs().max(second.abs()) >= ACTION_LEVELS;
        self.action_frames += usize::from(changes && self.has_just_changed);
        self.has_just_changed = changes;
    }

    fn correlates_above(&self, correlation: f32) -> bool {
        self.product > correlation * (self.first_energy * self.second_energy).sqrt()
    }
}
