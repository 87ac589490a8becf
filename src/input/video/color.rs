//! What FFmpeg's tags say of a frame's colours.

use ffmpeg_next::frame;

use crate::Size;
use crate::ffmpeg::ffi::{
    AVChromaLocation, AVColorPrimaries, AVColorRange, AVColorSpace, AVColorTransferCharacteristic,
};
use crate::ffmpeg::{fields, pixel_format};
use crate::frame::{Color, ColorModel, Matrix, Primaries, Range, Siting, Transfer};

/// What will be wrong with a frame as the library reads it, if anything. It completes a sentence
/// that begins with the input's name.
pub(super) fn inexactness(frame: &frame::Video, model: ColorModel) -> Option<String> {
    // A frame keeps grey floats as they are.
    if pixel_format::is_floating_point(frame) && model != ColorModel::Gray {
        let fault = "has floating-point samples, which are clipped to 0..1 and rounded to 16 bits; \
                     save other values as an .npy array";
        return Some(fault.to_owned());
    }

    let tags = fields::of_frame(frame);
    let has_rule = match tags.colorspace {
        AVColorSpace::AVCOL_SPC_CHROMA_DERIVED_NCL => matches!(
            tags.color_primaries,
            AVColorPrimaries::AVCOL_PRI_BT709 | AVColorPrimaries::AVCOL_PRI_BT2020
        ),
        // Converters leave this tag on the YUV that they have made from RGB.
        AVColorSpace::AVCOL_SPC_RGB
        | AVColorSpace::AVCOL_SPC_UNSPECIFIED
        | AVColorSpace::AVCOL_SPC_RESERVED => true,
        AVColorSpace::AVCOL_SPC_BT2020_CL => false,
        stated => matrix_of(stated).is_some(),
    };
    if has_rule || model != ColorModel::Yuv {
        return None;
    }
    let name = frame.color_space().name().unwrap_or("unknown");
    Some(format!(
        "has the colour matrix {name}, which is not supported, so its colours are shown wrongly; \
         convert it with FFmpeg's zscale filter"
    ))
}

/// The library's matrix for one of FFmpeg's, or the nearest to it.
fn matrix_of(stated: AVColorSpace) -> Option<Matrix> {
    Some(match stated {
        AVColorSpace::AVCOL_SPC_BT709 => Matrix::Bt709,
        AVColorSpace::AVCOL_SPC_BT470BG
        | AVColorSpace::AVCOL_SPC_SMPTE170M
        | AVColorSpace::AVCOL_SPC_FCC => Matrix::Bt601,
        AVColorSpace::AVCOL_SPC_BT2020_NCL | AVColorSpace::AVCOL_SPC_BT2020_CL => Matrix::Bt2020,
        AVColorSpace::AVCOL_SPC_SMPTE240M => Matrix::Smpte240,
        AVColorSpace::AVCOL_SPC_YCGCO => Matrix::YCgCo,
        _ => return None,
    })
}

/// What the frame's tags say of its colours, with the usual guesses for what they leave out.
pub(super) fn color_of(frame: &frame::Video, model: ColorModel, size: Size) -> Color {
    let tags = fields::of_frame(frame);
    let mut color = Color::untagged(model, size);

    color.transfer = match tags.color_trc {
        AVColorTransferCharacteristic::AVCOL_TRC_SMPTE2084 => Transfer::Pq,
        AVColorTransferCharacteristic::AVCOL_TRC_ARIB_STD_B67 => Transfer::Hlg,
        _ => Transfer::Sdr,
    };
    let is_hdr = color.transfer != Transfer::Sdr;
    color.primaries = match tags.color_primaries {
        AVColorPrimaries::AVCOL_PRI_BT2020 => Primaries::Bt2020,
        AVColorPrimaries::AVCOL_PRI_UNSPECIFIED if is_hdr => Primaries::Bt2020,
        AVColorPrimaries::AVCOL_PRI_SMPTE432 => Primaries::P3,
        _ => Primaries::Bt709,
    };
    let follows_primaries = tags.colorspace == AVColorSpace::AVCOL_SPC_CHROMA_DERIVED_NCL;
    color.matrix = match matrix_of(tags.colorspace) {
        Some(matrix) => matrix,
        None if color.primaries == Primaries::Bt2020 => Matrix::Bt2020,
        None if follows_primaries => Matrix::Bt709,
        None => color.matrix,
    };
    color.range = match tags.color_range {
        _ if model == ColorModel::Rgb => Range::Full,
        AVColorRange::AVCOL_RANGE_JPEG => Range::Full,
        AVColorRange::AVCOL_RANGE_MPEG => Range::Limited,
        // These formats are FFmpeg's older way of saying full range.
        _ if pixel_format::name_on_host(frame).starts_with("yuvj") => Range::Full,
        _ => color.range,
    };
    color.siting = match tags.chroma_location {
        AVChromaLocation::AVCHROMA_LOC_CENTER => Siting::Center,
        AVChromaLocation::AVCHROMA_LOC_TOPLEFT => Siting::TopLeft,
        _ => Siting::Left,
    };
    color
}
