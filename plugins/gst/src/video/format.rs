//! What caps and tags say about a stream's pictures.

use gst_video::{
    VideoChromaSite, VideoColorMatrix, VideoColorPrimaries, VideoColorRange, VideoInfo,
    VideoTransferFunction,
};
use syncview::Size;
use syncview::frame::{
    Matrix, Orientation, PixelFormat, Primaries, Range, Siting, Transfer, VideoFormat,
};
use syncview::render::can_draw_on;

use super::pixels::{pixel_format, rounded_pixel_format};
use super::stand_in;

/// What a pad's buffers hold, in GStreamer's terms and in the library's.
#[derive(Debug, Clone, PartialEq)]
pub struct StreamFormat {
    pub info: VideoInfo,
    /// What the library reads or draws on in place of the buffers, if it cannot use those.
    pub stand_in: Option<VideoInfo>,
    /// That of the stand-in, if there is one.
    pub format: VideoFormat,
}

impl StreamFormat {
    /// An input's format. `None` if there is no way to read such pixels.
    pub fn new(info: VideoInfo, orientation: Orientation) -> Option<Self> {
        Self::with_pixels(info, orientation, pixel_format)
    }

    /// An output's format. `None` if there is no way to draw such pixels.
    pub fn for_output(info: VideoInfo) -> Option<Self> {
        // Repacking cuts off the bits that the output lacks, so the renderer has to round to that.
        let bits = stand_in::depth(&info.format_info());
        let drawable = |format| rounded_pixel_format(format, bits).filter(|&it| can_draw_on(it));
        Self::with_pixels(info, Orientation::Upright, drawable)
    }

    /// `usable_pixels` gives a format in the library's terms, if that can do what is wanted of it.
    fn with_pixels(
        info: VideoInfo,
        orientation: Orientation,
        usable_pixels: impl Fn(gst_video::VideoFormat) -> Option<PixelFormat>,
    ) -> Option<Self> {
        let is_usable = |format| usable_pixels(format).is_some();
        let stand_in = if is_usable(info.format()) {
            None
        } else {
            Some(stand_in::choose(&info, is_usable)?)
        };
        let pixels = usable_pixels(stand_in.as_ref().unwrap_or(&info).format())?;

        let mut format = VideoFormat::new(Size::new(info.width(), info.height()), pixels);
        format.orientation = orientation;
        copy_color(&info, &mut format);

        let aspect = info.par();
        if aspect.numer() > 0 {
            format.pixel_aspect = f64::from(aspect.numer()) / f64::from(aspect.denom());
        }
        Some(Self {
            info,
            stand_in,
            format,
        })
    }
}

/// Where the caps give no matrix or range, `format` keeps the usual one for its size and pixels.
fn copy_color(info: &VideoInfo, format: &mut VideoFormat) {
    let colorimetry = info.colorimetry();
    let color = &mut format.color;
    color.matrix = match colorimetry.matrix() {
        VideoColorMatrix::Bt709 => Matrix::Bt709,
        VideoColorMatrix::Bt601 | VideoColorMatrix::Fcc => Matrix::Bt601,
        VideoColorMatrix::Bt2020 => Matrix::Bt2020,
        VideoColorMatrix::Smpte240m => Matrix::Smpte240,
        _ => color.matrix,
    };
    color.range = match colorimetry.range() {
        VideoColorRange::Range0_255 => Range::Full,
        VideoColorRange::Range16_235 => Range::Limited,
        _ => color.range,
    };
    color.transfer = match colorimetry.transfer() {
        VideoTransferFunction::Smpte2084 => Transfer::Pq,
        VideoTransferFunction::AribStdB67 => Transfer::Hlg,
        _ => Transfer::Sdr,
    };
    color.primaries = match colorimetry.primaries() {
        VideoColorPrimaries::Bt2020 => Primaries::Bt2020,
        VideoColorPrimaries::Smpteeg432 => Primaries::P3,
        _ => Primaries::Bt709,
    };
    color.siting = match info.chroma_site() {
        site if site.contains(VideoChromaSite::COSITED) => Siting::TopLeft,
        site if site.contains(VideoChromaSite::NONE) => Siting::Center,
        _ => Siting::Left,
    };
}

/// What the `image-orientation` tag says, if it is among these tags.
pub fn orientation_from_tags(tags: &gst::TagListRef) -> Option<Orientation> {
    let tag = tags.get::<gst::tags::ImageOrientation>()?;
    // In these names the flip comes before the turn.
    Some(match tag.get() {
        "rotate-90" => Orientation::Rotate90,
        "rotate-180" => Orientation::Rotate180,
        "rotate-270" => Orientation::Rotate270,
        "flip-rotate-0" => Orientation::FlipHorizontal,
        "flip-rotate-90" => Orientation::Transverse,
        "flip-rotate-180" => Orientation::FlipVertical,
        "flip-rotate-270" => Orientation::Transpose,
        _ => Orientation::Upright,
    })
}
