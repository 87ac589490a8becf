//! Boxes, masks and poses of things in a picture, as layers.

use super::shapes::{Overlay, Shapes};
use super::{Labeller, Layer, Scene};
use crate::frame::{Picture, PixelFormat, VideoFormat, VideoFrame};
use crate::geometry::round_down_to_even;
use crate::{Rect, Size};

/// Bright, and told apart by hue and by lightness.
const COLORS: [[u8; 3]; 8] = [
    [60, 230, 90],
    [255, 200, 0],
    [0, 200, 255],
    [255, 80, 200],
    [255, 110, 40],
    [170, 140, 255],
    [255, 255, 255],
    [255, 60, 60],
];

/// More than these would hide the picture.
const MAX_MARKS: usize = 300;

/// Edges are even and lines are whole multiples of this, which keeps thin lines in their colour on
/// a canvas with subsampled chroma.
const MIN_THICKNESS: i32 = 2;

/// Lines get thicker by that much for every so many pixels of the cell's height.
const HEIGHT_PER_THICKNESS: i32 = 360;

/// A box to draw around something in a frame.
#[derive(Debug, Clone, PartialEq)]
pub struct Mark {
    edges: [f32; 4],
    text: String,
    kind: usize,
    /// Whether the box is drawn. If not, it only places the text.
    has_box: bool,
    shapes: Shapes,
}

impl Mark {
    /// `edges` are the left, top, right and bottom in the pixels of the upright frame. Marks of
    /// one `kind` have one colour.
    pub fn new(edges: [f32; 4], text: impl Into<String>, kind: usize) -> Self {
        Self {
            edges,
            text: text.into(),
            kind,
            has_box: true,
            shapes: Shapes::default(),
        }
    }

    /// Draws the lines between these corners in place of the box.
    pub fn outline(mut self, corners: &[[f32; 2]]) -> Self {
        self.has_box = false;
        let sides = corners.iter().zip(corners.iter().cycle().skip(1));
        self.lines(sides.map(|(from, to)| [*from, *to]))
    }

    /// Adds lines, each between two points of the upright frame.
    pub fn lines(mut self, lines: impl IntoIterator<Item = [[f32; 2]; 2]>) -> Self {
        self.shapes.lines.extend(lines);
        self
    }

    /// Adds a dot at each of these points.
    pub fn dots(mut self, dots: impl IntoIterator<Item = [f32; 2]>) -> Self {
        self.shapes.dots.extend(dots);
        self
    }

    /// Tints some of the frame's pixels. `counts` are the lengths of runs down its columns, which
    /// are left alone and tinted by turns.
    pub fn mask(mut self, counts: &[u32]) -> Self {
        let ends = counts.iter().scan(0, |end, &count| {
            *end += u64::from(count);
            Some(*end)
        });
        self.shapes.run_ends = ends.collect();
        self
    }

    /// Where the box is on the canvas, if a frame of this upright size is stretched over `picture`.
    fn on_canvas(&self, upright: Size, picture: Rect) -> Rect {
        let nearest_even = |position: f64| round_down_to_even((position + 1.0) as i32);
        let to_x = |edge: f32| {
            let share = f64::from(edge) / f64::from(upright.width);
            nearest_even(f64::from(picture.x) + share * f64::from(picture.width))
        };
        let to_y = |edge: f32| {
            let share = f64::from(edge) / f64::from(upright.height);
            nearest_even(f64::from(picture.y) + share * f64::from(picture.height))
        };

        let left = to_x(self.edges[0]);
        let top = to_y(self.edges[1]);
        // Even the smallest box shows as a dot.
        let right = to_x(self.edges[2]).max(left.saturating_add(MIN_THICKNESS));
        let bottom = to_y(self.edges[3]).max(top.saturating_add(MIN_THICKNESS));
        Rect::between(left, top, right, bottom)
    }
}

impl Labeller {
    /// Draws the first [`MAX_MARKS`] marks of a frame that is stretched over `picture`, inside
    /// `cell`.
    ///
    /// Their texts take the keys from `keys`, as in [`label`](Self::label).
    pub(crate) fn mark(
        &mut self,
        scene: &mut Scene,
        keys: impl Iterator<Item = usize>,
        (frame, marks): (&VideoFrame, &[Mark]),
        picture: Rect,
        cell: Rect,
    ) {
        let upright = frame.format().upright_size();
        let visible = cell.intersect(picture);
        let thickness = (cell.height as i32 / HEIGHT_PER_THICKNESS).max(1) * MIN_THICKNESS;
        // All lines of one colour share a frame, which is made when it is first needed.
        let mut color_frames = [const { None }; COLORS.len()];

        // The first mark goes on top, so it is drawn last.
        let keyed_marks: Vec<_> = marks.iter().zip(keys).take(MAX_MARKS).collect();
        let has_shapes = marks.iter().any(|mark| mark.shapes != Shapes::default());
        if has_shapes
            && !visible.is_empty()
            && let Some(mut overlay) = Overlay::new(upright, picture, visible)
        {
            for (mark, _) in keyed_marks.iter().rev() {
                let color = COLORS[mark.kind % COLORS.len()];
                overlay.paint(&mark.shapes, color, thickness as f32);
            }
            scene.layers.push(overlay.into_layer());
        }
        for (mark, key) in keyed_marks.into_iter().rev() {
            let color = mark.kind % COLORS.len();
            let color_frame = color_frames[color].get_or_insert_with(|| one_pixel(COLORS[color]));

            let outer = mark.on_canvas(upright, picture);
            for side in sides(outer, thickness) {
                let side = side.intersect(visible);
                if mark.has_box && !side.is_empty() {
                    scene.layers.push(Layer::new(color_frame.clone(), side));
                }
            }
            if !outer.intersect(visible).is_empty() {
                self.tag(scene, key, &mark.text, outer, visible);
            }
        }
    }
}

/// The lines along the inside of a box's edges.
fn sides(outer: Rect, thickness: i32) -> Vec<Rect> {
    let inner = Rect::between(
        outer.x.saturating_add(thickness),
        outer.y.saturating_add(thickness),
        outer.right().saturating_sub(thickness),
        outer.bottom().saturating_sub(thickness),
    );
    outer.uncovered([inner])
}

/// A frame that fills with a colour any rectangle that it is stretched over.
fn one_pixel([red, green, blue]: [u8; 3]) -> VideoFrame {
    let format = VideoFormat::new(Size::new(1, 1), PixelFormat::RGBX);
    let mut picture = Picture::new(format).expect("one pixel is a valid size");
    picture.data_mut().copy_from_slice(&[red, green, blue, 255]);
    picture.into()
}
