//! The library's frames as FFmpeg's, for a filter to take, and the tags of what comes of them.

use ffmpeg_next::{Rational, frame};

use super::ffi::{
    self, AVChromaLocation, AVColorPrimaries, AVColorRange, AVColorSpace,
    AVColorTransferCharacteristic,
};
use super::{AvError, check, pixel_format};
use crate::frame::{
    ColorModel, Matrix, Primaries, Range, Siting, Transfer, VideoFormat, VideoFrame,
};

/// A copy of a frame that is in host memory, as it is stored, and with its tags.
pub(crate) fn copy_of(picture: &VideoFrame) -> Result<frame::Video, AvError> {
    let format = picture.format();
    let pixel = pixel_format::id_of(format).ok_or(AvError::InvalidData)?;

    let mut copy = frame::Video::empty();
    // SAFETY: the wrapper always holds a frame, and nothing else has this one.
    let fields = unsafe { &mut *copy.as_mut_ptr() };
    fields.width = format.size.width as i32;
    fields.height = format.size.height as i32;
    fields.format = pixel as i32;
    fields.sample_aspect_ratio = Rational::from(format.pixel_aspect).into();
    set_color_tags(fields, format);
    // SAFETY: the frame has a size and a format, and no buffer yet.
    check(unsafe { ffi::av_frame_get_buffer(fields, 0) })?;

    let values = picture.floats().unwrap_or(picture);
    for (index, plane) in values.planes().enumerate() {
        let (row_bytes, rows) = values.format().pixels.plane_shape(index, format.size);
        let stride = fields.linesize[index] as usize;
        assert!(row_bytes <= stride);
        // SAFETY: the copy has the picture's size and layout, so this plane has that many rows.
        let target = unsafe { std::slice::from_raw_parts_mut(fields.data[index], stride * rows) };
        for (to, from) in target
            .chunks_mut(stride)
            .zip(plane.data.chunks(plane.stride))
        {
            to[..row_bytes].copy_from_slice(&from[..row_bytes]);
        }
    }
    Ok(copy)
}

/// Fills in the tags that filters have left out of a frame that they made from one of `input`.
pub(crate) fn complete_tags(output: &mut frame::Video, input: &VideoFormat) {
    // SAFETY: the frame is valid, and borrowed exclusively.
    let fields = unsafe { &mut *output.as_mut_ptr() };
    // Some filters, such as `hstack`, pass on no tag at all. Every input states its transfer.
    if fields.color_trc == AVColorTransferCharacteristic::AVCOL_TRC_UNSPECIFIED {
        let own_range = fields.color_range;
        set_color_tags(fields, input);
        if own_range != AVColorRange::AVCOL_RANGE_UNSPECIFIED {
            fields.color_range = own_range;
        }
    }
    // FFmpeg makes YUV of RGB by this matrix, whatever the size, and does not say so.
    if matches!(
        fields.colorspace,
        AVColorSpace::AVCOL_SPC_UNSPECIFIED | AVColorSpace::AVCOL_SPC_RGB
    ) {
        fields.colorspace = AVColorSpace::AVCOL_SPC_SMPTE170M;
    }
}

fn set_color_tags(fields: &mut ffi::AVFrame, format: &VideoFormat) {
    let color = format.color;
    fields.colorspace = match (format.pixels.model(), color.matrix) {
        (ColorModel::Rgb, _) => AVColorSpace::AVCOL_SPC_RGB,
        (ColorModel::Gray, _) => AVColorSpace::AVCOL_SPC_UNSPECIFIED,
        (_, Matrix::Bt601) => AVColorSpace::AVCOL_SPC_SMPTE170M,
        (_, Matrix::Bt709) => AVColorSpace::AVCOL_SPC_BT709,
        (_, Matrix::Bt2020) => AVColorSpace::AVCOL_SPC_BT2020_NCL,
        (_, Matrix::Smpte240) => AVColorSpace::AVCOL_SPC_SMPTE240M,
        (_, Matrix::YCgCo) => AVColorSpace::AVCOL_SPC_YCGCO,
    };
    fields.color_range = match color.range {
        Range::Limited => AVColorRange::AVCOL_RANGE_MPEG,
        Range::Full => AVColorRange::AVCOL_RANGE_JPEG,
    };
    fields.color_trc = match color.transfer {
        Transfer::Sdr => AVColorTransferCharacteristic::AVCOL_TRC_BT709,
        Transfer::Pq => AVColorTransferCharacteristic::AVCOL_TRC_SMPTE2084,
        Transfer::Hlg => AVColorTransferCharacteristic::AVCOL_TRC_ARIB_STD_B67,
    };
    fields.color_primaries = match color.primaries {
        Primaries::Bt709 => AVColorPrimaries::AVCOL_PRI_BT709,
        Primaries::Bt2020 => AVColorPrimaries::AVCOL_PRI_BT2020,
        Primaries::P3 => AVColorPrimaries::AVCOL_PRI_SMPTE432,
    };
    fields.chroma_location = match color.siting {
        Siting::Left => AVChromaLocation::AVCHROMA_LOC_LEFT,
        Siting::Center => AVChromaLocation::AVCHROMA_LOC_CENTER,
        Siting::TopLeft => AVChromaLocation::AVCHROMA_LOC_TOPLEFT,
    };
}
