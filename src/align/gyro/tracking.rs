//! How a whole picture moves from frame to frame, by the method of Lucas and Kanade.
//!
//! A camera that pans or tilts shifts its picture, and one that rolls turns it. Each pixel's change
//! in brightness, divided by the slope there, tells how far it has moved. That holds for about a
//! pixel, so the motion is first found in smaller copies. Pixels that disagree with most others,
//! as on a passer-by, count for less.

use super::linear::{LeastSquares, Vector, median};
use crate::Size;
use crate::align::reading::read_grey;
use crate::frame::VideoFrame;
use crate::render::RgbReader;

/// Pictures are followed at this many pixels along their longer side...
const LONGER_SIDE: u32 = 128;
/// ...and halved for as long as the shorter one keeps this many.
const MIN_SIDE: usize = 8;

const MAX_ROUNDS: usize = 6;
/// A round that changes the motion by less than this many pixels is the last.
const SETTLED_PIXELS: f64 = 0.005;

/// Pixels with less of a slope than this, in levels of 255 a pixel, tell nothing.
const MIN_SLOPE: f64 = 1.0;
/// Added to each squared slope, so that noise counts for little where that is small.
const NOISE_POWER: f64 = 4.0;
/// A pixel counts a quarter at twice the median error, or at this many pixels if that is more.
const MIN_OUTLIER_PIXELS: f64 = 0.05;
/// Pictures that still differ by this share of their contrast are on two sides of a cut.
const MAX_UNEXPLAINED_SHARE: f64 = 0.5;

/// Brightness from 0 to 255, row by row.
struct Image {
    width: usize,
    height: usize,
    levels: Vec<f32>,
}

/// A pixel that has a slope.
struct Feature {
    x: f64,
    y: f64,
    level: f64,
    /// How its level changes with each part of a [`Warp`].
    slopes: Warp,
    /// The inverse of its squared slope, which turns an error in levels into one in pixels.
    flatness: f64,
}

/// The shifts across and down, the roll at the picture's side, all in pixels, and the darkening.
type Warp = [f64; 4];

impl Image {
    fn halved(&self) -> Option<Self> {
        let width = self.width / 2;
        let height = self.height / 2;
        if width.min(height) < MIN_SIDE {
            return None;
        }
        let mean_of_four = |pixel: usize| {
            let upper = 2 * (pixel / width * self.width + pixel % width);
            let lower = upper + self.width;
            let levels = &self.levels;
            (levels[upper] + levels[upper + 1] + levels[lower] + levels[lower + 1]) / 4.0
        };
        Some(Self {
            width,
            height,
            levels: (0..width * height).map(mean_of_four).collect(),
        })
    }

    /// The level between pixels. `None` outside the picture.
    fn level_at(&self, x: f64, y: f64) -> Option<f64> {
        let is_inside = x >= 0.0 && y >= 0.0;
        if !(is_inside && x < (self.width - 1) as f64 && y < (self.height - 1) as f64) {
            return None;
        }
        let pixel = y as usize * self.width + x as usize;
        let across = (x - x.floor()) as f32;
        let blend =
            |left: usize| self.levels[left] * (1.0 - across) + self.levels[left + 1] * across;
        let upper = f64::from(blend(pixel));
        let lower = f64::from(blend(pixel + self.width));
        Some(upper + (lower - upper) * (y - y.floor()))
    }

    /// How far a point moves across and down in a roll that moves the picture's side by a pixel.
    fn roll_at(&self, x: f64, y: f64) -> [f64; 2] {
        let radius = self.width as f64 / 2.0;
        [(self.height as f64 / 2.0 - y) / radius, x / radius - 1.0]
    }

    fn features(&self) -> Vec<Feature> {
        let mut features = Vec::new();
        for row in 1..self.height - 1 {
            // Every other pixel, as on a chessboard, tells nearly as much as all do.
            for column in (1 + row % 2..self.width - 1).step_by(2) {
                let pixel = row * self.width + column;
                let slope_by = |step: usize| {
                    f64::from(self.levels[pixel + step] - self.levels[pixel - step]) / 2.0
                };
                let across = slope_by(1);
                let down = slope_by(self.width);
                let power = across * across + down * down;
                if power < MIN_SLOPE * MIN_SLOPE {
                    continue;
                }
                let roll = self.roll_at(column as f64, row as f64);
                features.push(Feature {
                    x: column as f64,
                    y: row as f64,
                    level: self.levels[pixel].into(),
                    slopes: [across, down, across * roll[0] + down * roll[1], 1.0],
                    flatness: 1.0 / (power + NOISE_POWER),
                });
            }
        }
        features
    }

    /// How much brighter this picture is than an earlier one's feature, where a warp takes that.
    fn error_at(&self, feature: &Feature, warp: &Warp) -> Option<f64> {
        let roll = self.roll_at(feature.x, feature.y);
        let x = feature.x + warp[0] + warp[2] * roll[0];
        let y = feature.y + warp[1] + warp[2] * roll[1];
        Some(self.level_at(x, y)? + warp[3] - feature.level)
    }

    /// Improves the warp that takes an earlier picture's features to this one.
    fn improve(&self, features: &[Feature], warp: &mut Warp) {
        for _ in 0..MAX_ROUNDS {
            let with_error = |feature| Some((feature, self.error_at(feature, warp)?));
            let errors: Vec<(&Feature, f64)> = features.iter().filter_map(with_error).collect();
            let miss_of = |&(feature, error): &(&Feature, f64)| error * error * feature.flatness;
            let usual_miss = median(&mut Vec::from_iter(errors.iter().map(miss_of)));
            let outlier_miss = (4.0 * usual_miss.unwrap_or(0.0)).max(MIN_OUTLIER_PIXELS.powi(2));

            let mut fit = LeastSquares::EMPTY;
            for seen @ (feature, error) in &errors {
                let doubt = 1.0 + miss_of(seen) / outlier_miss;
                fit.add(&feature.slopes, *error, feature.flatness / (doubt * doubt));
            }
            let excess = fit.solve();
            *warp = std::array::from_fn(|part| warp[part] - excess[part]);
            if excess[..3].iter().all(|it| it.abs() < SETTLED_PIXELS) {
                return;
            }
        }
    }

    /// Whether this is the earlier picture under the warp, and not another scene.
    fn follows(&self, features: &[Feature], warp: &Warp) -> bool {
        let errors = features.iter().filter_map(|it| self.error_at(it, warp));
        let usual_error = median(&mut Vec::from_iter(errors.map(f64::abs)));
        let mean = features.iter().map(|it| it.level).sum::<f64>() / features.len() as f64;
        let deviations = features.iter().map(|it| (it.level - mean).abs());
        let contrast = deviations.sum::<f64>() / features.len() as f64;
        usual_error.is_some_and(|error| error < MAX_UNEXPLAINED_SHARE * contrast)
    }
}

/// Follows a video's frames in order.
#[derive(Default)]
pub(super) struct Tracker {
    reader: RgbReader,
    /// The last frame, from its largest copy to its smallest.
    previous: Vec<Image>,
    motion: Vector,
}

impl Tracker {
    /// How the picture has moved since the last frame. Across a cut, it is taken to keep moving.
    pub fn follow(&mut self, frame: &VideoFrame) -> Vector {
        let images: Vec<Image> =
            std::iter::successors(Some(self.shrink(frame)), Image::halved).collect();

        let mut warp: Warp = [0.0; 4];
        let mut features = Vec::new();
        for (earlier, later) in self.previous.iter().zip(&images).rev() {
            warp = [2.0 * warp[0], 2.0 * warp[1], 2.0 * warp[2], warp[3]];
            features = earlier.features();
            later.improve(&features, &mut warp);
        }
        if features.is_empty() {
            self.motion = [0.0; 3];
        } else if images[0].follows(&features, &warp) {
            self.motion = [warp[0], warp[1], warp[2]];
        }
        self.previous = images;
        self.motion
    }

    /// Every frame gets the size that the first did.
    fn shrink(&mut self, frame: &VideoFrame) -> Image {
        let size = match self.previous.first() {
            Some(first) => Size::new(first.width as u32, first.height as u32),
            None => {
                let whole = frame.format().display_size();
                let longer = whole.width.max(whole.height).max(LONGER_SIDE);
                let shrunk = |side: u32| (side * LONGER_SIDE / longer).max(MIN_SIDE as u32);
                Size::new(shrunk(whole.width), shrunk(whole.height))
            }
        };
        Image {
            width: size.width as usize,
            height: size.height as usize,
            levels: read_grey(&mut self.reader, frame, size),
        }
    }
}
