//! A pixel's values in words, and how they differ between two inputs.

use syncview::frame::{ColorModel, Pixel, Range, VideoFormat, VideoFrame};

use super::component_names;

/// One pixel, with what its values mean.
pub struct PixelReading {
    pixel: Pixel,
    format: VideoFormat,
}

impl PixelReading {
    /// `point` runs from 0 to 1 across and down the upright picture.
    pub fn at(frame: &VideoFrame, point: [f64; 2]) -> Self {
        Self {
            pixel: frame.pixel_at(point),
            format: *frame.format(),
        }
    }

    /// Its position, stored values and colour, such as `12,34`, `Y235`, `U128`, `V128`, `#ffffff`.
    pub fn words(&self) -> Vec<String> {
        let [column, row] = self.pixel.position;
        let mut words = vec![format!("{column},{row}")];

        let names = component_names(self.format.pixels.model());
        for (name, value) in names.into_iter().zip(self.pixel.values) {
            words.extend(value.map(|value| format!("{name}{value}")));
        }

        let [red, green, blue] = self.pixel.rgb;
        words.push(format!("#{red:02x}{green:02x}{blue:02x}"));
        words
    }

    /// Its values less those of another, such as `Y-3`, `U+0`, `V+1`, and their unit if that is not
    /// the one that both are stored in.
    pub fn minus(&self, other: &Self) -> Vec<String> {
        let word = |name: char, own: i32, other: i32| format!("{name}{:+}", own - other);
        let mut words = Vec::new();

        if !are_comparable(&self.format, &other.format) {
            let colors = self.pixel.rgb.into_iter().zip(other.pixel.rgb);
            for (name, (own, other)) in component_names(ColorModel::Rgb).into_iter().zip(colors) {
                words.push(word(name, own.into(), other.into()));
            }
            words.push("8 bits".to_owned());
            return words;
        }

        let bits = self.format.pixels.bits().max(other.format.pixels.bits());
        let names = component_names(self.format.pixels.model());
        for (component, name) in names.into_iter().enumerate() {
            let values = self
                .value(component, bits)
                .zip(other.value(component, bits));
            words.extend(values.map(|(own, other)| word(name, own, other)));
        }
        if self.format.pixels.bits() != other.format.pixels.bits() {
            words.push(format!("{bits} bits"));
        }
        words
    }

    /// A stored value, as it would be with this many bits.
    fn value(&self, component: usize, bits: u8) -> Option<i32> {
        let value = i32::from(self.pixel.values[component]?);
        Some(value << (bits - self.format.pixels.bits()))
    }
}

/// Whether the stored values of two formats mean the same, but for added low bits.
fn are_comparable(first: &VideoFormat, second: &VideoFormat) -> bool {
    let model = first.pixels.model();
    let has_same_matrix = model != ColorModel::Yuv || first.color.matrix == second.color.matrix;
    // Full-range white is 255 and 1023, so there more bits are not just added ones.
    let has_same_levels = first.color.range == second.color.range
        && (first.color.range == Range::Limited || first.pixels.bits() == second.pixels.bits());
    model == second.pixels.model() && has_same_matrix && has_same_levels
}
