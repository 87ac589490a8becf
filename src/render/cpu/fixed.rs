//! The fixed-point formats that the CPU renderer calculates in.
//!
//! A vector holds twice as many 16-bit integers as floats, so fractions are kept as integers, each
//! multiplied by a power of two:
//!
//! | Number | Type | 1 is stored as |
//! | --- | --- | --- |
//! | A *sample*, between loading and storing, in 8-bit steps | `u16` | 2^7 |
//! | A weight of the filter down | `u16` | 2^15 |
//! | A weight of the filter across | `u16` or `i16` | 2^14 |
//! | A weight of a colour matrix | `i16` | 2^12 |
//! | A colour matrix's constant and result, in 8-bit steps | `i16` | 2^3 |
//!
//! A sample takes 15 bits, so signed and unsigned instructions both accept it.
//!
//! The cheapest multiplication keeps the upper 16 bits of the product, which divides it by 2^16.
//! The formats are chosen so that this leaves the scale that is wanted:
//!
//! - Down, a stored value is first shifted to the top of 16 bits, where an 8-bit step is 2^8. Times
//!   a weight, that gives 8 + 15 - 16 = 7 bits of fraction: a sample.
//! - A sample times a matrix weight gives 7 + 12 - 16 = 3 bits of fraction. That leaves room for
//!   weights up to 8, and for results far outside 0..255 before they are clamped.
//!
//! Across, products are summed in 32 bits, and shifted down by [`ACROSS_BITS`] at the end.

use crate::frame::{VideoFormat, affine};

/// The bits that a sample has below an 8-bit value's.
pub(super) const SAMPLE_BITS: i32 = 7;
/// One 8-bit step, as a sample.
pub(super) const SAMPLE_STEP: u16 = 1 << SAMPLE_BITS;
/// An 8-bit 255, as a sample.
pub(super) const MAX_SAMPLE: u16 = 255 * SAMPLE_STEP;
/// The highest sample. With more than 8 bits, a colour can be a little over 255.
pub(super) const MAX_DEEP_SAMPLE: u16 = 256 * SAMPLE_STEP - 1;

/// The bits of fraction in a weight of the filter down.
pub(super) const DOWN_BITS: i32 = 15;
pub(super) const DOWN_ONE: u16 = 1 << DOWN_BITS;

/// The bits of fraction in a weight of the filter across.
pub(super) const ACROSS_BITS: i32 = 14;
pub(super) const ACROSS_ONE: u16 = 1 << ACROSS_BITS;

const MATRIX_ONE: i16 = 1 << 12;

/// The bits that a matrix's constant and result have below an 8-bit value's.
pub(super) const RESULT_BITS: i32 = 3;
/// One 8-bit step, as a matrix's result.
pub(super) const RESULT_STEP: i16 = 1 << RESULT_BITS;
/// An 8-bit 255, as a matrix's result.
pub(super) const MAX_RESULT: i16 = 255 * RESULT_STEP;

/// The upper 16 bits of a product. In a loop, this becomes one SIMD instruction.
#[inline(always)]
pub(super) fn multiply_high(left: u16, right: u16) -> u16 {
    ((u32::from(left) * u32::from(right)) >> 16) as u16
}

/// As [`multiply_high`], for signed numbers.
#[inline(always)]
pub(super) fn multiply_high_signed(left: i16, right: i16) -> i16 {
    ((i32::from(left) * i32::from(right)) >> 16) as i16
}

/// What a picture's stored alpha is multiplied by, so that full alpha is at most [`MAX_SAMPLE`].
#[derive(Clone, Copy)]
pub(super) struct AlphaGain(u32);

impl AlphaGain {
    /// The bits of fraction.
    const BITS: u32 = 15;

    pub fn new(format: &VideoFormat, opacity: f32) -> Self {
        // With more than 8 bits, full alpha is a little over 255, and the gain takes that out.
        let gain = f64::from(opacity) * 255.0 / affine::full_scale(format);
        Self((gain * f64::from(1 << Self::BITS)).ceil() as u32)
    }

    pub fn apply(self, alphas: &mut [u16]) {
        for alpha in alphas {
            let scaled = (u32::from(*alpha) * self.0) >> Self::BITS;
            *alpha = scaled.min(MAX_SAMPLE.into()) as u16;
        }
    }
}

/// One row of a colour matrix, which makes one channel from three components.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct MatrixRow {
    pub weights: [i16; 3],
    pub constant: i16,
}

impl MatrixRow {
    /// The row that gives 255 whatever it is applied to, for the alpha of an opaque layer.
    pub const OPAQUE: Self = Self {
        weights: [0; 3],
        constant: MAX_RESULT,
    };

    /// Converts a row of an [`Affine`](crate::frame::affine::Affine).
    pub fn new([first, second, third, constant]: [f64; 4]) -> Self {
        let weights =
            [first, second, third].map(|weight| (weight * f64::from(MATRIX_ONE)).round() as i16);

        // Each product is rounded down, by a half on average. The constant makes up for that.
        let product_count = weights.iter().filter(|&&weight| weight != 0).count();
        let rounding = 0.5 * product_count as f64;
        Self {
            weights,
            constant: (constant * f64::from(RESULT_STEP) + rounding).round() as i16,
        }
    }

    /// The result for one pixel's samples, from 0 to [`MAX_RESULT`].
    #[inline(always)]
    pub fn apply(self, samples: [u16; 3]) -> u16 {
        let product =
            |index: usize| multiply_high_signed(samples[index] as i16, self.weights[index]);
        let sum = product(0).wrapping_add(product(1)).wrapping_add(product(2));
        sum.wrapping_add(self.constant).clamp(0, MAX_RESULT) as u16
    }
}
