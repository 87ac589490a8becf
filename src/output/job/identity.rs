//! What tells one job from another.
//!
//! Identities are stored in records, so a fingerprint has to stay the same in every release.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::contents::total_length;
use crate::error::shown;
use crate::input::location::files_behind;
use crate::input::streams::Address;

/// A file's checksum is of up to this many blocks, spread evenly over it.
pub(super) const MAX_BLOCKS: u64 = 256;
pub(super) const BLOCK_BYTES: u64 = 64 << 10;

/// Each setting's value and each file's fingerprint, by the words that name them in messages.
pub(super) type Identity = BTreeMap<String, String>;

/// Of a stream's files, this many have a fingerprint of their own. The others count by length.
const MAX_FINGERPRINTED_FILES: usize = 16;

/// The length and checksum of a file, or of those behind a stream or a folder, which are the same
/// on every machine. Anything else, such as a URL or the pattern of numbered images, is known by
/// its name. [`contents`](super::contents) has what this misses.
pub(super) fn fingerprint(path: &Path) -> String {
    if let Some(address) = Address::if_readable(path)
        && let Some(stream) = address.stream
    {
        return format!("{stream} of {}", fingerprint_of_parts(&address.files()));
    }
    if path.is_dir() {
        return fingerprint_of_folder(&files_behind(path));
    }
    if path.is_file() {
        match length_and_checksum(path) {
            Ok(fingerprint) => return fingerprint,
            Err(error) => log::debug!("{}: has no checksum: {error}", shown(path)),
        }
    }
    log::debug!("{}: counts only by its name in the job", shown(path));
    crate::redact(&path.to_string_lossy())
}

fn fingerprint_of_parts(files: &[PathBuf]) -> String {
    let mut hasher = crc32fast::Hasher::new();
    for file in files.iter().take(MAX_FINGERPRINTED_FILES) {
        hasher.update(length_and_checksum(file).unwrap_or_default().as_bytes());
    }
    let length = total_length(files);
    format!("{length} bytes with checksum {:08x}", hasher.finalize())
}

/// The names count, since they may be the pictures' times.
fn fingerprint_of_folder(files: &[PathBuf]) -> String {
    let mut hasher = crc32fast::Hasher::new();
    for file in files {
        hasher.update(file.file_name().unwrap_or_default().as_encoded_bytes());
    }
    let length = total_length(files);
    let checksum = hasher.finalize();
    format!("{length} bytes in files whose names have checksum {checksum:08x}")
}

fn length_and_checksum(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    let block_count = length.div_ceil(BLOCK_BYTES).min(MAX_BLOCKS);

    // The first block begins the file and the last one ends it.
    let last_offset = length.saturating_sub(BLOCK_BYTES);
    let step_count = block_count.saturating_sub(1).max(1);

    let mut hasher = crc32fast::Hasher::new();
    let mut block = Vec::new();
    for index in 0..block_count {
        file.seek(SeekFrom::Start(last_offset * index / step_count))?;
        block.clear();
        (&mut file).take(BLOCK_BYTES).read_to_end(&mut block)?;
        hasher.update(&block);
    }
    let checksum = hasher.finalize();
    Ok(format!("{length} bytes with checksum {checksum:08x}"))
}

/// What differs between two jobs, in words; `None` if nothing does.
pub(super) fn differences(old: &Identity, new: &Identity) -> Option<String> {
    let names: BTreeSet<&String> = old.keys().chain(new.keys()).collect();
    let changes: Vec<String> = names
        .into_iter()
        .filter_map(|name| difference(name, old.get(name), new.get(name)))
        .collect();
    (!changes.is_empty()).then(|| changes.join("; "))
}

/// How one setting has changed, in words; `None` if it has not.
pub(super) fn difference<T>(name: &str, old: Option<T>, new: Option<T>) -> Option<String>
where
    T: PartialEq + Display,
{
    if old == new {
        return None;
    }
    let in_words = |value: Option<T>| match value {
        Some(value) => value.to_string(),
        None => "not given".to_owned(),
    };
    let old = in_words(old);
    let new = in_words(new);
    Some(format!("{name} was {old} and is {new}"))
}
