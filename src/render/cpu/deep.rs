//! The loops for a canvas of more than 8 bits, whose samples take two bytes each.
//!
//! The renderer's own samples have 15 bits, so the lowest bit of a 16-bit canvas is not kept,
//! unless [`verbatim`](super::verbatim) can copy the picture.

use super::fixed::{MAX_DEEP_SAMPLE, MAX_SAMPLE, SAMPLE_STEP};
use crate::frame::affine::Affine;
use crate::frame::{ALPHA, PixelFormat};
use crate::simd::{kernel, whole};

/// How one channel's samples become the two bytes that a canvas stores.
#[derive(Clone, Copy)]
pub(super) struct Storing {
    /// Takes a sample to the top of 16 bits.
    gain: u32,
    /// Half of the value's lowest bit, when the value is at the top.
    half_step: u16,
    /// The value's bits there.
    mask: u16,
    /// Takes them from there to their place.
    shift_down: u32,
}

impl Storing {
    /// The bits of fraction in the gain.
    const GAIN_BITS: u32 = 14;

    pub fn new(pixels: PixelFormat, channel: usize) -> Self {
        let unused_bits = 16 - u32::from(pixels.bits());
        let mask = u16::MAX << unused_bits;
        // A colour only gains bits at the bottom. Full alpha has to become the highest value.
        let gain = match channel {
            ALPHA => (u32::from(mask) << Self::GAIN_BITS).div_ceil(MAX_SAMPLE.into()),
            _ => 2 << Self::GAIN_BITS,
        };
        Self {
            gain,
            half_step: (1 << unused_bits) / 2,
            mask,
            shift_down: 16 - pixels.top_bit(),
        }
    }

    #[inline(always)]
    fn apply(self, sample: u16) -> u16 {
        // The highest sample stands for the two highest 16-bit values, and full white is the last.
        let at_top = if sample >= MAX_DEEP_SAMPLE {
            u16::MAX
        } else {
            (u32::from(sample).wrapping_mul(self.gain) >> Self::GAIN_BITS) as u16
        };
        (at_top.saturating_add(self.half_step) & self.mask) >> (self.shift_down & 15)
    }
}

kernel! {
    /// Makes one channel from three components. It works in floating point, since a matrix in
    /// fixed point gives only 11 bits. `map` takes and gives values in 8-bit units.
    pub(super) fn apply_matrix(rows: [&[u16]; 3], map: Affine, channel: usize, out: &mut [u16]) {
        let [weights @ .., constant] = map.single()[channel];
        let constant = constant * f32::from(SAMPLE_STEP);
        let [first, second, third] = rows;
        for (((out, &first), &second), &third) in out.iter_mut().zip(first).zip(second).zip(third) {
            let sum = weights[0] * f32::from(first)
                + weights[1] * f32::from(second)
                + weights[2] * f32::from(third);
            *out = whole((sum + constant).clamp(0.0, MAX_DEEP_SAMPLE.into()));
        }
    }

    /// Rounds rows to the canvas's bits, and interleaves them into pixels of 1, 2 or 4 samples.
    pub(super) fn store<const SAMPLES: usize>(
        rows: [&[u16]; SAMPLES],
        storings: [Storing; 4],
        out: &mut [u8],
    ) {
        let pixels = out.as_chunks_mut::<2>().0.as_chunks_mut::<SAMPLES>().0;
        let rows = rows.map(|row| &row[..pixels.len()]);
        for (x, pixel) in pixels.iter_mut().enumerate() {
            for index in 0..SAMPLES {
                pixel[index] = storings[index].apply(rows[index][x]).to_le_bytes();
            }
        }
    }
}
