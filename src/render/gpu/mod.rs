//! The shader renderer: one draw a layer, straight from the planes as decoded.
//!
//! [`GpuRenderer`] uploads a scene's new frames and draws its layers into textures. For a window
//! that is all. [`Offscreen`] goes on to pack the textures into a canvas's bytes and read them
//! back.

mod adapter;
mod device;
mod offscreen;
mod pipelines;
mod surface;
mod uniforms;
mod upload;

pub use adapter::{Adapter, adapters, instance};
pub(super) use adapter::{any_adapter, hardware_adapter};
use device::Gpu;
pub(super) use offscreen::Offscreen;
use pipelines::{FIRST_FRAME_GROUP, LayerPipelines, SECOND_FRAME_GROUP, UNIFORM_GROUP};
use uniforms::{DrawSettings, LayerUniform, UniformBuffer};
use upload::{Staging, Uploads};

use super::sampling::Grid;
use super::{Blend, Layer, Scene};
use crate::frame::{PixelFormat, VideoFormat, affine};
use crate::{Error, Rect, Result, Size};

/// One grid of the canvas and the texture that stands for it.
struct Pass {
    grid: Grid,
    view: wgpu::TextureView,
    /// Whether [`Blend::AddAlpha`] adds here. That spoils the premultiplied colours, so it takes a
    /// pass of its own, of which only the alpha is used.
    adds_alpha: bool,
}

impl Pass {
    /// How a layer is blended in this pass.
    fn blend(&self, layer: &Layer, canvas: &VideoFormat) -> Blend {
        match layer.blend {
            // Blending would read the texture for nothing.
            _ if layer.is_opaque(canvas) => Blend::Replace,
            Blend::AddAlpha if !self.adds_alpha => Blend::Over,
            blend => blend,
        }
    }

    /// Begins the pass by filling its texture with the background.
    fn begin<'a>(
        &self,
        encoder: &'a mut wgpu::CommandEncoder,
        background: wgpu::Color,
    ) -> wgpu::RenderPass<'a> {
        let attachment = wgpu::RenderPassColorAttachment {
            view: &self.view,
            depth_slice: None,
            resolve_target: None,
            ops: wgpu::Operations {
                load: wgpu::LoadOp::Clear(background),
                store: wgpu::StoreOp::Store,
            },
        };
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(attachment)],
            ..Default::default()
        })
    }
}

/// The two halves of a scene's one submission.
///
/// They are recorded apart because the uniforms have to be copied before the drawing, but are known
/// only once that has been recorded.
struct Commands {
    copying: wgpu::CommandEncoder,
    drawing: wgpu::CommandEncoder,
}

/// What all the passes of a scene share while they are recorded.
struct SceneDraws<'a> {
    scene: &'a Scene,
    canvas: &'a VideoFormat,
    /// The layers that show, each with its part of the canvas.
    layers: Vec<(&'a Layer, Rect)>,
    /// One for each draw so far.
    uniforms: Vec<LayerUniform>,
    uniform_buffer: UniformBuffer,
}

/// Draws scenes into textures, for windows: nothing comes back to the host.
pub struct GpuRenderer {
    gpu: Gpu,
    pipelines: LayerPipelines,
    staging: Staging,
    uploads: Uploads,
    uniform_buffer: Option<UniformBuffer>,
}

impl GpuRenderer {
    /// Opens a device on the adapter, with the adapter's own limits.
    pub fn new(adapter: &wgpu::Adapter) -> Result<Self> {
        let gpu = Gpu::open(adapter)?;
        let pipelines = LayerPipelines::new(&gpu);
        let staging = Staging::new(&gpu);
        let uploads = Uploads::new(&gpu, &pipelines.frame_layout);
        gpu.check()?;
        Ok(Self {
            gpu,
            pipelines,
            staging,
            uploads,
            uniform_buffer: None,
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

    /// Fails once the device has been lost or has reported an error. Only a new renderer recovers
    /// from that.
    pub fn check(&self) -> Result<()> {
        // A loss may not be reported until the device is polled.
        let polled = self.gpu.device.poll(wgpu::PollType::Poll);
        polled.map_err(|error| self.gpu.failed(error))?;
        self.gpu.check()
    }

    /// Draws a scene as premultiplied R'G'B'A onto a whole texture, whose format must not be an
    /// sRGB one.
    pub fn draw(&mut self, scene: &Scene, target: &wgpu::TextureView) -> Result<()> {
        let texture = target.texture();
        if texture.format().is_srgb() {
            return Err(Error::usage(
                "video is drawn already encoded, so the texture must not have an sRGB format",
            ));
        }

        let size = Size::new(texture.width(), texture.height());
        let canvas = VideoFormat::new(size, PixelFormat::RGBA);
        let pass = Pass {
            grid: Grid::PIXELS,
            view: target.clone(),
            adds_alpha: false,
        };
        let commands = self.record(scene, &canvas, &[pass])?;
        self.submit(commands)?;
        Ok(())
    }

    fn submit(&mut self, commands: Commands) -> Result<wgpu::SubmissionIndex> {
        self.staging.before_submission();
        let buffers = [commands.copying.finish(), commands.drawing.finish()];
        let submission = self.gpu.queue.submit(buffers);
        self.staging.after_submission();
        self.gpu.check()?;
        Ok(submission)
    }

    /// Records the commands that upload a scene's new frames and draw it in each pass.
    fn record(&mut self, scene: &Scene, canvas: &VideoFormat, passes: &[Pass]) -> Result<Commands> {
        self.check()?;
        let mut copying = self.gpu.device.create_command_encoder(&Default::default());
        let mut drawing = self.gpu.device.create_command_encoder(&Default::default());

        let layers: Vec<_> = scene.visible(canvas).collect();
        let pictures = layers.iter().flat_map(|(layer, _)| layer.pictures());
        let frames: Vec<_> = pictures.map(|placed| &placed.frame).collect();
        self.uploads
            .prepare(&frames, &mut self.staging, &mut copying)?;

        let max_draws = layers.len() * passes.len();
        let mut draws = SceneDraws {
            scene,
            canvas,
            layers,
            uniforms: Vec::with_capacity(max_draws),
            uniform_buffer: self.uniform_buffer_for(max_draws)?,
        };
        let background = premultiplied_background(scene, canvas);
        for pass in passes {
            let mut render_pass = pass.begin(&mut drawing, background);
            self.record_layers(&mut draws, pass, &mut render_pass);
        }

        let uniforms = bytemuck::cast_slice(&draws.uniforms);
        self.staging
            .write(&mut copying, uniforms, &draws.uniform_buffer.buffer, 0)?;
        Ok(Commands { copying, drawing })
    }

    /// Records a draw for each layer that has samples on the pass's grid.
    fn record_layers(
        &mut self,
        draws: &mut SceneDraws<'_>,
        pass: &Pass,
        render_pass: &mut wgpu::RenderPass<'_>,
    ) {
        let texture_format = pass.view.texture().format();
        for &(layer, area) in &draws.layers {
            let samples = pass.grid.samples(area);
            if samples.is_empty() {
                continue;
            }
            let mut uploads = layer
                .pictures()
                .filter_map(|placed| self.uploads.find(&placed.frame));
            let Some(first) = uploads.next() else {
                continue;
            };
            // Something has to be bound as the second frame, even if there is no difference.
            let second = uploads.next().unwrap_or(first);

            let blend = pass.blend(layer, draws.canvas);
            let uniform_offset = UniformBuffer::offset_of(draws.uniforms.len());
            let uniform_group = &draws.uniform_buffer.bind_group;
            render_pass.set_pipeline(self.pipelines.get(&self.gpu, texture_format, blend));
            render_pass.set_bind_group(UNIFORM_GROUP, uniform_group, &[uniform_offset]);
            render_pass.set_bind_group(FIRST_FRAME_GROUP, &first.bind_group, &[]);
            render_pass.set_bind_group(SECOND_FRAME_GROUP, &second.bind_group, &[]);

            // One triangle covers the whole texture, and the scissor cuts the layer out of it.
            let Size { width, height } = samples.size();
            render_pass.set_scissor_rect(samples.x as u32, samples.y as u32, width, height);
            render_pass.draw(0..3, 0..1);

            let settings = DrawSettings {
                canvas: draws.canvas,
                grid: &pass.grid,
                samples,
                sharp: draws.scene.sharp,
            };
            let plane_starts = [first.plane_starts, second.plane_starts];
            let uniform = LayerUniform::new(layer, plane_starts, settings);
            draws.uniforms.push(uniform);
        }
    }

    /// A buffer with room for the uniforms of this many draws. It is kept until it is too small.
    fn uniform_buffer_for(&mut self, draws: usize) -> Result<UniformBuffer> {
        if let Some(buffer) = &self.uniform_buffer
            && buffer.has_room_for(draws)
        {
            return Ok(buffer.clone());
        }
        let buffer = UniformBuffer::new(&self.gpu, &self.pipelines.uniform_layout, draws)?;
        self.uniform_buffer = Some(buffer.clone());
        Ok(buffer)
    }
}

impl std::fmt::Debug for GpuRenderer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("GpuRenderer").field(&self.gpu.name).finish()
    }
}

/// A scene's background as a texture holds it. On a YUV canvas, `r`, `g` and `b` are Y, U and V.
fn premultiplied_background(scene: &Scene, canvas: &VideoFormat) -> wgpu::Color {
    let values = affine::background(scene.background, canvas);
    let [first, second, third, alpha] = values.map(|value| f64::from(value) / 255.0);
    wgpu::Color {
        r: first * alpha,
        g: second * alpha,
        b: third * alpha,
        a: alpha,
    }
}
