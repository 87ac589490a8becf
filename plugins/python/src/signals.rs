//! Honouring Ctrl-C without holding the GIL.
//!
//! Python only notes a signal, and runs its handler when the main thread next asks it to.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};

use pyo3::prelude::*;

/// How long work goes on between two looks, each of which has to take the GIL.
const CHECK_INTERVAL: Duration = Duration::from_millis(50);

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn run_handlers() -> PyResult<()> {
    Python::attach(|py| py.check_signals())
}

/// Runs long work, which ends once `interrupt` is set, on a thread that is gone afterwards.
pub fn run_interruptibly<T: Send>(
    py: Python<'_>,
    interrupt: &AtomicBool,
    work: impl FnOnce() -> T + Send,
) -> PyResult<T> {
    py.detach(|| {
        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            let builder = std::thread::Builder::new();
            let worker = builder.spawn_scoped(scope, move || {
                // The receiver wakes when this is dropped.
                let _sender: mpsc::Sender<()> = sender;
                work()
            })?;

            let mut handled = Ok(());
            while handled.is_ok()
                && receiver.recv_timeout(CHECK_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout)
            {
                handled = run_handlers();
            }
            interrupt.fetch_or(handled.is_err(), Ordering::Relaxed);

            // A scope does not wait until its thread has really ended. The next thread would then
            // get another arena from malloc, and the process would grow with each.
            let outcome = worker.join().unwrap_or_else(|panic| resume_unwind(panic));
            handled.map(|()| outcome)
        })
    })
}

/// Looks for signals from within a read, which is seldom long enough to be worth a thread.
pub struct SignalWatch {
    last_check: Instant,
    /// What a handler has raised during this read.
    pub raised: Option<PyErr>,
}

impl SignalWatch {
    /// For a read that begins now.
    pub fn new() -> Self {
        Self {
            last_check: Instant::now(),
            raised: None,
        }
    }

    pub fn is_interrupted(&mut self) -> bool {
        if self.raised.is_none() && self.last_check.elapsed() >= CHECK_INTERVAL {
            self.raised = run_handlers().err();
            self.last_check = Instant::now();
        }
        self.raised.is_some()
    }
}
