//! Two videos at one steady frame rate, and the shifts between them.
//!
//! What is correlated is each video's changes from frame to frame, of which there is one fewer than
//! it has frames. A *shift* is an index into such a [correlation](crate::align::signal::correlate).
//! At shift 0, only the second video's last change lies on the first video's first.

use std::ops::Range;

use super::registration::PicturePairs;
use super::thumbnails::{GreyImage, Thumbnails};
use crate::align::pair::{ClockLine, ScoreCurve};
use crate::align::signal::peaks;

/// The fewest frames that must overlap.
pub(super) const MIN_SHARED_FRAMES: usize = 10;

/// The most frames a second at which videos are compared.
const MAX_FRAME_RATE: f64 = 240.0;

/// Peaks that are closer than either of these are one peak.
const PEAK_RADIUS_SECS: f64 = 0.2;
const MIN_PEAK_RADIUS_FRAMES: usize = 3;

/// How far a match may disagree with what other pairs imply.
const TOLERANCE_FRAMES: f64 = 1.5;

/// A video as if it had been filmed at a steady rate.
pub(super) struct SteadyVideo<'a> {
    thumbnails: &'a Thumbnails,
    /// Frames a second.
    pub rate: f64,
    pub frame_count: usize,
}

impl<'a> SteadyVideo<'a> {
    fn new(thumbnails: &'a Thumbnails, rate: f64) -> Self {
        Self {
            thumbnails,
            rate,
            frame_count: thumbnails.frame_count_at(rate),
        }
    }

    pub fn frame(&self, index: usize) -> GreyImage {
        self.thumbnails.image_at(index as f64 / self.rate)
    }
}

pub(super) struct VideoPair<'a> {
    pub first: SteadyVideo<'a>,
    pub second: SteadyVideo<'a>,
    /// The frames a second of both, which is the slower one's own rate.
    pub rate: f64,
}

impl<'a> VideoPair<'a> {
    pub fn new(first: &'a Thumbnails, second: &'a Thumbnails) -> Self {
        let rate = first.rate.min(second.rate).as_f64().min(MAX_FRAME_RATE);
        log::debug!("motion: comparing at {rate:.3} frames a second");
        Self {
            first: SteadyVideo::new(first, rate),
            second: SteadyVideo::new(second, rate),
            rate,
        }
    }

    /// Whether both were filmed at the same rate.
    pub fn have_same_rate(&self) -> bool {
        self.first.thumbnails.rate == self.second.thumbnails.rate
    }

    /// Whether a burnt-in counter has been stopped in either.
    pub fn has_counter(&self) -> bool {
        self.first.thumbnails.has_counter || self.second.thumbnails.has_counter
    }

    /// The second picture's aspect ratio over the first's.
    pub fn relative_aspect(&self) -> f32 {
        self.second.thumbnails.aspect / self.first.thumbnails.aspect
    }

    /// The shift at which both videos begin together.
    fn zero_shift(&self) -> usize {
        self.second.frame_count - 2
    }

    /// The first video's time at the second's start.
    fn offset_secs(&self, shift: f64) -> f64 {
        (shift + 2.0 - self.second.frame_count as f64) / self.rate
    }

    /// The line for a shift plus a fraction of a frame.
    pub fn line(&self, shift: usize, fraction: f64) -> ClockLine {
        ClockLine::without_drift(self.offset_secs(shift as f64 + fraction))
    }

    /// The first video's frame that lies on a frame of the second, unless that is before its start.
    pub fn frame_in_first(&self, second_frame: usize, shift: usize) -> Option<usize> {
        (second_frame + shift).checked_sub(self.zero_shift())
    }

    /// The second video's frames that the first has too.
    pub fn shared_frames(&self, shift: usize) -> Range<usize> {
        let start = self.zero_shift().saturating_sub(shift);
        let end = (self.first.frame_count + self.zero_shift()).saturating_sub(shift);
        start..end.min(self.second.frame_count)
    }

    pub fn overlaps_enough(&self, shift: usize) -> bool {
        self.shared_frames(shift).len() >= MIN_SHARED_FRAMES
    }

    /// The middle of the overlap, in the second video's time.
    pub fn middle_secs(&self, shift: usize) -> f64 {
        let shared = self.shared_frames(shift);
        shared.start.midpoint(shared.end) as f64 / self.rate
    }

    pub fn tolerance_secs(&self) -> f64 {
        TOLERANCE_FRAMES / self.rate
    }

    /// The shifts at which `scores` peak, highest first.
    pub fn peaks(&self, scores: &[f32], max_count: usize) -> Vec<usize> {
        let radius = (PEAK_RADIUS_SECS * self.rate) as usize;
        peaks(scores, radius.max(MIN_PEAK_RADIUS_FRAMES), max_count)
    }

    pub fn highest_peak(&self, scores: &[f32]) -> Option<usize> {
        self.peaks(scores, 1).pop()
    }

    /// A score for each shift, as a curve against offset.
    pub fn curve(&self, scores: Vec<f32>) -> ScoreCurve {
        ScoreCurve {
            start_secs: self.offset_secs(0.0),
            step_secs: self.rate.recip(),
            values: scores,
        }
    }

    /// Some of the second video's pictures, each with the first's that lies on it at `shift`.
    ///
    /// They are spread evenly over the frames that are shared at `chosen_at`. Holding that still
    /// lets several shifts be judged on the same pictures.
    pub fn picture_pairs(&self, chosen_at: usize, shift: usize, count: usize) -> PicturePairs {
        let shared = self.shared_frames(chosen_at);
        let offset_secs = self.offset_secs(shift as f64);

        let mut pairs = PicturePairs::default();
        for part in 0..count {
            let middle_frame = shared.start + shared.len() * (2 * part + 1) / (2 * count);
            let time = middle_frame as f64 / self.rate;
            let first = self.first.thumbnails.image_at(time + offset_secs);
            let second = self.second.thumbnails.image_at(time);
            pairs.push(&first, &second);
        }
        pairs
    }
}
