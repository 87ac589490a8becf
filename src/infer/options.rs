//! Which model to run, and what it is fed.

use std::path::PathBuf;

use crate::Size;
use crate::batch::{Channels, DataType, Fit, Order, Resize};
use crate::cuda::Backend;
use crate::frame::VideoFrame;

/// The settings of a [`Model`](super::Model). Those of its batches are as in
/// [`BatchOptions`](crate::batch::BatchOptions), except that what is `None` is read from the model.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ModelOptions {
    /// The `.onnx` file.
    pub path: PathBuf,
    /// What makes the batches. [`Backend::Auto`] takes CUDA only if the model can run there too,
    /// or the frames are there.
    pub backend: Backend,
    /// The number of the CUDA device.
    pub device: usize,
    /// Each camera's width and height. Where the model takes any, the default is the first camera's
    /// own.
    pub size: Option<Size>,
    /// The type of the numbers.
    pub data_type: Option<DataType>,
    /// The order of the axes. Where the model's shape does not tell, the default is NCHW.
    pub order: Option<Order>,
    /// How a picture of another shape goes in.
    pub fit: Fit,
    /// The order of the channels.
    pub channels: Channels,
    /// How pictures are resized.
    pub resize: Resize,
    /// Subtracted from red, green and blue, which run from 0 to 1.
    pub mean: [f32; 3],
    /// The standard deviation, by which they are then divided.
    pub std: [f32; 3],
    /// Inputs by number, each with the name of the model's input that it feeds. Only those are
    /// needed whose own names do not tell.
    pub bindings: Vec<(usize, String)>,
}

impl ModelOptions {
    /// Letterboxed RGB from 0 to 1, on CUDA device 0 if there is one.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            backend: Backend::default(),
            device: 0,
            size: None,
            data_type: None,
            order: None,
            fit: Fit::default(),
            channels: Channels::default(),
            resize: Resize::default(),
            mean: [0.0; 3],
            std: [1.0; 3],
            bindings: Vec::new(),
        }
    }
}

/// One of the streams that a model is opened for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Feed {
    pub(super) name: String,
    pub(super) content: FeedContent,
    pub(super) is_on_device: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum FeedContent {
    /// Pictures of this display size.
    Video(Size),
    /// Numbers in this shape.
    Tensor(Vec<usize>),
}

impl Feed {
    /// A camera with this display size. If the model has several inputs for pictures, it feeds the
    /// one of this name.
    pub fn video(name: impl Into<String>, size: Size) -> Self {
        Self {
            name: name.into(),
            content: FeedContent::Video(size),
            is_on_device: false,
        }
    }

    /// Numbers in this shape, for the model's input of this name.
    pub fn tensor(name: impl Into<String>, shape: &[usize]) -> Self {
        Self {
            name: name.into(),
            content: FeedContent::Tensor(shape.to_vec()),
            is_on_device: false,
        }
    }

    /// Says whether its frames will be on a CUDA device. [`Backend::Auto`] then makes the batches
    /// there, even for a model that runs on the CPU.
    #[must_use]
    pub fn on_device(mut self, is_on_device: bool) -> Self {
        self.is_on_device = is_on_device;
        self
    }

    pub(super) fn is_video(&self) -> bool {
        self.video_size().is_some()
    }

    pub(super) fn video_size(&self) -> Option<Size> {
        match self.content {
            FeedContent::Video(size) => Some(size),
            FeedContent::Tensor(_) => None,
        }
    }

    /// Whether a value is of the kind and the length that this feed was said to give.
    pub(super) fn can_give(&self, value: &Value<'_>) -> bool {
        match (value, &self.content) {
            (Value::Missing, _) | (Value::Video(_), FeedContent::Video(_)) => true,
            (Value::Tensor(numbers), FeedContent::Tensor(shape)) => {
                numbers.len() == shape.iter().product::<usize>()
            }
            _ => false,
        }
    }
}

/// What one [`Feed`] gives to a set.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Value<'a> {
    /// Nothing: black for a camera, and zeros for a tensor.
    Missing,
    /// A camera's picture.
    Video(&'a VideoFrame),
    /// A tensor's numbers in C order, which are converted to the model's type.
    Tensor(&'a [f64]),
}
