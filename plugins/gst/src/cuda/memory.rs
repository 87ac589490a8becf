//! A buffer's CUDA memory, and where its planes lie on the device.

use std::mem::MaybeUninit;

use gst::ffi::{self, GstMapFlags, GstMapInfo, GstMemory, GstObject};
use gst::glib::ffi::GFALSE;
use gst::glib::translate::from_glib_none;
use gst::prelude::*;
use syncview::frame::DevicePlane;

use crate::video::StreamFormat;

const MEMORY_TYPE: &str = "gst.cuda.memory";
/// With this flag, mapping gives the device's address and not a copy on the host.
const MAP_CUDA: GstMapFlags = ffi::GST_MAP_FLAG_LAST << 1;

/// How `GstCudaMemory` begins in every version. Nothing after this is read.
#[repr(C)]
struct CudaMemoryStart {
    memory: GstMemory,
    context: *mut GstObject,
}

/// Memory that is known to be a `GstCudaMemory`.
pub struct CudaMemory(gst::Memory);

impl CudaMemory {
    /// A buffer's first memory, if that is CUDA memory. Asking loads nothing.
    pub fn of(buffer: &gst::BufferRef) -> Option<Self> {
        let memory = buffer.memory(0)?;
        memory.is_type(MEMORY_TYPE).then_some(Self(memory))
    }

    pub fn as_ptr(&self) -> *mut GstMemory {
        self.0.as_mut_ptr()
    }

    /// Its `GstCudaContext`.
    pub fn context(&self) -> gst::Object {
        // SAFETY: memory of this type begins so, and has one context for all its life.
        unsafe { from_glib_none((*self.as_ptr().cast::<CudaMemoryStart>()).context) }
    }

    pub fn device_number(&self) -> u32 {
        self.context().property("cuda-device-id")
    }

    /// Maps it on its device. `access` is for reading or for writing.
    pub fn map(self, access: GstMapFlags) -> Result<DeviceMapping, String> {
        let mut info = MaybeUninit::uninit();
        // SAFETY: the memory is alive, and `info` has room for the result.
        let is_mapped =
            unsafe { ffi::gst_memory_map(self.as_ptr(), info.as_mut_ptr(), access | MAP_CUDA) };
        if is_mapped == GFALSE {
            return Err("a buffer's CUDA memory cannot be mapped".to_owned());
        }
        Ok(DeviceMapping {
            memory: self,
            // SAFETY: a mapping that succeeds fills this in.
            info: unsafe { info.assume_init() },
        })
    }
}

/// CUDA memory that is mapped on its device until this is dropped.
pub struct DeviceMapping {
    pub memory: CudaMemory,
    info: GstMapInfo,
}

// SAFETY: GStreamer's memory may be unmapped on any thread.
unsafe impl Send for DeviceMapping {}
// SAFETY: a shared mapping only tells its address and size.
unsafe impl Sync for DeviceMapping {}

impl DeviceMapping {
    /// The planes of the buffer that has this memory. Fails unless all of them lie inside it.
    pub fn planes(
        &self,
        buffer: &gst::BufferRef,
        stream: &StreamFormat,
    ) -> Result<Vec<DevicePlane>, String> {
        let meta = buffer.meta::<gst_video::VideoMeta>();
        let (offsets, strides) = match &meta {
            Some(meta) => (meta.offset(), meta.stride()),
            None => (stream.info.offset(), stream.info.stride()),
        };

        let format = &stream.format;
        let mut planes = Vec::with_capacity(offsets.len());
        for (index, (&offset, &stride)) in offsets.iter().zip(strides).enumerate() {
            let stride = stride.max(0) as usize;
            let (row_bytes, rows) = format.pixels.plane_shape(index, format.size);
            let length = stride * rows.saturating_sub(1) + row_bytes;
            // A kernel that reads past the end would leave the device unusable.
            if offset.saturating_add(length) > self.info.size {
                let bytes = self.info.size;
                return Err(format!(
                    "plane {index} does not fit in a buffer's {bytes} bytes of CUDA memory"
                ));
            }
            let address = (self.info.data.addr() + offset) as u64;
            planes.push(DevicePlane { address, stride });
        }
        Ok(planes)
    }
}

impl Drop for DeviceMapping {
    fn drop(&mut self) {
        // SAFETY: the memory was mapped with this `info`, and is unmapped only here.
        unsafe { ffi::gst_memory_unmap(self.memory.as_ptr(), &mut self.info) };
    }
}
