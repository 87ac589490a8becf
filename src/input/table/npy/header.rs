//! The header of a `.npy` file: a Python dictionary that gives the array's type, order and shape.
//!
//! Its three values are picked out by their keys. A general parser of Python literals takes time
//! that doubles with each level of nesting, so a header of a hundred bytes could hang it.

use std::fs::File;
use std::io::Read;

use crate::Result;
use crate::input::table::{TableFile, TimeUnit, ValueType};

const MAGIC: &[u8] = b"\x93NUMPY";

/// Far more than the header of an array of plain numbers takes.
const MAX_HEADER_BYTES: u64 = 1 << 16;

pub(super) struct Header {
    /// Where in the file the items begin.
    pub data_start: u64,
    pub item_type: ItemType,
    /// Whether the first axis varies fastest, and not the last.
    pub fortran_order: bool,
    pub shape: Vec<u64>,
}

impl Header {
    pub fn read(table: &TableFile, file: &File) -> Result<Self> {
        let mut bytes = Vec::new();
        file.take(MAX_HEADER_BYTES)
            .read_to_end(&mut bytes)
            .map_err(|error| table.io_error("cannot be read", error))?;

        let malformed = || table.error("not an array that numpy.save wrote");
        let (dictionary, data_start) = find_dictionary(&bytes).ok_or_else(malformed)?;
        let shape = parse_shape(dictionary).ok_or_else(malformed)?;
        let type_code = parse_type_code(dictionary).ok_or_else(malformed)?;
        let fortran_order = after_key(dictionary, "fortran_order").ok_or_else(malformed)?;

        let Some(item_type) = ItemType::parse(type_code) else {
            let cure = cure_for_type(type_code, table.is_side_file);
            return Err(table.error(format!("its items are not plain numbers; {cure}")));
        };
        Ok(Self {
            data_start: data_start as u64,
            item_type,
            fortran_order: fortran_order.starts_with('T'),
            shape,
        })
    }
}

/// How to save an array of another type so that it is read, and loses nothing.
fn cure_for_type(code: &str, holds_times: bool) -> &'static str {
    match code.as_bytes() {
        // A record's type is a list of fields, which has no byte order in front.
        [b'(', ..] if holds_times => "save the field of times alone",
        [b'(', ..] => "save it through numpy.lib.recfunctions.structured_to_unstructured",
        [_, b'M', ..] => "save it with .astype('datetime64[ns]')",
        [_, b'm', ..] => "save it with .astype('timedelta64[ns]')",
        [_, b'c', ..] => "save it as numpy.stack([a.real, a.imag], -1)",
        _ if holds_times => {
            "save dates with .astype('datetime64[ns]'), and numbers with .astype('float64')"
        }
        _ => "save it with .astype('float64')",
    }
}

/// The text of the dictionary, and where it ends.
fn find_dictionary(bytes: &[u8]) -> Option<(&str, usize)> {
    // The major and minor version follow the magic, and then the dictionary's length, which takes
    // two bytes in version 1 and four in later ones.
    let (length, rest) = match bytes.strip_prefix(MAGIC)? {
        [1, _, rest @ ..] => {
            let (length, rest) = rest.split_first_chunk()?;
            (usize::from(u16::from_le_bytes(*length)), rest)
        }
        [2 | 3, _, rest @ ..] => {
            let (length, rest) = rest.split_first_chunk()?;
            (u32::from_le_bytes(*length) as usize, rest)
        }
        _ => return None,
    };

    let (dictionary, data) = rest.split_at_checked(length)?;
    Some((str::from_utf8(dictionary).ok()?, bytes.len() - data.len()))
}

/// The rest of the dictionary, from the value of `key` on.
fn after_key<'a>(dictionary: &'a str, key: &str) -> Option<&'a str> {
    let (_, rest) = dictionary.split_once(key)?;
    let (_, value) = rest.split_once(':')?;
    Some(value.trim_start())
}

/// Reads `'shape': (200, 3)`. A tuple of one ends with a comma.
fn parse_shape(dictionary: &str) -> Option<Vec<u64>> {
    let tuple = after_key(dictionary, "shape")?.strip_prefix('(')?;
    let (sides, _) = tuple.split_once(')')?;
    sides
        .split(',')
        .map(str::trim)
        .filter(|side| !side.is_empty())
        .map(|side| side.parse().ok())
        .collect()
}

/// The text between the quotes in `'descr': '<f4'`.
fn parse_type_code(dictionary: &str) -> Option<&str> {
    let after_quote = after_key(dictionary, "descr")?.get(1..)?;
    after_quote.split(['\'', '"']).next()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum NumberKind {
    Float,
    Signed,
    /// Booleans too, which are 0 or 1.
    Unsigned,
}

/// How one number of an array is stored.
#[derive(Debug, Clone, Copy)]
pub(super) struct ItemType {
    kind: NumberKind,
    pub value_type: ValueType,
    /// In bytes.
    pub size: usize,
    big_endian: bool,
    /// What it counts, if it is a `datetime64` or a `timedelta64`.
    pub time_unit: Option<TimeUnit>,
}

impl ItemType {
    /// Reads a code such as `<f4` or `<M8[ns]`, which gives the byte order, the kind, the size and
    /// any unit of time.
    fn parse(code: &str) -> Option<Self> {
        let (code, time_unit) = match code.split_once('[') {
            Some((code, "m]")) => (code, Some(TimeUnit::Minutes)),
            Some((code, "h]")) => (code, Some(TimeUnit::Hours)),
            Some((code, "D]")) => (code, Some(TimeUnit::Days)),
            Some((code, unit)) => (code, Some(unit.strip_suffix(']')?.parse().ok()?)),
            None => (code, None),
        };
        let &[order, kind, size] = code.as_bytes() else {
            return None;
        };
        let value_type = match (kind, size) {
            (b'f', b'2') => ValueType::F16,
            (b'f', b'4') => ValueType::F32,
            (b'f', b'8') => ValueType::F64,
            (b'i', b'1') => ValueType::I8,
            (b'i', b'2') => ValueType::I16,
            (b'i', b'4') => ValueType::I32,
            (b'i', b'8') => ValueType::I64,
            (b'b', b'1') => ValueType::Bool,
            (b'u', b'1') => ValueType::U8,
            (b'u', b'2') => ValueType::U16,
            (b'u', b'4') => ValueType::U32,
            (b'u', b'8') => ValueType::U64,
            (b'M' | b'm', b'8') if time_unit.is_some() => ValueType::I64,
            _ => return None,
        };
        let kind = match kind {
            b'f' => NumberKind::Float,
            b'u' | b'b' => NumberKind::Unsigned,
            _ => NumberKind::Signed,
        };
        Some(Self {
            kind,
            value_type,
            time_unit,
            size: usize::from(size - b'0'),
            big_endian: order == b'>',
        })
    }

    pub fn is_float(self) -> bool {
        self.kind == NumberKind::Float
    }

    /// Whether a 32-bit float holds every item exactly. It holds integers of up to 24 bits.
    pub fn fits_single_precision(self) -> bool {
        let max_size = if self.is_float() { 4 } else { 2 };
        self.size <= max_size
    }

    /// Whether it holds integers that a 64-bit float does not.
    pub fn has_large_integers(self) -> bool {
        matches!(self.value_type, ValueType::I64 | ValueType::U64)
    }

    /// The item with these bytes, which must be an integer.
    #[inline]
    pub fn integer(self, bytes: &[u8]) -> i128 {
        match self.kind {
            NumberKind::Signed => self.sign_extend(self.bits(bytes)).into(),
            _ => self.bits(bytes).into(),
        }
    }

    /// The item with these bytes, as the nearest 64-bit float.
    #[inline]
    pub fn number(self, bytes: &[u8]) -> f64 {
        let bits = self.bits(bytes);
        match (self.kind, self.size) {
            (NumberKind::Float, 2) => half::f16::from_bits(bits as u16).into(),
            (NumberKind::Float, 4) => f32::from_bits(bits as u32).into(),
            (NumberKind::Float, _) => f64::from_bits(bits),
            (NumberKind::Signed, _) => self.sign_extend(bits) as f64,
            (NumberKind::Unsigned, _) => bits as f64,
        }
    }

    /// The item with these bytes in decimal, which keeps every digit of a 64-bit integer.
    pub fn text(self, bytes: &[u8]) -> String {
        match self.kind {
            NumberKind::Float => self.number(bytes).to_string(),
            NumberKind::Signed | NumberKind::Unsigned => self.integer(bytes).to_string(),
        }
    }

    #[inline]
    fn bits(self, bytes: &[u8]) -> u64 {
        let append = |bits: u64, &byte: &u8| (bits << 8) | u64::from(byte);
        if self.big_endian {
            bytes.iter().fold(0, append)
        } else {
            bytes.iter().rev().fold(0, append)
        }
    }

    #[inline]
    fn sign_extend(self, bits: u64) -> i64 {
        let unused_bits = 64 - 8 * self.size;
        (bits << unused_bits) as i64 >> unused_bits
    }
}
