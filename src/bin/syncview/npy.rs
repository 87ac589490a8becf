//! Writing `.npy` files a row at a time.

use std::io::{BufWriter, Write};

use syncview::{Destination, Result};

/// A file that is written through a buffer.
pub struct Output {
    writer: BufWriter<Box<dyn Write + Send>>,
    destination: Destination,
}

impl Output {
    pub fn new(destination: Destination) -> Result<Self> {
        Ok(Self { writer: BufWriter::new(destination.writer()?), destination })
    }

    pub fn write(&mut self, write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<()> {
        write(&mut self.writer).map_err(|error| self.destination.failed(&error))
    }

    /// Flushes it, and gives it its name if it lacks that.
    pub fn publish(&mut self) -> Result<()> {
        self.write(|out| out.flush()).and_then(|()| self.destination.publish())
    }

    /// Returns the destination, which has everything and lacks only its name.
    pub fn close(mut self) -> Result<Destination> {
        self.write(|out| out.flush()).map(|()| self.destination)
    }
}

/// The start of a file with NumPy's letter for the type and the bytes of one number. The first axis is padded, so that
/// the header's length does not depend on it.
pub fn header((letter, bytes): (char, usize), shape: &[usize]) -> Vec<u8> {
    let order = if cfg!(target_endian = "big") { '>' } else { '<' };
    let side = |(axis, side): (usize, &usize)| if axis == 0 { format!("{side:20},") } else { format!(" {side},") };
    let sides: String = shape.iter().enumerate().map(side).collect();
    let text = format!("{{'descr': '{order}{letter}{bytes}', 'fortran_order': False, 'shape': ({sides}), }}");
    let length = (text.len() + 11).next_multiple_of(64) - 10;
    [b"\x93NUMPY\x01\x00".as_slice(), &(length as u16).to_le_bytes(), format!("{text:0$}\n", length - 1).as_bytes()]
        .concat()
}

/// An array whose first axis grows.
pub struct Array {
    output: Output,
    /// NumPy's letter for the type, and the bytes of one number.
    kind: (char, usize),
    row: Vec<usize>,
    rows: usize,
}

impl Array {
    pub fn new(destination: Destination, kind: (char, usize), row: Vec<usize>) -> Result<Self> {
        let mut this = Self { output: Output::new(destination)?, kind, row, rows: 0 };
        let header = this.header();
        this.output.write(|out| out.write_all(&header)).map(|()| this)
    }

    fn header(&self) -> Vec<u8> {
        header(self.kind, &[&[self.rows], &self.row[..]].concat())
    }

    pub fn push(&mut self, row: &[u8]) -> Result<()> {
        self.rows += 1;
        self.output.write(|out| out.write_all(row))
    }

    pub fn close(self) -> Result<Destination> {
        let (header, destination) = (self.header(), self.output.close()?);
        destination.rewrite_start(&header).map(|()| destination)
    }
}
