//! The rows that a table's columns are judged by, and what each column holds in them.

use super::Notes;
use crate::input::table::TableFile;
use crate::input::table::cells::{self, DecimalMark};
use crate::input::table::clock::Form;
use crate::input::table::clock::numbers::DATE_SECONDS;
use crate::input::table::clock::written::Written;

/// The most names of columns, and the most cells, that an error lists.
const MAX_LISTED_NAMES: usize = 12;
const MAX_LISTED_CELLS: usize = 3;

/// Reads the file again for one column's cells after the first rows, as far as they are taken.
type LaterCells<'a> = dyn Fn(usize) -> Box<dyn Iterator<Item = String> + 'a> + 'a;

pub(in crate::input::table) struct FirstRows<'a> {
    pub file: &'a TableFile,
    pub notes: Notes,
    /// Empty if the file has none.
    pub header: &'a [String],
    /// Never empty. Each has all its cells.
    pub rows: &'a [Vec<String>],
    /// `None` if the first rows are all that there are.
    pub later: Option<&'a LaterCells<'a>>,
    pub mark: DecimalMark,
}

impl FirstRows<'_> {
    pub(super) fn width(&self) -> usize {
        self.rows[0].len()
    }

    /// Empty if the header gives none.
    pub(super) fn own_name(&self, column: usize) -> &str {
        self.header.get(column).map_or("", String::as_str)
    }

    pub(super) fn name(&self, column: usize) -> String {
        match self.own_name(column) {
            "" => format!("column {column}"),
            name => name.to_owned(),
        }
    }

    /// A column's name and first cells, for a message.
    pub(super) fn shown(&self, column: usize) -> String {
        let cells: Vec<&str> = self.cells(column).take(MAX_LISTED_CELLS).collect();
        format!("{} ({}, ...)", self.name(column), cells.join(", "))
    }

    pub(super) fn listed_columns(&self) -> String {
        if self.header.is_empty() {
            return format!("0 to {}", self.width() - 1);
        }
        self.header[..self.header.len().min(MAX_LISTED_NAMES)].join(", ")
    }

    /// A column's cells, without those that have no value.
    pub(super) fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        let all = self.rows.iter().map(move |row| row[column].as_str());
        all.filter(|cell| !cells::is_empty(cell))
    }

    /// The same after the first rows. The file is not opened unless one is taken.
    pub(super) fn later_cells(&self, column: usize) -> impl Iterator<Item = String> {
        let all = self.later.into_iter().flat_map(move |later| later(column));
        all.filter(|cell| !cells::is_empty(cell))
    }

    /// Whether at least half of a column's cells pass a test, so that a few bad ones do not change
    /// what the column is. A column with no cells passes.
    pub(super) fn is_mostly(&self, column: usize, test: impl Fn(&str) -> bool) -> bool {
        let passing = self.cells(column).filter(|cell| test(cell)).count();
        2 * passing >= self.cells(column).count()
    }

    pub(super) fn has_cells(&self, column: usize) -> bool {
        self.cells(column).next().is_some()
    }

    pub(super) fn is_numeric(&self, column: usize) -> bool {
        self.is_mostly(column, |cell| self.mark.number(cell).is_some())
    }

    pub(super) fn numbers(&self, column: usize) -> Vec<f64> {
        let cells = self.cells(column);
        cells.filter_map(|cell| self.mark.number(cell)).collect()
    }

    /// A column's numbers, if every row has one and they are all whole.
    pub(super) fn whole_numbers(&self, column: usize) -> Option<Vec<i64>> {
        let rows = self.rows.iter();
        rows.map(|row| self.mark.whole_number(&row[column]))
            .collect()
    }

    /// A column's dates and clocks, or none if it mostly has other cells.
    pub(super) fn written(&self, column: usize) -> Vec<Written> {
        let is_text = |cell: &&str| self.mark.number(cell).is_none();
        let texts = self.cells(column).filter(is_text);
        let mut written: Vec<Written> = texts.filter_map(Written::parse).collect();
        if 2 * written.len() < self.cells(column).count() {
            written.clear();
        }
        written
    }

    /// A number for each cell that may be a time, which is enough to see how the column goes on.
    /// Those of dates and clocks are seconds.
    pub(super) fn course(&self, column: usize) -> Vec<f64> {
        let rough_time = |cell: &str| {
            let written = Written::parse(cell)?;
            let midnight = written.date.and_then(|date| date.any_midnight());
            Some(midnight.unwrap_or_default() + written.clock)
        };
        let value = |cell: &str| {
            self.mark.number(cell).or_else(|| {
                let time = rough_time(cell).or_else(|| Form::WithUnit.read(cell, self.mark));
                Some(time?.as_secs_f64())
            })
        };
        self.cells(column).filter_map(value).collect()
    }

    pub(super) fn can_be_time(&self, column: usize) -> bool {
        self.has_cells(column) && 2 * self.course(column).len() >= self.cells(column).count()
    }

    /// A spreadsheet saves a long timestamp as 1.40372E+18, which makes many rows equal.
    pub(super) fn has_lost_digits(&self, column: usize) -> bool {
        /// A number that keeps all the digits of a date in seconds is longer than this.
        const MAX_BYTES: usize = "1.4037152E+09".len();

        let is_cut_short = |cell: &str| cell.contains(['e', 'E']) && cell.len() <= MAX_BYTES;
        let values = self.numbers(column);
        let repeats_a_date =
            values.len() > 2 && values[0] == values[2] && values[0] >= DATE_SECONDS.start;
        repeats_a_date && self.cells(column).next().is_some_and(is_cut_short)
    }

    /// Whether any two neighbouring cells of a column are the same.
    pub(super) fn has_repeats(&self, column: usize) -> bool {
        let is_repeat = |pair: &[Vec<String>]| pair[0][column] == pair[1][column];
        self.rows.windows(2).any(is_repeat)
    }
}

/// Whether numbers go up about as often as down. A clock does not, even if it is reset, has a row
/// out of place or was saved with the newest row first.
pub(super) fn wanders(values: &[f64]) -> bool {
    /// The commoner direction is at most this many times as common.
    const MAX_RATIO: usize = 4;

    let rises = values.windows(2).filter(|pair| pair[1] > pair[0]).count();
    let falls = values.windows(2).filter(|pair| pair[1] < pair[0]).count();
    falls >= 2 && rises.max(falls) <= MAX_RATIO * rises.min(falls)
}
