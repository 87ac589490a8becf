//! A file of rows, and the options for its time column.

use std::path::PathBuf;

use super::{Rows, TableInfo, TimeUnit, has_extension, npy, text};
use crate::{Error, ErrorKind, Result};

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
    pub(super) fn error(&self, line: Option<u64>, cause: impl std::fmt::Display) -> Error {
        let error = Error::new(ErrorKind::Input, cause.to_string())
            .with_path(&self.path)
            .with_input(self.input);
        match line {
            Some(line) => error.with_line(line),
            None => error,
        }
    }

    pub(super) fn open_file(&self) -> Result<std::fs::File> {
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
