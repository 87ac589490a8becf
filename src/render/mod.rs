//! Draws a [`Scene`] with GPU shaders or with SIMD on the CPU. Both give the same picture.
//!
//! Frames are converted to the canvas's transfer and primaries. On an SDR canvas HDR is
//! tone-mapped, and on an HDR canvas SDR white is the reference white of 203 nits.
//!
//! A canvas has 8 to 16 bits; [`can_draw_on`] says which layouts will do. Where it scales or
//! converts, the CPU keeps 15 of 16.

mod choosing;
mod cpu;
mod gpu;
mod label;
#[cfg(feature = "ffmpeg")]
mod marks;
mod nearest;
#[cfg(feature = "cuda")]
mod on_device;
mod sampling;
mod scene;
#[cfg(feature = "ffmpeg")]
mod shapes;

use std::collections::VecDeque;

pub use choosing::chosen_adapter;
pub(crate) use cpu::{DepthReader, Filter, RgbReader};
pub use gpu::{Adapter, GpuRenderer, adapters, instance};
pub use label::Labeller;
#[cfg(feature = "ffmpeg")]
pub use marks::Mark;
#[cfg(feature = "cuda")]
pub(crate) use nearest::NearestAxis;
#[cfg(feature = "cuda")]
pub(crate) use sampling::pixel_axes;
pub use scene::{Blend, Layer, Scene};
/// The version of wgpu that [`GpuRenderer`] takes adapters and textures of.
///
/// Use it through this name: it follows wgpu's releases, whose own changes are outside this
/// crate's promise of compatibility.
pub use wgpu;

use crate::choice::named_choices;
use crate::frame::{Canvas, ColorModel, HostFallback, PixelFormat, VideoFormat};
use crate::{Error, Result, Workload};

/// With three scenes, one can be uploaded while one is drawn and one is read back.
const MAX_GPU_SCENES: usize = 3;

/// What does the pixel work.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// A hardware GPU if there is one, and if it suits the [`Workload`] where that is known.
    #[default]
    Auto,
    /// Shaders, on a software adapter if there is no other.
    Gpu,
    /// SIMD on the CPU.
    Cpu,
}

named_choices!(Backend, "back end for drawing", {
    "auto" => Backend::Auto,
    "gpu" => Backend::Gpu,
    "cpu" => Backend::Cpu,
});

enum Engine {
    Cpu {
        renderer: Box<cpu::CpuRenderer>,
        /// The CPU draws straight onto the canvas, so a scene waits here until it is received.
        queue: VecDeque<Scene>,
        fallback: HostFallback,
    },
    Gpu(Box<gpu::Offscreen>),
}

impl Engine {
    fn cpu() -> Self {
        let instruction_set = cpu::InstructionSet::detect();
        log::debug!("drawing on the CPU, with the instruction set {instruction_set:?}");
        Self::Cpu {
            renderer: Box::default(),
            queue: VecDeque::new(),
            fallback: HostFallback::default(),
        }
    }

    /// Opens the adapter that was chosen for a back end. `None` stands for the CPU.
    fn open(backend: Backend, adapter: Option<wgpu::Adapter>) -> Result<Self> {
        let Some(adapter) = adapter else {
            return Ok(Self::cpu());
        };
        match gpu::Offscreen::open(&adapter) {
            Ok(offscreen) => {
                log::debug!("drawing on the GPU {}", offscreen.name());
                Ok(Self::Gpu(Box::new(offscreen)))
            }
            Err(error) if backend == Backend::Auto => {
                log::warn!("{error}; drawing on the CPU");
                Ok(Self::cpu())
            }
            Err(error) => Err(error),
        }
    }
}

/// Draws scenes into memory.
///
/// [`render`](Self::render) does one at a time. To keep a GPU busy, [`submit`](Self::submit)
/// scenes until the renderer [`is_full`](Self::is_full), and only then
/// [`receive`](Self::receive) the oldest.
pub struct Renderer {
    engine: Engine,
    /// The formats of the scenes submitted and not yet received.
    pending: VecDeque<VideoFormat>,
    /// Where pictures for a device are drawn, if they have to go through host memory.
    #[cfg(feature = "cuda")]
    picture_for_device: Option<crate::frame::Picture>,
}

impl Renderer {
    /// Opens a back end. Only [`Backend::Gpu`] can fail.
    pub fn new(backend: Backend) -> Result<Self> {
        log::debug!("opening a renderer with the back end {backend}");
        let adapter = match backend {
            Backend::Auto => gpu::hardware_adapter(),
            Backend::Gpu => Some(gpu::any_adapter()?),
            Backend::Cpu => None,
        };
        Self::on(backend, adapter)
    }

    /// Opens a back end on the card of a workload's device. [`Backend::Auto`] takes the CPU unless
    /// a GPU suits the workload.
    ///
    /// It also fails if the device's number is past the last of those that are there.
    pub fn open_for(backend: Backend, workload: &Workload) -> Result<Self> {
        log::debug!("opening a renderer with the back end {backend}, for {workload:?}");
        Self::on(backend, choosing::adapter_for(backend, workload)?)
    }

    fn on(backend: Backend, adapter: Option<wgpu::Adapter>) -> Result<Self> {
        Ok(Self {
            engine: Engine::open(backend, adapter)?,
            pending: VecDeque::new(),
            #[cfg(feature = "cuda")]
            picture_for_device: None,
        })
    }

    /// The back end in use, for people: `cpu`, or `gpu` and the adapter's name.
    pub fn describe(&self) -> String {
        match &self.engine {
            Engine::Cpu { .. } => "cpu".to_owned(),
            Engine::Gpu(gpu) => format!("gpu ({})", gpu.name()),
        }
    }

    /// Draws a scene. Scenes that were submitted must have been received first.
    pub fn render(&mut self, scene: Scene, canvas: &mut Canvas<'_>) -> Result<()> {
        self.check_none_pending()?;
        self.submit(scene, &canvas.format)?;
        self.receive(canvas)
    }

    fn check_none_pending(&self) -> Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        Err(Error::usage(
            "receive the submitted scenes before rendering another",
        ))
    }

    /// Starts drawing a scene for a canvas of this format.
    pub fn submit(&mut self, mut scene: Scene, format: &VideoFormat) -> Result<()> {
        check_canvas(format)?;
        match &mut self.engine {
            Engine::Cpu {
                queue, fallback, ..
            } => {
                for frame in scene.frames_mut().filter(|frame| frame.device().is_some()) {
                    *frame = fallback.fetch(frame, "the CPU draws them")?;
                }
                queue.push_back(scene);
            }
            Engine::Gpu(gpu) => gpu.submit(&scene, format)?,
        }
        self.pending.push_back(*format);
        Ok(())
    }

    /// The number of scenes submitted and not yet received.
    pub fn pending(&self) -> usize {
        self.pending.len()
    }

    /// Whether submitting more before receiving would gain nothing.
    pub fn is_full(&self) -> bool {
        let capacity = match self.engine {
            Engine::Cpu { .. } => 1,
            Engine::Gpu(_) => MAX_GPU_SCENES,
        };
        self.pending.len() >= capacity
    }

    /// Finishes the oldest submitted scene, onto a canvas of the format that it was submitted for.
    pub fn receive(&mut self, canvas: &mut Canvas<'_>) -> Result<()> {
        if self.pending.front() != Some(&canvas.format) {
            return Err(Error::usage(
                "the next scene to receive was not submitted for a canvas of this format",
            ));
        }
        self.pending.pop_front();

        match &mut self.engine {
            Engine::Gpu(gpu) => gpu.receive(canvas),
            Engine::Cpu {
                renderer, queue, ..
            } => {
                if let Some(scene) = queue.pop_front() {
                    renderer.draw(&scene, canvas);
                }
                Ok(())
            }
        }
    }
}

impl std::fmt::Debug for Renderer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Renderer").field(&self.describe()).finish()
    }
}

/// Whether a canvas can have this pixel format.
///
/// It can if it has four samples a pixel, as BGRx and AYUV64 do. Without alpha it can also be
/// planar or semi-planar, as I420, P010 and grey are.
pub fn can_draw_on(pixels: PixelFormat) -> bool {
    has_four_samples_a_pixel(pixels) || is_planar(pixels)
}

/// Fails unless the renderers can draw on this format.
fn check_canvas(canvas: &VideoFormat) -> Result<()> {
    canvas.size.checked()?;
    if can_draw_on(canvas.pixels) {
        return Ok(());
    }
    Err(Error::usage(
        "a canvas must be planar or semi-planar without alpha, or have four samples a pixel",
    ))
}

/// Whether a format has three colours at full resolution, packed into pixels of four samples.
fn has_four_samples_a_pixel(pixels: PixelFormat) -> bool {
    let step = 4 * pixels.sample_bytes() as u8;
    let mut components = pixels.components.iter().flatten();
    pixels.model() != ColorModel::Gray
        && pixels.subsampling(1) == [1, 1]
        && components.all(|component| component.plane == 0 && component.step == step)
}

/// Whether a format has no alpha, and a plane for each component but that the last two may share.
fn is_planar(pixels: PixelFormat) -> bool {
    let sample_bytes = pixels.sample_bytes() as u8;
    match pixels.components {
        [Some(luma), None, None, None] => luma.plane == 0 && luma.step == sample_bytes,
        [Some(first), Some(second), Some(third), None] => {
            let sharers = if second.plane == third.plane { 2 } else { 1 };
            let steps = [1, sharers, sharers].map(|samples| samples * sample_bytes);
            [first.step, second.step, third.step] == steps
        }
        _ => false,
    }
}
