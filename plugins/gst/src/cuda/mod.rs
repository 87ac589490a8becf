//! Video in CUDA memory, as GStreamer's own CUDA elements take and give it.
//!
//! Those elements ask their neighbours for a context. Ours answer with the device's primary
//! context, which is the one that the library works in (`context`). A buffer of that context is
//! read or drawn on where it lies (`memory`). Any other goes through host memory, as it would for
//! an element that knew nothing of CUDA. Each element has a `link` that decides this.
//!
//! Neither GStreamer's CUDA library (`library`) nor the driver is loaded until such a query or such
//! a buffer comes.

mod context;
mod library;
mod link;
mod memory;

use gst::prelude::*;

pub use link::CudaLink;

const CAPS_FEATURE: &str = "memory:CUDAMemory";

/// The formats that CUDA memory can have in GStreamer 1.22, whose allocator aborts on any other.
pub const ALLOCATABLE_FORMATS: [gst_video::VideoFormat; 28] = {
    use gst_video::VideoFormat::*;
    [
        Nv12, I420, Bgra, Bgrx, Rgba, Rgbx, Argb, Abgr, Yv12, Nv21, Y42b, Y444, P01010le, P016Le,
        I42010le, I42210le, I42212le, Y44416le, Rgb, Bgr, Rgbp, Bgrp, Gbr, Gbra, Bgr10a2Le,
        Rgb10a2Le, Yuy2, Uyvy,
    ]
};

/// The same caps for CUDA memory.
pub fn in_cuda_memory(mut caps: gst::Caps) -> gst::Caps {
    let features = gst::CapsFeatures::new([CAPS_FEATURE]);
    caps.make_mut().set_features_simple(Some(features));
    caps
}

/// These caps, and after them the same for CUDA memory.
pub fn in_either_memory(mut caps: gst::Caps) -> gst::Caps {
    let on_device = in_cuda_memory(caps.clone());
    caps.make_mut().append(on_device);
    caps
}

/// Whether caps name CUDA memory. Those that merely allow any memory do not.
pub fn names_cuda_memory(caps: &gst::CapsRef) -> bool {
    caps.iter_with_features()
        .any(|(_, features)| !features.is_any() && features.contains(CAPS_FEATURE))
}

/// The `device` property.
pub fn device_property() -> gst::glib::ParamSpec {
    gst::glib::ParamSpecUInt::builder("device")
        .blurb("The number of the CUDA device")
        .build()
}
