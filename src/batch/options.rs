//! What a batch looks like.

use super::{DataType, Mapping, Quantization};
use crate::choice::named_choices;
use crate::frame::VideoFormat;
use crate::render::Filter;
use crate::{Error, Rect, Result, Size};

/// The mean and the standard deviation that leave values as they are.
pub(super) const NEUTRAL_MEAN: [f32; 3] = [0.0; 3];
pub(super) const NEUTRAL_STD: [f32; 3] = [1.0; 3];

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

/// A batch's channels.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Channels {
    /// Red first.
    #[default]
    Rgb,
    /// Blue first.
    Bgr,
    /// One channel of brightness. Colours are weighed as Pillow and OpenCV weigh them.
    Gray,
    /// One channel of the values that a grey picture stores, such as millimetres. They are neither
    /// blended nor brought to the range from 0 to 1.
    Depth,
}

named_choices!(Channels, "channel order", {
    "rgb" => Channels::Rgb,
    "bgr" => Channels::Bgr,
    "gray" => Channels::Gray,
    "depth" => Channels::Depth,
});

impl Channels {
    /// The length of the channels' axis.
    pub fn count(self) -> usize {
        match self {
            Self::Rgb | Self::Bgr => 3,
            Self::Gray | Self::Depth => 1,
        }
    }
}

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
    /// The channels, and their order.
    pub channels: Channels,
    /// How pictures are resized.
    pub resize: Resize,
    /// Subtracted from red, green and blue, which run from 0 to 1. Padding is black before that.
    pub mean: [f32; 3],
    /// The standard deviation, by which they are then divided.
    pub std: [f32; 3],
    /// How normalised values then become integers. Without it, integers cannot be normalised, and
    /// black to white is their whole range.
    pub quantization: Option<Quantization>,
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
            quantization: None,
        }
    }

    /// The shape of a batch of this many cameras.
    pub fn shape(&self, cameras: usize) -> [usize; 4] {
        let width = self.size.width as usize;
        let height = self.size.height as usize;
        let channels = self.channels.count();
        match self.order {
            Order::Nchw => [cameras, channels, height, width],
            Order::Nhwc => [cameras, height, width, channels],
        }
    }

    /// The bytes of such a batch. Fails if that is past the limit, or the options make no sense.
    pub fn bytes(&self, cameras: usize) -> Result<u64> {
        self.size.checked()?;
        let bytes = (self.picture_bytes() as u64).saturating_mul(cameras as u64);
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

    /// The bytes of one picture, of a size that has been checked.
    pub(crate) fn picture_bytes(&self) -> usize {
        self.shape(1).iter().product::<usize>() * self.data_type.bytes()
    }

    /// The options of batches that are to be joined. Fails unless they are all the same.
    pub(crate) fn common<'a>(mut all: impl Iterator<Item = &'a Self>) -> Result<Self> {
        match all.next() {
            Some(first) if all.all(|other| other == first) => Ok(*first),
            _ => Err(Error::usage(
                "only one or more batches with the same options can be joined",
            )),
        }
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

    /// Where a picture of this format goes in the batch.
    pub(crate) fn mapping(&self, format: &VideoFormat) -> Mapping {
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
