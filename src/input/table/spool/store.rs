//! A spool's bytes: in memory while they are few, and else in a temporary file that has no name.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;

use crate::error::shown;
use crate::input::table::positioned::read_exact_at;
use crate::{Error, ErrorKind, Result};

const MAX_BYTES_IN_MEMORY: usize = 1 << 20;

/// The first bytes are in the file, and the rest in memory. No piece is partly in each.
#[derive(Default)]
pub(super) struct Store {
    file: Option<File>,
    bytes_in_file: u64,
    latest: Vec<u8>,
}

impl Store {
    pub fn len(&self) -> u64 {
        self.bytes_in_file + self.latest.len() as u64
    }

    pub fn append(&mut self, piece: &[u8]) -> Result<()> {
        if self.latest.len() + piece.len() > MAX_BYTES_IN_MEMORY {
            self.move_to_file().map_err(failure)?;
        }
        self.latest.extend_from_slice(piece);
        Ok(())
    }

    fn move_to_file(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                log::debug!("the spool has outgrown memory, and goes on in a temporary file");
                self.file.insert(tempfile::tempfile()?)
            }
        };
        file.write_all(&self.latest)?;
        self.bytes_in_file = self.len();
        self.latest.clear();
        Ok(())
    }

    /// Makes `bytes` a copy of a piece that was appended.
    pub fn read(&self, piece: Range<u64>, bytes: &mut Vec<u8>) -> Result<()> {
        let length = (piece.end - piece.start) as usize;
        bytes.resize(length, 0);
        if let Some(file) = &self.file
            && piece.start < self.bytes_in_file
        {
            return read_exact_at(file, bytes, piece.start).map_err(failure);
        }
        let start = (piece.start - self.bytes_in_file) as usize;
        bytes.copy_from_slice(&self.latest[start..][..length]);
        Ok(())
    }
}

fn failure(error: io::Error) -> Error {
    let message = format!(
        "its rows cannot be kept in a temporary file in {}: {error}; set TMPDIR to a folder that \
         has room",
        shown(&std::env::temp_dir())
    );
    Error::new(ErrorKind::Input, message)
}
