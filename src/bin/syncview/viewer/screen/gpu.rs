//! The window drawn by shaders: the inputs into a texture, and that and egui's shapes onto a
//! swap chain.

use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use egui::epaint::{ImageDelta, Primitive};
use egui::{ClippedPrimitive, Color32, Mesh, Pos2, Rect, TextureId, pos2, vec2};
use syncview::render::{Adapter, GpuRenderer, Scene, wgpu};
use syncview::{Error, ErrorKind, Result, Size};
use wgpu::{CurrentSurfaceTexture, TextureUsages};
use winit::window::Window;

use super::{Presentation, WindowFrame, WindowSurface};

/// Video and egui both draw values that are sRGB already, which these formats do not encode again.
const PLAIN_FORMATS: [wgpu::TextureFormat; 2] = [
    wgpu::TextureFormat::Bgra8Unorm,
    wgpu::TextureFormat::Rgba8Unorm,
];
const WHOLE_TEXTURE: Rect = Rect::from_min_max(Pos2::ZERO, pos2(1.0, 1.0));

fn cannot_draw(cause: impl Display) -> Error {
    let message = format!(
        "shaders cannot draw the window: {cause}; \
         install a Vulkan driver (mesa-vulkan-drivers on Debian), or write a file with -o"
    );
    Error::new(ErrorKind::Gpu, message)
}

fn best_adapter_for(surface: &wgpu::Surface<'_>) -> Result<wgpu::Adapter> {
    let request = wgpu::RequestAdapterOptions {
        power_preference: wgpu::PowerPreference::HighPerformance,
        compatible_surface: Some(surface),
        ..Default::default()
    };
    pollster::block_on(syncview::render::instance().request_adapter(&request))
        .map_err(|error| cannot_draw("no GPU can show it").with_source(error))
}

/// An adapter that can show a window. Its device has not been opened.
pub struct WindowAdapter {
    adapter: wgpu::Adapter,
    surface: wgpu::Surface<'static>,
    window: Arc<Window>,
}

impl WindowAdapter {
    /// Takes the chosen adapter if that can show the window, and otherwise the best that can.
    pub fn find(window: &Arc<Window>, chosen: Option<&wgpu::Adapter>) -> Result<Self> {
        let surface = syncview::render::instance()
            .create_surface(window.clone())
            .map_err(|error| cannot_draw(&error).with_source(error))?;
        let adapter = match chosen {
            Some(chosen) if chosen.is_surface_supported(&surface) => chosen.clone(),
            Some(chosen) => {
                let name = Adapter::of(chosen).name;
                log::warn!("{name} cannot show the window, so it does not draw it");
                best_adapter_for(&surface)?
            }
            None => best_adapter_for(&surface)?,
        };
        Ok(Self {
            adapter,
            surface,
            window: window.clone(),
        })
    }

    pub fn is_software(&self) -> bool {
        Adapter::of(&self.adapter).software
    }

    /// The surface's configuration. Its size is only a placeholder.
    fn surface_config(&self) -> Result<wgpu::SurfaceConfiguration> {
        let config = self.surface.get_default_config(&self.adapter, 1, 1);
        let mut config = config.ok_or_else(|| cannot_draw("the GPU cannot show it"))?;
        config.present_mode = wgpu::PresentMode::AutoVsync;

        let supported = self.surface.get_capabilities(&self.adapter).formats;
        let is_supported = |format: &wgpu::TextureFormat| supported.contains(format);
        if let Some(format) = PLAIN_FORMATS.into_iter().find(is_supported) {
            config.format = format;
        }
        Ok(config)
    }
}

pub struct GpuSurface {
    adapter_name: String,
    gpu: GpuRenderer,
    egui: egui_wgpu::Renderer,
    composite: Option<CompositeTexture>,
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    /// Whether the surface has to be configured before its next use.
    needs_configuring: bool,
    window: Arc<Window>,
}

impl GpuSurface {
    pub fn new(found: WindowAdapter) -> Result<Self> {
        let config = found.surface_config()?;
        let gpu = GpuRenderer::new(&found.adapter)?;
        let adapter_name = Adapter::of(&found.adapter).name;
        log::debug!("{adapter_name} shows the window as {:?}", config.format);

        // Dithering would change the values of the pixels that the user is comparing.
        let egui_options = egui_wgpu::RendererOptions {
            dithering: false,
            ..Default::default()
        };
        let egui = egui_wgpu::Renderer::new(gpu.device(), config.format, egui_options);

        Ok(Self {
            adapter_name,
            gpu,
            egui,
            composite: None,
            surface: found.surface,
            config,
            needs_configuring: true,
            window: found.window,
        })
    }

    fn configure_if_needed(&mut self, size: Size) -> Result<()> {
        let is_resized = size != Size::new(self.config.width, self.config.height);
        if !is_resized && !self.needs_configuring {
            return Ok(());
        }
        self.needs_configuring = false;
        self.config.width = size.width;
        self.config.height = size.height;
        self.surface.configure(self.gpu.device(), &self.config);
        self.gpu.check()
    }

    fn draw_frame(&mut self, frame: WindowFrame, target: &wgpu::Texture) -> Result<()> {
        let Self { gpu, egui, .. } = self;
        // egui's renderer panics on a device that has been lost.
        gpu.check()?;

        let mut shapes = frame.shapes;
        if let Some(composite) = &self.composite {
            shapes.insert(0, composite.shape(frame.pixels_per_point));
        }

        let screen = egui_wgpu::ScreenDescriptor {
            size_in_pixels: [frame.size.width, frame.size.height],
            pixels_per_point: frame.pixels_per_point,
        };
        let device = gpu.device();
        let mut encoder = device.create_command_encoder(&Default::default());
        let uploads = egui.update_buffers(device, gpu.queue(), &mut encoder, &shapes, &screen);

        let view = target.create_view(&Default::default());
        let attachment = wgpu::RenderPassColorAttachment {
            view: &view,
            depth_slice: None,
            resolve_target: None,
            ops: wgpu::Operations {
                load: wgpu::LoadOp::Clear(wgpu::Color::BLACK),
                store: wgpu::StoreOp::Store,
            },
        };
        let pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(attachment)],
            ..Default::default()
        });
        egui.render(&mut pass.forget_lifetime(), &shapes, &screen);

        let commands = uploads.into_iter().chain([encoder.finish()]);
        gpu.queue().submit(commands);
        gpu.check()
    }
}

/// Gives a texture back to a surface whose device has been lost.
///
/// Presenting or dropping it then leaves it with the surface, and wgpu panics when that is dropped.
/// Only a texture that is dropped during unwinding is let go without asking the device. Unwinding
/// in this way prints nothing.
fn release_after_loss(target: wgpu::SurfaceTexture) {
    let _ = panic::catch_unwind(AssertUnwindSafe(move || {
        let _dropped_while_unwinding = target;
        panic::resume_unwind(Box::new(()))
    }));
}

impl WindowSurface for GpuSurface {
    fn backend_name(&self) -> String {
        format!("gpu ({})", self.adapter_name)
    }

    fn longest_side(&self) -> u32 {
        let device_limit = self.gpu.device().limits().max_texture_dimension_2d;
        device_limit.min(Size::LONGEST_SIDE)
    }

    fn composite_size(&self) -> Option<Size> {
        self.composite.as_ref().map(|texture| texture.size)
    }

    fn draw_composite(&mut self, scene: Scene, size: Size) -> Result<()> {
        self.gpu.check()?;
        if let Some(old) = self.composite.take_if(|texture| texture.size != size) {
            self.egui.free_texture(&old.id);
        }
        let texture = self
            .composite
            .get_or_insert_with(|| CompositeTexture::new(size, self.gpu.device(), &mut self.egui));
        self.gpu.draw(&scene, &texture.view)
    }

    fn update_texture(&mut self, id: TextureId, change: &ImageDelta) {
        let Self { gpu, egui, .. } = self;
        egui.update_texture(gpu.device(), gpu.queue(), id, change);
    }

    fn free_texture(&mut self, id: TextureId) {
        self.egui.free_texture(&id);
    }

    fn present(&mut self, frame: WindowFrame) -> Result<Presentation> {
        self.gpu.check()?;
        self.configure_if_needed(frame.size)?;
        let target = match self.surface.get_current_texture() {
            CurrentSurfaceTexture::Success(target) => target,
            CurrentSurfaceTexture::Suboptimal(target) => {
                self.needs_configuring = true;
                target
            }
            CurrentSurfaceTexture::Occluded => return Ok(Presentation::Hidden),
            CurrentSurfaceTexture::Lost | CurrentSurfaceTexture::Validation => {
                // If it is the device that was lost, that is the better cause.
                self.gpu.check()?;
                return Err(cannot_draw("its surface was lost"));
            }
            _ => {
                log::debug!("the surface is out of date or timed out, so this frame is skipped");
                self.needs_configuring = true;
                return Ok(Presentation::Skipped);
            }
        };

        if let Err(error) = self.draw_frame(frame, &target.texture) {
            release_after_loss(target);
            return Err(error);
        }
        self.window.pre_present_notify();
        self.gpu.queue().present(target);
        Ok(Presentation::Shown)
    }

    fn waits_for_display(&self) -> bool {
        true
    }

    fn lose_device(&self) {
        self.gpu.device().destroy();
    }
}

/// The texture that the inputs are drawn into, and that egui's renderer then shows as an image.
struct CompositeTexture {
    size: Size,
    view: wgpu::TextureView,
    id: TextureId,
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
            usage: TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING,
            view_formats: &[],
        });
        let view = texture.create_view(&Default::default());

        // The composite has a pixel for each of the window's, so it needs no filtering.
        let id = egui.register_native_texture(device, &view, wgpu::FilterMode::Nearest);
        Self { size, view, id }
    }

    /// The whole texture at the window's top left corner.
    fn shape(&self, pixels_per_point: f32) -> ClippedPrimitive {
        let size = vec2(self.size.width as f32, self.size.height as f32) / pixels_per_point;
        let area = Rect::from_min_size(Pos2::ZERO, size);
        let mut mesh = Mesh::with_texture(self.id);
        mesh.add_rect_with_uv(area, WHOLE_TEXTURE, Color32::WHITE);
        ClippedPrimitive {
            clip_rect: area,
            primitive: Primitive::Mesh(mesh),
        }
    }
}
