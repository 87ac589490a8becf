//! The shader that draws onto textures, with a pipeline for each way in which it is used, and the
//! bindings that it shares with the compute shader.

use std::collections::HashMap;

use wgpu::{BlendState, BufferBindingType, ShaderStages, TextureFormat};

use super::device::Gpu;
use crate::render::Blend;

/// WGSL cannot include one file in another, so they are joined here.
const WINDOW_SHADER: &str = concat!(
    include_str!("../../../shaders/light.wgsl"),
    include_str!("../../../shaders/layer.wgsl"),
    include_str!("../../../shaders/window.wgsl")
);

/// The numbers of the shader's bind groups.
pub(super) const UNIFORM_GROUP: u32 = 0;
pub(super) const FIRST_FRAME_GROUP: u32 = 1;
pub(super) const SECOND_FRAME_GROUP: u32 = 2;

pub(super) struct LayerPipelines {
    shader: wgpu::ShaderModule,
    pub uniform_layout: wgpu::BindGroupLayout,
    pub frame_layout: wgpu::BindGroupLayout,
    layout: wgpu::PipelineLayout,
    compiled: HashMap<(TextureFormat, Blend), wgpu::RenderPipeline>,
}

impl LayerPipelines {
    pub fn new(gpu: &Gpu) -> Self {
        // All of a scene's uniforms are in one buffer, and each draw gives the offset of its own.
        let uniform = wgpu::BindingType::Buffer {
            ty: BufferBindingType::Uniform,
            has_dynamic_offset: true,
            min_binding_size: None,
        };
        let frame = wgpu::BindingType::Buffer {
            ty: BufferBindingType::Storage { read_only: true },
            has_dynamic_offset: false,
            min_binding_size: None,
        };
        let stages = ShaderStages::FRAGMENT | ShaderStages::COMPUTE;
        let uniform_layout = layout_of_one_binding(gpu, uniform, stages);
        let frame_layout = layout_of_one_binding(gpu, frame, stages);

        let groups = [&uniform_layout, &frame_layout, &frame_layout].map(Some);
        let descriptor = wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &groups,
            ..Default::default()
        };
        let layout = gpu.device.create_pipeline_layout(&descriptor);
        Self {
            shader: gpu.create_shader("window", WINDOW_SHADER),
            uniform_layout,
            frame_layout,
            layout,
            compiled: HashMap::new(),
        }
    }

    /// The pipeline that blends onto a texture of this format. It is compiled when first asked for.
    pub fn get(&mut self, gpu: &Gpu, format: TextureFormat, blend: Blend) -> &wgpu::RenderPipeline {
        self.compiled.entry((format, blend)).or_insert_with(|| {
            log::debug!("compiling the layer shader for {format:?} and the blend {blend:?}");
            let target = wgpu::ColorTargetState {
                format,
                blend: blend_state(blend),
                write_mask: wgpu::ColorWrites::ALL,
            };
            let descriptor = wgpu::RenderPipelineDescriptor {
                label: Some("layer"),
                layout: Some(&self.layout),
                vertex: wgpu::VertexState {
                    module: &self.shader,
                    entry_point: None,
                    compilation_options: Default::default(),
                    buffers: &[],
                },
                fragment: Some(wgpu::FragmentState {
                    module: &self.shader,
                    entry_point: None,
                    compilation_options: Default::default(),
                    targets: &[Some(target)],
                }),
                primitive: Default::default(),
                depth_stencil: None,
                multisample: Default::default(),
                multiview_mask: None,
                cache: None,
            };
            gpu.device.create_render_pipeline(&descriptor)
        })
    }
}

pub(super) fn layout_of_one_binding(
    gpu: &Gpu,
    binding_type: wgpu::BindingType,
    visibility: ShaderStages,
) -> wgpu::BindGroupLayout {
    let entry = wgpu::BindGroupLayoutEntry {
        binding: 0,
        visibility,
        ty: binding_type,
        count: None,
    };
    let descriptor = wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &[entry],
    };
    gpu.device.create_bind_group_layout(&descriptor)
}

fn blend_state(blend: Blend) -> Option<BlendState> {
    match blend {
        Blend::Replace => None,
        // Adding alphas would spoil the premultiplied colours.
        Blend::Over | Blend::AddAlpha => Some(BlendState::PREMULTIPLIED_ALPHA_BLENDING),
    }
}
