//! Rows, and the trait behind which every source of them stands.

use crate::{Rate, Result, Time};

/// The most numbers that one row may have.
pub(crate) const MAX_VALUES: usize = 1 << 26;
/// A row takes memory besides its numbers, so a narrower one counts as this wide.
pub(super) const MIN_ROW_COST: usize = 16;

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
    /// The rate of the samples, if their times come from counting them.
    pub(crate) counted_at: Option<Rate>,
}

/// One row, with the columns that its source's [`TableInfo`] describes.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Row {
    pub time: Time,
    /// The numeric columns.
    pub values: Vec<f64>,
    /// The text columns.
    pub labels: Vec<String>,
}

/// Rows in time order.
pub(crate) trait Rows: Send {
    /// The next row, or `None` at the end.
    ///
    /// A source that has to wait fails as [`Interrupted`](crate::ErrorKind::Interrupted) now and
    /// then, so that its caller can look at the deadline and call again.
    fn next(&mut self) -> Result<Option<Row>>;
}

/// Where a tensor stream's rows come from. It holds no position, so the reader and the index can
/// each go through it by themselves.
pub(crate) trait RowSource: Send + Sync {
    /// The rows from the first on, and their columns.
    fn open(&self) -> Result<(Box<dyn Rows>, TableInfo)>;

    /// Whether it can be opened more than once. If it cannot, its rows are also taken to come as
    /// they are made, so none is waited for that is not needed.
    fn can_reopen(&self) -> bool {
        true
    }

    /// The rows from some row on that is at least `margin` rows before the last one at or before
    /// `time`, or from the first row if there are not that many.
    ///
    /// A source that has no way to jump gives `None`. It is then read from its start to go back,
    /// and row by row to go forwards. That is so for text files and arrays, which have no index of
    /// their times.
    fn seek(&self, _time: Time, _margin: usize) -> Result<Option<RowsFrom>> {
        Ok(None)
    }
}

/// Rows that may begin in the middle of their source.
pub(crate) struct RowsFrom {
    /// The first one's place among all rows of the source, from 0.
    pub number: u64,
    pub rows: Box<dyn Rows>,
}
