//! Formats that the library cannot read or draw on, such as big-endian, bit-packed and tiled ones.
//!
//! Another format *stands in* for each: one that holds the same samples, laid out in a way that the
//! library knows. GStreamer's converter moves the samples between the two.

use gst_video::prelude::*;
use gst_video::{
    VideoConverter, VideoConverterConfig, VideoFormat, VideoFormatInfo, VideoFrameRef, VideoInfo,
};

use super::pixels::{COMMON_FORMATS, chroma_shift, color_model};

/// The index of alpha in GStreamer's description of a format.
const ALPHA: usize = 3;

/// The same pictures in the nearest format that loses nothing and is `usable`.
pub fn choose(info: &VideoInfo, usable: impl Fn(VideoFormat) -> bool) -> Option<VideoInfo> {
    let own = info.format_info();
    // Of equals, `min_by_key` takes the first. The common formats have the fastest loops.
    let format = COMMON_FORMATS
        .into_iter()
        .chain(VideoFormat::iter_raw())
        .map(VideoFormatInfo::from_format)
        .filter(|other| holds_all_of(other, &own) && usable(other.format()))
        .min_by_key(|other| {
            let resamples_chroma = chroma_shift(other) != chroma_shift(&own);
            (resamples_chroma, depth(other), other.has_alpha())
        })?
        .format();

    // With the same tags on both sides, the converter changes no value.
    VideoInfo::builder(format, info.width(), info.height())
        .interlace_mode(info.interlace_mode())
        .fps(info.fps())
        .par(info.par())
        .colorimetry(&info.colorimetry())
        .chroma_site(info.chroma_site())
        .build()
        .ok()
}

/// Whether pictures of the format `own` lose nothing in the format `other`.
fn holds_all_of(other: &VideoFormatInfo, own: &VideoFormatInfo) -> bool {
    let [other_across, other_down] = chroma_shift(other);
    let [own_across, own_down] = chroma_shift(own);
    color_model(other) == color_model(own)
        && depth(other) >= depth(own)
        && (other.has_alpha() || !own.has_alpha())
        && other_across <= own_across
        && other_down <= own_down
}

/// The bits of a format's deepest component.
pub fn depth(info: &VideoFormatInfo) -> u32 {
    // A palette counts as a component of 32 bits, but its colours have 8.
    if info.has_palette() {
        return 8;
    }
    info.depth().iter().copied().max().unwrap_or(0)
}

/// Moves pictures between a format and its stand-in.
pub struct Repacker {
    converter: VideoConverter,
    from: VideoInfo,
    to: VideoInfo,
}

impl Repacker {
    /// A `max_threads` of 0 stands for the number of cores.
    pub fn new(from: &VideoInfo, to: &VideoInfo, max_threads: u32) -> Result<Self, String> {
        let mut config = VideoConverterConfig::new();
        config.set_dither_method(gst_video::VideoDitherMethod::None);
        config.set_threads(max_threads);

        let converter = VideoConverter::new(from, to, Some(config)).map_err(|_| {
            let [from, to] = [from, to].map(VideoInfo::format);
            format!("GStreamer cannot convert {from} to {to}; ask for another format")
        })?;
        Ok(Self {
            converter,
            from: from.clone(),
            to: to.clone(),
        })
    }

    /// Fails if a buffer is too small for its format.
    pub fn repack(
        &mut self,
        source: &gst::BufferRef,
        target: &mut gst::BufferRef,
    ) -> Result<(), String> {
        let source = VideoFrameRef::from_buffer_ref_readable(source, &self.from)
            .map_err(|error| error.to_string())?;
        let mut target = VideoFrameRef::from_buffer_ref_writable(target, &self.to)
            .map_err(|error| error.to_string())?;
        self.converter.frame_ref(&source, &mut target);

        let alpha_bits = self.from.format_info().depth().get(ALPHA).copied();
        if alpha_bits == Some(2) && self.to.has_alpha() {
            stretch_2_bit_alpha(&mut target).map_err(|error| error.to_string())?;
        }
        Ok(())
    }
}

/// GStreamer leaves an alpha of two bits at the top of a deeper one, so that opaque becomes three
/// quarters. This spreads the four values over the whole range.
fn stretch_2_bit_alpha(
    frame: &mut VideoFrameRef<&mut gst::BufferRef>,
) -> Result<(), gst::glib::BoolError> {
    let bits = frame.info().comp_depth(ALPHA as u8);
    let third = (u16::MAX >> (16 - bits)) / 3;
    let step = frame.info().comp_pstride(ALPHA as u8) as usize;
    for pixel in frame.comp_data_mut(ALPHA as u32)?.chunks_mut(step) {
        if let Some(sample) = pixel.first_chunk_mut() {
            let level = (u16::from_le_bytes(*sample) >> (bits - 2)) & 3;
            *sample = (level * third).to_le_bytes();
        }
    }
    Ok(())
}

/// A buffer for one picture in a stand-in format.
pub fn new_buffer(stand_in: &VideoInfo) -> Result<gst::Buffer, String> {
    let size = stand_in.size();
    gst::Buffer::with_size(size)
        .map_err(|_| format!("there is no memory for a picture of {size} bytes"))
}
