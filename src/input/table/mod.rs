//! Tensor streams: tables, `.npy` arrays, and rows pushed by the user. All are read a row at a time.

mod cells;
mod clock;
mod json;
mod lines;
mod npy;
mod pushed;
mod shape;
pub(crate) mod stream;
#[cfg(test)]
mod tests;
mod text;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use clock::TimeUnit;
pub use pushed::RowSender;
pub(crate) use pushed::{Pushed, channel};

use crate::{Error, ErrorKind, Result, Time};

/// The most numbers that one row may have.
pub(crate) const MAX_VALUES: usize = 1 << 26;

/// What a tensor stream's rows hold.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableInfo {
    /// The shape of a row's numbers. For a table, that is its count of numeric columns.
    pub shape: Vec<usize>,
    /// The names of the numeric columns, in the file's order. Arrays and pushed rows have none.
    pub columns: Vec<String>,
    /// The names of the text columns.
    pub labels: Vec<String>,
    /// Which column gives the time and in what unit, in words.
    pub clock: String,
    /// Whether 32-bit floats hold every value exactly.
    pub single_precision: bool,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Row {
    pub time: Time,
    pub values: Vec<f64>,
    pub labels: Vec<String>,
}

/// Rows in time order.
pub(crate) trait Rows: Send {
    fn next(&mut self) -> Result<Option<Row>>;
}

/// A table file, and what is said about its time column.
#[derive(Debug, Clone, Default)]
pub(crate) struct TableFile {
    pub path: PathBuf,
    pub time_column: Option<String>,
    pub time_unit: Option<TimeUnit>,
    /// The input's number, for naming options in messages.
    pub input: usize,
}

impl TableFile {
    fn error(&self, line: Option<u64>, cause: impl std::fmt::Display) -> Error {
        let error = Error::new(ErrorKind::Input, cause.to_string())
            .with_path(&self.path)
            .with_input(self.input);
        match line {
            Some(line) => error.with_line(line),
            None => error,
        }
    }

    fn open_file(&self) -> Result<std::fs::File> {
        std::fs::File::open(&self.path).map_err(|error| match error.kind() {
            std::io::ErrorKind::NotFound => self.error(None, "no such file; check the path"),
            _ => self.error(None, format!("cannot be opened: {error}")),
        })
    }

    /// The rows of a file of timestamps, which may also be a one-dimensional array.
    pub fn times(&self) -> Result<(Box<dyn Rows>, TableInfo)> {
        if has_extension(&self.path, &["npy"]) {
            npy::times(self)
        } else {
            text::open(self)
        }
    }
}

/// Where a tensor stream comes from.
#[derive(Debug, Clone)]
pub(crate) enum Origin {
    Table(TableFile),
    /// An array, and the file of its timestamps.
    Array(TableFile, TableFile),
    Pushed(Arc<Pushed>),
}

impl Origin {
    pub fn open(&self) -> Result<(Box<dyn Rows>, TableInfo)> {
        match self {
            Self::Table(file) => text::open(file),
            Self::Array(array, times) => npy::open(array, times),
            Self::Pushed(pushed) => pushed.open(),
        }
    }
}

pub(crate) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| {
        extensions
            .iter()
            .any(|extension| own.eq_ignore_ascii_case(extension))
    })
}

pub(crate) const TEXT_EXTENSIONS: &[&str] = &[
    "csv", "tsv", "tab", "txt", "log", "jsonl", "ndjson", "json", "tum",
];
