//! What the supervisor and its worker tell each other.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read, Write};

use serde::{Deserialize, Serialize};

/// The variable in which a worker finds its orders, and by which it knows that it is one.
pub const ORDERS: &str = "SYNCVIEW_WORKER";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Orders {
    /// The supervisor's process, without which the worker is of no use.
    pub supervisor: u32,
    /// The number and time in nanoseconds of the last set that is done.
    pub after: Option<(u64, i64)>,
    /// Whether the worker before this one was lost, so that the next sets are to be run one at a time.
    pub careful: bool,
    /// Sets that are not to be run, with the reason to give for each.
    pub failed: BTreeMap<u64, String>,
    /// Whether large outputs go into files.
    pub in_files: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Failure {
    Usage,
    Interrupted,
    /// Only a new process can go on.
    Fault,
    Other,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    /// The inputs are open, and the model is about to be.
    Opened {
        repeatable: bool,
        live: bool,
    },
    Loaded,
    /// Nothing but this set is being worked on, until it is reported.
    Alone(u64),
    /// Sets overlap from now on.
    Overlapping,
    /// Its payloads are the line, and then each array.
    Set {
        number: u64,
        time: i64,
        error: Option<String>,
        arrays: Vec<String>,
    },
    /// What made the batches and ran the model, the table of inputs, and whether it went to the end.
    Ended {
        means: String,
        table: String,
        whole: bool,
    },
    Failed(Failure, String),
}

pub type Message = (Report, Vec<Vec<u8>>);

/// A line of JSON with the lengths of the payloads, and then those.
pub fn send(out: &mut impl Write, report: &Report, payloads: &[Vec<u8>]) -> io::Result<()> {
    serde_json::to_writer(
        &mut *out,
        &(report, payloads.iter().map(Vec::len).collect::<Vec<_>>()),
    )?;
    out.write_all(b"\n")?;
    payloads
        .iter()
        .try_for_each(|payload| out.write_all(payload))?;
    out.flush()
}

/// `None` at the end, also if that is in the middle of a message.
pub fn receive(from: &mut impl BufRead) -> Option<Message> {
    let mut line = String::new();
    from.read_line(&mut line).ok()?;
    let (report, lengths): (_, Vec<u64>) = serde_json::from_str(&line).ok()?;
    let payload = |length: u64| {
        let mut bytes = Vec::new();
        (from.by_ref().take(length).read_to_end(&mut bytes).ok()? as u64 == length).then_some(bytes)
    };
    Some((
        report,
        lengths.into_iter().map(payload).collect::<Option<_>>()?,
    ))
}
