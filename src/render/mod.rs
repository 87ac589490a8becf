//! Draws a [`Scene`] with GPU shaders or with SIMD on the CPU. Both give the same picture.
//!
//! The result is always SDR with BT.709 primaries: HDR and wide-gamut frames are mapped to that. A canvas is 8-bit, and
//! either planar or semi-planar YUV, or four bytes a pixel.

mod cpu;
mod gpu;
mod label;
#[cfg(feature = "ffmpeg")]
mod marks;
mod sampling;
mod scene;

use std::collections::VecDeque;

pub(crate) use cpu::{Filter, RgbReader};
pub use gpu::{Adapter, GpuRenderer, adapters, instance};
pub use label::Labeller;
#[cfg(feature = "ffmpeg")]
pub use marks::Mark;
#[cfg(feature = "cuda")]
pub(crate) use sampling::pixel_axes;
pub use scene::{Blend, Layer, Scene};
/// The version of wgpu that [`GpuRenderer`] takes adapters and textures of. Use it through this name: it follows wgpu's
/// releases, whose own changes are outside this crate's promise of compatibility.
pub use wgpu;

use crate::choice::named_choices;
use crate::frame::{Canvas, VideoFormat};
use crate::{Error, Result};

/// What does the pixel work.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// A hardware GPU if there is one, else the CPU.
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
    Cpu(Box<cpu::CpuRenderer>, VecDeque<Scene>),
    Gpu(Box<gpu::Offscreen>),
}

/// Draws scenes into memory.
///
/// [`render`](Self::render) does one at a time. To keep a GPU busy, [`submit`](Self::submit) scenes until the renderer
/// [`is_full`](Self::is_full), and only then [`receive`](Self::receive) the oldest.
pub struct Renderer {
    engine: Engine,
    /// The formats of the scenes submitted and not yet received.
    pending: VecDeque<VideoFormat>,
}

impl Renderer {
    /// Opens a back end. Only [`Backend::Gpu`] can fail.
    pub fn new(backend: Backend) -> Result<Self> {
        let gpu = match backend {
            Backend::Cpu => None,
            Backend::Gpu => Some(gpu::Offscreen::open(gpu::any_adapter()?)?),
            Backend::Auto => gpu::hardware_adapter().and_then(|adapter| {
                gpu::Offscreen::open(adapter)
                    .inspect_err(|error| log::warn!("{error}; drawing on the CPU"))
                    .ok()
            }),
        };
        let engine = match gpu {
            Some(gpu) => Engine::Gpu(Box::new(gpu)),
            None => Engine::Cpu(Box::default(), VecDeque::new()),
        };
        Ok(Self {
            engine,
            pending: VecDeque::new(),
        })
    }

    /// The back end in use, for people: `cpu`, or `gpu` and the adapter's name.
    pub fn describe(&self) -> String {
        match &self.engine {
            Engine::Cpu(..) => "cpu".to_owned(),
            Engine::Gpu(gpu) => format!("gpu ({})", gpu.name()),
        }
    }

    /// Draws a scene. Scenes that were submitted must have been received first.
    pub fn render(&mut self, scene: Scene, canvas: &mut Canvas<'_>) -> Result<()> {
        if !self.pending.is_empty() {
            return Err(Error::usage(
                "receive the submitted scenes before rendering another",
            ));
        }
        self.submit(scene, &canvas.format)?;
        self.receive(canvas)
    }

    /// Starts drawing a scene for a canvas of this format.
    pub fn submit(&mut self, scene: Scene, format: &VideoFormat) -> Result<()> {
        sampling::check_canvas(format)?;
        match &mut self.engine {
            Engine::Cpu(_, scenes) => scenes.push_back(scene),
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
        self.pending.len()
            >= if matches!(self.engine, Engine::Gpu(_)) {
                3
            } else {
                1
            }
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
            Engine::Cpu(cpu, scenes) => {
                scenes.pop_front().inspect(|scene| cpu.draw(scene, canvas));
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
