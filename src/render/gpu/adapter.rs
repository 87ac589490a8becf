//! Finding adapters, and choosing among them.

use std::path::Path;
use std::sync::OnceLock;

use crate::{Error, ErrorKind, Result, Setting};

/// On Linux, every GPU's driver has one of these.
const DEVICE_NODES: [&str; 7] = [
    "/dev/dri",
    "/dev/nvidiactl",
    "/dev/nvgpu",
    "/dev/nvhost-gpu",
    "/dev/dxg",
    "/dev/mali0",
    "/dev/kgsl-3d0",
];

/// A GPU, or software that stands in for one.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Adapter {
    /// Its name.
    pub name: String,
    /// The graphics API and the driver.
    pub driver: String,
    /// Whether it runs on the CPU.
    pub software: bool,
}

impl Adapter {
    /// Describes one of wgpu's adapters.
    pub fn of(adapter: &wgpu::Adapter) -> Self {
        let info = adapter.get_info();
        let driver = format!("{}, {} {}", info.backend, info.driver, info.driver_info);
        Self {
            name: info.name,
            driver: driver.trim().to_owned(),
            software: info.device_type == wgpu::DeviceType::Cpu,
        }
    }
}

/// The adapters that this machine has, beginning with the one that would be used.
pub fn adapters() -> Vec<Adapter> {
    ranked_adapters().iter().map(Adapter::of).collect()
}

/// The process's one wgpu instance.
///
/// There is only one because drivers can fail when they are loaded and unloaded on several threads.
pub fn instance() -> &'static wgpu::Instance {
    static INSTANCE: OnceLock<wgpu::Instance> = OnceLock::new();
    INSTANCE.get_or_init(|| {
        let mut settings = wgpu::InstanceDescriptor::new_without_display_handle();
        // Validation is off even in a debug build, unless wgpu's environment variables ask for it.
        settings.flags = wgpu::InstanceFlags::empty();
        wgpu::Instance::new(settings.with_env())
    })
}

/// Every adapter, the fastest kind first.
pub(super) fn ranked_adapters() -> Vec<wgpu::Adapter> {
    let mut adapters = pollster::block_on(instance().enumerate_adapters(wgpu::Backends::all()));
    adapters.sort_by_key(|adapter| match adapter.get_info().device_type {
        wgpu::DeviceType::DiscreteGpu => 0,
        wgpu::DeviceType::IntegratedGpu => 1,
        wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => 2,
        wgpu::DeviceType::Cpu => 3,
    });
    for (rank, adapter) in adapters.iter().enumerate() {
        let Adapter { name, driver, .. } = Adapter::of(adapter);
        let kind = adapter.get_info().device_type;
        log::debug!("adapter {rank} in order of preference is {name} ({kind:?}; {driver})");
    }
    adapters
}

/// The best adapter, even if it is software.
pub(in crate::render) fn any_adapter() -> Result<wgpu::Adapter> {
    ranked_adapters().into_iter().next().ok_or_else(|| {
        Error::new(ErrorKind::Gpu, "no GPU was found").with_cure(
            "install its Vulkan driver (mesa-vulkan-drivers on Debian), or set {} to cpu",
            &[Setting::Backend],
        )
    })
}

/// The best adapter, unless it is software.
pub(in crate::render) fn hardware_adapter() -> Option<wgpu::Adapter> {
    // Loading the Vulkan drivers takes a tenth of a second, and on Linux finds no hardware without
    // a device node.
    if cfg!(target_os = "linux") && !DEVICE_NODES.iter().any(|node| Path::new(node).exists()) {
        log::debug!("not looking for a GPU, since /dev has no device node of one");
        return None;
    }

    let Some(adapter) = ranked_adapters().into_iter().next() else {
        log::debug!("no driver offers a GPU");
        return None;
    };
    let Adapter { name, software, .. } = Adapter::of(&adapter);
    if software {
        log::debug!("not using {name}, since it is software and slower than the CPU renderer");
        return None;
    }
    Some(adapter)
}
