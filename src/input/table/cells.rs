//! Lines to cells, and cells to numbers.
//!
//! A CSV parser would not do here. Cells may be separated by runs of white space, a quote may
//! follow the space after a delimiter, and a quote that is never closed has to be noticed.

use std::borrow::Cow;

use super::clock::written::{Face, Written};

/// As a delimiter, a space stands for any run of white space.
pub(super) const WHITE_SPACE: char = ' ';

/// What may separate cells. Where two read a table equally well, the earlier is taken.
pub(super) const DELIMITERS: [char; 5] = ['\t', ';', '|', ',', WHITE_SPACE];

const COMMENT_MARKERS: [&str; 3] = ["#", "%", "//"];

/// What a spreadsheet writes for a formula that failed.
const FORMULA_ERRORS: [&str; 7] = [
    "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!",
];

/// The ways to write that a cell has no value, in lower case.
const EMPTY_CELLS: [&str; 8] = ["", "-", "na", "n/a", "#n/a", "nan", "null", "none"];
const MAX_EMPTY_CELL_BYTES: usize = 4;

/// False and true, as programs and the spreadsheets of several languages write them.
const TRUTHS: [[&str; 2]; 4] = [
    ["false", "true"],
    ["falsch", "wahr"],
    ["faux", "vrai"],
    ["falso", "verdadero"],
];

/// What is known for a unit when it follows a number in a cell.
const UNITS: [&str; 40] = [
    "%", "°", "°C", "°F", "°/s", "deg", "deg/s", "rad", "rad/s", "rpm", "mm", "cm", "m", "km",
    "m/s", "km/h", "m/s²", "g", "kg", "N", "Nm", "Pa", "hPa", "kPa", "bar", "mV", "V", "mA", "A",
    "W", "Hz", "dB", "dBm", "s", "sec", "ms", "us", "µs", "ns", "min",
];

const UNICODE_MINUS: char = '−';
const NO_BREAK_SPACE: char = '\u{a0}';
const NARROW_NO_BREAK_SPACE: char = '\u{202f}';

/// What may group thousands whichever the decimal mark is.
const GROUP_SEPARATORS: [char; 4] = [' ', NO_BREAK_SPACE, NARROW_NO_BREAK_SPACE, '\''];

/// The text after the marker, if the line is a comment.
pub(super) fn comment(line: &str) -> Option<&str> {
    let line = line.trim_start();

    // A failed formula begins like a comment, but it is a bad cell and must not hide its row.
    if FORMULA_ERRORS.iter().any(|error| line.starts_with(error)) {
        return None;
    }

    let text = COMMENT_MARKERS
        .iter()
        .find_map(|marker| line.strip_prefix(marker))?;
    Some(text.trim_start_matches(['#', '%']))
}

/// A line's cells, trimmed and unquoted, or `None` if the line ends inside quotes.
pub(super) fn split(line: &str, delimiter: char) -> Option<Vec<Cow<'_, str>>> {
    let by_white_space = delimiter == WHITE_SPACE;
    let is_delimiter =
        |character: char| character == delimiter || (by_white_space && character.is_whitespace());
    // A tab that is the delimiter is not padding, since two in a row enclose an empty cell.
    let is_padding =
        |character: char| character.is_whitespace() && (by_white_space || character != delimiter);

    let mut cells = Vec::new();
    let mut rest = if by_white_space { line.trim() } else { line };
    loop {
        rest = rest.trim_start_matches(is_padding);
        let quoted = if rest.starts_with('"') {
            Some(take_quoted(&mut rest)?)
        } else {
            None
        };

        let parts = rest.split_once(is_delimiter);
        let unquoted = parts.map_or(rest, |(before, _)| before);
        cells.push(match quoted {
            Some(quoted) => Cow::Owned((quoted + unquoted).trim().to_owned()),
            None => Cow::Borrowed(unquoted.trim()),
        });

        match parts {
            Some((_, after)) => rest = after,
            None => return Some(cells),
        }
    }
}

/// Takes the quoted text off the front of `rest`, or gives `None` if its quote is never closed.
fn take_quoted(rest: &mut &str) -> Option<String> {
    let mut quoted = String::new();
    while let Some(inside) = rest.strip_prefix('"') {
        let (text, after) = inside.split_once('"')?;
        quoted.push_str(text);
        // Two quotes in a row stand for one, and the quoted text goes on after them.
        if after.starts_with('"') {
            quoted.push('"');
        }
        *rest = after;
    }
    Some(quoted)
}

/// Whether a cell is blank, or says that it has no value.
pub(super) fn is_empty(cell: &str) -> bool {
    let is_spelling = |spelling: &&str| cell.eq_ignore_ascii_case(spelling);
    cell.len() <= MAX_EMPTY_CELL_BYTES && EMPTY_CELLS.iter().any(is_spelling)
}

/// 0 for false and 1 for true, in any case.
pub(super) fn truth(cell: &str) -> Option<f64> {
    let is_spelling = |spelling: &&str| cell.eq_ignore_ascii_case(spelling);
    let value = TRUTHS
        .iter()
        .find_map(|pair| pair.iter().position(is_spelling))?;
    Some(value as f64)
}

/// The number and the unit of a cell such as `12.5 mm`.
pub(super) fn quantity(cell: &str) -> Option<(&str, &str)> {
    let last_digit = cell.rfind(|character: char| character.is_ascii_digit())?;
    let (number, unit) = cell.split_at(last_digit + 1);
    let unit = unit.trim_start();
    (UNITS.contains(&unit) && is_number(number)).then_some((number, unit))
}

/// Whether a cell is a number with either decimal mark.
fn is_number(cell: &str) -> bool {
    let marks = [DecimalMark::Point, DecimalMark::Comma];
    !is_empty(cell) && marks.iter().any(|mark| mark.number(cell).is_some())
}

/// Whether a cell is a date and no more.
pub(super) fn is_bare_date(cell: &str) -> bool {
    !is_number(cell) && Written::parse(cell).is_some_and(|time| time.face == Face::None)
}

/// Whether a cell holds a number, a date or a clock, and nothing else.
pub(super) fn is_number_or_time(cell: &str) -> bool {
    is_number(cell) || Written::parse(cell).is_some()
}

/// Whether a cell is of a kind that rows have, and headers do not.
pub(super) fn is_data(cell: &str) -> bool {
    is_number_or_time(cell) || quantity(cell).is_some()
}

/// What stands before the fraction in a table's numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum DecimalMark {
    Point,
    Comma,
    /// The first rows have no fraction, so each later number is read by the mark that it has.
    Either,
}

impl DecimalMark {
    /// The mark that these cells use. The error is a cell, such as `1,234`, that leaves it in
    /// doubt.
    pub fn detect<'a>(
        cells: impl Iterator<Item = &'a str>,
        delimiter: char,
    ) -> Result<Self, &'a str> {
        // Only a cell that is a number by one mark and not by the other is evidence.
        let mut only_by_point = 0;
        let mut only_by_comma = 0;
        let mut ambiguous = None;
        for cell in cells {
            match (Self::Point.number(cell), Self::Comma.number(cell)) {
                (Some(_), None) => only_by_point += 1,
                (None, Some(_)) => only_by_comma += 1,
                _ => {}
            }
            if ambiguous.is_none() && groups_thousands(cell, ',') {
                ambiguous = Some(cell);
            }
        }

        if only_by_point > only_by_comma {
            return Ok(Self::Point);
        }
        if only_by_comma > 0 {
            return Ok(Self::Comma);
        }
        match ambiguous {
            None if delimiter == ',' => Ok(Self::Point),
            None => Ok(Self::Either),
            // Spreadsheets separate cells by semicolons where the comma marks decimals.
            Some(_) if delimiter == ';' => Ok(Self::Comma),
            Some(cell) => Err(cell),
        }
    }

    pub fn number(self, cell: &str) -> Option<f64> {
        self.normalise(cell).parse().ok()
    }

    pub fn whole_number(self, cell: &str) -> Option<i64> {
        let number = self.number(cell).filter(|number| number.fract() == 0.0)?;
        Some(number as i64)
    }

    /// A number as Rust spells it: with a point, an ASCII minus in front and no grouping.
    ///
    /// A cell that is not a number by this mark gives text that does not parse.
    pub fn normalise(self, cell: &str) -> Cow<'_, str> {
        if let Some(magnitude) = accounting_negative(cell) {
            return Cow::Owned(format!("-{}", self.normalise(magnitude)));
        }

        // Nearly every cell is spelled that way already, and is not copied.
        let is_special = |character: char| {
            matches!(character, ',' | UNICODE_MINUS) || GROUP_SEPARATORS.contains(&character)
        };
        let has_foreign_point = self == Self::Comma && cell.contains('.');
        if !has_foreign_point && !cell.contains(is_special) {
            return Cow::Borrowed(cell);
        }

        let uses_comma = self == Self::Comma || (self == Self::Either && cell.contains(','));
        let mark = if uses_comma { ',' } else { '.' };
        let other_mark = if uses_comma { '.' } else { ',' };
        let parts = cell.split_once(mark);
        let whole = parts.map_or(cell, |(whole, _)| whole);

        let mut separators = std::iter::once(other_mark).chain(GROUP_SEPARATORS);
        let mut number = match separators.find(|&separator| groups_thousands(whole, separator)) {
            Some(separator) => whole.replace(separator, ""),
            // A point that groups nothing is not this file's mark, and must not be read as one.
            None => whole.replace('.', "?"),
        };
        if let Some((_, fraction)) = parts {
            number.push('.');
            number.push_str(fraction);
        }
        Cow::Owned(number.replace(UNICODE_MINUS, "-"))
    }
}

/// The magnitude of a negative number that is written as `(12)` or `12-`.
fn accounting_negative(cell: &str) -> Option<&str> {
    let bracketed = cell
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'));
    let magnitude = bracketed.or_else(|| cell.strip_suffix('-'))?;
    let ends_in_digit = magnitude.ends_with(|character: char| character.is_ascii_digit());
    ends_in_digit.then_some(magnitude)
}

/// Whether `number` is an integer whose thousands are set apart by `separator`, as in `12,345`.
pub(super) fn groups_thousands(number: &str, separator: char) -> bool {
    let unsigned = number.trim_start_matches(['-', '+', UNICODE_MINUS]);
    let Some((first, others)) = unsigned.split_once(separator) else {
        return false;
    };
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let is_full_group = |group: &str| group.len() == 3 && is_digits(group);

    let begins_well = (1..=3).contains(&first.len()) && is_digits(first) && !first.starts_with('0');
    begins_well && others.split(separator).all(is_full_group)
}
