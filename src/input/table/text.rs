//! The rows of a delimited or JSON Lines file.
//!
//! The first lines are read ahead to judge the table's layout by. The rest are read as their rows
//! are asked for, so a table's length costs no memory.

use std::borrow::Cow;
use std::collections::VecDeque;

use super::cells::{self, DecimalMark};
use super::clock::BadCell;
use super::clock::names::edge;
use super::json::JsonColumns;
use super::labels::{Label, Labels};
use super::lines::{Lines, TextLine};
use super::records::{Sample, next_record};
use super::shape::{Columns, FirstRows, Notes, TableGrid};
use super::{Row, Rows, TableFile, TableInfo, has_extension};
use crate::input::deadline::Deadline;
use crate::{Error, Result, Time};

/// Opens a table, and says what its rows hold.
pub(super) fn open(file: &TableFile) -> Result<(Box<dyn Rows>, TableInfo)> {
    let (head, notes) = Head::read(file)?;
    file.inspection.state_rate(notes.rate);
    let columns = detect_columns(file, &head, notes, Columns::detect)?;
    let info = columns.info();
    Ok((Box::new(TextRows::new(file, head, columns)), info))
}

/// All rows of a table, if they have starts and ends.
pub(super) fn read_labels(file: &TableFile, deadline: Deadline<'_>) -> Result<Option<Labels>> {
    let (head, notes) = Head::read(file)?;
    // Most tables are told by their names alone, which spares them a second look at their rows.
    let names = head.syntax.names();
    if !names.is_empty() && names.iter().all(|name| edge(name).is_none()) {
        return Ok(None);
    }
    let Some(columns) = detect_columns(file, &head, notes, Columns::detect_with_ends)? else {
        return Ok(None);
    };

    let mut labels = Labels::new(columns.info());
    let mut rows = TextRows::new(file, head, columns);
    while let Some(line) = rows.next_line()? {
        deadline.check()?;
        if let Some(cells) = rows.syntax.cells(file, &line)? {
            let pushed = rows.parse_label(&cells).and_then(|it| labels.push(it));
            pushed.map_err(|error| error.with_path(&file.path).with_line(line.number))?;
        }
    }
    Ok(Some(labels))
}

/// A table that has been read as far as it takes to know its syntax.
struct Head {
    /// The first rows' lines.
    sample: Sample,
    /// The lines after those.
    lines: Lines,
    syntax: Syntax,
}

impl Head {
    fn read(file: &TableFile) -> Result<(Self, Notes)> {
        let mut lines = Lines::open(file)?;
        let mut sample = Sample::read(&mut lines)?;

        let syntax = Syntax::detect(file, &sample)?;
        let notes = Notes::read(&sample.lines[..syntax.first_row()]);
        sample.lines.drain(..syntax.first_row());
        Ok((
            Self {
                sample,
                lines,
                syntax,
            },
            notes,
        ))
    }
}

fn detect_columns<T>(
    file: &TableFile,
    head: &Head,
    notes: Notes,
    detect: fn(FirstRows<'_>, char) -> Result<T>,
) -> Result<T> {
    let Head { sample, syntax, .. } = head;
    let mut rows: Vec<Vec<String>> = Vec::new();
    for line in &sample.lines {
        match syntax.cells(file, line) {
            Ok(Some(cells)) => rows.push(cells.into_iter().map(Cow::into_owned).collect()),
            Err(error) if !file.inspection.is_on() => return Err(error),
            // A check is told of a bad line when its row is read.
            Ok(None) | Err(_) => {}
        }
    }
    if rows.is_empty() {
        return Err(file.error("holds no row of data"));
    }
    match syntax {
        Syntax::Delimited(_) => fill_empty_columns(file, syntax, sample.later(file), &mut rows),
        Syntax::Json { telling_lines, .. } => {
            fill_empty_columns(file, syntax, telling_lines.iter().cloned(), &mut rows);
        }
    }

    let later_cells = |column: usize| -> Box<dyn Iterator<Item = String>> {
        Box::new(sample.later(file).filter_map(move |line| {
            let cells = syntax.cells(file, &line).ok()??;
            Some(cells[column].to_string())
        }))
    };
    let table = FirstRows {
        file,
        notes,
        header: syntax.names(),
        rows: &rows,
        later: if sample.is_whole_file() {
            None
        } else {
            Some(&later_cells)
        },
        mark: DecimalMark::Either,
    };
    detect(table, syntax.delimiter())
}

/// Gives each named column that is empty in all `first_rows` its first cell from the `later` lines,
/// since only a cell shows whether a column is text.
fn fill_empty_columns(
    file: &TableFile,
    syntax: &Syntax,
    mut later: impl Iterator<Item = TextLine>,
    first_rows: &mut [Vec<String>],
) {
    let names = syntax.names();
    let is_empty = |&column: &usize| {
        !names[column].is_empty() && first_rows.iter().all(|row| cells::is_empty(&row[column]))
    };
    let mut empty_columns: Vec<usize> = (0..names.len()).filter(is_empty).collect();

    while !empty_columns.is_empty()
        && let Some(line) = later.next()
    {
        // What is wrong with a line is reported when its row is read.
        let Ok(Some(cells)) = syntax.cells(file, &line) else {
            continue;
        };
        let has_cell = |column: &mut usize| !cells::is_empty(&cells[*column]);
        for column in empty_columns.extract_if(.., has_cell) {
            first_rows[0][column] = cells[column].to_string();
        }
    }
}

/// How a line is turned into cells.
enum Syntax {
    Delimited(TableGrid),
    Json {
        columns: JsonColumns,
        /// The lines after the first that give a value to a field that had none.
        telling_lines: Vec<TextLine>,
    },
}

impl Syntax {
    fn detect(file: &TableFile, sample: &Sample) -> Result<Self> {
        let lines = &sample.lines;
        if lines.is_empty() {
            return Err(file.error("the file is empty; check that it was written in full"));
        }
        if let Some(first) = lines.iter().find(|line| !line.is_comment()) {
            if first.begins_with('[') && has_extension(&file.path, &["json", "jsonl", "ndjson"]) {
                let message = "is one JSON array; write one object a line, as jq -c '.[]' does";
                return Err(file.error(message));
            }
            if first.begins_with('{') {
                log::debug!("{}: JSON Lines, since it begins with a brace", file.name());
                let (columns, telling_lines) =
                    JsonColumns::detect(file, lines, sample.later(file))?;
                return Ok(Self::Json {
                    columns,
                    telling_lines,
                });
            }
        }

        let Some(grid) = TableGrid::detect(lines) else {
            return Err(
                file.error("not a table, or one with no rows: no line has a number or a time")
            );
        };
        log::debug!(
            "{}: the delimiter is {:?}, the header is {:?}, and rows begin at line {:?}",
            file.name(),
            grid.delimiter,
            grid.header,
            lines.get(grid.first_row).map(|line| line.number)
        );
        Ok(Self::Delimited(grid))
    }

    /// The columns' names, or none if the file has no header.
    fn names(&self) -> &[String] {
        match self {
            Self::Delimited(grid) => &grid.names,
            Self::Json { columns, .. } => &columns.names,
        }
    }

    fn delimiter(&self) -> char {
        match self {
            Self::Delimited(grid) => grid.delimiter,
            Self::Json { .. } => ',',
        }
    }

    /// How many lines are above the first row.
    fn first_row(&self) -> usize {
        match self {
            Self::Delimited(grid) => grid.first_row,
            Self::Json { .. } => 0,
        }
    }

    /// A cell for every column, or `None` for a line that holds no row.
    fn cells<'a>(&self, file: &TableFile, line: &'a TextLine) -> Result<Option<Vec<Cow<'a, str>>>> {
        match self {
            Self::Delimited(grid) if line.is_comment() => Ok(grid.row_like_comment(&line.text)),
            Self::Delimited(grid) => delimited_cells(grid, file, line),
            Self::Json { .. } if line.is_comment() => Ok(None),
            Self::Json { columns, .. } => columns.cells(file, line).map(Some),
        }
    }
}

fn delimited_cells<'a>(
    grid: &TableGrid,
    file: &TableFile,
    line: &'a TextLine,
) -> Result<Option<Vec<Cow<'a, str>>>> {
    if grid.header.as_ref() == Some(&line.text) {
        return Ok(None);
    }
    let Some(mut cells) = cells::split(&line.text, grid.delimiter) else {
        return Err(file.error("a quote is never closed").with_line(line.number));
    };
    if cells.iter().all(|cell| cell.is_empty()) {
        return Ok(None);
    }

    // Spare delimiters at the end of a row do no harm.
    while cells.len() > grid.width && cells.last().is_some_and(|cell| cell.is_empty()) {
        cells.pop();
    }
    if cells.len() != grid.width {
        let message = format!(
            "this row has {} cells where the others have {}; mend or remove it",
            cells.len(),
            grid.width
        );
        return Err(file.error(message).with_line(line.number));
    }
    Ok(Some(cells))
}

struct TextRows {
    file: TableFile,
    /// The lines that were read ahead and have not been handed out yet.
    sample: VecDeque<TextLine>,
    /// The lines after those.
    lines: Lines,
    syntax: Syntax,
    columns: Columns,
    last_time: Option<Time>,
}

impl TextRows {
    fn new(file: &TableFile, head: Head, columns: Columns) -> Self {
        Self {
            file: file.clone(),
            sample: head.sample.lines.into(),
            lines: head.lines,
            syntax: head.syntax,
            columns,
            last_time: None,
        }
    }

    fn next_line(&mut self) -> Result<Option<TextLine>> {
        match self.sample.pop_front() {
            Some(line) => Ok(Some(line)),
            None => next_record(&mut self.lines),
        }
    }

    /// `None` for a line that holds no row.
    fn parse_line(&mut self, line: &TextLine) -> Result<Option<Row>> {
        let cells = self.syntax.cells(&self.file, line)?;
        let row = cells.map(|cells| self.parse_row(&cells)).transpose();
        row.map_err(|error| error.with_line(line.number))
    }

    fn parse_row(&mut self, cells: &[Cow<'_, str>]) -> Result<Row> {
        let time = match self.columns.clock.read(cells, self.columns.decimal_mark) {
            Ok(time) => time,
            Err(BadCell(column)) => return Err(self.bad_cell(cells, column, "time")),
        };
        let columns = &self.columns;
        if let Some(last_time) = self.last_time
            && time < last_time
            && !self.file.inspection.is_on()
        {
            return Err(self.file.error(format!(
                "time runs backwards, by {} s; sort the rows by {}, or if the clock was set back, \
                 split the file here",
                (last_time - time).as_secs_f64(),
                columns.clock.subject(&columns.names)
            )));
        }

        let mut row = Row::at(time);
        row.has_only_integers = true;
        row.values.reserve_exact(columns.numeric.len());
        for number in &columns.numeric {
            number
                .add_to(&mut row, &cells[number.column], columns.decimal_mark)
                .ok_or_else(|| self.bad_cell(cells, number.column, "number"))?;
        }

        let label = |&column: &usize| cells[column].to_string();
        row.labels = columns.text.iter().map(label).collect();
        Ok(row)
    }

    /// A row with its end. Labels may come in any order, so `last_time` is left unset.
    fn parse_label(&mut self, cells: &[Cow<'_, str>]) -> Result<Label> {
        let row = self.parse_row(cells)?;
        let clock = self.columns.end.as_mut().expect("labels have ends");
        match clock.read(row.time, cells, self.columns.decimal_mark) {
            Ok(end) => Ok(Label { row, end }),
            Err(BadCell(column)) => Err(self.bad_cell(cells, column, "time")),
        }
    }

    fn bad_cell(&self, cells: &[Cow<'_, str>], column: usize, expected: &str) -> Error {
        self.file.error(format!(
            "{:?} in {} is not a {expected}; mend or remove the row",
            cells[column], self.columns.names[column]
        ))
    }
}

impl Rows for TextRows {
    fn next(&mut self) -> Result<Option<Row>> {
        while let Some(line) = self.next_line()? {
            match self.parse_line(&line) {
                Ok(Some(row)) => {
                    self.last_time = Some(row.time);
                    return Ok(Some(row));
                }
                Ok(None) => {}
                Err(error) => self.file.inspection.tolerate(error, self.last_time)?,
            }
        }
        Ok(None)
    }
}
