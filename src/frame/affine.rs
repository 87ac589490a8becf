//! Colour conversion, folded into the matrices that both renderers apply.
//!
//! Sample values are in 8-bit units here: a 10-bit 940 is 235. R'G'B' runs from 0 to 1.

use super::{ColorModel, Matrix, Primaries, Range, Transfer, VideoFormat};

/// Three outputs, each a weighted sum of three inputs plus a constant.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Affine(pub [[f64; 4]; 3]);

impl Affine {
    pub fn scale(gain: [f64; 3], offset: [f64; 3]) -> Self {
        Self([
            [gain[0], 0.0, 0.0, offset[0]],
            [0.0, gain[1], 0.0, offset[1]],
            [0.0, 0.0, gain[2], offset[2]],
        ])
    }

    pub fn gain(gain: f64) -> Self {
        Self::scale([gain; 3], [0.0; 3])
    }

    fn linear(rows: [[f64; 3]; 3]) -> Self {
        Self(rows.map(|[a, b, c]| [a, b, c, 0.0]))
    }

    /// This map followed by `next`.
    pub fn then(self, next: Self) -> Self {
        let entry = |row: [f64; 4], column: usize| {
            (0..3).map(|k| row[k] * self.0[k][column]).sum::<f64>()
                + if column == 3 { row[3] } else { 0.0 }
        };
        Self(
            next.0
                .map(|row| [0, 1, 2, 3].map(|column| entry(row, column))),
        )
    }

    pub fn apply(self, [a, b, c]: [f64; 3]) -> [f64; 3] {
        self.0
            .map(|row| row[0] * a + row[1] * b + row[2] * c + row[3])
    }

    pub fn single(self) -> [[f32; 4]; 3] {
        self.0.map(|row| row.map(|value| value as f32))
    }

    /// Whether an output depends on an input.
    pub fn uses(self, output: usize, input: usize) -> bool {
        self.0[output][input].abs() > 1e-6
    }

    /// Whether an output is just the input of the same number.
    pub fn keeps(self, output: usize) -> bool {
        (0..4).all(|column| {
            (self.0[output][column] - f64::from(u8::from(column == output))).abs() < 1e-6
        })
    }
}

/// The weights of red, green and blue in luma.
fn luma_weights(matrix: Matrix) -> [f64; 3] {
    let (red, blue) = match matrix {
        Matrix::Bt601 => (0.299, 0.114),
        Matrix::Bt709 => (0.2126, 0.0722),
        Matrix::Bt2020 => (0.2627, 0.0593),
        Matrix::Smpte240 => (0.212, 0.087),
    };
    [red, 1.0 - red - blue, blue]
}

/// The highest sample value of a format.
pub(crate) fn full_scale(format: &VideoFormat) -> f64 {
    256.0 - 256.0 / f64::from(1_u32 << format.pixels.bits())
}

/// Each component's extent, and its value at black.
fn levels(format: &VideoFormat) -> ([f64; 3], [f64; 3]) {
    let (luma, chroma, black) = match format.color.range {
        Range::Limited => (219.0, 224.0, 16.0),
        Range::Full => (full_scale(format), full_scale(format), 0.0),
    };
    match format.pixels.model() {
        ColorModel::Yuv => ([luma, chroma, chroma], [black, 128.0, 128.0]),
        ColorModel::Rgb | ColorModel::Gray => ([luma; 3], [black; 3]),
    }
}

/// From a format's sample values to R'G'B'.
pub(crate) fn decode(format: &VideoFormat) -> Affine {
    let (extent, black) = levels(format);
    let [red, green, blue] = luma_weights(format.color.matrix);
    let (from_v, from_u) = (2.0 * (1.0 - red), 2.0 * (1.0 - blue));
    let normalise = Affine::scale(
        extent.map(f64::recip),
        [0, 1, 2].map(|n| -black[n] / extent[n]),
    );
    normalise.then(match format.pixels.model() {
        ColorModel::Rgb => Affine::gain(1.0),
        ColorModel::Gray => Affine::linear([[1.0, 0.0, 0.0]; 3]),
        ColorModel::Yuv => Affine::linear([
            [1.0, 0.0, from_v],
            [1.0, -blue * from_u / green, -red * from_v / green],
            [1.0, from_u, 0.0],
        ]),
    })
}

/// From R'G'B' to a format's sample values.
pub(crate) fn encode(format: &VideoFormat) -> Affine {
    let (extent, black) = levels(format);
    let luma = luma_weights(format.color.matrix);
    let difference = |of: usize| {
        [0, 1, 2].map(|n| (f64::from(u8::from(n == of)) - luma[n]) / (2.0 * (1.0 - luma[of])))
    };
    let mix = match format.pixels.model() {
        ColorModel::Rgb => Affine::gain(1.0),
        ColorModel::Yuv | ColorModel::Gray => Affine::linear([luma, difference(2), difference(0)]),
    };
    mix.then(Affine::scale(extent, black))
}

/// The step through linear light that takes HDR or wide-gamut R'G'B' to SDR BT.709.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Light {
    pub transfer: Transfer,
    /// To BT.709 primaries, in linear light.
    pub gamut: Affine,
}

impl Light {
    /// `None` where the format is SDR BT.709 already.
    pub fn of(format: &VideoFormat) -> Option<Self> {
        let gamut = match format.color.primaries {
            Primaries::Bt709 if format.color.transfer == Transfer::Sdr => return None,
            Primaries::Bt709 => Affine::gain(1.0),
            Primaries::Bt2020 => Affine::linear([
                [1.6605, -0.5876, -0.0729],
                [-0.1246, 1.1329, -0.0083],
                [-0.0182, -0.1006, 1.1188],
            ]),
            Primaries::P3 => Affine::linear([
                [1.2249, -0.2249, 0.0],
                [-0.0421, 1.0421, 0.0],
                [-0.0196, -0.0786, 1.0982],
            ]),
        };
        Some(Self {
            transfer: format.color.transfer,
            gamut,
        })
    }

    /// The number by which the shaders and kernels know the transfer.
    pub fn code(light: Option<Self>) -> u32 {
        light.map_or(0, |light| match light.transfer {
            Transfer::Sdr => 1,
            Transfer::Pq => 2,
            Transfer::Hlg => 3,
        })
    }
}

/// A scene's background in a canvas's sample values, alpha last.
pub(crate) fn background([red, green, blue, alpha]: [u8; 4], canvas: &VideoFormat) -> [u8; 4] {
    let rgb = [red, green, blue].map(|value| f64::from(value) / 255.0);
    let [a, b, c] = encode(canvas).apply(rgb).map(|value| value.round() as u8);
    [
        a,
        b,
        c,
        if canvas.pixels.has_alpha() {
            alpha
        } else {
            255
        },
    ]
}
