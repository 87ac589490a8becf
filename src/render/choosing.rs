//! Choosing the adapter that a renderer's shaders run on, or none.

use super::{Backend, gpu};
use crate::{Result, Workload};

/// The adapter that a back end takes for a workload. `None` stands for the CPU.
pub(super) fn adapter_for(backend: Backend, workload: &Workload) -> Result<Option<wgpu::Adapter>> {
    if backend == Backend::Cpu {
        log::debug!("pictures are drawn on the CPU, as asked");
        return Ok(None);
    }
    if backend == Backend::Auto && !workload.suits_gpu("draw") {
        #[cfg(feature = "cuda")]
        crate::cuda::refuse_wrong_number(workload)?;
        return Ok(None);
    }
    if let Some(adapter) = chosen_adapter(workload)? {
        return Ok(Some(adapter));
    }
    match backend {
        Backend::Gpu => gpu::any_adapter().map(Some),
        // Another card than the chosen one may be some other process's.
        _ if workload.device.is_some() => Ok(None),
        _ => Ok(gpu::hardware_adapter()),
    }
}

/// The adapter of the card that a workload's [device](Workload::device) is, for a
/// [`GpuRenderer`](super::GpuRenderer) to read frames there.
///
/// It is `None` if no device is chosen, or if no adapter is that card. Naming a device past the
/// last of those that are there is an error.
pub fn chosen_adapter(workload: &Workload) -> Result<Option<wgpu::Adapter>> {
    let Some(device) = workload.device else {
        return Ok(None);
    };
    #[cfg(feature = "cuda")]
    match gpu::adapter_of(device) {
        Ok(Some(adapter)) => {
            let name = adapter.get_info().name;
            log::debug!("the adapter {name} has the UUID of CUDA device {device}");
            return Ok(Some(adapter));
        }
        Ok(None) => {}
        Err(error) if error.kind() == crate::ErrorKind::Usage => return Err(error),
        Err(error) => log::debug!("{error}"),
    }

    // Frames that have to leave their device bring a warning of their own.
    let level = if workload.frames_on_device {
        log::Level::Debug
    } else {
        log::Level::Info
    };
    log::log!(
        level,
        "no Vulkan adapter is CUDA device {device}, so the shaders cannot run there"
    );
    Ok(None)
}
