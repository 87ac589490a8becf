//! Beginning an output, or going on with one, without harm to any other file.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::PathBuf;

use super::files::JobFiles;
use crate::error::shown;
use crate::output::Destination;
use crate::output::job::array_files::arrays_in;
use crate::output::job::identity::difference;
use crate::output::job::record::{JobStage, Record, Stream, advise_beginning_again};
use crate::{Result, Setting};

impl JobFiles {
    /// The stored record, if the job that `fresh` describes is to go on from it.
    ///
    /// Fails if that would mix two jobs, or if beginning again would lose unfinished work unasked.
    pub fn record_to_resume(&self, fresh: &Record) -> Result<Option<Record>> {
        // The record is not even read then, so that this is a way out when it is damaged.
        if self.overwrite && !self.resume {
            return Ok(None);
        }
        let Some(stored) = Record::load(&self.paths.record())? else {
            return Ok(None);
        };

        if self.resume {
            self.check_same_job(&stored, fresh)?;
            self.check_nothing_is_lost(&stored)?;
            return Ok(Some(stored));
        }
        if stored.stage != JobStage::Complete {
            let error = self.paths.error("an earlier run did not finish it");
            return Err(error.with_cure(
                "go on with {}, or begin again with {}",
                &[Setting::Resume, Setting::Overwrite],
            ));
        }
        Ok(None)
    }

    fn check_same_job(&self, stored: &Record, fresh: &Record) -> Result<()> {
        let changes = stored
            .changes_to(fresh)
            .or_else(|| difference("the shard", stored.shard, fresh.shard));
        let Some(changes) = changes else {
            return Ok(());
        };
        let message = format!("was begun as another job: {changes}");
        Err(self.paths.error(message).with_cure(
            "restore that, or begin again with {} and without {}",
            &[Setting::Overwrite, Setting::Resume],
        ))
    }

    /// Creates `streams`, or opens those of a record that has some. No file of `inputs` is ever
    /// replaced.
    pub fn begin(
        &mut self,
        record: &mut Record,
        streams: Vec<Stream>,
        inputs: &[PathBuf],
    ) -> Result<()> {
        record.may_replace |= self.overwrite;
        let output = shown(&self.paths.output);

        let opened = if record.streams.is_empty() {
            self.check_replacements(record, &streams, streams.iter(), inputs)?;
            log::debug!(
                "{output}: beginning in {}",
                shown(&self.paths.work_folder())
            );
            record.streams = streams;
            self.create(record)
        } else {
            // A stream that is not in the working folder has its name already, and replaces
            // nothing more.
            let is_working = |stream: &&Stream| self.paths.working(stream).exists();
            let unnamed = record.streams.iter().filter(is_working);
            self.check_replacements(record, &record.streams, unnamed, inputs)?;
            if record.stage == JobStage::Complete {
                return Ok(());
            }
            self.check_same_streams(record, &streams)?;
            let last_set = record.last_set();
            log::debug!(
                "{output}: was {:?}; going on after {last_set:?}",
                record.stage
            );
            self.reopen(record)
        };
        opened.map_err(|error| self.paths.write_error(error))
    }

    /// Fails if finishing would replace or remove a file that has to stay. Of all the `streams`,
    /// the `unnamed` ones have yet to take their names.
    fn check_replacements<'a>(
        &self,
        record: &Record,
        streams: &[Stream],
        unnamed: impl Iterator<Item = &'a Stream>,
        inputs: &[PathBuf],
    ) -> Result<()> {
        let mut replaced: Vec<PathBuf> = unnamed
            .map(|stream| self.paths.finished_as_given(stream))
            .filter(|path| path.exists())
            .collect();
        if !record.old_arrays_removed {
            replaced.extend(self.paths.old_arrays(streams));
        }

        // The rules are those of any other output.
        for path in replaced {
            let inputs = inputs.iter().map(PathBuf::as_path);
            Destination::new(path, record.may_replace, inputs)?;
        }
        Ok(())
    }

    /// Fails unless a job that goes on has the files that it was begun with. Another release may
    /// read the same input otherwise, and its rows would not fit the arrays so far.
    fn check_same_streams(&self, record: &Record, streams: &[Stream]) -> Result<()> {
        if record.empty_streams() == streams {
            return Ok(());
        }
        let message = "was begun with other arrays than its inputs give now";
        Err(advise_beginning_again(self.paths.error(message)))
    }

    fn create(&mut self, record: &mut Record) -> io::Result<()> {
        // An earlier job's record goes first, so that it can never describe this one's files.
        self.remove_record()?;
        for array in arrays_in(&self.paths.work_folder()) {
            fs::remove_file(array)?;
        }

        for stream in &mut record.streams {
            let mut writer = BufWriter::new(File::create(self.paths.working(stream))?);
            let header = stream.header(0);
            writer.write_all(&header)?;
            stream.bytes = header.len() as u64;
            self.writers.push(writer);
        }
        Ok(())
    }

    /// Cuts the files back to the record, and opens them at their ends.
    fn reopen(&mut self, record: &mut Record) -> io::Result<()> {
        for array in arrays_in(&self.paths.work_folder()) {
            if !record.has_set_of(&array) {
                fs::remove_file(array)?;
            }
        }

        for stream in &record.streams {
            let working = self.paths.working(stream);
            // A job that was stopped has given its files their names.
            if !working.exists() {
                fs::rename(self.paths.finished(stream), &working)?;
            }
            let mut file = File::options().write(true).open(working)?;
            file.set_len(stream.bytes)?;
            file.seek(SeekFrom::End(0))?;
            self.writers.push(BufWriter::new(file));
        }
        self.save_record(record, JobStage::Running)
    }
}
