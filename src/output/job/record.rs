//! What is stored about a job: what it is, and how far it has safely got.
//!
//! The fields here are the record's JSON. Jobs that were begun by a release have to go on working,
//! so no field can change. One can be added if a release does no harm by dropping it, and if a
//! record can do without it. Anything else needs a new format, which a release refuses.
//!
//! A record has the lowest format that describes its job:
//!
//! | Format | Is for |
//! | --- | --- |
//! | 1 | Any job. The first release wrote no `contents` and no checksums |
//! | 2 | A folder of arrays whose lines name a file in place of a large input's values |

use std::fmt::Display;
use std::io::{self, Read, Write};
use std::ops::RangeInclusive;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::array_files::set_of;
use super::identity::{Identity, differences};
use super::report::count_sets;
use super::{JobReport, LastSet, Shard, checksum, contents};
use crate::output::atomic::{AtomicFile, IfExists};
use crate::output::npy::{self, ElementType};
use crate::{Error, ErrorKind, Result, Setting, Time};

const FIRST_FORMAT: u32 = 1;
const FORMAT_WITHOUT_LARGE_VALUES: u32 = 2;
const NEWEST_FORMAT: u32 = FORMAT_WITHOUT_LARGE_VALUES;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Record {
    format: u32,
    pub identity: Identity,
    /// [More of what the job reads](super::contents).
    #[serde(default, skip_serializing_if = "Identity::is_empty")]
    pub contents: Identity,
    pub shard: Option<Shard>,
    pub stage: JobStage,
    pub streams: Vec<Stream>,
    /// Whether a run of the job was allowed to replace an earlier output.
    #[serde(rename = "replaces")]
    pub may_replace: bool,
    /// Whether the arrays of such an earlier output are gone, so that any there are this job's.
    #[serde(rename = "replaced")]
    pub old_arrays_removed: bool,
    #[serde(rename = "sets")]
    pub set_count: u64,
    /// How many [files of single sets](super::array_files) there are.
    #[serde(rename = "arrays")]
    pub array_count: u64,
    /// Of those files, unless the job was begun without one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arrays_checksum: Option<u32>,
    /// The last set's number, and its time in nanoseconds.
    last: Option<(u64, i64)>,
    /// The first and the last number of each stretch of sets that failed.
    failed: Vec<(u64, u64)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum JobStage {
    /// The files are in the working folder, and may be longer than is recorded.
    Running,
    /// The files are valid as far as they go, and under their names or on their way there.
    Stopped,
    /// The files are whole, and under their names or on their way there.
    Complete,
}

/// One of the files that grow with every set.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::output) struct Stream {
    /// Its name in the output's folder; empty where it is the output.
    pub name: String,
    /// What a set adds to it, if it is a `.npy` file.
    #[serde(rename = "array")]
    pub row: Option<RowLayout>,
    /// Its length, with the header.
    pub bytes: u64,
    /// Of what follows the header, unless the job was begun without one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checksum: Option<u32>,
}

/// One set's part of an array.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StoredRowLayout", into = "StoredRowLayout")]
pub(in crate::output) struct RowLayout {
    pub element: ElementType,
    pub shape: Vec<usize>,
}

/// NumPy's letter for the type, the bytes of one number, and the shape.
type StoredRowLayout = (char, usize, Vec<usize>);

impl Record {
    pub fn new(identity: Identity, shard: Option<Shard>) -> Self {
        Self {
            format: FIRST_FORMAT,
            identity,
            contents: Identity::new(),
            shard,
            stage: JobStage::Running,
            streams: Vec::new(),
            may_replace: false,
            old_arrays_removed: false,
            set_count: 0,
            array_count: 0,
            arrays_checksum: Some(checksum::EMPTY),
            last: None,
            failed: Vec::new(),
        }
    }

    /// `None` if there is no such file.
    pub fn load(path: &Path) -> Result<Option<Self>> {
        let bytes = match std::fs::read(path) {
            Ok(bytes) => bytes,
            Err(error) => {
                return match error.kind() {
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Ok(None),
                    _ => Err(read_error(path, error)),
                };
            }
        };
        let not_json = |error: serde_json::Error| damaged(path, &error).with_source(error);

        // A later format may have other fields, so its number is looked at before them.
        let json: serde_json::Value = serde_json::from_slice(&bytes).map_err(not_json)?;
        if let Some(format) = json["format"].as_u64()
            && format > u64::from(NEWEST_FORMAT)
        {
            let message = format!(
                "has format {format}, and this syncview reads up to {NEWEST_FORMAT}; use a newer one"
            );
            return Err(input_error(path, message));
        }

        let record: Self = serde_json::from_value(json).map_err(not_json)?;
        if !record.makes_sense() {
            return Err(damaged(path, "its files or its shard make no sense"));
        }
        Ok(Some(record))
    }

    fn makes_sense(&self) -> bool {
        let shard_exists = self.shard.is_none_or(|shard| shard.index() < shard.count());
        shard_exists && !self.streams.is_empty() && self.streams.iter().all(Stream::has_plain_name)
    }

    /// Replaces the file at `path` at once, by way of `scratch` in the same file system.
    pub fn save(&self, path: &Path, scratch: &Path) -> io::Result<()> {
        let atomic = AtomicFile::by_way_of(scratch, path.to_owned())?;
        atomic.file().write_all(&serde_json::to_vec_pretty(self)?)?;
        atomic.commit(IfExists::Replace)
    }

    /// How the settings and files of another record differ from these, in words.
    pub fn changes_to(&self, other: &Self) -> Option<String> {
        differences(&self.identity, &other.identity)
            .or_else(|| contents::first_difference(&self.contents, &other.contents))
    }

    /// Whether the job's lines name a file in place of a large input's values.
    pub fn leaves_out_large_values(&self) -> bool {
        self.format >= FORMAT_WITHOUT_LARGE_VALUES
    }

    /// Says that they do, unless the job has been begun otherwise.
    pub fn ask_to_leave_out_large_values(&mut self) {
        if self.streams.is_empty() {
            self.format = FORMAT_WITHOUT_LARGE_VALUES;
        }
    }

    /// The streams as they were before the first set.
    pub fn empty_streams(&self) -> Vec<Stream> {
        let emptied = |stream: &Stream| Stream::new(&stream.name, stream.row.clone());
        self.streams.iter().map(emptied).collect()
    }

    /// Whether the file of a single set is of a set that the record has.
    pub fn has_set_of(&self, array: &Path) -> bool {
        let numbers = set_of(array).zip(self.last_set());
        numbers.is_some_and(|(number, last)| number <= last.number)
    }

    pub fn last_set(&self) -> Option<LastSet> {
        let (number, time_ns) = self.last?;
        Some(LastSet {
            number,
            time: Time::from_nanos(time_ns),
        })
    }

    pub fn add_set(&mut self, number: u64, time: Time) {
        self.set_count += 1;
        self.last = Some((number, time.as_nanos()));
    }

    /// Notes sets that failed, which come after all that are noted so far.
    pub fn add_failures(&mut self, stretch: RangeInclusive<u64>) {
        let (first, last) = stretch.into_inner();
        match self.failed.last_mut() {
            Some((_, previous_last)) if *previous_last + 1 == first => *previous_last = last,
            _ => self.failed.push((first, last)),
        }
    }

    pub fn failures(&self) -> impl Iterator<Item = RangeInclusive<u64>> {
        self.failed.iter().map(|&(first, last)| first..=last)
    }

    pub fn failure_count(&self) -> u64 {
        count_sets(self.failures())
    }

    pub fn report(&self) -> JobReport {
        JobReport {
            sets: self.set_count,
            failed: self.failures().collect(),
        }
    }
}

impl Stream {
    /// The index of the stream of an output that is one file.
    pub const ONLY: usize = 0;

    pub fn new(name: &str, row: Option<RowLayout>) -> Self {
        Self {
            name: name.to_owned(),
            row,
            bytes: 0,
            checksum: Some(checksum::EMPTY),
        }
    }

    /// The stream of an output that is one file of lines.
    pub fn whole_output() -> Self {
        Self::new("", None)
    }

    /// What the file begins with when it has so many sets. The length is the same for any number.
    pub fn header(&self, set_count: u64) -> Vec<u8> {
        let Some(row) = &self.row else {
            return Vec::new();
        };
        let mut shape = vec![set_count as usize];
        shape.extend_from_slice(&row.shape);
        npy::header(row.element, &shape)
    }

    /// Reads what a file of this stream has in the header's place.
    pub fn read_header(&self, file: &mut impl Read) -> io::Result<Vec<u8>> {
        let mut header = self.header(0);
        file.read_exact(&mut header)?;
        Ok(header)
    }

    /// Whether the name is safe to join to a folder. One with a slash could lead to any file.
    fn has_plain_name(&self) -> bool {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'.' || byte == b'_';
        self.name.bytes().all(is_plain)
    }
}

impl RowLayout {
    pub fn bytes(&self) -> usize {
        self.element.bytes * self.shape.iter().product::<usize>()
    }
}

impl From<StoredRowLayout> for RowLayout {
    fn from((letter, bytes, shape): StoredRowLayout) -> Self {
        Self {
            element: ElementType::new(letter, bytes),
            shape,
        }
    }
}

impl From<RowLayout> for StoredRowLayout {
    fn from(row: RowLayout) -> Self {
        (row.element.letter, row.element.bytes, row.shape)
    }
}

/// An error about a stored job that is being read.
pub(super) fn input_error(path: &Path, message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Input, message).with_path(path)
}

pub(super) fn read_error(path: &Path, source: io::Error) -> Error {
    input_error(path, format!("cannot be read: {source}")).with_source(source)
}

/// Adds the cure for a stored job that is of no use.
pub(super) fn advise_beginning_again(error: Error) -> Error {
    error.with_cure(
        "begin again with {} and without {}",
        &[Setting::Overwrite, Setting::Resume],
    )
}

fn damaged(path: &Path, cause: impl Display) -> Error {
    let message = format!("not the record of a job ({cause})");
    advise_beginning_again(input_error(path, message))
}
