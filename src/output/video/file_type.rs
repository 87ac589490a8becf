//! The types of file that can be written, and what goes in each.

use std::ffi::CStr;
use std::path::Path;

use super::encoders::{self, EncoderPreset};
use crate::{Error, Result};

/// A type of output file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileType {
    /// H.264 and AAC in MP4.
    Mp4,
    /// H.264 and AAC in QuickTime.
    Mov,
    /// H.264 and AAC in Matroska.
    Mkv,
    /// VP9 and Opus in WebM.
    Webm,
    /// Uncompressed video, one frame a set, without sound or timestamps.
    Y4m,
    /// The first set as a picture.
    Png,
}

/// How FFmpeg writes a type of file.
#[derive(Debug, Clone, Copy)]
pub(super) struct ContainerFormat {
    pub muxer_name: &'static CStr,
    /// The encoders to try, in order.
    pub video_encoders: &'static [EncoderPreset],
    /// Empty if the type holds no sound.
    pub audio_encoders: &'static [EncoderPreset],
}

impl FileType {
    /// Every type, with its extension.
    pub const ALL: &[(Self, &str)] = &[
        (Self::Mp4, "mp4"),
        (Self::Mkv, "mkv"),
        (Self::Mov, "mov"),
        (Self::Webm, "webm"),
        (Self::Y4m, "y4m"),
        (Self::Png, "png"),
    ];

    /// The type that a name asks for by its extension. Standard output, `-`, is Y4M.
    pub fn of(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::Y4m);
        }
        let extension = path.extension().unwrap_or_default();
        for &(file_type, known) in Self::ALL {
            if extension.eq_ignore_ascii_case(known) {
                return Ok(file_type);
            }
        }
        let message = "the name must end in .mp4, .mkv, .mov, .webm, .y4m or .png, or be -; a \
                       timeline's in .otio, .xml or .fcpxml";
        Err(Error::usage(message).with_path(path))
    }

    /// Whether it can hold sound.
    pub fn has_sound(self) -> bool {
        self.container_format()
            .is_some_and(|container| !container.audio_encoders.is_empty())
    }

    /// The encoder that this FFmpeg lacks for it, if any.
    pub fn missing_encoder(self) -> Option<&'static str> {
        let container = self.container_format()?;
        encoders::missing(container.video_encoders)
            .or_else(|| encoders::missing(container.audio_encoders))
    }

    /// Its extension, without the dot.
    pub(super) fn extension(self) -> &'static str {
        let entry = Self::ALL.iter().find(|entry| entry.0 == self);
        entry.map_or("", |entry| entry.1)
    }

    /// `None` for Y4M, which is written without FFmpeg.
    pub(super) fn container_format(self) -> Option<ContainerFormat> {
        let h264_and_aac = |muxer_name| ContainerFormat {
            muxer_name,
            video_encoders: encoders::H264,
            audio_encoders: encoders::AAC,
        };
        match self {
            Self::Mp4 => Some(h264_and_aac(c"mp4")),
            Self::Mov => Some(h264_and_aac(c"mov")),
            Self::Mkv => Some(h264_and_aac(c"matroska")),
            Self::Webm => Some(ContainerFormat {
                muxer_name: c"webm",
                video_encoders: encoders::VP9,
                audio_encoders: encoders::OPUS,
            }),
            Self::Png => Some(ContainerFormat {
                muxer_name: c"image2pipe",
                video_encoders: encoders::PNG,
                audio_encoders: &[],
            }),
            Self::Y4m => None,
        }
    }
}
