//! Finding how the cells of a time column are read.

mod numeric;
mod written;

use super::{FirstRows, choosing, parts};
use crate::Result;
use crate::input::table::clock::numbers::DATE_SECONDS;
use crate::input::table::clock::written::Written;
use crate::input::table::clock::{Form, TimeColumn, TimeUnit};

/// The digits of `yyyymmddhhmmss`, alone and with milliseconds or microseconds.
const PACKED_DATE_DIGITS: [usize; 3] = [14, 17, 20];

/// How `column` is read, with all the columns that go with it.
pub(super) fn of(table: &FirstRows<'_>, column: usize) -> Result<TimeColumn> {
    if parts::holds_only_dates(table, column)
        && let Some(clock) = parts::clock_for(table, column)
    {
        return written::of(table, clock);
    }

    if !table.can_be_time(column) {
        let cause = match table.has_cells(column) {
            true => choosing::unreadable(table, column),
            false => format!("{} is empty, so it gives no times", table.name(column)),
        };
        return Err(table.file.error(cause));
    }
    if table.is_numeric(column) && !holds_packed_dates(table, column) {
        return numeric::of(table, column);
    }
    if table.is_mostly(column, |cell| {
        Form::WithUnit.read(cell, table.mark).is_some()
    }) {
        return Ok(TimeColumn::new(column, Form::WithUnit));
    }
    written::of(table, column)
}

/// Whether a column's numbers are the digits of dates, as in `20250619081557`.
pub(super) fn holds_packed_dates(table: &FirstRows<'_>, column: usize) -> bool {
    let is_date = |cell: &str| {
        let digits = cell.split('.').next().unwrap_or(cell).len();
        let midnight = || Written::parse(cell)?.date?.any_midnight();
        PACKED_DATE_DIGITS.contains(&digits)
            && midnight().is_some_and(|time| DATE_SECONDS.contains(&time.as_secs_f64()))
    };
    let has_unit = table
        .file
        .time_unit
        .or(TimeUnit::in_name(table.own_name(column)))
        .is_some();
    !has_unit && (table.cells(column).all(is_date) || parts::holds_only_dates(table, column))
}
