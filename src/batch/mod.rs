//! Aligned frames as one tensor for a model.
//!
//! Colour, orientation, resizing, padding and normalising are one pass over each frame, a row at a
//! time, with the renderer's own resampler. A frame that is held from the batch before is not
//! touched again.

mod batcher;
mod camera;
mod numbers;
mod options;
mod rows;
mod scale_warning;

use std::fmt;

pub use batcher::Batcher;
pub use camera::CameraOptions;
pub use half::f16;
pub use ndarray;
use ndarray::ArrayView4;
pub use numbers::{DataType, Quantization};
pub use options::{BatchOptions, Channels, Fit, Order, Resize, parse_rgb};

use crate::{Rect, Result, Size, memory};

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

    /// The numbers, not copied, if they are 16-bit integers.
    pub fn as_u16(&self) -> Option<ArrayView4<'_, u16>> {
        self.view(DataType::U16)
    }

    /// The numbers, not copied, if they are signed bytes.
    pub fn as_i8(&self) -> Option<ArrayView4<'_, i8>> {
        self.view(DataType::I8)
    }

    /// A new batch of the pictures of others, which must all have been made with the same options.
    /// There has to be at least one.
    pub fn joined(parts: &[&Self]) -> Result<Self> {
        let options = BatchOptions::common(parts.iter().map(|part| &part.options))?;
        let cameras = parts.iter().flat_map(|part| &part.cameras);
        let mut whole = Self::zeroed(options, cameras.clone().count())?;

        let mut rest = whole.bytes_mut();
        for part in parts {
            let (own, later) = rest.split_at_mut(part.bytes().len());
            own.copy_from_slice(part.bytes());
            rest = later;
        }
        whole.cameras = cameras.copied().collect();
        Ok(whole)
    }

    /// A batch in which every camera is missing, and every number is zero.
    fn zeroed(options: BatchOptions, cameras: usize) -> Result<Self> {
        let byte_count = options.bytes(cameras)? as usize;
        let shape = options.shape(cameras);
        let name = format!("a batch of {shape:?} {}", options.data_type);
        log::debug!("{name} takes {byte_count} bytes of host memory");
        Ok(Self {
            options,
            memory: memory::zeroed(byte_count.div_ceil(size_of::<f32>()), name)?,
            cameras: vec![None; cameras],
            padding_is_dirty: false,
        })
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
    ) -> Result<&mut [u8]> {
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
        self.cameras.len() * self.options.picture_bytes()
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
