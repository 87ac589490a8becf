//! A video as thumbnails.

use std::sync::atomic::Ordering;

use crate::align::{LONGEST, too_long};
use crate::input::{Reader, Source};
use crate::render::{Filter, RgbReader};
use crate::{Error, Rate, Rect, Result};

/// Thumbnails are square, whatever the picture's shape.
pub(super) const SIDE: usize = 32;
/// Changes of up to this many levels are taken for the noise of sensors and codecs.
pub(super) const NOISE: f32 = 1.0;

/// Brightness from 0 to 255.
pub(super) type Image = [f32; SIDE * SIDE];

pub(in crate::align) struct Clip {
    /// Each frame's seconds since the first.
    times: Vec<f64>,
    thumbnails: Vec<[u8; SIDE * SIDE]>,
    pub(super) rate: Rate,
    /// The picture's width over its height.
    pub(super) aspect: f32,
}

impl Clip {
    /// `among` is the number of clips that share the cores.
    pub fn read(source: &Source, among: usize) -> Result<Self> {
        let (mut reader, info) = Reader::open(source, crate::input::decoder_threads(among), 0)?;
        let ((base, first), mut shrinker) = (reader.clock(), RgbReader::default());
        let mut this = Self {
            times: Vec::new(),
            thumbnails: Vec::new(),
            rate: info.rate,
            aspect: 1.0,
        };
        while let Some(decoded) = reader.next()? {
            let (time, size) = (
                base.time(decoded.stamp.saturating_sub(first)),
                decoded.frame.format().display_size(),
            );
            if source.stop.load(Ordering::Relaxed) {
                return Err(Error::interrupted());
            } else if time > LONGEST {
                return Err(too_long(source));
            }
            let (whole, mut thumbnail) =
                (Rect::new(0, 0, SIDE as u32, SIDE as u32), [0; SIDE * SIDE]);
            shrinker.read(
                &decoded.frame,
                whole,
                whole,
                Filter::Smooth,
                |y, [red, green, blue]| {
                    (0..SIDE).for_each(|x| {
                        thumbnail[y * SIDE + x] =
                            (76.0 * red[x] + 150.0 * green[x] + 29.0 * blue[x] + 0.5) as u8
                    })
                },
            );
            this.times.push(time.as_secs_f64());
            this.thumbnails.push(thumbnail);
            this.aspect = size.width as f32 / size.height as f32;
        }
        Ok(this)
    }

    pub fn is_still(&self) -> bool {
        let same = |pair: &[[u8; SIDE * SIDE]]| {
            pair[0]
                .iter()
                .zip(&pair[1])
                .all(|(a, b)| f32::from(a.abs_diff(*b)) <= NOISE)
        };
        self.thumbnails.windows(2).all(same)
    }

    /// The frames that it has at a steady rate.
    pub(super) fn frames(&self, rate: f64) -> usize {
        self.times
            .last()
            .map_or(0, |last| (last * rate + 0.5) as usize + 1)
    }

    /// The picture at a time. A frame that is held turns into the next only during its last usual interval.
    pub(super) fn at(&self, time: f64) -> Image {
        let next = self
            .times
            .partition_point(|&own| own < time)
            .min(self.times.len() - 1);
        let before = next.saturating_sub(1);
        let gap = (self.times[next] - self.times[before]).clamp(1e-9, 1.5 / self.rate.as_f64());
        let back = ((self.times[next] - time) / gap).clamp(0.0, 1.0) as f32;
        let (before, next) = (&self.thumbnails[before], &self.thumbnails[next]);
        std::array::from_fn(|n| f32::from(before[n]) * back + f32::from(next[n]) * (1.0 - back))
    }
}

/// The brightness at a point from 0 to 1 across and down.
pub(super) fn sample(image: &Image, point: [f32; 2]) -> f32 {
    let [x, y] = point.map(|share| (share * SIDE as f32 - 0.5).clamp(0.0, SIDE as f32 - 1.001));
    let (column, row) = (x as usize, y as usize);
    let (across, down, at) = (x - column as f32, y - row as f32, row * SIDE + column);
    let line = |at: usize| image[at] + (image[at + 1] - image[at]) * across;
    line(at) + (line(at + SIDE) - line(at)) * down
}
