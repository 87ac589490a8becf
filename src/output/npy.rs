//! The header of NumPy's `.npy` format.
//!
//! `npyz` cannot write these. A file grows by a row with each set and has its header rewritten in
//! place, so the header's length must not depend on the number of rows. `npyz` allows for that
//! only with one or two axes, and it pads differently, whereas a job that is resumed or merged
//! needs the very bytes that its files were begun with.

use std::fmt::Write;

use crate::batch::DataType;

/// The magic string, and version 1.0 of the format.
const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
/// The numbers begin at a multiple of this many bytes.
const ALIGNMENT: usize = 64;
/// The digits of the largest `u64`, to which the length of the first axis is padded.
const FIRST_AXIS_WIDTH: usize = 20;
const BYTE_ORDER: char = if cfg!(target_endian = "big") {
    '>'
} else {
    '<'
};

/// The type of an array's numbers, as NumPy describes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct ElementType {
    /// `f` for floats, `i` and `u` for integers, `b` for booleans, and `U` for text.
    pub letter: char,
    /// The size of one number.
    pub bytes: usize,
}

impl ElementType {
    pub const BOOL: Self = Self::new('b', 1);
    pub const U8: Self = Self::new('u', 1);
    pub const I64: Self = Self::new('i', 8);
    pub const F16: Self = Self::new('f', 2);
    pub const F32: Self = Self::new('f', 4);
    pub const F64: Self = Self::new('f', 8);

    const TEXT_LETTER: char = 'U';

    /// Text of up to this many characters, each of which takes 32 bits.
    pub const fn text(characters: usize) -> Self {
        Self::new(Self::TEXT_LETTER, characters * size_of::<char>())
    }

    pub const fn new(letter: char, bytes: usize) -> Self {
        Self { letter, bytes }
    }

    /// As in `float32`.
    pub fn numpy_name(self) -> String {
        let kind = match self.letter {
            'b' => return "bool".to_owned(),
            Self::TEXT_LETTER => return format!("U{}", self.bytes / size_of::<char>()),
            'f' => "float",
            'i' => "int",
            _ => "uint",
        };
        format!("{kind}{}", 8 * self.bytes)
    }
}

impl From<DataType> for ElementType {
    fn from(data_type: DataType) -> Self {
        match data_type {
            DataType::F32 => Self::F32,
            DataType::F16 => Self::F16,
            DataType::U8 => Self::U8,
            DataType::I8 => Self::new('i', 1),
            DataType::U16 => Self::new('u', 2),
        }
    }
}

/// The start of a file that holds an array in C order, in this machine's byte order.
///
/// Its length does not depend on the length of the first axis.
pub(super) fn header(element: ElementType, shape: &[usize]) -> Vec<u8> {
    let mut axes = String::new();
    for (axis, length) in shape.iter().enumerate() {
        let written = if axis == 0 {
            write!(axes, "{length:FIRST_AXIS_WIDTH$},")
        } else {
            write!(axes, " {length},")
        };
        written.expect("a string takes every write");
    }
    let ElementType { letter, bytes } = element;
    let size = match letter {
        ElementType::TEXT_LETTER => bytes / size_of::<char>(),
        _ => bytes,
    };
    let dictionary = format!(
        "{{'descr': '{BYTE_ORDER}{letter}{size}', 'fortran_order': False, 'shape': ({axes}), }}"
    );

    // The dictionary comes after its own length, and is followed by spaces and a newline.
    let prefix_length = MAGIC.len() + size_of::<u16>();
    let total_length = (prefix_length + dictionary.len() + 1).next_multiple_of(ALIGNMENT);
    let text_length = (total_length - prefix_length) as u16;

    let mut header = Vec::with_capacity(total_length);
    header.extend_from_slice(MAGIC);
    header.extend_from_slice(&text_length.to_le_bytes());
    header.extend_from_slice(dictionary.as_bytes());
    header.resize(total_length - 1, b' ');
    header.push(b'\n');
    header
}
