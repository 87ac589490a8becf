//! Long jobs: outputs that can be split into shards, resumed after a kill, and merged.

mod array_files;
mod checksum;
mod contents;
mod identity;
mod merge;
mod paths;
mod record;
mod report;
mod shard;
mod shard_output;
mod store;
mod writer;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use contents::Scrutiny;
use identity::Identity;
pub use merge::Merge;
pub(super) use paths::OutputKind;
pub(super) use record::{RowLayout, Stream};
pub use report::{JobEvent, JobReport, RunReport};
pub use shard::Shard;
pub use store::Repeatability;
pub(super) use store::Store;
pub use writer::{JobWriter, LastSet, SetEntry};

/// Where a job's output goes, which part of the job is done, and what tells it from other jobs.
///
/// A [`SetList`](super::SetList), [`SetArrays`](super::SetArrays) or [`JobWriter`] does the work.
/// The output grows in a working folder, and a record beside it says how much of it is safe on the
/// disk. It gets its name when the job is complete or is stopped.
///
/// A job is resumed, and shards are merged, only if their [settings](Self::setting) and
/// [files](Self::file) are the same. So name everything here that bears on the results.
///
/// ```
/// use syncview::output::{Job, Shard};
///
/// let job = Job::new("part-{shard}.jsonl")
///     .setting("rate", "30")
///     .file("input 0", "left.mp4")
///     .shard(Shard::new(3, 16)?)
///     .resume(true);
/// assert_eq!(job.output(), Some("part-03.jsonl".into()));
/// # Ok::<(), syncview::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Job {
    /// As it was given, with `{shard}` still in it. `None` if the output is discarded.
    output: Option<PathBuf>,
    shard: Option<Shard>,
    resume: bool,
    overwrite: bool,
    settings: Identity,
    files: Vec<JobInput>,
    kept: Vec<PathBuf>,
    listener: EventListener,
}

/// A file that a job reads.
#[derive(Debug, Clone)]
struct JobInput {
    name: String,
    path: PathBuf,
}

impl Job {
    /// A job that writes to this file, or for arrays into this folder.
    ///
    /// `-` is standard output. `{shard}` stands for the [shard's number](Shard::fill_in).
    pub fn new(output: impl Into<PathBuf>) -> Self {
        Self {
            output: Some(output.into()),
            ..Self::discarding()
        }
    }

    /// A job that does its work and writes nothing, for measuring.
    pub fn discarding() -> Self {
        Self {
            output: None,
            shard: None,
            resume: false,
            overwrite: false,
            settings: Identity::default(),
            files: Vec::new(),
            kept: Vec::new(),
            listener: EventListener::default(),
        }
    }

    /// Does only one part of the job. A [`Merge`] joins the parts' outputs.
    pub fn shard(mut self, shard: Shard) -> Self {
        self.shard = Some(shard);
        self
    }

    /// Whether to go on from where an earlier run of the same job stopped, if there was one.
    pub fn resume(mut self, resume: bool) -> Self {
        self.resume = resume;
        self
    }

    /// Whether an output that exists may be replaced.
    pub fn overwrite(mut self, overwrite: bool) -> Self {
        self.overwrite = overwrite;
        self
    }

    /// Notes a setting that bears on the results. Errors call it by this name.
    pub fn setting(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.insert(name.into(), value.into());
        self
    }

    /// Notes a file that is read, which the output then never replaces. Errors call it by this
    /// name.
    ///
    /// It counts by its length and a checksum, so it may be moved between runs. So do the files
    /// that it leads to: an ONNX model's weights, pictures, the files behind a recording's stream,
    /// and what an ffconcat list or an HLS playlist names.
    pub fn file(mut self, name: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        self.files.push(JobInput {
            name: name.into(),
            path: path.into(),
        });
        self
    }

    /// Notes a file that the output never replaces, but whose bytes do not bear on the results.
    pub fn keep(mut self, path: impl Into<PathBuf>) -> Self {
        self.kept.push(path.into());
        self
    }

    /// Calls `listener` with what the job's user may want to be told.
    pub fn on_event(mut self, listener: impl Fn(JobEvent) + Send + Sync + 'static) -> Self {
        self.listener = EventListener(Some(Arc::new(listener)));
        self
    }

    /// The output's path, with the shard's number in it; `None` if the output is discarded.
    pub fn output(&self) -> Option<PathBuf> {
        let output = self.output.as_ref()?;
        Some(match self.shard {
            Some(shard) => shard.fill_in(output),
            None => output.clone(),
        })
    }

    /// Every file that is read.
    pub(super) fn file_paths(&self) -> Vec<PathBuf> {
        let mut paths = self.kept.clone();
        for file in &self.files {
            paths.push(file.path.clone());
            // The name of a stream or of pictures stands for all their files as it is.
            if file.path.is_file() {
                paths.extend(contents::files_named_in(&file.path));
            }
        }
        paths
    }

    /// The settings, and the fingerprints of the files. This reads some of each file.
    fn identity(&self) -> Identity {
        let mut identity = self.settings.clone();
        for file in &self.files {
            identity.insert(file.name.clone(), identity::fingerprint(&file.path));
        }
        identity
    }

    /// What the files' fingerprints miss. This may read all of each file.
    fn contents(&self) -> Identity {
        let scrutiny = if self.resume || self.shard.is_some() {
            Scrutiny::Whole
        } else {
            Scrutiny::Samples
        };
        let mut noted = Identity::new();
        for file in &self.files {
            contents::note(&mut noted, &file.name, &file.path, scrutiny);
        }
        noted
    }
}

#[derive(Clone, Default)]
struct EventListener(Option<Arc<dyn Fn(JobEvent) + Send + Sync>>);

impl EventListener {
    fn notify(&self, event: JobEvent) {
        if let Some(listener) = &self.0 {
            listener(event);
        }
    }
}

impl fmt::Debug for EventListener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EventListener").finish_non_exhaustive()
    }
}
