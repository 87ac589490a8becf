//! Files that survive being killed.
//!
//! They grow in a working folder. At a checkpoint they are synced, and only then is the record of
//! their lengths replaced. So whatever the record says is on the disk, and resuming cuts off the
//! rest.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::Repeatability;
use super::lock::lock_work_folder;
use crate::error::shown;
use crate::input::folder_of;
use crate::output::atomic::{AtomicFile, IfExists, copy_permissions, sync_folder};
use crate::output::job::array_files::arrays_in;
use crate::output::job::paths::{JobPaths, OutputKind};
use crate::output::job::record::{JobStage, Record};
use crate::output::job::{Job, checksum};
use crate::{Error, Result};

const MIN_CHECKPOINT_INTERVAL: Duration = Duration::from_millis(100);
const MAX_CHECKPOINT_INTERVAL: Duration = Duration::from_secs(5);
/// Within those limits, the work between checkpoints takes this many times as long as one does.
const WORK_PER_CHECKPOINT: u32 = 20;

#[derive(Debug)]
pub(super) struct JobFiles {
    pub paths: JobPaths,
    pub overwrite: bool,
    pub resume: bool,
    /// One for each of the record's streams, once they are open.
    pub writers: Vec<BufWriter<File>>,
    /// What says what the arrays are, until it has been written.
    pub description: Option<Vec<u8>>,
    /// The files of single sets that have been written since the last checkpoint.
    unsynced_arrays: Vec<PathBuf>,
    next_checkpoint: Instant,
    repeatability: Repeatability,
    /// Whether a record on the disk refers to the working folder, so that its files have to stay.
    pub has_saved_record: bool,
    /// Whether the streams have their names already, although they still grow.
    is_published: bool,
    /// The folders that were made for the output, innermost first.
    made_folders: Vec<PathBuf>,
    // Last, so that it is held until the writers have been flushed and closed.
    _lock: File,
}

impl JobFiles {
    /// Takes the output for this run alone. No file of it is opened yet.
    pub fn claim(paths: JobPaths, job: &Job) -> Result<Self> {
        let made_folders = paths.absent_folders();
        let lock = lock_work_folder(&paths)?;
        Ok(Self {
            overwrite: job.overwrite,
            resume: job.resume,
            writers: Vec::new(),
            description: None,
            unsynced_arrays: Vec::new(),
            next_checkpoint: Instant::now() + MIN_CHECKPOINT_INTERVAL,
            repeatability: Repeatability::Repeatable,
            has_saved_record: paths.record().exists(),
            is_published: false,
            made_folders,
            paths,
            _lock: lock,
        })
    }

    pub fn set_repeatability(&mut self, repeatability: Repeatability) -> Result<()> {
        self.repeatability = repeatability;
        if repeatability == Repeatability::Repeatable {
            return Ok(());
        }
        if self.resume {
            return Err(Error::usage(
                "pipes and live inputs cannot be resumed; save them to files",
            ));
        }
        let output = shown(&self.paths.output);
        log::debug!("{output}: making no checkpoints, as the inputs are {repeatability:?}");
        Ok(())
    }

    fn saves_records(&self) -> bool {
        self.repeatability == Repeatability::Repeatable
    }

    pub fn write(&mut self, record: &mut Record, stream: usize, bytes: &[u8]) -> Result<()> {
        let recorded = &mut record.streams[stream];
        recorded.bytes += bytes.len() as u64;
        let so_far = recorded.checksum.filter(|_| self.saves_records());
        recorded.checksum = so_far.map(|sum| checksum::extend(sum, bytes));
        self.writers[stream]
            .write_all(bytes)
            .map_err(|error| self.paths.write_error(error))
    }

    pub fn write_array(&mut self, record: &mut Record, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.paths.work_folder().join(name);
        fs::write(&path, bytes).map_err(|error| self.paths.write_error(error))?;
        record.array_count += 1;
        let so_far = record.arrays_checksum.filter(|_| self.saves_records());
        record.arrays_checksum = so_far.map(|sum| checksum::add_file(sum, name, bytes));
        self.unsynced_arrays.push(path);
        Ok(())
    }

    /// Looks after the files between two sets, which is when they agree with the record.
    pub fn end_set(&mut self, record: &mut Record) -> Result<()> {
        let outcome = match self.repeatability {
            Repeatability::Repeatable => self.checkpoint_if_due(record),
            Repeatability::ReadOnce => Ok(()),
            Repeatability::Live => self.publish_so_far(record),
        };
        outcome.map_err(|error| self.paths.write_error(error))
    }

    fn checkpoint_if_due(&mut self, record: &mut Record) -> io::Result<()> {
        let began = Instant::now();
        if began <= self.next_checkpoint {
            return Ok(());
        }
        self.checkpoint(record, JobStage::Running)?;

        let taken = began.elapsed();
        let interval =
            (WORK_PER_CHECKPOINT * taken).clamp(MIN_CHECKPOINT_INTERVAL, MAX_CHECKPOINT_INTERVAL);
        self.next_checkpoint = Instant::now() + interval;
        log::trace!("checkpoint at {} sets took {taken:?}", record.set_count);
        Ok(())
    }

    fn checkpoint(&mut self, record: &mut Record, stage: JobStage) -> io::Result<()> {
        self.flush(record)?;
        for writer in &self.writers {
            writer.get_ref().sync_data()?;
        }
        for array in self.unsynced_arrays.drain(..) {
            File::open(array)?.sync_data()?;
        }

        if self.saves_records() {
            self.save_record(record, stage)?;
        }
        Ok(())
    }

    /// Makes the files valid as far as they go.
    fn flush(&mut self, record: &Record) -> io::Result<()> {
        for (writer, stream) in self.writers.iter_mut().zip(&record.streams) {
            // An array's header says how many rows it has. Seeking also empties the buffer.
            writer.rewind()?;
            writer.write_all(&stream.header(record.set_count))?;
            writer.seek(SeekFrom::End(0))?;
        }
        Ok(())
    }

    pub fn save_record(&mut self, record: &mut Record, stage: JobStage) -> io::Result<()> {
        record.stage = stage;
        // The names of the files that the record counts on have to be on the disk before it is.
        sync_folder(&self.paths.work_folder());
        record.save(&self.paths.record(), &self.paths.record_scratch())?;
        self.has_saved_record = true;
        Ok(())
    }

    pub fn remove_record(&mut self) -> io::Result<()> {
        if !self.has_saved_record {
            return Ok(());
        }
        self.has_saved_record = false;
        fs::remove_file(self.paths.record())
    }

    /// Lets all sets so far be read under the output's name. The streams stay open, and go on
    /// growing there.
    fn publish_so_far(&mut self, record: &mut Record) -> io::Result<()> {
        self.flush(record)?;
        if self.is_published && self.unsynced_arrays.is_empty() {
            return Ok(());
        }
        self.is_published = true;
        self.unsynced_arrays.clear();
        self.remove_old_arrays(record)?;
        self.write_description(record)?;
        self.publish(record)
    }

    fn remove_old_arrays(&self, record: &mut Record) -> io::Result<()> {
        // This is done once in a job, since later the same names are those of its own arrays.
        if record.old_arrays_removed {
            return Ok(());
        }
        record.old_arrays_removed = true;

        if record.may_replace {
            for array in self.paths.old_arrays(&record.streams) {
                fs::remove_file(array)?;
            }
        }
        Ok(())
    }

    /// An output without arrays needs none.
    fn write_description(&mut self, record: &Record) -> io::Result<()> {
        let has_arrays = self.paths.kind == OutputKind::Folder || record.array_count > 0;
        let Some(description) = self.description.take_if(|_| has_arrays) else {
            return Ok(());
        };
        let path = self.paths.description();
        fs::create_dir_all(folder_of(&path))?;
        let atomic = AtomicFile::by_way_of(&self.paths.record_scratch(), path)?;
        atomic.file().write_all(&description)?;
        atomic.commit(IfExists::Replace)
    }

    /// Gives the files that are still in the working folder their names. If this is cut short, it
    /// can be done again.
    fn publish(&self, record: &Record) -> io::Result<()> {
        // The arrays go first, so that no line under the output's name lacks the files it names.
        let arrays_folder = self.paths.arrays_folder();
        for array in arrays_in(&self.paths.work_folder()) {
            let name = array.file_name().unwrap_or_default();
            fs::create_dir_all(&arrays_folder)?;
            fs::rename(&array, arrays_folder.join(name))?;
        }
        sync_folder(&arrays_folder);

        for stream in &record.streams {
            let working = self.paths.working(stream);
            if working.exists() {
                let finished = self.paths.finished(stream);
                copy_permissions(&finished, &working);
                fs::rename(working, finished)?;
            }
        }
        sync_folder(folder_of(&self.paths.record()));
        Ok(())
    }

    /// Gives the files their names, whether the job is complete or is stopped here.
    pub fn finish(&mut self, record: &mut Record, stage: JobStage) -> Result<()> {
        self.publish_finally(record, stage)
            .map_err(|error| self.paths.write_error(error))?;
        log::debug!(
            "{}: {stage:?} with {} sets",
            shown(&self.paths.output),
            record.set_count
        );
        // A record that stays refers to the files under their names.
        self.has_saved_record = false;
        Ok(())
    }

    fn publish_finally(&mut self, record: &mut Record, stage: JobStage) -> io::Result<()> {
        self.remove_old_arrays(record)?;
        self.write_description(record)?;
        self.checkpoint(record, stage)?;
        self.publish(record)?;

        // Merging needs a shard's record, and running again with resuming needs it to find that
        // there is nothing to do.
        let is_record_needed = stage != JobStage::Complete || record.shard.is_some() || self.resume;
        if !is_record_needed {
            self.remove_record()?;
        }
        Ok(())
    }

    /// Whether this run has files open that a saved record refers to.
    pub fn has_work_to_resume(&self) -> bool {
        self.has_saved_record && !self.writers.is_empty()
    }

    /// Removes what this run has left in the working folder, and the folders that are then empty.
    pub fn clean_up(&self, record: &Record) {
        let work_folder = self.paths.work_folder();

        // A saved record here is that of a job which this run has not touched, so its files stay.
        let mut files = Vec::new();
        if !self.has_saved_record {
            let streams = record.streams.iter();
            files.extend(streams.map(|stream| self.paths.working(stream)));
            files.extend(arrays_in(&work_folder));
            files.push(self.paths.record_scratch());
        }
        files.push(self.paths.lock());

        // Some of the files are not there, and a folder that holds anything else is meant to stay.
        for file in files {
            let _ = fs::remove_file(file);
        }
        let _ = fs::remove_dir(work_folder);
        let _ = self.made_folders.iter().try_for_each(fs::remove_dir);
    }
}
