//! Finding adapters, opening devices and hearing of their failures.

use std::sync::{Arc, OnceLock};

use crate::{Error, ErrorKind, Result};

pub(super) fn failure(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Gpu, message.to_string())
}

fn one_line(text: impl std::fmt::Display) -> String {
    text.to_string()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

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
        Self {
            name: info.name,
            driver: format!("{}, {} {}", info.backend, info.driver, info.driver_info)
                .trim()
                .to_owned(),
            software: info.device_type == wgpu::DeviceType::Cpu,
        }
    }
}

/// The adapters that this machine has, the one that would be used first.
pub fn adapters() -> Vec<Adapter> {
    ranked().iter().map(Adapter::of).collect()
}

/// The process's one wgpu instance. Drivers do not take kindly to being loaded and unloaded on several threads.
pub fn instance() -> &'static wgpu::Instance {
    static INSTANCE: OnceLock<wgpu::Instance> = OnceLock::new();
    INSTANCE.get_or_init(|| {
        let mut settings = wgpu::InstanceDescriptor::new_without_display_handle();
        settings.flags = wgpu::InstanceFlags::empty();
        wgpu::Instance::new(settings.with_env())
    })
}

fn ranked() -> Vec<wgpu::Adapter> {
    let mut adapters = pollster::block_on(instance().enumerate_adapters(wgpu::Backends::all()));
    adapters.sort_by_key(|adapter| match adapter.get_info().device_type {
        wgpu::DeviceType::DiscreteGpu => 0,
        wgpu::DeviceType::IntegratedGpu => 1,
        wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => 2,
        wgpu::DeviceType::Cpu => 3,
    });
    adapters
}

pub(in crate::render) fn any_adapter() -> Result<wgpu::Adapter> {
    let none = "no GPU was found; install its Vulkan driver (mesa-vulkan-drivers on Debian), or use the cpu back end";
    ranked().into_iter().next().ok_or_else(|| failure(none))
}

pub(in crate::render) fn hardware_adapter() -> Option<wgpu::Adapter> {
    // Loading the Vulkan drivers takes a tenth of a second, and on Linux finds no hardware without a device node.
    let nodes = [
        "/dev/dri",
        "/dev/nvidiactl",
        "/dev/nvgpu",
        "/dev/nvhost-gpu",
        "/dev/dxg",
        "/dev/mali0",
        "/dev/kgsl-3d0",
    ];
    if cfg!(target_os = "linux") && !nodes.iter().any(|node| std::path::Path::new(node).exists()) {
        return None;
    }
    any_adapter()
        .ok()
        .filter(|adapter| !Adapter::of(adapter).software)
}

/// An open device whose failures are recorded instead of panicking.
#[derive(Debug, Clone)]
pub(super) struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub name: String,
    fault: Arc<OnceLock<String>>,
}

impl Gpu {
    pub fn open(adapter: &wgpu::Adapter) -> Result<Self> {
        let name = adapter.get_info().name;
        let request = wgpu::DeviceDescriptor {
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&request))
            .map_err(|error| failure(format!("the GPU {name} cannot be opened: {error}")))?;
        let fault = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (Arc::clone(&fault), Arc::clone(&fault));
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| {
            on_error.get_or_init(|| one_line(error));
        }));
        device.set_device_lost_callback(move |reason, message| {
            on_loss.get_or_init(|| {
                format!("the device was lost ({reason:?}) {message}")
                    .trim()
                    .to_owned()
            });
        });
        Ok(Self {
            device,
            queue,
            name,
            fault,
        })
    }

    /// Fails if the device has reported anything.
    pub fn check(&self) -> Result<()> {
        self.fault
            .get()
            .map_or(Ok(()), |fault| Err(self.failed(fault)))
    }

    /// The error for something that went wrong on the device. What the device reported first is the better cause.
    pub fn failed(&self, cause: impl std::fmt::Display) -> Error {
        let cause = self.fault.get_or_init(|| one_line(cause));
        failure(format!(
            "the GPU {} failed: {cause}; try again, or use the cpu back end",
            self.name
        ))
    }

    pub fn buffer(
        &self,
        label: &str,
        size: u64,
        usage: wgpu::BufferUsages,
    ) -> Result<wgpu::Buffer> {
        let limits = self.device.limits();
        let limit = limits
            .max_buffer_size
            .min(limits.max_storage_buffer_binding_size);
        if size > limit {
            let (name, size, limit) = (&self.name, size.div_ceil(1 << 20), limit >> 20);
            return Err(failure(format!(
                "a {label} of {size} MiB is past the {limit} MiB that the GPU {name} takes; use the cpu back end"
            )));
        }
        let buffer = wgpu::BufferDescriptor {
            label: Some(label),
            size,
            usage,
            mapped_at_creation: false,
        };
        let buffer = self.device.create_buffer(&buffer);
        self.check().map(|()| buffer)
    }

    pub fn bind(
        &self,
        layout: &wgpu::BindGroupLayout,
        resources: &[wgpu::BindingResource<'_>],
    ) -> wgpu::BindGroup {
        let entry = |(binding, resource)| wgpu::BindGroupEntry { binding, resource };
        let entries: Vec<_> = (0..).zip(resources.iter().cloned()).map(entry).collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries: &entries,
        })
    }

    pub fn shader(&self, label: &str, source: &str) -> wgpu::ShaderModule {
        let source = wgpu::ShaderSource::Wgsl(source.into());
        self.device
            .create_shader_module(wgpu::ShaderModuleDescriptor {
                label: Some(label),
                source,
            })
    }
}
