//! Reading 16-bit pictures at their own size.
//!
//! The resampler's samples have 15 bits. That is plenty for a picture, but a depth map's values are
//! measurements, each of which has to be recoverable.

use crate::Rect;
use crate::frame::VideoFrame;
use crate::frame::affine::{self, Affine};

/// Reads a frame's own samples, where no sample has to be made from several.
pub(super) struct ExactReader<'a> {
    frame: &'a VideoFrame,
    /// The pixel of the upright picture at which reading begins.
    corner: [u32; 2],
    decode: [[f32; 4]; 3],
}

impl<'a> ExactReader<'a> {
    /// For `area` of a frame that is stretched over `rect`. It is `None` if the resampler loses
    /// nothing of the frame, or has to blend its samples anyway.
    pub fn new(frame: &'a VideoFrame, rect: Rect, area: Rect) -> Option<Self> {
        let format = frame.format();
        let is_unscaled = rect.size() == format.upright_size();
        let is_subsampled = format.pixels.subsampling(1) != [1, 1];
        if format.pixels.bits() < 16 || !is_unscaled || is_subsampled {
            return None;
        }
        let to_8_bit_units = Affine::gain(1.0 / 256.0);
        Some(Self {
            frame,
            corner: [(area.x - rect.x) as u32, (area.y - rect.y) as u32],
            decode: to_8_bit_units.then(affine::decode(format)).single(),
        })
    }

    /// Fills `rgb` with row `y` of the area, as R'G'B' from 0 to 1.
    pub fn read_row(&self, y: usize, mut rgb: [&mut [f32]; 3]) {
        for (component, row) in rgb.iter_mut().enumerate() {
            self.read_component(component, y, row);
        }

        let [reds, greens, blues] = rgb;
        for ((red, green), blue) in reds.iter_mut().zip(greens).zip(blues) {
            let decode = |row: [f32; 4]| row[0] * *red + row[1] * *green + row[2] * *blue + row[3];
            [*red, *green, *blue] = self.decode.map(|row| decode(row).clamp(0.0, 1.0));
        }
    }

    /// Fills `out` with a component's stored values, or with zeros if the format lacks it.
    fn read_component(&self, index: usize, y: usize, out: &mut [f32]) {
        let format = self.frame.format();
        let Some(component) = format.pixels.components[index] else {
            return out.fill(0.0);
        };
        let plane = self.frame.plane(component.plane.into());

        let upright = format.upright_size();
        let sides = [upright.width, upright.height];
        let first_pixel = [self.corner[0], self.corner[1] + y as u32];
        let [column, row] = format.orientation.stored(first_pixel, sides);
        let step = usize::from(component.step);
        let first = row as usize * plane.stride + column as usize * step;

        // A row of the upright picture may run down the stored one, or backwards.
        let [distance, _] = format.orientation.turn([step, plane.stride]);
        let [runs_backwards, _] = format.orientation.reverses();
        let direction = if runs_backwards { -1 } else { 1 };
        let mut place = first + usize::from(component.offset);
        for value in out {
            *value = u16::from_le_bytes([plane.data[place], plane.data[place + 1]]).into();
            place = place.wrapping_add_signed(direction * distance as isize);
        }
    }
}
