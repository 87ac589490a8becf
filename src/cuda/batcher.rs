//! Uploading frames and launching the kernel.
//!
//! Everything that a fill writes is double-buffered: fills take turns between two sets of pinned
//! memory, and each camera between two buffers on the device. Uploads have a stream of their own.
//! So a fill can upload while the kernel of the one before is running. It waits only for the
//! kernel of the fill before last, after which nothing reads what it is about to write.
//!
//! A frame that is on the device already is read where it lies, and kept until that same wait.

use std::ffi::CStr;
use std::sync::Arc;

use bytemuck::Zeroable;
use cudarc::driver::{CudaEvent, CudaStream, result, sys};

use super::layout::FrameLayout;
use super::memory::{Kernel, Memory, Pinned};
use super::parameters::{Camera, Target};
use super::{Device, DeviceBatch};
use crate::batch::{BatchOptions, Channels};
use crate::frame::{DevicePlane, HostFallback, VideoFrame};
use crate::{Error, ErrorKind, Result};

const PTX_WITH_NUL: &str = concat!(include_str!("../../shaders/cuda/batch.ptx"), "\0");
const PTX: &CStr = match CStr::from_bytes_with_nul(PTX_WITH_NUL.as_bytes()) {
    Ok(ptx) => ptx,
    Err(_) => panic!("PTX is text"),
};
/// A block's threads across the batch. That is one warp, which then writes one unbroken run.
const BLOCK_WIDTH: u32 = 32;
const BLOCK_HEIGHT: u32 = 8;
/// The grid's depth counts cameras, and this is CUDA's limit for it.
const MAX_CAMERAS: usize = 65_535;

/// What one fill uses until its kernel has run.
struct FillResources {
    staging: Option<Pinned>,
    /// The kernel's list of cameras.
    descriptions: Option<Memory>,
    /// The frames that the kernel reads in their own memory.
    device_frames: Vec<VideoFrame>,
    uploaded: CudaEvent,
    computed: CudaEvent,
}

impl FillResources {
    fn new(device: &Device) -> Result<Self> {
        // A thread that waits for such an event sleeps, where by default it would spin.
        let flags = Some(sys::CUevent_flags::CU_EVENT_BLOCKING_SYNC);
        device.call("making events", || {
            Ok(Self {
                staging: None,
                descriptions: None,
                device_frames: Vec::new(),
                uploaded: device.context().new_event(flags)?,
                computed: device.context().new_event(flags)?,
            })
        })
    }
}

/// One camera's frames on the device.
#[derive(Default)]
struct CameraBuffers {
    current: Option<Memory>,
    /// The kernel of the last fill may still be reading this.
    previous: Option<Memory>,
    /// The frame that is in `current`.
    frame_id: Option<u64>,
}

/// What the kernel reads for one camera.
struct KernelSource {
    frame: VideoFrame,
    /// Whether its pixels are the floats of a depth picture.
    has_floats: bool,
}

/// Copies to the device through pinned memory, which it hands out from front to back.
struct Uploader<'a> {
    device: &'a Device,
    stream: &'a CudaStream,
    staging: &'a mut Pinned,
    used: usize,
}

impl Uploader<'_> {
    /// Has `write` fill `bytes` of pinned memory, and queues their copy to `destination`.
    fn send(
        &mut self,
        destination: &Memory,
        bytes: usize,
        write: impl FnOnce(&mut [u8]),
    ) -> Result<()> {
        // SAFETY: the last copies from this memory were waited for before the uploader was made,
        // and it hands out each part only once.
        let part = unsafe { self.staging.part(self.used..self.used + bytes) };
        self.used += bytes;
        write(part);
        self.device.call("uploading", || {
            // SAFETY: the destination has the room, and both sides are kept until the kernel of
            // this fill has run.
            unsafe { result::memcpy_htod_async(destination.address, part, self.stream.cu_stream()) }
        })
    }
}

impl CameraBuffers {
    /// Gives the planes of a host's frame on the device, after uploading it unless that has been
    /// done.
    fn hold(
        &mut self,
        frame: &VideoFrame,
        uploader: &mut Uploader<'_>,
    ) -> Result<Vec<DevicePlane>> {
        // The id is cleared first, so that a failed upload does not pass for a finished one.
        let is_there = self.frame_id.take() == Some(frame.id());
        if !is_there {
            std::mem::swap(&mut self.current, &mut self.previous);
        }
        let layout = FrameLayout::of(frame);
        let bytes = layout.bytes();
        let buffer = Memory::reuse(&mut self.current, uploader.device, bytes, "a frame")?;
        if !is_there {
            uploader.send(buffer, bytes, |part| layout.write(frame, part))?;
        }
        self.frame_id = Some(frame.id());
        Ok(layout.at(buffer.address))
    }
}

/// Turns frames into batches on a device, with one launch for all cameras.
pub struct DeviceBatcher {
    options: BatchOptions,
    device: Device,
    upload_stream: Arc<CudaStream>,
    kernel: Kernel,
    this_fill: FillResources,
    last_fill: FillResources,
    cameras: Vec<CameraBuffers>,
    fallback: HostFallback,
}

// The frames that it keeps lose these two, since their types are erased. It never changes them.
impl std::panic::UnwindSafe for DeviceBatcher {}
impl std::panic::RefUnwindSafe for DeviceBatcher {}

pub(super) fn load_kernel(device: &Device) -> Result<Kernel> {
    Kernel::load(device, PTX, c"batch")
}

impl DeviceBatcher {
    /// Loads the kernel. Fails if the options make no sense.
    pub fn new(device: &Device, options: BatchOptions) -> Result<Self> {
        // Working out the size of a batch checks the options.
        options.bytes(1)?;
        options.warn_of_scale();
        log::debug!("making batches of {} on {device}", options.size);
        Ok(Self {
            options,
            device: device.clone(),
            upload_stream: device.call("making a stream", || device.context().new_stream())?,
            this_fill: FillResources::new(device)?,
            last_fill: FillResources::new(device)?,
            kernel: load_kernel(device)?,
            cameras: Vec::new(),
            fallback: HostFallback::default(),
        })
    }

    /// A batch whose numbers are undefined until it is filled.
    ///
    /// Fails if it would be past [`BatchOptions::MAX_BYTES`], or the device has no room for it.
    pub fn batch(&self, cameras: usize) -> Result<DeviceBatch> {
        if cameras > MAX_CAMERAS {
            return Err(Error::usage(format!(
                "a batch on a device has at most {MAX_CAMERAS} cameras, not {cameras}"
            )));
        }
        DeviceBatch::new(&self.device, self.options, cameras)
    }

    /// Queues the work that puts a frame, or none, in each camera's place, and returns without
    /// waiting for it. The batch must have been made with the same options.
    ///
    /// A frame that a camera had in the fill before is not uploaded again. One that is on
    /// this device is not copied at all, and is kept until two more fills have begun.
    pub fn fill<'a>(
        &mut self,
        batch: &mut DeviceBatch,
        frames: impl IntoIterator<Item = Option<&'a VideoFrame>>,
    ) -> Result<()> {
        self.check_device(batch)?;
        let frames = self.within_reach(frames)?;
        self.options
            .check_batch(frames.len(), &batch.options, batch.mappings.len())?;
        for (mapping, frame) in batch.mappings.iter_mut().zip(&frames) {
            let format = frame.as_ref().map(|source| source.frame.format());
            *mapping = format.map(|format| self.options.mapping(format));
        }
        if frames.is_empty() {
            return Ok(());
        }

        std::mem::swap(&mut self.this_fill, &mut self.last_fill);
        let queued = self
            .upload(batch, &frames)
            .and_then(|descriptions| self.launch(batch, descriptions));
        if queued.is_err() {
            // Uploads may be under way that no event stands for, so the next fill could not wait
            // for them.
            self.wait_for_all();
        }
        queued
    }

    /// What the kernel is to read of each frame, with those of another device fetched to the host.
    fn within_reach<'a>(
        &mut self,
        frames: impl IntoIterator<Item = Option<&'a VideoFrame>>,
    ) -> Result<Vec<Option<KernelSource>>> {
        let sources = frames.into_iter();
        sources
            .map(|frame| frame.map(|frame| self.source_of(frame)).transpose())
            .collect()
    }

    fn source_of(&mut self, frame: &VideoFrame) -> Result<KernelSource> {
        let (frame, has_floats) = match self.options.channels {
            Channels::Depth => frame.depth_source()?,
            _ => (frame, false),
        };
        let frame = if frame.device() == Some(self.device.number()) {
            frame.clone()
        } else {
            let reason = format_args!("the batches are made on {}", self.device);
            self.fallback.fetch(frame, reason)?
        };
        Ok(KernelSource { frame, has_floats })
    }

    /// The driver would notice another device's batch only after the launch, as a fault.
    fn check_device(&self, batch: &DeviceBatch) -> Result<()> {
        let wanted = self.device.number();
        let found = batch.device().number();
        if wanted == found {
            return Ok(());
        }
        let message = format!(
            "the batch is on {}, but the batcher is on {}; make one there",
            batch.device(),
            self.device
        );
        Err(Error::new(
            ErrorKind::WrongDevice { wanted, found },
            message,
        ))
    }

    /// Uploads the new frames and the cameras' descriptions, and returns the address of those.
    fn upload(&mut self, batch: &DeviceBatch, frames: &[Option<KernelSource>]) -> Result<u64> {
        let device = &self.device;
        let fill = &mut self.this_fill;
        device.call("making a batch", || fill.computed.synchronize())?;
        fill.device_frames.clear();
        if self.cameras.len() < frames.len() {
            self.cameras.resize_with(frames.len(), Default::default);
        }

        let description_bytes = frames.len() * size_of::<Camera>();
        let present = frames.iter().flatten().map(|source| &source.frame);
        let on_host = present.filter(|frame| frame.device().is_none());
        let frame_bytes: usize = on_host.map(|frame| FrameLayout::of(frame).bytes()).sum();
        let mut uploader = Uploader {
            device,
            stream: &self.upload_stream,
            staging: Pinned::reuse(&mut fill.staging, device, description_bytes + frame_bytes)?,
            used: 0,
        };

        let mut descriptions = vec![Camera::zeroed(); frames.len()];
        for (camera, description) in descriptions.iter_mut().enumerate() {
            let (Some(source), Some(mapping)) = (&frames[camera], batch.mappings[camera]) else {
                continue;
            };
            let frame = &source.frame;
            let planes = match frame.device_planes() {
                Some(planes) => {
                    fill.device_frames.push(frame.clone());
                    planes.to_vec()
                }
                None => self.cameras[camera].hold(frame, &mut uploader)?,
            };
            let options = &self.options;
            *description = match options.channels {
                Channels::Depth => {
                    Camera::of_depth(frame, source.has_floats, &planes, mapping, options)
                }
                _ => Camera::new(frame, &planes, mapping, options),
            };
        }

        let purpose = "the list of cameras";
        let list = Memory::reuse(&mut fill.descriptions, device, description_bytes, purpose)?;
        uploader.send(list, description_bytes, |part| {
            part.copy_from_slice(bytemuck::cast_slice(&descriptions));
        })?;
        Ok(list.address)
    }

    fn launch(&self, batch: &DeviceBatch, mut descriptions: u64) -> Result<()> {
        let fill = &self.this_fill;
        let stream = &batch.device().stream;
        let block = (BLOCK_WIDTH, BLOCK_HEIGHT, 1);
        let grid = (
            self.options.size.width.div_ceil(BLOCK_WIDTH),
            self.options.size.height.div_ceil(BLOCK_HEIGHT),
            batch.mappings.len() as u32,
        );
        let mut target = Target::new(batch.pointer(), &self.options);

        self.device.call("launching the kernel", || {
            fill.uploaded.record(&self.upload_stream)?;
            stream.wait(&fill.uploaded)?;
            let function = self.kernel.function;
            let parameters = &mut [(&raw mut descriptions).cast(), (&raw mut target).cast()];
            // SAFETY: these are the kernel's parameters. It reads inside planes that were checked
            // against their format, and writes inside a batch that was made for these options and
            // this many cameras.
            unsafe {
                result::launch_kernel(function, grid, block, 0, stream.cu_stream(), parameters)
            }?;
            batch.written.record(stream)?;
            fill.computed.record(stream)
        })
    }

    /// Waits for everything queued. A device that has failed runs nothing more, so errors can be
    /// ignored.
    fn wait_for_all(&self) {
        let _ = self.upload_stream.synchronize();
        let _ = self.this_fill.computed.synchronize();
        let _ = self.last_fill.computed.synchronize();
    }
}

impl Drop for DeviceBatcher {
    fn drop(&mut self) {
        self.wait_for_all();
    }
}

impl std::fmt::Debug for DeviceBatcher {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("DeviceBatcher")
            .field(&self.device)
            .field(&self.options)
            .finish()
    }
}
