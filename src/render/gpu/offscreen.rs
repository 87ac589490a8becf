//! Drawing for memory: the GPU writes the canvas's own bytes, which are read back while later
//! scenes are drawn.

use std::collections::VecDeque;
use std::time::Duration;

use wgpu::BufferUsages;

use super::GpuRenderer;
use super::compose::Compositor;
use super::packed;
#[cfg(feature = "cuda")]
use crate::cuda::DeviceCanvas;
use crate::frame::{Canvas, VideoFormat};
use crate::render::Scene;
use crate::{Error, ErrorKind, Result};

/// How long one scene may take before the device counts as hung.
const SCENE_TIMEOUT: Duration = Duration::from_secs(120);

/// A scene that has been submitted and not yet received.
struct SubmittedScene {
    submission: wgpu::SubmissionIndex,
    /// Where its packed picture will be, for the host to read.
    readback: wgpu::Buffer,
}

pub(in crate::render) struct Offscreen {
    renderer: GpuRenderer,
    compositor: Compositor,
    /// Oldest first.
    in_flight: VecDeque<SubmittedScene>,
    idle_readbacks: Vec<wgpu::Buffer>,
}

impl Offscreen {
    pub fn open(adapter: &wgpu::Adapter) -> Result<Self> {
        let renderer = GpuRenderer::new(adapter)?;
        let compositor = Compositor::new(&renderer)?;
        renderer.check()?;
        Ok(Self {
            renderer,
            compositor,
            in_flight: VecDeque::new(),
            idle_readbacks: Vec::new(),
        })
    }

    pub fn name(&self) -> &str {
        &self.renderer.gpu.name
    }

    /// Has the device draw a scene, and copy it to where the host can read it.
    pub fn submit(&mut self, scene: &Scene, format: &VideoFormat) -> Result<()> {
        // Once the drawing has been recorded it must be submitted, since the next scene builds on
        // it. So what can fail without the device failing comes first.
        let size = packed::total_bytes(format) as u64;
        let readback = self.take_readback(size)?;
        let submission = self.draw_into(scene, format, &readback)?;

        // The callback has nothing to do: a failed mapping shows when the bytes are asked for.
        readback.map_async(wgpu::MapMode::Read, .., drop);
        self.in_flight.push_back(SubmittedScene {
            submission,
            readback,
        });
        Ok(())
    }

    /// Has the device draw a scene, and copy it to the start of `target`.
    fn draw_into(
        &mut self,
        scene: &Scene,
        format: &VideoFormat,
        target: &wgpu::Buffer,
    ) -> Result<wgpu::SubmissionIndex> {
        let renderer = &mut self.renderer;
        let mut encoder = renderer.begin()?;
        let drawn = self
            .compositor
            .record(renderer, scene, format, &mut encoder)?;
        encoder.copy_buffer_to_buffer(&drawn, 0, target, 0, drawn.size());
        renderer.submit(encoder)
    }

    /// Draws a scene onto a CUDA device's memory, and waits for that. Returns false, and draws
    /// nothing, if no memory can be shared with that device.
    #[cfg(feature = "cuda")]
    pub fn draw_on_device(&mut self, scene: &Scene, canvas: &mut DeviceCanvas) -> Result<bool> {
        let format = *canvas.format();
        let size = packed::total_bytes(&format) as u64;
        let Some(outlet) = self.renderer.uploads.cuda.outlet(canvas, size)? else {
            return Ok(false);
        };
        let submission = self.draw_into(scene, &format, outlet.buffer())?;
        self.wait_for(submission)?;
        outlet.deliver(canvas)?;
        Ok(true)
    }

    /// Why [`draw_on_device`](Self::draw_on_device) has drawn nothing. It completes "since".
    #[cfg(feature = "cuda")]
    pub fn sharing_obstacle(&self) -> String {
        self.renderer.uploads.cuda.obstacle()
    }

    fn wait_for(&self, submission: wgpu::SubmissionIndex) -> Result<()> {
        let gpu = &self.renderer.gpu;
        let wait = wgpu::PollType::Wait {
            submission_index: Some(submission),
            timeout: Some(SCENE_TIMEOUT),
        };
        gpu.poll(wait)
    }

    /// Waits for the oldest submitted scene, and copies it onto the canvas.
    pub fn receive(&mut self, canvas: &mut Canvas<'_>) -> Result<()> {
        let Some(scene) = self.in_flight.pop_front() else {
            return Err(Error::new(ErrorKind::Gpu, "no scene was submitted"));
        };

        self.wait_for(scene.submission)?;

        let gpu = &self.renderer.gpu;
        let mapped = scene.readback.get_mapped_range(..);
        let packed = mapped.map_err(|error| gpu.failed(error))?;
        packed::unpack(&packed, canvas);
        drop(packed);

        scene.readback.unmap();
        self.idle_readbacks.push(scene.readback);
        Ok(())
    }

    /// An idle buffer of this size that the host can read, or else a new one.
    fn take_readback(&mut self, size: u64) -> Result<wgpu::Buffer> {
        self.idle_readbacks.retain(|buffer| buffer.size() == size);
        if let Some(buffer) = self.idle_readbacks.pop() {
            return Ok(buffer);
        }
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        self.renderer.gpu.create_buffer("picture", size, usage)
    }
}

#[cfg(test)]
mod tests {
    use std::error::Error as _;

    use super::*;
    use crate::frame::{Picture, PixelFormat};
    use crate::render::Layer;
    use crate::render::gpu::any_adapter;
    use crate::{Setting, Size};

    const SIZE: Size = Size::new(64, 48);

    fn picture() -> Picture {
        Picture::new(VideoFormat::new(SIZE, PixelFormat::I420)).unwrap()
    }

    /// A scene of one frame that has not been seen before.
    fn new_scene() -> Scene {
        Scene {
            layers: vec![Layer::new(picture().into(), SIZE.into())],
            ..Scene::default()
        }
    }

    fn open() -> Offscreen {
        Offscreen::open(&any_adapter().unwrap()).unwrap()
    }

    #[test]
    fn a_lost_device_is_an_error_whenever_it_happens() {
        for scenes_before_loss in 0..3 {
            let mut gpu = open();
            let mut output = picture();
            for _ in 0..scenes_before_loss {
                gpu.submit(&new_scene(), output.format()).unwrap();
            }
            gpu.renderer.device().destroy();

            // The loss may show in either call.
            let submitted = gpu.submit(&new_scene(), output.format());
            let received = submitted.and_then(|()| gpu.receive(&mut output.canvas()));
            let error = received.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Gpu, "{error}");
            assert_eq!(error.settings(), [Setting::Backend], "{error}");
            assert!(gpu.receive(&mut output.canvas()).is_err());
        }
    }

    #[test]
    fn an_error_on_the_device_is_one_line_and_keeps_its_source() {
        let gpu = open();
        // wgpu refuses a buffer that has no use.
        let no_use = BufferUsages::empty();
        let created = gpu.renderer.gpu.create_buffer("frame", 4, no_use);

        let error = created.unwrap_err();
        assert!(!error.to_string().contains('\n'), "{error}");
        assert!(error.source().unwrap().is::<wgpu::Error>());
        assert_eq!(gpu.renderer.check(), Err(error));
    }

    #[test]
    fn steady_drawing_makes_no_new_buffers() {
        let mut gpu = open();
        let mut output = picture();
        let mut draw_and_list_buffers = || {
            let scene = new_scene();
            gpu.submit(&scene, output.format()).unwrap();

            let upload = gpu.renderer.uploads.find(&scene.layers[0].source.frame);
            let frame = upload.unwrap().bind_group.clone();
            let packed = gpu.compositor.canvas_buffer().unwrap().clone();
            let readback = gpu.in_flight[0].readback.clone();
            gpu.receive(&mut output.canvas()).unwrap();
            (frame, packed, readback)
        };

        let first_buffers = draw_and_list_buffers();
        for _ in 0..20 {
            assert_eq!(draw_and_list_buffers(), first_buffers);
        }
    }
}
