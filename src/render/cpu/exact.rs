//! Reading pictures without making any sample from several.
//!
//! The resampler blends, and its samples have 15 bits. That suits a picture. But a depth map's
//! values are measurements, and the mean of a near one and a far one is a point in mid-air.

use crate::Rect;
use crate::frame::VideoFrame;
use crate::frame::affine::{self, Affine};
use crate::render::nearest::NearestAxis;

/// Reads a frame's own samples, upright, and scaled by nearest neighbour.
pub(crate) struct ExactReader<'a> {
    samples: NearestSamples<'a>,
    decode: [[f32; 4]; 3],
}

impl<'a> ExactReader<'a> {
    /// For `area` of a frame in host memory that is stretched over `rect`. It is `None` unless the
    /// frame is a depth picture, or has 16 bits and needs no blending.
    pub fn new(frame: &'a VideoFrame, rect: Rect, area: Rect) -> Option<Self> {
        let format = frame.format();
        let is_unscaled = rect.size() == format.upright_size();
        let is_subsampled = format.pixels.subsampling(1) != [1, 1];
        let would_lose_a_bit = format.pixels.bits() == 16 && is_unscaled && !is_subsampled;
        if !format.pixels.is_depth() && !would_lose_a_bit {
            return None;
        }
        let to_8_bit_units = Affine::gain(format.pixels.steps_per_8_bit_step().recip());
        Some(Self {
            samples: NearestSamples::new(frame, rect, area),
            decode: to_8_bit_units.then(affine::decode(format)).single(),
        })
    }

    /// Fills `rgb` with row `y` of the area, as R'G'B' from 0 to 1.
    pub fn read_row(&self, y: usize, mut rgb: [&mut [f32]; 3]) {
        for (component, row) in rgb.iter_mut().enumerate() {
            self.samples.read_integers(component, y, row);
        }

        let [reds, greens, blues] = rgb;
        for ((red, green), blue) in reds.iter_mut().zip(greens).zip(blues) {
            let decode = |row: [f32; 4]| row[0] * *red + row[1] * *green + row[2] * *blue + row[3];
            [*red, *green, *blue] = self.decode.map(|row| decode(row).clamp(0.0, 1.0));
        }
    }
}

/// Reads the values that a depth picture stores, upright, and scaled by nearest neighbour.
pub(crate) struct DepthReader<'a> {
    samples: NearestSamples<'a>,
    has_floats: bool,
}

impl<'a> DepthReader<'a> {
    /// For `area` of a [source of depth](VideoFrame::depth_source) in host memory that is stretched
    /// over `rect`.
    pub fn new(source: &'a VideoFrame, has_floats: bool, rect: Rect, area: Rect) -> Self {
        Self {
            samples: NearestSamples::new(source, rect, area),
            has_floats,
        }
    }

    /// Fills `out` with row `y` of the area.
    pub fn read_row(&self, y: usize, out: &mut [f32]) {
        if self.has_floats {
            let read = |bytes: &[u8]| bytemuck::pod_read_unaligned(&bytes[..size_of::<f32>()]);
            self.samples.read_with(0, y, out, read);
        } else {
            self.samples.read_integers(0, y, out);
        }
    }
}

/// Finds the stored samples behind each row of an area.
struct NearestSamples<'a> {
    frame: &'a VideoFrame,
    axes: [NearestAxis; 2],
}

impl<'a> NearestSamples<'a> {
    fn new(frame: &'a VideoFrame, rect: Rect, area: Rect) -> Self {
        let axes = NearestAxis::both(frame.format(), rect, area);
        Self { frame, axes }
    }

    fn read_integers(&self, component: usize, y: usize, out: &mut [f32]) {
        let pixels = self.frame.format().pixels;
        self.read_with(component, y, out, |bytes| pixels.read(bytes).into());
    }

    /// Fills `out` with what `read` makes of a component's samples in row `y`, or with zeros if the
    /// format lacks it.
    fn read_with(&self, index: usize, y: usize, out: &mut [f32], read: impl Fn(&[u8]) -> f32) {
        let format = self.frame.format();
        let Some(component) = format.pixels.components[index] else {
            return out.fill(0.0);
        };
        let plane = self.frame.plane(component.plane.into());

        // A row of the upright picture may run down the stored one.
        let stored_steps = [usize::from(component.step), plane.stride];
        let [step_across, step_down] = format.orientation.turn(stored_steps);
        let [across, down] = self.axes;
        let line = &plane.data[down.stored(y) * step_down + usize::from(component.offset)..];
        for (x, value) in out.iter_mut().enumerate() {
            *value = read(&line[across.stored(x) * step_across..]);
        }
    }
}
