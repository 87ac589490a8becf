//! Reading single samples.

use super::{VideoFrame, affine};

/// One pixel of a frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pixel {
    /// Its column and row in the upright picture.
    pub position: [u32; 2],
    /// The stored values of the components that the format has: Y, U, V or R, G, B, then alpha.
    pub values: [Option<u16>; 4],
    /// The same as 8-bit R'G'B', before any tone mapping.
    pub rgb: [u8; 3],
}

impl VideoFrame {
    /// The pixel at a point of the upright picture, which runs from 0 to 1 across and down.
    pub fn pixel_at(&self, point: [f64; 2]) -> Pixel {
        let (format, orientation) = (self.format(), self.format().orientation);
        let sides = orientation.turn([format.size.width, format.size.height]);
        let position =
            [0, 1].map(|axis| ((point[axis] * f64::from(sides[axis])) as u32).min(sides[axis] - 1));
        let [x, y] = orientation.stored(position, sides);
        let values = [0, 1, 2, 3].map(|index| {
            let (component, [across, down]) = (
                format.pixels.components[index]?,
                format.pixels.subsampling(index),
            );
            let plane = self.plane(component.plane.into());
            let start = (y / down) as usize * plane.stride
                + (x / across) as usize * usize::from(component.step);
            Some(
                format
                    .pixels
                    .read(&plane.data[start + usize::from(component.offset)..]),
            )
        });
        let unit = f64::from(1 << (format.pixels.bits() - 8));
        let rgb = affine::decode(format)
            .apply([0, 1, 2].map(|n| f64::from(values[n].unwrap_or(0)) / unit));
        Pixel {
            position,
            values,
            rgb: rgb.map(|value| (value * 255.0).round() as u8),
        }
    }
}
