//! An open device, and its failures as errors.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, OnceLock};

use crate::{Error, ErrorKind, Result, Setting};

const MIB: u64 = 1 << 20;

thread_local! {
    /// Whether this thread is inside wgpu on behalf of [`Gpu::poll`].
    static IS_POLLING: Cell<bool> = const { Cell::new(false) };
}

/// An open device whose failures are recorded instead of panicking.
#[derive(Debug, Clone)]
pub(super) struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub name: String,
    /// The first failure. Later ones only follow from it.
    failure: Arc<OnceLock<Error>>,
}

impl Gpu {
    pub fn open(adapter: &wgpu::Adapter) -> Result<Self> {
        let name = adapter.get_info().name;
        // wgpu's default limits are too low for large canvases and frames.
        let request = wgpu::DeviceDescriptor {
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let opened = pollster::block_on(adapter.request_device(&request));
        let (device, queue) = opened.map_err(|error| {
            let message = format!("the GPU {name} cannot be opened: {error}");
            Error::new(ErrorKind::Gpu, message).with_source(error)
        })?;

        let gpu = Self {
            device,
            queue,
            name,
            failure: Arc::default(),
        };
        gpu.record_failures();
        log::debug!(
            "opened the GPU {}, which takes buffers of {} MiB",
            gpu.name,
            gpu.max_buffer_bytes() / MIB
        );
        Ok(gpu)
    }

    /// Has the device report to `self.failure`. Without a handler, wgpu panics on an error.
    fn record_failures(&self) {
        let name = self.name.clone();
        let failure = Arc::clone(&self.failure);
        let on_error = move |error: wgpu::Error| {
            failure.get_or_init(|| device_failure(&name, &error).with_source(error));
        };
        self.device.on_uncaptured_error(Arc::new(on_error));

        let name = self.name.clone();
        let failure = Arc::clone(&self.failure);
        let on_loss = move |reason, message| {
            let cause = format!("the device was lost ({reason:?}) {message}");
            failure.get_or_init(|| device_failure(&name, &cause));
            // See `poll`. A device that was only destroyed does not make wgpu panic.
            if reason != wgpu::DeviceLostReason::Destroyed && IS_POLLING.get() {
                panic::resume_unwind(Box::new(()));
            }
        };
        self.device.set_device_lost_callback(on_loss);
    }

    /// Runs the callbacks of finished work, after waiting for it if `how` says so. Fails if the
    /// device has reported anything. Use this, and never wgpu's own `poll`.
    ///
    /// That one panics if it finds the device lost, and no handler prevents it. Catching the panic
    /// is not enough, since the process's hook would have printed it. But wgpu calls our handler of
    /// loss first, so the handler unwinds to here in a way that does not run the hook.
    pub fn poll(&self, how: wgpu::PollType) -> Result<()> {
        // The handler is called only once, so a device that has failed must not be polled again.
        self.check()?;

        let was_polling = IS_POLLING.replace(true);
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| self.device.poll(how)));
        IS_POLLING.set(was_polling);

        self.check()?;
        match outcome {
            Ok(Ok(_)) => Ok(()),
            Ok(Err(error)) => Err(self.failed(error)),
            Err(unrelated_panic) => panic::resume_unwind(unrelated_panic),
        }
    }

    /// Fails if the device has reported anything.
    pub fn check(&self) -> Result<()> {
        match self.failure.get() {
            Some(error) => Err(error.clone()),
            None => Ok(()),
        }
    }

    /// The error for a call that failed. If the device has reported something before, that is the
    /// better cause.
    pub fn failed(&self, error: impl std::error::Error + Send + Sync + 'static) -> Error {
        let to_failure = || device_failure(&self.name, &error).with_source(error);
        self.failure.get_or_init(to_failure).clone()
    }

    fn max_buffer_bytes(&self) -> u64 {
        let limits = self.device.limits();
        limits
            .max_buffer_size
            .min(limits.max_storage_buffer_binding_size)
    }

    /// Allocates `size` bytes. `label` says what for, as a noun that an error can use.
    pub fn create_buffer(
        &self,
        label: &str,
        size: u64,
        usage: wgpu::BufferUsages,
    ) -> Result<wgpu::Buffer> {
        let limit = self.max_buffer_bytes();
        if size > limit {
            return Err(past_limit(format!(
                "a {label} of {} MiB is past the {} MiB that the GPU {} takes",
                size.div_ceil(MIB),
                limit / MIB,
                self.name
            )));
        }

        log::trace!("allocating {size} bytes on the GPU for a {label}");
        let buffer = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some(label),
            size,
            usage,
            mapped_at_creation: false,
        });
        self.check()?;
        Ok(buffer)
    }

    /// Binds resources to the numbers 0, 1 and so on.
    pub fn create_bind_group(
        &self,
        layout: &wgpu::BindGroupLayout,
        resources: &[wgpu::BindingResource<'_>],
    ) -> wgpu::BindGroup {
        let entries: Vec<_> = (0..)
            .zip(resources.iter().cloned())
            .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries: &entries,
        })
    }

    pub fn create_shader(&self, label: &str, source: &str) -> wgpu::ShaderModule {
        let descriptor = wgpu::ShaderModuleDescriptor {
            label: Some(label),
            source: wgpu::ShaderSource::Wgsl(source.into()),
        };
        self.device.create_shader_module(descriptor)
    }
}

/// The error for something that is too large for the GPU.
fn past_limit(message: String) -> Error {
    Error::new(ErrorKind::Gpu, message).with_cure("set {} to cpu", &[Setting::Backend])
}

fn device_failure(gpu_name: &str, cause: &dyn Display) -> Error {
    // wgpu's messages run over several lines.
    let cause = cause.to_string();
    let words: Vec<&str> = cause.split_whitespace().collect();
    let message = format!("the GPU {gpu_name} failed: {}", words.join(" "));
    Error::new(ErrorKind::Gpu, message)
        .with_cure("try again, or set {} to cpu", &[Setting::Backend])
}
