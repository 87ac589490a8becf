//! Finding one picture in another, where both were cut from the same view.

use super::clip::{Clip, Image, SIDE, sample};
use crate::align::correlate::dot;

/// Where the second picture lies in the first, whose sides are 1. A negative width mirrors it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct View {
    centre: [f32; 2],
    size: [f32; 2],
}

impl View {
    pub const SAME: Self = Self {
        centre: [0.5; 2],
        size: [1.0; 2],
    };

    /// The middles of `side` by `side` cells over what both pictures show, in the first and in the second.
    pub fn points(self, side: usize) -> Vec<[[f32; 2]; 2]> {
        let point = |n: usize| {
            let first = [0, 1].map(|axis| {
                let half = self.size[axis].abs() / 2.0;
                let (from, to) = (
                    (self.centre[axis] - half).max(0.0),
                    (self.centre[axis] + half).min(1.0),
                );
                from + (to - from) * ([n % side, n / side][axis] as f32 + 0.5) / side as f32
            });
            [
                first,
                [0, 1].map(|axis| 0.5 + (first[axis] - self.centre[axis]) / self.size[axis]),
            ]
        };
        (0..side * side).map(point).collect()
    }
}

/// Detail at an even contrast, which grading does not change.
fn detail(image: &Image) -> Image {
    let around = |image: &Image| -> Image {
        std::array::from_fn(|at| {
            let near = |centre: usize| centre.saturating_sub(2)..SIDE.min(centre + 3);
            let (rows, columns) = (near(at / SIDE), near(at % SIDE));
            let count = (rows.len() * columns.len()) as f32;
            rows.flat_map(|y| &image[y * SIDE..][columns.clone()])
                .sum::<f32>()
                / count
        })
    };
    let mean = around(image);
    let detail: Image = std::array::from_fn(|at| image[at] - mean[at]);
    let contrast = around(&detail.map(f32::abs));
    std::array::from_fn(|at| detail[at] / (contrast[at] + 1.5))
}

/// Pairs of pictures that show the same moments if a shift is right.
pub(super) struct Moments(Vec<[Image; 2]>);

impl Moments {
    /// `times` are the second clip's.
    pub fn new([first, second]: [&Clip; 2], offset: f64, times: &[f64]) -> Self {
        Self(
            times
                .iter()
                .map(|time| [detail(&first.at(time + offset)), detail(&second.at(*time))])
                .collect(),
        )
    }

    /// The correlation of what they share under a view.
    fn likeness(&self, view: View) -> f32 {
        let (points, mut sums) = (view.points(24), [0.0_f32, 1e-6, 1e-6]);
        for ([first, second], [here, there]) in self
            .0
            .iter()
            .flat_map(|pair| points.iter().map(move |it| (pair, it)))
        {
            let (a, b) = (sample(first, *here), sample(second, *there));
            sums = [sums[0] + a * b, sums[1] + a * a, sums[2] + b * b];
        }
        sums[0] / (sums[1] * sums[2]).sqrt()
    }

    /// The best whole-pixel place for the second picture at one size, where at least 60% of each side is shared.
    fn slide(&self, size: [f32; 2]) -> (f32, View) {
        let [width, height] = size.map(|side| ((side.abs() * SIDE as f32).round() as usize).max(1));
        // The pictures are interleaved pixel by pixel, so that a row of all of them is one product.
        let (depth, flip) = (self.0.len(), size[0].signum());
        let point = |at: usize| {
            [
                0.5 + flip * (((at % width) as f32 + 0.5) / width as f32 - 0.5),
                ((at / width) as f32 + 0.5) / height as f32,
            ]
        };
        let first: Vec<_> = (0..SIDE * SIDE)
            .flat_map(|at| self.0.iter().map(move |pair| pair[0][at]))
            .collect();
        let second: Vec<_> = (0..width * height)
            .flat_map(|at| self.0.iter().map(move |pair| sample(&pair[1], point(at))))
            .collect();
        let places = |length: usize| {
            let least = (length.min(SIDE) * 3 / 5) as i32;
            (least - length as i32..=SIDE as i32 - least)
                .map(move |at| (at, at.max(0)..(SIDE as i32).min(at + length as i32)))
        };
        let mut best = (f32::MIN, View::SAME);
        for ((top, rows), (left, columns)) in
            places(height).flat_map(|down| places(width).map(move |it| (down.clone(), it)))
        {
            let row = |y: i32| {
                let own = &first[(y as usize * SIDE + columns.start as usize) * depth..]
                    [..columns.len() * depth];
                dot(
                    own,
                    &second
                        [((y - top) as usize * width + (columns.start - left) as usize) * depth..],
                )
            };
            let score =
                rows.clone().map(row).sum::<f32>() / ((rows.len() * columns.len()) as f32).sqrt();
            if score > best.0 {
                let centre = [(left, width), (top, height)]
                    .map(|(at, side)| (at as f32 + side as f32 / 2.0) / SIDE as f32);
                best = (
                    score,
                    View {
                        centre,
                        size: [
                            flip * width as f32 / SIDE as f32,
                            height as f32 / SIDE as f32,
                        ],
                    },
                );
            }
        }
        best
    }

    /// The best view at any scale from a half to twice, mirrored or not. `shape` is the second picture's aspect over
    /// the first's.
    pub fn search(&self, shape: f32) -> (f32, View) {
        let heights = (-8..=8).map(|step| 2_f32.powf(step as f32 / 8.0));
        let sizes = heights
            .map(|height| [(height * shape).clamp(0.25, 4.0), height])
            .chain([[1.0; 2]]);
        let mut found: Vec<_> = sizes
            .flat_map(|[x, y]| [[x, y], [-x, y]])
            .map(|size| self.slide(size))
            .collect();
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        found[..3]
            .iter()
            .map(|(_, view)| self.refine(*view))
            .fold((f32::MIN, View::SAME), |a, b| if b.0 > a.0 { b } else { a })
    }

    /// The best view near this one, and its likeness.
    pub fn refine(&self, view: View) -> (f32, View) {
        let mut best = (self.likeness(view), view);
        for step in [1.0, 1.0, 0.5, 0.5, 0.25, 0.25, 0.125].map(|pixels| pixels / SIDE as f32) {
            for (part, step) in (0..4).flat_map(|part| [(part, step), (part, -step)]) {
                let mut tried = best.1;
                *(if part < 2 {
                    &mut tried.centre[part]
                } else {
                    &mut tried.size[part - 2]
                }) += step;
                let likeness = self.likeness(tried);
                best = if likeness > best.0 {
                    (likeness, tried)
                } else {
                    best
                };
            }
        }
        best
    }
}
