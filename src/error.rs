//! The one error type of the library.

use std::fmt;

/// A failure, worded for the person who has to fix it: one line with the subject, the cause and the cure.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// What an [`Error`] is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An option or argument makes no sense, whatever the inputs hold.
    Usage,
    /// An input cannot be opened or read.
    Input,
    /// The inputs give no single answer to how they line up.
    Unaligned,
    /// The output cannot be written.
    Output,
    /// The reader of the output went away.
    BrokenPipe,
    /// No GPU is there, or it failed.
    Gpu,
    /// A device has too little memory free.
    OutOfMemory,
    /// A buffer is on another device than the one that was to work on it. Nothing was launched.
    WrongDevice {
        /// The device that was to do the work.
        wanted: usize,
        /// The device that holds the buffer.
        found: usize,
    },
    /// A fault has left a CUDA device unusable in this process. Only a new process recovers.
    DeviceFault,
    /// A model cannot be loaded, does not fit the inputs, or failed on them.
    Model,
    /// The work was stopped on request.
    Interrupted,
}

/// The result of anything that can fail in this library.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error of the given kind.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
        }
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    #[cfg(feature = "ffmpeg")]
    pub(crate) fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted")
    }

    /// What the error is about.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// A path for a one-line message.
#[cfg(any(feature = "ffmpeg", feature = "infer"))]
pub(crate) fn shown(path: &std::path::Path) -> String {
    crate::redact(&path.to_string_lossy()).replace(char::is_control, "\u{fffd}")
}
