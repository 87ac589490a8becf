//! What a table's first lines show: its delimiter, its header, its columns and its clock.

use super::cells::{self, DELIMITERS, Mark, is_datum, is_empty};
use super::clock::{self, Clock, TimeUnit};
use super::{TableFile, TableInfo};
use crate::Result;

pub(super) type Line = (u64, String);

/// Where a delimited table's data begins, and what is above it.
pub(super) struct Grid {
    pub delimiter: char,
    pub width: usize,
    /// Empty without a header. A row of units under the header is joined to it.
    pub names: Vec<String>,
    /// The header's line, which concatenated files repeat.
    pub header: Option<String>,
    /// The place of the first row among the lines.
    pub first: usize,
}

fn owned(line: &str, delimiter: char) -> Vec<String> {
    cells::split(line, delimiter)
        .unwrap_or_default()
        .into_iter()
        .map(Into::into)
        .collect()
}

/// Splits a header, in which spaces may also stand before units, as in `time [s] x [m]`.
fn names(line: &str, delimiter: char) -> Vec<String> {
    let mut names = owned(line, delimiter);
    names.dedup_by(|unit, name| {
        let joins = delimiter == ' ' && unit.starts_with(['[', '(']);
        name.extend(joins.then(|| format!(" {unit}")));
        joins
    });
    names
}

impl Grid {
    /// The reading of the lines that makes the most sense.
    pub fn of(lines: &[Line]) -> Option<Self> {
        let scored = DELIMITERS
            .iter()
            .rev()
            .filter_map(|&delimiter| Self::with(lines, delimiter));
        scored
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, grid)| grid)
    }

    fn with(lines: &[Line], delimiter: char) -> Option<(f64, Self)> {
        let rows: Vec<_> = lines
            .iter()
            .map(|(_, line)| {
                if cells::comment(line).is_some() {
                    Vec::new()
                } else {
                    owned(line, delimiter)
                }
            })
            .collect();
        let data = |row: &[String]| row.iter().filter(|cell| is_datum(cell)).count();
        let filled = |row: &[String]| row.iter().filter(|cell| !cell.is_empty()).count();
        let body: Vec<_> = rows
            .iter()
            .rev()
            .filter(|row| data(row) > 0)
            .take(50)
            .collect();
        let width = body
            .iter()
            .rev()
            .map(|row| row.len())
            .max_by_key(|&width| body.iter().filter(|row| row.len() == width).count())?;
        let body: Vec<_> = body.into_iter().filter(|row| row.len() == width).collect();
        let numeric = |column: usize| {
            2 * body.iter().filter(|row| is_datum(&row[column])).count() > body.len()
        };
        let numeric: Vec<_> = (0..width).filter(|&column| numeric(column)).collect();
        let is_row = |row: &Vec<String>| {
            row.len() == width
                && numeric.iter().filter(|&&n| is_datum(&row[n])).count() * 2 > numeric.len()
        };

        let heading = |place: usize| {
            let line = &lines[place].1;
            let mut names = names(cells::comment(line).unwrap_or(line), delimiter);
            // Header and rows may differ by a delimiter at the end.
            names.pop_if(|name| name.is_empty());
            let fits = names.len() <= width
                && filled(&names) >= width.min(2) - usize::from(width == 2 && names.len() == 2);
            names.resize(width, String::new());
            // Only an index in front may have data and no name.
            let is_unnamed =
                |n: usize| names[n].is_empty() && body.iter().any(|row| !row[n].is_empty());
            (fits && !(1..width).any(is_unnamed)).then_some(names)
        };
        let first_row = rows
            .iter()
            .position(|row| is_row(row) && numeric.first().is_some_and(|&n| is_datum(&row[n])))?;
        let names_time = |place: &usize| {
            heading(*place)
                .is_some_and(|names| numeric.iter().any(|&n| clock::rank(&names[n]).is_some()))
        };
        let is_words = |place: &usize| {
            !rows[*place].is_empty()
                && heading(*place).is_some_and(|names| 2 * data(&names) < filled(&names))
        };
        // A title may look like a row, so a header that names the time is looked for a little further.
        let header = (0..lines.len().min(first_row + 12))
            .filter(|&place| !rows[place].is_empty())
            .find(names_time);
        let header = header.filter(|&place| {
            place <= first_row || lines[..place].iter().all(|line| line.1 != lines[place].1)
        });
        let header = header.filter(|&place| {
            rows[..place]
                .iter()
                .filter(|row| is_row(row) && filled(row) > 2)
                .count()
                == 0
        });
        let header = header
            .or_else(|| (0..first_row).rev().find(names_time))
            .or_else(|| (0..first_row).find(is_words));

        let mut names = header.and_then(heading).unwrap_or_default();
        let is_unit_of_time = |cell: &String| {
            cell.len() < 16
                && (TimeUnit::in_name(cell).is_some() || clock::foreign_unit(cell).is_some())
        };
        let is_units = |row: &[String]| {
            data(row) == 0
                && (numeric.len() > 1 || numeric.iter().any(|&n| is_unit_of_time(&row[n])))
        };
        let plausible = |row: &Vec<String>| {
            row.len() == width && filled(row) * 2 > numeric.len() && data(row) > 0
        };
        let mut first = header.map_or_else(
            || rows.iter().position(plausible).unwrap_or(first_row),
            |place| place + 1,
        );
        if let Some(units) = rows
            .get(first)
            .filter(|row| !names.is_empty() && row.len() == width && is_units(row))
        {
            names
                .iter_mut()
                .zip(units)
                .filter(|(_, unit)| !unit.is_empty())
                .for_each(|(name, unit)| *name += &format!(" [{unit}]"));
            first += 1;
        }
        let understood = body
            .iter()
            .map(|row| data(row) as f64 / filled(row) as f64)
            .sum::<f64>()
            / body.len() as f64;
        let score = understood
            + if header.is_some() { 0.75 } else { 0.0 }
            + if width > 1 { 0.01 } else { 0.0 };
        // Numbers with words or other delimiters between them are rarely what a single space parts.
        let score = if width == 1 && body.iter().any(|row| !is_datum(&row[0])) {
            0.0
        } else {
            score
        };
        Some((
            score,
            Self {
                delimiter,
                width,
                names,
                header: header.map(|place| lines[place].1.clone()),
                first,
            },
        ))
    }
}

/// What each cell of a row is.
pub(super) struct Columns {
    pub names: Vec<String>,
    pub clock: Clock,
    pub mark: Mark,
    pub numeric: Vec<usize>,
    pub text: Vec<usize>,
}

impl Columns {
    /// `names` is empty without a header. Every row has all its cells.
    pub fn of(
        file: &TableFile,
        names: &[String],
        rows: &[Vec<String>],
        delimiter: char,
    ) -> Result<(Self, TableInfo)> {
        let width = rows
            .first()
            .ok_or_else(|| file.error(None, "holds no row of data"))?
            .len();
        let column = |n: usize| {
            rows.iter()
                .map(move |row| row[n].as_str())
                .filter(|cell| !is_empty(cell))
        };
        let holds_data =
            |n: usize| 2 * column(n).filter(|cell| is_datum(cell)).count() >= column(n).count();
        let mark = Mark::of((0..width).filter(|&n| holds_data(n)).flat_map(column), delimiter).map_err(|cell| {
            file.error(
                None,
                format!("the comma in {cell} may mark decimals or thousands; save the numbers with a point, as 1.5"),
            )
        })?;
        let is_numeric = |n: usize| {
            2 * column(n).filter(|cell| mark.number(cell).is_some()).count() >= column(n).count()
        };

        let time = time_column(
            file,
            names,
            width,
            |n| column(n).next().is_some() && holds_data(n),
            |n| !is_numeric(n),
        )?;
        let name = |n: usize| {
            names
                .get(n)
                .filter(|name| !name.is_empty())
                .cloned()
                .unwrap_or_else(|| format!("column {n}"))
        };
        let unit = is_numeric(time)
            .then(|| time_unit(file, &name(time), &column(time).collect::<Vec<_>>(), mark))
            .transpose()?;
        let fraction = |&n: &usize| {
            n == time + 1
                && TimeUnit::in_name(&name(n)) == Some(TimeUnit::Nanos)
                && clock::rank(&name(n)) == clock::rank(&name(time))
        };
        let is_split = |&n: &usize| {
            column(time).all(|cell| !cell.contains(['.', ',']))
                && column(n).all(|cell| cell.len() <= 9)
        };
        let nanos = (0..width)
            .find(fraction)
            .filter(|n| unit == Some(TimeUnit::Seconds) && is_split(n));

        let is_padding = |n: usize| {
            names.get(n).is_none_or(String::is_empty) && rows.iter().all(|row| row[n].is_empty())
        };
        let others = (0..width).filter(|&n| n != time && Some(n) != nanos && !is_padding(n));
        let (numeric, text): (Vec<_>, Vec<_>) = others.partition(|&n| is_numeric(n));
        let info = TableInfo {
            shape: vec![numeric.len()],
            columns: numeric.iter().map(|&n| name(n)).collect(),
            labels: text.iter().map(|&n| name(n)).collect(),
            clock: unit.map_or_else(
                || format!("{}, written out", name(time)),
                |unit| format!("{}, in {unit}", name(time)),
            ),
            single_precision: false,
        };
        Ok((
            Self {
                names: (0..width).map(name).collect(),
                clock: Clock {
                    column: time,
                    unit,
                    nanos,
                },
                mark,
                numeric,
                text,
            },
            info,
        ))
    }
}

fn time_column(
    file: &TableFile,
    names: &[String],
    width: usize,
    usable: impl Fn(usize) -> bool,
    is_written: impl Fn(usize) -> bool,
) -> Result<usize> {
    let listed = || {
        if names.is_empty() {
            format!("0 to {}", width - 1)
        } else {
            names[..names.len().min(12)].join(", ")
        }
    };
    if let Some(wanted) = &file.time_column {
        let bare = |name: &str| clock::words(name.split(['[', '(']).next().unwrap_or(name));
        let named = names
            .iter()
            .position(|name| name == wanted)
            .or_else(|| names.iter().position(|name| bare(name) == bare(wanted)));
        let found = named.or_else(|| wanted.parse().ok().filter(|&n| n < width));
        return found.ok_or_else(|| {
            file.error(
                None,
                format!("has no column {wanted:?}; its columns are {}", listed()),
            )
        });
    }
    let ranked: Vec<_> = names
        .iter()
        .enumerate()
        .filter_map(|(n, name)| Some((clock::rank(name)?, n)))
        .collect();
    let ranked: Vec<_> = ranked.iter().filter(|(_, n)| usable(*n)).collect();
    let best = ranked
        .iter()
        .filter(|(rank, _)| ranked.iter().all(|(other, _)| rank <= other))
        .map(|(_, n)| *n);
    let option = format!("choose with --time-column {}=NAME", file.input);
    match best.collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        [seconds, nanos]
            if [seconds, nanos].map(|n| TimeUnit::in_name(&names[n]))
                == [Some(TimeUnit::Seconds), Some(TimeUnit::Nanos)] =>
        {
            Ok(seconds)
        }
        [first, second, ..] => {
            Err(file.error(None, format!("both {} and {} may be the time; {option}", names[first], names[second])))
        }
        [] => (0..width).find(|&n| usable(n) && (is_written(n) || (names.is_empty() && n == 0))).ok_or_else(|| {
            file.error(
                None,
                format!(
                    "no column is named like a time and holds numbers or ISO 8601 dates (they are {}); {option}",
                    listed()
                ),
            )
        }),
    }
}

fn time_unit(file: &TableFile, name: &str, cells: &[&str], mark: Mark) -> Result<TimeUnit> {
    let values: Vec<_> = cells.iter().filter_map(|cell| mark.number(cell)).collect();
    if values.len() > 2 && values[0] == values[2] && cells[0].contains(['e', 'E']) {
        return Err(file.error(
            None,
            format!(
                "the times in {name} have lost their digits ({}), as in a spreadsheet; use the original file",
                cells[0]
            ),
        ));
    }
    if let Some(unit) = clock::foreign_unit(name).filter(|_| file.time_unit.is_none()) {
        return Err(file.error(
            None,
            format!("{name} is in {unit}; convert it to s, ms, us or ns"),
        ));
    }
    let fractional = cells.iter().any(|cell| mark.plain(cell).contains('.'));
    file.time_unit.or_else(|| TimeUnit::in_name(name)).or_else(|| TimeUnit::of_values(&values, fractional)).ok_or_else(
        || {
            let first = cells[..cells.len().min(3)].join(", ");
            file.error(
                None,
                format!(
                    "the unit of {name} ({first}, ...) is not clear; give it with --time-unit {}=s, ms, us or ns",
                    file.input
                ),
            )
        },
    )
}
