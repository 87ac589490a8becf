//! The type of a batch's numbers, and how a picture's values become such numbers.

use std::str::FromStr;

use super::options::{NEUTRAL_MEAN, NEUTRAL_STD};
use super::{BatchOptions, Channels};
use crate::choice::named_choices;
use crate::{Error, Result, Setting};

/// The type of a batch's numbers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DataType {
    /// 32-bit floats.
    #[default]
    F32,
    /// 16-bit floats.
    F16,
    /// Bytes from 0 to 255.
    U8,
    /// Bytes from -128 to 127.
    I8,
    /// Integers from 0 to 65535.
    U16,
}

named_choices!(DataType, "data type", {
    "f32" => DataType::F32,
    "f16" => DataType::F16,
    "u8" => DataType::U8,
    "i8" => DataType::I8,
    "u16" => DataType::U16,
});

impl DataType {
    /// The bytes of one number.
    pub fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F16 | Self::U16 => 2,
            Self::U8 | Self::I8 => 1,
        }
    }

    fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F16)
    }

    /// The numbers for black and for white.
    fn black_and_white(self) -> [f32; 2] {
        match self {
            Self::F32 | Self::F16 => [0.0, 1.0],
            Self::U8 => [u8::MIN, u8::MAX].map(f32::from),
            Self::I8 => [i8::MIN, i8::MAX].map(f32::from),
            Self::U16 => [u16::MIN, u16::MAX].map(f32::from),
        }
    }
}

/// How a value becomes an integer, as in ONNX's `QuantizeLinear`: it is divided by the scale, and
/// the zero point is added. The result is rounded, and kept within the type's range.
///
/// It is parsed from `SCALE,ZERO`, as in `0.0186,-14`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Quantization {
    /// What one step of the integers stands for.
    pub scale: f32,
    /// The integer that stands for 0.
    pub zero_point: i32,
}

impl FromStr for Quantization {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parsed = text.split_once(',').and_then(|(scale, zero_point)| {
            Some(Self {
                scale: scale.trim().parse().ok()?,
                zero_point: zero_point.trim().parse().ok()?,
            })
        });
        parsed.ok_or_else(|| {
            Error::usage(format!(
                "{text:?} is not a scale and a whole zero point; write them as in 0.0186,-14"
            ))
        })
    }
}

impl BatchOptions {
    pub(super) fn check_normalising(&self) -> Result<()> {
        let mean_is_valid = self.mean.iter().all(|mean| mean.is_finite());
        let std_is_valid = self.std.iter().all(|std| std.is_normal());
        if !mean_is_valid || !std_is_valid {
            return Err(Error::usage(
                "the mean and the standard deviation must be numbers, and the latter not 0",
            ));
        }

        let is_one_number = |[red, green, blue]: [f32; 3]| red == green && green == blue;
        if self.channels.count() == 1 && !(is_one_number(self.mean) && is_one_number(self.std)) {
            let cause = "a picture of one channel takes one mean and one deviation, not three";
            let cure = "give the others theirs one by one, with {}";
            return Err(Error::usage(cause).with_cure(cure, &[Setting::CameraMean]));
        }
        self.check_quantization()
    }

    fn check_quantization(&self) -> Result<()> {
        let normalises = self.mean != NEUTRAL_MEAN || self.std != NEUTRAL_STD;
        match self.quantization {
            None if normalises && !self.data_type.is_float() => {
                let kind = match self.data_type {
                    DataType::U16 => "integers",
                    _ => "bytes",
                };
                Err(
                    Error::usage(format!("{kind} cannot be normalised")).with_cure(
                        "leave out the mean and deviation, choose a float type, or give {}",
                        &[Setting::Quantization],
                    ),
                )
            }
            Some(_) if self.data_type.is_float() => Err(Error::usage("floats are not quantised")
                .with_cure("choose an integer type with {}", &[Setting::DataType])),
            Some(quantization) if !quantization.scale.is_normal() => {
                Err(Error::usage("the scale must be a number, and not 0"))
            }
            _ => Ok(()),
        }
    }

    /// The gain and the offset that take a value to the batch's numbers. `colour` is 0 for red or
    /// for a lone channel, 1 for green and 2 for blue.
    pub(crate) fn normalising(&self, colour: usize) -> (f32, f32) {
        let [black, white] = self.data_type.black_and_white();
        let (steps_per_unit, zero) = match (self.quantization, self.channels) {
            (Some(Quantization { scale, zero_point }), _) => (scale.recip(), zero_point as f32),
            (None, Channels::Depth) => (1.0, 0.0),
            (None, _) => (white - black, black),
        };
        let gain = steps_per_unit / self.std[colour];
        let offset = zero - steps_per_unit * self.mean[colour] / self.std[colour];
        (gain, offset)
    }

    /// Whether memory that is all zeros is padding already.
    pub(super) fn black_is_zero(&self) -> bool {
        (0..3).all(|colour| self.normalising(colour).1 == 0.0)
    }
}
