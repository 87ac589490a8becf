//! The window's surface, the device that draws on it, and egui's state. All of it is thrown away and made again when
//! the surface or the device is lost.

use std::sync::Arc;

use syncview::frame::{Picture, PixelFormat, VideoFormat};
use syncview::render::{Adapter, Backend, GpuRenderer, Renderer, Scene, wgpu};
use syncview::{Error, ErrorKind, Result, Size};
use wgpu::{CurrentSurfaceTexture, TextureUsages};
use winit::window::Window;

fn failure(cause: impl std::fmt::Display) -> Error {
    let advice = "install a Vulkan driver (mesa-vulkan-drivers on Debian), or write a file with -o";
    Error::new(
        ErrorKind::Gpu,
        format!("the window cannot be drawn: {cause}; {advice}"),
    )
}

/// The texture that the composite is drawn into, for egui to show.
pub struct Stage {
    gpu: GpuRenderer,
    egui: egui_wgpu::Renderer,
    /// Draws the composite where the shaders would run in software.
    cpu: Option<(Renderer, Option<Picture>)>,
    target: Option<(wgpu::TextureView, egui::TextureId)>,
}

impl Stage {
    /// The texture for a composite of this size, and whether it is new and so has to be drawn.
    pub fn texture(&mut self, size: Size) -> (egui::TextureId, bool) {
        let size = wgpu::Extent3d {
            width: size.width,
            height: size.height,
            depth_or_array_layers: 1,
        };
        if let Some((_, id)) = self
            .target
            .as_ref()
            .filter(|(view, _)| view.texture().size() == size)
        {
            return (*id, false);
        }
        self.target
            .take()
            .inspect(|(_, id)| self.egui.free_texture(id));
        let texture = self.gpu.device().create_texture(&wgpu::TextureDescriptor {
            label: Some("composite"),
            size,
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
        let id =
            self.egui
                .register_native_texture(self.gpu.device(), &view, wgpu::FilterMode::Nearest);
        self.target = Some((view, id));
        (id, true)
    }

    /// Draws into the texture last asked for.
    pub fn draw(&mut self, scene: Scene) -> Result<()> {
        let Some((view, _)) = &self.target else {
            return Ok(());
        };
        let Some((renderer, picture)) = &mut self.cpu else {
            return self.gpu.draw(&scene, view);
        };
        let texture = view.texture();
        let format = VideoFormat::new(
            Size::new(texture.width(), texture.height()),
            PixelFormat::RGBA,
        );
        let picture = match picture {
            Some(picture) if *picture.format() == format => picture,
            _ => picture.insert(Picture::new(format)?),
        };
        renderer.render(scene, &mut picture.canvas())?;
        let layout = wgpu::TexelCopyBufferLayout {
            bytes_per_row: Some(4 * texture.width()),
            ..Default::default()
        };
        self.gpu.queue().write_texture(
            texture.as_image_copy(),
            picture.data(),
            layout,
            texture.size(),
        );
        Ok(())
    }
}

pub struct Screen {
    pub input: egui_winit::State,
    /// What draws the composite, for people.
    pub backend: String,
    stage: Stage,
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    /// Whether the surface has to be configured before its next use.
    stale: bool,
    window: Arc<Window>,
}

impl Screen {
    pub fn new(window: Arc<Window>, backend: Backend) -> Result<Self> {
        let instance = syncview::render::instance();
        let surface = instance.create_surface(window.clone()).map_err(failure)?;
        let power_preference = wgpu::PowerPreference::HighPerformance;
        let request = wgpu::RequestAdapterOptions {
            power_preference,
            compatible_surface: Some(&surface),
            ..Default::default()
        };
        let adapter = pollster::block_on(instance.request_adapter(&request))
            .or(Err(failure("no GPU can show it")))?;
        let mut config = surface
            .get_default_config(&adapter, 1, 1)
            .ok_or_else(|| failure("the GPU cannot show it"))?;
        // Video and egui both draw values that are encoded already.
        let plain = [
            wgpu::TextureFormat::Bgra8Unorm,
            wgpu::TextureFormat::Rgba8Unorm,
        ];
        let formats = surface.get_capabilities(&adapter).formats;
        config.format = plain
            .into_iter()
            .find(|format| formats.contains(format))
            .unwrap_or(config.format);
        config.present_mode = wgpu::PresentMode::AutoVsync;

        let (gpu, Adapter { name, software, .. }) =
            (GpuRenderer::new(&adapter)?, Adapter::of(&adapter));
        let on_cpu = backend == Backend::Cpu || (backend == Backend::Auto && software);
        let cpu = on_cpu
            .then(|| Renderer::new(Backend::Cpu))
            .transpose()?
            .map(|renderer| (renderer, None));
        let options = egui_wgpu::RendererOptions {
            dithering: false,
            ..Default::default()
        };
        let egui = egui_wgpu::Renderer::new(gpu.device(), config.format, options);
        let longest = gpu.device().limits().max_texture_dimension_2d as usize;
        let scale = Some(window.scale_factor() as f32);
        let input = egui_winit::State::new(
            super::ui::context(),
            egui::ViewportId::ROOT,
            &window,
            scale,
            None,
            Some(longest),
        );
        let backend = if on_cpu {
            "cpu".to_owned()
        } else {
            format!("gpu ({name})")
        };
        Ok(Self {
            input,
            backend,
            stage: Stage {
                gpu,
                egui,
                cpu,
                target: None,
            },
            surface,
            config,
            stale: true,
            window,
        })
    }

    /// Stands in for a driver reset, in tests.
    #[cfg(debug_assertions)]
    pub fn lose_device(&self) {
        self.stage.gpu.device().destroy();
    }

    /// Draws the window. Returns how soon egui wants that done again. After an error, this screen is of no more use.
    pub fn draw(
        &mut self,
        mut content: impl FnMut(&mut egui::Ui, &mut Stage) -> Result<()>,
    ) -> Result<std::time::Duration> {
        self.stage.gpu.check()?;
        let (device, queue) = (
            self.stage.gpu.device().clone(),
            self.stage.gpu.queue().clone(),
        );
        let Some(frame) = self.acquire(&device)? else {
            return Ok(if self.stale {
                std::time::Duration::from_millis(50)
            } else {
                std::time::Duration::MAX
            });
        };
        let context = self.input.egui_ctx().clone();
        let mut drawn = Ok(());
        let mut output =
            context.run_ui(self.take_input(), |ui| drawn = content(ui, &mut self.stage));
        self.input
            .handle_platform_output(&self.window, output.platform_output);
        let egui = &mut self.stage.egui;
        let freed: Vec<_> = output.textures_delta.free.drain().collect();
        for (id, changes) in output.textures_delta.set.drain() {
            changes
                .iter()
                .for_each(|change| egui.update_texture(&device, &queue, id, change));
        }
        drawn.and_then(|()| self.stage.gpu.check())?;

        let shapes = context.tessellate(output.shapes, output.pixels_per_point);
        let size_in_pixels = [self.config.width, self.config.height];
        let screen = egui_wgpu::ScreenDescriptor {
            size_in_pixels,
            pixels_per_point: output.pixels_per_point,
        };
        let mut encoder = device.create_command_encoder(&Default::default());
        let uploads = egui.update_buffers(&device, &queue, &mut encoder, &shapes, &screen);
        let view = &frame.texture.create_view(&Default::default());
        let ops = wgpu::Operations {
            load: wgpu::LoadOp::Clear(wgpu::Color::BLACK),
            store: wgpu::StoreOp::Store,
        };
        let color_attachments = &[Some(wgpu::RenderPassColorAttachment {
            view,
            depth_slice: None,
            resolve_target: None,
            ops,
        })];
        let pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments,
            ..Default::default()
        });
        egui.render(&mut pass.forget_lifetime(), &shapes, &screen);
        queue.submit(uploads.into_iter().chain([encoder.finish()]));
        self.window.pre_present_notify();
        queue.present(frame);
        freed.iter().for_each(|id| egui.free_texture(id));
        Ok(output
            .viewport_output
            .values()
            .map(|viewport| viewport.repaint_delay)
            .min()
            .unwrap_or(std::time::Duration::MAX))
    }

    /// egui looks at the pointer once a frame, and would lose a drag that fits in a slow one. So a frame gets either
    /// movements or buttons, and what follows waits for the next.
    fn take_input(&mut self) -> egui::RawInput {
        let mut input = self.input.take_egui_input(&self.window);
        let moved = input
            .events
            .iter()
            .position(|event| matches!(event, egui::Event::PointerMoved(_)));
        let button = input
            .events
            .iter()
            .position(|event| matches!(event, egui::Event::PointerButton { .. }));
        if let (Some(moved), Some(button)) = (moved, button) {
            self.input.egui_input_mut().events = input.events.split_off(moved.max(button));
            self.window.request_redraw();
        }
        input
    }

    /// `None` if nothing can be drawn just now.
    fn acquire(&mut self, device: &wgpu::Device) -> Result<Option<wgpu::SurfaceTexture>> {
        let longest = device
            .limits()
            .max_texture_dimension_2d
            .min(Size::LONGEST_SIDE);
        let [width, height] =
            <[u32; 2]>::from(self.window.inner_size()).map(|side| side.clamp(1, longest));
        if std::mem::take(&mut self.stale)
            || (width, height) != (self.config.width, self.config.height)
        {
            (self.config.width, self.config.height) = (width, height);
            self.surface.configure(device, &self.config);
            self.stage.gpu.check()?;
        }
        let acquired = self.surface.get_current_texture();
        self.stale = !matches!(
            acquired,
            CurrentSurfaceTexture::Success(_) | CurrentSurfaceTexture::Occluded
        );
        match acquired {
            CurrentSurfaceTexture::Success(frame) | CurrentSurfaceTexture::Suboptimal(frame) => {
                Ok(Some(frame))
            }
            CurrentSurfaceTexture::Lost | CurrentSurfaceTexture::Validation => {
                Err(failure("its surface was lost"))
            }
            _ => Ok(None),
        }
    }
}
