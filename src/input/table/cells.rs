//! Lines to cells, and cells to numbers.

use std::borrow::Cow;

/// What separates cells. A space stands for any run of white space.
pub(super) const DELIMITERS: [char; 5] = ['\t', ';', '|', ',', ' '];

/// The text of a comment line.
pub(super) fn comment(line: &str) -> Option<&str> {
    let line = line.trim_start();
    // What a spreadsheet writes for a failed formula is a bad cell, and must not hide its row.
    if [
        "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!",
    ]
    .iter()
    .any(|error| line.starts_with(error))
    {
        return None;
    }
    ["#", "%", "//"]
        .iter()
        .find_map(|marker| line.strip_prefix(marker))
        .map(|text| text.trim_start_matches(['#', '%']))
}

/// A line's cells, trimmed and unquoted; `None` if it ends inside quotes.
pub(super) fn split(line: &str, delimiter: char) -> Option<Vec<Cow<'_, str>>> {
    let parts = |c: char| c == delimiter || (delimiter == ' ' && c.is_whitespace());
    let (mut rest, mut cells) = (
        if delimiter == ' ' { line.trim() } else { line },
        Vec::new(),
    );
    loop {
        rest = rest.trim_start_matches(|c: char| {
            c.is_whitespace() && (delimiter == ' ' || c != delimiter)
        });
        let mut quoted = None;
        while let Some(inside) = rest.strip_prefix('"') {
            let (text, after) = inside.split_once('"')?;
            let whole: &mut String = quoted.get_or_insert_default();
            whole.push_str(text);
            whole.extend(after.starts_with('"').then_some('"'));
            rest = after;
        }
        let (cell, after) = rest
            .split_once(parts)
            .map_or((rest, None), |(cell, after)| (cell, Some(after)));
        cells.push(quoted.map_or(Cow::Borrowed(cell.trim()), |quoted| {
            Cow::Owned((quoted + cell).trim().to_owned())
        }));
        let Some(after) = after else {
            return Some(cells);
        };
        rest = after;
    }
}

pub(super) fn is_empty(cell: &str) -> bool {
    cell.len() <= 4
        && ["", "-", "na", "n/a", "#n/a", "nan", "null", "none"]
            .iter()
            .any(|word| cell.eq_ignore_ascii_case(word))
}

/// What stands before a number's fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Mark {
    Point,
    Comma,
    /// The first rows have no fraction.
    Either,
}

/// Whether the commas of a number could be grouping thousands.
fn looks_grouped(cell: &str, separator: char) -> bool {
    let mut groups = cell.trim_start_matches(['-', '+', '−']).split(separator);
    let digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    groups.next().is_some_and(|first| {
        (1..=3).contains(&first.len()) && digits(first) && !first.starts_with('0')
    }) && cell.contains(separator)
        && groups.all(|group| group.len() == 3 && digits(group))
}

impl Mark {
    /// The mark of these cells, or the one that leaves it in doubt.
    pub fn of<'a>(
        cells: impl Iterator<Item = &'a str> + Clone,
        delimiter: char,
    ) -> Result<Self, &'a str> {
        let only = |mark: Self, other: Self| {
            cells
                .clone()
                .filter(move |cell| mark.number(cell).is_some() && other.number(cell).is_none())
        };
        let (points, commas) = (
            only(Self::Point, Self::Comma).count(),
            only(Self::Comma, Self::Point).count(),
        );
        let mut grouped = cells.clone().filter(|cell| looks_grouped(cell, ','));
        match (points, commas, grouped.next()) {
            (0, 0, None) => Ok(if delimiter == ',' {
                Self::Point
            } else {
                Self::Either
            }),
            _ if points > commas => Ok(Self::Point),
            (_, 1.., _) => Ok(Self::Comma),
            _ if delimiter == ';' => Ok(Self::Comma),
            (.., doubtful) => Err(doubtful.unwrap_or_default()),
        }
    }

    /// A number spelled as Rust reads it, without the separators of thousands.
    pub fn plain(self, cell: &str) -> Cow<'_, str> {
        // Accountants' negatives.
        if let Some(size) = cell
            .strip_prefix('(')
            .and_then(|rest| rest.strip_suffix(')'))
            .or_else(|| cell.strip_suffix('-'))
            && size.ends_with(|c: char| c.is_ascii_digit())
        {
            return Cow::Owned(format!("-{}", self.plain(size)));
        }
        if !cell.contains([',', '−', ' ', '\u{a0}', '\u{202f}', '\''])
            && (self != Self::Comma || !cell.contains('.'))
        {
            return Cow::Borrowed(cell);
        }
        let (mark, group) = if self == Self::Point || (self == Self::Either && !cell.contains(','))
        {
            ('.', ',')
        } else {
            (',', '.')
        };
        let (whole, fraction) = cell
            .split_once(mark)
            .map_or((cell, None), |(whole, fraction)| (whole, Some(fraction)));
        let grouping = [group, ' ', '\u{a0}', '\u{202f}', '\'']
            .into_iter()
            .find(|&separator| looks_grouped(whole, separator));
        // A point that groups nothing is not the mark of this file, and must not be read as one.
        let whole = grouping.map_or_else(
            || whole.replace('.', "?"),
            |separator| whole.replace(separator, ""),
        );
        Cow::Owned(
            fraction
                .map_or(whole.clone(), |fraction| format!("{whole}.{fraction}"))
                .replace('−', "-"),
        )
    }

    pub fn number(self, cell: &str) -> Option<f64> {
        self.plain(cell).parse().ok()
    }
}

/// Whether a cell holds a number, with either mark, or a time.
pub(super) fn is_datum(cell: &str) -> bool {
    !is_empty(cell)
        && ([Mark::Point, Mark::Comma]
            .iter()
            .any(|mark| mark.number(cell).is_some())
            || super::clock::written(cell).is_some())
}
