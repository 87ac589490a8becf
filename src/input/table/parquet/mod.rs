//! Parquet files as tables.
//!
//! A [`Cursor`] reads one stored column of a [`ParquetFile`]. A [`FlatTable`] makes plain columns
//! of lists and structs. The clock is found among those, and read, as it is in a table of text.

mod cursor;
mod file;
mod flat;
mod guard;
mod labels;
mod pandas;
mod value;

use std::path::Path;
use std::sync::{Arc, OnceLock};

pub(crate) use cursor::Cursor;
pub(crate) use file::ParquetFile;
pub(crate) use flat::{FlatReader, FlatTable};
pub(crate) use value::{Meaning, Value};

use super::cells::DecimalMark;
use super::clock::{BadCell, Clock};
use super::shape::{FirstRows, Notes, find_clock};
use super::{Row, RowSource, Rows, TableFile, TableInfo, chosen_columns, has_extension};
use crate::{Result, Time};

/// The clock is judged by this many rows, or by fewer if they are wide.
const MAX_SAMPLE_ROWS: usize = 400;
const MAX_SAMPLE_CELLS: usize = 1 << 19;
const MIN_SAMPLE_ROWS: usize = 3;

pub(crate) fn is_parquet(path: &Path) -> bool {
    has_extension(path, &["parquet", "parq", "pq"])
}

pub(super) struct ParquetTable {
    file: TableFile,
    /// It is kept for later passes, since finding the longest lists may take one of its own.
    table: OnceLock<Arc<FlatTable>>,
}

impl ParquetTable {
    pub fn new(file: TableFile) -> Self {
        let table = OnceLock::new();
        Self { file, table }
    }

    fn table(&self) -> Result<&Arc<FlatTable>> {
        if let Some(table) = self.table.get() {
            return Ok(table);
        }
        let table = FlatTable::new(&ParquetFile::open(&self.file.path)?, |_| true)?;
        Ok(self.table.get_or_init(|| Arc::new(table)))
    }

    fn rows(&self) -> Result<(Box<dyn Rows>, TableInfo)> {
        let table = self.table()?;
        let names = &table.names;
        let clock = judge_first_rows(&self.file, table, |rows| find_clock(&rows))?;
        let is_offered = |&it: &usize| !clock.takes(it) && !pandas::is_index(&names[it]);
        let offered = Vec::from_iter((0..names.len()).filter(is_offered));
        let taken = match &self.file.columns {
            Some(wanted) => chosen_columns::by_name(&self.file, wanted, names, &offered)?,
            None if self.file.is_side_file => Vec::new(),
            None => offered,
        };

        let mut info = table.info(&taken, clock.describe(names));
        log::debug!(
            "{}: Parquet, whose time is {}",
            self.file.name(),
            info.clock
        );
        let mut clock_columns = Vec::from_iter((0..names.len()).filter(|&it| clock.takes(it)));
        clock_columns.extend(clock.date_column());
        if let Clock::Counter(counter) = &clock {
            info.counted_at = Some(counter.rate);
            clock_columns.extend(counter.column);
        }
        let rows = ParquetRows {
            reader: FlatReader::new(table, &[&taken[..], &clock_columns].concat(), 0),
            table: table.clone(),
            taken,
            clock,
            clock_columns,
            cells: vec![String::new(); names.len()],
            last_time: None,
            may_go_back: self.file.inspection.is_on(),
        };
        Ok((Box::new(rows), info))
    }
}

impl RowSource for ParquetTable {
    fn open(&self) -> Result<(Box<dyn Rows>, TableInfo)> {
        let rows = self.rows();
        rows.map_err(|error| error.with_input(self.file.input))
    }
}

/// Has `judge` look at the first rows, written as in a table of text.
fn judge_first_rows<T>(
    file: &TableFile,
    table: &Arc<FlatTable>,
    judge: impl FnOnce(FirstRows<'_>) -> Result<T>,
) -> Result<T> {
    let columns = Vec::from_iter(0..table.names.len());
    let sample_rows = MAX_SAMPLE_CELLS / columns.len().max(1);
    let sample_rows = sample_rows.clamp(MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS);
    let mut reader = FlatReader::new(table, &columns, 0);
    let mut rows: Vec<Vec<String>> = Vec::new();
    while rows.len() < sample_rows && reader.advance()?.is_some() {
        rows.push(columns.iter().map(|&it| reader.value(it).cell()).collect());
    }
    if rows.is_empty() || columns.is_empty() {
        return Err(file.error("holds no row of data"));
    }

    // An error only ends these. It is reported when its row is read.
    let later_cells = |column: usize| -> Box<dyn Iterator<Item = String>> {
        let mut reader = FlatReader::new(table, &[column], sample_rows as u64);
        Box::new(std::iter::from_fn(move || {
            reader.advance().ok()??;
            Some(reader.value(column).cell())
        }))
    };
    judge(FirstRows {
        file,
        notes: Notes::read(&[]),
        header: &pandas::names_with_units(table),
        rows: &rows,
        later: match table.file.row_count > sample_rows as u64 {
            true => Some(&later_cells),
            false => None,
        },
        mark: DecimalMark::Point,
    })
}

struct ParquetRows {
    table: Arc<FlatTable>,
    reader: FlatReader,
    taken: Vec<usize>,
    clock: Clock,
    clock_columns: Vec<usize>,
    /// One for each column, of which only the clock's are filled.
    cells: Vec<String>,
    last_time: Option<Time>,
    /// A check reports that, and goes on.
    may_go_back: bool,
}

impl Rows for ParquetRows {
    fn next(&mut self) -> Result<Option<Row>> {
        let Some(number) = self.reader.advance()? else {
            return Ok(None);
        };
        for &column in &self.clock_columns {
            self.cells[column] = self.reader.value(column).cell();
        }
        let FlatTable { file, names, .. } = &*self.table;
        let time = self.clock.read(&self.cells, DecimalMark::Point);
        let time = time.map_err(|BadCell(it)| self.table.bad_time(number, it, &self.cells[it]))?;
        if !self.may_go_back && self.last_time.is_some_and(|last| time < last) {
            return Err(file.error(format!(
                "time runs backwards at row {number}; sort the rows by {}, or if the clock was \
                 set back, split the file there",
                self.clock.subject(names)
            )));
        }
        self.last_time = Some(time);
        Ok(Some(self.reader.row(&self.taken, time)))
    }
}
