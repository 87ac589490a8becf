//! The outputs of a job's shards, joined into that of a single run.

use std::fs::{self, File};
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::array_files::arrays_in;
use super::identity::differences;
use super::paths::{JobPaths, OutputKind, is_companion};
use super::record::{JobStage, Record, Stream, input_error, read_error};
use super::{Job, JobReport, Repeatability, Shard, Store};
use crate::error::shown;
use crate::output::destination::is_pipe;
use crate::{Error, ErrorKind, Result, Setting};

/// How many missing shards an error names.
const MAX_LISTED: usize = 20;
/// How much is copied between two looks at the interrupt flag.
const BLOCK_BYTES: usize = 1 << 20;

/// Joins the outputs of all shards of a job into what a single run would have written, byte for
/// byte.
///
/// ```no_run
/// use syncview::output::Merge;
///
/// let report = Merge::open(["part-0.jsonl", "part-1.jsonl"])?.write("all.jsonl")?;
/// println!("{} sets", report.sets);
/// # Ok::<(), syncview::Error>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct Merge {
    /// In order, and never empty.
    shards: Vec<ShardOutput>,
    overwrite: bool,
    interrupt: Arc<AtomicBool>,
}

impl Merge {
    /// Reads the records of the shards' outputs, which may be named in any order.
    ///
    /// Fails unless they are all the shards of one job, complete and once each. What lies beside
    /// an output, such as its record, is passed over, since a pattern like `part-*` finds that too.
    pub fn open(outputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let mut shards = Vec::new();
        for output in outputs {
            let output = output.as_ref();
            if is_companion(output) {
                log::debug!("{}: is no output, so passing over it", shown(output));
            } else {
                shards.push(ShardOutput::load(output)?);
            }
        }
        shards.sort_by_key(|output| output.shard.index());

        let Some(first) = shards.first() else {
            return Err(Error::usage("name the shards' outputs"));
        };
        for output in &shards {
            output.check_same_job(first)?;
        }
        check_none_repeated(&shards)?;
        check_none_missing(&shards, first.shard.count())?;

        Ok(Self {
            shards,
            overwrite: false,
            interrupt: Arc::default(),
        })
    }

    /// Whether an output that exists may be replaced. A shard never is.
    pub fn overwrite(mut self, overwrite: bool) -> Self {
        self.overwrite = overwrite;
        self
    }

    /// Once this flag is set, writing fails with [`ErrorKind::Interrupted`] and leaves no file.
    pub fn interrupt(mut self, flag: Arc<AtomicBool>) -> Self {
        self.interrupt = flag;
        self
    }

    /// How many shards there are.
    pub fn shard_count(&self) -> usize {
        self.shards.len()
    }

    /// Writes the joined output, which is a folder if the shards are. `-` is standard output.
    pub fn write(&self, output: impl AsRef<Path>) -> Result<JobReport> {
        let output = output.as_ref();
        let first = &self.shards[0];
        let kind = first.paths.kind;

        let has_arrays = self.shards.iter().any(|shard| shard.record.array_count > 0);
        if has_arrays && kind == OutputKind::File && is_pipe(output) {
            return Err(Error::usage(
                "these shards have arrays beside them, so the output must be a file",
            ));
        }

        let mut store = Store::open(&Job::new(output).overwrite(self.overwrite), kind)?;
        // A merge is quick to do again, so it keeps no record to resume from.
        store.set_repeatability(Repeatability::ReadOnce)?;
        let inputs: Vec<PathBuf> = self.shards.iter().flat_map(ShardOutput::files).collect();
        store.begin(first.empty_streams(), &inputs)?;

        for shard in &self.shards {
            shard.append_to(&mut store, &self.interrupt)?;
        }
        store.complete()
    }
}

/// The complete output of one shard.
#[derive(Debug)]
struct ShardOutput {
    shard: Shard,
    record: Record,
    paths: JobPaths,
}

impl ShardOutput {
    fn load(output: &Path) -> Result<Self> {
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
                let message = "is not as long as it was written; copy it again, or run it again";
                return Err(input_error(output, message));
            }
        }
        Ok(Self {
            shard,
            record,
            paths,
        })
    }

    fn error(&self, message: String) -> Error {
        input_error(&self.paths.output, message)
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> {
        let streams = self.record.streams.iter();
        streams.map(|stream| self.paths.finished(stream))
    }

    /// Its streams as they were before the first set.
    fn empty_streams(&self) -> Vec<Stream> {
        let emptied = |stream: &Stream| Stream::new(&stream.name, stream.row.clone());
        self.record.streams.iter().map(emptied).collect()
    }

    fn check_same_job(&self, first: &Self) -> Result<()> {
        let first_count = first.shard.count();
        let own_count = self.shard.count();
        let changes = match differences(&first.record.identity, &self.record.identity) {
            Some(changes) => changes,
            None if own_count != first_count => {
                format!("the shards were {first_count} and are {own_count}")
            }
            None if self.empty_streams() != first.empty_streams() => "the files differ".to_owned(),
            None => return Ok(()),
        };
        let first = shown(&first.paths.output);
        Err(self.error(format!("is of another job than {first}: {changes}")))
    }

    fn append_to(&self, store: &mut Store, interrupt: &AtomicBool) -> Result<()> {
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
            let header_length = stream.header(0).len() as i64;
            file.seek_relative(header_length).map_err(unreadable)?;

            loop {
                let length = file.read(&mut block).map_err(unreadable)?;
                if length == 0 {
                    break;
                }
                if interrupt.load(Ordering::Relaxed) {
                    return Err(Error::interrupted());
                }
                store.write(index, &block[..length])?;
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

        for array in arrays {
            let name = array.file_name().unwrap_or_default().to_string_lossy();
            let bytes = fs::read(&array).map_err(|error| read_error(&array, error))?;
            store.write_array(&name, &bytes)?;
        }
        Ok(())
    }
}

/// `shards` are in order.
fn check_none_repeated(shards: &[ShardOutput]) -> Result<()> {
    for [earlier, later] in shards.array_windows() {
        let index = later.shard.index();
        if index == earlier.shard.index() {
            let earlier = shown(&earlier.paths.output);
            return Err(later.error(format!("is shard {index}, as {earlier} is; name each once")));
        }
    }
    Ok(())
}

/// `shards` are in order.
fn check_none_missing(shards: &[ShardOutput], count: usize) -> Result<()> {
    let is_missing = |index: &usize| {
        let found = shards.binary_search_by_key(index, |output| output.shard.index());
        found.is_err()
    };
    let missing: Vec<String> = (0..count)
        .filter(is_missing)
        .take(MAX_LISTED)
        .map(|index| format!("{index}/{count}"))
        .collect();
    if missing.is_empty() {
        return Ok(());
    }
    let missing = missing.join(" ");
    let message = format!("shards are missing: {missing}; run them, and name them all");
    Err(Error::new(ErrorKind::Input, message))
}
