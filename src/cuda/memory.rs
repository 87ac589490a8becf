//! What is held on a device.
//!
//! cudarc's own types will not do. They do not make the context current before they are loaded or
//! dropped, and its pinned memory cannot be filled in one part while another is being copied.

use std::ffi::CStr;

use cudarc::driver::{result, sys};

use super::Device;
use super::driver::mib;
use crate::{Error, ErrorKind, Result};

/// Bytes on a device. Its owner waits for the work that uses it before dropping it.
pub(super) struct Memory {
    pub address: sys::CUdeviceptr,
    bytes: usize,
    pub device: Device,
}

impl Memory {
    /// `purpose` is for the error, as in `a batch of [2, 3, 640, 640]`.
    pub fn new(device: &Device, bytes: usize, purpose: &str) -> Result<Self> {
        let allocated = device.call("allocating memory", || {
            // SAFETY: the context is current. The driver refuses a size of 0.
            unsafe { result::malloc_sync(bytes.max(1)) }
        });
        match allocated {
            Ok(address) => Ok(Self {
                address,
                bytes,
                device: device.clone(),
            }),
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                let message = format!(
                    "{device} is out of memory: {purpose} needs {}, but it has {}; \
                     choose a smaller size or type, or another device",
                    mib(bytes),
                    device.room()
                );
                Err(Error::new(ErrorKind::OutOfMemory, message).with_source(error))
            }
            Err(error) => Err(error),
        }
    }

    /// The memory in `slot`, replaced first if it has fewer than `bytes`.
    pub fn reuse<'a>(
        slot: &'a mut Option<Self>,
        device: &Device,
        bytes: usize,
        purpose: &str,
    ) -> Result<&'a Self> {
        // Memory that is too small is freed here, which leaves the most room for the new.
        let large_enough = slot.take().filter(|memory| memory.bytes >= bytes);
        let memory = match large_enough {
            Some(memory) => memory,
            None => Self::new(device, bytes, purpose)?,
        };
        Ok(slot.insert(memory))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // After a fault nothing can be freed, and nothing need be.
        // SAFETY: this is the allocation's one owner.
        let _ = self.device.call("freeing memory", || unsafe {
            result::free_sync(self.address)
        });
    }
}

/// Page-locked bytes on the host, which the device copies without the CPU's help.
pub(super) struct Pinned {
    start: *mut u8,
    bytes: usize,
    device: Device,
}

impl Pinned {
    fn new(device: &Device, bytes: usize) -> Result<Self> {
        let doing = format!("locking {} of the host's memory for uploads", mib(bytes));
        // SAFETY: the context is current.
        let start = device.call(&doing, || unsafe { result::malloc_host(bytes, 0) })?;
        let start = start.cast::<u8>();
        // Slices are made of it, so it must be initialised.
        // SAFETY: the allocation has this length.
        unsafe { start.write_bytes(0, bytes) };
        Ok(Self {
            start,
            bytes,
            device: device.clone(),
        })
    }

    /// The memory in `slot`, replaced first if it has fewer than `bytes`.
    pub fn reuse<'a>(
        slot: &'a mut Option<Self>,
        device: &Device,
        bytes: usize,
    ) -> Result<&'a mut Self> {
        let large_enough = slot.take().filter(|memory| memory.bytes >= bytes);
        let memory = match large_enough {
            Some(memory) => memory,
            None => Self::new(device, bytes)?,
        };
        Ok(slot.insert(memory))
    }

    /// Some of the bytes, to be written.
    ///
    /// # Safety
    /// No copy that was queued from the range may still be under way.
    pub unsafe fn part(&mut self, range: std::ops::Range<usize>) -> &mut [u8] {
        assert!(range.start <= range.end && range.end <= self.bytes);
        // SAFETY: the range is inside the allocation, which is initialised, and the device is not
        // reading it.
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
        device.call("loading the kernel", || {
            // SAFETY: the context is current, and the PTX ends in a zero byte.
            let module = unsafe { result::module::load_data(ptx.as_ptr().cast()) }?;
            // Made at once, so that the module is unloaded if the function is not found.
            let mut kernel = Self {
                function: std::ptr::null_mut(),
                module,
                device: device.clone(),
            };
            // SAFETY: the module is loaded, and stays so for as long as its function is kept.
            kernel.function = unsafe { result::module::get_function(module, name.to_owned()) }?;
            Ok(kernel)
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
