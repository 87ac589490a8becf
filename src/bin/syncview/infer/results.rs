//! What a line of `infer` adds to a line of `sets`.

use std::io::{self, Write};

use serde_json::json;
use syncview::infer::{Class, Detection, Number, Output};

/// An output with more numbers than this goes into a file of its own.
pub const MAX_INLINE: usize = 4096;

pub enum Found {
    Raw(Vec<Output>),
    Classes(Vec<Class>),
    Detections(Vec<Detection>),
}

pub fn is_large(output: &Output) -> bool {
    output.values().len() > MAX_INLINE
}

/// The file of a set's output. Of a model's names, only what is safe in any file system is kept.
pub fn file_name(set: u64, index: usize, output: &Output) -> String {
    let name = output
        .name
        .chars()
        .take(64)
        .map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
    format!("{set}-{index}-{}.npy", name.collect::<String>())
}

fn number(out: &mut dyn Write, output: &Output, at: usize) -> io::Result<()> {
    let bytes = &output.bytes[at * output.number.bytes()..][..output.number.bytes()];
    let value = output.number.read(bytes).sum::<f64>();
    match output.number {
        Number::F64 => Ok(serde_json::to_writer(out, &value)?),
        Number::F16 | Number::F32 => Ok(serde_json::to_writer(out, &(value as f32))?),
        Number::I64 => write!(out, "{}", bytemuck::pod_read_unaligned::<i64>(bytes)),
        Number::U64 => write!(out, "{}", bytemuck::pod_read_unaligned::<u64>(bytes)),
        Number::Bool => write!(out, "{}", value != 0.0),
        _ => write!(out, "{value}"),
    }
}

fn scored(
    out: &mut dyn Write,
    input: Option<usize>,
    class: usize,
    label: &Option<String>,
    score: f32,
) -> io::Result<()> {
    write!(out, "{{")?;
    input
        .iter()
        .try_for_each(|input| write!(out, r#""input":{input},"#))?;
    write!(out, r#""class":{class},"#)?;
    label
        .iter()
        .try_for_each(|label| write!(out, r#""label":{},"#, json!(label)))?;
    write!(out, r#""score":"#)?;
    Ok(serde_json::to_writer(out, &score)?)
}

fn separated<T>(
    out: &mut dyn Write,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut dyn Write, T) -> io::Result<()>,
) -> io::Result<()> {
    items.into_iter().enumerate().try_for_each(|(n, item)| {
        out.write_all(if n > 0 { b"," } else { b"" })?;
        write(out, item)
    })
}

impl Found {
    /// Writes it as a JSON object. Large outputs are only named if `in_files`.
    pub fn write(&self, out: &mut dyn Write, set: u64, in_files: bool) -> io::Result<()> {
        match self {
            Self::Raw(outputs) => {
                write!(out, "{{")?;
                separated(out, outputs.iter().enumerate(), |out, (index, output)| {
                    let (name, shape) = (json!(output.name), json!(output.shape));
                    write!(
                        out,
                        r#"{name}:{{"dtype":"{}","shape":{shape},"#,
                        output.number
                    )?;
                    if in_files && is_large(output) {
                        return write!(out, r#""file":"{}"}}"#, file_name(set, index, output));
                    }
                    write!(out, r#""values":"#)?;
                    crate::sets::nested(out, &output.shape, 0, &|out, at| number(out, output, at))?;
                    write!(out, "}}")
                })?;
                write!(out, "}}")
            }
            Self::Classes(classes) => {
                write!(out, r#"{{"classes":["#)?;
                separated(
                    out,
                    classes,
                    |out,
                     Class {
                         input,
                         class,
                         label,
                         score,
                         ..
                     }| {
                        scored(out, *input, *class, label, *score).and_then(|()| write!(out, "}}"))
                    },
                )?;
                write!(out, "]}}")
            }
            Self::Detections(detections) => {
                write!(out, r#"{{"detections":["#)?;
                separated(
                    out,
                    detections,
                    |out,
                     Detection {
                         input,
                         class,
                         label,
                         score,
                         edges,
                         ..
                     }| {
                        scored(out, Some(*input), *class, label, *score)?;
                        let [left, top, right, bottom] = edges;
                        write!(
                            out,
                            r#","box":[{left:.2},{top:.2},{right:.2},{bottom:.2}]}}"#
                        )
                    },
                )?;
                write!(out, "]}}")
            }
        }
    }
}
