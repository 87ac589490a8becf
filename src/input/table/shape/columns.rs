//! Finding which of a table's columns is the time, which are numbers and which are text.

use crate::input::table::cells::{self, DecimalMark};
use crate::input::table::clock::{self, TimeColumn, TimeUnit};
use crate::input::table::{TableFile, TableInfo};
use crate::{Error, Result, Setting};

/// The most names of columns, and the most times, that an error lists.
const MAX_LISTED_NAMES: usize = 12;
const MAX_LISTED_TIMES: usize = 3;

/// The most digits of nanoseconds that are less than a second.
const MAX_NANOS_DIGITS: usize = 9;

/// What each cell of a row is.
pub(in crate::input::table) struct Columns {
    /// A name for every column. One that the header does not name is called by its number.
    pub names: Vec<String>,
    pub time: TimeColumn,
    pub decimal_mark: DecimalMark,
    /// The columns that give a row's values.
    pub numeric: Vec<usize>,
    /// The columns that give a row's labels.
    pub text: Vec<usize>,
}

impl Columns {
    /// Judges the columns by the first `rows`, each of which has all its cells. `header` is empty
    /// if the file has none.
    pub fn detect(
        file: &TableFile,
        header: &[String],
        rows: &[Vec<String>],
        delimiter: char,
    ) -> Result<Self> {
        let Some(first_row) = rows.first() else {
            return Err(file.error("holds no row of data"));
        };
        let table = FirstRows {
            file,
            header,
            rows,
            width: first_row.len(),
        };

        let decimal_mark = table.decimal_mark(delimiter)?;
        let time = table.time(decimal_mark)?;

        let mut numeric = Vec::new();
        let mut text = Vec::new();
        for column in 0..table.width {
            let is_time = column == time.column || Some(column) == time.nanos_column;
            if is_time || table.is_padding(column) {
                continue;
            }
            if table.is_numeric(column, decimal_mark) {
                numeric.push(column);
            } else {
                text.push(column);
            }
        }
        log::debug!(
            "{}: {} columns of numbers and {} of text; the decimal mark is {decimal_mark:?}",
            file.name(),
            numeric.len(),
            text.len()
        );

        Ok(Self {
            names: (0..table.width).map(|column| table.name(column)).collect(),
            time,
            decimal_mark,
            numeric,
            text,
        })
    }

    pub fn info(&self) -> TableInfo {
        let name = |column: &usize| self.names[*column].clone();
        let time_name = &self.names[self.time.column];
        TableInfo {
            shape: vec![self.numeric.len()],
            columns: self.numeric.iter().map(name).collect(),
            labels: self.text.iter().map(name).collect(),
            clock: match self.time.unit {
                Some(unit) => format!("{time_name}, in {unit}"),
                None => format!("{time_name}, written out"),
            },
            single_precision: false,
        }
    }
}

/// The header and the rows that the columns are judged by.
struct FirstRows<'a> {
    file: &'a TableFile,
    header: &'a [String],
    rows: &'a [Vec<String>],
    width: usize,
}

impl FirstRows<'_> {
    fn name_in_header(&self, column: usize) -> Option<&String> {
        self.header.get(column).filter(|name| !name.is_empty())
    }

    fn name(&self, column: usize) -> String {
        match self.name_in_header(column) {
            Some(name) => name.clone(),
            None => format!("column {column}"),
        }
    }

    /// A column's cells, without those that have no value.
    fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        let all = self.rows.iter().map(move |row| row[column].as_str());
        all.filter(|cell| !cells::is_empty(cell))
    }

    /// Whether at least half of a column's cells pass a test, so that a few bad ones do not change
    /// what the column is. A column with no cells passes.
    fn is_mostly(&self, column: usize, test: impl Fn(&str) -> bool) -> bool {
        let passing = self.cells(column).filter(|cell| test(cell)).count();
        2 * passing >= self.cells(column).count()
    }

    fn is_numeric(&self, column: usize, mark: DecimalMark) -> bool {
        self.is_mostly(column, |cell| mark.number(cell).is_some())
    }

    fn can_be_time(&self, column: usize) -> bool {
        self.cells(column).next().is_some() && self.is_mostly(column, cells::is_number_or_time)
    }

    /// Whether a column has neither a name nor cells, as a delimiter at the end of each line makes.
    fn is_padding(&self, column: usize) -> bool {
        self.name_in_header(column).is_none() && self.rows.iter().all(|row| row[column].is_empty())
    }

    fn decimal_mark(&self, delimiter: char) -> Result<DecimalMark> {
        let is_data = |column: &usize| self.is_mostly(*column, cells::is_number_or_time);
        let data_columns = (0..self.width).filter(is_data);
        let cells = data_columns.flat_map(|column| self.cells(column));

        DecimalMark::detect(cells, delimiter).map_err(|cell| {
            self.file.error(format!(
                "the comma in {cell} may mark decimals or thousands; save the numbers with a \
                 point, as 1.5"
            ))
        })
    }

    fn time(&self, mark: DecimalMark) -> Result<TimeColumn> {
        let column = self.time_column(mark)?;
        let mut time = TimeColumn {
            column,
            unit: None,
            nanos_column: None,
        };

        if self.is_numeric(column, mark) {
            time.unit = Some(self.time_unit(column, mark)?);
        }
        if time.unit == Some(TimeUnit::Seconds) && self.is_followed_by_nanos(column) {
            log::debug!("{} is added to the seconds", self.name(column + 1));
            time.nanos_column = Some(column + 1);
        }
        Ok(time)
    }

    fn time_column(&self, mark: DecimalMark) -> Result<usize> {
        let (column, reason) = if let Some(wanted) = &self.file.time_column {
            (self.find_column(wanted)?, "it was asked for")
        } else if let Some(column) = self.column_named_like_time()? {
            (column, "it is named most like one")
        } else {
            let reason = "it holds dates, or is the first and there is no header";
            (self.unnamed_time_column(mark)?, reason)
        };
        log::debug!(
            "{}: the time is {}, since {reason}",
            self.file.name(),
            self.name(column)
        );
        Ok(column)
    }

    /// The column that the caller means: by its exact name, by its name without regard to case,
    /// punctuation or a unit in brackets, or by its number.
    fn find_column(&self, wanted: &str) -> Result<usize> {
        if let Some(column) = self.header.iter().position(|name| name == wanted) {
            return Ok(column);
        }

        let bare_words = |name: &str| clock::words(name.split(['[', '(']).next().unwrap_or(name));
        let is_alike = |name: &String| bare_words(name) == bare_words(wanted);
        if let Some(column) = self.header.iter().position(is_alike) {
            return Ok(column);
        }

        match wanted.parse() {
            Ok(column) if column < self.width => Ok(column),
            _ => Err(self.file.error(format!(
                "has no column {wanted:?}; its columns are {}",
                self.listed_columns()
            ))),
        }
    }

    /// The column whose name is most like a time's. It is an error if two are equally so.
    fn column_named_like_time(&self) -> Result<Option<usize>> {
        let rank = |column: usize| {
            clock::time_rank(&self.header[column]).filter(|_| self.can_be_time(column))
        };
        let ranks: Vec<Option<usize>> = (0..self.header.len()).map(rank).collect();
        let Some(&best_rank) = ranks.iter().flatten().min() else {
            return Ok(None);
        };

        let is_best = |column: &usize| ranks[*column] == Some(best_rank);
        let best: Vec<usize> = (0..ranks.len()).filter(is_best).collect();
        let is_in = |column: usize, unit| TimeUnit::in_name(&self.header[column]) == Some(unit);
        match best[..] {
            // ROS writes one time in two columns.
            [seconds, nanos]
                if is_in(seconds, TimeUnit::Seconds) && is_in(nanos, TimeUnit::Nanos) =>
            {
                Ok(Some(seconds))
            }
            [first, second, ..] => Err(self.unclear_time_column(format!(
                "both {} and {} may be the time",
                self.header[first], self.header[second]
            ))),
            _ => Ok(best.first().copied()),
        }
    }

    /// The time where no name shows it: the first column of a file without a header, or the first
    /// that holds dates or clocks.
    fn unnamed_time_column(&self, mark: DecimalMark) -> Result<usize> {
        let is_time = |&column: &usize| {
            let is_first_without_header = self.header.is_empty() && column == 0;
            self.can_be_time(column) && (is_first_without_header || !self.is_numeric(column, mark))
        };
        (0..self.width).find(is_time).ok_or_else(|| {
            self.unclear_time_column(format!(
                "no column is named like a time and holds numbers or ISO 8601 dates (they are {})",
                self.listed_columns()
            ))
        })
    }

    fn unclear_time_column(&self, message: String) -> Error {
        let error = self.file.error(message);
        error.with_cure("choose with {}", &[Setting::TimeColumn])
    }

    fn listed_columns(&self) -> String {
        if self.header.is_empty() {
            return format!("0 to {}", self.width - 1);
        }
        self.header[..self.header.len().min(MAX_LISTED_NAMES)].join(", ")
    }

    /// The unit of a time column that holds numbers.
    fn time_unit(&self, column: usize, mark: DecimalMark) -> Result<TimeUnit> {
        let name = self.name(column);
        let cells: Vec<&str> = self.cells(column).collect();
        let values: Vec<f64> = cells.iter().filter_map(|cell| mark.number(cell)).collect();

        // A spreadsheet saves a long timestamp as 1.40372E+18, which makes many rows equal.
        if values.len() > 2 && values[0] == values[2] && cells[0].contains(['e', 'E']) {
            return Err(self.file.error(format!(
                "the times in {name} have lost their digits ({}), as in a spreadsheet; use the \
                 original file",
                cells[0]
            )));
        }

        if let Some(unit) = self.file.time_unit {
            log::debug!("the times are in {unit}, as was asked for");
            return Ok(unit);
        }
        if let Some(unit) = clock::unsupported_unit(&name) {
            let message = format!("{name} is in {unit}; convert it to s, ms, us or ns");
            return Err(self.file.error(message));
        }
        if let Some(unit) = TimeUnit::in_name(&name) {
            log::debug!("the times are in {unit}, as the name {name} says");
            return Ok(unit);
        }

        let has_fractions = cells.iter().any(|cell| mark.normalise(cell).contains('.'));
        TimeUnit::from_values(&values, has_fractions).ok_or_else(|| {
            let first_times = cells[..cells.len().min(MAX_LISTED_TIMES)].join(", ");
            let subject = format!("the unit of {name} ({first_times}, ...)");
            self.file.unclear_unit(&subject)
        })
    }

    /// Whether a column of whole seconds has their fraction in the next, as ROS's `sec` has in
    /// `nanosec`.
    fn is_followed_by_nanos(&self, seconds: usize) -> bool {
        let nanos = seconds + 1;
        if nanos == self.width {
            return false;
        }

        let nanos_name = self.name(nanos);
        let names_match = TimeUnit::in_name(&nanos_name) == Some(TimeUnit::Nanos)
            && clock::time_rank(&nanos_name) == clock::time_rank(&self.name(seconds));

        // The two could also be the same time, written out in both units.
        names_match
            && self.cells(seconds).all(|cell| !cell.contains(['.', ',']))
            && self.cells(nanos).all(|cell| cell.len() <= MAX_NANOS_DIGITS)
    }
}
