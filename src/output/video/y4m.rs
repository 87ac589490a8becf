//! Uncompressed video in the YUV4MPEG2 format.

use std::io::Write;

use crate::ffmpeg::writing::EncoderPixels;
use crate::frame::{Canvas, ColorModel, Matrix, Picture, Range, Transfer, VideoFormat};
use crate::{Destination, Rate, Result, Size};

/// Progressive frames of square pixels.
const FIXED_PARAMETERS: &str = "Ip A1:1";
const FRAME_HEADER: &[u8] = b"FRAME\n";

pub(super) struct Y4mFile {
    file: Box<dyn Write + Send>,
    /// Its planes follow each other without padding, as they do in the file.
    picture: Picture,
}

impl Y4mFile {
    /// Writes the header. The format's pixels are one of [`pixel_formats`].
    pub fn open(destination: &Destination, format: VideoFormat, rate: Rate) -> Result<Self> {
        let Size { width, height } = format.size;
        let range = match format.color.range {
            Range::Limited => "LIMITED",
            Range::Full => "FULL",
        };
        let header = format!(
            "YUV4MPEG2 W{width} H{height} F{}:{} {FIXED_PARAMETERS} C{} XCOLORRANGE={range}\n",
            rate.numerator(),
            rate.denominator(),
            sampling(&format)
        );

        let hdr_curve = match format.color.transfer {
            Transfer::Sdr => None,
            Transfer::Pq => Some("smpte2084"),
            Transfer::Hlg => Some("arib-std-b67"),
        };
        if let Some(curve) = hdr_curve {
            log::warn!(
                "the colours are HDR, which Y4M cannot say; tell FFmpeg with \
                 `-colorspace bt2020nc -color_primaries bt2020 -color_trc {curve}` before `-i`"
            );
        } else if destination.is_stdout() && format.color.matrix == Matrix::Bt709 {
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

/// The formats that a file can have.
pub(super) fn pixel_formats() -> Vec<EncoderPixels> {
    let mut formats = Vec::new();
    for layout in ["yuv420p", "yuv422p", "yuv444p", "gray"] {
        for depth in ["", "10le", "12le", "16le"] {
            formats.extend(EncoderPixels::named(&format!("{layout}{depth}")));
        }
    }
    formats
}

/// The header's name for a format's samples.
fn sampling(format: &VideoFormat) -> String {
    let is_gray = format.pixels.model() == ColorModel::Gray;
    let layout = match format.pixels.subsampling(1) {
        _ if is_gray => "mono",
        [1, 1] => "444",
        [2, 1] => "422",
        _ => "420",
    };
    match format.pixels.bits() {
        // This says that chroma is sited on the left.
        8 if layout == "420" => "420mpeg2".to_owned(),
        8 => layout.to_owned(),
        bits if is_gray => format!("{layout}{bits}"),
        bits => format!("{layout}p{bits}"),
    }
}
