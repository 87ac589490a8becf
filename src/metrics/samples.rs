//! A frame's components as plain arrays, in another frame's size and format.

use std::borrow::Cow;

use crate::ffmpeg::scaling::scale_plane;
use crate::frame::affine::{self, Affine};
use crate::frame::{ColorModel, Orientation, VideoFormat, VideoFrame};
use crate::simd::whole;
use crate::{Error, ErrorKind, Result, Size};

/// Alpha is not measured, so a frame has at most this many components that matter.
const MAX_COMPONENTS: usize = 3;

/// One step of an 8-bit sample, at the 16 bits that components are converted at.
const STEP_AT_16_BITS: f64 = 256.0;

/// One component of a frame, in rows without padding.
struct ComponentSamples {
    size: Size,
    values: Vec<u16>,
}

impl ComponentSamples {
    /// A component as it is stored, if the frame has one with this index.
    fn read(frame: &VideoFrame, index: usize) -> Option<Self> {
        let pixels = frame.format().pixels;
        let component = pixels.components[index]?;
        let size = pixels.component_size(index, frame.format().size);
        let plane = frame.plane(component.plane.into());
        let step = usize::from(component.step);
        let offset = usize::from(component.offset);

        let mut values = Vec::with_capacity(size.area() as usize);
        for padded_row in plane.data.chunks(plane.stride).take(size.height as usize) {
            let row = &padded_row[..size.width as usize * step];
            // Planes of single bytes are the usual case, and have a loop that becomes SIMD.
            if step == 1 {
                values.extend(row.iter().map(|&value| u16::from(value)));
            } else {
                let row_pixels = row.chunks_exact(step);
                values.extend(row_pixels.map(|pixel| pixels.read(&pixel[offset..])));
            }
        }
        Some(Self { size, values })
    }

    fn upright(&self, orientation: Orientation) -> Self {
        let sides = orientation.turn([self.size.width, self.size.height]);
        let size = Size::new(sides[0], sides[1]);

        let mut values = Vec::with_capacity(self.values.len());
        for y in 0..size.height {
            for x in 0..size.width {
                let [stored_x, stored_y] = orientation.stored([x, y], sides);
                values.push(self.values[(stored_y * self.size.width + stored_x) as usize]);
            }
        }
        Self { size, values }
    }
}

/// Every component of a frame but alpha.
pub(super) struct FrameSamples {
    format: VideoFormat,
    components: Vec<ComponentSamples>,
}

impl FrameSamples {
    /// The components as they are stored.
    pub fn read(frame: &VideoFrame) -> Self {
        let components = (0..MAX_COMPONENTS)
            .map_while(|index| ComponentSamples::read(frame, index))
            .collect();
        Self {
            format: *frame.format(),
            components,
        }
    }

    /// Turns the components as the frame's orientation says.
    pub fn turn_upright(&mut self) {
        for component in &mut self.components {
            *component = component.upright(self.format.orientation);
        }
    }

    pub fn size(&self, component: usize) -> Size {
        self.components[component].size
    }

    /// One component of the frame in the `target` format, at this size.
    pub fn convert(
        &self,
        target: &VideoFormat,
        component: usize,
        size: Size,
    ) -> Result<Cow<'_, [u16]>> {
        let from_8_bits = self.conversion_to(target);
        let from_own_bits = Affine::gain(eight_bit_step(&self.format).recip()).then(from_8_bits);
        if from_own_bits.keeps(component) && self.size(component) == size {
            return Ok(Cow::Borrowed(&self.components[component].values));
        }

        // Each sample of the result is an offset plus a weighted sum of the frame's components.
        let from_16_bits = Affine::gain(1.0 / STEP_AT_16_BITS).then(from_8_bits);
        let [weights @ .., offset] = from_16_bits.single()[component];
        let mut sums = vec![offset; size.area() as usize];
        for (source, &weight) in weights[..self.components.len()].iter().enumerate() {
            if !from_8_bits.uses(component, source) {
                continue;
            }
            let values = self.at_16_bits(source, size)?;
            for (sum, value) in sums.iter_mut().zip(values) {
                *sum += weight * f32::from(value);
            }
        }

        let peak = ((1_u32 << target.pixels.bits()) - 1) as f32;
        let rounded = sums.into_iter().map(|sum| whole(sum.clamp(0.0, peak)));
        Ok(rounded.collect())
    }

    /// The map from this frame's values, on the scale of 8 bits, to the target's sample values.
    fn conversion_to(&self, target: &VideoFormat) -> Affine {
        // Between two YUV formats the matrix is left alone, since a tag that differs is more often
        // a missing tag than a real conversion.
        let mut format = self.format;
        if target.pixels.model() == ColorModel::Yuv {
            format.color.matrix = target.color.matrix;
        }
        affine::decode(&format)
            .then(affine::encode(target))
            .then(Affine::gain(eight_bit_step(target)))
    }

    /// A component at this size, widened to 16 bits.
    fn at_16_bits(&self, component: usize, to: Size) -> Result<Vec<u16>> {
        let ComponentSamples { size: from, values } = &self.components[component];
        let bits = self.format.pixels.bits();
        if *from == to {
            return Ok(values.iter().map(|value| value << (16 - bits)).collect());
        }
        scale_plane(values, bits, *from, to).map_err(|error| {
            let message = format!("a picture cannot be scaled from {from} to {to}: {error}");
            Error::new(ErrorKind::Input, message).with_source(error)
        })
    }
}

/// How many of a format's sample values make one step of an 8-bit sample.
fn eight_bit_step(format: &VideoFormat) -> f64 {
    f64::from(1 << (format.pixels.bits() - 8))
}
