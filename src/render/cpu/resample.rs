//! One component of a picture, resampled a row at a time: first down, then across.
//!
//! The pass down mixes a few source rows into one *line* of samples. The pass across filters that
//! line to the output's width.

use std::array::from_fn;

use super::component::{ComponentRows, with_constant_step};
use super::fixed::ACROSS_ONE;
use super::kernels::{self, Output, WeightedRow};
use super::plan::{Across, ExactRatio, Filter, Plan};
use super::single_pass::{DoubledRow, SinglePass};
use crate::Size;
use crate::render::sampling::Axis;

/// How many samples a kernel may read past the end of a line.
const LINE_PADDING: usize = 64;

/// Each product of 16 bits is rounded down. Over more rows than this the error would show, so they
/// are summed in 32 bits.
const MAX_16_BIT_ROWS: usize = 16;

/// A resampler's plan and rows, kept between uses.
#[derive(Default)]
pub(super) struct ResamplerMemory {
    plan: Plan,
    /// The result of the pass down, and then [`LINE_PADDING`].
    padded_line: Vec<u16>,
    /// The sums of a pass down over many rows. They are all zero between passes.
    sums: Vec<u32>,
}

pub(super) struct Resampler<'a> {
    source: ComponentRows<'a>,
    source_width: i64,
    source_height: i64,
    output_width: usize,
    memory: &'a mut ResamplerMemory,
}

/// The source rows that one output row is mixed from.
#[derive(Clone, Copy)]
pub(super) struct TapsDown<'a> {
    pub source: ComponentRows<'a>,
    source_height: i64,
    /// The row of the first tap, which may be outside the picture.
    top: i64,
    pub weights: &'a [u16],
}

impl<'a> TapsDown<'a> {
    /// Those of output row `y`.
    fn new(source: ComponentRows<'a>, source_height: i64, plan: &'a Plan, y: usize) -> Self {
        let (top, weights) = plan.taps_down(y);
        Self {
            source,
            source_height,
            top,
            weights,
        }
    }

    /// The source row of a tap. The picture's edges repeat.
    ///
    /// A kernel has a fixed number of taps, so it may ask for more than there are. Those get the
    /// last tap's row, and no weight.
    pub fn row(&self, tap: usize) -> usize {
        let tap = tap.min(self.weights.len() - 1);
        (self.top + tap as i64).clamp(0, self.source_height - 1) as usize
    }

    pub fn weight(&self, tap: usize) -> u16 {
        self.weights.get(tap).copied().unwrap_or(0)
    }

    /// Mixes the rows into `out`, beginning at a source column.
    fn mix(&self, column: usize, sums: &mut [u32], out: &mut [u16]) {
        with_constant_step!(self.source.step, mix_down(self, column, sums, out));
    }
}

impl<'a> Resampler<'a> {
    /// A resampler that makes a picture of `size`, which must not be empty.
    pub fn new(
        source: ComponentRows<'a>,
        axes: [Axis; 2],
        size: Size,
        filter: Filter,
        memory: &'a mut ResamplerMemory,
    ) -> Self {
        memory.plan.prepare(axes, size, filter);
        let line_length = memory.plan.line_length;
        memory.padded_line.resize(line_length + LINE_PADDING, 0);
        memory.sums.resize(line_length, 0);

        let [across, down] = axes;
        Self {
            source,
            source_width: across.length.into(),
            source_height: down.length.into(),
            output_width: size.width as usize,
            memory,
        }
    }

    /// Output row `y` as it lies in the source, if it is there byte for byte.
    pub fn stored_row(&self, y: usize) -> Option<&'a [u8]> {
        let plan = &self.memory.plan;
        let (top, weights) = plan.taps_down(y);
        if self.source.step != 1 || weights.len() != 1 || self.needs_pass_across() {
            return None;
        }
        let row = top.clamp(0, self.source_height - 1) as usize;
        let pixels = self.source.pixels_from(plan.first_column as usize, row);
        Some(&pixels[..self.output_width])
    }

    /// Output row `y` as a doubling of the source's bytes, if it is one.
    #[inline(always)]
    pub fn doubled_row(&self, y: usize) -> Option<DoubledRow<'_>> {
        let plan = &self.memory.plan;
        let Across::Exact(ratio) = plan.across else {
            return None;
        };
        let single_pass = SinglePass {
            taps: TapsDown::new(self.source, self.source_height, plan, y),
            source_width: self.source_width,
            first_column: plan.first_column,
        };
        single_pass.doubled_row(ratio)
    }

    /// False if the output's columns are just some of the source's.
    fn needs_pass_across(&self) -> bool {
        let plan = &self.memory.plan;
        let max_first_column = self.source_width - self.output_width as i64;
        let is_inside = (0..=max_first_column).contains(&plan.first_column);
        !(matches!(plan.across, Across::Copy) && is_inside)
    }

    /// Writes output row `y`. `out` has room for an even number of samples.
    pub fn read_row(&mut self, y: usize, out: &mut [u16]) {
        let needs_pass_across = self.needs_pass_across();
        let width = self.output_width;
        let ResamplerMemory {
            plan,
            padded_line,
            sums,
        } = &mut *self.memory;
        let taps = TapsDown::new(self.source, self.source_height, plan, y);

        if !needs_pass_across {
            taps.mix(plan.first_column as usize, sums, &mut out[..width]);
            return;
        }

        if let Across::Exact(ratio) = plan.across {
            let single_pass = SinglePass {
                taps,
                source_width: self.source_width,
                first_column: plan.first_column,
            };
            if single_pass.try_row(ratio, &mut out[..width]) {
                return;
            }
        }

        let line = &mut padded_line[..plan.line_length];
        fill_line(&taps, plan.first_column, self.source_width, sums, line);
        filter_across(plan, padded_line, width, out);
    }
}

/// The pass down, for a line that begins at `first_column` and may reach past the picture's sides.
fn fill_line(
    taps: &TapsDown<'_>,
    first_column: i64,
    source_width: i64,
    sums: &mut [u32],
    line: &mut [u16],
) {
    // Mix the columns that exist. A line that is wholly outside the picture gets the nearest one.
    let last_column = first_column + line.len() as i64 - 1;
    let first_inside = first_column.clamp(0, source_width - 1);
    let last_inside = last_column.clamp(0, source_width - 1);
    let start = ((first_inside - first_column).max(0) as usize).min(line.len() - 1);
    let end = start + (last_inside - first_inside) as usize + 1;
    taps.mix(first_inside as usize, sums, &mut line[start..end]);

    // Repeat the edges over the rest, so that the pass across need not know of them.
    let left_edge = line[start];
    let right_edge = line[end - 1];
    line[..start].fill(left_edge);
    line[end..].fill(right_edge);
}

/// Mixes rows with the kernel that suits their number.
fn mix_down<const STEP: usize>(
    taps: &TapsDown<'_>,
    column: usize,
    sums: &mut [u32],
    out: &mut [u16],
) {
    let shifts = taps.source.shifts;
    let tap_count = taps.weights.len();
    let row = |tap: usize| WeightedRow {
        pixels: taps.source.pixels_from(column, taps.row(tap)),
        weight: taps.weight(tap),
    };

    match tap_count {
        1 => kernels::load::<STEP>(row(0).pixels, shifts, out),
        2 => kernels::mix_rows::<STEP, 2>(from_fn(row), shifts, Output::Replace, out),
        // Planar video that shrinks by up to three takes one pass, with no tap to spare.
        3 if STEP == 1 => kernels::mix_rows::<1, 3>(from_fn(row), shifts, Output::Replace, out),
        5 if STEP == 1 => kernels::mix_rows::<1, 5>(from_fn(row), shifts, Output::Replace, out),
        6 if STEP == 1 => kernels::mix_rows::<1, 6>(from_fn(row), shifts, Output::Replace, out),
        ..=MAX_16_BIT_ROWS => {
            let mut output = Output::Replace;
            for first_tap in (0..tap_count).step_by(4) {
                let rows = from_fn(|tap| row(first_tap + tap));
                kernels::mix_rows::<STEP, 4>(rows, shifts, output, out);
                output = Output::Add;
            }
        }
        _ => {
            let sums = &mut sums[..out.len()];
            for tap in 0..tap_count {
                kernels::add_row::<STEP>(row(tap), shifts, sums);
            }
            kernels::take_sums(sums, out);
        }
    }
}

/// The pass across, which writes `width` samples, or one more if doubling to an odd width.
fn filter_across(plan: &Plan, padded_line: &[u16], width: usize, out: &mut [u16]) {
    let line = &padded_line[..plan.line_length];
    match plan.across {
        Across::Copy => out[..width].copy_from_slice(line),
        Across::Exact(ExactRatio::Half(weights)) => {
            // This kernel's weights have 16 bits of fraction, not 14.
            let weights = weights.map(|weight| weight.saturating_mul(4));
            kernels::halve(line, weights, &mut out[..width]);
        }
        Across::Exact(ExactRatio::Double { weights, odd_shift }) => {
            // An output's second weight is how far it lies from its first tap towards its second.
            // With 15 bits of fraction, an `i16` holds only just less than 1.
            let [_, even, _, odd] = weights;
            let fractions = [even, odd].map(|weight| weight.min(ACROSS_ONE - 1) as i16 * 2);
            let pairs = &mut out.as_chunks_mut().0[..width.div_ceil(2)];
            kernels::double([line, &line[odd_shift..]], fractions, pairs);
        }
        Across::General => {
            kernels::filter(padded_line, &plan.starts, &plan.groups, &mut out[..width]);
        }
    }
}
