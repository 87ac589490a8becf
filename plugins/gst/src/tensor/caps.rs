//! NNStreamer's description of static tensors.
//!
//! The caps list each tensor's dimensions and type, as in
//! `other/tensors,format=static,num_tensors=2,dimensions=640:640:3:2.6:1,types=float32.float32`.

use syncview::batch::BatchOptions;
use syncview::infer::Number;

use crate::{cuda, video};

pub const MEDIA_TYPE: &str = "other/tensors";

/// A buffer has one memory for each tensor, and GStreamer allows no more memories than this.
const MAX_TENSORS: usize = 16;

/// The shape and type of one tensor.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TensorInfo {
    /// As in the caps: innermost first, as in `640:640:3:2`.
    dimensions: String,
    pub number: Number,
    pub byte_count: usize,
}

/// One tensor of an output buffer.
pub struct OutputTensor {
    pub info: TensorInfo,
    pub memory: gst::Memory,
}

impl TensorInfo {
    /// From a shape that is outermost first.
    pub fn new(shape: &[usize], number: Number) -> Self {
        // The format has neither scalars nor truth values.
        let dimensions = match shape {
            [] => "1".to_owned(),
            _ => join(shape.iter().rev().map(usize::to_string), ":"),
        };
        let number = match number {
            Number::Bool => Number::U8,
            other => other,
        };
        Self {
            dimensions,
            number,
            byte_count: number.bytes() * shape.iter().product::<usize>(),
        }
    }

    /// From one entry each of the caps' `dimensions` and `types`.
    fn parse(dimensions: &str, type_name: &str) -> Option<Self> {
        let number = Number::named(type_name).filter(|&number| number != Number::Bool)?;
        let mut byte_count = number.bytes();
        for length in parse_shape(dimensions)? {
            byte_count = byte_count.checked_mul(length)?;
        }

        // A missing tensor is made of zeros, so the caps alone can cause an allocation this large.
        if byte_count as u64 > BatchOptions::MAX_BYTES {
            return None;
        }
        Some(Self {
            dimensions: dimensions.to_owned(),
            number,
            byte_count,
        })
    }

    /// Outermost first.
    pub fn shape(&self) -> Vec<usize> {
        parse_shape(&self.dimensions).unwrap_or_default()
    }
}

/// Outermost first.
fn parse_shape(dimensions: &str) -> Option<Vec<usize>> {
    let mut shape = Vec::new();
    for length in dimensions.rsplit(':') {
        let length: usize = length.parse().ok()?;
        // An unused axis may be given as 0.
        shape.push(length.max(1));
    }
    Some(shape)
}

fn join(items: impl Iterator<Item = String>, separator: &str) -> String {
    items.collect::<Vec<_>>().join(separator)
}

pub fn any_tensors() -> gst::Caps {
    gst::Caps::builder(MEDIA_TYPE)
        .field("format", "static")
        .build()
}

pub fn video_or_tensors() -> gst::Caps {
    let video = gst_video::VideoCapsBuilder::new().format_list(video::input_formats());
    let mut caps = cuda::in_either_memory(video.build());
    caps.make_mut().append(any_tensors());
    caps
}

/// The tensors in each buffer; `None` if the caps do not describe them all.
pub fn parse_tensors(fields: &gst::StructureRef) -> Option<Vec<TensorInfo>> {
    let dimensions = list_field(fields, "dimensions")?;
    let type_names = list_field(fields, "types")?;
    if dimensions.len() != type_names.len() {
        return None;
    }
    std::iter::zip(dimensions, type_names)
        .map(|(dimensions, type_name)| TensorInfo::parse(dimensions, type_name))
        .collect()
}

/// The entries of a field that has one for each tensor. The format allows two separators.
fn list_field<'a>(fields: &'a gst::StructureRef, name: &str) -> Option<Vec<&'a str>> {
    let list = fields.get::<&str>(name).ok()?;
    Some(list.split(['.', ',']).map(str::trim).collect())
}

/// The caps of buffers with such tensors.
pub fn for_output(tensors: &[OutputTensor], framerate: gst::Fraction) -> Result<gst::Caps, String> {
    let count = tensors.len();
    if count > MAX_TENSORS {
        return Err(format!(
            "a buffer holds at most {MAX_TENSORS} tensors, not {count}; join some upstream"
        ));
    }

    let dimensions = tensors.iter().map(|tensor| tensor.info.dimensions.clone());
    let type_names = tensors.iter().map(|tensor| tensor.info.number.to_string());
    Ok(gst::Caps::builder(MEDIA_TYPE)
        .field("format", "static")
        .field("num_tensors", count as i32)
        .field("dimensions", join(dimensions, "."))
        .field("types", join(type_names, "."))
        .field("framerate", framerate)
        .build())
}
