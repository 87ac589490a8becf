//! Finding a delimited table's delimiter, header and first row.
//!
//! Files come with titles, comments and notes above their data, and nothing says which line is
//! which. So the lines are split by each delimiter in turn. The last rows, which are surely data,
//! show what a row looks like, and the lines above are judged by that. The delimiter that makes
//! the most sense of the lines wins.

use crate::input::table::cells::{self, DELIMITERS, WHITE_SPACE, is_number_or_time};
use crate::input::table::clock::{self, TimeUnit};
use crate::input::table::lines::TextLine;

/// How many of the last rows show what a row looks like.
const MAX_BODY_ROWS: usize = 50;
/// A title can look like a row, so a header is looked for this far past the first such line.
const HEADER_SEARCH_LINES: usize = 12;
/// A line that looks like a row can be a note such as `Exported,2024-01-01 10:00` only if it has
/// at most this many cells filled.
const MAX_NOTE_CELLS: usize = 2;
/// A longer cell is prose that happens to mention a unit.
const MAX_UNIT_BYTES: usize = 15;
/// What a row of units has for a column without one.
const NO_UNIT: &str = "-";

/// What a delimiter scores for finding a header. Its cells score up to 1.
const HEADER_SCORE: f64 = 0.75;
/// What a delimiter scores for splitting the rows at all. It only breaks ties.
const SPLIT_SCORE: f64 = 0.01;

/// How a delimited table's lines are split, and where its data begins.
pub(in crate::input::table) struct TableGrid {
    pub delimiter: char,
    /// The number of cells in a row.
    pub width: usize,
    /// The columns' names, or none without a header. A row of units below it is joined to them.
    pub names: Vec<String>,
    /// The header's line, which files that were joined end to end repeat.
    pub header: Option<String>,
    /// The index of the first row among the lines.
    pub first_row: usize,
}

impl TableGrid {
    /// The reading of the lines that makes the most sense, or `None` if none finds a row.
    pub fn detect(lines: &[TextLine]) -> Option<Self> {
        let mut best = None;
        let mut best_score = f64::NEG_INFINITY;
        for delimiter in DELIMITERS {
            let Some(split) = SplitLines::new(lines, delimiter) else {
                continue;
            };
            let Some(grid) = split.grid() else {
                continue;
            };

            let score = split.score(&grid);
            log::debug!(
                "the delimiter {delimiter:?} gives {} columns, and scores {score:.2}",
                grid.width
            );
            if score > best_score {
                best = Some(grid);
                best_score = score;
            }
        }
        best
    }
}

/// A table's first lines as one delimiter splits them.
struct SplitLines<'a> {
    lines: &'a [TextLine],
    delimiter: char,
    /// Each line's cells. A comment has none, nor has a line that ends inside quotes.
    cells: Vec<Vec<String>>,
    /// The commonest number of cells in the last lines that hold a number or a time.
    width: usize,
    /// The cells of those of them that have this width, the last line first.
    body: Vec<Vec<String>>,
    /// The columns that hold a number or a time in most of the body.
    data_columns: Vec<usize>,
}

impl<'a> SplitLines<'a> {
    /// Gives `None` if no line has a number or a time in a cell of its own.
    fn new(lines: &'a [TextLine], delimiter: char) -> Option<Self> {
        let split = |line: &TextLine| match cells::comment(&line.text) {
            Some(_) => Vec::new(),
            None => split_owned(&line.text, delimiter),
        };
        let cells: Vec<Vec<String>> = lines.iter().map(split).collect();

        let mut body: Vec<Vec<String>> = last_rows(&cells).cloned().collect();

        // Of widths that are equally common, the one nearest the end of the file is taken.
        let frequency = |width: &usize| body.iter().filter(|row| row.len() == *width).count();
        let width = body.iter().rev().map(Vec::len).max_by_key(frequency)?;
        body.retain(|row| row.len() == width);

        let is_data_column = |column: &usize| {
            let with_data = body.iter().filter(|row| is_number_or_time(&row[*column]));
            2 * with_data.count() > body.len()
        };
        let data_columns = (0..width).filter(is_data_column).collect();

        Some(Self {
            lines,
            delimiter,
            cells,
            width,
            body,
            data_columns,
        })
    }

    fn grid(&self) -> Option<TableGrid> {
        let first_data_column = *self.data_columns.first()?;
        let is_clear_row =
            |row: &Vec<String>| self.is_row(row) && is_number_or_time(&row[first_data_column]);
        let first_clear_row = self.cells.iter().position(is_clear_row)?;

        let Some(header) = self.find_header(first_clear_row) else {
            // A first row with a bad cell has to be reported, and not passed over as a title.
            let first_row = self.cells.iter().position(|row| self.may_be_row(row));
            return Some(TableGrid {
                delimiter: self.delimiter,
                width: self.width,
                names: Vec::new(),
                header: None,
                first_row: first_row.unwrap_or(first_clear_row),
            });
        };

        let mut names = self.names_at(header)?;
        let mut first_row = header + 1;
        if let Some(units) = self.cells.get(first_row)
            && self.is_row_of_units(units)
        {
            for (name, unit) in names.iter_mut().zip(units) {
                if !unit.is_empty() {
                    name.push_str(&format!(" [{unit}]"));
                }
            }
            first_row += 1;
        }

        Some(TableGrid {
            delimiter: self.delimiter,
            width: self.width,
            names,
            header: Some(self.lines[header].text.clone()),
            first_row,
        })
    }

    /// How much sense this delimiter makes of the lines. More is better.
    fn score(&self, grid: &TableGrid) -> f64 {
        // A delimiter that splits nothing is right only for a lone column of times.
        if self.width == 1 && self.body.iter().any(|row| !is_number_or_time(&row[0])) {
            return 0.0;
        }

        let share_of_data = |row: &Vec<String>| data_count(row) as f64 / filled_count(row) as f64;
        let total_share: f64 = self.body.iter().map(share_of_data).sum();

        // White space also splits at tabs, but loses the rows with an empty cell or a space in one.
        // Those score nothing, or it would gain on the tab by leaving them out.
        let mut row_count = self.body.len();
        if self.delimiter == WHITE_SPACE {
            row_count += self.misfit_count(grid);
        }

        let mut score = total_share / row_count as f64;
        if grid.header.is_some() {
            score += HEADER_SCORE;
        }
        if self.width > 1 {
            score += SPLIT_SCORE;
        }
        score
    }

    /// How many of the last rows do not have the body's width.
    fn misfit_count(&self, grid: &TableGrid) -> usize {
        let misfits =
            last_rows(&self.cells[grid.first_row..]).filter(|row| row.len() != self.width);
        misfits.count()
    }

    /// Whether a line has the body's width, and a number or a time in most of its data columns.
    fn is_row(&self, row: &[String]) -> bool {
        if row.len() != self.width {
            return false;
        }
        let has_data = |column: &&usize| is_number_or_time(&row[**column]);
        2 * self.data_columns.iter().filter(has_data).count() > self.data_columns.len()
    }

    /// Whether a line is full enough for a row, even if some of its cells are bad.
    fn may_be_row(&self, row: &[String]) -> bool {
        row.len() == self.width
            && 2 * filled_count(row) > self.data_columns.len()
            && data_count(row) > 0
    }

    /// Whether the line below the header gives units, as `s,m,m` does.
    fn is_row_of_units(&self, row: &[String]) -> bool {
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
    fn find_header(&self, first_clear_row: usize) -> Option<usize> {
        // The best sign is a line that names the time, with only titles and notes above it.
        let search_end = self.lines.len().min(first_clear_row + HEADER_SEARCH_LINES);
        let is_uncommented = |index: &usize| !self.cells[*index].is_empty();
        let names_time = |index: &usize| self.names_time(*index);
        if let Some(header) = (0..search_end).filter(is_uncommented).find(names_time) {
            let is_data =
                |row: &Vec<String>| self.is_row(row) && filled_count(row) > MAX_NOTE_CELLS;
            if !self.cells[..header].iter().any(is_data) {
                return Some(header);
            }
        }

        // Some formats, such as TUM's, name their columns in the last comment above the rows.
        if let Some(header) = (0..first_clear_row).rev().find(names_time) {
            return Some(header);
        }

        // Failing that, the header is the first line that fits the columns and is mostly words.
        let is_mostly_words = |index: &usize| {
            let names = self.names_at(*index);
            names.is_some_and(|names| 2 * data_count(&names) < filled_count(&names))
        };
        (0..first_clear_row)
            .filter(is_uncommented)
            .find(is_mostly_words)
    }

    /// Whether a line, taken as the header, names one of the data columns like a time.
    fn names_time(&self, index: usize) -> bool {
        let Some(names) = self.names_at(index) else {
            return false;
        };
        let is_time = |column: &usize| clock::time_rank(&names[*column]).is_some();
        self.data_columns.iter().any(is_time)
    }

    /// A name for each column from the line or comment at `index`, if it can be the header.
    fn names_at(&self, index: usize) -> Option<Vec<String>> {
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

/// The last lines that hold a number or a time, the very last first.
fn last_rows(cells: &[Vec<String>]) -> impl Iterator<Item = &Vec<String>> {
    let with_data = cells.iter().rev().filter(|row| data_count(row) > 0);
    with_data.take(MAX_BODY_ROWS)
}

/// A line's cells, or none if it ends inside quotes.
fn split_owned(line: &str, delimiter: char) -> Vec<String> {
    let cells = cells::split(line, delimiter).unwrap_or_default();
    cells.into_iter().map(String::from).collect()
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
        && (TimeUnit::in_name(cell).is_some() || clock::unsupported_unit(cell).is_some())
}

/// How many cells hold a number or a time.
fn data_count(row: &[String]) -> usize {
    row.iter().filter(|cell| is_number_or_time(cell)).count()
}

/// How many cells hold anything.
fn filled_count(row: &[String]) -> usize {
    row.iter().filter(|cell| !cell.is_empty()).count()
}
