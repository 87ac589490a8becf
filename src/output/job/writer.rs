//! A job whose caller makes the lines, such as one that runs a model on each set.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::array_files::set_of;
use super::{Job, JobReport, OutputKind, Repeatability, Store, Stream};
use crate::output::json;
use crate::{Error, FrameSet, Result, SessionBuilder, Time};

/// The last set that an output has, [after](crate::SessionBuilder::after) which a run goes on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct LastSet {
    /// Its number.
    pub number: u64,
    /// Its time.
    pub time: Time,
}

/// What one set adds to the output of a [`JobWriter`].
///
/// It is plain data, so it can be made in another process than the one that writes.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SetEntry {
    /// The set's number.
    pub number: u64,
    /// The set's time.
    pub time: Time,
    /// Its line, with the newline.
    pub line: Vec<u8>,
    /// Files for the folder `OUTPUT.arrays`, by their names. Each name is `SET-INDEX-NAME.npy`,
    /// with the set's number, any other number, and a word without a hyphen. In a job that
    /// [stacks](JobWriter::open_stacked) them, they are the set's row of each of its arrays.
    pub arrays: BTreeMap<String, Vec<u8>>,
    /// Why the set failed, if it did. The job's record lists such sets.
    pub error: Option<String>,
}

impl SetEntry {
    /// An entry with nothing in it yet.
    pub fn new(number: u64, time: Time) -> Self {
        Self {
            number,
            time,
            line: Vec::new(),
            arrays: BTreeMap::new(),
            error: None,
        }
    }

    /// The entry of a set that failed. Its line of JSON has `error` in place of results.
    pub fn failed(set: &FrameSet, error: String) -> Self {
        let mut entry = Self::new(set.number, set.time);
        json::write_line_with(&mut entry.line, set, |out| {
            out.extend_from_slice(br#","results":null,"error":"#);
            json::write_value(out, &error)
        });
        entry.error = Some(error);
        entry
    }
}

/// Writes a job's output from entries that the caller makes, one for each set and in order.
///
/// If it is dropped before it is completed or stopped, the job can be resumed from its last
/// checkpoint.
///
/// ```no_run
/// use syncview::Session;
/// use syncview::output::{Job, JobWriter, SetEntry};
///
/// let job = Job::new("times.txt").file("input 0", "a.mp4").resume(true);
/// let mut writer = JobWriter::open(&job)?;
/// if !writer.is_complete() {
///     let session = writer.remaining_sets(Session::builder().input("a.mp4"));
///     for set in session.open()? {
///         let set = set?;
///         let mut entry = SetEntry::new(set.number, set.time);
///         entry.line = format!("{}\n", set.time).into_bytes();
///         writer.write(&entry)?;
///     }
/// }
/// writer.complete()?;
/// # Ok::<(), syncview::Error>(())
/// ```
#[derive(Debug)]
pub struct JobWriter {
    store: Store,
    kind: OutputKind,
    /// The files that are read, and so must not be replaced, until the job has been begun.
    unchecked_inputs: Option<Vec<PathBuf>>,
}

impl JobWriter {
    /// Claims the job's output, and begins it or goes on with it.
    pub fn open(job: &Job) -> Result<Self> {
        let mut store = Store::open(job, OutputKind::File)?;
        store.begin(vec![Stream::whole_output()], &job.file_paths())?;
        // An entry can take long to make, and a reader should not have to wait for a full buffer.
        store.flush_pipe_after_each_set();
        Ok(Self {
            store,
            kind: OutputKind::File,
            unchecked_inputs: None,
        })
    }

    /// Claims a folder, in which each of a model's outputs is one array with a row for each set.
    /// It takes sets once it has been [laid out](Self::lay_out).
    #[cfg(feature = "infer")]
    pub fn open_stacked(job: &Job) -> Result<Self> {
        let mut writer = Self {
            store: Store::open(job, OutputKind::Folder)?,
            kind: OutputKind::Folder,
            unchecked_inputs: Some(job.file_paths()),
        };
        if writer.is_complete() {
            // The stored record names the files.
            writer.begin(Vec::new())?;
        }
        Ok(writer)
    }

    /// Says what the job's arrays are. It does no harm to say so again.
    #[cfg(feature = "infer")]
    pub fn lay_out(&mut self, folder: &crate::output::ResultsFolder) -> Result<()> {
        self.begin(folder.streams())?;
        self.store.describe(folder.description().into());
        Ok(())
    }

    #[cfg(feature = "infer")]
    fn begin(&mut self, streams: Vec<Stream>) -> Result<()> {
        if let Some(inputs) = &self.unchecked_inputs {
            self.store.begin(streams, inputs)?;
            self.unchecked_inputs = None;
        }
        Ok(())
    }

    fn check_begun(&self) -> Result<()> {
        match self.unchecked_inputs {
            Some(_) => Err(Error::usage("the job's arrays have yet to be laid out")),
            None => Ok(()),
        }
    }

    /// Whether an earlier run has written every set, so that it only remains to
    /// [`complete`](Self::complete) it.
    pub fn is_complete(&self) -> bool {
        self.store.is_complete()
    }

    /// Whether the output is a file, beside which an entry's arrays can go.
    pub fn takes_arrays(&self) -> bool {
        !self.store.is_pipe() && !self.store.discards()
    }

    /// Narrows a session to the sets of the job's shard that the output does not have yet.
    pub fn remaining_sets(&self, session: SessionBuilder) -> SessionBuilder {
        self.store.remaining_sets(session)
    }

    /// The last set that the output has.
    pub fn last_set(&self) -> Option<LastSet> {
        self.store.record().last_set()
    }

    /// How many sets the output has, those of earlier runs and those that failed included.
    pub fn set_count(&self) -> u64 {
        self.store.record().set_count
    }

    /// How many of those sets failed.
    pub fn failure_count(&self) -> u64 {
        self.store.record().failure_count()
    }

    /// Says whether the inputs could be read again, which is assumed otherwise. Fails if they
    /// cannot and the job is to be resumed.
    pub fn set_repeatability(&mut self, repeatability: Repeatability) -> Result<()> {
        self.store.set_repeatability(repeatability)
    }

    /// Adds the next set. After an error, drop the writer.
    pub fn write(&mut self, entry: &SetEntry) -> Result<()> {
        if self.is_complete() {
            return Err(Error::usage("the job is complete, and takes no more sets"));
        }
        self.check_begun()?;
        match self.kind {
            OutputKind::File => self.write_with_own_files(entry)?,
            OutputKind::Folder => self.write_rows(entry)?,
        }

        if entry.error.is_some() {
            let stretch = entry.number..=entry.number;
            self.store.record_mut().add_failures(stretch);
        }
        self.store.end_set(entry.number, entry.time)
    }

    fn write_with_own_files(&mut self, entry: &SetEntry) -> Result<()> {
        for (name, bytes) in &entry.arrays {
            check_array_name(name, entry.number)?;
            self.store.write_array(name, bytes)?;
        }
        self.store.write(Stream::ONLY, &entry.line)
    }

    fn write_rows(&mut self, entry: &SetEntry) -> Result<()> {
        // All are found first, so that no array gets a row which another lacks.
        let mut rows = Vec::new();
        for Stream { name, row, .. } in &self.store.record().streams {
            rows.push(match (row, entry.arrays.get(name)) {
                (None, _) => &entry.line,
                (Some(layout), Some(bytes)) if bytes.len() == layout.bytes() => bytes,
                _ => return Err(Error::usage(format!("the entry has no row for {name}"))),
            });
        }
        let mut numbered = rows.into_iter().enumerate();
        numbered.try_for_each(|(stream, bytes)| self.store.write(stream, bytes))
    }

    /// Gives the output its name, as that of a job that has all its sets. Having none at all is an
    /// error, except in a shard.
    pub fn complete(self) -> Result<JobReport> {
        self.check_begun()?;
        self.store.require_sets()?;
        self.store.complete()
    }

    /// Gives the output its name as far as it goes. The job can be resumed from there.
    pub fn stop(self) -> Result<JobReport> {
        if self.check_begun().is_err() {
            // No file has been touched, so the job is as the last run left it.
            return Ok(self.store.record().report());
        }
        self.store.stop()
    }

    /// Removes the job's working files and its record, for a run that turns out to be of no use.
    pub fn abandon(self) {
        self.store.abandon();
    }
}

/// Resuming and merging find a set's files by their names, and would miss any other.
fn check_array_name(name: &str, set_number: u64) -> Result<()> {
    let has_folder = name.contains(std::path::is_separator);
    if has_folder || set_of(Path::new(name)) != Some(set_number) {
        return Err(Error::usage(format!(
            "{name:?} is no name for an array of set {set_number}; write SET-INDEX-NAME.npy"
        )));
    }
    Ok(())
}
