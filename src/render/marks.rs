//! Boxes around things in a picture, as layers.

use super::{Labeller, Layer, Scene};
use crate::Rect;
use crate::Size;
use crate::frame::{Picture, PixelFormat, VideoFormat, VideoFrame};

/// Bright, and told apart by hue and by lightness.
const COLOURS: [[u8; 3]; 8] = [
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

/// A box to draw around something in a frame.
#[derive(Debug, Clone, PartialEq)]
pub struct Mark {
    edges: [f32; 4],
    text: String,
    kind: usize,
}

impl Mark {
    /// Left, top, right and bottom in the pixels of the upright frame. Marks of one `kind` have one colour.
    pub fn new(edges: [f32; 4], text: impl Into<String>, kind: usize) -> Self {
        Self {
            edges,
            text: text.into(),
            kind,
        }
    }
}

fn solid([red, green, blue]: [u8; 3]) -> Option<VideoFrame> {
    let mut picture = Picture::new(VideoFormat::new(Size::new(1, 1), PixelFormat::RGBX)).ok()?;
    picture.data_mut().copy_from_slice(&[red, green, blue, 255]);
    Some(picture.into())
}

impl Labeller {
    /// Draws the first 300 marks of a frame that is stretched over `picture`, inside `cell`. Their texts take the keys from
    /// `keys`, as in [`label`](Self::label).
    pub(crate) fn mark(
        &mut self,
        scene: &mut Scene,
        keys: impl Iterator<Item = usize>,
        (frame, marks): (&VideoFrame, &[Mark]),
        picture: Rect,
        cell: Rect,
    ) {
        let upright = frame.format().upright_size();
        let [across, down] = [upright.width, upright.height].map(f64::from);
        // Even edges keep thin lines in their colour on a canvas with subsampled chroma.
        let place = |start: i32, share: f64, length: u32| {
            (f64::from(start) + share * f64::from(length) + 1.0) as i32 & !1
        };
        let (thickness, visible) = (
            (cell.height as i32 / 360).max(1) * 2,
            cell.intersect(picture),
        );
        let mut colours = [const { None }; COLOURS.len()];
        // The first mark goes on top.
        for (mark, key) in marks
            .iter()
            .zip(keys)
            .take(MAX_MARKS)
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
        {
            let [left, right] =
                [0, 2].map(|n| place(picture.x, f64::from(mark.edges[n]) / across, picture.width));
            let [top, bottom] =
                [1, 3].map(|n| place(picture.y, f64::from(mark.edges[n]) / down, picture.height));
            let outer = Rect::between(
                left,
                top,
                right.max(left.saturating_add(2)),
                bottom.max(top.saturating_add(2)),
            );
            let [inner_left, inner_top] = [left, top].map(|edge| edge.saturating_add(thickness));
            let inner = Rect::between(
                inner_left,
                inner_top,
                right.saturating_sub(thickness),
                bottom.saturating_sub(thickness),
            );
            let kind = mark.kind % COLOURS.len();
            let Some(colour) = colours[kind].get_or_insert_with(|| solid(COLOURS[kind])) else {
                continue;
            };
            let sides = outer
                .uncovered([inner])
                .into_iter()
                .map(|side| side.intersect(visible));
            scene.layers.extend(
                sides
                    .filter(|side| !side.is_empty())
                    .map(|side| Layer::new(colour.clone(), side)),
            );
            if !outer.intersect(visible).is_empty() {
                self.tag(scene, key, &mark.text, outer, visible);
            }
        }
    }
}
