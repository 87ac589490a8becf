//! Which of a folder's files are its pictures, and their order.

use std::io;
use std::path::{Path, PathBuf};

use super::decoding::is_picture;
use crate::input::location::folder_of;

/// Where EuRoC and KITTI keep a camera's pictures, within its folder.
const DATA_FOLDER: &str = "data";
/// KITTI's files of times, which lie beside the pictures or beside their folder.
const FILES_OF_TIMES: [&str; 2] = ["timestamps.txt", "times.txt"];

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

/// Bytes that sort `frame9` before `frame10`: each run of digits has its length in front of it.
fn natural_key(path: &Path) -> Vec<u8> {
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
