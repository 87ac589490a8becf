//! Counting and reporting damaged stretches.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::Time;

/// Faults closer together than this are one stretch.
const STRETCH: Time = Time::from_millis(1000);
/// Stretches after this many are only counted.
const MAX_WARNINGS: u64 = 3;

/// The damaged stretches met in one input, readable from any thread.
#[derive(Debug, Clone, Default)]
pub(crate) struct DamageCount(Arc<AtomicU64>);

impl DamageCount {
    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

pub(crate) struct Damage {
    name: String,
    pub count: DamageCount,
    /// The latest fault. Going over earlier ground again, after a seek, counts nothing twice.
    latest: Option<Time>,
}

impl Damage {
    pub fn new(name: String) -> Self {
        Self {
            name,
            count: DamageCount::default(),
            latest: None,
        }
    }

    /// `time` counts from the input's first frame.
    pub fn note(&mut self, time: Time) {
        if self.latest.is_none_or(|latest| time - latest > STRETCH) {
            let count = self.count.0.fetch_add(1, Ordering::Relaxed) + 1;
            if count <= MAX_WARNINGS {
                log::warn!(
                    "{}: damaged near {time} (stretch {count}); what cannot be decoded is skipped",
                    self.name
                );
            }
        }
        self.latest = self.latest.max(Some(time));
    }
}
