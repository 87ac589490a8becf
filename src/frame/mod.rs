//! Pictures in memory, and what is needed to show them right.

pub(crate) mod affine;
mod color;
mod counts;
#[cfg(feature = "ffmpeg")]
mod cropping;
#[cfg(feature = "ffmpeg")]
mod float_depth;
pub(crate) mod hdr;
mod inspect;
mod orientation;
mod picture;
mod pixel;
mod storage;
#[cfg(feature = "ffmpeg")]
mod turning;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub use color::{Color, Matrix, Primaries, Range, Siting, Transfer};
pub use inspect::Pixel;
pub use orientation::Orientation;
pub use picture::{Canvas, Picture, PlaneMut};
pub(crate) use pixel::{ALPHA, PlaneLayout};
pub use pixel::{ColorModel, Component, PixelFormat};
#[cfg(feature = "cuda")]
pub(crate) use storage::DevicePixels;
pub use storage::DevicePlane;
pub(crate) use storage::HostFallback;
use storage::Storage;

use crate::{Error, ErrorKind, Result, Setting, Size};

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
    ///
    /// Pixels count as square if their aspect would change it by less than two pixels and 1%.
    /// Scalers state such an aspect when they have rounded a size, as from 1280x720 to 854x480.
    pub fn display_size(&self) -> Size {
        let stored = f64::from(self.size.width);
        let stretched = stored * self.pixel_aspect;
        let is_nearly_square = (stretched - stored).abs() < f64::min(2.0, stored / 100.0);
        let width = if is_nearly_square {
            self.size.width
        } else {
            (stretched.round() as u32).max(1)
        };
        let [width, height] = self.orientation.turn([width, self.size.height]);
        Size::new(width, height)
    }

    /// The bytes from a plane's first sample to its last, with rows `stride` apart.
    pub(crate) fn plane_length(&self, plane: usize, stride: usize) -> usize {
        let (row_bytes, rows) = self.pixels.plane_shape(plane, self.size);
        // The last row needs no padding after it.
        let last_row_start = stride.saturating_mul(rows.saturating_sub(1));
        last_row_start.saturating_add(row_bytes)
    }

    /// Fails unless `length` bytes with rows `stride` apart can hold a plane.
    pub(crate) fn check_plane(&self, plane: usize, length: usize, stride: usize) -> Result<()> {
        let (row_bytes, rows) = self.pixels.plane_shape(plane, self.size.checked()?);
        let needed = self.plane_length(plane, stride);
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
///
/// It is in host memory, unless the caller has asked for frames on a [device](Self::device).
#[derive(Clone)]
pub struct VideoFrame {
    id: u64,
    format: VideoFormat,
    storage: Storage,
    /// For [float depth](PixelFormat::is_float_depth), a frame whose pixels are the floats' bytes.
    floats: Option<Arc<VideoFrame>>,
    /// Set if it holds two fields.
    pub(crate) is_top_field_first: Option<bool>,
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
        Self::with_storage(format, Storage::Host(planes))
    }

    fn with_storage(format: VideoFormat, storage: Storage) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            format,
            storage,
            floats: None,
            is_top_field_first: None,
        }
    }

    /// Everything about the picture but its samples.
    pub fn format(&self) -> &VideoFormat {
        &self.format
    }

    /// The planes that are in host memory, in order.
    ///
    /// A frame on a [device](Self::device) has none; use [`to_host`](Self::to_host) first.
    pub fn planes(&self) -> impl Iterator<Item = Plane<'_>> {
        let count = match self.storage {
            Storage::Host(_) => self.format.pixels.planes(),
            Storage::Device { .. } => 0,
        };
        (0..count).map(|index| self.plane(index))
    }

    /// Each plane from its first sample to its last, with the padding between rows. The frame
    /// must be in host memory.
    pub(crate) fn plane_bytes(&self) -> impl Iterator<Item = &[u8]> {
        let indices = 0..self.format.pixels.planes();
        indices.map(|index| &self.plane(index).data[..self.plane_length(index)])
    }

    /// One plane of a frame that is in host memory.
    pub(crate) fn plane(&self, index: usize) -> Plane<'_> {
        match &self.storage {
            Storage::Host(planes) => planes.plane(index),
            Storage::Device { .. } => unreachable!("frames are fetched before the CPU reads them"),
        }
    }

    /// The bytes from one of a plane's rows to the next, wherever the frame is.
    pub(crate) fn stride(&self, plane: usize) -> usize {
        match &self.storage {
            Storage::Host(planes) => planes.plane(plane).stride,
            Storage::Device { pixels, .. } => pixels.planes()[plane].stride,
        }
    }

    /// The bytes from a plane's first sample to its last, wherever the frame is.
    pub(crate) fn plane_length(&self, plane: usize) -> usize {
        self.format.plane_length(plane, self.stride(plane))
    }

    /// The frame whose first component holds this one's stored values, and whether those are
    /// floats. Fails for a picture that has no one value for each pixel.
    pub(crate) fn depth_source(&self) -> Result<(&Self, bool)> {
        if self.format.pixels.model() == ColorModel::Rgb {
            let error = Error::new(ErrorKind::Input, "an RGB picture holds no depth");
            return Err(error.with_cure("take it as grey with {}", &[Setting::Channels]));
        }
        Ok(match &self.floats {
            Some(floats) => (floats, true),
            None => (self, false),
        })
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
            .field("device", &self.device())
            .finish_non_exhaustive()
    }
}
