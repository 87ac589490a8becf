//! Cross-correlation by FFT, and its peaks.

use std::sync::Arc;

use realfft::num_complex::Complex32;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

/// Transforms of one length, with their working memory.
pub(super) struct Fft {
    forward: Arc<dyn RealToComplex<f32>>,
    inverse: Arc<dyn ComplexToReal<f32>>,
    samples: Vec<f32>,
    scratch: Vec<Complex32>,
}

impl Fft {
    pub fn new(length: usize) -> Self {
        let mut planner = RealFftPlanner::new();
        let (forward, inverse) = (
            planner.plan_fft_forward(length),
            planner.plan_fft_inverse(length),
        );
        let scratch =
            vec![Complex32::ZERO; forward.get_scratch_len().max(inverse.get_scratch_len())];
        Self {
            forward,
            inverse,
            samples: vec![0.0; length],
            scratch,
        }
    }

    pub fn silence(&self) -> Vec<Complex32> {
        self.forward.make_output_vec()
    }

    /// The spectrum of some samples followed by zeros.
    pub fn forward(&mut self, samples: impl IntoIterator<Item = f32>, spectrum: &mut [Complex32]) {
        self.samples.fill(0.0);
        self.samples
            .iter_mut()
            .zip(samples)
            .for_each(|(place, sample)| *place = sample);
        self.forward
            .process_with_scratch(&mut self.samples, spectrum, &mut self.scratch)
            .expect("the lengths match");
    }

    /// The samples of a spectrum, times their count. The spectrum is left as zeros.
    pub fn inverse(&mut self, spectrum: &mut [Complex32]) -> &[f32] {
        // It complains if the first or last bin is not real, and takes them as real all the same.
        let _ = self
            .inverse
            .process_with_scratch(spectrum, &mut self.samples, &mut self.scratch);
        spectrum.fill(Complex32::ZERO);
        &self.samples
    }
}

crate::simd::kernel! {
    /// Adds the spectrum of the first signal's correlation with the second.
    pub(super) fn add_product(sum: &mut [Complex32], first: &[Complex32], second: &[Complex32]) {
        sum.iter_mut().zip(first.iter().zip(second)).for_each(|(sum, (first, second))| *sum += first * second.conj());
    }

    pub(super) fn add(sums: &mut [f32], values: &[f32]) {
        sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
    }

    pub(super) fn dot(first: &[f32], second: &[f32]) -> f32 {
        let length = first.len().min(second.len());
        let ((first, first_rest), (second, second_rest)) = (first[..length].as_chunks::<8>(), second[..length].as_chunks::<8>());
        let lanes = first.iter().zip(second).fold([0.0; 8], |sums, (a, b)| std::array::from_fn(|n| sums[n] + a[n] * b[n]));
        lanes.iter().sum::<f32>() + first_rest.iter().zip(second_rest).map(|(a, b)| a * b).sum::<f32>()
    }
}

/// The products of two sets of channels, summed over both. Value `n` has the second's start at the first's sample
/// `n + 1 - second's length`.
pub(super) fn correlate(first: &[Vec<f32>], second: &[Vec<f32>]) -> Vec<f32> {
    let (before, count) = (second[0].len() - 1, first[0].len() + second[0].len() - 1);
    let length = count.next_power_of_two().max(2);
    let mut fft = Fft::new(length);
    let [mut sum, mut one, mut other] = [(); 3].map(|()| fft.silence());
    for (first, second) in first.iter().zip(second) {
        fft.forward(first.iter().copied(), &mut one);
        fft.forward(second.iter().copied(), &mut other);
        add_product(&mut sum, &one, &other);
    }
    let sums = fft.inverse(&mut sum);
    (0..count)
        .map(|n| sums[(n + length - before) % length] / length as f32)
        .collect()
}

/// The places of up to `count` positive values that are the highest within `apart` on either side, highest first.
pub(super) fn peaks(values: &[f32], apart: usize, count: usize) -> Vec<usize> {
    let is_peak = |&at: &usize| {
        let beats = |distance: usize| {
            at.checked_sub(distance)
                .is_none_or(|before| values[before] < values[at])
                && values
                    .get(at + distance)
                    .is_none_or(|&after| after <= values[at])
        };
        values[at] > 0.0 && (1..=apart).all(beats)
    };
    let mut peaks: Vec<_> = (0..values.len()).filter(is_peak).collect();
    peaks.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    peaks.truncate(count);
    peaks
}

/// How far from the middle of three values the parabola through them has its top, up to half a step.
pub(super) fn vertex([before, middle, after]: [f32; 3]) -> f64 {
    let bend = f64::from(2.0 * middle - before - after);
    if bend > 0.0 {
        (f64::from(after - before) / (2.0 * bend)).clamp(-0.5, 0.5)
    } else {
        0.0
    }
}

/// Each value's mean with its neighbours within `reach`.
pub(super) fn smoothed(values: &[f32], reach: usize) -> Vec<f32> {
    let sums = values.iter().scan(0.0, |sum, &value| {
        Some(std::mem::replace(sum, *sum + f64::from(value)) + f64::from(value))
    });
    let sums: Vec<_> = std::iter::once(0.0).chain(sums).collect();
    let mean = |at: usize| {
        let (from, to) = (at.saturating_sub(reach), values.len().min(at + reach + 1));
        ((sums[to] - sums[from]) / (to - from) as f64) as f32
    };
    (0..values.len()).map(mean).collect()
}

pub(super) fn rms(values: &[f32]) -> f32 {
    (values
        .iter()
        .map(|&value| f64::from(value * value))
        .sum::<f64>()
        / values.len().max(1) as f64)
        .sqrt() as f32
}

#[cfg(test)]
mod tests {
    #[test]
    fn correlation_is_the_sum_of_products_at_each_shift() {
        let got = super::correlate(
            &[vec![1.0, 2.0, 3.0], vec![0.0, 0.0, 1.0]],
            &[vec![10.0, 1.0], vec![5.0, 0.0]],
        );
        assert_eq!(
            got.iter().map(|sum| sum.round()).collect::<Vec<_>>(),
            [1.0, 12.0, 23.0, 35.0]
        );
    }
}
