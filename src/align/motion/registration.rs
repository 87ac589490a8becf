//! Finding one picture in another, where both were cut from the same view.
//!
//! The second picture is slid over the first at each of a range of sizes, by whole pixels. The best
//! few results are then refined by ever smaller moves. Points are given across and down, from 0 to
//! 1 over a picture.

use std::ops::Range;

use super::thumbnails::{GreyImage, PIXEL_COUNT, SIDE, brightness_at};
use crate::align::signal::dot;

const ACROSS: usize = 0;
const DOWN: usize = 1;

/// Detail is a pixel's difference from the mean of those within this many pixels.
const DETAIL_RADIUS: usize = 2;
/// Added to the local contrast, in levels of 255, so that the noise of flat areas stays small.
const CONTRAST_FLOOR: f32 = 1.5;

/// The sizes that are tried go from a half to twice, in this many steps each way.
const SIZE_STEPS: i32 = 8;
/// The second picture's width stays between these, as a share of the first's.
const MIN_WIDTH: f32 = 0.25;
const MAX_WIDTH: f32 = 4.0;
/// The pictures must share this much of the shorter one's width, and of its height.
const MIN_SHARED_PERCENT: usize = 60;

/// How many of the best results of sliding are refined.
const REFINED_COUNT: usize = 3;
/// The size of the moves in each round of refining, in a thumbnail's pixels.
const REFINING_MOVES: [f32; 7] = [1.0, 1.0, 0.5, 0.5, 0.25, 0.25, 0.125];
/// The points across and down at which a registration is judged.
const JUDGED_POINTS: usize = 24;
/// Keeps blank pictures from being divided by zero.
const MIN_ENERGY: f32 = 1e-6;

/// Where the second picture lies in the first.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Registration {
    centre: [f32; 2],
    /// A negative width mirrors it.
    size: [f32; 2],
}

/// One point of the scene, as each picture has it.
pub(super) struct SharedPoint {
    pub in_first: [f32; 2],
    pub in_second: [f32; 2],
}

impl Registration {
    /// Both pictures show exactly the same.
    pub const IDENTITY: Self = Self {
        centre: [0.5; 2],
        size: [1.0; 2],
    };

    /// The middles of a grid of `side` by `side` cells over what both pictures show, row by row.
    pub fn shared_points(self, side: usize) -> Vec<SharedPoint> {
        let in_first = |axis: usize, cell: usize| {
            let half_size = self.size[axis].abs() / 2.0;
            let start = (self.centre[axis] - half_size).max(0.0);
            let end = (self.centre[axis] + half_size).min(1.0);
            start + (end - start) * (cell as f32 + 0.5) / side as f32
        };
        let in_second =
            |axis: usize, in_first: f32| 0.5 + (in_first - self.centre[axis]) / self.size[axis];

        let mut points = Vec::with_capacity(side * side);
        for row in 0..side {
            for column in 0..side {
                let x = in_first(ACROSS, column);
                let y = in_first(DOWN, row);
                points.push(SharedPoint {
                    in_first: [x, y],
                    in_second: [in_second(ACROSS, x), in_second(DOWN, y)],
                });
            }
        }
        points
    }

    /// The four numbers that refining adjusts.
    fn parameters(&mut self) -> [&mut f32; 4] {
        let [x, y] = &mut self.centre;
        let [width, height] = &mut self.size;
        [x, y, width, height]
    }
}

/// A registration, and how well the pictures agree under it.
#[derive(Debug, Clone, Copy)]
pub(super) struct ScoredRegistration {
    pub registration: Registration,
    pub score: f32,
}

impl ScoredRegistration {
    /// What a search starts from.
    const WORST: Self = Self {
        registration: Registration::IDENTITY,
        score: f32::MIN,
    };

    fn keep_better(&mut self, other: Self) {
        if other.score > self.score {
            *self = other;
        }
    }
}

/// The detail of one picture from each video.
struct DetailPair {
    first: GreyImage,
    second: GreyImage,
}

/// Pairs of pictures that show the same moments if a shift is right.
#[derive(Default)]
pub(super) struct PicturePairs(Vec<DetailPair>);

impl PicturePairs {
    pub fn push(&mut self, first: &GreyImage, second: &GreyImage) {
        self.0.push(DetailPair {
            first: detail(first),
            second: detail(second),
        });
    }

    /// The best registration at any scale from a half to twice, mirrored or not, with its
    /// correlation. `relative_aspect` is the second picture's aspect ratio over the first's.
    pub fn search(&self, relative_aspect: f32) -> ScoredRegistration {
        let mut sizes = Vec::new();
        for step in -SIZE_STEPS..=SIZE_STEPS {
            let height = 2_f32.powf(step as f32 / SIZE_STEPS as f32);
            let width = (height * relative_aspect).clamp(MIN_WIDTH, MAX_WIDTH);
            sizes.push([width, height]);
        }
        // The second may also be the whole of the first, squeezed into another shape.
        sizes.push([1.0, 1.0]);

        let mut candidates = Vec::new();
        for [width, height] in sizes {
            candidates.push(self.slide([width, height]));
            candidates.push(self.slide([-width, height]));
        }
        candidates.sort_by(|a, b| b.score.total_cmp(&a.score));

        let mut best = ScoredRegistration::WORST;
        for candidate in &candidates[..REFINED_COUNT] {
            best.keep_better(self.refine(candidate.registration));
        }
        best
    }

    /// The best registration near this one, with its correlation.
    ///
    /// Each parameter in turn is moved either way, and a move is kept if it helps.
    pub fn refine(&self, start: Registration) -> ScoredRegistration {
        let mut best = self.judge(start);
        for pixels in REFINING_MOVES {
            let step = pixels / SIDE as f32;
            for parameter in 0..4 {
                for change in [step, -step] {
                    let mut moved = best.registration;
                    *moved.parameters()[parameter] += change;
                    best.keep_better(self.judge(moved));
                }
            }
        }
        best
    }

    /// Scores a registration by the correlation of what the pictures share under it.
    fn judge(&self, registration: Registration) -> ScoredRegistration {
        let points = registration.shared_points(JUDGED_POINTS);
        let mut product = 0.0;
        let mut first_energy = MIN_ENERGY;
        let mut second_energy = MIN_ENERGY;
        for pair in &self.0 {
            for point in &points {
                let first = brightness_at(&pair.first, point.in_first);
                let second = brightness_at(&pair.second, point.in_second);
                product += first * second;
                first_energy += first * first;
                second_energy += second * second;
            }
        }
        ScoredRegistration {
            registration,
            score: product / (first_energy * second_energy).sqrt(),
        }
    }

    /// The best whole-pixel position for the second picture at one size.
    ///
    /// The scores can be compared between sizes, but are not correlations.
    fn slide(&self, size: [f32; 2]) -> ScoredRegistration {
        let [width, height] = size.map(|side| ((side.abs() * SIDE as f32).round() as usize).max(1));
        let mirror_sign = size[ACROSS].signum();

        // The pairs are interleaved pixel by pixel, so that a row of all of them is one product.
        let pair_count = self.0.len();
        let first = self.interleave_first();
        let second = self.interleave_second(width, height, mirror_sign);

        let mut best = ScoredRegistration::WORST;
        for down in AxisOverlap::all(height) {
            for across in AxisOverlap::all(width) {
                let row_product = |y: usize| {
                    let first_start = y * SIDE + across.shared.start;
                    let second_start =
                        down.in_second(y) * width + across.in_second(across.shared.start);
                    let length = across.shared.len() * pair_count;
                    let first_row = &first[first_start * pair_count..][..length];
                    dot(first_row, &second[second_start * pair_count..])
                };
                let product: f32 = down.shared.clone().map(row_product).sum();

                // By chance alone, a sum grows with the root of the number of its terms.
                let pixel_count = down.shared.len() * across.shared.len();
                let score = product / (pixel_count as f32).sqrt();
                if score > best.score {
                    best.score = score;
                    best.registration = Registration {
                        centre: [across.centre(), down.centre()],
                        size: [mirror_sign * across.size(), down.size()],
                    };
                }
            }
        }
        best
    }

    /// Each pixel of all the first pictures.
    fn interleave_first(&self) -> Vec<f32> {
        let mut values = Vec::with_capacity(PIXEL_COUNT * self.0.len());
        for pixel in 0..PIXEL_COUNT {
            values.extend(self.0.iter().map(|pair| pair.first[pixel]));
        }
        values
    }

    /// Each pixel of all the second pictures, resized, and mirrored if `mirror_sign` is -1.
    fn interleave_second(&self, width: usize, height: usize, mirror_sign: f32) -> Vec<f32> {
        let mut values = Vec::with_capacity(width * height * self.0.len());
        for row in 0..height {
            for column in 0..width {
                let from_middle = (column as f32 + 0.5) / width as f32 - 0.5;
                let x = 0.5 + mirror_sign * from_middle;
                let y = (row as f32 + 0.5) / height as f32;
                for pair in &self.0 {
                    values.push(brightness_at(&pair.second, [x, y]));
                }
            }
        }
        values
    }
}

/// One position of the second picture along one axis of the first, in the first's pixels.
struct AxisOverlap {
    /// Where the second picture starts, which may be outside the first.
    start: i32,
    length: usize,
    /// The first picture's pixels that it covers.
    shared: Range<usize>,
}

impl AxisOverlap {
    /// Every position at which a side of this length shares enough with the first picture's.
    fn all(length: usize) -> impl Iterator<Item = Self> {
        let min_shared = (length.min(SIDE) * MIN_SHARED_PERCENT / 100) as i32;
        let starts = min_shared - length as i32..=SIDE as i32 - min_shared;
        starts.map(move |start| {
            let end = (start + length as i32) as usize;
            Self {
                start,
                length,
                shared: start.max(0) as usize..end.min(SIDE),
            }
        })
    }

    /// The second picture's pixel that lies on one of the shared ones.
    fn in_second(&self, pixel: usize) -> usize {
        (pixel as i32 - self.start) as usize
    }

    /// The second picture's centre, as a share of the first's side.
    fn centre(&self) -> f32 {
        (self.start as f32 + self.length as f32 / 2.0) / SIDE as f32
    }

    /// The second picture's side, as a share of the first's.
    fn size(&self) -> f32 {
        self.length as f32 / SIDE as f32
    }
}

/// A picture's fine detail at an even contrast, which colour grading does not change.
fn detail(image: &GreyImage) -> GreyImage {
    let means = local_means(image);
    let detail: GreyImage = std::array::from_fn(|pixel| image[pixel] - means[pixel]);
    let contrast = local_means(&detail.map(f32::abs));
    std::array::from_fn(|pixel| detail[pixel] / (contrast[pixel] + CONTRAST_FLOOR))
}

/// Each pixel's mean with those within [`DETAIL_RADIUS`].
fn local_means(image: &GreyImage) -> GreyImage {
    let around =
        |centre: usize| centre.saturating_sub(DETAIL_RADIUS)..SIDE.min(centre + DETAIL_RADIUS + 1);
    std::array::from_fn(|pixel| {
        let rows = around(pixel / SIDE);
        let columns = around(pixel % SIDE);
        let count = rows.len() * columns.len();
        let neighbours = rows.flat_map(|y| &image[y * SIDE..][columns.clone()]);
        neighbours.sum::<f32>() / count as f32
    })
}
