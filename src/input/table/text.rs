//! The rows of a delimited or JSON Lines file.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};

use super::lines::Lines;
use super::shape::{Columns, Grid, Line};
use super::{Row, Rows, TableFile, TableInfo, cells, has_extension, json};
use crate::{Result, Time};

/// The lines, and at most the bytes, that a table's shape is judged by.
const SAMPLE: (usize, usize) = (400, 4 << 20);
/// The most lines that one quoted cell may span.
const MAX_JOINED: usize = 100;

enum Syntax {
    Delimited(Grid),
    /// Each name's column.
    Json(HashMap<String, usize>),
}

impl Syntax {
    /// All of a line's cells; `None` for a line that holds no row.
    fn cells<'a>(&self, line: &'a str) -> Result<Option<Vec<Cow<'a, str>>>, String> {
        match self {
            _ if cells::comment(line).is_some() => Ok(None),
            Self::Delimited(grid) if grid.header.as_deref() == Some(line) => Ok(None),
            Self::Delimited(Grid {
                delimiter, width, ..
            }) => {
                let mut cells = cells::split(line, *delimiter).ok_or("a quote is never closed")?;
                if cells.iter().all(|cell| cell.is_empty()) {
                    return Ok(None);
                }
                while cells.len() > *width && cells.pop_if(|cell| cell.is_empty()).is_some() {}
                match cells.len() {
                    count if count == *width => Ok(Some(cells)),
                    count => Err(format!(
                        "this row has {count} cells where the others have {width}; mend or remove it"
                    )),
                }
            }
            Self::Json(columns) => {
                let mut cells = vec![Cow::Borrowed(""); columns.len()];
                for (name, cell) in json::flatten(line)? {
                    match columns.get(&name) {
                        Some(&column) => cells[column] = cell.into(),
                        None if cell.is_empty() => {}
                        None => {
                            return Err(format!(
                                "{name} is in none of the first rows; give every row the same fields"
                            ));
                        }
                    }
                }
                Ok(Some(cells))
            }
        }
    }
}

struct TextRows {
    file: TableFile,
    lines: Lines,
    ahead: VecDeque<Line>,
    syntax: Syntax,
    columns: Columns,
    last: Option<Time>,
}

/// The next line that is not blank, joined to those that a quoted cell runs on into.
fn record(lines: &mut Lines) -> Result<Option<Line>> {
    while let Some((number, mut line)) = lines.next()? {
        let is_open = |line: &str| {
            line.contains('"')
                && cells::DELIMITERS[..4]
                    .iter()
                    .any(|&mark| line.contains(mark) && cells::split(line, mark).is_none())
        };
        let is_plain = cells::comment(&line).is_none() && !line.trim_start().starts_with('{');
        for _ in (0..MAX_JOINED).take_while(|_| is_plain) {
            if line.matches('"').count().is_multiple_of(2) || !is_open(&line) {
                break;
            }
            let Some((_, more)) = lines.next()? else {
                break;
            };
            line = format!("{line}\n{more}");
        }
        // Old Windows programs end a file with Ctrl-Z.
        if !line
            .trim_matches(|c: char| c.is_whitespace() || c == '\x1a')
            .is_empty()
        {
            return Ok(Some((number, line)));
        }
    }
    Ok(None)
}

/// Fills columns of `row` with their first cells after line `last`, since only a cell shows whether a column is text.
fn borrow_later_cells(
    file: &TableFile,
    syntax: &Syntax,
    last: u64,
    mut blank: Vec<usize>,
    row: &mut [String],
) -> Result<()> {
    let mut lines = Lines::open(file)?;
    // What is wrong with a line is reported when its turn comes.
    while let Some((number, line)) = record(&mut lines)
        .ok()
        .flatten()
        .filter(|_| !blank.is_empty())
    {
        let Some(cells) = syntax.cells(&line).ok().flatten().filter(|_| number > last) else {
            continue;
        };
        for column in blank.extract_if(.., |column| !cells::is_empty(&cells[*column])) {
            row[column] = cells[column].to_string();
        }
    }
    Ok(())
}

pub(super) fn open(file: &TableFile) -> Result<(Box<dyn Rows>, TableInfo)> {
    let (mut lines, mut sample, mut bytes) = (Lines::open(file)?, Vec::new(), 0);
    while sample.len() < 3 || (sample.len() < SAMPLE.0 && bytes < SAMPLE.1) {
        let Some(line) = record(&mut lines)? else {
            break;
        };
        bytes += line.1.len();
        sample.push(line);
    }
    let first = sample
        .iter()
        .find(|(_, line)| cells::comment(line).is_none());
    if has_extension(&file.path, &["json", "jsonl"])
        && first.is_some_and(|(_, line)| line.trim_start().starts_with('['))
    {
        return Err(file.error(
            None,
            "is one JSON array; write one object a line, as jq -c '.[]' does",
        ));
    }
    let (syntax, names) = if first.is_some_and(|(_, line)| line.trim_start().starts_with('{')) {
        let (mut columns, mut names) = (HashMap::new(), Vec::new());
        for (number, line) in sample
            .iter()
            .filter(|(_, line)| cells::comment(line).is_none())
        {
            let cells = json::flatten(line).map_err(|cause| file.error(Some(*number), cause))?;
            for (name, _) in cells {
                columns.entry(name).or_insert_with_key(|name: &String| {
                    names.push(name.clone());
                    names.len() - 1
                });
            }
        }
        (Syntax::Json(columns), names)
    } else {
        let mut grid = Grid::of(&sample)
            .ok_or_else(|| file.error(None, "not a table: it has no row with a time in it"))?;
        sample.drain(..grid.first);
        let names = std::mem::take(&mut grid.names);
        (Syntax::Delimited(grid), names)
    };

    let row = |(number, line): &Line| {
        let cells = syntax
            .cells(line)
            .map_err(|cause| file.error(Some(*number), cause))
            .transpose()?;
        Some(cells.map(|cells| cells.into_iter().map(Cow::into_owned).collect()))
    };
    let mut rows: Vec<Vec<_>> = sample.iter().filter_map(row).collect::<Result<_>>()?;
    let is_blank = |&column: &usize| {
        !names[column].is_empty() && rows.iter().all(|row| cells::is_empty(&row[column]))
    };
    let blank: Vec<_> = (0..names.len()).filter(is_blank).collect();
    if let Some(row) = rows.first_mut().filter(|_| !blank.is_empty()) {
        borrow_later_cells(file, &syntax, sample[sample.len() - 1].0, blank, row)?;
    }
    let delimiter = if let Syntax::Delimited(grid) = &syntax {
        grid.delimiter
    } else {
        ','
    };
    let (columns, info) = Columns::of(file, &names, &rows, delimiter)?;
    Ok((
        Box::new(TextRows {
            file: file.clone(),
            lines,
            ahead: sample.into(),
            syntax,
            columns,
            last: None,
        }),
        info,
    ))
}

impl TextRows {
    fn parse(&self, line: &str) -> Result<Option<Row>, String> {
        let Some(cells) = self.syntax.cells(line)? else {
            return Ok(None);
        };
        let Columns {
            names,
            clock,
            mark,
            numeric,
            text,
        } = &self.columns;
        let bad = |column: usize, kind: &str| {
            format!(
                "{:?} in {} is not a {kind}; mend or remove the row",
                cells[column], names[column]
            )
        };
        let time = clock
            .read(&cells, *mark)
            .ok_or_else(|| bad(clock.column, "time"))?;
        if let Some(last) = self.last.filter(|&last| time < last) {
            let back = (last - time).as_secs_f64();
            return Err(format!(
                "time runs backwards, by {back} s; sort the rows by {}",
                names[clock.column]
            ));
        }
        let value = |&column: &usize| {
            let number = mark
                .number(&cells[column])
                .or_else(|| cells::is_empty(&cells[column]).then_some(f64::NAN));
            number.ok_or_else(|| bad(column, "number"))
        };
        let values = numeric.iter().map(value).collect::<Result<_, _>>()?;
        Ok(Some(Row {
            time,
            values,
            labels: text
                .iter()
                .map(|&column| cells[column].to_string())
                .collect(),
        }))
    }
}

impl Rows for TextRows {
    fn next(&mut self) -> Result<Option<Row>> {
        while let Some((number, line)) = self
            .ahead
            .pop_front()
            .map_or_else(|| record(&mut self.lines), |line| Ok(Some(line)))?
        {
            if let Some(row) = self
                .parse(&line)
                .map_err(|cause| self.file.error(Some(number), cause))?
            {
                self.last = Some(row.time);
                return Ok(Some(row));
            }
        }
        Ok(None)
    }
}
