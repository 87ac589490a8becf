//! What a merge reads of one shard.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use super::array_files::arrays_in;
use super::paths::{JobPaths, OutputKind};
use super::record::{JobStage, Record, input_error, read_error};
use super::{Shard, Store, checksum};
use crate::error::shown;
use crate::{Error, Result, Setting};

/// How much is copied between two looks at the interrupt flag.
const BLOCK_BYTES: usize = 1 << 20;

/// The complete output of one shard.
#[derive(Debug)]
pub(super) struct ShardOutput {
    pub shard: Shard,
    pub record: Record,
    pub paths: JobPaths,
}

impl ShardOutput {
    pub fn load(output: &Path) -> Result<Self> {
        let kind = if output.is_dir() {
            OutputKind::Folder
        } else {
            OutputKind::File
        };
        let paths = JobPaths::new(output, kind);

        let Some(record) = Record::load(&paths.record())? else {
            let record = shown(&paths.record());
            let message = format!("not a finished shard, since there is no {record}");
            return Err(input_error(output, message).with_cure("run it with {}", &[Setting::Shard]));
        };
        let Some(shard) = record.shard else {
            return Err(input_error(output, "is a whole job, and no shard of one"));
        };
        // A run can be killed after its record says complete, with files still to be renamed.
        if record.stage != JobStage::Complete || paths.work_folder().exists() {
            let error = input_error(output, "is unfinished");
            return Err(error.with_cure("complete it with {}", &[Setting::Resume]));
        }

        for stream in &record.streams {
            let metadata = paths.finished(stream).metadata();
            if !metadata.is_ok_and(|metadata| metadata.len() == stream.bytes) {
                let path = paths.finished_as_given(stream);
                return Err(damaged(&path, "is not as long as it was written"));
            }
        }
        Ok(Self {
            shard,
            record,
            paths,
        })
    }

    pub fn error(&self, message: String) -> Error {
        input_error(&self.paths.output, message)
    }

    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let streams = self.record.streams.iter();
        streams.map(|stream| self.paths.finished(stream))
    }

    pub fn check_same_job(&self, first: &Self) -> Result<()> {
        let first_count = first.shard.count();
        let own_count = self.shard.count();
        let has_same_files = self.record.empty_streams() == first.record.empty_streams();
        let changes = match first.record.changes_to(&self.record) {
            Some(changes) => changes,
            None if own_count != first_count => {
                format!("the shards were {first_count} and are {own_count}")
            }
            None if !has_same_files => "the files differ".to_owned(),
            None => return Ok(()),
        };
        let first = shown(&first.paths.output);
        Err(self.error(format!("is of another job than {first}: {changes}")))
    }

    pub fn append_to(&self, store: &mut Store, interrupt: &AtomicBool) -> Result<()> {
        log::debug!(
            "{}: appending the {} sets of shard {}",
            shown(&self.paths.output),
            self.record.set_count,
            self.shard
        );
        self.copy_streams(store, interrupt)?;
        if self.paths.kind == OutputKind::File {
            self.copy_arrays(store)?;
        }

        let merged = store.record_mut();
        merged.set_count += self.record.set_count;
        for stretch in self.record.failures() {
            merged.add_failures(stretch);
        }
        Ok(())
    }

    fn copy_streams(&self, store: &mut Store, interrupt: &AtomicBool) -> Result<()> {
        let unreadable = |error| read_error(&self.paths.output, error);
        let mut block = vec![0; BLOCK_BYTES];

        for (index, stream) in self.record.streams.iter().enumerate() {
            let mut file = File::open(self.paths.finished(stream)).map_err(unreadable)?;
            // The merged array has a header of its own.
            let header = stream.read_header(&mut file).map_err(unreadable)?;

            let mut checksum = checksum::EMPTY;
            loop {
                let length = file.read(&mut block).map_err(unreadable)?;
                if length == 0 {
                    break;
                }
                if interrupt.load(Ordering::Relaxed) {
                    return Err(Error::interrupted());
                }
                checksum = checksum::extend(checksum, &block[..length]);
                store.write(index, &block[..length])?;
            }

            let has_its_header = header == stream.header(self.record.set_count);
            if !has_its_header || stream.checksum.is_some_and(|stored| stored != checksum) {
                let path = self.paths.finished_as_given(stream);
                return Err(damaged(&path, "has changed since it was written"));
            }
        }
        Ok(())
    }

    fn copy_arrays(&self, store: &mut Store) -> Result<()> {
        let folder = self.paths.arrays_folder();
        let arrays = arrays_in(&folder);
        let expected = self.record.array_count;
        let found = arrays.len() as u64;
        if found < expected {
            let folder = shown(&folder);
            return Err(self.error(format!(
                "has {expected} arrays, but {folder} holds {found}; copy that too"
            )));
        }

        let mut checksum = checksum::EMPTY;
        for array in arrays {
            let name = array.file_name().unwrap_or_default().to_string_lossy();
            let bytes = fs::read(&array).map_err(|error| read_error(&array, error))?;
            checksum = checksum::add_file(checksum, &name, &bytes);
            store.write_array(&name, &bytes)?;
        }

        let stored = self.record.arrays_checksum;
        if found > expected || stored.is_some_and(|stored| stored != checksum) {
            return Err(damaged(&folder, "has changed since it was written"));
        }
        Ok(())
    }
}

fn damaged(path: &Path, cause: &str) -> Error {
    input_error(path, cause).with_cure(
        "replace it with a new copy, or run its shard again with {} and without {}",
        &[Setting::Overwrite, Setting::Resume],
    )
}
