//! How a frame's planes lie in one buffer.

use std::ops::Range;

use crate::frame::{DevicePlane, VideoFormat, VideoFrame};

/// Planes begin on multiples of this many bytes, as the driver's own allocations do.
const PLANE_ALIGNMENT: usize = 256;

/// One plane's place in a buffer, in bytes.
pub(super) struct PlacedPlane {
    pub start: usize,
    /// From its first sample to its last.
    pub length: usize,
    pub stride: usize,
}

impl PlacedPlane {
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.length
    }
}

/// A frame's planes one after another. Each keeps its stride, so that it is copied in one piece.
pub(super) struct FrameLayout {
    pub planes: Vec<PlacedPlane>,
}

impl FrameLayout {
    pub fn new(format: &VideoFormat, strides: impl Iterator<Item = usize>) -> Self {
        let mut planes = Vec::new();
        let mut start = 0;
        for (index, stride) in strides.enumerate() {
            let length = format.plane_length(index, stride);
            planes.push(PlacedPlane {
                start,
                length,
                stride,
            });
            start += length.next_multiple_of(PLANE_ALIGNMENT);
        }
        Self { planes }
    }

    pub fn of(frame: &VideoFrame) -> Self {
        let format = frame.format();
        let strides = (0..format.pixels.planes()).map(|plane| frame.stride(plane));
        Self::new(format, strides)
    }

    /// The length of the buffer.
    pub fn bytes(&self) -> usize {
        self.planes.last().map_or(0, |plane| plane.range().end)
    }

    /// The planes of a buffer that is at this address on a device.
    pub fn at(&self, address: u64) -> Vec<DevicePlane> {
        let on_device = |plane: &PlacedPlane| DevicePlane {
            address: address + plane.start as u64,
            stride: plane.stride,
        };
        self.planes.iter().map(on_device).collect()
    }

    /// Fills a buffer from the frame that it was laid out for, which must be in host memory.
    pub fn write(&self, frame: &VideoFrame, buffer: &mut [u8]) {
        for (plane, bytes) in self.planes.iter().zip(frame.plane_bytes()) {
            buffer[plane.range()].copy_from_slice(bytes);
        }
    }
}
