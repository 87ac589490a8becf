//! Choosing a device and opening it.

use std::ffi::c_void;
use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaStream, DriverError};

use super::batcher::load_kernel;
use super::driver::{device_count, failure, mib, visibility_limit};
use crate::choice::named_choices;
use crate::{Error, ErrorKind, Result};

/// What makes batches.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// CUDA if there is a device, else the CPU.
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
        let count = device_count()?;
        if number >= count {
            return Err(Error::usage(format!(
                "there is no CUDA device {number}: the devices are numbered 0 to {}{}",
                count - 1,
                visibility_limit()
            )));
        }
        let failed = |error| failure(number, "being opened", error);
        let context = CudaContext::new(number).map_err(failed)?;
        let device = Self {
            name: context.name().map_err(failed)?.into(),
            stream: context.new_stream().map_err(failed)?,
        };
        log::debug!("opened {device}, one of {count}{}", visibility_limit());
        Ok(device)
    }

    /// Its number.
    pub fn number(&self) -> usize {
        self.context().ordinal()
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
