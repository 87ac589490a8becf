//! Passing pictures between CUDA and the shaders on one card, so that none crosses the bus.
//!
//! Vulkan allocates a buffer and exports its memory, which CUDA imports. The two take turns with
//! it, and the host waits for one before it starts the other.

mod buffer;
#[cfg(not(target_os = "linux"))]
#[path = "unsupported.rs"]
mod vulkan;
#[cfg(target_os = "linux")]
mod vulkan;

use buffer::SharedBuffer;

use super::adapter::ranked_adapters;
use super::device::Gpu;
use super::upload::BufferLayout;
use crate::cuda::{self, Device, DeviceCanvas, FrameCopy};
use crate::frame::{DevicePlane, VideoFrame};
use crate::{Error, ErrorKind, Result};

/// The adapter that is the same card as a CUDA device, if there is one.
///
/// Fails if there is no such device.
pub fn adapter_of(device: usize) -> Result<Option<wgpu::Adapter>> {
    let uuid = Some(cuda::uuid_of(device)?);
    let mut adapters = ranked_adapters().into_iter();
    Ok(adapters.find(|adapter| vulkan::uuid_of_adapter(adapter) == uuid))
}

/// What is known of the CUDA device that is the same card as the GPU.
enum Twin {
    /// CUDA is not loaded until a picture on one of its devices is met.
    NotSought,
    Found(Device),
    /// Why no memory can be shared with it.
    Unusable(String),
}

/// A frame that CUDA has put into a shared buffer, laid out as a [`BufferLayout`].
pub(super) struct SharedFrame {
    pub frame_id: u64,
    pub buffer: wgpu::Buffer,
    pub offset: u64,
}

/// The buffers that a GPU shares with CUDA.
pub(super) struct CudaLink {
    gpu: Gpu,
    twin: Twin,
    /// There is one for each scene that is in flight, and they are used again.
    buffers: Vec<SharedBuffer>,
}

impl CudaLink {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            gpu: gpu.clone(),
            twin: Twin::NotSought,
            buffers: Vec::new(),
        }
    }

    /// Why a picture on a device could not be shared. It completes "since".
    pub fn obstacle(&self) -> String {
        match &self.twin {
            Twin::Unusable(reason) => reason.clone(),
            _ => format!("the shaders run on another card, {}", self.gpu.name),
        }
    }

    /// Copies those of the frames that are on this card into a shared buffer, which the commands
    /// of `encoder` may then read. It leaves out any that cannot be shared.
    pub fn share(
        &mut self,
        frames: &[&VideoFrame],
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<Vec<SharedFrame>> {
        let mut copies = Vec::new();
        let mut size = 0;
        for &frame in frames {
            if let Some(device) = frame.device()
                && self.is_twin(device)?
            {
                let layout = BufferLayout::of(frame);
                copies.push(FrameCopy {
                    frame,
                    plane_starts: layout.plane_starts.map(|start| size + u64::from(start)),
                });
                size += layout.size;
            }
        }
        if copies.is_empty() {
            return Ok(Vec::new());
        }
        let Some(shared) = self.idle_buffer(size)? else {
            return Ok(Vec::new());
        };

        shared.memory.write_frames(&copies)?;
        shared.lend_to(encoder);
        let place = |copy: &FrameCopy<'_>| SharedFrame {
            frame_id: copy.frame.id(),
            buffer: shared.buffer.clone(),
            offset: copy.plane_starts[0],
        };
        Ok(copies.iter().map(place).collect())
    }

    /// A buffer of at least `size` bytes through which a picture can go to this canvas, unless its
    /// device shares none. Nothing else takes the buffer until the outlet is dropped.
    pub fn outlet(&mut self, canvas: &DeviceCanvas, size: u64) -> Result<Option<Outlet>> {
        if !self.is_twin(canvas.device().number())? {
            return Ok(None);
        }
        let shared = self.idle_buffer(size)?;
        Ok(shared.map(|shared| Outlet(shared.clone())))
    }

    /// Whether memory can be shared with this CUDA device, as far as is known.
    fn is_twin(&mut self, number: usize) -> Result<bool> {
        if let Twin::NotSought = self.twin {
            self.twin = self.seek_twin()?;
        }
        Ok(matches!(&self.twin, Twin::Found(device) if device.number() == number))
    }

    fn seek_twin(&self) -> Result<Twin> {
        let name = &self.gpu.name;
        let Some(uuid) = vulkan::uuid_of_device(&self.gpu.device) else {
            let reason = format!("the GPU {name} is not driven by Vulkan on Linux");
            return Ok(Twin::Unusable(reason));
        };
        let Some(number) = cuda::number_with_uuid(uuid)? else {
            let reason = format!("the shaders run on {name}, which is no CUDA device");
            return Ok(Twin::Unusable(reason));
        };
        let device = Device::open(number)?;
        log::debug!("the GPU {name} is the same card as {device}, so they share memory");
        Ok(Twin::Found(device))
    }

    /// A buffer of at least `size` bytes that nothing uses, unless none can be made.
    fn idle_buffer(&mut self, size: u64) -> Result<Option<&SharedBuffer>> {
        // Those that are too small make room for one that is not.
        self.buffers
            .retain(|shared| shared.buffer.size() >= size || !shared.is_idle());
        if let Some(index) = self.buffers.iter().position(SharedBuffer::is_idle) {
            return Ok(Some(&self.buffers[index]));
        }

        let Twin::Found(device) = &self.twin else {
            return Ok(None);
        };
        match SharedBuffer::new(&self.gpu, device, size) {
            Ok(shared) => {
                self.buffers.push(shared);
                Ok(self.buffers.last())
            }
            Err(error) if error.kind() == ErrorKind::DeviceFault => Err(error),
            Err(error) => {
                self.twin = Twin::Unusable(format!("no buffer can be shared: {error}"));
                Ok(None)
            }
        }
    }
}

/// A shared buffer that a picture is on its way out through.
pub(super) struct Outlet(SharedBuffer);

impl Outlet {
    pub fn buffer(&self) -> &wgpu::Buffer {
        &self.0.buffer
    }

    /// Copies the picture onto its canvas, once the GPU has finished writing it to the buffer.
    pub fn deliver(self, canvas: &mut DeviceCanvas) -> Result<()> {
        let format = canvas.format();
        assert!(super::packed::total_bytes(format) as u64 <= self.buffer().size());

        let mut planes = Vec::new();
        for plane in super::packed::planes(format) {
            planes.push(DevicePlane {
                address: self.0.memory.address() + plane.start as u64,
                stride: plane.stride,
            });
        }
        // SAFETY: the buffer is on the canvas's device, and is long enough for these planes.
        unsafe { canvas.copy_from(&planes) }
    }
}

fn cannot_share(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Gpu, cause.to_string())
}
