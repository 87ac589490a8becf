//! Video that has no headers: one frame after another, each of the same length.

use std::fmt;
use std::str::FromStr;

use ffmpeg_next::Dictionary;

use super::sample_table::TableEntry;
use crate::ffmpeg::pixel_format;
use crate::input::Source;
use crate::input::location::Location;
use crate::input::table::has_extension;
use crate::{Error, Result, Setting, Size};

/// What such files are usually called.
const EXTENSIONS: [&str; 13] = [
    "yuv", "raw", "rgb", "bgr", "rgba", "gray", "i420", "yv12", "nv12", "nv21", "p010", "uyvy",
    "yuyv",
];
/// This is three days at 60 frames a second. The list of them has to fit in memory.
const MAX_FRAMES: u64 = 16_000_000;

/// What the frames of a video without headers are. Parses from `1920x1080:yuv420p`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RawFormat {
    size: Size,
    pixel_format: String,
    frame_bytes: u64,
}

impl RawFormat {
    /// Fails unless FFmpeg has a pixel format of this name.
    pub fn new(size: Size, pixel_format: &str) -> Result<Self> {
        let Some(frame_bytes) = pixel_format::frame_bytes(pixel_format, size.checked()?) else {
            return Err(Error::usage(format!(
                "{pixel_format:?} is not a pixel format for pictures of {size}; \
                 write FFmpeg's name, such as yuv420p, yuv420p10le, nv12, rgb24 or gray16le"
            )));
        };
        Ok(Self {
            size,
            pixel_format: pixel_format.to_owned(),
            frame_bytes,
        })
    }

    pub(super) fn frame_bytes(&self) -> u64 {
        self.frame_bytes
    }

    /// Tells FFmpeg's demuxer.
    pub(super) fn set_options(&self, options: &mut Dictionary<'_>) {
        options.set("video_size", &self.size.to_string());
        options.set("pixel_format", &self.pixel_format);
    }

    /// Refuses what cannot be such frames. A file's length is the only sign of a wrong format.
    pub(super) fn check(&self, source: &Source, location: Location) -> Result<()> {
        let bytes = match location {
            Location::File { bytes } => bytes,
            Location::Stdin | Location::Stream => return Ok(()),
            _ => return Err(not_a_file(source)),
        };
        let frames = bytes / self.frame_bytes;
        let whole_bytes = frames * self.frame_bytes;
        if whole_bytes < bytes {
            let mut cause = format!(
                "its {bytes} bytes are no whole number of frames of {self}, which have {} bytes; \
                 check the size and the pixel format",
                self.frame_bytes
            );
            if frames > 0 {
                cause += &format!(", or if it was cut short keep its first {whole_bytes} bytes");
            }
            return Err(source.error(cause));
        }
        if frames > MAX_FRAMES {
            let cause = format!("has over {MAX_FRAMES} frames of {self}; check the size");
            return Err(source.error(cause));
        }
        Ok(())
    }

    /// Where the frames are in a file of this length. The demuxer stamps each with its number.
    pub(super) fn table(&self, bytes: u64) -> Vec<TableEntry> {
        let entry = |number: u64| TableEntry {
            byte: (number * self.frame_bytes) as i64,
            size: self.frame_bytes as usize,
            dts: number as i64,
            offset: 0,
            is_key: true,
            is_shown: true,
        };
        (0..bytes / self.frame_bytes).map(entry).collect()
    }
}

impl FromStr for RawFormat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let Some((size, pixel_format)) = text.split_once(':') else {
            return Err(Error::usage(format!(
                "{text:?} is not a size and a pixel format; write 1920x1080:yuv420p"
            )));
        };
        Self::new(size.parse()?, pixel_format)
    }
}

impl fmt::Display for RawFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.size, self.pixel_format)
    }
}

/// The error for a raw format that is given to what cannot have one.
pub(crate) fn not_a_file(source: &Source) -> Error {
    source.usage_error("is not one file or a pipe, so it cannot be read as raw video")
}

/// The error for a file that FFmpeg makes nothing of, if its name says that it is raw video.
pub(super) fn lacks_format(source: &Source) -> Option<Error> {
    if source.raw.is_some() || !has_extension(&source.path, &EXTENSIONS) {
        return None;
    }
    let error = source.error("is raw video, which does not say what its frames are");
    let cure = "give their size and pixel format, such as 1920x1080:yuv420p, with {}";
    Some(error.with_cure(cure, &[Setting::Raw]))
}
