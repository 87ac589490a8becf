//! Whether the disk still has what a record says was written.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::files::JobFiles;
use crate::error::shown;
use crate::output::job::array_files::arrays_in;
use crate::output::job::checksum;
use crate::output::job::record::{JobStage, Record, Stream, advise_beginning_again, read_error};
use crate::{Error, Result};

impl JobFiles {
    /// Fails unless the disk has all that the record says it has. This reads all of it.
    pub fn check_nothing_is_lost(&self, record: &Record) -> Result<()> {
        log::debug!(
            "{}: reading the {} sets so far, to check them",
            shown(&self.paths.output),
            record.set_count
        );
        for stream in &record.streams {
            self.check_stream(record, stream)?;
        }
        self.check_arrays(record)
    }

    fn check_stream(&self, record: &Record, stream: &Stream) -> Result<()> {
        // A file in the working folder may have grown since the last checkpoint.
        let working = self.paths.working(stream);
        let may_have_grown = record.stage != JobStage::Complete && working.exists();
        let path = if working.exists() || record.stage == JobStage::Running {
            working
        } else {
            self.paths.finished(stream)
        };
        let name = shown(&path);

        let has_its_length = match path.metadata() {
            Ok(metadata) if may_have_grown => metadata.len() >= stream.bytes,
            Ok(metadata) => metadata.len() == stream.bytes,
            Err(_) => false,
        };
        if !has_its_length {
            return Err(self.loss(format!("{name} is gone, or not as long as it was written")));
        }

        // The header of a file that goes on growing is written anew, so it does not matter.
        let final_set_count = (record.stage == JobStage::Complete).then_some(record.set_count);
        match is_unchanged(&path, stream, final_set_count) {
            Ok(true) => Ok(()),
            Ok(false) => Err(self.loss(format!("{name} has changed since it was written"))),
            Err(error) => Err(read_error(&path, error)),
        }
    }

    fn check_arrays(&self, record: &Record) -> Result<()> {
        let mut arrays = arrays_in(&self.paths.work_folder());
        // Until the old arrays are removed, those beside the output are not this job's.
        if record.old_arrays_removed {
            arrays.extend(arrays_in(&self.paths.arrays_folder()));
        }
        arrays.retain(|array| record.has_set_of(array));

        let found = arrays.len() as u64;
        let expected = record.array_count;
        if found < expected {
            return Err(self.loss(format!("only {found} of its {expected} arrays are there")));
        }
        if let Some(expected) = record.arrays_checksum
            && checksum_of_arrays(&arrays)? != expected
        {
            return Err(self.loss("its arrays have changed since they were written".to_owned()));
        }
        Ok(())
    }

    fn loss(&self, message: String) -> Error {
        advise_beginning_again(self.paths.error(message))
    }
}

/// Whether a file begins with the stream's bytes. Its header counts only if `set_count` is given.
fn is_unchanged(path: &Path, stream: &Stream, set_count: Option<u64>) -> io::Result<bool> {
    let mut file = File::open(path)?.take(stream.bytes);
    let header = stream.read_header(&mut file)?;
    if set_count.is_some_and(|set_count| header != stream.header(set_count)) {
        return Ok(false);
    }
    match stream.checksum {
        Some(expected) => Ok(checksum::extend_from(checksum::EMPTY, file)? == expected),
        None => Ok(true),
    }
}

fn checksum_of_arrays(arrays: &[PathBuf]) -> Result<u32> {
    let mut checksum = checksum::EMPTY;
    for array in arrays {
        let name = array.file_name().unwrap_or_default().to_string_lossy();
        let bytes = fs::read(array).map_err(|error| read_error(array, error))?;
        checksum = checksum::add_file(checksum, &name, &bytes);
    }
    Ok(checksum)
}
