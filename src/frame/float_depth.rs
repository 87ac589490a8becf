//! Depth that was stored as floats, which a frame keeps beside the picture that shows it.

use std::sync::Arc;

use super::{PixelFormat, Plane, Planes, VideoFormat, VideoFrame};

struct FloatPlane {
    values: Vec<f32>,
    width: usize,
}

impl Planes for FloatPlane {
    fn plane(&self, _index: usize) -> Plane<'_> {
        Plane {
            data: bytemuck::cast_slice(&self.values),
            stride: self.width * size_of::<f32>(),
        }
    }
}

impl VideoFrame {
    /// For float depth, a frame whose pixels are the floats' bytes.
    pub(crate) fn floats(&self) -> Option<&Self> {
        self.floats.as_deref()
    }

    /// Adds the floats that this grey picture shows: one for each pixel, row after row.
    pub(crate) fn with_floats(mut self, values: Vec<f32>) -> Self {
        let size = self.format.size;
        assert_eq!(values.len() as u64, size.area());

        // As a frame with four bytes a pixel, they are turned and uploaded like any other.
        let format = VideoFormat {
            pixels: PixelFormat::RGBA,
            ..self.format
        };
        let width = size.width as usize;
        let floats = Self::unchecked(format, Arc::new(FloatPlane { values, width }));
        self.floats = Some(Arc::new(floats));
        self.format.pixels = self.format.pixels.showing_floats();
        self
    }
}
