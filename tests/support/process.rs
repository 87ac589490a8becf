//! Other processes, and waiting for them.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use super::tools::{cannot_run, succeed};

/// This only keeps a fault from hanging the tests. No test may count on less, or need as much.
const WAIT_LIMIT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Waits for something that another process does. Until then, `check` says what it sees instead.
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Result<T, String>) -> T {
    let began = Instant::now();
    loop {
        match check() {
            Ok(value) => return value,
            Err(seen) if began.elapsed() > WAIT_LIMIT => {
                panic!("gave up waiting for {what}: {seen}")
            }
            Err(_) => std::thread::sleep(POLL_INTERVAL),
        }
    }
}

/// A process that is ended when the test is.
pub struct Running(pub Child);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let child = command.spawn();
        Self(child.unwrap_or_else(|error| cannot_run(command, &error)))
    }

    /// Waits for the port that a server prints once it listens. Its stdout has to be piped.
    pub fn printed_port(&mut self) -> u16 {
        let mut line = String::new();
        let mut printed = BufReader::new(self.0.stdout.as_mut().unwrap());
        printed.read_line(&mut line).unwrap();
        let port = line.trim().parse();
        port.expect("the server did not start; try `make setup`")
    }

    /// Sends a signal, named as in `INT`.
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.0.id());
        succeed(Command::new("sh").args(["-c", &kill]));
    }

    /// Waits for it to end. `None` if a signal ended it.
    pub fn status(&mut self) -> Option<i32> {
        let status = eventually("the program to end", || {
            self.0.try_wait().unwrap().ok_or("still running".into())
        });
        status.code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
