//! How a frame lies on the device, and the structures of `shaders/cuda/batch.cu`, field for field.

use bytemuck::{Pod, Zeroable};

use crate::batch::{BatchOptions, Channels, Mapping, Order};
use crate::frame::VideoFrame;
use crate::frame::affine::{self, Affine, Light};
use crate::render::pixel_axes;

/// Planes begin on multiples of this.
const ALIGNMENT: usize = 256;

/// Each plane's bytes, with the place where they begin in the frame's buffer.
pub(super) fn planes(frame: &VideoFrame) -> impl Iterator<Item = (usize, &[u8])> {
    frame.plane_bytes().scan(0, |next: &mut usize, plane| {
        Some((
            std::mem::replace(next, *next + plane.len().next_multiple_of(ALIGNMENT)),
            plane,
        ))
    })
}

/// The length of a frame's buffer.
pub(super) fn bytes(frame: &VideoFrame) -> usize {
    planes(frame)
        .last()
        .map_or(0, |(start, plane)| start + plane.len())
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Component {
    start: u64,
    step: [u32; 2],
    scale: [f32; 2],
    offset: [f32; 2],
    radius: [f32; 2],
    last: [u32; 2],
}

/// All zeros for a camera that is missing.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Camera {
    components: [Component; 3],
    decode: [[f32; 4]; 3],
    gamut: [[f32; 4]; 3],
    edges: [i32; 4],
    mask: u32,
    transfer: u32,
}

impl Camera {
    /// For a frame whose buffer is at `address`.
    pub fn new(
        frame: &VideoFrame,
        address: u64,
        Mapping { rect, .. }: Mapping,
        options: &BatchOptions,
    ) -> Self {
        let (format, area) = (frame.format(), rect.intersect(options.size.into()));
        let component = |index: usize| {
            let component = format.pixels.components[index]?;
            let (plane, axes) = (
                usize::from(component.plane),
                pixel_axes(frame, index, rect, area),
            );
            Some(Component {
                start: address
                    + (planes(frame).nth(plane)?.0 + usize::from(component.offset)) as u64,
                step: format
                    .orientation
                    .turn([component.step.into(), frame.plane(plane).stride as u32]),
                scale: axes.map(|axis| axis.scale as f32),
                offset: axes.map(|axis| axis.offset as f32),
                radius: axes.map(|axis| options.filter().radius(axis) as f32),
                last: axes.map(|axis| axis.length - 1),
            })
        };
        let (light, values) = (Light::of(format), 1_u32 << format.pixels.top_bit());
        Self {
            components: [0, 1, 2].map(|index| component(index).unwrap_or(Component::zeroed())),
            decode: Affine::gain(256.0 / f64::from(values))
                .then(affine::decode(format))
                .single(),
            gamut: light
                .map_or(Affine::gain(1.0), |light| light.gamut)
                .single(),
            edges: [area.x, area.y, area.right(), area.bottom()],
            mask: values - 1,
            transfer: Light::code(light),
        }
    }
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Target {
    numbers: u64,
    size: [u32; 2],
    steps: [u32; 2],
    number_bytes: u32,
    blue_first: u32,
    gain: [f32; 3],
    offset: [f32; 3],
}

impl Target {
    pub fn new(numbers: u64, options: &BatchOptions) -> Self {
        let (size, maps) = (
            options.size,
            [0, 1, 2].map(|colour| options.normalising(colour)),
        );
        Self {
            numbers,
            size: [size.width, size.height],
            steps: if options.order == Order::Nchw {
                [1, size.width * size.height]
            } else {
                [3, 1]
            },
            number_bytes: options.data_type.bytes() as u32,
            blue_first: (options.channels == Channels::Bgr).into(),
            gain: maps.map(|(gain, _)| gain),
            offset: maps.map(|(_, offset)| offset),
        }
    }
}

const _: () = assert!(size_of::<Camera>() == 264 && size_of::<Target>() == 56);
