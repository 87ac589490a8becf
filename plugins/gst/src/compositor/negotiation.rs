//! Choosing the output's caps.

use gst::Fraction;
use gst_video::{VideoChromaSite, VideoColorimetry, VideoFormat, VideoFormatInfo, VideoInfo};
use syncview::Size;
use syncview::frame::{Primaries, Transfer};

use super::inputs::PadSnapshot;
use super::placement;
use super::settings::Settings;
use crate::cuda;
use crate::video::{self, COMMON_FORMATS, StreamFormat, chroma_shift, stand_in};

/// The size where no pad has caps, which only `force-live` allows.
const FALLBACK_SIZE: Size = Size::new(320, 240);
/// The frames a second where no pad has a rate.
const FALLBACK_FPS: i32 = 25;
/// Video that is no higher than this is standard definition, and BT.601 by default.
const MAX_SD_HEIGHT: u32 = 576;

/// Raw video in these formats, at any size that can be drawn.
pub fn video_caps(formats: impl IntoIterator<Item = VideoFormat>) -> gst::Caps {
    let sides = 1..=Size::LONGEST_SIDE as i32;
    gst_video::VideoCapsBuilder::new()
        .format_list(formats)
        .width_range(sides.clone())
        .height_range(sides)
        .build()
}

/// All that the element can give.
pub fn output_caps() -> gst::Caps {
    let mut caps = video_caps(video::output_formats());
    let on_device = cuda::in_cuda_memory(video_caps(cuda::ALLOCATABLE_FORMATS));
    caps.make_mut().append(on_device);
    caps
}

/// Those of the allowed caps that are of the preferred memory, or else those of the other.
pub fn in_one_memory(allowed: &gst::Caps, prefers_cuda: bool) -> gst::Caps {
    let on_host = gst::Caps::new_empty_simple("video/x-raw");
    let preferred = if prefers_cuda {
        cuda::in_cuda_memory(on_host)
    } else {
        on_host
    };
    let caps = allowed.intersect_with_mode(&preferred, gst::CapsIntersectMode::First);
    if caps.is_empty() {
        allowed.clone()
    } else {
        caps
    }
}

/// What these caps describe, if it can be drawn. Only SDR can.
pub fn drawable_format(caps: &gst::Caps) -> Option<StreamFormat> {
    let info = VideoInfo::from_caps(caps).ok()?;
    let output = StreamFormat::for_output(info)?;
    (output.format.color.transfer == Transfer::Sdr).then_some(output)
}

fn square_pixels() -> Fraction {
    Fraction::new(1, 1)
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct YuvTags {
    colorimetry: VideoColorimetry,
    chroma_site: VideoChromaSite,
}

impl YuvTags {
    /// An input's tags, if the output can have them too.
    fn of(input: &StreamFormat) -> Option<Self> {
        let color = input.format.color;
        let is_plain = color.transfer == Transfer::Sdr && color.primaries == Primaries::Bt709;
        (input.info.is_yuv() && is_plain).then(|| Self {
            colorimetry: input.info.colorimetry(),
            chroma_site: input.info.chroma_site(),
        })
    }
}

/// The output that the pads call for. Whenever it changes, the output is negotiated again.
#[derive(Debug, Clone, PartialEq)]
pub struct PreferredOutput {
    /// In square pixels.
    size: Option<Size>,
    pub framerate: Option<Fraction>,
    /// The best first.
    formats: [VideoFormat; 2],
    yuv_tags: Option<YuvTags>,
}

impl PreferredOutput {
    pub fn new(pads: &[PadSnapshot], settings: &Settings) -> Self {
        let main_input = main_input(pads);
        Self {
            size: placement::natural_size(pads, settings, square_pixels()),
            framerate: preferred_framerate(pads, settings.pairing.lead),
            formats: main_input.map_or([VideoFormat::I420; 2], |input| {
                preferred_formats(&input.info, pads)
            }),
            yuv_tags: main_input.and_then(YuvTags::of),
        }
    }

    /// The closest caps among those that downstream allows.
    pub fn fixate(
        &self,
        allowed: gst::Caps,
        pads: &[PadSnapshot],
        settings: &Settings,
    ) -> gst::Caps {
        let mut caps = self.narrow_formats(allowed);
        caps.truncate();
        let Some(fields) = caps.make_mut().structure_mut(0) else {
            return caps;
        };

        // The size depends on the shape of the pixels, so that comes first.
        let pixel_aspect = fixate_pixel_aspect(fields);
        let size = placement::natural_size(pads, settings, pixel_aspect).unwrap_or(FALLBACK_SIZE);
        fields.fixate_field_nearest_int("width", size.width.min(Size::LONGEST_SIDE) as i32);
        fields.fixate_field_nearest_int("height", size.height.min(Size::LONGEST_SIDE) as i32);

        let framerate = self.framerate.unwrap_or(Fraction::new(FALLBACK_FPS, 1));
        fields.fixate_field_nearest_fraction("framerate", framerate);

        fields.fixate_field("format");
        if has_yuv_format(fields) {
            self.fixate_yuv_tags(fields, size);
        }
        prefer_string(fields, "interlace-mode", "progressive");

        caps.fixate();
        caps
    }

    /// Those of the allowed caps that have a preferred format, or else a common one, or else all.
    fn narrow_formats(&self, allowed: gst::Caps) -> gst::Caps {
        let choices = [&self.formats[..1], &self.formats[1..], &COMMON_FORMATS];
        for formats in choices {
            let preferred = cuda::in_either_memory(video_caps(formats.iter().copied()));
            let caps = allowed.intersect_with_mode(&preferred, gst::CapsIntersectMode::First);
            if !caps.is_empty() {
                return caps;
            }
        }
        allowed
    }

    fn fixate_yuv_tags(&self, fields: &mut gst::StructureRef, size: Size) {
        match self.yuv_tags {
            Some(tags) => {
                prefer_string(fields, "colorimetry", &tags.colorimetry.to_string());
                if !tags.chroma_site.is_empty() {
                    prefer_string(fields, "chroma-site", &tags.chroma_site.to_str());
                }
            }
            // Left to itself, GStreamer would take a large output for BT.2020.
            None if size.height > MAX_SD_HEIGHT => prefer_string(fields, "colorimetry", "bt709"),
            None => {}
        }
    }
}

/// The input that decides the output's format.
///
/// One with alpha wins, then the format in which the inputs have the most data, then the lowest
/// pad.
fn main_input(pads: &[PadSnapshot]) -> Option<&StreamFormat> {
    let inputs = || pads.iter().filter_map(|pad| pad.format.as_deref());
    let bytes_in = |format: VideoFormat| -> usize {
        let alike = inputs().filter(|input| input.info.format() == format);
        alike.map(|input| input.info.size()).sum()
    };
    // Of equals, `max_by_key` takes the last.
    inputs()
        .rev()
        .max_by_key(|input| (input.info.has_alpha(), bytes_in(input.info.format())))
}

/// The leading pad's rate, or else the highest.
fn preferred_framerate(pads: &[PadSnapshot], lead: Option<u32>) -> Option<Fraction> {
    let framerate = |pad: &PadSnapshot| {
        let framerate = pad.format.as_ref()?.info.fps();
        (framerate.numer() > 0).then_some(framerate)
    };
    let leading_pad = pads.iter().find(|pad| Some(pad.number) == lead);
    leading_pad
        .and_then(framerate)
        .or_else(|| pads.iter().filter_map(framerate).max())
}

/// The main input's own format, as in `compositor`, and then the nearest common one.
///
/// Its own is passed over if that would spoil the colours of other inputs, or of its own palette.
fn preferred_formats(main_input: &VideoInfo, pads: &[PadSnapshot]) -> [VideoFormat; 2] {
    let mut inputs = pads.iter().filter_map(|pad| pad.format.as_deref());
    let all_are_alike = inputs.all(|input| input.info.format() == main_input.format());
    let own = main_input.format_info();
    let has_few_colors = own.is_gray() || stand_in::depth(&own) < 8;

    let common = nearest_common_format(main_input);
    if own.has_palette() || (has_few_colors && !all_are_alike) {
        [common; 2]
    } else {
        [main_input.format(), common]
    }
}

/// The common format that loses least of an input's.
fn nearest_common_format(info: &VideoInfo) -> VideoFormat {
    let [across, down] = chroma_shift(&info.format_info());
    match info.format() {
        format if COMMON_FORMATS.contains(&format) => format,
        _ if info.has_alpha() => VideoFormat::Bgra,
        _ if info.is_rgb() => VideoFormat::Bgrx,
        _ if info.is_gray() || down > 0 => VideoFormat::I420,
        _ if across > 0 => VideoFormat::Y42b,
        _ => VideoFormat::Y444,
    }
}

/// Makes the pixels as square as downstream allows, and returns their shape.
fn fixate_pixel_aspect(fields: &mut gst::StructureRef) -> Fraction {
    const FIELD: &str = "pixel-aspect-ratio";
    if fields.has_field(FIELD) {
        fields.fixate_field_nearest_fraction(FIELD, square_pixels());
    } else {
        fields.set(FIELD, square_pixels());
    }
    fields.get(FIELD).unwrap_or(square_pixels())
}

fn has_yuv_format(fields: &gst::StructureRef) -> bool {
    let Ok(name) = fields.get::<&str>("format") else {
        return false;
    };
    VideoFormatInfo::from_format(VideoFormat::from_string(name)).is_yuv()
}

/// Gives a field this value, unless downstream rules that out.
fn prefer_string(fields: &mut gst::StructureRef, name: &str, value: &str) {
    if fields.has_field(name) {
        fields.fixate_field_str(name, value);
    } else {
        fields.set(name, value);
    }
}
