//! The types of number that a model takes and gives.

use half::f16;
use ort::value::{IntoTensorElementType, TensorElementType};

use crate::Choice;
use crate::batch::DataType;
use crate::choice::named_choices;

/// The type of a tensor's numbers.
///
/// It is parsed from and displayed as NumPy's name for it, such as `float32`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Number {
    /// A 16-bit float.
    F16,
    /// A 32-bit float.
    F32,
    /// A 64-bit float.
    F64,
    /// An 8-bit signed integer.
    I8,
    /// A 16-bit signed integer.
    I16,
    /// A 32-bit signed integer.
    I32,
    /// A 64-bit signed integer.
    I64,
    /// An 8-bit unsigned integer.
    U8,
    /// A 16-bit unsigned integer.
    U16,
    /// A 32-bit unsigned integer.
    U32,
    /// A 64-bit unsigned integer.
    U64,
    /// A byte that is 0 or 1.
    Bool,
}

named_choices!(Number, "type of number", {
    "float16" => Number::F16,
    "float32" => Number::F32,
    "float64" => Number::F64,
    "int8" => Number::I8,
    "int16" => Number::I16,
    "int32" => Number::I32,
    "int64" => Number::I64,
    "uint8" => Number::U8,
    "uint16" => Number::U16,
    "uint32" => Number::U32,
    "uint64" => Number::U64,
    "bool" => Number::Bool,
});

/// Evaluates an expression with `$type` standing for the Rust type of a [`Number`].
macro_rules! with_type {
    ($number:expr, $type:ident => $body:expr) => {
        with_type!($number, $type, $body,
            F16 => half::f16, F32 => f32, F64 => f64,
            I8 => i8, I16 => i16, I32 => i32, I64 => i64,
            U8 => u8, U16 => u16, U32 => u32, U64 => u64,
            Bool => bool)
    };
    ($number:expr, $type:ident, $body:expr, $($variant:ident => $rust:ty),*) => {
        match $number {
            $(Number::$variant => {
                type $type = $rust;
                $body
            })*
        }
    };
}
pub(super) use with_type;

impl Number {
    /// The type that NumPy, and [`Display`](std::fmt::Display), give this name.
    pub fn named(name: &str) -> Option<Self> {
        name.parse().ok()
    }

    /// The type that ONNX Runtime means, unless that is another, such as a string.
    pub(super) fn from_onnx(element_type: TensorElementType) -> Option<Self> {
        let mut all = Self::NAMES.iter().map(|(_, number)| *number);
        all.find(|&number| with_type!(number, T => T::into_tensor_element_type()) == element_type)
    }

    /// The bytes of one number.
    pub fn bytes(self) -> usize {
        with_type!(self, T => size_of::<T>())
    }

    /// Reads numbers of this type in this machine's byte order. Integers past 2^53 are rounded.
    pub fn read(self, bytes: &[u8]) -> impl ExactSizeIterator<Item = f64> {
        use bytemuck::pod_read_unaligned as read;

        let numbers = bytes.chunks_exact(self.bytes());
        numbers.map(move |bytes| match self {
            Self::F16 => read::<f16>(bytes).into(),
            Self::F32 => read::<f32>(bytes).into(),
            Self::F64 => read::<f64>(bytes),
            Self::I8 => read::<i8>(bytes).into(),
            Self::I16 => read::<i16>(bytes).into(),
            Self::I32 => read::<i32>(bytes).into(),
            Self::I64 => read::<i64>(bytes) as f64,
            Self::U8 | Self::Bool => bytes[0].into(),
            Self::U16 => read::<u16>(bytes).into(),
            Self::U32 => read::<u32>(bytes).into(),
            Self::U64 => read::<u64>(bytes) as f64,
        })
    }

    /// Writes a number as this type, rounded and brought into its range.
    pub(super) fn write(self, value: f64, out: &mut [u8]) {
        // A cast from a float stops at the ends of the integer's range.
        let whole = value.round();
        match self {
            Self::F16 => out.copy_from_slice(&f16::from_f64(value).to_ne_bytes()),
            Self::F32 => out.copy_from_slice(&(value as f32).to_ne_bytes()),
            Self::F64 => out.copy_from_slice(&value.to_ne_bytes()),
            Self::I8 => out.copy_from_slice(&(whole as i8).to_ne_bytes()),
            Self::I16 => out.copy_from_slice(&(whole as i16).to_ne_bytes()),
            Self::I32 => out.copy_from_slice(&(whole as i32).to_ne_bytes()),
            Self::I64 => out.copy_from_slice(&(whole as i64).to_ne_bytes()),
            Self::U8 => out[0] = whole as u8,
            Self::U16 => out.copy_from_slice(&(whole as u16).to_ne_bytes()),
            Self::U32 => out.copy_from_slice(&(whole as u32).to_ne_bytes()),
            Self::U64 => out.copy_from_slice(&(whole as u64).to_ne_bytes()),
            Self::Bool => out[0] = u8::from(value != 0.0),
        }
    }
}

impl From<DataType> for Number {
    fn from(data_type: DataType) -> Self {
        match data_type {
            DataType::F32 => Self::F32,
            DataType::F16 => Self::F16,
            DataType::U8 => Self::U8,
            DataType::I8 => Self::I8,
            DataType::U16 => Self::U16,
        }
    }
}
