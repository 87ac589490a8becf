//! Which encoders are used, and with what options.
//!
//! The options aim at pictures that are hard to tell from the source, made quickly.

use crate::ffmpeg::AvError;
use crate::ffmpeg::writing::{EncoderConfig, OPTIONS_REFUSED, VideoEncoder, VideoEncoding};
use crate::{Destination, Error, Rate, Result, Size};

/// An encoder, by FFmpeg's name, and the options that it is given.
#[derive(Debug)]
pub(super) struct EncoderPreset {
    pub name: &'static str,
    options: &'static [(&'static str, &'static str)],
}

pub(super) const H264: &[EncoderPreset] = &[
    EncoderPreset {
        name: "libx264",
        options: &[("preset", "veryfast"), ("crf", "18")],
    },
    EncoderPreset {
        name: "libopenh264",
        options: &[(BIT_RATE, "20M")],
    },
];

pub(super) const VP9: &[EncoderPreset] = &[EncoderPreset {
    name: "libvpx-vp9",
    options: &[
        ("deadline", "realtime"),
        ("cpu-used", "6"),
        ("row-mt", "1"),
        ("crf", "24"),
        (BIT_RATE, "0"),
    ],
}];

/// Encoders that are used only by name. Those without options have no use for a bit rate.
const NAMED: &[EncoderPreset] = &[
    preset("libx264rgb", &[("preset", "veryfast"), ("crf", "18")]),
    preset(
        "libx265",
        &[
            ("preset", "fast"),
            ("crf", "20"),
            ("x265-params", "log-level=error"),
        ],
    ),
    preset("libsvtav1", &[("preset", "8"), ("crf", "24")]),
    preset(
        "libaom-av1",
        &[
            ("cpu-used", "6"),
            ("row-mt", "1"),
            ("crf", "24"),
            (BIT_RATE, "0"),
        ],
    ),
    preset("librav1e", &[("speed", "9"), ("qp", "60")]),
    // With keyframes alone, any frame can be read by itself.
    preset("ffv1", &[("g", "1")]),
    preset("prores_ks", &[]),
    preset("prores_aw", &[]),
    preset("prores", &[]),
    preset("dnxhd", &[]),
];

const fn preset(name: &'static str, options: &'static [(&str, &str)]) -> EncoderPreset {
    EncoderPreset { name, options }
}

pub(super) const PNG: &[EncoderPreset] = &[EncoderPreset {
    name: "png",
    options: &[],
}];

pub(super) const AAC: &[EncoderPreset] = &[EncoderPreset {
    name: "aac",
    options: &[("aac_coder", "fast")],
}];

/// WebM also takes Vorbis, which serves where FFmpeg has no Opus.
pub(super) const OPUS: &[EncoderPreset] = &[
    EncoderPreset {
        name: "libopus",
        options: &[],
    },
    EncoderPreset {
        name: "libvorbis",
        options: &[],
    },
];

/// FFmpeg's name of the option.
pub(super) const BIT_RATE: &str = "b";

/// The bit rate of an encoder that has no preset. It is generous, since encoders' own defaults are
/// far too low.
const BITS_PER_PIXEL: f64 = 0.2;
const MIN_BITS_PER_SECOND: f64 = 5e5;
const MAX_BITS_PER_SECOND: f64 = 2e8;

impl EncoderPreset {
    fn apply(&self, config: &mut EncoderConfig) {
        for (name, value) in self.options {
            config.set_option(name, value);
        }
    }
}

/// The first of these encoders that FFmpeg has, with its options.
pub(super) fn first_available(presets: &[EncoderPreset]) -> Option<EncoderConfig> {
    for preset in presets {
        if let Some(mut config) = EncoderConfig::find(preset.name) {
            preset.apply(&mut config);
            return Some(config);
        }
        log::debug!("this FFmpeg lacks the {} encoder", preset.name);
    }
    None
}

/// The name of the preferred encoder, if FFmpeg has none of these.
pub(super) fn missing(presets: &[EncoderPreset]) -> Option<&'static str> {
    let preferred = presets.first()?;
    match first_available(presets) {
        Some(_) => None,
        None => Some(preferred.name),
    }
}

/// Opens an encoder of pictures.
///
/// Some VA-API drivers have no control of the bit rate. FFmpeg says so only by refusing to open the
/// encoder, which is then tried with a constant QP. That is left at FFmpeg's default, since each
/// codec has a scale of its own.
pub(super) fn open_video(
    mut config: EncoderConfig,
    encoding: VideoEncoding<'_>,
) -> Result<VideoEncoder, AvError> {
    match VideoEncoder::open(config.clone(), encoding) {
        Err(OPTIONS_REFUSED) if config.needs_vaapi_surfaces() => {}
        opened => return opened,
    }

    let name = config.name().to_owned();
    log::debug!("{name} refuses its options, so it is tried with a constant QP");
    config.set_option(BIT_RATE, "0");
    config.set_option("rc_mode", "CQP");
    let encoder = VideoEncoder::open(config, encoding)?;
    log::info!("{name} takes no bit rate with this driver, so it uses a constant QP");
    Ok(encoder)
}

/// The first of these encoders that FFmpeg has. Fails if it has none.
pub(super) fn usual(destination: &Destination, presets: &[EncoderPreset]) -> Result<EncoderConfig> {
    first_available(presets).ok_or_else(|| {
        let preferred = presets[0].name;
        destination.error(format!(
            "this FFmpeg lacks the {preferred} encoder; choose another type of file"
        ))
    })
}

/// A video encoder that the caller has chosen by name.
pub(super) fn named(name: &str) -> Result<EncoderConfig> {
    let config = EncoderConfig::find(name).filter(EncoderConfig::is_video);
    config.ok_or_else(|| {
        Error::usage(format!(
            "{name:?} is no video encoder of this FFmpeg; \
             `ffmpeg -encoders` lists the system's, and docs/install.md the wheel's"
        ))
    })
}

/// Gives an encoder its usual options for video of this size and rate.
pub(super) fn configure(config: &mut EncoderConfig, size: Size, rate: Rate) {
    // FFV1's later versions cut a picture into slices, which can miss an odd side's last chroma.
    let is_even = size.width.is_multiple_of(2) && size.height.is_multiple_of(2);
    if config.name() == "ffv1" && !is_even {
        config.set_option("level", "1");
    }

    let mut presets = [H264, VP9, PNG, NAMED].into_iter().flatten();
    if let Some(preset) = presets.find(|preset| preset.name == config.name()) {
        return preset.apply(config);
    }

    let bit_rate = BITS_PER_PIXEL * size.area() as f64 * rate.as_f64();
    let bit_rate = bit_rate.clamp(MIN_BITS_PER_SECOND, MAX_BITS_PER_SECOND) as u64;
    log::debug!(
        "{} has no preset, so it gets {bit_rate} bits a second",
        config.name()
    );
    config.set_option(BIT_RATE, &bit_rate.to_string());
}
