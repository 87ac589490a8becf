//! Paper and inks for plots.

use crate::frame::{Picture, PixelFormat, VideoFormat, VideoFrame};
use crate::{Rect, Result, Size};

const PAPER: [u8; 4] = [22, 24, 29, 255];
pub(crate) const RULE: [u8; 4] = [46, 51, 62, 255];
pub(crate) const CURSOR: [u8; 4] = [255, 255, 255, 255];
pub(crate) const INKS: [[u8; 4]; 4] = [
    [96, 165, 250, 255],
    [74, 201, 160, 255],
    [255, 190, 92, 255],
    [244, 132, 160, 255],
];

pub(crate) struct Chart(Picture);

impl Chart {
    pub fn new(size: Size) -> Result<Self> {
        let mut this = Self(Picture::new(VideoFormat::new(size, PixelFormat::RGBA))?);
        this.fill(size.into(), PAPER);
        Ok(this)
    }

    pub fn fill(&mut self, area: Rect, ink: [u8; 4]) {
        let size = self.0.format().size;
        let (area, pixels) = (
            area.intersect(size.into()),
            self.0.data_mut().as_chunks_mut().0,
        );
        for y in (area.y..area.bottom()).filter(|_| !area.is_empty()) {
            pixels[y as usize * size.width as usize + area.x as usize..][..area.width as usize]
                .fill(ink);
        }
    }
}

impl From<Chart> for VideoFrame {
    fn from(chart: Chart) -> Self {
        chart.0.into()
    }
}
