//! Finding the other columns of a time that is spread over several.

use super::FirstRows;
use crate::input::table::clock::names::{self, stem, words};
use crate::input::table::clock::numbers::median;
use crate::input::table::clock::written::{Face, Written};
use crate::input::table::clock::{Part, Parts, TimeUnit};

const FRACTION_UNITS: [TimeUnit; 3] = [TimeUnit::Nanos, TimeUnit::Micros, TimeUnit::Millis];

/// A number this large is too large for any other fraction of a second than nanoseconds.
const MIN_SURE_NANOS: i64 = 1_000_000;
/// The step into a new second is as any other if neither is this many times the other.
const MAX_STEP_RATIO: f64 = 3.0;

/// The columns of numbers that go with `column`, if that holds seconds.
pub(super) fn of(table: &FirstRows<'_>, column: usize) -> Parts {
    let name = table.own_name(column);
    let unit = TimeUnit::in_name(name);
    if unit.is_some_and(|unit| unit != TimeUnit::Seconds) {
        return Parts::default();
    }
    let mut parts = Parts {
        fraction: fraction(table, column),
        ..Parts::default()
    };
    let is_within_minute = table.numbers(column).iter().all(|&seconds| seconds < 61.0);
    if unit.is_none() || !table.is_numeric(column) || !is_within_minute {
        return parts;
    }

    // The sibling of `UTC_Second` that has `hour` in its place is `UTC_Hour`.
    let own_stem = stem(name);
    let sibling = |wanted: &[&str]| {
        (0..table.width()).find(|&other| {
            let mut words = words(table.own_name(other));
            let is_wanted = words
                .pop()
                .is_some_and(|last| wanted.contains(&last.as_str()));
            is_wanted && words == own_stem && table.whole_numbers(other).is_some()
        })
    };
    let hour = sibling(&["hour", "hours", "hr", "h"]);
    // Without an hour beside it, `min` is more likely a minimum.
    let minute = sibling(&["minute", "minutes"]).or_else(|| hour.and(sibling(&["min", "m"])));
    let Some(minute) = minute else {
        return parts;
    };

    let part = |column, unit| Part { column, unit };
    parts
        .before
        .extend(hour.map(|hour| part(hour, TimeUnit::Hours)));
    parts.before.push(part(minute, TimeUnit::Minutes));
    if let [Some(year), Some(month), Some(day)] =
        ["year", "month", "day"].map(|word| sibling(&[word]))
    {
        parts.calendar = Some([year, month, day]);
    }
    parts
}

/// The column that has the fractions of a column of whole seconds, as `nanosec` has of `sec`.
fn fraction(table: &FirstRows<'_>, column: usize) -> Option<Part> {
    let seconds = table.course(column);
    if seconds.len() < table.rows.len() || seconds.iter().any(|value| value.fract() != 0.0) {
        return None;
    }
    let others = (0..table.width()).filter(|&other| other != column);
    let mut named = others.filter_map(|other| fraction_by_name(table, column, other, &seconds));
    named
        .next()
        .or_else(|| fraction_by_values(table, column, &seconds))
}

fn fraction_by_name(
    table: &FirstRows<'_>,
    column: usize,
    other: usize,
    seconds: &[f64],
) -> Option<Part> {
    let (name, other_name) = (table.own_name(column), table.own_name(other));
    let unit = TimeUnit::in_name(other_name).filter(|unit| FRACTION_UNITS.contains(unit))?;

    let is_alike =
        stem(other_name).is_empty() || names::time_rank(other_name) == names::time_rank(name);
    let is_missed = stem(other_name).is_empty() && table.has_repeats(column);
    let is_related =
        is_missed || stem(other_name) == stem(name) || (other.abs_diff(column) == 1 && is_alike);
    if !is_related || names::is_duration(other_name) {
        return None;
    }

    // The two could also be the same time in both units, or `ms` could be something measured.
    let counts = table.whole_numbers(other)?;
    let steps = Steps::of(seconds, &counts, unit)?;
    let are_seconds = TimeUnit::in_name(name).is_some() || table.has_repeats(column);
    let fits = unit == TimeUnit::Nanos || (are_seconds && steps.never_go_back());
    fits.then_some(Part {
        column: other,
        unit,
    })
}

/// The next column, if it goes up through each second and begins again with the next.
fn fraction_by_values(table: &FirstRows<'_>, column: usize, seconds: &[f64]) -> Option<Part> {
    let next = column + 1;
    if next == table.width() {
        return None;
    }
    let counts = table.whole_numbers(next)?;

    // ROS's messages begin with seconds, nanoseconds and the name of a frame, and are printed
    // without a header.
    let is_large = counts.iter().any(|&count| count >= MIN_SURE_NANOS);
    let has_frame =
        next + 1 < table.width() && (!table.is_numeric(next + 1) || !table.has_cells(next + 1));
    let is_like_ros =
        table.header.is_empty() && is_large && (has_frame || table.has_repeats(column));

    let fits = |unit: &TimeUnit| {
        let steps = Steps::of(seconds, &counts, *unit);
        let is_sure = is_like_ros && *unit == TimeUnit::Nanos;
        steps.is_some_and(|steps| steps.never_go_back() && (is_sure || steps.are_even()))
    };
    let unit = FRACTION_UNITS.into_iter().find(fits)?;
    Some(Part { column: next, unit })
}

/// The seconds from row to row, if one column is added to another.
struct Steps {
    within_seconds: Vec<f64>,
    across_seconds: Vec<f64>,
}

impl Steps {
    /// `None` if any of the counts is not less than a second.
    fn of(seconds: &[f64], counts: &[i64], unit: TimeUnit) -> Option<Self> {
        let per_second = unit.seconds().recip().round() as i64;
        if !counts.iter().all(|count| (0..per_second).contains(count)) {
            return None;
        }

        let mut within_seconds = Vec::new();
        let mut across_seconds = Vec::new();
        for (seconds, counts) in seconds.windows(2).zip(counts.windows(2)) {
            let fraction = (counts[1] - counts[0]) as f64 * unit.seconds();
            match seconds[1] - seconds[0] {
                0.0 => within_seconds.push(fraction),
                whole => across_seconds.push(whole + fraction),
            }
        }
        Some(Self {
            within_seconds,
            across_seconds,
        })
    }

    /// Allows for a row that is out of place, which is reported when it is read.
    fn never_go_back(&self) -> bool {
        let back = self.within_seconds.iter().filter(|&&step| step < 0.0);
        10 * back.count() <= self.within_seconds.len()
    }

    fn are_even(&self) -> bool {
        let within = median(self.within_seconds.clone());
        let across = median(self.across_seconds.clone());
        within.zip(across).is_some_and(|(within, across)| {
            within.max(across) < MAX_STEP_RATIO * within.min(across)
        })
    }
}

/// Whether every row has a date in this column, and no time of day.
pub(super) fn holds_only_dates(table: &FirstRows<'_>, column: usize) -> bool {
    let is_named_date = names::is_date(table.own_name(column));
    let is_date = |row: &Vec<String>| {
        // Any number of the right length is a date by its digits.
        let cell = &row[column];
        (is_named_date || table.mark.number(cell).is_none())
            && Written::parse(cell).is_some_and(Written::is_only_date)
    };
    table.rows.iter().all(is_date)
}

/// The column that gives the day of the times of day in `column`.
pub(super) fn date_for(table: &FirstRows<'_>, column: usize) -> Option<usize> {
    let name = table.own_name(column);
    if names::has_word(name, &["elapsed", "relative"]) {
        return None;
    }

    // Beside `Start Time` it is `Start Date` or `Date`, and not `Date of birth`.
    let own_words = words(name);
    let goes_with_it = |&other: &usize| {
        let fits = |word: &String| names::is_date(word) || own_words.contains(word);
        let bare_name = table
            .own_name(other)
            .split(['(', '['])
            .next()
            .unwrap_or_default();
        let words = words(bare_name);
        let is_named_so = !words.is_empty() && words.iter().all(fits);
        other != column && (is_named_so || other + 1 == column) && holds_only_dates(table, other)
    };
    let columns = (0..table.width()).filter(goes_with_it);
    columns.min_by_key(|other| (other.abs_diff(column), *other))
}

/// The column of times of day that goes with a column of dates.
pub(super) fn clock_for(table: &FirstRows<'_>, dates: usize) -> Option<usize> {
    let is_time_of_day = |time: &Written| time.date.is_none() && time.face != Face::Minutes;
    (0..table.width()).find(|&column| {
        let holds_clocks = table.written(column).first().is_some_and(is_time_of_day);
        holds_clocks && date_for(table, column) == Some(dates)
    })
}
