//! Uncompressed video in the YUV4MPEG2 format.

use std::io::Write;

use crate::frame::{Canvas, Matrix, Picture, VideoFormat};
use crate::{Destination, Rate, Result, Size};

/// Progressive frames of square pixels in limited-range 4:2:0, with chroma sited on the left.
const FIXED_PARAMETERS: &str = "Ip A1:1 C420mpeg2 XCOLORRANGE=LIMITED";
const FRAME_HEADER: &[u8] = b"FRAME\n";

pub(super) struct Y4mFile {
    file: Box<dyn Write + Send>,
    /// Its planes follow each other without padding, as they do in the file.
    picture: Picture,
}

impl Y4mFile {
    /// Writes the header. The format's pixels are I420.
    pub fn open(destination: &Destination, format: VideoFormat, rate: Rate) -> Result<Self> {
        let Size { width, height } = format.size;
        let header = format!(
            "YUV4MPEG2 W{width} H{height} F{}:{} {FIXED_PARAMETERS}\n",
            rate.numerator(),
            rate.denominator()
        );

        if destination.is_stdout() && format.color.matrix == Matrix::Bt709 {
            log::info!(
                "the colours are BT.709, which this stream cannot say; \
                 tell FFmpeg with `-colorspace bt709` before `-i`"
            );
        }

        let mut file = destination.writer()?;
        file.write_all(header.as_bytes())
            .map_err(|error| destination.failed(&error))?;
        Ok(Self {
            file,
            picture: Picture::new(format)?,
        })
    }

    pub fn write(
        &mut self,
        destination: &Destination,
        draw: impl FnOnce(&mut Canvas<'_>) -> Result<()>,
    ) -> Result<()> {
        draw(&mut self.picture.canvas())?;

        let failed = |error| destination.failed(&error);
        self.file.write_all(FRAME_HEADER).map_err(failed)?;
        self.file.write_all(self.picture.data()).map_err(failed)
    }

    pub fn finish(mut self, destination: &Destination) -> Result<()> {
        let flushed = self.file.flush();
        flushed.map_err(|error| destination.failed(&error))
    }
}
