//! Loading NVIDIA's driver, and wording its errors.

use std::sync::LazyLock;

use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{CudaContext, DriverError, result};

use crate::{Error, ErrorKind, Result};

/// After these, every call in the process fails.
const STICKY_ERRORS: [CUresult; 10] = [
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

/// The names of the devices, in the order of their numbers. None is opened.
///
/// Fails if there is no driver or no device.
pub fn devices() -> Result<Vec<String>> {
    let mut names = Vec::new();
    for number in 0..device_count()? {
        let name = result::device::get(number as i32).and_then(result::device::get_name);
        names.push(name.map_err(|error| failure(number, "asking for its name", error))?);
    }
    Ok(names)
}

/// What CUDA and Vulkan both call a card.
pub(crate) type Uuid = [u8; 16];

/// The UUID of a device's card. The device is not opened.
pub(crate) fn uuid_of(number: usize) -> Result<Uuid> {
    check_number(number)?;
    let uuid = result::device::get(number as i32).and_then(result::device::get_uuid);
    let uuid = uuid.map_err(|error| failure(number, "asking for its UUID", error))?;
    Ok(bytemuck::cast(uuid.bytes))
}

/// The number of the device that is this card, if one is. None is opened.
pub(crate) fn number_with_uuid(uuid: Uuid) -> Result<Option<usize>> {
    for number in 0..device_count()? {
        if uuid_of(number)? == uuid {
            return Ok(Some(number));
        }
    }
    Ok(None)
}

/// Fails unless there is a device of this number. It is a usage error if there are others.
pub(super) fn check_number(number: usize) -> Result<()> {
    let count = device_count()?;
    if number < count {
        return Ok(());
    }
    Err(Error::usage(format!(
        "there is no CUDA device {number}: the devices are numbered 0 to {}{}",
        count - 1,
        visibility_limit()
    )))
}

/// Loads the driver, and counts its devices. Fails unless there is at least one.
fn device_count() -> Result<usize> {
    // SAFETY: this only loads NVIDIA's library.
    static IS_PRESENT: LazyLock<bool> = LazyLock::new(|| unsafe { sys::is_culib_present() });
    // Without the library, any other call into cudarc would panic.
    if !*IS_PRESENT {
        let message = "NVIDIA's driver (libcuda) was not found; CUDA needs version 525 or later";
        return Err(Error::new(ErrorKind::Gpu, message));
    }

    match CudaContext::device_count() {
        Ok(count @ 1..) => Ok(count as usize),
        Ok(_) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => {
            let limit = visibility_limit();
            let message = format!("NVIDIA's driver shows no device{limit}; check nvidia-smi");
            Err(Error::new(ErrorKind::Gpu, message))
        }
        Err(error) => {
            let cause = in_words(error);
            let message = format!("NVIDIA's driver cannot start: {cause}; check nvidia-smi");
            Err(Error::new(ErrorKind::Gpu, message).with_source(error))
        }
    }
}

/// For the end of a sentence about which devices there are: what hides some of them, if anything.
fn visibility_limit() -> String {
    match std::env::var_os("CUDA_VISIBLE_DEVICES") {
        Some(devices) => format!(" under CUDA_VISIBLE_DEVICES={devices:?}"),
        None => String::new(),
    }
}

/// The error of a call that failed on this device. `doing` completes "failed while".
pub(super) fn failure(device: usize, doing: &str, error: DriverError) -> Error {
    let code = error.0;
    let kind = match code {
        _ if STICKY_ERRORS.contains(&code) => ErrorKind::DeviceFault,
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => ErrorKind::OutOfMemory,
        _ => ErrorKind::Gpu,
    };
    let advice = match code {
        _ if kind == ErrorKind::DeviceFault => {
            "; this process cannot use it again, and only a new process recovers"
        }
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => "; end other work on it, or choose another",
        CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION => "; update the driver to 525 or later",
        CUresult::CUDA_ERROR_NO_BINARY_FOR_GPU | CUresult::CUDA_ERROR_INVALID_PTX => {
            "; the kernel needs compute capability 6.0 or later"
        }
        _ => "",
    };
    let cause = in_words(error);
    let message = format!("CUDA device {device} failed while {doing}: {cause}{advice}");
    Error::new(kind, message).with_source(error)
}

fn in_words(error: DriverError) -> String {
    let text = match error.error_string() {
        Ok(text) => text.to_string_lossy(),
        Err(_) => "unknown error".into(),
    };
    format!("{text} (CUDA error {})", error.0 as u32)
}

/// A size for a message.
pub(super) fn mib(bytes: usize) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}
