//! Writing rows of RGB pixels into a batch, in its order and type.

use half::f16;
use half::slice::HalfFloatSliceExt;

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
    /// Holds the brightness of a row.
    luma: Vec<f32>,
}

/// How much red, green and blue count towards grey: BT.601's weights, as in Pillow and OpenCV.
/// `shaders/cuda/batch.cu` has them too.
const LUMA_WEIGHTS: [f32; 3] = [0.299, 0.587, 0.114];

impl RowWriter {
    /// Normalises a row of red, green and blue, each from 0 to 1, into its place. A batch of depth
    /// takes the first of the three, whatever its range.
    pub fn write(&mut self, batch: &mut Batch, start: RowStart, rgb: [&[f32]; 3]) {
        match batch.options.channels {
            Channels::Rgb => self.write_channels(batch, start, rgb, [0, 1, 2]),
            Channels::Bgr => self.write_channels(batch, start, rgb, [2, 1, 0]),
            Channels::Depth => self.write_channels(batch, start, rgb, [0]),
            Channels::Gray => {
                let mut luma = std::mem::take(&mut self.luma);
                luma.resize(rgb[0].len(), 0.0);
                weigh_colours(rgb, &mut luma);
                self.write_channels(batch, start, [&luma; 3], [0]);
                self.luma = luma;
            }
        }
    }

    /// Writes these of a row's colours as the batch's channels.
    fn write_channels<const N: usize>(
        &mut self,
        batch: &mut Batch,
        start: RowStart,
        rgb: [&[f32]; 3],
        colours: [usize; N],
    ) {
        let RowStart { camera, x, y } = start;
        let width = batch.options.size.width as usize;
        let height = batch.options.size.height as usize;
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
                self.store(batch, pixel * N, channels);
            }
            Order::Nchw => {
                for (index, channel) in channels.into_iter().enumerate() {
                    let plane = camera * N + index;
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
            DataType::U16 => {
                let numbers: &mut [u16] = bytemuck::cast_slice_mut(&mut batch.memory);
                round_to_words(self.normalised(rows), &mut numbers[start..]);
            }
            DataType::I8 => {
                let numbers: &mut [i8] = bytemuck::cast_slice_mut(&mut batch.memory);
                round_to_signed_bytes(self.normalised(rows), &mut numbers[start..]);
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
            *byte = whole(within(value * gain + offset, 0.0, 255.0)) as u8;
        }
    }

    fn round_to_bytes(values: &[f32], out: &mut [u8]) {
        for (byte, &value) in out.iter_mut().zip(values) {
            *byte = whole(within(value, 0.0, 255.0)) as u8;
        }
    }

    fn round_to_signed_bytes(values: &[f32], out: &mut [i8]) {
        for (byte, &value) in out.iter_mut().zip(values) {
            *byte = within(value, -128.0, 127.0).round_ties_even() as i8;
        }
    }

    fn round_to_words(values: &[f32], out: &mut [u16]) {
        for (word, &value) in out.iter_mut().zip(values) {
            *word = whole(within(value, 0.0, 65535.0));
        }
    }

    fn weigh_colours(rgb: [&[f32]; 3], out: &mut [f32]) {
        let [reds, greens, blues] = rgb.map(|row| &row[..out.len()]);
        let [red_weight, green_weight, blue_weight] = LUMA_WEIGHTS;
        for (x, luma) in out.iter_mut().enumerate() {
            *luma = red_weight * reds[x] + green_weight * greens[x] + blue_weight * blues[x];
        }
    }
}

/// Brings a value into a range. Unlike `clamp`, it takes NaN to the lowest, as the CUDA kernel does.
#[inline(always)]
fn within(value: f32, lowest: f32, highest: f32) -> f32 {
    let raised = if value > lowest { value } else { lowest };
    if raised < highest { raised } else { highest }
}
