//! Frozen pictures.
//!
//! That a picture stays the same is no fault: an encoder makes a still scene so. A freeze shows in
//! what comes before and after. Either a sensor's noise stops dead, which this file looks for, or
//! motion does, which `halt` does.

mod cells;
mod halt;

use std::collections::VecDeque;

use self::cells::{Cells, Change};
use self::halt::{Halt, Verdict};
use super::FindingKind;
use super::findings::{Findings, length_in_words};
use crate::frame::VideoFrame;
use crate::{Time, VideoInfo};

/// A freeze lasts at least this long, from its first frame to its last, and has this many repeats.
const MIN_FREEZE: Time = Time::from_millis(300);
const MIN_REPEATS: u64 = 2;
/// What comes before a freeze, and after it, is judged by this many frames.
const CONTEXT_FRAMES: usize = 5;
/// A picture is alive if at least this share of its cells change with every frame.
const MIN_LIVE_SHARE: f64 = 0.5;
/// A video that never changes is frozen if it has this many repeats, and lasts this long.
const MIN_REPEATS_THROUGHOUT: u64 = 10;
const MIN_FREEZE_THROUGHOUT: Time = Time::from_millis(1000);
/// FFmpeg's names for codecs that store each frame by itself, and so keep a still scene's noise.
const INTRA_CODECS: [&str; 7] = ["rawvideo", "mjpeg", "png", "bmp", "tiff", "ffv1", "prores"];

/// A frame's place in its video.
#[derive(Debug, Clone, Copy)]
pub(super) struct Position {
    pub number: u64,
    pub pts: Time,
}

/// Frames that show the same.
#[derive(Debug, Clone, Copy)]
struct Stretch {
    first: Position,
    last: Position,
}

impl Stretch {
    fn lasts(&self, length: Time, repeats: u64) -> bool {
        self.last.pts - self.first.pts >= length && self.last.number - self.first.number >= repeats
    }

    fn is_long_enough(&self) -> bool {
        self.lasts(MIN_FREEZE, MIN_REPEATS)
    }

    fn report(&self, findings: &mut Findings) {
        let message = format!(
            "the picture stands still for {}, from frame {} to frame {}",
            length_in_words((self.last.pts - self.first.pts).as_secs_f64()),
            self.first.number,
            self.last.number
        );
        findings.add(FindingKind::Frozen, self.first.pts, message);
    }
}

pub(super) struct Pictures {
    keeps_noise: bool,
    previous: Option<(Position, Cells)>,
    /// The latest changes, oldest first.
    changes: VecDeque<Change>,
    /// The frames from the first on, for as long as none differs.
    unchanged: Option<Stretch>,
    /// Exact copies of a picture that was alive.
    copies: Option<Stretch>,
    halt: Option<Halt>,
}

impl Pictures {
    pub fn new(video: &VideoInfo) -> Self {
        let track = video.tracks.get(video.track);
        Self {
            keeps_noise: track.is_some_and(|track| INTRA_CODECS.contains(&track.codec.as_str())),
            previous: None,
            changes: VecDeque::new(),
            unchanged: None,
            copies: None,
            halt: None,
        }
    }

    pub fn push(&mut self, position: Position, frame: &VideoFrame, findings: &mut Findings) {
        let cells = Cells::of(frame);
        match self.previous.take() {
            Some((previous, earlier)) => {
                let step = Stretch {
                    first: previous,
                    last: position,
                };
                let change = cells.change_from(&earlier);
                self.follow_copies(step, change, findings);
                self.follow_halt(step, change, findings);
                if self.changes.len() == CONTEXT_FRAMES {
                    self.changes.pop_front();
                }
                self.changes.push_back(change);
            }
            // A plain colour is more likely meant than not.
            None if self.keeps_noise && !cells.is_flat() => {
                self.unchanged = Some(Stretch {
                    first: position,
                    last: position,
                });
            }
            None => {}
        }
        self.previous = Some((position, cells));
    }

    /// To be called after the last frame.
    pub fn finish(&mut self, findings: &mut Findings) {
        self.end_copies(findings);
        let halted = self.halt.take().and_then(Halt::frozen_at_end);
        let is_long = |all: &Stretch| all.lasts(MIN_FREEZE_THROUGHOUT, MIN_REPEATS_THROUGHOUT);
        if let Some(frozen) = halted.or(self.unchanged.filter(is_long)) {
            frozen.report(findings);
        }
    }

    fn follow_copies(&mut self, step: Stretch, change: Change, findings: &mut Findings) {
        if change.share > 0.0 {
            self.unchanged = None;
            return self.end_copies(findings);
        }
        let is_alive = |change: &Change| change.share >= MIN_LIVE_SHARE;
        if self.changes.len() == CONTEXT_FRAMES && self.changes.iter().all(is_alive) {
            self.copies = Some(step);
        }
        for stretch in self.copies.iter_mut().chain(&mut self.unchanged) {
            stretch.last = step.last;
        }
    }

    fn end_copies(&mut self, findings: &mut Findings) {
        if let Some(copies) = self.copies.take().filter(Stretch::is_long_enough) {
            copies.report(findings);
            // It would be the same freeze again.
            self.halt.take_if(|halt| !halt.is_over());
        }
    }

    fn follow_halt(&mut self, step: Stretch, change: Change, findings: &mut Findings) {
        if let Some(halt) = &mut self.halt {
            match halt.push(step.last, change.levels) {
                Verdict::Open => return,
                Verdict::Frozen(frozen) => frozen.report(findings),
                Verdict::Natural => {}
            }
        }
        let before: Vec<f64> = self.changes.iter().map(|change| change.levels).collect();
        self.halt = Halt::begin(&before, step, change.levels);
    }
}
