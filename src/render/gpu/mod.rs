//! The shader renderer: one draw a layer, straight from the planes as decoded.

mod device;
mod offscreen;
mod uniforms;
mod upload;

use std::collections::HashMap;

use device::Gpu;
pub use device::{Adapter, adapters, instance};
pub(super) use device::{any_adapter, hardware_adapter};
pub(super) use offscreen::Offscreen;
use uniforms::LayerUniform;
use upload::Uploads;
use wgpu::{
    BlendComponent, BlendFactor, BlendState, BufferBindingType, BufferUsages, TextureFormat,
};

use super::sampling::Grid;
use super::{Blend, Scene};
use crate::frame::affine;
use crate::frame::{PixelFormat, VideoFormat};
use crate::{Error, Result, Size};

const UNIFORM_SIZE: u64 = size_of::<LayerUniform>() as u64;

/// One grid of the canvas and the texture that stands for it.
struct Pass {
    grid: Grid,
    view: wgpu::TextureView,
    /// Whether [`Blend::AddAlpha`] adds here. That spoils the premultiplied colours, so it takes a pass of its own.
    adds_alpha: bool,
}

/// The two halves of a scene's one submission.
struct Commands {
    copying: wgpu::CommandEncoder,
    drawing: wgpu::CommandEncoder,
}

/// Draws scenes into textures, for windows: nothing comes back to the host.
pub struct GpuRenderer {
    gpu: Gpu,
    shader: wgpu::ShaderModule,
    layout: wgpu::PipelineLayout,
    pipelines: HashMap<(TextureFormat, Blend), wgpu::RenderPipeline>,
    uploads: Uploads,
    uniform_layout: wgpu::BindGroupLayout,
    uniforms: Option<(wgpu::Buffer, wgpu::BindGroup)>,
}

impl GpuRenderer {
    /// Opens a device on the adapter, with the adapter's own limits.
    pub fn new(adapter: &wgpu::Adapter) -> Result<Self> {
        let gpu = Gpu::open(adapter)?;
        let buffer_layout = |ty, has_dynamic_offset| {
            let ty = wgpu::BindingType::Buffer {
                ty,
                has_dynamic_offset,
                min_binding_size: None,
            };
            let entry = wgpu::BindGroupLayoutEntry {
                binding: 0,
                visibility: wgpu::ShaderStages::FRAGMENT,
                ty,
                count: None,
            };
            gpu.device
                .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                    label: None,
                    entries: &[entry],
                })
        };
        let uniform_layout = buffer_layout(BufferBindingType::Uniform, true);
        let frame_layout = buffer_layout(BufferBindingType::Storage { read_only: true }, false);
        let layout = gpu
            .device
            .create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                bind_group_layouts: &[
                    Some(&uniform_layout),
                    Some(&frame_layout),
                    Some(&frame_layout),
                ],
                ..Default::default()
            });
        let source = concat!(
            include_str!("../../../shaders/light.wgsl"),
            include_str!("../../../shaders/layer.wgsl")
        );
        let (shader, uploads) = (
            gpu.shader("layer", source),
            Uploads::new(&gpu, frame_layout),
        );
        gpu.check()?;
        Ok(Self {
            gpu,
            shader,
            layout,
            pipelines: HashMap::new(),
            uploads,
            uniform_layout,
            uniforms: None,
        })
    }

    /// The device, for making textures and drawing more.
    pub fn device(&self) -> &wgpu::Device {
        &self.gpu.device
    }

    /// The device's queue.
    pub fn queue(&self) -> &wgpu::Queue {
        &self.gpu.queue
    }

    /// Fails once the device has been lost or has reported an error. Only a new renderer recovers from that.
    pub fn check(&self) -> Result<()> {
        self.gpu
            .device
            .poll(wgpu::PollType::Poll)
            .map_err(|error| self.gpu.failed(error))?;
        self.gpu.check()
    }

    /// Draws a scene as premultiplied R'G'B'A onto a whole texture, whose format must not be an sRGB one.
    pub fn draw(&mut self, scene: &Scene, target: &wgpu::TextureView) -> Result<()> {
        let texture = target.texture();
        if texture.format().is_srgb() {
            return Err(Error::usage(
                "video is drawn already encoded, so the texture must not have an sRGB format",
            ));
        }
        let canvas = VideoFormat::new(
            Size::new(texture.width(), texture.height()),
            PixelFormat::RGBA,
        );
        let passes: Vec<_> = Grid::all(&canvas)
            .map(|grid| Pass {
                grid,
                view: target.clone(),
                adds_alpha: false,
            })
            .collect();
        let commands = self.record(scene, &canvas, &passes)?;
        self.submit(commands).map(drop)
    }

    fn submit(&mut self, commands: Commands) -> Result<wgpu::SubmissionIndex> {
        self.uploads.belt.finish();
        let submission = self
            .gpu
            .queue
            .submit([commands.copying.finish(), commands.drawing.finish()]);
        self.uploads.belt.recall();
        self.gpu.check().map(|()| submission)
    }

    fn record(&mut self, scene: &Scene, canvas: &VideoFormat, passes: &[Pass]) -> Result<Commands> {
        self.check()?;
        let mut copying = self.gpu.device.create_command_encoder(&Default::default());
        let layers: Vec<_> = scene.visible(canvas).collect();
        let frames: Vec<_> = layers
            .iter()
            .flat_map(|(layer, _)| layer.pictures())
            .map(|p| &p.frame)
            .collect();
        self.uploads.prepare(&self.gpu, &mut copying, &frames)?;
        let (buffer, group) = self.uniforms_for((layers.len() * passes.len()) as u64)?;

        let [a, b, c, alpha] =
            affine::background(scene.background, canvas).map(|value| f64::from(value) / 255.0);
        let clear = wgpu::LoadOp::Clear(wgpu::Color {
            r: a * alpha,
            g: b * alpha,
            b: c * alpha,
            a: alpha,
        });
        let mut drawing = self.gpu.device.create_command_encoder(&Default::default());
        let mut uniforms = Vec::with_capacity(layers.len() * passes.len());
        for Pass {
            grid,
            view,
            adds_alpha,
        } in passes
        {
            let ops = wgpu::Operations {
                load: clear,
                store: wgpu::StoreOp::Store,
            };
            let attachment = wgpu::RenderPassColorAttachment {
                view,
                depth_slice: None,
                resolve_target: None,
                ops,
            };
            let color_attachments = &[Some(attachment)];
            let mut pass = drawing.begin_render_pass(&wgpu::RenderPassDescriptor {
                color_attachments,
                ..Default::default()
            });
            for &(layer, area) in &layers {
                let samples = grid.samples(area);
                let blend = match layer.blend {
                    _ if layer.is_opaque(canvas) => Blend::Replace,
                    Blend::AddAlpha if !adds_alpha => Blend::Over,
                    blend => blend,
                };
                pass.set_pipeline(self.pipeline(view.texture().format(), blend));
                let mut uploads = layer
                    .pictures()
                    .filter_map(|placed| self.uploads.find(&placed.frame));
                let Some(first) = uploads.next().filter(|_| !samples.is_empty()) else {
                    continue;
                };
                let second = uploads.next().unwrap_or(first);
                pass.set_bind_group(0, &group, &[(uniforms.len() as u64 * UNIFORM_SIZE) as u32]);
                pass.set_bind_group(1, &first.group, &[]);
                pass.set_bind_group(2, &second.group, &[]);
                pass.set_scissor_rect(
                    samples.x as u32,
                    samples.y as u32,
                    samples.width,
                    samples.height,
                );
                pass.draw(0..3, 0..1);
                uniforms.push(LayerUniform::new(
                    layer,
                    [first.starts, second.starts],
                    canvas,
                    grid,
                    samples,
                    scene.sharp,
                ));
            }
        }
        upload::write(
            &self.gpu,
            &mut self.uploads.belt,
            &mut copying,
            (&buffer, 0),
            bytemuck::cast_slice(&uniforms),
        )?;
        Ok(Commands { copying, drawing })
    }

    fn uniforms_for(&mut self, draws: u64) -> Result<(wgpu::Buffer, wgpu::BindGroup)> {
        let size = draws.max(16).next_power_of_two() * UNIFORM_SIZE;
        if let Some(uniforms) = self
            .uniforms
            .as_ref()
            .filter(|(buffer, _)| buffer.size() >= size)
        {
            return Ok(uniforms.clone());
        }
        let buffer = self.gpu.buffer(
            "layer list",
            size,
            BufferUsages::UNIFORM | BufferUsages::COPY_DST,
        )?;
        let one = wgpu::BufferBinding {
            buffer: &buffer,
            offset: 0,
            size: wgpu::BufferSize::new(UNIFORM_SIZE),
        };
        let group = self
            .gpu
            .bind(&self.uniform_layout, &[wgpu::BindingResource::Buffer(one)]);
        Ok(self.uniforms.insert((buffer, group)).clone())
    }

    fn pipeline(&mut self, format: TextureFormat, blend: Blend) -> &wgpu::RenderPipeline {
        self.pipelines.entry((format, blend)).or_insert_with(|| {
            let sum = BlendComponent {
                dst_factor: BlendFactor::One,
                ..BlendComponent::OVER
            };
            let blend = match blend {
                Blend::Replace => None,
                Blend::Over => Some(BlendState::PREMULTIPLIED_ALPHA_BLENDING),
                Blend::AddAlpha => Some(BlendState {
                    color: BlendComponent::OVER,
                    alpha: sum,
                }),
            };
            let (module, entry_point) = (&self.shader, None);
            let targets = &[Some(wgpu::ColorTargetState {
                format,
                blend,
                write_mask: wgpu::ColorWrites::ALL,
            })];
            self.gpu
                .device
                .create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                    label: Some("layer"),
                    layout: Some(&self.layout),
                    vertex: wgpu::VertexState {
                        module,
                        entry_point,
                        compilation_options: Default::default(),
                        buffers: &[],
                    },
                    fragment: Some(wgpu::FragmentState {
                        module,
                        entry_point,
                        compilation_options: Default::default(),
                        targets,
                    }),
                    primitive: Default::default(),
                    depth_stencil: None,
                    multisample: Default::default(),
                    multiview_mask: None,
                    cache: None,
                })
        })
    }
}

impl std::fmt::Debug for GpuRenderer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("GpuRenderer").field(&self.gpu.name).finish()
    }
}
