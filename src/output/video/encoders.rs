//! Which encoders are used, and with what options.
//!
//! The options aim at pictures that are hard to tell from the source, made quickly.

use crate::ffmpeg::AvError;
use crate::ffmpeg::writing::{EncoderConfig, OPTIONS_REFUSED, VideoEncoder, VideoEncoding};
use crate::frame::PixelFormat;
use crate::{Error, Rate, Result, Size};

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
const BIT_RATE: &str = "b";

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
    encoding: VideoEncoding,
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

/// A video encoder that the caller has chosen by name.
pub(super) struct NamedEncoder {
    config: EncoderConfig,
    /// The format to draw in for it.
    pub pixels: PixelFormat,
}

impl NamedEncoder {
    pub fn find(name: &str) -> Result<Self> {
        let cure = "`ffmpeg -encoders` lists the system's, and docs/install.md the wheel's";
        let refusal = |cause: &str| Error::usage(format!("{name:?} {cause}; {cure}"));
        let Some(config) = EncoderConfig::find(name).filter(EncoderConfig::is_video) else {
            return Err(refusal("is no video encoder of this FFmpeg"));
        };
        let Some(pixels) = config.yuv420_format() else {
            return Err(refusal("is an encoder that does not take 8-bit 4:2:0"));
        };
        Ok(Self { config, pixels })
    }

    /// The encoder with the options for video of this size and rate.
    pub fn configure(self, size: Size, rate: Rate) -> EncoderConfig {
        let mut config = self.config;
        let mut presets = H264.iter().chain(VP9);
        if let Some(preset) = presets.find(|preset| preset.name == config.name()) {
            preset.apply(&mut config);
            return config;
        }

        let bit_rate = BITS_PER_PIXEL * size.area() as f64 * rate.as_f64();
        let bit_rate = bit_rate.clamp(MIN_BITS_PER_SECOND, MAX_BITS_PER_SECOND) as u64;
        log::debug!(
            "{} has no preset, so it gets {bit_rate} bits a second",
            config.name()
        );
        config.set_option(BIT_RATE, &bit_rate.to_string());
        config
    }
}
