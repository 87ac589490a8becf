//! The structures of `shaders/layer.wgsl`, field for field.

use bytemuck::{Pod, Zeroable};

use crate::Rect;
use crate::frame::affine::{self, Affine, Light};
use crate::frame::{ALPHA, VideoFormat};
use crate::render::Layer;
use crate::render::sampling::{self, Grid};
use crate::render::scene::Placed;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Component {
    start: u32,
    mask: u32,
    step: [u32; 2],
    scale: [f32; 2],
    offset: [f32; 2],
    last: [u32; 2],
    unit: f32,
    _pad: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Source {
    components: [Component; 4],
    decode: [[f32; 4]; 3],
    gamut: [[f32; 4]; 3],
    transfer: u32,
    _pad: [u32; 3],
}

/// Padded to 768 bytes, since dynamic offsets align to 256.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct LayerUniform {
    sources: [Source; 2],
    encode: [[f32; 4]; 3],
    corner: [f32; 2],
    opacity: f32,
    gain: f32,
    sharp: u32,
    _pad: [u32; 23],
}

const _: () = assert!(size_of::<LayerUniform>() == 768);

impl LayerUniform {
    /// `starts` has the place of each plane in the buffer of each of the layer's pictures.
    pub fn new(
        layer: &Layer,
        starts: [[u32; 4]; 2],
        canvas: &VideoFormat,
        grid: &Grid,
        samples: Rect,
        sharp: bool,
    ) -> Self {
        let encode = affine::encode(canvas);
        let opaque = layer.is_opaque(canvas);
        let mut sources = [Source::zeroed(); 2];
        for ((source, placed), starts) in sources.iter_mut().zip(layer.pictures()).zip(starts) {
            *source = Source::new(
                placed,
                starts,
                layer.components_needed(canvas, grid),
                grid,
                samples,
            );
        }
        Self {
            sources,
            encode: encode.then(Affine::gain(1.0 / 255.0)).single(),
            corner: [samples.x as f32, samples.y as f32],
            opacity: if opaque { 1.0 } else { layer.opacity },
            gain: layer.minus.as_ref().map_or(-1.0, |(_, gain)| gain.max(0.0)),
            sharp: sharp.into(),
            _pad: [0; 23],
        }
    }
}

impl Source {
    fn new(
        placed: &Placed,
        starts: [u32; 4],
        wanted: [bool; 4],
        grid: &Grid,
        samples: Rect,
    ) -> Self {
        let format = placed.frame.format();
        let component = |index: usize| {
            let component = format.pixels.components[index].filter(|_| wanted[index])?;
            let plane = usize::from(component.plane);
            let step = format.orientation.turn([
                component.step.into(),
                placed.frame.plane(plane).stride as u32,
            ]);
            let axes = sampling::axes(placed, index, grid, samples);
            let one = if index == ALPHA {
                affine::full_scale(format) as f32
            } else {
                1.0
            };
            Some(Component {
                start: starts[plane] + u32::from(component.offset),
                mask: (1 << format.pixels.top_bit()) - 1,
                step,
                scale: axes.map(|axis| axis.scale as f32),
                offset: axes.map(|axis| axis.offset as f32),
                last: axes.map(|axis| axis.length - 1),
                unit: 256.0 / (1 << format.pixels.top_bit()) as f32 / one,
                _pad: 0,
            })
        };
        let light = Light::of(format);
        Self {
            components: [0, 1, 2, 3].map(|index| component(index).unwrap_or(Component::zeroed())),
            decode: affine::decode(format).single(),
            gamut: light
                .map_or(Affine::gain(1.0), |light| light.gamut)
                .single(),
            transfer: Light::code(light),
            _pad: [0; 3],
        }
    }
}
