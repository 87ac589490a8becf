//! Files and folders that hold several named streams, each of which is an input of its own.

use std::path::{Path, PathBuf};

use super::inspection::Fault;
use super::kind::{Kind, Request};
use crate::choice::named_choices;
use crate::{Result, Time};

/// Inputs that begin farther apart than this are on different clocks, such as a file's own and one
/// that counts from 1970.
pub(crate) const MAX_GAP_ON_ONE_CLOCK: Time = Time::from_millis(365 * 86_400_000);

/// Gives `None` unless the file or folder is of its format. That takes at most a look at its start.
type Opener = fn(&Path) -> Result<Option<Box<dyn Collection>>>;

/// The formats of collections. The first to claim a path gets it.
const FORMATS: &[Opener] = &[super::lerobot::open, super::bag::open, super::gpmf::open];

/// The collection at a path, if that is one.
pub(crate) fn open(path: &Path) -> Result<Option<Box<dyn Collection>>> {
    let mut claims = FORMATS.iter().map(|open| open(path).transpose());
    claims.find_map(|claim| claim).transpose()
}

/// A recording whose streams are named by what follows `#`, as in `run.mcap#/cam/left`.
pub(crate) trait Collection {
    /// Every stream, in the order of their names.
    fn streams(&self) -> Result<Vec<StreamInfo>>;

    /// The streams that a name stands for, or that the bare path does if there is none: the one
    /// of that name, or all cameras. It is empty if the bare path is itself an input, as a video
    /// with telemetry is. An unknown name is an error that lists the known ones.
    fn select(&self, name: Option<&str>) -> Result<Vec<String>>;

    /// Whether no name stands for several streams, so that expanding one takes no reading.
    fn names_single_streams(&self) -> bool {
        false
    }

    /// One stream, as an input with the request's options.
    fn kind(&self, name: &str, request: &Request<'_>) -> Result<Box<dyn Kind>>;

    /// The files that reading a stream reads, or that reading any does.
    fn files(&self, name: Option<&str>) -> Vec<PathBuf>;

    /// Streams that give the same name here are on one clock, and so move together.
    fn clock_name(&self, _stream: &str) -> String {
        String::new()
    }

    /// Whether frames and rows go together by their numbers, whatever times are stored with them.
    fn pairs_by_number(&self) -> bool {
        false
    }

    /// Where its parts disagree, as far as that bears on a name that `select` takes.
    fn faults(&self, _name: Option<&str>) -> Result<Vec<Fault>> {
        Ok(Vec::new())
    }
}

/// One of the streams of a recording.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct StreamInfo {
    /// What follows `#` in its name as an input.
    pub name: String,
    /// What it is read as.
    pub kind: StreamKind,
    /// The recording's own name for its type, such as `sensor_msgs/msg/Imu`.
    pub type_name: String,
    /// How many frames, rows or messages it has.
    pub count: u64,
    /// How much later the recorder's clock is than the sensor's, at the first message that has both.
    pub log_delay: Option<Time>,
}

/// What a stream is read as.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum StreamKind {
    /// Pictures.
    Video,
    /// Rows.
    Table,
    /// Sound.
    Sound,
    /// It cannot be read.
    Other,
}

named_choices!(StreamKind, "kind of stream", {
    "video" => StreamKind::Video,
    "table" => StreamKind::Table,
    "sound" => StreamKind::Sound,
    "other" => StreamKind::Other,
});

/// Which of a message's two times is used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MessageClock {
    /// The sensor's own stamp, where a message has one that is not zero.
    #[default]
    Header,
    /// The time at which the recorder wrote it.
    Log,
}

named_choices!(MessageClock, "clock of messages", {
    "header" => MessageClock::Header,
    "log" => MessageClock::Log,
});
