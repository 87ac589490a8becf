//! What is remembered of the reference: every frame's time, and the latest frames' thumbnails.

use std::collections::VecDeque;
use std::ops::Range;

use super::thumbnail::Thumbnail;
use crate::{Rate, Time};

/// The reference's frames that have been read. Their numbers are signed here, since an input may
/// begin before them.
#[derive(Debug)]
pub(super) struct Reference {
    pub rate: Rate,
    pub has_ended: bool,
    first: i64,
    times: Vec<Time>,
    thumbnails: VecDeque<Thumbnail>,
}

impl Reference {
    pub fn new(rate: Rate) -> Self {
        Self {
            rate,
            has_ended: false,
            first: 0,
            times: Vec::new(),
            thumbnails: VecDeque::new(),
        }
    }

    /// Takes the next frame. It also stands for any before it that were lost to damage.
    pub fn push(&mut self, number: i64, time: Time, thumbnail: Thumbnail) {
        if self.times.is_empty() {
            self.first = number;
        }
        while self.frames().end < number {
            self.times.push(self.time_of(self.frames().end).min(time));
            self.thumbnails.push_back(thumbnail.clone());
            self.forget_before(self.frames().end - super::MAX_THUMBNAILS as i64);
        }
        self.times.push(time);
        self.thumbnails.push_back(thumbnail);
    }

    pub fn frames(&self) -> Range<i64> {
        self.first..self.first + self.times.len() as i64
    }

    /// The frames that still have their thumbnails.
    pub fn kept(&self) -> Range<i64> {
        let end = self.frames().end;
        end - self.thumbnails.len() as i64..end
    }

    /// The thumbnail of a frame that is [kept](Self::kept).
    pub fn thumbnail(&self, frame: i64) -> &Thumbnail {
        &self.thumbnails[(frame - self.kept().start) as usize]
    }

    pub fn forget_before(&mut self, frame: i64) {
        while self.kept().start < frame && self.thumbnails.pop_front().is_some() {}
    }

    /// A frame's time. Beyond those that have been read, of which there must be one, frames are
    /// taken to go on at the usual rate.
    pub fn time_of(&self, frame: i64) -> Time {
        let known = frame.clamp(self.first, self.frames().end - 1);
        self.times[(known - self.first) as usize] + self.rate.time_of(frame - known)
    }

    /// The last frame at or before a time, in the same way.
    pub fn frame_at(&self, time: Time) -> i64 {
        let frames_by_then = self.times.partition_point(|&other| other <= time);
        let known = self.first + frames_by_then.saturating_sub(1) as i64;
        if (1..self.times.len()).contains(&frames_by_then) {
            return known;
        }
        let beyond = (time - self.time_of(known)).as_secs_f64() * self.rate.as_f64();
        known.saturating_add(beyond.floor() as i64)
    }
}
