//! Aligned frames as one tensor for a model.
//!
//! Colour, orientation, resizing, padding and normalising are one pass over each frame, a row at a
//! time, with the renderer's own resampler. A frame that is held from the batch before is not
//! touched again.

mod batcher;
mod depth;
mod options;
mod rows;
mod scale_warning;

use std::fmt;

pub use batcher::Batcher;
pub use depth::depth_values;
pub use half::f16;
pub use ndarray;
use ndarray::ArrayView4;
pub use options::{BatchOptions, Channels, DataType, Fit, Order, Resize, parse_rgb};

use crate::{Rect, Size};

/// Where a camera's picture lies in a batch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mapping {
    /// The whole picture, in the batch's pixels. A cropped one reaches outside.
    pub rect: Rect,
    /// The frame's pixels across and down, upright.
    pub source: Size,
}

impl Mapping {
    /// From a position in the batch's pixels to one in the upright frame's. Pixel edges are at
    /// whole numbers.
    pub fn to_source(&self, [x, y]: [f32; 2]) -> [f32; 2] {
        let Self { rect, source } = self;
        [
            (x - rect.x as f32) * source.width as f32 / rect.width as f32,
            (y - rect.y as f32) * source.height as f32 / rect.height as f32,
        ]
    }
}

/// The picture that one camera has in a batch.
#[derive(Debug, Clone, Copy, PartialEq)]
struct BatchedPicture {
    /// The frame that it was made from. That is not known of a copy from a device.
    frame_id: Option<u64>,
    mapping: Mapping,
}

/// The pictures of one set as a tensor. Fill the same one again and again, to keep its memory.
#[derive(Clone)]
pub struct Batch {
    options: BatchOptions,
    /// The numbers. Whatever their type, they are kept in floats, which are aligned for all.
    memory: Vec<f32>,
    /// Each camera's picture, if it has one.
    cameras: Vec<Option<BatchedPicture>>,
    /// Whether the padding may hold something else than black. It may after a copy from a device,
    /// where the caller's own code can write to the batch.
    padding_is_dirty: bool,
}

impl Batch {
    /// The lengths of the four axes.
    pub fn shape(&self) -> [usize; 4] {
        self.options.shape(self.cameras.len())
    }

    /// The numbers in C order, in this machine's byte order.
    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.memory)[..self.byte_count()]
    }

    /// The same, for writing. The next fill then writes every number again.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        for picture in self.cameras.iter_mut().flatten() {
            picture.frame_id = None;
        }
        self.padding_is_dirty = true;
        let byte_count = self.byte_count();
        &mut bytemuck::cast_slice_mut(&mut self.memory)[..byte_count]
    }

    /// The numbers, not copied, if they are 32-bit floats.
    pub fn as_f32(&self) -> Option<ArrayView4<'_, f32>> {
        self.view(DataType::F32)
    }

    /// The numbers, not copied, if they are 16-bit floats.
    pub fn as_f16(&self) -> Option<ArrayView4<'_, f16>> {
        self.view(DataType::F16)
    }

    /// The numbers, not copied, if they are bytes.
    pub fn as_u8(&self) -> Option<ArrayView4<'_, u8>> {
        self.view(DataType::U8)
    }

    /// Whether each camera had a frame. One that had none is all padding.
    pub fn present(&self) -> impl ExactSizeIterator<Item = bool> {
        self.cameras.iter().map(Option::is_some)
    }

    /// Where a camera's picture lies, if it has one.
    pub fn mapping(&self, camera: usize) -> Option<Mapping> {
        self.cameras.get(camera)?.map(|picture| picture.mapping)
    }

    /// Gives the bytes to be overwritten with a device's batch, which has these options and these
    /// pictures. Fails if this batch was made for others.
    #[cfg(feature = "cuda")]
    pub(crate) fn overwrite(
        &mut self,
        options: &BatchOptions,
        mappings: &[Option<Mapping>],
    ) -> crate::Result<&mut [u8]> {
        options.check_batch(mappings.len(), &self.options, self.cameras.len())?;

        for (picture, mapping) in self.cameras.iter_mut().zip(mappings) {
            *picture = mapping.map(|mapping| BatchedPicture {
                frame_id: None,
                mapping,
            });
        }
        Ok(self.bytes_mut())
    }

    /// The memory is a whole number of floats, so it can be a little longer than this.
    fn byte_count(&self) -> usize {
        let number_count: usize = self.shape().iter().product();
        number_count * self.options.data_type.bytes()
    }

    fn view<T: bytemuck::Pod>(&self, data_type: DataType) -> Option<ArrayView4<'_, T>> {
        if self.options.data_type != data_type {
            return None;
        }
        ArrayView4::from_shape(self.shape(), bytemuck::cast_slice(self.bytes())).ok()
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch")
            .field("options", &self.options)
            .field("cameras", &self.cameras)
            .finish()
    }
}
