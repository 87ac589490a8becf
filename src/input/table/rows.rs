//! Rows, and the traits behind which every source of them stands.

use std::sync::Arc;

use super::ValueType;
use super::spool::Spool;
use crate::input::deadline::Deadline;
use crate::input::index::Stamps;
use crate::{Rate, Result, Time};

/// The most numbers that one row may have.
pub(crate) const MAX_VALUES: usize = 1 << 26;
/// A row takes memory besides its numbers, so a narrower one counts as this wide.
pub(super) const MIN_ROW_COST: usize = 16;
/// A 64-bit float holds every integer up to this one. Those beyond it are called large.
pub(super) const MAX_FLOAT_INTEGER: u64 = 1 << 53;

/// What a tensor stream's rows hold.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableInfo {
    /// The shape of a row's numbers. For a table, that is its count of numeric columns.
    pub shape: Vec<usize>,
    /// The names of the numeric columns, in the file's order unless they were
    /// [chosen](crate::Input::columns). Arrays and pushed rows have none.
    pub columns: Vec<String>,
    /// The names of the text columns.
    pub labels: Vec<String>,
    /// Which column gives the time and in what unit, in words.
    pub clock: String,
    /// Whether 32-bit floats hold every value exactly.
    pub single_precision: bool,
    /// The type of the numbers that sets take: an array's own, or a float if they are interpolated.
    ///
    /// Only a [`Recording`](crate::Recording) has read all of a text table, so only there is one of
    /// integers known as such.
    pub value_type: ValueType,
    /// In a recording, the columns with integers that are too large for a `value_type` of floats.
    /// Each has its place among `columns`, and the type that holds its integers, or `F64` if none
    /// holds them all. [`Tensor::integer`](crate::Tensor::integer) gives them exactly.
    pub rounded_columns: Vec<(usize, ValueType)>,
    /// Whether the rows are labels over time, each with a start and an end.
    ///
    /// A set then has the row that covers its time, and is missing the input where none does. Of
    /// several rows it has the one that started last. Labels have no say in where sets are.
    pub has_ends: bool,
    /// For messages that name their joints, `columns` with those names in place of their numbers.
    pub(crate) columns_by_joint: Vec<String>,
    /// The characters in the longest text cell, if the rows have ends.
    pub(crate) longest_text: usize,
    /// The rate of the samples, if their times come from counting them.
    pub(crate) counted_at: Option<Rate>,
}

/// One row, with the columns that its source's [`TableInfo`] describes.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Row {
    pub time: Time,
    /// The numeric columns.
    pub values: Vec<f64>,
    /// For each large integer, what rounding it to its value has taken away. It ends at the last of
    /// them, so that other rows pay nothing.
    pub remainders: Vec<Option<i16>>,
    /// Whether every number was written as an integer, in a source that states no types.
    pub has_only_integers: bool,
    /// The text columns.
    pub labels: Vec<String>,
}

impl Row {
    /// A row that has no columns yet.
    pub fn at(time: Time) -> Self {
        Self {
            time,
            ..Self::default()
        }
    }

    /// Notes that the last value is the float nearest to this integer of 64 bits.
    #[inline]
    pub fn keep_exact(&mut self, integer: i128) {
        self.keep_exact_in(self.values.len() - 1, integer);
    }

    /// Puts an integer of 64 bits in a column that the row already has.
    #[inline]
    pub fn set_integer(&mut self, column: usize, integer: i128) {
        self.values[column] = integer as f64;
        self.keep_exact_in(column, integer);
    }

    #[inline]
    fn keep_exact_in(&mut self, column: usize, integer: i128) {
        if integer.unsigned_abs() <= u128::from(MAX_FLOAT_INTEGER) {
            return;
        }
        // Below 2^64, floats are at most 2048 apart.
        let remainder = (integer - self.values[column] as i128) as i16;
        let length = self.remainders.len().max(column + 1);
        self.remainders.resize(length, None);
        self.remainders[column] = Some(remainder);
    }

    /// The exact number in a column, if it is a large integer.
    #[inline]
    pub fn large_integer(&self, column: usize) -> Option<i128> {
        let remainder = (*self.remainders.get(column)?)?;
        Some(self.values[column] as i128 + i128::from(remainder))
    }

    /// Adds another row's numbers after its own.
    pub fn append_numbers(&mut self, other: &Self) {
        if !other.remainders.is_empty() {
            self.remainders.resize(self.values.len(), None);
            self.remainders.extend_from_slice(&other.remainders);
        }
        self.values.extend_from_slice(&other.values);
    }
}

/// Rows in time order, or as they are stored if their input is being
/// [inspected](crate::input::inspection::Inspection).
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

    /// Makes every row as quick to reach as any other. Unless the source knows a better way, that
    /// reads them all into a spool.
    fn index(&self, deadline: Deadline<'_>) -> Result<(Arc<dyn RowIndex>, TableInfo)> {
        Spool::fill(self.open()?, deadline)
    }

    /// Whether indexing takes so much less than reading the rows that it pays even to go forwards.
    fn is_quick_to_index(&self) -> bool {
        false
    }
}

/// A source's rows by their numbers, which count from 0.
pub(crate) trait RowIndex: Send + Sync {
    fn row_count(&self) -> u64;

    /// The number of the last row at or before `time`, if there is one.
    fn number_at(&self, time: Time) -> Result<Option<u64>>;

    /// The rows from the one with this number on.
    fn rows_from(self: Arc<Self>, number: u64) -> Result<Box<dyn Rows>>;

    /// Their times alone, in nanoseconds.
    fn stamps_from(self: Arc<Self>, number: u64) -> Result<Stamps>;
}
