//! Halving and doubling of 8-bit pictures, down and across in one pass.
//!
//! These are the commonest scalings: a tile of a two by two grid is halved, and 4:2:0 chroma is
//! doubled for an RGB canvas. Their weights down times their weights across are usually whole
//! 128ths. A byte times such a weight is a sample already, so nothing is rounded, and x86 has one
//! instruction that multiplies pairs of bytes and adds them.

use std::array::from_fn;
use std::ops::Range;

use super::fixed::{ACROSS_BITS, DOWN_BITS, SAMPLE_BITS};
use super::plan::ExactRatio;
use super::resample::TapsDown;
use super::x86::{self, InstructionSet};

/// The bits of a weight down times a weight across that lie below a 128th.
const SURPLUS_BITS: i32 = DOWN_BITS + ACROSS_BITS - SAMPLE_BITS;

/// A source row, with its weight down folded into the four weights across.
#[derive(Clone, Copy)]
pub(super) struct ByteRow<'a> {
    /// From the first sample that is read to the picture's end.
    pub bytes: &'a [u8],
    /// In 128ths, and negated, since a signed byte holds -128 and not 128.
    pub negated_weights: [i8; 4],
}

impl ByteRow<'_> {
    fn skip(self, bytes: usize) -> Self {
        Self {
            bytes: &self.bytes[bytes..],
            ..self
        }
    }
}

/// Where a doubling finds its taps.
#[derive(Clone, Copy)]
pub(super) struct Doubling {
    /// The bytes from one sample to the next: 1 or 2.
    pub step: usize,
    /// How many samples later an odd output's taps start than those of the even one before it.
    pub odd_shift: usize,
}

/// What one output row is made from.
pub(super) struct SinglePass<'a> {
    pub taps: &'a TapsDown<'a>,
    pub source_width: i64,
    /// The column of the first output's first tap, which may be outside the picture.
    pub first_column: i64,
}

impl<'a> SinglePass<'a> {
    /// Writes the row, or returns false if it is not of this kind or the CPU has no kernel for it.
    pub fn try_row(&self, ratio: ExactRatio, out: &mut [u16]) -> bool {
        let source = &self.taps.source;
        if !source.is_8_bit() || InstructionSet::detect() == InstructionSet::Portable {
            return false;
        }
        let step = source.step;
        match ratio {
            ExactRatio::Half(weights) if step == 1 => self.halve(weights, out),
            ExactRatio::Double { weights, odd_shift } if step <= 2 => {
                self.double(weights, Doubling { step, odd_shift }, out)
            }
            _ => false,
        }
    }

    /// The source rows, unless there are more than `ROWS` or a weight is not in whole 128ths.
    fn rows<const ROWS: usize>(&self, across: [u16; 4]) -> Option<[ByteRow<'a>; ROWS]> {
        let taps = self.taps;
        if taps.weights.len() > ROWS {
            return None;
        }
        let products: [[u32; 4]; ROWS] =
            from_fn(|tap| across.map(|weight| u32::from(taps.weight(tap)) * u32::from(weight)));
        let is_whole = |product: &u32| product.is_multiple_of(1 << SURPLUS_BITS);
        if !products.as_flattened().iter().all(is_whole) {
            return None;
        }

        let negated = |product: u32| ((product >> SURPLUS_BITS) as i8).wrapping_neg();
        Some(from_fn(|tap| ByteRow {
            bytes: taps.source.samples_from(taps.row(tap)),
            negated_weights: products[tap].map(negated),
        }))
    }

    fn halve(&self, across: [u16; 4], out: &mut [u16]) -> bool {
        let Some(rows) = self.rows::<4>(across) else {
            return false;
        };

        // The kernel takes the outputs whose four taps are all inside the picture.
        let columns_outside = (-self.first_column).max(0) as usize;
        let inner_start = columns_outside.div_ceil(2);
        let inner_end = (self.source_width - 2 - self.first_column) / 2;
        let Some(inner) = inner_part(out, inner_start, inner_end) else {
            return false;
        };
        let first_byte = (self.first_column + 2 * inner_start as i64) as usize;
        let done = x86::halve_bytes(rows.map(|row| row.skip(first_byte)), inner);
        if done == 0 {
            return false;
        }

        for x in (0..inner_start).chain(inner_start + done..out.len()) {
            let column = self.first_column + 2 * x as i64;
            out[x] = self.edge_sample(&rows, column, 0..4);
        }
        true
    }

    fn double(&self, across: [u16; 4], doubling: Doubling, out: &mut [u16]) -> bool {
        let Some(rows) = self.rows::<2>(across) else {
            return false;
        };

        // The kernel takes the pairs of outputs whose taps are all inside the picture.
        let columns_outside = (-self.first_column).max(0) as usize;
        let inner_start = 2 * columns_outside;
        let inner_end = 2 * (self.source_width - 1 - doubling.odd_shift as i64 - self.first_column);
        let Some(inner) = inner_part(out, inner_start, inner_end) else {
            return false;
        };
        let first_byte = self.first_column.max(0) as usize * doubling.step;
        let done = x86::double_bytes(rows.map(|row| row.skip(first_byte)), doubling, inner);
        if done == 0 {
            return false;
        }

        for x in (0..inner_start).chain(inner_start + done..out.len()) {
            let column = self.first_column + (x / 2) as i64;
            out[x] = if x.is_multiple_of(2) {
                self.edge_sample(&rows, column, 0..2)
            } else {
                self.edge_sample(&rows, column + doubling.odd_shift as i64, 2..4)
            };
        }
        true
    }

    /// One output that the kernel left out, with the picture's edges repeated.
    ///
    /// Its taps begin at `first_column`, and `weights` says which of each row's four they have.
    fn edge_sample(&self, rows: &[ByteRow<'_>], first_column: i64, weights: Range<usize>) -> u16 {
        let mut sum = 0;
        for (column, weight) in (first_column..).zip(weights) {
            let byte = column.clamp(0, self.source_width - 1) as usize * self.taps.source.step;
            for row in rows {
                sum -= i32::from(row.bytes[byte]) * i32::from(row.negated_weights[weight]);
            }
        }
        sum as u16
    }
}

/// What there is of `out` between `start` and `end`, unless that is nothing.
fn inner_part(out: &mut [u16], start: usize, end: i64) -> Option<&mut [u16]> {
    let end = usize::try_from(end).ok()?.min(out.len());
    (start < end).then(|| &mut out[start..end])
}
