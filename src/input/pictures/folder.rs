//! Which of a folder's files are its pictures, and their order.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use super::decoding::is_picture;
use crate::input::location::folder_of;

/// Where EuRoC and KITTI keep a camera's pictures, within its folder.
const DATA_FOLDER: &str = "data";
/// KITTI's files of times, which lie beside the pictures or beside their folder.
const FILES_OF_TIMES: [&str; 2] = ["timestamps.txt", "times.txt"];
/// Names with more sets of words than this are not those of cameras.
const MAX_CAMERAS: usize = 8;
/// A date in seconds has this many digits.
const MIN_DIGITS_OF_TIME: usize = 10;

pub(super) struct Folder {
    /// The one that the pictures are in.
    path: PathBuf,
    /// In the natural order of their names.
    pub pictures: Vec<PathBuf>,
}

impl Folder {
    pub fn read(path: &Path) -> io::Result<Self> {
        let mut pictures = Vec::new();
        for entry in std::fs::read_dir(path)? {
            let entry = entry?;
            // macOS leaves a hidden `._name.png` beside each file that it copies.
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            if !is_hidden && is_picture(&entry.path()) && !entry.file_type()?.is_dir() {
                pictures.push(entry.path());
            }
        }
        let data = path.join(DATA_FOLDER);
        if pictures.is_empty() && data.is_dir() {
            log::debug!("looking for the pictures in {}", data.display());
            return Self::read(&data);
        }

        pictures.sort_by_cached_key(|picture| natural_key(picture));
        Ok(Self {
            path: path.to_owned(),
            pictures,
        })
    }

    /// The files that may hold the pictures' times, the nearest first.
    pub fn files_of_times(&self) -> Vec<PathBuf> {
        let parent = match self.path.file_name() {
            Some(_) => folder_of(&self.path).to_owned(),
            None => self.path.join(".."),
        };
        let folders = [self.path.clone(), parent];
        let in_folder = |folder: &PathBuf| FILES_OF_TIMES.map(|name| folder.join(name));
        let files = folders.iter().flat_map(in_folder);
        files.filter(|file| file.is_file()).collect()
    }
}

/// Whether pictures are named as those of several cameras are: with a few sets of words that take
/// turns. If so, it gives two that differ.
pub(super) fn of_several_cameras(pictures: &[PathBuf]) -> Option<[&Path; 2]> {
    let part_of = |path: &Path, is_wanted: fn(&char) -> bool| {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        String::from_iter(stem.chars().filter(is_wanted))
    };
    let digits_of = |path: &Path| part_of(path, char::is_ascii_digit);
    let mut pictures = Vec::from_iter(pictures.iter().map(PathBuf::as_path));
    // Words may come before a time. Before a count, they may as well name takes.
    if pictures
        .iter()
        .all(|it| digits_of(it).len() >= MIN_DIGITS_OF_TIME)
    {
        pictures.sort_by_cached_key(|it| digits_of(it));
    }

    let words = Vec::from_iter(pictures.iter().map(|it| part_of(it, |c| c.is_alphabetic())));
    let turns = Vec::from_iter((1..words.len()).filter(|&at| words[at] != words[at - 1]));
    let camera_count = HashSet::<&String>::from_iter(&words).len();
    let take_turns = camera_count <= MAX_CAMERAS
        && turns.len() > camera_count
        && 2 * camera_count <= words.len()
        && 2 * turns.len() >= words.len();
    take_turns.then(|| [pictures[turns[0] - 1], pictures[turns[0]]])
}

/// Bytes that sort `frame9` before `frame10`: each run of digits has its length in front of it.
pub(crate) fn natural_key(path: &Path) -> Vec<u8> {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let mut key = Vec::new();
    for run in name.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            let zeros = run.iter().take_while(|&&digit| digit == b'0').count();
            key.extend([b'0', (run.len() - zeros) as u8]);
            key.extend(&run[zeros..]);
        } else {
            key.extend(run.to_ascii_lowercase());
        }
    }
    // Names that differ only in zeros or in case still have one order on every machine.
    key.push(0);
    key.extend(name);
    key
}
