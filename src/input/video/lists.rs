//! Faults of ffconcat lists and HLS playlists that FFmpeg passes over.

use std::path::{Path, PathBuf};

use ffmpeg_next::{Packet, packet};

use crate::Time;
use crate::ffmpeg::fields;
use crate::input::TimeBase;
use crate::input::location::folder_of;

/// The demuxer's option for having each packet say which of an ffconcat list's files it is from,
/// and the names under which it then does so, in microseconds.
pub(super) const TIMES_OPTION: &str = "segment_time_metadata";
pub(super) const FILE_START: &[u8] = b"lavf.concatdec.start_time";
pub(super) const FILE_DURATION: &[u8] = b"lavf.concatdec.duration";

/// A file's first frame may be this far from its start, because its tracks need not begin together.
const MAX_SEAM_ERROR: Time = Time::from_millis(300);

/// The number that a packet's metadata has under this name.
pub(super) fn listed_number(packet: &Packet, name: &[u8]) -> Option<i64> {
    let mut side_data = packet.side_data();
    let metadata = side_data.find(|it| it.kind() == packet::side_data::Type::StringsMetadata)?;
    // Names and values take turns, and each ends in a zero.
    let words = metadata.data().split(|&byte| byte == 0);
    let value = words.skip_while(|&word| word != name).nth(1)?;
    str::from_utf8(value).ok()?.parse().ok()
}

/// Watches where an ffconcat list goes from one file to the next.
///
/// FFmpeg takes the ticks of every file for those of the first. If they are not, that file's frames
/// land at other times, where they may be hidden behind those before.
pub(super) struct Seams {
    time_base: TimeBase,
    /// Of the file that the latest packet was from, unless there has been a seek since.
    file_start: Option<i64>,
}

impl Seams {
    pub fn new(time_base: TimeBase) -> Self {
        Self {
            time_base,
            file_start: None,
        }
    }

    pub fn forget_position(&mut self) {
        self.file_start = None;
    }

    /// Takes note of the next packet. If it begins a file at the wrong time, says so.
    pub fn record(&mut self, packet: &Packet) -> Option<String> {
        if fields::is_discarded(packet) {
            return None;
        }
        let file_start = listed_number(packet, FILE_START)?;
        let is_new_file = self.file_start.replace(file_start)? != file_start;
        let due = Time::from_ticks(file_start, 1, 1_000_000);
        let found = self.time_base.time(packet.pts()?);
        let is_misplaced = (found - due).max(due - found) > MAX_SEAM_ERROR;
        (is_new_file && file_start > 0 && is_misplaced).then(|| {
            format!(
                "the file that it lists for {due} begins at {found}, so frames are mistimed or \
                 lost; list whole files with the same time base (ffmpeg -i FILE -c copy FILE.mkv)"
            )
        })
    }
}

/// The first file that an HLS playlist on a disk names, and that is missing or empty.
pub(super) fn missing_segment(playlist: &Path) -> Option<PathBuf> {
    // A playlist may name others, which then name the segments.
    let with_own_files = |file: PathBuf| {
        let is_playlist = file.extension().is_some_and(|it| it == "m3u8");
        let own_files = is_playlist.then(|| files_named_in(&file));
        std::iter::once(file).chain(own_files.unwrap_or_default())
    };
    let named = files_named_in(playlist).into_iter();
    let mut files = named.flat_map(with_own_files);
    files.find(|file| !file.metadata().is_ok_and(|metadata| metadata.len() > 0))
}

fn files_named_in(playlist: &Path) -> Vec<PathBuf> {
    let text = std::fs::read_to_string(playlist).unwrap_or_default();
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    // Whatever has a scheme is left to FFmpeg.
    let is_name = |line: &&str| !line.is_empty() && !line.starts_with('#') && !line.contains(':');
    let names = lines.filter(is_name);
    names.map(|name| folder_of(playlist).join(name)).collect()
}
