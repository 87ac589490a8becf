//! An output file that appears under its name only when it is whole.

use std::fmt::Display;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::atomic::{AtomicFile, IfExists, hidden_files};
use super::errors::{create_error, output_error, write_error};
use crate::error::shown;
use crate::input::clips::would_join;
use crate::input::reads;
use crate::{Error, Result, Setting};

/// Where output goes: a file, a pipe, a device, or standard output for the name `-`.
///
/// A regular file is written under a hidden name beside its own, and is removed if this is dropped
/// before [`finish`](Self::finish). Pipes and devices are written directly.
#[derive(Debug)]
pub struct Destination {
    /// The path as it was given.
    name: PathBuf,
    /// The hidden file. A pipe or a device has none, and nor has a file that is published.
    staged: Option<AtomicFile>,
    if_exists: IfExists,
}

impl Destination {
    /// Refuses a file that one of `inputs` reads, and one that exists unless `replace` is true.
    pub fn new<'a>(
        path: impl Into<PathBuf>,
        replace: bool,
        inputs: impl IntoIterator<Item = &'a Path>,
    ) -> Result<Self> {
        let name = path.into();
        let if_exists = if replace {
            IfExists::Replace
        } else {
            IfExists::Fail
        };

        let staged = if is_pipe(&name) {
            log::debug!("{}: is no regular file, so writing directly", shown(&name));
            None
        } else {
            let inputs = Vec::from_iter(inputs);
            check_replaceable(&name, if_exists, inputs.iter().copied())?;
            if inputs.iter().any(|input| would_join(input, &name)) {
                log::warn!(
                    "{} is in a camera's folder, so later runs will take it for one of the clips; \
                     move it out",
                    shown(&name)
                );
            }
            Some(stage(&name)?)
        };
        Ok(Self {
            name,
            staged,
            if_exists,
        })
    }

    /// The hidden files of all destinations of this process that are not finished.
    ///
    /// A program that is about to end without dropping them, as at a signal, should remove these.
    pub fn unfinished_files() -> Vec<PathBuf> {
        hidden_files().clone()
    }

    pub(crate) fn name(&self) -> &Path {
        &self.name
    }

    pub(crate) fn is_stdout(&self) -> bool {
        is_stdout(&self.name)
    }

    pub(crate) fn is_regular_file(&self) -> bool {
        self.staged.is_some()
    }

    /// The path to write to.
    pub(crate) fn path(&self) -> &Path {
        match &self.staged {
            Some(staged) => staged.temporary_path(),
            None => &self.name,
        }
    }

    /// Opens it for writing. Flush and drop the writer before finishing.
    pub fn writer(&self) -> Result<Box<dyn io::Write + Send>> {
        if self.is_stdout() {
            return Ok(Box::new(io::stdout()));
        }
        let opened = match &self.staged {
            Some(staged) => staged.file().try_clone(),
            None => File::options().write(true).open(&self.name),
        };
        let file = opened.map_err(|error| write_error(&self.name, error))?;
        Ok(Box::new(file))
    }

    /// An error about this output.
    pub(crate) fn error(&self, cause: impl Display) -> Error {
        output_error(&self.name, cause.to_string())
    }

    /// The error for a write that failed.
    pub fn failed(&self, error: &io::Error) -> Error {
        // An `io::Error` cannot be cloned, so an equal one is made to keep as the source.
        let source = match error.raw_os_error() {
            Some(code) => io::Error::from_raw_os_error(code),
            None => io::Error::new(error.kind(), error.to_string()),
        };
        write_error(&self.name, source)
    }

    /// Gives the file its name while it is still being written, so that what is written so far
    /// outlasts the program. This is for what cannot be made again, as from live inputs.
    pub(crate) fn publish(&mut self) -> Result<()> {
        let Some(staged) = self.staged.take() else {
            return Ok(());
        };
        staged
            .commit(self.if_exists)
            .map_err(|error| write_error(&self.name, error))
    }

    /// Gives the file its name, unless it has that already.
    pub fn finish(mut self) -> Result<()> {
        self.publish()
    }
}

fn is_stdout(name: &Path) -> bool {
    name == Path::new("-")
}

/// Whether an output is standard output, a pipe or a device, none of which can be renamed.
pub(super) fn is_pipe(name: &Path) -> bool {
    if is_stdout(name) {
        return true;
    }
    name.metadata()
        .is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

/// Fails if a file of this name would take the place of something that has to stay.
fn check_replaceable<'a>(
    name: &Path,
    if_exists: IfExists,
    inputs: impl IntoIterator<Item = &'a Path>,
) -> Result<()> {
    if !name.exists() {
        return Ok(());
    }
    if name.is_dir() {
        return Err(output_error(name, "is a folder; name a file"));
    }
    if inputs.into_iter().any(|input| reads(input, name)) {
        return Err(output_error(name, "is also an input; choose another name"));
    }
    if if_exists == IfExists::Fail {
        let cure = "choose another name, or replace it with {}";
        return Err(output_error(name, "already exists").with_cure(cure, &[Setting::Overwrite]));
    }
    Ok(())
}

/// Begins the hidden file that will become `name`.
fn stage(name: &Path) -> Result<AtomicFile> {
    // If the name is a link, the file that it leads to is replaced and the link stays.
    let target = name.canonicalize().unwrap_or_else(|_| name.to_owned());
    let staged = AtomicFile::beside(target).map_err(|error| create_error(name, error))?;
    log::debug!(
        "{}: writing to {} until it is whole",
        shown(name),
        shown(staged.temporary_path())
    );
    Ok(staged)
}
