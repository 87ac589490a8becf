//! Choosing a device and opening it.

use std::ffi::c_void;
use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaStream, DriverError, sys};

use super::batcher::load_kernel;
use super::driver::{check_number, failure, mib};
use crate::choice::named_choices;
use crate::{ErrorKind, Result, Workload};

/// What makes batches.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// CUDA if there is a device, and if it suits the [`Workload`] where that is known.
    #[default]
    Auto,
    /// The CUDA kernel.
    Cuda,
    /// SIMD on the CPU.
    Cpu,
}

named_choices!(Backend, "back end for batches", {
    "auto" => Backend::Auto,
    "cuda" => Backend::Cuda,
    "cpu" => Backend::Cpu,
});

impl Backend {
    /// Opens the device of this number, or gives `None` for the CPU.
    ///
    /// When [`Auto`](Self::Auto) falls back, it logs why. Naming a device past the last of those
    /// that are there is always an error.
    pub fn open(self, device: usize) -> Result<Option<Device>> {
        if self == Self::Cpu {
            log::debug!("batches are made on the CPU, as asked");
            return Ok(None);
        }
        match open_usable(device) {
            Ok(device) => Ok(Some(device)),
            Err(error) if self == Self::Auto && error.kind() != ErrorKind::Usage => {
                log::info!("using the CPU: {error}");
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// The same, except that [`Auto`](Self::Auto) takes the CPU unless a GPU suits the workload.
    pub fn open_for(self, workload: &Workload) -> Result<Option<Device>> {
        if self != Self::Auto || workload.suits_gpu("make the batches") {
            return self.open(workload.device.unwrap_or(0));
        }
        refuse_wrong_number(workload)?;
        Ok(None)
    }
}

/// Fails if a workload's device is past the last of those that are there. That is a mistake even
/// where the device would have had no work.
pub(crate) fn refuse_wrong_number(workload: &Workload) -> Result<()> {
    match workload.device.map(check_number) {
        Some(Err(error)) if error.kind() == ErrorKind::Usage => Err(error),
        _ => Ok(()),
    }
}

fn open_usable(number: usize) -> Result<Device> {
    let device = Device::open(number)?;
    // A card or a driver that is too old shows only when the kernel is loaded.
    load_kernel(&device)?;
    Ok(device)
}

/// A device's primary context, which the CUDA runtime and other libraries share, and a stream on
/// it. Clones share both.
#[derive(Clone)]
pub struct Device {
    pub(super) stream: Arc<CudaStream>,
    name: Arc<str>,
}

impl Device {
    /// Opens the device of this number, and no other.
    pub fn open(number: usize) -> Result<Self> {
        check_number(number)?;
        let failed = |error| failure(number, "being opened", error);
        let context = CudaContext::new(number).map_err(failed)?;
        let device = Self {
            name: context.name().map_err(failed)?.into(),
            stream: context.new_stream().map_err(failed)?,
        };
        log::debug!("opened {device}");
        Ok(device)
    }

    /// Its number.
    pub fn number(&self) -> usize {
        self.context().ordinal()
    }

    /// The `CUcontext` of its primary context, which is valid while any clone of this lives.
    pub fn context_handle(&self) -> *mut c_void {
        self.context().cu_ctx().cast()
    }

    /// The same device with another stream, whose work does not wait for this one's.
    #[cfg(feature = "ffmpeg")]
    pub(super) fn with_own_stream(&self) -> Result<Self> {
        Ok(Self {
            stream: self.call("making a stream", || self.context().new_stream())?,
            name: self.name.clone(),
        })
    }

    /// Has `queue_copies` queue copies on its stream, and sleeps until they have run.
    ///
    /// It waits even if one of them is refused, so that the others do not outlive their memory.
    pub(super) fn copy_and_wait(
        &self,
        doing: &str,
        queue_copies: impl FnOnce(sys::CUstream) -> Result<(), DriverError>,
    ) -> Result<()> {
        self.call(doing, || {
            // A thread that waits for such an event sleeps, where by default it would spin.
            let flags = Some(sys::CUevent_flags::CU_EVENT_BLOCKING_SYNC);
            let copied = self.context().new_event(flags)?;
            let queued = queue_copies(self.stream.cu_stream());
            copied.record(&self.stream)?;
            copied.synchronize()?;
            queued
        })
    }

    /// Waits for the work on its stream. The failure of a kernel shows here.
    pub fn synchronize(&self) -> Result<()> {
        self.call("finishing its work", || self.stream.synchronize())
    }

    /// Its free memory, in words.
    pub(crate) fn room(&self) -> String {
        match self.context().mem_get_info() {
            Ok((free, total)) => format!("{} of {} free", mib(free), mib(total)),
            Err(_) => "an unknown amount free".to_owned(),
        }
    }

    pub(crate) fn raw_stream(&self) -> *mut c_void {
        self.stream.cu_stream().cast()
    }

    pub(super) fn context(&self) -> &Arc<CudaContext> {
        self.stream.context()
    }

    /// Makes calls to the driver with the context current on this thread, which cudarc does not
    /// always see to. `doing` says in an error what the calls were for.
    pub(super) fn call<T>(
        &self,
        doing: &str,
        calls: impl FnOnce() -> Result<T, DriverError>,
    ) -> Result<T> {
        self.context()
            .bind_to_thread()
            .and_then(|()| calls())
            .map_err(|error| failure(self.number(), doing, error))
    }
}

/// As in `CUDA device 0 (NVIDIA H100)`.
impl std::fmt::Display for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "CUDA device {} ({})", self.number(), self.name)
    }
}

impl std::fmt::Debug for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Device")
            .field(&self.number())
            .field(&self.name)
            .finish()
    }
}
