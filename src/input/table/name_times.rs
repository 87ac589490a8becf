//! Times in the names of files, read by the rules for a table's time column.

use super::cells::DecimalMark;
use super::clock::numbers::Numbers;
use super::clock::{Form, is_date};
use super::{TableFile, TimeUnit};
use crate::Time;

/// The form of the times is judged by this many names.
const MAX_JUDGED_NAMES: usize = 120;
/// The digits after the seconds in `1403636579_763555584`.
const NANOSECOND_DIGITS: usize = 9;

/// Where names have their time: after the same words, in the same run of digits.
struct Field {
    words_before: String,
    run: usize,
    is_written: bool,
}

impl Field {
    fn text(&self, name: &str) -> Option<String> {
        let start = digit_runs(name).nth(self.run)?;
        if words_of(&name[..start]) != self.words_before {
            return None;
        }
        if self.is_written {
            let date = name[start..].trim_end_matches(|it: char| !it.is_ascii_digit());
            return Some(date.to_owned());
        }
        let (whole, rest) = split_digits(&name[start..]);
        let (fraction, _) = split_digits(rest.get(1..).unwrap_or_default());
        let has_fraction = rest.starts_with('.') && !fraction.is_empty();
        let has_nanoseconds = fraction.len() == NANOSECOND_DIGITS
            && TimeUnit::Seconds.read(whole).is_some_and(is_date);
        Some(match has_fraction || has_nanoseconds {
            true => format!("{whole}.{fraction}"),
            false => whole.to_owned(),
        })
    }

    /// How these texts are read, if they are times at all.
    fn form(&self, texts: &[String], options: &TableFile) -> Option<Form> {
        if self.is_written {
            let form = Form::Written {
                order: options.date_order,
                last_part: None,
            };
            let first = form.read(texts.first()?, DecimalMark::Either)?;
            return is_date(first).then_some(form);
        }
        if let Some(unit) = options.time_unit {
            return Some(Form::Number(unit));
        }
        let numbers = Numbers {
            values: texts.iter().filter_map(|text| text.parse().ok()).collect(),
            has_fractions: texts.iter().any(|text| text.contains('.')),
            are_all: texts.len() < MAX_JUDGED_NAMES,
            ..Numbers::default()
        };
        let unit = numbers.unit(std::iter::empty()).ok()?;
        // Small whole numbers are a count, even where there is only one.
        let is_time = numbers.has_fractions || is_date(unit.read(texts.first()?)?);
        is_time.then_some(Form::Number(unit))
    }

    /// Each name's time, if most names have one of their own here.
    fn times(&self, names: &[String], options: &TableFile) -> Option<Vec<Option<Time>>> {
        let texts = names.iter().filter_map(|name| self.text(name));
        let first_texts: Vec<String> = texts.take(MAX_JUDGED_NAMES).collect();
        let form = self.form(&first_texts, options)?;

        let time_of = |name: &String| form.read(&self.text(name)?, DecimalMark::Either);
        let times: Vec<Option<Time>> = names.iter().map(time_of).collect();
        let mut distinct: Vec<Time> = times.iter().copied().flatten().collect();
        distinct.sort_unstable();
        distinct.dedup();
        log::debug!("{} names are different times as {form:?}", distinct.len());
        (2 * distinct.len() > names.len()).then_some(times)
    }
}

/// The times in these names, which have no extensions and are in order, if most have one. `options`
/// may give their unit and the order of their dates.
pub(crate) fn times_in_names(names: &[String], options: &TableFile) -> Option<Vec<Option<Time>>> {
    // A stray name is likeliest to be at either end.
    let usual = names.get(names.len() / 2)?;
    let starts: Vec<usize> = digit_runs(usual).collect();
    // Of several numbers the longest is tried first, since a count is shorter than a time.
    let mut runs: Vec<usize> = (0..starts.len()).collect();
    runs.sort_by_key(|&run| std::cmp::Reverse(split_digits(&usual[starts[run]..]).0.len()));

    let field = |run: usize, is_written| Field {
        words_before: words_of(&usual[..starts[run]]),
        run,
        is_written,
    };
    let dates = (0..starts.len()).map(|run| field(run, true));
    // The digits after a point are part of the number before it.
    let is_fraction = |run: usize| run > 0 && usual[..starts[run]].ends_with('.');
    runs.retain(|&run| !is_fraction(run));
    let numbers = runs.iter().map(|&run| field(run, false));
    let mut fields = dates.chain(numbers);
    fields.find_map(|field| field.times(names, options))
}

/// Where each run of digits begins.
fn digit_runs(name: &str) -> impl Iterator<Item = usize> {
    let is_digit = |at: usize| name.as_bytes()[at].is_ascii_digit();
    (0..name.len()).filter(move |&at| is_digit(at) && (at == 0 || !is_digit(at - 1)))
}

/// The digits that a text begins with, and the rest.
fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

fn words_of(text: &str) -> String {
    text.chars().filter(|it| it.is_alphabetic()).collect()
}
