//! Aligned frames as one tensor for a model.
//!
//! Colour, orientation, resizing, padding and normalising are one pass over each frame, a row at a time, with the
//! renderer's own resampler. A frame that is held from the batch before is not touched again.

mod options;

pub use half::f16;
use half::slice::HalfFloatSliceExt;
pub use ndarray;
use ndarray::ArrayView4;
pub use options::{BatchOptions, Channels, DataType, Fit, Order, Resize, parse_rgb};

use crate::frame::VideoFrame;
use crate::render::RgbReader;
use crate::simd::{kernel, whole};
use crate::{Rect, Result, Size};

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
    /// From a position in the batch's pixels to one in the upright frame's. Pixel edges are at whole numbers.
    pub fn to_source(&self, [x, y]: [f32; 2]) -> [f32; 2] {
        let Self { rect, source } = self;
        [
            (x - rect.x as f32) * source.width as f32 / rect.width as f32,
            (y - rect.y as f32) * source.height as f32 / rect.height as f32,
        ]
    }
}

/// The pictures of one set as a tensor. Fill the same one again and again, to keep its memory.
#[derive(Clone)]
pub struct Batch {
    options: BatchOptions,
    /// Floats for the sake of their alignment, whatever the type.
    memory: Vec<f32>,
    /// Each camera's picture, if it has one: its frame, unless it came from a device, and its place.
    cameras: Vec<Option<(Option<u64>, Mapping)>>,
    /// Whether the padding may hold something else, as a device's user can leave it.
    foreign: bool,
}

impl Batch {
    /// The lengths of the four axes.
    pub fn shape(&self) -> [usize; 4] {
        self.options.shape(self.cameras.len())
    }

    /// The numbers in C order, in this machine's byte order.
    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.memory)
            [..self.shape().iter().product::<usize>() * self.options.data_type.bytes()]
    }

    fn view<T: bytemuck::Pod>(&self, data_type: DataType) -> Option<ArrayView4<'_, T>> {
        (self.options.data_type == data_type).then(|| {
            ArrayView4::from_shape(self.shape(), bytemuck::cast_slice(self.bytes())).ok()
        })?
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
        self.cameras.get(camera)?.map(|(_, mapping)| mapping)
    }

    /// The bytes, for a device's batch of these options and cameras to be copied over.
    #[cfg(feature = "cuda")]
    pub(crate) fn overwrite(
        &mut self,
        options: &BatchOptions,
        cameras: &[Option<Mapping>],
    ) -> Result<&mut [u8]> {
        options.check_batch(cameras.len(), &self.options, self.cameras.len())?;
        (self.cameras, self.foreign) = (
            cameras
                .iter()
                .map(|&mapping| Some((None, mapping?)))
                .collect(),
            true,
        );
        let length = self.bytes().len();
        Ok(&mut bytemuck::cast_slice_mut(&mut self.memory)[..length])
    }
}

/// Turns frames into batches.
pub struct Batcher {
    options: BatchOptions,
    reader: RgbReader,
    /// A row of normalised numbers, on its way to another type.
    line: Vec<f32>,
}

impl Batcher {
    /// Fails if the options make no sense.
    pub fn new(options: BatchOptions) -> Result<Self> {
        options.bytes(1).map(|_| Self {
            options,
            reader: RgbReader::default(),
            line: Vec::new(),
        })
    }

    /// A batch in which every camera is missing. Fails if it would be past [`BatchOptions::MAX_BYTES`].
    pub fn batch(&mut self, cameras: usize) -> Result<Batch> {
        let memory = vec![0.0; self.options.bytes(cameras)?.div_ceil(4) as usize];
        let mut batch = Batch {
            options: self.options,
            memory,
            cameras: vec![None; cameras],
            foreign: false,
        };
        if self.options.mean != [0.0; 3] {
            (0..cameras).for_each(|camera| self.pad(&mut batch, camera, self.options.size.into()));
        }
        Ok(batch)
    }

    /// Puts a frame, or none, in each camera's place of a batch that was made with the same options. Alpha is ignored.
    pub fn fill<'a>(
        &mut self,
        batch: &mut Batch,
        frames: impl IntoIterator<Item = Option<&'a VideoFrame>>,
    ) -> Result<()> {
        let frames: Vec<_> = frames.into_iter().collect();
        self.options
            .check_batch(frames.len(), &batch.options, batch.cameras.len())?;
        let (options, whole) = (self.options, Rect::from(self.options.size));
        if std::mem::take(&mut batch.foreign) {
            (0..frames.len()).for_each(|camera| self.pad(batch, camera, whole));
        }
        for (camera, frame) in frames.into_iter().enumerate() {
            let now = frame.map(|frame| (Some(frame.id()), options.mapping(frame)));
            let before = std::mem::replace(&mut batch.cameras[camera], now);
            if before == now {
                continue;
            }
            let [stale, area] = [before, now].map(|picture| {
                picture.map_or(Rect::default(), |(_, mapping)| {
                    mapping.rect.intersect(whole)
                })
            });
            stale
                .uncovered([area])
                .into_iter()
                .for_each(|part| self.pad(batch, camera, part));
            if let Some((frame, (_, mapping))) = frame.zip(now) {
                self.reader
                    .read(frame, mapping.rect, area, options.filter(), |y, rgb| {
                        write(batch, camera, [area.x as usize, y], rgb, &mut self.line)
                    });
            }
        }
        Ok(())
    }

    fn pad(&mut self, batch: &mut Batch, camera: usize, area: Rect) {
        let black = vec![0.0; area.width as usize];
        (area.y..area.bottom()).for_each(|y| {
            write(
                batch,
                camera,
                [area.x as usize, y as usize],
                [&black; 3],
                &mut self.line,
            )
        });
    }
}

/// Normalises a run of pixels into its place.
fn write(
    batch: &mut Batch,
    camera: usize,
    [x, y]: [usize; 2],
    rgb: [&[f32]; 3],
    line: &mut Vec<f32>,
) {
    let BatchOptions {
        size,
        data_type,
        order,
        channels,
        ..
    } = batch.options;
    let (width, height, count) = (size.width as usize, size.height as usize, rgb[0].len());
    let colours = if channels == Channels::Rgb {
        [0, 1, 2]
    } else {
        [2, 1, 0]
    }
    .map(|n| {
        let (gain, offset) = batch.options.normalising(n);
        (rgb[n], gain, offset)
    });
    let mut put = |start: usize, length: usize, make: &dyn Fn(&mut [f32])| {
        if data_type == DataType::F32 {
            return make(&mut batch.memory[start..][..length]);
        }
        line.resize(length, 0.0);
        make(line);
        match data_type {
            DataType::F16 => bytemuck::cast_slice_mut::<_, f16>(&mut batch.memory)[start..]
                [..length]
                .convert_from_f32_slice(line),
            _ => to_bytes(
                line,
                &mut bytemuck::cast_slice_mut(&mut batch.memory)[start..],
            ),
        }
    };
    match order {
        Order::Nhwc => put(((camera * height + y) * width + x) * 3, 3 * count, &|out| {
            normalise(colours, out)
        }),
        Order::Nchw => {
            (0..3).for_each(|n| {
                put(((camera * 3 + n) * height + y) * width + x, count, &|out| {
                    normalise([colours[n]], out)
                })
            });
        }
    }
}

kernel! {
    /// Scales and shifts rows, and interleaves them.
    fn normalise<const N: usize>(rows: [(&[f32], f32, f32); N], out: &mut [f32]) {
        let pixels = out.as_chunks_mut::<N>().0;
        let rows = rows.map(|(row, gain, offset)| (&row[..pixels.len()], gain, offset));
        for (x, pixel) in pixels.iter_mut().enumerate() {
            *pixel = std::array::from_fn(|n| rows[n].0[x] * rows[n].1 + rows[n].2);
        }
    }

    fn to_bytes(values: &[f32], out: &mut [u8]) {
        out.iter_mut().zip(values).for_each(|(out, &value)| *out = whole(value) as u8);
    }
}

impl std::fmt::Debug for Batch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Batch")
            .field("options", &self.options)
            .field("cameras", &self.cameras)
            .finish()
    }
}

impl std::fmt::Debug for Batcher {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Batcher").field(&self.options).finish()
    }
}
