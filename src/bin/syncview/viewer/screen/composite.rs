//! The texture that the inputs are drawn into, and that egui then shows as an image.

use syncview::frame::{Picture, PixelFormat, VideoFormat};
use syncview::render::{GpuRenderer, Renderer, Scene, wgpu};
use syncview::{Result, Size};
use wgpu::TextureUsages;

const RGBA_BYTES: u32 = 4;

/// Everything that draws in the window.
pub struct WindowRenderers {
    pub(super) gpu: GpuRenderer,
    pub(super) egui: egui_wgpu::Renderer,
    /// If there is one, it draws the composite in place of `gpu`.
    cpu: Option<CpuComposite>,
    texture: Option<CompositeTexture>,
}

struct CompositeTexture {
    size: Size,
    view: wgpu::TextureView,
    id: egui::TextureId,
}

/// The composite in host memory, from where it is uploaded.
struct CpuComposite {
    renderer: Renderer,
    picture: Option<Picture>,
}

impl WindowRenderers {
    pub(super) fn new(gpu: GpuRenderer, egui: egui_wgpu::Renderer, cpu: Option<Renderer>) -> Self {
        let cpu = cpu.map(|renderer| CpuComposite {
            renderer,
            picture: None,
        });
        Self {
            gpu,
            egui,
            cpu,
            texture: None,
        }
    }

    /// The size of the composite last drawn, if there has been one.
    pub fn composite_size(&self) -> Option<Size> {
        self.texture.as_ref().map(|texture| texture.size)
    }

    /// The name that egui knows the composite by, if there has been one.
    pub fn composite_id(&self) -> Option<egui::TextureId> {
        self.texture.as_ref().map(|texture| texture.id)
    }

    pub fn draw_composite(&mut self, scene: Scene, size: Size) -> Result<()> {
        if let Some(old) = self.texture.take_if(|texture| texture.size != size) {
            self.egui.free_texture(&old.id);
        }
        let texture = self
            .texture
            .get_or_insert_with(|| CompositeTexture::new(size, self.gpu.device(), &mut self.egui));

        match &mut self.cpu {
            Some(cpu) => cpu.draw(scene, texture, self.gpu.queue()),
            None => self.gpu.draw(&scene, &texture.view),
        }
    }
}

impl CompositeTexture {
    fn new(size: Size, device: &wgpu::Device, egui: &mut egui_wgpu::Renderer) -> Self {
        log::debug!("making a texture of {size} for the composite");
        let texture = device.create_texture(&wgpu::TextureDescriptor {
            label: Some("composite"),
            size: wgpu::Extent3d {
                width: size.width,
                height: size.height,
                depth_or_array_layers: 1,
            },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: wgpu::TextureFormat::Rgba8Unorm,
            usage: TextureUsages::RENDER_ATTACHMENT
                | TextureUsages::TEXTURE_BINDING
                | TextureUsages::COPY_DST,
            view_formats: &[],
        });
        let view = texture.create_view(&Default::default());

        // The composite has a pixel for each of the window's, so it needs no filtering.
        let id = egui.register_native_texture(device, &view, wgpu::FilterMode::Nearest);
        Self { size, view, id }
    }
}

impl CpuComposite {
    fn draw(&mut self, scene: Scene, target: &CompositeTexture, queue: &wgpu::Queue) -> Result<()> {
        let format = VideoFormat::new(target.size, PixelFormat::RGBA);
        let picture = match &mut self.picture {
            Some(picture) if *picture.format() == format => picture,
            other => other.insert(Picture::new(format)?),
        };
        self.renderer.render(scene, &mut picture.canvas())?;

        let texture = target.view.texture();
        let layout = wgpu::TexelCopyBufferLayout {
            bytes_per_row: Some(RGBA_BYTES * target.size.width),
            ..Default::default()
        };
        queue.write_texture(
            texture.as_image_copy(),
            picture.data(),
            layout,
            texture.size(),
        );
        Ok(())
    }
}
