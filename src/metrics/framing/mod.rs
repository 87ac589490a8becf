//! The picture that two videos share, where one is letterboxed, pillarboxed or cropped.
//!
//! Sizes alone cannot tell: 640x480 may hold a 16:9 picture between bars, its middle, or all of it
//! squeezed. So the first pictures that show enough are searched, and the answer is kept.

mod matte;
mod search;

use self::search::Luma;
use super::samples::{FrameSamples, target_like};
use crate::ffmpeg::scaling::PlaneScaler;
use crate::frame::{ColorModel, Orientation, VideoFormat, VideoFrame};
use crate::{Error, ErrorKind, Rect, Result, Setting, Size};

/// The standard deviation of luma, in steps of 8 bits, from which a picture is worth searching.
const MIN_CONTRAST: f32 = 12.0;
/// Pictures of different shapes are given up on after this many searches that find nothing.
const MAX_FAILED_SEARCHES: u32 = 25;
/// A part with an odd side or corner is more often the error of a dim picture than the truth, so it
/// is settled on only after this many searches.
const SEARCHES_FOR_AN_ODD_PART: u32 = 25;
/// Scalers round a side to an even number, so shapes that differ by this many pixels are the same.
const MAX_ROUNDING: u32 = 2;

/// The parts of two upright pictures that show the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Framing {
    pub reference: Rect,
    pub other: Rect,
}

/// The part that two pictures share, in the reference's and in the other's. Each comes with the
/// size of its whole picture.
pub(crate) type SharedParts = [(Rect, Size); 2];

impl Framing {
    /// Whether a part that is not the whole picture has an odd side or corner.
    fn is_odd(self, [reference, other]: [Size; 2]) -> bool {
        let is_odd = |part: Rect, whole: Size| {
            let is_side_odd = |side: u32, whole: u32| side != whole && side % 2 == 1;
            part.x % 2 == 1
                || part.y % 2 == 1
                || is_side_odd(part.width, whole.width)
                || is_side_odd(part.height, whole.height)
        };
        is_odd(self.reference, reference) || is_odd(self.other, other)
    }

    /// What measuring frames of these formats on these parts takes, in words.
    pub fn conversions(self, reference: &VideoFormat, other: &VideoFormat) -> Vec<String> {
        let mut steps = Vec::new();
        let mut cropped = |format: &VideoFormat, part: Rect, step: &str| {
            let Rect { x, y, .. } = part;
            if part != format.upright_size().into() {
                steps.push(format!("{step} {}:{}:{x}:{y}", part.width, part.height));
            }
            let [width, height] = format.orientation.turn([part.width, part.height]);
            let size = Size::new(width, height);
            VideoFormat { size, ..*format }
        };
        let reference = cropped(reference, self.reference, "the reference cropped to");
        let other = cropped(other, self.other, "cropped to");
        steps.extend(super::conversions(&reference, &other));
        steps
    }
}

/// Finds the framing of one input.
#[derive(Default)]
pub(crate) struct Framer {
    /// The formats that the rest is about.
    formats: Option<[VideoFormat; 2]>,
    /// `None` stands for the whole of both pictures.
    framing: Option<Framing>,
    is_settled: bool,
    failed_searches: u32,
    /// The searches from the first that found an odd part on.
    odd_searches: u32,
}

impl Framer {
    /// The parts to measure of two frames in host memory, unless that is the whole of both.
    pub fn frame(&mut self, reference: &VideoFrame, other: &VideoFrame) -> Result<Option<Framing>> {
        let formats = [*reference.format(), *other.format()];
        let sizes = |formats: [VideoFormat; 2]| formats.map(|format| format.upright_size());
        if self.formats.map(sizes) != Some(sizes(formats)) {
            *self = Self {
                formats: Some(formats),
                ..Self::default()
            };
        }
        if !self.is_settled {
            self.look_at(reference, other)?;
        }
        if self.failed_searches == MAX_FAILED_SEARCHES {
            self.finish()?;
        }
        Ok(self.framing)
    }

    /// Whether the last framing is final. If not, it was a guess.
    pub fn is_settled(&self) -> bool {
        self.is_settled
    }

    fn has_found(&self) -> bool {
        self.is_settled || self.odd_searches > 0
    }

    /// The parts that were found, unless they are the whole of both pictures.
    pub fn found_parts(&self) -> Option<SharedParts> {
        let framing = self.framing.filter(|_| self.has_found())?;
        let [reference, other] = self.formats?.map(|format| format.upright_size());
        Some([(framing.reference, reference), (framing.other, other)])
    }

    /// Fails if the pictures differ in shape and have been searched in vain.
    pub fn finish(&self) -> Result<()> {
        let Some([reference, other]) = self.formats else {
            return Ok(());
        };
        if self.has_found() || self.failed_searches == 0 {
            return Ok(());
        }
        let cause = format!(
            "is {} and the reference {}, which is another shape, and neither picture is found \
             within the other",
            other.display_size(),
            reference.display_size()
        );
        let error = Error::new(ErrorKind::Input, cause);
        let on_its_side = VideoFormat {
            orientation: other.orientation.then(Orientation::Rotate90),
            ..other
        };
        if have_same_shape(&reference, &on_its_side) {
            let cure = "it seems to lie on its side, so turn it one way or the other with {}";
            return Err(error.with_cure(cure, &[Setting::Rotate]));
        }
        let cure = "check that they are in step, or crop it or the reference to the picture that \
                    they share, with {}";
        Err(error.with_cure(cure, &[Setting::Crop]))
    }

    fn look_at(&mut self, reference: &VideoFrame, other: &VideoFrame) -> Result<()> {
        let format = reference.format();
        let gray = target_like(format, ColorModel::Gray, format.pixels.bits())?;
        let mut frames = [reference, other].map(FrameSamples::read);
        frames.iter_mut().for_each(FrameSamples::turn_upright);
        let [first_scaler, second_scaler] = &mut <[PlaneScaler; 2]>::default();
        let reference_luma = frames[0].convert(&gray, 0, frames[0].size(0), first_scaler)?;
        let other_luma = frames[1].convert(&gray, 0, frames[1].size(0), second_scaler)?;

        let is_same_shape = have_same_shape(format, other.format());
        let sizes = [format.upright_size(), other.format().upright_size()];
        let reference = Luma::new(reference_luma, format.display_size());
        let other = Luma::new(other_luma, other.format().display_size());
        if reference.contrast().min(other.contrast()) < MIN_CONTRAST {
            if !is_same_shape && !self.has_found() {
                self.framing = search::guess(&reference, &other);
            }
            return Ok(());
        }

        let found = search::search(&reference, &other);
        let is_odd = found.framing.is_some_and(|framing| framing.is_odd(sizes));
        if is_odd || (self.has_found() && !found.is_close) {
            self.framing = found.framing.or(self.framing);
            self.odd_searches += 1;
            self.is_settled = self.odd_searches == SEARCHES_FOR_AN_ODD_PART;
        } else if found.is_close || is_same_shape {
            log::debug!("the part of the pictures to measure is {:?}", found.framing);
            self.framing = found.framing;
            self.is_settled = true;
        } else {
            log::debug!("the pictures differ in shape, and neither is found within the other");
            self.framing = search::guess(&reference, &other);
            self.failed_searches += 1;
        }
        Ok(())
    }
}

/// Whether they do as they are shown, or as they are stored, since the shape of pixels is a tag
/// that is often lost.
fn have_same_shape(reference: &VideoFormat, other: &VideoFormat) -> bool {
    let match_but_for_rounding = |first: Size, second: Size| {
        let smaller = std::cmp::min_by_key(first, second, |size| size.area());
        let larger = if smaller == first { second } else { first };
        let fitted = Rect::from(smaller).fit(larger);
        (smaller.width - fitted.width).max(smaller.height - fitted.height) <= MAX_ROUNDING
    };
    match_but_for_rounding(reference.display_size(), other.display_size())
        || match_but_for_rounding(reference.upright_size(), other.upright_size())
}
