//! Numbers that a model is given in every run, such as a camera's intrinsics.

use std::str::FromStr;
use std::sync::Arc;

use serde_json::Value;

use crate::{Error, Result};

/// Numbers for one of a model's inputs, which are converted to its type.
///
/// It is parsed from numbers with commas between them, or from nested lists as in `[[1,0],[0,1]]`.
/// A plain list takes its shape from the model's input, and one number fills all of that.
#[derive(Debug, Clone, PartialEq)]
pub struct Constant {
    pub(super) values: Arc<[f64]>,
    /// `None` for a plain list.
    pub(super) shape: Option<Vec<usize>>,
}

impl Constant {
    /// A plain list.
    pub fn list(values: &[f64]) -> Self {
        Self {
            values: values.into(),
            shape: None,
        }
    }

    /// An array in C order. Fails unless the shape has room for just these values.
    pub fn array(shape: &[usize], values: &[f64]) -> Result<Self> {
        let mut sides = shape.iter();
        if sides.try_fold(1, |count, &side| side.checked_mul(count)) != Some(values.len()) {
            let count = values.len();
            let message = format!("{count} numbers do not make an array of {shape:?}");
            return Err(Error::usage(message));
        }
        Ok(Self {
            values: values.into(),
            shape: Some(shape.to_vec()),
        })
    }

    /// Reads a `.npy` file of up to 67 million numbers.
    #[cfg(feature = "ffmpeg")]
    pub fn read(path: impl AsRef<std::path::Path>) -> Result<Self> {
        let (shape, values) = crate::input::table::read_whole_array(path.as_ref())?;
        Self::array(&shape, &values)
    }
}

impl FromStr for Constant {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refusal = || {
            Error::usage(format!(
                "{text:?} is not an array of numbers; write it as in 640,480 or [[1,0],[0,1]]"
            ))
        };
        if !text.trim_start().starts_with('[') {
            let numbers = text.split(',').map(|part| part.trim().parse().ok());
            let values: Option<Vec<f64>> = numbers.collect();
            return Ok(Self::list(&values.ok_or_else(refusal)?));
        }

        let json: Value = serde_json::from_str(text).map_err(|_| refusal())?;
        let first_lists = std::iter::successors(json.as_array(), |list| list.first()?.as_array());
        let shape: Vec<usize> = first_lists.map(Vec::len).collect();
        let mut values = Vec::new();
        flatten(&json, &shape, &mut values).ok_or_else(refusal)?;
        match shape[..] {
            [_] => Ok(Self::list(&values)),
            _ => Self::array(&shape, &values),
        }
    }
}

/// Adds the numbers of nested lists to `values`, unless the lists have another shape.
fn flatten(json: &Value, shape: &[usize], values: &mut Vec<f64>) -> Option<()> {
    let Some((&length, inner_shape)) = shape.split_first() else {
        values.push(json.as_f64()?);
        return Some(());
    };
    let items = json.as_array().filter(|items| items.len() == length)?;
    let mut items = items.iter();
    items.try_for_each(|item| flatten(item, inner_shape, values))
}
