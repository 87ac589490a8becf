//! Comparing two cuts of one view by how each part of the picture changes.
//!
//! What both pictures show is divided into a grid of cells. Each cell's change in brightness from
//! frame to frame is a signal, and all of these are correlated with their counterparts at once. So
//! many signals agree by chance only rarely, and a second or two of action is enough.

use super::doubts::{self, FrameChanges};
use super::registration::Registration;
use super::shifts::{MIN_SHARED_FRAMES, SteadyVideo, VideoPair};
use super::thumbnails::{NOISE_LEVELS, brightness_at};
use super::{beyond_noise, compress};
use crate::align::pair::{Doubt, OffsetMatch, PairOutcome, Verdict};
use crate::align::signal::{
    correlate, correlate_channels, dot, highest, moving_average, peak_fraction, rms, subtract,
};

/// The cells across and down.
const GRID_SIDE: usize = 12;
const CELL_COUNT: usize = GRID_SIDE * GRID_SIDE;
/// A cell's brightness is the mean of this many points across by as many down.
const POINTS_A_CELL_SIDE: usize = 2;
const POINTS_A_CELL: f32 = (POINTS_A_CELL_SIDE * POINTS_A_CELL_SIDE) as f32;
const POINTS_A_ROW: usize = POINTS_A_CELL_SIDE * GRID_SIDE;
/// The mean of four points has half the noise of one.
const CELL_NOISE_LEVELS: f32 = NOISE_LEVELS / 2.0;
/// Without blur, a cell's mean change over this many frames on either side is taken out of it.
const TREND_RADIUS_FRAMES: usize = 3;

/// No sum of energies counts as less than this share of the highest at any shift. Where nothing
/// happens, rounding errors would otherwise be divided by each other.
const FLOOR_SHARE: f32 = 1e-4;
const MIN_ENERGY: f32 = 1e-6;
/// Correlations above this all count the same, since Fisher's transform is infinite at 1.
const MAX_CORRELATION: f32 = 0.98;
/// This many active frames are no evidence yet. A cut or two would match any others.
const DISCOUNTED_FRAMES: f32 = 2.0;

const MAX_PEAKS: usize = 8;
/// The correlation's own peak is looked for within this many frames of the evidence's.
const PEAK_SEARCH_FRAMES: usize = 2;
/// Between videos of one rate, a peak this close to a whole frame is taken to be on it.
const SNAP_FRAMES: f64 = 0.2;

/// The similarity and the evidence that together make a match just strong enough.
struct MatchThreshold {
    similarity: f32,
    evidence: f32,
}

/// A close similarity needs few frames.
const CLOSE_MATCH: MatchThreshold = MatchThreshold {
    similarity: 0.6,
    evidence: 2.1,
};
/// A loose one, as of a poor encode, needs many.
const LOOSE_MATCH: MatchThreshold = MatchThreshold {
    similarity: 0.2,
    evidence: 3.5,
};

/// In looking for a cut, a shift holds for a second if its correlation is above the first of these,
/// and fails if it is below the second.
const HOLDING_CORRELATION: f32 = 0.7;
const FAILING_CORRELATION: f32 = 0.2;
/// The seconds in which a rival must hold, and the best match fail, to suggest a cut.
const MIN_CUT_SECONDS: usize = 3;

/// The result of comparing the cells under one registration.
pub(super) struct CellComparison {
    /// In the order of the evidence's peaks, highest first.
    matches: Vec<OffsetMatch>,
    /// The shift of each of them.
    shifts: Vec<usize>,
    registration: Registration,
    /// For each shift.
    pub evidence: Vec<f32>,
}

impl CellComparison {
    /// The strength of the first match; 0 if there is none.
    pub fn strength(&self) -> f64 {
        self.matches.first().map_or(0.0, |best| best.strength)
    }

    /// This comparison, unless the other's first match has more evidence.
    pub fn or_better(self, other: Self) -> Self {
        let evidence = |of: &Self| of.matches.first().map_or(0.0, |best| best.evidence);
        if evidence(&other) > evidence(&self) {
            other
        } else {
            self
        }
    }

    pub fn into_outcome(mut self, pair: &VideoPair<'_>) -> PairOutcome {
        let verdict = Verdict::of(std::mem::take(&mut self.matches));
        PairOutcome {
            verdict: verdict.doubted(|best| self.find_doubt(pair, best)),
            curve: pair.curve(self.evidence),
        }
    }

    fn find_doubt(&self, pair: &VideoPair<'_>, best: &mut OffsetMatch) -> Option<Doubt> {
        let distance = |shift: usize| (pair.line(shift, 0.0).offset - best.line.offset).abs();
        let shifts = self.shifts.iter().copied();
        let shift = shifts.min_by(|&a, &b| distance(a).total_cmp(&distance(b)))?;
        let changes = brightness_of_both(pair, self.registration, |cells| FrameChanges::of(&cells));
        let changes = changes.each_ref();
        let Some(slip) = doubts::find_slip(pair, changes, shift, &self.shifts) else {
            return doubts::rests_on_overlay(pair, changes, shift).then_some(Doubt::Overlay);
        };

        // The slip has pulled the peak to between two shifts, where it fits no frame.
        best.line = pair.line(shift, 0.0);
        Some(slip)
    }
}

/// Compares the cells' changes under a registration, blurred over `blur_radius` frames each way.
pub(super) fn compare(
    pair: &VideoPair<'_>,
    registration: Registration,
    blur_radius: usize,
) -> CellComparison {
    let to_changes = |cells| cell_changes(cells, blur_radius);
    let [first, second] = brightness_of_both(pair, registration, to_changes);
    let changes = CellChanges {
        pair,
        first,
        second,
    };
    let scores = changes.score_shifts(blur_radius);

    let peaks = pair.peaks(&scores.evidence, MAX_PEAKS);
    let mut matches = Vec::new();
    let mut shifts = Vec::new();
    for &peak in &peaks {
        let shift = scores.most_correlated_near(peak);
        let mut found = scores.match_at(pair, shift);
        found.suggests_cut = peak != peaks[0] && changes.suggests_cut(shift, peaks[0]);
        matches.push(found);
        shifts.push(shift);
    }

    let best_two = &matches[..matches.len().min(2)];
    log::debug!("motion: under {registration:?}: {best_two:?}");
    CellComparison {
        matches,
        shifts,
        registration,
        evidence: scores.evidence,
    }
}

/// Gives each video's [`cell_brightness`] under a registration to `reduce`, one after the other.
fn brightness_of_both<T>(
    pair: &VideoPair<'_>,
    registration: Registration,
    reduce: impl Fn(Vec<Vec<f32>>) -> T,
) -> [T; 2] {
    let points = registration.shared_points(POINTS_A_ROW);
    let in_first: Vec<_> = points.iter().map(|point| point.in_first).collect();
    let in_second: Vec<_> = points.iter().map(|point| point.in_second).collect();
    [
        reduce(cell_brightness(&pair.first, &in_first)),
        reduce(cell_brightness(&pair.second, &in_second)),
    ]
}

/// Each cell's brightness in each frame. `points` are a grid of [`POINTS_A_ROW`] a side.
fn cell_brightness(video: &SteadyVideo<'_>, points: &[[f32; 2]]) -> Vec<Vec<f32>> {
    let mut cells = vec![Vec::new(); CELL_COUNT];
    for frame in 0..video.frame_count {
        let image = video.frame(frame);
        let mut means = [0.0; CELL_COUNT];
        for (index, &point) in points.iter().enumerate() {
            let row = index / POINTS_A_ROW / POINTS_A_CELL_SIDE;
            let column = index % POINTS_A_ROW / POINTS_A_CELL_SIDE;
            means[row * GRID_SIDE + column] += brightness_at(&image, point) / POINTS_A_CELL;
        }
        for (cell, mean) in cells.iter_mut().zip(means) {
            cell.push(mean);
        }
    }
    cells
}

/// The quick part of each cell's changes from frame to frame, given its brightness.
fn cell_changes(mut cells: Vec<Vec<f32>>, blur_radius: usize) -> Vec<Vec<f32>> {
    for cell in &mut cells {
        *cell = subtract(&cell[1..], cell);
        for change in cell {
            *change = beyond_noise(*change, CELL_NOISE_LEVELS);
        }
    }

    let typical_of_each: Vec<f32> = cells.iter().map(|cell| rms(cell)).collect();
    let typical = rms(&typical_of_each);
    for cell in &mut cells {
        compress(cell, typical);

        // A slow trend looks alike at many shifts, and would blunt the peak.
        let blurred = moving_average(cell, blur_radius);
        let trend = moving_average(cell, TREND_RADIUS_FRAMES * (1 + blur_radius));
        *cell = subtract(&blurred, &trend);
    }
    cells
}

/// Each cell's changes, in both videos.
struct CellChanges<'a> {
    pair: &'a VideoPair<'a>,
    first: Vec<Vec<f32>>,
    second: Vec<Vec<f32>>,
}

impl CellChanges<'_> {
    fn score_shifts(&self, blur_radius: usize) -> ShiftScores {
        let first_energies = frame_energies(&self.first);
        let second_energies = frame_energies(&self.second);

        // Correlating with ones sums a video's energy over the frames that are shared at each
        // shift. Dividing by both sums gives a correlation from -1 to 1.
        let first_ones = vec![1.0; first_energies.len()];
        let second_ones = vec![1.0; second_energies.len()];
        let first_totals = floored(correlate(&first_energies, &second_ones));
        let second_totals = floored(correlate(&first_ones, &second_energies));
        let mut correlations = correlate_channels(&self.first, &self.second);
        for (shift, correlation) in correlations.iter_mut().enumerate() {
            *correlation /= (first_totals[shift] * second_totals[shift]).sqrt();
        }

        // Frames in which nothing happens are no evidence, and neither is blur's repeating of them.
        let active_frames = active_frame_counts(&first_energies, &second_energies);
        let mut evidence = vec![0.0; correlations.len()];
        for (shift, evidence) in evidence.iter_mut().enumerate() {
            if self.pair.overlaps_enough(shift) {
                let independent_frames = active_frames[shift] / (1 + blur_radius) as f32;
                let counted_frames = (independent_frames - DISCOUNTED_FRAMES).max(0.0);
                *evidence = similarity(correlations[shift]) * counted_frames.sqrt();
            }
        }
        ShiftScores {
            correlations,
            evidence,
        }
    }

    /// Whether the cells agree closely at the shift `other` for some seconds in which they do not
    /// at `best`.
    fn suggests_cut(&self, other: usize, best: usize) -> bool {
        let second_length = (self.pair.rate as usize).max(MIN_SHARED_FRAMES);
        let only_other_holds = |&start: &usize| {
            let at = |shift: usize| self.correlation_over(start, second_length, shift);
            at(other).is_some_and(|correlation| correlation > HOLDING_CORRELATION)
                && at(best).is_some_and(|correlation| correlation < FAILING_CORRELATION)
        };
        let seconds = self.pair.shared_frames(other).step_by(second_length);
        seconds.filter(only_other_holds).count() >= MIN_CUT_SECONDS
    }

    /// The correlation at a shift over `length` frames from the second video's frame `start`.
    /// Gives `None` unless both videos have them all.
    fn correlation_over(&self, start: usize, length: usize, shift: usize) -> Option<f32> {
        let first_start = self.pair.frame_in_first(start, shift)?;
        let mut product = 0.0;
        let mut first_energy = 0.0;
        let mut second_energy = 0.0;
        for (first, second) in self.first.iter().zip(&self.second) {
            let first = first.get(first_start..first_start + length)?;
            let second = second.get(start..start + length)?;
            product += dot(first, second);
            first_energy += dot(first, first);
            second_energy += dot(second, second);
        }
        Some(product / f32::sqrt(first_energy * second_energy).max(MIN_ENERGY))
    }
}

/// The sum of the squares of all cells' changes, for each frame.
fn frame_energies(cells: &[Vec<f32>]) -> Vec<f32> {
    let energy = |frame: usize| cells.iter().map(|cell| cell[frame].powi(2)).sum::<f32>();
    (0..cells[0].len()).map(energy).collect()
}

/// For each shift, in effect how many frames have something happening in both videos.
///
/// Each pair of frames has a weight, which is the product of the sizes of their changes. The square
/// of the weights' sum over the sum of their squares is their number if all are equal, and nears 1
/// if one outweighs the rest (Kish's effective sample size).
fn active_frame_counts(first_energies: &[f32], second_energies: &[f32]) -> Vec<f32> {
    let sizes =
        |energies: &[f32]| -> Vec<f32> { energies.iter().map(|energy| energy.powf(0.5)).collect() };
    let sums = correlate(&sizes(first_energies), &sizes(second_energies));
    let sums_of_squares = floored(correlate(first_energies, second_energies));

    let pairs = sums.iter().zip(sums_of_squares);
    pairs.map(|(sum, squares)| sum.powi(2) / squares).collect()
}

/// Raises sums of energies to [`FLOOR_SHARE`] of the highest, so that they can be divided by.
fn floored(mut sums: Vec<f32>) -> Vec<f32> {
    let floor = FLOOR_SHARE * highest(&sums, MIN_ENERGY);
    for sum in &mut sums {
        *sum = sum.max(floor);
    }
    sums
}

/// Fisher's transform of a correlation, on whose scale chance has the same spread everywhere.
fn similarity(correlation: f32) -> f32 {
    correlation.clamp(0.0, MAX_CORRELATION).atanh()
}

/// How well the cells agree at each shift.
struct ShiftScores {
    /// From -1 to 1.
    correlations: Vec<f32>,
    /// The similarity, weighted by the root of the number of active frames.
    evidence: Vec<f32>,
}

impl ShiftScores {
    /// The evidence favours longer overlaps and is capped, so the correlation tells the very frame.
    fn most_correlated_near(&self, peak: usize) -> usize {
        let correlations = &self.correlations;
        let start = peak.saturating_sub(PEAK_SEARCH_FRAMES);
        let end = correlations.len().min(peak + PEAK_SEARCH_FRAMES + 1);
        let best = (start..end).max_by(|&a, &b| correlations[a].total_cmp(&correlations[b]));
        best.unwrap_or(peak)
    }

    fn match_at(&self, pair: &VideoPair<'_>, shift: usize) -> OffsetMatch {
        let similarity = similarity(self.correlations[shift]);
        let evidence = self.evidence[shift];
        let strength_as = |threshold: MatchThreshold| {
            (similarity / threshold.similarity).min(evidence / threshold.evidence)
        };
        let strength = strength_as(CLOSE_MATCH).max(strength_as(LOOSE_MATCH));

        // Two encodes of the same frames are a whole number of frames apart, and should pair so.
        let mut fraction = peak_fraction(&self.correlations, shift);
        if pair.have_same_rate() && fraction.abs() < SNAP_FRAMES {
            fraction = 0.0;
        }

        OffsetMatch {
            line: pair.line(shift, fraction),
            middle_secs: pair.middle_secs(shift),
            tolerance_secs: pair.tolerance_secs(),
            similarity: similarity.into(),
            evidence: evidence.into(),
            strength: strength.into(),
            suggests_cut: false,
        }
    }
}
