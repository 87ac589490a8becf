//! What a batch looks like.

use super::Mapping;
use crate::choice::named_choices;
use crate::frame::VideoFrame;
use crate::render::Filter;
use crate::{Error, Rect, Result, Size};

/// Red, green and blue.
pub(super) const CHANNEL_COUNT: usize = 3;

/// The mean and the standard deviation that leave values as they are.
pub(super) const NEUTRAL_MEAN: [f32; 3] = [0.0; 3];
const NEUTRAL_STD: [f32; 3] = [1.0; 3];

const GIB: u64 = 1 << 30;

/// How a picture of another shape goes into the batch.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fit {
    /// Whole and centred, with black around it.
    #[default]
    Letterbox,
    /// Filling it, with its proportions changed.
    Stretch,
    /// Filling it, with the excess cut off evenly.
    Crop,
}

named_choices!(Fit, "way to fit pictures", {
    "letterbox" => Fit::Letterbox,
    "stretch" => Fit::Stretch,
    "crop" => Fit::Crop,
});

/// The type of a batch's numbers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DataType {
    /// 32-bit floats.
    #[default]
    F32,
    /// 16-bit floats.
    F16,
    /// Bytes from 0 to 255, which are not normalised.
    U8,
}

named_choices!(DataType, "data type", {
    "f32" => DataType::F32,
    "f16" => DataType::F16,
    "u8" => DataType::U8,
});

impl DataType {
    /// The bytes of one number.
    pub fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F16 => 2,
            Self::U8 => 1,
        }
    }
}

/// The order of a batch's axes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// Cameras, channels, rows, columns.
    #[default]
    Nchw,
    /// Cameras, rows, columns, channels.
    Nhwc,
}

named_choices!(Order, "dimension order", {
    "nchw" => Order::Nchw,
    "nhwc" => Order::Nhwc,
});

/// The order of a batch's channels.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Channels {
    /// Red first.
    #[default]
    Rgb,
    /// Blue first.
    Bgr,
}

named_choices!(Channels, "channel order", {
    "rgb" => Channels::Rgb,
    "bgr" => Channels::Bgr,
});

/// How pictures are resized. [Depth pictures](crate::frame::PixelFormat::is_depth) are never
/// blended, whichever is chosen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resize {
    /// Bilinear, over all the pixels behind each one when shrinking, as in Pillow and torchvision.
    #[default]
    Antialias,
    /// Bilinear over the four nearest pixels only, as OpenCV's `INTER_LINEAR`.
    Bilinear,
}

named_choices!(Resize, "resizing filter", {
    "antialias" => Resize::Antialias,
    "bilinear" => Resize::Bilinear,
});

/// The settings of a [`Batcher`](super::Batcher).
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct BatchOptions {
    /// Each picture's size in the batch.
    pub size: Size,
    /// How a picture of another shape goes in.
    pub fit: Fit,
    /// The type of the numbers.
    pub data_type: DataType,
    /// The order of the axes.
    pub order: Order,
    /// The order of the channels.
    pub channels: Channels,
    /// How pictures are resized.
    pub resize: Resize,
    /// Subtracted from red, green and blue, which run from 0 to 1. Padding is black before that.
    pub mean: [f32; 3],
    /// The standard deviation, by which they are then divided.
    pub std: [f32; 3],
}

impl BatchOptions {
    /// The most bytes in one batch.
    pub const MAX_BYTES: u64 = 4 * GIB;

    /// Another name for [`MAX_BYTES`](Self::MAX_BYTES).
    pub const MOST_BYTES: u64 = Self::MAX_BYTES;

    /// Letterboxed, antialiased 32-bit NCHW, with RGB from 0 to 1.
    pub fn new(size: Size) -> Self {
        Self {
            size,
            fit: Fit::default(),
            data_type: DataType::default(),
            order: Order::default(),
            channels: Channels::default(),
            resize: Resize::default(),
            mean: NEUTRAL_MEAN,
            std: NEUTRAL_STD,
        }
    }

    /// The shape of a batch of this many cameras.
    pub fn shape(&self, cameras: usize) -> [usize; 4] {
        let width = self.size.width as usize;
        let height = self.size.height as usize;
        match self.order {
            Order::Nchw => [cameras, CHANNEL_COUNT, height, width],
            Order::Nhwc => [cameras, height, width, CHANNEL_COUNT],
        }
    }

    /// The bytes of such a batch. Fails if that is past the limit, or the options make no sense.
    pub fn bytes(&self, cameras: usize) -> Result<u64> {
        let pixel_bytes = CHANNEL_COUNT * self.data_type.bytes();
        let camera_bytes = self.size.checked()?.area() * pixel_bytes as u64;
        let bytes = camera_bytes.saturating_mul(cameras as u64);
        if bytes > Self::MAX_BYTES {
            return Err(Error::usage(format!(
                "a batch of {:?} takes {:.1} GiB, past the limit of {}; choose a smaller size",
                self.shape(cameras),
                bytes as f64 / GIB as f64,
                Self::MAX_BYTES / GIB
            )));
        }

        self.check_normalising()?;
        Ok(bytes)
    }

    fn check_normalising(&self) -> Result<()> {
        let mean_is_valid = self.mean.iter().all(|mean| mean.is_finite());
        let std_is_valid = self.std.iter().all(|std| std.is_normal());
        if !mean_is_valid || !std_is_valid {
            return Err(Error::usage(
                "the mean and the standard deviation must be numbers, and the latter not 0",
            ));
        }

        let normalises = self.mean != NEUTRAL_MEAN || self.std != NEUTRAL_STD;
        if normalises && self.data_type == DataType::U8 {
            return Err(Error::usage(
                "bytes cannot be normalised; leave out the mean and deviation, or choose a float \
                 type",
            ));
        }
        Ok(())
    }

    /// Fails unless an existing batch was made with these options, for this many cameras.
    pub(crate) fn check_batch(
        &self,
        cameras: usize,
        batch_options: &Self,
        batch_cameras: usize,
    ) -> Result<()> {
        if self != batch_options || cameras != batch_cameras {
            return Err(Error::usage(format!(
                "this batch was not made for {cameras} cameras with these options"
            )));
        }
        Ok(())
    }

    pub(crate) fn filter(&self) -> Filter {
        match self.resize {
            Resize::Antialias => Filter::Smooth,
            Resize::Bilinear => Filter::Bilinear,
        }
    }

    /// The gain and the offset that take a colour from 0..1 to the batch's numbers. `colour` is 0
    /// for red, 1 for green and 2 for blue.
    pub(crate) fn normalising(&self, colour: usize) -> (f32, f32) {
        let full_scale = match self.data_type {
            DataType::U8 => f32::from(u8::MAX),
            DataType::F32 | DataType::F16 => 1.0,
        };
        let gain = full_scale / self.std[colour];
        let offset = -self.mean[colour] / self.std[colour];
        (gain, offset)
    }

    /// Where a frame's picture goes in the batch.
    pub(crate) fn mapping(&self, frame: &VideoFrame) -> Mapping {
        let format = frame.format();
        Mapping {
            rect: self.place(format.display_size()),
            source: format.upright_size(),
        }
    }

    /// Where the whole of a picture with this display size goes.
    fn place(&self, picture: Size) -> Rect {
        let scale_across = f64::from(self.size.width) / f64::from(picture.width);
        let scale_down = f64::from(self.size.height) / f64::from(picture.height);
        let scale = match self.fit {
            Fit::Stretch => return self.size.into(),
            Fit::Letterbox => scale_across.min(scale_down),
            Fit::Crop => scale_across.max(scale_down),
        };

        let scaled = |side: u32| ((f64::from(side) * scale).round() as u32).max(1);
        let width = scaled(picture.width);
        let height = scaled(picture.height);

        // The margin is negative where the picture is cropped.
        let margin = |room: u32, side: u32| ((i64::from(room) - i64::from(side)) / 2) as i32;
        let x = margin(self.size.width, width);
        let y = margin(self.size.height, height);
        Rect::new(x, y, width, height)
    }
}

/// Reads a mean or a standard deviation: `0.485,0.456,0.406`, or one number for all three.
pub fn parse_rgb(text: &str) -> Result<[f32; 3]> {
    let parse = |part: &str| part.trim().parse().ok();
    let numbers: Option<Vec<f32>> = text.split(',').map(parse).collect();
    match numbers.as_deref() {
        Some(&[all]) => Ok([all; 3]),
        Some(&[red, green, blue]) => Ok([red, green, blue]),
        _ => Err(Error::usage(format!(
            "{text:?} is not three numbers; write them as in 0.485,0.456,0.406"
        ))),
    }
}
