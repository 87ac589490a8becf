//! What a model's results add to a set's line of JSON.

use std::io::{self, Write};

use super::SetEntry;
use super::findings::{write_class, write_detection};
use super::json::{write_line_with, write_list, write_nested, write_value};
use super::npy::{self, ElementType};
use crate::FrameSet;
use crate::infer::{Class, Detection, Number, Output};

/// An output with more numbers than this is large, and can go into a file of its own.
const MAX_INLINE_NUMBERS: usize = 4096;
/// How much of the model's name for an output is kept in the name of that file.
const MAX_NAME_CHARACTERS: usize = 64;

/// What a model made of one set, in the form in which it is to be written.
#[derive(Debug)]
#[non_exhaustive]
pub enum ModelResults {
    /// The outputs as they are.
    Raw(Vec<Output>),
    /// The likeliest classes.
    Classes(Vec<Class>),
    /// Boxes.
    Detections(Vec<Detection>),
}

/// Where the numbers of large outputs go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum LargeOutputs {
    Inline,
    InFiles,
}

impl ModelResults {
    /// The set's line with these results, however many numbers they have.
    pub fn entry(&self, set: &FrameSet) -> SetEntry {
        self.line_entry(set, LargeOutputs::Inline)
    }

    /// The set's line with these results, but with each raw output of over 4096 numbers in a
    /// `.npy` file that the line names.
    pub fn entry_with_files(&self, set: &FrameSet) -> SetEntry {
        let mut entry = self.line_entry(set, LargeOutputs::InFiles);
        let Self::Raw(outputs) = self else {
            return entry;
        };
        for (index, output) in outputs.iter().enumerate() {
            if is_large(output) {
                let name = file_name(set.number, index, output);
                entry.arrays.insert(name, npy_file(output));
            }
        }
        entry
    }

    fn line_entry(&self, set: &FrameSet, large_outputs: LargeOutputs) -> SetEntry {
        let mut entry = SetEntry::new(set.number, set.time);
        write_line_with(&mut entry.line, set, |out| {
            out.extend_from_slice(br#","results":{"#);
            match self {
                Self::Raw(outputs) => write_outputs(out, outputs, |index| {
                    let output = &outputs[index];
                    let has_file = large_outputs == LargeOutputs::InFiles && is_large(output);
                    has_file.then(|| file_name(set.number, index, output))
                })?,
                Self::Classes(classes) => {
                    out.extend_from_slice(br#""classes":"#);
                    write_list(out, classes, write_class)?;
                }
                Self::Detections(detections) => {
                    out.extend_from_slice(br#""detections":"#);
                    write_list(out, detections, write_detection)?;
                }
            }
            out.push(b'}');
            Ok(())
        });
        entry
    }
}

fn is_large(output: &Output) -> bool {
    output.values().len() > MAX_INLINE_NUMBERS
}

/// The name of a large output's file.
fn file_name(set_number: u64, index: usize, output: &Output) -> String {
    format!("{set_number}-{index}-{}.npy", safe_name(&output.name))
}

/// What is safe in any file system of the model's name for an output.
pub(super) fn safe_name(name: &str) -> String {
    let name: String = name.chars().take(MAX_NAME_CHARACTERS).collect();
    name.replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}

pub(super) fn element_type(number: Number) -> ElementType {
    let letter = match number {
        Number::F16 | Number::F32 | Number::F64 => 'f',
        Number::I8 | Number::I16 | Number::I32 | Number::I64 => 'i',
        Number::U8 | Number::U16 | Number::U32 | Number::U64 => 'u',
        Number::Bool => 'b',
    };
    ElementType::new(letter, number.bytes())
}

fn npy_file(output: &Output) -> Vec<u8> {
    let header = npy::header(element_type(output.number), &output.shape);
    [header.as_slice(), &output.bytes].concat()
}

/// Writes a field for each output, under the model's name for it. `file_of` gives the file that has
/// the numbers of the output at an index, unless they are to be in the line.
pub(super) fn write_outputs(
    out: &mut Vec<u8>,
    outputs: &[Output],
    file_of: impl Fn(usize) -> Option<String>,
) -> io::Result<()> {
    for (index, output) in outputs.iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write_value(out, &output.name)?;
        write!(out, r#":{{"dtype":"{}","shape":"#, output.number)?;
        write_value(out, &output.shape)?;

        if let Some(file) = file_of(index) {
            write!(out, r#","file":"{file}""#)?;
        } else {
            out.extend_from_slice(br#","values":"#);
            write_nested(out, &output.shape, 0, &|out, position| {
                write_number(out, output, position)
            })?;
        }
        out.push(b'}');
    }
    Ok(())
}

fn write_number(out: &mut Vec<u8>, output: &Output, position: usize) -> io::Result<()> {
    let size = output.number.bytes();
    let bytes = &output.bytes[position * size..][..size];
    // There is one number in these bytes.
    let value: f64 = output.number.read(bytes).sum();

    match output.number {
        Number::F64 => write_value(out, &value),
        // As an `f64` it would be given digits that the model never computed.
        Number::F16 | Number::F32 => write_value(out, &(value as f32)),
        // An `f64` rounds integers past 2^53.
        Number::I64 => write!(out, "{}", bytemuck::pod_read_unaligned::<i64>(bytes)),
        Number::U64 => write!(out, "{}", bytemuck::pod_read_unaligned::<u64>(bytes)),
        Number::Bool => write!(out, "{}", value != 0.0),
        _ => write!(out, "{value}"),
    }
}
