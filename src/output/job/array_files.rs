//! The `.npy` files that belong to single sets, such as a model's large outputs.
//!
//! They are named `SET-INDEX-NAME.npy`. The record only counts them, so they are found by their
//! names, and a file of any other name is never touched.

use std::path::{Path, PathBuf};

/// The number of the set that a file belongs to; `None` if it is not named as such a file is.
pub(super) fn set_of(path: &Path) -> Option<u64> {
    let parts: Vec<&str> = npy_stem(path)?.split('-').collect();
    let [set, index, _name] = parts[..] else {
        return None;
    };
    plain_number(index)?;
    plain_number(set)
}

/// The files of single sets in a folder, in no particular order.
pub(super) fn arrays_in(folder: &Path) -> Vec<PathBuf> {
    let mut arrays = files_in(folder);
    arrays.retain(|path| set_of(path).is_some());
    arrays
}

/// What is in a folder; nothing if there is no such folder.
pub(super) fn files_in(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = std::fs::read_dir(folder) else {
        return Vec::new();
    };
    entries.flatten().map(|entry| entry.path()).collect()
}

/// The name of a `.npy` file without that ending.
pub(super) fn npy_stem(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()?.strip_suffix(".npy")
}

/// A number that is spelled as we write them, with no sign and no leading zero.
pub(super) fn plain_number(text: &str) -> Option<u64> {
    let number: u64 = text.parse().ok()?;
    (number.to_string() == text).then_some(number)
}
