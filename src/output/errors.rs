//! The errors that all kinds of output share.

use std::io;
use std::path::Path;

use crate::{Error, ErrorKind, Setting};

/// An error about the output at `path`.
pub(super) fn output_error(path: &Path, message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Output, message).with_path(path)
}

/// The error for a write to the output at `path` that failed.
pub(super) fn write_error(path: &Path, source: io::Error) -> Error {
    let error = match source.kind() {
        io::ErrorKind::BrokenPipe => {
            Error::new(ErrorKind::BrokenPipe, "the reader has gone").with_path(path)
        }
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => output_error(
            path,
            "no space left on the disk; free some, or write elsewhere",
        ),
        _ => output_error(path, format!("cannot be written: {source}")),
    };
    error.with_source(source)
}

/// The error for a file or folder that could not be made for the output at `path`.
pub(super) fn create_error(path: &Path, source: io::Error) -> Error {
    if source.kind() == io::ErrorKind::NotFound {
        output_error(path, "its folder does not exist; create it first").with_source(source)
    } else {
        write_error(path, source)
    }
}

/// The error of an output that would have no set in it.
pub(super) fn no_sets() -> Error {
    let message = "the inputs have no frames in that stretch of time";
    Error::new(ErrorKind::Input, message).with_cure(
        "check {}, {}, {}, {} and {}",
        &[
            Setting::Start,
            Setting::Duration,
            Setting::Offset,
            Setting::Span,
            Setting::Complete,
        ],
    )
}
