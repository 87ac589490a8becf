//! The grid of pictures among which some are higher than wide.
//!
//! Equal cells in a square would leave most of a screen black around those. So all pictures get one
//! height, and a cell as wide as each needs, in as many rows as make them largest.

use crate::geometry::round_down_to_even;
use crate::{Rect, Size};

/// The shape that a grid is made for, where no canvas is given.
const SCREEN: Size = Size::new(1920, 1080);

/// Whether these pictures need this kind of grid.
pub(super) fn suits(pictures: &[Size]) -> bool {
    pictures.iter().any(|size| size.height > size.width)
}

/// A picture's width at a height of 1.
fn shape(picture: &Size) -> f64 {
    f64::from(picture.width) / f64::from(picture.height.max(1))
}

/// Pictures, taken in order, in rows of one length.
struct Rows<'a> {
    pictures: &'a [Size],
    columns: usize,
}

impl<'a> Rows<'a> {
    fn best_on(canvas: Size, pictures: &'a [Size]) -> Self {
        let height = |rows: &Self| {
            let by_width = f64::from(canvas.width) / rows.widest();
            by_width.min(f64::from(canvas.height) / f64::from(rows.count()))
        };
        // Of equally good ones `max_by` takes the last, and the narrowest is wanted.
        let candidates = (1..=pictures.len()).rev();
        let candidates = candidates.map(|columns| Self { pictures, columns });
        let best = candidates.max_by(|a, b| height(a).total_cmp(&height(b)));
        best.expect("there is a picture")
    }

    fn count(&self) -> u32 {
        self.pictures.len().div_ceil(self.columns) as u32
    }

    /// The width of the widest row at a height of 1.
    fn widest(&self) -> f64 {
        let rows = self.pictures.chunks(self.columns);
        let widths = rows.map(|row| row.iter().map(shape).sum::<f64>());
        widths.fold(f64::MIN_POSITIVE, f64::max)
    }
}

/// The canvas on which each picture has this `height`, or less if that would exceed `limit`.
pub(super) fn natural_size(pictures: &[Size], height: u32, limit: Size) -> Size {
    let rows = Rows::best_on(SCREEN, pictures);
    let max_by_width = (f64::from(limit.width) / rows.widest()) as u32;
    let max_height = round_down_to_even(max_by_width.min(limit.height / rows.count()));
    let height = height.next_multiple_of(2).min(max_height).max(2);
    let width = (rows.widest() * f64::from(height)).round() as u32;
    Size::new(width.max(1).next_multiple_of(2), height * rows.count())
}

/// Each picture's cell.
pub(super) fn cells(canvas: Size, pictures: &[Size]) -> Vec<Rect> {
    let rows = Rows::best_on(canvas, pictures);
    let height = (canvas.height / rows.count()) as i32;
    let scale = f64::from(canvas.width) / rows.widest();

    let mut cells = Vec::with_capacity(pictures.len());
    for (row, pictures) in (0..).zip(pictures.chunks(rows.columns)) {
        let top = row * height;
        let mut width_so_far = 0.0;
        let mut left = 0;
        for picture in pictures {
            width_so_far += shape(picture);
            let right = (width_so_far * scale).round() as i32;
            cells.push(Rect::between(left, top, right, top + height));
            left = right;
        }
    }
    cells
}
