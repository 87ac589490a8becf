//! A picture as a coarse grid, which is quick to make and to compare.

use std::ops::Range;

use crate::frame::{ColorModel, Component, PixelFormat, VideoFrame};

/// The cells across and down, unless the picture has fewer pixels.
const SIDE: usize = 32;
/// Of a cell's rows, at most this many are looked at.
const MAX_ROWS_PER_CELL: usize = 8;
/// BT.601's shares of red, green and blue in brightness.
const RGB_WEIGHTS: [f64; 3] = [0.299, 0.587, 0.114];

/// The mean brightness of each cell, from 0 to 255.
pub(super) struct Cells(Vec<f64>);

/// How one picture differs from another.
#[derive(Debug, Clone, Copy)]
pub(super) struct Change {
    /// The root mean square of the cells' differences.
    pub levels: f64,
    /// The share of the cells that differ at all.
    pub share: f64,
}

impl Cells {
    /// The frame must be in host memory.
    pub fn of(frame: &VideoFrame) -> Self {
        let format = frame.format();
        let pixels = format.pixels;
        let weights: &[f64] = match pixels.model() {
            ColorModel::Rgb => &RGB_WEIGHTS,
            _ => &[1.0],
        };
        let columns = spans(format.size.width as usize);
        let bands = spans(format.size.height as usize);

        let mut cells = vec![0.0; bands.len() * columns.len()];
        for (&component, weight) in pixels.components.iter().flatten().zip(weights) {
            let plane = frame.plane(component.plane.into());
            for (band, cells) in bands.iter().zip(cells.chunks_mut(columns.len())) {
                let rows = band.clone().step_by(band.len().div_ceil(MAX_ROWS_PER_CELL));
                let row_weight = weight / rows.len() as f64 / pixels.steps_per_8_bit_step();
                for y in rows {
                    let row = &plane.data[y * plane.stride..];
                    for (cell, span) in cells.iter_mut().zip(&columns) {
                        *cell += row_weight * mean_of(row, span, pixels, component);
                    }
                }
            }
        }
        Self(cells)
    }

    pub fn is_flat(&self) -> bool {
        self.0.iter().all(|&cell| cell == self.0[0])
    }

    pub fn change_from(&self, earlier: &Self) -> Change {
        let mut squares = 0.0;
        let mut changed = 0;
        for (cell, before) in self.0.iter().zip(&earlier.0) {
            squares += (cell - before) * (cell - before);
            changed += u32::from(cell != before);
        }
        let count = self.0.len() as f64;
        Change {
            levels: (squares / count).sqrt(),
            share: f64::from(changed) / count,
        }
    }
}

/// The mean of a component over some pixels of a row.
fn mean_of(row: &[u8], span: &Range<usize>, pixels: PixelFormat, component: Component) -> f64 {
    let step = usize::from(component.step);
    let bytes = &row[span.start * step..span.end * step];
    let sum: u32 = if step == 1 {
        // The compiler vectorises this, which is the usual case.
        bytes.iter().map(|&byte| u32::from(byte)).sum()
    } else {
        let read = |pixel: &[u8]| u32::from(pixels.read(&pixel[component.offset.into()..]));
        bytes.chunks(step).map(read).sum()
    };
    f64::from(sum) / span.len() as f64
}

/// The pixels of each cell along a side of this many.
fn spans(pixels: usize) -> Vec<Range<usize>> {
    let count = SIDE.min(pixels);
    let span = |cell| cell * pixels / count..(cell + 1) * pixels / count;
    (0..count).map(span).collect()
}
