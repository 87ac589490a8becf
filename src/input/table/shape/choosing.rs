//! Choosing the column that is a table's clock.

use super::first_rows::wanders;
use super::{FirstRows, parts};
use crate::Result;
use crate::input::table::clock::TimeUnit;
use crate::input::table::clock::names::{self, words};
use crate::input::table::clock::written::Written;

/// A column that stays the same for this many rows is no clock. Many rows may share a time, as the
/// points of one scan do.
const MAX_ROWS_AT_ONE_TIME: usize = 200_000;

/// Why no column can be taken for the clock.
pub(super) struct NoColumn {
    pub cause: String,
    /// Whether nothing in the table claims to be the time, so that a stated rate may give it.
    pub is_absent: bool,
}

impl NoColumn {
    fn unclear(cause: String) -> Self {
        let is_absent = false;
        Self { cause, is_absent }
    }
}

/// The column that the caller means: by its exact name, by its name without regard to case,
/// punctuation or a unit in brackets, or by its number.
pub(super) fn asked_for(table: &FirstRows<'_>, wanted: &str) -> Result<usize> {
    if let Some(column) = table.header.iter().position(|name| name == wanted) {
        return Ok(column);
    }

    let bare_words = |name: &str| words(name.split(['[', '(']).next().unwrap_or(name));
    let is_alike = |name: &String| bare_words(name) == bare_words(wanted);
    if let Some(column) = table.header.iter().position(is_alike) {
        return Ok(column);
    }

    // Messages call a column without a name `column 3`.
    match wanted.trim_start_matches("column ").parse() {
        Ok(column) if column < table.width() => Ok(column),
        _ => Err(table.file.error(format!(
            "has no column {wanted:?}; its columns are {}",
            table.listed_columns()
        ))),
    }
}

/// The column that is named most like the time and behaves as a clock does. Failing that, the
/// first of a file without a header, or the first that holds dates or clocks.
pub(super) fn by_itself(table: &FirstRows<'_>) -> Result<usize, NoColumn> {
    let mut passed_over = None;
    for equals in named_like_time(table).chunk_by(|one, other| one.0 == other.0) {
        let mut clocks = Vec::new();
        for &(_, column) in equals {
            let Some(objection) = objection(table, column) else {
                clocks.push(column);
                continue;
            };
            if names::is_plainly_time(table.own_name(column)) {
                let cause = match wanders(&table.course(column)) {
                    true => format!("{objection} unless the rows are sorted by it"),
                    false => objection,
                };
                return Err(NoColumn::unclear(cause));
            }
            passed_over.get_or_insert(objection);
        }
        if let Some(column) = only_one(table, &clocks)? {
            return Ok(column);
        }
    }

    for column in unnamed_candidates(table) {
        match objection(table, column) {
            Some(objection) => _ = passed_over.get_or_insert(objection),
            None => return Ok(column),
        }
    }

    let is_unread =
        |&column: &usize| names::is_plainly_time(table.own_name(column)) && table.has_cells(column);
    if let Some(column) = (0..table.width()).find(is_unread) {
        return Err(NoColumn::unclear(unreadable(table, column)));
    }
    let cause = passed_over.unwrap_or_else(|| "no column is named like a time".to_owned());
    Err(NoColumn {
        cause: format!("{cause} (the columns are {})", table.listed_columns()),
        is_absent: true,
    })
}

/// Says that a column's cells are no times, and how they could be.
pub(super) fn unreadable(table: &FirstRows<'_>, column: usize) -> String {
    format!(
        "the times in {} are in no form that is read; write them as numbers or as in \
         2025-06-19 08:15:57.25+02:00",
        table.shown(column)
    )
}

/// The columns that their names and cells allow to be the time, each after its rank, the surest
/// first.
fn named_like_time(table: &FirstRows<'_>) -> Vec<(usize, usize)> {
    let mut ranked = Vec::new();
    for (column, name) in table.header.iter().enumerate() {
        let Some(rank) = names::time_rank(name) else {
            continue;
        };
        if table.can_be_time(column) && !parts::holds_only_dates(table, column) {
            let rank = if is_for_reading(table, column) {
                usize::MAX
            } else {
                rank
            };
            ranked.push((rank, column));
        }
    }

    // The nanoseconds that go with some seconds are no clock of their own.
    let parts_of = |&(_, column): &(usize, usize)| parts::of(table, column);
    let all_parts: Vec<_> = ranked.iter().map(parts_of).collect();
    ranked.retain(|&(_, column)| !all_parts.iter().any(|parts| parts.has(column)));
    ranked.sort_unstable();
    ranked
}

/// Whether a column has dates that are written for people, and too coarse to tell the rows apart.
fn is_for_reading(table: &FirstRows<'_>, column: usize) -> bool {
    let is_for_people = |cell: &str| {
        let has_date = Written::parse(cell).is_some_and(|written| written.date.is_some());
        table.mark.number(cell).is_none() && has_date && Written::iso_8601(cell).is_none()
    };
    table.cells(column).next().is_some_and(is_for_people) && table.has_repeats(column)
}

/// The columns that can be the time although no name says so, in the order in which to try them.
fn unnamed_candidates(table: &FirstRows<'_>) -> Vec<usize> {
    let holds_dates = |column: &usize| parts::holds_only_dates(table, *column);
    let (mut dates, mut others): (Vec<usize>, Vec<usize>) =
        (0..table.width()).partition(holds_dates);
    others.retain(|&column| {
        let is_first_without_header = table.header.is_empty() && column == 0;
        (is_first_without_header && table.can_be_time(column)) || !table.written(column).is_empty()
    });

    // Dates alone are the time only of a table with a row a day.
    dates.retain(|&column| !table.has_repeats(column));
    others.extend(dates);
    others
}

/// Why a column is not taken for the clock, if there is a reason.
fn objection(table: &FirstRows<'_>, column: usize) -> Option<String> {
    // Seconds stand still beside their fraction, and go round beside their minute.
    if !parts::of(table, column).is_empty() {
        return None;
    }

    let has_dates = table.written(column).iter().any(|time| time.date.is_some());
    let reason = if names::is_duration(table.own_name(column)) && !has_dates {
        "is named like a length of time"
    } else if wanders(&table.course(column)) {
        "goes up and down"
    } else if stands_still(table, column) && !table.has_lost_digits(column) {
        "never changes"
    } else if is_brief_beside_a_clock(table, column) {
        "looks like a length of time"
    } else {
        return None;
    };
    let objection = format!(
        "{} {reason}, so it is not taken for the time",
        table.shown(column)
    );
    log::debug!("{}: {objection}", table.file.name());
    Some(objection)
}

/// Whether a column such as `gpu_time` repeats values below a second, while another with a unit of
/// time in its name goes up in every row.
fn is_brief_beside_a_clock(table: &FirstRows<'_>, column: usize) -> bool {
    let is_brief = table
        .course(column)
        .iter()
        .all(|&value| 0.0 < value && value < 1.0);
    let is_clock = |other: usize| {
        TimeUnit::in_name(table.own_name(other)).is_some()
            && table.can_be_time(other)
            && table.course(other).is_sorted_by(|one, next| one < next)
    };
    !names::is_plainly_time(table.own_name(column))
        && is_brief
        && table.has_repeats(column)
        && (0..table.width()).any(is_clock)
}

fn stands_still(table: &FirstRows<'_>, column: usize) -> bool {
    // Two rows at one time are no sign of anything.
    if table.rows.len() <= 2 {
        return false;
    }
    let first = table.cells(column).next().unwrap_or_default();
    let mut later = table.later_cells(column).take(MAX_ROWS_AT_ONE_TIME);
    table.cells(column).all(|cell| cell == first) && later.all(|cell| cell == first)
}

/// The one of equally sure columns. It is an error if there are several.
fn only_one(table: &FirstRows<'_>, columns: &[usize]) -> Result<Option<usize>, NoColumn> {
    let is_in = |column: usize, unit| TimeUnit::in_name(table.own_name(column)) == Some(unit);
    match *columns {
        // One time, given in both units.
        [seconds, nanos] if is_in(seconds, TimeUnit::Seconds) && is_in(nanos, TimeUnit::Nanos) => {
            Ok(Some(seconds))
        }
        [first, second, ..] => Err(NoColumn::unclear(format!(
            "both {} and {} may be the time",
            table.name(first),
            table.name(second)
        ))),
        _ => Ok(columns.first().copied()),
    }
}
