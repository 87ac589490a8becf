//! A tensor stream's rows as arrays of its own type.

use numpy::{Element, PyArray1, PyArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use syncview::sync::Slot;
use syncview::{Frame, InputInfo, Recording, Result, TableInfo, Tensor, ValueType};

pub struct Table {
    /// That of what one set takes.
    shape: Vec<usize>,
    info: TableInfo,
}

/// Numbers in a type that holds all of those of the array that they become.
enum Numbers {
    F32(Vec<f32>),
    F64(Vec<f64>),
    I64(Vec<i64>),
    U64(Vec<u64>),
}

/// What each step takes of a stream. It is zero where the stream is missing.
pub struct Rows {
    /// The steps come first.
    shape: Vec<usize>,
    value_type: ValueType,
    numbers: Numbers,
    /// Once more, each column whose integers are rounded in `numbers`, if some type holds them.
    exact_columns: Vec<Numbers>,
    /// For each text column of labels over time, its text at each step.
    texts: Vec<Vec<String>>,
}

impl Table {
    pub fn new(recording: &Recording, input: usize, info: &InputInfo) -> Self {
        Self {
            shape: recording.tensor_shape(input).unwrap_or_default(),
            info: info.table.clone().unwrap_or_default(),
        }
    }

    /// The name of each column that is rounded, and whether rows also have it exactly.
    pub fn rounded_columns(&self) -> Vec<(String, bool)> {
        let describe = |&(column, value_type): &(usize, ValueType)| {
            (
                self.info.columns[column].clone(),
                value_type != ValueType::F64,
            )
        };
        self.info.rounded_columns.iter().map(describe).collect()
    }

    pub fn convert(&self, slots: &[Slot<Frame>]) -> Result<Rows> {
        let count_a_step: usize = self.shape.iter().product();
        let mut exact_columns = Vec::new();
        for &(column, value_type) in &self.info.rounded_columns {
            if value_type != ValueType::F64 {
                let indexes = (column..count_a_step).step_by(self.info.columns.len());
                exact_columns.push(self.numbers(slots, indexes, value_type));
            }
        }
        let texts_in = |column: usize| {
            let tensors = slots
                .iter()
                .map(|slot| slot.value().and_then(Frame::tensor));
            let text = |tensor: &Tensor| tensor.labels()[column].clone();
            tensors.map(|it| it.map(text).unwrap_or_default()).collect()
        };
        Ok(Rows {
            shape: [&[slots.len()], &self.shape[..]].concat(),
            value_type: self.info.value_type,
            numbers: self.numbers(slots, 0..count_a_step, self.info.value_type),
            exact_columns,
            texts: (0..self.text_columns().len()).map(texts_in).collect(),
        })
    }

    /// The names of the text columns that samples have, which are those of labels over time and of
    /// tables without numbers.
    pub fn text_columns(&self) -> &[String] {
        match self.info.has_ends || self.info.shape == [0] {
            true => &self.info.labels,
            false => &[],
        }
    }

    /// The numbers at these indexes of each slot. As an integer, one that is not whole is 0.
    fn numbers(
        &self,
        slots: &[Slot<Frame>],
        indexes: impl ExactSizeIterator<Item = usize> + Clone,
        value_type: ValueType,
    ) -> Numbers {
        let float = |tensor: &Tensor, index: usize| tensor.values()[index];
        match value_type {
            ValueType::I64 => Numbers::I64(gather(slots, indexes, integer)),
            ValueType::U64 => Numbers::U64(gather(slots, indexes, integer)),
            _ if self.info.single_precision => {
                let single = |tensor: &Tensor, index| float(tensor, index) as f32;
                Numbers::F32(gather(slots, indexes, single))
            }
            _ => Numbers::F64(gather(slots, indexes, float)),
        }
    }
}

fn integer<T: TryFrom<i128> + Default>(tensor: &Tensor, index: usize) -> T {
    let exact = tensor.integer(index).and_then(|it| it.try_into().ok());
    exact.unwrap_or_default()
}

fn gather<T: Clone + Default>(
    slots: &[Slot<Frame>],
    indexes: impl ExactSizeIterator<Item = usize> + Clone,
    read: impl Fn(&Tensor, usize) -> T,
) -> Vec<T> {
    let mut numbers = Vec::with_capacity(slots.len() * indexes.len());
    for slot in slots {
        match slot.value().and_then(Frame::tensor) {
            Some(tensor) => numbers.extend(indexes.clone().map(|index| read(tensor, index))),
            None => numbers.resize(numbers.len() + indexes.len(), T::default()),
        }
    }
    numbers
}

impl Numbers {
    fn into_array<'py>(self, py: Python<'py>, shape: &[usize]) -> PyResult<Bound<'py, PyAny>> {
        match self {
            Self::F32(numbers) => shaped(py, numbers, shape),
            Self::F64(numbers) => shaped(py, numbers, shape),
            Self::I64(numbers) => shaped(py, numbers, shape),
            Self::U64(numbers) => shaped(py, numbers, shape),
        }
    }
}

fn shaped<'py, T: Element>(
    py: Python<'py>,
    numbers: Vec<T>,
    shape: &[usize],
) -> PyResult<Bound<'py, PyAny>> {
    Ok(PyArray1::from_vec(py, numbers).reshape(shape)?.into_any())
}

impl Rows {
    /// The array of all columns, one for each exact column, and then each column of text.
    pub fn into_arrays(self, py: Python<'_>, has_steps: bool) -> PyResult<Vec<Bound<'_, PyAny>>> {
        let first_axis = if has_steps { 0 } else { 1 };
        let shape = &self.shape[first_axis..];
        let mut array = self.numbers.into_array(py, shape)?;
        let has_own_type = matches!(
            self.value_type,
            ValueType::F32 | ValueType::F64 | ValueType::I64 | ValueType::U64
        );
        if !has_own_type {
            array = array.call_method1("astype", (self.value_type.to_string(),))?;
        }

        let mut arrays = vec![array];
        for column in self.exact_columns {
            arrays.push(column.into_array(py, &shape[..shape.len() - 1])?);
        }
        for texts in self.texts {
            arrays.push(match has_steps {
                true => texts.into_bound_py_any(py)?,
                false => texts.concat().into_bound_py_any(py)?,
            });
        }
        Ok(arrays)
    }
}
