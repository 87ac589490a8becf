//! What a batch looks like.

use super::Mapping;
use crate::choice::named_choices;
use crate::frame::VideoFrame;
use crate::render::Filter;
use crate::{Error, Rect, Result, Size};

/// How a picture of another shape goes into the batch.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fit {
    /// Whole and centred, with black around it.
    #[default]
    Letterbox,
    /// Out of shape.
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

/// How pictures are resized.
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
    /// Taken from red, green and blue, which run from 0 to 1. Padding is black before that.
    pub mean: [f32; 3],
    /// What they are then divided by.
    pub std: [f32; 3],
}

impl BatchOptions {
    /// The most bytes in one batch.
    pub const MAX_BYTES: u64 = 4 << 30;

    /// Letterboxed, antialiased 32-bit NCHW, with RGB from 0 to 1.
    pub fn new(size: Size) -> Self {
        let (fit, data_type, order, channels, resize) = Default::default();
        Self {
            size,
            fit,
            data_type,
            order,
            channels,
            resize,
            mean: [0.0; 3],
            std: [1.0; 3],
        }
    }

    /// The shape of a batch of this many cameras.
    pub fn shape(&self, cameras: usize) -> [usize; 4] {
        let (width, height) = (self.size.width as usize, self.size.height as usize);
        if self.order == Order::Nchw {
            [cameras, 3, height, width]
        } else {
            [cameras, height, width, 3]
        }
    }

    /// The bytes of such a batch. Fails if that is past the limit, or the options make no sense.
    pub fn bytes(&self, cameras: usize) -> Result<u64> {
        let bytes = (self.size.checked()?.area() * 3 * self.data_type.bytes() as u64)
            .saturating_mul(cameras as u64);
        if bytes > Self::MAX_BYTES {
            let (shape, gib) = (self.shape(cameras), bytes as f64 / f64::from(1 << 30));
            return Err(Error::usage(format!(
                "a batch of {shape:?} takes {gib:.1} GiB, past the limit of 4; choose a smaller size"
            )));
        }
        if !self.mean.iter().all(|mean| mean.is_finite())
            || !self.std.iter().all(|std| std.is_normal())
        {
            return Err(Error::usage(
                "the mean and the standard deviation must be numbers, and the latter not 0",
            ));
        }
        if self.data_type == DataType::U8 && (self.mean, self.std) != ([0.0; 3], [1.0; 3]) {
            return Err(Error::usage(
                "bytes cannot be normalised; leave out the mean and deviation, or choose a float type",
            ));
        }
        Ok(bytes)
    }

    /// Fails unless a batch that was made with `made_with` for `made_for` cameras suits these options and cameras.
    pub(crate) fn check_batch(
        &self,
        cameras: usize,
        made_with: &Self,
        made_for: usize,
    ) -> Result<()> {
        match (self, cameras) == (made_with, made_for) {
            true => Ok(()),
            false => Err(Error::usage(format!(
                "this batch was not made for {cameras} cameras with these options"
            ))),
        }
    }

    pub(crate) fn filter(&self) -> Filter {
        if self.resize == Resize::Bilinear {
            Filter::Bilinear
        } else {
            Filter::Smooth
        }
    }

    /// The gain and the offset that take red, green or blue from 0..1 to the batch's numbers.
    pub(crate) fn normalising(&self, colour: usize) -> (f32, f32) {
        let range = if self.data_type == DataType::U8 {
            255.0
        } else {
            1.0
        };
        (
            range / self.std[colour],
            -self.mean[colour] / self.std[colour],
        )
    }

    pub(crate) fn mapping(&self, frame: &VideoFrame) -> Mapping {
        let format = frame.format();
        Mapping {
            rect: self.place(format.display_size()),
            source: format.upright_size(),
        }
    }

    /// Where the whole of a picture with this display size goes.
    fn place(&self, picture: Size) -> Rect {
        let ratios = [
            (self.size.width, picture.width),
            (self.size.height, picture.height),
        ]
        .map(|(to, from)| f64::from(to) / f64::from(from));
        let scale = match self.fit {
            Fit::Stretch => return self.size.into(),
            Fit::Letterbox => ratios[0].min(ratios[1]),
            Fit::Crop => ratios[0].max(ratios[1]),
        };
        let [width, height] = [picture.width, picture.height]
            .map(|side| ((f64::from(side) * scale).round() as u32).max(1));
        let centred = |room: u32, side: u32| ((i64::from(room) - i64::from(side)) / 2) as i32;
        Rect::new(
            centred(self.size.width, width),
            centred(self.size.height, height),
            width,
            height,
        )
    }
}

/// Reads a mean or a standard deviation: `0.485,0.456,0.406`, or one number for all three.
pub fn parse_rgb(text: &str) -> Result<[f32; 3]> {
    match text
        .split(',')
        .map(|part| part.trim().parse().ok())
        .collect::<Option<Vec<_>>>()
        .as_deref()
    {
        Some(&[all]) => Ok([all; 3]),
        Some(&[red, green, blue]) => Ok([red, green, blue]),
        _ => Err(Error::usage(format!(
            "{text:?} is not three numbers; write them as in 0.485,0.456,0.406"
        ))),
    }
}
