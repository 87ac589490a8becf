//! The one error type of the library.

mod cure;
#[cfg(test)]
mod tests;

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cure::Cure;
pub use cure::Setting;

/// A failure, with the facts that a caller needs to act on it.
///
/// It displays as one line for the person who has to fix it: the subject, the cause and the cure.
/// That line is complete, so there is no need to print the [`source`](std::error::Error::source)
/// as well. Where the cure is to change a [`Setting`], a front end gives its own name for that
/// through [`worded`](Self::worded).
///
/// Two errors are equal if all but their sources are.
#[derive(Debug, Clone)]
pub struct Error {
    // Boxed, so that a `Result` stays small on the paths where nothing fails.
    facts: Box<Facts>,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Facts {
    kind: ErrorKind,
    message: String,
    input: Option<usize>,
    path: Option<PathBuf>,
    line: Option<u64>,
    cure: Option<Cure>,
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
    /// A device, or the host, has too little memory free.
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
        let facts = Facts {
            kind,
            message: message.into(),
            input: None,
            path: None,
            line: None,
            cure: None,
        };
        Self {
            facts: Box::new(facts),
            source: None,
        }
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    #[cfg(feature = "ffmpeg")]
    pub(crate) fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted")
    }

    /// Says which file or address the error is about. The message should not repeat it.
    #[must_use]
    pub fn with_path(mut self, path: impl AsRef<Path>) -> Self {
        self.facts.path = Some(without_password(path.as_ref()));
        self
    }

    /// Says which input the error is about.
    #[must_use]
    pub fn with_input(mut self, input: usize) -> Self {
        self.facts.input = Some(input);
        self
    }

    /// Keeps the error that led to this one. The message should say what matters of it.
    #[must_use]
    pub fn with_source(mut self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.source = Some(Arc::new(source));
        self
    }

    /// Says which line of the file is at fault, counting from 1.
    #[cfg(feature = "ffmpeg")]
    #[must_use]
    pub(crate) fn with_line(mut self, line: u64) -> Self {
        self.facts.line = Some(line);
        self
    }

    /// Adds a cure that names settings. Each `{}` in `text` stands for the next of `settings`.
    ///
    /// Advice that is the same in every front end, such as "check the path", ends the message
    /// instead.
    #[must_use]
    pub(crate) fn with_cure(mut self, text: &'static str, settings: &'static [Setting]) -> Self {
        self.facts.cure = Some(Cure::new(text, settings));
        self
    }

    /// What the error is about.
    pub fn kind(&self) -> ErrorKind {
        self.facts.kind
    }

    /// The number of the input at fault, if one is.
    pub fn input(&self) -> Option<usize> {
        self.facts.input
    }

    /// The file or address at fault, if one is, with any password [hidden](crate::redact).
    pub fn path(&self) -> Option<&Path> {
        self.facts.path.as_deref()
    }

    /// The line of that file which is at fault, counting from 1.
    pub fn line(&self) -> Option<u64> {
        self.facts.line
    }

    /// The settings that the cure names.
    pub fn settings(&self) -> &[Setting] {
        match &self.facts.cure {
            Some(cure) => cure.settings(),
            None => &[],
        }
    }

    /// The line that the error displays as, with a front end's own names for settings.
    ///
    /// Where `name_of` gives `None`, the setting keeps its general name.
    ///
    /// ```
    /// # #[cfg(feature = "ffmpeg")] {
    /// use syncview::{Session, Setting};
    ///
    /// let error = Session::builder().input("poses.npy").open().unwrap_err();
    /// let line = error.worded(|setting| match setting {
    ///     Setting::Timestamps => Some("timestamps=".to_owned()),
    ///     _ => None,
    /// });
    /// assert!(line.contains("has no times; give them with timestamps=, or"), "{line}");
    /// # }
    /// ```
    pub fn worded(&self, name_of: impl Fn(Setting) -> Option<String>) -> String {
        let mut line = String::new();
        if let Some(subject) = self.subject() {
            line.push_str(&subject);
            line.push_str(": ");
        }
        line.push_str(&self.facts.message);
        if let Some(cure) = &self.facts.cure {
            line.push_str("; ");
            line.push_str(&cure.worded(name_of));
        }
        line
    }

    /// What went wrong, without the subject, for where that is named already.
    #[cfg(feature = "ffmpeg")]
    pub(crate) fn without_subject(&self) -> String {
        let mut bare = self.clone();
        bare.facts.input = None;
        bare.facts.path = None;
        bare.to_string()
    }

    /// The error without its cure, for where the library has found another itself.
    #[cfg(feature = "ffmpeg")]
    pub(crate) fn without_cure(mut self) -> Self {
        self.facts.cure = None;
        self
    }

    /// The file and line if they are known, and otherwise the input's number.
    fn subject(&self) -> Option<String> {
        let Some(path) = self.path() else {
            return self.input().map(|input| format!("input {input}"));
        };
        let is_output = matches!(self.kind(), ErrorKind::Output | ErrorKind::BrokenPipe);
        if is_output && path == Path::new("-") {
            return Some("standard output".to_owned());
        }
        Some(match self.line() {
            Some(line) => format!("{}:{line}", shown(path)),
            None => shown(path),
        })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.worded(|_| None))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        let source = self.source.as_deref()?;
        Some(source)
    }
}

// Sources such as `io::Error` cannot be compared.
impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        self.facts == other.facts
    }
}

impl Eq for Error {}

// The source's type is erased, which loses these two. It is only ever read, so a panic cannot
// leave it half changed.
impl UnwindSafe for Error {}
impl RefUnwindSafe for Error {}

/// The path as it was given, unless it is an address with a password.
pub(crate) fn without_password(path: &Path) -> PathBuf {
    let text = path.to_string_lossy();
    let redacted = crate::redact(&text);
    // A name that is not UTF-8 keeps its bytes where there is nothing to hide.
    if redacted == text {
        path.to_owned()
    } else {
        redacted.into()
    }
}

/// A path for a one-line message.
pub(crate) fn shown(path: &Path) -> String {
    crate::redact(&path.to_string_lossy()).replace(char::is_control, "\u{fffd}")
}
