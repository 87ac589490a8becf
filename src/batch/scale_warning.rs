//! Warning of a mean or a deviation that is meant for colours from 0 to 255.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};

use super::{BatchOptions, Channels};

/// The mean of colours from 0 to 1 is no more than this.
const MAX_MEAN: f32 = 1.0;
/// A deviation may also be used to scale the colours a little, but hardly by more than this.
const MAX_DEVIATION: f32 = 8.0;

/// A hash of the numbers that were last warned of, since one run may make many batchers. It is no
/// lock, which a forked process could inherit while it is held.
static LAST_WARNED: AtomicU64 = AtomicU64::new(0);

impl BatchOptions {
    /// Warns if the mean or the deviation is on the scale of 255, unless that has just been said.
    pub(crate) fn warn_of_scale(&self) {
        // Depth is in its own units.
        if self.channels == Channels::Depth {
            return;
        }
        let mut doubts = Vec::new();
        for (name, numbers, limit) in [
            ("mean", self.mean, MAX_MEAN),
            ("standard deviation", self.std, MAX_DEVIATION),
        ] {
            if numbers.iter().any(|number| number.abs() > limit) {
                let [red, green, blue] = numbers.map(|number| number / f32::from(u8::MAX));
                doubts.push(format!("a {name} of {red:.4},{green:.4},{blue:.4}"));
            }
        }
        if doubts.is_empty() {
            return;
        }

        let mut hasher = DefaultHasher::new();
        doubts.hash(&mut hasher);
        let hash = hasher.finish();
        if LAST_WARNED.swap(hash, Ordering::Relaxed) != hash {
            log::warn!(
                "the normalising seems to be on the scale of 255, but colours run from 0 to 1 \
                 here; divide by 255, for {}",
                doubts.join(" and ")
            );
        }
    }
}
