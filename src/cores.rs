//! How many cores the process sizes its threads for.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};

static LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Makes whatever is opened from now on start threads for at most this many cores.
///
/// Decoders, encoders, models and alignment otherwise count on every core that the process may run
/// on. That is too many where several processes share a machine, as the shards of a job do. Each
/// input still has a thread of its own.
pub fn limit_cores(cores: NonZeroUsize) {
    log::debug!("threads are started for at most {cores} cores");
    LIMIT.store(cores.get(), Ordering::Relaxed);
}

/// The cores to start threads for.
#[cfg(any(feature = "ffmpeg", feature = "infer"))]
pub(crate) fn count() -> usize {
    available().min(LIMIT.load(Ordering::Relaxed))
}

/// The same if that is fewer than the process has, for a library that would count them itself.
#[cfg(feature = "ffmpeg")]
pub(crate) fn limit() -> Option<usize> {
    Some(count()).filter(|&count| count < available())
}

#[cfg(any(feature = "ffmpeg", feature = "infer"))]
fn available() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
