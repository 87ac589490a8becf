//! Where an output's files are while it is being made, and afterwards.
//!
//! | | For a file | For a folder |
//! | --- | --- | --- |
//! | The record | `FILE.job.json` | `DIR/.job.json` |
//! | The working folder | `FILE.partial/` | `DIR/.partial/` |
//! | The files of single sets | `FILE.arrays/` | |
//! | What describes the arrays | `FILE.arrays/syncview.json` | `DIR/syncview.json` |
//!
//! A folder holds its own working folder, since it may be a file system of its own and a file
//! cannot be renamed from one file system to another.

use std::io;
use std::path::{Path, PathBuf};

use super::array_files::{arrays_in, files_in, npy_stem, plain_number};
use super::record::Stream;
use crate::Error;
use crate::output::description;
use crate::output::errors::{create_error, output_error, write_error};

const RECORD_SUFFIX: &str = ".job.json";
const WORK_SUFFIX: &str = ".partial";
const ARRAYS_SUFFIX: &str = ".arrays";
/// As many as Linux follows. It ends the search where links form a loop.
const MAX_LINKS: usize = 40;

/// Whether an output is one file, or a folder of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::output) enum OutputKind {
    File,
    Folder,
}

#[derive(Debug, Clone)]
pub(super) struct JobPaths {
    /// As it was given.
    pub output: PathBuf,
    /// With links followed.
    target: PathBuf,
    pub kind: OutputKind,
}

impl JobPaths {
    pub fn new(output: &Path, kind: OutputKind) -> Self {
        // A link may lead to a file that is not there yet, which has no canonical path.
        let target = output
            .canonicalize()
            .unwrap_or_else(|_| follow_links(output));
        Self {
            output: output.to_owned(),
            target,
            kind,
        }
    }

    pub fn record(&self) -> PathBuf {
        self.companion(RECORD_SUFFIX)
    }

    pub fn work_folder(&self) -> PathBuf {
        self.companion(WORK_SUFFIX)
    }

    fn companion(&self, suffix: &str) -> PathBuf {
        match self.kind {
            OutputKind::File => with_suffix(&self.target, suffix),
            OutputKind::Folder => self.target.join(suffix),
        }
    }

    /// Where the next record is written before it takes the place of the last.
    pub fn record_scratch(&self) -> PathBuf {
        self.work_folder().join("record")
    }

    pub fn lock(&self) -> PathBuf {
        self.work_folder().join("lock")
    }

    /// Where the files of single sets end up.
    pub fn arrays_folder(&self) -> PathBuf {
        with_suffix(&self.output, ARRAYS_SUFFIX)
    }

    pub fn description(&self) -> PathBuf {
        match self.kind {
            OutputKind::File => self.arrays_folder().join(description::FILE_NAME),
            OutputKind::Folder => self.output.join(description::FILE_NAME),
        }
    }

    /// Where a stream is while it grows.
    pub fn working(&self, stream: &Stream) -> PathBuf {
        match self.kind {
            OutputKind::File => self.work_folder().join("lines"),
            OutputKind::Folder => self.work_folder().join(&stream.name),
        }
    }

    /// Where a stream ends up.
    pub fn finished(&self, stream: &Stream) -> PathBuf {
        match self.kind {
            OutputKind::File => self.target.clone(),
            OutputKind::Folder => self.target.join(&stream.name),
        }
    }

    /// The same place as the user would name it, without links followed.
    pub fn finished_as_given(&self, stream: &Stream) -> PathBuf {
        if stream.name.is_empty() {
            self.output.clone()
        } else {
            self.output.join(&stream.name)
        }
    }

    /// The arrays of an earlier output of this name that one with these streams would not write
    /// over, and its description. Left there, they would pass for part of the new output.
    pub fn old_arrays(&self, streams: &[Stream]) -> Vec<PathBuf> {
        let mut files = match self.kind {
            OutputKind::File => arrays_in(&self.arrays_folder()),
            OutputKind::Folder => self.old_arrays_in_folder(streams),
        };
        files.extend(Some(self.description()).filter(|path| path.exists()));
        files
    }

    fn old_arrays_in_folder(&self, streams: &[Stream]) -> Vec<PathBuf> {
        // Every folder of arrays has this file. Without it, the arrays there are not ours.
        if !self.target.join("time_ns.npy").exists() {
            return Vec::new();
        }
        let listed = description::arrays_listed_in(&self.description());
        let is_listed = |path: &Path| {
            let name = path.file_name().unwrap_or_default();
            npy_stem(path).is_some() && listed.iter().any(|listed| name == listed.as_str())
        };
        let is_rewritten = |path: &Path| streams.iter().any(|stream| path.ends_with(&stream.name));
        let mut files = files_in(&self.output);
        files.retain(|path| (is_array_of_inputs(path) || is_listed(path)) && !is_rewritten(path));
        files
    }

    /// The folders that have to be made for the output, innermost first.
    pub fn absent_folders(&self) -> Vec<PathBuf> {
        if self.kind == OutputKind::File {
            return Vec::new();
        }
        self.target
            .ancestors()
            .take_while(|folder| !folder.exists())
            .map(Path::to_owned)
            .collect()
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        output_error(&self.output, message)
    }

    /// The error for a write to any of the output's files that failed.
    pub fn write_error(&self, source: io::Error) -> Error {
        if self.work_folder().exists() {
            write_error(&self.output, source)
        } else {
            create_error(&self.output, source)
        }
    }
}

/// Whether a path is one of those that lie beside an output, and no output itself.
pub(super) fn is_companion(path: &Path) -> bool {
    let name = path.to_string_lossy();
    [RECORD_SUFFIX, WORK_SUFFIX, ARRAYS_SUFFIX]
        .iter()
        .any(|suffix| name.ends_with(suffix))
}

/// Whether a file is `video.npy` or `inputN.npy`, which not every folder of arrays has.
fn is_array_of_inputs(path: &Path) -> bool {
    let Some(stem) = npy_stem(path) else {
        return false;
    };
    stem == "video" || stem.strip_prefix("input").and_then(plain_number).is_some()
}

fn follow_links(start: &Path) -> PathBuf {
    let mut path = start.to_owned();
    for _ in 0..MAX_LINKS {
        let Some((folder, link_text)) = path.parent().zip(path.read_link().ok()) else {
            break;
        };
        path = folder.join(link_text);
    }
    path
}

/// A path with more at the end of its name.
fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
