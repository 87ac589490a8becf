//! Finding the unit of a time column that holds numbers.

use super::written::add_date;
use crate::input::table::clock::numbers::{self, Doubt, Numbers};
use crate::input::table::clock::{Form, HOUR, TimeColumn, TimeUnit, names};
use crate::input::table::shape::{FirstRows, parts};
use crate::{Error, Result, Setting};

/// The share by which rows may stray from a stated rate that shows their unit.
const STATED_RATE_TOLERANCE: f64 = 0.2;

pub(super) fn of(table: &FirstRows<'_>, column: usize) -> Result<TimeColumn> {
    if table.has_lost_digits(column) {
        return Err(table.file.error(format!(
            "the times in {} have lost their digits, as in a spreadsheet; use the original file",
            table.shown(column)
        )));
    }

    let parts = parts::of(table, column);
    let is_split = parts.fraction.is_some() && table.has_repeats(column);
    let form = match stated_form(table, column)? {
        Some(form) => form,
        None if is_split && !is_packed_clock(table, column) => Form::Number(TimeUnit::Seconds),
        None => Form::Number(unit_of_values(table, column)?),
    };
    check_range(table, column, form)?;

    let mut time = TimeColumn::new(column, form);
    if matches!(
        form,
        Form::Number(TimeUnit::Seconds | TimeUnit::PackedClock)
    ) {
        time.parts = parts;
    }
    let has_hours = time
        .parts
        .before
        .iter()
        .any(|part| part.unit == TimeUnit::Hours);
    let is_time_of_day = match form {
        Form::Number(TimeUnit::PackedClock) => true,
        Form::Number(TimeUnit::Days) => table.numbers(column).iter().all(|&days| days < 1.0),
        _ => false,
    };
    if is_time_of_day || (has_hours && time.parts.calendar.is_none()) {
        add_date(table, &mut time)?;
    } else if !has_hours && !time.parts.before.is_empty() {
        time.period = Some(HOUR);
    }
    Ok(time)
}

/// What the caller, the file's notes or the column's name say of the unit.
fn stated_form(table: &FirstRows<'_>, column: usize) -> Result<Option<Form>> {
    let name = table.own_name(column);
    let (form, reason) = if let Some(unit) = table.file.time_unit {
        (Form::Number(unit), "that was asked for")
    } else if let Some(tick) = table.notes.tick {
        (Form::Ticks(tick), "the file states it")
    } else if names::has_word(name, &["hhmmss"]) {
        (Form::Number(TimeUnit::PackedClock), "the name says so")
    } else if let Some(unit) = names::other_unit(name) {
        let cause = format!("{name} is in {unit}, to go by its name");
        return Err(unclear_unit(table, column, cause, Doubt::AnyUnit));
    } else if let Some(unit) = TimeUnit::in_name(name) {
        // GPS loggers call hhmmss seconds, too.
        let is_packed = unit == TimeUnit::Seconds && is_packed_clock(table, column);
        let unit = if is_packed {
            TimeUnit::PackedClock
        } else {
            unit
        };
        (Form::Number(unit), "the name says so")
    } else if let Some(unit) = table.notes.unit {
        (Form::Number(unit), "the file states it")
    } else {
        return Ok(None);
    };
    log::debug!("the times are read as {form:?}, since {reason}");
    Ok(Some(form))
}

fn first_numbers(table: &FirstRows<'_>, column: usize) -> Numbers {
    let is_padded = |cell: &str| {
        let whole = cell.split(['.', ',']).next().unwrap_or(cell);
        whole.len() == "hhmmss".len() && whole.starts_with('0') && whole != "000000"
    };
    let values = table.numbers(column);
    let has_point = table
        .cells(column)
        .any(|cell| table.mark.normalise(cell).contains('.'));
    Numbers {
        has_fractions: has_point || values.iter().any(|value| value.fract() != 0.0),
        values,
        are_all: table.later.is_none(),
        are_padded: table.cells(column).next().is_some_and(is_padded),
        are_utc: names::has_word(table.own_name(column), &["utc"]),
    }
}

/// Whether the first rows alone show that a column is `hhmmss`.
fn is_packed_clock(table: &FirstRows<'_>, column: usize) -> bool {
    first_numbers(table, column).is_packed_clock(std::iter::empty()) == Ok(true)
}

fn unit_of_values(table: &FirstRows<'_>, column: usize) -> Result<TimeUnit> {
    let mut numbers = first_numbers(table, column);
    let later = || {
        table
            .later_cells(column)
            .filter_map(|cell| table.mark.number(&cell))
    };

    // Where the first rows all have one time, the next time shows the step.
    if let [first, .., last] = numbers.values[..]
        && first == last
    {
        numbers.values.extend(later().find(|&value| value != first));
    }

    if names::is_date(table.own_name(column)) && numbers.begin_on_a_spreadsheet_day() {
        log::debug!("the times are a spreadsheet's days, since they are called dates");
        return Ok(TimeUnit::Days);
    }
    let doubt = match numbers.unit(later()) {
        Ok(unit) => return Ok(unit),
        Err(doubt) => doubt,
    };

    if let (Some(rate), Some(step)) = (table.notes.rate, numbers.step()) {
        let gives_rate = |unit: &TimeUnit| {
            let per_second = (step * unit.seconds()).recip();
            numbers::is_near(per_second, rate.as_f64(), STATED_RATE_TOLERANCE)
        };
        if let Some(unit) = TimeUnit::METRIC.into_iter().find(gives_rate) {
            log::debug!("the times are in {unit}, since that gives the stated rate of {rate}");
            return Ok(unit);
        }
    }
    let cause = format!("the unit of {} is not clear", table.shown(column));
    Err(unclear_unit(table, column, cause, doubt))
}

fn unclear_unit(table: &FirstRows<'_>, column: usize, cause: String, doubt: Doubt) -> Error {
    let may_count = table.whole_numbers(column).is_some() && !table.file.is_side_file;
    if doubt != Doubt::AnyUnit || !may_count {
        return table.file.unclear_unit(cause, doubt);
    }
    table.file.error(cause).with_cure(
        "give s, ms, us, ns, min, h or d with {}; or if it counts samples or ticks, name it \
         with {} and give their rate with {}",
        &[Setting::TimeUnit, Setting::TimeColumn, Setting::InputRate],
    )
}

/// Fails if the unit is so wrong that no number is a time in it, for which no row is to blame.
fn check_range(table: &FirstRows<'_>, column: usize, form: Form) -> Result<()> {
    if table
        .cells(column)
        .any(|cell| form.read(cell, table.mark).is_some())
    {
        return Ok(());
    }
    let cause = format!(
        "the times in {} are out of range for their unit",
        table.shown(column)
    );
    Err(table.file.unclear_unit(cause, Doubt::AnyUnit))
}
