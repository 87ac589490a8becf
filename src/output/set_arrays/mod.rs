//! Sets as `.npy` files, with a row for each set.

mod arrays;
mod batching;
mod lines;
mod room;
mod rows;
mod windows;

use std::collections::BTreeMap;
use std::path::PathBuf;

use arrays::ArrayFile;
#[cfg(feature = "infer")]
pub(super) use arrays::present_row;
use batching::CameraBatches;
use lines::LinesFile;
use rows::RowWriter;
use windows::InputWindow;

use super::description::{FolderDescription, SizeWatch};
use super::job::{OutputKind, Store, Stream};
use super::{Job, Repeatability, RunReport};
use crate::batch::BatchOptions;
use crate::session::Lookahead;
use crate::steps::{self, BatchPlace, Reach};
use crate::{Result, Session, SessionBuilder, Steps, Time};

/// What the arrays of a [`SetArrays`] look like.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ArrayOptions {
    /// For the cameras that have none of their own.
    pub batch: BatchOptions,
    /// Those of some cameras, by the inputs' numbers. Each of these has an array of its own.
    pub cameras: BTreeMap<usize, BatchOptions>,
    /// The axis of time of some inputs, by their numbers. A camera then has an array of its own
    /// too.
    pub steps: BTreeMap<usize, Steps>,
}

impl ArrayOptions {
    /// All cameras in one array, and no steps.
    pub fn new(batch: BatchOptions) -> Self {
        Self {
            batch,
            cameras: BTreeMap::new(),
            steps: BTreeMap::new(),
        }
    }

    fn reach(&self) -> Reach {
        Reach::of_all(self.steps.values().map(Steps::reach))
    }

    fn has_own_array(&self, camera: usize) -> bool {
        self.cameras.contains_key(&camera) || self.steps.contains_key(&camera)
    }

    fn of_camera(&self, camera: usize) -> BatchOptions {
        self.cameras.get(&camera).copied().unwrap_or(self.batch)
    }
}

/// A job that writes aligned arrays into a folder, with a row of each for every set.
///
/// | File | A row holds |
/// | --- | --- |
/// | `video.npy` | The pictures of the videos that have no array of their own, as one batch |
/// | `inputN.npy` | What the set takes of tensor stream or camera N; zeros where it is missing |
/// | `inputN_labels.npy` | Its texts, if it is labels over time; empty where it is missing |
/// | `inputN_present.npy` | Whether each of its steps is real, if it has steps |
/// | `present.npy` | Whether each input has a frame in the set |
/// | `time_ns.npy` | The set's time |
/// | `sets.jsonl` | The set's line, as in a [`SetList`](super::SetList) |
///
/// Where a set takes over 1024 numbers of an input, its line has the name of their array as `file`,
/// in place of `values`. `syncview.json` says what the arrays' axes and columns are.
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
    options: ArrayOptions,
    batches: CameraBatches,
    /// What makes the pictures of cameras that have an array of their own.
    place: BatchPlace,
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
        Self::open_with(job, session, |it| ArrayOptions::new(batch_options(it)))
    }

    /// The same, where inputs may have steps or options of their own.
    pub fn open_with(
        job: &Job,
        session: SessionBuilder,
        options: impl FnOnce(&Session) -> ArrayOptions,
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
        let options = options(&session);
        let inputs: Vec<_> = session.inputs().collect();
        for (input, info) in inputs.iter().enumerate() {
            info.check_has_numbers()
                .map_err(|it| it.with_input(input))?;
        }
        let is_video = |&input: &usize| inputs[input].video.is_some();
        steps::check_numbers(&options.cameras, &options.steps, inputs.len(), is_video)?;

        let batches = CameraBatches::new(&session, &options)?;
        let arrays = arrays::plan(&session, &batches, &options)?;
        let lines = LinesFile::plan(&session, &mut store);
        let mut this = Self {
            options,
            batches,
            place: BatchPlace::Host,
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
        self.place = BatchPlace::ByWayOf(device.clone());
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
        self.store.describe(self.description().to_bytes());

        let mut windows = Vec::new();
        for input in 0..self.session.inputs().len() {
            windows.push(InputWindow::new(
                &self.session,
                input,
                &self.options,
                &self.place,
            )?);
        }
        let mut writer = RowWriter {
            size_watch: SizeWatch::new(&self.session),
            sets: Lookahead::new(self.session, self.options.reach())?,
            windows,
            batches: self.batches,
            arrays: self.arrays,
            lines: self.lines,
            store: self.store,
        };
        let outcome = writer
            .write_sets(progress)
            .and_then(|()| writer.store.require_sets());
        writer.store.end_run(outcome, writer.sets.into_session())
    }

    fn description(&self) -> FolderDescription {
        let options_of = |input| Some(self.options.of_camera(input));
        let mut description =
            FolderDescription::new(&self.session, options_of, &self.options.steps);
        for array in &self.arrays {
            array.describe(&mut description, self.batches.cameras());
        }
        description
    }
}
