//! Histograms and waveforms as pictures. Both span all the values that can be stored.

use std::ops::Range;

use egui::{Color32, ColorImage};
use syncview::frame::ColorModel;

use super::{FrameCounts, component_names};

pub const BACKGROUND: Color32 = Color32::from_rgb(10, 11, 14);
/// The background of the values below black and above white.
pub const OUT_OF_RANGE: Color32 = Color32::from_rgb(44, 26, 30);

// Colours add up where components overlap.
const RGB_COLORS: [[u8; 3]; 3] = [[190, 20, 20], [20, 170, 20], [20, 40, 190]];
const YUV_COLORS: [[u8; 3]; 3] = [[150, 150, 150], [10, 50, 130], [130, 35, 10]];
const LUMA_TRACE: [[u8; 3]; 1] = [[170, 240, 190]];

/// A waveform is at its brightest where this share of a strip's samples have one value.
const BRIGHTEST_SHARE: f32 = 0.08;
/// The brightness that keeps a single sample visible.
const FAINTEST: f32 = 0.15;
const BINS: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Plot {
    /// Values from left to right. The height is the square root of how common each is.
    Histogram,
    /// The picture's columns from left to right, and their values from the bottom up.
    Waveform,
}

impl Plot {
    pub fn draw(self, counts: &FrameCounts, size: [usize; 2]) -> ColorImage {
        let mut image = self.background(counts, size);
        for (strips, &color) in counts.components.iter().zip(self.colors(counts)) {
            match self {
                Self::Histogram => add_histogram(&mut image, strips, color),
                Self::Waveform => add_waveform(&mut image, strips, color),
            }
        }
        image
    }

    /// The letters of the components that it shows.
    pub fn components(self, counts: &FrameCounts) -> String {
        let count = counts.components.len().min(self.colors(counts).len());
        let names = component_names(counts.format.pixels.model());
        names[..count].iter().collect()
    }

    fn colors(self, counts: &FrameCounts) -> &'static [[u8; 3]] {
        match (counts.format.pixels.model(), self) {
            (ColorModel::Rgb, _) => &RGB_COLORS,
            (_, Self::Histogram) => &YUV_COLORS,
            (_, Self::Waveform) => &LUMA_TRACE,
        }
    }

    fn background(self, counts: &FrameCounts, [width, height]: [usize; 2]) -> ColorImage {
        let to_bin = |value: u32| value as usize * BINS / counts.value_count() as usize;
        let [black, white] = counts.black_and_white().map(to_bin);
        let color_at = |pixel: usize, pixels: usize| {
            let bins = covered(pixel, pixels, BINS);
            let is_outside = bins.end <= black || bins.start > white;
            if is_outside { OUT_OF_RANGE } else { BACKGROUND }
        };

        let pixels = match self {
            Self::Histogram => {
                let row: Vec<_> = (0..width).map(|x| color_at(x, width)).collect();
                row.repeat(height)
            }
            Self::Waveform => {
                let row = |y| std::iter::repeat_n(color_at(y, height), width);
                (0..height).rev().flat_map(row).collect()
            }
        };
        ColorImage::new([width, height], pixels)
    }
}

/// Which of `count` items one of so many pixels shows. It has at least one, and none is left out.
fn covered(pixel: usize, pixels: usize, count: usize) -> Range<usize> {
    let start = pixel * count / pixels;
    let end = (pixel + 1) * count / pixels;
    start..end.max(start + 1)
}

fn largest(counts: &[u32]) -> u32 {
    counts.iter().copied().max().unwrap_or(0)
}

/// Adds the counts of some strips together.
fn sum(strips: &[[u32; BINS]]) -> [u32; BINS] {
    let mut totals = [0; BINS];
    for strip in strips {
        for (total, count) in totals.iter_mut().zip(strip) {
            *total += count;
        }
    }
    totals
}

fn add_histogram(image: &mut ColorImage, strips: &[[u32; BINS]], color: [u8; 3]) {
    let (width, height) = (image.width(), image.height());
    let totals = sum(strips);
    let peak = largest(&totals) as f32;
    for x in 0..width {
        // On a linear scale, black bars would flatten all the rest.
        let share = largest(&totals[covered(x, width, BINS)]) as f32 / peak;
        let bar = (share.sqrt() * height as f32).ceil() as usize;
        for y in height - bar..height {
            add_light(&mut image[(x, y)], color, 1.0);
        }
    }
}

fn add_waveform(image: &mut ColorImage, strips: &[[u32; BINS]], color: [u8; 3]) {
    let (width, height) = (image.width(), image.height());
    let bins_of_rows: Vec<_> = (0..height).map(|y| covered(y, height, BINS)).collect();
    for x in 0..width {
        let totals = sum(&strips[covered(x, width, strips.len())]);
        let brightest = BRIGHTEST_SHARE * totals.iter().sum::<u32>() as f32;
        for (y, bins) in bins_of_rows.iter().rev().enumerate() {
            let count = largest(&totals[bins.clone()]);
            if count > 0 {
                let brightness = (count as f32 / brightest).sqrt().clamp(FAINTEST, 1.0);
                add_light(&mut image[(x, y)], color, brightness);
            }
        }
    }
}

fn add_light(pixel: &mut Color32, color: [u8; 3], brightness: f32) {
    let add = |channel: usize| {
        let light = f32::from(color[channel]) * brightness;
        pixel[channel].saturating_add(light as u8)
    };
    *pixel = Color32::from_rgb(add(0), add(1), add(2));
}
