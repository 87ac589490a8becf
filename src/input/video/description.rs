//! What a track is, and the choice of a decoder for it.

use ffmpeg_next::{Codec, Rational, Stream, codec, decoder, packet};

use super::converter;
use crate::ffmpeg::cropping::Margins;
use crate::ffmpeg::decoding::{self, DecodeOn};
use crate::ffmpeg::fields;
use crate::ffmpeg::hardware::Hardware;
use crate::frame::Orientation;
use crate::input::{Source, timing};
use crate::{Rate, Result};

/// What it takes to decode a track. It does not depend on where it came from.
pub(crate) struct TrackDescription {
    pub parameters: codec::Parameters,
    /// The seconds in a tick of its stamps.
    pub time_base: Rational,
    /// The lowest rate that all its stamps are said to fall on. Neither rate can be trusted.
    pub base_rate: Option<Rate>,
    pub average_rate: Option<Rate>,
    /// For frames that state none of their own.
    pub orientation: Orientation,
    /// It overrides that of the frames, unless it is 0.
    pub pixel_aspect: Rational,
    /// What the container says is not to be shown of each picture.
    pub margins: Margins,
    /// Whether alpha is carried beside each packet, as WebM does it.
    pub has_side_alpha: bool,
}

impl TrackDescription {
    /// A track of which nothing is stated but its codec and time base.
    pub fn new(parameters: codec::Parameters, time_base: Rational) -> Self {
        Self {
            parameters,
            time_base,
            base_rate: None,
            average_rate: None,
            orientation: Orientation::default(),
            pixel_aspect: Rational::new(0, 1),
            margins: Margins::default(),
            has_side_alpha: false,
        }
    }

    pub fn of_stream(stream: &Stream<'_>) -> Self {
        let orientation = stream
            .side_data()
            .find(|data| data.kind() == packet::side_data::Type::DisplayMatrix)
            .and_then(|matrix| converter::orientation_of(matrix.data()));
        // A clone is a copy, which does not keep the container open.
        let parameters = stream.parameters().clone();
        Self {
            base_rate: timing::declared_rate(stream.rate()),
            average_rate: timing::declared_rate(stream.avg_frame_rate()),
            orientation: orientation.unwrap_or_default(),
            pixel_aspect: fields::pixel_aspect(stream),
            margins: Margins::of_stream(stream),
            ..Self::new(parameters, stream.time_base())
        }
    }

    /// Opens a decoder that uses `hardware`, or else this many threads.
    pub fn open_decoder(
        &self,
        source: &Source,
        threads: usize,
        hardware: Option<&Hardware>,
    ) -> Result<decoder::Opened> {
        let codec = self.choose_decoder(source, hardware)?;
        let opening = format!("{}: opening {}", source.name(), codec.name());
        let decode_on = match hardware {
            Some(hardware) => {
                log::debug!("{opening} on {hardware}");
                DecodeOn::Hardware(hardware.context()?)
            }
            None => {
                log::debug!("{opening} in software (threads: {threads})");
                DecodeOn::Software { threads }
            }
        };

        decoding::open(codec, &self.parameters, self.time_base, decode_on).map_err(|error| {
            let codec_name = self.parameters.id().name();
            source.error_from(format!("its {codec_name} track cannot be decoded"), error)
        })
    }

    /// Opens a decoder for pictures that are each whole, which fails if one is not.
    pub fn open_picture_decoder(&self, source: &Source) -> Result<decoder::Opened> {
        // With more threads, a picture would come out only after later ones had gone in.
        let mut decoder = self.open_decoder(source, 1, None)?;
        // What a JPEG lacks would otherwise be left as the picture before had it.
        if self.parameters.id() == codec::Id::MJPEG {
            decoder.check(decoder::Check::EXPLODE);
        }
        Ok(decoder)
    }

    fn choose_decoder(&self, source: &Source, hardware: Option<&Hardware>) -> Result<Codec> {
        let id = self.parameters.id();
        // Only libvpx decodes alpha from beside a packet. Hardware would lose it.
        if let Some(hardware) = hardware {
            return match hardware.decoder(id) {
                Some(codec) if !self.has_side_alpha => Ok(codec),
                _ => Err(source.hardware_error(hardware)),
            };
        }
        let preferred = match id {
            codec::Id::VP8 if self.has_side_alpha => decoder::find_by_name("libvpx"),
            codec::Id::VP9 if self.has_side_alpha => decoder::find_by_name("libvpx-vp9"),
            _ => None,
        };

        preferred.or_else(|| decoder::find(id)).ok_or_else(|| {
            let codec_name = id.name();
            source.error(format!(
                "this FFmpeg has no decoder for {codec_name}; install a build that has"
            ))
        })
    }
}
