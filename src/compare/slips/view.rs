//! The part of a picture that slips are looked for in.

use std::ops::Range;

use crate::frame::Orientation;
use crate::{Rect, Size};

/// A view that is this near to a part differs from it only by rounding.
const MAX_PIXELS_OFF: f64 = 1.5;

/// A part of an upright picture, whatever that picture's size.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct View {
    /// The shares of the width that are left out on the left and on the right, and then those of
    /// the height at the top and at the bottom.
    margins: [[f64; 2]; 2],
}

impl View {
    pub const WHOLE: Self = Self {
        margins: [[0.0; 2]; 2],
    };

    /// The middle that has these shares of the width and of the height.
    pub fn middle(shares: [f64; 2]) -> Self {
        let margins = shares.map(|share| [(1.0 - share) / 2.0; 2]);
        Self { margins }
    }

    /// A part of a picture of this size.
    pub fn of(part: Rect, whole: Size) -> Self {
        let along = |start: i32, length: u32, side: u32| {
            let before = f64::from(start);
            let after = f64::from(side - length) - before;
            [before, after].map(|margin| margin / f64::from(side))
        };
        let across = along(part.x, part.width, whole.width);
        let down = along(part.y, part.height, whole.height);
        Self {
            margins: [across, down],
        }
    }

    /// Whether it is this part of a picture of this size, but for rounding.
    pub fn is_near(self, part: Rect, whole: Size) -> bool {
        let other = Self::of(part, whole);
        let sides = [whole.width, whole.height].map(f64::from);
        let is_edge_near = |axis: usize, edge: usize| {
            let share_off = self.margins[axis][edge] - other.margins[axis][edge];
            share_off.abs() * sides[axis] <= MAX_PIXELS_OFF
        };
        (0..2).all(|axis| is_edge_near(axis, 0) && is_edge_near(axis, 1))
    }

    /// Its columns and rows, at least one of each, in a plane that is stored at this size.
    pub fn stored_pixels(self, size: Size, orientation: Orientation) -> [Range<usize>; 2] {
        let mut margins = self.margins;
        for (margins, is_reversed) in margins.iter_mut().zip(orientation.reverses()) {
            if is_reversed {
                margins.reverse();
            }
        }
        let pixels = |margins: [f64; 2], side: u32| {
            let [before, after] = margins.map(|share| (share * f64::from(side)).round() as usize);
            let side = side as usize;
            let start = before.min(side - 1);
            start..side.saturating_sub(after).max(start + 1)
        };
        let [across, down] = orientation.turn(margins);
        [pixels(across, size.width), pixels(down, size.height)]
    }
}
