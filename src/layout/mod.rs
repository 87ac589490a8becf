//! Where each input goes on the canvas. Geometry only.

#[cfg(test)]
mod tests;
mod upright_grid;

use num_integer::Integer;

use crate::choice::named_choices;
use crate::geometry::round_down_to_even;
use crate::{Rect, Size};

/// The default canvas is scaled down to fit this, which common encoders and players still take.
const MAX_NATURAL_SIZE: Size = Size::new(7680, 4320);

/// The small pictures of a pip are at most one part in this many of the canvas, across and down.
const MIN_INSET_COLUMNS: u32 = 4;

/// The gap between them is about one part in this many of an inset's shorter side.
const MARGINS_PER_INSET: u32 = 12;

/// An arrangement of inputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Layout {
    /// Side by side.
    Row,
    /// One above the other.
    Column,
    /// Row by row, in the smallest square that holds them all, less its empty rows.
    ///
    /// If any picture is higher than wide, all get one height, in the rows that make them largest.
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

    /// The equal cells that the layout cuts the canvas into.
    fn cells(self, inputs: usize) -> Cells {
        let inputs = inputs.max(1) as u32;
        let columns = match self {
            Self::Row => inputs,
            Self::Column => 1,
            // The square root, rounded up.
            Self::Grid => (inputs - 1).isqrt() + 1,
            Self::Pip | Self::Wipe | Self::Blend | Self::Diff => return Cells::ONE,
        };
        Cells {
            columns,
            rows: inputs.div_ceil(columns),
        }
    }
}

/// A division of the canvas into equal cells.
#[derive(Clone, Copy)]
struct Cells {
    columns: u32,
    rows: u32,
}

impl Cells {
    const ONE: Self = Self {
        columns: 1,
        rows: 1,
    };

    /// One of the cells, counting row by row.
    fn rect(self, index: usize, canvas: Size) -> Rect {
        let width = canvas.width / self.columns;
        let height = canvas.height / self.rows;
        let (row, column) = (index as u32).div_rem(&self.columns);
        Rect::new(
            (column * width) as i32,
            (row * height) as i32,
            width,
            height,
        )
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
    /// The point of every picture that stays in the middle when zoomed, from 0 to 1 across and
    /// down.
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

    /// The canvas on which the largest of the pictures shown keeps its size, if that is within
    /// 7680x4320. Its sides are even.
    pub fn natural_size(&self, pictures: &[Size]) -> Size {
        // Which inputs are shown does not depend on the canvas, so any will do here.
        let tiles = self.tiles(MAX_NATURAL_SIZE, pictures);
        let shown = tiles.iter().map(|tile| pictures[tile.input]);
        // Of equal areas `max_by_key` takes the last, and the first is wanted.
        let largest = shown.rev().max_by_key(|size| size.area());
        let largest = largest.unwrap_or(Size::new(2, 2));

        if self.is_upright_grid(pictures) {
            return upright_grid::natural_size(pictures, largest.height, MAX_NATURAL_SIZE);
        }
        let Cells { columns, rows } = match self.solo {
            Some(_) => Cells::ONE,
            None => self.layout.cells(pictures.len()),
        };
        let max_width = round_down_to_even(MAX_NATURAL_SIZE.width / columns);
        let max_height = round_down_to_even(MAX_NATURAL_SIZE.height / rows);
        let scale_across = f64::from(max_width) / f64::from(largest.width);
        let scale_down = f64::from(max_height) / f64::from(largest.height);
        let scale = scale_across.min(scale_down).min(1.0);

        let cell_side = |picture_side: u32| {
            let scaled = (f64::from(picture_side) * scale).round() as u32;
            scaled.max(1).next_multiple_of(2)
        };
        Size::new(
            cell_side(largest.width) * columns,
            cell_side(largest.height) * rows,
        )
    }

    /// The tiles for pictures of these display sizes, in drawing order.
    pub fn tiles(&self, canvas: Size, pictures: &[Size]) -> Vec<Tile> {
        let Some(last_input) = pictures.len().checked_sub(1) else {
            return Vec::new();
        };
        if self.solo.is_some() || pictures.len() == 1 {
            let input = self.solo.unwrap_or(0).min(last_input);
            return vec![self.tile(input, pictures, canvas.into())];
        }

        match self.layout {
            Layout::Grid if self.is_upright_grid(pictures) => {
                let cells = upright_grid::cells(canvas, pictures)
                    .into_iter()
                    .enumerate();
                let tiles = cells.map(|(input, cell)| self.tile(input, pictures, cell));
                tiles.collect()
            }
            Layout::Row | Layout::Column | Layout::Grid => self.equal_tiles(canvas, pictures),
            Layout::Pip => self.pip_tiles(canvas, pictures),
            Layout::Wipe => self.wipe_tiles(canvas, pictures).to_vec(),
            Layout::Blend => self.pair_tiles(canvas, pictures, Mix::Average).to_vec(),
            Layout::Diff => {
                let mix = Mix::Difference(self.gain);
                self.pair_tiles(canvas, pictures, mix).to_vec()
            }
        }
    }

    fn is_upright_grid(&self, pictures: &[Size]) -> bool {
        let is_grid = self.layout == Layout::Grid && self.solo.is_none() && pictures.len() > 1;
        is_grid && upright_grid::suits(pictures)
    }

    fn equal_tiles(&self, canvas: Size, pictures: &[Size]) -> Vec<Tile> {
        let cells = self.layout.cells(pictures.len());
        (0..pictures.len())
            .map(|input| self.tile(input, pictures, cells.rect(input, canvas)))
            .collect()
    }

    fn pip_tiles(&self, canvas: Size, pictures: &[Size]) -> Vec<Tile> {
        let [large, _] = self.pair_among(pictures);
        let mut tiles = Vec::with_capacity(pictures.len());
        tiles.push(self.tile(large, pictures, canvas.into()));

        // Insets run from right to left, so the inputs are taken backwards to read in order.
        let small = (0..pictures.len()).rev().filter(|&input| input != large);
        for (input, inset) in small.zip(insets(canvas, pictures.len() - 1)) {
            let cell = inset.fit(pictures[input]);
            tiles.push(self.tile(input, pictures, cell));
        }
        tiles
    }

    fn wipe_tiles(&self, canvas: Size, pictures: &[Size]) -> [Tile; 2] {
        let whole = Rect::from(canvas);
        let line = (self.wipe.clamp(0.0, 1.0) * f64::from(canvas.width)).round() as i32;

        // Both pictures are placed on the whole canvas, and only their cells are cut.
        let [mut left, mut right] = self.pair_tiles(canvas, pictures, Mix::Cover);
        left.cell = Rect::between(0, 0, line, whole.bottom());
        right.cell = Rect::between(line, 0, whole.right(), whole.bottom());
        [left, right]
    }

    /// The pair, each on the whole canvas, with the second combined with the first by `mix`.
    fn pair_tiles(&self, canvas: Size, pictures: &[Size], mix: Mix) -> [Tile; 2] {
        let inputs = self.pair_among(pictures);
        let [first, mut second] = inputs.map(|input| self.tile(input, pictures, canvas.into()));
        second.mix = mix;
        second.label_right = true;
        [first, second]
    }

    /// The inputs of the pair. The last input stands in for one that does not exist.
    fn pair_among(&self, pictures: &[Size]) -> [usize; 2] {
        [self.pair.0, self.pair.1].map(|input| input.min(pictures.len() - 1))
    }

    /// An input's picture, fitted into a cell and then zoomed.
    fn tile(&self, input: usize, pictures: &[Size], cell: Rect) -> Tile {
        let fitted = cell.fit(pictures[input]);
        Tile {
            input,
            cell,
            picture: self.zoomed(fitted, cell),
            mix: Mix::Cover,
            label_right: false,
        }
    }

    /// A fitted picture, magnified and moved so that the focus is in the middle of the cell.
    fn zoomed(&self, fitted: Rect, cell: Rect) -> Rect {
        if self.zoom == 1.0 {
            return fitted;
        }
        let width = (f64::from(fitted.width) * self.zoom).round().max(1.0);
        let height = (f64::from(fitted.height) * self.zoom).round().max(1.0);
        let middle_x = f64::from(cell.x) + f64::from(cell.width) / 2.0;
        let middle_y = f64::from(cell.y) + f64::from(cell.height) / 2.0;
        Rect {
            x: (middle_x - self.focus.0 * width).round() as i32,
            y: (middle_y - self.focus.1 * height).round() as i32,
            width: width as u32,
            height: height as u32,
        }
    }
}

/// Cells for `count` small pictures, from the bottom right corner leftwards and then upwards.
///
/// They are about a quarter of the canvas wide, or less where that would cover more than its lower
/// half.
fn insets(canvas: Size, count: usize) -> impl Iterator<Item = Rect> {
    // The canvas has as many rows as columns, and only half of the rows may be used.
    let mut columns = MIN_INSET_COLUMNS;
    while columns * (columns / 2) < count as u32 {
        columns += 1;
    }

    let shorter_side = canvas.width.min(canvas.height);
    let margin = round_down_to_even(shorter_side / (MARGINS_PER_INSET * columns));
    let step_x = round_down_to_even((canvas.width - margin) / columns);
    let step_y = round_down_to_even((canvas.height - margin) / columns);

    (0..count as u32).map(move |index| {
        let (row, column) = index.div_rem(&columns);
        Rect {
            x: (canvas.width - (column + 1) * step_x) as i32,
            y: (canvas.height - (row + 1) * step_y) as i32,
            width: step_x.saturating_sub(margin),
            height: step_y.saturating_sub(margin),
        }
    })
}
