//! Tensor streams: tables, `.npy` arrays, and rows pushed by the user. All are read a row at a time.

mod cells;
mod clock;
mod file;
mod json;
mod lines;
mod npy;
mod pushed;
mod shape;
pub(crate) mod stream;
#[cfg(test)]
mod tests;
mod text;

use std::path::Path;
use std::sync::Arc;

pub use clock::TimeUnit;
pub(crate) use file::TableFile;
pub use pushed::RowSender;
pub(crate) use pushed::{Pushed, channel};

use crate::{Result, Time};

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
