//! The output's caps and buffers.

use gst::prelude::*;
use gst_video::{VideoColorimetry, VideoFormat, VideoInfo};
use syncview::Size;
use syncview::frame::{Primaries, Transfer};

use super::inputs::Source;
use super::placement;
use super::settings::Settings;
use crate::video::Stream;

pub const FORMATS: [VideoFormat; 15] = {
    use VideoFormat::*;
    [
        I420, Nv12, Bgra, Bgrx, Rgba, Rgbx, Argb, Xrgb, Abgr, Xbgr, Ayuv, Yv12, Nv21, Y42b, Y444,
    ]
};

/// The size where nothing but `force-live` gives the output one.
const FALLBACK_SIZE: Size = Size::new(320, 240);

pub fn caps(formats: impl IntoIterator<Item = VideoFormat>) -> gst::Caps {
    let sides = 1..=Size::LONGEST_SIDE as i32;
    gst_video::VideoCapsBuilder::new()
        .format_list(formats)
        .width_range(sides.clone())
        .height_range(sides)
        .build()
}

/// The output that the pads call for, if downstream allows.
#[derive(Debug, Clone, PartialEq)]
pub struct Wish {
    size: Option<Size>,
    pub rate: Option<gst::Fraction>,
    format: VideoFormat,
    /// Those of the input that decides the format, if the output can have them.
    tags: Option<(VideoColorimetry, gst_video::VideoChromaSite)>,
}

impl Wish {
    pub fn new(sources: &[Source], settings: &Settings) -> Self {
        let streams = || sources.iter().filter_map(|source| source.stream.as_deref());
        let rate = |source: &Source| {
            Some(source.stream.as_ref()?.info.fps()).filter(|rate| rate.numer() > 0)
        };
        let lead = sources
            .iter()
            .find(|source| Some(source.number) == settings.pairing.lead);
        // Alpha first, then the format that has the most pixels.
        let area = |format| {
            streams()
                .filter(move |other| other.info.format() == format)
                .map(|other| other.info.size())
                .sum::<usize>()
        };
        let main = streams()
            .rev()
            .max_by_key(|stream| (stream.info.has_alpha(), area(stream.info.format())));
        let plain = |stream: &&Stream| {
            let color = stream.format.color;
            stream.info.is_yuv()
                && (color.transfer, color.primaries) == (Transfer::Sdr, Primaries::Bt709)
        };
        Self {
            size: placement::natural_size(sources, settings, gst::Fraction::new(1, 1)),
            rate: lead
                .and_then(rate)
                .or_else(|| sources.iter().filter_map(rate).max()),
            format: main.map_or(VideoFormat::I420, |main| nearest_format(&main.info)),
            tags: main
                .filter(plain)
                .map(|main| (main.info.colorimetry(), main.info.chroma_site())),
        }
    }

    /// Picks from what downstream allows.
    pub fn fixate(
        &self,
        mut caps: gst::Caps,
        sources: &[Source],
        settings: &Settings,
    ) -> gst::Caps {
        let preferred =
            caps.intersect_with_mode(&self::caps([self.format]), gst::CapsIntersectMode::First);
        if !preferred.is_empty() {
            caps = preferred;
        }
        caps.truncate();
        let Some(fields) = caps.make_mut().structure_mut(0) else {
            return caps;
        };
        if fields.has_field("pixel-aspect-ratio") {
            fields.fixate_field_nearest_fraction("pixel-aspect-ratio", (1, 1));
        } else {
            fields.set("pixel-aspect-ratio", gst::Fraction::new(1, 1));
        }
        let aspect = fields
            .get("pixel-aspect-ratio")
            .unwrap_or(gst::Fraction::new(1, 1));
        let size = placement::natural_size(sources, settings, aspect).unwrap_or(FALLBACK_SIZE);
        for (name, side) in [("width", size.width), ("height", size.height)] {
            fields.fixate_field_nearest_int(name, side.min(Size::LONGEST_SIDE) as i32);
        }
        fields.fixate_field_nearest_fraction(
            "framerate",
            self.rate.unwrap_or(gst::Fraction::new(25, 1)),
        );
        fields.fixate_field("format");

        let is_yuv = fields.get::<&str>("format").is_ok_and(|name| {
            gst_video::VideoFormatInfo::from_format(VideoFormat::from_string(name)).is_yuv()
        });
        let (colorimetry, siting) = self.tags.filter(|_| is_yuv).unzip();
        // Left to itself, GStreamer would take a large output for BT.2020.
        let colorimetry = colorimetry
            .map(|tags| tags.to_string())
            .or_else(|| (is_yuv && size.height > 576).then(|| "bt709".to_owned()));
        let siting = siting
            .filter(|site| !site.is_empty())
            .map(|site| site.to_str().to_string());
        for (name, value) in [
            ("colorimetry", colorimetry),
            ("chroma-site", siting),
            ("interlace-mode", Some("progressive".to_owned())),
        ] {
            match value {
                Some(value) if fields.has_field(name) => {
                    fields.fixate_field_str(name, &value);
                }
                Some(value) => fields.set(name, value),
                None => {}
            }
        }
        caps.fixate();
        caps
    }
}

fn nearest_format(info: &VideoInfo) -> VideoFormat {
    match info.format() {
        format if FORMATS.contains(&format) => format,
        _ if info.has_alpha() => VideoFormat::Bgra,
        _ if info.is_rgb() => VideoFormat::Bgrx,
        _ if info.is_gray() || info.format_info().h_sub()[1] > 0 => VideoFormat::I420,
        _ if info.format_info().w_sub()[1] > 0 => VideoFormat::Y42b,
        _ => VideoFormat::Y444,
    }
}

/// The canvas that these caps describe. Only SDR can be drawn.
pub fn canvas(caps: &gst::Caps) -> Option<Stream> {
    let info = VideoInfo::from_caps(caps).ok()?;
    let format = crate::video::format(&info)?;
    (format.color.transfer == Transfer::Sdr).then_some(Stream { info, format })
}

/// Settles on a configured pool: downstream's if it takes the settings, else a plain one.
pub fn decide_pool(query: &mut gst::query::Allocation) -> Result<(), gst::LoggableError> {
    let caps = query
        .get_owned()
        .0
        .ok_or_else(|| gst::loggable_error!(crate::CAT, "the allocation query has no caps"))?;
    let needed = VideoInfo::from_caps(&caps)?.size() as u32;
    let offered = query.allocation_pools().next();
    let (pool, size, least, most) = offered.clone().unwrap_or((None, 0, 0, 0));
    let size = size.max(needed);
    let takes_meta = query
        .find_allocation_meta::<gst_video::VideoMeta>()
        .is_some();
    let configure = |pool: &gst::BufferPool| {
        let mut config = pool.config();
        config.set_params(Some(&caps), size, least, most);
        if takes_meta && pool.has_option(gst_video::BUFFER_POOL_OPTION_VIDEO_META) {
            config.add_option(gst_video::BUFFER_POOL_OPTION_VIDEO_META);
        }
        pool.set_config(config).is_ok()
    };
    let pool = pool
        .into_iter()
        .chain([gst_video::VideoBufferPool::new().upcast()])
        .find(configure);
    let pool =
        pool.ok_or_else(|| gst::loggable_error!(crate::CAT, "no buffer pool takes {caps}"))?;
    match offered {
        Some(_) => query.set_nth_allocation_pool(0, Some(&pool), size, least, most),
        None => query.add_allocation_pool(Some(&pool), size, least, most),
    }
    Ok(())
}
