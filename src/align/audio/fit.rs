//! Fitting a line through the correlations of several windows.
//!
//! Picture the windows side by side, with time across and delay upwards. Each has a peak at the
//! delay that holds at its time, so the peaks lie on a line whose slope is the drift. In noise, one
//! window's peak may be no higher than chance. The sum along the right line still stands out.

use super::phase::{CorrelationPoint, HOP_SECS, STEPS_A_SECOND, WindowCorrelation};
use crate::align::pair::ClockLine;
use crate::align::signal::{add, add_four, peak_fraction};

/// From one drift that is tried to the next, the outermost windows move by this many steps. That is
/// less than the width of a peak, so none is missed.
const DRIFT_GRID_STEPS: f64 = 2.0;

const NEWTON_ITERATIONS: usize = 4;

/// A line can be put through any two clicks. So this many of the windows that agree best count as
/// no better than the next.
const DISCOUNTED_WINDOWS: usize = 3;

/// Whether a fit may change a line's drift.
#[derive(Clone, Copy)]
pub(super) enum DriftMode {
    Free,
    Fixed,
}

/// A line that lies on top of a peak.
pub(super) struct FittedLine {
    pub line: ClockLine,
    /// The standard error of its drift, in seconds a second.
    pub drift_error: f64,
}

/// The highest and the lowest sum of correlations along any line that was tried, each over the root
/// of the number of its windows.
#[derive(Clone, Copy, Default)]
pub(super) struct Extremes {
    pub peak: f32,
    pub trough: f32,
}

impl Extremes {
    pub fn with(self, other: Self) -> Self {
        // A plain comparison is quicker here than `f32::max`, which looks out for NaN.
        let mut both = self;
        if other.peak > both.peak {
            both.peak = other.peak;
        }
        if other.trough < both.trough {
            both.trough = other.trough;
        }
        both
    }
}

/// The correlations of at least one window, in order of time.
pub(super) struct WindowSeries(pub Vec<WindowCorrelation>);

impl WindowSeries {
    /// The time midway between the first window and the last.
    pub fn middle_secs(&self) -> f64 {
        self.first_time().midpoint(self.last_time())
    }

    /// How far those two are from the middle. It is never zero, so it can be divided by.
    pub fn radius_secs(&self) -> f64 {
        ((self.last_time() - self.first_time()) / 2.0).max(HOP_SECS)
    }

    fn first_time(&self) -> f64 {
        self.0[0].time
    }

    fn last_time(&self) -> f64 {
        self.0[self.0.len() - 1].time
    }

    /// The best line within `radius_steps` of delay and `max_drift` of `line`.
    pub fn best_line_near(
        &self,
        line: ClockLine,
        radius_steps: usize,
        max_drift: f64,
    ) -> (ClockLine, Extremes) {
        let (on_grid, extremes) = self.search_grid(line, radius_steps, max_drift);
        (self.climb(on_grid, DriftMode::Free).line, extremes)
    }

    /// Tries every delay at each of a range of drifts, and takes the line with the highest sum.
    fn search_grid(
        &self,
        line: ClockLine,
        radius_steps: usize,
        max_drift: f64,
    ) -> (ClockLine, Extremes) {
        let pivot = self.middle_secs();
        let drift_step = DRIFT_GRID_STEPS / STEPS_A_SECOND / self.radius_secs();
        let max_multiple = (max_drift / drift_step).ceil() as i32;
        // The smallest drifts come first, so that they win a tie.
        let either_way = (1..=max_multiple).flat_map(|multiple| [-multiple, multiple]);
        let multiples = std::iter::once(0).chain(either_way);

        let mut best_sum = f32::MIN;
        let mut lowest_sum = 0.0_f32;
        let mut best_line = line;
        let mut sums = vec![0.0; 2 * radius_steps + 1];
        for multiple in multiples {
            let drift = f64::from(multiple) * drift_step;
            self.sum_around(adjusted(line, pivot, 0.0, drift), &mut sums);

            let each = sums.iter().map(|&sum| Extremes {
                peak: sum,
                trough: sum,
            });
            let extremes = each.reduce(Extremes::with).unwrap_or_default();
            lowest_sum = lowest_sum.min(extremes.trough);
            let top = extremes.peak;
            if top > best_sum
                && let Some(index) = sums.iter().position(|&sum| sum == top)
            {
                let steps = index as f64 + peak_fraction(&sums, index) - radius_steps as f64;
                best_sum = top;
                best_line = adjusted(line, pivot, steps / STEPS_A_SECOND, drift);
            }
        }

        let chance = (self.0.len() as f32).sqrt();
        let extremes = Extremes {
            peak: best_sum / chance,
            trough: lowest_sum / chance,
        };
        (best_line, extremes)
    }

    /// Sums the windows along `line` into the middle of `sums`, and along the lines that are whole
    /// steps from it into either side.
    fn sum_around(&self, line: ClockLine, sums: &mut [f32]) {
        let radius_steps = sums.len() / 2;
        let mut rows: Vec<&[f32]> = Vec::with_capacity(self.0.len());
        for window in &self.0 {
            let centre = window.index_of(line).round() as usize;
            let start = centre.checked_sub(radius_steps);
            rows.extend(start.and_then(|start| window.values.get(start..)));
        }

        sums.fill(0.0);
        for group in rows.chunks(4) {
            match <[&[f32]; 4]>::try_from(group) {
                Ok(four) if four.iter().all(|row| row.len() >= sums.len()) => add_four(sums, four),
                _ => group.iter().for_each(|row| add(sums, row)),
            }
        }
    }

    /// Moves a line to the top of the nearest peak of the summed correlation, by Newton's method.
    pub fn climb(&self, line: ClockLine, mode: DriftMode) -> FittedLine {
        let mut fitted = FittedLine {
            line,
            drift_error: f64::INFINITY,
        };
        for _ in 0..NEWTON_ITERATIONS {
            match self.newton_step(fitted.line, mode) {
                Some(better) => fitted = better,
                None => break,
            }
        }
        fitted
    }

    /// One step uphill, or `None` if the line is not on a peak.
    fn newton_step(&self, line: ClockLine, mode: DriftMode) -> Option<FittedLine> {
        let sum = |term: &dyn Fn(f64, CorrelationPoint) -> f64| -> f64 {
            let windows = self.0.iter();
            windows
                .map(|window| term(window.time, window.point_on(line)))
                .sum()
        };

        // About the windows' mean time, weighted by their sharpness, delay and drift do not affect
        // each other. Each is then its own slope over its own sharpness.
        let delay_sharpness = sum(&|_, point| point.sharpness);
        let pivot = sum(&|time, point| time * point.sharpness) / delay_sharpness;
        let drift_sharpness = sum(&|time, point| (time - pivot).powi(2) * point.sharpness);
        let is_on_a_peak = delay_sharpness > 0.0 && drift_sharpness > 0.0;
        if !is_on_a_peak {
            return None;
        }
        let delay_steps = sum(&|_, point| point.slope) / delay_sharpness;
        let drift_steps = match mode {
            DriftMode::Free => sum(&|time, point| (time - pivot) * point.slope) / drift_sharpness,
            DriftMode::Fixed => 0.0,
        };

        // The parabolas hold only nearby, so neither change may move a window by more than a step.
        let max_drift_steps = self.radius_secs().recip();
        let delay_secs = delay_steps.clamp(-1.0, 1.0) / STEPS_A_SECOND;
        let drift = drift_steps.clamp(-max_drift_steps, max_drift_steps) / STEPS_A_SECOND;

        // The more the windows pull the drift in different directions, the less sure it is.
        let scatter = sum(&|time, point| ((time - pivot) * point.slope).powi(2)).sqrt();
        Some(FittedLine {
            line: adjusted(line, pivot, delay_secs, drift),
            drift_error: scatter / drift_sharpness / STEPS_A_SECOND,
        })
    }

    /// The windows' mean correlation on a line.
    pub fn mean_on(&self, line: ClockLine) -> f64 {
        let values = self.0.iter().map(|window| window.point_on(line).value);
        values.sum::<f64>() / self.0.len() as f64
    }

    /// How far all the windows together stand above chance on a line, in standard deviations.
    pub fn sigmas_on(&self, line: ClockLine) -> f64 {
        let mut each: Vec<f64> = self.0.iter().map(|window| window.sigmas_on(line)).collect();
        each.sort_by(|a, b| b.total_cmp(a));

        let limit = each[DISCOUNTED_WINDOWS.min(each.len() - 1)];
        let sum: f64 = each.iter().map(|sigmas| sigmas.min(limit)).sum();
        sum / (each.len() as f64).sqrt()
    }
}

/// A line that is later by `delay_secs` at the time `pivot`, and steeper by `drift` about it.
pub(super) fn adjusted(line: ClockLine, pivot: f64, delay_secs: f64, drift: f64) -> ClockLine {
    ClockLine {
        offset: line.offset + delay_secs - drift * pivot,
        stretch: line.stretch + drift,
    }
}
