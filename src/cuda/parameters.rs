//! The structures of `shaders/cuda/batch.cu`, field for field.
//!
//! That file says what each field means.

use bytemuck::{Pod, Zeroable};

use crate::Rect;
use crate::batch::{BatchOptions, Channels, DataType, Mapping, Order};
use crate::frame::affine::{self, Affine, Light};
use crate::frame::{DevicePlane, VideoFrame};
use crate::render::{NearestAxis, pixel_axes};

/// All zeros for a component that the format does not have. Pairs are across and down the batch.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct ComponentSampler {
    start: u64,
    step: [u32; 2],
    scale: [f32; 2],
    offset: [f32; 2],
    radius: [f32; 2],
    last: [u32; 2],
}

impl ComponentSampler {
    /// For component `index` of a frame that lies in `planes`, and whose picture is drawn at
    /// `rect`.
    fn new(
        frame: &VideoFrame,
        index: usize,
        planes: &[DevicePlane],
        rect: Rect,
        options: &BatchOptions,
    ) -> Option<Self> {
        let format = frame.format();
        let component = format.pixels.components[index]?;
        let plane = planes[usize::from(component.plane)];
        let stored_steps = [component.step.into(), plane.stride as u32];
        let axes = pixel_axes(frame, index, rect, rect.intersect(options.size.into()));
        Some(Self {
            start: plane.address + u64::from(component.offset),
            step: format.orientation.turn(stored_steps),
            scale: axes.map(|axis| axis.scale as f32),
            offset: axes.map(|axis| axis.offset as f32),
            radius: axes.map(|axis| options.filter().radius(axis) as f32),
            last: axes.map(|axis| axis.length - 1),
        })
    }
}

/// All zeros for a camera that is missing.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Camera {
    components: [ComponentSampler; 3],
    nearest_first: [i64; 2],
    nearest_step: [i64; 2],
    decode: [[f32; 4]; 3],
    gamut: [[f32; 4]; 3],
    left: i32,
    top: i32,
    right: i32,
    bottom: i32,
    mask: u32,
    transfer: u32,
}

impl Camera {
    /// For a [source of depth](VideoFrame::depth_source) that lies in `planes`.
    pub fn of_depth(
        source: &VideoFrame,
        has_floats: bool,
        planes: &[DevicePlane],
        mapping: Mapping,
        options: &BatchOptions,
    ) -> Self {
        let mut camera = Self::new(source, planes, mapping, options);
        let format = source.format();
        let visible = mapping.rect.intersect(options.size.into());
        let axes = NearestAxis::both(format, mapping.rect, visible);
        camera.nearest_first = axes.map(|axis| axis.first);
        camera.nearest_step = axes.map(|axis| axis.step);

        let unused_levels = 1_u32 << format.pixels.shift();
        camera.mask &= !(unused_levels - 1);
        camera.decode[0][0] = 1.0 / unused_levels as f32;
        if has_floats {
            camera.mask = u32::MAX;
        }
        camera
    }

    /// For a frame that lies in `planes`.
    pub fn new(
        frame: &VideoFrame,
        planes: &[DevicePlane],
        mapping: Mapping,
        options: &BatchOptions,
    ) -> Self {
        let format = frame.format();
        let components = [0, 1, 2].map(|index| {
            ComponentSampler::new(frame, index, planes, mapping.rect, options)
                .unwrap_or(ComponentSampler::zeroed())
        });
        // The colour matrices take samples on the scale of 8 bits, whatever their depth.
        let stored_levels = 1_u32 << format.pixels.top_bit();
        let to_8_bits = Affine::gain(256.0 / f64::from(stored_levels));
        let light = Light::of(format);
        let gamut = light.map_or(Affine::gain(1.0), |light| light.gamut);
        // A cropped picture reaches past the batch.
        let visible = mapping.rect.intersect(options.size.into());
        let is_depth = format.pixels.is_depth();
        let nearest = is_depth.then(|| NearestAxis::both(format, mapping.rect, visible));
        Self {
            components,
            nearest_first: nearest.map_or([0; 2], |axes| axes.map(|axis| axis.first)),
            nearest_step: nearest.map_or([0; 2], |axes| axes.map(|axis| axis.step)),
            decode: to_8_bits.then(affine::decode(format)).single(),
            gamut: gamut.single(),
            left: visible.x,
            top: visible.y,
            right: visible.right(),
            bottom: visible.bottom(),
            mask: stored_levels - 1,
            transfer: Light::code(light),
        }
    }
}

/// The batch that the kernel writes.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Target {
    numbers: u64,
    width: u32,
    height: u32,
    pixel_step: u32,
    channel_step: u32,
    number_type: u32,
    channels: u32,
    gain: [f32; 3],
    offset: [f32; 3],
}

impl Target {
    /// For a batch whose numbers are at the address `numbers`.
    pub fn new(numbers: u64, options: &BatchOptions) -> Self {
        let size = options.size;
        let is_planar = options.order == Order::Nchw;
        let normalising = [0, 1, 2].map(|colour| options.normalising(colour));
        Self {
            numbers,
            width: size.width,
            height: size.height,
            pixel_step: if is_planar { 1 } else { 3 },
            channel_step: if is_planar {
                size.width * size.height
            } else {
                1
            },
            number_type: match options.data_type {
                DataType::F32 => 0,
                DataType::F16 => 1,
                DataType::U8 => 2,
                DataType::I8 => 3,
                DataType::U16 => 4,
            },
            channels: match options.channels {
                Channels::Rgb => 0,
                Channels::Bgr => 1,
                Channels::Gray => 2,
                Channels::Depth => 3,
            },
            gain: normalising.map(|(gain, _)| gain),
            offset: normalising.map(|(_, offset)| offset),
        }
    }
}

// The kernel's source asserts the same.
const _: () = assert!(size_of::<Camera>() == 296 && size_of::<Target>() == 56);
