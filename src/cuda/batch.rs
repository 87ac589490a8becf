//! A batch that is held on a device.

use std::ffi::c_void;
use std::ops::Range;

use cudarc::driver::{CudaEvent, result, sys};

use super::Device;
use super::memory::Memory;
use crate::batch::{Batch, BatchOptions, Mapping};
use crate::{Error, Result};

/// The pictures of one set as a tensor on a device. Fill the same one again and again, to keep its
/// memory.
pub struct DeviceBatch {
    pub(super) options: BatchOptions,
    memory: Memory,
    /// Where each camera's picture lies, if it has one.
    pub(super) mappings: Vec<Option<Mapping>>,
    /// Recorded on the stream after whatever last wrote the memory.
    pub(super) written: CudaEvent,
}

impl DeviceBatch {
    pub(crate) fn new(device: &Device, options: BatchOptions, cameras: usize) -> Result<Self> {
        let bytes = options.bytes(cameras)? as usize;
        let purpose = format!("a batch of {:?}", options.shape(cameras));
        // A thread that waits for such an event sleeps, where by default it would spin.
        let flags = Some(sys::CUevent_flags::CU_EVENT_BLOCKING_SYNC);
        Ok(Self {
            options,
            memory: Memory::new(device, bytes, &purpose)?,
            mappings: vec![None; cameras],
            written: device.call("making an event", || device.context().new_event(flags))?,
        })
    }

    /// The `CUdeviceptr` of the numbers, which are in C order. It stays the same until this is
    /// dropped.
    ///
    /// Work on it must be queued on [`stream`](Self::stream), or made to wait for that.
    pub fn pointer(&self) -> u64 {
        self.memory.address
    }

    /// The lengths of the four axes.
    pub fn shape(&self) -> [usize; 4] {
        self.options.shape(self.mappings.len())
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
        *self.mappings.get(camera)?
    }

    /// Waits for the work on its stream, and copies it into a batch that was made with the same
    /// options.
    pub fn download(&self, batch: &mut Batch) -> Result<()> {
        let bytes = batch.overwrite(&self.options, &self.mappings)?;
        let stream = &self.device().stream;
        self.device().call("reading a batch back", || {
            // SAFETY: both sides have the same length, and the wait below ends the copy while
            // `bytes` is still borrowed.
            unsafe { result::memcpy_dtoh_async(bytes, self.pointer(), stream.cu_stream()) }?;
            stream.synchronize()
        })
    }

    /// A new batch of the pictures of others, which must all have been made with the same options
    /// for the same [`Device`]. There has to be at least one. The copies are only queued.
    pub fn joined(parts: &[&Self]) -> Result<Self> {
        let options = BatchOptions::common(parts.iter().map(|part| &part.options))?;
        let mappings = parts.iter().flat_map(|part| &part.mappings);
        let mut whole = Self::new(parts[0].device(), options, mappings.clone().count())?;
        whole.gather(parts.iter().map(|&part| (part, 0..part.byte_count())))?;
        whole.mappings = mappings.copied().collect();
        Ok(whole)
    }

    /// Queues copies of some bytes of other batches, which fill this one from its start.
    pub(crate) fn gather<'a>(
        &mut self,
        pieces: impl IntoIterator<Item = (&'a Self, Range<usize>)>,
    ) -> Result<()> {
        let device = self.device();
        let stream = device.stream.cu_stream();
        let mut filled = 0;
        for (source, bytes) in pieces {
            if source.stream() != self.stream() {
                return Err(Error::usage("only batches of one device can be joined"));
            }
            assert!(bytes.end <= source.byte_count() && filled + bytes.len() <= self.byte_count());
            let from = source.pointer() + bytes.start as u64;
            let to = self.pointer() + filled as u64;
            device.call("copying pictures", || {
                // SAFETY: both batches have these bytes, and each waits for the stream before it
                // frees its memory.
                unsafe { result::memcpy_dtod_async(to, from, bytes.len(), stream) }
            })?;
            filled += bytes.len();
        }
        device.call("copying pictures", || self.written.record(&device.stream))
    }

    /// Waits until it has been filled, but not for what was queued on its stream after that.
    #[cfg(feature = "infer")]
    pub(crate) fn wait(&self) -> Result<()> {
        self.device()
            .call("making a batch", || self.written.synchronize())
    }

    fn byte_count(&self) -> usize {
        self.mappings.len() * self.options.picture_bytes()
    }
}

impl Drop for DeviceBatch {
    fn drop(&mut self) {
        // The memory must outlive the work that writes it. A device that has failed runs nothing
        // more, so its error can be ignored.
        let _ = self.device().synchronize();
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
