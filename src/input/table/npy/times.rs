//! An array of timestamps, as rows that have no values.

use super::array::ArrayReader;
use crate::input::table::clock::numbers::{DATE_SECONDS, Numbers};
use crate::input::table::{Row, Rows, TableFile, TableInfo, TimeUnit};
use crate::{Result, Setting, Time};

/// How many of an array's timestamps their unit is judged by.
const SAMPLE_TIMES: usize = 400;

/// What NumPy stores for a time that is missing.
const NOT_A_TIME: &str = "-9223372036854775808";

/// Opens a one-dimensional array of timestamps. Its rows have a time and no values.
pub(in crate::input::table) fn times(file: &TableFile) -> Result<(Box<dyn Rows>, TableInfo)> {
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
        shape: vec![0],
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
    Ok(array.read_row(None)?.and_then(|mut items| items.next()))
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
        let runs_backwards = self.last_time.is_some_and(|last| time < last);
        if runs_backwards && !self.array.table.inspection.is_on() {
            let message = format!("time runs backwards at item {index} ({text}); sort the rows");
            return Err(self.array.table.error(message));
        }

        self.last_time = Some(time);
        Ok(Some(Row::at(time)))
    }
}
