//! The taps of a resampling, worked out once and kept for as long as the same one is asked for.

use std::ops::Range;

use super::exact::Ratio;
use crate::Size;
use crate::render::sampling::Axis;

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
        if self == Self::Bilinear {
            1.0
        } else {
            axis.scale.abs().max(1.0)
        }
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

#[derive(Default, Clone, Copy)]
pub(super) enum Across {
    #[default]
    Copy,
    Exact(Ratio),
    Any,
}

#[derive(Default)]
pub(super) struct Plan {
    made_for: Option<([Axis; 2], Size, Filter)>,
    pub across: Across,
    /// The first source sample across that is read, negative where the filter reaches past the edge, and how many are.
    pub first: i64,
    pub length: usize,
    /// For [`Across::Any`]: where each output's taps start and, for each group of four taps, every output's weights.
    pub starts: Vec<u32>,
    pub groups: Vec<[i16; 4]>,
    /// For each output row, its first source row and where its weights are.
    rows: Vec<(i64, Range<usize>)>,
    weights: Vec<u16>,
}

impl Plan {
    pub fn prepare(&mut self, axes: [Axis; 2], size: Size, filter: Filter) {
        if self.made_for.replace((axes, size, filter)) == Some((axes, size, filter)) {
            return;
        }
        self.prepare_across(axes[0], size.width as usize, filter);
        self.rows.clear();
        self.weights.clear();
        let mut weights = Vec::new();
        for y in 0..size.height as usize {
            let top = taps(axes[1], y, filter, 32768.0, &mut weights);
            self.rows
                .push((top, self.weights.len()..self.weights.len() + weights.len()));
            self.weights.extend(&weights);
        }
    }

    /// The first source row of an output row, and the weights from there on, 32768 for 1.
    pub fn down(&self, y: usize) -> (i64, &[u16]) {
        let (top, place) = self.rows[y].clone();
        (top, &self.weights[place])
    }

    fn prepare_across(&mut self, axis: Axis, width: usize, filter: Filter) {
        let taps = |n: usize| {
            let mut weights = Vec::new();
            let first = taps(axis, n, filter, 16384.0, &mut weights);
            (
                first,
                [0, 1, 2, 3].map(|tap| weights.get(tap).copied().unwrap_or(0)),
            )
        };
        let (first, weights) = taps(0);
        (self.across, self.first, self.length) = if axis.scale == 1.0 && weights[0] == 16384 {
            (Across::Copy, first, width)
        } else if axis.scale == 2.0 {
            (Across::Exact(Ratio::Half(weights)), first, 2 * width + 2)
        } else if axis.scale == 0.5 {
            let (second, odd) = taps(1);
            let ratio = Ratio::Double(
                (second - first) as usize,
                [weights[0], weights[1], odd[0], odd[1]],
            );
            (Across::Exact(ratio), first, width / 2 + 3)
        } else {
            let first = first.min(taps(width - 1).0);
            (
                Across::Any,
                first,
                self.tabulate(axis, width, filter, first),
            )
        };
    }

    /// Fills the tables of the general filter, and returns the length of line that they read.
    fn tabulate(&mut self, axis: Axis, width: usize, filter: Filter, first: i64) -> usize {
        let (groups, mut weights) = (
            ((2.0 * filter.radius(axis)).ceil() as usize).div_ceil(4),
            Vec::new(),
        );
        self.starts.clear();
        self.groups.clear();
        self.groups.resize(groups * width, [0; 4]);
        for n in 0..width {
            self.starts
                .push((taps(axis, n, filter, 16384.0, &mut weights) - first) as u32);
            for (tap, &weight) in weights.iter().enumerate() {
                self.groups[tap / 4 * width + n][tap % 4] = weight as i16;
            }
        }
        self.starts[0].max(self.starts[width - 1]) as usize + 4 * groups
    }
}
