//! The shapes in which a model is fed what is not a picture.

use std::sync::Arc;

use super::{CameraLayout, MaskKind, PortBinding, PortSupply};
use crate::infer::port::Port;
use crate::infer::{Constant, Feed, model_error};
use crate::{Result, Setting, Size};

/// The shape in which a port is given an array.
struct FittedShape {
    shape: Vec<usize>,
    /// Whether the first axis is the batch's, along which the array is repeated.
    has_rows: bool,
}

impl FittedShape {
    fn new(port: &Port, mut array: &[usize], layout: CameraLayout) -> Self {
        // Leading axes of length 1 are dropped, as far as it takes to make room for the batch's.
        while array.len() >= port.rank() && array.first() == Some(&1) {
            array = &array[1..];
        }

        // A port may have more axes than the array. The first of those is the batch's, and the
        // others have length 1. The array is not repeated along the first to any other length than
        // the batch's, since that is more likely a window that the user has yet to ask for.
        let mut shape = vec![1; port.rank().saturating_sub(array.len())];
        let has_rows = !shape.is_empty() && port.shape[0] != Some(1);
        if has_rows {
            shape[0] = layout.rows;
        }
        shape.extend(array);
        Self { shape, has_rows }
    }

    /// For the first of some arrays that the port takes. The error is the shape for the very first.
    fn first_of(
        port: &Port,
        arrays: &[Vec<usize>],
        layout: CameraLayout,
    ) -> Result<Self, Vec<usize>> {
        let mut fitted = arrays.iter().map(|array| Self::new(port, array, layout));
        let taken = fitted.find(|fitted| port.takes_shape(&fitted.shape));
        taken.ok_or_else(|| Self::new(port, &arrays[0], layout).shape)
    }

    fn bind(self, port: &Port, supply: PortSupply) -> PortBinding {
        PortBinding {
            port: port.clone(),
            shape: self.shape,
            has_rows: self.has_rows,
            supply,
        }
    }
}

/// Binds tensor feed `number`, which has so many steps if it has any.
pub(super) fn bind_tensor(
    port: &Port,
    (number, feed): (usize, &Feed),
    steps: Option<usize>,
    layout: CameraLayout,
) -> Result<PortBinding> {
    let sample = feed.tensor_shape().unwrap_or_default();
    let arrays = match steps {
        None => vec![sample.to_vec()],
        // A model may also take all steps in one flat row.
        Some(count) => {
            let sample_length: usize = sample.iter().product();
            vec![[&[count], sample].concat(), vec![count * sample_length]]
        }
    };
    let fitted = FittedShape::first_of(port, &arrays, layout).map_err(|shape| {
        let error = model_error(format!(
            "it takes {port}, but input {number} ({}) gives {} {shape:?}",
            feed.name, port.number
        ));
        error.with_input(number).with_cure(
            "check its numeric columns, or take several rows with {}, or several sets with {}",
            &[Setting::Sampling, Setting::Steps],
        )
    })?;
    Ok(fitted.bind(port, PortSupply::Tensor(number)))
}

/// Binds the mask of some feeds, each of which has `step_count` steps.
pub(super) fn bind_step_mask(
    port: &Port,
    feeds: Vec<usize>,
    kind: MaskKind,
    step_count: usize,
    layout: CameraLayout,
) -> Result<PortBinding> {
    let feeds_per_row = match layout.has_row_per_camera {
        true => 1,
        false => feeds.len(),
    };
    let array = vec![feeds_per_row * step_count];
    let fitted = FittedShape::first_of(port, &[array], layout).map_err(|shape| {
        let cause = format!(
            "it takes {port}, but the mask of input {} is {shape:?}",
            feeds[0]
        );
        let error = model_error(cause).with_input(feeds[0]);
        error.with_cure("give that as many steps with {}", &[Setting::Steps])
    })?;
    Ok(fitted.bind(port, PortSupply::StepMask { feeds, kind }))
}

/// Binds a mask of pixels, for pictures of this size.
pub(super) fn bind_pixel_mask(
    port: &Port,
    size: Size,
    layout: CameraLayout,
) -> Option<PortBinding> {
    let &[rows, height, width] = port.shape.as_slice() else {
        return None;
    };
    let fitted = FittedShape {
        shape: vec![
            rows.unwrap_or(layout.rows),
            height.unwrap_or(size.height as usize),
            width.unwrap_or(size.width as usize),
        ],
        has_rows: rows.is_none_or(|rows| rows == layout.rows),
    };
    Some(fitted.bind(port, constant_supply(&Constant::list(&[1.0]), 1)))
}

pub(super) fn bind_constant(
    port: &Port,
    constant: &Constant,
    layout: CameraLayout,
) -> Result<PortBinding> {
    if let Some(array) = array_for_each_camera(port, constant, layout)
        && let Ok(fitted) = FittedShape::first_of(port, &[array], layout)
    {
        log::debug!("the constant for {port} has a part for each camera");
        return Ok(fitted.bind(port, constant_supply(constant, layout.rows_per_set)));
    }

    let arrays = match &constant.shape {
        Some(shape) => vec![shape.clone()],
        None => arrays_for_list(port, constant.values.len()),
    };
    let fitted = FittedShape::first_of(port, &arrays, layout).map_err(|shape| {
        let error = model_error(format!("it takes {port}, but its constant is {shape:?}"));
        error.with_cure("give an array of that shape with {}", &[Setting::Constant])
    })?;
    Ok(fitted.bind(port, constant_supply(constant, 1)))
}

/// A constant that is divided among so many rows of a set.
fn constant_supply(constant: &Constant, part_count: usize) -> PortSupply {
    let part_length = constant.values.len() / part_count;
    let part = |index: usize| Arc::from(&constant.values[index * part_length..][..part_length]);
    PortSupply::Constant((0..part_count).map(part).collect())
}

/// The shape of each camera's part, if the cameras are the batch and a constant has one for each.
fn array_for_each_camera(
    port: &Port,
    constant: &Constant,
    layout: CameraLayout,
) -> Option<Vec<usize>> {
    let camera_count = layout.rows_per_set;
    let (_, declared_part) = port.shape.split_first().filter(|_| camera_count > 1)?;
    let part: Vec<usize> = match &constant.shape {
        Some(shape) if shape.len() == port.rank() => shape[1..].to_vec(),
        Some(_) => return None,
        None => declared_part.iter().copied().collect::<Option<_>>()?,
    };
    let part_length: usize = part.iter().product();
    (part_length * camera_count == constant.values.len()).then_some(part)
}

/// The shapes that a plain list of so many numbers may be meant to have, likeliest first.
fn arrays_for_list(port: &Port, count: usize) -> Vec<Vec<usize>> {
    let mut arrays = vec![vec![count]];
    for first_axis in (0..=port.rank()).rev() {
        let declared = &port.shape[first_axis..];
        let mut array: Vec<usize> = declared.iter().map(|it| it.unwrap_or(1)).collect();
        let fixed_count = array
            .iter()
            .fold(1, |count, &side| side.saturating_mul(count));
        // The last axis of any length takes up the rest.
        if let Some(open_axis) = declared.iter().rposition(Option::is_none) {
            array[open_axis] = count.checked_div(fixed_count).unwrap_or(0).max(1);
        }
        let array_count = array
            .iter()
            .fold(1, |count, &side| side.saturating_mul(count));
        if array_count == count || count == 1 {
            arrays.push(array);
        }
    }
    arrays
}
