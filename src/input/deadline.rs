//! How long to wait for an input.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::{Error, Result};

/// How often a wait for an input looks at its deadline.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Says when work is no longer wanted.
pub(crate) trait Cancel {
    fn is_cancelled(&self) -> bool;
}

impl Cancel for AtomicBool {
    fn is_cancelled(&self) -> bool {
        self.load(Ordering::Relaxed)
    }
}

/// When to stop waiting: on being cancelled, or at a time.
///
/// Either gives an error of kind [`Interrupted`](crate::ErrorKind::Interrupted).
#[derive(Clone, Copy)]
pub(crate) struct Deadline<'a> {
    cancel: &'a dyn Cancel,
    time: Option<Instant>,
}

impl<'a> Deadline<'a> {
    /// Waits until it is cancelled, or until `time` if there is one.
    pub fn new(cancel: &'a dyn Cancel, time: Option<Instant>) -> Self {
        Self { cancel, time }
    }

    /// Waits for as long as it is not cancelled.
    pub fn never(cancel: &'a dyn Cancel) -> Self {
        Self::new(cancel, None)
    }

    pub fn is_cancelled(self) -> bool {
        self.cancel.is_cancelled()
    }

    /// Fails if the work is cancelled. Call it before each try.
    pub fn check(self) -> Result<()> {
        if self.is_cancelled() {
            return Err(Error::interrupted());
        }
        Ok(())
    }

    /// Fails if the time is up. Call it only after a try that gave nothing, so that what is there
    /// already is taken however late it is.
    pub fn check_time(self) -> Result<()> {
        if self.time.is_some_and(|time| Instant::now() >= time) {
            return Err(Error::interrupted());
        }
        Ok(())
    }
}
