//! What a model gives for one set.

use std::sync::Arc;

use half::f16;
use ort::value::TensorElementType;

use crate::Size;
use crate::batch::Mapping;

/// The type of a tensor's numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Number {
    /// A float of this many bytes.
    Float(usize),
    /// A signed integer of this many bytes.
    Signed(usize),
    /// An unsigned integer of this many bytes.
    Unsigned(usize),
    /// A byte that is 0 or 1.
    Bool,
}

/// Evaluates an expression with `$type` standing for the Rust type of a [`Number`].
macro_rules! with_type {
    ($number:expr, $type:ident => $body:expr) => {
        with_type!($number, $type, $body, Float(2) => half::f16, Float(4) => f32, Float(_) => f64, Bool => bool,
            Signed(1) => i8, Signed(2) => i16, Signed(4) => i32, Signed(_) => i64,
            Unsigned(1) => u8, Unsigned(2) => u16, Unsigned(4) => u32, Unsigned(_) => u64)
    };
    ($number:expr, $type:ident, $body:expr, $($variant:ident $(($bytes:pat))? => $rust:ty),*) => {
        match $number {
            $(Number::$variant $(($bytes))? => {
                type $type = $rust;
                $body
            })*
        }
    };
}
pub(super) use with_type;

impl Number {
    pub(super) fn of(element: TensorElementType) -> Option<Self> {
        use ort::value::IntoTensorElementType;
        let sized =
            [8, 4, 2, 1].into_iter().flat_map(|bytes| [Self::Float, Self::Signed, Self::Unsigned].map(|n| n(bytes)));
        sized.chain([Self::Bool]).find(|&number| with_type!(number, T => T::into_tensor_element_type()) == element)
    }

    /// The bytes of one number.
    pub fn bytes(self) -> usize {
        with_type!(self, T => size_of::<T>())
    }

    /// Reads numbers of this type in this machine's byte order. Integers past 2^53 are rounded.
    pub fn read(self, bytes: &[u8]) -> impl ExactSizeIterator<Item = f64> {
        use bytemuck::pod_read_unaligned as read;
        bytes.chunks_exact(self.bytes()).map(move |bytes| match self {
            Self::Float(2) => read::<f16>(bytes).into(),
            Self::Float(4) => read::<f32>(bytes).into(),
            Self::Float(_) => read::<f64>(bytes),
            Self::Signed(1) => read::<i8>(bytes).into(),
            Self::Signed(2) => read::<i16>(bytes).into(),
            Self::Signed(4) => read::<i32>(bytes).into(),
            Self::Signed(_) => read::<i64>(bytes) as f64,
            Self::Unsigned(1) | Self::Bool => bytes[0].into(),
            Self::Unsigned(2) => read::<u16>(bytes).into(),
            Self::Unsigned(4) => read::<u32>(bytes).into(),
            Self::Unsigned(_) => read::<u64>(bytes) as f64,
        })
    }

    /// Writes a number as this type, rounded and brought into its range.
    pub(super) fn write(self, value: f64, out: &mut [u8]) {
        let whole = value.round();
        match self {
            Self::Float(2) => out.copy_from_slice(&f16::from_f64(value).to_ne_bytes()),
            Self::Float(4) => out.copy_from_slice(&(value as f32).to_ne_bytes()),
            Self::Float(_) => out.copy_from_slice(&value.to_ne_bytes()),
            Self::Signed(1) => out.copy_from_slice(&(whole as i8).to_ne_bytes()),
            Self::Signed(2) => out.copy_from_slice(&(whole as i16).to_ne_bytes()),
            Self::Signed(4) => out.copy_from_slice(&(whole as i32).to_ne_bytes()),
            Self::Signed(_) => out.copy_from_slice(&(whole as i64).to_ne_bytes()),
            Self::Unsigned(1) => out[0] = whole as u8,
            Self::Unsigned(2) => out.copy_from_slice(&(whole as u16).to_ne_bytes()),
            Self::Unsigned(4) => out.copy_from_slice(&(whole as u32).to_ne_bytes()),
            Self::Unsigned(_) => out.copy_from_slice(&(whole as u64).to_ne_bytes()),
            Self::Bool => out[0] = u8::from(value != 0.0),
        }
    }
}

/// NumPy's name, such as `float32`.
impl std::fmt::Display for Number {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kind = match self {
            Self::Float(_) => "float",
            Self::Signed(_) => "int",
            Self::Unsigned(_) => "uint",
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
        self.number.read(&self.bytes[row * length..][..length]).map(|value| value as f32).collect()
    }
}

/// A model's outputs for one set.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Prediction {
    /// In the model's order. Where cameras are the batch, the first axis counts them. If a model has to be run several
    /// times for a set, an output without that axis is there once for each run, as `name.0`, `name.1` and so on.
    pub outputs: Vec<Output>,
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
    pub(super) fn label(&self, class: usize) -> Option<String> {
        self.names.get(class).filter(|name| !name.is_empty()).cloned()
    }

    pub(super) fn batched(&self) -> impl Iterator<Item = &Output> + Clone {
        self.batched.iter().map(|&index| &self.outputs[index])
    }

    /// The outputs' names and shapes, for errors.
    pub(super) fn shapes(&self) -> String {
        self.outputs.iter().map(|output| format!("{} {:?}", output.name, output.shape)).collect::<Vec<_>>().join(", ")
    }
}
