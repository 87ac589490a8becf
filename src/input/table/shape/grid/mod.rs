//! Finding a delimited table's delimiter, header and first row.
//!
//! Files come with titles, comments and notes above their data, and nothing says which line is
//! which. So the lines are split by each delimiter in turn. The last rows, which are surely data,
//! show what a row looks like, and the lines above are judged by that. The delimiter that makes
//! the most sense of the lines wins.

mod header;

use std::borrow::Cow;

use super::notes;
use crate::input::table::cells::{self, DELIMITERS, WHITE_SPACE, is_data};
use crate::input::table::lines::TextLine;

/// How many of the last rows show what a row looks like.
const MAX_BODY_ROWS: usize = 50;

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
    /// The columns that hold numbers or times.
    data_columns: Vec<usize>,
}

impl TableGrid {
    /// The reading of the lines that makes the most sense, or `None` if none finds a row.
    pub fn detect(lines: &[TextLine]) -> Option<Self> {
        let note_count = notes::marked_length(lines);
        let lines = &lines[note_count..];

        // Every row may begin like a comment, if its first cell is a colour such as #ff0000.
        let with_comments = || Self::best(lines, true).filter(|grid| grid.header.is_some());
        let mut grid = Self::best(lines, false).or_else(with_comments)?;
        grid.first_row += note_count;
        Some(grid)
    }

    /// The cells of a line that begins like a comment, if it is a whole row whose first cell is
    /// text. A row that begins with a number is there to be left out if it has a marker in front.
    pub fn row_like_comment<'a>(&self, line: &'a str) -> Option<Vec<Cow<'a, str>>> {
        if self.data_columns.contains(&0) {
            return None;
        }
        let cells = cells::split(line, self.delimiter)?;
        is_row(&cells, self.width, &self.data_columns).then_some(cells)
    }

    fn best(lines: &[TextLine], splits_comments: bool) -> Option<Self> {
        let mut best = None;
        let mut best_score = f64::NEG_INFINITY;
        for delimiter in DELIMITERS {
            let Some(split) = SplitLines::new(lines, delimiter, splits_comments) else {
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
    fn new(lines: &'a [TextLine], delimiter: char, splits_comments: bool) -> Option<Self> {
        let split = |line: &TextLine| match line.is_comment() && !splits_comments {
            true => Vec::new(),
            false => split_owned(&line.text, delimiter),
        };
        let mut cells: Vec<Vec<String>> = lines.iter().map(split).collect();

        let mut body: Vec<Vec<String>> = last_rows(&cells).cloned().collect();

        // Of widths that are equally common, the one nearest the end of the file is taken.
        let frequency = |width: &usize| body.iter().filter(|row| row.len() == *width).count();
        let width = body.iter().rev().map(Vec::len).max_by_key(frequency)?;
        body.retain(|row| row.len() == width);

        let is_data_column = |column: &usize| {
            let with_data = body.iter().filter(|row| is_data(&row[*column]));
            2 * with_data.count() > body.len()
        };
        let data_columns: Vec<usize> = (0..width).filter(is_data_column).collect();

        if !data_columns.contains(&0) {
            let comments = lines
                .iter()
                .zip(&mut cells)
                .filter(|(line, _)| line.is_comment());
            for (line, cells) in comments {
                let row = split_owned(&line.text, delimiter);
                if is_row(&row, width, &data_columns) {
                    *cells = row;
                }
            }
        }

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
        let is_clear_row = |row: &Vec<String>| self.is_row(row) && is_data(&row[first_data_column]);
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
                data_columns: self.data_columns.clone(),
            });
        };

        let mut names = self.names_at(header)?;
        let mut first_row = header + 1 + usize::from(self.names_in_two_lines(header).is_some());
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
            data_columns: self.data_columns.clone(),
        })
    }

    /// How much sense this delimiter makes of the lines. More is better.
    fn score(&self, grid: &TableGrid) -> f64 {
        // A delimiter that splits nothing is right only for a lone column of times.
        if self.width == 1
            && self
                .body
                .iter()
                .any(|row| !cells::is_number_or_time(&row[0]))
        {
            return 0.0;
        }

        // White space must not gain by cutting the date off its clock.
        let counts = |cell: &&String| {
            is_data(cell) && !(self.delimiter == WHITE_SPACE && cells::is_bare_date(cell))
        };
        let share_of_data =
            |row: &Vec<String>| row.iter().filter(counts).count() as f64 / filled_count(row) as f64;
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

    fn is_row(&self, row: &[String]) -> bool {
        is_row(row, self.width, &self.data_columns)
    }

    /// Whether a line is full enough for a row, even if some of its cells are bad.
    fn may_be_row(&self, row: &[String]) -> bool {
        row.len() == self.width
            && 2 * filled_count(row) > self.data_columns.len()
            && data_count(row) > 0
    }
}

/// Whether a line has this width, and a number or a time in most of the data columns.
fn is_row(row: &[impl AsRef<str>], width: usize, data_columns: &[usize]) -> bool {
    let has_data = |column: &&usize| is_data(row[**column].as_ref());
    row.len() == width && 2 * data_columns.iter().filter(has_data).count() > data_columns.len()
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

/// How many cells hold a number or a time.
fn data_count(row: &[String]) -> usize {
    row.iter().filter(|cell| is_data(cell)).count()
}

/// How many cells hold anything.
fn filled_count(row: &[String]) -> usize {
    row.iter().filter(|cell| !cell.is_empty()).count()
}
