//! All of an input's corrections, applied to frames that come in order.

use super::filter::{Filter, Purpose};
use crate::ffmpeg::pixel_format;
use crate::frame::{HostFallback, Orientation, Picture, VideoFormat, VideoFrame};
use crate::input::{Source, VideoInfo};
use crate::{Rate, Result, Setting, Time};

/// A trial goes on until this many frames have come out.
const TRIAL_FRAMES: usize = 3;

/// A picture on its way through a [`Corrector`].
pub(crate) struct TimedFrame<T> {
    pub picture: VideoFrame,
    /// The time that filters see.
    pub time: Time,
    /// Whatever else the caller knows of the frame. It comes out with the frame's new picture.
    pub tag: T,
}

/// Every frame that goes in comes out, in the same order, but maybe only after later ones.
pub(crate) struct Corrector<T> {
    source: Source,
    deinterlacer: Option<Filter<T>>,
    given_filter: Option<Filter<T>>,
    host: HostFallback,
}

impl<T> Corrector<T> {
    pub fn new(source: &Source, rate: Rate) -> Self {
        let corrections = &source.corrections;
        let filter = |purpose| Filter::new(purpose, source, rate);
        let deinterlacing = corrections.deinterlaces.then_some(Purpose::Deinterlacing);
        Self {
            source: source.clone(),
            deinterlacer: deinterlacing.map(filter),
            given_filter: corrections.filter.clone().map(Purpose::Given).map(filter),
            host: HostFallback::default(),
        }
    }

    /// Forgets all frames that it has had.
    pub fn reset(&mut self) {
        let filters = self.deinterlacer.iter_mut().chain(&mut self.given_filter);
        filters.for_each(Filter::reset);
    }

    /// Takes a frame, and gives those that are ready.
    pub fn push(&mut self, frame: TimedFrame<T>) -> Result<Vec<TimedFrame<T>>> {
        let whole = match &mut self.deinterlacer {
            Some(deinterlacer) => deinterlacer.push(frame)?,
            None => vec![frame],
        };
        self.after_deinterlacing(whole)
    }

    /// Gives the frames that it has held back.
    pub fn finish(&mut self) -> Result<Vec<TimedFrame<T>>> {
        let whole = match &mut self.deinterlacer {
            Some(deinterlacer) => deinterlacer.finish()?,
            None => Vec::new(),
        };
        let mut ready = self.after_deinterlacing(whole)?;
        if let Some(filter) = &mut self.given_filter {
            ready.extend(filter.finish()?);
        }
        Ok(ready)
    }

    fn after_deinterlacing(&mut self, frames: Vec<TimedFrame<T>>) -> Result<Vec<TimedFrame<T>>> {
        let mut ready = Vec::new();
        for mut frame in frames {
            frame.picture = self.crop_and_turn(frame.picture)?;
            match &mut self.given_filter {
                Some(filter) => ready.extend(filter.push(frame)?),
                None => ready.push(frame),
            }
        }
        Ok(ready)
    }

    /// The corrections that need no other frame.
    pub fn crop_and_turn(&mut self, mut picture: VideoFrame) -> Result<VideoFrame> {
        if let Some(crop) = self.source.corrections.crop {
            let size = picture.format().upright_size();
            let Some(part) = crop.within(size) else {
                let cause = format!("the crop {crop} reaches outside its picture of {size}");
                let error = self.source.usage_error(cause);
                return Err(error.with_cure("name a part of that with {}", &[Setting::Crop]));
            };
            if picture.format().splits_chroma(part) {
                picture = self.host.fetch(&picture, "a crop begins at an odd pixel")?;
            }
            picture = picture.cropped(part)?;
        }
        Ok(match self.source.corrections.turn() {
            Orientation::Upright => picture,
            turn => picture.turned(turn),
        })
    }
}

/// Tries a source's corrections on blank frames, so that what cannot work fails before any output
/// is made, and has `video` describe what comes of them.
///
/// Returns how many later frames they take before they give a frame back.
pub(crate) fn try_out(source: &Source, rate: Rate, video: &mut VideoInfo) -> Result<usize> {
    let corrections = &source.corrections;
    if corrections.is_empty() {
        return Ok(0);
    }
    let blank = blank_frame(video.format, video.interlaced)?;
    let wanted = if corrections.has_filters() {
        TRIAL_FRAMES
    } else {
        1
    };

    let mut corrector = Corrector::new(source, rate);
    let mut results = Vec::new();
    let mut pushed = 0;
    while results.len() < wanted {
        pushed += 1;
        results.extend(corrector.push(TimedFrame {
            picture: blank.clone(),
            // Beginning after 0 shows up a filter that would move frames only after a seek.
            time: rate.time_of(pushed as i64),
            tag: (),
        })?);
    }
    let delay = pushed - wanted;
    corrector.finish()?;

    let result = &results[0].picture;
    let format = *result.format();
    let name = source.name();
    log::debug!("{name}: {corrections:?} make {format:?}, {delay} frames later");
    if video.format.pixels.is_float_depth() && !format.pixels.is_float_depth() {
        log::warn!("{name}: its filters take no floats, so its values are clipped to 0..1");
    }
    video.uncorrected_size = Some(video.format.display_size());
    let has_new_layout = format.pixels != video.format.pixels;
    if has_new_layout {
        video.pixel_format = pixel_format::name_of(&format);
    }
    if has_new_layout || corrections.has_filters() {
        video.device = None;
    }
    if corrections.filter.is_some() {
        video.color_tags = None;
    }
    video.interlaced = result.is_top_field_first.is_some();
    video.format = format;
    Ok(delay)
}

fn blank_frame(format: VideoFormat, is_interlaced: bool) -> Result<VideoFrame> {
    let mut blank = VideoFrame::from(Picture::new(format)?);
    blank.is_top_field_first = is_interlaced.then_some(true);
    if format.pixels.is_float_depth() {
        blank = blank.with_floats(vec![0.0; format.size.area() as usize]);
    }
    Ok(blank)
}
