//! What sample values mean.

use super::ColorModel;
use crate::Size;
use crate::choice::named_choices;

/// The width of 720p, the smallest size of high definition.
const MIN_HD_WIDTH: u32 = 1280;
/// The height of PAL, the largest size of standard definition.
const MAX_SD_HEIGHT: u32 = 576;

/// The weights that turn RGB into luma and colour differences.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Matrix {
    /// Standard definition and JPEG.
    Bt601,
    /// High definition.
    Bt709,
    /// Ultra high definition, non-constant luminance.
    Bt2020,
    /// Early high definition.
    Smpte240,
    /// Luma, green and orange differences, as some screen recorders write.
    YCgCo,
}

named_choices!(Matrix, "colour matrix", {
    "bt601" => Matrix::Bt601,
    "bt709" => Matrix::Bt709,
    "bt2020" => Matrix::Bt2020,
    "smpte240" => Matrix::Smpte240,
    "ycgco" => Matrix::YCgCo,
});

/// Which sample values stand for black and white.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Range {
    /// 16 and 235, at 8 bits.
    Limited,
    /// The lowest and the highest.
    Full,
}

named_choices!(Range, "range of values", {
    "limited" => Range::Limited,
    "full" => Range::Full,
});

/// How sample values stand for light.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Transfer {
    /// Any of the ordinary curves, which are shown as they are.
    Sdr,
    /// SMPTE ST 2084, as in HDR10.
    Pq,
    /// Hybrid log-gamma, as phones record.
    Hlg,
}

named_choices!(Transfer, "transfer", {
    "sdr" => Transfer::Sdr,
    "pq" => Transfer::Pq,
    "hlg" => Transfer::Hlg,
});

/// Which red, green and blue are meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Primaries {
    /// BT.709 and sRGB. The standard-definition primaries are close enough to count as these.
    Bt709,
    /// BT.2020 and BT.2100.
    Bt2020,
    /// Display P3.
    P3,
}

named_choices!(Primaries, "set of primaries", {
    "bt709" => Primaries::Bt709,
    "bt2020" => Primaries::Bt2020,
    "p3" => Primaries::P3,
});

/// Where a subsampled chroma sample sits among the pixels that share it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Siting {
    /// On the left column, midway down: most video.
    Left,
    /// In the middle: JPEG.
    Center,
    /// On the top left pixel: BT.2020.
    TopLeft,
}

impl Siting {
    /// How far a sample's centre is from the start of the `pitch` pixels that share it. The axis
    /// is 0 across and 1 down.
    pub(crate) fn sample_centre(self, pitch: u32, axis: usize) -> f64 {
        let is_on_first_pixel = self == Self::TopLeft || (self == Self::Left && axis == 0);
        if is_on_first_pixel {
            0.5
        } else {
            f64::from(pitch) / 2.0
        }
    }
}

/// The meaning of a picture's sample values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Color {
    /// Ignored unless the model is YUV.
    pub matrix: Matrix,
    /// Which values are black and white.
    pub range: Range,
    /// How values stand for light.
    pub transfer: Transfer,
    /// Which red, green and blue are meant.
    pub primaries: Primaries,
    /// Where subsampled chroma sits.
    pub siting: Siting,
}

impl Color {
    /// What a picture without tags is taken to be.
    ///
    /// YUV is limited-range BT.709 if it is at least 1280 wide or more than 576 high, else BT.601.
    /// RGB and grey are full-range.
    pub fn untagged(model: ColorModel, size: Size) -> Self {
        let is_high_definition = size.width >= MIN_HD_WIDTH || size.height > MAX_SD_HEIGHT;
        let matrix = if is_high_definition {
            Matrix::Bt709
        } else {
            Matrix::Bt601
        };
        let range = match model {
            ColorModel::Yuv => Range::Limited,
            ColorModel::Rgb | ColorModel::Gray => Range::Full,
        };
        Self {
            matrix,
            range,
            transfer: Transfer::Sdr,
            primaries: Primaries::Bt709,
            siting: Siting::Left,
        }
    }
}
