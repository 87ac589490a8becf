//! GStreamer's CUDA library, which is loaded at run time since few installations have a use for it.
//!
//! Its interface is not declared stable. Only functions that are the same in every version from
//! 1.22 on are used here.

use std::ffi::{c_int, c_void};
use std::sync::LazyLock;

use gst::ffi::{GstBufferPool, GstContext, GstMemory, GstObject};
use gst::glib::ffi::{GFALSE, gboolean};
use libloading::Library;

#[cfg(not(windows))]
const FILE_NAME: &str = "libgstcuda-1.0.so.0";
#[cfg(windows)]
const FILE_NAME: &str = "gstcuda-1.0-0.dll";

/// Each `GstObject` here is a `GstCudaContext`.
pub struct GstCuda {
    pub wrap_context: unsafe extern "C" fn(handle: *mut c_void, device: c_int) -> *mut GstObject,
    pub context_handle: unsafe extern "C" fn(*mut GstObject) -> *mut c_void,
    pub push_context: unsafe extern "C" fn(*mut GstObject) -> gboolean,
    pub pop_context: unsafe extern "C" fn(popped: *mut *mut c_void) -> gboolean,
    pub new_gst_context: unsafe extern "C" fn(*mut GstObject) -> *mut GstContext,
    pub new_pool: unsafe extern "C" fn(*mut GstObject) -> *mut GstBufferPool,
    /// Gives a `CUresult`.
    pub synchronize_stream: unsafe extern "C" fn(stream: *mut c_void) -> c_int,
    /// From 1.24 on, memory may be passed on while its own stream is still writing it.
    pub synchronize_memory: Option<unsafe extern "C" fn(*mut GstMemory)>,
}

impl GstCuda {
    /// Loads the library, and has that load the driver.
    pub fn get() -> Result<&'static Self, String> {
        static LOADED: LazyLock<Result<GstCuda, String>> = LazyLock::new(GstCuda::load);
        LOADED.as_ref().map_err(String::clone)
    }

    fn load() -> Result<Self, String> {
        // SAFETY: loading this library runs nothing that has conditions.
        let library = unsafe { Library::new(FILE_NAME) }.map_err(|_| {
            format!("{FILE_NAME} cannot be loaded; install GStreamer's \"bad\" plugins")
        })?;
        // It registers GLib types, so it can never be unloaded.
        let library = Box::leak(Box::new(library));

        // SAFETY: each function has this signature in the library's headers. The two that are
        // called may be called any number of times.
        unsafe {
            let load_driver: unsafe extern "C" fn() -> gboolean =
                function(library, "gst_cuda_load_library")?;
            if load_driver() == GFALSE {
                return Err("GStreamer cannot load NVIDIA's driver; check nvidia-smi".to_owned());
            }
            let register_allocator: unsafe extern "C" fn() =
                function(library, "gst_cuda_memory_init_once")?;
            register_allocator();

            Ok(Self {
                wrap_context: function(library, "gst_cuda_context_new_wrapped")?,
                context_handle: function(library, "gst_cuda_context_get_handle")?,
                push_context: function(library, "gst_cuda_context_push")?,
                pop_context: function(library, "gst_cuda_context_pop")?,
                new_gst_context: function(library, "gst_context_new_cuda_context")?,
                new_pool: function(library, "gst_cuda_buffer_pool_new")?,
                synchronize_stream: function(library, "CuStreamSynchronize")?,
                synchronize_memory: function(library, "gst_cuda_memory_sync").ok(),
            })
        }
    }
}

/// # Safety
///
/// `T` must be the function's type.
unsafe fn function<T: Copy>(library: &'static Library, name: &str) -> Result<T, String> {
    // SAFETY: the caller vouches for the type, and the library stays loaded.
    match unsafe { library.get::<T>(name) } {
        Ok(symbol) => Ok(*symbol),
        Err(_) => Err(format!("{FILE_NAME} lacks {name}")),
    }
}
