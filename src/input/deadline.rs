//! How long to wait for an input.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use crate::{Error, Result};

/// Running out of it is [`ErrorKind::Interrupted`](crate::ErrorKind::Interrupted), after which waiting can be resumed.
#[derive(Clone, Copy)]
pub(crate) struct Deadline<'a> {
    pub interrupt: &'a AtomicBool,
    pub until: Option<Instant>,
}

impl<'a> Deadline<'a> {
    pub fn never(interrupt: &'a AtomicBool) -> Self {
        Self {
            interrupt,
            until: None,
        }
    }

    /// To be asked before each try.
    pub fn check(self) -> Result<()> {
        if self.interrupt.load(Ordering::Relaxed) {
            Err(Error::interrupted())
        } else {
            Ok(())
        }
    }

    /// To be asked after a try that gave nothing.
    pub fn check_time(self) -> Result<()> {
        if self.until.is_some_and(|until| Instant::now() >= until) {
            Err(Error::interrupted())
        } else {
            Ok(())
        }
    }
}
