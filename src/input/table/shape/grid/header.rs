//! Finding the header among the lines above a table's rows.

use super::{SplitLines, data_count, filled_count, split_owned};
use crate::input::table::cells::{self, WHITE_SPACE};
use crate::input::table::clock::{TimeUnit, names};

/// A title can look like a row, so a header is looked for this far past the first such line.
const HEADER_SEARCH_LINES: usize = 12;
/// A line that looks like a row can be a note such as `Exported,2024-01-01 10:00` only if it has
/// at most this many cells filled.
const MAX_NOTE_CELLS: usize = 2;
/// A longer cell is prose that happens to mention a unit.
const MAX_UNIT_BYTES: usize = 15;
/// What a row of units has for a column without one.
const NO_UNIT: &str = "-";

impl SplitLines<'_> {
    /// Whether the line below the header gives units, as `s,m,m` does.
    pub(super) fn is_row_of_units(&self, row: &[String]) -> bool {
        if row.len() != self.width || data_count(row) > 0 {
            return false;
        }
        let gives_none = row.iter().all(|cell| cell.is_empty() || cell == NO_UNIT);

        // Where only the time is a number, a row with a bad time has no number either.
        match self.data_columns[..] {
            [time] => gives_none || is_unit_of_time(&row[time]),
            _ => true,
        }
    }

    /// The index of the header among the lines, if there is one.
    pub(super) fn find_header(&self, first_clear_row: usize) -> Option<usize> {
        // The best sign is a line that names the time, with only titles and notes above it.
        let search_end = self.lines.len().min(first_clear_row + HEADER_SEARCH_LINES);
        let is_uncommented = |index: &usize| !self.cells[*index].is_empty();
        let names_time = |index: &usize| self.names_time(*index);
        if let Some(header) = (0..search_end).filter(is_uncommented).find(names_time) {
            let is_no_note =
                |row: &Vec<String>| self.is_row(row) && filled_count(row) > MAX_NOTE_CELLS;
            if !self.cells[..header].iter().any(is_no_note) {
                return Some(header);
            }
        }

        // Some formats, such as TUM's, name their columns in the last comment above the rows.
        if let Some(header) = (0..first_clear_row).rev().find(names_time) {
            return Some(header);
        }

        // A table without times may name its counter.
        let names_counter = |index: &usize| {
            let names = self.names_at(*index).unwrap_or_default();
            data_count(&names) == 0 && names.iter().any(|name| names::counter_rank(name).is_some())
        };
        if let Some(header) = (0..first_clear_row).find(names_counter) {
            return Some(header);
        }

        // Failing that, the header is the first line that fits the columns and is mostly words.
        let is_mostly_words = |index: &usize| {
            let names = self.names_at(*index);
            names.is_some_and(|names| 2 * data_count(&names) < filled_count(&names))
        };
        let mut fitting = (0..first_clear_row)
            .filter(is_uncommented)
            .filter(is_mostly_words);
        // Every title fits a single column.
        if self.width == 1 {
            fitting.next_back()
        } else {
            fitting.next()
        }
    }

    /// Whether a line, taken as the header, names one of the data columns like a time.
    fn names_time(&self, index: usize) -> bool {
        let Some(names) = self.names_at(index) else {
            return false;
        };
        let is_time = |column: &usize| names::time_rank(&names[*column]).is_some();
        let is_edge = |column: &&usize| names::edge(&names[**column]).is_some();
        self.data_columns.iter().any(is_time)
            || self.data_columns.iter().filter(is_edge).count() > 1
    }

    /// A name for each column from the line or comment at `index`, if it can be the header.
    pub(super) fn names_at(&self, index: usize) -> Option<Vec<String>> {
        self.names_in_two_lines(index)
            .or_else(|| self.names_in_line(index))
    }

    /// The names, if the line at `index` names the time and groups of columns, and the next line
    /// the columns in each group, as `X Y Z` below each marker of motion capture.
    pub(super) fn names_in_two_lines(&self, index: usize) -> Option<Vec<String>> {
        let (groups, members) = (&self.cells[index], self.cells.get(index + 1)?);
        let cell = |row: &'_ [String], column: usize| row.get(column).cloned().unwrap_or_default();

        let is_time = |&column: &usize| {
            cell(members, column).is_empty() && names::time_rank(&cell(groups, column)).is_some()
        };
        let is_in_group =
            |&column: &usize| cell(groups, column).is_empty() && !cell(members, column).is_empty();
        let columns = || self.data_columns.iter();
        if !columns().any(is_time) || !columns().any(is_in_group) || data_count(members) > 0 {
            return None;
        }

        let mut names = Vec::new();
        let mut group = String::new();
        for column in 0..self.width {
            let own_name = cell(groups, column);
            if !own_name.is_empty() {
                group.clone_from(&own_name);
            }
            names.push(match cell(members, column).as_str() {
                "" => own_name,
                member => format!("{group}.{member}"),
            });
        }
        Some(names)
    }

    fn names_in_line(&self, index: usize) -> Option<Vec<String>> {
        let line = &self.lines[index].text;
        let mut names = split_header(cells::comment(line).unwrap_or(line), self.delimiter);

        // The header and the rows may differ by a delimiter at the end.
        names.pop_if(|name| name.is_empty());

        // One name alone is a title, unless there is only one column, or one and an index.
        let has_index_and_one_column = self.width == 2 && names.len() == 2;
        let min_names = if self.width == 1 || has_index_and_one_column {
            1
        } else {
            2
        };
        if names.len() > self.width || filled_count(&names) < min_names {
            return None;
        }
        names.resize(self.width, String::new());

        // Only the first column may have data and no name, as the index that pandas writes has.
        let has_cells = |column: usize| self.body.iter().any(|row| !row[column].is_empty());
        let lacks_name = |column: usize| names[column].is_empty() && has_cells(column);
        if (1..self.width).any(lacks_name) {
            return None;
        }
        Some(names)
    }
}

/// Splits a header, in which a space may also stand before a unit, as in `time [s] x [m]`.
fn split_header(line: &str, delimiter: char) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for cell in split_owned(line, delimiter) {
        let is_unit = delimiter == WHITE_SPACE && cell.starts_with(['[', '(']);
        match names.last_mut() {
            Some(name) if is_unit => name.extend([" ", &cell]),
            _ => names.push(cell),
        }
    }
    names
}

fn is_unit_of_time(cell: &str) -> bool {
    cell.len() <= MAX_UNIT_BYTES
        && (TimeUnit::in_name(cell).is_some() || names::other_unit(cell).is_some())
}
