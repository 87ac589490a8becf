//! An output that is written as it comes: standard output, a pipe or a device.

use std::fmt;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use crate::Result;
use crate::output::Destination;
use crate::output::errors::write_error;

pub(super) struct PipeOutput {
    name: PathBuf,
    writer: BufWriter<Box<dyn Write + Send>>,
    flushes_each_set: bool,
}

impl PipeOutput {
    pub fn open(name: PathBuf) -> Result<Self> {
        let writer = Destination::new(&name, false, [])?.writer()?;
        Ok(Self {
            name,
            writer: BufWriter::new(writer),
            flushes_each_set: false,
        })
    }

    /// For a reader that is waiting for each set.
    pub fn flush_after_each_set(&mut self) {
        self.flushes_each_set = true;
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.writer
            .write_all(bytes)
            .map_err(|error| write_error(&self.name, error))
    }

    pub fn end_set(&mut self) -> Result<()> {
        if self.flushes_each_set {
            self.flush()?;
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        self.writer
            .flush()
            .map_err(|error| write_error(&self.name, error))
    }
}

impl fmt::Debug for PipeOutput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PipeOutput")
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}
