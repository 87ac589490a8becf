//! egui's state, and the surface that the window is drawn on.
//!
//! There are two kinds of surface, and they look the same: [`gpu`] draws with shaders, and [`cpu`]
//! needs no graphics driver. All of it is thrown away and made again when a surface fails.

mod cpu;
mod gpu;

use std::sync::Arc;
use std::time::Duration;

use cpu::CpuSurface;
use egui::epaint::ImageDelta;
use egui::{ClippedPrimitive, TextureId};
use gpu::{GpuSurface, WindowAdapter};
use syncview::render::{Backend, Scene, wgpu};
use syncview::{Result, Size, Workload};
use winit::window::Window;

use crate::names;

/// How soon drawing is tried again after the surface had no texture to give.
const RETRY_DELAY: Duration = Duration::from_millis(50);
/// The delay by which egui says that it needs no repaint.
const NO_REPAINT: Duration = Duration::MAX;

/// What the window is drawn on.
///
/// Its frames are black, with the composite of the inputs at the top left, and egui's shapes over
/// that.
pub trait WindowSurface {
    /// What draws, in words for the user.
    fn backend_name(&self) -> String;

    /// The most pixels along a side of a frame or a texture.
    fn longest_side(&self) -> u32;

    /// The size of the composite, if one has been drawn.
    fn composite_size(&self) -> Option<Size>;

    /// Replaces the composite. It stays for all frames until the next one.
    fn draw_composite(&mut self, scene: Scene, size: Size) -> Result<()>;

    fn update_texture(&mut self, id: TextureId, change: &ImageDelta);

    fn free_texture(&mut self, id: TextureId);

    /// Draws a frame, and hands it to the display.
    fn present(&mut self, frame: WindowFrame) -> Result<Presentation>;

    /// Whether [`present`](Self::present) keeps to the rate of the display by itself.
    fn waits_for_display(&self) -> bool;

    /// Has the same effect as a reset of the driver, if there is one.
    fn lose_device(&self) {}
}

/// What egui has made of the window.
pub struct WindowFrame {
    size: Size,
    shapes: Vec<ClippedPrimitive>,
    pixels_per_point: f32,
}

/// What became of a frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presentation {
    Shown,
    /// The window cannot be seen. It gets an event when it can.
    Hidden,
    /// The surface was not ready, but soon will be.
    Skipped,
}

/// What came of [`Screen::draw`].
pub struct DrawOutcome {
    /// Whether the frame went to the display.
    pub is_shown: bool,
    /// How soon the window should be drawn again.
    pub repaint_delay: Duration,
}

/// What the user has asked to draw with.
pub struct SurfaceChoice {
    pub backend: Backend,
    /// The card of the device that was chosen, or that the frames are on.
    adapter: Option<wgpu::Adapter>,
}

impl SurfaceChoice {
    pub fn new(backend: Backend, workload: &Workload) -> Result<Self> {
        let adapter = match backend {
            Backend::Cpu => None,
            _ => syncview::render::chosen_adapter(workload)?,
        };
        Ok(Self { backend, adapter })
    }

    fn open(&self, window: &Arc<Window>) -> Result<Box<dyn WindowSurface>> {
        if self.backend == Backend::Auto
            && let Some(surface) = self.open_hardware(window)
        {
            return Ok(Box::new(surface));
        }
        if self.backend != Backend::Gpu {
            match CpuSurface::new(window) {
                Ok(surface) => return Ok(Box::new(surface)),
                // For example, the display has other than eight bits a colour.
                Err(error) => log::warn!("{}; trying shaders", names::worded(&error)),
            }
        }
        let adapter = WindowAdapter::find(window, self.adapter.as_ref())?;
        Ok(Box::new(GpuSurface::new(adapter)?))
    }

    /// A surface on a hardware GPU, if there is one that can show the window.
    fn open_hardware(&self, window: &Arc<Window>) -> Option<GpuSurface> {
        let adapter = WindowAdapter::find(window, self.adapter.as_ref())
            .inspect_err(|error| log::debug!("auto chooses the CPU, since {error}"))
            .ok()?;
        if adapter.is_software() {
            log::debug!("auto chooses the CPU, since shaders would run in software, and slower");
            return None;
        }
        log::debug!("auto prefers a GPU, since the window is shown by one");
        GpuSurface::new(adapter)
            .inspect_err(|error| log::warn!("{}; drawing on the CPU", names::worded(error)))
            .ok()
    }
}

pub struct Screen {
    pub egui_state: egui_winit::State,
    pub surface: Box<dyn WindowSurface>,
    window: Arc<Window>,
}

impl Screen {
    pub fn new(window: Arc<Window>, choice: &SurfaceChoice) -> Result<Self> {
        let surface = choice.open(&window)?;
        log::debug!("the window's back end is {}", surface.backend_name());

        let egui_state = egui_winit::State::new(
            super::ui::context(),
            egui::ViewportId::ROOT,
            &window,
            Some(window.scale_factor() as f32),
            None,
            Some(surface.longest_side() as usize),
        );
        Ok(Self {
            egui_state,
            surface,
            window,
        })
    }

    /// Draws the window. After an error, this screen is of no more use.
    pub fn draw(
        &mut self,
        mut content: impl FnMut(&mut egui::Ui, &mut dyn WindowSurface) -> Result<()>,
    ) -> Result<DrawOutcome> {
        let context = self.egui_state.egui_ctx().clone();
        let size = self.frame_size();
        let input = self.take_input();
        let mut content_outcome = Ok(());
        let mut output = context.run_ui(input, |ui| {
            content_outcome = content(ui, self.surface.as_mut());
        });
        self.egui_state
            .handle_platform_output(&self.window, output.platform_output);

        // egui requires its changes to textures to be taken, even from a frame that then fails.
        let unused_textures: Vec<_> = output.textures_delta.free.drain().collect();
        for (id, changes) in output.textures_delta.set.drain() {
            for change in changes.iter() {
                self.surface.update_texture(id, change);
            }
        }
        content_outcome?;

        let presentation = self.surface.present(WindowFrame {
            size,
            shapes: context.tessellate(output.shapes, output.pixels_per_point),
            pixels_per_point: output.pixels_per_point,
        })?;
        for id in unused_textures {
            self.surface.free_texture(id);
        }

        let viewports = output.viewport_output.values();
        let egui_delay = viewports.map(|viewport| viewport.repaint_delay).min();
        Ok(DrawOutcome {
            is_shown: presentation == Presentation::Shown,
            repaint_delay: match presentation {
                Presentation::Shown => egui_delay.unwrap_or(NO_REPAINT),
                Presentation::Hidden => NO_REPAINT,
                Presentation::Skipped => RETRY_DELAY,
            },
        })
    }

    /// The window's size in pixels, as far as the surface can have it.
    fn frame_size(&self) -> Size {
        let longest_side = self.surface.longest_side();
        let window_size = self.window.inner_size();
        let width = window_size.width.clamp(1, longest_side);
        let height = window_size.height.clamp(1, longest_side);
        Size::new(width, height)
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
}
