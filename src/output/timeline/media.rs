//! What a timeline says of a file.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use crate::align::{is_marked_drop_frame, stated_timecode};
use crate::input::location::file_of_sound;
use crate::input::{Recording, Source};
use crate::{Error, Input, InputInfo, Rate, Result, Size, Time, VideoInfo};

/// All but what a file's address may have as it is.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

pub(super) struct Media {
    pub name: String,
    pub url: String,
    /// That of its pictures, or of the timeline if it has none.
    pub rate: Rate,
    /// `None` for sound alone.
    pub size: Option<Size>,
    pub sound: Option<Sound>,
    /// The timecode of its first frame, or zero. Editors count a file's times from that.
    pub timecode: Time,
    /// Whether that skips some numbers, to keep up with the clock at 29.97 or 59.94.
    pub is_drop_frame: bool,
    pub duration: Time,
}

#[derive(Clone, Copy)]
pub(super) struct Sound {
    pub sample_rate: u32,
    pub channels: usize,
}

impl Media {
    pub fn of(info: &InputInfo, duration: Time, timeline_rate: Rate) -> Result<Self> {
        let path = file_of_sound(&info.path).unwrap_or_else(|| info.path.clone());
        if !path.is_file() {
            let cause = "is not a file that an editor can open; write it as one first, by \
                         trimming or exporting it";
            return Err(Error::usage(cause).with_path(&info.path));
        }
        let mut source = Source::standing_for(&Input::new(&path), &Default::default());
        source.stands_for = None;
        let recording = Recording::open(&source)?;
        let sound = recording.sound.as_ref().map(|sound| Sound {
            sample_rate: sound.sample_rate.max(1),
            channels: sound.channels.max(1),
        });
        let name = path.file_name().unwrap_or_default();
        let rate = info.video.as_ref().map_or(timeline_rate, |_| info.rate);
        let is_marked = recording
            .timecode
            .as_ref()
            .is_some_and(|it| is_marked_drop_frame(&it.text));
        Ok(Self {
            name: name.to_string_lossy().into_owned(),
            url: file_url(&path).map_err(|error| source.error_from("cannot be found", error))?,
            rate,
            size: info.video.as_ref().map(VideoInfo::size_in_file),
            sound,
            timecode: stated_timecode(&recording).unwrap_or_default(),
            is_drop_frame: is_marked && rate.numerator().is_multiple_of(30_000),
            duration,
        })
    }
}

fn file_url(path: &Path) -> std::io::Result<String> {
    let absolute = path.canonicalize()?;
    let bytes = absolute.as_os_str().as_encoded_bytes();
    Ok(format!("file://{}", percent_encode(bytes, ESCAPED)))
}
