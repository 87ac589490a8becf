//! Keeping lost frames' places among unique sets.
//!
//! A seek works out the earlier sets from the indexes, which cannot know what will fail to decode.
//! So playing groups the lost frames too, and leaves out the sets that they are in.

use super::Frame;
use crate::Result;
use crate::input::index::FrameIndex;
use crate::sync::{Sample, Synchronizer};

/// Follows one video's frames from a seek on.
#[derive(Default)]
pub(super) struct LostFrames {
    latest: Option<Sample<Frame>>,
}

impl LostFrames {
    /// Pushes a stand-in for each frame between the latest and the `next`, or the end, from the
    /// number `first_wanted` on.
    pub fn push_before(
        &mut self,
        next: Option<&Sample<Frame>>,
        first_wanted: u64,
        index: &FrameIndex,
        (sync, input): (&mut Synchronizer<Frame>, usize),
    ) -> Result<()> {
        let Some(latest) = std::mem::replace(&mut self.latest, next.cloned()) else {
            return Ok(());
        };
        let lost = first_wanted.max(latest.index + 1)..next.map_or(u64::MAX, |next| next.index);
        if lost.is_empty() {
            return Ok(());
        }
        let places = index.places()?.skip(lost.start as usize);
        for (number, place) in lost.zip(places) {
            log::debug!("input {input}: frame {number} is lost, and so is any set that takes it");
            sync.push_lost(input, Sample::new(number, place?, latest.value.clone()));
        }
        Ok(())
    }
}
