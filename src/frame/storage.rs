//! Where a frame's pixels are: in host memory, or on a CUDA device.

use std::fmt::Display;
use std::sync::{Arc, OnceLock};

use super::{Planes, VideoFrame};
use crate::Result;

/// Where one plane of a picture lies on a CUDA device.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DevicePlane {
    /// The `CUdeviceptr` of the start of the top row, in the device's primary context.
    pub address: u64,
    /// The bytes from one row to the next.
    pub stride: usize,
}

/// Memory on a device that holds a finished picture.
pub(crate) trait DevicePixels: Send + Sync {
    /// The device's number.
    fn device(&self) -> usize;

    fn planes(&self) -> &[DevicePlane];

    /// A copy in host memory. It has the same strides, since it passes for the same frame.
    fn download(&self) -> Result<Arc<dyn Planes>>;

    /// Copies some of a plane's bytes, from the one at `start` on. Panics if it has too few.
    fn read(&self, plane: usize, start: usize, bytes: &mut [u8]) -> Result<()>;
}

#[derive(Clone)]
pub(super) enum Storage {
    Host(Arc<dyn Planes>),
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    Device {
        pixels: Arc<dyn DevicePixels>,
        /// Kept so that a frame which is in several sets crosses the bus only once.
        host_copy: Arc<OnceLock<Arc<dyn Planes>>>,
    },
}

impl VideoFrame {
    /// Wraps planes on a device that are known to fit the format.
    #[cfg(feature = "cuda")]
    pub(crate) fn on_device(format: super::VideoFormat, pixels: Arc<dyn DevicePixels>) -> Self {
        let host_copy = Arc::default();
        Self::with_storage(format, Storage::Device { pixels, host_copy })
    }

    /// The number of the CUDA device that holds the pixels, unless the host does.
    ///
    /// Only a caller that has asked for frames on a device is ever given one. Batchers, renderers
    /// and models take frames of either kind.
    pub fn device(&self) -> Option<usize> {
        match &self.storage {
            Storage::Host(_) => None,
            Storage::Device { pixels, .. } => Some(pixels.device()),
        }
    }

    /// The planes of a frame that is on a [device](Self::device).
    ///
    /// They are complete, so any stream may read them at once. Keep the frame until that work has
    /// run, since its memory is used again afterwards.
    pub fn device_planes(&self) -> Option<&[DevicePlane]> {
        match &self.storage {
            Storage::Host(_) => None,
            Storage::Device { pixels, .. } => Some(pixels.planes()),
        }
    }

    /// The same picture in host memory. A frame on a device is copied at the first call.
    pub fn to_host(&self) -> Result<Self> {
        let Storage::Device { pixels, host_copy } = &self.storage else {
            return Ok(self.clone());
        };
        let planes = match host_copy.get() {
            Some(planes) => planes,
            None => {
                let downloaded = pixels.download()?;
                host_copy.get_or_init(|| downloaded)
            }
        };
        Ok(Self {
            id: self.id,
            format: self.format,
            storage: Storage::Host(planes.clone()),
            floats: self.floats.clone(),
            is_top_field_first: self.is_top_field_first,
        })
    }
}

/// Brings frames to the host for work that cannot read them on their device, and says so once.
#[derive(Debug, Default)]
pub(crate) struct HostFallback {
    has_warned: bool,
}

impl HostFallback {
    /// `reason` completes "since".
    pub fn fetch(&mut self, frame: &VideoFrame, reason: impl Display) -> Result<VideoFrame> {
        if let Some(device) = frame.device()
            && !self.has_warned
        {
            self.has_warned = true;
            log::warn!("frames on CUDA device {device} go through host memory, since {reason}");
        }
        frame.to_host()
    }
}
