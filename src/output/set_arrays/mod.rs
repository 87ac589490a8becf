//! Sets as `.npy` files, with a row for each set.

mod arrays;
mod batching;
mod lines;
mod room;

use std::path::PathBuf;

use arrays::{ArrayFile, RoundingWatch};
use batching::CameraBatches;
use lines::LinesFile;

use super::job::{OutputKind, Store, Stream};
use super::{Job, Repeatability, RunReport};
use crate::batch::BatchOptions;
use crate::{Result, Session, SessionBuilder, Time, memory};

/// A job that writes aligned arrays into a folder, with a row of each for every set.
///
/// | File | A row holds |
/// | --- | --- |
/// | `video.npy` | The pictures of all videos, as one batch |
/// | `inputN.npy` | What the set takes of tensor stream N; zeros where it is missing |
/// | `inputN_labels.npy` | Its texts, if it is labels over time; empty where it is missing |
/// | `present.npy` | Whether each input has a frame in the set |
/// | `time_ns.npy` | The set's time |
/// | `sets.jsonl` | The set's line, as in a [`SetList`](super::SetList) |
///
/// Where a set takes over 1024 numbers of an input, its line has the name of their array as `file`,
/// in place of `values`.
///
/// ```no_run
/// use syncview::batch::BatchOptions;
/// use syncview::output::{Job, SetArrays};
/// use syncview::{Session, Size};
///
/// let job = Job::new("arrays").file("input 0", "a.mp4").setting("size", "224x224");
/// let session = Session::builder().input("a.mp4");
/// let options = |_: &Session| BatchOptions::new(Size::new(224, 224));
/// if let Some(arrays) = SetArrays::open(&job, session, options)? {
///     arrays.run(|time| println!("at {time}"))?;
/// }
/// # Ok::<(), syncview::Error>(())
/// ```
#[derive(Debug)]
pub struct SetArrays {
    batches: CameraBatches,
    session: Session,
    store: Store,
    arrays: Vec<ArrayFile>,
    lines: LinesFile,
    expected_sets: Option<u64>,
    /// The files that are read, and so must not be replaced.
    input_paths: Vec<PathBuf>,
}

impl SetArrays {
    /// Claims the job's folder and opens the inputs. Gives `None` if the job is complete already.
    ///
    /// `batch_options` says how pictures are batched, once the inputs are known. Arrays that the
    /// disk has no room for are refused.
    pub fn open(
        job: &Job,
        session: SessionBuilder,
        batch_options: impl FnOnce(&Session) -> BatchOptions,
    ) -> Result<Option<Self>> {
        let input_paths = job.file_paths();
        let mut store = Store::open(job, OutputKind::Folder)?;
        if store.is_complete() {
            // The stored record names the files.
            store.begin(Vec::new(), &input_paths)?;
            store.complete()?;
            return Ok(None);
        }

        let session = store.remaining_sets(session).open()?;
        let batches = CameraBatches::new(&session, batch_options(&session))?;
        let arrays = arrays::plan(&session, &batches);
        let lines = LinesFile::plan(&session, &mut store);
        let mut this = Self {
            batches,
            session,
            store,
            arrays,
            lines,
            expected_sets: None,
            input_paths,
        };

        if let Some(folder) = job.output() {
            this.expected_sets = room::expected_sets(&this.session)?;
            if let Some(set_count) = this.expected_sets {
                room::check(&folder, set_count, this.bytes_per_set())?;
            }
        }
        let repeatability = Repeatability::of(&this.session);
        this.store.set_repeatability(repeatability)?;
        Ok(Some(this))
    }

    /// The open inputs.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// Each array's file name, and the shape of one of its rows.
    pub fn row_shapes(&self) -> impl Iterator<Item = (&str, &[usize])> {
        self.arrays
            .iter()
            .map(|array| (array.name.as_str(), array.row.shape.as_slice()))
    }

    /// What one set adds to the arrays.
    pub fn bytes_per_set(&self) -> u64 {
        let row_bytes = self.arrays.iter().map(|array| array.row.bytes() as u64);
        row_bytes.sum()
    }

    /// About what one set adds to `sets.jsonl`.
    pub fn bytes_per_line(&self) -> u64 {
        self.lines.usual_bytes(&self.session)
    }

    /// About how many sets are to be written, or a few more. It is unknown if an input can be read
    /// only once, and is not worked out for a job that discards its output.
    pub fn expected_sets(&self) -> Option<u64> {
        self.expected_sets
    }

    /// Makes the batches on a CUDA device instead of the CPU.
    pub fn use_device(&mut self, device: &crate::cuda::Device) -> Result<()> {
        self.batches.use_device(device)
    }

    /// Writes the arrays, and calls `progress` with the time of each set.
    ///
    /// If the session is [interrupted](SessionBuilder::interrupt), the rows so far are kept.
    /// Having no set at all is an error, except in a shard.
    pub fn run(mut self, progress: impl FnMut(Time)) -> Result<RunReport> {
        let mut streams: Vec<Stream> = self.arrays.iter().map(ArrayFile::stream).collect();
        streams.push(self.lines.stream());
        self.store.begin(streams, &self.input_paths)?;

        let outcome = self
            .write_sets(progress)
            .and_then(|()| self.store.require_sets());
        self.store.end_run(outcome, self.session)
    }

    fn write_sets(&mut self, mut progress: impl FnMut(Time)) -> Result<()> {
        let mut host = self.batches.host_batch()?;
        let lines_stream = self.arrays.len();
        let largest_row = self.arrays.iter().map(ArrayFile::buffer_bytes).max();
        let mut buffer = memory::zeroed(largest_row.unwrap_or(0), "a row of an array")?;
        let mut rounding = RoundingWatch::default();

        for set in &mut self.session {
            let set = set?;
            let batch = self.batches.fill(&mut host, &set)?;
            progress(set.time);

            if !self.store.discards() {
                rounding.check(&set);
                for (stream, array) in self.arrays.iter().enumerate() {
                    let row = array.row_of(&set, batch, &mut buffer);
                    self.store.write(stream, row)?;
                }
                buffer.clear();
                self.lines.write_line(&mut buffer, &set);
                self.store.write(lines_stream, &buffer)?;
            }
            self.store.end_set(set.number, set.time)?;
        }
        Ok(())
    }
}
