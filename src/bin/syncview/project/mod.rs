//! Project files: the inputs and their options, as TOML.
//!
//! A project's keys are the long names of options, and its values are theirs. So one is read by
//! parsing the command line again, with the project's options in front of the user's.

mod overriding;
mod paths;
mod reading;
mod writing;

use std::path::{Path, PathBuf};

pub use reading::Project;
pub use writing::ProjectFile;

/// Raise this when a key changes its meaning, and go on reading the earlier formats.
const FORMAT: i64 = 1;
pub const EXTENSION: &str = "syncview";

/// What an `[[input]]` may have, besides its `path` or its clips.
const INPUT_KEYS: &[&str] = &[
    "label",
    "offset",
    "drift",
    "stream",
    "input-rate",
    "timestamps",
    "time-column",
    "time-unit",
    "date-order",
    "columns",
    "sample",
    "tls-ca",
    "tls-name",
    "raw",
    "deinterlace",
    "crop",
    "rotate",
    "flip",
    "filter",
];
/// Those of them whose values are paths.
const PATH_KEYS: &[&str] = &["timestamps", "tls-ca"];

/// What `[timeline]` may have. Options that are about the machine, that write anything, or that
/// switch a check off are in no list.
const TIMELINE_KEYS: &[&str] = &[
    "align",
    "start",
    "duration",
    "span",
    "fps",
    "lead",
    "unique",
    "match",
    "tolerance",
    "complete",
    "latency",
    "clock",
    "rtsp-transport",
];

/// What `[view]` may have.
const VIEW_KEYS: &[&str] = &[
    "layout",
    "size",
    "pair",
    "wipe",
    "gain",
    "solo",
    "zoom",
    "pan",
    "speed",
    "loop",
    "switch",
    "audio",
    "labels",
    "no-labels",
    "encoder",
    "pix-fmt",
    "crf",
    "profile",
    "sdr",
];

pub fn is_project(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    extension.eq_ignore_ascii_case(EXTENSION) && !path.is_dir()
}

/// The project among some inputs, if there is one. Fails if it is not the only input.
pub fn among(inputs: &[PathBuf]) -> syncview::Result<Option<&Path>> {
    match inputs.iter().find(|path| is_project(path)) {
        Some(path) if inputs.len() > 1 => {
            let cause = "is a project, which takes the place of all inputs; name it alone";
            Err(crate::usage(cause).with_path(path))
        }
        found => Ok(found.map(PathBuf::as_path)),
    }
}
