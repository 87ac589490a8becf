//! The structures of `shaders/layer.wgsl`, field for field, and the buffer that holds them.
//!
//! The shader says what each field means.

use bytemuck::{Pod, Zeroable};
use wgpu::BufferUsages;

use super::device::Gpu;
use super::packed::PackedPlane;
use super::upload::WORD_BYTES;
use crate::frame::affine::{self, Affine, Light};
use crate::frame::{ALPHA, VideoFormat};
use crate::render::Layer;
use crate::render::sampling::{self, Grid};
use crate::render::scene::Placed;
use crate::{Rect, Result};

const UNIFORM_BYTES: u64 = size_of::<LayerUniform>() as u64;

// A draw finds its uniform by a dynamic offset, which has to be a multiple of 256.
const _: () = assert!(UNIFORM_BYTES == 3 * 256);

/// The gain that tells the shader not to draw a difference.
const NO_DIFFERENCE: f32 = -1.0;

/// Where each of a frame's planes begins in its buffer, in bytes.
pub(super) type PlaneStarts = [u32; 4];

/// Where and how one draw puts its layer.
#[derive(Clone, Copy)]
pub(super) struct DrawSettings<'a> {
    pub canvas: &'a VideoFormat,
    pub grid: &'a Grid,
    pub samples: Rect,
    pub sharp: bool,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct ComponentUniform {
    start: u32,
    mask: u32,
    step: [u32; 2],
    scale: [f32; 2],
    offset: [f32; 2],
    last: [u32; 2],
    unit: f32,
    _padding: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct SourceUniform {
    components: [ComponentUniform; 4],
    decode: [[f32; 4]; 3],
    gamut: [[f32; 4]; 3],
    transfer: u32,
    _padding: [u32; 3],
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct LayerUniform {
    sources: [SourceUniform; 2],
    encode: [[f32; 4]; 3],
    corner: [f32; 2],
    opacity: f32,
    difference_gain: f32,
    sharp: u32,
    start_word: u32,
    row_words: u32,
    _alignment: u32,
    area: [i32; 4],
    _padding: [u32; 16],
}

impl LayerUniform {
    /// `plane_starts` has an entry for each of the layer's pictures.
    pub fn new(layer: &Layer, plane_starts: [PlaneStarts; 2], draw: DrawSettings<'_>) -> Self {
        let needed = layer.components_needed(draw.canvas, draw.grid);
        let mut sources = [SourceUniform::zeroed(); 2];
        for (index, placed) in layer.pictures().enumerate() {
            sources[index] = SourceUniform::new(placed, plane_starts[index], needed, draw);
        }

        // The shaders' values run from 0 to 1.
        let encode = affine::encode(draw.canvas).then(Affine::gain(1.0 / 255.0));
        let opacity = if layer.is_opaque(draw.canvas) {
            1.0
        } else {
            layer.opacity
        };
        let difference_gain = match &layer.difference {
            Some(difference) => difference.gain.max(0.0),
            None => NO_DIFFERENCE,
        };
        Self {
            sources,
            encode: encode.single(),
            corner: [draw.samples.x as f32, draw.samples.y as f32],
            opacity,
            difference_gain,
            sharp: draw.sharp.into(),
            ..Self::zeroed()
        }
    }

    /// A layer of one colour, which is red, green, blue and alpha.
    pub fn flat(color: [u8; 4], canvas: &VideoFormat) -> Self {
        let [colors @ .., alpha] = affine::background(color, canvas).map(f64::from);
        let pixels = canvas.pixels;
        let colors = colors.map(|value| value / (255.0 * pixels.steps_per_8_bit_step()));
        Self {
            encode: Affine::scale([0.0; 3], colors).single(),
            opacity: (alpha / f64::from(pixels.max_value())) as f32,
            ..Self::zeroed()
        }
    }

    /// Says which samples of which plane the compute shader is to draw.
    pub fn aimed_at(self, plane: &PackedPlane, samples: Rect) -> Self {
        Self {
            start_word: (plane.start / WORD_BYTES) as u32,
            row_words: (plane.stride / WORD_BYTES) as u32,
            area: [samples.x, samples.y, samples.right(), samples.bottom()],
            ..self
        }
    }
}

impl SourceUniform {
    fn new(
        placed: &Placed,
        plane_starts: PlaneStarts,
        needed: [bool; 4],
        draw: DrawSettings<'_>,
    ) -> Self {
        // The shader skips a component that is left at zero.
        let mut components = [ComponentUniform::zeroed(); 4];
        for (index, slot) in components.iter_mut().enumerate() {
            if needed[index]
                && let Some(component) = ComponentUniform::new(placed, index, plane_starts, draw)
            {
                *slot = component;
            }
        }

        let format = placed.frame.format();
        let light = Light::onto(format, draw.canvas);
        let gamut = light.map_or(Affine::IDENTITY, |light| light.gamut);
        Self {
            components,
            decode: affine::decode(format).single(),
            gamut: gamut.single(),
            transfer: Light::code(light),
            _padding: Zeroable::zeroed(),
        }
    }
}

impl ComponentUniform {
    /// `None` if the frame's format has no such component.
    fn new(
        placed: &Placed,
        index: usize,
        plane_starts: PlaneStarts,
        draw: DrawSettings<'_>,
    ) -> Option<Self> {
        let format = placed.frame.format();
        let component = format.pixels.components[index]?;
        let plane = usize::from(component.plane);
        let stride = placed.frame.stride(plane) as u32;
        let axes = sampling::axes(placed, index, draw.grid, draw.samples);

        // Colours go to 8-bit units, and alpha to 0..1.
        let value_count = 1_u32 << format.pixels.top_bit();
        let mut unit = 256.0 / value_count as f32;
        if index == ALPHA {
            unit /= affine::full_scale(format) as f32;
        }

        Some(Self {
            start: plane_starts[plane] + u32::from(component.offset),
            mask: value_count - 1,
            // Swapping the two steps reads a picture that is stored on its side.
            step: format.orientation.turn([component.step.into(), stride]),
            scale: axes.map(|axis| axis.scale as f32),
            offset: axes.map(|axis| axis.offset as f32),
            last: axes.map(|axis| axis.length - 1),
            unit,
            _padding: 0,
        })
    }
}

/// Room on the device for a [`LayerUniform`] for each of a scene's draws. Clones share it.
#[derive(Clone)]
pub(super) struct UniformBuffer {
    pub buffer: wgpu::Buffer,
    /// Binds one uniform, at the offset that a draw gives.
    pub bind_group: wgpu::BindGroup,
}

impl UniformBuffer {
    const MIN_DRAWS: usize = 16;

    pub fn new(gpu: &Gpu, layout: &wgpu::BindGroupLayout, draws: usize) -> Result<Self> {
        // Room to spare saves a new buffer whenever a scene has one more layer.
        let capacity = draws.max(Self::MIN_DRAWS).next_power_of_two();
        let usage = BufferUsages::UNIFORM | BufferUsages::COPY_DST;
        let buffer = gpu.create_buffer("layer list", capacity as u64 * UNIFORM_BYTES, usage)?;

        let one_uniform = wgpu::BindingResource::Buffer(wgpu::BufferBinding {
            buffer: &buffer,
            offset: 0,
            size: wgpu::BufferSize::new(UNIFORM_BYTES),
        });
        let bind_group = gpu.create_bind_group(layout, &[one_uniform]);
        Ok(Self { buffer, bind_group })
    }

    pub fn has_room_for(&self, draws: usize) -> bool {
        self.buffer.size() >= draws as u64 * UNIFORM_BYTES
    }

    /// The dynamic offset of a draw's uniform.
    pub fn offset_of(draw: usize) -> u32 {
        (draw as u64 * UNIFORM_BYTES) as u32
    }
}
