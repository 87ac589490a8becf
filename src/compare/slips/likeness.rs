//! How much one frame of an input speaks against being each of the reference's frames.
//!
//! The measure is how much worse a frame fits than the one that fits best, as the logarithm of a
//! ratio. So it needs no knowledge of how noisy the encode is. It is taken twice: over the whole
//! picture, and over what has just changed in it. An encoder may leave a block as it was for many
//! frames, but one that it renews shows the present.

use std::collections::BTreeMap;

use super::reference::Reference;
use super::thumbnail::{CELLS, PARTS_OF_A_STEP, Thumbnail};
use crate::simd::kernel;

/// No misfit counts as less than this, which is half a squared step of an 8-bit sample.
const MIN_MISFIT: f32 = 0.5 * PARTS_OF_A_STEP * PARTS_OF_A_STEP;
/// By this much, an encoder's lag alone can make the whole picture fit another frame better.
const WHOLE_LEEWAY: f32 = 0.3;
/// The same for what has changed.
const CHANGED_LEEWAY: f32 = 0.15;
/// What has changed counts in full once its energy is this share of the misfit.
const FULL_CHANGE: f32 = 0.25;
/// No single frame is more evidence than this.
const MAX_COST: f32 = 3.0;
/// Evidence is rounded to these parts, so that hints decide only where it is level.
const COST_PARTS: f32 = 32.0;
/// A difference within the leeway shows no slip, but has this weight in placing one.
const HINT_WEIGHT: f64 = 1e-6;
/// A difference below this is not even a hint: the picture stands still.
const STILL_LEEWAY: f32 = 0.03;
/// A frame is none of the reference's unless one of those explains this share of its energy.
const MIN_EXPLAINED: f32 = 0.25;
/// A frame with less energy than this many times the usual misfit is no evidence.
const FAINT: f32 = 1.5;

/// What is left of a frame once a frame of the reference, at the best gain, is taken from it.
#[derive(Debug, Clone, Copy)]
struct Misfit {
    whole: f32,
    changed: f32,
}

/// One frame of an input, and the reference's frames that it has been tried against.
pub(super) struct Likeness {
    cells: Vec<f32>,
    energy: f32,
    /// How badly the frames before it have fitted their best partners.
    usual_misfit: f32,
    /// Each cell's share of the change since the frame before.
    weights: Vec<f32>,
    weighted_cells: Vec<f32>,
    weighted_energy: f32,
    change_energy: f32,
    misfits: BTreeMap<i64, Misfit>,
    least: Misfit,
    /// The frame that fits best, if any has been tried.
    pub closest: Option<i64>,
}

impl Likeness {
    pub fn new(frame: &Thumbnail, before: &Thumbnail, usual_misfit: f32) -> Self {
        let cells: Vec<f32> = frame.cells.iter().map(|&cell| cell.into()).collect();
        // The 1 makes the weights even where nothing changes.
        let change = |(now, &then): (&f32, &i16)| (now - f32::from(then)).powi(2) + 1.0;
        let mut weights: Vec<f32> = cells.iter().zip(&*before.cells).map(change).collect();
        let total_change = weighted_sum::<false>(&weights, &[1; CELLS]);
        for weight in &mut weights {
            *weight /= total_change;
        }
        let weighted_cells: Vec<f32> = weights.iter().zip(&cells).map(|(a, b)| a * b).collect();
        Self {
            weighted_energy: weighted_sum::<false>(&weighted_cells, &frame.cells),
            energy: frame.energy,
            usual_misfit,
            change_energy: total_change / CELLS as f32,
            cells,
            weights,
            weighted_cells,
            misfits: BTreeMap::new(),
            least: Misfit {
                whole: f32::INFINITY,
                changed: f32::INFINITY,
            },
            closest: None,
        }
    }

    /// Tries those of these frames that the reference has kept.
    pub fn try_frames(&mut self, frames: impl IntoIterator<Item = i64>, reference: &Reference) {
        for frame in frames {
            if !reference.kept().contains(&frame) || self.misfits.contains_key(&frame) {
                continue;
            }
            let misfit = self.misfit_of(reference.thumbnail(frame));
            if misfit.whole < self.least.whole {
                self.least.whole = misfit.whole;
                self.closest = Some(frame);
            }
            self.least.changed = self.least.changed.min(misfit.changed);
            self.misfits.insert(frame, misfit);
        }
    }

    fn misfit_of(&self, other: &Thumbnail) -> Misfit {
        let product = weighted_sum::<false>(&self.cells, &other.cells) / CELLS as f32;
        let whole = unexplained(self.energy, product, other.energy);
        if (whole / self.least.whole).ln() > MAX_COST / 2.0 {
            // It is plainly not this frame, so the rest of the work is saved.
            let changed = f32::INFINITY;
            return Misfit { whole, changed };
        }
        let product = weighted_sum::<false>(&self.weighted_cells, &other.cells);
        let other_energy = weighted_sum::<true>(&self.weights, &other.cells);
        let changed = unexplained(self.weighted_energy, product, other_energy);
        Misfit { whole, changed }
    }

    /// The misfit of the frame that fits best.
    pub fn least_misfit(&self) -> f32 {
        self.least.whole
    }

    /// Whether it shows what the reference does, as opposed to something else or nothing.
    pub fn is_recognised(&self) -> bool {
        self.least.whole - MIN_MISFIT < (1.0 - MIN_EXPLAINED) * self.energy
    }

    /// The frames that have been tried.
    pub fn tried(&self) -> impl Iterator<Item = i64> {
        self.misfits.keys().copied()
    }

    /// The evidence against its being this frame, if that has been tried.
    pub fn cost(&self, frame: i64) -> Option<f64> {
        let misfit = self.misfits.get(&frame)?;
        // At the end of a fade, an encode shows mostly the ghosts of earlier frames.
        let is_faint = self.energy < FAINT * self.usual_misfit;
        if is_faint || !self.is_recognised() {
            return Some(0.0);
        }
        let whole = (misfit.whole / self.least.whole).ln();
        let changed = (misfit.changed / self.least.changed).ln();
        let novelty = (self.change_energy / self.least.whole / FULL_CHANGE).min(1.0);
        let evidence =
            (whole - WHOLE_LEEWAY).max(0.0) + novelty * (changed - CHANGED_LEEWAY).max(0.0);
        let evidence = (evidence.min(MAX_COST) * COST_PARTS).round() / COST_PARTS;
        let hint = (whole - STILL_LEEWAY).clamp(0.0, MAX_COST);
        Some(f64::from(evidence) + HINT_WEIGHT * f64::from(hint))
    }
}

/// The energy of one picture that another, at the best gain, does not account for.
fn unexplained(energy: f32, product: f32, other_energy: f32) -> f32 {
    let explained = product.max(0.0).powi(2) / other_energy.max(f32::EPSILON);
    (energy - explained).max(0.0) + MIN_MISFIT
}

kernel! {
    /// The sum of the cells, or of their squares, each times its weight.
    fn weighted_sum<const SQUARED: bool>(weights: &[f32], cells: &[i16]) -> f32 {
        // Sums that are kept apart can be added side by side.
        const LANES: usize = 32;
        let mut sums = [0.0; LANES];
        for (weights, cells) in weights.chunks_exact(LANES).zip(cells.chunks_exact(LANES)) {
            for ((sum, weight), &cell) in sums.iter_mut().zip(weights).zip(cells) {
                let cell = f32::from(cell);
                *sum += weight * if SQUARED { cell * cell } else { cell };
            }
        }
        sums.iter().sum()
    }
}
