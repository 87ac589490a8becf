//! Finding a counter, a timecode or a clock that is burnt into the picture.
//!
//! Its last digits change alike in any two takes, and more sharply than anything that was filmed.
//! So they would match takes that have nothing else in common, and outweigh what others share.
//!
//! No digits are read. The last one gives itself away by its rhythm: it goes through the same
//! changes again and again, or it jumps once a second. The others are looked for in line with it.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::beyond_noise;
use super::thumbnails::{PIXEL_COUNT, SIDE};
use crate::align::signal::{dot, subtract};

/// A change of fewer levels than this is too faint to tell a rhythm by.
const MIN_RHYTHM_LEVELS: f32 = 3.0;
/// A change of fewer levels than this is no digit's.
const MIN_DIGIT_LEVELS: f32 = 2.0;
/// A change is a jump if neither the one before nor the one after goes on in the same direction by
/// this share of it. What is filmed takes several frames to cross a thumbnail's pixel.
const JUMP_SHARE: f32 = 0.33;

/// Rhythms are looked for in up to this many stretches of a video, of this length.
const MAX_STRETCHES: usize = 6;
const STRETCH_SECS: f64 = 10.0;
const STRETCH_FRAMES: RangeInclusive<usize> = 60..=600;

/// Changes repeat if they correlate this well with those of at least a second before. No filmed
/// motion is that smooth, and little is that regular.
const REPEATING_CORRELATION: f32 = 0.75;
/// A digit comes round in ten frames.
const MIN_LAG_FRAMES: usize = 10;
/// Among this many lags is a multiple of any shorter period.
const LAG_COUNT: usize = 30;
/// The correlation must rest on this many frames, and not on one or two large changes.
const MIN_REPEATED_FRAMES: f32 = 8.0;

/// With fewer frames a second than this, any change comes about a second after another.
const MIN_RATE_FOR_TICKS: f64 = 4.0;
const MIN_TICKS: usize = 2;

/// A rhythm in more rows than these, and more columns, is that of the picture itself, as in a loop.
const MAX_RHYTHMIC_LINES: usize = SIDE / 3;
/// The other digits are within this many rows of a pixel that has a rhythm, or as many columns if
/// the picture has been turned.
const LINE_RADIUS: usize = 2;
/// Along that line, those that change often enough to matter are within this many digits.
const LINE_LENGTH_DIGITS: usize = 3;

/// The pixels that show a counter, given the frames of a video at `rate` a second.
pub(super) fn find(frames: &[&[u8; PIXEL_COUNT]], rate: f64) -> Vec<usize> {
    let rhythmic = rhythmic_pixels(frames, rate);
    let rows: BTreeSet<usize> = rhythmic.iter().map(|pixel| pixel / SIDE).collect();
    let columns: BTreeSet<usize> = rhythmic.iter().map(|pixel| pixel % SIDE).collect();
    if rows.len().min(columns.len()) > MAX_RHYTHMIC_LINES {
        log::debug!("motion: too much of the picture repeats for that to be a counter");
        return Vec::new();
    }

    // The pixels with a rhythm are about one digit's, and digits are less wide than high.
    let reach = LINE_LENGTH_DIGITS * (rhythmic.len().isqrt() + 1);
    let is_in_line = |pixel: usize| {
        let mut distances = rhythmic.iter().map(|&other| distances(pixel, other));
        distances.any(|[across, down]| across.min(down) <= LINE_RADIUS && across.max(down) <= reach)
    };
    let is_digit = |&pixel: &usize| is_in_line(pixel) && mostly_jumps(&changes_of(frames, pixel));
    let mut digits: Vec<usize> = (0..PIXEL_COUNT).filter(is_digit).collect();
    digits.extend(&rhythmic);

    // Shrinking a picture spreads a little of each digit to the pixels around it.
    let touches_digit = |&pixel: &usize| {
        let mut distances = digits.iter().map(|&digit| distances(pixel, digit));
        distances.any(|[across, down]| across.max(down) <= 1)
    };
    (0..PIXEL_COUNT).filter(touches_digit).collect()
}

/// How many columns and rows two pixels are apart.
fn distances(pixel: usize, other: usize) -> [usize; 2] {
    let across = (pixel % SIDE).abs_diff(other % SIDE);
    let down = (pixel / SIDE).abs_diff(other / SIDE);
    [across, down]
}

/// A pixel's changes from frame to frame.
fn changes_of(frames: &[&[u8; PIXEL_COUNT]], pixel: usize) -> Vec<f32> {
    let change =
        |pair: &[&[u8; PIXEL_COUNT]]| f32::from(pair[1][pixel]) - f32::from(pair[0][pixel]);
    frames.windows(2).map(change).collect()
}

/// The pixels that have a rhythm in at least a third of the stretches. In the others, the scene
/// behind the digits may hide it.
fn rhythmic_pixels(frames: &[&[u8; PIXEL_COUNT]], rate: f64) -> Vec<usize> {
    let wanted_length = (STRETCH_SECS * rate) as usize;
    let length = wanted_length.clamp(*STRETCH_FRAMES.start(), *STRETCH_FRAMES.end());
    let count = (frames.len() / length).clamp(1, MAX_STRETCHES);
    let stretch = |number: usize| {
        let start = frames.len() * number / count;
        &frames[start..frames.len().min(start + length)]
    };

    let is_rhythmic = |&pixel: &usize| {
        let has_rhythm = |&number: &usize| {
            let changes = changes_of(stretch(number), pixel);
            repeats(&changes, rate) || ticks_each_second(&changes, rate)
        };
        3 * (0..count).filter(has_rhythm).count() >= count
    };
    (0..PIXEL_COUNT).filter(is_rhythmic).collect()
}

fn repeats(changes: &[f32], rate: f64) -> bool {
    // How the changes themselves change is small in anything that moves smoothly.
    let mut bends = subtract(changes.get(1..).unwrap_or_default(), changes);
    for bend in &mut bends {
        *bend = beyond_noise(*bend, MIN_RHYTHM_LEVELS - 1.0);
    }
    if bends.iter().all(|&bend| bend == 0.0) {
        return false;
    }

    let repeats_after = |lag: usize| {
        let later = &bends[lag..];
        let earlier = &bends[..later.len()];
        let product = dot(earlier, later);
        if product <= REPEATING_CORRELATION * (dot(earlier, earlier) * dot(later, later)).sqrt() {
            return false;
        }
        // This is Kish's effective sample size.
        let squares = earlier.iter().zip(later).map(|(a, b)| (a * b).powi(2));
        product.powi(2) / squares.sum::<f32>() >= MIN_REPEATED_FRAMES
    };
    let min_lag = (rate.round() as usize).max(MIN_LAG_FRAMES);
    let max_lag = bends.len() * 2 / 3;
    (min_lag..max_lag).take(LAG_COUNT).any(repeats_after)
}

/// Whether it jumps in most seconds, a second after its last jump, and seldom changes otherwise.
fn ticks_each_second(changes: &[f32], rate: f64) -> bool {
    let jumps = jumps(changes, MIN_RHYTHM_LEVELS);
    let is_a_second = |pair: &&[usize]| ((pair[1] - pair[0]) as f64 - rate).abs() <= 1.0;
    let tick_count = jumps.windows(2).filter(is_a_second).count();
    let seconds = (changes.len() as f64 / rate) as usize;
    rate >= MIN_RATE_FOR_TICKS
        && tick_count >= MIN_TICKS.max(seconds / 3)
        && 2 * tick_count >= count_changes(changes, MIN_RHYTHM_LEVELS)
}

/// Whether it changes at all, and at least half of its changes are jumps.
fn mostly_jumps(changes: &[f32]) -> bool {
    let jump_count = jumps(changes, MIN_DIGIT_LEVELS).len();
    jump_count > 0 && 2 * jump_count >= count_changes(changes, MIN_DIGIT_LEVELS)
}

fn count_changes(changes: &[f32], min_levels: f32) -> usize {
    changes.iter().filter(|it| it.abs() >= min_levels).count()
}

/// The places of the jumps of at least `min_levels`.
fn jumps(changes: &[f32], min_levels: f32) -> Vec<usize> {
    let is_jump = |&index: &usize| {
        let change = changes[index];
        let goes_on = |other: Option<&f32>| other.is_some_and(|it| it / change >= JUMP_SHARE);
        change.abs() >= min_levels
            && !goes_on(changes[..index].last())
            && !goes_on(changes.get(index + 1))
    };
    (0..changes.len()).filter(is_jump).collect()
}
