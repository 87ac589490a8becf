//! A file of rows, and the options for its columns.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use super::clock::numbers::Doubt;
use super::lines::{Lines, TextLine};
use super::parquet::{ParquetTable, is_parquet};
use super::records::next_record;
use super::{DateOrder, RowSource, Rows, TableInfo, TimeUnit, has_extension, npy, text};
use crate::input::inspection::Inspection;
use crate::{Error, ErrorKind, Rate, Result, Setting};

/// A table or an array on disk, and what the caller says about its times.
#[derive(Debug, Clone, Default)]
pub(crate) struct TableFile {
    pub path: PathBuf,
    /// The name or number of the time column. Without one, it is found from the header.
    pub time_column: Option<String>,
    /// The unit of the times. Without one, it is found from the column's name or values.
    pub time_unit: Option<TimeUnit>,
    /// The order of dates such as 03/04/2025. Without one, it is found from the dates.
    pub date_order: Option<DateOrder>,
    /// The names of the columns that rows are made of, unless that is all.
    pub columns: Option<Vec<String>>,
    /// The samples a second, for a table that only counts them or has no times at all.
    pub rate: Option<Rate>,
    /// Whether it gives the times of a video or an array. It then takes no rate.
    pub is_side_file: bool,
    /// Whether its times place it among other inputs, so that their date matters.
    pub shares_clock: bool,
    /// The number of the input that the file belongs to, for errors.
    pub input: usize,
    pub inspection: Inspection,
}

impl TableFile {
    /// Opens a file of timestamps, which is a table or a one-dimensional array.
    pub fn times(&self) -> Result<(Box<dyn Rows>, TableInfo)> {
        if has_extension(&self.path, &["npy"]) {
            npy::times(self)
        } else if is_parquet(&self.path) {
            ParquetTable::new(self.clone()).open()
        } else {
            text::open(self)
        }
    }

    /// The text of its lines that are neither blank nor comments.
    pub fn text_lines(&self) -> Result<impl Iterator<Item = Result<String>> + use<>> {
        let mut lines = Lines::open(self)?;
        let records = std::iter::from_fn(move || next_record(&mut lines).transpose());
        let rows = records.filter(|line| !line.as_ref().is_ok_and(TextLine::is_comment));
        Ok(rows.map(|line| Ok(line?.text)))
    }

    pub(super) fn open_file(&self) -> Result<File> {
        File::open(&self.path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => self
                .error("no such file; check the path")
                .with_source(error),
            _ => self.io_error("cannot be opened", error),
        })
    }

    /// An error about this file.
    pub(super) fn error(&self, message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Input, message)
            .with_path(&self.path)
            .with_input(self.input)
    }

    /// An error that says what failed, followed by the system's reason.
    pub(super) fn io_error(&self, failure: &str, error: io::Error) -> Error {
        self.error(format!("{failure}: {error}")).with_source(error)
    }

    /// The error for times whose unit nothing shows.
    pub(super) fn unclear_unit(&self, cause: String, doubt: Doubt) -> Error {
        let cure = match doubt {
            Doubt::AnyUnit => "give s, ms, us, ns, min, h or d with {}",
            Doubt::SpreadsheetDays => {
                "give d for days, as of a spreadsheet, or s, ms, us or ns, with {}"
            }
            Doubt::PackedClock => "give hhmmss for the time of day, or s, ms, us or ns, with {}",
            Doubt::ShortClock => {
                "write hours and minutes as 08:15:00; for minutes and seconds give hhmmss, or else \
                 s, ms, us or ns, with {}"
            }
        };
        self.error(cause).with_cure(cure, &[Setting::TimeUnit])
    }

    /// The path as a message or the log shows it.
    pub(super) fn name(&self) -> String {
        crate::error::shown(&self.path)
    }
}
