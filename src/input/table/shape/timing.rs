//! Finding a table's clock: a column of times, or else a count of samples and their rate.

use super::choosing::{self, NoColumn};
use super::first_rows::wanders;
use super::{FirstRows, form};
use crate::input::table::clock::numbers::{DATE_SECONDS, median};
use crate::input::table::clock::{Clock, Counter, TimeUnit, names};
use crate::{Error, Rate, Result, Setting};

pub(in crate::input::table) fn find_clock(table: &FirstRows<'_>) -> Result<Clock> {
    if let Some(wanted) = &table.file.time_column {
        return clock_in(table, choosing::asked_for(table, wanted)?);
    }
    match choosing::by_itself(table) {
        Ok(column) => clock_beside(table, column),
        Err(no_column) => {
            let stated_rate = stated_rate(table).filter(|_| no_column.is_absent);
            match table.file.rate.or(stated_rate) {
                Some(rate) => Ok(counted(table, rate)),
                None => Err(question(table, no_column)),
            }
        }
    }
}

/// The rate in the file's notes, unless the caller says that a column has a unit.
fn stated_rate(table: &FirstRows<'_>) -> Option<Rate> {
    table.notes.rate.filter(|_| table.file.time_unit.is_none())
}

/// The clock in a column that the caller named.
fn clock_in(table: &FirstRows<'_>, column: usize) -> Result<Clock> {
    let name = table.own_name(column);
    let counts = table.whole_numbers(column).is_some() && TimeUnit::in_name(name).is_none();
    let stated_rate = stated_rate(table).filter(|_| counts && names::counter_rank(name).is_some());
    match table.file.rate.or(stated_rate) {
        Some(rate) if counts => Ok(Clock::Counter(Counter::new(Some(column), rate, true))),
        Some(_) => Err(has_own_times(table, column)),
        None => form::of(table, column).map(Clock::Column),
    }
}

/// The clock of a table in which `column` seems to be the time.
fn clock_beside(table: &FirstRows<'_>, column: usize) -> Result<Clock> {
    let is_numeric = table.is_numeric(column);
    if let Some(rate) = table.file.rate {
        // That it comes first is too little to hold against the caller's word.
        let is_small = table
            .numbers(column)
            .iter()
            .all(|&value| value < DATE_SECONDS.start);
        if table.header.is_empty() && is_numeric && is_small {
            return Ok(counted(table, rate));
        }
    }

    let question = match form::of(table, column) {
        Ok(_) if table.file.rate.is_some() => return Err(has_own_times(table, column)),
        Ok(time) => return Ok(Clock::Column(time)),
        Err(question) => question,
    };

    // Counting the rows would hide the gaps that the column shows, so it takes a counter.
    let Some(rate) = table
        .file
        .rate
        .or(stated_rate(table).filter(|_| is_numeric))
    else {
        return Err(question);
    };
    if named_counter(table).is_some() {
        return Ok(counted(table, rate));
    }
    if counts_by_one(table, column) {
        let is_named = !table.own_name(column).is_empty();
        return Ok(Clock::Counter(Counter::new(Some(column), rate, is_named)));
    }
    Err(question)
}

/// Times from the table's counter, so that a lost sample leaves a gap, or else from its rows.
fn counted(table: &FirstRows<'_>, rate: Rate) -> Clock {
    let counter = match named_counter(table) {
        Some(column) => Counter::new(Some(column), rate, true),
        None => {
            let has_index = table.own_name(0).is_empty() && counts_by_one(table, 0);
            Counter::new(has_index.then_some(0), rate, false)
        }
    };
    Clock::Counter(counter)
}

fn named_counter(table: &FirstRows<'_>) -> Option<usize> {
    // Where each frame has several samples, as in Vicon's files, the rate is theirs.
    let is_subframe = |name: &String| names::words(name).concat() == "subframe";
    let has_subframes = table.header.iter().any(is_subframe);

    let ranked = (0..table.width()).filter_map(|column| {
        let rank = names::counter_rank(table.own_name(column))?;
        let counts = table.whole_numbers(column)?;
        let goes_up = counts.windows(2).any(|pair| pair[1] > pair[0]);
        let is_too_coarse = has_subframes && table.has_repeats(column);
        let is_counter = goes_up && !wanders(&table.numbers(column)) && !is_too_coarse;
        is_counter.then_some((rank, column))
    });
    ranked.min().map(|(_, column)| column)
}

/// Whether a column holds whole numbers that mostly go up by one.
fn counts_by_one(table: &FirstRows<'_>, column: usize) -> bool {
    let values = table.numbers(column);
    let steps = values.windows(2).map(|pair| pair[1] - pair[0]).collect();
    table.whole_numbers(column).is_some()
        && median(steps) == Some(1.0)
        && !wanders(&values)
        && !table.has_repeats(column)
}

fn has_own_times(table: &FirstRows<'_>, column: usize) -> Error {
    let cause = format!("has its own times in {}", table.name(column));
    let error = Error::usage(cause).with_path(&table.file.path);
    let error = error.with_input(table.file.input);
    error.with_cure("leave out {}", &[Setting::InputRate])
}

fn question(table: &FirstRows<'_>, no_column: NoColumn) -> Error {
    let error = table.file.error(no_column.cause);
    if table.file.is_side_file {
        return error.with_cure("choose the column with {}", &[Setting::TimeColumn]);
    }
    error.with_cure(
        "choose the column of times with {}, or give the samples a second with {}",
        &[Setting::TimeColumn, Setting::InputRate],
    )
}
