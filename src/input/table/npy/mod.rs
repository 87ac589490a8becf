//! NumPy's `.npy` arrays, whose first axis counts rows.
//!
//! An array has no times of its own. They come from another file, which may be an array too.

mod array;
mod header;

use array::ArrayReader;

use super::{Row, Rows, TableFile, TableInfo, TimeUnit};
use crate::{Result, Time};

/// How many of an array's timestamps their unit is judged by.
const SAMPLE_TIMES: usize = 400;

/// Opens an array of values, with the file that gives the time of each row.
pub(super) fn open(file: &TableFile, times: &TableFile) -> Result<(Box<dyn Rows>, TableInfo)> {
    let array = ArrayReader::open(file)?;

    let time_count = count_times(times)?;
    if time_count != array.row_count {
        return Err(file.error(format!(
            "has {} rows, but {} has {time_count} timestamps; there must be one a row",
            array.row_count,
            times.name()
        )));
    }

    let (times, times_info) = times.times()?;
    let info = TableInfo {
        shape: array.row_shape.clone(),
        clock: times_info.clock,
        single_precision: array.item_type.fits_single_precision(),
        ..TableInfo::default()
    };
    Ok((Box::new(ArrayRows { array, times }), info))
}

fn count_times(file: &TableFile) -> Result<u64> {
    let (mut times, _) = file.times()?;
    let mut count = 0;
    while times.next()?.is_some() {
        count += 1;
    }
    Ok(count)
}

struct ArrayRows {
    array: ArrayReader,
    times: Box<dyn Rows>,
}

impl Rows for ArrayRows {
    fn next(&mut self) -> Result<Option<Row>> {
        let item_type = self.array.item_type;
        let Some(Row { time, .. }) = self.times.next()? else {
            return Ok(None);
        };
        let Some(items) = self.array.read_row()? else {
            return Ok(None);
        };
        Ok(Some(Row {
            time,
            values: items.map(|item| item_type.number(item)).collect(),
            labels: Vec::new(),
        }))
    }
}

/// Opens a one-dimensional array of timestamps. Its rows have a time and no values.
pub(super) fn times(file: &TableFile) -> Result<(Box<dyn Rows>, TableInfo)> {
    let mut array = ArrayReader::open(file)?;
    if array.row_length != 1 {
        return Err(file.error("an array of timestamps must have one number a row"));
    }

    let unit = match file.time_unit {
        Some(unit) => unit,
        None => detect_unit(&mut array)?,
    };
    let info = TableInfo {
        clock: format!("an array, in {unit}"),
        ..TableInfo::default()
    };
    let times = ArrayTimes {
        array,
        unit,
        last_time: None,
    };
    Ok((Box::new(times), info))
}

/// Judges the unit by the first timestamps, and goes back to the first row.
fn detect_unit(array: &mut ArrayReader) -> Result<TimeUnit> {
    let item_type = array.item_type;
    let mut values = Vec::new();
    while values.len() < SAMPLE_TIMES
        && let Some(item) = next_timestamp(array)?
    {
        values.push(item_type.number(item));
    }
    array.next_row = 0;

    TimeUnit::from_values(&values, item_type.is_float())
        .ok_or_else(|| array.table.unclear_unit("its unit"))
}

/// The bytes of the next row's only item.
fn next_timestamp(array: &mut ArrayReader) -> Result<Option<&[u8]>> {
    Ok(array.read_row()?.and_then(|mut items| items.next()))
}

struct ArrayTimes {
    array: ArrayReader,
    unit: TimeUnit,
    last_time: Option<Time>,
}

impl Rows for ArrayTimes {
    fn next(&mut self) -> Result<Option<Row>> {
        let item_type = self.array.item_type;
        let index = self.array.next_row;
        let Some(item) = next_timestamp(&mut self.array)? else {
            return Ok(None);
        };

        // By way of its decimal digits, a timestamp gives the same time as it would in a table.
        let text = item_type.text(item);
        let is_in_order = |time: &Time| self.last_time.is_none_or(|last| *time >= last);
        let Some(time) = self.unit.read(&text).filter(is_in_order) else {
            let message = format!("item {index} ({text}) is not a time, or runs backwards");
            return Err(self.array.table.error(message));
        };

        self.last_time = Some(time);
        Ok(Some(Row {
            time,
            ..Row::default()
        }))
    }
}
