//! A device's primary context, in the form in which GStreamer's elements share it.

use std::ffi::c_int;
use std::ptr;

use gst::glib::ffi::GFALSE;
use gst::glib::translate::from_glib_full;
use gst::prelude::*;
use syncview::cuda::Device;
use syncview::{Error, ErrorKind, Result};

use super::library::GstCuda;
use super::memory::CudaMemory;

/// The type of the `GstContext` that holds a `GstCudaContext`.
pub const CONTEXT_TYPE: &str = "gst.cuda.context";

const CUDA_SUCCESS: c_int = 0;

#[derive(Clone)]
pub struct SharedContext {
    pub device: Device,
    /// A `GstCudaContext`.
    object: gst::Object,
    library: &'static GstCuda,
}

impl SharedContext {
    pub fn open(number: usize) -> Result<Self> {
        let device = Device::open(number)?;
        let library = GstCuda::get().map_err(|cause| Error::new(ErrorKind::Gpu, cause))?;

        // SAFETY: the handle is this device's context. The result is a new reference, or null.
        let object: Option<gst::Object> = unsafe {
            let wrapped = (library.wrap_context)(device.context_handle(), number as c_int);
            from_glib_full(wrapped)
        };
        let Some(object) = object else {
            let message = format!("GStreamer cannot use {device}");
            return Err(Error::new(ErrorKind::Gpu, message));
        };
        // Other elements and their buffers may keep the object for longer than we do, and it does
        // not keep the primary context alive by itself.
        // SAFETY: nothing else uses this key, and a device may be dropped on any thread.
        unsafe { object.set_data("syncview-device", device.clone()) };
        Ok(Self {
            device,
            object,
            library,
        })
    }

    pub fn to_gst_context(&self) -> gst::Context {
        // SAFETY: the object is a CUDA context, for which this gives a new reference.
        unsafe { from_glib_full((self.library.new_gst_context)(self.object.as_ptr())) }
    }

    /// A pool of this context's memory, which has yet to be configured.
    pub fn new_pool(&self) -> gst::BufferPool {
        // SAFETY: the object is a CUDA context, for which this gives a new reference.
        unsafe { from_glib_full((self.library.new_pool)(self.object.as_ptr())) }
    }

    /// Whether memory is of this context, whichever object wraps that for it.
    pub fn owns(&self, memory: &CudaMemory) -> bool {
        // SAFETY: CUDA memory keeps its CUDA context alive.
        let handle = unsafe { (self.library.context_handle)(memory.context().as_ptr()) };
        handle == self.device.context_handle()
    }

    /// Waits until other elements have finished with memory of this context.
    ///
    /// They count on their readers using a stream that follows theirs, and the library's do not.
    pub fn wait_for(&self, memory: &CudaMemory) -> Result<(), String> {
        let library = self.library;
        if let Some(synchronize_memory) = library.synchronize_memory {
            // SAFETY: this is CUDA memory.
            unsafe { synchronize_memory(memory.as_ptr()) };
        }

        // GStreamer copies CUDA memory on the null stream, and does not wait for that.
        // SAFETY: the object is a CUDA context, which is popped again if it could be pushed.
        let has_finished = unsafe {
            (library.push_context)(self.object.as_ptr()) != GFALSE && {
                let result = (library.synchronize_stream)(ptr::null_mut());
                (library.pop_context)(ptr::null_mut());
                result == CUDA_SUCCESS
            }
        };
        if has_finished {
            return Ok(());
        }
        // The library has words for a fault of the device.
        self.device
            .synchronize()
            .map_err(|error| error.to_string())?;
        Err(format!("{} failed to finish a buffer", self.device))
    }
}
