//! The rows of a delimited or JSON Lines file.
//!
//! The first lines are read ahead to judge the table's layout by. The rest are read as their rows
//! are asked for, so a table's length costs no memory.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};

use super::cells::{self, DELIMITERS, WHITE_SPACE};
use super::lines::{Lines, TextLine};
use super::shape::{Columns, TableGrid};
use super::{Row, Rows, TableFile, TableInfo, has_extension, json};
use crate::{Error, Result, Time};

/// The layout is judged by this many lines, or by fewer if they are long.
const MAX_SAMPLE_LINES: usize = 400;
const MAX_SAMPLE_BYTES: usize = 4 << 20;
/// However long they are, it takes a header and two rows to see how the times go on.
const MIN_SAMPLE_LINES: usize = 3;

/// The most lines that a quoted cell may run on into.
const MAX_JOINED_LINES: usize = 100;

/// Old Windows programs end a file with Ctrl-Z.
const END_OF_FILE: char = '\x1a';

/// Opens a table, and says what its rows hold.
pub(super) fn open(file: &TableFile) -> Result<(Box<dyn Rows>, TableInfo)> {
    let mut lines = Lines::open(file)?;
    let mut sample = read_sample(&mut lines)?;

    let syntax = Syntax::detect(file, &sample)?;
    if let Syntax::Delimited(grid) = &syntax {
        sample.drain(..grid.first_row);
    }

    let mut first_rows: Vec<Vec<String>> = Vec::new();
    for line in &sample {
        if let Some(cells) = syntax.cells(file, line)? {
            first_rows.push(cells.into_iter().map(Cow::into_owned).collect());
        }
    }
    if let Some(last_line) = sample.last() {
        fill_empty_columns(file, &syntax, last_line.number, &mut first_rows)?;
    }

    let columns = Columns::detect(file, syntax.names(), &first_rows, syntax.delimiter())?;
    let info = columns.info();
    let rows = TextRows {
        file: file.clone(),
        sample: sample.into(),
        lines,
        syntax,
        columns,
        last_time: None,
    };
    Ok((Box::new(rows), info))
}

fn read_sample(lines: &mut Lines) -> Result<Vec<TextLine>> {
    let mut sample = Vec::new();
    let mut bytes = 0;
    while sample.len() < MIN_SAMPLE_LINES
        || (sample.len() < MAX_SAMPLE_LINES && bytes < MAX_SAMPLE_BYTES)
    {
        let Some(line) = next_record(lines)? else {
            break;
        };
        bytes += line.text.len();
        sample.push(line);
    }
    Ok(sample)
}

/// The next line that is not blank, joined to any that a quoted cell runs on into.
fn next_record(lines: &mut Lines) -> Result<Option<TextLine>> {
    while let Some(mut line) = lines.next()? {
        // A quote in a comment means nothing, and a string in JSON cannot span lines.
        if !is_comment(&line) && !begins_with(&line, '{') {
            join_quoted_lines(&mut line, lines)?;
        }

        let is_blank = |character: char| character.is_whitespace() || character == END_OF_FILE;
        if !line.text.chars().all(is_blank) {
            return Ok(Some(line));
        }
    }
    Ok(None)
}

fn join_quoted_lines(line: &mut TextLine, lines: &mut Lines) -> Result<()> {
    for _ in 0..MAX_JOINED_LINES {
        if !ends_inside_quotes(&line.text) {
            break;
        }
        let Some(next) = lines.next()? else {
            break;
        };
        line.text.push('\n');
        line.text.push_str(&next.text);
    }
    Ok(())
}

fn ends_inside_quotes(line: &str) -> bool {
    if line.matches('"').count().is_multiple_of(2) {
        return false;
    }
    // A lone quote may also be a sign for inches. It opens a cell only after a delimiter, and
    // which that is may not be known yet.
    let leaves_open =
        |delimiter: char| line.contains(delimiter) && cells::split(line, delimiter).is_none();
    DELIMITERS
        .into_iter()
        .filter(|&delimiter| delimiter != WHITE_SPACE)
        .any(leaves_open)
}

fn is_comment(line: &TextLine) -> bool {
    cells::comment(&line.text).is_some()
}

fn begins_with(line: &TextLine, character: char) -> bool {
    line.text.trim_start().starts_with(character)
}

/// Gives each named column that is empty in all `first_rows` its first cell from after line
/// `sample_end`, since only a cell shows whether a column is text.
fn fill_empty_columns(
    file: &TableFile,
    syntax: &Syntax,
    sample_end: u64,
    first_rows: &mut [Vec<String>],
) -> Result<()> {
    let names = syntax.names();
    let is_empty = |&column: &usize| {
        !names[column].is_empty() && first_rows.iter().all(|row| cells::is_empty(&row[column]))
    };
    let mut empty_columns: Vec<usize> = (0..names.len()).filter(is_empty).collect();
    if empty_columns.is_empty() || first_rows.is_empty() {
        return Ok(());
    }
    log::debug!(
        "{}: reading on for a cell of columns {empty_columns:?}, which are empty so far",
        file.name()
    );

    // Errors are passed over here. What is wrong with a line is reported when its row is read.
    let mut lines = Lines::open(file)?;
    while !empty_columns.is_empty()
        && let Ok(Some(line)) = next_record(&mut lines)
    {
        if line.number <= sample_end {
            continue;
        }
        let Ok(Some(cells)) = syntax.cells(file, &line) else {
            continue;
        };
        let has_cell = |column: &mut usize| !cells::is_empty(&cells[*column]);
        for column in empty_columns.extract_if(.., has_cell) {
            first_rows[0][column] = cells[column].to_string();
        }
    }
    Ok(())
}

/// How a line is turned into cells.
enum Syntax {
    Delimited(TableGrid),
    Json(JsonColumns),
}

impl Syntax {
    fn detect(file: &TableFile, sample: &[TextLine]) -> Result<Self> {
        if let Some(first) = sample.iter().find(|line| !is_comment(line)) {
            if begins_with(first, '[') && has_extension(&file.path, &["json", "jsonl"]) {
                let message = "is one JSON array; write one object a line, as jq -c '.[]' does";
                return Err(file.error(message));
            }
            if begins_with(first, '{') {
                log::debug!("{}: JSON Lines, since it begins with a brace", file.name());
                return Ok(Self::Json(JsonColumns::detect(file, sample)?));
            }
        }

        let Some(grid) = TableGrid::detect(sample) else {
            return Err(file.error("not a table: it has no row with a time in it"));
        };
        log::debug!(
            "{}: the delimiter is {:?}, the header is {:?}, and rows begin at line {:?}",
            file.name(),
            grid.delimiter,
            grid.header,
            sample.get(grid.first_row).map(|line| line.number)
        );
        Ok(Self::Delimited(grid))
    }

    /// The columns' names, or none if the file has no header.
    fn names(&self) -> &[String] {
        match self {
            Self::Delimited(grid) => &grid.names,
            Self::Json(columns) => &columns.names,
        }
    }

    fn delimiter(&self) -> char {
        match self {
            Self::Delimited(grid) => grid.delimiter,
            Self::Json(_) => ',',
        }
    }

    /// A cell for every column, or `None` for a line that holds no row.
    fn cells<'a>(&self, file: &TableFile, line: &'a TextLine) -> Result<Option<Vec<Cow<'a, str>>>> {
        if is_comment(line) {
            return Ok(None);
        }
        match self {
            Self::Delimited(grid) => delimited_cells(grid, file, line),
            Self::Json(columns) => columns.cells(file, line).map(Some),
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

/// The columns of a JSON Lines file: every field of its first lines, in order of appearance.
#[derive(Default)]
struct JsonColumns {
    names: Vec<String>,
    by_name: HashMap<String, usize>,
}

impl JsonColumns {
    fn detect(file: &TableFile, sample: &[TextLine]) -> Result<Self> {
        let mut columns = Self::default();
        for line in sample.iter().filter(|line| !is_comment(line)) {
            for field in json_fields(file, line)? {
                if let Entry::Vacant(entry) = columns.by_name.entry(field.name) {
                    columns.names.push(entry.key().clone());
                    entry.insert(columns.names.len() - 1);
                }
            }
        }
        Ok(columns)
    }

    /// A line's cells. A field that it lacks is an empty cell.
    fn cells(&self, file: &TableFile, line: &TextLine) -> Result<Vec<Cow<'static, str>>> {
        let mut cells = vec![Cow::Borrowed(""); self.names.len()];
        for field in json_fields(file, line)? {
            match self.by_name.get(&field.name) {
                Some(&column) => cells[column] = field.cell.into(),
                // Nothing is lost by leaving out a new field that has no value.
                None if field.cell.is_empty() => {}
                None => {
                    let message = format!(
                        "{} is in none of the first rows; give every row the same fields",
                        field.name
                    );
                    return Err(file.error(message).with_line(line.number));
                }
            }
        }
        Ok(cells)
    }
}

fn json_fields(file: &TableFile, line: &TextLine) -> Result<Vec<json::Field>> {
    json::flatten(&line.text).map_err(|error| {
        let message = format!(
            "this is not a whole JSON object (column {}); write one object a line",
            error.column()
        );
        let located = file.error(message).with_line(line.number);
        located.with_source(error)
    })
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
    fn next_line(&mut self) -> Result<Option<TextLine>> {
        match self.sample.pop_front() {
            Some(line) => Ok(Some(line)),
            None => next_record(&mut self.lines),
        }
    }

    fn parse_row(&self, cells: &[Cow<'_, str>]) -> Result<Row> {
        let columns = &self.columns;
        let Some(time) = columns.time.read(cells, columns.decimal_mark) else {
            return Err(self.bad_cell(cells, columns.time.column, "time"));
        };
        if let Some(last_time) = self.last_time
            && time < last_time
        {
            return Err(self.file.error(format!(
                "time runs backwards, by {} s; sort the rows by {}",
                (last_time - time).as_secs_f64(),
                columns.names[columns.time.column]
            )));
        }

        let mut values = Vec::with_capacity(columns.numeric.len());
        for &column in &columns.numeric {
            match columns.decimal_mark.number(&cells[column]) {
                Some(number) => values.push(number),
                None if cells::is_empty(&cells[column]) => values.push(f64::NAN),
                None => return Err(self.bad_cell(cells, column, "number")),
            }
        }

        let label = |&column: &usize| cells[column].to_string();
        Ok(Row {
            time,
            values,
            labels: columns.text.iter().map(label).collect(),
        })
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
            let Some(cells) = self.syntax.cells(&self.file, &line)? else {
                continue;
            };
            let row = self
                .parse_row(&cells)
                .map_err(|error| error.with_line(line.number))?;
            self.last_time = Some(row.time);
            return Ok(Some(row));
        }
        Ok(None)
    }
}
