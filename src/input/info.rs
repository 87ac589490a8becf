//! What is known about an input once it is open.

use std::path::PathBuf;

use super::sound::with_window_cure;
use crate::ffmpeg::color_tags::ColorTags;
use crate::frame::{PixelFormat, VideoFormat};
use crate::{ClipInfo, Error, Rate, Result, Size, TableInfo, Time};

/// An input, as it will be read. For a tensor stream, "frame" below means a row.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct InputInfo {
    /// The name that it was given by, with any password [hidden](crate::redact).
    pub path: PathBuf,
    /// The [name](crate::Input::label) that it was given for people.
    pub label: Option<String>,
    /// Its files, if it is a folder of them or has some [appended](crate::Input::append).
    pub clips: Vec<ClipInfo>,
    /// What is known of it if it is a video.
    pub video: Option<VideoInfo>,
    /// What is known of it if it is a tensor stream.
    pub table: Option<TableInfo>,
    /// The track that sound is taken from. A pipe that is not live has none, since it can be read
    /// only once.
    pub sound: Option<usize>,
    /// The usual frame rate, measured on the first frames.
    pub rate: Rate,
    /// Whether those frames stray from that rate.
    pub variable_rate: bool,
    /// Whether there is just one frame, or none from a live input that has not answered.
    pub still: bool,
    /// Whether its frames come as they are made. If such an input has not answered yet, its size
    /// and rate are guesses.
    pub live: bool,
    /// The first frame's own timestamp.
    pub first_pts: Time,
    /// The length that the container claims, which may be far off.
    /// [`FrameIndex::extent`](crate::FrameIndex::extent) is exact.
    pub stated_duration: Option<Time>,
}

impl InputInfo {
    /// Whether it is sound alone, which is heard and neither drawn nor taken as numbers. Its
    /// "frames" are empty, come a hundred a second, and only say when it runs.
    pub fn is_sound(&self) -> bool {
        self.video.is_none() && self.table.is_none()
    }

    /// Fails if it is [sound alone](Self::is_sound), for work that needs each input's numbers.
    pub fn check_has_numbers(&self) -> Result<()> {
        if !self.is_sound() {
            return Ok(());
        }
        let error = Error::usage("is sound, of which a set has no numbers as it is");
        Err(with_window_cure(error.with_path(&self.path)))
    }

    /// Whether it is [labels over time](TableInfo::has_ends).
    pub(crate) fn is_labels(&self) -> bool {
        self.table.as_ref().is_some_and(|table| table.has_ends)
    }
}

/// A video file and the track that is read.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct VideoInfo {
    /// FFmpeg's name for the container.
    pub container: String,
    /// Every track of the file.
    pub tracks: Vec<Track>,
    /// The video track that is read.
    pub track: usize,
    /// The first frame's format. Later frames may differ.
    pub format: VideoFormat,
    /// FFmpeg's name for the first frame's pixel format.
    pub pixel_format: String,
    /// Whether the first frame holds two fields. Such frames are shown whole.
    pub interlaced: bool,
    /// The hardware that decodes it, unless software does.
    pub hardware: Option<String>,
    /// The CUDA device that the first frame is on, unless it is in host memory.
    pub device: Option<usize>,
    /// The first frame's timestamp in the file, even where another file gives the frames' times.
    pub(crate) first_pts: Time,
    /// The first frame's, where it comes of a video track.
    pub(crate) color_tags: Option<ColorTags>,
    /// The size at which it would be shown without its corrections, if it has any.
    pub(crate) uncorrected_size: Option<Size>,
}

impl VideoInfo {
    /// The size at which another program shows its file.
    pub(crate) fn size_in_file(&self) -> Size {
        self.uncorrected_size.unwrap_or(self.format.display_size())
    }
}

/// One track of a file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Track {
    /// What it holds.
    pub kind: TrackKind,
    /// FFmpeg's name for the codec.
    pub codec: String,
}

/// What a [`Track`] holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum TrackKind {
    /// Pictures.
    Video,
    /// Sound.
    Audio,
    /// Subtitles.
    Subtitle,
    /// One picture that stands for the file.
    CoverArt,
    /// Anything else.
    Data,
}

impl std::fmt::Display for TrackKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Video => "video",
            Self::Audio => "audio",
            Self::Subtitle => "subtitle",
            Self::CoverArt => "cover art",
            Self::Data => "data",
        })
    }
}

/// A placeholder for a live video from which no frame has come yet.
pub(crate) fn unseen() -> VideoInfo {
    let track = Track {
        kind: TrackKind::Video,
        codec: "unknown".to_owned(),
    };
    VideoInfo {
        container: String::new(),
        tracks: vec![track],
        track: 0,
        format: VideoFormat::new(Size::new(1280, 720), PixelFormat::I420),
        pixel_format: String::new(),
        interlaced: false,
        color_tags: None,
        uncorrected_size: None,
        hardware: None,
        device: None,
        first_pts: Time::ZERO,
    }
}
