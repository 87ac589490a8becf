//! A job's output while it is being written: files that survive a kill, a pipe, or nothing.

mod files;
mod lock;
mod opening;
mod pipe;
mod verifying;

use std::path::PathBuf;

use files::JobFiles;
use pipe::PipeOutput;
use serde::{Deserialize, Serialize};

use super::identity::Identity;
use super::paths::{JobPaths, OutputKind};
use super::record::{JobStage, Record, Stream};
use super::{EventListener, Job, JobEvent, JobReport, RunReport};
use crate::output::destination::is_pipe;
use crate::output::errors::no_sets;
use crate::{Error, ErrorKind, Result, Session, SessionBuilder, Setting, Time};

/// Whether inputs could be read again, which decides how a job looks after its output.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Repeatability {
    /// All are files, so the job makes checkpoints from which it can be resumed.
    Repeatable,
    /// One can be read only once, as a pipe can. There is nothing to resume.
    ReadOnce,
    /// One is live. Nothing can be made again, so the output has its name from the first set on,
    /// and is valid after every set.
    Live,
}

impl Repeatability {
    /// That of a session's inputs.
    pub fn of(session: &Session) -> Self {
        let mut inputs = 0..session.inputs().len();
        if session.is_live() {
            Self::Live
        } else if inputs.all(|input| session.index(input).is_some()) {
            Self::Repeatable
        } else {
            Self::ReadOnce
        }
    }
}

#[derive(Debug)]
enum StoreSink {
    Discard,
    Pipe(PipeOutput),
    Files(Box<JobFiles>),
}

/// An output, and the record of what it holds.
///
/// It is [opened](Self::open) before the inputs are, so that a job that cannot be done is refused
/// at once, and [begun](Self::begin) when the inputs have shown which files there are to write.
#[derive(Debug)]
pub(in crate::output) struct Store {
    record: Record,
    sink: StoreSink,
    listener: EventListener,
}

impl Store {
    /// Claims the job's output. If the job is resumed, the record is the stored one.
    pub fn open(job: &Job, kind: OutputKind) -> Result<Self> {
        let output = match job.output() {
            Some(output) if kind == OutputKind::Folder || !is_pipe(&output) => output,
            pipe => return Self::without_files(job, pipe),
        };

        let mut record = Record::new(job.identity(), job.shard);
        record.contents = job.contents();
        let files = JobFiles::claim(JobPaths::new(&output, kind), job)?;
        // From here on, dropping the store removes what the claim has made.
        let mut store = Self {
            record,
            sink: StoreSink::Files(Box::new(files)),
            listener: job.listener.clone(),
        };
        if let StoreSink::Files(files) = &store.sink
            && let Some(stored) = files.record_to_resume(&store.record)?
        {
            store.record = stored;
        }

        let sets = store.record.set_count;
        if store.is_complete() {
            store.listener.notify(JobEvent::AlreadyComplete);
        } else if sets > 0 {
            store.listener.notify(JobEvent::Resuming { sets });
        }
        Ok(store)
    }

    /// A store that writes to a pipe, or to nothing.
    fn without_files(job: &Job, pipe: Option<PathBuf>) -> Result<Self> {
        if job.resume {
            return Err(Error::usage("resuming needs a file to write to")
                .with_cure("name one, or leave out {}", &[Setting::Resume]));
        }
        let sink = match pipe {
            Some(name) => StoreSink::Pipe(PipeOutput::open(name)?),
            None => StoreSink::Discard,
        };
        // This record is never saved, so no input is read for its fingerprint.
        Ok(Self {
            record: Record::new(Identity::new(), job.shard),
            sink,
            listener: job.listener.clone(),
        })
    }

    /// Opens the files, none of which may be one of `inputs`. A job that is resumed keeps the
    /// streams of its record.
    pub fn begin(&mut self, streams: Vec<Stream>, inputs: &[PathBuf]) -> Result<()> {
        match &mut self.sink {
            StoreSink::Files(files) => files.begin(&mut self.record, streams, inputs),
            StoreSink::Pipe(_) | StoreSink::Discard => Ok(()),
        }
    }

    /// Gives the file that says what the arrays are, which is written when they get their names.
    pub fn describe(&mut self, description: Vec<u8>) {
        if let StoreSink::Files(files) = &mut self.sink {
            files.description = Some(description);
        }
    }

    pub(super) fn record(&self) -> &Record {
        &self.record
    }

    pub(super) fn record_mut(&mut self) -> &mut Record {
        &mut self.record
    }

    pub fn is_complete(&self) -> bool {
        self.record.stage == JobStage::Complete
    }

    /// Whether the next set is the first of the whole job, of all its shards and runs.
    pub fn is_at_start_of_job(&self) -> bool {
        let is_first_shard = self.record.shard.is_none_or(|shard| shard.index() == 0);
        is_first_shard && self.record.last_set().is_none()
    }

    /// Notes, before the job is begun, that its lines name a file in place of a large input's
    /// values. False if it is resumed and its lines so far have the values, so that the rest must.
    pub fn leave_out_large_values(&mut self) -> bool {
        self.record.ask_to_leave_out_large_values();
        self.record.leaves_out_large_values()
    }

    pub fn is_pipe(&self) -> bool {
        matches!(self.sink, StoreSink::Pipe(_))
    }

    pub fn discards(&self) -> bool {
        matches!(self.sink, StoreSink::Discard)
    }

    /// Narrows a session to the sets of the job's shard that the output does not have yet.
    pub fn remaining_sets(&self, mut session: SessionBuilder) -> SessionBuilder {
        if let Some(shard) = self.record.shard {
            session = session.shard(shard.index(), shard.count());
        }
        if let Some(last) = self.record.last_set() {
            session = session.after(last.number, last.time);
        }
        session
    }

    /// Fails if the job is to be resumed, and its inputs cannot be read again.
    pub fn set_repeatability(&mut self, repeatability: Repeatability) -> Result<()> {
        if repeatability == Repeatability::Live {
            self.flush_pipe_after_each_set();
        }
        match &mut self.sink {
            StoreSink::Files(files) => files.set_repeatability(repeatability),
            StoreSink::Pipe(_) | StoreSink::Discard => Ok(()),
        }
    }

    pub fn flush_pipe_after_each_set(&mut self) {
        if let StoreSink::Pipe(pipe) = &mut self.sink {
            pipe.flush_after_each_set();
        }
    }

    /// Adds bytes to the stream of this index.
    pub fn write(&mut self, stream: usize, bytes: &[u8]) -> Result<()> {
        match &mut self.sink {
            StoreSink::Discard => Ok(()),
            StoreSink::Pipe(pipe) => pipe.write(bytes),
            StoreSink::Files(files) => files.write(&mut self.record, stream, bytes),
        }
    }

    /// Writes a [file that belongs to a single set](super::array_files).
    pub fn write_array(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        match &mut self.sink {
            StoreSink::Discard => Ok(()),
            StoreSink::Pipe(_) => Err(Error::usage(
                "arrays are written beside the output, so that must be a file",
            )),
            StoreSink::Files(files) => files.write_array(&mut self.record, name, bytes),
        }
    }

    /// Says that everything of a set has been written.
    pub fn end_set(&mut self, number: u64, time: Time) -> Result<()> {
        self.record.add_set(number, time);
        match &mut self.sink {
            StoreSink::Discard => Ok(()),
            StoreSink::Pipe(pipe) => pipe.end_set(),
            StoreSink::Files(files) => files.end_set(&mut self.record),
        }
    }

    /// Fails if there is no set at all. Only a shard may well be empty.
    pub fn require_sets(&self) -> Result<()> {
        if self.record.set_count == 0 && self.record.shard.is_none() {
            return Err(no_sets());
        }
        Ok(())
    }

    /// Completes or stops the output, according to how writing a session's sets has ended. An
    /// interruption is no error if there are sets to keep.
    pub fn end_run(self, outcome: Result<()>, session: Session) -> Result<RunReport> {
        let has_sets = self.record.set_count > 0;
        let stage = match outcome {
            Ok(()) => JobStage::Complete,
            Err(error) if error.kind() == ErrorKind::Interrupted && has_sets => JobStage::Stopped,
            Err(error) => return Err(error),
        };
        Ok(RunReport {
            sets: self.finish(stage)?.sets,
            is_complete: stage == JobStage::Complete,
            session,
        })
    }

    /// Gives the files their names, as those of a job that is complete.
    pub fn complete(self) -> Result<JobReport> {
        self.finish(JobStage::Complete)
    }

    /// Gives the files their names, as those of a job that can be resumed.
    pub fn stop(self) -> Result<JobReport> {
        self.finish(JobStage::Stopped)
    }

    fn finish(mut self, stage: JobStage) -> Result<JobReport> {
        match &mut self.sink {
            StoreSink::Discard => {}
            StoreSink::Pipe(pipe) => pipe.flush()?,
            StoreSink::Files(files) => files.finish(&mut self.record, stage)?,
        }
        Ok(self.record.report())
    }

    /// Removes what has been written, for a run that turns out to be of no use.
    pub fn abandon(mut self) {
        if let StoreSink::Files(files) = &mut self.sink {
            // With no record to keep them for, the files go when the store is dropped.
            let _ = files.remove_record();
        }
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        let StoreSink::Files(files) = &self.sink else {
            return;
        };
        if files.has_work_to_resume() {
            self.listener.notify(JobEvent::LeftUnfinished);
        } else {
            files.clean_up(&self.record);
        }
    }
}
