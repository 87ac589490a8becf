//! Synthetic frames in every kind of pixel format.

use syncview::Size;
use syncview::frame::{
    ColorModel, Component, Matrix, Orientation, PixelFormat, Plane, Planes, Primaries, Range,
    Siting, Transfer, VideoFormat, VideoFrame,
};

/// How a pixel format lies in memory.
#[derive(Clone, Copy)]
pub struct Format {
    model: ColorModel,
    components: &'static [Component],
    /// By how many bits the chroma's width and height are shifted down.
    chroma_shifts: (u8, u8),
    bits: u8,
    /// The unused bits below each sample.
    low_padding: u8,
}

const fn at(plane: u8, offset: u8, step: u8) -> Component {
    Component {
        plane,
        offset,
        step,
    }
}

const fn yuv(components: &'static [Component], chroma_shifts: (u8, u8), bits: u8) -> Format {
    Format {
        model: ColorModel::Yuv,
        components,
        chroma_shifts,
        bits,
        low_padding: 0,
    }
}

const fn unsubsampled(model: ColorModel, components: &'static [Component], bits: u8) -> Format {
    Format {
        model,
        ..yuv(components, (0, 0), bits)
    }
}

const PLANAR: &[Component] = &[at(0, 0, 1), at(1, 0, 1), at(2, 0, 1)];
const PLANAR_ALPHA: &[Component] = &[at(0, 0, 1), at(1, 0, 1), at(2, 0, 1), at(3, 0, 1)];
const PLANAR_WORDS: &[Component] = &[at(0, 0, 2), at(1, 0, 2), at(2, 0, 2)];
const UYVY: &[Component] = &[at(0, 1, 2), at(0, 0, 4), at(0, 2, 4)];
const RGB: &[Component] = &[at(0, 0, 3), at(0, 1, 3), at(0, 2, 3)];
const BGRA: &[Component] = &[at(0, 2, 4), at(0, 1, 4), at(0, 0, 4), at(0, 3, 4)];
const GBR_PLANAR_WORDS: &[Component] = &[at(2, 0, 2), at(0, 0, 2), at(1, 0, 2)];
const RGB_WORDS: &[Component] = &[at(0, 0, 6), at(0, 2, 6), at(0, 4, 6)];

pub const NV12: Format = yuv(&[at(0, 0, 1), at(1, 0, 2), at(1, 1, 2)], (1, 1), 8);
const P010: Format = Format {
    low_padding: 6,
    ..yuv(&[at(0, 0, 2), at(1, 0, 4), at(1, 2, 4)], (1, 1), 10)
};

pub const FORMATS: [Format; 15] = [
    NV12,
    P010,
    yuv(PLANAR, (1, 1), 8),
    yuv(PLANAR, (2, 0), 8),
    yuv(PLANAR, (0, 0), 8),
    yuv(UYVY, (1, 0), 8),
    yuv(PLANAR_WORDS, (1, 1), 10),
    yuv(PLANAR_WORDS, (1, 0), 12),
    yuv(PLANAR_ALPHA, (1, 1), 8),
    unsubsampled(ColorModel::Rgb, RGB, 8),
    unsubsampled(ColorModel::Rgb, BGRA, 8),
    unsubsampled(ColorModel::Rgb, GBR_PLANAR_WORDS, 10),
    unsubsampled(ColorModel::Rgb, RGB_WORDS, 16),
    unsubsampled(ColorModel::Gray, &[at(0, 0, 1)], 8),
    unsubsampled(ColorModel::Gray, &[at(0, 0, 2)], 16),
];

const ORIENTATIONS: [Orientation; 8] = [
    Orientation::Upright,
    Orientation::Rotate90,
    Orientation::Rotate180,
    Orientation::Rotate270,
    Orientation::FlipHorizontal,
    Orientation::FlipVertical,
    Orientation::Transpose,
    Orientation::Transverse,
];

const MATRICES: [Matrix; 4] = [
    Matrix::Bt601,
    Matrix::Bt709,
    Matrix::Bt2020,
    Matrix::Smpte240,
];

/// Each row but the last is followed by this many bytes that are no part of the picture.
const ROW_PADDING: usize = 6;
const PADDING_BYTE: u8 = 0xee;
const ALPHA_COMPONENT: usize = 3;

/// Goes round and round a list as `turn` counts up.
pub fn cycle<T: Copy>(choices: &[T], turn: usize) -> T {
    choices[turn % choices.len()]
}

struct PaddedPlane {
    data: Vec<u8>,
    stride: usize,
}

struct PaddedPlanes(Vec<PaddedPlane>);

impl Planes for PaddedPlanes {
    fn plane(&self, index: usize) -> Plane<'_> {
        Plane {
            data: &self.0[index].data,
            stride: self.0[index].stride,
        }
    }
}

/// A frame of waves with noise on them, so that a sample taken from the wrong place shows.
///
/// Variant 0 is untagged and upright. The others go through the colour tags and orientations.
pub fn make(format: &Format, size: Size, variant: usize) -> VideoFrame {
    let pixels = PixelFormat::new(
        format.model,
        format.components,
        format.chroma_shifts,
        format.bits,
        format.low_padding,
    )
    .expect("the formats are sound");
    let mut video_format = VideoFormat::new(size, pixels);
    if variant > 0 {
        tag(&mut video_format, variant);
    }

    let mut planes = Vec::new();
    for plane in 0..pixels.planes() {
        let (row_bytes, rows) = pixels.plane_shape(plane, size);
        let stride = row_bytes + ROW_PADDING;
        let data = vec![PADDING_BYTE; stride * rows - ROW_PADDING];
        planes.push(PaddedPlane { data, stride });
    }
    let mut noise = Noise(variant as u32);
    for (index, component) in format.components.iter().enumerate() {
        let plane = &mut planes[usize::from(component.plane)];
        paint_component(format, index, size, plane, &mut noise);
    }
    VideoFrame::new(video_format, PaddedPlanes(planes)).expect("the planes have the room")
}

/// Each tag changes with its own period, so that the variants go through their combinations.
fn tag(format: &mut VideoFormat, variant: usize) {
    format.orientation = cycle(&ORIENTATIONS, variant);
    format.pixel_aspect = cycle(&[1.0, 1.0, 1.0, 1.0, 1.422], variant);
    format.color.matrix = cycle(&MATRICES, variant / 2);
    format.color.range = cycle(&[Range::Limited, Range::Full], variant / 3);
    format.color.siting = cycle(&[Siting::Left, Siting::Center, Siting::TopLeft], variant);
    (format.color.transfer, format.color.primaries) = match variant % 7 {
        4 => (Transfer::Pq, Primaries::Bt2020),
        5 => (Transfer::Hlg, Primaries::Bt2020),
        6 => (Transfer::Sdr, Primaries::P3),
        _ => (Transfer::Sdr, Primaries::Bt709),
    };
}

/// A linear congruential generator.
struct Noise(u32);

impl Noise {
    /// From -0.5 to 0.5.
    fn next(&mut self) -> f32 {
        self.0 = self.0.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (self.0 >> 16) as f32 / 65536.0 - 0.5
    }
}

fn paint_component(
    format: &Format,
    index: usize,
    size: Size,
    plane: &mut PaddedPlane,
    noise: &mut Noise,
) {
    let component = format.components[index];
    let is_chroma = format.model == ColorModel::Yuv && matches!(index, 1 | 2);
    let (shift_across, shift_down) = if is_chroma {
        format.chroma_shifts
    } else {
        (0, 0)
    };
    let columns = size.width.div_ceil(1 << shift_across) as usize;
    let rows = size.height.div_ceil(1 << shift_down) as usize;
    // Weaker chroma keeps most colours inside the gamut, where clipping cannot hide a difference.
    let amplitude = if is_chroma { 0.12 } else { 0.3 };
    let white = ((1_u32 << format.bits) - 1) as f32;
    let sample_bytes = usize::from(format.bits.div_ceil(8));

    for y in 0..rows {
        for x in 0..columns {
            let wave = (0.11 * x as f32 + 0.07 * y as f32 + 2.0 * index as f32).sin();
            let pattern = 0.5 + amplitude * (0.6 * wave + noise.next());
            let level = if index == ALPHA_COMPONENT {
                1.0
            } else {
                pattern
            };
            let sample = ((level * white) as u16) << format.low_padding;

            let in_row = usize::from(component.offset) + x * usize::from(component.step);
            let stored = &mut plane.data[y * plane.stride + in_row..][..sample_bytes];
            stored.copy_from_slice(&sample.to_le_bytes()[..sample_bytes]);
        }
    }
}
