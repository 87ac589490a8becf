//! Counting a picture's samples by their values, as histograms and waveforms show them.

use super::{ALPHA, Component, VideoFrame};
use crate::Result;

/// How many samples have each value of their highest eight bits.
type Counts = [u32; 256];

impl VideoFrame {
    /// How often each stored value occurs, indexed by component, strip and value.
    ///
    /// The components are Y, U, V or R, G, B, or Y alone; alpha is left out. The upright picture is
    /// cut into `strips` of equal width, from left to right: at least one, and at most one for each
    /// column of the component's samples. Values count by their highest eight bits, so a 10-bit 940
    /// is at 235.
    ///
    /// A frame on a device is [fetched](Self::to_host) first.
    pub fn value_counts(&self, strips: usize) -> Result<Vec<Vec<[u32; 256]>>> {
        let frame = self.to_host()?;
        let colors = self.format().pixels.components[..ALPHA].iter().flatten();
        let count = |(index, &component)| frame.count_component(index, component, strips);
        Ok(colors.enumerate().map(count).collect())
    }

    fn count_component(&self, index: usize, component: Component, strips: usize) -> Vec<Counts> {
        let format = self.format();
        let pixels = format.pixels;
        let size = pixels.component_size(index, format.size);
        let stored_sides = [size.width as usize, size.height as usize];
        let [width, height] = format.orientation.turn(stored_sides);
        let strips = strips.clamp(1, width);

        // The upright columns follow one stored axis. The other axis adds nothing to the strip.
        let mut across: Vec<usize> = (0..width).map(|x| x * strips / width).collect();
        let [is_reversed, _] = format.orientation.reverses();
        if is_reversed {
            across.reverse();
        }
        let [by_column, by_row] = format.orientation.turn([across, vec![0; height]]);

        let plane = self.plane(component.plane.into());
        let low_bits = pixels.bits() - 8;
        let mut counts = vec![[0; 256]; strips];
        for (y, row_strip) in by_row.into_iter().enumerate() {
            let row = &plane.data[y * plane.stride + usize::from(component.offset)..];
            for (sample, column_strip) in row.chunks(component.step.into()).zip(&by_column) {
                let value = (pixels.read(sample) >> low_bits) as u8;
                counts[row_strip + column_strip][usize::from(value)] += 1;
            }
        }
        counts
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Size;
    use crate::frame::{ColorModel, Orientation, Picture, PixelFormat, VideoFormat};

    /// For each component and strip, the value of every sample, in rising order.
    fn values(format: VideoFormat, bytes: &[u8], strips: usize) -> Vec<Vec<Vec<usize>>> {
        let mut picture = Picture::new(format).unwrap();
        picture.data_mut().copy_from_slice(bytes);
        let components = VideoFrame::from(picture).value_counts(strips).unwrap();

        let list = |counts: &Counts| -> Vec<usize> {
            let repeated = |value: usize| vec![value; counts[value] as usize];
            (0..256).flat_map(repeated).collect()
        };
        let list_strips = |strips: &Vec<Counts>| strips.iter().map(list).collect();
        components.iter().map(list_strips).collect()
    }

    #[test]
    fn strips_run_across_the_upright_picture() {
        // It is stored as 1 2 over 3 4.
        for (orientation, left, right) in [
            (Orientation::Upright, [1, 3], [2, 4]),
            (Orientation::Rotate90, [3, 4], [1, 2]),
            (Orientation::Rotate180, [2, 4], [1, 3]),
            (Orientation::Rotate270, [1, 2], [3, 4]),
            (Orientation::FlipHorizontal, [2, 4], [1, 3]),
            (Orientation::FlipVertical, [1, 3], [2, 4]),
            (Orientation::Transpose, [1, 2], [3, 4]),
            (Orientation::Transverse, [3, 4], [1, 2]),
        ] {
            let mut format = VideoFormat::new(Size::new(2, 2), PixelFormat::GRAY);
            format.orientation = orientation;
            let counted = values(format, &[1, 2, 3, 4], 100);
            assert_eq!(counted, [[left, right]], "{orientation:?}");
        }
    }

    #[test]
    fn interleaved_components_are_counted_apart_and_alpha_is_not() {
        let bgra = VideoFormat::new(Size::new(2, 1), PixelFormat::BGRA);
        let counted = values(bgra, &[1, 2, 3, 255, 4, 5, 6, 255], 0);
        assert_eq!(counted, [[[3, 6]], [[2, 5]], [[1, 4]]]);

        // An odd width has a last chroma sample of its own.
        let nv12 = VideoFormat::new(Size::new(3, 1), PixelFormat::NV12);
        let counted = values(nv12, &[16, 17, 18, 100, 200, 101, 201], 1);
        let expected = [[vec![16, 17, 18]], [vec![100, 101]], [vec![200, 201]]];
        assert_eq!(counted, expected);
    }

    #[test]
    fn ten_bits_count_by_their_highest_eight_wherever_they_lie() {
        let luma = Component {
            plane: 0,
            offset: 0,
            step: 2,
        };
        for shift in [0, 6] {
            let pixels = PixelFormat::new(ColorModel::Gray, &[luma], (0, 0), 10, shift).unwrap();
            let bytes = [64_u16, 940, 943, 1023].map(|value| (value << shift).to_le_bytes());
            let format = VideoFormat::new(Size::new(4, 1), pixels);
            let counted = values(format, bytes.as_flattened(), 2);
            assert_eq!(counted, [[[16, 235], [235, 255]]]);
        }
    }
}
