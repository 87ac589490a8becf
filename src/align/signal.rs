//! The signal processing that sound and motion share: cross-correlation, peaks and smoothing.
//!
//! The cross-correlation of two signals is the sum of their products at each shift of one against
//! the other. It peaks at the shift where they line up. Summing at every shift would take time in
//! the square of their length. The same values come far sooner from multiplying one's spectrum by
//! the conjugate of the other's and transforming the product back.

use std::sync::Arc;

use realfft::num_complex::Complex32;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

/// The partial sums that a dot product keeps, so that it can use SIMD.
const DOT_LANES: usize = 8;

/// Fast Fourier transforms of one length, with their working memory.
pub(super) struct Fft {
    forward: Arc<dyn RealToComplex<f32>>,
    inverse: Arc<dyn ComplexToReal<f32>>,
    samples: Vec<f32>,
    scratch: Vec<Complex32>,
}

impl Fft {
    pub fn new(length: usize) -> Self {
        let mut planner = RealFftPlanner::new();
        let forward = planner.plan_fft_forward(length);
        let inverse = planner.plan_fft_inverse(length);
        let scratch_length = forward.get_scratch_len().max(inverse.get_scratch_len());
        Self {
            forward,
            inverse,
            samples: vec![0.0; length],
            scratch: vec![Complex32::ZERO; scratch_length],
        }
    }

    /// A spectrum of the right length that is all zeros.
    pub fn zero_spectrum(&self) -> Vec<Complex32> {
        self.forward.make_output_vec()
    }

    /// Writes the spectrum of some samples, which are padded with zeros to the full length.
    pub fn forward(&mut self, samples: impl IntoIterator<Item = f32>, spectrum: &mut [Complex32]) {
        self.samples.fill(0.0);
        for (slot, sample) in self.samples.iter_mut().zip(samples) {
            *slot = sample;
        }
        self.forward
            .process_with_scratch(&mut self.samples, spectrum, &mut self.scratch)
            .expect("the lengths match");
    }

    /// The samples of a spectrum, each multiplied by their count.
    ///
    /// The spectrum is left as zeros, ready to hold another sum.
    pub fn inverse(&mut self, spectrum: &mut [Complex32]) -> &[f32] {
        // The error only says that the first or last bin was not real. The transform takes them
        // as real all the same.
        let _ = self
            .inverse
            .process_with_scratch(spectrum, &mut self.samples, &mut self.scratch);
        spectrum.fill(Complex32::ZERO);
        &self.samples
    }
}

crate::simd::kernel! {
    /// Adds to `sums` the spectrum of the cross-correlation of two signals, given their spectra.
    pub(super) fn add_cross_spectrum(
        sums: &mut [Complex32],
        first: &[Complex32],
        second: &[Complex32],
    ) {
        for (sum, (first, second)) in sums.iter_mut().zip(first.iter().zip(second)) {
            *sum += first * second.conj();
        }
    }

    /// Adds each value to its sum, as far as both go.
    pub(super) fn add(sums: &mut [f32], values: &[f32]) {
        for (sum, value) in sums.iter_mut().zip(values) {
            *sum += value;
        }
    }

    /// Adds four rows, none of them shorter than the sums. Those are then read and written a
    /// quarter as often.
    pub(super) fn add_four(sums: &mut [f32], rows: [&[f32]; 4]) {
        let [a, b, c, d] = rows.map(|row| &row[..sums.len()]);
        for (index, sum) in sums.iter_mut().enumerate() {
            *sum = *sum + a[index] + b[index] + c[index] + d[index];
        }
    }

    /// The sum of the products of two signals, as far as both go.
    pub(super) fn dot(first: &[f32], second: &[f32]) -> f32 {
        let length = first.len().min(second.len());
        let (first_chunks, first_rest) = first[..length].as_chunks::<DOT_LANES>();
        let (second_chunks, second_rest) = second[..length].as_chunks::<DOT_LANES>();

        let mut sums = [0.0; DOT_LANES];
        for (first, second) in first_chunks.iter().zip(second_chunks) {
            sums = std::array::from_fn(|lane| sums[lane] + first[lane] * second[lane]);
        }

        let rest = first_rest.iter().zip(second_rest).map(|(first, second)| first * second);
        sums.iter().sum::<f32>() + rest.sum::<f32>()
    }
}

/// The cross-correlation of two signals, at every shift at which they overlap.
///
/// At value 0 only the second's last sample lies on the first's first. At value `n`, the second
/// starts at the first's sample `n + 1 - second.len()`.
pub(super) fn correlate(first: &[f32], second: &[f32]) -> Vec<f32> {
    correlate_channels(&[first], &[second])
}

/// The sum of the [`correlate`]s of each channel with its counterpart.
pub(super) fn correlate_channels<T: AsRef<[f32]>>(first: &[T], second: &[T]) -> Vec<f32> {
    let negative_shifts = second[0].as_ref().len() - 1;
    let shift_count = first[0].as_ref().len() + negative_shifts;

    // A transform treats signals as circular, so it needs room for every shift to keep their ends
    // from meeting.
    let length = shift_count.next_power_of_two().max(2);
    let mut fft = Fft::new(length);
    let mut cross_spectrum = fft.zero_spectrum();
    let mut first_spectrum = fft.zero_spectrum();
    let mut second_spectrum = fft.zero_spectrum();
    for (first, second) in first.iter().zip(second) {
        fft.forward(first.as_ref().iter().copied(), &mut first_spectrum);
        fft.forward(second.as_ref().iter().copied(), &mut second_spectrum);
        add_cross_spectrum(&mut cross_spectrum, &first_spectrum, &second_spectrum);
    }

    // The negative shifts come out at the end, and are moved to the front.
    let circular = fft.inverse(&mut cross_spectrum);
    (0..shift_count)
        .map(|shift| circular[(shift + length - negative_shifts) % length] / length as f32)
        .collect()
}

/// The indices of up to `max_count` peaks, highest first.
///
/// A peak is a positive value that is the highest within `radius` on either side. Of equal values,
/// the first is the peak.
pub(super) fn peaks(values: &[f32], radius: usize, max_count: usize) -> Vec<usize> {
    let is_peak = |&index: &usize| {
        let value = values[index];
        let beats_neighbours = |distance: usize| {
            let before = index.checked_sub(distance).map(|before| values[before]);
            let after = values.get(index + distance);
            before.is_none_or(|before| before < value) && after.is_none_or(|&after| after <= value)
        };
        value > 0.0 && (1..=radius).all(beats_neighbours)
    };

    let mut peaks: Vec<usize> = (0..values.len()).filter(is_peak).collect();
    peaks.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    peaks.truncate(max_count);
    peaks
}

/// How far the true top of a peak lies from its highest value at `index`, from -0.5 to 0.5 steps.
///
/// That is the vertex of the parabola through the value and its two neighbours.
pub(super) fn peak_fraction(values: &[f32], index: usize) -> f64 {
    let before = values[index.saturating_sub(1)];
    let after = values[(index + 1).min(values.len() - 1)];
    let sharpness = f64::from(2.0 * values[index] - before - after);
    if sharpness > 0.0 {
        (f64::from(after - before) / (2.0 * sharpness)).clamp(-0.5, 0.5)
    } else {
        0.0
    }
}

/// Each value's mean with its neighbours within `radius`.
pub(super) fn moving_average(values: &[f32], radius: usize) -> Vec<f32> {
    // With running totals, the sum of any stretch is one subtraction.
    let mut totals = Vec::with_capacity(values.len() + 1);
    let mut total = 0.0;
    totals.push(total);
    for &value in values {
        total += f64::from(value);
        totals.push(total);
    }

    let mean_around = |index: usize| {
        let start = index.saturating_sub(radius);
        let end = values.len().min(index + radius + 1);
        ((totals[end] - totals[start]) / (end - start) as f64) as f32
    };
    (0..values.len()).map(mean_around).collect()
}

/// Each value minus its counterpart, as far as both go.
pub(super) fn subtract(values: &[f32], others: &[f32]) -> Vec<f32> {
    let pairs = values.iter().zip(others);
    pairs.map(|(value, other)| value - other).collect()
}

/// The root of the mean square.
pub(super) fn rms(values: &[f32]) -> f32 {
    let sum_of_squares: f64 = values.iter().map(|&value| f64::from(value * value)).sum();
    (sum_of_squares / values.len().max(1) as f64).sqrt() as f32
}

/// The highest of some values, or `at_least` if that is higher.
pub(super) fn highest(values: &[f32], at_least: f32) -> f32 {
    values.iter().copied().fold(at_least, f32::max)
}

/// Hann's window: weights that fade a stretch of signal in and out, so that its cut ends add
/// little to its spectrum.
pub(super) fn hann_window(length: usize) -> Vec<f32> {
    let weight = |index: usize| {
        let angle = std::f32::consts::PI * (index as f32 + 0.5) / length as f32;
        angle.sin().powi(2)
    };
    (0..length).map(weight).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn correlation_is_the_sum_of_products_at_each_shift() {
        let first = [[1.0, 2.0, 3.0].as_slice(), &[0.0, 0.0, 1.0]];
        let second = [[10.0, 1.0].as_slice(), &[5.0, 0.0]];

        let sums = correlate_channels(&first, &second);

        // The first channels give 1, 12, 23 and 30, and the second add 5 at the last shift.
        let rounded: Vec<f32> = sums.into_iter().map(f32::round).collect();
        assert_eq!(rounded, [1.0, 12.0, 23.0, 35.0]);
    }
}
