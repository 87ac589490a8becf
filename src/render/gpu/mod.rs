//! The shader renderer: one draw a layer, straight from the planes as decoded.
//!
//! [`GpuRenderer`] uploads a scene's new frames. For a window, it then draws the layers onto a
//! texture with a fragment shader. For memory, [`Offscreen`] has a compute shader write the
//! canvas's own bytes, and reads those back.

mod adapter;
mod changes;
mod compose;
mod device;
mod offscreen;
mod packed;
mod pipelines;
#[cfg(feature = "cuda")]
mod sharing;
mod uniforms;
mod upload;
mod variant;

pub use adapter::{Adapter, adapters, instance};
pub(super) use adapter::{any_adapter, hardware_adapter};
use device::Gpu;
pub(super) use offscreen::Offscreen;
use pipelines::{FIRST_FRAME_GROUP, LayerPipelines, SECOND_FRAME_GROUP, UNIFORM_GROUP};
#[cfg(feature = "cuda")]
pub(super) use sharing::adapter_of;
use uniforms::{DrawSettings, LayerUniform, UniformBuffer};
use upload::{Staging, Uploads};

use super::sampling::Grid;
use super::{Blend, Layer, Scene};
use crate::frame::{PixelFormat, VideoFormat, affine};
use crate::{Error, Rect, Result, Size};

/// A layer that shows, with its frames on the device.
struct UploadedLayer<'a> {
    layer: &'a Layer,
    /// Its part of the canvas.
    area: Rect,
    /// Something has to be bound as the second frame, so without a difference both are the same.
    frames: [wgpu::BindGroup; 2],
    plane_starts: [uniforms::PlaneStarts; 2],
}

impl UploadedLayer<'_> {
    /// How it is blended onto this canvas.
    fn blend(&self, canvas: &VideoFormat) -> Blend {
        // Blending an opaque layer would read the canvas for nothing.
        if self.layer.is_opaque(canvas) {
            Blend::Replace
        } else {
            self.layer.blend
        }
    }
}

/// Draws scenes into textures, for windows: nothing comes back to the host.
///
/// Frames on a CUDA device that is the same card reach it without leaving the card.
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
        self.gpu.poll(wgpu::PollType::Poll)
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
        let mut encoder = self.begin()?;
        let layers = self.upload_layers(scene, &canvas, &mut encoder)?;
        let uniform_of = |layer: &UploadedLayer<'_>| {
            let settings = DrawSettings {
                canvas: &canvas,
                grid: &Grid::PIXELS,
                samples: layer.area,
                sharp: scene.sharp,
            };
            LayerUniform::new(layer.layer, layer.plane_starts, settings)
        };
        let uniforms: Vec<_> = layers.iter().map(uniform_of).collect();
        let uniform_group = self.upload_uniforms(&uniforms, &mut encoder)?;

        let background = premultiplied_background(scene, &canvas);
        let mut pass = begin_render_pass(&mut encoder, target, background);
        for (index, layer) in layers.iter().enumerate() {
            let blend = layer.blend(&canvas);
            let uniform_offset = UniformBuffer::offset_of(index);
            pass.set_pipeline(self.pipelines.get(&self.gpu, texture.format(), blend));
            pass.set_bind_group(UNIFORM_GROUP, &uniform_group, &[uniform_offset]);
            pass.set_bind_group(FIRST_FRAME_GROUP, &layer.frames[0], &[]);
            pass.set_bind_group(SECOND_FRAME_GROUP, &layer.frames[1], &[]);

            // One triangle covers the whole texture, and the scissor cuts the layer out of it.
            let area = layer.area;
            pass.set_scissor_rect(area.x as u32, area.y as u32, area.width, area.height);
            pass.draw(0..3, 0..1);
        }
        drop(pass);
        self.submit(encoder)?;
        Ok(())
    }

    /// Begins the commands of a scene, which all go into one submission.
    fn begin(&self) -> Result<wgpu::CommandEncoder> {
        self.check()?;
        Ok(self.gpu.device.create_command_encoder(&Default::default()))
    }

    fn submit(&mut self, encoder: wgpu::CommandEncoder) -> Result<wgpu::SubmissionIndex> {
        self.staging.before_submission();
        let submission = self.gpu.queue.submit([encoder.finish()]);
        self.staging.after_submission();
        self.gpu.check()?;
        Ok(submission)
    }

    /// Records the upload of a scene's new frames, and gives the layers that show.
    fn upload_layers<'a>(
        &mut self,
        scene: &'a Scene,
        canvas: &VideoFormat,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<Vec<UploadedLayer<'a>>> {
        let visible: Vec<_> = scene.visible(canvas).collect();
        let pictures = visible.iter().flat_map(|(layer, _)| layer.pictures());
        let frames: Vec<_> = pictures.map(|placed| &placed.frame).collect();
        self.uploads.prepare(&frames, &mut self.staging, encoder)?;

        let mut layers = Vec::new();
        for (layer, area) in visible {
            let pictures = layer.pictures();
            let mut uploads = pictures.filter_map(|placed| self.uploads.find(&placed.frame));
            let Some(first) = uploads.next() else {
                continue;
            };
            let second = uploads.next().unwrap_or(first);
            layers.push(UploadedLayer {
                layer,
                area,
                frames: [first.bind_group.clone(), second.bind_group.clone()],
                plane_starts: [first.plane_starts, second.plane_starts],
            });
        }
        Ok(layers)
    }

    /// Records the upload of a uniform for each draw, and gives the group that binds one of them.
    fn upload_uniforms(
        &mut self,
        uniforms: &[LayerUniform],
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<wgpu::BindGroup> {
        let buffer = self.uniform_buffer_for(uniforms.len())?;
        let bytes = bytemuck::cast_slice(uniforms);
        self.staging.write(encoder, bytes, &buffer.buffer, 0)?;
        Ok(buffer.bind_group)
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

/// Begins drawing on a texture by filling it with the background.
fn begin_render_pass<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    view: &wgpu::TextureView,
    background: wgpu::Color,
) -> wgpu::RenderPass<'a> {
    let attachment = wgpu::RenderPassColorAttachment {
        view,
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

/// A scene's background as a texture holds it.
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
