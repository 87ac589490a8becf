//! A frame's components, in another frame's size and format.

use super::plane::Samples;
use crate::ffmpeg::scaling::PlaneScaler;
use crate::frame::affine::{self, Affine};
use crate::frame::{ColorModel, Component, Orientation, PixelFormat, VideoFormat, VideoFrame};
use crate::simd::whole;
use crate::{Rect, Result, Size};

/// Alpha is not measured, so a frame has at most this many components that matter.
pub(super) const MAX_COMPONENTS: usize = 3;

/// One step of an 8-bit sample, at the 16 bits that components are converted at.
const STEP_AT_16_BITS: f64 = 256.0;

/// Every component of a frame but alpha.
pub(super) struct FrameSamples<'a> {
    format: VideoFormat,
    components: Vec<Samples<'a>>,
}

impl<'a> FrameSamples<'a> {
    /// The components as they are stored.
    pub fn read(frame: &'a VideoFrame) -> Self {
        let components = (0..MAX_COMPONENTS)
            .map_while(|index| Samples::of(frame, index))
            .collect();
        Self {
            format: *frame.format(),
            components,
        }
    }

    /// Turns the components as the frame's orientation says.
    pub fn turn_upright(&mut self) {
        if self.format.orientation == Orientation::Upright {
            return;
        }
        for component in &mut self.components {
            *component = component.upright(self.format.orientation);
        }
    }

    /// Keeps only a part of a picture that has been turned upright.
    pub fn crop(&mut self, part: Rect) {
        for (index, component) in self.components.iter_mut().enumerate() {
            let stored_subsampling = self.format.pixels.subsampling(index);
            let [across, down] = self.format.orientation.turn(stored_subsampling);
            component.crop(Rect::new(
                part.x / across as i32,
                part.y / down as i32,
                part.width.div_ceil(across),
                part.height.div_ceil(down),
            ));
        }
    }

    pub fn size(&self, component: usize) -> Size {
        self.components[component].size
    }

    /// One component of the frame in the `target` format, at this size.
    pub fn convert<'s>(
        &'s self,
        target: &VideoFormat,
        component: usize,
        size: Size,
        scaler: &'s mut PlaneScaler,
    ) -> Result<Samples<'s>> {
        let levels = self.levels_to(target);
        let bits = target.pixels.bits();
        if let Some(own) = self.components.get(component)
            && levels.keeps(component)
        {
            if own.size == size && own.bits == bits {
                return Ok(own.borrowed());
            }
            // The scaler would dither on the way to fewer bits, which would count as error.
            let can_scale = PlaneScaler::takes(own.bits) && PlaneScaler::takes(bits);
            if own.size != size && own.bits <= bits && can_scale {
                return own.scaled(size, bits, scaler);
            }
        }

        // Each sample of the result is an offset plus a weighted sum of the frame's components.
        let from_8_bits = levels.then(Affine::gain(f64::from(1 << (bits - 8))));
        let from_16_bits = Affine::gain(1.0 / STEP_AT_16_BITS).then(from_8_bits);
        let [weights @ .., offset] = from_16_bits.single()[component];
        let mut sums = vec![offset; size.area() as usize];
        for (source, &weight) in weights[..self.components.len()].iter().enumerate() {
            if !from_8_bits.uses(component, source) {
                continue;
            }
            let values = self.at_16_bits(source, size, scaler)?;
            for (sum, value) in sums.iter_mut().zip(values) {
                *sum += weight * f32::from(value);
            }
        }

        let peak = ((1_u32 << bits) - 1) as f32;
        let rounded = sums.into_iter().map(|sum| whole(sum.clamp(0.0, peak)));
        let values: Vec<u16> = rounded.collect();
        Ok(Samples::from_values(&values, size, bits))
    }

    /// The map from this frame's values to the target's, both on the scale of 8 bits.
    fn levels_to(&self, target: &VideoFormat) -> Affine {
        // Between two YUV formats the matrix is left alone, since a tag that differs is more often
        // a missing tag than a real conversion.
        let mut format = self.format;
        if target.pixels.model() == ColorModel::Yuv {
            format.color.matrix = target.color.matrix;
        }
        affine::decode(&format).then(affine::encode(target))
    }

    /// A component at this size, widened to 16 bits so that scaling rounds no fractions away.
    fn at_16_bits(&self, component: usize, to: Size, scaler: &mut PlaneScaler) -> Result<Vec<u16>> {
        let own = &self.components[component];
        let mut values = own.values();
        for value in &mut values {
            *value <<= 16 - own.bits;
        }
        if own.size == to {
            return Ok(values);
        }
        let wide = Samples::from_values(&values, own.size, 16);
        Ok(wide.scaled(to, 16, scaler)?.values())
    }
}

/// A format to convert to, which has the colour tags of `format`. The model is YUV or grey.
pub(super) fn target_like(
    format: &VideoFormat,
    model: ColorModel,
    bits: u8,
) -> Result<VideoFormat> {
    // No picture is stored in this format, so any layout with room for 16 bits will do.
    let components = [0, 1, 2].map(|plane| Component {
        plane,
        offset: 0,
        step: 2,
    });
    let pixels = PixelFormat::new(
        model,
        &components[..component_count(model)],
        (0, 0),
        bits,
        0,
    )?;
    Ok(VideoFormat { pixels, ..*format })
}

pub(super) fn component_count(model: ColorModel) -> usize {
    match model {
        ColorModel::Gray => 1,
        _ => MAX_COMPONENTS,
    }
}
