//! Running another program, for no longer than a limit.

use std::fs::File;
use std::io::{Read, Seek};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use crate::Result;

const POLLING_PERIOD: Duration = Duration::from_millis(10);
/// How many lines from the end of stderr an error quotes.
const QUOTED_LINES: usize = 3;

/// A program that has run.
pub struct Ended {
    pub stdout: String,
    pub stderr: String,
    /// `None` if it was ended at the limit.
    status: Option<ExitStatus>,
    limit: Duration,
}

impl Ended {
    /// Fails with the program's last words, unless it succeeded.
    pub fn check(&self) -> Result<()> {
        let how = match self.status {
            Some(status) if status.success() => return Ok(()),
            Some(status) => status.to_string(),
            None => format!("not finished after {} s", self.limit.as_secs()),
        };
        let lines: Vec<_> = self.stderr.lines().collect();
        let last_words = lines[lines.len().saturating_sub(QUOTED_LINES)..].join(" ");
        Err(format!("{last_words} ({how})").into())
    }
}

fn text_of(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Fails only if the program cannot be started.
pub fn run(command: &mut Command, limit: Duration) -> Result<Ended> {
    // Unlike pipes, files need no reader while the program runs.
    let stdout = tempfile::tempfile()?;
    let stderr = tempfile::tempfile()?;
    command
        .stdin(Stdio::null())
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?);
    let name = command.get_program().display().to_string();
    let mut child = command
        .spawn()
        .map_err(|error| format!("{name} cannot be run: {error}"))?;

    let began = Instant::now();
    let mut status = None;
    while status.is_none() && began.elapsed() < limit {
        std::thread::sleep(POLLING_PERIOD);
        status = child.try_wait()?;
    }
    if status.is_none() {
        // It is not waited for, since a process that is stuck in a driver may never end.
        child.kill()?;
    }
    Ok(Ended {
        stdout: text_of(stdout)?,
        stderr: text_of(stderr)?,
        status,
        limit,
    })
}
