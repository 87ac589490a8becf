//! How far a decoder has come, and whether the frames that it has missed are really lost.
//!
//! A frame may be absent only because decoding began too late for it, as with intra refresh, or
//! because it was left out to save time. Playing from the start would then have given it.

use super::damage_watch::DamageWatch;
use super::numbering::FramePlace;

/// A decoder that began in mid-track may drop good frames until it has given this many.
const FRAMES_TO_SETTLE: u64 = 32;

#[derive(Default)]
pub(super) struct Progress {
    /// Frames before this stamp may be left undecoded, if no other depends on them.
    pub first_wanted: Option<i64>,
    /// If set, so may all frames but those with these stamps, which rise.
    pub selected: Option<Vec<i64>>,
    /// The highest stamps since the last restart of a frame that may have been left out, and of a
    /// packet or a frame that was damaged.
    pub last_left_out: Option<i64>,
    pub last_damaged: Option<i64>,
    /// The latest frame that was given since the last jump. A retry gives only later ones.
    pub given: Option<FramePlace>,
    /// Whether decoding last began in mid-track, and how many frames have come since.
    has_resumed: bool,
    frames: u64,
    /// Whether damage has followed a frame that may have been left out.
    has_damage_after_leaving_out: bool,
}

impl Progress {
    pub fn is_wanted(&self, stamp: i64) -> bool {
        match &self.selected {
            Some(selected) => selected.binary_search(&stamp).is_ok(),
            None => self.first_wanted.is_none_or(|first| stamp >= first),
        }
    }

    pub fn restart(&mut self, is_at_track_start: bool) {
        self.has_resumed = !is_at_track_start;
        self.frames = 0;
        self.last_left_out = None;
        self.last_damaged = None;
        self.has_damage_after_leaving_out = false;
    }

    pub fn note_leaving_out(&mut self, stamp: Option<i64>) {
        self.last_left_out = self.last_left_out.max(stamp);
    }

    pub fn note_damaged(&mut self, stamp: Option<i64>) {
        self.last_damaged = self.last_damaged.max(stamp);
    }

    /// Which frames a decoder gives after damage depends on all that it has decoded before.
    pub fn note_damage(&mut self) {
        self.has_damage_after_leaving_out |=
            self.last_left_out.is_some() && self.first_wanted.is_some();
    }

    /// To be called for each frame that has come, whether it is given or not.
    pub fn count_frame(&mut self) {
        self.frames += 1;
    }

    /// Whether so many frames have come that where decoding began no longer matters.
    pub fn is_settled(&self) -> bool {
        self.frames >= FRAMES_TO_SETTLE
    }

    /// Whether playing from the start might give other frames than have come here.
    pub fn is_in_doubt(&self, absent: &[i64]) -> bool {
        // A retry may not even lead back to the latest frame that was given.
        let is_fruitless_retry = self.has_resumed && self.frames == 0;
        if is_fruitless_retry || self.has_damage_after_leaving_out {
            return true;
        }
        let (Some(&first), Some(&last)) = (absent.first(), absent.last()) else {
            return false;
        };
        let is_unsettled = self.has_resumed && !self.is_settled();
        // A frame that was left out on purpose is needed after all if those after it are lost.
        let may_be_left_out = !self.is_wanted(first);
        self.is_wanted(last) && (is_unsettled || may_be_left_out)
    }

    /// Records what is lost between the latest frame that was given and the `next`, or the end.
    pub fn record_losses(&self, absent: &[i64], next: Option<i64>, damage: &mut DamageWatch) {
        let Some(given) = self.given else {
            return;
        };
        let mut before = given.stamp;
        for &stamp in absent.iter().filter(|&&stamp| stamp > given.stamp) {
            // A frame that was left out on purpose is no damage.
            if self.is_wanted(stamp) {
                damage.step(before, stamp);
                damage.lose_frame(before, stamp);
            }
            before = stamp;
        }
        if let Some(next) = next
            && self.is_wanted(next)
        {
            damage.step(before, next);
        }
    }
}
