//! Which specialisation of `shaders/compose.wgsl` a draw needs. That file says what each part
//! means.

use super::packed::{GROUP_SAMPLES, PackedPlane};
use super::uniforms::DrawSettings;
use super::upload::WORD_BYTES;
use crate::Rect;
use crate::frame::Transfer;
use crate::frame::affine::Light;
use crate::render::sampling::{self, Axis};
use crate::render::scene::Placed;
use crate::render::{Blend, Layer};

/// Mesa's software driver ends all of an invocation's loops after 65,535 turns. A difference has
/// six components, which must stay within that together.
const MAX_WORD_LOADS: f64 = 8000.0;

/// A map counts as landing on whole samples if it is off by less than this.
const TOLERANCE: f64 = 1e-6;

/// How the shader reads one component. The numbers are those of its `SAMPLE_*` constants.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Sampler {
    #[default]
    Nothing = 0,
    ByCopying = 1,
    ByWords = 2,
    OneByOne = 3,
}

/// The values of the shader's `override`s.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    pixel_bytes: usize,
    sample_order: [usize; 4],
    value_bits: u8,
    value_shift: u32,
    /// For each component of each of the two pictures.
    samplers: [[Sampler; 4]; 2],
    transfers: [u32; 2],
    canvas_transfer: Transfer,
    is_difference: bool,
    keeps_values: bool,
    blend: Blend,
    splits_groups: bool,
}

impl Variant {
    /// For filling these samples of a plane with one colour.
    pub fn flat(plane: &PackedPlane, samples: Rect) -> Self {
        let is_between_groups = |x: i32| (x as u32).is_multiple_of(GROUP_SAMPLES);
        // What follows a row's last sample is padding, which may be overwritten.
        let ends_row = samples.right() as usize == plane.width();
        let ends_group = ends_row || is_between_groups(samples.right());
        Self {
            pixel_bytes: plane.layout.step,
            sample_order: plane.layout.sample_order,
            value_bits: plane.pixels.bits(),
            value_shift: plane.pixels.shift(),
            samplers: Default::default(),
            transfers: [Light::code(None); 2],
            canvas_transfer: Transfer::Sdr,
            is_difference: false,
            keeps_values: false,
            blend: Blend::Replace,
            splits_groups: !(is_between_groups(samples.x) && ends_group),
        }
    }

    /// The same samples, with a layer drawn on them.
    pub fn with_layer(mut self, layer: &Layer, blend: Blend, draw: DrawSettings<'_>) -> Self {
        let needed = layer.components_needed(draw.canvas, draw.grid);
        for (source, placed) in layer.pictures().enumerate() {
            for component in (0..4).filter(|&component| needed[component]) {
                self.samplers[source][component] = Sampler::fastest(placed, component, draw);
            }
            let light = Light::onto(placed.frame.format(), draw.canvas);
            self.transfers[source] = Light::code(light);
        }
        self.canvas_transfer = draw.canvas.color.transfer;
        self.is_difference = layer.difference.is_some();
        if let Some(map) = layer.direct_map(draw.canvas) {
            self.keeps_values = draw.grid.channels().all(|channel| map.keeps(channel));
        }
        self.blend = blend;
        self
    }

    /// Each `override` by its name.
    pub fn constants(&self) -> [(&'static str, f64); 12] {
        let samplers = self.samplers.as_flattened().iter().map(|&it| it as usize);
        let blend = match self.blend {
            Blend::Replace => 0,
            Blend::Over => 1,
            Blend::AddAlpha => 2,
        };
        [
            ("PIXEL_BYTES", self.pixel_bytes as f64),
            ("SAMPLE_ORDER", in_two_bits_each(self.sample_order)),
            ("VALUE_BITS", self.value_bits.into()),
            ("VALUE_SHIFT", self.value_shift.into()),
            ("SAMPLERS", in_two_bits_each(samplers)),
            ("FIRST_TRANSFER", self.transfers[0].into()),
            ("SECOND_TRANSFER", self.transfers[1].into()),
            (
                "CANVAS_TRANSFER",
                Light::code_of(self.canvas_transfer).into(),
            ),
            ("IS_DIFFERENCE", self.is_difference.into()),
            ("KEEPS_VALUES", self.keeps_values.into()),
            ("BLEND", blend.into()),
            ("SPLITS_GROUPS", self.splits_groups.into()),
        ]
    }
}

/// Packs small numbers into one, the first in its lowest bits.
fn in_two_bits_each(numbers: impl IntoIterator<Item = usize>) -> f64 {
    let mut packed = 0;
    for (place, number) in numbers.into_iter().enumerate() {
        packed |= number << (2 * place);
    }
    packed as f64
}

impl Sampler {
    fn fastest(placed: &Placed, index: usize, draw: DrawSettings<'_>) -> Self {
        let format = placed.frame.format();
        let Some(component) = format.pixels.components[index] else {
            return Self::Nothing;
        };
        if format.orientation.transposes() {
            return Self::OneByOne;
        }

        let [across, down] = sampling::axes(placed, index, draw.grid, draw.samples);
        let step = usize::from(component.step);
        let is_unscaled = is_copy(across, draw.samples.width) && is_copy(down, draw.samples.height);
        if is_unscaled && step == 1 && format.pixels.top_bit() == 8 {
            return Self::ByCopying;
        }

        let stride = placed.frame.stride(component.plane.into());
        let lies_in_words = WORD_BYTES.is_multiple_of(step)
            && usize::from(component.offset) < step
            && stride.is_multiple_of(WORD_BYTES);
        if lies_in_words && word_loads(across, down, step) <= MAX_WORD_LOADS {
            Self::ByWords
        } else {
            Self::OneByOne
        }
    }
}

/// Whether each of `count` output samples is exactly one source sample, in the same order.
fn is_copy(axis: Axis, count: u32) -> bool {
    let first = axis.offset.round();
    let is_inside = first >= 0.0 && first + f64::from(count) <= f64::from(axis.length);
    axis.scale == 1.0 && (axis.offset - first).abs() < TOLERANCE && is_inside
}

/// At most how many words lie under the filters of one group.
fn word_loads(across: Axis, down: Axis, step: usize) -> f64 {
    let radius = |axis: Axis| axis.scale.abs().max(1.0);
    // From the first sample's centre to the last one's, and a radius more on each side.
    let columns = f64::from(GROUP_SAMPLES + 1) * radius(across);
    let words = columns * step as f64 / WORD_BYTES as f64 + 2.0;
    words * (2.0 * radius(down) + 1.0)
}
