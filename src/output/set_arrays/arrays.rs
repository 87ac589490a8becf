//! Which arrays a session gives, and what a set adds to each.

use super::ArrayOptions;
use super::batching::CameraBatches;
use super::windows::InputWindow;
use crate::batch::Batch;
use crate::output::description::FolderDescription;
use crate::output::job::{RowLayout, Stream};
use crate::output::npy::ElementType;
use crate::{Frame, FrameSet, Result, Session, Steps, Tensor};

/// One of the `.npy` files.
#[derive(Debug)]
pub(super) struct ArrayFile {
    pub name: String,
    pub row: RowLayout,
    content: ArrayContent,
}

#[derive(Debug, Clone, Copy)]
enum ArrayContent {
    Video,
    /// A table, or a camera that has an array of its own.
    Input(usize),
    /// The texts of labels over time.
    Texts(usize),
    /// Which of that input's steps are real.
    StepMask(usize),
    Present,
    Time,
}

/// The arrays for a session, in the order in which a job's record lists them. Fails if an input's
/// steps would take too much memory.
pub(super) fn plan(
    session: &Session,
    batches: &CameraBatches,
    options: &ArrayOptions,
) -> Result<Vec<ArrayFile>> {
    let mut arrays = Vec::new();
    let mut add = |content, element, shape| {
        arrays.push(ArrayFile::new(content, RowLayout { element, shape }));
    };

    if let Some(shape) = batches.shape() {
        let element = batches.data_type().into();
        add(ArrayContent::Video, element, shape.to_vec());
    }
    for (input, info) in session.inputs().enumerate() {
        let Some(sample) = sample_layout(session, input, options)? else {
            continue;
        };
        let steps = options.steps.get(&input);
        let time_axis = Vec::from_iter(steps.map(Steps::count));
        let over_time = |shape: &[usize]| [&time_axis, shape].concat();
        add(
            ArrayContent::Input(input),
            sample.element,
            over_time(&sample.shape),
        );

        if let Some(table) = &info.table
            && table.has_ends
            && !table.labels.is_empty()
        {
            let element = ElementType::text(table.longest_text.max(1));
            add(
                ArrayContent::Texts(input),
                element,
                over_time(&[table.labels.len()]),
            );
        }
        if let Some(steps) = steps {
            steps.reach().check_room(input, sample.bytes() as u64)?;
            add(ArrayContent::StepMask(input), ElementType::BOOL, time_axis);
        }
    }
    let input_count = session.inputs().len();
    add(ArrayContent::Present, ElementType::BOOL, vec![input_count]);
    add(ArrayContent::Time, ElementType::I64, Vec::new());
    Ok(arrays)
}

/// What an input gives at one step, unless it is a camera in the shared array.
fn sample_layout(
    session: &Session,
    input: usize,
    options: &ArrayOptions,
) -> Result<Option<RowLayout>> {
    let table = session.inputs().nth(input).and_then(|it| it.table.as_ref());
    if let Some((table, shape)) = table.zip(session.tensor_shape(input)) {
        let element = if table.single_precision {
            ElementType::F32
        } else {
            ElementType::F64
        };
        return Ok(Some(RowLayout { element, shape }));
    }
    if !options.has_own_array(input) {
        return Ok(None);
    }

    let camera = options.of_camera(input);
    camera.bytes(1).map_err(|error| error.with_input(input))?;
    Ok(Some(RowLayout {
        element: camera.data_type.into(),
        shape: camera.shape(1)[1..].to_vec(),
    }))
}

pub(super) fn table_file_name(input: usize) -> String {
    format!("input{input}.npy")
}

/// Warns once of each input whose integers its array cannot hold.
#[derive(Default)]
pub(super) struct RoundingWatch {
    warned_inputs: Vec<usize>,
}

impl RoundingWatch {
    pub fn check(&mut self, set: &FrameSet) {
        for (input, slot) in set.slots.iter().enumerate() {
            let tensor = slot.value().and_then(Frame::tensor);
            if self.warned_inputs.contains(&input)
                || !tensor.is_some_and(Tensor::has_rounded_values)
            {
                continue;
            }
            log::warn!(
                "input {input} has integers beyond 2^53, which are rounded in the 64-bit floats of \
                 {}; a list of sets and the Python module have them exactly",
                table_file_name(input)
            );
            self.warned_inputs.push(input);
        }
    }
}

impl ArrayFile {
    fn new(content: ArrayContent, row: RowLayout) -> Self {
        let name = match content {
            ArrayContent::Video => "video.npy".to_owned(),
            ArrayContent::Input(input) => table_file_name(input),
            ArrayContent::StepMask(input) => format!("input{input}_present.npy"),
            ArrayContent::Texts(input) => format!("input{input}_labels.npy"),
            ArrayContent::Present => "present.npy".to_owned(),
            ArrayContent::Time => "time_ns.npy".to_owned(),
        };
        Self { name, row, content }
    }

    pub fn stream(&self) -> Stream {
        Stream::new(&self.name, Some(self.row.clone()))
    }

    /// Adds it to its folder's description. `cameras` are those in the shared array.
    pub fn describe(&self, description: &mut FolderDescription, cameras: &[usize]) {
        let inputs = match self.content {
            ArrayContent::Video => Some(cameras.to_vec()),
            ArrayContent::Input(input)
            | ArrayContent::Texts(input)
            | ArrayContent::StepMask(input) => Some(vec![input]),
            ArrayContent::Present | ArrayContent::Time => None,
        };
        description.add_array(&self.name, &self.row, inputs, None);
    }

    /// Passes a set's row to `write`, piece by piece. `windows` has a place for each input.
    pub fn write_row(
        &self,
        set: &FrameSet,
        batch: &Batch,
        windows: &[Option<InputWindow>],
        mut write: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let window_of = |input: usize| {
            let window = windows[input].as_ref();
            window.expect("an input with an array has a window")
        };
        match self.content {
            ArrayContent::Video => write(batch.bytes()),
            ArrayContent::Input(input) => window_of(input).write(self.row.element, write),
            ArrayContent::Texts(input) => window_of(input).write_texts(&self.row, write),
            ArrayContent::StepMask(input) => write(&window_of(input).present()),
            ArrayContent::Present => write(&present_row(set)),
            ArrayContent::Time => write(&set.time.as_nanos().to_ne_bytes()),
        }
    }
}

/// For each input, a byte that says whether it is in the set.
pub(in crate::output) fn present_row(set: &FrameSet) -> Vec<u8> {
    let flags = set.slots.iter().map(|slot| u8::from(slot.sample.is_some()));
    flags.collect()
}
