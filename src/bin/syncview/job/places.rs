//! Where an output's files are while it is being made, and afterwards.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use syncview::{Error, ErrorKind, Result};

use super::record::{Stream, sync_folder, with_suffix};

/// How long a run waits for another of the same job, which may be just dying.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Debug, Clone)]
pub struct Places {
    /// As it was given.
    pub output: PathBuf,
    /// With links followed.
    target: PathBuf,
    pub is_folder: bool,
}

fn whole_number(text: &str) -> Option<u64> {
    text.parse::<u64>()
        .ok()
        .filter(|number| number.to_string() == text)
}

fn stem(array: &Path) -> Option<&str> {
    array.file_name()?.to_str()?.strip_suffix(".npy")
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

/// The set of a file that is named as a model's large outputs are.
pub fn set_of(array: &Path) -> Option<u64> {
    let [set, output, _] = stem(array)?.split('-').collect::<Vec<_>>()[..] else {
        return None;
    };
    whole_number(output).and(whole_number(set))
}

pub fn arrays_in(folder: &Path) -> Vec<PathBuf> {
    entries(folder)
        .filter(|path| set_of(path).is_some())
        .collect()
}

impl Places {
    pub fn new(output: &Path, is_folder: bool) -> Self {
        // A link may lead to a file that is not there yet.
        let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
        let end = std::iter::successors(Some(output.to_owned()), follow)
            .take(40)
            .last();
        let target = output.canonicalize().ok().or(end).unwrap_or_default();
        Self {
            output: output.to_owned(),
            target,
            is_folder,
        }
    }

    /// Whether the output is something that is written as it comes, and cannot be renamed.
    pub fn is_pipe(&self) -> bool {
        !self.is_folder
            && (self.output == Path::new("-")
                || self
                    .output
                    .metadata()
                    .is_ok_and(|it| !it.is_file() && !it.is_dir()))
    }

    pub fn record(&self) -> PathBuf {
        if self.is_folder {
            self.target.join(".job.json")
        } else {
            with_suffix(&self.target, ".job.json")
        }
    }

    /// It is inside a folder, since that may be a file system of its own.
    pub fn work(&self) -> PathBuf {
        if self.is_folder {
            self.target.join(".partial")
        } else {
            with_suffix(&self.target, ".partial")
        }
    }

    pub fn arrays(&self) -> PathBuf {
        with_suffix(&self.output, ".arrays")
    }

    /// The arrays of an earlier output of this name that a new one with these streams would not write over.
    pub fn leftovers(&self, streams: &[Stream]) -> Vec<PathBuf> {
        let is_tensor = |name: &str| {
            name == "video" || name.strip_prefix("input").and_then(whole_number).is_some()
        };
        let is_left = |path: &PathBuf| {
            stem(path).is_some_and(is_tensor) && !streams.iter().any(|it| path.ends_with(&it.name))
        };
        match self.is_folder {
            true if self.finished("time_ns.npy").exists() => {
                entries(&self.output).filter(is_left).collect()
            }
            true => Vec::new(),
            false => arrays_in(&self.arrays()),
        }
    }

    /// The folders that claiming it will make, innermost first.
    pub fn absent_folders(&self) -> Vec<PathBuf> {
        self.target
            .ancestors()
            .take_while(|it| self.is_folder && !it.exists())
            .map(Path::to_owned)
            .collect()
    }

    pub fn working(&self, stream: &str) -> PathBuf {
        self.work()
            .join(if self.is_folder { stream } else { "lines" })
    }

    pub fn finished(&self, stream: &str) -> PathBuf {
        if self.is_folder {
            self.target.join(stream)
        } else {
            self.target.clone()
        }
    }

    pub fn error(&self, cause: impl std::fmt::Display) -> Error {
        let name = if self.output == Path::new("-") {
            "standard output".into()
        } else {
            self.output.to_string_lossy()
        };
        Error::new(ErrorKind::Output, format!("{name}: {cause}"))
    }

    pub fn failed(&self, error: io::Error) -> Error {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Error::new(
                ErrorKind::BrokenPipe,
                self.error("the reader has gone").to_string(),
            ),
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                self.error("no space left on the disk; free some")
            }
            io::ErrorKind::NotFound if !self.work().exists() => {
                self.error("its folder does not exist; create it first")
            }
            _ => self.error(format!("cannot be written: {error}")),
        }
    }

    /// Makes the working folder, and keeps other runs out of it for as long as the file returned is open.
    pub fn claim(&self) -> Result<File> {
        let (began, lock) = (Instant::now(), self.work().join("lock"));
        loop {
            let made = if self.is_folder {
                std::fs::create_dir_all(self.work())
            } else {
                std::fs::create_dir(self.work())
            };
            let file = made
                .or_else(|it| {
                    if self.work().is_dir() {
                        Ok(())
                    } else {
                        Err(it)
                    }
                })
                .and_then(|()| File::create(&lock));
            let file = file.map_err(|error| self.failed(error))?;
            match file.try_lock() {
                Err(std::fs::TryLockError::WouldBlock) if began.elapsed() > PATIENCE => {
                    return Err(self.error(
                        "another run is writing it; wait for that, or put {shard} in the name",
                    ));
                }
                Err(std::fs::TryLockError::WouldBlock) => {
                    std::thread::sleep(Duration::from_millis(20))
                }
                // Some network file systems have no locks.
                _ => return Ok(file),
            }
        }
    }

    /// Gives the files that are still in the working folder their names.
    pub fn publish<'a>(&self, streams: impl Iterator<Item = &'a str>) -> io::Result<()> {
        for array in arrays_in(&self.work()) {
            std::fs::create_dir_all(self.arrays())?;
            std::fs::rename(
                &array,
                self.arrays().join(array.file_name().unwrap_or_default()),
            )?;
        }
        sync_folder(&self.arrays());
        for (from, to) in streams
            .map(|it| (self.working(it), self.finished(it)))
            .filter(|(from, _)| from.exists())
        {
            // Some file systems have no permissions to keep.
            let _ = to
                .metadata()
                .and_then(|old| std::fs::set_permissions(&from, old.permissions()));
            std::fs::rename(from, to)?;
        }
        self.record().parent().into_iter().for_each(sync_folder);
        Ok(())
    }

    /// Removes what a run has put in the working folder, and then that folder if this empties it.
    pub fn clear<'a>(&self, streams: impl Iterator<Item = &'a str>) {
        let own = ["record", "lock"].map(|name| self.work().join(name));
        let files = streams
            .map(|stream| self.working(stream))
            .chain(arrays_in(&self.work()))
            .chain(own);
        files.for_each(|file| drop(std::fs::remove_file(file)));
        let _ = std::fs::remove_dir(self.work());
    }
}
