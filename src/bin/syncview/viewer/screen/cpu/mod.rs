//! The window drawn by the CPU, in memory that is shared with the display.
//!
//! A software Vulkan driver could show it too. But that runs a shader for each pixel of the window,
//! which takes longer than decoding and composing the inputs.

mod painter;
#[cfg(test)]
mod tests;
mod triangle;

use std::num::NonZeroU32;
use std::sync::Arc;

use egui::TextureId;
use egui::epaint::ImageDelta;
use painter::ShapePainter;
use softbuffer::SoftBufferError;
use syncview::frame::{Picture, PixelFormat, VideoFormat};
use syncview::render::{Backend, Renderer, Scene};
use syncview::{Error, ErrorKind, Result, Size};
use winit::window::Window;

use super::{Presentation, WindowFrame, WindowSurface};

/// A pixel of the window: from the highest byte down, zero, red, green and blue.
type Pixel = u32;

const BLACK: Pixel = 0;
const COLOR_BITS: Pixel = 0x00ff_ffff;

fn cannot_draw(cause: SoftBufferError) -> Error {
    let message = format!("the display takes no picture from the CPU: {cause}");
    Error::new(ErrorKind::Output, message)
}

pub struct CpuSurface {
    renderer: Renderer,
    /// It is kept apart from the window's pixels, which the controls are painted over.
    composite: Option<Picture>,
    painter: ShapePainter,
    surface: softbuffer::Surface<Arc<Window>, Arc<Window>>,
    window: Arc<Window>,
}

impl CpuSurface {
    pub fn new(window: &Arc<Window>) -> Result<Self> {
        let context = softbuffer::Context::new(window.clone()).map_err(cannot_draw)?;
        let surface = softbuffer::Surface::new(&context, window.clone()).map_err(cannot_draw)?;
        Ok(Self {
            renderer: Renderer::new(Backend::Cpu)?,
            composite: None,
            painter: ShapePainter::default(),
            surface,
            window: window.clone(),
        })
    }

    fn show(&mut self, frame: &WindowFrame) -> std::result::Result<(), SoftBufferError> {
        let side = |pixels| NonZeroU32::new(pixels).unwrap_or(NonZeroU32::MIN);
        let Size { width, height } = frame.size;
        self.surface.resize(side(width), side(height))?;

        let mut pixels = self.surface.buffer_mut()?;
        copy_composite(self.composite.as_ref(), &mut pixels, width as usize);
        self.painter.paint(frame, &mut pixels);
        self.window.pre_present_notify();
        pixels.present()?;

        // On X11 the frame may still be in a queue of requests. Asking for the buffer again sends
        // them, and waits until the server has copied it.
        self.surface.buffer_mut().map(drop)
    }
}

impl WindowSurface for CpuSurface {
    fn backend_name(&self) -> String {
        self.renderer.describe()
    }

    fn longest_side(&self) -> u32 {
        Size::LONGEST_SIDE
    }

    fn composite_size(&self) -> Option<Size> {
        self.composite.as_ref().map(|picture| picture.format().size)
    }

    fn draw_composite(&mut self, scene: Scene, size: Size) -> Result<()> {
        let format = VideoFormat::new(size, PixelFormat::BGRA);
        let picture = match &mut self.composite {
            Some(picture) if *picture.format() == format => picture,
            other => other.insert(Picture::new(format)?),
        };
        self.renderer.render(scene, &mut picture.canvas())
    }

    fn update_texture(&mut self, id: TextureId, change: &ImageDelta) {
        self.painter.update_texture(id, change);
    }

    fn free_texture(&mut self, id: TextureId) {
        self.painter.free_texture(id);
    }

    fn present(&mut self, frame: WindowFrame) -> Result<Presentation> {
        self.show(&frame).map_err(cannot_draw)?;
        Ok(Presentation::Shown)
    }

    fn waits_for_display(&self) -> bool {
        false
    }
}

/// Puts the composite at the top left of a window that is `width` wide, and makes the rest black.
///
/// The composite can be the larger of the two while the window is being resized.
fn copy_composite(composite: Option<&Picture>, window: &mut [Pixel], width: usize) {
    let mut window_rows = window.chunks_exact_mut(width);
    if let Some(composite) = composite {
        let (bgra_pixels, _) = composite.data().as_chunks::<4>();
        let rows = bgra_pixels.chunks_exact(composite.format().size.width as usize);

        for (row, window_row) in rows.zip(&mut window_rows) {
            let (covered, rest) = window_row.split_at_mut(row.len().min(width));
            for (pixel, &bgra) in covered.iter_mut().zip(row) {
                *pixel = Pixel::from_le_bytes(bgra) & COLOR_BITS;
            }
            rest.fill(BLACK);
        }
    }
    for window_row in window_rows {
        window_row.fill(BLACK);
    }
}
