//! A model's inputs and outputs, as it declares them.
//!
//! They are called *ports* here, to keep them apart from the session's inputs, which are *feeds*.

use std::fmt;

use super::{Number, comma_separated};
use crate::batch::Order;
use crate::{Error, Result};

/// The axes of one picture: channels, rows and columns, in either order.
pub(super) const PICTURE_RANK: usize = 3;
/// Before those, a port for pictures may have an axis for the batch, and one for views or time.
const MAX_PICTURE_PORT_RANK: usize = PICTURE_RANK + 2;

/// The length of an axis of red, green and blue.
const RGB: usize = 3;
const GREY: usize = 1;
/// An axis this long cannot be one of channels, of which even RGBA has only four.
const MIN_SIDE: usize = 5;

/// Whether an axis has the length of the channels of a colour picture or a grey one.
pub(super) fn is_channel_count(length: Option<usize>) -> bool {
    matches!(length, Some(RGB | GREY))
}

#[derive(Debug, Clone)]
pub(super) struct Port {
    pub name: String,
    pub number: Number,
    /// `None` for an axis of any length.
    pub shape: Vec<Option<usize>>,
    /// What the model calls each axis of any length, such as `batch`. Others have an empty name.
    pub axis_names: Vec<String>,
}

impl Port {
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The output of this name.
    pub fn output_named<'a>(outputs: &'a [Self], name: &str) -> Result<&'a Self> {
        let found = outputs.iter().find(|port| port.name == name);
        found.ok_or_else(|| {
            Error::usage(format!(
                "it has no output named {name:?}; its outputs are {}",
                comma_separated(outputs)
            ))
        })
    }

    pub fn has_axes_of_pictures(&self) -> bool {
        (PICTURE_RANK..=MAX_PICTURE_PORT_RANK).contains(&self.rank())
    }

    /// Whether its shape is one for colour pictures, or for clips of them.
    pub fn can_take_colour(&self) -> bool {
        let takes_channels_then_time = matches!(self.shape[..], [_, Some(RGB), _, _, _]);
        let order = self.picture_order(Order::default());
        let channels = order.map(|order| self.picture_axes(order)[2]);
        takes_channels_then_time || matches!(channels, Some(None | Some(RGB)))
    }

    /// The order of the last three axes, if they can be those of a picture. It is `preferred` where
    /// the shape allows both.
    pub fn picture_order(&self, preferred: Order) -> Option<Order> {
        if self.rank() > MAX_PICTURE_PORT_RANK {
            return None;
        }
        let &[first, _, last] = self.shape.last_chunk::<PICTURE_RANK>()?;
        match (first, last) {
            (Some(RGB), Some(RGB)) | (None, None) => Some(preferred),
            (Some(RGB), _) => Some(Order::Nchw),
            (_, Some(RGB)) => Some(Order::Nhwc),
            (Some(GREY), _) => Some(Order::Nchw),
            (_, Some(GREY)) => Some(Order::Nhwc),
            // One is too long to be the channels, so the other, which is open, must be them.
            (Some(MIN_SIDE..), None) => Some(Order::Nhwc),
            (None, Some(MIN_SIDE..)) => Some(Order::Nchw),
            _ => None,
        }
    }

    /// The height, the width and the channels, of a port that takes pictures in this order.
    pub fn picture_axes(&self, order: Order) -> [Option<usize>; PICTURE_RANK] {
        let last_axes = self.shape.last_chunk().expect("a picture has three axes");
        let &[first, second, third] = last_axes;
        match order {
            Order::Nchw => [second, third, first],
            Order::Nhwc => [first, second, third],
        }
    }

    /// The axes before a picture's own, in a port that takes pictures.
    pub fn leading_axes(&self) -> &[Option<usize>] {
        &self.shape[..self.rank() - PICTURE_RANK]
    }

    /// Whether its declared shape allows this one.
    pub fn takes_shape(&self, shape: &[usize]) -> bool {
        let allows = |(declared, length): (&Option<usize>, &usize)| {
            declared.is_none_or(|declared| declared == *length)
        };
        shape.len() == self.rank() && self.shape.iter().zip(shape).all(allows)
    }
}

/// As in `"image" float32 [?, 3, 224, 224]`.
impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lengths = comma_separated(self.shape.iter().map(|length| match length {
            Some(length) => length.to_string(),
            None => "?".to_owned(),
        }));
        write!(f, "{:?} {} [{lengths}]", self.name, self.number)
    }
}
