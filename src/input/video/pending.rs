//! The stamps of the packets that a decoder has been sent, and whose frames have not come out.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

/// A decoder never has more frames under way than this.
const MAX_FRAMES_UNDER_WAY: usize = 64;

#[derive(Default)]
pub(super) struct PendingStamps {
    stamps: BinaryHeap<Reverse<i64>>,
    /// The latest stamps that were taken although no frame had come for them.
    given_up: VecDeque<i64>,
}

impl PendingStamps {
    pub fn push(&mut self, stamp: i64) {
        self.stamps.push(Reverse(stamp));
    }

    /// In no order.
    pub fn iter(&self) -> impl Iterator<Item = i64> {
        self.stamps.iter().map(|&Reverse(stamp)| stamp)
    }

    pub fn lowest(&self) -> Option<i64> {
        self.stamps.peek().map(|&Reverse(lowest)| lowest)
    }

    /// One that is within half a frame of this stamp.
    pub fn near(&self, stamp: i64, frame_ticks: i64) -> Option<i64> {
        let half_frame = frame_ticks.unsigned_abs() / 2;
        self.iter()
            .find(|pending| pending.abs_diff(stamp) <= half_frame)
    }

    /// Forgets a frame's stamp and those before it, and returns the latter in order.
    pub fn take_before(&mut self, stamp: i64) -> Vec<i64> {
        let mut earlier = Vec::new();
        while let Some(lowest) = self.lowest()
            && lowest <= stamp
        {
            self.stamps.pop();
            // Another packet with the same stamp is left for the next frame.
            if lowest == stamp {
                break;
            }
            earlier.push(lowest);
        }

        self.given_up.extend(&earlier);
        let excess = self.given_up.len().saturating_sub(MAX_FRAMES_UNDER_WAY);
        self.given_up.drain(..excess);
        earlier
    }

    /// Whether a later frame has lately come before the one with this stamp. It is true only once.
    pub fn take_given_up(&mut self, stamp: i64) -> bool {
        let place = self.given_up.iter().position(|&other| other == stamp);
        place.is_some_and(|place| self.given_up.remove(place).is_some())
    }
}
