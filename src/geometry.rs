//! Sizes and rectangles in whole pixels.

use std::fmt;
use std::str::FromStr;

use num_integer::Integer;

use crate::{Error, Result};

/// A width and a height. Parses from `1920x1080`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Size {
    /// Pixels across.
    pub width: u32,
    /// Pixels down.
    pub height: u32,
}

impl Size {
    /// The longest side that a picture or canvas may have.
    pub const LONGEST_SIDE: u32 = 16_384;

    /// A size.
    pub const fn new(width: u32, height: u32) -> Self {
        Self { width, height }
    }

    /// The same size, or an error if no picture can have it.
    pub(crate) fn checked(self) -> Result<Self> {
        let allowed = 1..=Self::LONGEST_SIDE;
        if allowed.contains(&self.width) && allowed.contains(&self.height) {
            return Ok(self);
        }
        Err(Error::usage(format!(
            "a picture cannot be {self}; each side must be from 1 to {}",
            Self::LONGEST_SIDE
        )))
    }

    pub(crate) fn area(self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

impl FromStr for Size {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let malformed = || Error::usage(format!("{text:?} is not a size; write 1920x1080"));
        let parse_side = |side: &str| side.parse().map_err(|error| malformed().with_source(error));

        let (width, height) = text.split_once(['x', 'X']).ok_or_else(malformed)?;
        Self::new(parse_side(width)?, parse_side(height)?).checked()
    }
}

/// A rectangle, which may reach outside the canvas.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Rect {
    /// The left edge.
    pub x: i32,
    /// The top edge.
    pub y: i32,
    /// Pixels across.
    pub width: u32,
    /// Pixels down.
    pub height: u32,
}

impl Rect {
    /// A rectangle.
    pub const fn new(x: i32, y: i32, width: u32, height: u32) -> Self {
        Self {
            x,
            y,
            width,
            height,
        }
    }

    /// The rectangle between these edges; empty if they cross.
    pub(crate) fn between(left: i32, top: i32, right: i32, bottom: i32) -> Self {
        let width = right.max(left).abs_diff(left);
        let height = bottom.max(top).abs_diff(top);
        Self::new(left, top, width, height)
    }

    pub(crate) fn size(self) -> Size {
        Size::new(self.width, self.height)
    }

    /// The edge just past the last column.
    pub fn right(self) -> i32 {
        self.x.saturating_add_unsigned(self.width)
    }

    /// The edge just past the last row.
    pub fn bottom(self) -> i32 {
        self.y.saturating_add_unsigned(self.height)
    }

    /// Whether it holds no pixel.
    pub fn is_empty(self) -> bool {
        self.width == 0 || self.height == 0
    }

    /// The part that is in both.
    pub fn intersect(self, other: Self) -> Self {
        let left = self.x.max(other.x);
        let top = self.y.max(other.y);
        let right = self.right().min(other.right());
        let bottom = self.bottom().min(other.bottom());
        Self::between(left, top, right, bottom)
    }

    /// The largest centred rectangle inside this one with the shape of `picture`.
    ///
    /// A picture that is within a pixel of filling it keeps its own size, since scaling by one
    /// pixel only blurs.
    pub(crate) fn fit(self, picture: Size) -> Self {
        let picture_width = f64::from(picture.width.max(1));
        let picture_height = f64::from(picture.height.max(1));
        let scale = if self.is_nearly_filled_by(picture) {
            1.0
        } else {
            let across = f64::from(self.width) / picture_width;
            let down = f64::from(self.height) / picture_height;
            across.min(down)
        };

        let scaled = |side: f64, room: u32| ((side * scale).round() as u32).max(1).min(room);
        let width = scaled(picture_width, self.width);
        let height = scaled(picture_height, self.height);

        // Even margins keep subsampled chroma on its own grid.
        let left_margin = round_down_to_even((self.width - width) / 2);
        let top_margin = round_down_to_even((self.height - height) / 2);
        Self {
            x: self.x.saturating_add_unsigned(left_margin),
            y: self.y.saturating_add_unsigned(top_margin),
            width,
            height,
        }
    }

    /// Whether a picture fits, with at most one pixel to spare either across or down.
    fn is_nearly_filled_by(self, picture: Size) -> bool {
        let fits = picture.width <= self.width && picture.height <= self.height;
        fits && (self.width - picture.width <= 1 || self.height - picture.height <= 1)
    }

    /// The parts of this rectangle that none of `covers` hides.
    pub(crate) fn uncovered(self, covers: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut parts = vec![self];
        for cover in covers {
            parts = parts
                .into_iter()
                .flat_map(|part| part.around(cover))
                .filter(|part| !part.is_empty())
                .collect();
        }
        parts
    }

    /// The parts of this rectangle outside `cover`. Any of the four may be empty.
    fn around(self, cover: Self) -> [Self; 4] {
        let hole = self.intersect(cover);
        if hole.is_empty() {
            return [self, hole, hole, hole];
        }
        let above = Self::between(self.x, self.y, self.right(), hole.y);
        let left = Self::between(self.x, hole.y, hole.x, hole.bottom());
        let right = Self::between(hole.right(), hole.y, self.right(), hole.bottom());
        let below = Self::between(self.x, hole.bottom(), self.right(), self.bottom());
        [above, left, right, below]
    }
}

impl From<Size> for Rect {
    fn from(size: Size) -> Self {
        Self::new(0, 0, size.width, size.height)
    }
}

/// Subsampled chroma is shared by pairs of pixels, so edges and sizes are best kept even.
pub(crate) fn round_down_to_even<T: Integer + Clone + From<u8>>(pixels: T) -> T {
    pixels.prev_multiple_of(&T::from(2))
}
