//! What a file can keep of the videos that are drawn into it.

use std::cmp::Reverse;

use crate::ffmpeg::color_tags::ColorTags;
use crate::ffmpeg::writing::EncoderPixels;
use crate::frame::{Color, ColorModel, Matrix, Primaries, Siting, Transfer, VideoFormat};
use crate::{InputInfo, Size};

/// With fewer bits than this, HDR shows bands.
const MIN_HDR_BITS: u8 = 10;

/// The videos that are drawn. The default is none, which gives SDR.
#[derive(Debug, Default)]
pub(super) struct Sources {
    pub formats: Vec<VideoFormat>,
    /// Whether the file is to be SDR with BT.709 primaries, whatever it could keep.
    pub is_sdr_wanted: bool,
    /// The shape of the file's pixels, if they are those of its one video.
    pub pixel_aspect: Option<f64>,
    /// The tags that all videos have, if the file is to keep them.
    color_tags: Option<ColorTags>,
    /// Whether the chroma of all is drawn as if it sat in the middle of its pixels.
    pub centres_chroma: bool,
}

impl Sources {
    /// The videos among some inputs, for a file that `is_lossless` or not.
    pub fn of(inputs: &[&InputInfo], is_lossless: bool) -> Self {
        let videos = || inputs.iter().filter_map(|input| input.video.as_ref());
        let mut sources = Self {
            formats: videos().map(|video| video.format).collect(),
            ..Self::default()
        };
        if !is_lossless {
            return sources;
        }

        let first_tags = videos().next().and_then(|video| video.color_tags);
        if videos().all(|video| video.color_tags == first_tags) {
            sources.color_tags = first_tags;
        }

        // No tag can say where chroma sits once it is turned or mirrored, and a file has one place
        // for all. Moving it there would change its samples, so only the tag is a little off.
        let is_turned = |format: &VideoFormat| format.orientation != Default::default();
        let has_one_siting = sources.shared(|format| format.color.siting).is_some();
        sources.centres_chroma = !has_one_siting || sources.formats.iter().any(is_turned);
        if sources.centres_chroma {
            for format in &mut sources.formats {
                format.color.siting = Siting::Center;
            }
        }
        sources
    }

    /// The videos' own tags, if they are true of a file of this format.
    pub fn color_tags_for(&self, file: &VideoFormat) -> Option<ColorTags> {
        let meaning = |format: &VideoFormat| {
            let color = format.color;
            let model = format.pixels.model();
            (model, color.matrix, color.primaries, color.transfer)
        };
        let is_unconverted = self.shared(meaning) == Some(meaning(file));
        self.color_tags
            .filter(|_| is_unconverted && !self.is_sdr_wanted)
    }

    /// The bits of the deepest.
    pub fn bits(&self) -> u8 {
        let depths = self.formats.iter().map(|format| format.pixels.bits());
        depths.max().unwrap_or(8)
    }

    /// The smallest of the `offered` formats that holds every sample.
    pub fn lossless_pixels<'a>(&self, offered: &'a [EncoderPixels]) -> Option<&'a EncoderPixels> {
        let model = self.shared(|format| format.pixels.model());
        let model = model.unwrap_or(ColorModel::Yuv);
        let holds = |offer: &EncoderPixels, source: &VideoFormat| {
            let [across, down] = offer.drawn().subsampling(1);
            let upright = source.orientation.turn(source.pixels.subsampling(1));
            let [source_across, source_down] = upright;
            let has_no_chroma = source.pixels.model() == ColorModel::Gray;
            has_no_chroma || (across <= source_across && down <= source_down)
        };
        let fitting = offered.iter().filter(|offer| {
            offer.drawn().model() == model
                && offer.drawn().bits() >= self.bits()
                && self.formats.iter().all(|source| holds(offer, source))
        });
        fitting.min_by_key(|offer| {
            let pixels = offer.drawn();
            let [across, down] = pixels.subsampling(1);
            (pixels.bits(), Reverse(across * down), pixels.has_alpha())
        })
    }

    /// The colours of a file. One that `is_lossless` keeps whatever the videos have in common.
    pub fn color(&self, pixels: &EncoderPixels, size: Size, is_lossless: bool) -> Color {
        let model = pixels.drawn().model();
        let mut color = Color::untagged(model, size);
        let is_as_deep = pixels.drawn().bits() >= self.bits();
        let holds_hdr = pixels.drawn().bits() >= MIN_HDR_BITS || (is_lossless && is_as_deep);

        let transfer = self.kept_transfer(holds_hdr);
        if let Some(transfer @ (Transfer::Pq | Transfer::Hlg)) = transfer {
            color.transfer = transfer;
            color.primaries = Primaries::Bt2020;
            color.matrix = Matrix::Bt2020;
        }
        if !is_lossless {
            return color;
        }

        let primaries = self.shared(|format| format.color.primaries);
        let is_light_kept = transfer.is_some() && !self.is_sdr_wanted;
        if is_light_kept {
            color.primaries = primaries.unwrap_or(color.primaries);
        }
        if self.shared(|format| format.pixels.model()) == Some(model) {
            color.range = self.shared(|it| it.color.range).unwrap_or(color.range);
            color.siting = self.shared(|it| it.color.siting).unwrap_or(color.siting);
            if transfer.is_some() && primaries == Some(color.primaries) {
                color.matrix = self.shared(|it| it.color.matrix).unwrap_or(color.matrix);
            }
        }
        color
    }

    /// The transfer that all have, if the file keeps it. It says why if HDR is lost unasked.
    fn kept_transfer(&self, holds_hdr: bool) -> Option<Transfer> {
        match self.shared(|format| format.color.transfer) {
            Some(Transfer::Sdr) => return Some(Transfer::Sdr),
            _ if self.formats.is_empty() || self.is_sdr_wanted => log::debug!("the file is SDR"),
            Some(transfer) if holds_hdr => {
                log::debug!("every video is {transfer}, which the file keeps");
                return Some(transfer);
            }
            Some(_) => log::info!(
                "HDR is tone-mapped to SDR; \
                 a pixel format of 10 bits, such as yuv420p10le, keeps it"
            ),
            None => {
                log::warn!("HDR is tone-mapped to SDR, since the inputs are not all HLG or all PQ")
            }
        }
        None
    }

    /// A property's value, if every video has the same.
    fn shared<T: PartialEq>(&self, property: impl Fn(&VideoFormat) -> T) -> Option<T> {
        let mut values = self.formats.iter().map(property);
        let first = values.next()?;
        values.all(|value| value == first).then_some(first)
    }
}
