//! The arrays that a model's results go into.

use std::collections::BTreeMap;
use std::io::Write;

use serde::{Deserialize, Serialize};

use super::SetEntry;
use super::description::FolderDescription;
use super::job::{RowLayout, Stream};
use super::json::write_line_with;
use super::model_results::{element_type, safe_name, write_outputs};
use super::npy::ElementType;
use super::set_arrays::present_row;
use crate::batch::f16;
use crate::infer::{Model, ModelOptions, Output};
use crate::{Error, ErrorKind, FrameSet, Result, Session, Setting};

const LINES: &str = "sets.jsonl";
const FAILED: &str = "failed.npy";
const PRESENT: &str = "present.npy";
const TIME: &str = "time_ns.npy";

/// What a folder of a model's outputs holds, for [`JobWriter::lay_out`](super::JobWriter::lay_out).
///
/// It is plain data, so it can be made in another process than the one that writes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ResultsFolder {
    /// In the model's order. There are none if each set has files of its own.
    outputs: Vec<StackedOutput>,
    input_count: usize,
    description: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct StackedOutput {
    /// The model's name for it.
    name: String,
    file: String,
    row: RowLayout,
}

impl ResultsFolder {
    /// The folder beside a file of lines, in which [large outputs] have a file for each set.
    /// `options` are those that the model was opened with, for this session.
    ///
    /// [large outputs]: super::ModelResults::entry_with_files
    pub fn beside_lines(model: &Model, options: &ModelOptions, session: &Session) -> Self {
        Self::new(Vec::new(), model, options, session)
    }

    /// A folder with one array for each output. The model is run once on a made-up set, to learn
    /// their shapes.
    pub fn stacked(model: &mut Model, options: &ModelOptions, session: &Session) -> Result<Self> {
        let samples = model.sample_outputs().map_err(|error| match error.kind() {
            ErrorKind::DeviceFault => error,
            kind => {
                let cause = "its outputs cannot be stacked, as it fails on a made-up set that was \
                             to show their shapes";
                Error::new(kind, format!("{cause}: {error}")).with_path(&options.path)
            }
        })?;

        let mut taken = [FAILED, PRESENT, TIME].map(String::from).to_vec();
        let mut outputs = Vec::new();
        for sample in samples {
            let mut stem = safe_name(&sample.name);
            // Some file systems do not tell capitals from small letters.
            while taken.contains(&format!("{}.npy", stem.to_lowercase())) {
                stem.push('_');
            }
            taken.push(format!("{}.npy", stem.to_lowercase()));
            outputs.push(StackedOutput {
                file: format!("{stem}.npy"),
                row: RowLayout {
                    element: element_type(sample.number),
                    shape: sample.shape,
                },
                name: sample.name,
            });
        }
        Ok(Self::new(outputs, model, options, session))
    }

    fn new(
        outputs: Vec<StackedOutput>,
        model: &Model,
        options: &ModelOptions,
        session: &Session,
    ) -> Self {
        let mut folder = Self {
            outputs,
            input_count: session.inputs().len(),
            description: String::new(),
        };

        let options_of = |input| model.camera_options(input).copied();
        let mut description = FolderDescription::new(session, options_of, &options.steps);
        for StackedOutput { name, file, row } in &folder.outputs {
            let has_a_row_each = |feeds: &Vec<usize>| row.shape.first() == Some(&feeds.len());
            let inputs = model.row_feeds().filter(has_a_row_each);
            description.add_array(file, row, inputs, Some(name));
        }
        for (file, row) in folder.other_arrays() {
            description.add_array(file, &row, None, None);
        }
        folder.description = String::from_utf8_lossy(&description.to_bytes()).into_owned();
        folder
    }

    /// The arrays that come with stacked outputs.
    fn other_arrays(&self) -> Vec<(&'static str, RowLayout)> {
        if self.outputs.is_empty() {
            return Vec::new();
        }
        let row = |element, shape| RowLayout { element, shape };
        vec![
            (FAILED, row(ElementType::BOOL, Vec::new())),
            (PRESENT, row(ElementType::BOOL, vec![self.input_count])),
            (TIME, row(ElementType::I64, Vec::new())),
        ]
    }

    pub(super) fn streams(&self) -> Vec<Stream> {
        let mut streams = Vec::new();
        for output in &self.outputs {
            streams.push(Stream::new(&output.file, Some(output.row.clone())));
        }
        for (file, row) in self.other_arrays() {
            streams.push(Stream::new(file, Some(row)));
        }
        streams.push(Stream::new(LINES, None));
        streams
    }

    pub(super) fn description(&self) -> &str {
        &self.description
    }

    /// A set's line, and its row of each [stacked](Self::stacked) array. Fails if an output has
    /// another shape than its array.
    pub fn entry(&self, set: &FrameSet, outputs: Vec<Output>) -> Result<SetEntry> {
        for (stacked, output) in self.outputs.iter().zip(&outputs) {
            if output.shape != stacked.row.shape {
                let message = format!(
                    "the output {:?} cannot be stacked, as it is {:?} in set {} and can be {:?}",
                    output.name, output.shape, set.number, stacked.row.shape
                );
                let cure = "choose the other outputs with {}, or write lines";
                return Err(
                    Error::new(ErrorKind::Model, message).with_cure(cure, &[Setting::Outputs])
                );
            }
        }

        let mut entry = SetEntry::new(set.number, set.time);
        write_line_with(&mut entry.line, set, |out| {
            out.extend_from_slice(br#","results":{"#);
            write_outputs(out, &outputs, |index| {
                Some(self.outputs[index].file.clone())
            })?;
            out.write_all(b"}")
        });
        entry.arrays = self.rows(set, false, outputs.into_iter().map(|output| output.bytes));
        Ok(entry)
    }

    /// The same for a set that has failed. Its rows are NaN, or zeros where they are not floats.
    pub fn failed_entry(&self, set: &FrameSet, error: String) -> SetEntry {
        let mut entry = SetEntry::failed(set, error);
        let blank_rows = self.outputs.iter().map(|output| blank_row(&output.row));
        entry.arrays = self.rows(set, true, blank_rows);
        entry
    }

    fn rows(
        &self,
        set: &FrameSet,
        has_failed: bool,
        of_outputs: impl Iterator<Item = Vec<u8>>,
    ) -> BTreeMap<String, Vec<u8>> {
        let files = self.outputs.iter().map(|output| output.file.clone());
        let mut rows: BTreeMap<_, _> = files.zip(of_outputs).collect();
        rows.insert(FAILED.to_owned(), vec![has_failed.into()]);
        rows.insert(PRESENT.to_owned(), present_row(set));
        rows.insert(TIME.to_owned(), set.time.as_nanos().to_ne_bytes().into());
        rows
    }
}

fn blank_row(row: &RowLayout) -> Vec<u8> {
    let number: Vec<u8> = match row.element {
        ElementType::F16 => f16::NAN.to_ne_bytes().into(),
        ElementType::F32 => f32::NAN.to_ne_bytes().into(),
        ElementType::F64 => f64::NAN.to_ne_bytes().into(),
        other => vec![0; other.bytes],
    };
    number.repeat(row.shape.iter().product())
}
