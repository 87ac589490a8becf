//! A worker process, from its supervisor's side.

use std::io::BufReader;
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, bounded};
use syncview::{Error, ErrorKind, Result};

use super::protocol::{self, Failure, Message, ORDERS, Orders, Report};
use crate::console;

const TICK: Duration = Duration::from_millis(20);

pub struct Child {
    process: std::process::Child,
    messages: Receiver<Message>,
    /// How long it has to wind up after Ctrl-C, and when it was told to.
    grace: Duration,
    told: Option<Instant>,
}

impl Child {
    /// Runs this very command again, as a worker.
    pub fn start(orders: &Orders, grace: Duration) -> Result<Self> {
        let start = || {
            // On Linux this is the running program, even if its file has been replaced since.
            let program = if cfg!(target_os = "linux") {
                "/proc/self/exe".into()
            } else {
                std::env::current_exe()?
            };
            let (mut command, mut words) = (Command::new(program), std::env::args_os());
            let name = words.next().unwrap_or_default();
            #[cfg(unix)]
            std::os::unix::process::CommandExt::arg0(&mut command, name);
            let mut process = command
                .args(words)
                .env(ORDERS, serde_json::to_string(orders)?)
                .stdout(Stdio::piped())
                .spawn()?;
            let (mut from, (sender, messages)) =
                (process.stdout.take().map(BufReader::new), bounded(2));
            let pass_on = move || {
                while from
                    .as_mut()
                    .and_then(protocol::receive)
                    .is_some_and(|it| sender.send(it).is_ok())
                {}
            };
            std::thread::Builder::new()
                .name("reports".into())
                .spawn(pass_on)?;
            Ok(Self {
                process,
                messages,
                grace,
                told: None,
            })
        };
        start().map_err(|error: std::io::Error| {
            Error::new(
                ErrorKind::Model,
                format!("no worker process can be started: {error}"),
            )
        })
    }

    /// Passes Ctrl-C on, by a signal that does not count as a second one. Returns whether its time is up.
    fn heed_interrupt(&mut self) -> bool {
        if console::interrupt().load(Ordering::Relaxed) && self.told.is_none() {
            self.told = Some(Instant::now());
            #[cfg(unix)]
            // SAFETY: the process has not been waited for, so its number is still its own.
            unsafe {
                libc::kill(self.process.id() as i32, libc::SIGUSR1);
            }
        }
        self.told.is_some_and(|told| told.elapsed() > self.grace)
    }

    /// Its next message. If it dies or says nothing for `limit`, that is reported as a fault.
    pub fn next(&mut self, limit: Option<Duration>) -> Message {
        let began = Instant::now();
        let cause = loop {
            let is_up = self.heed_interrupt();
            match self.messages.recv_timeout(TICK) {
                Ok(message) => return message,
                Err(RecvTimeoutError::Disconnected) => {
                    let status = self
                        .process
                        .wait()
                        .map_or_else(|error| error.to_string(), |status| status.to_string());
                    break format!("the worker process crashed ({status})");
                }
                Err(RecvTimeoutError::Timeout) => {
                    match limit.filter(|&limit| began.elapsed() > limit) {
                        Some(limit) => {
                            break format!(
                                "the worker process stalled for {} s (see --stall-timeout)",
                                limit.as_secs_f64()
                            );
                        }
                        None if is_up => break String::new(),
                        None => {}
                    }
                }
            }
        };
        match console::interrupt().load(Ordering::Relaxed) {
            true => (
                Report::Failed(Failure::Interrupted, "interrupted".to_owned()),
                Vec::new(),
            ),
            false => (Report::Failed(Failure::Fault, cause), Vec::new()),
        }
    }
}

impl Drop for Child {
    /// One that hangs in a driver may outlast even a kill, so it is not waited for for ever.
    fn drop(&mut self) {
        let (_, began) = (self.process.kill(), Instant::now());
        while matches!(self.process.try_wait(), Ok(None))
            && began.elapsed() < Duration::from_secs(10)
        {
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}
