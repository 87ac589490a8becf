//! The masks, lines and dots of a frame's marks, painted into one transparent picture.

use super::Layer;
use crate::frame::{Picture, PixelFormat, VideoFormat};
use crate::{Rect, Size};

/// How much of a mask's colour covers the frame, of 255.
const MASK_ALPHA: u8 = 110;

/// What a mark has besides its box. Positions are in the pixels of the upright frame.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Shapes {
    /// Where each run of a mask ends, counting down the frame's columns. The first is outside it.
    pub run_ends: Vec<u64>,
    pub lines: Vec<[[f32; 2]; 2]>,
    pub dots: Vec<[f32; 2]>,
}

/// A picture that lies over the visible part of a frame.
pub(super) struct Overlay {
    pixels: Picture,
    /// The size of the upright frame.
    upright: Size,
    /// Where the whole frame is on the canvas, and where the overlay is.
    picture: Rect,
    visible: Rect,
}

impl Overlay {
    /// `None` if there is no memory for it.
    pub fn new(upright: Size, picture: Rect, visible: Rect) -> Option<Self> {
        let size = Size::new(visible.width, visible.height);
        let pixels = Picture::new(VideoFormat::new(size, PixelFormat::RGBA)).ok()?;
        Some(Self {
            pixels,
            upright,
            picture,
            visible,
        })
    }

    pub fn into_layer(self) -> Layer {
        Layer::new(self.pixels.into(), self.visible)
    }

    pub fn paint(&mut self, shapes: &Shapes, [red, green, blue]: [u8; 3], thickness: f32) {
        self.paint_mask(&shapes.run_ends, [red, green, blue, MASK_ALPHA]);
        let opaque = [red, green, blue, u8::MAX];
        for line in &shapes.lines {
            self.paint_line(line.map(|end| self.place(end)), thickness / 2.0, opaque);
        }
        for &dot in &shapes.dots {
            self.paint_line([self.place(dot); 2], thickness * 1.5, opaque);
        }
    }

    /// Takes a position in the frame to the overlay's pixels.
    fn place(&self, [x, y]: [f32; 2]) -> [f32; 2] {
        let Self {
            picture,
            visible,
            upright,
            ..
        } = self;
        [
            x * picture.width as f32 / upright.width as f32 + (picture.x - visible.x) as f32,
            y * picture.height as f32 / upright.height as f32 + (picture.y - visible.y) as f32,
        ]
    }

    /// Paints the pixels of column `x` whose centres lie between two heights.
    fn paint_column(&mut self, x: u32, [top, bottom]: [f32; 2], color: [u8; 4]) {
        let Rect { width, height, .. } = self.visible;
        let (pixels, _) = self.pixels.data_mut().as_chunks_mut();
        for y in top.round() as u32..(bottom.round() as u32).min(height) {
            pixels[y as usize * width as usize + x as usize] = color;
        }
    }

    fn paint_mask(&mut self, run_ends: &[u64], color: [u8; 4]) {
        if run_ends.is_empty() {
            return;
        }
        let height = u64::from(self.upright.height);
        let columns_per_pixel = f64::from(self.upright.width) / f64::from(self.picture.width);
        for x in 0..self.visible.width {
            let in_picture = f64::from(self.visible.x - self.picture.x) + f64::from(x) + 0.5;
            let column_start = (in_picture * columns_per_pixel) as u64 * height;

            // The runs inside the mask are the odd ones.
            let first = run_ends.partition_point(|&end| end <= column_start) | 1;
            for run in (first..run_ends.len()).step_by(2) {
                if run_ends[run - 1] >= column_start + height {
                    break;
                }
                let heights = [run_ends[run - 1], run_ends[run]].map(|end| {
                    let row = end.saturating_sub(column_start).min(height);
                    self.place([0.0, row as f32])[1]
                });
                self.paint_column(x, heights, color);
            }
        }
    }

    /// Paints what a square pen covers on its way, reaching `reach` to each side.
    fn paint_line(&mut self, mut ends: [[f32; 2]; 2], reach: f32, color: [u8; 4]) {
        ends.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let [[left, left_y], [right, right_y]] = ends;
        let end = ((right + reach).round() as u32).min(self.visible.width);
        for x in (left - reach).round() as u32..end {
            let height_at = |x: f32| {
                let share = ((x - left) / (right - left).max(f32::EPSILON)).clamp(0.0, 1.0);
                left_y + (right_y - left_y) * share
            };
            let centre = x as f32 + 0.5;
            let (first, last) = (height_at(centre - reach), height_at(centre + reach));
            self.paint_column(x, [first.min(last) - reach, first.max(last) + reach], color);
        }
    }
}
