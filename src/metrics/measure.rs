//! The error and the similarity of two planes.
//!
//! As in FFmpeg, SSIM is the mean over 8x8 windows that are four samples apart. Each window is
//! made of four 4x4 blocks, so the sums over each block are taken once and then shared.

use std::ops::{Add, AddAssign};

use crate::Size;
use crate::simd::kernel;

const BLOCK_SIDE: usize = 4;
const WINDOW_SIDE: usize = 2 * BLOCK_SIDE;
const WINDOW_AREA: f64 = (WINDOW_SIDE * WINDOW_SIDE) as f64;

/// The most bits that samples can have if the sums over a block are to fit a `u32`.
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

/// Measures a plane against its reference. The rows of both have no padding.
pub(super) fn score_plane(reference: &[u16], other: &[u16], size: Size, bits: u8) -> PlaneScore {
    let sample_count = reference.len() as f64;
    let peak = f64::from((1_u32 << bits) - 1);
    let squared_error = sum_squared_errors(reference, other) as f64 / sample_count / (peak * peak);

    // A plane that is too small for a window counts as a single one.
    let ssim = if (size.width.min(size.height) as usize) < WINDOW_SIDE {
        Moments::of(reference, other).ssim(sample_count, peak)
    } else {
        let shift = u32::from(bits.saturating_sub(MAX_BLOCK_BITS));
        mean_window_ssim(reference, other, size.width as usize, shift, peak)
    };
    PlaneScore {
        squared_error,
        ssim,
    }
}

/// The mean SSIM of all windows, once samples have lost their lowest `shift` bits.
fn mean_window_ssim(reference: &[u16], other: &[u16], width: usize, shift: u32, peak: f64) -> f64 {
    let peak = peak / f64::from(1 << shift);
    let mut column_sums = ColumnSums::new(width);
    let mut upper_blocks = vec![Moments::default(); width / BLOCK_SIDE];
    let mut lower_blocks = upper_blocks.clone();
    let mut total = 0.0;
    let mut window_count = 0;

    let reference_bands = reference.chunks_exact(BLOCK_SIDE * width);
    let other_bands = other.chunks_exact(BLOCK_SIDE * width);
    for (band, (reference, other)) in reference_bands.zip(other_bands).enumerate() {
        sum_blocks(reference, other, shift, &mut column_sums, &mut lower_blocks);

        // The first band of blocks has none above it to make windows with.
        if band > 0 {
            for (upper, lower) in upper_blocks.windows(2).zip(lower_blocks.windows(2)) {
                let window = upper[0] + upper[1] + lower[0] + lower[1];
                total += window.ssim(WINDOW_AREA, peak);
                window_count += 1;
            }
        }
        std::mem::swap(&mut upper_blocks, &mut lower_blocks);
    }
    total / f64::from(window_count)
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
    fn of(reference: &[u16], other: &[u16]) -> Self {
        let mut sums = Self::default();
        for (&reference, &other) in reference.iter().zip(other) {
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

impl Add for Moments {
    type Output = Self;

    fn add(self, next: Self) -> Self {
        Self {
            reference: self.reference + next.reference,
            other: self.other + next.other,
            squares: self.squares + next.squares,
            products: self.products + next.products,
        }
    }
}

/// The [`Moments`] of each column in a band of four rows. Each kind of sum has a row of its own,
/// which suits SIMD.
struct ColumnSums {
    reference: Vec<u32>,
    other: Vec<u32>,
    squares: Vec<u32>,
    products: Vec<u32>,
}

impl ColumnSums {
    fn new(width: usize) -> Self {
        Self {
            reference: vec![0; width],
            other: vec![0; width],
            squares: vec![0; width],
            products: vec![0; width],
        }
    }
}

// These helpers are always inlined, so that `sum_blocks` knows the lengths of their slices.

#[inline(always)]
fn rows_of(band: &[u16], width: usize) -> [&[u16]; BLOCK_SIDE] {
    let row = |index: usize| &band[index * width..][..width];
    [row(0), row(1), row(2), row(3)]
}

#[inline(always)]
fn by_block(column_sums: &[u32], block_count: usize) -> &[[u32; BLOCK_SIDE]] {
    &column_sums.as_chunks().0[..block_count]
}

#[inline(always)]
fn block_sum(columns: [u32; BLOCK_SIDE]) -> f64 {
    f64::from(columns[0] + columns[1] + columns[2] + columns[3])
}

kernel! {
    fn sum_squared_errors(reference: &[u16], other: &[u16]) -> u64 {
        let pairs = reference.iter().zip(other);
        let errors = pairs.map(|(&reference, &other)| u32::from(reference.abs_diff(other)));
        errors.map(|error| u64::from(error.pow(2))).sum()
    }

    /// Gives `blocks` the moments of each block in a band of four rows.
    ///
    /// Samples lose their lowest `shift` bits. `column_sums` is room to work in.
    fn sum_blocks(
        reference: &[u16],
        other: &[u16],
        shift: u32,
        column_sums: &mut ColumnSums,
        blocks: &mut [Moments],
    ) {
        // Slices of one known length, and a shift that is known to be small, leave the loops
        // without checks. Only then does the compiler turn them into SIMD.
        let width = reference.len() / BLOCK_SIDE;
        let shift = shift & 15;
        let reference_rows = rows_of(reference, width);
        let other_rows = rows_of(other, width);
        let reference_sums = &mut column_sums.reference[..width];
        let other_sums = &mut column_sums.other[..width];
        let square_sums = &mut column_sums.squares[..width];
        let product_sums = &mut column_sums.products[..width];

        // Sum down each column of the band.
        for x in 0..width {
            let mut reference_sum = 0;
            let mut other_sum = 0;
            let mut square_sum = 0;
            let mut product_sum = 0;
            for row in 0..BLOCK_SIDE {
                let reference = u32::from(reference_rows[row][x] >> shift);
                let other = u32::from(other_rows[row][x] >> shift);
                reference_sum += reference;
                other_sum += other;
                square_sum += reference * reference + other * other;
                product_sum += reference * other;
            }
            reference_sums[x] = reference_sum;
            other_sums[x] = other_sum;
            square_sums[x] = square_sum;
            product_sums[x] = product_sum;
        }

        // Sum across the columns of each block.
        let reference_sums = by_block(reference_sums, blocks.len());
        let other_sums = by_block(other_sums, blocks.len());
        let square_sums = by_block(square_sums, blocks.len());
        let product_sums = by_block(product_sums, blocks.len());
        for (index, block) in blocks.iter_mut().enumerate() {
            *block = Moments {
                reference: block_sum(reference_sums[index]),
                other: block_sum(other_sums[index]),
                squares: block_sum(square_sums[index]),
                products: block_sum(product_sums[index]),
            };
        }
    }
}
