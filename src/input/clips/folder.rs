//! Which of a folder's files are a camera's clips, and their order.

use std::path::{Path, PathBuf};

use crate::input::location::folder_of;
use crate::input::pictures::{self, natural_key};
use crate::input::streams::Address;
use crate::input::table::has_extension;

/// Cards also hold small copies of each clip, as `.lrv` or `.lrf`. Those are not among these.
const VIDEO_EXTENSIONS: [&str; 17] = [
    "3gp", "avi", "dv", "flv", "m2t", "m2ts", "m4v", "mkv", "mov", "mp4", "mpeg", "mpg", "mts",
    "mxf", "ts", "webm", "y4m",
];
const SOUND_EXTENSIONS: [&str; 11] = [
    "aac", "aif", "aiff", "bwf", "flac", "m4a", "mp3", "ogg", "opus", "w64", "wav",
];
/// Where camcorders keep their clips on a card. Other cameras use the folders in `DCIM`.
const CARD_FOLDERS: [&str; 3] = [
    "PRIVATE/M4ROOT/CLIP",
    "PRIVATE/AVCHD/BDMV/STREAM",
    "AVCHD/BDMV/STREAM",
];

/// A folder's videos in the order of their recording, or else its files of sound. Any other path
/// has none, and nor has a folder that is a recording or is mostly pictures.
pub(crate) fn clips_in(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return Vec::new();
    }
    let mut clips = files_in(path, &VIDEO_EXTENSIONS);
    if clips.is_empty() {
        clips = videos_on_card(path);
    }
    if clips.is_empty() {
        clips = files_in(path, &SOUND_EXTENSIONS);
    }

    // A card has photographs beside its clips, and a folder of frames may have a video of them.
    let bytes = |files: &[PathBuf]| -> u64 {
        let sizes = files.iter().filter_map(|file| file.metadata().ok());
        sizes.map(|metadata| metadata.len()).sum()
    };
    let is_something_else =
        || bytes(&pictures::files(path)) > bytes(&clips) || Address::if_readable(path).is_some();
    if !clips.is_empty() && is_something_else() {
        log::debug!("{}: is not read as clips", path.display());
        return Vec::new();
    }
    clips
}

/// Whether a new file would count among the clips of an input.
pub(crate) fn would_join(input: &Path, file: &Path) -> bool {
    let is_beside = same_file::is_same_file(input, folder_of(file)).unwrap_or(false);
    is_beside && has_extension(file, &VIDEO_EXTENSIONS) && !clips_in(input).is_empty()
}

fn videos_on_card(card: &Path) -> Vec<PathBuf> {
    let mut folders = entries(&card.join("DCIM"));
    folders.sort_by_cached_key(|folder| natural_key(folder));
    folders.extend(CARD_FOLDERS.map(|folder| card.join(folder)));
    let videos_in = |folder: &PathBuf| files_in(folder, &VIDEO_EXTENSIONS);
    folders.iter().flat_map(videos_in).collect()
}

fn files_in(folder: &Path, extensions: &[&str]) -> Vec<PathBuf> {
    let mut files = entries(folder);
    files.retain(|path| has_extension(path, extensions) && !path.is_dir());
    files.sort_by_cached_key(|file| (gopro_order(file), natural_key(file)));
    files
}

/// What is in a folder and is not hidden. One that cannot be listed has nothing.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let shown = entries.filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
    shown.map(|entry| entry.path()).collect()
}

/// The numbers of a GoPro file's recording and of its chapter. Its name has them the other way
/// round: `GX020137` is chapter 2 of recording 137. Older models call the first `GOPR0137`.
fn gopro_order(file: &Path) -> Option<(u32, u32)> {
    let name = file.file_stem()?.to_str()?.to_ascii_uppercase();
    let (prefix, recording) = name.split_at_checked(4).filter(|_| name.len() == 8)?;
    let chapter = match prefix.split_at_checked(2)? {
        ("GO", "PR") => 0,
        ("GH" | "GX" | "GP", chapter) => chapter.parse().ok()?,
        _ => return None,
    };
    Some((recording.parse().ok()?, chapter))
}
