//! Halving and doubling of 8-bit pictures, down and across in one pass.
//!
//! These are the commonest scalings: a tile of a two by two grid is halved, and 4:2:0 chroma is
//! doubled for an RGB canvas. Their weights down times their weights across are usually whole
//! 128ths. A byte times such a weight is a sample already, so nothing is rounded, and x86 has one
//! instruction that multiplies pairs of bytes and adds them.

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
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Doubling {
    /// The bytes from one sample to the next: 1 or 2.
    pub step: usize,
    /// How many samples later an odd output's taps start than those of the even one before it.
    pub odd_shift: usize,
}

/// A row of a doubling that has not been worked out yet, for a kernel that uses it straight away.
#[derive(Clone, Copy)]
pub(super) struct DoubledRow<'a> {
    /// Each from the picture's first column.
    pub rows: [ByteRow<'a>; 2],
    pub columns: DoubledColumns,
}

/// Where the taps of such a row lie across the picture.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct DoubledColumns {
    pub doubling: Doubling,
    source_width: i64,
    /// The column of the first output's first tap.
    first_column: i64,
}

/// How the taps of some outputs reach past the picture's sides, in bytes of their window.
pub(super) struct Overhang {
    /// How far before the window's start the first tap is.
    pub before: u8,
    /// Where the picture's last sample is.
    pub last: u8,
}

// Only the kernels for x86 use these.
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
impl DoubledColumns {
    /// The column of the first tap of an even output.
    #[inline(always)]
    fn column_of(self, x: usize) -> i64 {
        self.first_column + (x / 2) as i64
    }

    /// The column of the last tap of the outputs before an even `end`.
    #[inline(always)]
    fn last_column(self, end: usize) -> i64 {
        self.column_of(end) + self.doubling.odd_shift as i64
    }

    /// Whether no tap of this even number of outputs is more than a column outside the picture.
    #[inline(always)]
    pub fn cover(self, outputs: usize) -> bool {
        self.first_column >= -1 && self.last_column(outputs) <= self.source_width
    }

    /// The byte of a row at which the taps of the outputs from an even `x` on begin.
    #[inline(always)]
    pub fn window_start(self, x: usize) -> usize {
        self.column_of(x).max(0) as usize * self.doubling.step
    }

    /// How many vectors of outputs from an even `x` on have all their taps inside the picture.
    #[inline(always)]
    pub fn vectors_inside(self, x: usize, lanes: usize) -> usize {
        if self.column_of(x) < 0 {
            return 0;
        }
        let columns_left = self.source_width - 1 - self.last_column(x);
        columns_left.max(0) as usize / (lanes / 2)
    }

    /// Where the picture's sides are, for the outputs from an even `x` on.
    #[inline(always)]
    pub fn overhang(self, x: usize) -> Overhang {
        let first = self.column_of(x);
        let in_bytes = |columns: i64| (columns * self.doubling.step as i64).clamp(0, 255) as u8;
        Overhang {
            before: in_bytes(-first),
            last: in_bytes(self.source_width - 1 - first.max(0)),
        }
    }
}

/// What one output row is made from.
pub(super) struct SinglePass<'a> {
    pub taps: TapsDown<'a>,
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

    /// The row as a doubling of bytes, if it is one.
    #[inline(always)]
    pub fn doubled_row(&self, ratio: ExactRatio) -> Option<DoubledRow<'a>> {
        let step = self.taps.source.step;
        let ExactRatio::Double { weights, odd_shift } = ratio else {
            return None;
        };
        if !self.taps.source.is_8_bit() || step > 2 {
            return None;
        }
        Some(DoubledRow {
            rows: self.rows(weights)?,
            columns: DoubledColumns {
                doubling: Doubling { step, odd_shift },
                source_width: self.source_width,
                first_column: self.first_column,
            },
        })
    }

    /// The source rows, unless there are more than `ROWS` or a weight is not in whole 128ths.
    #[inline(always)]
    fn rows<const ROWS: usize>(&self, across: [u16; 4]) -> Option<[ByteRow<'a>; ROWS]> {
        let taps = &self.taps;
        if taps.weights.len() > ROWS {
            return None;
        }
        // This runs for every row, and plain loops are several times faster here than `map`.
        let mut rows = [ByteRow {
            bytes: &[],
            negated_weights: [0; 4],
        }; ROWS];
        let mut all_products = 0_u32;
        for (tap, row) in rows.iter_mut().enumerate() {
            row.bytes = taps.source.samples_from(taps.row(tap));
            for (negated, weight) in row.negated_weights.iter_mut().zip(across) {
                let product = u32::from(taps.weight(tap)) * u32::from(weight);
                *negated = ((product >> SURPLUS_BITS) as i8).wrapping_neg();
                all_products |= product;
            }
        }
        all_products
            .is_multiple_of(1 << SURPLUS_BITS)
            .then_some(rows)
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
