//! An object's pixels, as run lengths.

use std::ops::Range;

use crate::Size;
use crate::batch::Mapping;

/// The pixels of a frame that an object covers, in COCO's uncompressed run-length form.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mask {
    /// The size of the upright frame.
    pub size: Size,
    /// The lengths of runs that are outside and inside the object by turns, beginning outside. They
    /// go down each column, from the left, and add up to the whole frame.
    pub counts: Vec<u32>,
}

/// A grid of values that a model lays over its picture. They are positive inside the object.
pub(super) struct MaskGrid {
    /// Its cells across and down.
    pub cells: [usize; 2],
    /// The size of the batch's pictures.
    pub picture_size: Size,
    pub mapping: Mapping,
}

/// Where the centres of a frame's pixels lie among those of the grid's cells, along one axis.
#[derive(Clone, Copy)]
struct Axis {
    first: f32,
    step: f32,
    last_cell: usize,
}

impl Axis {
    fn new(cells: usize, picture_length: u32, (start, length): (i32, u32), pixels: u32) -> Self {
        let cells_per_batch_pixel = cells as f32 / picture_length as f32;
        let step = length as f32 / pixels as f32 * cells_per_batch_pixel;
        Self {
            first: start as f32 * cells_per_batch_pixel + step / 2.0 - 0.5,
            step,
            last_cell: cells - 1,
        }
    }

    fn position(self, pixel: u32) -> f32 {
        (self.first + pixel as f32 * self.step).clamp(0.0, self.last_cell as f32)
    }

    /// The first pixel at or past a position.
    fn pixel_from(self, position: f32) -> u32 {
        ((position - self.first) / self.step).ceil() as u32
    }

    /// The cells that some pixels, at least one, are interpolated from.
    fn cells_under(self, pixels: &Range<u32>) -> Range<usize> {
        self.position(pixels.start) as usize..self.position(pixels.end - 1).ceil() as usize + 1
    }
}

impl MaskGrid {
    /// The mask of the pixels within `edges` at which the grid, interpolated bilinearly, is
    /// positive. `fill` is given a cell's index, and writes the values from there along its row.
    ///
    /// Down a column of pixels the value is linear between two rows of cells. So the places where
    /// it changes sign are solved for, and no pixel is visited.
    pub fn trace(&self, edges: [f32; 4], fill: impl Fn(usize, &mut [f32])) -> Mask {
        let Mapping { rect, source } = self.mapping;
        let mut runs = Runs::new(source);
        let [left, top, right, bottom] = edges.map(|edge| edge.ceil() as u32);
        let (columns, rows) = (left..right, top..bottom);
        if columns.is_empty() || rows.is_empty() || self.cells.contains(&0) {
            return runs.finish();
        }

        let [width, height] = self.cells;
        let picture = self.picture_size;
        let across = Axis::new(width, picture.width, (rect.x, rect.width), source.width);
        let down = Axis::new(height, picture.height, (rect.y, rect.height), source.height);
        let cell_columns = across.cells_under(&columns);
        let cell_rows = down.cells_under(&rows);
        let mut values = vec![0.0; cell_columns.len() * cell_rows.len()];
        for (row, values) in cell_rows.clone().zip(values.chunks_mut(cell_columns.len())) {
            fill(row * width + cell_columns.start, values);
        }

        for x in columns {
            let position = across.position(x) - cell_columns.start as f32;
            let (before, after) = (position as usize, position.ceil() as usize);
            let share = position.fract();

            let mut run_start = top;
            let mut above: Option<f32> = None;
            for (row, values) in cell_rows.clone().zip(values.chunks(cell_columns.len())) {
                let value = values[before] + (values[after] - values[before]) * share;
                if let Some(above) = above
                    && (above > 0.0) != (value > 0.0)
                {
                    let crossing = row as f32 - value / (value - above);
                    let y = down.pixel_from(crossing).clamp(run_start, bottom);
                    if above > 0.0 {
                        runs.cover(x, run_start..y);
                    }
                    run_start = y;
                }
                above = Some(value);
            }
            if above.is_some_and(|last| last > 0.0) {
                runs.cover(x, run_start..bottom);
            }
        }
        runs.finish()
    }
}

/// A mask that is being written, in the order of its runs.
struct Runs {
    mask: Mask,
    /// The pixels that the runs so far add up to.
    total: u32,
}

impl Runs {
    fn new(size: Size) -> Self {
        let counts = Vec::new();
        Self {
            mask: Mask { size, counts },
            total: 0,
        }
    }

    fn cover(&mut self, column: u32, rows: Range<u32>) {
        if rows.is_empty() {
            return;
        }
        let start = column * self.mask.size.height + rows.start;
        let length = rows.end - rows.start;
        match self.mask.counts.last_mut() {
            Some(last) if start == self.total => *last += length,
            _ => self.mask.counts.extend([start - self.total, length]),
        }
        self.total = start + length;
    }

    fn finish(mut self) -> Mask {
        let rest = self.mask.size.width * self.mask.size.height - self.total;
        if rest > 0 {
            self.mask.counts.push(rest);
        }
        self.mask
    }
}
