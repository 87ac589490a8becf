//! The error and the similarity of two planes.
//!
//! As in FFmpeg, SSIM is the mean over 8x8 windows that are four samples apart. Each window is
//! made of four 4x4 blocks, so the sums over each block are taken once and then shared.

use std::ops::AddAssign;

use super::plane::{PlanePair, Samples};
use crate::simd::kernel;

const BLOCK_SIDE: usize = 4;
const WINDOW_SIDE: usize = 2 * BLOCK_SIDE;
const WINDOW_AREA: f64 = (WINDOW_SIDE * WINDOW_SIDE) as f64;

/// The most bits that samples can have if the sums over a block are to fit an `i32`.
const MAX_BLOCK_BITS: u8 = 13;

/// The two constants in the definition of SSIM, as shares of the peak value. They keep it stable
/// where a picture is dark or flat.
const K1: f64 = 0.01;
const K2: f64 = 0.03;

/// How close two planes are, or a sum of such figures.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct PlaneScore {
    /// The mean squared error, with full scale at 1.
    pub squared_error: f64,
    pub ssim: f64,
}

impl AddAssign for PlaneScore {
    fn add_assign(&mut self, other: Self) {
        self.squared_error += other.squared_error;
        self.ssim += other.ssim;
    }
}

/// Measures a plane against its reference.
pub(super) fn score_plane(PlanePair { reference, other }: &PlanePair<'_>) -> PlaneScore {
    let size = reference.size;
    let sample_count = size.area() as f64;
    let peak = f64::from((1_u32 << reference.bits) - 1);

    let sum_errors = match reference.sample_bytes() {
        1 => sum_narrow_errors,
        _ => sum_wide_errors,
    };
    let rows = reference.rows().zip(other.rows());
    let errors: u64 = rows.map(|(ours, theirs)| sum_errors(ours, theirs)).sum();

    // A plane that is too small for a window counts as a single one.
    let ssim = if (size.width.min(size.height) as usize) < WINDOW_SIDE {
        Moments::of(reference, other).ssim(sample_count, peak)
    } else {
        mean_window_ssim(reference, other, peak)
    };
    PlaneScore {
        squared_error: errors as f64 / sample_count / (peak * peak),
        ssim,
    }
}

fn mean_window_ssim(reference: &Samples<'_>, other: &Samples<'_>, peak: f64) -> f64 {
    let shift = u32::from(reference.bits.saturating_sub(MAX_BLOCK_BITS));
    let peak = peak / f64::from(1 << shift);
    let blocks_across = reference.size.width as usize / BLOCK_SIDE;
    let band_count = reference.size.height as usize / BLOCK_SIDE;
    let mut upper = BandSums::new(blocks_across);
    let mut lower = BandSums::new(blocks_across);
    // Each column of windows has a total of its own, which suits SIMD.
    let mut totals = vec![0.0; blocks_across - 1];

    for band in 0..band_count {
        let rows = [0, 1, 2, 3].map(|row| band * BLOCK_SIDE + row);
        let reference_rows = rows.map(|y| reference.row(y));
        let other_rows = rows.map(|y| other.row(y));
        match reference.sample_bytes() {
            1 => sum_narrow_blocks(reference_rows, other_rows, &mut lower),
            _ => sum_wide_blocks(reference_rows, other_rows, shift, &mut lower),
        }

        // The first band of blocks has none above it to make windows with.
        if band > 0 {
            add_windows(&upper, &lower, peak, &mut totals);
        }
        std::mem::swap(&mut upper, &mut lower);
    }
    totals.iter().sum::<f64>() / (totals.len() * (band_count - 1)) as f64
}

/// The sums over some samples of two planes, from which their SSIM follows.
#[derive(Clone, Copy, Default)]
struct Moments {
    reference: f64,
    other: f64,
    /// The squares of both planes' samples, together.
    squares: f64,
    products: f64,
}

impl Moments {
    fn of(reference: &Samples<'_>, other: &Samples<'_>) -> Self {
        let mut sums = Self::default();
        for (reference, other) in reference.values().into_iter().zip(other.values()) {
            let reference = f64::from(reference);
            let other = f64::from(other);
            sums.reference += reference;
            sums.other += other;
            sums.squares += reference * reference + other * other;
            sums.products += reference * other;
        }
        sums
    }

    /// SSIM, from sums rather than means. The constants are scaled for that as FFmpeg scales them.
    #[inline(always)]
    fn ssim(self, sample_count: f64, peak: f64) -> f64 {
        let c1 = (K1 * peak).powi(2) * sample_count;
        let c2 = (K2 * peak).powi(2) * sample_count * (sample_count - 1.0).max(1.0);

        let squared_sums = self.reference * self.reference + self.other * self.other;
        let product_of_sums = self.reference * self.other;
        let variances = self.squares * sample_count - squared_sums;
        let covariance = self.products * sample_count - product_of_sums;

        let numerator = (2.0 * product_of_sums + c1) * (2.0 * covariance + c2);
        let denominator = (squared_sums + c1) * (variances + c2);
        numerator / denominator
    }
}

/// The [`Moments`] of each block in a band of four rows. Each kind of sum has a row of its own,
/// which suits SIMD.
struct BandSums {
    reference: Vec<i32>,
    other: Vec<i32>,
    squares: Vec<i32>,
    products: Vec<i32>,
}

impl BandSums {
    fn new(block_count: usize) -> Self {
        Self {
            reference: vec![0; block_count],
            other: vec![0; block_count],
            squares: vec![0; block_count],
            products: vec![0; block_count],
        }
    }
}

// These helpers are always inlined, so that they get the kernels' instructions. Slices of one known
// length leave the loops without checks, and only then does the compiler turn them into SIMD.

/// Each row as `count` pieces, one for each block.
#[inline(always)]
fn by_block<const BYTES: usize>(
    rows: [&[u8]; BLOCK_SIDE],
    count: usize,
) -> [&[[u8; BYTES]]; BLOCK_SIDE] {
    let row = |index: usize| &rows[index].as_chunks().0[..count];
    [row(0), row(1), row(2), row(3)]
}

/// `sample` takes the sample in one column from a block's piece of a row.
#[inline(always)]
fn sum_blocks<const BYTES: usize>(
    reference: [&[u8]; BLOCK_SIDE],
    other: [&[u8]; BLOCK_SIDE],
    sample: impl Fn([u8; BYTES], usize) -> i32,
    sums: &mut BandSums,
) {
    let count = sums.reference.len();
    let reference = by_block(reference, count);
    let other = by_block(other, count);
    let reference_sums = &mut sums.reference[..count];
    let other_sums = &mut sums.other[..count];
    let square_sums = &mut sums.squares[..count];
    let product_sums = &mut sums.products[..count];

    for block in 0..count {
        let mut reference_sum = 0;
        let mut other_sum = 0;
        let mut square_sum = 0;
        let mut product_sum = 0;
        for row in 0..BLOCK_SIDE {
            for column in 0..BLOCK_SIDE {
                let reference = sample(reference[row][block], column);
                let other = sample(other[row][block], column);
                reference_sum += reference;
                other_sum += other;
                square_sum += reference * reference + other * other;
                product_sum += reference * other;
            }
        }
        reference_sums[block] = reference_sum;
        other_sums[block] = other_sum;
        square_sums[block] = square_sum;
        product_sums[block] = product_sum;
    }
}

/// One kind of sum over each of `count` windows, as a function of the window's number.
#[inline(always)]
fn by_window(upper: &[i32], lower: &[i32], count: usize) -> impl Fn(usize) -> f64 {
    let upper_left = &upper[..count];
    let upper_right = &upper[1..][..count];
    let lower_left = &lower[..count];
    let lower_right = &lower[1..][..count];
    move |window| {
        let left = f64::from(upper_left[window]) + f64::from(lower_left[window]);
        left + f64::from(upper_right[window]) + f64::from(lower_right[window])
    }
}

kernel! {
    /// The squared errors in a row of one-byte samples. No row is long enough to overflow them.
    fn sum_narrow_errors(reference: &[u8], other: &[u8]) -> u64 {
        let pairs = reference.iter().zip(other);
        let errors = pairs.map(|(&reference, &other)| i32::from(reference) - i32::from(other));
        let squares = errors.map(|error| error.wrapping_mul(error));
        squares.fold(0, i32::wrapping_add) as u64
    }

    /// The same for two-byte samples.
    fn sum_wide_errors(reference: &[u8], other: &[u8]) -> u64 {
        let reference = reference.as_chunks().0.iter().copied().map(u16::from_le_bytes);
        let other = other.as_chunks().0.iter().copied().map(u16::from_le_bytes);
        let errors = reference.zip(other).map(|(ours, theirs)| u32::from(ours.abs_diff(theirs)));
        errors.map(|error| u64::from(error.pow(2))).sum()
    }

    fn sum_narrow_blocks(
        reference: [&[u8]; BLOCK_SIDE],
        other: [&[u8]; BLOCK_SIDE],
        sums: &mut BandSums,
    ) {
        let sample = |bytes, column| ((u32::from_le_bytes(bytes) >> (8 * column)) & 0xff) as i32;
        sum_blocks(reference, other, sample, sums);
    }

    /// Samples lose their lowest `shift` bits.
    fn sum_wide_blocks(
        reference: [&[u8]; BLOCK_SIDE],
        other: [&[u8]; BLOCK_SIDE],
        shift: u32,
        sums: &mut BandSums,
    ) {
        let sample = |bytes: [u8; 2 * BLOCK_SIDE], column: usize| {
            let two_samples = u32::from_le_bytes(bytes.as_chunks().0[column / 2]);
            let value = two_samples >> (16 * (column % 2)) >> (shift & 15);
            // The mask also drops any bits that a damaged file has set above its depth.
            (value & ((1 << MAX_BLOCK_BITS) - 1)) as i32
        };
        sum_blocks(reference, other, sample, sums);
    }

    /// Adds the SSIM of each window that two bands make to the total of its column.
    fn add_windows(upper: &BandSums, lower: &BandSums, peak: f64, totals: &mut [f64]) {
        let count = totals.len();
        let reference = by_window(&upper.reference, &lower.reference, count);
        let other = by_window(&upper.other, &lower.other, count);
        let squares = by_window(&upper.squares, &lower.squares, count);
        let products = by_window(&upper.products, &lower.products, count);
        for (window, total) in (0..count).zip(totals) {
            let moments = Moments {
                reference: reference(window),
                other: other(window),
                squares: squares(window),
                products: products(window),
            };
            *total += moments.ssim(WINDOW_AREA, peak);
        }
    }
}
