//! Finding which of a table's columns are the time, which are numbers and which are text.

use super::{FirstRows, timing};
use crate::Result;
use crate::input::table::TableInfo;
use crate::input::table::cells::{self, DecimalMark};
use crate::input::table::clock::Clock;

/// What each cell of a row is.
pub(in crate::input::table) struct Columns {
    /// A name for every column. One that the header does not name is called by its number.
    pub names: Vec<String>,
    pub clock: Clock,
    pub decimal_mark: DecimalMark,
    /// The columns that give a row's values.
    pub numeric: Vec<NumberColumn>,
    /// The columns that give a row's labels.
    pub text: Vec<usize>,
}

pub(in crate::input::table) struct NumberColumn {
    pub column: usize,
    /// What is written after each number, as in `12 mm`.
    unit: Option<String>,
}

impl NumberColumn {
    /// The value of a cell, which is NaN if it is empty.
    #[inline]
    pub fn read(&self, cell: &str, mark: DecimalMark) -> Option<f64> {
        mark.number(cell).or_else(|| {
            if cells::is_empty(cell) {
                return Some(f64::NAN);
            }
            match cells::quantity(cell) {
                Some((number, unit)) if self.unit.as_deref() == Some(unit) => mark.number(number),
                _ => cells::truth(cell),
            }
        })
    }
}

impl Columns {
    pub fn detect(mut table: FirstRows<'_>, delimiter: char) -> Result<Self> {
        table.mark = decimal_mark(&table, delimiter)?;
        let clock = timing::find_clock(&table)?;

        let mut numeric = Vec::new();
        let mut text = Vec::new();
        for column in 0..table.width() {
            if clock.takes(column) || is_padding(&table, column) {
                continue;
            }
            let unit = common_unit(&table, column);
            let is_number =
                table.is_numeric(column) || unit.is_some() || holds_truths(&table, column);
            // A date is a label, even where it is written as a number.
            if is_number && clock.date_column() != Some(column) {
                numeric.push(NumberColumn { column, unit });
            } else {
                text.push(column);
            }
        }

        let names: Vec<String> = (0..table.width())
            .map(|column| table.name(column))
            .collect();
        log::debug!(
            "{}: the time is {}; {} columns are numbers and {} text; the decimal mark is {:?}",
            table.file.name(),
            clock.describe(&names),
            numeric.len(),
            text.len(),
            table.mark
        );
        Ok(Self {
            names,
            clock,
            decimal_mark: table.mark,
            numeric,
            text,
        })
    }

    pub fn info(&self) -> TableInfo {
        let name = |column: &usize| self.names[*column].clone();
        TableInfo {
            shape: vec![self.numeric.len()],
            columns: self
                .numeric
                .iter()
                .map(|number| name(&number.column))
                .collect(),
            labels: self.text.iter().map(name).collect(),
            clock: self.clock.describe(&self.names),
            single_precision: false,
            counted_at: match &self.clock {
                Clock::Counter(counter) => Some(counter.rate),
                Clock::Column(_) => None,
            },
        }
    }
}

fn decimal_mark(table: &FirstRows<'_>, delimiter: char) -> Result<DecimalMark> {
    let is_data = |column: &usize| table.is_mostly(*column, cells::is_data);
    let data_columns = (0..table.width()).filter(is_data);
    let cells = data_columns.flat_map(|column| table.cells(column));
    let numbers = cells.map(|cell| cells::quantity(cell).map_or(cell, |(number, _)| number));

    DecimalMark::detect(numbers, delimiter).map_err(|cell| {
        table.file.error(format!(
            "the comma in {cell} may mark decimals or thousands; save the numbers with a point, \
             as 1.5"
        ))
    })
}

/// Whether a column has neither a name nor cells, as a delimiter at the end of each line makes.
fn is_padding(table: &FirstRows<'_>, column: usize) -> bool {
    table.own_name(column).is_empty() && table.rows.iter().all(|row| row[column].is_empty())
}

fn holds_truths(table: &FirstRows<'_>, column: usize) -> bool {
    let mut cells = table.cells(column);
    cells.all(|cell| cells::truth(cell).or(table.mark.number(cell)).is_some())
}

/// The unit, if every cell of a column is a number with that same one.
fn common_unit(table: &FirstRows<'_>, column: usize) -> Option<String> {
    let (_, unit) = cells::quantity(table.cells(column).next()?)?;
    let has_unit = |cell: &str| cells::quantity(cell).is_some_and(|(_, own)| own == unit);
    // `5A` and `3A` are more likely names than currents.
    let is_no_name = |cell: &str| !cell.chars().all(char::is_alphanumeric);

    let is_common = table.cells(column).all(has_unit) && table.cells(column).any(is_no_name);
    is_common.then(|| unit.to_owned())
}
