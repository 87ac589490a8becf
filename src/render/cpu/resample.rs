//! One component of a picture, resampled a row at a time: first down, then across.

use super::exact::{self, Ratio};
use super::kernels::{self, Pick};
use super::plan::{Across, Filter, Plan};
use crate::Size;
use crate::frame::VideoFrame;
use crate::render::sampling::Axis;

/// Calls a function whose first constant is the bytes from one sample to the next.
macro_rules! by_step {
    ($step:expr, $function:ident, $($argument:expr),*) => {
        match $step {
            1 => $function::<1>($($argument),*),
            2 => $function::<2>($($argument),*),
            3 => $function::<3>($($argument),*),
            4 => $function::<4>($($argument),*),
            6 => $function::<6>($($argument),*),
            _ => $function::<8>($($argument),*),
        }
    };
}

/// Rows of pixels that hold a component.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    data: &'a [u8],
    stride: usize,
    step: usize,
    pick: Pick,
}

impl<'a> Rows<'a> {
    /// A frame's component, copied into `scratch` with rows and columns swapped if its orientation asks for that.
    pub fn of(frame: &'a VideoFrame, index: usize, scratch: &'a mut Vec<u8>) -> Option<Self> {
        let format = frame.format();
        let component = format.pixels.components[index]?;
        let plane = frame.plane(component.plane.into());
        let pick = Pick {
            down: 8 * u32::from(component.offset),
            up: 16 - format.pixels.top_bit(),
        };
        let stored = Self {
            data: plane.data,
            stride: plane.stride,
            step: component.step.into(),
            pick,
        };
        if !format.orientation.transposes() {
            return Some(stored);
        }
        let size = format.pixels.component_size(index, format.size);
        let (width, height) = (size.width as usize, size.height as usize);
        scratch.resize(width * height * stored.step, 0);
        by_step!(stored.step, transpose, stored, width, height, scratch);
        Some(Self {
            data: scratch,
            stride: height * stored.step,
            ..stored
        })
    }

    /// The bytes from one sample to the next, if a sample is a byte.
    pub fn byte_step(&self) -> Option<usize> {
        (self.pick.up == 8).then_some(self.step)
    }

    /// From the first of such samples in a row to the picture's end.
    pub fn bytes(&self, y: usize) -> &'a [u8] {
        &self.row(y, 0)[self.pick.down as usize / 8..]
    }

    fn row(&self, y: usize, first: usize) -> &'a [u8] {
        &self.data[y * self.stride + first * self.step..]
    }
}

fn transpose<const STEP: usize>(from: Rows<'_>, width: usize, height: usize, to: &mut [u8]) {
    // Bands of rows keep both sides within the cache.
    const BAND: usize = 32;
    let to = to.as_chunks_mut::<STEP>().0;
    for top in (0..height).step_by(BAND) {
        let rows: [_; BAND] =
            std::array::from_fn(|n| &from.row((top + n).min(height - 1), 0).as_chunks().0[..width]);
        for (x, column) in to.chunks_exact_mut(height).enumerate() {
            column[top..]
                .iter_mut()
                .zip(&rows)
                .for_each(|(pixel, row)| *pixel = row[x]);
        }
    }
}

/// What a kernel may read past the samples of a line.
const SLACK: usize = 64;

/// A resampler's plan and rows, kept between uses.
#[derive(Default)]
pub(super) struct Workspace {
    plan: Plan,
    /// A source row after the pass down.
    line: Vec<u16>,
    sums: Vec<u32>,
}

pub(super) struct Resampler<'a> {
    rows: Rows<'a>,
    /// The source's samples across and down.
    lengths: [i64; 2],
    width: usize,
    work: &'a mut Workspace,
}

impl<'a> Resampler<'a> {
    /// Makes a picture of this size, which is not empty.
    pub fn new(
        rows: Rows<'a>,
        axes: [Axis; 2],
        size: Size,
        filter: Filter,
        work: &'a mut Workspace,
    ) -> Self {
        work.plan.prepare(axes, size, filter);
        work.line.resize(work.plan.length + SLACK, 0);
        work.sums.resize(work.plan.length, 0);
        Self {
            rows,
            lengths: axes.map(|axis| axis.length.into()),
            width: size.width as usize,
            work,
        }
    }

    /// Output row `y` as it lies in the source, if it is there byte for byte.
    pub fn verbatim(&self, y: usize) -> Option<&'a [u8]> {
        let (top, weights) = self.work.plan.down(y);
        let row = || {
            self.rows.row(
                top.clamp(0, self.lengths[1] - 1) as usize,
                self.work.plan.first as usize,
            )
        };
        (self.rows.step == 1 && weights.len() == 1 && self.copies()).then(|| &row()[..self.width])
    }

    fn copies(&self) -> bool {
        let Plan { across, first, .. } = self.work.plan;
        matches!(across, Across::Copy) && (0..=self.lengths[0] - self.width as i64).contains(&first)
    }

    /// Writes output row `y`. `out` has room for an even number of samples.
    pub fn row(&mut self, y: usize, out: &mut [u16]) {
        let (copies, rows, [length, height], width) =
            (self.copies(), self.rows, self.lengths, self.width);
        let Workspace {
            plan,
            line: padded,
            sums,
        } = &mut *self.work;
        let ((top, weights), first) = (plan.down(y), plan.first);
        let row = &|n: usize| (top + n as i64).clamp(0, height - 1) as usize;
        if let Across::Exact(ratio) = plan.across
            && (exact::Job {
                rows,
                length,
                first,
                row,
                down: weights,
            })
            .run(ratio, &mut out[..width])
        {
            return;
        }
        let mut down = |first: i64, out: &mut [u16]| {
            by_step!(
                rows.step,
                pass_down,
                &|n| rows.row(row(n), first as usize),
                weights,
                rows.pick,
                sums,
                out
            );
        };
        if copies {
            return down(first, &mut out[..width]);
        }
        let line = &mut padded[..plan.length];
        let (from, to) = (
            first.clamp(0, length - 1),
            (first + line.len() as i64 - 1).clamp(0, length - 1),
        );
        let start = ((from - first).max(0) as usize).min(line.len() - 1);
        let end = start + (to - from) as usize + 1;
        down(from, &mut line[start..end]);
        let (left, right) = (line[start], line[end - 1]);
        line[..start].fill(left);
        line[end..].fill(right);

        match plan.across {
            Across::Copy => out[..width].copy_from_slice(line),
            Across::Exact(Ratio::Half(weights)) => {
                kernels::halve(
                    line,
                    weights.map(|weight| weight.saturating_mul(4)),
                    &mut out[..width],
                );
            }
            Across::Exact(Ratio::Double(later, [_, even, _, odd])) => {
                let fractions = [even, odd].map(|weight| weight.min(16383) as i16 * 2);
                kernels::double(
                    [line, &line[later..]],
                    fractions,
                    &mut out.as_chunks_mut().0[..width.div_ceil(2)],
                );
            }
            Across::Any => kernels::filter(padded, &plan.starts, &plan.groups, &mut out[..width]),
        }
    }
}

fn pass_down<'a, const STEP: usize>(
    row: &dyn Fn(usize) -> &'a [u8],
    weights: &[u16],
    pick: Pick,
    sums: &mut [u32],
    out: &mut [u16],
) {
    let tap = |n: usize| {
        (
            row(n.min(weights.len() - 1)),
            weights.get(n).copied().unwrap_or(0),
        )
    };
    match weights.len() {
        1 => kernels::widen::<STEP>(row(0), pick, out),
        2 => kernels::mix_rows::<STEP, 2>([0, 1].map(tap), pick, false, out),
        5 | 6 if STEP == 1 => kernels::mix_rows::<1, 6>(std::array::from_fn(tap), pick, false, out),
        ..=16 => {
            for first in (0..weights.len()).step_by(4) {
                kernels::mix_rows::<STEP, 4>(
                    [0, 1, 2, 3].map(|n| tap(first + n)),
                    pick,
                    first > 0,
                    out,
                );
            }
        }
        _ => {
            let sums = &mut sums[..out.len()];
            weights
                .iter()
                .enumerate()
                .for_each(|(n, &weight)| kernels::add_row::<STEP>(row(n), weight, pick, sums));
            kernels::take_sums(sums, 16, out);
        }
    }
}
