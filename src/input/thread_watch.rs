//! Waiting for inputs' threads to let go of their hardware.
//!
//! Those threads are not joined, since a read from a pipe may never return. But a driver's own
//! state is destroyed when the process exits, so a thread that is still closing a hardware decoder
//! then can crash it.

use std::convert::Infallible;
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};

/// Closing a decoder takes milliseconds. A thread that takes this long is stuck in a read.
const MAX_WAIT: Duration = Duration::from_secs(2);

/// A thread holds this until it has dropped everything else.
#[derive(Clone)]
pub(crate) struct ThreadToken {
    /// Nothing is ever sent. It is there only if somebody waits.
    _sender: Option<Sender<Infallible>>,
}

impl ThreadToken {
    /// For a thread that nobody waits for.
    pub const UNWATCHED: Self = Self { _sender: None };

    /// Does a thread's work, and then gives the token up.
    pub fn hold_during(self, work: impl FnOnce()) {
        work();
    }
}

/// When this is dropped, it waits until all its tokens have been given up.
pub(crate) struct ThreadWatch {
    own_token: ThreadToken,
    all_gone: Receiver<Infallible>,
}

impl ThreadWatch {
    pub fn new() -> Self {
        let (sender, all_gone) = bounded(0);
        let own_token = ThreadToken {
            _sender: Some(sender),
        };
        Self {
            own_token,
            all_gone,
        }
    }

    pub fn token(&self) -> ThreadToken {
        self.own_token.clone()
    }
}

impl Drop for ThreadWatch {
    fn drop(&mut self) {
        self.own_token = ThreadToken::UNWATCHED;
        if self.all_gone.recv_timeout(MAX_WAIT) == Err(RecvTimeoutError::Timeout) {
            log::debug!("a hardware decoder's thread has not ended, and is left behind");
        }
    }
}
