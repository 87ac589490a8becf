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
    /// What makes the batches. [`Backend::Auto`] takes CUDA only if the model can run there too.
    pub backend: Backend,
    /// The number of the CUDA device.
    pub device: usize,
    /// Each camera's width and height. Where the model takes any, the default is the first camera's own.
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
    /// Taken from red, green and blue, which run from 0 to 1.
    pub mean: [f32; 3],
    /// What they are then divided by.
    pub std: [f32; 3],
    /// Inputs by number, each with the name of the model's input that it feeds, where their own names do not tell.
    pub bindings: Vec<(usize, String)>,
}

impl ModelOptions {
    /// Letterboxed RGB from 0 to 1, on CUDA device 0 if there is one.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let (backend, device, size, data_type, order, fit, channels, resize, mean, bindings) =
            Default::default();
        let (path, std) = (path.into(), [1.0; 3]);
        Self {
            path,
            backend,
            device,
            size,
            data_type,
            order,
            fit,
            channels,
            resize,
            mean,
            std,
            bindings,
        }
    }
}

/// One of the streams that a model is opened for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Feed {
    pub(super) name: String,
    pub(super) content: Content,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Content {
    Video(Size),
    Tensor(Vec<usize>),
}

impl Feed {
    /// A camera with this display size. If the model has several inputs for pictures, it feeds the one of this name.
    pub fn video(name: impl Into<String>, size: Size) -> Self {
        Self {
            name: name.into(),
            content: Content::Video(size),
        }
    }

    /// Numbers in this shape, for the model's input of this name.
    pub fn tensor(name: impl Into<String>, shape: &[usize]) -> Self {
        Self {
            name: name.into(),
            content: Content::Tensor(shape.to_vec()),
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
