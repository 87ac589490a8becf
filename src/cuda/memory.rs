//! What is held on a device. cudarc's own types do not make the context current before they are loaded or dropped, and
//! its pinned memory cannot be filled in one part while another is being copied.

use std::ffi::CStr;

use cudarc::driver::{result, sys};

use super::Device;
use super::device::mib;
use crate::{Error, ErrorKind, Result};

/// Bytes on a device. Its owner waits for the work that uses it before dropping it.
pub(super) struct Memory {
    pub address: sys::CUdeviceptr,
    pub bytes: usize,
    pub device: Device,
}

impl Memory {
    /// `purpose` is for the error, as in `a batch of [2, 3, 640, 640]`.
    pub fn new(device: &Device, bytes: usize, purpose: &str) -> Result<Self> {
        // SAFETY: the context is current.
        let address = device.call("allocating memory", || unsafe {
            result::malloc_sync(bytes.max(1))
        });
        let explain = |error: Error| match error.kind() {
            kind @ ErrorKind::OutOfMemory => {
                let cause = format!(
                    "{purpose} needs {}, but it has {}",
                    mib(bytes),
                    device.room()
                );
                let cure = "choose a smaller size or type, or another device";
                Error::new(kind, format!("{device} is out of memory: {cause}; {cure}"))
            }
            _ => error,
        };
        Ok(Self {
            address: address.map_err(explain)?,
            bytes,
            device: device.clone(),
        })
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: this is the allocation's one owner. After a fault nothing can be freed, and nothing need be.
        let _ = self.device.call("freeing memory", || unsafe {
            result::free_sync(self.address)
        });
    }
}

/// Page-locked bytes on the host, which the device copies without the CPU's help.
pub(super) struct Pinned {
    start: *mut u8,
    pub bytes: usize,
    device: Device,
}

impl Pinned {
    pub fn new(device: &Device, bytes: usize) -> Result<Self> {
        let doing = format!("locking {} of the host's memory for uploads", mib(bytes));
        // SAFETY: the context is current, and the memory returned has this length.
        let start = device.call(&doing, || unsafe {
            result::malloc_host(bytes, 0)
                .map(|start| start.cast::<u8>())
                .inspect(|start| start.write_bytes(0, bytes))
        })?;
        Ok(Self {
            start,
            bytes,
            device: device.clone(),
        })
    }

    /// # Safety
    /// No copy that was queued from the range may still be under way.
    pub unsafe fn part(&mut self, range: std::ops::Range<usize>) -> &mut [u8] {
        assert!(range.start <= range.end && range.end <= self.bytes);
        // SAFETY: the range is inside the allocation, which is initialised, and the device is not reading it.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(range.start), range.len()) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: this is the allocation's one owner.
        let _ = self.device.call("freeing memory", || unsafe {
            result::free_host(self.start.cast())
        });
    }
}

// SAFETY: the memory is owned, tied to no thread, and reached only through `&mut self`.
unsafe impl Send for Pinned {}
// SAFETY: as above.
unsafe impl Sync for Pinned {}

/// A function of a loaded module.
pub(super) struct Kernel {
    pub function: sys::CUfunction,
    module: sys::CUmodule,
    device: Device,
}

impl Kernel {
    pub fn load(device: &Device, ptx: &CStr, name: &CStr) -> Result<Self> {
        // SAFETY: the context is current, PTX is loaded from a C string, and the module outlives its function.
        device.call("loading the kernel", || unsafe {
            let module = result::module::load_data(ptx.as_ptr().cast())?;
            let mut this = Self {
                function: std::ptr::null_mut(),
                module,
                device: device.clone(),
            };
            this.function = result::module::get_function(module, name.to_owned())?;
            Ok(this)
        })
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        // SAFETY: this is the module's one owner.
        let _ = self.device.call("unloading the kernel", || unsafe {
            result::module::unload(self.module)
        });
    }
}

// SAFETY: the driver's handles may be used from any thread on which their context is current.
unsafe impl Send for Kernel {}
// SAFETY: as above.
unsafe impl Sync for Kernel {}
