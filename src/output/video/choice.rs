//! From a writer's options to an encoder, a pixel format and a profile that work together.

use super::codecs::{Codec, Profile, UsualPixels};
use super::sources::Sources;
use super::{FileType, WriterOptions, encoders, y4m};
use crate::ffmpeg::writing::{EncoderConfig, EncoderPixels};
use crate::frame::{Matrix, Range, VideoFormat};
use crate::render::can_draw_on;
use crate::{Destination, Error, Rate, Result, Setting, Size};

/// Options that have been checked against each other. That needs no input.
pub(super) struct Choice {
    pub file_type: FileType,
    /// `None` for Y4M, which is written without FFmpeg.
    encoder: Option<EncoderConfig>,
    codec: Codec,
    /// The formats that the encoder takes, and its profile if one was chosen.
    offered: Vec<EncoderPixels>,
    /// The format that was asked for. It is like one of those offered.
    wanted: Option<EncoderPixels>,
    profile: Option<&'static Profile>,
    crf: Option<f32>,
}

impl Choice {
    pub fn new(destination: &Destination, options: &WriterOptions) -> Result<Self> {
        let file_type = FileType::of(destination.name())?;
        let encoder = match (&options.encoder, file_type.container_format()) {
            (Some(_), _) if matches!(file_type, FileType::Y4m | FileType::Png) => {
                let message = "an encoder can be chosen only for .mp4, .mkv, .mov and .webm";
                return Err(Error::usage(message));
            }
            (Some(name), _) => Some(encoders::named(name)?),
            (None, Some(container)) => {
                Some(encoders::usual(destination, container.video_encoders)?)
            }
            (None, None) => None,
        };
        let (codec, offered) = match &encoder {
            Some(encoder) => (Codec::of(encoder.name()), encoder.pixel_formats()),
            None => (Codec::OTHER, None),
        };
        // An encoder that lists no formats may take any, and shows whether it does when it opens.
        let mut offered = offered.unwrap_or_else(y4m::pixel_formats);
        offered.retain(|pixels| can_draw_on(pixels.drawn()));

        let mut choice = Self {
            file_type,
            encoder,
            codec,
            offered,
            wanted: None,
            profile: None,
            crf: options.crf,
        };
        if options.encoder.is_some() && !codec.file_types.contains(&file_type) {
            let extensions = codec
                .file_types
                .iter()
                .map(|it| format!(".{}", it.extension()));
            return Err(destination.error(format!(
                "this type of file cannot hold what {} makes; these can: {}",
                choice.name(),
                Vec::from_iter(extensions).join(", ")
            )));
        }
        choice.check_crf()?;
        if let Some(name) = &options.profile {
            choice.choose_profile(name)?;
        }
        if let Some(name) = &options.pixel_format {
            choice.choose_pixels(name)?;
        }
        Ok(choice)
    }

    pub fn is_lossless(&self) -> bool {
        self.codec.is_lossless()
    }

    /// The pixel format of a file of these videos, and the canvas to draw them on.
    pub fn format(&self, size: Size, sources: &Sources) -> Result<(EncoderPixels, VideoFormat)> {
        let pixels = self.pixels(sources).ok_or_else(|| {
            let cause = format!("{} takes no pixel format that can be drawn", self.name());
            Error::usage(cause).with_cure("choose another with {}", &[Setting::Encoder])
        })?;
        self.check_size(size.checked()?, pixels)?;

        let mut format = VideoFormat::new(size, pixels.drawn());
        format.pixel_aspect = sources.pixel_aspect.unwrap_or(1.0);
        format.color = sources.color(pixels, size, self.is_lossless());
        if self
            .wanted
            .iter()
            .chain([pixels])
            .any(EncoderPixels::is_full_range)
        {
            format.color.range = Range::Full;
        }
        if self.codec.lacks_bt601 && format.color.matrix == Matrix::Bt601 {
            format.color.matrix = Matrix::Bt709;
        }
        log::debug!("{} gets {} in {:?}", self.name(), pixels.name, format.color);
        Ok((pixels.clone(), format))
    }

    /// The encoder with all its options for such video. `None` for Y4M.
    pub fn encoder(&self, pixels: &EncoderPixels, size: Size, rate: Rate) -> Option<EncoderConfig> {
        let mut config = self.encoder.clone()?;
        encoders::configure(&mut config, size, rate);
        if let Some((crf, scale)) = self.crf.zip(self.codec.quality) {
            config.set_option(encoders::BIT_RATE, "0");
            config.set_option(scale.option, &crf.to_string());
        }

        let mut profiles = self.codec.profiles.iter();
        let usual = profiles.find(|profile| profile.formats.contains(&pixels.name.as_str()));
        if let Some(profile) = self.profile.or(usual.filter(|_| self.codec.needs_profile)) {
            log::debug!("{} gets the profile {}", self.name(), profile.name);
            config.set_option("profile", profile.value);
        }
        Some(config)
    }

    /// What writes the pictures, for messages.
    fn name(&self) -> &str {
        self.encoder.as_ref().map_or("Y4M", EncoderConfig::name)
    }

    fn check_crf(&self) -> Result<()> {
        let Some(crf) = self.crf else {
            return Ok(());
        };
        let Some(scale) = self.codec.quality else {
            let error = Error::usage(format!("{} has no CRF", self.name()));
            return Err(if self.codec.needs_profile {
                let cure = "leave out {}, and choose its quality with {}";
                error.with_cure(cure, &[Setting::Crf, Setting::Profile])
            } else {
                error.with_cure("leave out {}", &[Setting::Crf])
            });
        };
        let is_in_range = (scale.best..=scale.worst).contains(&crf);
        if is_in_range && (scale.has_fractions || crf.fract() == 0.0) {
            return Ok(());
        }
        let kind = if scale.has_fractions { "" } else { "whole " };
        let cause = format!(
            "the CRF of {} is a {kind}number from {}, the best, to {}",
            self.name(),
            scale.best,
            scale.worst
        );
        Err(Error::usage(cause).with_cure("change {}", &[Setting::Crf]))
    }

    fn choose_profile(&mut self, name: &str) -> Result<()> {
        let profiles = self.codec.profiles;
        if profiles.is_empty() {
            let cause = format!("{} has no profile to choose", self.name());
            return Err(Error::usage(cause).with_cure("leave out {}", &[Setting::Profile]));
        }
        let is_meant = |it: &&Profile| it.name.eq_ignore_ascii_case(name) || it.value == name;
        let Some(profile) = profiles.iter().find(is_meant) else {
            let names = Vec::from_iter(profiles.iter().map(|it| it.name)).join(", ");
            let cause = format!("{} has no profile {name:?}, but has {names}", self.name());
            return Err(Error::usage(cause).with_cure("give one to {}", &[Setting::Profile]));
        };

        // Below 1, x264 is lossless in 8 bits, which only its highest profile allows.
        let is_lossless = self.name() == "libx264" && self.crf.is_some_and(|crf| crf < 1.0);
        if is_lossless && !matches!(profile.name, "high10" | "high444") {
            let cause = format!("the profile {} cannot have a CRF below 1", profile.name);
            return Err(Error::usage(cause).with_cure("leave out {}", &[Setting::Profile]));
        }

        let offered = |name: &&str| self.offered.iter().find(|it| it.name == *name).cloned();
        self.offered = profile.formats.iter().filter_map(offered).collect();
        self.profile = Some(profile);
        Ok(())
    }

    fn choose_pixels(&mut self, name: &str) -> Result<()> {
        self.wanted = EncoderPixels::named(name).filter(|wanted| {
            // Such a format cannot be drawn, and one like it would drop the alpha unasked.
            let has_alpha_plane = wanted.drawn().has_alpha() && wanted.drawn().planes() > 1;
            !has_alpha_plane && self.offer_like(wanted).is_some()
        });
        if self.wanted.is_some() {
            return Ok(());
        }
        let writer = match self.profile {
            Some(profile) => format!("the profile {} of {}", profile.name, self.name()),
            None => self.name().to_owned(),
        };
        let names = Vec::from_iter(self.offered.iter().map(|it| it.name.as_str())).join(", ");
        let cause = format!("{writer} cannot be written as {name:?}, but can as {names}");
        Err(Error::usage(cause).with_cure("give one to {}", &[Setting::PixelFormat]))
    }

    /// This format if it is offered, or else one with the same samples, as P010 has for 10-bit
    /// 4:2:0.
    fn offer_like(&self, wanted: &EncoderPixels) -> Option<&EncoderPixels> {
        let alike = self.offered.iter().filter(|offer| offer.is_like(wanted));
        alike.min_by_key(|offer| offer.name != wanted.name)
    }

    fn pixels(&self, sources: &Sources) -> Option<&EncoderPixels> {
        if let Some(wanted) = &self.wanted {
            return self.offer_like(wanted);
        }
        let usual = match self.codec.pixels {
            UsualPixels::Lossless => return sources.lossless_pixels(&self.offered),
            UsualPixels::ByDepth(_, deep) if sources.bits() > 8 => deep,
            UsualPixels::ByDepth(name, _) | UsualPixels::Fixed(name) => name,
        };
        let usual = EncoderPixels::named(usual)?;
        self.offer_like(&usual).or(self.offered.first())
    }

    fn check_size(&self, size: Size, pixels: &EncoderPixels) -> Result<()> {
        let name = self.name();
        let min = self.codec.min_size;
        let [across, down] = pixels.drawn().subsampling(1);
        let even = Size::new(
            size.width.next_multiple_of(across),
            size.height.next_multiple_of(down),
        );
        let cause = if size.width < min.width || size.height < min.height {
            format!("{name} cannot be {size}, since it needs at least {min}")
        } else if self.encoder.is_some() && self.codec.needs_even_sides && size != even {
            let format = &pixels.name;
            format!("{name} cannot be {size}, since in {format} a side must be even; try {even}")
        } else {
            return Ok(());
        };
        Err(Error::usage(cause).with_cure("set that with {}", &[Setting::Size]))
    }
}
