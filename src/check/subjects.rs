//! What is checked: the inputs that were named, with each recording's streams in its place.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::input::collection::Collection;
use crate::input::inspection::{Fault, FindingKind, cause_of};
use crate::input::streams::{self, Address};
use crate::input::{Input, MessageClock, StreamInfo, StreamKind};
use crate::{Error, ErrorKind, Result, Time};

/// How the names of types end whose messages come from many nodes, each with its own stamps.
const LOG_TYPES: [&str; 4] = ["/Log", ".Log", "/DiagnosticArray", "/ParameterEvent"];

/// What a subject's stamps are worth.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Timing {
    /// They say when a sensor took its samples.
    Sensor,
    /// They say only when messages arrived, as they do for commands and other events.
    Arrival,
    /// They keep to no rate and to no order.
    Log,
}

impl Timing {
    fn of(stream: &StreamInfo, collection: &dyn Collection) -> Self {
        let is_table = stream.kind == StreamKind::Table;
        if LOG_TYPES.iter().any(|end| stream.type_name.ends_with(end)) {
            Self::Log
        } else if is_table && stream.log_delay.is_none() && !collection.pairs_by_number() {
            Self::Arrival
        } else {
            Self::Sensor
        }
    }
}

/// Streams with equal ones are read side by side, and their times count from one origin.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Clock {
    file: PathBuf,
    name: String,
}

/// Where a subject's frames or rows come from.
pub(super) enum Contents {
    /// Whatever its path is recognised as.
    Path,
    /// The stream of this name, in a recording that is open already.
    Stream(Rc<dyn Collection>, String),
    /// It is a recording as a whole, which has only its own faults.
    None,
}

/// One input of a report.
pub(super) struct Subject {
    pub input: Input,
    /// The number of the name that it comes from.
    pub given: usize,
    /// Whether that name is its own.
    is_named: bool,
    pub contents: Contents,
    pub clock: Clock,
    pub timing: Timing,
    /// How much later its recorder's clock is than its stamps.
    pub log_delay: Time,
    /// What is known to be wrong before it is read.
    pub faults: Vec<Fault>,
}

impl Subject {
    fn named(input: &Input, given: usize) -> Self {
        Self {
            input: input.clone(),
            given,
            is_named: true,
            contents: Contents::Path,
            clock: Clock {
                file: file_of(&input.path).to_owned(),
                name: String::new(),
            },
            timing: Timing::Sensor,
            log_delay: Time::ZERO,
            faults: Vec::new(),
        }
    }

    /// One of the streams of the recording that this names.
    fn stream(&self, collection: &Rc<dyn Collection>, info: &StreamInfo) -> Self {
        let name = &info.name;
        let mut stream = Self::named(&self.input, self.given);
        stream.input.path = streams::join(&self.clock.file, name);
        stream.is_named = false;
        stream.contents = Contents::Stream(collection.clone(), name.clone());
        stream.timing = Timing::of(info, &**collection);
        if self.input.clock == MessageClock::Header {
            stream.log_delay = info.log_delay.unwrap_or_default();
        }
        stream.clock.name = collection.clock_name(name);
        stream
    }

    /// Whether it can be opened twice, as a pipe cannot.
    pub fn is_on_disk(&self) -> bool {
        self.clock.file.is_file() || self.clock.file.is_dir()
    }

    /// Whether it should run for as long as the others on its clock, by its stamps.
    pub fn has_span(&self) -> bool {
        !matches!(&self.contents, Contents::Stream(collection, _) if collection.pairs_by_number())
    }

    /// Whether a failure to open it is the caller's mistake, and so no finding.
    pub fn is_mistake(&self, error: &Error) -> bool {
        let is_absent = error.path().is_some_and(|path| !file_of(path).exists());
        let has_cure = error.kind() == ErrorKind::Usage || !error.settings().is_empty();
        self.is_named && (is_absent || has_cure)
    }
}

/// The file or folder that a name points into.
fn file_of(name: &Path) -> &Path {
    streams::split(name).map_or(name, |(file, _)| file)
}

/// All that the name with this number stands for.
pub(super) fn of(input: &Input, given: usize) -> Result<Vec<Subject>> {
    let mut whole = Subject::named(input, given);
    // What keeps a recording from being opened is met again when it is read as a path.
    let Some(address) = Address::if_readable(&input.path) else {
        return Ok(vec![whole]);
    };
    let Ok(streams) = address.streams() else {
        return Ok(vec![whole]);
    };
    let only_stream = match address.stream {
        // This refuses a name that the recording does not have.
        Some(_) if streams.is_empty() => address.selected().map(|_| None)?,
        Some(name) => only_stream(&address, name),
        None => None,
    };
    // A video with telemetry is itself an input.
    let is_video = address.recording.is_file() && address.selected().is_ok_and(|it| it.is_empty());
    let collection: Rc<dyn Collection> = address.collection.into();
    whole.faults = collection.faults(address.stream).unwrap_or_else(|error| {
        vec![Fault {
            kind: FindingKind::Damage,
            pts: None,
            message: cause_of(&error),
        }]
    });

    let is_only = |stream: &&StreamInfo| Some(&stream.name) == only_stream.as_ref();
    if let Some(info) = streams.iter().find(is_only) {
        let mut stream = whole.stream(&collection, info);
        stream.is_named = true;
        stream.faults = whole.faults;
        return Ok(vec![stream]);
    }
    let readable = streams.iter().filter(|stream| is_readable(stream));
    let mut subjects = Vec::from_iter(readable.map(|it| whole.stream(&collection, it)));
    if !is_video {
        whole.contents = Contents::None;
        if subjects.is_empty() && whole.faults.is_empty() {
            whole.faults.push(Fault {
                kind: FindingKind::Count,
                pts: None,
                message: "holds no frame or row that can be read".to_owned(),
            });
        }
    }
    if is_video || !whole.faults.is_empty() {
        subjects.insert(0, whole);
    }
    Ok(subjects)
}

/// The stream that has this name, unless it is that of a group, such as an episode.
fn only_stream(address: &Address<'_>, name: &str) -> Option<String> {
    let [stream] = <[String; 1]>::try_from(address.selected().ok()?).ok()?;
    let group = format!("{}/", name.trim_end_matches('/'));
    (!stream.starts_with(&group)).then_some(stream)
}

fn is_readable(stream: &StreamInfo) -> bool {
    match stream.kind {
        // Recorders list topics on which nothing was ever sent.
        StreamKind::Table => stream.count > 0,
        StreamKind::Video | StreamKind::Sound => true,
        StreamKind::Other => false,
    }
}
