//! How much of one recording's turning the other's explains, at every offset in whole steps.

use super::linear::{LeastSquares, Vector, difference, dot, energy};
use super::turning::Turning;
use super::{MIN_OVERLAP_SECS, MIN_STEPS};
use crate::align::pair::ScoreCurve;
use crate::align::signal::correlate;

/// The transforms round to about a millionth of a whole recording's energy. So an overlap counts as
/// having at least this share of it.
const MIN_ENERGY_SHARE: f64 = 1e-5;

/// A recording's rates in even steps, scaled to an energy of 1.
struct EvenRates {
    axes: [Vec<f32>; 3],
    /// For each step, the sums of the axes' products with each other before it.
    totals: Vec<[Vector; 3]>,
}

impl EvenRates {
    fn of(turning: &Turning, step_secs: f64) -> Self {
        let count = (turning.length_secs() / step_secs).round() as usize;
        let time_of = |step: usize| turning.start_secs() + step as f64 * step_secs;
        let times: Vec<f64> = (0..=count.max(1)).map(time_of).collect();
        let mut rates = turning.rates(&times, step_secs);
        let scale = energy(&rates).sqrt().max(f64::MIN_POSITIVE);

        let mut sums = LeastSquares::EMPTY;
        let mut totals = vec![sums.among_inputs];
        for rate in &mut rates {
            *rate = rate.map(|value| value / scale);
            sums.add(rate, 0.0, 1.0);
            totals.push(sums.among_inputs);
        }
        let axis = |axis: usize| rates.iter().map(|rate| rate[axis] as f32).collect();
        Self {
            axes: [0, 1, 2].map(axis),
            totals,
        }
    }

    fn len(&self) -> usize {
        self.axes[0].len()
    }

    /// The sums of products over `count` steps from `start`.
    fn products(&self, start: usize, count: usize) -> [Vector; 3] {
        let mut products = self.totals[start + count];
        for (axis, row) in products.iter_mut().enumerate() {
            *row = difference(row, &self.totals[start][axis]);
            row[axis] += MIN_ENERGY_SHARE;
        }
        products
    }
}

/// The share that is explained at each offset of `other`, times the root of the overlap.
pub(super) fn scores(target: &Turning, other: &Turning, step_secs: f64) -> ScoreCurve {
    let wanted = EvenRates::of(target, step_secs);
    let given = EvenRates::of(other, step_secs);
    let with_each_axis = |own: &Vec<f32>| given.axes.each_ref().map(|axis| correlate(own, axis));
    let correlations = wanted.axes.each_ref().map(with_each_axis);

    let earliest = given.len() - 1;
    let min_count = ((MIN_OVERLAP_SECS / step_secs) as usize).max(MIN_STEPS);
    let score_at = |shift: usize| {
        let wanted_start = shift.saturating_sub(earliest);
        let given_start = earliest.saturating_sub(shift);
        let count = (wanted.len() - wanted_start).min(given.len() - given_start);
        if count < min_count {
            return 0.0;
        }

        let among_inputs = given.products(given_start, count);
        let own_products = wanted.products(wanted_start, count);
        let mut explained = 0.0;
        let mut whole = 0.0;
        for (axis, sums) in correlations.iter().enumerate() {
            let fit = LeastSquares {
                among_inputs,
                with_output: sums.each_ref().map(|sums| sums[shift].into()),
            };
            explained += dot(&fit.solve(), &fit.with_output);
            whole += own_products[axis][axis];
        }
        (explained / whole * (count as f64).sqrt()) as f32
    };
    ScoreCurve {
        start_secs: target.start_secs() - other.start_secs() - earliest as f64 * step_secs,
        step_secs,
        values: (0..earliest + wanted.len()).map(score_at).collect(),
    }
}
