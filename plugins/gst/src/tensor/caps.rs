//! NNStreamer's description of static tensors.

use syncview::batch::BatchOptions;
use syncview::infer::Number;

/// A buffer has one memory a tensor, and no more memories than this.
const MAX_TENSORS: usize = 16;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tensor {
    /// Innermost first, as in `640:640:3:2`.
    dimensions: String,
    pub number: Number,
    pub bytes: usize,
}

/// Unused axes may be given as 0.
fn sides(dimensions: &str) -> Option<Vec<usize>> {
    dimensions
        .rsplit(':')
        .map(|side| Some(side.parse::<usize>().ok()?.max(1)))
        .collect()
}

impl Tensor {
    fn new(dimensions: &str, kind: &str) -> Option<Self> {
        let number = Number::named(kind).filter(|&number| number != Number::Bool)?;
        let bytes = sides(dimensions)?
            .into_iter()
            .try_fold(number.bytes(), usize::checked_mul)?;
        (bytes as u64 <= BatchOptions::MAX_BYTES).then(|| Self {
            dimensions: dimensions.to_owned(),
            number,
            bytes,
        })
    }

    /// From a shape that is outermost first. The format has neither scalars nor truth values.
    pub fn of(shape: &[usize], number: Number) -> Self {
        let dimensions = shape
            .iter()
            .rev()
            .map(usize::to_string)
            .reduce(|inner, outer| format!("{inner}:{outer}"));
        let number = if number == Number::Bool {
            Number::U8
        } else {
            number
        };
        Self {
            dimensions: dimensions.unwrap_or("1".into()),
            number,
            bytes: number.bytes() * shape.iter().product::<usize>(),
        }
    }

    pub fn of_batch(options: &BatchOptions, cameras: usize) -> Self {
        Self::of(&options.shape(cameras), options.data_type.into())
    }

    /// Outermost first.
    pub fn shape(&self) -> Vec<usize> {
        sides(&self.dimensions).unwrap_or_default()
    }
}

pub fn any() -> gst::Caps {
    gst::Caps::builder("other/tensors")
        .field("format", "static")
        .build()
}

pub fn inputs() -> gst::Caps {
    let mut caps = gst_video::VideoCapsBuilder::new()
        .format_list(crate::video::input_formats())
        .build();
    caps.make_mut().append(any());
    caps
}

pub fn parse(fields: &gst::StructureRef) -> Option<Vec<Tensor>> {
    let list = |name: &str| {
        Some(
            fields
                .get::<&str>(name)
                .ok()?
                .split(['.', ','])
                .map(str::trim)
                .collect::<Vec<_>>(),
        )
    };
    let (dimensions, kinds) = list("dimensions")
        .zip(list("types"))
        .filter(|(dimensions, kinds)| dimensions.len() == kinds.len())?;
    dimensions
        .into_iter()
        .zip(kinds)
        .map(|(dimensions, kind)| Tensor::new(dimensions, kind))
        .collect()
}

pub fn describe(tensors: &[Tensor], rate: gst::Fraction) -> Result<gst::Caps, String> {
    if tensors.len() > MAX_TENSORS {
        return Err(format!(
            "a buffer holds at most {MAX_TENSORS} tensors, not {}; join some upstream",
            tensors.len()
        ));
    }
    let list =
        |field: fn(&Tensor) -> String| tensors.iter().map(field).collect::<Vec<_>>().join(".");
    let caps = gst::Caps::builder("other/tensors")
        .field("format", "static")
        .field("num_tensors", tensors.len() as i32);
    Ok(caps
        .field("dimensions", list(|tensor| tensor.dimensions.clone()))
        .field("types", list(|tensor| tensor.number.to_string()))
        .field("framerate", rate)
        .build())
}
