//! Uploading frames and launching the kernel.
//!
//! Fills take turns between two sets of pinned memory, and each camera between two buffers on the device. Uploads have
//! a stream of their own. So the only wait is for the kernel of the fill before last, after which nothing reads what
//! this fill writes.

use std::ffi::{CStr, c_void};
use std::sync::Arc;

use bytemuck::Zeroable;
use cudarc::driver::{CudaEvent, CudaStream, result, sys};

use super::Device;
use super::layout::{self, Camera, Target};
use super::memory::{Kernel, Memory, Pinned};
use crate::batch::{Batch, BatchOptions, Mapping};
use crate::frame::VideoFrame;
use crate::{Error, ErrorKind, Result};

const PTX: &CStr = match CStr::from_bytes_with_nul(
    concat!(include_str!("../../shaders/cuda/batch.ptx"), "\0").as_bytes(),
) {
    Ok(ptx) => ptx,
    Err(_) => panic!("PTX is text"),
};
/// Threads across and down. A warp is one row.
const BLOCK: (u32, u32, u32) = (32, 8, 1);
/// The most blocks that a grid has in depth.
const MAX_CAMERAS: usize = 65_535;

/// The pictures of one set as a tensor on a device. Fill the same one again and again, to keep its memory.
pub struct DeviceBatch {
    options: BatchOptions,
    memory: Memory,
    cameras: Vec<Option<Mapping>>,
}

impl DeviceBatch {
    /// The `CUdeviceptr` of the numbers, which are in C order. It stays the same until this is dropped. Work on it must
    /// be queued on [`stream`](Self::stream), or made to wait for that.
    pub fn pointer(&self) -> u64 {
        self.memory.address
    }

    /// The lengths of the four axes.
    pub fn shape(&self) -> [usize; 4] {
        self.options.shape(self.cameras.len())
    }

    /// The `CUstream`, or `cudaStream_t`, on which it is filled.
    pub fn stream(&self) -> *mut c_void {
        self.device().raw_stream()
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        &self.memory.device
    }

    /// Where a camera's picture lies, if it has one.
    pub fn mapping(&self, camera: usize) -> Option<Mapping> {
        *self.cameras.get(camera)?
    }

    /// Waits for the work on its stream, and copies it into a batch that was made with the same options.
    pub fn download(&self, batch: &mut Batch) -> Result<()> {
        let (device, bytes) = (
            self.device(),
            batch.overwrite(&self.options, &self.cameras)?,
        );
        device.call("reading a batch back", || {
            // SAFETY: both sides have the same length, and the wait ends the copy while `bytes` is still borrowed.
            unsafe { result::memcpy_dtoh_async(bytes, self.pointer(), device.stream.cu_stream()) }?;
            device.stream.synchronize()
        })
    }
}

impl Drop for DeviceBatch {
    fn drop(&mut self) {
        // A device that has failed runs nothing more.
        let _ = self.device().synchronize();
    }
}

/// What one fill uses until its kernel has run.
struct Turn {
    staging: Option<Pinned>,
    cameras: Option<Memory>,
    uploaded: CudaEvent,
    computed: CudaEvent,
}

/// A camera's buffers, and the frame that is in the first.
#[derive(Default)]
struct Resident {
    buffers: [Option<Memory>; 2],
    frame: Option<u64>,
}

/// Turns frames into batches on a device, with one launch for all cameras.
pub struct DeviceBatcher {
    options: BatchOptions,
    device: Device,
    uploads: Arc<CudaStream>,
    kernel: Kernel,
    /// The next fill's is the second.
    turns: [Turn; 2],
    residents: Vec<Resident>,
}

pub(super) fn load_kernel(device: &Device) -> Result<Kernel> {
    Kernel::load(device, PTX, c"batch")
}

/// The memory in a place, replaced if it is too small.
fn at_least<'a>(
    place: &'a mut Option<Memory>,
    device: &Device,
    bytes: usize,
    purpose: &str,
) -> Result<&'a Memory> {
    let kept = place.take().filter(|memory| memory.bytes >= bytes);
    Ok(place.insert(kept.map_or_else(|| Memory::new(device, bytes, purpose), Ok)?))
}

impl DeviceBatcher {
    /// Loads the kernel. Fails if the options make no sense.
    pub fn new(device: &Device, options: BatchOptions) -> Result<Self> {
        options.bytes(1)?;
        let (uploads, turns) = device.call("making streams and events", || {
            // A thread that waits for one of these sleeps, where by default it would spin.
            let event = || {
                device
                    .context()
                    .new_event(Some(sys::CUevent_flags::CU_EVENT_BLOCKING_SYNC))
            };
            let turn = || {
                Ok(Turn {
                    staging: None,
                    cameras: None,
                    uploaded: event()?,
                    computed: event()?,
                })
            };
            Ok((device.context().new_stream()?, [turn()?, turn()?]))
        })?;
        let kernel = load_kernel(device)?;
        Ok(Self {
            options,
            device: device.clone(),
            uploads,
            kernel,
            turns,
            residents: Vec::new(),
        })
    }

    /// A batch whose numbers are undefined until it is filled. Fails if it would be past [`BatchOptions::MAX_BYTES`]
    /// or the device has no room for it.
    pub fn batch(&self, cameras: usize) -> Result<DeviceBatch> {
        if cameras > MAX_CAMERAS {
            return Err(Error::usage(format!(
                "a batch on a device has at most {MAX_CAMERAS} cameras, not {cameras}"
            )));
        }
        let (bytes, shape) = (
            self.options.bytes(cameras)? as usize,
            self.options.shape(cameras),
        );
        let memory = Memory::new(&self.device, bytes, &format!("a batch of {shape:?}"))?;
        Ok(DeviceBatch {
            options: self.options,
            memory,
            cameras: vec![None; cameras],
        })
    }

    /// Queues the work that puts a frame, or none, in each camera's place of a batch that was made with the same
    /// options, and returns without waiting for it. A frame that a camera had in the fill before is not uploaded again.
    pub fn fill<'a>(
        &mut self,
        batch: &mut DeviceBatch,
        frames: impl IntoIterator<Item = Option<&'a VideoFrame>>,
    ) -> Result<()> {
        let (wanted, found) = (self.device.number(), batch.device().number());
        if wanted != found {
            let cause = format!(
                "the batch is on {}, but the batcher is on {}",
                batch.device(),
                self.device
            );
            return Err(Error::new(
                ErrorKind::WrongDevice { wanted, found },
                format!("{cause}; make one there"),
            ));
        }
        let frames: Vec<_> = frames.into_iter().collect();
        self.options
            .check_batch(frames.len(), &batch.options, batch.cameras.len())?;
        batch.cameras = frames
            .iter()
            .map(|frame| frame.map(|frame| self.options.mapping(frame)))
            .collect();
        if frames.is_empty() {
            return Ok(());
        }
        self.turns.swap(0, 1);
        self.upload(batch, &frames)
            .and_then(|cameras| self.launch(batch, cameras))
            .inspect_err(|_| self.settle())
    }

    /// Returns the address of the cameras' descriptions.
    fn upload(&mut self, batch: &DeviceBatch, frames: &[Option<&VideoFrame>]) -> Result<u64> {
        let Self {
            options,
            device,
            uploads,
            turns: [turn, _],
            residents,
            ..
        } = self;
        device.call("making a batch", || turn.computed.synchronize())?;
        residents.resize_with(residents.len().max(frames.len()), Resident::default);
        let table = frames.len() * size_of::<Camera>();
        let room = table
            + frames
                .iter()
                .flatten()
                .map(|frame| layout::bytes(frame))
                .sum::<usize>();
        let kept = turn.staging.take().filter(|staging| staging.bytes >= room);
        let (staging, mut used) = (
            turn.staging
                .insert(kept.map_or_else(|| Pinned::new(device, room), Ok)?),
            0,
        );
        let mut send = |to: &Memory, bytes: usize, write: &dyn Fn(&mut [u8])| {
            // SAFETY: this turn's last copies are done, and each part is handed out once in a fill.
            let part = unsafe { staging.part(used..used + bytes) };
            used += bytes;
            write(part);
            // SAFETY: the buffer has the room, and both sides are kept until this turn's kernel has run.
            device.call("uploading", || unsafe {
                result::memcpy_htod_async(to.address, part, uploads.cu_stream())
            })
        };

        let mut cameras = vec![Camera::zeroed(); frames.len()];
        for (camera, resident) in residents.iter_mut().enumerate().take(frames.len()) {
            let Some((frame, mapping)) = frames[camera].zip(batch.cameras[camera]) else {
                continue;
            };
            let (held, bytes) = (
                resident.frame.take() == Some(frame.id()),
                layout::bytes(frame),
            );
            resident.buffers.rotate_left(usize::from(!held));
            let buffer = at_least(&mut resident.buffers[0], device, bytes, "a frame")?;
            if !held {
                send(buffer, bytes, &|part| {
                    layout::planes(frame).for_each(|(start, plane)| {
                        part[start..][..plane.len()].copy_from_slice(plane)
                    })
                })?;
            }
            resident.frame = Some(frame.id());
            cameras[camera] = Camera::new(frame, buffer.address, mapping, options);
        }
        let described = at_least(&mut turn.cameras, device, table, "the list of cameras")?;
        send(described, table, &|part| {
            part.copy_from_slice(bytemuck::cast_slice(&cameras))
        })?;
        Ok(described.address)
    }

    fn launch(&self, batch: &DeviceBatch, mut cameras: u64) -> Result<()> {
        let (turn, stream, size) = (&self.turns[0], &batch.device().stream, self.options.size);
        let grid = (
            size.width.div_ceil(BLOCK.0),
            size.height.div_ceil(BLOCK.1),
            batch.cameras.len() as u32,
        );
        let mut target = Target::new(batch.pointer(), &self.options);
        self.device.call("launching the kernel", || {
            turn.uploaded.record(&self.uploads)?;
            stream.wait(&turn.uploaded)?;
            let parameters = &mut [(&raw mut cameras).cast(), (&raw mut target).cast()];
            // SAFETY: these are the kernel's parameters. It reads inside planes that were checked against their format,
            // and writes inside a batch that was made for these options and cameras.
            unsafe {
                result::launch_kernel(
                    self.kernel.function,
                    grid,
                    BLOCK,
                    0,
                    stream.cu_stream(),
                    parameters,
                )
            }?;
            turn.computed.record(stream)
        })
    }

    /// Waits for everything queued. A device that has failed runs nothing more.
    fn settle(&self) {
        let _ = (
            self.uploads.synchronize(),
            self.turns
                .each_ref()
                .map(|turn| turn.computed.synchronize()),
        );
    }
}

impl Drop for DeviceBatcher {
    fn drop(&mut self) {
        self.settle();
    }
}

impl std::fmt::Debug for DeviceBatch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("DeviceBatch")
            .field("device", self.device())
            .field("shape", &self.shape())
            .finish()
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
