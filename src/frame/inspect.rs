//! Reading single samples.

use std::array::from_fn;

use super::storage::Storage;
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
    ///
    /// Of a frame on a device, only that pixel is fetched. If that fails, it has no values.
    pub fn pixel_at(&self, point: [f64; 2]) -> Pixel {
        let format = self.format();
        let upright = format.upright_size();
        let sides = [upright.width, upright.height];
        let position = from_fn(|axis| {
            let pixel = (point[axis] * f64::from(sides[axis])) as u32;
            pixel.min(sides[axis] - 1)
        });

        let stored = format.orientation.stored(position, sides);
        let values: [Option<u16>; 4] = from_fn(|component| self.sample_at(component, stored));

        // The colour matrix takes 8-bit units, whatever the depth.
        let unit = f64::from(1 << (format.pixels.bits() - 8));
        let colors = from_fn(|component| f64::from(values[component].unwrap_or(0)) / unit);
        let rgb = affine::decode(format).apply(colors);
        Pixel {
            position,
            values,
            rgb: rgb.map(|value| (value * 255.0).round() as u8),
        }
    }

    /// One component of the pixel at a stored column and row, if the format has that component.
    fn sample_at(&self, index: usize, [x, y]: [u32; 2]) -> Option<u16> {
        let pixels = self.format().pixels;
        let component = pixels.components[index]?;
        let plane = usize::from(component.plane);

        let [across, down] = pixels.subsampling(index);
        let row_start = (y / down) as usize * self.stride(plane);
        let pixel_start = row_start + (x / across) as usize * usize::from(component.step);
        let sample_start = pixel_start + usize::from(component.offset);
        let Storage::Device { pixels: device, .. } = &self.storage else {
            return Some(pixels.read(&self.plane(plane).data[sample_start..]));
        };

        let mut sample = vec![0; pixels.sample_bytes()];
        if let Err(error) = device.read(plane, sample_start, &mut sample) {
            log::debug!("a pixel cannot be read: {error}");
            return None;
        }
        Some(pixels.read(&sample))
    }
}
