//! Dates, as people and programs write them.
//!
//! `jiff` knows the calendar. Its parsers need the format beforehand, which a table does not give,
//! so a date is taken apart here.

use jiff::civil::Date;

use super::TimeUnit;
use super::numbers::SPREADSHEET_DAYS;
use crate::choice::named_choices;
use crate::{Choice, Time};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = [
    "monday",
    "tuesday",
    "wednesday",
    "thursday",
    "friday",
    "saturday",
    "sunday",
];
/// Names of months and weekdays may be cut down to this many letters.
const MIN_NAME_LETTERS: usize = 3;
const ORDINAL_ENDINGS: [&str; 4] = ["st", "nd", "rd", "th"];

/// Years of two digits are from this one to a hundred years later, as POSIX has it.
const FIRST_SHORT_YEAR: i64 = 1969;

/// Which of a date's three numbers is which. Parses from `dmy`, `mdy` and `ymd`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum DateOrder {
    /// `03/04/2025` is the third of April.
    DayFirst,
    /// `03/04/2025` is the fourth of March.
    MonthFirst,
    /// `25/04/03` is the third of April.
    YearFirst,
}

named_choices!(DateOrder, "way to order a date", {
    "dmy" => DateOrder::DayFirst,
    "mdy" => DateOrder::MonthFirst,
    "ymd" => DateOrder::YearFirst,
});

/// A date in a cell.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::input::table) enum WrittenDate {
    /// Its midnight, where the way it is written leaves no doubt.
    Known(Time),
    Numbers {
        fields: [Field; 3],
        /// Dates with points have the day first, wherever they are used.
        has_points: bool,
    },
}

/// One of a date's numbers.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::input::table) struct Field {
    value: i64,
    digits: usize,
}

impl Field {
    fn parse(text: &str) -> Option<Self> {
        let is_number = text.len() <= 4 && text.bytes().all(|byte| byte.is_ascii_digit());
        let value = text.parse().ok().filter(|_| is_number)?;
        let digits = text.len();
        Some(Self { value, digits })
    }

    fn year(self) -> Option<i64> {
        match self.digits {
            2 => Some(FIRST_SHORT_YEAR + (self.value - FIRST_SHORT_YEAR).rem_euclid(100)),
            4 => Some(self.value),
            _ => None,
        }
    }
}

impl WrittenDate {
    /// Gives `None` unless the text is a day of the calendar in some order.
    pub fn parse(text: &str) -> Option<Self> {
        let date = if text.bytes().all(|byte| byte.is_ascii_digit()) {
            Self::from_digits(text)
        } else if text.contains(|character: char| character.is_ascii_alphabetic()) {
            Self::with_words(text)
        } else {
            Self::with_separators(text)
        };
        date.filter(|date| date.any_midnight().is_some())
    }

    /// Reads a spreadsheet's number for a day, `190625` or `20250619`.
    fn from_digits(text: &str) -> Option<Self> {
        match text.len() {
            5 if SPREADSHEET_DAYS.contains(&text.parse().ok()?) => {
                TimeUnit::Days.read(text).map(Self::Known)
            }
            6 => Self::from_fields([&text[..2], &text[2..4], &text[4..]], false),
            8 => Self::from_fields([&text[..4], &text[4..6], &text[6..]], false),
            _ => None,
        }
    }

    fn with_separators(text: &str) -> Option<Self> {
        let fields: Vec<&str> = match text.strip_suffix('日') {
            Some(text) => text.split(['年', '月']).collect(),
            None => {
                let is_separator = |character: &char| "/-.:_".contains(*character);
                text.split(text.chars().find(is_separator)?).collect()
            }
        };
        Self::from_fields(fields.try_into().ok()?, text.contains('.'))
    }

    fn from_fields(fields: [&str; 3], has_points: bool) -> Option<Self> {
        let [first, second, third] = fields.map(Field::parse);
        let fields = [first?, second?, third?];
        let date = Self::Numbers { fields, has_points };
        if fields[0].digits == 4 {
            return date.midnight(Some(DateOrder::YearFirst)).map(Self::Known);
        }
        Some(date)
    }

    /// Reads `19 Jun 2025`, `Thursday, June 19th, 2025`, `19-JUN-25` and the like.
    fn with_words(text: &str) -> Option<Self> {
        let mut month = None;
        let mut numbers = Vec::new();
        let lower_case = text.to_lowercase();
        let words = lower_case.split([' ', ',', '.', '-', '/']);
        for word in words.filter(|word| !matches!(*word, "" | "at" | "of")) {
            let is_short_for =
                |name: &&str| word.len() >= MIN_NAME_LETTERS && name.starts_with(word);
            if let Some(index) = MONTHS.iter().position(is_short_for) {
                month = Some(index as i64 + 1);
            } else if !WEEKDAYS.iter().any(is_short_for) {
                let number = ORDINAL_ENDINGS
                    .iter()
                    .find_map(|end| word.strip_suffix(end));
                numbers.push(Field::parse(number.unwrap_or(word))?);
            }
        }

        let (year, day) = match numbers[..] {
            [year, day] if year.digits == 4 => (year, day),
            [day, year] => (year, day),
            _ => return None,
        };
        midnight(year.year()?, month?, day.value).map(Self::Known)
    }

    /// When the day begins, in UTC. `None` if that takes an order, and it is no date in this one.
    pub fn midnight(self, order: Option<DateOrder>) -> Option<Time> {
        let [first, second, third] = match self {
            Self::Known(midnight) => return Some(midnight),
            Self::Numbers { fields, .. } => fields,
        };
        let (year, month, day) = match order? {
            DateOrder::DayFirst => (third, second, first),
            DateOrder::MonthFirst => (third, first, second),
            DateOrder::YearFirst => (first, second, third),
        };
        midnight(year.year()?, month.value, day.value)
    }

    /// When the day begins in the first order that makes it a date.
    pub fn any_midnight(self) -> Option<Time> {
        all_orders().find_map(|order| self.midnight(Some(order)))
    }
}

fn all_orders() -> impl Iterator<Item = DateOrder> {
    DateOrder::NAMES.iter().map(|(_, order)| *order)
}

/// When a day begins in UTC, if it is one that nanoseconds since 1970 can reach.
pub(super) fn midnight(year: i64, month: i64, day: i64) -> Option<Time> {
    let year = year.try_into().ok()?;
    let date = Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    let since_1970 = date.duration_since(jiff::civil::date(1970, 1, 1));
    Some(Time::from_nanos(since_1970.as_nanos().try_into().ok()?))
}

/// The order that a column's dates are in, if they need one. It takes only as many as show that.
///
/// The error is a cell that is another day in each of the orders that fit them all.
pub(in crate::input::table) fn order_of(
    dates: impl Iterator<Item = (String, WrittenDate)>,
) -> Result<Option<DateOrder>, String> {
    let mut orders: Vec<DateOrder> = all_orders().collect();
    let mut in_doubt = None;
    for (cell, date) in dates {
        let WrittenDate::Numbers { has_points, .. } = date else {
            return Ok(None);
        };
        let fits = |order: &DateOrder| date.midnight(Some(*order)).is_some();
        if has_points && fits(&DateOrder::DayFirst) {
            return Ok(Some(DateOrder::DayFirst));
        }

        // A date that fits none of them is reported when its row is read.
        if orders.iter().any(fits) {
            orders.retain(fits);
        }
        if let [order] = orders[..] {
            log::debug!("the dates are in the order {order}, as {cell} shows");
            return Ok(Some(order));
        }
        let midnight = |order: &DateOrder| date.midnight(Some(*order));
        if orders
            .iter()
            .any(|order| midnight(order) != midnight(&orders[0]))
        {
            in_doubt.get_or_insert(cell);
        }
    }
    in_doubt.map_or(Ok(Some(orders[0])), Err)
}
