//! Writing rows of RGB pixels into a batch, in its order and type.

use half::f16;
use half::slice::HalfFloatSliceExt;

use super::options::CHANNEL_COUNT;
use super::{Batch, Channels, DataType, Order};
use crate::simd::{kernel, whole};

/// Where in a batch a row of pixels begins.
#[derive(Clone, Copy)]
pub(super) struct RowStart {
    pub camera: usize,
    pub x: usize,
    pub y: usize,
}

/// One colour of a row of pixels, with what normalises it.
#[derive(Clone, Copy)]
struct ChannelRow<'a> {
    values: &'a [f32],
    gain: f32,
    offset: f32,
}

#[derive(Default)]
pub(super) struct RowWriter {
    /// Holds normalised floats on their way to another type.
    scratch: Vec<f32>,
}

impl RowWriter {
    /// Normalises a row of red, green and blue, each from 0 to 1, into its place.
    pub fn write(&mut self, batch: &mut Batch, start: RowStart, rgb: [&[f32]; 3]) {
        let RowStart { camera, x, y } = start;
        let width = batch.options.size.width as usize;
        let height = batch.options.size.height as usize;

        let colours = match batch.options.channels {
            Channels::Rgb => [0, 1, 2],
            Channels::Bgr => [2, 1, 0],
        };
        let channels = colours.map(|colour| {
            let (gain, offset) = batch.options.normalising(colour);
            ChannelRow {
                values: rgb[colour],
                gain,
                offset,
            }
        });

        match batch.options.order {
            Order::Nhwc => {
                let pixel = (camera * height + y) * width + x;
                self.store(batch, pixel * CHANNEL_COUNT, channels);
            }
            Order::Nchw => {
                for (index, channel) in channels.into_iter().enumerate() {
                    let plane = camera * CHANNEL_COUNT + index;
                    self.store(batch, (plane * height + y) * width + x, [channel]);
                }
            }
        }
    }

    /// Interleaves some channels into the batch's numbers, from the one at `start` on.
    fn store<const N: usize>(&mut self, batch: &mut Batch, start: usize, rows: [ChannelRow; N]) {
        let length = N * rows[0].values.len();
        match batch.options.data_type {
            DataType::F32 => normalise(rows, &mut batch.memory[start..][..length]),
            DataType::F16 => {
                let numbers: &mut [f16] = bytemuck::cast_slice_mut(&mut batch.memory);
                numbers[start..][..length].convert_from_f32_slice(self.normalised(rows));
            }
            DataType::U8 => {
                let numbers: &mut [u8] = bytemuck::cast_slice_mut(&mut batch.memory);
                let out = &mut numbers[start..];
                match &rows[..] {
                    [row] => normalise_to_bytes(row, out),
                    _ => round_to_bytes(self.normalised(rows), out),
                }
            }
        }
    }

    fn normalised<const N: usize>(&mut self, rows: [ChannelRow; N]) -> &[f32] {
        self.scratch.resize(N * rows[0].values.len(), 0.0);
        normalise(rows, &mut self.scratch);
        &self.scratch
    }
}

kernel! {
    /// Scales and shifts rows, and interleaves them.
    fn normalise<const N: usize>(rows: [ChannelRow<'_>; N], out: &mut [f32]) {
        let (pixels, _) = out.as_chunks_mut::<N>();
        // Cutting the rows to length first lets the compiler drop the loop's bounds checks.
        let rows = rows.map(|row| ChannelRow {
            values: &row.values[..pixels.len()],
            ..row
        });
        for (x, pixel) in pixels.iter_mut().enumerate() {
            *pixel = std::array::from_fn(|channel| {
                rows[channel].values[x] * rows[channel].gain + rows[channel].offset
            });
        }
    }

    /// [`normalise`] and [`round_to_bytes`] at once, for one row.
    fn normalise_to_bytes(row: &ChannelRow<'_>, out: &mut [u8]) {
        let ChannelRow { values, gain, offset } = *row;
        for (byte, &value) in out.iter_mut().zip(values) {
            *byte = whole(value * gain + offset) as u8;
        }
    }

    fn round_to_bytes(values: &[f32], out: &mut [u8]) {
        for (byte, &value) in out.iter_mut().zip(values) {
            *byte = whole(value) as u8;
        }
    }
}
