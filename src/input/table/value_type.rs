//! The types of a tensor stream's numbers.

use std::fmt;

use super::{Row, TableInfo};

/// A type of numbers. It is shown by NumPy's name for it, such as `int64`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ValueType {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    #[default]
    F64,
}

impl fmt::Display for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bool => "bool",
            Self::I8 => "int8",
            Self::I16 => "int16",
            Self::I32 => "int32",
            Self::I64 => "int64",
            Self::U8 => "uint8",
            Self::U16 => "uint16",
            Self::U32 => "uint32",
            Self::U64 => "uint64",
            Self::F16 => "float16",
            Self::F32 => "float32",
            Self::F64 => "float64",
        })
    }
}

/// Finds the types of a table that states none, from all of its rows.
pub(super) struct TypeSurvey {
    has_only_integers: bool,
    columns: Vec<IntegersSeen>,
}

#[derive(Clone, Copy, Default)]
struct IntegersSeen {
    negative: bool,
    /// Beyond those that a float holds.
    large: bool,
    /// Beyond those that a signed integer holds.
    huge: bool,
}

impl IntegersSeen {
    fn with(self, other: Self) -> Self {
        Self {
            negative: self.negative || other.negative,
            large: self.large || other.large,
            huge: self.huge || other.huge,
        }
    }

    /// The type that holds them all, or a float if none does.
    fn value_type(self) -> ValueType {
        match (self.huge, self.negative) {
            (false, _) => ValueType::I64,
            (true, false) => ValueType::U64,
            (true, true) => ValueType::F64,
        }
    }
}

impl TypeSurvey {
    pub fn new(row_width: usize) -> Self {
        Self {
            has_only_integers: row_width > 0,
            columns: vec![IntegersSeen::default(); row_width],
        }
    }

    pub fn add(&mut self, row: &Row) {
        self.has_only_integers &= row.has_only_integers;
        for (column, seen) in self.columns.iter_mut().enumerate() {
            seen.negative |= row.values[column] < 0.0;
            if let Some(integer) = row.large_integer(column) {
                seen.large = true;
                seen.huge |= integer > i128::from(i64::MAX);
            }
        }
    }

    /// Writes what has been found into the table's description.
    pub fn describe(self, table: &mut TableInfo) {
        if self.has_only_integers {
            let columns = self.columns.iter().copied();
            let in_all = columns.fold(IntegersSeen::default(), IntegersSeen::with);
            table.value_type = in_all.value_type();
        }
        if table.value_type != ValueType::F64 {
            return;
        }
        for (column, seen) in self.columns.into_iter().enumerate() {
            if seen.large {
                table.rounded_columns.push((column, seen.value_type()));
            }
        }
    }
}
