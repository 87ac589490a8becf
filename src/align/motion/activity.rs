//! What any camera sees of the same action: how much changes, which way it moves, and how the light
//! varies.
//!
//! Each of these is one number a frame. They are correlated one by one, and the results are
//! combined as standard deviations above chance.

use super::shifts::SteadyVideo;
use super::thumbnails::{GreyImage, NOISE_LEVELS, PIXEL_COUNT, SIDE};
use super::{beyond_noise, compress};
use crate::align::signal::{correlate, dot, highest, moving_average, rms, subtract};

/// A signal's typical size, as a share of its root mean square, which cuts and flashes inflate.
const TYPICAL_SHARE_OF_RMS: f32 = 0.3;

/// Changes that are slower than both of these are left out.
const TREND_RADIUS_SECS: f64 = 0.5;
const MIN_TREND_RADIUS_FRAMES: f64 = 6.0;

/// Frames farther apart than this are taken to be independent.
const MAX_LAG_FRAMES: usize = 60;
/// This share of the highest variance at any shift is added to each. Where nothing happens,
/// rounding errors would otherwise be divided by each other.
const VARIANCE_FLOOR_SHARE: f32 = 0.01;
/// Keeps a signal that is all zeros from being divided by zero.
const MIN_ENERGY: f32 = 1e-9;

/// How one frame differs from the one before.
struct FrameChange {
    /// How much changes, whichever way.
    amount: f32,
    /// Motion up or down, and left or right. Only their sign and relative size matter.
    vertical: f32,
    horizontal: f32,
    /// The mean change in brightness.
    brightness: f32,
}

impl FrameChange {
    /// Where a picture moves a little, each pixel changes in proportion to the picture's gradient
    /// in that direction. So the sum of change times gradient measures the motion.
    fn between(before: &GreyImage, after: &GreyImage) -> Self {
        // The mean of both pictures' slopes between the pixels on either side.
        let gradient = |pixel: usize, stride: usize| {
            let next = pixel + stride;
            let previous = pixel - stride;
            (after[next] + before[next] - after[previous] - before[previous]) / 4.0
        };

        let mut amount = 0.0_f32;
        let mut vertical = 0.0;
        let mut horizontal = 0.0;
        let mut brightness = 0.0;
        // These start at 1, so that a blank picture is not divided by zero.
        let mut vertical_texture = 1.0_f32;
        let mut horizontal_texture = 1.0_f32;
        for y in 1..SIDE - 1 {
            for x in 1..SIDE - 1 {
                let pixel = y * SIDE + x;
                let change = beyond_noise(after[pixel] - before[pixel], NOISE_LEVELS);
                let gradient_down = gradient(pixel, SIDE);
                let gradient_across = gradient(pixel, 1);

                amount += change.abs();
                vertical += change * gradient_down;
                horizontal += change * gradient_across;
                brightness += change;
                vertical_texture += gradient_down * gradient_down;
                horizontal_texture += gradient_across * gradient_across;
            }
        }

        let pixel_count = PIXEL_COUNT as f32;
        Self {
            amount: (amount / pixel_count).sqrt(),
            vertical: vertical / (vertical_texture * pixel_count).sqrt(),
            horizontal: horizontal / (horizontal_texture * pixel_count).sqrt(),
            brightness: brightness / pixel_count,
        }
    }
}

/// A signal's quick and slow parts. Each is scored on its own, so that the slow part, which is
/// larger, does not drown the quick part, which is more exact.
struct QuickAndSlow {
    quick: Vec<f32>,
    slow: Vec<f32>,
}

impl QuickAndSlow {
    fn split(signal: &[f32], frame_rate: f64) -> Self {
        let blur = |signal: &[f32], radius| moving_average(&moving_average(signal, radius), radius);
        let trend_radius = (frame_rate * TREND_RADIUS_SECS).max(MIN_TREND_RADIUS_FRAMES) as usize;

        let smooth = blur(signal, 1);
        let trend = blur(&smooth, trend_radius);
        Self {
            quick: subtract(signal, &smooth),
            slow: subtract(&smooth, &trend),
        }
    }

    /// Each part's [`standard_scores`] against its counterpart.
    fn scores_against(&self, other: &Self) -> Self {
        Self {
            quick: standard_scores(&self.quick, &other.quick),
            slow: standard_scores(&self.slow, &other.slow),
        }
    }

    /// The sum of the squares of those of the two scores at a shift that have this `sign`.
    fn squares_at(&self, shift: usize, sign: f32) -> f32 {
        let square = |score: f32| (sign * score).max(0.0).powi(2);
        square(self.quick[shift]) + square(self.slow[shift])
    }
}

/// Each part of a video's [`FrameChange`]s over time.
pub(super) struct Activity {
    amount: QuickAndSlow,
    vertical: QuickAndSlow,
    horizontal: QuickAndSlow,
    brightness: QuickAndSlow,
}

impl Activity {
    pub fn of(video: &SteadyVideo<'_>) -> Self {
        let mut changes = Vec::new();
        let mut before = video.frame(0);
        for frame in 1..video.frame_count {
            let after = video.frame(frame);
            changes.push(FrameChange::between(&before, &after));
            before = after;
        }

        let compressed = |part: fn(&FrameChange) -> f32| {
            let mut signal: Vec<f32> = changes.iter().map(part).collect();
            let typical = TYPICAL_SHARE_OF_RMS * rms(&signal);
            compress(&mut signal, typical);
            QuickAndSlow::split(&signal, video.rate)
        };
        // The amount is a square root, which has compressed it already.
        let amounts: Vec<f32> = changes.iter().map(|change| change.amount).collect();
        Self {
            amount: QuickAndSlow::split(&amounts, video.rate),
            vertical: compressed(|change| change.vertical),
            horizontal: compressed(|change| change.horizontal),
            brightness: compressed(|change| change.brightness),
        }
    }

    /// For each shift, by how many standard deviations the two agree better than chance.
    pub fn agreement(&self, other: &Self) -> Vec<f32> {
        let amount = self.amount.scores_against(&other.amount);
        let vertical = self.vertical.scores_against(&other.vertical);
        let horizontal = self.horizontal.scores_against(&other.horizontal);
        let brightness = self.brightness.scores_against(&other.brightness);

        let combined = |shift: usize| {
            // Left and right are swapped from the other side, or in a mirror.
            let same_way = horizontal.squares_at(shift, 1.0);
            let opposite_way = horizontal.squares_at(shift, -1.0);
            let sum_of_squares = amount.squares_at(shift, 1.0)
                + vertical.squares_at(shift, 1.0)
                + brightness.squares_at(shift, 1.0)
                + same_way.max(opposite_way);
            sum_of_squares.sqrt()
        };
        (0..amount.quick.len()).map(combined).collect()
    }
}

/// The sum of products at each shift over its own standard error, so that one large event counts no
/// more than one small one.
fn standard_scores(first: &[f32], second: &[f32]) -> Vec<f32> {
    let squares = |signal: &[f32]| -> Vec<f32> { signal.iter().map(|x| x * x).collect() };
    let sums = correlate(first, second);
    let variances = correlate(&squares(first), &squares(second));

    let floor = VARIANCE_FLOOR_SHARE * highest(&variances, MIN_ENERGY);
    let dependence = frames_that_count_as_one(first, second);
    let score = |(sum, variance): (f32, f32)| {
        let standard_error = ((variance.max(0.0) + floor) * dependence).sqrt();
        sum / standard_error
    };
    sums.into_iter().zip(variances).map(score).collect()
}

/// Neighbouring frames are alike, so several are only one piece of evidence (Bartlett's formula).
fn frames_that_count_as_one(first: &[f32], second: &[f32]) -> f32 {
    let autocorrelation = |signal: &[f32], lag: usize| {
        let later = signal.get(lag..).unwrap_or_default();
        dot(signal, later) / dot(signal, signal).max(MIN_ENERGY)
    };
    let product_at = |lag: usize| autocorrelation(first, lag) * autocorrelation(second, lag);
    let sum: f32 = (1..=MAX_LAG_FRAMES).map(product_at).sum();
    (1.0 + 2.0 * sum).max(1.0)
}
