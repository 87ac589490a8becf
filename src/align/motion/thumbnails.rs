//! A video as small grey pictures.

use std::ops::Range;

use super::counters;
use crate::align::reading::{read_frames, read_grey};
use crate::frame::VideoFrame;
use crate::input::kind::Opened;
use crate::input::reader::Content;
use crate::input::{Source, decoder_threads};
use crate::render::RgbReader;
use crate::{Rate, Result, Size, Time};

/// A thumbnail's pixels across and down. It is square, whatever the picture's shape.
pub(super) const SIDE: usize = 32;
pub(super) const PIXEL_COUNT: usize = SIDE * SIDE;

/// Changes of up to this many levels of 255 are taken for the noise of sensors and codecs.
pub(super) const NOISE_LEVELS: f32 = 1.0;

/// One picture fades into the next over no more than this many of the video's usual intervals.
const MAX_FADE_INTERVALS: f64 = 1.5;
/// Keeps two frames with the same time from being divided by zero.
const MIN_FADE_SECS: f64 = 1e-9;

/// An excerpt is as long as this, unless it would then have more pixels to decode than that.
const MAX_EXCERPT_SECS: f64 = 20.0;
const MAX_EXCERPT_PIXELS: f64 = 150e6;
/// A shorter one would tell nothing.
const MIN_EXCERPT_SECS: f64 = 1.0;

/// A thumbnail to calculate with: brightness from 0 to 255, row by row.
pub(super) type GreyImage = [f32; PIXEL_COUNT];

struct Thumbnail {
    /// Since the first thumbnail.
    time_secs: f64,
    pixels: [u8; PIXEL_COUNT],
}

/// Every frame of a video or of an excerpt, as a thumbnail.
pub(in crate::align) struct Thumbnails {
    frames: Vec<Thumbnail>,
    pub(super) rate: Rate,
    /// The picture's width over its height.
    pub(super) aspect: f32,
    /// The first thumbnail's time since the video's first frame.
    pub start_secs: f64,
    /// Whether a burnt-in counter has been found, and stopped.
    pub has_counter: bool,
}

impl Thumbnails {
    /// Decodes a whole video. `video_count` is the number that are sharing the cores.
    pub fn read(source: &Source, video_count: usize) -> Result<Self> {
        let video = source.open_alone(decoder_threads(video_count))?;
        Self::read_part(source, video, Time::ZERO..Time::MAX)
    }

    /// Decodes the seconds around a time, unless the pictures are too large to do that quickly.
    pub fn read_around(source: &Source, middle_secs: f64) -> Result<Option<Self>> {
        let video = source.open_alone(decoder_threads(2))?;
        let info = &video.details.info;
        let area = info.video.as_ref().map_or(1, |it| it.format.size.area());
        let affordable_secs = MAX_EXCERPT_PIXELS / area as f64 / info.rate.as_f64();
        if affordable_secs < MIN_EXCERPT_SECS {
            log::debug!("{}: an excerpt would take too long", source.name());
            return Ok(None);
        }

        let length_secs = affordable_secs.min(MAX_EXCERPT_SECS);
        let start = Time::from_secs_f64((middle_secs - length_secs / 2.0).max(0.0));
        let times = start..start + Time::from_secs_f64(length_secs);
        Self::read_part(source, video, times).map(Some)
    }

    fn read_part(source: &Source, video: Opened, times: Range<Time>) -> Result<Self> {
        let rate = video.details.info.rate;
        let mut rgb_reader = RgbReader::default();
        let mut frames = Vec::new();
        let mut aspect = 1.0;
        let mut start = None;
        read_frames(source, video, times, |time, content| {
            let Content::Video(picture) = content else {
                return;
            };
            frames.push(Thumbnail {
                time_secs: (time - *start.get_or_insert(time)).as_secs_f64(),
                pixels: shrink(&mut rgb_reader, &picture),
            });
            let size = picture.format().display_size();
            aspect = size.width as f32 / size.height as f32;
        })?;

        let counter_size = stop_counters(&mut frames, rate);
        log::debug!(
            "{} has {} frames to align by, and a counter in {counter_size} of their pixels",
            source.name(),
            frames.len()
        );
        Ok(Self {
            frames,
            rate,
            aspect,
            start_secs: start.unwrap_or_default().as_secs_f64(),
            has_counter: counter_size > 0,
        })
    }

    /// Whether no pixel ever changes by more than noise.
    pub fn is_still(&self) -> bool {
        let is_unchanged = |pair: &[Thumbnail]| {
            let mut pixels = pair[0].pixels.iter().zip(&pair[1].pixels);
            pixels.all(|(before, after)| f32::from(before.abs_diff(*after)) <= NOISE_LEVELS)
        };
        self.frames.windows(2).all(is_unchanged)
    }

    /// The frames that it would have at a steady rate.
    pub(super) fn frame_count_at(&self, rate: f64) -> usize {
        match self.frames.last() {
            Some(last) => (last.time_secs * rate + 0.5) as usize + 1,
            None => 0,
        }
    }

    /// The picture at any time, blended from the frames before and after it.
    pub(super) fn image_at(&self, time_secs: f64) -> GreyImage {
        let frames = &self.frames;
        let index = frames.partition_point(|frame| frame.time_secs < time_secs);
        let index = index.min(frames.len() - 1);
        let after = &frames[index];
        let before = &frames[index.saturating_sub(1)];

        // A frame that is held for long stays as it is until shortly before the next.
        let max_fade_secs = MAX_FADE_INTERVALS / self.rate.as_f64();
        let fade_secs = (after.time_secs - before.time_secs).clamp(MIN_FADE_SECS, max_fade_secs);
        let before_share = ((after.time_secs - time_secs) / fade_secs).clamp(0.0, 1.0) as f32;
        std::array::from_fn(|pixel| {
            f32::from(before.pixels[pixel]) * before_share
                + f32::from(after.pixels[pixel]) * (1.0 - before_share)
        })
    }
}

/// Keeps the pixels of any burnt-in counter as they are in the first frame. Returns their number.
fn stop_counters(frames: &mut [Thumbnail], rate: Rate) -> usize {
    let pictures: Vec<_> = frames.iter().map(|frame| &frame.pixels).collect();
    let pixels = counters::find(&pictures, rate.as_f64());
    if let Some((first, later)) = frames.split_first_mut() {
        for frame in later {
            for &pixel in &pixels {
                frame.pixels[pixel] = first.pixels[pixel];
            }
        }
    }
    pixels.len()
}

fn shrink(reader: &mut RgbReader, frame: &VideoFrame) -> [u8; PIXEL_COUNT] {
    let levels = read_grey(reader, frame, Size::new(SIDE as u32, SIDE as u32));
    std::array::from_fn(|pixel| (levels[pixel] + 0.5) as u8)
}

/// The brightness at a point from 0 to 1 across and down, interpolated between four pixels.
pub(super) fn brightness_at(image: &GreyImage, point: [f32; 2]) -> f32 {
    // Stopping just short of the last pixel leaves one to the right and one below to blend with.
    let max_position = SIDE as f32 - 1.001;
    let [x, y] = point.map(|share| (share * SIDE as f32 - 0.5).clamp(0.0, max_position));
    let column = x as usize;
    let row = y as usize;
    let across = x - column as f32;
    let down = y - row as f32;

    let blend_across = |left: usize| image[left] + (image[left + 1] - image[left]) * across;
    let upper = blend_across(row * SIDE + column);
    let lower = blend_across((row + 1) * SIDE + column);
    upper + (lower - upper) * down
}
