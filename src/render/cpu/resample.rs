//! One component of a picture, resampled a row at a time: first down, then across.

use super::kernels::{self, Pick};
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
        let pick = Pick { down: 8 * u32::from(component.offset), up: 16 - format.pixels.top_bit() };
        let stored = Self { data: plane.data, stride: plane.stride, step: component.step.into(), pick };
        if !format.orientation.transposes() {
            return Some(stored);
        }
        let size = format.pixels.component_size(index, format.size);
        let (width, height) = (size.width as usize, size.height as usize);
        scratch.resize(width * height * stored.step, 0);
        by_step!(stored.step, transpose, stored, width, height, scratch);
        Some(Self { data: scratch, stride: height * stored.step, ..stored })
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
        let rows: [_; BAND] = std::array::from_fn(|n| &from.row((top + n).min(height - 1), 0).as_chunks().0[..width]);
        for (x, column) in to.chunks_exact_mut(height).enumerate() {
            column[top..].iter_mut().zip(&rows).for_each(|(pixel, row)| *pixel = row[x]);
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Filter {
    /// A triangle that widens when shrinking.
    Smooth,
    /// The same, but the nearest sample when enlarging.
    Sharp,
    /// A triangle that never widens.
    Bilinear,
}

impl Filter {
    pub fn radius(self, axis: Axis) -> f64 {
        if self == Self::Bilinear { 1.0 } else { axis.scale.abs().max(1.0) }
    }
}

/// Finds the taps of output sample `n`: returns the first, and leaves their weights, which add up to `one`.
fn taps(axis: Axis, n: usize, filter: Filter, one: f64, weights: &mut Vec<u16>) -> i64 {
    let centre = axis.scale * n as f64 + axis.offset;
    weights.clear();
    if filter == Filter::Sharp && axis.scale.abs() < 1.0 {
        weights.push(one as u16);
        return (centre + 0.5).floor() as i64;
    }
    let radius = filter.radius(axis);
    let taps = (centre - radius + 1e-6).ceil() as i64..=(centre + radius - 1e-6).floor() as i64;
    let weight = |tap: i64| radius - (tap as f64 - centre).abs();
    let total: f64 = taps.clone().map(weight).sum();
    let (mut exact, mut given) = (0.0, 0);
    for tap in taps.clone() {
        exact += weight(tap) * one / total;
        let rounded = (exact + 0.5) as u32;
        weights.push((rounded - given) as u16);
        given = rounded;
    }
    *taps.start()
}

#[derive(Default)]
enum Across {
    #[default]
    Copy,
    Halve([u16; 4]),
    /// How much later the odd outputs' taps start, and both fractions.
    Double(usize, [i16; 2]),
    Any,
}

/// A resampler's tables and rows, kept between uses for the sake of their memory.
#[derive(Default)]
pub(super) struct Workspace {
    across: Across,
    /// The source sample at the start of `line`; negative where the filter reaches past the edge.
    first: i64,
    /// A source row after the pass down.
    line: Vec<u16>,
    starts: Vec<u32>,
    /// For each group of four taps, every output's weights.
    groups: Vec<[i16; 4]>,
    weights: Vec<u16>,
    sums: Vec<u32>,
}

impl Workspace {
    fn plan(&mut self, axis: Axis, width: usize, filter: Filter) {
        let mut taps = |n, one| (taps(axis, n, filter, one, &mut self.weights), self.weights.clone());
        let (first, weights) = taps(0, 16384.0);
        let weight = |weights: &[u16], n: usize| weights.get(n).copied().unwrap_or(0);
        let (across, first, length) = if axis.scale == 1.0 && weights.len() == 1 {
            (Across::Copy, first, width)
        } else if axis.scale == 2.0 {
            (Across::Halve([0, 1, 2, 3].map(|n| weight(&weights, n).saturating_mul(4))), first, 2 * width + 2)
        } else if axis.scale == 0.5 {
            let (second, odd) = taps(1, 16384.0);
            let fractions = [&weights, &odd].map(|weights| weight(weights, 1).min(16383) as i16 * 2);
            (Across::Double((second - first) as usize, fractions), first, width / 2 + 3)
        } else {
            let first = first.min(taps(width - 1, 1.0).0);
            (Across::Any, first, self.tabulate(axis, width, filter, first))
        };
        (self.across, self.first) = (across, first);
        self.line.resize(length, 0);
        self.sums.clear();
        self.sums.resize(length.max(width), 0);
    }

    /// Fills the tables of the general filter, and returns the length of line that they read.
    fn tabulate(&mut self, axis: Axis, width: usize, filter: Filter, first: i64) -> usize {
        let groups = ((2.0 * filter.radius(axis)).ceil() as usize).div_ceil(4);
        self.starts.clear();
        self.groups.clear();
        self.groups.resize(groups * width, [0; 4]);
        for n in 0..width {
            self.starts.push((taps(axis, n, filter, 16384.0, &mut self.weights) - first) as u32);
            for (tap, &weight) in self.weights.iter().enumerate() {
                self.groups[tap / 4 * width + n][tap % 4] = weight as i16;
            }
        }
        self.starts[0].max(self.starts[width - 1]) as usize + 4 * groups
    }
}

pub(super) struct Resampler<'a> {
    rows: Rows<'a>,
    axes: [Axis; 2],
    width: usize,
    filter: Filter,
    /// The source row of output row 0, if rows go one to one.
    aligned_top: Option<i64>,
    work: &'a mut Workspace,
}

impl<'a> Resampler<'a> {
    /// Makes rows of `width` samples, which is at least 1.
    pub fn new(rows: Rows<'a>, axes: [Axis; 2], width: usize, filter: Filter, work: &'a mut Workspace) -> Self {
        work.plan(axes[0], width, filter);
        let top = taps(axes[1], 0, filter, 32768.0, &mut work.weights);
        let aligned_top = (axes[1].scale == 1.0 && work.weights.len() == 1).then_some(top);
        Self { rows, axes, width, filter, aligned_top, work }
    }

    /// Output row `y` as it lies in the source, if it is there byte for byte.
    pub fn verbatim(&self, y: usize) -> Option<&'a [u8]> {
        let y = (self.aligned_top? + y as i64).clamp(0, i64::from(self.axes[1].length) - 1) as usize;
        (self.rows.step == 1 && self.copies()).then(|| &self.rows.row(y, self.work.first as usize)[..self.width])
    }

    fn copies(&self) -> bool {
        let last_start = i64::from(self.axes[0].length) - self.width as i64;
        matches!(self.work.across, Across::Copy) && (0..=last_start).contains(&self.work.first)
    }

    /// Writes output row `y`. `out` has room for an even number of samples.
    pub fn row(&mut self, y: usize, out: &mut [u16]) {
        let copies = self.copies();
        let Self { rows, axes, width, filter, aligned_top, ref mut work } = *self;
        let top =
            aligned_top.map_or_else(|| taps(axes[1], y, filter, 32768.0, &mut work.weights), |top| top + y as i64);
        let last_row = i64::from(axes[1].length) - 1;
        let mut down = |first: i64, out: &mut [u16]| {
            let row = |n: usize| rows.row((top + n as i64).clamp(0, last_row) as usize, first as usize);
            by_step!(rows.step, pass_down, &row, &work.weights, rows.pick, &mut work.sums, out);
        };
        if copies {
            return down(work.first, &mut out[..width]);
        }
        let line = work.line.as_mut_slice();
        let last_column = i64::from(axes[0].length) - 1;
        let (from, to) = (work.first.clamp(0, last_column), (work.first + line.len() as i64 - 1).clamp(0, last_column));
        let start = ((from - work.first).max(0) as usize).min(line.len() - 1);
        let end = start + (to - from) as usize + 1;
        down(from, &mut line[start..end]);
        let (left, right) = (line[start], line[end - 1]);
        line[..start].fill(left);
        line[end..].fill(right);

        match work.across {
            Across::Copy => out[..width].copy_from_slice(line),
            Across::Halve(weights) => kernels::halve(line, weights, &mut out[..width]),
            Across::Double(later, fractions) => {
                kernels::double([line, &line[later..]], fractions, &mut out.as_chunks_mut().0[..width.div_ceil(2)]);
            }
            Across::Any => {
                for (group, weights) in work.groups.chunks_exact(width).enumerate() {
                    kernels::add_taps(&line[4 * group..], &work.starts, weights, &mut work.sums);
                }
                kernels::take_sums(&mut work.sums, 14, &mut out[..width]);
            }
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
    let tap = |n: usize| (row(n.min(weights.len() - 1)), weights.get(n).copied().unwrap_or(0));
    match weights.len() {
        1 => kernels::widen::<STEP>(row(0), pick, out),
        2 => kernels::mix_rows::<STEP, 2>([0, 1].map(tap), pick, false, out),
        ..=16 => {
            for first in (0..weights.len()).step_by(4) {
                kernels::mix_rows::<STEP, 4>([0, 1, 2, 3].map(|n| tap(first + n)), pick, first > 0, out);
            }
        }
        _ => {
            let sums = &mut sums[..out.len()];
            weights.iter().enumerate().for_each(|(n, &weight)| kernels::add_row::<STEP>(row(n), weight, pick, sums));
            kernels::take_sums(sums, 16, out);
        }
    }
}
