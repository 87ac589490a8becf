//! Finding the files that hold an ONNX model's weights.
//!
//! ONNX Runtime does not tell which it has read. A library for protocol buffers would load the
//! whole model, of up to 2 GiB, to get at a few names. So this walks its fields, and seeks past all
//! that cannot hold one. Their numbers are those of `onnx.proto`.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use crate::error::shown;
use crate::input::folder_of;

/// Every model begins with the field `ir_version`, which has this tag.
const FIRST_TAG: u64 = 0x08;
/// The libraries for protocol buffers refuse messages that are nested deeper.
const MAX_DEPTH: usize = 100;
/// No path is longer.
const MAX_TEXT_BYTES: u64 = 4096;

// How a field's value is stored.
const VARINT: u64 = 0;
const EIGHT_BYTES: u64 = 1;
const WITH_LENGTH: u64 = 2;
const FOUR_BYTES: u64 = 5;

// The fields of an entry of a tensor's `external_data`.
const KEY: u64 = 1;
const VALUE: u64 = 2;

/// The messages that lie on the way from a model to the name of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Message {
    Model,
    Function,
    Graph,
    Node,
    Attribute,
    SparseTensor,
    Tensor,
    ExternalData,
}

impl Message {
    /// What one of its fields holds, if that is on the way.
    fn inner(self, field: u64) -> Option<Self> {
        Some(match (self, field) {
            (Self::Model, 25) => Self::Function,
            (Self::Model, 7) | (Self::Attribute, 6 | 11) => Self::Graph,
            (Self::Graph, 1) | (Self::Function, 7) => Self::Node,
            (Self::Node, 5) | (Self::Function, 11) => Self::Attribute,
            (Self::Graph, 15) | (Self::Attribute, 22 | 23) => Self::SparseTensor,
            (Self::Graph, 5) | (Self::Attribute, 5 | 10) => Self::Tensor,
            (Self::SparseTensor, 1 | 2) => Self::Tensor,
            (Self::Tensor, 13) => Self::ExternalData,
            _ => return None,
        })
    }
}

/// The files that a model's weights are in, in the order of their names. `None` if it is no model.
pub(super) fn weight_files(model: &Path) -> Option<Vec<PathBuf>> {
    if !model.is_file() {
        return None;
    }
    match locations(model) {
        Ok(names) => Some(names?.iter().map(|it| folder_of(model).join(it)).collect()),
        Err(error) => {
            log::debug!("{}: is not taken for a model: {error}", shown(model));
            None
        }
    }
}

fn locations(model: &Path) -> io::Result<Option<BTreeSet<String>>> {
    let file = File::open(model)?;
    let length = file.metadata()?.len();
    let mut walk = Walk {
        reader: BufReader::new(file),
        position: 0,
        locations: BTreeSet::new(),
    };
    if walk.varint()? != FIRST_TAG {
        return Ok(None);
    }
    let _ir_version = walk.varint()?;
    walk.fields(Message::Model, length, 0)?;
    Ok(Some(walk.locations))
}

struct Walk {
    reader: BufReader<File>,
    position: u64,
    locations: BTreeSet<String>,
}

impl Walk {
    /// Goes through the fields of a message that ends at the position `end`.
    fn fields(&mut self, message: Message, end: u64, depth: usize) -> io::Result<()> {
        if depth > MAX_DEPTH {
            return Err(io::Error::other("it is nested too deeply"));
        }
        let is_entry = message == Message::ExternalData;
        let mut key = String::new();
        let mut value = String::new();

        while self.position < end {
            let tag = self.varint()?;
            let field = tag >> 3;
            let length = self.begin_value(tag & 7)?;
            if length > end.saturating_sub(self.position) {
                return Err(io::Error::other("a field is longer than its message"));
            }
            match message.inner(field) {
                Some(inner) => self.fields(inner, self.position + length, depth + 1)?,
                None if is_entry && field == KEY => key = self.text(length)?,
                None if is_entry && field == VALUE => value = self.text(length)?,
                None => self.skip(length)?,
            }
        }
        if key == "location" {
            self.locations.insert(value);
        }
        Ok(())
    }

    /// Reads as far as it takes to know how many bytes of a value are left, and gives that number.
    fn begin_value(&mut self, wire_type: u64) -> io::Result<u64> {
        match wire_type {
            VARINT => self.varint().map(|_| 0),
            EIGHT_BYTES => Ok(8),
            WITH_LENGTH => self.varint(),
            FOUR_BYTES => Ok(4),
            _ => Err(io::Error::other("a field is of an unknown type")),
        }
    }

    /// A number with seven bits in each byte, lowest first. The eighth says that more follow.
    fn varint(&mut self) -> io::Result<u64> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let mut byte = [0];
            self.reader.read_exact(&mut byte)?;
            self.position += 1;
            number |= u64::from(byte[0] & 0x7f) << shift;
            if byte[0] & 0x80 == 0 {
                return Ok(number);
            }
        }
        Err(io::Error::other("a number is too long"))
    }

    fn text(&mut self, length: u64) -> io::Result<String> {
        let kept = length.min(MAX_TEXT_BYTES);
        let mut bytes = vec![0; kept as usize];
        self.reader.read_exact(&mut bytes)?;
        self.position += kept;
        self.skip(length - kept)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn skip(&mut self, length: u64) -> io::Result<()> {
        self.position += length;
        self.reader.seek_relative(length as i64)
    }
}
