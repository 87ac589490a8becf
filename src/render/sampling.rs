//! Which source samples stand behind each canvas sample. Both renderers filter by these maps.
//!
//! Every component is resampled on its own, straight to the resolution at which the canvas stores it, with a triangle
//! filter that widens when shrinking. So subsampled chroma is never enlarged only to be shrunk again, and a picture
//! drawn at its own size comes out unchanged.

use std::ops::Range;

use super::scene::Placed;
use crate::frame::{ColorModel, PixelFormat, Siting, Transfer, VideoFormat};
use crate::{Error, Rect, Result};

/// Some of the canvas's components, all stored at the same resolution.
#[derive(Debug, Clone)]
pub(super) struct Grid {
    pub channels: Range<usize>,
    /// The pixels across and down that share a sample.
    pub pitch: [u32; 2],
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
        let (pitch, siting) = (canvas.pixels.subsampling(1), canvas.color.siting);
        let split = if pitch == [1, 1] { 3 } else { 1 };
        let grids = [
            Self {
                channels: 0..split,
                pitch: [1, 1],
                siting,
            },
            Self {
                channels: split..3,
                pitch,
                siting,
            },
        ];
        grids.into_iter().filter(|grid| !grid.channels.is_empty())
    }

    /// The samples whose first pixel lies in `area`, which is on the canvas.
    pub fn samples(&self, area: Rect) -> Rect {
        let edge = |pixel: i32, axis: usize| (pixel as u32).div_ceil(self.pitch[axis]) as i32;
        Rect::between(
            edge(area.x, 0),
            edge(area.y, 1),
            edge(area.right(), 0),
            edge(area.bottom(), 1),
        )
    }
}

/// How far a sample's centre is from the start of the `pitch` pixels that share it.
fn centre(pitch: u32, siting: Siting, axis: usize) -> f64 {
    let on_the_first = siting == Siting::TopLeft || (siting == Siting::Left && axis == 0);
    if on_the_first {
        0.5
    } else {
        f64::from(pitch) / 2.0
    }
}

/// Along one axis, output sample `n` is centred on source sample `scale * n + offset`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Axis {
    pub scale: f64,
    pub offset: f64,
    /// The source's samples. Those beyond its edges repeat the edge.
    pub length: u32,
}

/// The maps across and down the canvas for one component of a picture, counting from the corner of `samples`. For a
/// transposing orientation, the first runs down the stored picture and the second across it.
pub(super) fn axes(placed: &Placed, component: usize, grid: &Grid, samples: Rect) -> [Axis; 2] {
    let format = placed.frame.format();
    [0, 1].map(|axis| {
        let stored = axis ^ usize::from(format.orientation.transposes());
        let pixels = [format.size.width, format.size.height][stored];
        let pitch = format.pixels.subsampling(component)[stored];
        let (start, extent) = [
            (placed.rect.x, placed.rect.width),
            (placed.rect.y, placed.rect.height),
        ][axis];

        let step = f64::from(grid.pitch[axis]);
        let first = f64::from([samples.x, samples.y][axis]) * step
            + centre(grid.pitch[axis], grid.siting, axis);
        let mut shrink = f64::from(pixels) / f64::from(extent);
        let mut position = (first - f64::from(start)) * shrink;
        if format.orientation.reverses()[axis] {
            (shrink, position) = (-shrink, f64::from(pixels) - position);
        }
        Axis {
            scale: shrink * step / f64::from(pitch),
            offset: (position - centre(pitch, format.color.siting, stored)) / f64::from(pitch),
            length: pixels.div_ceil(pitch),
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
    axes(
        &Placed {
            frame: frame.clone(),
            rect,
        },
        component,
        &Grid::PIXELS,
        area,
    )
}

/// Fails unless the renderers can draw on this format.
pub(super) fn check_canvas(canvas: &VideoFormat) -> Result<()> {
    canvas.size.checked()?;
    let pixels: PixelFormat = canvas.pixels;
    let [Some(a), Some(b), Some(c), alpha] = pixels.components else {
        return Err(unsupported());
    };
    let packed = [b, c, alpha.unwrap_or(a)]
        .iter()
        .all(|other| (other.plane, other.step) == (0, 4))
        && (a.plane, a.step) == (0, 4)
        && pixels.subsampling(1) == [1, 1];
    let chroma_step = if b.plane == c.plane { 2 } else { 1 };
    let planar = pixels.model() == ColorModel::Yuv
        && alpha.is_none()
        && [a.step, b.step, c.step] == [1, chroma_step, chroma_step];
    if pixels.bits() == 8 && canvas.color.transfer == Transfer::Sdr && (packed || planar) {
        return Ok(());
    }
    Err(unsupported())
}

fn unsupported() -> Error {
    Error::usage(
        "a canvas must be 8-bit SDR: planar or semi-planar YUV without alpha, or four bytes a pixel",
    )
}
