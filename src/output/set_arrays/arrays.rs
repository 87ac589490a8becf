//! Which arrays a session gives, and what a set adds to each.

use super::batching::CameraBatches;
use crate::batch::Batch;
use crate::output::job::{RowLayout, Stream};
use crate::output::npy::ElementType;
use crate::{Frame, FrameSet, Session, Tensor};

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
    Table { input: usize },
    Texts { input: usize },
    Present,
    Time,
}

/// The arrays for a session, in the order in which a job's record lists them.
pub(super) fn plan(session: &Session, batches: &CameraBatches) -> Vec<ArrayFile> {
    let mut arrays = Vec::new();
    let mut add = |content, element, shape| {
        arrays.push(ArrayFile::new(content, RowLayout { element, shape }));
    };

    if let Some(shape) = batches.shape() {
        let element = batches.data_type().into();
        add(ArrayContent::Video, element, shape.to_vec());
    }
    for (input, info) in session.inputs().enumerate() {
        let Some((table, shape)) = info.table.as_ref().zip(session.tensor_shape(input)) else {
            continue;
        };
        let element = if table.single_precision {
            ElementType::F32
        } else {
            ElementType::F64
        };
        add(ArrayContent::Table { input }, element, shape);
        if table.has_ends && !table.labels.is_empty() {
            let element = ElementType::text(table.longest_text.max(1));
            add(
                ArrayContent::Texts { input },
                element,
                vec![table.labels.len()],
            );
        }
    }
    let input_count = session.inputs().len();
    add(ArrayContent::Present, ElementType::BOOL, vec![input_count]);
    add(ArrayContent::Time, ElementType::I64, Vec::new());
    arrays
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
            ArrayContent::Table { input } => table_file_name(input),
            ArrayContent::Texts { input } => format!("input{input}_labels.npy"),
            ArrayContent::Present => "present.npy".to_owned(),
            ArrayContent::Time => "time_ns.npy".to_owned(),
        };
        Self { name, row, content }
    }

    pub fn stream(&self) -> Stream {
        Stream::new(&self.name, Some(self.row.clone()))
    }

    /// The most that [`row_of`](Self::row_of) puts into its buffer.
    pub fn buffer_bytes(&self) -> usize {
        match self.content {
            ArrayContent::Video => 0,
            _ => self.row.bytes(),
        }
    }

    /// A set's row. It is put together in `buffer`, unless it is in memory as it is.
    pub fn row_of<'a>(
        &self,
        set: &'a FrameSet,
        batch: &'a Batch,
        buffer: &'a mut Vec<u8>,
    ) -> &'a [u8] {
        buffer.clear();
        match self.content {
            ArrayContent::Video => return batch.bytes(),
            ArrayContent::Time => buffer.extend_from_slice(&set.time.as_nanos().to_ne_bytes()),
            ArrayContent::Present => {
                buffer.extend(set.slots.iter().map(|slot| u8::from(slot.sample.is_some())));
            }
            ArrayContent::Texts { input } => {
                let tensor = set.slots[input].value().and_then(Frame::tensor);
                for (column, text) in (1..).zip(tensor.map_or(&[][..], Tensor::labels)) {
                    buffer.extend(text.chars().flat_map(|it| u32::from(it).to_ne_bytes()));
                    buffer.resize(column * self.row.element.bytes, 0);
                }
                buffer.resize(self.row.bytes(), 0);
            }
            ArrayContent::Table { input } => {
                match set.slots[input].value().and_then(|frame| frame.tensor()) {
                    None => buffer.resize(self.row.bytes(), 0),
                    Some(tensor) if self.row.element == ElementType::F64 => {
                        return bytemuck::cast_slice(tensor.values());
                    }
                    Some(tensor) => {
                        buffer.extend(tensor.values_f32().flat_map(f32::to_ne_bytes));
                    }
                }
            }
        }
        buffer
    }
}
