//! Drawing onto a CUDA device's memory.

use super::{Engine, Renderer, Scene, check_canvas};
use crate::Result;
use crate::cuda::DeviceCanvas;
use crate::frame::Picture;

impl Renderer {
    /// Draws a scene onto memory of a CUDA device, and waits for that. Scenes that were submitted
    /// must have been received first.
    ///
    /// If the shaders run on that same card, no pixel crosses the bus. Otherwise the picture is
    /// drawn in host memory and uploaded, with one warning.
    pub fn render_on_device(&mut self, scene: Scene, canvas: &mut DeviceCanvas) -> Result<()> {
        self.check_none_pending()?;
        check_canvas(canvas.format())?;

        let obstacle = match &mut self.engine {
            Engine::Cpu { .. } => "the CPU draws them".to_owned(),
            Engine::Gpu(gpu) => {
                if gpu.draw_on_device(&scene, canvas)? {
                    return Ok(());
                }
                gpu.sharing_obstacle()
            }
        };
        if self.picture_for_device.is_none() {
            let device = canvas.device();
            log::warn!("pictures for {device} go through host memory, since {obstacle}");
        }

        let kept = self.picture_for_device.take();
        let mut picture = match kept.filter(|picture| picture.format() == canvas.format()) {
            Some(picture) => picture,
            None => Picture::new(*canvas.format())?,
        };
        self.render(scene, &mut picture.canvas())?;
        canvas.upload(self.picture_for_device.insert(picture))
    }
}
