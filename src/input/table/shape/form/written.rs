//! Settling what dates and clocks leave open: the order of a date, what two parts of a clock count,
//! and the day.

use crate::input::table::clock::dates::{self, WrittenDate};
use crate::input::table::clock::written::{Face, Written};
use crate::input::table::clock::{
    DAY, DateColumn, DateOrder, Form, HOUR, TimeColumn, TimeUnit, names,
};
use crate::input::table::shape::{FirstRows, parts};
use crate::{Result, Setting};

pub(super) fn of(table: &FirstRows<'_>, column: usize) -> Result<TimeColumn> {
    let times: Vec<Written> = table.cells(column).filter_map(Written::parse).collect();
    let has_dates = times.iter().any(|time| time.date.is_some());
    let order = match has_dates {
        true => date_order(table, column)?,
        false => None,
    };
    let last_part = last_part(table, column, &times)?;

    let mut time = TimeColumn::new(column, Form::Written { order, last_part });
    time.parts.fraction = parts::of(table, column).fraction;
    if last_part == Some(TimeUnit::Seconds) && times.iter().all(|time| time.face != Face::Hours) {
        // A spreadsheet shows a time with a fraction as mm:ss.0, and saves it so.
        time.period = Some(HOUR);
    } else if !has_dates {
        add_date(table, &mut time)?;
    }
    Ok(time)
}

/// Whether clocks of two parts end in minutes or in seconds. `None` if there are none so far.
fn last_part(table: &FirstRows<'_>, column: usize, times: &[Written]) -> Result<Option<TimeUnit>> {
    let name = table.own_name(column).to_lowercase();
    let has_two_parts = |time: &Written| time.face == Face::TwoParts;
    let is_no_time_of_day = |time: &Written| {
        time.face == Face::Minutes || (has_two_parts(time) && time.as_hours() > DAY)
    };

    let asked_for = table.file.time_unit;
    let unit = if let Some(unit @ (TimeUnit::Minutes | TimeUnit::Seconds)) = asked_for
        && times.iter().any(has_two_parts)
    {
        unit
    } else if name.contains("h:m") {
        TimeUnit::Minutes
    } else if name.contains("m:s") || times.iter().any(is_no_time_of_day) {
        TimeUnit::Seconds
    } else if !times.iter().any(has_two_parts) {
        return Ok(None);
    } else if parts::date_for(table, column).is_some() {
        TimeUnit::Minutes
    } else {
        let cause = format!("{} may be HH:MM or MM:SS", table.shown(column));
        let cure = "give min for the first or s for the second with {}";
        return Err(table
            .file
            .error(cause)
            .with_cure(cure, &[Setting::TimeUnit]));
    };
    log::debug!("clocks of two parts end in {unit}");
    Ok(Some(unit))
}

/// Gives times of day their date, or else lets them run on past midnight.
pub(super) fn add_date(table: &FirstRows<'_>, time: &mut TimeColumn) -> Result<()> {
    time.period = Some(DAY);
    let Some(column) = parts::date_for(table, time.column) else {
        return Ok(());
    };

    let first = &table.rows[0][column];
    let is_one_day = || {
        table.cells(column).all(|cell| cell == first)
            && table.later_cells(column).all(|cell| cell == *first)
    };
    // Which day it is makes no difference unless other inputs are placed by it.
    let is_in_doubt = || {
        let date = dates_in([first.clone()].into_iter());
        stated_order(table, column).is_none() && dates::order_of(date).is_err()
    };
    if !table.file.shares_clock && is_in_doubt() && is_one_day() {
        log::debug!("{first} may be either of two days, so the times are left without a date");
        return Ok(());
    }

    let order = date_order(table, column)?;
    time.date = Some(DateColumn { column, order });
    time.period = None;
    Ok(())
}

fn dates_in(cells: impl Iterator<Item = String>) -> impl Iterator<Item = (String, WrittenDate)> {
    cells.filter_map(|cell| {
        let date = Written::parse(&cell)?.date?;
        Some((cell, date))
    })
}

/// The order that the caller gives, or a name such as `Date (dd/mm/yyyy)`.
fn stated_order(table: &FirstRows<'_>, column: usize) -> Option<DateOrder> {
    let is_field = |word: &String| matches!(&**word, "dd" | "mm" | "yy" | "yyyy");
    let words = names::words(table.own_name(column));
    let fields = words.into_iter().filter(is_field).take(3);
    let initials: String = fields.filter_map(|word| word.chars().next()).collect();
    table.file.date_order.or(initials.parse().ok())
}

fn date_order(table: &FirstRows<'_>, column: usize) -> Result<Option<DateOrder>> {
    if let Some(order) = stated_order(table, column) {
        return Ok(Some(order));
    }
    let cells = table
        .cells(column)
        .map(String::from)
        .chain(table.later_cells(column));
    dates::order_of(dates_in(cells)).map_err(|cell| {
        let name = table.name(column);
        let cause = format!("nothing shows which number of {cell} in {name} is the day");
        let error = table.file.error(cause);
        error.with_cure("give dmy, mdy or ymd with {}", &[Setting::DateOrder])
    })
}
