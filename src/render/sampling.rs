//! Which source samples stand behind each canvas sample. Both renderers filter by these maps.
//!
//! Every component is resampled on its own, straight to the resolution at which the canvas stores
//! it, with a triangle filter that widens when shrinking. So subsampled chroma is never enlarged
//! only to be shrunk again, and a picture drawn at its own size comes out unchanged.
//!
//! A picture has *components*, and the canvas has *channels*: Y, U, V or R, G, B, then alpha.

use std::ops::Range;

use super::scene::Placed;
use crate::Rect;
use crate::frame::{ColorModel, PlaneLayout, Siting, VideoFormat};

/// The indices of the two axes in a pair.
const ACROSS: usize = 0;
const DOWN: usize = 1;

/// Some of the canvas's channels, all stored at the same resolution.
#[derive(Debug, Clone)]
pub(super) struct Grid {
    channels: Range<usize>,
    /// The pixels across and down that share a sample.
    pitch: [u32; 2],
    siting: Siting,
}

impl Grid {
    /// Every channel of every pixel.
    pub const PIXELS: Self = Self {
        channels: 0..3,
        pitch: [1, 1],
        siting: Siting::Left,
    };

    /// One grid for a canvas without subsampling; else one for luma and one for chroma.
    pub fn all(canvas: &VideoFormat) -> impl Iterator<Item = Self> + use<> {
        let chroma_pitch = canvas.pixels.subsampling(1);
        let siting = canvas.color.siting;
        let colors = match canvas.pixels.model() {
            ColorModel::Gray => 1,
            ColorModel::Yuv | ColorModel::Rgb => 3,
        };
        let first_subsampled = if chroma_pitch == [1, 1] { colors } else { 1 };

        let full = Self {
            channels: 0..first_subsampled,
            pitch: [1, 1],
            siting,
        };
        let subsampled = Self {
            channels: first_subsampled..colors,
            pitch: chroma_pitch,
            siting,
        };
        [full, subsampled]
            .into_iter()
            .filter(|grid| !grid.channels.is_empty())
    }

    /// The grid of just the channels that one of the canvas's planes holds.
    pub fn of_plane(canvas: &VideoFormat, layout: PlaneLayout) -> Self {
        let first = layout.first_component;
        Self {
            // A pixel's fourth sample is no colour.
            channels: first..first + layout.samples.min(3),
            pitch: canvas.pixels.subsampling(first),
            siting: canvas.color.siting,
        }
    }

    /// The colour channels that are on this grid.
    pub fn channels(&self) -> Range<usize> {
        self.channels.clone()
    }

    /// The samples whose first pixel lies in `area`, which is on the canvas.
    pub fn samples(&self, area: Rect) -> Rect {
        let edge = |pixel: i32, axis: usize| (pixel as u32).div_ceil(self.pitch[axis]) as i32;
        Rect::between(
            edge(area.x, ACROSS),
            edge(area.y, DOWN),
            edge(area.right(), ACROSS),
            edge(area.bottom(), DOWN),
        )
    }
}

/// Along one axis, output sample `n` is centred on source sample `scale * n + offset`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Axis {
    /// More than 1 when shrinking, and negative when mirroring.
    pub scale: f64,
    pub offset: f64,
    /// The number of the source's samples. Those beyond its edges repeat the edge.
    pub length: u32,
}

/// The maps across and down the canvas for one component of a picture, counting from the corner
/// of `samples`.
///
/// For a transposing orientation, the first runs down the stored picture and the second across it.
pub(super) fn axes(placed: &Placed, component: usize, grid: &Grid, samples: Rect) -> [Axis; 2] {
    let format = placed.frame.format();
    let rect = placed.rect;
    [ACROSS, DOWN].map(|axis| {
        let stored_axis = format.orientation.turn([ACROSS, DOWN])[axis];
        let source_pixels = [format.size.width, format.size.height][stored_axis];
        let source_pitch = format.pixels.subsampling(component)[stored_axis];
        let rect_start = f64::from([rect.x, rect.y][axis]);
        let rect_length = f64::from([rect.width, rect.height][axis]);

        // Find the centre of the first output sample, in the canvas's pixels.
        let canvas_pitch = f64::from(grid.pitch[axis]);
        let first_sample = f64::from([samples.x, samples.y][axis]);
        let on_canvas =
            first_sample * canvas_pitch + grid.siting.sample_centre(grid.pitch[axis], axis);

        // Take that to the stored picture's pixels.
        let mut shrink = f64::from(source_pixels) / rect_length;
        let mut on_source = (on_canvas - rect_start) * shrink;
        if format.orientation.reverses()[axis] {
            shrink = -shrink;
            on_source = f64::from(source_pixels) - on_source;
        }

        // Take that to the component's samples, with 0 at the centre of the first.
        let first_centre = format.color.siting.sample_centre(source_pitch, stored_axis);
        Axis {
            scale: shrink * canvas_pitch / f64::from(source_pitch),
            offset: (on_source - first_centre) / f64::from(source_pitch),
            length: source_pixels.div_ceil(source_pitch),
        }
    })
}

/// The maps for the pixels of `area`, with a frame stretched over `rect`.
#[cfg(feature = "cuda")]
pub(crate) fn pixel_axes(
    frame: &crate::frame::VideoFrame,
    component: usize,
    rect: Rect,
    area: Rect,
) -> [Axis; 2] {
    let placed = Placed {
        frame: frame.clone(),
        rect,
    };
    axes(&placed, component, &Grid::PIXELS, area)
}
