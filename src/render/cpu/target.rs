//! Reading and writing rows of the canvas.

use super::component::with_constant_step;
use super::deep::{self, Storing};
use super::fixed::{AlphaGain, MAX_SAMPLE, MatrixRow};
use super::kernels::{self, SampleShifts, load};
use crate::Rect;
use crate::frame::{ALPHA, Canvas, Component, PlaneLayout};
use crate::render::Blend;
use crate::render::sampling::Grid;

/// A row of samples for each channel, alpha last.
pub(super) type Channels = [Vec<u16>; 4];

/// The rows without alpha.
pub(super) fn color_rows(rows: &Channels) -> [&[u16]; 3] {
    [&rows[0], &rows[1], &rows[2]]
}

/// Gives each row room for `width` values, rounded up to even, since doubling writes pairs.
pub(super) fn resize_rows<T: Default + Clone>(rows: &mut [Vec<T>], width: usize) {
    for row in rows {
        row.resize(width.next_multiple_of(2), T::default());
    }
}

/// A rectangle of one grid of the canvas. Its rows are counted from its own top.
pub(super) struct Target<'a, 'b> {
    pub canvas: &'a mut Canvas<'b>,
    pub grid: &'a Grid,
    pub samples: Rect,
    /// Those of the canvas's planes that hold the grid's channels.
    planes: [Option<PlaneLayout>; 4],
}

impl<'a, 'b> Target<'a, 'b> {
    /// `None` if no sample of the grid lies in `area`.
    pub fn new(canvas: &'a mut Canvas<'b>, grid: &'a Grid, area: Rect) -> Option<Self> {
        let samples = grid.samples(area);
        if samples.is_empty() {
            return None;
        }
        let planes = [0, 1, 2, 3].map(|plane| {
            let layout = canvas.format.pixels.plane_layout(plane)?;
            let is_on_grid = grid.channels().contains(&layout.first_component);
            is_on_grid.then_some(layout)
        });
        Some(Self {
            canvas,
            grid,
            samples,
            planes,
        })
    }

    pub fn width(&self) -> usize {
        self.samples.width as usize
    }

    pub fn height(&self) -> usize {
        self.samples.height as usize
    }

    fn is_deep(&self) -> bool {
        self.canvas.format.pixels.bits() > 8
    }

    fn component(&self, channel: usize) -> Option<Component> {
        self.canvas.format.pixels.components[channel]
    }

    /// Row `y` of a plane whose pixels are `step` bytes each.
    pub fn row(&mut self, plane: usize, step: usize, y: usize) -> &mut [u8] {
        let length = self.width() * step;
        let plane = &mut self.canvas.planes[plane];
        let start = (self.samples.y as usize + y) * plane.stride + self.samples.x as usize * step;
        &mut plane.data[start..][..length]
    }

    /// Fills the rectangle with a colour, which is in the canvas's values.
    pub fn fill(&mut self, color: [u16; 4]) {
        let pixels = self.canvas.format.pixels;
        for layout in self.planes.into_iter().flatten() {
            let mut pixel = [0; 8];
            let samples = pixel.chunks_mut(pixels.sample_bytes());
            for (sample, channel) in samples.zip(layout.sample_order) {
                let stored = (color[channel] << pixels.shift()).to_le_bytes();
                sample.copy_from_slice(&stored[..sample.len()]);
            }
            for y in 0..self.height() {
                let row = self.row(layout.plane, layout.step, y);
                with_constant_step!(layout.step, fill_row(row, pixel));
            }
        }
    }

    /// Visits the bytes of each row of each plane.
    pub fn for_each_row(&mut self, mut visit: impl FnMut(&mut [u8])) {
        for layout in self.planes.into_iter().flatten() {
            for y in 0..self.height() {
                visit(self.row(layout.plane, layout.step, y));
            }
        }
    }

    /// Copies row `y` of a channel and returns true, if the channel has a plane to itself.
    pub fn copy_row(&mut self, channel: usize, y: usize, row: &[u8]) -> bool {
        let Some(Component { plane, step: 1, .. }) = self.component(channel) else {
            return false;
        };
        self.row(plane.into(), 1, y).copy_from_slice(row);
        true
    }

    /// The rows of a matrix in the order of a pixel's bytes, with one for full alpha. `None` unless
    /// the canvas has four bytes a pixel.
    pub fn packed_matrix(&self, [first, second, third]: [MatrixRow; 3]) -> Option<[MatrixRow; 4]> {
        let layout = self.planes[0].filter(|layout| layout.step == 4 && layout.samples == 4)?;
        let by_channel = [first, second, third, MatrixRow::OPAQUE];
        Some(layout.sample_order.map(|channel| by_channel[channel]))
    }

    /// Row `y` of a canvas that has four bytes a pixel.
    pub fn packed_row(&mut self, y: usize) -> &mut [u8] {
        self.row(0, 4, y)
    }

    /// Writes row `y` of every plane, but for those of the channels that have been `copied`.
    pub fn store(&mut self, y: usize, rows: &Channels, copied: [bool; 3]) {
        if self.is_deep() {
            return self.store_deep(y, rows);
        }
        for layout in self.planes.into_iter().flatten() {
            let in_order = layout.sample_order.map(|channel| rows[channel].as_slice());
            let out = self.row(layout.plane, layout.step, y);
            match layout.samples {
                1 if copied[layout.first_component] => {}
                1 => kernels::store([in_order[0]], out),
                2 => kernels::store([in_order[0], in_order[1]], out),
                _ => kernels::store(in_order, out),
            }
        }
    }

    fn store_deep(&mut self, y: usize, rows: &Channels) {
        let pixels = self.canvas.format.pixels;
        for layout in self.planes.into_iter().flatten() {
            let order = layout.sample_order;
            let in_order = order.map(|channel| rows[channel].as_slice());
            let storings = order.map(|channel| Storing::new(pixels, channel));
            let out = self.row(layout.plane, layout.step, y);
            match layout.samples {
                1 => deep::store([in_order[0]], storings, out),
                2 => deep::store([in_order[0], in_order[1]], storings, out),
                _ => deep::store(in_order, storings, out),
            }
        }
    }

    /// Reads row `y` of a channel, if the canvas has that channel.
    fn load(&mut self, channel: usize, y: usize, out: &mut [u16]) {
        let Some(component) = self.component(channel) else {
            return;
        };
        let shifts = SampleShifts::new(component, self.canvas.format.pixels);
        let row = self.row(component.plane.into(), component.step.into(), y);
        with_constant_step!(component.step, load(row, shifts, out));
    }

    /// Turns `rows` into what they look like over row `y` of the canvas. `under` is scratch.
    pub fn blend(&mut self, y: usize, rows: &mut Channels, under: &mut Channels, blend: Blend) {
        if blend == Blend::Replace {
            return;
        }
        let [colors @ .., alpha] = rows;
        let [under_colors @ .., under_alpha] = under;

        // On an opaque canvas, the layer's share of the colour is its alpha, and the result is
        // opaque. Otherwise both have to be worked out.
        under_alpha.fill(MAX_SAMPLE);
        if self.component(ALPHA).is_some() {
            self.load(ALPHA, y, under_alpha);
            if self.is_deep() {
                AlphaGain::new(&self.canvas.format, 1.0).apply(under_alpha);
            }
            combine_alphas(alpha, under_alpha, blend);
        }
        for channel in self.grid.channels() {
            self.load(channel, y, &mut under_colors[channel]);
            kernels::blend_over(&mut colors[channel], alpha, &under_colors[channel]);
        }

        // The alpha of the result is in `under_alpha`, and belongs with the colours.
        std::mem::swap(alpha, under_alpha);
    }
}

/// Fills a row with the first `STEP` bytes of `pixel`.
fn fill_row<const STEP: usize>(row: &mut [u8], pixel: [u8; 8]) {
    let pixel: [u8; STEP] = std::array::from_fn(|byte| pixel[byte]);
    row.as_chunks_mut().0.fill(pixel);
}

/// Replaces the alphas in `top` by its share of the colour that results, and those in `under` by
/// the alpha that results.
fn combine_alphas(top: &mut [u16], under: &mut [u16], blend: Blend) {
    let full = f32::from(MAX_SAMPLE);
    for (top, under) in top.iter_mut().zip(under) {
        let top_alpha = f32::from(*top);
        let under_alpha = f32::from(*under);
        let combined = top_alpha + under_alpha * (1.0 - top_alpha / full);
        let result = if blend == Blend::AddAlpha {
            (top_alpha + under_alpha).min(full)
        } else {
            combined
        };
        *under = result as u16;
        // Where both are transparent, this must not divide by zero.
        *top = (top_alpha / combined.max(1.0) * full) as u16;
    }
}
