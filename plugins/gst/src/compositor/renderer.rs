//! A renderer that suits where the frames are and where the output goes.
//!
//! Neither is known when the element starts, so the renderer is opened again when they call for it.

use syncview::cuda::DeviceCanvas;
use syncview::frame::{Canvas, VideoFrame};
use syncview::render::{Backend, Renderer, Scene};
use syncview::{Result, Workload};

pub struct AdaptingRenderer {
    backend: Backend,
    renderer: Renderer,
    opened_for: Workload,
    /// All that has been seen. Nothing is ever taken out, so an input that comes and goes does not
    /// have the renderer opened again and again.
    workload: Workload,
    was_reopened: bool,
}

impl AdaptingRenderer {
    /// `device` is the one that was asked for, if any was.
    pub fn new(backend: Backend, device: Option<usize>) -> Result<Self> {
        let mut workload = Workload::default();
        workload.device = device;
        Ok(Self {
            backend,
            renderer: Renderer::open_for(backend, &workload)?,
            opened_for: workload,
            workload,
            was_reopened: false,
        })
    }

    pub fn describe(&self) -> String {
        self.renderer.describe()
    }

    /// Whether it has been opened again since the last call.
    pub fn take_reopened(&mut self) -> bool {
        std::mem::take(&mut self.was_reopened)
    }

    /// Takes note of a frame that is about to be drawn.
    pub fn expect_frame(&mut self, frame: &VideoFrame) {
        self.workload.add_format(frame.format());
        if let Some(device) = frame.device() {
            self.workload.frames_on_device = true;
            self.workload.device = Some(device);
        }
    }

    pub fn render(&mut self, scene: Scene, canvas: &mut Canvas<'_>) -> Result<()> {
        self.adapt()?;
        self.renderer.render(scene, canvas)
    }

    /// `device` is the canvas's.
    pub fn render_on_device(
        &mut self,
        scene: Scene,
        canvas: &mut DeviceCanvas,
        device: usize,
    ) -> Result<()> {
        self.workload.result_on_device = true;
        self.workload.device = Some(device);
        self.adapt()?;
        self.renderer.render_on_device(scene, canvas)
    }

    fn adapt(&mut self) -> Result<()> {
        let may_choose_otherwise = match self.backend {
            Backend::Cpu => false,
            Backend::Gpu => self.workload.device != self.opened_for.device,
            _ => self.workload != self.opened_for,
        };
        if may_choose_otherwise {
            self.renderer = Renderer::open_for(self.backend, &self.workload)?;
            self.opened_for = self.workload;
            self.was_reopened = true;
        }
        Ok(())
    }
}
