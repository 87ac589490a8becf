//! Which files a recording is made of.

use std::path::{Path, PathBuf};

use saphyr_parser::{Event, Parser};

use super::storage::Format;
use crate::input::table::has_extension;

pub(super) const METADATA: &str = "metadata.yaml";
/// A longer file of that name is not read.
const MAX_METADATA_BYTES: u64 = 64 << 20;

/// The files of the recording at a path, if there is one. Some that it lists may be absent.
pub(super) fn of(path: &Path) -> Option<Vec<PathBuf>> {
    if path.is_dir() {
        return in_folder(path);
    }
    if path.file_name()? == METADATA {
        return in_folder(std::path::absolute(path).ok()?.parent()?);
    }
    // Other programs use SQLite too, so only its name makes a bag of a database.
    let by_content = || Format::by_content(path).filter(|&format| format != Format::Sqlite);
    let is_recording = Format::by_name(path).is_some() || by_content().is_some();
    is_recording.then(|| vec![path.to_owned()])
}

fn in_folder(folder: &Path) -> Option<Vec<PathBuf>> {
    let listed = listed_names(&folder.join(METADATA));
    if !listed.is_empty() {
        return Some(listed.iter().map(|name| locate(folder, name)).collect());
    }

    // A recorder writes its list last, so after a crash there is none.
    let mut parts = Vec::new();
    for entry in folder.read_dir().ok()?.flatten() {
        let path = entry.path();
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        }
        if Format::by_name(&path).is_some() && path.is_file() {
            parts.push(path);
        } else if !has_extension(&path, &["db3-wal", "db3-shm", "db3-journal", "yaml"]) {
            return None;
        }
    }
    // A file may have been unpacked beside its original.
    let all = parts.clone();
    parts.retain(|part| !all.contains(&part.with_extension("")));
    // Split files are numbered without leading zeros.
    parts.sort_by_key(|part| (part.as_os_str().len(), part.clone()));
    (!parts.is_empty()).then_some(parts)
}

/// A listed file, or what it has since been unpacked to.
fn locate(folder: &Path, listed: &str) -> PathBuf {
    // Early recorders put the folder's name in front.
    let path = folder.join(Path::new(listed).file_name().unwrap_or_default());
    let unpacked = path.with_extension("");
    if !path.exists() && unpacked.is_file() {
        return unpacked;
    }
    path
}

/// The `relative_file_paths` of a ROS 2 bag. All else that its metadata says is in the files too.
fn listed_names(metadata: &Path) -> Vec<String> {
    let is_readable = |it: std::fs::Metadata| it.is_file() && it.len() <= MAX_METADATA_BYTES;
    if !metadata.metadata().is_ok_and(is_readable) {
        return Vec::new();
    }
    let text = std::fs::read_to_string(metadata).unwrap_or_default();
    let mut events = Parser::new_from_str(&text).map_while(|event| Some(event.ok()?.0));
    events.find(|event| matches!(event, Event::Scalar(key, ..) if key == "relative_file_paths"));
    if !matches!(events.next(), Some(Event::SequenceStart(..))) {
        return Vec::new();
    }
    let names = events.map_while(|event| match event {
        Event::Scalar(name, ..) => Some(name.into_owned()),
        _ => None,
    });
    names.collect()
}
