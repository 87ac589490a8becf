//! Least squares, for a few unknowns.

use crate::align::signal::moving_average;

/// A value for each of three axes.
pub(super) type Vector = [f64; 3];

/// This share of the inputs' power is added to each, so that one which is all but absent, as an
/// axis about which nothing turns, gets no weight.
const RIDGE: f64 = 1e-6;

pub(super) fn dot<const N: usize>(first: &[f64; N], second: &[f64; N]) -> f64 {
    let mut sum = 0.0;
    for index in 0..N {
        sum += first[index] * second[index];
    }
    sum
}

pub(super) fn difference(first: &Vector, second: &Vector) -> Vector {
    std::array::from_fn(|axis| first[axis] - second[axis])
}

/// The sum of the squares of a series.
pub(super) fn energy(series: &[Vector]) -> f64 {
    series.iter().map(|value| dot(value, value)).sum()
}

/// The weights with which `N` inputs add up most nearly to an output.
#[derive(Clone, Copy)]
pub(super) struct LeastSquares<const N: usize> {
    /// The sums of the inputs' products with each other, and with the output.
    pub among_inputs: [[f64; N]; N],
    pub with_output: [f64; N],
}

impl<const N: usize> LeastSquares<N> {
    pub const EMPTY: Self = Self {
        among_inputs: [[0.0; N]; N],
        with_output: [0.0; N],
    };

    pub fn add(&mut self, inputs: &[f64; N], output: f64, importance: f64) {
        for row in 0..N {
            let scaled = importance * inputs[row];
            self.with_output[row] += scaled * output;
            for (sum, input) in self.among_inputs[row].iter_mut().zip(inputs) {
                *sum += scaled * input;
            }
        }
    }

    /// By Gauss-Jordan elimination, which needs no pivoting for sums of squares.
    pub fn solve(self) -> [f64; N] {
        let mut matrix = self.among_inputs;
        let mut weights = self.with_output;
        let power: f64 = (0..N).map(|index| matrix[index][index]).sum();
        if !power.is_normal() {
            return [0.0; N];
        }
        for (index, row) in matrix.iter_mut().enumerate() {
            row[index] += RIDGE * power;
        }

        for pivot in 0..N {
            let pivot_row = matrix[pivot];
            for row in (0..N).filter(|&row| row != pivot) {
                let factor = matrix[row][pivot] / pivot_row[pivot];
                weights[row] -= factor * weights[pivot];
                for (value, above) in matrix[row].iter_mut().zip(pivot_row) {
                    *value -= factor * above;
                }
            }
        }
        std::array::from_fn(|index| weights[index] / matrix[index][index])
    }
}

/// Each value's mean with its neighbours within `radius`.
pub(super) fn smoothed(values: impl Iterator<Item = f64>, radius: usize) -> Vec<f64> {
    let values: Vec<f32> = values.map(|value| value as f32).collect();
    let means = moving_average(&values, radius);
    means.into_iter().map(f64::from).collect()
}

/// The middle value. It reorders them.
pub(super) fn median(values: &mut [f64]) -> Option<f64> {
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}
