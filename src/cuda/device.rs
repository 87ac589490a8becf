//! Finding and opening devices, and wording the driver's errors.

use std::ffi::c_void;
use std::sync::{Arc, LazyLock};

use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{CudaContext, CudaStream, DriverError, result};

use crate::choice::named_choices;
use crate::{Error, ErrorKind, Result};

/// After these, every call in the process fails.
const STICKY: [CUresult; 10] = [
    CUresult::CUDA_ERROR_ECC_UNCORRECTABLE,
    CUresult::CUDA_ERROR_ILLEGAL_ADDRESS,
    CUresult::CUDA_ERROR_LAUNCH_TIMEOUT,
    CUresult::CUDA_ERROR_ASSERT,
    CUresult::CUDA_ERROR_HARDWARE_STACK_ERROR,
    CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION,
    CUresult::CUDA_ERROR_MISALIGNED_ADDRESS,
    CUresult::CUDA_ERROR_INVALID_ADDRESS_SPACE,
    CUresult::CUDA_ERROR_INVALID_PC,
    CUresult::CUDA_ERROR_LAUNCH_FAILED,
];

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
    /// Opens the device of this number; `None` stands for the CPU. When [`Auto`](Self::Auto) falls back, it logs why.
    /// Naming a device past the last of those that are there is always an error.
    pub fn open(self, device: usize) -> Result<Option<Device>> {
        // A card or a driver that is too old shows only when the kernel is loaded.
        let usable = |device: Device| super::batcher::load_kernel(&device).map(|_| device);
        match (self != Self::Cpu)
            .then(|| Device::open(device).and_then(usable))
            .transpose()
        {
            Err(error) if self == Self::Auto && error.kind() != ErrorKind::Usage => {
                log::info!("using the CPU: {error}");
                Ok(None)
            }
            opened => opened,
        }
    }
}

fn in_words(error: DriverError) -> String {
    let text = error
        .error_string()
        .map_or("unknown error".into(), |text| text.to_string_lossy());
    format!("{text} (CUDA error {})", error.0 as u32)
}

pub(super) fn mib(bytes: usize) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}

fn visibility() -> String {
    std::env::var_os("CUDA_VISIBLE_DEVICES").map_or(String::new(), |devices| {
        format!(" under CUDA_VISIBLE_DEVICES={devices:?}")
    })
}

/// Loads the driver. The count is at least 1.
fn count() -> Result<usize> {
    // SAFETY: this only loads NVIDIA's library. Without that, any other call into cudarc would panic.
    static PRESENT: LazyLock<bool> = LazyLock::new(|| unsafe { sys::is_culib_present() });
    let cause = match PRESENT.then(CudaContext::device_count) {
        Some(Ok(count @ 1..)) => return Ok(count as usize),
        None => {
            "NVIDIA's driver (libcuda) was not found; CUDA needs version 525 or later".to_owned()
        }
        Some(Ok(_) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE))) => {
            format!(
                "NVIDIA's driver shows no device{}; check nvidia-smi",
                visibility()
            )
        }
        Some(Err(error)) => format!(
            "NVIDIA's driver cannot start: {}; check nvidia-smi",
            in_words(error)
        ),
    };
    Err(Error::new(ErrorKind::Gpu, cause))
}

/// The names of the devices, in the order of their numbers. None is opened. Fails if there is no driver or no device.
pub fn devices() -> Result<Vec<String>> {
    let name = |number| result::device::get(number as i32).and_then(result::device::get_name);
    (0..count()?)
        .map(|number| name(number).map_err(|error| failure(number, "asking for its name", error)))
        .collect()
}

fn failure(number: usize, doing: &str, error: DriverError) -> Error {
    let (kind, advice) = match error.0 {
        code if STICKY.contains(&code) => (
            ErrorKind::DeviceFault,
            "; this process cannot use it again, and only a new process recovers",
        ),
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => (
            ErrorKind::OutOfMemory,
            "; end other work on it, or choose another",
        ),
        CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION => {
            (ErrorKind::Gpu, "; update the driver to 525 or later")
        }
        CUresult::CUDA_ERROR_NO_BINARY_FOR_GPU | CUresult::CUDA_ERROR_INVALID_PTX => (
            ErrorKind::Gpu,
            "; the kernel needs compute capability 6.0 or later",
        ),
        _ => (ErrorKind::Gpu, ""),
    };
    Error::new(
        kind,
        format!(
            "CUDA device {number} failed while {doing}: {}{advice}",
            in_words(error)
        ),
    )
}

/// A device's primary context, which the CUDA runtime and other libraries share, and a stream on it. Clones share both.
#[derive(Clone)]
pub struct Device {
    pub(super) stream: Arc<CudaStream>,
    name: Arc<str>,
}

impl Device {
    /// Opens the device of this number, and no other.
    pub fn open(number: usize) -> Result<Self> {
        let count = count()?;
        if number >= count {
            let (last, visibility) = (count - 1, visibility());
            return Err(Error::usage(format!(
                "there is no CUDA device {number}: the devices are numbered 0 to {last}{visibility}"
            )));
        }
        let open = || {
            let context = CudaContext::new(number)?;
            Ok(Self {
                name: context.name()?.into(),
                stream: context.new_stream()?,
            })
        };
        open().map_err(|error| failure(number, "being opened", error))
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
        let known = |(free, total)| format!("{} of {} free", mib(free), mib(total));
        self.context()
            .mem_get_info()
            .map_or("an unknown amount free".to_owned(), known)
    }

    pub(crate) fn raw_stream(&self) -> *mut c_void {
        self.stream.cu_stream().cast()
    }

    pub(super) fn context(&self) -> &Arc<CudaContext> {
        self.stream.context()
    }

    /// Makes calls to the driver with the context current on this thread, which cudarc does not always see to.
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
