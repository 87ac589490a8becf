//! Colour conversion, folded into the matrices that both renderers apply.
//!
//! Sample values are in 8-bit units here: a 10-bit 940 is 235. R'G'B' (red, green and blue before
//! the transfer curve is undone) runs from 0 to 1.

use std::array::from_fn;

use super::{Color, ColorModel, Matrix, Primaries, Range, Transfer, VideoFormat, hdr};

/// The column of an [`Affine`] that holds the constants.
const CONSTANT: usize = 3;

/// Weights that differ by less than this differ only by rounding.
const TOLERANCE: f64 = 1e-6;

/// Three outputs, each a weighted sum of three inputs plus a constant.
///
/// There is a row for each output: its three weights, then its constant.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Affine(pub [[f64; 4]; 3]);

impl Affine {
    /// The map that changes nothing.
    pub const IDENTITY: Self = Self::gain(1.0);

    /// Multiplies each input by its own gain, and adds its own offset.
    pub const fn scale(gain: [f64; 3], offset: [f64; 3]) -> Self {
        Self([
            [gain[0], 0.0, 0.0, offset[0]],
            [0.0, gain[1], 0.0, offset[1]],
            [0.0, 0.0, gain[2], offset[2]],
        ])
    }

    /// Multiplies every input by the same gain.
    pub const fn gain(gain: f64) -> Self {
        Self::scale([gain; 3], [0.0; 3])
    }

    /// A map without constants.
    fn linear(rows: [[f64; 3]; 3]) -> Self {
        Self(rows.map(|[first, second, third]| [first, second, third, 0.0]))
    }

    /// This map followed by `next`.
    pub fn then(self, next: Self) -> Self {
        let entry = |row: [f64; 4], column: usize| {
            let products = (0..3).map(|inner| row[inner] * self.0[inner][column]);
            let constant = if column == CONSTANT {
                row[CONSTANT]
            } else {
                0.0
            };
            products.sum::<f64>() + constant
        };
        Self(next.0.map(|row| from_fn(|column| entry(row, column))))
    }

    pub fn apply(self, [first, second, third]: [f64; 3]) -> [f64; 3] {
        self.0
            .map(|row| row[0] * first + row[1] * second + row[2] * third + row[CONSTANT])
    }

    /// The rows in single precision, as shaders and kernels take them.
    pub fn single(self) -> [[f32; 4]; 3] {
        self.0.map(|row| row.map(|value| value as f32))
    }

    /// Whether an output depends on an input.
    pub fn uses(self, output: usize, input: usize) -> bool {
        self.0[output][input].abs() > TOLERANCE
    }

    /// Whether an output is just the input of the same number.
    pub fn keeps(self, output: usize) -> bool {
        let mut pairs = self.0[output].into_iter().zip(Self::IDENTITY.0[output]);
        pairs.all(|(entry, identity)| (entry - identity).abs() < TOLERANCE)
    }
}

/// The weights of red, green and blue in luma.
fn luma_weights(matrix: Matrix) -> [f64; 3] {
    let weights = |red: f64, blue: f64| [red, 1.0 - red - blue, blue];
    match matrix {
        Matrix::Bt601 => weights(0.299, 0.114),
        Matrix::Bt709 => weights(0.2126, 0.0722),
        Matrix::Bt2020 => weights(0.2627, 0.0593),
        Matrix::Smpte240 => weights(0.212, 0.087),
        Matrix::YCgCo => weights(0.25, 0.25),
    }
}

/// The highest sample value of a format: 255 at 8 bits, and 255.75 at 10.
pub(crate) fn full_scale(format: &VideoFormat) -> f64 {
    256.0 - 256.0 / f64::from(1_u32 << format.pixels.bits())
}

/// The sample values that a format uses, for each of its three components.
struct Levels {
    /// The distance from the lowest value to the highest.
    extent: [f64; 3],
    /// The values of a black pixel.
    black: [f64; 3],
}

impl Levels {
    /// The value of a colour difference of zero.
    const NEUTRAL: f64 = 128.0;

    /// Luma runs from 16 to 235, and chroma from 16 to 240.
    const LIMITED_YUV: Self = Self {
        extent: [219.0, 224.0, 224.0],
        black: [16.0, Self::NEUTRAL, Self::NEUTRAL],
    };

    fn of(format: &VideoFormat) -> Self {
        let yuv = match format.color.range {
            // H.273 makes YCgCo from red, green and blue that have the levels of luma.
            Range::Limited if format.color.matrix == Matrix::YCgCo => Self {
                extent: [Self::LIMITED_YUV.extent[0]; 3],
                ..Self::LIMITED_YUV
            },
            Range::Limited => Self::LIMITED_YUV,
            Range::Full => Self {
                extent: [full_scale(format); 3],
                black: [0.0, Self::NEUTRAL, Self::NEUTRAL],
            },
        };
        match format.pixels.model() {
            ColorModel::Yuv => yuv,
            // Every component has the levels of luma.
            ColorModel::Rgb | ColorModel::Gray => Self {
                extent: [yuv.extent[0]; 3],
                black: [yuv.black[0]; 3],
            },
        }
    }
}

/// From a format's sample values to R'G'B'.
pub(crate) fn decode(format: &VideoFormat) -> Affine {
    // This puts luma in 0..1, and the colour differences in -0.5..0.5.
    let Levels { extent, black } = Levels::of(format);
    let offset = from_fn(|component| -black[component] / extent[component]);
    let normalise = Affine::scale(extent.map(f64::recip), offset);

    let to_rgb = match format.pixels.model() {
        ColorModel::Rgb => Affine::IDENTITY,
        ColorModel::Gray => Affine::linear([[1.0, 0.0, 0.0]; 3]),
        ColorModel::Yuv if format.color.matrix == Matrix::YCgCo => {
            Affine::linear([[1.0, -1.0, 1.0], [1.0, 1.0, 0.0], [1.0, -1.0, -1.0]])
        }
        ColorModel::Yuv => {
            let [red, green, blue] = luma_weights(format.color.matrix);
            let v_to_red = 2.0 * (1.0 - red);
            let u_to_blue = 2.0 * (1.0 - blue);
            Affine::linear([
                [1.0, 0.0, v_to_red],
                // Green is what is left of luma once red and blue are taken out.
                [1.0, -blue * u_to_blue / green, -red * v_to_red / green],
                [1.0, u_to_blue, 0.0],
            ])
        }
    };
    normalise.then(to_rgb)
}

/// From R'G'B' to a format's sample values.
pub(crate) fn encode(format: &VideoFormat) -> Affine {
    const RED: usize = 0;
    const BLUE: usize = 2;

    let luma = luma_weights(format.color.matrix);
    // A colour difference is one primary less luma, scaled to run from -0.5 to 0.5.
    let difference = |primary: usize| {
        let alone = Affine::IDENTITY.0[primary];
        from_fn(|input| (alone[input] - luma[input]) / (2.0 * (1.0 - luma[primary])))
    };
    let from_rgb = match format.pixels.model() {
        ColorModel::Rgb => Affine::IDENTITY,
        ColorModel::Yuv if format.color.matrix == Matrix::YCgCo => {
            Affine::linear([luma, [-0.25, 0.5, -0.25], [0.5, 0.0, -0.5]])
        }
        ColorModel::Yuv | ColorModel::Gray => {
            Affine::linear([luma, difference(BLUE), difference(RED)])
        }
    };

    let Levels { extent, black } = Levels::of(format);
    from_rgb.then(Affine::scale(extent, black))
}

/// From linear light in these primaries to BT.709's.
fn to_bt709(primaries: Primaries) -> Affine {
    match primaries {
        Primaries::Bt709 => Affine::IDENTITY,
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
    }
}

/// The reverse of [`to_bt709`].
fn from_bt709(primaries: Primaries) -> Affine {
    match primaries {
        Primaries::Bt709 => Affine::IDENTITY,
        Primaries::Bt2020 => Affine::linear([
            [0.6274, 0.3293, 0.0433],
            [0.0691, 0.9195, 0.0114],
            [0.0164, 0.0880, 0.8956],
        ]),
        Primaries::P3 => Affine::linear([
            [0.8225, 0.1775, 0.0],
            [0.0332, 0.9668, 0.0],
            [0.0171, 0.0724, 0.9105],
        ]),
    }
}

/// The step through linear light that takes a picture's R'G'B' to another transfer or gamut.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Light {
    pub transfer: Transfer,
    /// To the result's primaries, in linear light.
    pub gamut: Affine,
    /// The result's transfer.
    pub target: Transfer,
}

impl Light {
    /// To SDR BT.709. `None` where the format is that already.
    pub fn of(format: &VideoFormat) -> Option<Self> {
        Self::between(format.color, Transfer::Sdr, Primaries::Bt709)
    }

    /// To a canvas's light. `None` where the format has that already.
    pub fn onto(format: &VideoFormat, canvas: &VideoFormat) -> Option<Self> {
        Self::between(format.color, canvas.color.transfer, canvas.color.primaries)
    }

    fn between(color: Color, target: Transfer, primaries: Primaries) -> Option<Self> {
        let is_unchanged = color.transfer == target && color.primaries == primaries;
        (!is_unchanged).then(|| Self {
            transfer: color.transfer,
            gamut: to_bt709(color.primaries).then(from_bt709(primaries)),
            target,
        })
    }

    /// The number by which the shaders and kernels know the transfer: see the `TRANSFER_*`
    /// constants of `shaders/light.wgsl`.
    pub fn code(light: Option<Self>) -> u32 {
        light.map_or(0, |light| Self::code_of(light.transfer))
    }

    /// As [`code`](Self::code), for a transfer that light is converted from or to.
    pub fn code_of(transfer: Transfer) -> u32 {
        match transfer {
            Transfer::Sdr => 1,
            Transfer::Pq => 2,
            Transfer::Hlg => 3,
        }
    }
}

/// A scene's background in a canvas's values, with as many bits as that has, alpha last.
pub(crate) fn background([red, green, blue, alpha]: [u8; 4], canvas: &VideoFormat) -> [u16; 4] {
    let pixels = canvas.pixels;
    let max_value = f64::from(pixels.max_value());
    let mut rgb = [red, green, blue].map(|value| f64::from(value) / 255.0);
    if Light::of(canvas).is_some() {
        let light = rgb.map(|signal| signal.powf(hdr::SDR_GAMMA));
        let light = from_bt709(canvas.color.primaries).apply(light);
        rgb = hdr::to_signals(light, canvas.color.transfer);
    }
    let to_values = encode(canvas).then(Affine::gain(pixels.steps_per_8_bit_step()));
    let [first, second, third] = to_values.apply(rgb);
    let alpha = if pixels.has_alpha() {
        f64::from(alpha) / 255.0 * max_value
    } else {
        max_value
    };
    [first, second, third, alpha].map(|value| value.round().min(max_value) as u16)
}
