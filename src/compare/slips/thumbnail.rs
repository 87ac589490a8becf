//! Small pictures of a frame's edges, which are alike whatever its size and format.

use std::rc::Rc;

use super::view::View;
use crate::Result;
use crate::frame::{ColorModel, Orientation, VideoFrame};
use crate::simd::{kernel, whole};

/// A thumbnail's cells across and down.
const SIDE: usize = 64;
pub(super) const CELLS: usize = SIDE * SIDE;
/// A cell's value is in these parts of a step of an 8-bit sample.
pub(super) const PARTS_OF_A_STEP: f32 = 64.0;
/// How many pixels of a line are summed side by side.
const LANES: usize = 8;
/// The shares of red, green and blue in brightness.
const RGB_SHARES: [f32; 3] = [0.25, 0.65, 0.1];

/// How much brighter each cell of an upright picture is than its neighbours.
///
/// At a low bitrate, an encoder lets slow changes of brightness lag by many frames. It keeps edges
/// in their places much better.
#[derive(Debug, Clone)]
pub(super) struct Thumbnail {
    pub cells: Rc<[i16]>,
    /// The mean of the cells' squares.
    pub energy: f32,
}

impl Thumbnail {
    pub fn of(frame: &VideoFrame, view: View) -> Result<Self> {
        let frame = &frame.to_host()?;
        let format = frame.format();
        let shares: &[f32] = match format.pixels.model() {
            ColorModel::Rgb => &RGB_SHARES,
            _ => &[1.0],
        };
        let mut brightness = vec![0.0; CELLS];
        for (component, &share) in shares.iter().enumerate() {
            add_cell_means(frame, view, component, share, &mut brightness);
        }

        let mut cells = edges(&brightness);
        if format.orientation != Orientation::default() {
            cells = upright(&cells, format.orientation);
        }
        let squares = cells.iter().map(|&cell| i64::from(i32::from(cell).pow(2)));
        let energy = squares.sum::<i64>() as f32 / CELLS as f32;
        let cells = cells.into();
        Ok(Self { cells, energy })
    }
}

fn upright(cells: &[i16], orientation: Orientation) -> Vec<i16> {
    let side = SIDE as u32;
    let cell = |index: u32| {
        let [x, y] = orientation.stored([index % side, index / side], [side; 2]);
        cells[(y * side + x) as usize]
    };
    (0..side * side).map(cell).collect()
}

/// Adds a share of a component's mean in each cell, on the scale of 8 bits, to `cells`.
fn add_cell_means(frame: &VideoFrame, view: View, component: usize, share: f32, cells: &mut [f32]) {
    let pixels = frame.format().pixels;
    let Some(layout) = pixels.components[component] else {
        return;
    };
    let size = pixels.component_size(component, frame.format().size);
    let [xs, ys] = view.stored_pixels(size, frame.format().orientation);
    let width = xs.len();
    let plane = frame.plane(layout.plane.into());
    let (step, offset) = (usize::from(layout.step), usize::from(layout.offset));
    let gain = share / pixels.steps_per_8_bit_step() as f32;

    let columns: Vec<_> = (0..SIDE).map(|cell| Cover::of(cell, width)).collect();
    let mut line = vec![0.0; width + LANES];
    for (cell_row, cells) in cells.chunks_exact_mut(SIDE).enumerate() {
        line.fill(0.0);
        for (y, weight) in shares(cell_row, ys.len()) {
            let row = &plane.data[(ys.start + y) * plane.stride..][xs.start * step..xs.end * step];
            if step == 1 {
                add_bytes(row, weight, &mut line);
                continue;
            }
            for (sum, pixel) in line.iter_mut().zip(row.chunks_exact(step)) {
                *sum += weight * f32::from(pixels.read(&pixel[offset..]));
            }
        }
        add_means(&line, &columns, gain, cells);
    }
}

/// The pixels that a cell covers along an axis of this length, each with its share of the cell.
/// Those at its borders count in part, so that a cell shows the same at any size.
fn shares(cell: usize, length: usize) -> impl Iterator<Item = (usize, f32)> {
    // In these units a pixel is `SIDE` long, and a cell `length`.
    let (start, end) = (cell * length, (cell + 1) * length);
    (start / SIDE..end.div_ceil(SIDE)).map(move |pixel| {
        let overlap = end.min((pixel + 1) * SIDE) - start.max(pixel * SIDE);
        (pixel, overlap as f32 / length as f32)
    })
}

/// The [`shares`] of a column of cells, filled up with zeros to whole vectors.
struct Cover {
    first: usize,
    shares: Vec<f32>,
}

impl Cover {
    fn of(cell: usize, width: usize) -> Self {
        let first = cell * width / SIDE;
        let mut shares: Vec<f32> = shares(cell, width).map(|(_, share)| share).collect();
        shares.resize(shares.len().next_multiple_of(LANES), 0.0);
        Self { first, shares }
    }
}

kernel! {
    fn add_bytes(row: &[u8], weight: f32, sums: &mut [f32]) {
        for (sum, &value) in sums.iter_mut().zip(row) {
            *sum += weight * f32::from(value);
        }
    }

    fn add_means(line: &[f32], columns: &[Cover], gain: f32, cells: &mut [f32]) {
        for (cell, cover) in cells.iter_mut().zip(columns) {
            let mut sums = [0.0; LANES];
            let values = line[cover.first..].chunks_exact(LANES);
            for (shares, values) in cover.shares.chunks_exact(LANES).zip(values) {
                for lane in 0..LANES {
                    sums[lane] += shares[lane] * values[lane];
                }
            }
            *cell += gain * sums.iter().sum::<f32>();
        }
    }

    fn edges(brightness: &[f32]) -> Vec<i16> {
        // Rounding is quickest for numbers that are not negative.
        const MIDDLE: u16 = 1 << 15;
        let row_at = |y: usize| &brightness[y.min(SIDE - 1) * SIDE..][..SIDE];
        let mut cells = vec![0; CELLS];
        for (y, cells) in cells.chunks_exact_mut(SIDE).enumerate() {
            let [above, row, below] = [y.saturating_sub(1), y, y + 1].map(row_at);
            let mut padded = [row[0]; SIDE + 2];
            padded[1..=SIDE].copy_from_slice(row);
            padded[SIDE + 1] = row[SIDE - 1];
            for (x, cell) in cells.iter_mut().enumerate() {
                let edge = row[x] - (above[x] + below[x] + padded[x] + padded[x + 2]) / 4.0;
                let raised = whole(edge * PARTS_OF_A_STEP + f32::from(MIDDLE));
                *cell = raised.wrapping_sub(MIDDLE) as i16;
            }
        }
        cells
    }
}
