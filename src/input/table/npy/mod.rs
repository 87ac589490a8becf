//! NumPy's `.npy` arrays, whose first axis counts rows.
//!
//! An array has no times of its own. They come from a rate, or from another file, which may be an
//! array too.

mod array;
mod header;

use array::ArrayReader;

use super::clock::numbers::{DATE_SECONDS, Numbers};
use super::{Row, Rows, TableFile, TableInfo, TimeUnit};
use crate::{Rate, Result, Setting, Time};

/// How many of an array's timestamps their unit is judged by.
const SAMPLE_TIMES: usize = 400;

/// What NumPy stores for a time that is missing.
const NOT_A_TIME: &str = "-9223372036854775808";

/// Where an array's rows get their times from.
pub(super) enum Times {
    File(TableFile),
    Rate(Rate),
}

/// Opens an array of values.
pub(super) fn open(file: &TableFile, times: &Times) -> Result<(Box<dyn Rows>, TableInfo)> {
    let array = ArrayReader::open(file)?;
    if array.item_type.time_unit.is_some() {
        let cure = "give it with {} to the video or array that they belong to";
        let error = file.error("holds times, and no values");
        return Err(error.with_cure(cure, &[Setting::Timestamps]));
    }

    let (times, times_info) = match times {
        Times::File(times) => {
            check_count(&array, times)?;
            times.times()?
        }
        Times::Rate(rate) => CountedTimes::open(*rate),
    };
    let info = TableInfo {
        shape: array.row_shape.clone(),
        clock: times_info.clock,
        counted_at: times_info.counted_at,
        single_precision: array.item_type.fits_single_precision(),
        ..TableInfo::default()
    };
    Ok((Box::new(ArrayRows { array, times }), info))
}

fn check_count(array: &ArrayReader, times: &TableFile) -> Result<()> {
    let time_count = count_times(times)?;
    if time_count == array.row_count {
        return Ok(());
    }
    Err(array.table.error(format!(
        "has {} rows, but {} has {time_count} timestamps; there must be one a row",
        array.row_count,
        times.name()
    )))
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

/// Times at a steady rate, without end.
struct CountedTimes {
    rate: Rate,
    count: i64,
}

impl CountedTimes {
    fn open(rate: Rate) -> (Box<dyn Rows>, TableInfo) {
        let info = TableInfo {
            clock: format!("the row's number, at {rate} a second"),
            counted_at: Some(rate),
            ..TableInfo::default()
        };
        (Box::new(Self { rate, count: 0 }), info)
    }
}

impl Rows for CountedTimes {
    fn next(&mut self) -> Result<Option<Row>> {
        let time = self.rate.time_of(self.count);
        self.count += 1;
        Ok(Some(Row {
            time,
            ..Row::default()
        }))
    }
}

/// Opens a one-dimensional array of timestamps. Its rows have a time and no values.
pub(super) fn times(file: &TableFile) -> Result<(Box<dyn Rows>, TableInfo)> {
    let mut array = ArrayReader::open(file)?;
    if array.row_length != 1 {
        return Err(file.error("an array of timestamps must have one number a row"));
    }

    let numbers = first_numbers(&mut array)?;
    let unit = match (array.item_type.time_unit, file.time_unit) {
        (Some(own), Some(asked_for)) if own != asked_for => {
            let error = file.error(format!("its type says that its times are in {own}"));
            return Err(error.with_cure("leave out {}", &[Setting::TimeUnit]));
        }
        (Some(unit), _) | (None, Some(unit)) => unit,
        (None, None) => detect_unit(&mut array, &numbers)?,
    };
    array.next_row = 0;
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

/// The first timestamps. Fails if they are dates that their type has rounded away.
fn first_numbers(array: &mut ArrayReader) -> Result<Numbers> {
    let item_type = array.item_type;
    let mut values = Vec::new();
    while values.len() < SAMPLE_TIMES
        && let Some(item) = next_timestamp(array)?
    {
        values.push(item_type.number(item));
    }

    let is_lost = |pair: &[f64]| pair[0] >= DATE_SECONDS.start && pair[0] == pair[1];
    if item_type.is_float() && item_type.fits_single_precision() && values.windows(2).any(is_lost) {
        return Err(array.table.error(
            "its times have lost their digits, since 32-bit floats hold a date only to two \
             minutes; save the original ones as float64 or int64",
        ));
    }
    Ok(Numbers {
        values,
        has_fractions: item_type.is_float(),
        are_all: array.next_row == array.row_count,
        ..Numbers::default()
    })
}

fn detect_unit(array: &mut ArrayReader, first: &Numbers) -> Result<TimeUnit> {
    let item_type = array.item_type;
    let later = std::iter::from_fn(|| Some(item_type.number(next_timestamp(array).ok()??)));
    let unit = first.unit(later);
    unit.map_err(|doubt| {
        array
            .table
            .unclear_unit("its unit is not clear".to_owned(), doubt)
    })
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
        let time = self.unit.read(&text).filter(|_| text != NOT_A_TIME);
        let Some(time) = time else {
            let text = if text == NOT_A_TIME { "NaT" } else { &text };
            let message = format!("item {index} ({text}) is not a time; mend or remove its row");
            return Err(self.array.table.error(message));
        };
        if self.last_time.is_some_and(|last| time < last) {
            let message = format!("time runs backwards at item {index} ({text}); sort the rows");
            return Err(self.array.table.error(message));
        }

        self.last_time = Some(time);
        Ok(Some(Row {
            time,
            ..Row::default()
        }))
    }
}
