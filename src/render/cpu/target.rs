//! Reading and writing rows of the canvas.

use super::kernels::{self, FULL, OPAQUE, Pick};
use crate::Rect;
use crate::frame::{ALPHA, Canvas, Component};
use crate::render::Blend;
use crate::render::sampling::Grid;

/// A row of each channel, alpha last.
pub(super) type Channels = [Vec<u16>; 4];

/// A rectangle of one grid of the canvas.
pub(super) struct Target<'a, 'b> {
    pub canvas: &'a mut Canvas<'b>,
    pub grid: &'a Grid,
    pub samples: Rect,
    /// The grid's planes, each as one of its components and the channel of each byte of a pixel.
    planes: [Option<(Component, [usize; 4])>; 3],
}

impl<'a, 'b> Target<'a, 'b> {
    /// `None` if no sample of the grid lies in `area`.
    pub fn new(canvas: &'a mut Canvas<'b>, grid: &'a Grid, area: Rect) -> Option<Self> {
        let (pixels, samples) = (canvas.format.pixels, grid.samples(area));
        let planes = [0, 1, 2].map(|plane| {
            let (first, order) = pixels
                .byte_order(plane)
                .filter(|(first, _)| grid.channels.contains(first))?;
            Some((pixels.components[first]?, order))
        });
        (!samples.is_empty()).then_some(Self {
            canvas,
            grid,
            samples,
            planes,
        })
    }

    fn component(&self, channel: usize) -> Option<Component> {
        self.canvas.format.pixels.components[channel]
    }

    /// The bytes of row `y` in a component's plane.
    fn bytes(&mut self, component: Component, y: usize) -> &mut [u8] {
        let (plane, step) = (
            &mut self.canvas.planes[usize::from(component.plane)],
            usize::from(component.step),
        );
        let start = (self.samples.y as usize + y) * plane.stride + self.samples.x as usize * step;
        &mut plane.data[start..][..self.samples.width as usize * step]
    }

    pub fn fill(&mut self, color: [u8; 4]) {
        for (component, order) in self.planes.into_iter().flatten() {
            let pixel = order.map(|channel| color[channel]);
            for y in 0..self.samples.height as usize {
                let row = self.bytes(component, y);
                match component.step {
                    1 => row.fill(pixel[0]),
                    2 => row.as_chunks_mut().0.fill([pixel[0], pixel[1]]),
                    _ => row.as_chunks_mut().0.fill(pixel),
                }
            }
        }
    }

    /// Visits the bytes of each row of each plane.
    pub fn each_row(&mut self, mut visit: impl FnMut(&mut [u8])) {
        for (component, _) in self.planes.into_iter().flatten() {
            (0..self.samples.height as usize).for_each(|y| visit(self.bytes(component, y)));
        }
    }

    /// Copies row `y` of a channel, if the channel has a plane to itself.
    pub fn copy(&mut self, channel: usize, y: usize, row: &[u8]) -> bool {
        let alone = self
            .component(channel)
            .filter(|component| component.step == 1);
        alone
            .inspect(|&component| self.bytes(component, y).copy_from_slice(row))
            .is_some()
    }

    /// On a canvas of four bytes a pixel: the rows of a matrix in the order of those bytes, with one for full alpha.
    pub fn quad_rows(&self, [a, b, c]: [[i16; 4]; 3]) -> Option<[[i16; 4]; 4]> {
        let (_, order) = self.planes[0].filter(|(component, _)| component.step == 4)?;
        Some(order.map(|channel| [a, b, c, OPAQUE][channel]))
    }

    /// Row `y` of such a canvas.
    pub fn quads(&mut self, y: usize) -> &mut [u8] {
        self.bytes(
            Component {
                plane: 0,
                offset: 0,
                step: 4,
            },
            y,
        )
    }

    /// Writes row `y` of every plane but those of the channels `done`.
    pub fn store(&mut self, y: usize, rows: &Channels, done: [bool; 3]) {
        for (component, order) in self.planes.into_iter().flatten() {
            let [a, b, c, d] = order.map(|channel| rows[channel].as_slice());
            match component.step {
                1 if done[order[0]] => {}
                1 => kernels::store([a], self.bytes(component, y)),
                2 => kernels::store([a, b], self.bytes(component, y)),
                _ => kernels::store([a, b, c, d], self.bytes(component, y)),
            }
        }
    }

    fn load(&mut self, channel: usize, y: usize, out: &mut [u16]) {
        let Some(component) = self.component(channel) else {
            return;
        };
        let (row, pick) = (
            self.bytes(component, y),
            Pick {
                down: 8 * u32::from(component.offset),
                up: 8,
            },
        );
        match component.step {
            1 => kernels::widen::<1>(row, pick, out),
            2 => kernels::widen::<2>(row, pick, out),
            _ => kernels::widen::<4>(row, pick, out),
        }
    }

    /// Turns `rows` into what they look like over row `y` of the canvas.
    pub fn blend(&mut self, y: usize, rows: &mut Channels, under: &mut Channels, blend: Blend) {
        if blend == Blend::Replace {
            return;
        }
        let (alpha, colors) = rows.split_last_mut().expect("there are four channels");
        let (under_alpha, under_colors) = under.split_last_mut().expect("there are four channels");
        under_alpha.fill(FULL);
        if self.component(ALPHA).is_some() {
            // The colours mix by the top's share of the alpha that results, which takes its place for now.
            self.load(ALPHA, y, under_alpha);
            for (top, under) in alpha.iter_mut().zip(under_alpha.iter_mut()) {
                let (full, over, below) = (f32::from(FULL), f32::from(*top), f32::from(*under));
                let both = over + below * (1.0 - over / full);
                *under = if blend == Blend::AddAlpha {
                    (over + below).min(full)
                } else {
                    both
                } as u16;
                *top = (over / both.max(1.0) * full) as u16;
            }
        }
        for channel in self.grid.channels.clone() {
            self.load(channel, y, &mut under_colors[channel]);
            kernels::cover(&mut colors[channel], alpha, &under_colors[channel]);
        }
        std::mem::swap(alpha, under_alpha);
    }
}
