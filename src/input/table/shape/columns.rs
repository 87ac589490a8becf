//! Finding which of a table's columns are the time, which are numbers and which are text.

use super::spans::SpanColumns;
use super::{EndClock, FirstRows, timing};
use crate::Result;
use crate::input::table::cells::{self, DecimalMark};
use crate::input::table::clock::Clock;
use crate::input::table::rows::MAX_FLOAT_INTEGER;
use crate::input::table::{Row, TableInfo, chosen_columns};

/// What each cell of a row is.
pub(in crate::input::table) struct Columns {
    /// A name for every column. One that the header does not name is called by its number.
    pub names: Vec<String>,
    pub clock: Clock,
    /// Set if the rows are labels over time, whose starts `clock` gives.
    pub end: Option<EndClock>,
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
    /// Adds a cell's value to a row. Gives `None` if it is not a number.
    #[inline]
    pub fn add_to(&self, row: &mut Row, cell: &str, mark: DecimalMark) -> Option<()> {
        let value = self.read(cell, mark)?;
        row.values.push(value);

        // Most cells are read only once, since it does not matter whether they are integers.
        if row.has_only_integers || value.abs() >= MAX_FLOAT_INTEGER as f64 {
            match self.integer(cell, mark) {
                Some(integer) => row.keep_exact(integer),
                None => row.has_only_integers = false,
            }
        }
        Some(())
    }

    /// The number in a cell, if it is written as an integer and has at most 64 bits.
    fn integer(&self, cell: &str, mark: DecimalMark) -> Option<i128> {
        if let Ok(plain) = cell.parse::<i64>() {
            return Some(plain.into());
        }
        if let Some(truth) = cells::truth(cell) {
            return Some(truth as i128);
        }
        let quantity = self.unit.as_ref().and_then(|_| cells::quantity(cell));
        let number = quantity.map_or(cell, |(number, _)| number);
        let integer = mark.normalise(number).parse().ok()?;
        let with_64_bits = i128::from(i64::MIN)..=i128::from(u64::MAX);
        with_64_bits.contains(&integer).then_some(integer)
    }

    /// The value of a cell, which is NaN if it is empty.
    #[inline]
    fn read(&self, cell: &str, mark: DecimalMark) -> Option<f64> {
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
        Self::beside(&table, clock, None)
    }

    /// The same for labels over time. `None` unless the rows have starts and ends.
    pub fn detect_with_ends(mut table: FirstRows<'_>, delimiter: char) -> Result<Option<Self>> {
        table.mark = decimal_mark(&table, delimiter)?;
        let Some(columns) = SpanColumns::find(&table) else {
            return Ok(None);
        };
        let (start, end) = columns.clocks(&mut table)?;
        Self::beside(&table, start, Some(end)).map(Some)
    }

    /// Sorts the columns that the clocks leave into numbers and text.
    fn beside(table: &FirstRows<'_>, clock: Clock, end: Option<EndClock>) -> Result<Self> {
        let names: Vec<String> = (0..table.width())
            .map(|column| table.name(column))
            .collect();
        let is_time = |column| clock.takes(column) || end.iter().any(|it| it.clock.takes(column));
        let is_offered = |&column: &usize| !is_time(column) && !is_padding(table, column);
        let offered: Vec<usize> = (0..table.width()).filter(is_offered).collect();
        let taken = match &table.file.columns {
            Some(wanted) => chosen_columns::by_name(table.file, wanted, &names, &offered)?,
            None => offered,
        };

        let mut numeric = Vec::new();
        let mut text = Vec::new();
        for column in taken {
            let unit = common_unit(table, column);
            let is_number =
                table.is_numeric(column) || unit.is_some() || holds_truths(table, column);
            // A date is a label, even where it is written as a number.
            if is_number && clock.date_column() != Some(column) {
                numeric.push(NumberColumn { column, unit });
            } else {
                text.push(column);
            }
        }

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
            end,
            decimal_mark: table.mark,
            numeric,
            text,
        })
    }

    pub fn info(&self) -> TableInfo {
        let name = |column: &usize| self.names[*column].clone();
        let mut clock = self.clock.describe(&self.names);
        if let Some(end) = &self.end {
            clock += &format!("; ends by {}", end.clock.describe(&self.names));
        }
        TableInfo {
            shape: vec![self.numeric.len()],
            columns: self
                .numeric
                .iter()
                .map(|number| name(&number.column))
                .collect(),
            labels: self.text.iter().map(name).collect(),
            clock,
            counted_at: match &self.clock {
                Clock::Counter(counter) => Some(counter.rate),
                Clock::Column(_) => None,
            },
            ..TableInfo::default()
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
