//! A text file's lines, whatever its encoding and line ends.

use std::io::{BufRead, BufReader, Read, Seek};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::TableFile;
use crate::Result;

/// The most bytes in a line.
const LONGEST: usize = 64 << 20;

pub(super) struct Lines {
    reader: BufReader<Box<dyn Read + Send>>,
    file: TableFile,
    number: u64,
    after_return: bool,
    bytes: Vec<u8>,
}

impl Lines {
    pub fn open(file: &TableFile) -> Result<Self> {
        let mut raw = file.open_file()?;
        let mut head = Vec::new();
        let peeked = raw
            .by_ref()
            .take(4)
            .read_to_end(&mut head)
            .and_then(|_| raw.rewind());
        peeked.map_err(|error| file.error(None, format!("cannot be read: {error}")))?;
        let unmarked = match head[..] {
            [1..=255, 0, 1..=255, 0] => Some(encoding_rs::UTF_16LE),
            [0, 1..=255, 0, 1..=255] => Some(encoding_rs::UTF_16BE),
            _ => None,
        };
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(unmarked)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(raw);
        let reader = BufReader::with_capacity(1 << 16, Box::new(decoded) as Box<dyn Read + Send>);
        Ok(Self {
            reader,
            file: file.clone(),
            number: 0,
            after_return: false,
            bytes: Vec::new(),
        })
    }

    /// The next line, with its number from 1. One that is not UTF-8 is taken for Windows-1252.
    pub fn next(&mut self) -> Result<Option<(u64, String)>> {
        self.bytes.clear();
        self.number += 1;
        loop {
            let failed = |cause: String| self.file.error(Some(self.number), cause);
            let block = self
                .reader
                .fill_buf()
                .map_err(|error| failed(format!("reading failed: {error}")))?;
            if std::mem::take(&mut self.after_return) && block.first() == Some(&b'\n') {
                self.reader.consume(1);
                continue;
            }
            let end = block.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let (at_end, length) = (block.is_empty(), end.map_or(block.len(), |end| end + 1));
            self.bytes
                .extend_from_slice(&block[..end.unwrap_or(length)]);
            self.after_return = end.is_some_and(|end| block[end] == b'\r');
            self.reader.consume(length);
            if self.bytes.len() > LONGEST || self.bytes.contains(&0) {
                return Err(failed(
                    "this is not a line of text; a table is CSV, TSV, space-separated or JSON Lines".into(),
                ));
            }
            if at_end && self.bytes.is_empty() {
                return Ok(None);
            }
            if at_end || end.is_some() {
                let legacy = |_| {
                    encoding_rs::WINDOWS_1252
                        .decode_without_bom_handling(&self.bytes)
                        .0
                        .into_owned()
                };
                return Ok(Some((
                    self.number,
                    str::from_utf8(&self.bytes).map_or_else(legacy, str::to_owned),
                )));
            }
        }
    }
}
