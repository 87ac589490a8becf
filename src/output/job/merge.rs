//! The outputs of a job's shards, joined into that of a single run.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::paths::{OutputKind, is_companion};
use super::shard_output::ShardOutput;
use super::{Job, JobReport, Repeatability, Store};
use crate::error::shown;
use crate::output::destination::is_pipe;
use crate::{Error, ErrorKind, Result};

/// How many missing shards an error names.
const MAX_LISTED: usize = 20;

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
        // A shard that the first release made says less about its files than a later one does.
        let says_more = |output: &&ShardOutput| !output.record.contents.is_empty();
        let reference = shards.iter().find(says_more).unwrap_or(first);
        for output in &shards {
            output.check_same_job(reference)?;
        }
        check_none_repeated(&shards)?;
        check_none_missing(&shards, first.shard.count())?;
        warn_of_mixed_lines(&shards);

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
    ///
    /// Fails if a shard has changed since it was written.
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
        store.begin(first.record.empty_streams(), &inputs)?;

        // All shards have the same, except those of the first release, which have none.
        let description_of = |shard: &ShardOutput| std::fs::read(shard.paths.description()).ok();
        if let Some(description) = self.shards.iter().find_map(description_of) {
            store.describe(description);
        }

        for shard in &self.shards {
            shard.append_to(&mut store, &self.interrupt)?;
        }
        store.complete()
    }
}

fn warn_of_mixed_lines(shards: &[ShardOutput]) {
    let is_short = |output: &&ShardOutput| output.record.leaves_out_large_values();
    if shards.iter().any(|output| is_short(&output))
        && let Some(long) = shards.iter().find(|output| !is_short(output))
    {
        log::warn!(
            "{}: was begun by an earlier syncview, so its lines have the values of large inputs, \
             which other shards have only in their arrays",
            shown(&long.paths.output)
        );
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
