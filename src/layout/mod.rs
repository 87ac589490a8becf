//! Where each input goes on the canvas. Geometry only.

#[cfg(test)]
mod tests;

use crate::choice::named_choices;
use crate::{Rect, Size};

/// The default canvas is scaled down to fit this, which common encoders and players still take.
const LARGEST_DEFAULT: Size = Size::new(7680, 4320);

/// An arrangement of inputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Layout {
    /// Side by side.
    Row,
    /// One above the other.
    Column,
    /// Row by row, in the smallest square that holds them all, less its empty rows.
    Grid,
    /// One input fills the canvas, with the others small along its bottom right.
    Pip,
    /// One of a pair left of a vertical line, the other right of it.
    Wipe,
    /// The average of a pair.
    Blend,
    /// The absolute difference of a pair in each of red, green and blue.
    Diff,
}

named_choices!(Layout, "layout", {
    "row" => Layout::Row,
    "column" => Layout::Column,
    "grid" => Layout::Grid,
    "pip" => Layout::Pip,
    "wipe" => Layout::Wipe,
    "blend" => Layout::Blend,
    "diff" => Layout::Diff,
});

impl Layout {
    /// A row for up to three inputs, else a grid.
    pub fn default_for(inputs: usize) -> Self {
        if inputs <= 3 { Self::Row } else { Self::Grid }
    }

    /// Whether only [`View::pair`] is shown.
    pub fn shows_a_pair(self) -> bool {
        matches!(self, Self::Wipe | Self::Blend | Self::Diff)
    }

    /// The columns and rows of equal tiles.
    fn cells(self, inputs: usize) -> (u32, u32) {
        let inputs = inputs.max(1) as u32;
        let columns = match self {
            Self::Row => inputs,
            Self::Column => 1,
            Self::Grid => (inputs - 1).isqrt() + 1,
            _ => return (1, 1),
        };
        (columns, inputs.div_ceil(columns))
    }
}

/// How a tile is combined with the tile before it.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub(crate) enum Mix {
    /// Drawn over it.
    Cover,
    /// Averaged with it.
    Average,
    /// The two are replaced by their difference, times this gain.
    Difference(f32),
}

/// One input's place on the canvas.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Tile {
    /// The input's number.
    pub input: usize,
    /// The part of the canvas that is the input's. Nothing is drawn outside it.
    pub cell: Rect,
    /// Where the whole picture goes; larger than the cell when zoomed in.
    pub picture: Rect,
    /// How it is combined with the tile before it.
    pub(crate) mix: Mix,
    /// Whether its label belongs on the right, clear of another tile's.
    pub label_right: bool,
}

/// A layout and its settings.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct View {
    /// The arrangement.
    pub layout: Layout,
    /// The two inputs of a wipe, blend or diff. The first is also the large one of a pip.
    pub pair: (usize, usize),
    /// The wipe line's place, from 0 at the left to 1 at the right.
    pub wipe: f64,
    /// What a diff is multiplied by.
    pub gain: f32,
    /// Shows this input alone, whatever the layout.
    pub solo: Option<usize>,
    /// Magnifies every picture inside its cell.
    pub zoom: f64,
    /// The point of every picture that stays in the middle when zoomed, from 0 to 1 across and down.
    pub focus: (f64, f64),
}

impl View {
    /// A layout with its default settings.
    pub fn new(layout: Layout) -> Self {
        Self {
            layout,
            pair: (0, 1),
            wipe: 0.5,
            gain: 1.0,
            solo: None,
            zoom: 1.0,
            focus: (0.5, 0.5),
        }
    }

    /// The canvas on which the largest of the pictures shown keeps its size, if that is within 7680x4320. Its sides
    /// are even.
    pub fn natural_size(&self, pictures: &[Size]) -> Size {
        let tiles = self.tiles(LARGEST_DEFAULT, pictures);
        let largest = tiles
            .iter()
            .rev()
            .map(|tile| pictures[tile.input])
            .max_by_key(|size| size.area());
        let tile = largest.unwrap_or(Size::new(2, 2));
        let (columns, rows) = if self.solo.is_some() {
            (1, 1)
        } else {
            self.layout.cells(pictures.len())
        };
        let room = |side: u32, count: u32| f64::from((side / count) & !1);
        let (width, height) = (f64::from(tile.width), f64::from(tile.height));
        let scale = (room(LARGEST_DEFAULT.width, columns) / width)
            .min(room(LARGEST_DEFAULT.height, rows) / height);
        let side = |side: f64| {
            ((side * scale.min(1.0)).round() as u32)
                .max(1)
                .next_multiple_of(2)
        };
        Size::new(side(width) * columns, side(height) * rows)
    }

    /// The tiles for pictures of these display sizes, in drawing order.
    pub fn tiles(&self, canvas: Size, pictures: &[Size]) -> Vec<Tile> {
        let Some(last) = pictures.len().checked_sub(1) else {
            return Vec::new();
        };
        let whole = Rect::from(canvas);
        let tile = |input: usize, cell: Rect| {
            let picture = self.zoomed(cell.fit(pictures[input]), cell);
            Tile {
                input,
                cell,
                picture,
                mix: Mix::Cover,
                label_right: false,
            }
        };
        let (first, second) = (self.pair.0.min(last), self.pair.1.min(last));
        if let Some(solo) = self.solo.or((last == 0).then_some(0)) {
            return vec![tile(solo.min(last), whole)];
        }
        let pair = |mix| {
            (
                tile(first, whole),
                Tile {
                    mix,
                    label_right: true,
                    ..tile(second, whole)
                },
            )
        };
        match self.layout {
            Layout::Row | Layout::Column | Layout::Grid => {
                let (columns, rows) = self.layout.cells(pictures.len());
                let (width, height) = (canvas.width / columns, canvas.height / rows);
                let cell = |n: u32| {
                    Rect::new(
                        (n % columns * width) as i32,
                        (n / columns * height) as i32,
                        width,
                        height,
                    )
                };
                (0..=last)
                    .map(|input| tile(input, cell(input as u32)))
                    .collect()
            }
            Layout::Pip => {
                let others = (0..=last).filter(|&input| input != first).rev();
                let insets = others
                    .zip(insets(canvas, last))
                    .map(|(input, cell)| tile(input, cell.fit(pictures[input])));
                std::iter::once(tile(first, whole)).chain(insets).collect()
            }
            Layout::Wipe => {
                let line = (self.wipe.clamp(0.0, 1.0) * f64::from(canvas.width)).round() as i32;
                let (left, right) = pair(Mix::Cover);
                vec![
                    Tile {
                        cell: Rect::between(0, 0, line, whole.bottom()),
                        ..left
                    },
                    Tile {
                        cell: Rect::between(line, 0, whole.right(), whole.bottom()),
                        ..right
                    },
                ]
            }
            Layout::Blend => <[Tile; 2]>::from(pair(Mix::Average)).to_vec(),
            Layout::Diff => <[Tile; 2]>::from(pair(Mix::Difference(self.gain))).to_vec(),
        }
    }

    fn zoomed(&self, fitted: Rect, cell: Rect) -> Rect {
        if self.zoom == 1.0 {
            return fitted;
        }
        let axis = |start: i32, room: u32, length: u32, focus: f64| {
            let length = (f64::from(length) * self.zoom).round().max(1.0);
            (
                (f64::from(start) + f64::from(room) / 2.0 - focus * length).round() as i32,
                length as u32,
            )
        };
        let (x, width) = axis(cell.x, cell.width, fitted.width, self.focus.0);
        let (y, height) = axis(cell.y, cell.height, fitted.height, self.focus.1);
        Rect {
            x,
            y,
            width,
            height,
        }
    }
}

/// Cells for `count` small pictures, from the bottom right corner leftwards and then upwards. They are about a quarter
/// of the canvas wide, or less where that would cover more than its lower half.
fn insets(canvas: Size, count: usize) -> impl Iterator<Item = Rect> {
    let across = (4..)
        .find(|across| across * (across / 2) >= count as u32)
        .unwrap_or(4);
    let margin = (canvas.width.min(canvas.height) / (12 * across)) & !1;
    let (step_x, step_y) = (
        ((canvas.width - margin) / across) & !1,
        ((canvas.height - margin) / across) & !1,
    );
    (0..count as u32).map(move |n| {
        let (x, y) = (
            canvas.width - (n % across + 1) * step_x,
            canvas.height - (n / across + 1) * step_y,
        );
        Rect::new(
            x as i32,
            y as i32,
            step_x.saturating_sub(margin),
            step_y.saturating_sub(margin),
        )
    })
}
