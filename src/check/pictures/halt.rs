//! Motion that stops from one frame to the next, and whether that is a freeze.
//!
//! After lossy encoding a frozen picture still changes a little, and more at each keyframe. What
//! tells it from a scene that comes to rest is that the motion stops at once, and then either goes
//! on as before or leaps to where it would have been. All changes here are in levels of 255.

use super::{CONTEXT_FRAMES, Position, Stretch};

/// Less change than this from frame to frame is no motion.
const MIN_MOTION: f64 = 0.5;
/// This much is more than the last stirrings of a scene that comes to rest.
const MIN_CLEAR_MOTION: f64 = 1.0;
/// With nothing after a halt to judge it by, it takes this much.
const MIN_MOTION_AT_END: f64 = 2.0;
/// A change is as strong as the motion if it is this share of it.
const STRONG_SHARE: f64 = 0.5;

/// A frame is quiet if it changes by no more than this share of the motion, and this much.
const QUIET_SHARE: f64 = 0.3;
const MAX_QUIET: f64 = 0.7;
/// The same for a frame that is still.
const STILL_SHARE: f64 = 0.08;
const MAX_STILL: f64 = 0.09;
/// This share of a freeze's quiet frames are still, and that share if there is no other clear sign.
const MIN_SHARE_OF_STILL_FRAMES: f64 = 1.0 / 3.0;
const CLEAR_SHARE_OF_STILL_FRAMES: f64 = 0.75;

/// A keyframe changes a frozen picture by less than this, and for no more than this many frames.
const MAX_FLICKER: f64 = 5.0;
const MAX_FLICKER_FRAMES: usize = 2;
/// A halt has at least this many quiet frames for each that flickers.
const QUIET_FRAMES_PER_FLICKER: usize = 3;

/// A leap is no less than the motion before it, and this many times that after it.
const MIN_LEAP: f64 = 2.0;
/// Motion goes on as before if it is within this factor of that.
const MAX_MOTION_RATIO: f64 = 3.0;

pub(super) enum Verdict {
    /// It takes more frames to tell.
    Open,
    Frozen(Stretch),
    Natural,
}

pub(super) struct Halt {
    /// Up to its latest quiet frame.
    stretch: Stretch,
    motion_before: f64,
    quiet_frames: usize,
    still_frames: usize,
    flicker_frames: usize,
    /// The changes since its latest quiet frame.
    since: Vec<f64>,
}

impl Halt {
    /// A halt, if one begins with this step after the changes `before` it.
    pub fn begin(before: &[f64], step: Stretch, change: f64) -> Option<Self> {
        let motion = motion_in(before);
        // Some cameras repeat every other frame, so the last but one will do.
        let mut latest = before.iter().rev().take(2);
        let is_sudden = latest.any(|&change| change >= STRONG_SHARE * motion);
        let mut halt = Self {
            stretch: step,
            motion_before: motion,
            quiet_frames: 0,
            still_frames: 0,
            flicker_frames: 0,
            since: Vec::new(),
        };
        if motion < MIN_MOTION || !is_sudden || !halt.is_quiet(change) {
            return None;
        }
        halt.extend(step.last, change);
        Some(halt)
    }

    pub fn push(&mut self, position: Position, change: f64) -> Verdict {
        if !self.is_over() && self.is_quiet(change) {
            self.extend(position, change);
            return Verdict::Open;
        }
        self.since.push(change);
        if self.is_over() && !self.may_be_freeze() {
            return Verdict::Natural;
        }
        if self.since.len() <= MAX_FLICKER_FRAMES + CONTEXT_FRAMES {
            return Verdict::Open;
        }
        if self.ends_as_freeze() {
            Verdict::Frozen(self.stretch)
        } else {
            Verdict::Natural
        }
    }

    /// The freeze, if this is one, when no more frames come.
    pub fn frozen_at_end(self) -> Option<Stretch> {
        let is_frozen = self.motion_before >= MIN_MOTION_AT_END || self.ends_as_freeze();
        (self.may_be_freeze() && is_frozen).then_some(self.stretch)
    }

    /// Whether the changes since the latest quiet frame are more than a flicker.
    pub fn is_over(&self) -> bool {
        let flicker_frames = self.flicker_frames + self.since.len();
        self.since.len() > MAX_FLICKER_FRAMES
            || flicker_frames * QUIET_FRAMES_PER_FLICKER > self.quiet_frames
            || self.since.iter().any(|&change| change > MAX_FLICKER)
    }

    fn is_quiet(&self, change: f64) -> bool {
        change <= MAX_QUIET.min(QUIET_SHARE * self.motion_before)
    }

    fn extend(&mut self, position: Position, change: f64) {
        let is_still = change <= MAX_STILL.min(STILL_SHARE * self.motion_before);
        self.stretch.last = position;
        self.quiet_frames += 1;
        self.still_frames += usize::from(is_still);
        self.flicker_frames += self.since.len();
        self.since.clear();
    }

    fn may_be_freeze(&self) -> bool {
        self.stretch.is_long_enough() && self.share_of_still_frames() >= MIN_SHARE_OF_STILL_FRAMES
    }

    fn share_of_still_frames(&self) -> f64 {
        self.still_frames as f64 / self.quiet_frames as f64
    }

    fn ends_as_freeze(&self) -> bool {
        let before = self.motion_before;
        // An encoder can begin to change the picture a frame or two before the freeze ends.
        let (first, rest) = self
            .since
            .split_at(self.since.len().min(MAX_FLICKER_FRAMES + 1));
        let strongest = first.iter().copied().fold(0.0, f64::max);
        let after = motion_in(rest);

        let leaps = strongest >= before.max(MIN_LEAP * after);
        let like_before = before / MAX_MOTION_RATIO..=before * MAX_MOTION_RATIO;
        let goes_on = strongest >= STRONG_SHARE * before.max(after) && like_before.contains(&after);
        let is_clear = before.min(after) >= MIN_CLEAR_MOTION
            || self.share_of_still_frames() >= CLEAR_SHARE_OF_STILL_FRAMES;
        log::debug!(
            "motion of {before:.2} halts at frame {}; then comes {strongest:.2}, and {after:.2}",
            self.stretch.first.number
        );
        leaps || (goes_on && is_clear)
    }
}

/// The second highest of some changes, since a cut or a keyframe gives one that is high.
fn motion_in(changes: &[f64]) -> f64 {
    let mut falling = changes.to_vec();
    falling.sort_unstable_by(|one, other| other.total_cmp(one));
    falling.get(1).copied().unwrap_or(0.0)
}
