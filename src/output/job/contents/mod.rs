//! What a job reads beyond the [fingerprints](super::identity) of the files that it names.
//!
//! A fingerprint takes only samples of a large file. It also knows nothing of the files that a name
//! leads to: a model's weights, pictures, the parts of a recording, and what a playlist lists.
//!
//! What is noted here is stored in records, so it has to stay the same in every release. Not every
//! record has all of it, and two are compared by what both have.

mod lists;
mod onnx;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::checksum;
use super::identity::{BLOCK_BYTES, Identity, MAX_BLOCKS, difference};
use crate::error::shown;
use crate::input::location;

/// The most that is read of an input for a checksum of all of it. A model has no limit.
const MAX_WHOLE_BYTES: u64 = 256 << 20;
const MAX_WHOLE_FILES: usize = 4096;

/// How much time is spent on telling one input from another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Scrutiny {
    /// For a run that is not expected to be joined with another.
    Samples,
    /// For shards, and for runs that are to be resumed.
    Whole,
}

/// The weights that a model names, or the videos that a playlist does.
pub(super) fn files_named_in(path: &Path) -> Vec<PathBuf> {
    onnx::weight_files(path).unwrap_or_else(|| lists::listed_files(path))
}

fn parts_of_input(path: &Path) -> Vec<PathBuf> {
    let mut files = location::files_behind(path);
    if path.is_file() {
        files.extend(lists::listed_files(path));
    }
    files
}

/// Adds to `contents` what the fingerprint of the file that is called `name` misses.
pub(super) fn note(contents: &mut Identity, name: &str, path: &Path, scrutiny: Scrutiny) {
    let weights = onnx::weight_files(path);
    let is_model = weights.is_some();
    let mut files = weights.unwrap_or_else(|| parts_of_input(path));

    if files.is_empty() && length_of(path) <= MAX_BLOCKS * BLOCK_BYTES {
        return;
    }
    log::debug!("{}: leads to {} other files", shown(path), files.len());
    if !files.is_empty() && !is_model {
        contents.insert(format!("the content of {name}"), describe_samples(&files));
    }
    if path.is_file() {
        files.push(path.to_owned());
    }

    // Training may change nothing but a model's last layer, which samples would miss.
    if is_model {
        contents.insert(format!("{name} with its weights"), describe_whole(&files));
    } else if scrutiny == Scrutiny::Whole && is_quick_to_read(&files) {
        contents.insert(format!("all of {name}"), describe_whole(&files));
    }
}

/// The first thing that both have noted and that differs, in words.
pub(super) fn first_difference(old: &Identity, new: &Identity) -> Option<String> {
    old.iter()
        .find_map(|(name, value)| difference(name, Some(value), Some(new.get(name)?)))
}

/// 0 for anything but a file.
fn length_of(path: &Path) -> u64 {
    let metadata = path.metadata().ok().filter(|metadata| metadata.is_file());
    metadata.map_or(0, |metadata| metadata.len())
}

pub(super) fn total_length(files: &[PathBuf]) -> u64 {
    files.iter().map(|path| length_of(path)).sum()
}

fn is_quick_to_read(files: &[PathBuf]) -> bool {
    files.len() <= MAX_WHOLE_FILES && total_length(files) <= MAX_WHOLE_BYTES
}

fn describe_whole(files: &[PathBuf]) -> String {
    let checksum = checksum_of(files.iter(), checksum::extend_from);
    format!("{} bytes with checksum {checksum:08x}", total_length(files))
}

/// Goes by the length and the middle of some of the files, spread evenly among them.
fn describe_samples(files: &[PathBuf]) -> String {
    let step = files.len().div_ceil(MAX_BLOCKS as usize);
    let checksum = checksum_of(files.iter().step_by(step), |checksum, mut file| {
        let length = file.metadata()?.len();
        let checksum = checksum::extend(checksum, &length.to_le_bytes());
        file.seek(SeekFrom::Start(length.saturating_sub(BLOCK_BYTES) / 2))?;
        checksum::extend_from(checksum, file.take(BLOCK_BYTES))
    });
    format!("{} files with checksum {checksum:08x}", files.len())
}

/// A file that cannot be read adds nothing. Whatever needs it will say why.
fn checksum_of<'a>(
    files: impl Iterator<Item = &'a PathBuf>,
    add: impl Fn(u32, File) -> io::Result<u32>,
) -> u32 {
    let mut checksum = checksum::EMPTY;
    // Opening a pipe would wait, and reading it would take what the job is to read.
    for path in files.filter(|path| path.is_file()) {
        match File::open(path).and_then(|file| add(checksum, file)) {
            Ok(extended) => checksum = extended,
            Err(error) => log::debug!("{}: has no checksum: {error}", shown(path)),
        }
    }
    checksum
}
