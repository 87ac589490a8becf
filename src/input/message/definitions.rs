//! The types of a schema, of ROS or of Protobuf.

use super::visitor::Value;

/// A message's own type, which comes first, and all that it uses.
#[derive(Debug, Default)]
pub(super) struct Definitions {
    pub structs: Vec<Vec<Field>>,
}

#[derive(Debug, Clone)]
pub(super) struct Field {
    pub name: String,
    pub element: Element,
    pub count: Count,
    /// Protobuf's number for it.
    pub number: u32,
    /// What it is when a Protobuf message leaves it out.
    pub unset: Unset,
}

#[derive(Debug, Clone)]
pub(super) enum Unset {
    Absent,
    Value(Value<'static>),
    /// A message with none of its fields set.
    Empty,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Element {
    Number(Number),
    Text,
    WideText,
    Bytes,
    /// Its place among the definitions.
    Struct(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Number {
    Bool,
    /// With its size in bytes.
    Signed(usize),
    Unsigned(usize),
    /// Protobuf's signed integer with its sign in the lowest bit.
    ZigZag(usize),
    /// Protobuf's integers that always take all their bytes.
    FixedSigned(usize),
    FixedUnsigned(usize),
    Single,
    Double,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Count {
    One,
    Fixed(usize),
    Variable,
}

impl Number {
    pub fn size(self) -> usize {
        match self {
            Self::Bool => 1,
            Self::Signed(size) | Self::Unsigned(size) | Self::ZigZag(size) => size,
            Self::FixedSigned(size) | Self::FixedUnsigned(size) => size,
            Self::Single => 4,
            Self::Double => 8,
        }
    }

    /// The number that is stored in the low bytes of `bits`.
    #[inline]
    pub fn value(self, bits: u64) -> Value<'static> {
        let spare = 64 - 8 * self.size();
        let unsigned = bits << spare >> spare;
        match self {
            Self::Bool => Value::Integer((bits != 0).into()),
            Self::Signed(_) | Self::FixedSigned(_) => {
                Value::Integer(((bits << spare) as i64 >> spare).into())
            }
            Self::Unsigned(_) | Self::FixedUnsigned(_) => Value::Integer(unsigned.into()),
            Self::ZigZag(_) => Value::Integer(i128::from(unsigned >> 1) ^ -i128::from(bits & 1)),
            Self::Single => Value::Float(f32::from_bits(bits as u32).into()),
            Self::Double => Value::Float(f64::from_bits(bits)),
        }
    }
}
