//! A table's lines as records: none is blank, and a quoted cell may run over several.

use super::TableFile;
use super::cells::{self, DELIMITERS, WHITE_SPACE};
use super::lines::{Lines, TextLine};
use crate::Result;

/// The layout is judged by this many lines, or by fewer if they are long.
const MAX_SAMPLE_LINES: usize = 400;
const MAX_SAMPLE_BYTES: usize = 4 << 20;
/// However long they are, it takes a header and two rows to see how the times go on.
const MIN_SAMPLE_LINES: usize = 3;

/// The most lines that a quoted cell may run on into.
const MAX_JOINED_LINES: usize = 100;

/// Old Windows programs end a file with Ctrl-Z.
const END_OF_FILE: char = '\x1a';

/// What stands above and below a table that was copied from Markdown.
const CODE_FENCE: &str = "```";

/// The first records, which the layout is judged by.
pub(super) struct Sample {
    pub lines: Vec<TextLine>,
    /// The number of the last of them, unless the file ends there.
    cut_after: Option<u64>,
}

impl Sample {
    pub fn read(file: &mut Lines) -> Result<Self> {
        let mut lines = Vec::new();
        let mut bytes = 0;
        while lines.len() < MIN_SAMPLE_LINES
            || (lines.len() < MAX_SAMPLE_LINES && bytes < MAX_SAMPLE_BYTES)
        {
            let Some(line) = next_record(file)? else {
                let cut_after = None;
                return Ok(Self { lines, cut_after });
            };
            bytes += line.text.len();
            lines.push(line);
        }
        let cut_after = lines.last().map(|line| line.number);
        Ok(Self { lines, cut_after })
    }

    pub fn is_whole_file(&self) -> bool {
        self.cut_after.is_none()
    }

    /// The records after these, for where the first leave something open. The file is not read
    /// again unless one is taken.
    ///
    /// An error only ends them. It is reported when its row is read.
    pub fn later<'a>(&self, file: &'a TableFile) -> impl Iterator<Item = TextLine> + use<'a> {
        // A second reader of a pipe would take lines away from the first.
        let cut_after = self.cut_after.into_iter().filter(|_| file.path.is_file());
        cut_after.flat_map(move |last| {
            log::debug!("{}: reading on after line {last}", file.name());
            let mut lines = Lines::open(file).ok();
            let records = std::iter::from_fn(move || next_record(lines.as_mut()?).ok()?);
            records.skip_while(move |line| line.number <= last)
        })
    }
}

/// The next line that is not blank, joined to any that a quoted cell runs on into.
pub(super) fn next_record(lines: &mut Lines) -> Result<Option<TextLine>> {
    while let Some(mut line) = lines.next()? {
        // A quote in a comment means nothing, and a string in JSON cannot span lines.
        if !line.is_comment() && !line.begins_with('{') {
            join_quoted_lines(&mut line, lines)?;
        }

        let is_blank = |character: char| character.is_whitespace() || character == END_OF_FILE;
        if !line.text.chars().all(is_blank) && !line.text.starts_with(CODE_FENCE) {
            return Ok(Some(line));
        }
    }
    Ok(None)
}

fn join_quoted_lines(line: &mut TextLine, lines: &mut Lines) -> Result<()> {
    for _ in 0..MAX_JOINED_LINES {
        if !ends_inside_quotes(&line.text) {
            break;
        }
        let Some(next) = lines.next()? else {
            break;
        };
        line.text.push('\n');
        line.text.push_str(&next.text);
    }
    Ok(())
}

fn ends_inside_quotes(line: &str) -> bool {
    if line.matches('"').count().is_multiple_of(2) {
        return false;
    }
    // A lone quote may also be a sign for inches. It opens a cell only after a delimiter, and
    // which that is may not be known yet.
    let leaves_open =
        |delimiter: char| line.contains(delimiter) && cells::split(line, delimiter).is_none();
    DELIMITERS
        .into_iter()
        .filter(|&delimiter| delimiter != WHITE_SPACE)
        .any(leaves_open)
}
