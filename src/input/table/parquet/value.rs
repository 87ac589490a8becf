//! What the stored values of a column mean.

use half::f16;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::data_type::ByteArray;
use parquet::schema::types::ColumnDescriptor;

use crate::input::table::Row;

const NANOS_A_SECOND: i128 = 1_000_000_000;
const NANOS_A_DAY: i128 = 86_400 * NANOS_A_SECOND;
/// The digits of the widest decimals, which have 256 bits.
const MAX_DECIMAL_DIGITS: i32 = 76;
const MAX_DECIMAL_BYTES: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Meaning {
    /// Booleans too.
    Signed,
    Unsigned,
    Half,
    Single,
    Double,
    Decimal {
        scale: i32,
    },
    /// This and the next have the nanoseconds in a tick.
    Timestamp(i128),
    TimeOfDay(i128),
    Date,
    Text,
    Binary,
}

#[derive(Debug, Clone, Default)]
pub(crate) enum Value {
    #[default]
    Null,
    Integer(i128),
    Float(f64),
    /// A number with all its digits.
    Decimal(String),
    /// Dates and clocks too, as ISO 8601 writes them.
    Text(String),
    Binary(ByteArray),
}

impl Meaning {
    pub(super) fn of(column: &ColumnDescriptor) -> Self {
        use ConvertedType::*;

        let tick = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000_000,
            TimeUnit::MICROS => 1_000,
            TimeUnit::NANOS => 1,
        };
        match column.logical_type_ref() {
            Some(LogicalType::Timestamp(time)) => return Self::Timestamp(tick(&time.unit)),
            Some(LogicalType::Time(time)) => return Self::TimeOfDay(tick(&time.unit)),
            Some(LogicalType::Float16) => return Self::Half,
            _ => {}
        }
        // Every other logical type has an older counterpart, which is all that old files state.
        match (column.converted_type(), column.physical_type()) {
            (UTF8 | ENUM | JSON, _) => Self::Text,
            (DECIMAL, _) if column.type_scale() <= MAX_DECIMAL_DIGITS => Self::Decimal {
                scale: column.type_scale(),
            },
            (DATE, _) => Self::Date,
            (TIME_MILLIS, _) => Self::TimeOfDay(tick(&TimeUnit::MILLIS)),
            (TIME_MICROS, _) => Self::TimeOfDay(tick(&TimeUnit::MICROS)),
            (TIMESTAMP_MILLIS, _) => Self::Timestamp(tick(&TimeUnit::MILLIS)),
            (TIMESTAMP_MICROS, _) => Self::Timestamp(tick(&TimeUnit::MICROS)),
            (UINT_8 | UINT_16 | UINT_32 | UINT_64, _) => Self::Unsigned,
            (_, Type::BOOLEAN | Type::INT32 | Type::INT64) => Self::Signed,
            (_, Type::INT96) => Self::Timestamp(1),
            (_, Type::FLOAT) => Self::Single,
            (_, Type::DOUBLE) => Self::Double,
            (_, Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY) => Self::Binary,
        }
    }

    pub fn is_number(self) -> bool {
        use Meaning::*;
        matches!(
            self,
            Signed | Unsigned | Half | Single | Double | Decimal { .. }
        )
    }

    /// `unsigned` has the same bits as `signed`.
    pub(super) fn of_integer(self, signed: i64, unsigned: u64) -> Value {
        let wide = i128::from(signed);
        let written = |nanos, format| match jiff::Timestamp::from_nanosecond(nanos) {
            Ok(time) => Value::Text(time.strftime(format).to_string()),
            Err(_) => Value::Text(format!("{nanos} ns")),
        };
        match self {
            Self::Unsigned => Value::Integer(unsigned.into()),
            Self::Decimal { .. } => self.of_bytes(signed.to_be_bytes().to_vec().into()),
            Self::Timestamp(tick) => written(wide * tick, "%Y-%m-%dT%H:%M:%S%.fZ"),
            Self::TimeOfDay(tick) => written(wide * tick, "%H:%M:%S%.f"),
            Self::Date => written(wide * NANOS_A_DAY, "%Y-%m-%d"),
            _ => Value::Integer(wide),
        }
    }

    pub(super) fn of_bytes(self, bytes: ByteArray) -> Value {
        match (self, bytes.data()) {
            (Self::Text, text) => Value::Text(String::from_utf8_lossy(text).into_owned()),
            (Self::Half, &[low, high]) => Value::Float(f16::from_le_bytes([low, high]).into()),
            (Self::Decimal { scale }, number) if number.len() <= MAX_DECIMAL_BYTES => {
                Value::Decimal(decimal(number, scale.max(0) as usize))
            }
            _ => Value::Binary(bytes),
        }
    }
}

/// Writes out a big-endian integer in two's complement, with a point before its last digits.
fn decimal(bytes: &[u8], scale: usize) -> String {
    let is_negative = bytes.first().is_some_and(|&first| first >= 0x80);
    // The least significant comes first.
    let mut digits = vec![0_u32; scale + 1];
    let mut multiply_and_add = |factor: u32, mut carry: u32| {
        for digit in &mut digits {
            carry += *digit * factor;
            *digit = carry % 10;
            carry /= 10;
        }
        while carry > 0 {
            digits.push(carry % 10);
            carry /= 10;
        }
    };
    for &byte in bytes {
        multiply_and_add(256, u32::from(if is_negative { !byte } else { byte }));
    }
    multiply_and_add(1, is_negative.into());

    let mut text = String::from(if is_negative { "-" } else { "" });
    text.extend(
        digits
            .iter()
            .rev()
            .filter_map(|&it| char::from_digit(it, 10)),
    );
    if scale > 0 {
        text.insert(text.len() - scale, '.');
    }
    text
}

impl Value {
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Integer(integer) => Some(*integer as f64),
            Self::Float(float) => Some(*float),
            Self::Decimal(digits) => digits.parse().ok(),
            _ => None,
        }
    }

    /// The number, if it is whole and not negative. Some programs store indices as floats.
    pub fn index(&self) -> Option<u64> {
        let number = self.number()?;
        (number >= 0.0 && number.fract() == 0.0).then_some(number as u64)
    }

    /// As a table of text would have it.
    pub fn cell(&self) -> String {
        match self {
            Self::Null | Self::Binary(_) => String::new(),
            Self::Integer(integer) => integer.to_string(),
            // The point is a sign of the unit, if this is a time.
            Self::Float(float) if float.fract() == 0.0 => format!("{float:.1}"),
            Self::Float(float) => float.to_string(),
            Self::Decimal(text) | Self::Text(text) => text.clone(),
        }
    }

    /// Adds it to a row's numbers. What is no number is NaN.
    pub(super) fn add_to(&self, row: &mut Row) {
        row.values.push(self.number().unwrap_or(f64::NAN));
        match self {
            Self::Integer(integer) => row.keep_exact(*integer),
            _ => row.has_only_integers = false,
        }
    }
}
