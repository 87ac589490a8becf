//! What makes FFmpeg give up an open or a read that is blocked.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicPtr, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use super::tls::{self, Refusal};
use super::{AvError, ffi};

/// Why an input cannot go on.
///
/// FFmpeg's own error does not say. Protocols give all sorts of codes, and a playlist may skip the
/// segment or report an ordinary end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Failure {
    /// Nothing came for this long.
    Silence(Duration),
    Tls(Refusal),
    /// A [relay](super::relay) could not reach the server.
    Connection(AvError),
}

#[derive(Clone, Copy)]
struct Timeout {
    length: Duration,
    deadline: Instant,
}

#[derive(Default)]
pub(crate) struct Interrupter {
    stop: Arc<AtomicBool>,
    timeout: Mutex<Option<Timeout>>,
    /// The first failure. Everything after it is interrupted.
    failure: OnceLock<Failure>,
    /// Null, or a connection whose bytes restart the timeout.
    download: AtomicPtr<ffi::AVIOContext>,
    downloaded_bytes: AtomicI64,
}

impl Interrupter {
    /// One that interrupts once `stop` is set, and has no timeout yet.
    pub fn new(stop: Arc<AtomicBool>) -> Arc<Self> {
        Arc::new(Self {
            stop,
            ..Self::default()
        })
    }

    /// Also interrupts once this long has passed from now. It replaces any earlier timeout.
    pub fn set_timeout(&self, length: Duration) {
        let deadline = Instant::now() + length;
        *self.timeout() = Some(Timeout { length, deadline });
    }

    /// Gives the timeout its full length again, if there is one.
    pub fn restart_timeout(&self) {
        if let Some(timeout) = self.timeout().as_mut() {
            timeout.deadline = Instant::now() + timeout.length;
        }
    }

    pub fn is_interrupted(&self) -> bool {
        if self.stop.load(Ordering::Relaxed) {
            return true;
        }
        let timeout = *self.timeout();
        if let Some(timeout) = timeout.filter(|timeout| Instant::now() > timeout.deadline) {
            self.fail(Failure::Silence(timeout.length));
        }
        self.failure().is_some()
    }

    /// Interrupts everything from now on.
    pub(super) fn fail(&self, failure: Failure) {
        self.failure.get_or_init(|| failure);
    }

    /// What has ended the input, if anything has. Ask on the thread that called FFmpeg.
    pub fn failure(&self) -> Option<Failure> {
        if let Some(refusal) = tls::take_refusal() {
            self.fail(Failure::Tls(refusal));
        }
        self.failure.get().copied()
    }

    /// Restarts the timeout whenever this connection has read more. Opening and seeking may read
    /// much in one call, and a slow server is not a silent one.
    ///
    /// # Safety
    /// The connection stays open until [`unwatch`](Self::unwatch) is called. FFmpeg frees it first,
    /// and may use the callback after that.
    pub(super) unsafe fn watch(&self, download: *mut ffi::AVIOContext) {
        self.download.store(download, Ordering::Relaxed);
    }

    pub(super) fn unwatch(&self) {
        self.download.store(std::ptr::null_mut(), Ordering::Relaxed);
    }

    /// What FFmpeg is given. It must not be used once the interrupter has gone.
    pub(super) fn callback(&self) -> ffi::AVIOInterruptCB {
        ffi::AVIOInterruptCB {
            callback: Some(should_interrupt),
            opaque: std::ptr::from_ref(self).cast_mut().cast(),
        }
    }

    fn timeout(&self) -> MutexGuard<'_, Option<Timeout>> {
        self.timeout.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// FFmpeg's interrupt callback.
///
/// # Safety
/// `interrupter` points to an [`Interrupter`].
unsafe extern "C" fn should_interrupt(interrupter: *mut c_void) -> c_int {
    // SAFETY: the caller promises it.
    let interrupter = unsafe { &*interrupter.cast::<Interrupter>() };

    let download = interrupter.download.load(Ordering::Relaxed);
    if !download.is_null() {
        // SAFETY: a watched connection is open, and this is the thread that reads it.
        let bytes = unsafe { (*download).bytes_read };
        if interrupter.downloaded_bytes.swap(bytes, Ordering::Relaxed) != bytes {
            interrupter.restart_timeout();
        }
    }
    interrupter.is_interrupted().into()
}
