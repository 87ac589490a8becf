//! What a model gives for one set.

use std::sync::Arc;

use half::f16;
use ort::value::TensorElementType;

use crate::Size;
use crate::batch::{DataType, Mapping};

/// The type of a tensor's numbers.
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

/// Evaluates an expression with `$type` standing for the Rust type of a [`Number`].
macro_rules! with_type {
    ($number:expr, $type:ident => $body:expr) => {
        with_type!($number, $type, $body, F16 => half::f16, F32 => f32, F64 => f64, Bool => bool,
            I8 => i8, I16 => i16, I32 => i32, I64 => i64,
            U8 => u8, U16 => u16, U32 => u32, U64 => u64)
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
    const ALL: [Self; 12] = {
        use Number::*;
        [F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64, Bool]
    };

    /// The type that NumPy, and [`Display`](std::fmt::Display), give this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|number| number.to_string() == name)
    }

    pub(super) fn of(element: TensorElementType) -> Option<Self> {
        use ort::value::IntoTensorElementType;
        Self::ALL
            .into_iter()
            .find(|&number| with_type!(number, T => T::into_tensor_element_type()) == element)
    }

    /// The bytes of one number.
    pub fn bytes(self) -> usize {
        with_type!(self, T => size_of::<T>())
    }

    /// Reads numbers of this type in this machine's byte order. Integers past 2^53 are rounded.
    pub fn read(self, bytes: &[u8]) -> impl ExactSizeIterator<Item = f64> {
        use bytemuck::pod_read_unaligned as read;
        bytes
            .chunks_exact(self.bytes())
            .map(move |bytes| match self {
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
        }
    }
}

/// NumPy's name, such as `float32`.
impl std::fmt::Display for Number {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kind = match self {
            Self::F16 | Self::F32 | Self::F64 => "float",
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => "int",
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => "uint",
            Self::Bool => return f.write_str("bool"),
        };
        write!(f, "{kind}{}", 8 * self.bytes())
    }
}

/// One of a model's outputs, in host memory.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// The model's name for it.
    pub name: String,
    /// The lengths of its axes.
    pub shape: Vec<usize>,
    /// The type of its numbers.
    pub number: Number,
    /// The numbers in C order, in this machine's byte order.
    pub bytes: Vec<u8>,
}

impl Output {
    /// The numbers as floats, in C order.
    pub fn values(&self) -> impl ExactSizeIterator<Item = f64> {
        self.number.read(&self.bytes)
    }

    /// The numbers of one step along the first axis.
    pub(super) fn row(&self, row: usize) -> Vec<f32> {
        let length = self.bytes.len() / self.shape[0];
        self.number
            .read(&self.bytes[row * length..][..length])
            .map(|value| value as f32)
            .collect()
    }
}

/// A model's outputs for one set.
#[derive(Debug, Clone)]
pub struct Prediction {
    pub(super) outputs: Vec<Output>,
    /// The outputs that have a row for each subject.
    pub(super) batched: Vec<usize>,
    /// What each step along an output's first axis is about.
    pub(super) subjects: Vec<Subject>,
    /// The size of the batch's pictures.
    pub(super) size: Size,
    pub(super) names: Arc<[String]>,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Subject {
    /// An input's number, and where its picture was, unless it was missing.
    Camera(usize, Option<Mapping>),
    /// All inputs together.
    Set,
}

impl Prediction {
    /// In the model's order. Where cameras are the batch, the first axis counts them. If a model has to be run several
    /// times for a set, an output without that axis is there once for each run, as `name.0`, `name.1` and so on.
    pub fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    /// The same, not copied.
    pub fn into_outputs(self) -> Vec<Output> {
        self.outputs
    }

    pub(super) fn label(&self, class: usize) -> Option<String> {
        self.names
            .get(class)
            .filter(|name| !name.is_empty())
            .cloned()
    }

    pub(super) fn batched(&self) -> impl Iterator<Item = &Output> + Clone {
        self.batched.iter().map(|&index| &self.outputs[index])
    }

    /// The outputs' names and shapes, for errors.
    pub(super) fn shapes(&self) -> String {
        self.outputs
            .iter()
            .map(|output| format!("{} {:?}", output.name, output.shape))
            .collect::<Vec<_>>()
            .join(", ")
    }
}
