//! A text file's lines, whatever its line ends.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use super::{TableFile, cells};
use crate::text::TextReader;
use crate::{Error, Result};

/// The limit keeps a file that is not text from being read into memory whole.
const MAX_LINE_BYTES: usize = 64 << 20;

/// A line without its line end.
#[derive(Clone)]
pub(super) struct TextLine {
    /// Counted from 1, as editors do.
    pub number: u64,
    pub text: String,
}

impl TextLine {
    pub fn is_comment(&self) -> bool {
        cells::comment(&self.text).is_some()
    }

    pub fn begins_with(&self, character: char) -> bool {
        self.text.trim_start().starts_with(character)
    }
}

/// A file whose end is an error if it has become shorter since it was opened.
struct WholeFile {
    file: File,
    length_on_opening: u64,
}

impl WholeFile {
    fn new(file: File) -> Self {
        Self {
            length_on_opening: file.metadata().map_or(0, |metadata| metadata.len()),
            file,
        }
    }
}

impl Read for WholeFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        if count == 0 && self.file.metadata()?.len() < self.length_on_opening {
            return Err(io::Error::other(
                "the file was truncated while being read; run again once nothing else writes to it",
            ));
        }
        Ok(count)
    }
}

/// Reads lines that end in LF, CR LF or CR.
pub(super) struct Lines {
    reader: BufReader<TextReader<WholeFile>>,
    file: TableFile,
    /// The number of the line that is being read, or was read last.
    number: u64,
    /// Whether the last line ended in CR, so that an LF may still belong to it.
    after_carriage_return: bool,
    /// The line so far. The buffer is kept from line to line.
    bytes: Vec<u8>,
}

impl Lines {
    pub fn open(file: &TableFile) -> Result<Self> {
        Ok(Self {
            reader: BufReader::new(TextReader::new(WholeFile::new(file.open_file()?))),
            file: file.clone(),
            number: 0,
            after_carriage_return: false,
            bytes: Vec::new(),
        })
    }

    /// The next line, or `None` at the end of the file.
    pub fn next(&mut self) -> Result<Option<TextLine>> {
        self.bytes.clear();
        self.number += 1;

        loop {
            let block = self.reader.fill_buf().map_err(|error| {
                let error = self.file.io_error("reading failed", error);
                error.with_line(self.number)
            })?;
            if block.is_empty() {
                // The last line need not have a line end.
                return Ok((!self.bytes.is_empty()).then(|| self.line()));
            }

            let may_end_last_line = std::mem::take(&mut self.after_carriage_return);
            if may_end_last_line && block[0] == b'\n' {
                self.reader.consume(1);
                continue;
            }

            let line_end = block.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let part = &block[..line_end.unwrap_or(block.len())];
            self.bytes.extend_from_slice(part);
            if self.bytes.len() > MAX_LINE_BYTES || part.contains(&0) {
                return Err(self.not_text());
            }

            let Some(line_end) = line_end else {
                let length = block.len();
                self.reader.consume(length);
                continue;
            };
            self.after_carriage_return = block[line_end] == b'\r';
            self.reader.consume(line_end + 1);
            return Ok(Some(self.line()));
        }
    }

    fn line(&self) -> TextLine {
        let text = str::from_utf8(&self.bytes).expect("a text reader gives UTF-8");
        TextLine {
            number: self.number,
            text: text.to_owned(),
        }
    }

    fn not_text(&self) -> Error {
        let message = "this is not a line of text; a table is CSV, TSV, space-separated or JSON \
                       Lines, and in UTF-16 it needs a byte order mark";
        self.file.error(message).with_line(self.number)
    }
}
