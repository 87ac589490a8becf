//! Files of subtitles: SubRip (`.srt`) and WebVTT (`.vtt`).
//!
//! FFmpeg would take only UTF-8, and passes over a cue whose times are wrong without a word.

use super::{Label, Labels};
use crate::input::deadline::Deadline;
use crate::input::table::lines::{Lines, TextLine};
use crate::input::table::{TableFile, TimeUnit};
use crate::{Result, Time};

/// What subtitles call their one column.
pub(crate) const COLUMN: &str = "text";

const ARROW: &str = "-->";
const VTT_MARK: &str = "WEBVTT";
/// `&amp;` is last, so that what it leaves is not read again.
const ENTITIES: [(&str, &str); 4] = [
    ("&lt;", "<"),
    ("&gt;", ">"),
    ("&nbsp;", " "),
    ("&amp;", "&"),
];

/// A line of times, and the lines from there to the next.
struct Cue {
    timing: TextLine,
    lines: Vec<String>,
}

pub(crate) fn read(file: &TableFile, deadline: Deadline<'_>) -> Result<Labels> {
    let mut labels = Labels::of_texts(COLUMN, "the subtitles' starts and ends".to_owned());
    let mut is_vtt = false;
    let mut open_cue: Option<Cue> = None;
    let mut lines = Lines::open(file)?;
    while let Some(line) = lines.next()? {
        deadline.check()?;
        if is_timing(&line.text) {
            let next = Cue {
                timing: line,
                lines: Vec::new(),
            };
            if let Some(mut cue) = open_cue.replace(next) {
                cue.drop_number_of_next();
                cue.add_to(&mut labels, file, is_vtt)?;
            }
        } else if let Some(cue) = &mut open_cue {
            cue.lines.push(line.text.trim().to_owned());
        } else {
            is_vtt |= line.text.starts_with(VTT_MARK);
        }
    }

    let Some(last) = open_cue else {
        let cause = "holds no subtitle; each begins with a line such as \
                     00:00:02,000 --> 00:00:03,500";
        return Err(file.error(cause));
    };
    last.add_to(&mut labels, file, is_vtt)?;
    Ok(labels)
}

/// Whether a line is meant to give a cue's times, even if it has a mistake. A text may have an
/// arrow or a clock too.
fn is_timing(line: &str) -> bool {
    let Some((before, after)) = line.split_once('>') else {
        return false;
    };
    let is_like_clock = |text: &str| {
        let word = text.split_whitespace().next().unwrap_or_default();
        word.starts_with(|first: char| first.is_ascii_digit()) && word.contains(':')
    };
    before.trim_end().ends_with('-') && (is_like_clock(before) || is_like_clock(after))
}

impl Cue {
    fn drop_number_of_next(&mut self) {
        while self.lines.pop_if(|line| line.is_empty()).is_some() {}
        self.lines.pop_if(|line| line.parse::<u64>().is_ok());
    }

    fn add_to(mut self, labels: &mut Labels, file: &TableFile, is_vtt: bool) -> Result<()> {
        let line_number = self.timing.number;
        let Some((start, end)) = times_in(&self.timing.text) else {
            let cause = format!(
                "{:?} is not a start and an end; write them as in 00:00:02,000 --> 00:00:03,500",
                self.timing.text
            );
            return Err(file.error(cause).with_line(line_number));
        };

        // After an empty line WebVTT has notes, styles and the next cue's name.
        if is_vtt && let Some(empty) = self.lines.iter().position(String::is_empty) {
            self.lines.truncate(empty);
        }
        let text = without_markup(&self.lines.join("\n"));
        let pushed = labels.push(Label::of_text(start, end, text));
        pushed.map_err(|error| error.with_path(&file.path).with_line(line_number))
    }
}

fn times_in(line: &str) -> Option<(Time, Time)> {
    let (start, rest) = line.split_once(ARROW)?;
    // The place on the screen may follow.
    let end = rest.split_whitespace().next()?;
    Some((clock(start.trim())?, clock(end)?))
}

/// Reads `01:02:03,450` or `02:03.450`.
fn clock(text: &str) -> Option<Time> {
    let text = text.replace(',', ".");
    let (hours, minutes, seconds) = match text.split(':').collect::<Vec<_>>()[..] {
        [hours, minutes, seconds] => (hours, minutes, seconds),
        [minutes, seconds] => ("0", minutes, seconds),
        _ => return None,
    };
    let whole_minutes = TimeUnit::Hours.read(hours)? + TimeUnit::Minutes.read(minutes)?;
    Some(whole_minutes + TimeUnit::Seconds.read(seconds)?)
}

/// A subtitle's words, without tags such as `<i>` and `{\an8}`, and without empty lines.
pub(crate) fn without_markup(text: &str) -> String {
    let mut plain = String::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let tag_length = tag_length(rest);
        if tag_length.is_none() {
            plain.push(first);
        }
        rest = &rest[tag_length.unwrap_or(first.len_utf8())..];
    }
    for (entity, character) in ENTITIES {
        plain = plain.replace(entity, character);
    }
    let lines = plain.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.collect::<Vec<_>>().join("\n")
}

/// The bytes of the tag that `text` begins with, if it does. `a < b` and `<unk>` are words.
fn tag_length(text: &str) -> Option<usize> {
    const TAGS: [&str; 10] = ["b", "i", "u", "s", "font", "c", "v", "lang", "ruby", "rt"];
    const MAX_TAG_BYTES: usize = 500;

    let length_up_to = |last| Some(text.bytes().take(MAX_TAG_BYTES).position(|it| it == last)? + 1);
    if text.starts_with("{\\") {
        return length_up_to(b'}');
    }
    text.strip_prefix('<')?;
    let length = length_up_to(b'>')?;
    let inside = text[1..length - 1].trim_start_matches('/');
    let name = inside.split([' ', '.']).next()?.to_lowercase();
    (TAGS.contains(&name.as_str()) || clock(inside).is_some()).then_some(length)
}
