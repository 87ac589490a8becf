//! Counting and reporting damaged stretches.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::Time;

/// Faults that are at most this far apart belong to one stretch.
const MAX_GAP_IN_STRETCH: Time = Time::from_millis(1000);
/// Stretches after this many are counted without a warning.
const MAX_WARNINGS: u64 = 3;

/// How many damaged stretches have been met in one input. It can be read from any thread.
#[derive(Debug, Clone, Default)]
pub(crate) struct DamageCount(Arc<AtomicU64>);

impl DamageCount {
    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    /// Returns the new count.
    fn increment(&self) -> u64 {
        self.0.fetch_add(1, Ordering::Relaxed) + 1
    }
}

/// Groups one input's faults into stretches.
pub(super) struct DamageLog {
    input_name: String,
    count: DamageCount,
    /// Only faults after this one count, so that reading a part again counts nothing twice.
    furthest_fault: Option<Time>,
}

impl DamageLog {
    pub fn new(input_name: String) -> Self {
        Self {
            input_name,
            count: DamageCount::default(),
            furthest_fault: None,
        }
    }

    pub fn count(&self) -> DamageCount {
        self.count.clone()
    }

    /// Records a fault at this time since the input's first frame.
    pub fn record(&mut self, time: Time) {
        let is_new_stretch = self
            .furthest_fault
            .is_none_or(|furthest| time - furthest > MAX_GAP_IN_STRETCH);
        self.furthest_fault = self.furthest_fault.max(Some(time));
        if !is_new_stretch {
            return;
        }

        let count = self.count.increment();
        let level = if count <= MAX_WARNINGS {
            log::Level::Warn
        } else {
            log::Level::Debug
        };
        log::log!(
            level,
            "{}: damaged near {time} (stretch {count}); what cannot be decoded is skipped",
            self.input_name
        );
    }
}
