//! Sizes and rectangles in whole pixels.

use std::fmt;
use std::str::FromStr;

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

    pub(crate) fn checked(self) -> Result<Self> {
        if [self.width, self.height]
            .iter()
            .all(|side| (1..=Self::LONGEST_SIDE).contains(side))
        {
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
        let size = text
            .split_once(['x', 'X'])
            .and_then(|(w, h)| Some(Self::new(w.parse().ok()?, h.parse().ok()?)));
        size.ok_or_else(|| Error::usage(format!("{text:?} is not a size; write 1920x1080")))?
            .checked()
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
        Self::new(
            left,
            top,
            right.max(left).abs_diff(left),
            bottom.max(top).abs_diff(top),
        )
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
        let (left, top) = (self.x.max(other.x), self.y.max(other.y));
        Self::between(
            left,
            top,
            self.right().min(other.right()),
            self.bottom().min(other.bottom()),
        )
    }

    /// The largest centred rectangle inside this one with the shape of `picture`. A picture that all but fills it
    /// keeps its own size, since scaling by one pixel only blurs.
    pub(crate) fn fit(self, picture: Size) -> Self {
        let (width, height) = (
            f64::from(picture.width.max(1)),
            f64::from(picture.height.max(1)),
        );
        let scale = (f64::from(self.width) / width).min(f64::from(self.height) / height);
        let slack = self
            .width
            .checked_sub(picture.width)
            .zip(self.height.checked_sub(picture.height));
        let scale = if slack.is_some_and(|(across, down)| across.min(down) <= 1) {
            1.0
        } else {
            scale
        };
        let centre = |start: i32, room: u32, length: f64| {
            let length = (length.round() as u32).max(1).min(room);
            // Even margins keep subsampled chroma on its own grid.
            (
                start.saturating_add_unsigned(((room - length) / 2) & !1),
                length,
            )
        };
        let (x, width) = centre(self.x, self.width, width * scale);
        let (y, height) = centre(self.y, self.height, height * scale);
        Self {
            x,
            y,
            width,
            height,
        }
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

    fn around(self, cover: Self) -> [Self; 4] {
        let hole = self.intersect(cover);
        if hole.is_empty() {
            return [self, hole, hole, hole];
        }
        [
            Self::between(self.x, self.y, self.right(), hole.y),
            Self::between(self.x, hole.y, hole.x, hole.bottom()),
            Self::between(hole.right(), hole.y, self.right(), hole.bottom()),
            Self::between(self.x, hole.bottom(), self.right(), self.bottom()),
        ]
    }
}

impl From<Size> for Rect {
    fn from(size: Size) -> Self {
        Self::new(0, 0, size.width, size.height)
    }
}
