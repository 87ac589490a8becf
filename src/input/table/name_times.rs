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
const MICROSECOND_DIGITS: usize = 6;

/// Where names have their time: after the same words, in the same run of digits.
struct Field {
    words_before: String,
    run: usize,
    is_written: bool,
    /// Set if the digits after the seconds count a smaller unit, and lack their leading zeros.
    fraction_digits: Option<usize>,
}

impl Field {
    fn new(names: &[String], words_before: String, run: usize, is_written: bool) -> Self {
        let mut field = Self {
            words_before,
            run,
            is_written,
            fraction_digits: None,
        };
        field.fraction_digits = field.unpadded_digits(names);
        field
    }

    /// A name from the field on.
    fn tail<'a>(&self, name: &'a str) -> Option<&'a str> {
        let start = digit_runs(name).nth(self.run)?;
        (words_of(&name[..start]) == self.words_before).then_some(&name[start..])
    }

    /// How many digits the fractions should have, if they were written as plain numbers, as
    /// `1700000000_70000000` is for 0.07 s.
    fn unpadded_digits(&self, names: &[String]) -> Option<usize> {
        let tails = names.iter().filter_map(|name| self.tail(name));
        let fractions = Vec::from_iter(tails.map(|tail| split_seconds(tail).1));
        let longest = fractions.iter().map(|it| it.len()).max()?;
        let mut several_digits = fractions.iter().filter(|it| it.len() > 1);
        if several_digits.clone().any(|it| it.starts_with('0')) {
            return None;
        }
        // A float is written with no zeros at its end, and as a date it never has nine decimals.
        let is_unpadded = longest == NANOSECOND_DIGITS
            || longest == MICROSECOND_DIGITS && several_digits.any(|it| it.ends_with('0'));
        is_unpadded.then_some(longest)
    }

    fn text(&self, name: &str) -> Option<String> {
        let tail = self.tail(name)?;
        if self.is_written {
            let date = tail.trim_end_matches(|it: char| !it.is_ascii_digit());
            return Some(date.to_owned());
        }
        let (whole, fraction) = split_seconds(tail);
        let has_fraction = tail[whole.len()..].starts_with('.') && !fraction.is_empty();
        let is_dated = TimeUnit::Seconds.read(whole).is_some_and(is_date);
        let digits = self.fraction_digits.filter(|_| is_dated).unwrap_or(0);
        let fraction = format!("{fraction:0>digits$}");
        let has_nanoseconds = is_dated && fraction.len() == NANOSECOND_DIGITS;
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

    let field = |run: usize, is_written| {
        Field::new(names, words_of(&usual[..starts[run]]), run, is_written)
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

/// The digits that a text begins with, and those that follow after one more character.
fn split_seconds(text: &str) -> (&str, &str) {
    let (whole, rest) = split_digits(text);
    (whole, split_digits(rest.get(1..).unwrap_or_default()).0)
}

fn words_of(text: &str) -> String {
    text.chars().filter(|it| it.is_alphabetic()).collect()
}
