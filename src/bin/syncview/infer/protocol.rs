//! What the supervisor and its worker tell each other.
//!
//! The supervisor's orders are in an environment variable. The worker's messages go through its
//! standard output, each as a line of JSON, which for a set is followed by that set's bytes.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, BufRead, Read, Write};

use serde::{Deserialize, Serialize};
use syncview::output::{Repeatability, ResultsFolder, SetEntry};
use syncview::{Error, ErrorKind, Time};

use crate::names;

/// The variable in which a worker finds its orders, and by which it knows that it is one.
pub const ORDERS_VARIABLE: &str = "SYNCVIEW_WORKER";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Orders {
    /// The supervisor's process, without which the worker is of no use.
    pub supervisor_id: u32,
    /// The last set that is done.
    pub after: Option<SetStamp>,
    /// Whether the worker before this one was lost, so that the next sets are run one at a time.
    pub is_restart: bool,
    /// Sets that are not to be run, with the reason to give for each.
    pub failed_sets: BTreeMap<u64, String>,
    /// Whether large outputs go into files of their own.
    pub arrays_in_files: bool,
}

impl Orders {
    /// This process's orders, if it is a worker.
    pub fn from_environment() -> Option<Self> {
        let json = std::env::var(ORDERS_VARIABLE).ok()?;
        serde_json::from_str(&json).ok()
    }
}

/// A set's number and time.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct SetStamp {
    pub number: u64,
    time_ns: i64,
}

impl SetStamp {
    pub fn new(number: u64, time: Time) -> Self {
        Self {
            number,
            time_ns: time.as_nanos(),
        }
    }

    pub fn time(self) -> Time {
        Time::from_nanos(self.time_ns)
    }
}

#[derive(Debug)]
pub enum WorkerMessage {
    Status(WorkerStatus),
    Set(SetEntry),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum WorkerStatus {
    /// These hidden files are being written, and are to be removed if the worker is lost.
    Drawing(Vec<OsString>),
    /// The inputs are open, and the model is about to be loaded.
    Opened(Repeatability),
    /// The model is loaded, and its outputs will go into these arrays.
    Loaded(ResultsFolder),
    /// Nothing but the set of this number is being worked on, until it is sent.
    Alone(u64),
    /// From here on, several sets are under way at once, and this many share each run.
    Overlapping(usize),
    Ended(WorkerSummary),
    Failed(WorkerFailure),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct WorkerSummary {
    /// What made the batches and what ran the model, in words.
    pub backends: String,
    /// What became of each input.
    pub table: String,
    /// False if the worker was interrupted.
    pub is_complete: bool,
}

/// An error on its way from one process to the other.
#[derive(Debug, Serialize, Deserialize)]
pub struct WorkerFailure {
    pub kind: FailureKind,
    /// The whole line for the user. It is worded in the worker, since the error's facts stay there.
    pub message: String,
}

/// The kinds of error that the supervisor or the exit status tell apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureKind {
    Usage,
    Interrupted,
    /// Only a new process can go on.
    Fault,
    Other,
}

impl From<Error> for WorkerFailure {
    fn from(error: Error) -> Self {
        let kind = match error.kind() {
            ErrorKind::Usage => FailureKind::Usage,
            ErrorKind::Interrupted => FailureKind::Interrupted,
            ErrorKind::DeviceFault => FailureKind::Fault,
            _ => FailureKind::Other,
        };
        Self {
            kind,
            message: names::worded(&error),
        }
    }
}

impl From<WorkerFailure> for Error {
    fn from(failure: WorkerFailure) -> Self {
        let kind = match failure.kind {
            FailureKind::Usage => ErrorKind::Usage,
            FailureKind::Interrupted => ErrorKind::Interrupted,
            FailureKind::Fault => ErrorKind::DeviceFault,
            FailureKind::Other => ErrorKind::Model,
        };
        Self::new(kind, failure.message)
    }
}

/// The line of JSON that begins a message.
#[derive(Serialize, Deserialize)]
enum MessageHeader {
    Status(WorkerStatus),
    Set(SetHeader),
}

/// The set's line follows this, and then its arrays in the order of their names.
#[derive(Serialize, Deserialize)]
struct SetHeader {
    stamp: SetStamp,
    error: Option<String>,
    line_length: usize,
    array_lengths: BTreeMap<String, usize>,
}

pub fn send_status(out: &mut impl Write, status: WorkerStatus) -> io::Result<()> {
    write_header(out, &MessageHeader::Status(status))?;
    out.flush()
}

pub fn send_set(out: &mut impl Write, entry: &SetEntry) -> io::Result<()> {
    let arrays = entry.arrays.iter();
    let array_lengths = arrays.map(|(name, bytes)| (name.clone(), bytes.len()));
    let header = SetHeader {
        stamp: SetStamp::new(entry.number, entry.time),
        error: entry.error.clone(),
        line_length: entry.line.len(),
        array_lengths: array_lengths.collect(),
    };
    write_header(out, &MessageHeader::Set(header))?;

    out.write_all(&entry.line)?;
    for bytes in entry.arrays.values() {
        out.write_all(bytes)?;
    }
    out.flush()
}

fn write_header(out: &mut impl Write, header: &MessageHeader) -> io::Result<()> {
    serde_json::to_writer(&mut *out, header)?;
    out.write_all(b"\n")
}

/// The next message; `None` at the end, also if that comes in the middle of a message.
pub fn receive(reader: &mut impl BufRead) -> Option<WorkerMessage> {
    let mut json = String::new();
    reader.read_line(&mut json).ok()?;
    let header = match serde_json::from_str(&json).ok()? {
        MessageHeader::Status(status) => return Some(WorkerMessage::Status(status)),
        MessageHeader::Set(header) => header,
    };

    let mut entry = SetEntry::new(header.stamp.number, header.stamp.time());
    entry.error = header.error;
    entry.line = read_bytes(reader, header.line_length)?;
    for (name, length) in header.array_lengths {
        entry.arrays.insert(name, read_bytes(reader, length)?);
    }
    Some(WorkerMessage::Set(entry))
}

fn read_bytes(reader: &mut impl Read, length: usize) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(length as u64).read_to_end(&mut bytes).ok()?;
    (bytes.len() == length).then_some(bytes)
}
