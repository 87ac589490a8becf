//! The taps of a resampling, worked out once and kept for as long as the same one is asked for.
//!
//! Each output sample is a weighted sum of a few neighbouring source samples, which are its *taps*.

use std::ops::Range;

use super::fixed::{ACROSS_ONE, DOWN_ONE};
use crate::Size;
use crate::render::sampling::Axis;

/// The general filter across takes its taps in groups of this many.
pub(super) const GROUP_TAPS: usize = 4;

/// One output's weights for one group of taps.
pub(super) type WeightGroup = [i16; GROUP_TAPS];

/// A tap that is this near to the filter's edge would have no weight, and is left out.
const EDGE_TOLERANCE: f64 = 1e-6;

/// How the weight of a tap falls with its distance from the output's centre.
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
    /// The distance, in source samples, at which the triangle's weight reaches zero.
    pub fn radius(self, axis: Axis) -> f64 {
        match self {
            Self::Smooth | Self::Sharp => axis.scale.abs().max(1.0),
            Self::Bilinear => 1.0,
        }
    }

    /// Finds the taps of an output sample, and returns the index of the first in the source.
    ///
    /// Their weights are left in `weights`, and add up to exactly `one`.
    fn find_taps(self, axis: Axis, output: usize, one: u16, weights: &mut Vec<u16>) -> i64 {
        let centre = axis.scale * output as f64 + axis.offset;
        weights.clear();
        if self == Self::Sharp && axis.scale.abs() < 1.0 {
            weights.push(one);
            return (centre + 0.5).floor() as i64;
        }

        let radius = self.radius(axis);
        let first = (centre - radius + EDGE_TOLERANCE).ceil() as i64;
        let last = (centre + radius - EDGE_TOLERANCE).floor() as i64;
        let triangle = |tap: i64| radius - (tap as f64 - centre).abs();
        let total: f64 = (first..=last).map(triangle).sum();

        // Rounding the running sum, and not each weight, keeps the total exact. So a flat colour
        // stays the same.
        let mut exact_sum = 0.0;
        let mut given_sum = 0;
        for tap in first..=last {
            exact_sum += triangle(tap) * f64::from(one) / total;
            let rounded_sum = (exact_sum + 0.5) as u32;
            weights.push((rounded_sum - given_sum) as u16);
            given_sum = rounded_sum;
        }
        first
    }
}

/// The method of the pass across.
#[derive(Default, Clone, Copy)]
pub(super) enum Across {
    /// Each output is one source sample.
    #[default]
    Copy,
    /// The weights repeat, so no table is needed.
    Exact(ExactRatio),
    /// Each output has its own taps, in [`Plan::starts`] and [`Plan::groups`].
    General,
}

/// The weights across of a scaling by exactly two.
#[derive(Clone, Copy)]
pub(super) enum ExactRatio {
    /// Every output has these four weights, and starts two samples after the one before.
    Half([u16; 4]),
    /// Every output has two taps, and each pair of outputs starts one sample after the pair before.
    Double {
        /// The two weights of an even output, then the two of an odd one.
        weights: [u16; 4],
        /// How many samples later the odd output's taps start than the even one's: 0 or 1.
        odd_shift: usize,
    },
}

/// The taps of one output row.
struct RowTaps {
    /// The first source row, which is negative where the filter reaches past the top.
    top: i64,
    /// Where the weights are in [`Plan::row_weights`].
    weights: Range<usize>,
}

/// All that a plan depends on.
#[derive(Clone, Copy, PartialEq)]
struct PlanKey {
    axes: [Axis; 2],
    size: Size,
    filter: Filter,
}

/// The taps that resample one component.
#[derive(Default)]
pub(super) struct Plan {
    made_for: Option<PlanKey>,
    pub across: Across,
    /// The first source column that is read. It is negative where the filter reaches past the edge.
    pub first_column: i64,
    /// How many source columns are read. One row of them is called a *line*.
    pub line_length: usize,
    /// For [`Across::General`]: where each output's taps start in the line.
    pub starts: Vec<u32>,
    /// For [`Across::General`]: the first group of weights of every output, then the second group
    /// of every output, and so on. In this order a vector loads those of neighbouring outputs.
    pub groups: Vec<WeightGroup>,
    rows: Vec<RowTaps>,
    row_weights: Vec<u16>,
}

impl Plan {
    /// Makes this the plan for an output of `size`, unless it is that already.
    pub fn prepare(&mut self, axes: [Axis; 2], size: Size, filter: Filter) {
        let key = Some(PlanKey { axes, size, filter });
        if self.made_for == key {
            return;
        }
        self.made_for = key;

        let [across, down] = axes;
        log::trace!("planning {filter:?} resampling to {size}: {across:?}, {down:?}");
        self.prepare_across(across, size.width as usize, filter);
        self.prepare_down(down, size.height as usize, filter);
    }

    /// The first source row of output row `y`, and the weights of the rows from there on.
    pub fn taps_down(&self, y: usize) -> (i64, &[u16]) {
        let taps = &self.rows[y];
        (taps.top, &self.row_weights[taps.weights.clone()])
    }

    fn prepare_down(&mut self, axis: Axis, height: usize, filter: Filter) {
        self.rows.clear();
        self.row_weights.clear();
        let mut weights = Vec::new();
        for y in 0..height {
            let top = filter.find_taps(axis, y, DOWN_ONE, &mut weights);
            let start = self.row_weights.len();
            self.row_weights.extend(&weights);
            self.rows.push(RowTaps {
                top,
                weights: start..self.row_weights.len(),
            });
        }
    }

    fn prepare_across(&mut self, axis: Axis, width: usize, filter: Filter) {
        // Where an output's taps start, and its first four weights.
        let taps_of = |output: usize| {
            let mut weights = Vec::new();
            let start = filter.find_taps(axis, output, ACROSS_ONE, &mut weights);
            let first_four = [0, 1, 2, 3].map(|tap| weights.get(tap).copied().unwrap_or(0));
            (start, first_four)
        };
        let (start, weights) = taps_of(0);
        self.first_column = start;

        if axis.scale == 1.0 && weights[0] == ACROSS_ONE {
            self.across = Across::Copy;
            self.line_length = width;
        } else if axis.scale == 2.0 {
            self.across = Across::Exact(ExactRatio::Half(weights));
            // The last output's four taps reach two samples past its own pair.
            self.line_length = 2 * width + 2;
        } else if axis.scale == 0.5 {
            let (odd_start, odd_weights) = taps_of(1);
            self.across = Across::Exact(ExactRatio::Double {
                weights: [weights[0], weights[1], odd_weights[0], odd_weights[1]],
                odd_shift: (odd_start - start) as usize,
            });
            // There is one more for an odd width, one for the shift and one for the second tap.
            self.line_length = width / 2 + 3;
        } else {
            // In a mirrored picture, the last output has the leftmost taps.
            let (last_start, _) = taps_of(width - 1);
            self.first_column = start.min(last_start);
            self.prepare_general(axis, width, filter);
        }
    }

    /// Fills the tables of the general filter.
    fn prepare_general(&mut self, axis: Axis, width: usize, filter: Filter) {
        let max_taps = (2.0 * filter.radius(axis)).ceil() as usize;
        let group_count = max_taps.div_ceil(GROUP_TAPS);
        self.starts.clear();
        self.groups.clear();
        self.groups.resize(group_count * width, [0; GROUP_TAPS]);

        let mut weights = Vec::new();
        for output in 0..width {
            let start = filter.find_taps(axis, output, ACROSS_ONE, &mut weights);
            self.starts.push((start - self.first_column) as u32);
            for (tap, &weight) in weights.iter().enumerate() {
                let group = tap / GROUP_TAPS;
                self.groups[group * width + output][tap % GROUP_TAPS] = weight as i16;
            }
        }

        let rightmost_start = self.starts[0].max(self.starts[width - 1]) as usize;
        self.across = Across::General;
        self.line_length = rightmost_start + GROUP_TAPS * group_count;
    }
}
