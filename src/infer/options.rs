//! Which model to run, and what it is fed.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::Constant;
use crate::batch::{
    BatchOptions, CameraOptions, Channels, DataType, Fit, Order, Quantization, Resize,
};
use crate::choice::named_choices;
use crate::cuda::Backend;
use crate::frame::{PixelFormat, VideoFrame};
use crate::{Result, Size, Steps};

/// The order of a clip's axes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClipOrder {
    /// `[N, T, 3, H, W]`.
    TimeFirst,
    /// `[N, 3, T, H, W]`.
    ChannelsFirst,
}

named_choices!(ClipOrder, "order of a clip's axes", {
    "tchw" => ClipOrder::TimeFirst,
    "cthw" => ClipOrder::ChannelsFirst,
});

/// The settings of a [`Model`](super::Model). Those of its batches are as in
/// [`BatchOptions`], except that what is `None` is read from the model.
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
    /// The channels. An input that has another number of them gets RGB, grey, or the stored values
    /// of a depth picture.
    pub channels: Channels,
    /// How pictures are resized.
    pub resize: Resize,
    /// Subtracted from red, green and blue, which run from 0 to 1.
    pub mean: [f32; 3],
    /// The standard deviation, by which they are then divided.
    pub std: [f32; 3],
    /// Inputs by number, each with the name of the model's input that it feeds. Only those are
    /// needed whose own names do not tell. If a video is bound and no input for pictures is left
    /// free, the other videos are not fed.
    pub bindings: Vec<(usize, String)>,
    /// How normalised values become integers.
    pub quantization: Option<Quantization>,
    /// What some cameras have of their own, by the inputs' numbers.
    pub cameras: BTreeMap<usize, CameraOptions>,
    /// The axis of time of some inputs, by their numbers.
    pub steps: BTreeMap<usize, Steps>,
    /// Needed only where a clip has three steps, so that the model's shape does not tell.
    pub clip_order: Option<ClipOrder>,
    /// Inputs by number, each with the name of the model's input that gets a one for each of its
    /// real steps. An input `X_present` or `X.present` beside `X` needs no naming.
    pub present_masks: Vec<(usize, String)>,
    /// The same with a one for each step that is padding, which `X_is_pad` gets unasked.
    pub padding_masks: Vec<(usize, String)>,
    /// What some of the model's inputs always get, by their names.
    pub constants: BTreeMap<String, Constant>,
    /// For some of the model's inputs, by their names, the output that they get from the set
    /// before. The first set gets the input's constant, or else zeros.
    pub feedback: BTreeMap<String, String>,
    /// The names of the outputs to keep. If there are none, all are kept.
    pub outputs: Vec<String>,
    /// How many sets share one batch. By default [`Model::run`](super::Model::run) chooses, and
    /// elsewhere it is one.
    pub batch_sets: Option<NonZeroUsize>,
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
            quantization: None,
            cameras: BTreeMap::new(),
            steps: BTreeMap::new(),
            clip_order: None,
            present_masks: Vec::new(),
            padding_masks: Vec::new(),
            constants: BTreeMap::new(),
            feedback: BTreeMap::new(),
            outputs: Vec::new(),
            batch_sets: None,
        }
    }

    /// What all cameras share, as far as it is not read from the model.
    pub(super) fn batch_options(&self, size: Size) -> BatchOptions {
        BatchOptions {
            fit: self.fit,
            channels: self.channels,
            resize: self.resize,
            mean: self.mean,
            std: self.std,
            quantization: self.quantization,
            ..BatchOptions::new(size)
        }
    }

    /// Fails if an input that is given settings of its own cannot have them.
    pub(super) fn check_numbers(&self, feeds: &[Feed]) -> Result<()> {
        let is_video = |&input: &usize| feeds.get(input).is_some_and(Feed::is_video);
        crate::steps::check_numbers(&self.cameras, &self.steps, feeds.len(), is_video)
    }
}

/// One of the streams that a model is opened for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Feed {
    pub(super) name: String,
    pub(super) content: FeedContent,
    pub(super) is_on_device: bool,
    /// It matters only whether they are depth.
    pub(super) pixels: PixelFormat,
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
            pixels: PixelFormat::I420,
        }
    }

    /// Numbers in this shape, for the model's input of this name.
    pub fn tensor(name: impl Into<String>, shape: &[usize]) -> Self {
        Self {
            name: name.into(),
            content: FeedContent::Tensor(shape.to_vec()),
            is_on_device: false,
            pixels: PixelFormat::I420,
        }
    }

    /// Says whether its frames will be on a CUDA device. [`Backend::Auto`] then makes the batches
    /// there, even for a model that runs on the CPU.
    #[must_use]
    pub fn on_device(mut self, is_on_device: bool) -> Self {
        self.is_on_device = is_on_device;
        self
    }

    /// Says how its pictures are stored. A [depth picture](PixelFormat::is_depth) gives its stored
    /// values to an input of one channel.
    #[must_use]
    pub fn pixels(mut self, pixels: PixelFormat) -> Self {
        if pixels.is_depth() {
            self.pixels = pixels;
        }
        self
    }

    /// A name with slashes is known by any run of its words: `/cam/left/image` by `left` and by
    /// `cam_left`.
    pub(super) fn is_named(&self, name: &str) -> bool {
        if !self.name.contains('/') {
            return self.name.eq_ignore_ascii_case(name);
        }
        let words_of = |text: &str| -> Vec<String> {
            let words = text.split(['/', '.', '_']).filter(|word| !word.is_empty());
            words.map(str::to_lowercase).collect()
        };
        let wanted = words_of(name);
        let own = words_of(&self.name);
        !wanted.is_empty() && own.windows(wanted.len()).any(|run| run == wanted)
    }

    pub(super) fn tensor_shape(&self) -> Option<&[usize]> {
        match &self.content {
            FeedContent::Video(_) => None,
            FeedContent::Tensor(shape) => Some(shape),
        }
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

impl<'a> Value<'a> {
    pub(super) fn frame(self) -> Option<&'a VideoFrame> {
        match self {
            Self::Video(frame) => Some(frame),
            Self::Missing | Self::Tensor(_) => None,
        }
    }
}
