//! Pictures in memory, and what is needed to show them right.

pub(crate) mod affine;
mod color;
mod inspect;
mod orientation;
mod picture;
mod pixel;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub use color::{Color, Matrix, Primaries, Range, Siting, Transfer};
pub use inspect::Pixel;
pub use orientation::Orientation;
pub use picture::{Canvas, Picture, PlaneMut};
pub(crate) use pixel::{ALPHA, PlaneLayout};
pub use pixel::{ColorModel, Component, PixelFormat};

use crate::{Error, Result, Size};

/// Everything about a picture but its samples.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct VideoFormat {
    /// The size as stored.
    pub size: Size,
    /// How samples lie in memory.
    pub pixels: PixelFormat,
    /// What their values mean.
    pub color: Color,
    /// What stands the picture upright.
    pub orientation: Orientation,
    /// A stored pixel's width over its height.
    pub pixel_aspect: f64,
}

impl VideoFormat {
    /// An upright, untagged format with square pixels.
    pub fn new(size: Size, pixels: PixelFormat) -> Self {
        let color = Color::untagged(pixels.model(), size);
        Self {
            size,
            pixels,
            color,
            orientation: Orientation::Upright,
            pixel_aspect: 1.0,
        }
    }

    /// The pixels across and down once it stands upright. Detections and marks are in these.
    pub fn upright_size(&self) -> Size {
        let [width, height] = self.orientation.turn([self.size.width, self.size.height]);
        Size::new(width, height)
    }

    /// The size in square pixels, upright. Pixel aspect changes the stored width.
    pub fn display_size(&self) -> Size {
        let stretched = f64::from(self.size.width) * self.pixel_aspect;
        let width = (stretched.round() as u32).max(1);
        let [width, height] = self.orientation.turn([width, self.size.height]);
        Size::new(width, height)
    }

    /// Fails unless `length` bytes with rows `stride` apart can hold a plane.
    fn check_plane(&self, plane: usize, length: usize, stride: usize) -> Result<()> {
        let (row_bytes, rows) = self.pixels.plane_shape(plane, self.size.checked()?);
        // The last row needs no padding after it.
        let last_row_start = stride.saturating_mul(rows.saturating_sub(1));
        let needed = last_row_start.saturating_add(row_bytes);
        let is_aligned = stride.is_multiple_of(self.pixels.sample_bytes());

        if stride < row_bytes || length < needed || !is_aligned {
            return Err(Error::usage(format!(
                "plane {plane} of a {} picture has {rows} rows of {row_bytes} bytes, \
                 which do not fit {length} bytes with a stride of {stride}",
                self.size
            )));
        }
        Ok(())
    }
}

/// The bytes of one plane.
#[derive(Debug, Clone, Copy)]
pub struct Plane<'a> {
    /// From the start of the top row.
    pub data: &'a [u8],
    /// The bytes from one row to the next.
    pub stride: usize,
}

/// Memory that holds a picture, such as a decoder's frame or a mapped buffer.
pub trait Planes: Send + Sync {
    /// One of the planes that the picture's format has. The answer must not change.
    fn plane(&self, index: usize) -> Plane<'_>;
}

/// A picture that no longer changes. Clones share the pixels.
#[derive(Clone)]
pub struct VideoFrame {
    id: u64,
    format: VideoFormat,
    planes: Arc<dyn Planes>,
}

impl VideoFrame {
    /// Wraps memory without copying it. Fails if a plane is too small for the format.
    pub fn new(format: VideoFormat, planes: impl Planes + 'static) -> Result<Self> {
        for index in 0..format.pixels.planes() {
            let plane = planes.plane(index);
            format.check_plane(index, plane.data.len(), plane.stride)?;
        }
        Ok(Self::unchecked(format, Arc::new(planes)))
    }

    /// Wraps planes that are known to fit the format.
    fn unchecked(format: VideoFormat, planes: Arc<dyn Planes>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            format,
            planes,
        }
    }

    /// Everything about the picture but its samples.
    pub fn format(&self) -> &VideoFormat {
        &self.format
    }

    /// The planes, in order.
    pub fn planes(&self) -> impl Iterator<Item = Plane<'_>> {
        (0..self.format.pixels.planes()).map(|index| self.plane(index))
    }

    /// Each plane from its first sample to its last, with the padding between rows.
    pub(crate) fn plane_bytes(&self) -> impl Iterator<Item = &[u8]> {
        self.planes().enumerate().map(|(index, plane)| {
            let (row_bytes, rows) = self.format.pixels.plane_shape(index, self.format.size);
            &plane.data[..plane.stride * rows.saturating_sub(1) + row_bytes]
        })
    }

    pub(crate) fn plane(&self, index: usize) -> Plane<'_> {
        self.planes.plane(index)
    }

    /// A number that a frame shares with its clones and with no other frame. Renderers key their
    /// caches by it.
    pub(crate) fn id(&self) -> u64 {
        self.id
    }
}

impl fmt::Debug for VideoFrame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("VideoFrame")
            .field("format", &self.format)
            .finish_non_exhaustive()
    }
}
