//! NumPy's `.npy` arrays, whose first axis counts rows.
//!
//! An array has no times of its own. They come from a rate, or from another file, which may be an
//! array too.

mod array;
mod counted;
mod header;
mod times;
#[cfg(feature = "infer")]
mod whole;

use std::sync::Arc;

use array::ArrayReader;
use counted::CountedTimes;
pub(super) use times::times;
#[cfg(feature = "infer")]
pub(crate) use whole::read_whole_array;

use super::spool::Spool;
use super::{Row, RowIndex, RowSource, Rows, TableFile, TableInfo, chosen_columns};
use crate::input::deadline::Deadline;
use crate::input::index::Stamps;
use crate::input::inspection::FindingKind;
use crate::{Rate, Result, Setting, Time};

/// An array of values, and what gives its rows' times.
pub(super) struct Array {
    pub file: TableFile,
    pub times: Times,
}

/// Where an array's rows get their times from.
pub(super) enum Times {
    File(TableFile),
    Rate(Rate),
}

impl RowSource for Array {
    fn open(&self) -> Result<(Box<dyn Rows>, TableInfo)> {
        let values = Values::open(&self.file)?;
        let (times, clock): (Box<dyn Rows>, _) = match &self.times {
            Times::File(file) => {
                values.check_count(file, count_times(file)?)?;
                file.times()?
            }
            Times::Rate(rate) => {
                let (times, clock) = CountedTimes::new(*rate, values.array.row_count);
                (Box::new(times), clock)
            }
        };
        let info = values.info(clock);
        Ok((Box::new(ArrayRows { values, times }), info))
    }

    /// A row is found by its offset, so only times from a file need a spool.
    fn index(&self, deadline: Deadline<'_>) -> Result<(Arc<dyn RowIndex>, TableInfo)> {
        let values = Values::open(&self.file)?;
        let (times, clock): (Arc<dyn RowIndex>, _) = match &self.times {
            Times::File(file) => {
                let (times, clock) = Spool::fill(file.times()?, deadline)?;
                values.check_count(file, times.row_count())?;
                (times, clock)
            }
            Times::Rate(rate) => {
                let (times, clock) = CountedTimes::new(*rate, values.array.row_count);
                (Arc::new(times), clock)
            }
        };
        let info = values.info(clock);
        Ok((Arc::new(ArrayIndex { values, times }), info))
    }

    fn is_quick_to_index(&self) -> bool {
        true
    }
}

fn count_times(file: &TableFile) -> Result<u64> {
    let (mut times, _) = file.times()?;
    let mut count = 0;
    while times.next()?.is_some() {
        count += 1;
    }
    Ok(count)
}

/// An open array's numbers.
#[derive(Clone)]
struct Values {
    array: ArrayReader,
    /// The columns that rows are made of, unless that is all.
    columns: Option<Arc<[usize]>>,
}

impl Values {
    fn open(file: &TableFile) -> Result<Self> {
        let array = ArrayReader::open(file)?;
        if array.item_type.time_unit.is_some() {
            let cure = "give it with {} to the video or array that they belong to";
            let error = file.error("holds times, and no values");
            return Err(error.with_cure(cure, &[Setting::Timestamps]));
        }
        let columns = match &file.columns {
            Some(wanted) => Some(chosen_columns::by_number(file, wanted, &array.row_shape)?.into()),
            None => None,
        };
        Ok(Self { array, columns })
    }

    /// `clock` describes the rows of times.
    fn info(&self, clock: TableInfo) -> TableInfo {
        TableInfo {
            shape: match &self.columns {
                Some(columns) => vec![columns.len()],
                None => self.array.row_shape.clone(),
            },
            clock: clock.clock,
            counted_at: clock.counted_at,
            single_precision: self.array.item_type.fits_single_precision(),
            value_type: self.array.item_type.value_type,
            ..TableInfo::default()
        }
    }

    fn check_count(&self, times: &TableFile, time_count: u64) -> Result<()> {
        if time_count == self.array.row_count {
            return Ok(());
        }
        let error = self.array.table.error(format!(
            "has {} rows, but {} has {time_count} timestamps; there must be one a row",
            self.array.row_count,
            times.name()
        ));
        times
            .inspection
            .report_error(FindingKind::Count, None, &error);
        Err(error)
    }

    fn next_row(&mut self, time: Time) -> Result<Option<Row>> {
        let item_type = self.array.item_type;
        let Some(items) = self.array.read_row(self.columns.as_deref())? else {
            return Ok(None);
        };
        let mut row = Row::at(time);
        if item_type.has_large_integers() {
            row.values.reserve(items.len());
            for item in items {
                row.values.push(item_type.number(item));
                row.keep_exact(item_type.integer(item));
            }
        } else {
            row.values = items.map(|item| item_type.number(item)).collect();
        }
        Ok(Some(row))
    }
}

struct ArrayRows {
    values: Values,
    times: Box<dyn Rows>,
}

impl Rows for ArrayRows {
    fn next(&mut self) -> Result<Option<Row>> {
        match self.times.next()? {
            Some(Row { time, .. }) => self.values.next_row(time),
            None => Ok(None),
        }
    }
}

struct ArrayIndex {
    /// It is only copied, and never read itself.
    values: Values,
    times: Arc<dyn RowIndex>,
}

impl RowIndex for ArrayIndex {
    fn row_count(&self) -> u64 {
        self.times.row_count()
    }

    fn number_at(&self, time: Time) -> Result<Option<u64>> {
        self.times.number_at(time)
    }

    fn rows_from(self: Arc<Self>, number: u64) -> Result<Box<dyn Rows>> {
        let mut values = self.values.clone();
        values.array.next_row = number;
        let times = self.times.clone().rows_from(number)?;
        Ok(Box::new(ArrayRows { values, times }))
    }

    fn stamps_from(self: Arc<Self>, number: u64) -> Result<Stamps> {
        self.times.clone().stamps_from(number)
    }
}
