//! A worker process, from its supervisor's side.

use std::ffi::OsString;
use std::io::{self, BufReader};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};
use syncview::{Error, ErrorKind, Result};

use super::protocol::{
    self, FailureKind, ORDERS_VARIABLE, Orders, WorkerFailure, WorkerMessage, WorkerStatus,
};
use crate::console;

/// How often Ctrl-C and the time limits are looked at while the worker is silent.
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// How many messages may wait. A set's can be large, so the worker is held back soon.
const QUEUE_LENGTH: usize = 2;
/// A process that hangs in a driver may outlast even a kill, so it is waited for only this long.
const MAX_WAIT_AFTER_KILL: Duration = Duration::from_secs(10);
const EXIT_POLL_INTERVAL: Duration = Duration::from_millis(2);

/// A running worker, which is killed when this is dropped.
pub struct WorkerProcess {
    process: Child,
    messages: Receiver<WorkerMessage>,
    /// How long it has to wind up after Ctrl-C.
    grace_period: Duration,
    /// When Ctrl-C was passed on to it.
    interrupted_at: Option<Instant>,
    /// What it would leave behind if it were killed.
    pub hidden_files: Vec<OsString>,
}

impl WorkerProcess {
    /// Runs this very command again, as a worker.
    pub fn start(orders: &Orders, grace_period: Duration) -> Result<Self> {
        Self::spawn(orders, grace_period).map_err(|error| {
            let message = format!("no worker process can be started: {error}");
            Error::new(ErrorKind::Model, message).with_source(error)
        })
    }

    fn spawn(orders: &Orders, grace_period: Duration) -> io::Result<Self> {
        // It shares our standard error, arguments and environment, so it logs as we do.
        let mut process = this_command()?
            .env(ORDERS_VARIABLE, serde_json::to_string(orders)?)
            .stdout(Stdio::piped())
            .spawn()?;
        log::debug!("started worker {} with {orders:?}", process.id());

        // A pipe cannot be read with a time limit, so a thread reads it into a queue.
        let stdout = process.stdout.take().expect("it was piped");
        let (sender, messages) = bounded(QUEUE_LENGTH);
        std::thread::Builder::new()
            .name("reports".into())
            .spawn(move || forward_messages(stdout, &sender))?;

        Ok(Self {
            process,
            messages,
            grace_period,
            interrupted_at: None,
            hidden_files: Vec::new(),
        })
    }

    /// Its next message. If it dies or says nothing for `limit`, that is reported as a fault.
    pub fn next_message(&mut self, limit: Option<Duration>) -> WorkerMessage {
        let began = Instant::now();
        loop {
            self.pass_on_interrupt();
            match self.messages.recv_timeout(POLL_INTERVAL) {
                Ok(message) => return message,
                Err(RecvTimeoutError::Disconnected) => {
                    let status = match self.process.wait() {
                        Ok(status) => status.to_string(),
                        Err(error) => error.to_string(),
                    };
                    return lost(format!("the worker process crashed ({status})"));
                }
                Err(RecvTimeoutError::Timeout) => {}
            }

            if let Some(limit) = limit
                && began.elapsed() > limit
            {
                let seconds = limit.as_secs_f64();
                return lost(format!(
                    "the worker process stalled for {seconds} s (see --stall-timeout)"
                ));
            }
            if let Some(interrupted_at) = self.interrupted_at
                && interrupted_at.elapsed() > self.grace_period
            {
                log::debug!("the worker has not wound up in {:?}", self.grace_period);
                return interrupted();
            }
        }
    }

    /// Passes Ctrl-C on, once. The worker may have had it from the terminal too, so this is done by
    /// a signal that does not count as a second Ctrl-C.
    fn pass_on_interrupt(&mut self) {
        if self.interrupted_at.is_some() || !is_interrupted() {
            return;
        }
        self.interrupted_at = Some(Instant::now());
        #[cfg(unix)]
        // SAFETY: the process has not been waited for, so its number is still its own.
        unsafe {
            libc::kill(self.process.id() as i32, libc::SIGUSR1);
        }
    }
}

impl Drop for WorkerProcess {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let began = Instant::now();
        while matches!(self.process.try_wait(), Ok(None)) && began.elapsed() < MAX_WAIT_AFTER_KILL {
            std::thread::sleep(EXIT_POLL_INTERVAL);
        }
        for path in &self.hidden_files {
            // A worker that has ended in good order has named or removed it.
            let _ = std::fs::remove_file(path);
        }
    }
}

/// This program, with the arguments that it was given.
fn this_command() -> io::Result<Command> {
    // On Linux this is the running program, even if its file has been replaced since.
    let program = if cfg!(target_os = "linux") {
        "/proc/self/exe".into()
    } else {
        std::env::current_exe()?
    };
    let mut command = Command::new(program);
    command.args(std::env::args_os().skip(1));

    // Lists of processes then show the worker under the program's name.
    #[cfg(unix)]
    if let Some(name) = std::env::args_os().next() {
        std::os::unix::process::CommandExt::arg0(&mut command, name);
    }
    Ok(command)
}

fn forward_messages(stdout: ChildStdout, sender: &Sender<WorkerMessage>) {
    let mut reader = BufReader::new(stdout);
    while let Some(message) = protocol::receive(&mut reader) {
        if sender.send(message).is_err() {
            break;
        }
    }
}

fn is_interrupted() -> bool {
    console::interrupt().load(Ordering::Relaxed)
}

/// What stands for the last message of a worker that has died or stalled.
fn lost(reason: String) -> WorkerMessage {
    // Ctrl-C may be what ended it, and in any case no other is to be started.
    if is_interrupted() {
        return interrupted();
    }
    failure(FailureKind::Fault, reason)
}

fn interrupted() -> WorkerMessage {
    failure(FailureKind::Interrupted, "interrupted".to_owned())
}

fn failure(kind: FailureKind, message: String) -> WorkerMessage {
    WorkerMessage::Status(WorkerStatus::Failed(WorkerFailure { kind, message }))
}
