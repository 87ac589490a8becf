//! The window's surface, the device that draws on it, and egui's state.
//!
//! All of it is thrown away and made again when the surface or the device is lost.

mod composite;

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

pub use composite::WindowRenderers;
use syncview::render::{Adapter, Backend, GpuRenderer, Renderer, wgpu};
use syncview::{Error, ErrorKind, Result, Size};
use wgpu::CurrentSurfaceTexture;
use winit::window::Window;

/// How soon drawing is tried again after the surface had no texture to give.
const RETRY_DELAY: Duration = Duration::from_millis(50);
/// The delay by which egui says that it needs no repaint.
const NO_REPAINT: Duration = Duration::MAX;

/// Video and egui both draw values that are sRGB already, which these formats do not encode again.
const PLAIN_FORMATS: [wgpu::TextureFormat; 2] = [
    wgpu::TextureFormat::Bgra8Unorm,
    wgpu::TextureFormat::Rgba8Unorm,
];

fn cannot_draw(cause: impl Display) -> Error {
    let message = format!(
        "the window cannot be drawn: {cause}; \
         install a Vulkan driver (mesa-vulkan-drivers on Debian), or write a file with -o"
    );
    Error::new(ErrorKind::Gpu, message)
}

pub struct Screen {
    pub egui_state: egui_winit::State,
    /// What draws the composite, in words for the user.
    pub backend_name: String,
    renderers: WindowRenderers,
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    /// Whether the surface has to be configured before its next use.
    needs_configuring: bool,
    window: Arc<Window>,
}

impl Screen {
    pub fn new(window: Arc<Window>, backend: Backend) -> Result<Self> {
        let instance = syncview::render::instance();
        let surface = instance
            .create_surface(window.clone())
            .map_err(|error| cannot_draw(&error).with_source(error))?;
        let request = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            compatible_surface: Some(&surface),
            ..Default::default()
        };
        let adapter = pollster::block_on(instance.request_adapter(&request))
            .map_err(|error| cannot_draw("no GPU can show it").with_source(error))?;
        let config = surface_config(&surface, &adapter)?;
        let gpu = GpuRenderer::new(&adapter)?;

        // The CPU renderer is faster than shaders that a software driver runs on the same CPU.
        let Adapter { name, software, .. } = Adapter::of(&adapter);
        let mut cpu = None;
        let mut backend_name = format!("gpu ({name})");
        if backend == Backend::Cpu || (backend == Backend::Auto && software) {
            cpu = Some(Renderer::new(Backend::Cpu)?);
            backend_name = "cpu".to_owned();
        }
        log::debug!(
            "{name} (software: {software}) shows the window as {:?}; back end {backend_name}",
            config.format
        );

        // Dithering would change the values of the pixels that the user is comparing.
        let egui_options = egui_wgpu::RendererOptions {
            dithering: false,
            ..Default::default()
        };
        let egui_renderer = egui_wgpu::Renderer::new(gpu.device(), config.format, egui_options);
        let egui_state = egui_winit::State::new(
            super::ui::context(),
            egui::ViewportId::ROOT,
            &window,
            Some(window.scale_factor() as f32),
            None,
            Some(gpu.device().limits().max_texture_dimension_2d as usize),
        );

        Ok(Self {
            egui_state,
            backend_name,
            renderers: WindowRenderers::new(gpu, egui_renderer, cpu),
            surface,
            config,
            needs_configuring: true,
            window,
        })
    }

    /// Has the same effect as a reset of the driver.
    pub fn lose_device(&self) {
        self.renderers.gpu.device().destroy();
    }

    /// Draws the window, and returns how soon that should be done again.
    ///
    /// After an error, this screen is of no more use.
    pub fn draw(
        &mut self,
        mut content: impl FnMut(&mut egui::Ui, &mut WindowRenderers) -> Result<()>,
    ) -> Result<Duration> {
        self.renderers.gpu.check()?;
        let Some(frame) = self.acquire_frame()? else {
            // A window that is merely hidden gets an event when it can be seen again.
            return Ok(if self.needs_configuring {
                RETRY_DELAY
            } else {
                NO_REPAINT
            });
        };

        let context = self.egui_state.egui_ctx().clone();
        let input = self.take_input();
        let mut content_outcome = Ok(());
        let mut output = context.run_ui(input, |ui| {
            content_outcome = content(ui, &mut self.renderers);
        });
        self.egui_state
            .handle_platform_output(&self.window, output.platform_output);

        // egui requires its changes to textures to be taken, even from a frame that then fails.
        let unused_textures: Vec<_> = output.textures_delta.free.drain().collect();
        self.update_textures(&mut output.textures_delta);
        content_outcome?;
        self.renderers.gpu.check()?;

        let shapes = context.tessellate(output.shapes, output.pixels_per_point);
        self.present(frame, &shapes, output.pixels_per_point);
        for id in &unused_textures {
            self.renderers.egui.free_texture(id);
        }

        let viewports = output.viewport_output.values();
        let repaint_delay = viewports.map(|viewport| viewport.repaint_delay).min();
        Ok(repaint_delay.unwrap_or(NO_REPAINT))
    }

    fn update_textures(&mut self, delta: &mut egui::TexturesDelta) {
        let WindowRenderers { gpu, egui, .. } = &mut self.renderers;
        for (id, changes) in delta.set.drain() {
            for change in changes.iter() {
                egui.update_texture(gpu.device(), gpu.queue(), id, change);
            }
        }
    }

    fn present(
        &mut self,
        frame: wgpu::SurfaceTexture,
        shapes: &[egui::ClippedPrimitive],
        pixels_per_point: f32,
    ) {
        let WindowRenderers { gpu, egui, .. } = &mut self.renderers;
        let screen = egui_wgpu::ScreenDescriptor {
            size_in_pixels: [self.config.width, self.config.height],
            pixels_per_point,
        };
        let mut encoder = gpu.device().create_command_encoder(&Default::default());
        let uploads = egui.update_buffers(gpu.device(), gpu.queue(), &mut encoder, shapes, &screen);

        let view = frame.texture.create_view(&Default::default());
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
        egui.render(&mut pass.forget_lifetime(), shapes, &screen);

        let commands = uploads.into_iter().chain([encoder.finish()]);
        gpu.queue().submit(commands);
        self.window.pre_present_notify();
        gpu.queue().present(frame);
    }

    /// The input for one frame.
    ///
    /// egui looks at the pointer once a frame, so it would miss a whole drag that happened during a
    /// slow one. Therefore a frame gets either movements or buttons, whichever came first, and the
    /// events after those wait for the next frame.
    fn take_input(&mut self) -> egui::RawInput {
        let mut input = self.egui_state.take_egui_input(&self.window);
        let is_move = |event: &egui::Event| matches!(event, egui::Event::PointerMoved(_));
        let is_button = |event: &egui::Event| matches!(event, egui::Event::PointerButton { .. });

        if let Some(first_move) = input.events.iter().position(is_move)
            && let Some(first_button) = input.events.iter().position(is_button)
        {
            let postponed = input.events.split_off(first_move.max(first_button));
            self.egui_state.egui_input_mut().events = postponed;
            self.window.request_redraw();
        }
        input
    }

    /// The texture to draw the window into, or `None` if nothing can be drawn at the moment.
    fn acquire_frame(&mut self) -> Result<Option<wgpu::SurfaceTexture>> {
        self.configure_if_needed()?;
        match self.surface.get_current_texture() {
            CurrentSurfaceTexture::Success(frame) => Ok(Some(frame)),
            CurrentSurfaceTexture::Suboptimal(frame) => {
                self.needs_configuring = true;
                Ok(Some(frame))
            }
            CurrentSurfaceTexture::Occluded => Ok(None),
            CurrentSurfaceTexture::Lost | CurrentSurfaceTexture::Validation => {
                Err(cannot_draw("its surface was lost"))
            }
            _ => {
                log::debug!("the surface is out of date or timed out, so this frame is skipped");
                self.needs_configuring = true;
                Ok(None)
            }
        }
    }

    fn configure_if_needed(&mut self) -> Result<()> {
        let gpu = &self.renderers.gpu;
        let device_limit = gpu.device().limits().max_texture_dimension_2d;
        let longest_side = device_limit.min(Size::LONGEST_SIDE);
        let window_size = self.window.inner_size();
        let width = window_size.width.clamp(1, longest_side);
        let height = window_size.height.clamp(1, longest_side);

        let is_resized = width != self.config.width || height != self.config.height;
        if !is_resized && !self.needs_configuring {
            return Ok(());
        }
        self.needs_configuring = false;
        self.config.width = width;
        self.config.height = height;
        self.surface.configure(gpu.device(), &self.config);
        gpu.check()
    }
}

/// The surface's configuration. Its size is only a placeholder.
fn surface_config(
    surface: &wgpu::Surface<'_>,
    adapter: &wgpu::Adapter,
) -> Result<wgpu::SurfaceConfiguration> {
    let mut config = surface
        .get_default_config(adapter, 1, 1)
        .ok_or_else(|| cannot_draw("the GPU cannot show it"))?;
    config.present_mode = wgpu::PresentMode::AutoVsync;

    let supported = surface.get_capabilities(adapter).formats;
    let is_supported = |format: &wgpu::TextureFormat| supported.contains(format);
    if let Some(format) = PLAIN_FORMATS.into_iter().find(is_supported) {
        config.format = format;
    }
    Ok(config)
}
