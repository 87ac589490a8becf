//! Synthetic frames in every kind of pixel format.

use syncview::Size;
use syncview::frame::{
    ColorModel, Component, Matrix, Orientation, PixelFormat, Plane, Planes, Primaries, Range,
    Siting, Transfer, VideoFormat, VideoFrame,
};

/// A name, a model, each component's plane, offset and step, the chroma's shifts, the bits, and the bits unused below.
type Layout = (
    &'static str,
    ColorModel,
    &'static [[u8; 3]],
    (u8, u8),
    u8,
    u8,
);

const PLANAR: &[[u8; 3]] = &[[0, 0, 1], [1, 0, 1], [2, 0, 1]];
const PLANAR_WORDS: &[[u8; 3]] = &[[0, 0, 2], [1, 0, 2], [2, 0, 2]];

pub const LAYOUTS: [Layout; 15] = [
    (
        "nv12",
        ColorModel::Yuv,
        &[[0, 0, 1], [1, 0, 2], [1, 1, 2]],
        (1, 1),
        8,
        0,
    ),
    (
        "p010",
        ColorModel::Yuv,
        &[[0, 0, 2], [1, 0, 4], [1, 2, 4]],
        (1, 1),
        10,
        6,
    ),
    ("yuv420p", ColorModel::Yuv, PLANAR, (1, 1), 8, 0),
    ("yuv411p", ColorModel::Yuv, PLANAR, (2, 0), 8, 0),
    ("yuv444p", ColorModel::Yuv, PLANAR, (0, 0), 8, 0),
    (
        "uyvy422",
        ColorModel::Yuv,
        &[[0, 1, 2], [0, 0, 4], [0, 2, 4]],
        (1, 0),
        8,
        0,
    ),
    ("yuv420p10", ColorModel::Yuv, PLANAR_WORDS, (1, 1), 10, 0),
    ("yuv422p12", ColorModel::Yuv, PLANAR_WORDS, (1, 0), 12, 0),
    (
        "yuva420p",
        ColorModel::Yuv,
        &[[0, 0, 1], [1, 0, 1], [2, 0, 1], [3, 0, 1]],
        (1, 1),
        8,
        0,
    ),
    (
        "rgb24",
        ColorModel::Rgb,
        &[[0, 0, 3], [0, 1, 3], [0, 2, 3]],
        (0, 0),
        8,
        0,
    ),
    (
        "bgra",
        ColorModel::Rgb,
        &[[0, 2, 4], [0, 1, 4], [0, 0, 4], [0, 3, 4]],
        (0, 0),
        8,
        0,
    ),
    (
        "gbrp10",
        ColorModel::Rgb,
        &[[2, 0, 2], [0, 0, 2], [1, 0, 2]],
        (0, 0),
        10,
        0,
    ),
    (
        "rgb48",
        ColorModel::Rgb,
        &[[0, 0, 6], [0, 2, 6], [0, 4, 6]],
        (0, 0),
        16,
        0,
    ),
    ("gray", ColorModel::Gray, &[[0, 0, 1]], (0, 0), 8, 0),
    ("gray16", ColorModel::Gray, &[[0, 0, 2]], (0, 0), 16, 0),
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

/// Each plane's bytes and stride.
struct Padded(Vec<(Vec<u8>, usize)>);

impl Planes for Padded {
    fn plane(&self, index: usize) -> Plane<'_> {
        Plane {
            data: &self.0[index].0,
            stride: self.0[index].1,
        }
    }
}

/// Waves with noise on them, so that a sample taken from the wrong place shows. Rows are padded, but not the last.
/// Variant 0 is untagged and upright; the others go through the colour tags and orientations.
pub fn frame(
    &(_, model, components, chroma, bits, shift): &Layout,
    size: Size,
    variant: usize,
) -> VideoFrame {
    let components: Vec<_> = components
        .iter()
        .map(|&[plane, offset, step]| Component {
            plane,
            offset,
            step,
        })
        .collect();
    let pixels =
        PixelFormat::new(model, &components, chroma, bits, shift).expect("the layouts are sound");
    let mut format = VideoFormat::new(size, pixels);
    if variant > 0 {
        format.orientation = ORIENTATIONS[variant % 8];
        format.pixel_aspect = [1.0, 1.0, 1.0, 1.0, 1.422][variant % 5];
        format.color.matrix = [
            Matrix::Bt601,
            Matrix::Bt709,
            Matrix::Bt2020,
            Matrix::Smpte240,
        ][variant / 2 % 4];
        format.color.range = [Range::Limited, Range::Full][variant / 3 % 2];
        format.color.siting = [Siting::Left, Siting::Center, Siting::TopLeft][variant % 3];
        (format.color.transfer, format.color.primaries) = match variant % 7 {
            4 => (Transfer::Pq, Primaries::Bt2020),
            5 => (Transfer::Hlg, Primaries::Bt2020),
            6 => (Transfer::Sdr, Primaries::P3),
            _ => (Transfer::Sdr, Primaries::Bt709),
        };
    }
    let plane = |plane| {
        let (bytes, rows) = pixels.plane_shape(plane, size);
        (vec![0xee; (bytes + 6) * rows - 6], bytes + 6)
    };
    let (mut planes, mut noise) = (
        (0..pixels.planes()).map(plane).collect::<Vec<_>>(),
        variant as u32,
    );
    for (index, component) in components.iter().enumerate() {
        let (data, stride) = &mut planes[usize::from(component.plane)];
        let (across, down) = if matches!(index, 1 | 2) {
            chroma
        } else {
            (0, 0)
        };
        let reach = if model == ColorModel::Yuv && index > 0 {
            0.12
        } else {
            0.3
        };
        for (y, row) in data
            .chunks_mut(*stride)
            .take(size.height.div_ceil(1 << down) as usize)
            .enumerate()
        {
            for x in 0..size.width.div_ceil(1 << across) as usize {
                noise = noise.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                let wave = (0.11 * x as f32 + 0.07 * y as f32 + 2.0 * index as f32).sin();
                let level = if index == 3 {
                    1.0
                } else {
                    0.5 + reach * (0.6 * wave + (noise >> 16) as f32 / 65536.0 - 0.5)
                };
                let sample = ((level * ((1_u32 << bits) - 1) as f32) as u16) << shift;
                let (at, width) = (
                    usize::from(component.offset) + x * usize::from(component.step),
                    bits.div_ceil(8).into(),
                );
                row[at..][..width].copy_from_slice(&sample.to_le_bytes()[..width]);
            }
        }
    }
    VideoFrame::new(format, Padded(planes)).expect("the planes have the room")
}
