//! Drawing scenes into a canvas's own bytes, with a compute shader.
//!
//! The canvas stays on the device from one scene to the next, and only what has changed is drawn
//! again. There is one dispatch for each plane of each layer.

use std::collections::HashMap;

use wgpu::{BufferBindingType, BufferUsages, ShaderStages};

use super::changes::SceneSummary;
use super::device::Gpu;
use super::packed::{self, GROUP_SAMPLES, PackedPlane};
use super::pipelines::{
    FIRST_FRAME_GROUP, SECOND_FRAME_GROUP, UNIFORM_GROUP, layout_of_one_binding,
};
use super::uniforms::{DrawSettings, LayerUniform, UniformBuffer};
use super::upload::WORD_BYTES;
use super::variant::Variant;
use super::{GpuRenderer, UploadedLayer};
use crate::frame::VideoFormat;
use crate::render::Scene;
use crate::{Rect, Result, Size};

/// WGSL cannot include one file in another, so they are joined here.
const COMPOSE_SHADER: &str = concat!(
    include_str!("../../../shaders/light.wgsl"),
    include_str!("../../../shaders/layer.wgsl"),
    include_str!("../../../shaders/compose.wgsl")
);

const CANVAS_GROUP: u32 = 3;

/// The invocations in one of the shader's workgroups.
const WORKGROUP: Size = Size::new(32, 4);

/// A canvas on the device.
struct KeptCanvas {
    format: VideoFormat,
    buffer: wgpu::Buffer,
    bind_group: wgpu::BindGroup,
    /// What it shows, unless nothing has been drawn on it yet.
    scene: Option<SceneSummary>,
}

/// One run of the shader.
struct Dispatch<'a> {
    variant: Variant,
    uniform: LayerUniform,
    samples: Rect,
    /// `None` for the background.
    frames: Option<&'a [wgpu::BindGroup; 2]>,
}

pub(super) struct Compositor {
    shader: wgpu::ShaderModule,
    canvas_layout: wgpu::BindGroupLayout,
    layout: wgpu::PipelineLayout,
    pipelines: HashMap<Variant, wgpu::ComputePipeline>,
    /// What is bound in place of frames while the background is drawn.
    no_frames: [wgpu::BindGroup; 2],
    /// That of the last scene, which the next is likely to need too.
    canvas: Option<KeptCanvas>,
}

impl Compositor {
    pub fn new(renderer: &GpuRenderer) -> Result<Self> {
        let gpu = &renderer.gpu;
        let writable = wgpu::BindingType::Buffer {
            ty: BufferBindingType::Storage { read_only: false },
            has_dynamic_offset: false,
            min_binding_size: None,
        };
        let canvas_layout = layout_of_one_binding(gpu, writable, ShaderStages::COMPUTE);
        let uniform_layout = &renderer.pipelines.uniform_layout;
        let frame_layout = &renderer.pipelines.frame_layout;
        let groups = [uniform_layout, frame_layout, frame_layout, &canvas_layout].map(Some);
        let descriptor = wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &groups,
            ..Default::default()
        };
        let layout = gpu.device.create_pipeline_layout(&descriptor);

        let unread = gpu.create_buffer("frame", WORD_BYTES as u64, BufferUsages::STORAGE)?;
        let no_frame = gpu.create_bind_group(frame_layout, &[unread.as_entire_binding()]);
        Ok(Self {
            shader: gpu.create_shader("compose", COMPOSE_SHADER),
            canvas_layout,
            layout,
            pipelines: HashMap::new(),
            no_frames: [no_frame.clone(), no_frame],
            canvas: None,
        })
    }

    #[cfg(test)]
    pub fn canvas_buffer(&self) -> Option<&wgpu::Buffer> {
        self.canvas.as_ref().map(|canvas| &canvas.buffer)
    }

    /// Records the commands that draw a scene, and gives the buffer that will hold it. The next
    /// scene is drawn over this one, so the commands must be submitted.
    pub fn record(
        &mut self,
        renderer: &mut GpuRenderer,
        scene: &Scene,
        format: &VideoFormat,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<wgpu::Buffer> {
        let mut canvas = self.take_canvas(&renderer.gpu, format)?;
        let layers = renderer.upload_layers(scene, format, encoder)?;

        let summary = SceneSummary::of(scene, &layers);
        let changed = match &canvas.scene {
            Some(before) => summary.changes_since(before, format.size.into()),
            None => vec![format.size.into()],
        };
        let dispatches = plan(scene, &layers, format, &changed);
        let uniforms: Vec<_> = dispatches.iter().map(|it| it.uniform).collect();
        let uniform_group = renderer.upload_uniforms(&uniforms, encoder)?;

        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_bind_group(CANVAS_GROUP, &canvas.bind_group, &[]);
        for (index, dispatch) in dispatches.iter().enumerate() {
            pass.set_pipeline(self.pipeline(&renderer.gpu, dispatch.variant));
            let frames = dispatch.frames.unwrap_or(&self.no_frames);
            let uniform_offset = UniformBuffer::offset_of(index);
            pass.set_bind_group(UNIFORM_GROUP, &uniform_group, &[uniform_offset]);
            pass.set_bind_group(FIRST_FRAME_GROUP, &frames[0], &[]);
            pass.set_bind_group(SECOND_FRAME_GROUP, &frames[1], &[]);
            let workgroups = workgroups_for(dispatch.samples);
            pass.dispatch_workgroups(workgroups.width, workgroups.height, 1);
        }

        canvas.scene = Some(summary);
        Ok(self.canvas.insert(canvas).buffer.clone())
    }

    /// The last canvas if it has this format, or else a new one.
    fn take_canvas(&mut self, gpu: &Gpu, format: &VideoFormat) -> Result<KeptCanvas> {
        if let Some(canvas) = self.canvas.take()
            && canvas.format == *format
        {
            return Ok(canvas);
        }
        log::debug!("making a canvas of {} on the GPU", format.size);
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
        let buffer = gpu.create_buffer("picture", packed::total_bytes(format) as u64, usage)?;
        Ok(KeptCanvas {
            format: *format,
            bind_group: gpu.create_bind_group(&self.canvas_layout, &[buffer.as_entire_binding()]),
            buffer,
            scene: None,
        })
    }

    /// A variant's pipeline, which is compiled when it is first asked for.
    fn pipeline(&mut self, gpu: &Gpu, variant: Variant) -> &wgpu::ComputePipeline {
        self.pipelines.entry(variant).or_insert_with(|| {
            log::debug!("compiling the compute shader for {variant:?}");
            let descriptor = wgpu::ComputePipelineDescriptor {
                label: Some("compose"),
                layout: Some(&self.layout),
                module: &self.shader,
                entry_point: None,
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &variant.constants(),
                    ..Default::default()
                },
                cache: None,
            };
            gpu.device.create_compute_pipeline(&descriptor)
        })
    }
}

/// The dispatches that draw the `changed` areas of a scene, in order.
///
/// Each area is drawn from its background up. So where two overlap, nothing is blended twice.
fn plan<'a>(
    scene: &Scene,
    layers: &'a [UploadedLayer<'_>],
    canvas: &VideoFormat,
    changed: &[Rect],
) -> Vec<Dispatch<'a>> {
    let background_areas = scene.background_areas(canvas);
    let background = LayerUniform::flat(scene.background, canvas);
    let mut dispatches = Vec::new();

    for plane in &packed::planes(canvas) {
        for &changed_area in changed {
            for &area in &background_areas {
                if let Some(samples) = samples_in_both(plane, area, changed_area) {
                    dispatches.push(Dispatch {
                        variant: Variant::flat(plane, samples),
                        uniform: background.aimed_at(plane, samples),
                        samples,
                        frames: None,
                    });
                }
            }
            for layer in layers {
                let Some(samples) = samples_in_both(plane, layer.area, changed_area) else {
                    continue;
                };
                // The maps count from the layer's own corner whatever part of it is drawn, so that
                // a part comes out exactly as it would in the whole.
                let settings = DrawSettings {
                    canvas,
                    grid: &plane.grid,
                    samples: plane.grid.samples(layer.area),
                    sharp: scene.sharp,
                };
                let variant = Variant::flat(plane, samples);
                let uniform = LayerUniform::new(layer.layer, layer.plane_starts, settings);
                dispatches.push(Dispatch {
                    variant: variant.with_layer(layer.layer, layer.blend(canvas), settings),
                    uniform: uniform.aimed_at(plane, samples),
                    samples,
                    frames: Some(&layer.frames),
                });
            }
        }
    }
    dispatches
}

/// A plane's samples that are in two areas of the canvas, if there are any.
fn samples_in_both(plane: &PackedPlane, first: Rect, second: Rect) -> Option<Rect> {
    let shared = first.intersect(second);
    if shared.is_empty() {
        return None;
    }
    let samples = plane.grid.samples(shared);
    (!samples.is_empty()).then_some(samples)
}

fn workgroups_for(samples: Rect) -> Size {
    let first_group = samples.x as u32 / GROUP_SAMPLES;
    let groups = (samples.right() as u32).div_ceil(GROUP_SAMPLES) - first_group;
    Size::new(
        groups.div_ceil(WORKGROUP.width),
        samples.height.div_ceil(WORKGROUP.height),
    )
}
