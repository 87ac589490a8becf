//! Pictures that can be drawn on.

use std::sync::Arc;

use super::{Plane, Planes, VideoFormat, VideoFrame};
use crate::{Error, Result, memory};

/// The writable bytes of one plane.
#[derive(Debug)]
pub struct PlaneMut<'a> {
    /// From the start of the top row.
    pub data: &'a mut [u8],
    /// The bytes from one row to the next.
    pub stride: usize,
}

/// Borrowed memory for a renderer to draw on.
#[derive(Debug)]
pub struct Canvas<'a> {
    pub(crate) format: VideoFormat,
    pub(crate) planes: Vec<PlaneMut<'a>>,
}

impl<'a> Canvas<'a> {
    /// Fails if a plane is absent or too small for the format.
    pub fn new(
        format: VideoFormat,
        planes: impl IntoIterator<Item = PlaneMut<'a>>,
    ) -> Result<Self> {
        let plane_count = format.pixels.planes();
        let planes: Vec<_> = planes.into_iter().take(plane_count).collect();
        for index in 0..plane_count {
            let Some(plane) = planes.get(index) else {
                return Err(Error::usage(format!("the canvas lacks plane {index}")));
            };
            format.check_plane(index, plane.data.len(), plane.stride)?;
        }
        Ok(Self { format, planes })
    }
}

/// A picture that owns its memory: the planes one after another, with no padding.
#[derive(Clone)]
pub struct Picture {
    format: VideoFormat,
    data: Vec<u8>,
}

impl Picture {
    /// A picture with every byte zero. Fails if the size is out of range, or memory is short.
    pub fn new(format: VideoFormat) -> Result<Self> {
        format.size.checked()?;
        let length = plane_start(&format, format.pixels.planes());
        Ok(Self {
            format,
            data: memory::zeroed(length, format_args!("a picture of {}", format.size))?,
        })
    }

    /// Everything about the picture but its samples.
    pub fn format(&self) -> &VideoFormat {
        &self.format
    }

    /// All planes.
    pub fn data(&self) -> &[u8] {
        &self.data
    }

    /// All planes, to write.
    pub fn data_mut(&mut self) -> &mut [u8] {
        &mut self.data
    }

    /// The picture, for a renderer to draw on.
    pub fn canvas(&mut self) -> Canvas<'_> {
        let format = self.format;
        let mut planes = Vec::with_capacity(format.pixels.planes());
        let mut rest = self.data.as_mut_slice();
        for index in 0..format.pixels.planes() {
            let (stride, rows) = format.pixels.plane_shape(index, format.size);
            let (data, after) = rest.split_at_mut(stride * rows);
            planes.push(PlaneMut { data, stride });
            rest = after;
        }
        Canvas { format, planes }
    }
}

/// The bytes that a [`Picture`] has before the plane of this index.
fn plane_start(format: &VideoFormat, index: usize) -> usize {
    let shapes = (0..index).map(|earlier| format.pixels.plane_shape(earlier, format.size));
    shapes.map(|(row_bytes, rows)| row_bytes * rows).sum()
}

impl Planes for Picture {
    fn plane(&self, index: usize) -> Plane<'_> {
        let start = plane_start(&self.format, index);
        let (stride, rows) = self.format.pixels.plane_shape(index, self.format.size);
        Plane {
            data: &self.data[start..][..stride * rows],
            stride,
        }
    }
}

impl From<Picture> for VideoFrame {
    fn from(picture: Picture) -> Self {
        Self::unchecked(picture.format, Arc::new(picture))
    }
}

impl std::fmt::Debug for Picture {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Picture")
            .field("format", &self.format)
            .finish_non_exhaustive()
    }
}
