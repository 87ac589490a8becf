//! NNStreamer's description of static tensors.

use syncview::batch::{BatchOptions, DataType};

/// A buffer has one memory a tensor, and no more memories than this.
const MOST_TENSORS: usize = 16;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tensor {
    /// Innermost first, as in `640:640:3:2`.
    dimensions: String,
    kind: String,
    pub bytes: usize,
}

impl Tensor {
    fn new(dimensions: &str, kind: &str) -> Option<Self> {
        let bits: usize = ["int", "uint", "float"].iter().find_map(|name| kind.strip_prefix(name))?.parse().ok()?;
        // Unused axes may be given as 0.
        let bytes = dimensions
            .split(':')
            .try_fold(bits / 8, |bytes, side| bytes.checked_mul(side.parse::<usize>().ok()?.max(1)))?;
        let sound = (1..=BatchOptions::MOST_BYTES).contains(&(bytes as u64));
        sound.then(|| Self { dimensions: dimensions.to_owned(), kind: kind.to_owned(), bytes })
    }

    pub fn of_batch(options: &BatchOptions, cameras: usize) -> Option<Self> {
        let kind = match options.data_type {
            DataType::U8 => "uint8".to_owned(),
            float => format!("float{}", 8 * float.bytes()),
        };
        Self::new(&options.shape(cameras).iter().rev().map(usize::to_string).collect::<Vec<_>>().join(":"), &kind)
    }
}

pub fn any() -> gst::Caps {
    gst::Caps::builder("other/tensors").field("format", "static").build()
}

pub fn inputs() -> gst::Caps {
    let mut caps = gst_video::VideoCapsBuilder::new().format_list(crate::video::input_formats()).build();
    caps.make_mut().append(any());
    caps
}

pub fn parse(fields: &gst::StructureRef) -> Option<Vec<Tensor>> {
    let list = |name: &str| Some(fields.get::<&str>(name).ok()?.split(['.', ',']).map(str::trim).collect::<Vec<_>>());
    let (dimensions, kinds) =
        list("dimensions").zip(list("types")).filter(|(dimensions, kinds)| dimensions.len() == kinds.len())?;
    dimensions.into_iter().zip(kinds).map(|(dimensions, kind)| Tensor::new(dimensions, kind)).collect()
}

pub fn describe(tensors: &[Tensor], rate: gst::Fraction) -> Result<gst::Caps, String> {
    if tensors.len() > MOST_TENSORS {
        return Err(format!(
            "a buffer holds at most {MOST_TENSORS} tensors, not {}; join some upstream",
            tensors.len()
        ));
    }
    let list = |field: fn(&Tensor) -> &str| tensors.iter().map(field).collect::<Vec<_>>().join(".");
    let caps = gst::Caps::builder("other/tensors").field("format", "static").field("num_tensors", tensors.len() as i32);
    Ok(caps
        .field("dimensions", list(|tensor| &tensor.dimensions))
        .field("types", list(|tensor| &tensor.kind))
        .field("framerate", rate)
        .build())
}
