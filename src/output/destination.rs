//! An output file that appears under its name only when it is whole.

use std::fmt::Display;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::shown;
use crate::input::{folder_of, reads};
use crate::{Error, ErrorKind, Result};

/// Where output goes. A regular file is written under a hidden name beside its own, which is removed if this is dropped
/// before [`finish`](Self::finish). Pipes and devices are written directly.
#[derive(Debug)]
pub struct Destination {
    name: PathBuf,
    /// The hidden file, and the path that it will take, with links followed.
    staged: Option<(NamedTempFile, PathBuf)>,
    replace: bool,
}

impl Destination {
    /// Refuses a file that one of `inputs` reads, and one that exists unless `replace` is true.
    pub fn new<'a>(
        path: impl Into<PathBuf>,
        replace: bool,
        inputs: impl IntoIterator<Item = &'a Path>,
    ) -> Result<Self> {
        let mut this = Self {
            name: path.into(),
            staged: None,
            replace,
        };
        if this.is_stdout() {
            return Ok(this);
        }
        let existing = std::fs::metadata(&this.name).ok();
        match &existing {
            Some(metadata) if metadata.is_dir() => {
                return Err(this.error("is a folder; name a file"));
            }
            Some(metadata) if !metadata.is_file() => return Ok(this),
            Some(_) if inputs.into_iter().any(|input| reads(input, &this.name)) => {
                return Err(this.error("is also an input; choose another name"));
            }
            Some(_) if !replace => {
                return Err(
                    this.error("already exists; choose another name, or replace it with -y")
                );
            }
            _ => {}
        }
        let target = std::fs::canonicalize(&this.name).unwrap_or_else(|_| this.name.clone());
        let mut builder = tempfile::Builder::new();
        builder.prefix(".syncview-").suffix(".part");
        let create = |path: &Path| File::options().write(true).create_new(true).open(path);
        let staged = builder
            .make_in(folder_of(&target), create)
            .map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => this.error("its folder does not exist; create it first"),
                kind => this.failed(&kind.into()),
            })?;
        if let Some(metadata) = existing {
            // Some file systems have no permissions to keep.
            let _ = staged.as_file().set_permissions(metadata.permissions());
        }
        this.staged = Some((staged, target));
        Ok(this)
    }

    pub(crate) fn name(&self) -> &Path {
        &self.name
    }

    pub(crate) fn is_stdout(&self) -> bool {
        self.name == Path::new("-")
    }

    pub(crate) fn is_regular_file(&self) -> bool {
        self.staged.is_some()
    }

    /// The path to write to.
    pub(crate) fn path(&self) -> &Path {
        self.staged
            .as_ref()
            .map_or(&self.name, |(staged, _)| staged.path())
    }

    /// Opens it for writing. Flush and drop the writer before finishing.
    pub fn writer(&self) -> Result<Box<dyn io::Write + Send>> {
        let file = match &self.staged {
            None if self.is_stdout() => return Ok(Box::new(io::stdout())),
            None => File::options().write(true).open(&self.name),
            Some((staged, _)) => staged.as_file().try_clone(),
        };
        Ok(Box::new(file.map_err(|error| self.failed(&error))?))
    }

    pub(crate) fn error(&self, cause: impl Display) -> Error {
        let name = if self.is_stdout() {
            "standard output".to_owned()
        } else {
            shown(&self.name)
        };
        Error::new(ErrorKind::Output, format!("{name}: {cause}"))
    }

    /// The error for a write that failed.
    pub fn failed(&self, error: &io::Error) -> Error {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Error::new(
                ErrorKind::BrokenPipe,
                self.error("the reader has gone").to_string(),
            ),
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                self.error("no space left on the disk; free some, or write elsewhere")
            }
            _ => self.error(format!("cannot be written: {error}")),
        }
    }

    /// Gives the file its name now, while it is still being written, so that what there is outlasts the program. For
    /// what cannot be made again, as from live inputs.
    pub(crate) fn publish(&mut self) -> Result<()> {
        let Some((staged, target)) = self.staged.take() else {
            return Ok(());
        };
        staged
            .as_file()
            .sync_all()
            .map_err(|error| self.failed(&error))?;
        let named = if self.replace {
            staged.persist(target)
        } else {
            staged.persist_noclobber(target)
        };
        named
            .map(drop)
            .map_err(|refusal| self.failed(&refusal.error))
    }

    /// Gives the file its name, unless it has that.
    pub fn finish(mut self) -> Result<()> {
        self.publish()
    }
}
