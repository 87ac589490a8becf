//! The colours of plots, and a picture to draw them on.

use crate::frame::{Picture, PixelFormat, VideoFormat, VideoFrame};
use crate::{Rect, Result, Size};

/// Red, green, blue and alpha.
type Rgba = [u8; 4];

const BACKGROUND: Rgba = [22, 24, 29, 255];
/// The colour of grid lines and axes.
pub(crate) const RULE: Rgba = [46, 51, 62, 255];
/// The colour of the line that marks the present or an answer.
pub(crate) const CURSOR: Rgba = [255, 255, 255, 255];
/// The colours of curves.
pub(crate) const INKS: [Rgba; 4] = [
    [96, 165, 250, 255],
    [74, 201, 160, 255],
    [255, 190, 92, 255],
    [244, 132, 160, 255],
];

/// The distance between ticks on an axis: the smallest of 1, 2 or 5 times a power of ten that gives
/// few enough.
pub(crate) fn round_step(range: f64, max_ticks: u8) -> f64 {
    let least = range / f64::from(max_ticks);
    let power_of_ten = 10_f64.powf(least.log10().floor());
    let mut steps = [1.0, 2.0, 5.0]
        .into_iter()
        .map(|factor| factor * power_of_ten);
    steps
        .find(|&step| step >= least)
        .unwrap_or(10.0 * power_of_ten)
}

/// A picture on which a plot is drawn as filled rectangles.
pub(crate) struct Chart {
    picture: Picture,
}

impl Chart {
    /// A chart with only its background.
    pub fn new(size: Size) -> Result<Self> {
        let picture = Picture::new(VideoFormat::new(size, PixelFormat::RGBA))?;
        let mut chart = Self { picture };
        chart.fill(size.into(), BACKGROUND);
        Ok(chart)
    }

    /// Fills the part of `area` that is on the chart.
    pub fn fill(&mut self, area: Rect, color: Rgba) {
        let size = self.picture.format().size;
        let area = area.intersect(size.into());
        if area.is_empty() {
            return;
        }

        let (pixels, _) = self.picture.data_mut().as_chunks_mut();
        for y in area.y..area.bottom() {
            let start = y as usize * size.width as usize + area.x as usize;
            pixels[start..start + area.width as usize].fill(color);
        }
    }
}

impl From<Chart> for VideoFrame {
    fn from(chart: Chart) -> Self {
        chart.picture.into()
    }
}
