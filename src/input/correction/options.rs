//! What the caller asks to be done to an input's pictures.

use std::fmt;
use std::str::FromStr;

use crate::choice::named_choices;
use crate::frame::Orientation;
use crate::{Error, Input, Rect, Result, Size};

/// A part of the upright picture, in its pixels. Parses from `W:H:X:Y`, as in `1280:720:0:180`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Crop {
    /// What is kept.
    pub size: Size,
    /// The pixels that are left off at the left.
    pub x: u32,
    /// Those at the top.
    pub y: u32,
}

impl Crop {
    /// The same as a rectangle, if it has a pixel and lies within a picture of this size.
    pub(super) fn within(self, picture: Size) -> Option<Rect> {
        let Size { width, height } = self.size;
        let part = Rect::new(
            self.x.try_into().ok()?,
            self.y.try_into().ok()?,
            width,
            height,
        );
        (!part.is_empty() && part.intersect(picture.into()) == part).then_some(part)
    }
}

impl FromStr for Crop {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers: Option<Vec<u32>> = text.split(':').map(|it| it.parse().ok()).collect();
        let Some(&[width, height, x, y]) = numbers.as_deref() else {
            return Err(Error::usage(format!(
                "{text:?} is not a crop; write width:height:left:top, as in 1280:720:0:180"
            )));
        };
        let size = Size::new(width, height).checked()?;
        Ok(Self { size, x, y })
    }
}

impl fmt::Display for Crop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Size { width, height } = self.size;
        write!(f, "{width}:{height}:{}:{}", self.x, self.y)
    }
}

/// How far a picture is turned clockwise.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Rotation {
    /// Not at all.
    #[default]
    None,
    /// By 90 degrees.
    Quarter,
    /// By 180 degrees.
    Half,
    /// By 270 degrees, which is a quarter turn anticlockwise.
    ThreeQuarters,
}

named_choices!(Rotation, "clockwise turn in degrees", {
    "0" => Rotation::None,
    "90" => Rotation::Quarter,
    "180" => Rotation::Half,
    "270" => Rotation::ThreeQuarters,
});

/// How a picture is mirrored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flip {
    /// Left and right are swapped.
    Horizontal,
    /// Top and bottom are swapped.
    Vertical,
}

named_choices!(Flip, "way to flip", {
    "h" => Flip::Horizontal,
    "v" => Flip::Vertical,
});

/// All that is done to an input's pictures, in this order.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Corrections {
    pub deinterlaces: bool,
    pub crop: Option<Crop>,
    pub rotation: Rotation,
    pub flip: Option<Flip>,
    pub filter: Option<String>,
}

impl Corrections {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether a picture may depend on the frames around it.
    pub(super) fn has_filters(&self) -> bool {
        self.deinterlaces || self.filter.is_some()
    }

    /// The rotation and then the flip.
    pub(super) fn turn(&self) -> Orientation {
        let rotation = match self.rotation {
            Rotation::None => Orientation::Upright,
            Rotation::Quarter => Orientation::Rotate90,
            Rotation::Half => Orientation::Rotate180,
            Rotation::ThreeQuarters => Orientation::Rotate270,
        };
        rotation.then(match self.flip {
            None => Orientation::Upright,
            Some(Flip::Horizontal) => Orientation::FlipHorizontal,
            Some(Flip::Vertical) => Orientation::FlipVertical,
        })
    }
}

/// Corrections of a video's pictures. They are applied in the order in which they are listed here,
/// and none changes a frame's number or time.
impl Input {
    /// Makes a whole picture of each frame's first field, with FFmpeg's `yadif`.
    #[must_use]
    pub fn deinterlace(mut self, deinterlace: bool) -> Self {
        self.corrections.deinterlaces = deinterlace;
        self
    }

    /// Keeps only this part of the upright picture. Opening fails if the picture lacks some of it.
    #[must_use]
    pub fn crop(mut self, crop: Crop) -> Self {
        self.corrections.crop = Some(crop);
        self
    }

    /// Turns the picture, on top of any turn that its file states.
    #[must_use]
    pub fn rotate(mut self, rotation: Rotation) -> Self {
        self.corrections.rotation = rotation;
        self
    }

    /// Mirrors the picture.
    #[must_use]
    pub fn flip(mut self, flip: Flip) -> Self {
        self.corrections.flip = Some(flip);
        self
    }

    /// Passes the upright picture through a graph of FFmpeg's filters, such as `hue=s=0,unsharp`.
    ///
    /// It has to give one frame for each that it takes, at that frame's time. It begins afresh at
    /// each seek. Filters can read and write files, so do not take the text from a stranger.
    #[must_use]
    pub fn filter(mut self, graph: impl Into<String>) -> Self {
        self.corrections.filter = Some(graph.into());
        self
    }
}
