//! One camera's video of an episode, and the statistics of its colours.

use std::path::Path;

use super::features::Planned;
use super::statistics::Statistics;
use crate::frame::{Picture, PixelFormat, VideoFormat};
use crate::render::{Layer, Renderer, Scene};
use crate::sync::Cadence;
use crate::{Destination, Frame, FrameSet, Rate, Result, Size, Writer, WriterOptions};

/// Training takes frames in any order, so LeRobot's own videos have keyframes this close.
const FRAMES_PER_KEYFRAME: u32 = 2;
/// The statistics are of one frame in this many.
const SAMPLING_INTERVAL: u64 = 5;
const LEVELS: usize = 256;

pub(super) struct Camera {
    feature: Planned,
    writer: Writer,
    rate: Rate,
    frame_count: u64,
    /// Where frames are drawn to be counted.
    sample: Picture,
    /// How often each level of red, green and blue has been seen.
    histograms: [[u64; LEVELS]; 3],
}

impl Camera {
    pub fn new(feature: Planned, path: &Path, size: Size, rate: Rate) -> Result<Self> {
        let destination = Destination::new(path, false, [])?;
        let options = WriterOptions {
            frames_per_keyframe: Some(FRAMES_PER_KEYFRAME),
            ..WriterOptions::default()
        };
        Ok(Self {
            feature,
            writer: Writer::with_options(destination, size, Cadence::Rate(rate), None, &options)?,
            rate,
            frame_count: 0,
            sample: Picture::new(VideoFormat::new(size, PixelFormat::RGBA))?,
            histograms: [[0; LEVELS]; 3],
        })
    }

    pub fn add(&mut self, set: &FrameSet, renderer: &mut Renderer) -> Result<()> {
        let frame = set.slots[self.feature.inputs[0]].value();
        let whole = self.writer.format().size.into();
        let mut scene = Scene::default();
        let video = frame.and_then(Frame::video).cloned();
        scene.layers.extend(video.map(|it| Layer::new(it, whole)));

        if self.frame_count.is_multiple_of(SAMPLING_INTERVAL) {
            renderer.render(scene.clone(), &mut self.sample.canvas())?;
            let (pixels, _) = self.sample.data().as_chunks::<4>();
            for pixel in pixels {
                for (histogram, &level) in self.histograms.iter_mut().zip(pixel) {
                    histogram[usize::from(level)] += 1;
                }
            }
        }
        let time = self.rate.time_of(self.frame_count as i64);
        self.frame_count += 1;
        self.writer
            .write(time, |canvas| renderer.render(scene, canvas))
    }

    pub fn finish(self) -> Result<Statistics> {
        self.writer.finish()?;
        let tally = |histogram: &[u64; LEVELS]| {
            let levels = (0..=u8::MAX).map(|level| f64::from(level) / 255.0);
            let counted = levels.zip(histogram.iter().copied());
            counted.filter(|&(_, count)| count > 0).collect()
        };
        let tallies = self.histograms.iter().map(tally);
        Ok(Statistics::new(
            &self.feature.key,
            &[3, 1, 1],
            self.frame_count,
            tallies,
        ))
    }
}
