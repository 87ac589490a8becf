//! The inner loops, written so that the compiler turns them into SIMD, and built once for each
//! instruction set. [`fixed`](super::fixed) describes their numbers.
//!
//! Their shape matters. Slices are cut to one length before a loop, so that no bounds check is left
//! in it, and sums wrap, so that no overflow check is. Where a loop has a hand-written version in
//! [`x86`], that does the start of the row, and the loop here does the rest.

use std::array::from_fn;

use super::fixed::{
    ACROSS_BITS, MAX_SAMPLE, MatrixRow, RESULT_BITS, RESULT_STEP, SAMPLE_BITS, SAMPLE_STEP,
    multiply_high, multiply_high_signed,
};
use super::plan::{GROUP_TAPS, WeightGroup};
use super::x86;
use crate::frame::{Component, PixelFormat};
use crate::simd::kernel;

/// The shifts that bring one component out of a pixel's bytes and to the top of 16 bits.
#[derive(Debug, Clone, Copy)]
pub(super) struct SampleShifts {
    /// Drops the components that come before it.
    pub down: u32,
    /// Drops the bits above it.
    pub up: u32,
}

impl SampleShifts {
    pub fn new(component: Component, pixels: PixelFormat) -> Self {
        Self {
            down: 8 * u32::from(component.offset),
            up: 16 - pixels.top_bit(),
        }
    }

    #[inline(always)]
    fn extract<const STEP: usize>(self, pixel: &[u8; STEP]) -> u16 {
        // The pixel is read as the smallest integer that holds it. The masks change nothing, but
        // tell the compiler that no shift overflows.
        let byte = |index: usize| if index < STEP { pixel[index] } else { 0 };
        let at_bottom = match STEP {
            1 => return u16::from(byte(0)) << 8,
            2 => u16::from_le_bytes(from_fn(byte)) >> (self.down & 15),
            3 | 4 => (u32::from_le_bytes(from_fn(byte)) >> (self.down & 31)) as u16,
            _ => (u64::from_le_bytes(from_fn(byte)) >> (self.down & 63)) as u16,
        };
        at_bottom << (self.up & 15)
    }
}

/// A source row, and its weight in the filter down.
#[derive(Clone, Copy)]
pub(super) struct WeightedRow<'a> {
    pub pixels: &'a [u8],
    pub weight: u16,
}

/// What becomes of the samples that an output row holds already.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Output {
    Replace,
    Add,
}

/// Whether the bytes that are written should be left in the CPU's cache.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CacheUse {
    Keep,
    /// The picture is too large to stay there anyway. Only [`x86::write_past_cache`] gives this.
    Bypass,
}

/// A row of a picture's first component, which is often there as bytes and need not be loaded.
#[derive(Clone, Copy)]
pub(super) enum FirstRow<'a> {
    Bytes(&'a [u8]),
    Samples(&'a [u16]),
}

/// Loads one component of several rows, and mixes them by their weights.
#[inline(always)]
pub(super) fn mix_rows<const STEP: usize, const ROWS: usize>(
    rows: [WeightedRow<'_>; ROWS],
    shifts: SampleShifts,
    output: Output,
    out: &mut [u16],
) {
    let done = if STEP == 1 {
        x86::mix_bytes(rows, output, out)
    } else {
        0
    };
    if done < out.len() {
        mix_rows_from::<STEP, ROWS>(done, rows, shifts, output, out);
    }
}

// Loading, and the pass down. `STEP` is the bytes of a pixel.
kernel! {
    /// Loads one component of a row of pixels as samples.
    pub(super) fn load<const STEP: usize>(row: &[u8], shifts: SampleShifts, out: &mut [u16]) {
        for (out, pixel) in out.iter_mut().zip(row.as_chunks::<STEP>().0) {
            *out = shifts.extract(pixel) >> 1;
        }
    }

    /// The portable part of [`mix_rows`], for the outputs after those that are `done`.
    fn mix_rows_from<const STEP: usize, const ROWS: usize>(
        done: usize,
        rows: [WeightedRow<'_>; ROWS],
        shifts: SampleShifts,
        output: Output,
        out: &mut [u16],
    ) {
        let out = &mut out[done..];
        let pixels = rows.map(|row| &row.pixels.as_chunks::<STEP>().0[done..][..out.len()]);

        // A mask keeps the choice between adding and replacing out of the loop.
        let kept_bits = if output == Output::Add { u16::MAX } else { 0 };
        for (x, out) in out.iter_mut().enumerate() {
            let mut sum = *out & kept_bits;
            for tap in 0..ROWS {
                let value = shifts.extract(&pixels[tap][x]);
                sum = sum.wrapping_add(multiply_high(value, rows[tap].weight));
            }
            *out = sum;
        }
    }

    /// As [`mix_rows`], one row at a time, without the rounding that adds up over many.
    pub(super) fn add_row<const STEP: usize>(
        row: WeightedRow<'_>,
        shifts: SampleShifts,
        sums: &mut [u32],
    ) {
        for (sum, pixel) in sums.iter_mut().zip(row.pixels.as_chunks::<STEP>().0) {
            *sum += u32::from(shifts.extract(pixel)) * u32::from(row.weight);
        }
    }

    /// Turns the sums of [`add_row`] into samples, and clears them.
    pub(super) fn take_sums(sums: &mut [u32], out: &mut [u16]) {
        for (out, sum) in out.iter_mut().zip(sums) {
            *out = (std::mem::take(sum) >> 16) as u16;
        }
    }
}

// The pass across.
kernel! {
    /// Shrinks by exactly two, with weights that have 16 bits of fraction.
    pub(super) fn halve(line: &[u16], weights: [u16; 4], out: &mut [u16]) {
        let done = x86::halve(line, weights, out);

        // An output's four taps are its own pair of samples and the next pair.
        let pairs = &line.as_chunks::<2>().0[done..];
        for ((out, pair), next_pair) in out[done..].iter_mut().zip(pairs).zip(&pairs[1..]) {
            *out = multiply_high(pair[0], weights[0])
                .wrapping_add(multiply_high(pair[1], weights[1]))
                .wrapping_add(multiply_high(next_pair[0], weights[2]))
                .wrapping_add(multiply_high(next_pair[1], weights[3]));
        }
    }

    /// Enlarges by exactly two.
    ///
    /// Even outputs lie on `lines[0]` and odd ones on `lines[1]`, each its fraction of the way from
    /// one sample to the next. The fractions have 15 bits.
    pub(super) fn double(lines: [&[u16]; 2], fractions: [i16; 2], out: &mut [[u16; 2]]) {
        let count = out.len();
        let even = &lines[0][..count];
        let even_next = &lines[0][1..=count];
        let odd = &lines[1][..count];
        let odd_next = &lines[1][1..=count];
        let between = |here: u16, next: u16, fraction: i16| {
            // The product loses 16 bits where the fraction has 15, so it is doubled.
            let rise = multiply_high_signed(next.wrapping_sub(here) as i16, fraction) << 1;
            here.wrapping_add(rise as u16)
        };

        let done = x86::double(lines, fractions, out);
        for x in done..count {
            out[x] = [
                between(even[x], even_next[x], fractions[0]),
                between(odd[x], odd_next[x], fractions[1]),
            ];
        }
    }

    /// Applies any filter, from the tables of a [`Plan`](super::plan::Plan). `line` is padded at
    /// its end.
    pub(super) fn filter(line: &[u16], starts: &[u32], groups: &[WeightGroup], out: &mut [u16]) {
        let done = x86::filter(line, starts, groups, out);
        for x in done..out.len() {
            let tap_groups = line[starts[x] as usize..].as_chunks::<GROUP_TAPS>().0;
            let weight_groups = groups[x..].iter().step_by(starts.len());
            let products = tap_groups.iter().zip(weight_groups).flat_map(|(taps, weights)| {
                let product = |tap: usize| i32::from(taps[tap] as i16) * i32::from(weights[tap]);
                from_fn::<_, GROUP_TAPS, _>(product)
            });
            out[x] = (products.fold(0, i32::wrapping_add) >> ACROSS_BITS) as u16;
        }
    }
}

// Converting, blending and storing.
kernel! {
    /// Makes one channel from three components.
    pub(super) fn apply_matrix(rows: [&[u16]; 3], matrix_row: MatrixRow, out: &mut [u16]) {
        let [first, second, third] = rows;
        for (((out, &first), &second), &third) in out.iter_mut().zip(first).zip(second).zip(third) {
            *out = matrix_row.apply([first, second, third]) << (SAMPLE_BITS - RESULT_BITS);
        }
    }

    /// [`apply_matrix`] and [`store`] in one pass, for pixels of four bytes. `matrix` has a row for
    /// each byte, and `others` are the second and third components.
    pub(super) fn convert_to_packed(
        first: FirstRow<'_>,
        others: [&[u16]; 2],
        matrix: [MatrixRow; 4],
        cache: CacheUse,
        out: &mut [u8],
    ) {
        let done = x86::convert_to_packed(first, others, matrix, cache, out);
        let others = others[0][done..].iter().zip(&others[1][done..]);
        let pixels = out.as_chunks_mut::<4>().0[done..].iter_mut().zip(others);

        let half_step = RESULT_STEP as u16 / 2;
        let convert = |samples: [u16; 3]| {
            matrix.map(|row| ((row.apply(samples) + half_step) >> RESULT_BITS) as u8)
        };
        match first {
            FirstRow::Bytes(row) => {
                pixels.zip(&row[done..]).for_each(|((out, (&second, &third)), &byte)| {
                    *out = convert([u16::from(byte) << SAMPLE_BITS, second, third]);
                });
            }
            FirstRow::Samples(row) => {
                pixels.zip(&row[done..]).for_each(|((out, (&second, &third)), &first)| {
                    *out = convert([first, second, third]);
                });
            }
        }
    }

    /// Draws `top` over an opaque `under`, and leaves the result in `top`.
    pub(super) fn blend_over(top: &mut [u16], alpha: &[u16], under: &[u16]) {
        for ((top, &alpha), &under) in top.iter_mut().zip(alpha).zip(under) {
            // Multiplying by 257/128 takes full alpha to 65535. Its complement is then 1 - alpha.
            let alpha = (alpha << 1).wrapping_add(alpha >> 7);
            *top = multiply_high(*top, alpha).wrapping_add(multiply_high(under, !alpha));
        }
    }

    /// Rounds rows to bytes, and interleaves them into pixels of 1, 2 or 4 bytes.
    pub(super) fn store<const STEP: usize>(rows: [&[u16]; STEP], out: &mut [u8]) {
        let done = match rows[..] {
            [row] => x86::store_bytes(row, out),
            [first, second, third, fourth] => {
                x86::store_packed([first, second, third, fourth], out)
            }
            _ => 0,
        };
        let pixels = &mut out.as_chunks_mut::<STEP>().0[done..];
        let rows = rows.map(|row| &row[done..][..pixels.len()]);

        for (x, pixel) in pixels.iter_mut().enumerate() {
            let round = |sample: u16| (sample.min(MAX_SAMPLE) + SAMPLE_STEP / 2) >> SAMPLE_BITS;
            let byte = |index: usize| if index < STEP { round(rows[index][x]) } else { 0 };
            // Joining bytes by arithmetic is far cheaper than shuffling them.
            let low = byte(0) | byte(1) << 8;
            let high = byte(2) | byte(3) << 8;
            match STEP {
                1 => pixel[0] = low as u8,
                2 => pixel.copy_from_slice(&low.to_le_bytes()),
                _ => pixel.copy_from_slice(&(u32::from(low) | u32::from(high) << 16).to_le_bytes()),
            }
        }
    }
}
